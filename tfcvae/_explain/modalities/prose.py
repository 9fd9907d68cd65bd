"""Every model of text alone measures effects, and finds counterfactuals, by deleting words."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import cast

import numpy as np
import pandas as pd

from tfcvae._batches import RowArray, dense
from tfcvae._data import Rows, Schema, TextColumn
from tfcvae._explain.counterfactuals.deleting import Wording, fewest_deletions
from tfcvae._explain.counterfactuals.limits import NO_LIMITS, Limits
from tfcvae._explain.examples.texts import RealTexts, unit
from tfcvae._explain.explainer import Batch
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._explain.reasons.word_points import word_points
from tfcvae._explain.reference import Reference
from tfcvae._explain.results import Change, Counterfactual, SimilarText
from tfcvae._model.cards.words import WordCards
from tfcvae._model.predictor import Predictor

_MOST_MEASURED, _FEWEST_MEASURED, _LETTERS_A_TEXT = 200, 16, 1_000_000
_CANDIDATES = 40
# A counterfactual must lead by these log odds, so that no served model rounds it back.
_MARGIN = 0.05


@dataclass(frozen=True)
class Effects:
    """This holds a class's log odds, and how far they fall without each word."""

    odds: float
    words: dict[str, float]


class ProseExplainer(TableExplainer):
    column_cards = None

    @property
    def column(self) -> TextColumn:
        return self.schema.text_columns[0]

    @property
    def word_cards(self) -> WordCards | None:
        """The scorecards of a text are always over its words."""
        return cast(WordCards | None, self.predictor.scorecards)

    @classmethod
    def completed(
        cls,
        reference: Reference,
        predictor: Predictor,
        schema: Schema,
        train: Rows,
        validation: Rows | None,
    ) -> Reference:
        return replace(reference, texts=RealTexts.among(predictor, schema, train))

    def texts(self, rows: Rows) -> np.ndarray:
        return self.cells(rows, self.column)

    def tensor(self, texts: Sequence[str]) -> RowArray:
        return self.schema.transform(pd.DataFrame({self.column.name: list(texts)}), quiet=True)

    def letters_read(self, text: str) -> int:
        return len(text)

    def wording(self, text: str) -> Wording:
        return Wording.of(text, self.column.spans(text))

    def log_odds(self, texts: Sequence[str], label: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each text's log odds of `label`, and whether it clearly gets that class."""
        decided = self.predictor.decide(self.tensor(texts))
        if self.word_cards is None:
            return decided.log_odds(label), decided.labels == label
        leads = decided.leads(label)
        return leads + self.tree.log_odds_needed(label), leads > _MARGIN

    def worth_measuring(self, wording: Wording, label: int) -> list[str]:
        """Return all of a short text's words, or those of a long one with the largest tf-idf."""
        words = list(wording.places)
        most = np.clip(_LETTERS_A_TEXT // (len(wording.text) + 1), _FEWEST_MEASURED, _MOST_MEASURED)
        if len(words) <= most:
            return words
        weights = (self.column.tf_idf(words) > 0) @ self.column.tf_idf([wording.text]).T
        return [words[i] for i in np.argsort(-weights.toarray()[:, 0], kind="stable")[:most]]

    def effects(self, wording: Wording, label: int) -> Effects:
        words = self.worth_measuring(wording, label)
        odds, _ = self.log_odds([wording.text, *(wording.without([w]) for w in words)], label)
        return Effects(float(odds[0]), dict(zip(words, (odds[0] - odds[1:]).tolist(), strict=True)))

    def _in_the_way(self, wording: Wording, label: int, target: int) -> list[str]:
        """Return the words that may keep a text from its target, the likeliest first."""
        if not (cards := self.word_cards):
            return self.worth_measuring(wording, label)
        tokens = word_points(cards, self.column, wording.text, label, target).tokens
        starts, points = [span.start for span in wording.spans], dict.fromkeys(wording.places, 0.0)
        for start, _, share in tokens:
            points[wording.spans[bisect_right(starts, start) - 1].word] += share
        return sorted(points, key=lambda word: -points[word])[:_CANDIDATES]

    def propose(
        self, batch: Batch, targets: np.ndarray, limits: Limits
    ) -> dict[int, Counterfactual]:
        found = {}
        for row, text in enumerate(self.texts(batch.rows)):
            label, target = int(batch.labels[row]), int(targets[row])
            if label == target:
                found[row] = self._without(self.wording(text), (), target)
            elif not limits.fixed and (ways := [*self._ways(text, label, target, limits)]):
                found[row] = replace(ways[0], alternatives=tuple(ways[1:]))
        return found

    def _ways(self, text: str, label: int, target: int, limits: Limits) -> Iterator[Counterfactual]:
        """Yield counterfactuals, each of which leaves alone a word of every earlier one."""
        wording, judge = self.wording(text), partial(self.log_odds, label=target)
        candidates = self._in_the_way(wording, label, target)
        for _ in range(1 + limits.alternatives):
            if not (words := fewest_deletions(wording, candidates, judge)):
                return
            yield self._without(wording, words, target)
            candidates.remove(max(words, key=candidates.index))

    def _without(self, wording: Wording, words: tuple[str, ...], target: int) -> Counterfactual:
        name, after = self.column.name, wording.without(words)
        change = Change(column=name, before=wording.text, after=after, removed=words)
        changes = (change,) if words else ()
        return Counterfactual(
            target=self.schema.classes[target], changes=changes, input={name: after}
        )

    def counterfactuals(
        self, batch: Batch, targets: np.ndarray | None, limits: Limits = NO_LIMITS
    ) -> list[Counterfactual]:
        """Set a real text beside each counterfactual, even where no deletion was found."""
        targets = self.default_targets(batch) if targets is None else targets
        found = super().counterfactuals(batch, targets, limits)
        return [
            replace(each, similar=self.most_similar(x, target))
            for each, x, target in zip(found, batch.x, targets.tolist(), strict=True)
        ]

    def most_similar(self, x: np.ndarray, label: int) -> SimilarText | None:
        """Return the class's kept text whose tensor has the highest cosine with `x`, if any."""
        real = self.reference.texts
        if real is None or not (real.labels == label).any():
            return None
        rows, vectors = self._of_class(label)
        cosines = vectors @ unit(x)
        best = rows[cosines.argmax()]
        return SimilarText(id=real.ids[best], text=real.texts[best], cosine=float(cosines.max()))

    @cached_property
    def _of_class(self) -> Callable[[int], tuple[np.ndarray, RowArray]]:
        real = cast(RealTexts, self.reference.texts)

        def of_class(label: int) -> tuple[np.ndarray, RowArray]:
            rows = np.flatnonzero(real.labels == label)
            if real.vectors.size:
                return rows, unit(real.vectors[rows].astype(np.float32))
            return rows, self.tensor(real.texts[rows].tolist())  # Their tf-idf has length 1.

        return cache(of_class)

    def random_changes(self, batch: Batch, found: Sequence[Counterfactual]) -> np.ndarray:
        """Delete at random as many of each text's words as its counterfactual deletes."""
        random, texts = np.random.default_rng(0), []
        for text, each in zip(self.texts(batch.rows), found, strict=True):
            wording, count = self.wording(text), sum(len(c.removed) for c in each.changes)
            texts.append(wording.without(random.permutation(list(wording.places))[:count]))
        return dense(self.tensor(texts))
