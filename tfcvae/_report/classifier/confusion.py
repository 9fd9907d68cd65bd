"""The confusion matrix as a page shows it: its shades, and the examples that each cell opens."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfcvae._data import Rows
from tfcvae._validate.scores import Outcomes

_MOST_DRAWN_CLASSES, _MOST_LISTED, _HITS = 40, 400, 12


@dataclass(frozen=True, eq=False)
class CellExamples:
    """These are some of the `count` rows of one label that got one prediction."""

    count: int
    rows: Rows
    confidence: list[float]


@dataclass(frozen=True, eq=False)
class Confusion:
    counts: np.ndarray  # labels down, predictions across

    @property
    def is_drawn(self) -> bool:
        """Say whether the whole matrix is shown. Otherwise its mistakes are listed."""
        return len(self.counts) <= _MOST_DRAWN_CLASSES

    @property
    def mistakes(self) -> np.ndarray:
        return self.counts - np.diag(self.counts.diagonal())

    @property
    def shades(self) -> np.ndarray:
        """Mistakes are shaded among themselves, or the diagonal would wash them all out."""
        mistakes = self.mistakes
        hits = (self.counts - mistakes) / self.counts.sum(axis=1).clip(1)
        return np.sqrt(mistakes / max(1, mistakes.max())) + hits

    @property
    def commonest(self) -> list[tuple[int, int]]:
        mistakes = self.mistakes
        cells = np.argsort(-mistakes, axis=None, kind="stable")[:_MOST_LISTED]
        return [divmod(int(cell), len(mistakes)) for cell in cells if mistakes.flat[cell]]

    def examples(
        self, rows: Rows, scored: np.ndarray, outcomes: Outcomes, most: int
    ) -> dict[tuple[int, int], CellExamples]:
        """Share about `most` examples among the cells. `outcomes` are those of `rows[scored]`.

        The cells take turns, so each has at least one. Mistakes come surest first, and right
        answers at random.
        """
        found = pd.DataFrame({"label": outcomes.labels, "said": outcomes.predicted, "row": scored})
        found["confidence"] = outcomes.probabilities[found.index, outcomes.predicted]
        is_hit, cell = found["label"] == found["said"], ["label", "said"]
        lots = np.random.default_rng(0).random(len(found))
        found = found.iloc[np.argsort(np.where(is_hit, lots, -found["confidence"]), kind="stable")]
        if not self.is_drawn:
            found = found[pd.MultiIndex.from_frame(found[cell]).isin(self.commonest)]
        counts, turn = found.groupby(cell).size(), found.groupby(cell).cumcount()
        turn = turn[(turn < _HITS) | ~is_hit[turn.index]].sort_values(kind="stable")
        chosen = found.loc[turn.index[: max(most, len(counts))]]
        return {
            (int(label), int(said)): CellExamples(
                int(counts[label, said]), rows.take(own["row"]), own["confidence"].tolist()
            )
            for (label, said), own in chosen.groupby(cell)
        }
