"""Choose the reader of a table when `--images` is given, and say so when it should have been."""

import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Expected
from tfcvae._errors import InputError, printable

_SOURCES = "tfcvae._data.sources"


def reader_beside_images(
    reader: ModuleType, source: object, options: DataOptions, to: Expected | None
) -> ModuleType:
    """Return the reader that the flags call for. `reader` claimed the source without them."""
    if options.images:
        if not _is_table(source):
            raise InputError(
                "--images goes with a table that names the files, and this is no table. "
                "Give the table as --data, or leave --images out."
            )
        return import_module(f"{_SOURCES}.photo_tables")
    if options.file:
        raise InputError("--file names a column of images' files. Give their folder as --images.")
    if to is not None and to.options.images and reader.__name__ == f"{_SOURCES}.tables":
        # The same names may well stand for other photos, so the run's folder is not assumed.
        raise InputError(
            "The model reads images. Give the folder of those that this table names as --images. "
            f"In training, it was {printable(to.options.images)}."
        )
    return reader


def with_images_of(given: DataOptions, options: DataOptions, source: object) -> DataOptions:
    """Pass `--images` on to a table of test or unlabelled rows, whose files are in that folder."""
    return replace(options, images=given.images) if given.images and _is_table(source) else options


def _is_table(source: object) -> bool:
    from tfcvae._data.sources import images, tables

    if isinstance(source, str | os.PathLike):
        source = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on "~$book.xlsx")
        if source.is_file() and (images.claims(source) or source.suffix in (".npz", ".npy")):
            return False
    return tables.claims(source)
