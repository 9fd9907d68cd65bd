"""Fit prediction intervals to residuals that a card didn't see.

A small card first learns which rows have larger errors than their prediction alone suggests. The
residuals are divided by its answer, and their quantiles are taken in bands of the prediction.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfcvae._data.rows import effective_weights
from tfcvae._data.schema.axes import Axis
from tfcvae._losses import LOSSES
from tfcvae._losses.links import Link
from tfcvae._model.prediction_intervals import COVERAGE, PredictionIntervals
from tfcvae._scorecard.columns.fit import Labelled, fit_card

_TAIL = (1 - COVERAGE) / 2
_ROWS_A_BAND, _MOST_BANDS = 150, 20
_SPREAD_TERMS, _MOST_ROWS = 4, 50_000
_LARGEST_SIZE = 10.0  # A residual counts as at most this many times the usual one in the spread.
_MOST_WIDENING = 3.0
_ROUNDING = 1 + 1e-6  # A whole number that lies on an interval's end stays inside it.


@dataclass(frozen=True, eq=False)
class HeldOut:
    """These are rows' amounts, beside predictions from a fit that left each row out."""

    amounts: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray

    def errors(self, link: Link) -> np.ndarray:
        """Return the residuals, which under a log link are relative to the predictions."""
        return (self.amounts - self.predicted) / link.slope(self.predicted)


def widening(left_out: HeldOut, unseen: HeldOut) -> float:
    """Return how much larger the same rows' errors are in `unseen` than in `left_out`.

    Leaving one row out of a fit leaves the choice of terms as it was, and the row's group in. A
    card that never saw the rows has neither advantage. One standard error is taken off, or chance
    alone would widen a small table's intervals.
    """
    own, true = (
        each.weights * np.abs(each.amounts - each.predicted) for each in (left_out, unseen)
    )
    if not own.any():
        return 1.0
    ratio = true.sum() / own.sum()
    doubt = np.linalg.norm(true - ratio * own) / own.sum()
    return float(np.clip(ratio - doubt, 1, _MOST_WIDENING))


def fit_intervals(
    positions: np.ndarray, axes: Sequence[Axis], held: HeldOut, link: Link, widen_by: float
) -> PredictionIntervals:
    has_floor = bool(held.amounts.min() >= 0)
    rows = np.random.default_rng(0).permutation(len(positions))[:_MOST_ROWS]
    predicted = np.maximum(held.predicted, 0) if has_floor else held.predicted
    held = HeldOut(held.amounts[rows], predicted[rows], held.weights[rows])
    errors, bands = held.errors(link), _bands(held)
    knots = np.array([np.median(held.predicted[band]) for band in bands])

    usual = [np.average(np.abs(errors[band]), weights=held.weights[band]) for band in bands]
    sizes = np.abs(errors) / np.maximum(np.interp(held.predicted, knots, usual), 1e-300)
    labelled = Labelled(np.minimum(sizes, _LARGEST_SIZE), held.weights, loss=LOSSES["poisson"])
    found = fit_card(positions[rows], axes, labelled, pairs=0, max_terms=_SPREAD_TERMS)
    spread = found.card.scaled(1, -found.card.base)
    units = (
        np.exp(found.left_out_totals() - found.card.base) if spread.terms else np.ones(len(rows))
    )

    # This reach takes any row's interval down to 0.
    to_zero = -4 * np.abs(held.predicted / link.slope(held.predicted) / units).max()
    reaches = []
    for band in bands:
        own, weights = widen_by * errors[band] / units[band], held.weights[band]
        if has_floor and np.average(held.amounts[band] == 0, weights=weights) > _TAIL:
            # No row lies below an interval that starts at 0, so all that it may miss lie above.
            reaches.append([to_zero, _quantile(own, weights, COVERAGE)])
        else:
            reaches.append([_quantile(own, weights, share) for share in (_TAIL, 1 - _TAIL)])
    below, above = _ROUNDING * np.transpose(reaches)
    return PredictionIntervals(spread, knots, np.minimum(below, 0), np.maximum(above, 0), has_floor)


def _bands(held: HeldOut) -> list[np.ndarray]:
    """Divide the rows by their prediction. Rows with the same one stay together."""
    count = int(np.clip(effective_weights(held.weights).sum() // _ROWS_A_BAND, 1, _MOST_BANDS))
    edges = np.quantile(held.predicted, np.arange(1, count) / count)
    band = np.searchsorted(edges, held.predicted)
    return [np.flatnonzero(band == each) for each in np.unique(band)]


def _quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """Return the value that a new row stays below with this chance.

    A new row falls below the k-th of n equal rows with the chance k / (n + 1).
    """
    order = np.argsort(values)
    own = effective_weights(weights[order])
    return float(np.interp(share, (own.cumsum() - own / 2 + 0.5) / (own.sum() + 1), values[order]))
