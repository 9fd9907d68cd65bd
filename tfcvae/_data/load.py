"""Read any source: for training, or against a fitted schema."""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from tfcvae._data.damage import naming
from tfcvae._data.names import quoted
from tfcvae._data.options import AMOUNT, CLASSES, NAME_LISTS, DataOptions
from tfcvae._data.partition.measurements import amount_obstacle
from tfcvae._data.rows import Data, Expected, Rows, expected_of, with_unlabelled
from tfcvae._data.run_folders import holds_only_runs
from tfcvae._data.schema.base import Schema
from tfcvae._data.schema.modalities import MODALITIES
from tfcvae._data.sources import SOURCES
from tfcvae._data.sources.images_flag import reader_beside_images, with_images_of
from tfcvae._data.spool import SpooledArray
from tfcvae._errors import InputError, notice, printable


def load_data(
    source: object, *, test_data: object = None, unlabelled: object = None, **options: Any
) -> Data:
    """Read a TFDS name, `digits`, a file, a folder, a DataFrame, an array or a sparse matrix.

    `test_data` is a second source, which gives the test rows. The rows of `unlabelled` join the
    training rows, without labels. `options` are the fields of `DataOptions`, such as
    `label="species"`.
    """
    given = DataOptions.from_json(options)
    data = _read(source, given, None)
    _check_options_apply(data, given)
    is_amount = data.options.is_amount or given.is_amount
    if is_amount and (obstacle := amount_obstacle(data)):
        raise InputError(f"{printable(data.name)}: {obstacle}")
    data = replace(data, options=replace(data.options, target=AMOUNT if is_amount else CLASSES))
    if unlabelled is not None:
        more = _beside(unlabelled, given, replace(expected_of(data), partition="train"))
        data = replace(data, train=with_unlabelled(data.train, more))
    if test_data is None:
        return data
    return replace(data, test=_beside(test_data, given, expected_of(data)))


def load_default() -> Data:
    """Return TFDS's MNIST where it is prepared or within reach, and otherwise `digits`."""
    from tfcvae._data.sources import digits, tfds, tfds_catalog

    # Their readers are called directly, since the working directory may have a folder of either
    # name.
    reason = tfds_catalog.why_unavailable("mnist")
    if reason is None:
        try:
            return replace(tfds.read(Path("mnist"), DataOptions(), None), name="mnist")
        except InputError as error:
            reason = str(error).rstrip(".")
    notice(
        f"TFDS's MNIST is unavailable: {reason}. Using `digits` instead, scikit-learn's 1,797 "
        "images of 8×8 pixels. --data names another source."
    )
    return replace(digits.read(Path("digits"), DataOptions(), None), name="digits")


def read_for(
    schema: Schema, source: object, *, options: DataOptions | None = None, part: str = "test"
) -> Rows:
    """Return a source's rows, in the form that `schema` was fitted on. Labels are optional.

    `options` describe this source, not the training one. Where it has both training and test rows,
    `part` picks one of them.
    """
    if part not in ("train", "test"):
        raise InputError(f"The part must be 'train' or 'test', not {part!r}.")
    return _read(source, options or DataOptions(), _expected(schema, part)).train


def batches_for(
    schema: Schema, source: object, options: DataOptions, *, weighted: bool = False
) -> Iterator[tuple[Rows, float]]:
    """Yield `read_for`'s rows in batches if the source allows, each with the share read so far.

    Answers need no amount and no weight, so such a column may hold anything, unless `weighted`.
    """
    own = schema.options
    label, weight = None if own.is_amount else own.label, own.weight if weighted else None
    unread = tuple({own.label, own.weight} - {label, weight, None})
    to = _expected(replace(schema, options=replace(own, label=label, weight=weight)), "test")
    to = replace(to, unread=unread)
    with _opened(source, options, to) as (reader, source, _):
        if hasattr(reader, "batches"):
            yield from reader.batches(source, options, to)
        else:
            yield reader.read(source, options, to).train, 1.0


def readings_for(
    schema: Schema, source: str, options: DataOptions, test_data: str | None, unlabelled: str | None
) -> Iterator[Data]:
    """Yield what `load_data` gave when `schema` was fitted, inferring no type or modality anew.

    The schema doesn't say whether `source` has test rows, so the data comes first without them and
    then with them.
    """
    train, test = (replace(_expected(schema, name), is_own=True) for name in ("train", "test"))
    data = replace(_read(source, options, train), kind=schema.kind, options=schema.options)
    if unlabelled is not None:
        more = _beside(unlabelled, options, train)
        data = replace(data, train=with_unlabelled(data.train, more))
    if test_data is not None:
        yield replace(data, test=_beside(test_data, options, test))
        return
    yield data
    unnamed: dict[str, Any] = dict.fromkeys(("label", "id", "group", "time", *NAME_LISTS))
    unnamed |= dict.fromkeys(("weight", "exposure", "special"))
    yield replace(data, test=_read(source, replace(options, **unnamed), test).train)


def _expected(schema: Schema, partition: str) -> Expected:
    return Expected(
        kind=schema.kind,
        shape=schema.shape,
        columns={column.name: column.type for column in schema.columns},
        classes=schema.classes,
        options=schema.options,
        partition=partition,
    )


def _beside(source: object, given: DataOptions, to: Expected) -> Rows:
    """Read test or unlabelled rows. The flags that say what cells mean hold for them too."""
    by = given.by if to.partition == "test" else ()
    shared = ("decimal", "date_order", "latest_year", "reads_as_0_2")
    options = DataOptions(**{name: getattr(given, name) for name in shared}, by=by)
    try:
        return _read(source, with_images_of(given, options, source), to).train
    except InputError as error:
        if re.search("--(decimal|date-order|skip-rows|header-row|separator|sheet)", str(error)):
            error.add_note(
                "Flags describe --data. If this file needs others, save it like that one, or "
                "train without it, and then give it to `evaluate --data` with its own flags."
            )
        raise


def _read(source: object, options: DataOptions, to: Expected | None) -> Data:
    with _opened(source, options, to) as (reader, source, name):
        return replace(reader.read(source, options, to), name=name)


@contextmanager
def _opened(
    source: object, options: DataOptions, to: Expected | None
) -> Iterator[tuple[ModuleType, object, str]]:
    """Give the source's reader, the source as that takes it, and the name to put before errors."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        if not name.strip() or "\0" in name:
            raise InputError(f"{name!r} names no data. Give a file, a folder or a data set's name.")
        source = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on "~$book.xlsx")
    else:
        name = f"<{type(source).__name__}>"
    with naming(name):
        try:
            reader = reader_beside_images(_reader(source, name), source, options, to)
            if to is not None and (held := getattr(reader, "MODALITY", to.kind)) != to.kind:
                raise InputError(f"It holds {held}, but the model wasn't trained on {held}.")
            yield reader, source, name
        except OSError as error:
            raise InputError(f"It can't be read: {error.strerror or error}.") from error


def _reader(source: object, name: str) -> ModuleType:
    if isinstance(source, Path):
        place = source if source.exists() else Path(source.parts[0])
        if holds_only_runs(place):
            if module := _data_set_source(name):
                return import_module(f"tfcvae._data.sources.{module}")
            if place == source:
                raise InputError(
                    "It holds a run, and a run folder is not data. Give the file, folder or data "
                    "set that has the rows."
                )
    for module in SOURCES:
        reader = import_module(f"tfcvae._data.sources.{module}")
        if reader.claims(source):
            return reader
    raise InputError(_unclaimed(source))


def _data_set_source(name: str) -> str | None:
    """Return the reader of the data set with this name, even if a folder has the name too."""
    from tfcvae._data.sources import tfds_catalog

    if name == "digits":
        return "digits"
    return "tfds" if tfds_catalog.prepared(name) or tfds_catalog.is_known(name) else None


def _unclaimed(source: object) -> str:
    forms = (
        "a table (CSV, TSV, JSON, .xlsx, Parquet, Stata, SPSS, SAS), an .npz file, a folder of IDX "
        "files, a folder or archive of images, `digits` or a TFDS name"
    )
    if not isinstance(source, Path):
        return f"Give a DataFrame, an array, a sparse matrix, or the name of {forms}."
    if source.exists():
        return f"It holds no data in a form that can be read. Give {forms}."
    beside = [path.name for path in source.parent.iterdir()] if source.parent.is_dir() else []
    close = difflib.get_close_matches(source.name, [*beside, "digits", "mnist"], n=1)
    hint = f"Did you mean {quoted(close[0])}?" if close else f"Give {forms}."
    return f"There is no such file, folder or data set. {hint}"


def _check_options_apply(data: Data, given: DataOptions) -> None:
    applicable = MODALITIES[data.kind].applicable_options
    idle = {name for name, value in vars(given).items() if value and name not in applicable}
    if data.header:  # Any table has columns, whatever its rows' inputs are.
        idle -= {"label", "id", "group", "time", "drop", "categorical"}
    for name, found in (("weight", data.train.weights), ("exposure", data.train.exposure)):
        if name in idle and found is None:
            raise InputError(f"--{name} names a column, but this data is no table. Leave it out.")
    if "image_size" in idle:
        notice("--image-size has no effect: these inputs are not images.")
    for name in ("id", "group", "time", "special", *NAME_LISTS):
        if name in idle:
            raise InputError(f"--{name} names a column, but this data is no table. Leave it out.")
    if "label" in idle and not isinstance(data.train.inputs, SpooledArray):
        notice("--label has no effect: this data is no table.")
