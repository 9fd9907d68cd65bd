"""Find monotone constraints that the training rows clearly contradict.

The usual cause is that the positive class isn't the one that the user had in mind.
"""

import shlex

import numpy as np
import pandas as pd

from tfcvae._data import Rows, Schema
from tfcvae._data.names import quoted
from tfcvae._errors import InputError, printable
from tfcvae._fitting.cards.candidates import FittedCards
from tfcvae._fitting.cards.columns import monotone_signs
from tfcvae._fitting.preparation import Prepared
from tfcvae._validate.drift.profile import sampled

STANDARD_ERRORS = 3.0
_MOST_ROWS = 50_000


def checked_constraints(job: Prepared, fitted: FittedCards) -> list[str]:
    """A sentence for each such constraint. They are refused unless the user named the class.

    The contradiction must show in the column by itself, and also in the cards' residuals. Either
    alone is common under a sensible constraint, where other columns confound this one.
    """
    if job.positive is None or not (job.settings.increasing or job.settings.decreasing):
        return []
    schema, rows = fitted.schema, sampled(job.every, _MOST_ROWS)
    rows = rows.take(pd.notna(rows.labels))
    labels, cells = schema.encode_labels(rows.labels), without_codes(schema, rows)
    outcomes = (labels == job.positive).astype(float)
    residuals = outcomes - fitted.probabilities(rows)[:, job.positive]
    positive, other = (job.class_names[at] for at in (job.positive, 1 - job.positive))
    found = []
    for column, sign in monotone_signs(schema, job.settings).items():
        left = residuals, rows.stands_for * job.class_weights[labels]
        if contradicted(sign, cells.iloc[:, column], (outcomes, rows.stands_for), left):
            found.append(_contradiction(str(cells.columns[column]), sign, positive))
    if found and "positive" not in job.chosen:
        meant, taken = (f"--positive {printable(shlex.quote(name))}" for name in (other, positive))
        raise InputError(
            f"{found[0]} {quoted(positive)} was taken as the positive class. If you meant the risk "
            f"of {quoted(other)}, give {meant}. To keep the constraint as it is, give {taken}."
        )
    return found


def without_codes(schema: Schema, rows: Rows) -> pd.DataFrame:
    """Return the rows' cells with special codes left blank, since no constraint covers those."""
    cells = schema.cells(rows.inputs)
    return cells.mask(cells.isin(schema.codes)) if schema.codes else cells


def contradicted(sign: int, cells: pd.Series, *weighted: tuple[np.ndarray, np.ndarray]) -> bool:
    """Say whether each of these values, under its weights, clearly runs against a column's sign."""
    ranks = sign * cells.rank().to_numpy(float)
    return max(trend(ranks, *each) for each in weighted) < -STANDARD_ERRORS


def trend(ranks: np.ndarray, values: np.ndarray, weights: np.ndarray) -> float:
    """The covariance of the two in standard errors, over the rows that have a rank."""
    known = ~np.isnan(ranks)
    if not weights[known].any():
        return 0.0
    ranks, values, weights = ranks[known], values[known], weights[known]
    away = [each - np.average(each, weights=weights) for each in (ranks, values)]
    products = weights * away[0] * away[1]
    return float(products.sum() / (np.linalg.norm(products) or 1))


def _contradiction(name: str, sign: int, positive: str) -> str:
    flag, said, seen = "--increasing", "raise", "lowers"
    if sign < 0:
        flag, said, seen = "--decreasing", "lower", "raises"
    return (
        f"{flag} says that a larger {quoted(name)} can only {said} the risk of {quoted(positive)}, "
        f"but in the training rows it clearly {seen} it."
    )
