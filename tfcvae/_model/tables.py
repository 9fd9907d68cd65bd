"""Scorecards of any kind as tables: the whole model, and the points of some rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tfcvae._data import Rows, Schema
from tfcvae._errors import InputError
from tfcvae._model.cards.base import Scorecards
from tfcvae._model.cards.comparison import strongest_on_each_side
from tfcvae._model.predictor import Predictor
from tfcvae._model.trees.axis import Tree

FILE = "scorecard.csv"
COLUMNS = ["split", "term", "value", "value_2", "points", "low", "high", "rows"]


def scorecard_table(cards: Scorecards, tree: Tree, schema: Schema) -> pd.DataFrame:
    """What `scorecard.csv` holds, which is enough to classify a row with."""
    tree, own = tree.named(schema.classes), cards.lines(schema)
    splits = {dim: split for split, dim, _ in cards.paths(tree, tree.leaves)}
    numbers = own.pop("card")
    if cards.comparison.is_by_class and tree.num_classes > 2:
        named = numbers.map(dict(enumerate(schema.classes)))
        own["class"] = named.fillna(own["class"]) if "class" in own else named
    else:
        own["split"] = numbers.map(splits)
    routes = [
        {"split": at, **line} for at in splits.values() for line in _routing(tree, at, splits)
    ]
    table = pd.concat([pd.DataFrame(routes, columns=COLUMNS, dtype=object), own], ignore_index=True)
    table = table.astype({"split": "Int64", **dict.fromkeys(COLUMNS[4:], float)})
    table = table.sort_values("split", kind="stable", ignore_index=True)
    # As text, the numbers of splits stay whole where some lines have none.
    return worded(table.astype({"split": "str" if table["split"].hasnans else int}), schema)


def _routing(tree: Tree, split: int, splits: dict[int, int]) -> Iterator[dict[str, object]]:
    """A row goes right where its points add up to more than the threshold's."""
    for side, child in (("(left)", tree.left[split]), ("(right)", tree.right[split])):
        if child in splits.values():
            yield {"term": side, "value": int(child), "value_2": "split"}
        else:
            name = tree.class_names[tree.classes_below(child)[0]]
            yield {"term": side, "value": name, "value_2": "class"}
    yield {"term": "(threshold)", "points": tree.points_needed(split)}


def points_table(predictor: Predictor, schema: Schema, rows: Rows) -> pd.DataFrame:
    """Each term's points at each split on a row's path. They sum to the right side's log odds.

    Where each class has a card, `left` and `right` name the two classes that the split compares.
    """
    if (cards := predictor.scorecards) is None:
        raise InputError(
            "This model's splits test a network, so it has no points. Train with --splits "
            "scorecard, or use `explain` for measured reasons."
        )
    x, comparison, tables = schema.transform(rows.inputs), cards.comparison, []
    totals, classes = cards.totals(x), np.array(schema.classes, object)
    for split, dim, own in cards.paths(predictor.tree, predictor.decide(x).leaves):
        if not len(own):
            continue
        factors = comparison.at_split(totals[own], dim)
        table = cards.points(schema, rows.take(own).inputs, x[own], factors)
        if comparison.is_by_class:
            left, right = strongest_on_each_side(totals[own], cards.sides[dim])
            table = table.assign(left=classes[left[table.index]], right=classes[right[table.index]])
        table.insert(0, "split", split)
        tables.append(table.set_axis(own[table.index]))
    table = pd.concat(tables).sort_index(kind="stable")
    table.insert(0, "id", rows.ids[table.index])
    return worded(table.reset_index(drop=True), schema)


def worded(table: pd.DataFrame, schema: Schema, terms: str = "term") -> pd.DataFrame:
    """The table gains a last column, `wording`, once `edit --name` has given any."""
    if not schema.wordings:
        return table
    texts = {term: schema.wording(term) for term in table[terms].unique()}
    return table.assign(wording=table[terms].map(texts))
