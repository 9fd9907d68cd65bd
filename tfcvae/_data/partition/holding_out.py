"""Hold out rows by a seed, keeping classes in proportion and groups whole."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tfcvae._data.limits import MAX_CLASSES
from tfcvae._data.names import counted, listed, lookalikes, natural_order, positions, quoted
from tfcvae._data.partition.times import apart, cut_at, spelled_time
from tfcvae._data.rows import Data, Rows, strata
from tfcvae._errors import InputError, notice, printable

TEST_SHARE, VALIDATION_SHARE = 0.2, 0.1
_OR_CLUSTER = "To find N clusters instead, give --max-leaves N."
_NO_TEST_LABELS = "The test part has no labels, so test rows are held out of the training part."


@dataclass(frozen=True)
class Partition:
    """A partition divides the rows in three.

    `validation` and `test` are empty if rows are too few.
    """

    train: Rows
    validation: Rows
    test: Rows


def partitioned(
    data: Data,
    *,
    seed: int,
    labelled: bool = True,
    test: float | None = None,
    validation: float = VALIDATION_SHARE,
    max_validation: int = 5_000,
) -> Partition:
    """Hold out `test` of the rows if the data has no test rows, then `validation` of the rest.

    By default `test` is the data's own `--test-share`. Where rows have times, the latest are the
    test rows. Validation rows are always drawn at random. With `labelled`, the labels must be fit
    for a model. Unlabelled rows stay in training, unless the label is an amount.
    """
    given = data.options.test_share
    if test is None:
        test = TEST_SHARE if given is None else given
    for name, fraction in (("test", test), ("validation", validation)):
        if not 0 <= fraction < 1:
            raise InputError(f"The {name} fraction must be at least 0 and below 1, not {fraction}.")
    if labelled:
        data = _counting_rows(data)
        labelled = not data.options.is_amount  # Every row that is left has an amount.
    rest, test_rows = data.train, data.test
    if labelled:
        test_rows = _scorable(data, _classes(data))
    if test_rows is not None:
        if given is not None:
            raise InputError(
                f"{printable(data.name)} comes with test rows, so none are held out. Leave out "
                "--test-share."
            )
        _tell_of_overlap(rest, test_rows)
    elif rest.times is not None and test:
        rest, test_rows = _divide_in_time(data, test, seed, labelled)
    else:
        rest, test_rows = _divide(rest, test, seed, labelled)
    known = len(rest) if not labelled else int(pd.notna(rest.labels).sum())
    train, validation_rows = _divide(rest, min(validation, max_validation / known), seed, labelled)
    if labelled and test and data.test is None and rest.times is None:
        _tell_of_classes_not_held(train, test_rows, "test")
    if labelled and validation:
        _tell_of_classes_not_held(train, validation_rows, "validation")
    return Partition(train, validation_rows, test_rows)


def _counting_rows(data: Data) -> Data:
    """Leave out the rows that count for nothing, so that they don't even shape the schema."""
    is_amount, test = data.options.is_amount, data.test
    if is_amount and not has_labels(data.train):
        has = f" It has {listed(data.header, most=40)}." * bool(data.header)
        raise InputError(f"{printable(data.name)}: No row has an amount. Name its --label.{has}")
    if is_amount and test is not None and not has_labels(test):
        notice(_NO_TEST_LABELS)
        test = None
    if test is not None and data.train.weights is not None and test.weights is None:
        notice("The test rows have no weights, so each counts once.")
    if not len(train := counting(data.train, "row")):
        raise InputError(
            f"{printable(data.name)}: Every weight or exposure is zero. Give some more."
        )
    return replace(data, train=train, test=test and counting(test, "test row"))


def counting(rows: Rows, noun: str) -> Rows:
    """Return the rows but for those with a weight or an exposure of 0, or a missing amount."""
    is_idle = {"a weight of 0": rows.stands_for == 0, "an exposure of 0": rows.covers == 0}
    if rows.labels is not None and rows.labels.dtype.kind == "f":
        is_idle["no amount"] = np.isnan(rows.labels)
    for cause, mask in is_idle.items():
        if mask.any():
            notice(f"Leaving out {counted(int(mask.sum()), noun)} with {cause}.")
    is_kept = ~np.any([*is_idle.values()], axis=0)
    return rows if is_kept.all() else rows.take(is_kept)


def has_labels(rows: Rows) -> bool:
    return rows.labels is not None and bool(pd.notna(rows.labels).any())


def partition_unlabelled(data: Data, *, seed: int, test: float | None = None) -> Partition:
    """Partition the rows for a clustering, which needs no validation rows. Every label is None."""
    data = replace(data, train=replace(data.train, labels=None))
    partition = partitioned(data, seed=seed, labelled=False, test=test, validation=0)
    return Partition(
        *(replace(p, labels=np.full(len(p), None, object)) for p in vars(partition).values())
    )


def hold_out(
    labels: np.ndarray | None, groups: np.ndarray | None, fraction: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted indices of the rows that are kept, and of those that are held out.

    Either `labels` or `groups` may be None. Every class keeps a row. Rows whose label is None are
    kept, unless their group is held.
    """
    if labels is None:
        assert groups is not None, "labels or groups must give the number of rows"
        labels = np.zeros(len(groups))
    classes = pd.factorize(np.asarray(labels))[0]  # -1 for None
    sizes = np.bincount(classes[classes >= 0])
    wanted = _shares(sizes, fraction)
    random = np.random.default_rng(seed)
    if groups is None:
        order = random.permutation(len(classes))
        rank = pd.Series(classes[order]).groupby(classes[order]).cumcount().to_numpy()
        held = np.zeros(len(classes), bool)
        held[order] = rank < np.append(wanted, 0)[classes[order]]
    else:
        held = _held_groups(classes, sizes, wanted, groups, random)
    return np.flatnonzero(~held), np.flatnonzero(held)


def _shares(sizes: np.ndarray, fraction: float) -> np.ndarray:
    """Return how many rows to hold out of each class, by the largest remainder method."""
    exact = sizes * fraction
    # From five rows on, a class gives at least one, so that it can be scored.
    shares = np.maximum(np.floor(exact), (sizes >= 5) & (fraction > 0)).astype(np.int64)
    order = np.argsort(shares - exact, kind="stable")
    order = order[(shares + 1 < sizes)[order]]
    shares[order[: max(0, round(exact.sum()) - shares.sum())]] += 1
    return shares


def _held_groups(
    classes: np.ndarray,
    sizes: np.ndarray,
    wanted: np.ndarray,
    groups: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """In random order, hold each group that brings the classes nearer their wanted counts."""
    codes = pd.factorize(np.asarray(groups))[0]
    # A row with no group forms a group of its own.
    codes[codes < 0] = codes.max(initial=-1) + 1 + np.arange((codes < 0).sum())
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    taken, held = np.zeros_like(sizes), np.zeros(len(classes), bool)
    smallest = None
    for group in random.permutation(len(members)):
        rows = members[group]
        after = taken + np.bincount(classes[rows] + 1, minlength=len(sizes) + 1)[1:]
        if (after >= sizes).any() or (after == taken).all():
            continue
        if (((after - wanted) ** 2 - (taken - wanted) ** 2) / sizes).sum() < 0:
            taken, held[rows] = after, True
        elif smallest is None or len(rows) < len(smallest):
            smallest = rows
    if wanted.any() and not held.any() and smallest is not None:
        held[smallest] = True  # Too many held rows serve better than none.
    return held


def _divide(rows: Rows, fraction: float, seed: int, labelled: bool) -> tuple[Rows, Rows]:
    labels = rows.labels if labelled else np.zeros(len(rows))
    if rows.labels is not None and rows.labels.dtype.kind == "f":
        labels = strata(rows.labels)
    elif not labelled and rows.labels is not None and len(set(rows.labels)) <= len(rows) // 10:
        labels = pd.factorize(rows.labels)[0]
    kept, held = hold_out(labels, rows.groups, fraction, seed)
    if labelled and rows.labels is not None:
        # Unlabelled rows of a held group can't be scored, and would leak into training.
        unlabelled = pd.isna(rows.labels[held])
        if unlabelled.any():
            count = counted(int(unlabelled.sum()), "unlabelled row")
            notice(f"Not training on {count} of the groups that are held out.")
        held = held[~unlabelled]
    return rows.take(kept) if len(held) else rows, rows.take(held)


def _divide_in_time(data: Data, fraction: float, seed: int, labelled: bool) -> tuple[Rows, Rows]:
    """Hold out the latest rows: every training row is earlier, and no group is on both sides."""
    rows, name = data.train, quoted(data.options.time)
    assert rows.times is not None
    known = pd.notna(rows.labels) if labelled else np.ones(len(rows), bool)
    cut = cut_at(rows.times[known], fraction, data.options.time)
    is_late = rows.times >= cut
    early, late = apart(~is_late, is_late & known, rows.groups, seed)
    if not late.any():
        raise InputError(
            f"{printable(data.name)}: No group can be held out from {name} {spelled_time(cut)} on "
            "and leave rows to train on. Leave out --group or --time."
        )
    train, held = rows.take(early), rows.take(late)
    if labelled:
        assert rows.labels is not None and train.labels is not None
        if unlearnt := natural_order(set(rows.labels) - set(train.labels)):
            raise InputError(
                f"{printable(data.name)}: No training row before {name} {spelled_time(cut)}, where "
                f"the test rows begin, has the class {listed(unlearnt)}. Remove or merge such "
                "classes, or leave out --time."
            )
    notice(f"Testing on the latest {counted(len(held), 'row')}: {name} from {spelled_time(cut)}.")
    if undated := int(pd.isna(train.times).sum()):
        notice(f"Keeping {counted(undated, 'row')} with no {name} in training.")
    if unlabelled := int((is_late & ~known).sum()):
        notice(f"Not training on {counted(unlabelled, 'unlabelled row')} of the test period.")
    if lost := len(rows) - len(train) - len(held) - unlabelled:
        notice(
            f"Leaving out {counted(lost, 'row')} of groups that span that time, so that each "
            "group is on one side."
        )
    return train, held


def _tell_of_overlap(train: Rows, test: Rows) -> None:
    for sentence in overlaps(train, test):
        notice(sentence)
    if _has_times(train) and not _has_times_like(test, train):
        notice("The given test part has no times like --time's, so it is taken to be the later.")


def _has_times(rows: Rows) -> bool:
    return rows.times is not None and not pd.isna(rows.times).all()


def _has_times_like(rows: Rows, other: Rows) -> bool:
    return (
        rows.times is not None and other.times is not None and rows.times.dtype == other.times.dtype
    )


def overlaps(train: Rows, test: Rows) -> Iterator[str]:
    """Say how given test rows overlap the training rows, in their groups or their times."""
    ours, theirs = (set(() if rows.groups is None else rows.groups) for rows in (train, test))
    if shared := natural_order(ours & theirs):
        yield (
            f"The given training and test parts share {counted(len(shared), 'group')} "
            f"({listed(shared, most=3)}), so the test scores may flatter."
        )
    if not (_has_times(train) and _has_times_like(test, train)):
        return
    last = np.nanmax(np.asarray(train.times))
    if earlier := int((test.times < last).sum()):
        yield (
            f"The given test part has {counted(earlier, 'row')} from before the last training row, "
            f"of {spelled_time(last)}, so its scores are no test over time."
        )


def _classes(data: Data) -> tuple[str, ...]:
    name, labels = printable(data.name), data.train.labels
    if labels is None and data.header:
        columns = listed(data.header, most=40)
        raise InputError(
            f"{name}: Name the column to predict with --label. It has {columns}. {_OR_CLUSTER}"
        )
    if labels is None:
        raise InputError(
            f"{name}: It has no labels. Put images in a folder for each class, "
            f"or add an array y beside x, or the labels file beside IDX images. {_OR_CLUSTER}"
        )
    counts = Counter(label for label in labels if label is not None)
    where = f"Column {quoted(data.options.label)}" if data.header else "It"
    if len(counts) < 2:
        found = f"only one class, {listed(counts)}" if counts else "no labelled row"
        raise InputError(f"{name}: {where} has {found}. Give rows of at least two classes.")
    lone = sum(count == 1 for count in counts.values())
    measured = len(counts) > 20 and 2 * lone > len(counts) and 4 * len(counts) > counts.total()
    if len(counts) > MAX_CLASSES or measured:
        why = "most of them in one row only" if measured else f"and the limit is {MAX_CLASSES:,}"
        raise InputError(
            f"{name}: {where} has {len(counts):,} classes, {why}. If the labels are measurements "
            "of a table or an array, give --loss. Otherwise group them, or choose another --label."
        )
    classes = natural_order(counts)
    if alike := lookalikes(classes):
        notice(f"These are separate classes, though spelled nearly alike: {listed(alike)}.")
    return classes


def _scorable(data: Data, classes: tuple[str, ...]) -> Rows | None:
    """Return the labelled test rows, with their classes spelled as in training."""
    if data.test is None:
        return None
    labels = data.test.labels
    if labels is None or pd.isna(labels).all():
        notice(_NO_TEST_LABELS)
        return None
    index = positions(classes)
    if unknown := natural_order(label for label in set(labels) if label not in index):
        raise InputError(
            f"{printable(data.name)}: The test part has classes with no training rows: "
            f"{listed(unknown)}. The training classes are {listed(classes)}. "
            "Spell them alike, add training rows, or remove those test rows."
        )
    spelled = np.array([label and classes[index[label]] for label in labels], dtype=object)
    rows, known = replace(data.test, labels=spelled), pd.notna(labels)
    if known.all():
        return rows
    notice(f"Not scoring {counted(int((~known).sum()), 'test row')} with no label.")
    return rows.take(known)


def _tell_of_classes_not_held(train: Rows, held: Rows, partition: str) -> None:
    assert train.labels is not None and held.labels is not None
    if rare := natural_order(set(train.labels) - set(held.labels)):
        unit = "rows" if train.groups is None else "groups"
        notice(
            f"Too few {unit} to hold any out for {partition}, so they stay in training: "
            f"{listed(rare)}."
        )
