"""The page of a model of text alone: texts first, then each class's words, and then the tree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

from tfcvae._drawing import SIDE_COLOURS, shortened
from tfcvae._explain.modalities.prose import ProseExplainer
from tfcvae._explain.reasons.word_points import word_points
from tfcvae._explain.reference import evenly_spaced, sides_in_order
from tfcvae._explain.results import Explanation
from tfcvae._model.cards.comparison import split_odds
from tfcvae._report.classifier.contents import SAMPLE
from tfcvae._report.classifier.table import TableContents
from tfcvae._report.classifier.text_views import TextView, text_view
from tfcvae._report.figures import bars_figure

_CLASS_TERMS, _SIDE_TERMS, _REAL = 10, 8, 4
_MOST_EXAMPLES = 200

Terms = list[tuple[str, float]]


@dataclass(frozen=True, eq=False)
class TextContents(TableContents):
    explainer: ProseExplainer

    template, rows_template = "text.html", "text_rows.html"
    cards_template, card_rows_template = template, rows_template
    effects = views = None
    cell_examples = 1000
    letters_to_explain = 50_000  # in the examples that make sure of one for each class

    def view(self, explained: Explanation) -> TextView:
        return text_view(self.explainer, explained)

    def misleading(self, text: str, label: int, prediction: int) -> Terms:
        """List the terms that speak most for a text's wrong class, against its label."""
        cards = self.explainer.word_cards
        if cards is None or label == prediction or self.is_cross_validated:
            return []
        terms = word_points(cards, self.explainer.column, text, prediction, label).terms
        return [(term, points) for term, _, points in terms[:3] if points > 0]

    @cached_property
    def more_examples(self) -> list[Explanation]:
        """A text that is rightly given each class that the other examples lack, as time allows."""
        if self.no_rows or not self.evaluation:
            return []
        explainer, sample = self.explainer, self.evaluation.sample
        shown = {e.prediction for e in self.evaluation.examples if e.label in (None, e.prediction)}
        said, labels = np.array(explainer.schema.classes, object)[sample.labels], sample.rows.labels
        is_right = True if labels is None else pd.isna(labels) | (labels == said)
        wanted = np.flatnonzero(is_right & ~pd.Series(said).isin(shown).to_numpy())
        rows = wanted[np.unique(sample.labels[wanted], return_index=True)[1]]
        letters = np.cumsum([len(text) for text in explainer.texts(sample.rows)[rows]])
        rows = rows[letters <= self.letters_to_explain][:_MOST_EXAMPLES]
        return list(explainer.explain(sample.rows.take(rows)))

    @cached_property
    def class_terms(self) -> list[Terms]:
        """Each class gets its card's largest weights, or else the words that its texts favour."""
        explainer, classes = self.explainer, self.explainer.tree.num_classes
        if cards := explainer.word_cards:
            return [cards.strongest(label, _CLASS_TERMS) for label in range(classes)]
        if real := explainer.reference.texts:
            texts, labels = real.texts, real.labels
        elif self.evaluation:
            sample = self.evaluation.sample
            texts, labels = explainer.texts(sample.rows), sample.labels
        else:
            return [[] for _ in range(classes)]
        x, words = explainer.column.tf_idf(texts), explainer.column.vocabulary
        return [_favoured(x, labels == label, words) for label in range(classes)]

    @cached_property
    def side_terms(self) -> dict[int, tuple[Terms, Terms]]:
        """Each scorecard split gets the terms that alone pull most to its left, and its right."""
        tree, cards = self.explainer.tree, self.explainer.word_cards
        if cards is None:
            return {}
        seen, found = np.flatnonzero(cards.rows > 0), {}
        leading = np.argsort(-cards.weights[seen], axis=0)[: 8 * _SIDE_TERMS]
        terms = seen[np.unique(leading)]
        gaps = split_odds(cards.weights[terms], cards.sides)
        for split in tree.splits[tree.dim[tree.splits] < len(cards.sides)].tolist():
            pulls = (side * gaps[:, tree.dim[split]] for side in (-1, 1))
            left, right = (_largest([cards.terms[t] for t in terms], p, _SIDE_TERMS) for p in pulls)
            found[split] = left, right
        return found

    def real(self, split: int) -> dict[str, list[str]]:
        """Pick real texts of each side, evenly from the farthest from the split to the nearest."""
        if self.no_rows or not self.evaluation:
            return {}
        left, right = sides_in_order(
            self.explainer.tree, split, self.evaluation.sample.decided.values
        )
        texts, sides = self._sample_texts, {"left": left, "right": right[::-1]}
        sides = {side: rows[texts[rows] != ""] for side, rows in sides.items()}
        return {
            side: texts[evenly_spaced(rows, min(_REAL, len(rows)))].tolist()
            for side, rows in sides.items()
            if len(rows)
        }

    @cached_property
    def _sample_texts(self) -> np.ndarray:
        assert self.evaluation is not None
        return self.explainer.texts(self.evaluation.sample.rows)

    def card(self, split: int) -> str | None:
        if split not in self.side_terms:
            return super().card(split)
        sides = (", ".join(term for term, _ in terms[:3]) for terms in self.side_terms[split])
        return "\n".join(shortened(side, 48) for side in sides)

    def split_figure(self, split: int, title: str) -> Figure | None:
        if split not in self.side_terms:
            return super().split_figure(split, title)
        left, right = self.side_terms[split]
        bars = [*((term, -pull) for term, pull in left), *right[::-1]]
        return bars_figure(title, bars, "points of a text of this term alone", SIDE_COLOURS)


class SentenceContents(TextContents):
    letters_to_explain, sample_size = 6_000, SAMPLE


def _favoured(x: sparse.csr_matrix, is_own: np.ndarray, words: tuple[str, ...]) -> Terms:
    """List the words that a class uses more than others, and the share of its texts with each."""
    if is_own.all() or not is_own.any():
        return []
    own, other = (np.asarray(x[rows].mean(axis=0)).ravel() for rows in (is_own, ~is_own))
    lead = (own - other) * np.abs(own - other) / (own + other + 1e-12)
    order = np.argsort(-lead, kind="stable")[:_CLASS_TERMS]
    shares = x[is_own].getnnz(axis=0) / is_own.sum()
    return [(words[word], float(shares[word])) for word in order if lead[word] > 0]


def _largest(names: list[str], values: np.ndarray, count: int) -> Terms:
    order = np.argsort(-values, kind="stable")[:count]
    return [(names[place], float(values[place])) for place in order if values[place] > 0]
