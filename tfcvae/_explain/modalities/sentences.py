"""Explain text that passes through a frozen sentence model. Words are weighed by deleting them."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import expit

from tfcvae._batches import dense
from tfcvae._data import Rows, Schema, TextColumn
from tfcvae._explain.checks.verdicts import ReasonCheck, SplitCheck, reason_check
from tfcvae._explain.counterfactuals.deleting import Wording
from tfcvae._explain.examples.texts import unit
from tfcvae._explain.explainer import Batch
from tfcvae._explain.modalities.text import TextExplainer
from tfcvae._explain.results import Contrast, Reasons
from tfcvae._explain.splits.contrasts import find_contrasts

# Each word that is measured costs a pass through the model.
_MEASURED, _LETTERS_A_CHECK, _FEWEST_CHECKED = 24, 10_000, 20
_NUDGE = 0.1


class SentenceExplainer(TextExplainer):
    reasons_method = (
        "The fall in the predicted class's probability without the top reasons, against that "
        "without as many other words."
    )

    @property
    def most_reasons(self) -> int:
        return _MEASURED

    def letters_read(self, text: str) -> int:
        return self.schema.extractor.model.tokenizer.letters_read(text)

    def _words_read(self, wording: Wording) -> list[str]:
        read = self.letters_read(wording.text)
        return [word for word, spans in wording.places.items() if spans[0].start < read]

    def worth_measuring(self, wording: Wording, label: int) -> list[str]:
        """Choose a long text's words whose own vectors point most along the class's log odds."""
        if len(words := self._words_read(wording)) <= _MEASURED:
            return words
        own, each = dense(self.tensor([wording.text])), dense(self.tensor(words))
        usual = each.mean(axis=0)  # This is what sets any lone word apart from a text.
        odds, _ = self.predictor.log_odds(np.r_[own, own + _NUDGE * (each - usual)], label)
        sizes = np.abs(odds[1:] - odds[0]) * np.sqrt([len(wording.places[w]) for w in words])
        return [words[place] for place in np.argsort(-sizes, kind="stable")[:_MEASURED]]

    def reasons(self, batch: Batch, count: int) -> Reasons:
        shape = len(batch.rows), min(count, _MEASURED)
        words, counts = np.full((2, *shape), None)
        weights, without = np.full((2, *shape), np.nan)
        for row, text in enumerate(self.texts(batch.rows)):
            wording = self.wording(text)
            found = self.effects(wording, int(batch.labels[row]))
            ranked = sorted(found.words.items(), key=lambda each: -each[1])[:count]
            for rank, (word, fall) in enumerate(ranked):
                words[row, rank] = word
                counts[row, rank], weights[row, rank] = len(wording.places[word]), fall
                without[row, rank] = expit(found.odds - fall)
        kinds = np.full(shape, "word")
        return Reasons(feature=words, value=counts, weight=weights, without=without, kind=kinds)

    def check_reasons(self, batch: Batch) -> ReasonCheck:
        """Delete each text's top reasons together, or as many of its other words."""
        texts, random = self.texts(batch.rows), np.random.default_rng(0)
        affordable = np.searchsorted(np.cumsum(list(map(len, texts))), _LETTERS_A_CHECK)
        batch = self.batch(batch.rows.take(slice(max(affordable, _FEWEST_CHECKED))))
        rows, tried = [], []
        for row, names in enumerate(self.reasons(batch, self.top).feature):
            wording = self.wording(texts[row])
            words = self._words_read(wording)
            top = [name for name in names if name][: len(words) // 2]
            others = random.permutation([word for word in words if word not in top])[: len(top)]
            if top:
                rows.append(row)
                tried.append((wording.text, wording.without(top), wording.without(others)))
        x = self.tensor([text for each in zip(*tried, strict=True) for text in each])
        return reason_check(self.predictor, dense(x), batch.labels[rows])

    def check_splits(self, batch: Batch, splits: list[int], most: int) -> list[SplitCheck]:
        """Real texts stand for a split, and they claim nothing that could be checked."""
        return []

    @classmethod
    def contrasts(
        cls, schema: Schema, rows: Rows, x: np.ndarray, left: np.ndarray, right: np.ndarray
    ) -> tuple[Contrast, ...]:
        """Contrast the words of the texts on each side, though the model reads no single word."""
        (column,) = schema.text_columns
        words = _tf_idf(column, rows)
        return find_contrasts([column], column.vocabulary, np.asarray, words, left, right)

    def in_own_units(self, decoded: np.ndarray) -> np.ndarray | pd.DataFrame:
        """The decoder yields vectors, so the nearest real text stands for each."""
        real = self.reference.texts
        if real is None or not len(real.texts):
            return decoded
        cosines = decoded @ unit(real.vectors.astype(np.float32)).T
        return pd.DataFrame({self.column.name: real.texts[cosines.argmax(axis=1)]})


@lru_cache(1)
def _tf_idf(column: TextColumn, rows: Rows) -> np.ndarray:
    """Return the rows' tf-idf. It is cached, since every split asks for the same rows."""
    return column.tf_idf(rows.inputs[column.name]).toarray()
