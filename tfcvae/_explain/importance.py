"""How much each column, word or part matters to a model. None of it needs the training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from tfcvae._data.names import tidy
from tfcvae._errors import InputError
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.features import Features
from tfcvae._explain.modalities.table import TableExplainer

# A network is asked about this many rows for each column, and fewer where rows are very wide.
_MOST_ROWS, _FEWEST_ROWS, _CELLS_IN_ALL = 512, 8, 2**27
_WORDS_A_TEXT = 20


class NoImportancesError(InputError, AttributeError):
    """It is an `AttributeError` too, so that `hasattr` finds no importances where none exist."""


@dataclass(frozen=True)
class Importances:
    sizes: pd.Series  # by name, in the model's order
    unit: str

    @property
    def shares(self) -> pd.Series:
        """The sizes as shares of their sum, or all 0 where the model uses nothing."""
        return (self.sizes / (self.sizes.sum() or 1)).rename("importance")


def importances(explainer: Explainer) -> Importances:
    """Give scorecards' mean absolute points, or else measure a network over columns."""
    schema = explainer.schema
    if cards := explainer.predictor.scorecards:
        sizes = pd.Series(cards.importances.mean(axis=0), list(cards.names), float)
        # The cards of words know their means only up to a factor.
        if schema.text_columns and not schema.has_columns:
            return Importances(sizes / (sizes.sum() or 1), "share of the mean absolute points")
        return Importances(sizes, "mean absolute points" + ", over the cards" * (cards.count > 1))
    if not schema.has_columns:
        raise NoImportancesError(
            "Only scorecards, and networks over a table or an array, have importances. Use "
            "`tfcvae.explain` for the reasons of single inputs."
        )
    sizes = _probability_moved(cast(TableExplainer, explainer))
    return Importances(sizes, "mean probability moved by redrawing it (approximate)")


def by_input(explainer: Explainer, count: int, names: Sequence[str] | None) -> np.ndarray:
    """Give the shares of an estimator's `count` inputs, whose columns may have `names`.

    A column that the model doesn't read gets 0. An array of more than two dimensions gets a sum
    for each entry of its second, which is what scikit-learn counts.
    """
    schema = explainer.schema
    if not schema.columns and not schema.has_columns:
        raise NoImportancesError("Images have no columns to rank. For their parts, use `plot()`.")
    if not schema.columns:  # An array's columns are its entries.
        return importances(explainer).shares.to_numpy().reshape(count, -1).sum(axis=1)
    if not schema.has_columns:  # The input is one text.
        shares = pd.Series(1.0, [column.name for column in schema.text_columns])
    else:
        shares = importances(explainer).shares
    given = [f"x{place}" for place in range(count)] if names is None else map(tidy, names)
    return np.array([shares.get(name, 0.0) for name in given])


def _probability_moved(explainer: TableExplainer) -> pd.Series:
    """Measure the share of probability that changes class when one column is drawn again.

    A run keeps no rows, so each column of these is drawn by itself from the training values that
    the run does keep. The rows may therefore hold combinations that never occur.
    """
    columns, random = explainer.columns(explainer.schema), np.random.default_rng(0)
    width = len(explainer.reference.mean_input)
    rows = int(np.clip(_CELLS_IN_ALL // (width * len(columns)), _FEWEST_ROWS, _MOST_ROWS))
    features, x, redrawn = explainer.features, np.zeros((rows, width), np.float32), []
    for column in columns:
        span, draw = _drawer(features, int(features.owners[column.start]), random)
        x[:, span] = draw(rows)
        redrawn.append((span, draw(rows)))

    def probabilities(tensor: np.ndarray) -> np.ndarray:
        return explainer.predictor.decide(features.normalised(tensor)).probabilities

    before, moved = probabilities(x), []
    for span, values in redrawn:
        changed = x.copy()
        changed[:, span] = values
        moved.append(np.abs(probabilities(changed) - before).sum(axis=1).mean() / 2)
    return pd.Series(moved, [column.name for column in columns], float)


def _drawer(
    features: Features, feature: int, random: np.random.Generator
) -> tuple[slice, Callable[[int], np.ndarray]]:
    """Give a column's place in the tensor, and a function that draws so many values of it."""
    if features.is_word[feature]:
        text = features.columns[feature]
        span = slice(text.start, text.start + sum(c is text for c in features.columns))
        usual = features.reference.mean_input[span]
        chances = _WORDS_A_TEXT * usual / (usual.sum() or 1)
        return span, lambda rows: random.random((rows, len(chances))) < chances
    # The quantiles hold any missing values, and the choices hold a number's rarer ones.
    both = features.resets(feature), features.choices(feature)
    values = np.concatenate([each.encoded for each in both])
    weights = np.concatenate([each.weights for each in both])
    weights = weights / weights.sum()
    return features.span(feature), lambda rows: random.choice(values, rows, p=weights)
