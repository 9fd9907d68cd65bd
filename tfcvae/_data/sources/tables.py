"""Read a table's file, a folder with `train` and `test` tables, or a DataFrame."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data.damage import naming
from tfcvae._data.names import canonical_names, counted, listed, meant, quoted
from tfcvae._data.notices import Notices
from tfcvae._data.options import FILE_COLUMN, NAME_LISTS, DataOptions
from tfcvae._data.partition.times import time_type
from tfcvae._data.rows import Data, Expected, Rows, expected_of
from tfcvae._data.sources.arrays import array_data
from tfcvae._data.tables.files import joined, open_table
from tfcvae._data.tables.formats.parquet import parts_in
from tfcvae._data.tables.formats.statistical import fully_labelled, with_labels
from tfcvae._data.tables.frames import as_frame, is_frame
from tfcvae._data.tables.grid import RawTable
from tfcvae._data.tables.header import column_names, respelled
from tfcvae._data.tables.used_columns import check_distinct, check_faults, needed_columns
from tfcvae._data.tables.values.cells import Cells
from tfcvae._data.tables.values.centuries import POSIX_LATEST_YEAR
from tfcvae._data.tables.values.column_types import check_columns, infer_types
from tfcvae._data.tables.values.decimal_marks import UnsettledMarkError
from tfcvae._data.tables.values.missing import MISSING
from tfcvae._data.tables.values.read_column import SoFar
from tfcvae._data.tables.values.time_digits import with_dates_spelled
from tfcvae._data.tables.values.typed import typed_frame
from tfcvae._errors import InputError, notice

_FILE = re.compile(r"(?i)(?![.~]).*\.(csv|tsv|tab|xls[xm]?|parquet|pq|jsonl)(\.(gz|bz2|xz|zip))?")
# These count only in a folder with no other table, since they often lie beside one as a copy or
# as its description.
_RARER_FILE = re.compile(
    r"(?i)(?![.~]).*(\.(dta|z?sav|sas7bdat|xpt)|(train|test).*\.json)(\.(gz|bz2|xz|zip))?"
)
_MOST_HELD = 32  # At most this many batches wait for a cell that shows the decimal mark.
_ROLES = ("label", "id", "group", "time")


def claims(source: object) -> bool:
    if isinstance(source, Path):
        return any(tables_in(source) or parts_in(source)) if source.is_dir() else source.exists()
    return isinstance(source, pd.Series) or is_frame(source)


def read(source: object, options: DataOptions, to: Expected | None) -> Data:
    options = _tidied(options)
    table, parts = _chosen(source, to)
    with _naming(table, parts):
        data = _read(table, options, to)
    if to is not None or len(parts) < 2:
        return data
    layout = layout_of(options)
    if options.skip_rows:
        notice(f"--skip-rows {options.skip_rows} applies to the train and the test table alike.")
    with naming(parts["test"].name):
        return replace(data, test=_read(parts["test"], layout, expected_of(data)).train)


def layout_of(options: DataOptions) -> DataOptions:
    """Return the options without those that name columns.

    A test table may lack those columns, so their names come by way of the training rows.
    """
    unnamed: dict[str, Any] = dict.fromkeys(_ROLES + NAME_LISTS)
    return replace(options, **unnamed)


def has_test_table(source: object) -> bool:
    return "test" in _chosen(source, None)[1]


def batches(source: object, options: DataOptions, to: Expected) -> Iterator[tuple[Rows, float]]:
    table, parts = _chosen(source, to)
    # Without the training file's forms, any row may decide how the others are read.
    whole = not (to.columns and getattr(to.options, "forms", None))
    with _naming(table, parts):
        for data, progress in _batches(table, _tidied(options), to, whole=whole):
            yield data.train, progress


def _chosen(source: object, to: Expected | None) -> tuple[Path | pd.DataFrame, dict[str, Path]]:
    """Return the table to read, and its folder's tables by partition, if it is one of those."""
    if not isinstance(source, Path):
        frame = as_frame(source.to_frame() if isinstance(source, pd.Series) else source)
        assert frame is not None
        return frame, {}
    if not source.is_dir() or _is_one_table(source):
        return source, {}
    parts = _parts(source)
    return parts.get(to.part if to else "train") or next(iter(parts.values())), parts


def _naming(table: Path | pd.DataFrame, parts: dict[str, Path]) -> AbstractContextManager[None]:
    return naming(table.name) if parts else nullcontext()


def tables_in(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir())
    usual = [path for path in paths if _FILE.fullmatch(path.name)]
    return usual or [path for path in paths if _RARER_FILE.fullmatch(path.name)]


def _is_one_table(folder: Path) -> bool:
    """Detect a folder of only Parquet files, whose names set none apart for training or testing."""
    tables, parts = tables_in(folder), set(parts_in(folder))
    roles = {tuple(re.findall("(?<![a-z])(train|test)", path.name.lower())) for path in parts}
    return len(roles) == 1 and parts.issuperset(tables) and all(map(Path.is_file, parts))


def _parts(folder: Path) -> dict[str, Path]:
    tables = tables_in(folder)
    if len(tables) == 1:
        return {"train": tables[0]}
    found = {
        part: [path for path in tables if re.search(rf"(?<![a-z]){part}", path.name.lower())]
        for part in ("train", "test")
    }
    if len(found["train"]) != 1 or len(found["test"]) > 1 or found["train"] == found["test"]:
        raise InputError(
            f"It holds the tables {listed(path.name for path in tables)}. Name one file, "
            "or have one with 'train' in its name and one with 'test'."
        )
    parts = {part: paths[0] for part, paths in found.items() if paths}
    if unused := [path.name for path in tables if path not in parts.values()]:
        notice(f"Not reading {listed(unused)}: only the train and test tables are used.")
    return parts


def _tidied(options: DataOptions) -> DataOptions:
    """Return the options with their column names spelled as the header's are."""
    changes: dict[str, Any] = {
        flag: column_names(getattr(options, flag)) for flag in (*NAME_LISTS, "by")
    }
    for flag in _ROLES:
        if getattr(options, flag) is not None:
            changes[flag] = column_names([getattr(options, flag)])[0]
    return replace(options, **changes)


def _named(options: DataOptions) -> dict[str, str]:
    """Map each column that an option names to that option's flag."""
    pairs = [(getattr(options, flag), flag) for flag in _ROLES if getattr(options, flag)]
    pairs += [(name, flag) for flag in NAME_LISTS for name in getattr(options, flag)]
    flags: dict[str, str] = {}
    for name, flag in pairs:
        if flags.setdefault(name, flag) != flag and not _agree(flags[name], flag):
            raise InputError(f"--{flags[name]} and --{flag} both name {quoted(name)}. Keep one.")
    return flags


def _agree(flag: str, other: str) -> bool:
    both_unused = {flag, other} <= {"id", "group", "time", "drop"}
    return both_unused or (flag, other) == ("label", "categorical")


def _read(source: Path | pd.DataFrame, options: DataOptions, to: Expected | None) -> Data:
    ((data, _),) = _batches(source, options, to, whole=True)
    return data


def _batches(
    source: Path | pd.DataFrame, options: DataOptions, to: Expected | None, *, whole: bool
) -> Iterator[tuple[Data, float]]:
    trained = to.options if to else DataOptions()
    known = {*_named(options), *(to.columns if to else ())}
    known.update(filter(None, [trained.label, trained.id]))
    known.update(name for name in options.by if meant(name, known) == name)
    if options.header_row is None and trained.header_row == 0:
        options = replace(options, header_row=0)
    so_far, start, held = SoFar(), 0, list[RawTable]()
    for table in open_table(source, options, known=known, trained=trained, whole=whole):
        # --skip-rows may empty a batch, which is a fault only if it empties all.
        if not len(table.frame) and (table.progress < 1 or start or held):
            continue
        held.append(table)
        # Batches wait for a cell that shows the decimal mark. They are tried as they double.
        if len(held) & (len(held) - 1):
            continue
        try:
            data = _typed(joined(held), options, to, known, so_far, start)
        except UnsettledMarkError:
            if len(held) >= _MOST_HELD:
                raise
            continue
        start, held = start + len(data.train), []
        yield data, table.progress
    if held:
        yield _typed(joined(held), options, to, known, so_far, start), 1.0
    so_far.notices.tell()


def _typed(
    table: RawTable,
    options: DataOptions,
    to: Expected | None,
    known: set[str],
    so_far: SoFar,
    start: int,
) -> Data:
    """Convert a batch of raw cells to typed rows. `start` rows came before these."""
    trained, named = to.options if to else DataOptions(), _named(options)
    table.frame.columns = header = respelled(list(table.frame), known)
    unused = {*options.drop, *(set(header) - known if to and to.columns else ())}
    check_faults(table, unused)
    labels = {header[position]: each for position, each in table.value_labels.items()}
    table = replace(
        table, frame=needed_columns(table.frame, options, {*known, *unused}, so_far.notices)
    )
    header = list(table.frame)
    options = replace(options, by=tuple(meant(name, header) for name in options.by))
    wanted = dict.fromkeys(options.by, "--by names")
    wanted |= {name: f"--{flag} names" for name, flag in named.items()}
    asker = "--file names" if options.images else "the model needs"
    if options.file == FILE_COLUMN:
        asker = "names the images unless --file gives another"
    check_columns(header, wanted | dict.fromkeys(to.columns if to else (), asker))
    if table.frame.empty:
        raise InputError("It has no rows under its header. Add some, or check --header-row.")
    # Only holding out rows needs the time.
    for flag in _ROLES if to and to.is_own else _ROLES[:-1]:
        if getattr(options, flag) is None and getattr(trained, flag) in header:
            options = replace(options, **{flag: getattr(trained, flag)})
    roles = {options.label, options.id, options.group, options.time}
    features = [name for name in header if name not in {*roles, *options.drop}]
    features = list(to.columns) if to and to.columns else features
    check_distinct(header, {*features, *roles, *options.by})
    if to is None:
        cells = {name: _cells(table.frame[name], options, to) for name in features}
        coded = fully_labelled(table.frame, {n: labels[n] for n in features if n in labels})
        categorical = (*options.categorical, *(n for n in coded if n not in options.numeric))
        types, identifier = infer_types(cells, replace(options, categorical=categorical))
        options = replace(options, id=options.id or identifier)
    else:
        cells, types = {}, dict(to.columns) or dict.fromkeys(features, "number")
    if labels:
        worded = [name for name in types if types[name] in ("category", "text")]
        frame = with_labels(table.frame, labels, {options.label, *options.by, *worded})
        table, cells = replace(table, frame=frame), {}
    cells = {name: cells.get(name) or _cells(table.frame[name], options, to) for name in types}
    of_time = {}
    if (time := options.time) and time not in types:
        cells[time] = _cells(table.frame[time], options, to)
        if not options.reads_as_0_2:
            cells[time] = _cells(
                with_dates_spelled(time, cells[time], table, options.date_order), options, to
            )
        of_time[time] = time_type(time, cells[time], table)
    inputs, options = typed_frame(table, cells, types | of_time, options, trained, so_far)
    times = inputs.pop(time).to_numpy() if of_time else None
    rows = replace(_rows(inputs, table, options, so_far.notices, start), times=times)
    if to is not None and not to.columns:
        # A model of arrays takes a table's columns in their order.
        array = array_data((inputs.to_numpy(), None), None, options, to).train.inputs
        rows = replace(rows, inputs=array)
    kind = "text" if list(types.values()) == ["text"] else "table"
    return Data("", kind, rows, options=options, header=tuple(header))


def _cells(column: pd.Series, options: DataOptions, to: Expected | None) -> Cells:
    """Return the column's cells. Their two-digit years follow the flag, or else the run."""
    trained = to.options if to else DataOptions()
    form = getattr(trained, "forms", {}).get(column.name)
    if form is not None:
        remembered = int(form.get("latest_year", POSIX_LATEST_YEAR))
    elif options.reads_as_0_2 or (to and column.name in to.columns):
        remembered = POSIX_LATEST_YEAR
    else:
        remembered = None
    year_first = (options.date_order or trained.date_order) == "ymd"
    return Cells(column, year_first=year_first, latest_year=options.latest_year or remembered)


def _rows(
    inputs: pd.DataFrame, table: RawTable, options: DataOptions, notices: Notices, start: int
) -> Rows:
    def names(column: str | None) -> np.ndarray | None:
        return None if column is None else texts(column)

    def texts(column: str) -> np.ndarray:
        values = table.frame[column]
        return canonical_names(
            values.map(str, na_action="ignore") if values.dtype == object else values
        )

    labels, given = names(options.label), names(options.id)
    ids = np.fromiter(map(str, range(start, start + len(inputs))), object, len(inputs))
    if labels is not None and (odd := MISSING.intersection(labels)):
        notices.gather(
            "labels",
            odd,
            lambda odd: (
                f"Reading the label {listed(odd)} as a class. An empty cell leaves a row "
                "unlabelled."
            ),
        )
    if given is not None:
        # A row number in place of a blank id could be another row's id.
        ids = np.where(blank := pd.isna(given), "", given)
        if blank.any():
            first = f"{table.unit} {table.frame.index[blank.argmax()]}"
            notices.count(
                "blank ids",
                int(blank.sum()),
                lambda total: (
                    f"Column {quoted(options.id)} is empty in {counted(total, 'row')}, first in "
                    f"{first}. Such a row's id stays blank."
                ),
            )
    return Rows(inputs, labels, ids, names(options.group), extras={n: texts(n) for n in options.by})
