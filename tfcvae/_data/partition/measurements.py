"""Tell a label that measures an amount from one whose numbers only name classes."""

import re
from collections import Counter

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._data.names import listed, quoted
from tfcvae._data.rows import Data, column_type
from tfcvae._errors import InputError, notice, printable

_AMOUNT = re.compile(
    r"(?P<sign>[+-]?)[$€£¥]? ?(?P<whole>\d*)(?P<rest>([., ']\d+)*([eE][+-]?\d+)?)"
    r"( ?[%$€£¥]| [^\d\s]{1,4})?"
)
_FEW_CLASSES, _MANY_CLASSES, _RARE = 20, 50, 5
_TOO_MANY_CLASSES, _MOST_JUDGED = 1_000, 100_000
_ROUND = 5  # Prices are often multiples of this, and codes seldom are.
# A count's largest tenth of values have under this share of the mean value's rows.
_THIN_TAIL = 0.2
_TEXT_COLUMNS = "Name the text columns in --drop or --categorical, or group the label into classes."


def is_measurement(labels: np.ndarray) -> bool:
    """Say whether labels, which are names or None, are many numbers that don't look like codes."""
    counts = Counter(
        name for name in labels[:: len(labels) // _MOST_JUDGED + 1] if name is not None
    )
    amounts = [match for match in map(_AMOUNT.fullmatch, counts) if match]
    if len(amounts) <= max(_FEW_CLASSES, 0.9 * len(counts)):
        return False
    if any(amount["rest"] for amount in amounts):
        return len(counts) > _MANY_CLASSES or min(counts.values()) < _RARE
    numbers = np.array([float(each["sign"] + (each["whole"] or "0")) for each in amounts])
    rows = np.array([counts[each.string] for each in amounts])[np.argsort(numbers)]
    # Numbered classes leave no gaps, and seldom have a single row.
    is_sparse = np.ptp(numbers) >= len(counts) and 4 * np.sum(rows == 1) >= len(counts)
    is_rounded = len(counts) > _MANY_CLASSES and np.mean(numbers % _ROUND == 0) > 0.9
    return bool(is_sparse or is_rounded or len(counts) > _TOO_MANY_CLASSES or _tails_off(rows))


def _tails_off(rows: np.ndarray) -> bool:
    """Neighbouring counts have about as many rows, and the largest have few. Codes do neither."""
    if rows[-max(len(rows) // 10, 2) :].mean() >= _THIN_TAIL * rows.mean():
        return False
    ranks = pd.Series(rows).rank()
    return bool(ranks.corr(ranks.shift()) > 0.5)


def amount_obstacle(data: Data) -> str:
    """Say why no amount can be predicted from these inputs, or return "" if one can."""
    inputs, obstacle = data.train.inputs, "An amount can't be predicted from {}. {}"
    if isinstance(inputs, pd.DataFrame):
        texts = [name for name, values in inputs.items() if column_type(values) == "text"]
        if texts and len(texts) < inputs.shape[1]:
            return obstacle.format(f"text, which {listed(texts)} holds", _TEXT_COLUMNS)
        found = "text" * bool(texts)
    elif sparse.issparse(inputs):
        return obstacle.format("a sparse matrix", "Give a dense array, or a table.")
    else:
        found = "images, or rows of several dimensions" * (len(inputs.shape) > 2)
    return found and obstacle.format(found, "Group the label into classes.")


def refuse_measurements(data: Data) -> None:
    """Refuse to make classes of a label that looks like a measurement, unless it is said to be."""
    label, labels = data.options.label, data.train.labels
    if label is None or labels is None or not data.header or label in data.options.categorical:
        return
    if is_measurement(labels):
        distinct = pd.unique(labels[pd.notna(labels)])
        remedy = amount_obstacle(data) or "For a scorecard of that amount, use `tfcvae train`."
        raise InputError(
            f"{printable(data.name)}: Column {quoted(label)} holds {len(distinct):,} different "
            f"numbers ({listed(distinct, most=3)}), which look like measurements. {remedy} If they "
            "are the codes of classes, also name the column in --categorical."
        )


def tell_of_counts(data: Data, classes: tuple[str, ...]) -> None:
    """Say how to predict an amount, where three or more classes are all whole numbers."""
    label = data.options.label
    if label is None or label in data.options.categorical or len(classes) < 3:
        return
    if all(name.isdecimal() for name in classes) and not amount_obstacle(data):
        notice(
            f"Reading the label {quoted(label)} as {len(classes):,} classes. If it counts "
            "something, give --loss poisson to predict the count, or --loss squared for a rating."
        )
