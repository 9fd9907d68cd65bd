"""Scorecards over words as tables: the whole model, and the points of some texts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._scorecard.scorecards import Scorecards
from tfcvae._scorecard.tables import BASE, COLUMNS, routing
from tfcvae._scorecard.words import WordCards
from tfcvae._tree.axis import Tree


def word_table(cards: WordCards, tree: Tree, idf: np.ndarray) -> pd.DataFrame:
    """Enough to classify a text with."""
    splits = [split for split in tree.splits.tolist() if tree.dim[split] < cards.count]
    lines = [{"split": split, **line} for split in splits for line in routing(tree, split, splits)]
    head = pd.DataFrame(lines, columns=COLUMNS, dtype=object).astype({"points": float})
    own = _cards(cards, tree, idf, "")
    return _whole([head, own.assign(split=0) if cards.count == 1 else own])


def with_text_terms(
    table: pd.DataFrame, scorecards: Scorecards, tree: Tree, idfs: Sequence[np.ndarray]
) -> pd.DataFrame:
    """A table's own lines, then for each text its slopes and offsets, and its words' cards."""
    parts, splits = [table], list(scorecards.splits(tree))
    for text, idf in zip(scorecards.texts, idfs, strict=True):
        name = scorecards.names[text.column]
        for value, points in (("(slope)", text.slopes), ("(offset)", text.offsets)):
            lines = {"split": splits, "term": name, "value": value}
            parts.append(pd.DataFrame({**lines, "points": points[tree.dim[splits]]}))
        parts.append(_cards(text.words, tree, idf, f"{name}: "))
    return _whole(parts) if scorecards.texts else table


def _whole(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Numbers of splits stay whole where some lines have none."""
    return pd.concat(parts, ignore_index=True).astype({"split": "Int64"}).astype({"split": "str"})


def _cards(cards: WordCards, tree: Tree, idf: np.ndarray, prefix: str) -> pd.DataFrame:
    """Each class's lines. Two classes have one card, which speaks for the right side."""
    table = np.vstack([cards.bases.astype(float), cards.weights.astype(float).round(4)])
    if cards.count == 1:
        table = table @ cards.sides.T.astype(float)
    # A term with no points still counts toward a text's length, so one card has it anyway.
    is_listed = table != 0
    is_listed[0], is_listed[~is_listed.any(axis=1), 0] = True, True
    terms, card = np.nonzero(is_listed)
    order = np.lexsort([-table[terms, card], terms > 0, card])
    terms, card = terms[order], card[order]
    lines = {
        "term": prefix + np.r_[np.array([BASE], object), cards.names][terms],
        "value": np.r_[np.nan, idf.astype(float).round(7)].astype(object)[terms],
        "points": table[terms, card].round(7),
        "rows": np.r_[np.nan, cards.rows][terms],
    }
    classes = {"class": np.array(tree.class_names, object)[card]} if cards.count > 1 else {}
    return pd.DataFrame(lines | classes)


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
