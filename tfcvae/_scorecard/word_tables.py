"""Scorecards over words as tables: the whole model, and the points of some texts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._scorecard.tables import BASE, COLUMNS, routing
from tfcvae._scorecard.words import LEFT, RIGHT, WordCards
from tfcvae._tree.axis import Tree


def word_table(cards: WordCards, tree: Tree, idf: np.ndarray) -> pd.DataFrame:
    """Enough to classify a text with. Two classes have one card, which is their split's."""
    splits = [split for split in tree.splits.tolist() if tree.dim[split] < cards.count]
    lines = [{"split": split, **line} for split in splits for line in routing(tree, split, splits)]
    head = pd.DataFrame(lines, columns=COLUMNS, dtype=object)
    if cards.count == 1:
        left, right = (np.flatnonzero(cards.sides[0] == side)[0] for side in (LEFT, RIGHT))
        table = cards.with_bases[:, right] - cards.with_bases[:, left]
        own = [card_lines(cards, table, idf).assign(split=0)]
    else:
        by_class = zip(tree.class_names, cards.with_bases.T, strict=True)
        own = [card_lines(cards, table, idf).assign(**{"class": name}) for name, table in by_class]
    whole = pd.concat([head.astype(dict.fromkeys(COLUMNS[4:], np.float32)), *own])
    return whole.astype({"split": str}) if cards.count > 1 else whole


def card_lines(cards: WordCards, table: np.ndarray, idf: np.ndarray) -> pd.DataFrame:
    """One card, whose base is first in `table`, with its strongest terms first."""
    order = np.argsort(-table[1:], kind="stable")
    lines = {
        "term": np.r_[np.array([BASE], object), cards.names[order]],
        "value": np.r_[np.nan, idf[order].astype(float).round(7)],
        "points": np.r_[table[0], table[1:][order]],
        "rows": np.r_[np.nan, cards.rows[order]].astype(np.float32),
    }
    return pd.DataFrame(lines)


def word_points_table(
    cards: WordCards,
    tree: Tree,
    x: sparse.csr_matrix,
    counts: sparse.csr_matrix,
    leaves: np.ndarray,
    classes: Sequence[str],
) -> pd.DataFrame:
    """As `points_table`, with a term's count as its value, and the two classes that are compared.

    `counts` has the same entries as `x`.
    """
    totals, names, parts = cards.totals(x), np.array(classes, object), []
    for split, dim, rows, _ in cards.paths(tree, leaves):
        left, right = cards.rivals(totals[rows], dim)
        points = cards.between(x[rows], right, left)
        at = np.r_[np.arange(len(rows)), np.repeat(np.arange(len(rows)), np.diff(points.indptr))]
        lines = {
            "split": split,
            "term": np.r_[np.full(len(rows), BASE, object), cards.names[points.indices]],
            "value": np.r_[np.full(len(rows), None), counts[rows].data.astype(int).astype(object)],
            "points": np.r_[cards.bases[right].astype(float) - cards.bases[left], points.data],
            "left": names[left[at]],
            "right": names[right[at]],
        }
        parts.append(pd.DataFrame(lines, index=rows[at]))
    return pd.concat(parts).sort_index(kind="stable")
