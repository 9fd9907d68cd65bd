"""Read images: class folders, with or without train/ and test/, a flat folder, or one file.

A zip or a tar reads as the folder that it holds.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tfcvae._data.images import decoding
from tfcvae._data.images.decoding import File, is_image
from tfcvae._data.limits import MAX_CLASSES
from tfcvae._data.listing import ARCHIVE, ListedFile, entries, walk
from tfcvae._data.names import canonical, counted, listed, tidy
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Data, Expected, Rows
from tfcvae._data.sources import tables
from tfcvae._errors import InputError, notice, printable

MODALITY = "images"
_PARTITIONS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
}


@dataclass(frozen=True)
class _File(File):
    partition: str
    label: str | None


def claims(source: object) -> bool:
    if not isinstance(source, Path) or not source.exists():
        return False
    if source.is_dir():
        has_table = any("train" in path.name.lower() for path in tables.tables_in(source))
        return not has_table and any(is_image(entry.components[-1]) for entry in walk(source))
    if source.suffix.lower() == ".zip":
        with entries(source) as found:
            # Otherwise it is a zipped table.
            return len(found) != 1 or is_image(found[0].components[-1])
    return is_image(source.name) or bool(ARCHIVE.fullmatch(source.name))


def read(source: Path, options: DataOptions, to: Expected | None) -> Data:
    if to is not None:
        with _wanted_files(source, to) as files:
            return Data("", MODALITY, _ordered(files, decoding.as_expected(files, options, to)))
    with entries(source) as found:
        files = _files(source, found, ())
        if len(classes := {file.label for file in files}) > MAX_CLASSES:
            raise InputError(
                f"It has {len(classes):,} class folders, and the limit is {MAX_CLASSES:,}. "
                "Give each class one folder."
            )
        train = np.array([file.partition == "train" for file in files])
        train |= not train.any()
        rows, options = decoding.for_training(files, train, options)
    data = Data("", MODALITY, _ordered(files, rows, train), options=options)
    return data if train.all() else replace(data, test=_ordered(files, rows, ~train))


def batches(source: Path, options: DataOptions, to: Expected) -> Iterator[tuple[Rows, float]]:
    with _wanted_files(source, to) as files:
        order = _in_name_order(files)
        for place, rows in decoding.in_batches(files, order, to):
            chosen = [files[i] for i in order[place]]
            yield _labelled(chosen, rows), min(place.stop / len(files), 1)


@contextmanager
def _wanted_files(source: Path, to: Expected) -> Iterator[list[_File]]:
    with entries(source) as found:
        files = _files(source, found, to.classes)
        yield [file for file in files if file.partition == to.partition] or files


def _files(source: Path, found: list[ListedFile], classes: tuple[str, ...]) -> list[_File]:
    """Find each image's partition and class from the folders above it."""
    if others := [entry.components[-1] for entry in found if not is_image(entry.components[-1])]:
        notice(
            f"Passing over {counted(len(others), 'file')} of other types: {listed(others, most=3)}."
            + _table_hint(source)
        )
    found = [entry for entry in found if is_image(entry.components[-1])]
    if not found:
        raise InputError("It holds no images. If it holds tables or arrays, unpack it first.")
    depth = _wrappers([entry.components[:-1] for entry in found], classes)
    tops = {
        _PARTITIONS.get(entry.components[depth].lower())
        for entry in found
        if entry.components[depth + 1 :]
    }
    divided = "train" in tops and len(tops - {None}) > 1
    validation = "train" if "test" in tops else "test"
    if divided and "validation" in tops:
        notice(f"Reading the validation folder as {validation} images.")
    files, outside, packed, place = [], [], not source.is_dir(), source.absolute()
    for entry in found:
        folders, partition = entry.components[depth:-1], "train"
        name = tidy("/".join(entry.components[depth if packed else 0 :]))
        if divided and not (folders and folders[0].lower() in _PARTITIONS):
            outside.append(name)
            continue
        if divided:
            folders, partition = folders[1:], _PARTITIONS[folders[0].lower()]
        partition = validation if partition == "validation" else partition
        files.append(
            _File(place, entry, name, partition, canonical(folders[0]) if folders else None)
        )
    if outside:
        count = counted(len(outside), "image")
        notice(
            f"Passing over {count} outside the train and test folders: {listed(outside, most=3)}."
        )
    loose = [file.id for file in files if file.label is None and file.partition == "train"]
    if 0 < len(loose) < sum(file.partition == "train" for file in files):
        count = counted(len(loose), "image")
        notice(f"Reading {count} outside the class folders as unlabelled: {listed(loose, most=3)}.")
    return files


def _wrappers(folders: list[tuple[str, ...]], classes: tuple[str, ...]) -> int:
    """Count the levels of folders that hold everything, and so name no class."""
    distinct, depth = set(folders), 0
    while len(names := {path[depth : depth + 1] for path in distinct}) == 1:
        name = names.pop()
        if not name or canonical(name[0]) in classes:
            break
        depth += 1
    return depth


def _table_hint(source: Path) -> str:
    if source.is_dir() and (found := tables.tables_in(source)):
        return f" If a table labels the images, give --data {printable(found[0])} --images DIR."
    return ""


def _in_name_order(files: list[_File]) -> list[int]:
    return sorted(range(len(files)), key=lambda i: files[i].id.split("/"))


def _ordered(files: list[_File], rows: Rows, chosen: np.ndarray | None = None) -> Rows:
    """Return the labelled rows in the order of their names, whatever order the archive had."""
    order = [i for i in _in_name_order(files) if chosen is None or chosen[i]]
    return _labelled([files[i] for i in order], rows.take(order))


def _labelled(files: list[_File], rows: Rows) -> Rows:
    labels = np.array([file.label for file in files], dtype=object)
    return replace(rows, labels=labels if any(labels) else None)
