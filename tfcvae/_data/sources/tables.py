"""Read a table's file, a folder with `train` and `test` tables, or a DataFrame."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from tfcvae._data.damage import naming
from tfcvae._data.names import listed
from tfcvae._data.options import NAME_LISTS, DataOptions
from tfcvae._data.rows import Data, Expected, Rows, expected_of
from tfcvae._data.sources.table_rows import ROLES, read_table, table_batches
from tfcvae._data.tables.formats.parquet import parquet_files
from tfcvae._data.tables.frames import as_frame, is_frame
from tfcvae._data.tables.header import column_names
from tfcvae._errors import InputError, notice

_FILE = re.compile(r"(?i)(?![.~]).*\.(csv|tsv|tab|xls[xm]?|parquet|pq|jsonl)(\.(gz|bz2|xz|zip))?")
# These count only in a folder with no other table, since they often lie beside one as a copy or
# as its description.
_RARER_FILE = re.compile(
    r"(?i)(?![.~]).*(\.(dta|z?sav|sas7bdat|xpt)|(train|test).*\.json)(\.(gz|bz2|xz|zip))?"
)


def claims(source: object) -> bool:
    if isinstance(source, Path):
        if not source.is_dir():
            return source.exists()
        return any(tables_in(source) or parquet_files(source))
    return isinstance(source, pd.Series) or is_frame(source)


def read(source: object, options: DataOptions, to: Expected | None) -> Data:
    options = _tidied(options)
    table, by_partition = _chosen(source, to)
    with _naming(table, by_partition):
        data = read_table(table, options, to)
    if to is not None or len(by_partition) < 2:
        return data
    layout = layout_of(options)
    if options.skip_rows:
        notice(f"--skip-rows {options.skip_rows} applies to the train and the test table alike.")
    with naming(by_partition["test"].name):
        return replace(data, test=read_table(by_partition["test"], layout, expected_of(data)).train)


def layout_of(options: DataOptions) -> DataOptions:
    """Return the options without those that name columns.

    A test table may lack those columns, so their names come by way of the training rows.
    """
    unnamed: dict[str, Any] = dict.fromkeys(ROLES + NAME_LISTS)
    return replace(options, **unnamed)


def has_test_table(source: object) -> bool:
    return "test" in _chosen(source, None)[1]


def batches(source: object, options: DataOptions, to: Expected) -> Iterator[tuple[Rows, float]]:
    table, by_partition = _chosen(source, to)
    # Without the training file's forms, any row may decide how the others are read.
    whole = not (to.columns and getattr(to.options, "forms", None))
    with _naming(table, by_partition):
        for data, progress in table_batches(table, _tidied(options), to, whole=whole):
            yield data.train, progress


def _chosen(source: object, to: Expected | None) -> tuple[Path | pd.DataFrame, dict[str, Path]]:
    """Return the table to read, and its folder's tables by partition, if it is one of those."""
    if not isinstance(source, Path):
        frame = as_frame(source.to_frame() if isinstance(source, pd.Series) else source)
        assert frame is not None
        return frame, {}
    if not source.is_dir() or _is_one_table(source):
        return source, {}
    by_partition = _by_partition(source)
    wanted = by_partition.get(to.partition if to else "train")
    return wanted or next(iter(by_partition.values())), by_partition


def _naming(
    table: Path | pd.DataFrame, by_partition: dict[str, Path]
) -> AbstractContextManager[None]:
    return naming(table.name) if by_partition else nullcontext()


def tables_in(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir())
    usual = [path for path in paths if _FILE.fullmatch(path.name)]
    return usual or [path for path in paths if _RARER_FILE.fullmatch(path.name)]


def _is_one_table(folder: Path) -> bool:
    """Detect a folder of only Parquet files, whose names set none apart for training or testing."""
    tables, files = tables_in(folder), set(parquet_files(folder))
    roles = {tuple(re.findall("(?<![a-z])(train|test)", path.name.lower())) for path in files}
    return len(roles) == 1 and files.issuperset(tables) and all(map(Path.is_file, files))


def _by_partition(folder: Path) -> dict[str, Path]:
    tables = tables_in(folder)
    if len(tables) == 1:
        return {"train": tables[0]}
    found = {
        partition: [
            path for path in tables if re.search(rf"(?<![a-z]){partition}", path.name.lower())
        ]
        for partition in ("train", "test")
    }
    if len(found["train"]) != 1 or len(found["test"]) > 1 or found["train"] == found["test"]:
        raise InputError(
            f"It holds the tables {listed(path.name for path in tables)}. Name one file, "
            "or have one with 'train' in its name and one with 'test'."
        )
    by_partition = {partition: paths[0] for partition, paths in found.items() if paths}
    if unused := [path.name for path in tables if path not in by_partition.values()]:
        notice(f"Not reading {listed(unused)}: only the train and test tables are used.")
    return by_partition


def _tidied(options: DataOptions) -> DataOptions:
    """Return the options with their column names spelled as the header's are."""
    changes: dict[str, Any] = {
        flag: column_names(getattr(options, flag)) for flag in (*NAME_LISTS, "by")
    }
    for flag in ROLES:
        if getattr(options, flag) is not None:
            changes[flag] = column_names([getattr(options, flag)])[0]
    return replace(options, **changes)
