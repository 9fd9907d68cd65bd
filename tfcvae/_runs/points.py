"""A model's scorecards as tables, and each row's points, for a run or an estimator."""

import pandas as pd

from tfcvae._data import Rows, Schema
from tfcvae._errors import InputError
from tfcvae._predictor.protocol import Predictor
from tfcvae._scorecard.tables import points_table, scorecard_table
from tfcvae._scorecard.word_tables import with_text_terms, word_points_table, word_table


def points_of(predictor: Predictor, schema: Schema, rows: Rows) -> pd.DataFrame:
    """A split's points sum to the log odds of its right side."""
    if predictor.cards is None or schema.is_embedded:
        raise InputError(
            "This model's splits test a network, so it has no points. Train with --splits "
            "scorecard, or use `explain` for measured reasons."
        )
    x, tree = schema.transform(rows.inputs), predictor.head.tree
    leaves = predictor.decide(x).leaves
    if cards := predictor.scorecards:
        table = points_table(cards, tree, x, leaves, schema.cells(rows.inputs))
    else:
        assert predictor.word_cards
        (column,) = schema.text_columns
        counts = column.counts(rows.inputs[column.name])
        table = word_points_table(predictor.word_cards, tree, x, counts, leaves, schema.classes)
    table.insert(0, "id", rows.ids[table.index])
    return _worded(table.reset_index(drop=True), schema)


def cards_table(predictor: Predictor, schema: Schema) -> pd.DataFrame:
    """What `scorecard.csv` holds, of a predictor that has cards."""
    tree = predictor.head.tree.named(schema.classes)
    if cards := predictor.scorecards:
        idfs = [column.idf_array for column in schema.text_columns]
        table = with_text_terms(scorecard_table(cards, tree, schema.scales), cards, tree, idfs)
        return _worded(table, schema)
    assert predictor.word_cards
    return _worded(word_table(predictor.word_cards, tree, schema.text_columns[0].idf_array), schema)


def _worded(table: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """With a last column, `wording`, once `edit --name` has given any."""
    if not schema.wordings:
        return table
    texts = {term: schema.wording(term) for term in table["term"].unique()}
    return table.assign(wording=table["term"].map(texts))
