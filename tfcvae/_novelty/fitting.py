"""Choose the signs that suit a model, fit them, and rank them on rows that they didn't see."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfcvae._batches import flattened
from tfcvae._data import Rows, Schema
from tfcvae._data.rows import concatenated
from tfcvae._model.generator import Generator
from tfcvae._model.predictor import Predictor
from tfcvae._novelty.ranking import Novelty, measured, weights_of
from tfcvae._novelty.signs.base import LearnedSign, Sign, Subjects
from tfcvae._novelty.signs.distance import ClassDistance
from tfcvae._novelty.signs.network import NETWORK_SIGNS
from tfcvae._novelty.signs.patches import StrangePatches
from tfcvae._novelty.signs.words import FewClassWords, UnknownWords
from tfcvae._novelty.ties.fitting import fit_ties
from tfcvae._novelty.ties.ties import Ties
from tfcvae._novelty.ties.values import Tied

# Each modality's own signs. `_Plan.of` adds those that depend on the columns or on the model.
_SUITED: dict[str, tuple[type[LearnedSign], ...]] = {
    "text": (UnknownWords, FewClassWords),
    "sentences": (ClassDistance,),
    "parts": (StrangePatches, ClassDistance),
}
_TIED_ROWS, _LEAST_TIED_ROWS, _HELD_ROWS = 20_000, 30, 4_000
_CELLS, _FEWEST_SAMPLED = 2**25, 64  # These bound a sample of a table, whose tensor is dense.
# With fewer validation rows than this, folds of all rows are held out in turn. A network can't be
# trained again for each fold, so it makes do with as few as can show one row in a hundred.
_ENOUGH_HELD, _ENOUGH_FOR_A_NETWORK, _FOLDS = 300, 100, 5
_JUST_ABOVE = 0.02  # Rows that repeat a score count as this much higher.
_LEAST_TO_COMPARE = 10
_TAIL, _TAIL_IN_DEVIATIONS, _MADS_A_DEVIATION = 0.98, 2.05, 1.4826

Fitted = tuple[tuple[Sign, ...], Ties | None]


def fit_novelty(
    predictor: Predictor, schema: Schema, train: Rows, validation: Rows | None, tied: Sequence[Tied]
) -> Novelty:
    """`tied` are the columns whose ties may be learned.

    Cards are last fitted on the validation rows too. So no sign looks at the cards, and each
    learns from rows other than those on which it is ranked.
    """
    plan = _Plan.of(predictor, schema, tied if len(train) >= _LEAST_TIED_ROWS else ())
    validation = train.take(slice(0)) if validation is None else validation
    if len(validation) >= (_ENOUGH_FOR_A_NETWORK if plan.network else _ENOUGH_HELD):
        fitted = plan.fitted(train)
        return _ranked(fitted, plan.measured(fitted, validation))
    every = concatenated(train, validation) if len(validation) else train
    found = [
        plan.measured(plan.fitted(every.take(rest), fold_of=every), every.take(held))
        for rest, held in _folds(every)
    ]
    values = np.concatenate(found)
    if plan.network and len(validation) >= _LEAST_TO_COMPARE:
        own = values[:, : len(plan.network)]
        own[:] = _moved_to(own, plan.measured((plan.network, None), validation))
    return _ranked(plan.fitted(every), values)


@dataclass(frozen=True)
class _Plan:
    """The signs that a model is to have."""

    predictor: Predictor
    schema: Schema
    network: tuple[Sign, ...]
    learned: tuple[type[LearnedSign], ...]
    tied: Sequence[Tied]

    @classmethod
    def of(cls, predictor: Predictor, schema: Schema, tied: Sequence[Tied]) -> "_Plan":
        network = NETWORK_SIGNS if isinstance(predictor, Generator) else ()
        learned = _SUITED.get(schema.modality, ())
        if schema.has_columns and schema.text_columns:
            learned += (UnknownWords,)
        if schema.has_columns and not (tied or network):
            learned += (ClassDistance,)
        return cls(predictor, schema, network, learned, tied)

    def fitted(self, rows: Rows, fold_of: Rows | None = None) -> Fitted:
        learned = []
        for sign in self.learned:
            sample = self._sample(rows, sign.most_rows, is_dense=not sign.reads_inputs)
            labels = sample.labels if self.schema.classes else None
            labels = np.zeros(len(sample)) if labels is None else labels
            classes = pd.factorize(labels, use_na_sentinel=False)[0]
            learned.append(sign.fit(self._subjects(sample), classes))
        ties = None
        if self.tied:
            x = flattened(self._subjects(self._sample(rows, _TIED_ROWS)).x)
            binned_for = len(x if fold_of is None else self._sample(fold_of, _TIED_ROWS))
            ties = fit_ties(self.tied, np.random.default_rng(0).permutation(x), binned_for)
        return (*self.network, *learned), ties

    def measured(self, fitted: Fitted, rows: Rows) -> np.ndarray:
        """The signs' values for a sample of these rows."""
        return measured(*fitted, self._subjects(self._sample(rows, _HELD_ROWS)))

    def _subjects(self, rows: Rows) -> Subjects:
        return Subjects(self.predictor, self.schema, rows.inputs)

    def _sample(self, rows: Rows, most: int, *, is_dense: bool = True) -> Rows:
        if is_dense and self.schema.has_columns:
            most = int(np.clip(_CELLS // math.prod(self.schema.shape), _FEWEST_SAMPLED, most))
        if len(rows) <= most:
            return rows
        return rows.take(np.sort(np.random.default_rng(0).permutation(len(rows))[:most]))


def _folds(rows: Rows) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of the rows to fit and to hold out, until enough were held. Groups stay whole."""
    groups = np.arange(len(rows))
    if rows.groups is not None and len(pd.unique(rows.groups)) >= _FOLDS:
        groups = pd.factorize(rows.groups, use_na_sentinel=False)[0]
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    for fold in np.unique(folds):
        yield (folds != fold) | (len(rows) == 1), folds == fold
        if (folds <= fold).sum() >= _ENOUGH_HELD:
            return


def _moved_to(values: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """A network's signs, as high and as widely spread as they are on rows that it never saw."""
    centre, wanted = np.median(values, axis=0), np.median(unseen, axis=0)
    widening = np.maximum(_deviation(unseen) / (_deviation(values) + Sign.least_spread), 1)
    return np.maximum(centre, wanted) + (values - centre) * widening


def _deviation(values: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, as its median absolute deviation estimates it."""
    return _MADS_A_DEVIATION * np.median(np.abs(values - np.median(values, axis=0)), axis=0)


def _ranked(fitted: Fitted, values: np.ndarray) -> Novelty:
    """`values` are the signs of held-out rows."""
    signs, ties = fitted
    is_blank = (values[:, : len(signs)] == [sign.blank for sign in signs]).any(axis=1)
    if not is_blank.all():
        values = values[~is_blank]
    centre = np.median(values, axis=0)
    least = [*(sign.least_spread for sign in signs), *(Ties.least_spreads if ties else ())]
    if signs == NETWORK_SIGNS and ties is None:
        spread = _deviation(values) + least
    else:  # Some signs are 0 for most rows, and one with a long tail mustn't drown the others.
        tails = np.quantile(values, _TAIL, axis=0)
        spread = np.maximum((tails - centre) / _TAIL_IN_DEVIATIONS, least)
    each = ((values - centre) / (spread / weights_of(signs, ties))).max(axis=1)
    # Of rows with one score, none is more ordinary than another, so repeats count just above it.
    is_repeat = pd.Series(each).duplicated().to_numpy()
    scores, counts = np.unique(each + _JUST_ABOVE * is_repeat, return_counts=True)
    ranks = np.cumsum(counts) / (len(each) + 1)
    return Novelty(centre, spread, scores, ranks, ties, signs)
