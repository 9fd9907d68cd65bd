"""Find a run's warnings. Each public function yields its own, or nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pandas as pd
from scipy import sparse, stats

from tfcvae._batches import chunks
from tfcvae._data import Rows
from tfcvae._data.names import listed
from tfcvae._data.partition.holding_out import overlaps
from tfcvae._data.partition.label_checks import find_leaks
from tfcvae._data.rows import column_type, concatenated
from tfcvae._validate.check import FAIL, Check, RunWarning
from tfcvae._validate.scores import Outcomes

_FEW_ROWS, _MOST_LEAKS = 10, 8
_BEYOND_CHANCE, _LEAST_GAP = 0.002, 0.01
# Repeats can flatter the error by no more than their share of the test rows, so fewer than this are
# let pass.
_MANY_REPEATS = 0.01


def learned_nothing(skill: Check) -> Iterator[RunWarning]:
    if skill.verdict == FAIL:
        yield RunWarning(
            "learned_nothing",
            f"The model doesn't beat always answering the commonest class: {skill.value:.1%} "
            f"wrong, against {skill.control:.1%}. Nor is its log loss clearly better than that of "
            "the classes' shares. The labels may be out of line with their rows, the inputs may "
            "not bear on them, or the rows may be too few. Check the labels, or add rows or better "
            "inputs. Until then its explanations describe noise.",
        )


def differing_test(test: Outcomes, error: float, rows: int, *, timed: bool) -> Iterator[RunWarning]:
    """Warn if the test error differs from `error`, which is that of `rows` validation rows.

    Their groups are taken to be like the test's.
    """
    size = test.error.size
    sizes = np.maximum([size, rows * size / len(test)], 1).round()
    wrong = (sizes * [test.error.value, error]).round()
    chance = stats.fisher_exact(np.array([wrong, sizes - wrong], np.int64)).pvalue
    if abs(test.error.value - error) < _LEAST_GAP or chance >= _BEYOND_CHANCE:
        return
    if test.error.value < error:
        cause = "These rows are easier, so their scores may flatter. Check how they were chosen."
    elif timed:
        cause = (
            "The rows or their labels have changed over time. Expect the worse figure, see which "
            "columns moved with `drift`, and train on recent rows."
        )
    else:
        cause = (
            "Either these rows come from another source, or training has near copies of the "
            "validation rows. Expect the worse figure, add training rows like these, and keep "
            "related rows together with --group."
        )
    yield RunWarning(
        "test_differs",
        f"The error is {test.error.value:.1%} on the test rows and {error:.1%} on the validation "
        f"rows, which differ beyond chance. {cause}",
    )


def repeated_rows(
    fitted: Sequence[Rows], test: Rows, codes: Mapping[str, Sequence[float]] = MappingProxyType({})
) -> Iterator[RunWarning]:
    """Warn of test rows that repeat a fitted row.

    Columns with few values repeat by chance, so the count is compared with one where each column is
    shuffled. A row that holds only blanks and its columns' special `codes` is no copy.
    """
    if isinstance(test.inputs, pd.DataFrame):
        frame = pd.concat([rows.inputs for rows in (*fitted, test)], ignore_index=True)
        keys, shuffled, is_blank = _keys_of_frame(frame, codes)
        repeats, by_chance = (_repeats(each, len(test)) for each in (keys, shuffled))
        count = int((repeats & ~is_blank[-len(test) :]).sum())
        count *= frame.shape[1] == 1 == _texts_in(frame) or count > 3 * int(by_chance.sum())
    else:
        keys = np.array([key for rows in (*fitted, test) for key in keys_of_array(rows)])
        count = int(_repeats(keys, len(test)).sum())
    if count >= _MANY_REPEATS * len(test):
        yield RunWarning(
            "repeated_rows",
            f"{count:,} of the {len(test):,} test rows ({count / len(test):.1%}) have the very "
            "inputs of a training or validation row, so the scores may flatter. Rows may have been "
            "copied, or oversampled before the split. Remove the copies, or keep them together "
            "with --group.",
        )


def overlapping_test(fitted: Sequence[Rows], test: Rows) -> Iterator[RunWarning]:
    """Rows that were given for the test may break what `--group` or `--time` asked for."""
    if fitted[0].groups is None and fitted[0].times is None:
        return
    # Only the groups and the times are needed, and the inputs may be large.
    bare = [replace(rows, inputs=np.empty(len(rows))) for rows in fitted]
    for sentence in overlaps(concatenated(*bare), test):
        remedy = "Remove those test rows, or give all rows as --data, which is then split for you."
        yield RunWarning("test_overlaps", f"{sentence} {remedy}")


def _texts_in(frame: pd.DataFrame) -> int:
    return sum(column_type(values) == "text" for _, values in frame.items())


def _keys_of_frame(
    frame: pd.DataFrame, codes: Mapping[str, Sequence[float]]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's hash, its hash once each column is shuffled, and whether it is blank."""
    keys, is_blank = np.zeros((2, len(frame)), np.uint64), np.ones(len(frame), bool)
    order = np.random.default_rng(0).permutation(len(frame))
    shuffle = order
    for name, values in frame.items():
        own = pd.util.hash_pandas_object(values, index=False).to_numpy()
        keys = keys * np.uint64(1_000_003) + [own, own[shuffle := shuffle[order]]]
        is_empty = values == "" if column_type(values) == "text" else values.isna()
        is_blank &= (is_empty | values.isin(codes.get(str(name), ()))).to_numpy()
    return keys[0], keys[1], is_blank


def keys_of_array(rows: Rows) -> Iterator[int]:
    if sparse.issparse(rows.inputs):
        matrix = sparse.csr_matrix(rows.inputs).sorted_indices()
        pieces = (np.split(each, matrix.indptr[1:-1]) for each in (matrix.indices, matrix.data))
        for _, where, what in zip(rows.ids, *pieces, strict=False):
            yield hash((where.astype(np.int64).tobytes(), what.tobytes()))
    else:
        yield from (hash(row.tobytes()) for batch in chunks(rows.inputs) for row in batch)


def _repeats(keys: np.ndarray, last: int) -> np.ndarray:
    return pd.Series(keys[-last:]).isin(keys[:-last]).to_numpy()


def leak(train: Rows) -> Iterator[RunWarning]:
    for found in find_leaks(train)[:_MOST_LEAKS]:
        yield RunWarning("leak", str(found))


def few_test_rows(class_rows: np.ndarray, classes: Sequence[str]) -> Iterator[RunWarning]:
    if few := [classes[i] for i in np.argsort(class_rows) if class_rows[i] < _FEW_ROWS]:
        yield RunWarning(
            "few_test_rows",
            f"A class can't be judged by under {_FEW_ROWS} test rows, and that holds for "
            f"{listed(few)}. Label more such rows, merge rare classes, or score on more rows with "
            "--folds 5.",
        )
