"""Each row's points, term by term, for a run or an estimator."""

import pandas as pd

from tfcvae._data import Rows, Schema
from tfcvae._errors import InputError
from tfcvae._predictor.protocol import Predictor
from tfcvae._scorecard.tables import points_table


def points_of(predictor: Predictor, schema: Schema, rows: Rows) -> pd.DataFrame:
    """A split's points sum to the log odds of its right side."""
    if (cards := predictor.scorecards) is None:
        raise InputError(
            "This model's splits test a network, so it has no points. Train with --splits "
            "scorecard, or use `explain` for measured reasons."
        )
    x, cells = schema.transform(rows.inputs), schema.cells(rows.inputs)
    leaves = predictor.decide(x).leaves
    table = points_table(cards, predictor.head.tree, cards.positions(x), leaves, cells)
    table.insert(0, "id", rows.ids[table.index])
    return table.reset_index(drop=True)
