"""Find columns whose points run against their own observed rates.

That happens where columns go together: given the others, one may count the other way than it does
alone. The score is still right, but such a column makes a poor reason.
"""

from typing import cast

import numpy as np
import pandas as pd

from tfcvae._data.names import listed, quoted
from tfcvae._fitting.cards.candidates import FittedCards
from tfcvae._fitting.cards.constraints import STANDARD_ERRORS, trend
from tfcvae._fitting.preparation import Prepared
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._validate.drift.profile import sampled

_MOST_CELLS, _MOST_ROWS = 5_000_000, 50_000
_LEAST_POINTS = 0.05  # A column whose mean size in log odds is below this is seldom a reason.


def against_the_rates(job: Prepared, fitted: FittedCards) -> list[str]:
    """Return a sentence on such columns if there are any, for a table of two classes."""
    if job.positive is None or not fitted.schema.has_columns:
        return []
    cards = cast(ColumnCards, fitted.cards)
    rows = sampled(job.every, min(_MOST_ROWS, _MOST_CELLS // len(cards.names)))
    rows = rows.take(pd.notna(rows.labels))
    points = cards.by_column(fitted.schema.transform(rows.inputs, quiet=True))[..., 0]
    is_right = cards.sides[0, fitted.schema.encode_labels(rows.labels)] > 0
    names = [
        cards.names[at]
        for at in np.argsort(-cards.importances[0], kind="stable")
        if cards.importances[0, at] >= _LEAST_POINTS
        and trend(points[:, at], is_right.astype(float), rows.stands_for) < -STANDARD_ERRORS
    ]
    if not names:
        return []
    return [
        f"The points of {listed(names)} run against the observed rates: the rows that get more "
        f"risk from such a column are less often {quoted(job.class_names[job.positive])}. Columns "
        "that go together can do that, and the score is still right, but a reason that names one "
        "will read wrongly. Drop it with `edit --drop-terms`, or train with --increasing or "
        "--decreasing."
    ]
