"""Give one text's points for one class rather than another, by term and by place in the text."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tfcvae._data import TextColumn
from tfcvae._data.text.tf_idf import tf_idf
from tfcvae._data.text.words import Span, is_joining, joined
from tfcvae._model.cards.comparison import runners_up
from tfcvae._model.cards.words import WordCards


@dataclass(frozen=True)
class WordPoints:
    label: int
    rival: int
    base: float
    terms: list[tuple[str, int, float]]  # with their counts and points, strongest first
    tokens: list[tuple[int, int, float]]  # each word's start and stop, and its share of the points

    @property
    def total(self) -> float:
        """Return the log odds of `label` against `rival`."""
        return self.base + sum(points for _, _, points in self.terms)


def word_points(
    cards: WordCards,
    column: TextColumn,
    text: str,
    label: int | None = None,
    rival: int | None = None,
) -> WordPoints:
    """Return a text's points, by default for the predicted class rather than the runner-up."""
    counts = column.counts([text])
    x = tf_idf(counts, column.idf_array)
    totals = cards.totals(x)
    own = totals.argmax(axis=1) if label is None else np.array([label])
    other = runners_up(totals, own) if rival is None else np.array([rival])
    found = zip(counts.indices, counts.data, cards.between(x, own, other).data, strict=True)
    terms = [(cards.terms[term], int(count), float(points)) for term, count, points in found]
    terms.sort(key=lambda term: -term[2])
    base = float(cards.bases[own[0]]) - float(cards.bases[other[0]])
    return WordPoints(int(own[0]), int(other[0]), base, terms, _in_place(text, column, terms))


def _in_place(
    text: str, column: TextColumn, terms: list[tuple[str, int, float]]
) -> list[tuple[int, int, float]]:
    """A term's points are shared equally among the words that make up its occurrences."""
    spans = column.spans(text)
    places: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        places[span.word].append(span)
    for first, second in pairwise(spans):
        if is_joining(text[first.stop : second.start]):
            places[joined(first.word, second.word)] += [first, second]
    shares = dict.fromkeys(spans, 0.0)
    for term, _, points in terms:
        for span in places[term]:
            shares[span] += points / len(places[term])
    return [(span.start, span.stop, share) for span, share in shares.items()]
