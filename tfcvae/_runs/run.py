"""Open a finished run folder."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import DataOptions, Rows, Schema, read_for, schema_from_json
from tfcvae._data.load import batches_for
from tfcvae._data.schema.base import Unseen
from tfcvae._data.schema.ranges import RangeWatch
from tfcvae._errors import InputError, notice, printable
from tfcvae._files import opening
from tfcvae._pretrained.extractors import extractor_of
from tfcvae._runs.checksums import CARDS, PLACES, checksum_of_file
from tfcvae._runs.folder import FORMAT_VERSION, RECORD, RunFolder, newest, read_json
from tfcvae._runs.outputs import check_not_data, check_not_in_a_run

# Of the tensor, which is never whole: 32 MB.
NUMBERS_A_BATCH, _MOST_ROWS_A_BATCH = 2**23, 2**15

Progress = Callable[[float], None]  # takes the share of the rows that is done


@dataclass(frozen=True, eq=False)
class Run:
    """What every kind of run has. `record` is its `run.json`."""

    folder: Path
    record: dict[str, Any]
    schema: Schema

    def __getstate__(self) -> dict[str, object]:
        """A pickle leaves out all that was opened from the folder, and opens it again."""
        schema = _reading_from(self.folder, self.schema)
        return {"folder": self.folder, "record": self.record, "schema": schema}

    @property
    def history(self) -> pd.DataFrame:
        if "checksums" in self.record:  # which a run that is still being written lacks
            _check_unchanged(self.folder / "history.csv", self.record)
        with opening(self.folder / "history.csv"):
            return pd.read_csv(self.folder / "history.csv")

    def read(self, source: object, **options: object) -> Rows:
        """Any source's rows, in the form that this run takes. `options` are `load_data`'s."""
        given = DataOptions.from_json(options)
        return source if isinstance(source, Rows) else read_for(self.schema, source, options=given)

    def _answers(self, batches: Iterable[Rows]) -> Iterator[tuple[Rows, pd.DataFrame]]:
        raise NotImplementedError


def batches(
    schema: Schema,
    source: object,
    options: DataOptions,
    progress: Progress | None = None,
    *,
    weighted: bool = False,
) -> Iterator[Rows]:
    """A source's rows, few enough at a time for their tensor to be small."""
    most = min(1 + NUMBERS_A_BATCH // math.prod(schema.shape), _MOST_ROWS_A_BATCH)
    read = (
        [(source, 1.0)]
        if isinstance(source, Rows)
        else batches_for(schema, source, options, weighted=weighted)
    )
    before = 0.0
    for rows, share in read:
        parts = math.ceil(len(rows) / most) or 1
        for done, places in enumerate(np.array_split(np.arange(len(rows)), parts), 1):
            yield rows if parts == 1 else rows.take(places)
            if progress:
                progress(before + (share - before) * done / parts)
        before = share


def answered(run: Run, batches: Iterable[Rows]) -> Iterator[tuple[Rows, pd.DataFrame]]:
    """Each batch with its answers. Notices follow the last, with their totals."""
    unseen: Unseen = Counter()
    ranges = RangeWatch(run.schema.columns)

    def watched() -> Iterator[Rows]:
        for rows in batches:
            unseen.update(run.schema.unseen(rows.inputs))
            ranges.see(rows.inputs)
            yield rows
        run.schema.tell_of_unseen(unseen)
        ranges.tell()

    return run._answers(watched())


def open_run(folder: str | PathLike[str] | None, classes: Mapping[str, type[Run]]) -> Run:
    """Open a folder, or the newest in `saved_models/`, as the class for its record's `kind`."""
    path = newest() if folder is None else Path(folder)
    shown = printable(path)
    if not (path / RECORD).exists():
        if (stopped := RunFolder(path)).is_resumable:
            raise InputError(f"{shown} is unfinished. Run `{stopped.resume_command}`.")
        if stopped.staging.is_dir():
            raise InputError(f"{shown} is unfinished. Repeat its command, with --overwrite.")
        raise InputError(f"{shown} is not a run folder: there is no {RECORD} in it.")
    record = read_json(path / RECORD)
    with opening(path / RECORD):
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{shown} has format {record['format_version']}, and this tfcvae reads up to "
                f"{FORMAT_VERSION}. Upgrade tfcvae."
            )
        opened = classes[record["kind"]]
    for file in (RECORD, "schema.json"):
        _check_unchanged(path / file, record)
    _tell_of_changed_cards(path, record)
    schema = schema_from_json(read_json(path / "schema.json"))
    return opened(path, record, _reading_from(path, schema))


def _reading_from(folder: Path, schema: Schema) -> Schema:
    """The schema with the folder's pretrained network, if it has one. That opens on first use."""
    return schema.with_extractor(extractor_of(schema).load(folder))


def refuse_to_overwrite(
    run: Run, out: Path, *sources: object, flag: str = "--out", but: str | None = None
) -> None:
    """`out` may not replace one of `sources`, the run's own data, or a part of any run.

    `but` names the one part of a run that the caller may write.
    """
    check_not_in_a_run(out, flag, but=but)
    own = [run.record["data"].get(key) for key in PLACES]
    files = [run.folder / name for name in (*run.record["files"], RECORD) if name != but]
    for place in (*sources, *own, *files):  # A run's files may be links to anywhere.
        check_not_data(out, place, flag)


def _tell_of_changed_cards(folder: Path, record: dict[str, Any]) -> None:
    for path in (folder / name for name in CARDS if name in record["checksums"]):
        if path.is_file() and checksum_of_file(path) != record["checksums"][path.name]:
            notice(
                f"{printable(path)} has been changed, but the model doesn't read that file and is "
                "as it was. `tfcvae edit RUN --card FILE --out NEW` applies a changed card."
            )


def _check_unchanged(path: Path, record: dict[str, Any]) -> None:
    with opening(path):
        if checksum_of_file(path) != record["checksums"][path.name]:
            raise ValueError("it has changed since it was written")
