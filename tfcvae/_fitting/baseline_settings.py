"""These settings say how the baselines are tuned for each modality, and on how many rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from tfcvae._data import Schema

_WORDS_A_TEXT = 200


def _dense_rows(schema: Schema, cells: int) -> float:
    return cells / max(math.prod(schema.tensor_shape), len(schema.classes))


def _text_rows(schema: Schema, cells: int) -> float:
    """A text's tensor is sparse, so a row costs only as much as the words that it holds."""
    return cells / max(_WORDS_A_TEXT, len(schema.classes))


def _pixel_rows(schema: Schema, cells: int) -> float:
    """Pixels are dense and slow to fit, so they get a smaller share."""
    return max(0.4 * cells / math.prod(schema.shape), 10 * len(schema.classes))


def _all_rows(schema: Schema, cells: int) -> float:
    return math.inf


@dataclass(frozen=True)
class BaselineSettings:
    """These are one modality's settings.

    `affordable_rows(schema, cells)` is how many rows can be fitted at the cost of so many cells.
    Validation rows choose a logistic regression's C from `strengths`, and the least rows in a
    decision tree's leaf from `leaf_rows`. Boosted trees are fitted only if `suits_boosting`, and
    then only to inputs that scorecards can read.
    """

    affordable_rows: Callable[[Schema, int], float]
    strengths: tuple[float, ...] = (1, 30)
    leaf_rows: tuple[int, ...] = (1, 5, 50)
    suits_boosting: bool = True


_POOLED_FEATURES = BaselineSettings(_all_rows, strengths=(0.001, 0.01, 0.1), suits_boosting=False)
_BY_MODALITY = {
    "table": BaselineSettings(_dense_rows),
    "features": BaselineSettings(_dense_rows),
    "text": BaselineSettings(_text_rows),
    "sentences": BaselineSettings(_dense_rows, strengths=(0.01, 0.1), leaf_rows=(5,)),
    "images": BaselineSettings(_pixel_rows, strengths=(0.01, 0.1), leaf_rows=(5,)),
    "backbone": _POOLED_FEATURES,
    "parts": _POOLED_FEATURES,
}


def baseline_settings(schema: Schema) -> BaselineSettings:
    return _BY_MODALITY[schema.modality]
