"""The edited rows that a search holds, as a few arrays, so that many rows advance together."""

from dataclasses import dataclass

import numpy as np

from tfcvae._explain.counterfactuals.edits import KEPT


@dataclass(frozen=True, eq=False)
class Ways:
    """Each way is one edited version of a row. Each array has a line for each way."""

    rows: np.ndarray
    states: np.ndarray  # (ways, slots): the edit made in each slot
    is_pushed: np.ndarray  # (ways, slots): whether it is a push. Any other change is a mend.
    leads: np.ndarray  # the target's lead, in log odds
    costs: np.ndarray
    strangeness: np.ndarray  # the novelty score

    @classmethod
    def untried(cls, rows: np.ndarray, states: np.ndarray, is_pushed: np.ndarray) -> "Ways":
        return cls(rows, states, is_pushed, *np.zeros((3, len(rows))))

    @classmethod
    def joined(cls, *parts: "Ways") -> "Ways":
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, at: np.ndarray) -> "Ways":
        return Ways(*(each[at] for each in vars(self).values()))

    @property
    def sizes(self) -> np.ndarray:
        return (self.states != KEPT).sum(axis=1)

    @property
    def is_first(self) -> np.ndarray:
        """Mark the ways that no earlier one repeats."""
        keys = np.column_stack([self.rows, self.states])
        _, firsts = np.unique(keys.view(f"V{keys.itemsize * keys.shape[1]}"), return_index=True)
        return np.isin(np.arange(len(self)), firsts)

    def changed(self, at: np.ndarray, slots: np.ndarray, edits: np.ndarray | int) -> "Ways":
        """Return the ways `at`, each with an edit pushed into a slot, which `KEPT` undoes."""
        ways, each = (
            Ways.untried(self.rows[at], self.states[at], self.is_pushed[at]),
            range(len(at)),
        )
        ways.states[each, slots], ways.is_pushed[each, slots] = edits, edits != KEPT
        return ways

    def undone(self) -> "Ways":
        """Return each way without each of its changes in turn."""
        at, slots = np.nonzero(self.states != KEPT)
        return self.changed(at, slots, KEPT)

    def cheapest(self, prices: np.ndarray) -> np.ndarray:
        """Find each row's way with the fewest changes, then the least price, then the first."""
        return np.flatnonzero(ranks_within(self.rows, self.sizes, prices) == 0)


def ranks_within(groups: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Return each entry's place in its group, from 0, by the `keys` in turn and then by order."""
    order = np.lexsort([*keys[::-1], groups])
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def greatest_within(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Return the greatest value in each of `count` groups, or -inf in an empty one."""
    greatest = np.full(count, -np.inf)
    np.maximum.at(greatest, groups, values)
    return greatest
