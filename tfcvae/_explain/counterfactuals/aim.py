"""What a search aims at: a class for each row. Amounts have a subclass."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tfcvae._model.predictor import Decisions

# A row's lead is the target's log odds against the strongest other class, past any cut-off. A
# counterfactual aims at the first lead, and must have the second.
MARGIN, LEAST_MARGIN = 0.5, 0.1


@dataclass(frozen=True, eq=False)
class Aim:
    classes: np.ndarray  # (rows,)

    is_exact: ClassVar[bool] = False  # whether a row must have all of the margin, and barely more

    def leads(self, decided: Decisions, rows: np.ndarray) -> np.ndarray:
        """`decided` are edited rows, and `rows` says which row each one was."""
        return decided.leads(self.classes[rows])

    def is_reached(self, decided: Decisions) -> np.ndarray:
        """Say which of the rows, as they are, need no change."""
        return decided.labels == self.classes

    def margins(self, widest: np.ndarray) -> np.ndarray:
        """Where no way has the full margin, half of the widest lead will do."""
        least = MARGIN if self.is_exact else LEAST_MARGIN
        return np.where(widest >= MARGIN, MARGIN, np.maximum(widest / 2, least))
