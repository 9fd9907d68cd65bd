"""Fit text beside other columns: its words are fitted alone, and each card weighs their total."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax

from tfcvae._data import Rows, Schema, TextColumn
from tfcvae._data.schema.axes import Axis
from tfcvae._model.cards.card import Card
from tfcvae._model.cards.comparison import split_odds
from tfcvae._model.cards.text_term import TextTerm
from tfcvae._model.cards.words import WordCards
from tfcvae._scorecard.words.corpus import Corpus, TermLimits
from tfcvae._scorecard.words.search import enough, folds_of, search

# The tensor is dense, so many rows get fewer words.
_CELLS, _FEWEST_WORDS, _MOST_WORDS = 80_000_000, 2_000, 4_000
LINE = Axis("text", np.array([0.0, 1.0]), 2)  # A card's fit sees a text's log odds on this axis.


@dataclass(frozen=True, eq=False)
class TextFit:
    place: int  # its index among the columns
    column: TextColumn
    words: WordCards
    # These totals, (rows, classes), each come from a fit that didn't see the row. A card that saw
    # the words' own training rows would trust them far too much.
    held_totals: np.ndarray

    def held_odds(self, card: int, rows: np.ndarray) -> np.ndarray:
        return split_odds(self.held_totals[rows], self.words.sides[card : card + 1])[:, 0]

    def term(self, start: int, cards: Sequence[Card], rows: np.ndarray) -> TextTerm:
        """Return the text term, from the line that each card fitted to this column on `rows`."""
        by_card = np.zeros((3, len(cards)))
        for index, card in enumerate(cards):
            odds = self.held_odds(index, rows)
            for term in card.terms:
                if term.columns == (self.place,):
                    slope = np.diff(term.points)[0] / np.ptp(odds)
                    by_card[:, index] = slope, term.points[0] - slope * odds.min(), term.importance
        return TextTerm(self.place, start, self.words, *by_card)


def fit_texts(
    schema: Schema,
    rows: Rows,
    labels: np.ndarray,
    sides: np.ndarray,
    class_weights: np.ndarray,
    model: str | None,
    dropped: Sequence[str] = (),
) -> list[TextFit]:
    """Fit the words of each text column.

    `sides` has the classes that each card speaks for and against, as `TextTerm` does.

    `model` gives word vectors, and `dropped` are terms such as "review: awful".
    """
    texts = {at: each for at, each in enumerate(schema.columns) if isinstance(each, TextColumn)}
    words = int(np.clip(_CELLS // max(len(rows) * len(texts), 1), _FEWEST_WORDS, _MOST_WORDS))
    fits = []
    for place, column in texts.items():
        prefix = f"{column.name}: "
        unwanted = [term.removeprefix(prefix) for term in dropped if term.startswith(prefix)]
        limits = TermLimits(words, words // 4, words // 2, dropped=unwanted)
        corpus = Corpus.of(
            column, rows.inputs[column.name], class_weights, limits, model, rows.weights
        )
        folds = folds_of(labels, rows.groups)
        found = search(corpus, labels, enough(folds))
        totals = np.zeros((len(labels), len(class_weights)))
        for fold in folds:
            fit = corpus.fit(fold.fitted, labels[fold.fitted], found.way)
            totals[fold.held] = found.sharpness * fit.totals(corpus.counts[fold.held])
        fit = corpus.fit(np.arange(len(labels)), labels, found.way).sharpened(found.sharpness)
        fits.append(TextFit(place, *corpus.finished(fit, sides), totals))
    return fits


def on_line(odds: np.ndarray) -> np.ndarray:
    """Return the positions of these log odds on `LINE`."""
    return (odds - odds.min()) / (np.ptp(odds) or 1) if len(odds) else odds


def with_texts(schema: Schema, fits: Sequence[TextFit]) -> Schema:
    """Return the schema with the fits' columns in place of its own, and a new tensor layout."""
    own, columns, start = {fit.place: fit.column for fit in fits}, [], 0
    for place, column in enumerate(schema.columns):
        columns.append(replace(own.get(place, column), start=start))
        start = columns[-1].stop
    return replace(schema, shape=(start,), columns=tuple(columns)) if fits else schema


def as_totals(rows: Rows, fits: Sequence[TextFit], *, held: bool = False) -> Rows:
    """Replace each text by its log probability of each class.

    Pass `held` for the rows that the fits were trained on, which then get their held-out totals.
    """
    inputs = rows.inputs.copy()
    for fit in fits:
        texts = inputs.pop(fit.column.name)
        totals = fit.held_totals if held else fit.words.totals(fit.column.tf_idf(texts))
        totals = log_softmax(totals, axis=1)
        named = {f"{fit.column.name} for class {at}": each for at, each in enumerate(totals.T)}
        inputs = inputs.assign(**named)
    return replace(rows, inputs=inputs)
