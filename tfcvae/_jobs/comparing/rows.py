"""Choose the rows on which two runs are compared, and read them as each run does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike

import numpy as np
import pandas as pd

from tfcvae._data import Partition, Rows, partitioned
from tfcvae._data.names import counted, quoted
from tfcvae._data.partition.holding_out import has_labels
from tfcvae._data.schema.ranges import RangeWatch
from tfcvae._errors import InputError, notice, printable
from tfcvae._files import opening
from tfcvae._jobs.comparing.overlap import trained_on
from tfcvae._jobs.load_run import ClassifierRun, RegressorRun
from tfcvae._jobs.scores import scorable
from tfcvae._runs.folder import RECORD
from tfcvae._runs.origin import Origin, reload_data, why_not_reloaded

Compared = ClassifierRun | RegressorRun

_PLACE = "place"  # This key of `Rows.extras` numbers the rows of a run's own data.
# These options say what a file's cells mean, and the next ones which of its lines are rows.
_OF_CELLS = ("decimal", "date_order", "latest_year", "images", "file")
_OF_LINES = ("sheet", "encoding", "separator", "quote", "header_row", "skip_rows")
_GIVE_DATA = "Give labelled rows that neither has seen, with --data."


@dataclass(frozen=True)
class SharedRows:
    """These are the same rows as each run reads them, with one set of weights and groups.

    `seen` marks those that each run was trained on, or is None where that can't be known.
    """

    rows: Sequence[Rows]
    seen: Sequence[np.ndarray | None]
    source: str

    def __len__(self) -> int:
        return len(self.rows[0])

    def take(self, kept: np.ndarray) -> "SharedRows":
        seen = [None if each is None else each[kept] for each in self.seen]
        return replace(self, rows=[each.take(kept) for each in self.rows], seen=seen)


@dataclass(frozen=True, eq=False)
class _OwnData:
    run: Compared

    @property
    def origin(self) -> Origin | None:
        saved = self.run.record["data"]
        return None if saved["source"] is None else Origin.from_json(saved)

    @cached_property
    def partition(self) -> Partition | None:
        """Its rows know their places. It is None, with a notice, if they can't be read again."""
        run = self.run
        try:
            with opening(run.folder / RECORD):
                data = reload_data(run.record["data"], run.schema)
        except InputError as error:
            notice(f"{printable(run.folder)}: {why_not_reloaded(error)}")
            return None
        train = replace(data.train, extras={_PLACE: np.arange(len(data.train))})
        test = data.test and replace(data.test, extras={_PLACE: -1 - np.arange(len(data.test))})
        return partitioned(replace(data, train=train, test=test), seed=run.settings.seed)

    def seen(self, rows: Rows) -> np.ndarray | None:
        own = self.partition
        return trained_on([own.train, own.validation], rows) if own else None

    def has_the_rows_of(self, other: "_OwnData") -> bool:
        ours, theirs = self.origin, other.origin
        if not (ours and theirs and self.partition and other.partition):
            return False
        fingerprints = {each.run.record["data"]["fingerprint"] for each in (self, other)}
        places = {
            (each.source, each.test_source, *_options(each, (*_OF_LINES, "images")).values())
            for each in (ours, theirs)
        }
        return 1 in (len(fingerprints), len(places))


def shared_rows(
    runs: Sequence[Compared], source: object, options: Mapping[str, object]
) -> SharedRows:
    """Read `source`, or without one find the rows that both runs held out."""
    own = [_OwnData(run) for run in runs]
    if source is not None:
        found = _given(own, source, options)
    elif own[0].has_the_rows_of(own[1]):
        found = _tested_by_both(own)
    else:
        found = _unseen_in_either_source(own)
    return _counting(runs, found)


def _given(own: Sequence[_OwnData], source: object, options: Mapping[str, object]) -> SharedRows:
    read = []
    for each in own:
        try:
            read.append(rows := each.run.read(source, **options))
        except InputError as error:
            raise InputError(f"For {printable(each.run.folder)}: {error}") from error
        watch = RangeWatch(each.run.schema.columns)
        watch.see(rows.inputs)
        watch.tell()
    name = str(source) if isinstance(source, str | PathLike) else f"<{type(source).__name__}>"
    if len(read[0]) != len(read[1]):
        raise InputError(
            f"The runs read {len(read[0]):,} and {len(read[1]):,} rows from {printable(name)}, so "
            "their answers can't be paired. Say how to read it, as with --header-row."
        )
    if not (labelled := [rows for rows in read if has_labels(rows)]):
        raise InputError(
            f"There are no labels to score in {printable(name)}. Name their column with --label."
        )
    read = [rows if has_labels(rows) else replace(rows, labels=labelled[0].labels) for rows in read]
    return SharedRows(read, list(map(_OwnData.seen, own, read)), name)


def _tested_by_both(own: Sequence[_OwnData]) -> SharedRows:
    tests = [each.partition.test for each in own if each.partition]
    both = np.intersect1d(tests[0].extras[_PLACE], tests[1].extras[_PLACE])
    if not len(both):
        raise InputError(f"No row is a test row of both runs. {_GIVE_DATA}")
    if len(both) < min(map(len, tests)):
        notice(
            f"The runs have {len(tests[0]):,} and {len(tests[1]):,} test rows, and share only "
            f"{len(both):,}. With the same --seed, --test-share and --group, they would share all."
        )
    rows = [each.take(np.isin(each.extras[_PLACE], both)) for each in tests]
    return SharedRows(rows, [np.zeros(len(both), bool)] * 2, own[0].run.record["data"]["name"])


def _unseen_in_either_source(own: Sequence[_OwnData]) -> SharedRows:
    """The runs have different data. Take the test rows of one that the other hasn't learned."""
    found, causes = [], []
    for at, each in enumerate(own):
        if not ((origin := each.origin) and each.partition and len(each.partition.test)):
            continue
        names = _OF_CELLS if origin.test_source else (*_OF_CELLS, *_OF_LINES, "label")
        try:
            read = _given(own, origin.test_source or origin.source, _options(origin, names))
        except InputError as error:
            causes.append(f" {error}")
            continue
        places, kept = each.partition.test.extras[_PLACE], np.zeros(len(read), bool)
        kept[np.where(places < 0, -1 - places, places)] = True
        seen = list(read.seen)
        seen[at] = np.zeros(len(read), bool)
        if (by_other := seen[1 - at]) is not None:
            kept &= ~by_other
        found.append(replace(read, seen=seen).take(kept))
    if not any(found):
        raise InputError(
            "The runs weren't trained on the same data, and no rows were found that both held "
            f"out.{''.join(causes[:1])} {_GIVE_DATA}"
        )
    best = max(found, key=len)
    notice(
        f"The runs weren't trained on the same data, so they are compared on "
        f"{counted(len(best), 'test row')} of {printable(best.source)}."
    )
    return best


def _options(origin: Origin, names: Sequence[str]) -> dict[str, object]:
    return {name: getattr(origin.options, name) for name in names}


def _counting(runs: Sequence[Compared], found: SharedRows) -> SharedRows:
    """Give both runs the weights and groups that either has, and keep the rows that count."""
    first, second = found.rows
    shared = {}
    for role, option in (("weights", "weight"), ("groups", "group"), ("exposure", "exposure")):
        ours, theirs = getattr(first, role), getattr(second, role)
        shared[role] = theirs if ours is None else ours
        if (
            ours is not None
            and theirs is not None
            and not pd.Series(ours).equals(pd.Series(theirs))
        ):
            column = quoted(getattr(runs[0].schema.options, option))
            notice(f"The runs have different {role}. The scores use the first's, {column}.")
    is_known = pd.notna(first.labels) & pd.notna(second.labels)
    if not is_known.all():
        notice(f"Not scoring the {(~is_known).sum():,} of {len(found):,} rows that have no label.")
    # These stand-ins have no inputs, and their ids are their positions.
    positions = np.arange(len(found))
    stand_ins = Rows(positions, first.labels, positions, **shared).take(is_known)
    weighted = next((run for run in runs if run.schema.options.weight), runs[0])
    kept = scorable(stand_ins, weighted.schema).ids
    del shared["exposure"]  # Each model predicts for the exposure that it was fitted with.
    return replace(found, rows=[replace(each, **shared) for each in found.rows]).take(kept)
