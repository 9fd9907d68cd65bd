"""The classifier is a binary tree, whose splits each test one dimension of the code."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from tfcvae._drawing import as_svg
from tfcvae._errors import printable
from tfcvae._model.trees.cutoff import Cutoff
from tfcvae._model.trees.drawing import tree_figure

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeClassifier

NONE = -1


def round_down(thresholds: np.ndarray) -> np.ndarray:
    """Return float32 thresholds that send every float32 input the way the float64 ones do."""
    nearest = np.asarray(thresholds).astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree is flat arrays with an entry a node. Node 0 is the root, and parents come first.

    A code goes left where `code[dim] <= threshold`. A `cutoff` moves the root's threshold for
    routing only: the boxes that give the probabilities stay.
    """

    left: np.ndarray  # (nodes,), NONE at a leaf
    right: np.ndarray  # (nodes,), NONE at a leaf
    dim: np.ndarray  # (nodes,), NONE at a leaf
    threshold: np.ndarray  # (nodes,) float32
    value: np.ndarray  # (nodes, classes): P(class | leaf), read at leaves only
    counts: np.ndarray  # (nodes, classes): training rows that arrive, estimated at the last refit
    names: tuple[str, ...] = ()  # of the classes; their numbers where empty
    # Each dimension that is a scorecard has the names of the columns that it uses.
    columns: tuple[tuple[str, ...], ...] = ()
    cutoff: Cutoff | None = None

    @classmethod
    def single_leaf(cls, num_classes: int) -> Self:
        none, value = np.array([NONE]), np.full((1, num_classes), 1 / num_classes)
        return cls(none, none, none, np.zeros(1, np.float32), value, np.zeros_like(value))

    @classmethod
    def from_sklearn(cls, classifier: "DecisionTreeClassifier", num_classes: int) -> Self:
        """Copy a fitted `DecisionTreeClassifier` whose labels are class numbers."""
        nodes = classifier.tree_
        is_leaf = nodes.children_left == NONE
        value = np.zeros((nodes.node_count, num_classes))
        value[:, classifier.classes_.astype(int)] = nodes.value[:, 0]
        return cls(
            left=nodes.children_left.copy(),
            right=nodes.children_right.copy(),
            dim=np.where(is_leaf, NONE, nodes.feature),
            threshold=round_down(np.where(is_leaf, 0.0, nodes.threshold)),
            value=value,
            counts=value * nodes.weighted_n_node_samples[:, None],
        )

    @property
    def num_classes(self) -> int:
        return self.value.shape[1]

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.names or tuple(map(str, range(self.num_classes)))

    @cached_property
    def leaves(self) -> np.ndarray:
        return np.flatnonzero(self.left == NONE)

    @cached_property
    def splits(self) -> np.ndarray:
        return np.flatnonzero(self.left != NONE)

    @cached_property
    def label(self) -> np.ndarray:
        """Return the class that each leaf predicts, (nodes,)."""
        return self.value.argmax(axis=1)

    @property
    def dims_used(self) -> list[int]:
        return np.unique(self.dim[self.splits]).tolist()

    @cached_property
    def parent(self) -> np.ndarray:
        parent = np.full(len(self.left), NONE)
        parent[self.left[self.splits]] = parent[self.right[self.splits]] = self.splits
        return parent

    def path(self, node: int) -> list[int]:
        """Return the node ids from the root down to `node`."""
        nodes = [int(node)]
        while nodes[-1]:
            nodes.append(int(self.parent[nodes[-1]]))
        return nodes[::-1]

    @cached_property
    def below(self) -> np.ndarray:
        """Return whether each leaf's path passes through each node, (nodes, leaves)."""
        below = np.zeros((len(self.left), len(self.leaves)), bool)
        for column, leaf in enumerate(self.leaves):
            below[self.path(leaf), column] = True
        return below

    @property
    def depth(self) -> int:
        return int(self.below.sum(axis=0).max()) - 1

    def classes_below(self, node: int) -> np.ndarray:
        return np.unique(self.label[self.leaves[self.below[node]]])

    @property
    def has_kinds(self) -> bool:
        """Say whether some class has several leaves."""
        return len(set(self.label[self.leaves])) < len(self.leaves)

    @cached_property
    def leaf_names(self) -> dict[int, str]:
        """Map each leaf's id to its class's name, and its kind's number if the class has kinds."""
        labels, names = self.label[self.leaves], {}
        for position, (leaf, label) in enumerate(zip(self.leaves.tolist(), labels, strict=True)):
            kind = f" (kind {np.sum(labels[: position + 1] == label)})"
            names[leaf] = self.class_names[label] + kind * int(np.sum(labels == label) > 1)
        return names

    def names_below(self, node: int) -> tuple[str, ...]:
        """Name each class that lies wholly below `node`, and the other classes' kinds that do."""
        names, labels = [], self.label[self.leaves]
        for label in self.classes_below(node):
            own = labels == label
            if self.below[node, own].all():
                names.append(self.class_names[label])
            else:
                names += [self.leaf_names[leaf] for leaf in self.leaves[own & self.below[node]]]
        return tuple(names)

    def interval(self, node: int, dim: int) -> tuple[float, float]:
        """Return the `(lower, upper]` side along `dim` of the box of codes that reach `node`."""
        lower, upper = -np.inf, np.inf
        for step in self.path(node)[1:]:
            split = self.parent[step]
            if self.dim[split] == dim and step == self.left[split]:
                upper = min(upper, self.threshold[split])
            elif self.dim[split] == dim:
                lower = max(lower, self.threshold[split])
        return float(lower), float(upper)

    @cached_property
    def sides(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each node's side: its parent's dimension, and the ends of its interval on that."""
        dims = np.where(self.parent == NONE, NONE, self.dim[self.parent])
        lower, upper = np.transpose([self.interval(node, dim) for node, dim in enumerate(dims)])
        return dims, lower, upper

    @cached_property
    def box_sides(self) -> np.ndarray:
        """Return whether each node's side bounds each leaf's box, (nodes, leaves).

        For each dimension, only the deepest side on the leaf's path does. So at any depth a tree
        has only two sides a leaf to integrate.
        """
        bounds = np.zeros_like(self.below)
        for column, leaf in enumerate(self.leaves):
            deepest = {self.sides[0][node]: node for node in self.path(leaf)[1:]}
            bounds[list(deepest.values()), column] = True
        return bounds

    @property
    def root_parts_classes(self) -> bool:
        """Say whether there are two classes, one on each side of the first split."""
        sides = (self.left[0], self.right[0]) if len(self.splits) else ()
        return sorted(label for side in sides for label in self.classes_below(side)) == [0, 1]

    def positive(self, named: int | None = None) -> int:
        """Return the positive class of two.

        It is the cut-off's, or else the one `named`, or else the one to the right of a card, or
        else the rarer.
        """
        if self.cutoff:
            return self.cutoff.positive
        if named is not None:
            return named
        if self.columns:
            return int(self.classes_below(self.right[0])[0])
        return int(self.counts[0, 1] <= self.counts[0, 0])

    @cached_property
    def routing(self) -> np.ndarray:
        """Return each node's threshold after any cut-off, for a posterior of the usual scale."""
        if self.cutoff is None:
            return self.threshold
        moved = self.threshold[0] + self.cutoff.offset * self.cutoff.scale
        return np.r_[np.float32(moved), self.threshold[1:]]

    def points_needed(self, split: int) -> float:
        """Return the total of points above which a row goes right at a scorecard's split."""
        if self.cutoff is None or split:
            return 0.0
        return round(float(self.cutoff.log_odds(self.classes_below(self.right[0])[0])), 10) + 0.0

    def log_odds_needed(self, labels: np.ndarray | int) -> np.ndarray:
        """Return what a row's log odds must exceed to get each of `labels`: 0 with no cut-off."""
        return self.cutoff.log_odds(labels) if self.cutoff else np.zeros(np.shape(labels))

    @cached_property
    def turns(self) -> np.ndarray:
        """Return whether each leaf lies left, then right, of each split, (2 · splits, leaves)."""
        return self.below[np.r_[self.left[self.splits], self.right[self.splits]]]

    def wrong_turns(self, codes: np.ndarray) -> np.ndarray:
        """Count the splits on each leaf's path where a code goes the other way, (rows, leaves)."""
        goes_right = codes[:, self.dim[self.splits]] > self.threshold[self.splits]
        return np.hstack([goes_right, ~goes_right]) @ self.turns.astype(np.float32)

    def apply(self, codes: np.ndarray) -> np.ndarray:
        """Return the id of the leaf that each code reaches.

        A network's cut-off depends on each posterior's scale too, which only `Head.leaves` takes.
        """
        codes = np.asarray(codes, np.float32)
        rows, node = np.arange(len(codes)), np.zeros(len(codes), np.int64)
        for _ in range(self.depth):
            goes_left = codes[rows, self.dim[node]] <= self.routing[node]
            child = np.where(goes_left, self.left[node], self.right[node])
            node = np.where(child == NONE, node, child)
        return node

    def route(self, codes: np.ndarray) -> np.ndarray:
        """Return the position, among the leaves, of the leaf that each code reaches."""
        return np.searchsorted(self.leaves, self.apply(codes))

    def predict(self, codes: np.ndarray) -> np.ndarray:
        return self.label[self.apply(codes)]

    def counted(self, codes: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> Self:
        """Return this tree with new `counts`, where each code stands for `rows` training rows."""
        at_leaves = np.zeros_like(self.counts, dtype=float)
        np.add.at(at_leaves, (self.apply(codes), labels), rows)
        return replace(self, counts=self.below @ at_leaves[self.leaves])

    def named(self, names: tuple[str, ...]) -> Self:
        return replace(self, names=tuple(names))

    @cached_property
    def tests(self) -> dict[int, str]:
        return {split: self._test(split) for split in self.splits.tolist()}

    def _test(self, split: int) -> str:
        if (dim := self.dim[split]) < len(self.columns):
            needed = self.points_needed(split)
            return f"points({_listed(self.columns[dim], 4) or 'no column'}) ≤ {needed:.3g}"
        offset = self.cutoff.offset if self.cutoff and not split else 0.0
        moved = f" {'+' if offset > 0 else '−'} {abs(offset):.2f}σ" if offset else ""
        return f"z{dim} ≤ {self.threshold[split]:.2f}{moved}"

    def _repr_svg_(self) -> str:
        return as_svg(lambda: tree_figure(self, self.tests, self.leaf_names))

    def __str__(self) -> str:
        lines, pending = [], [(0, "", "")]
        while pending:
            node, branch, indent = pending.pop()
            lines.append(branch + self._describe(node))
            if self.left[node] != NONE:
                pending.append((self.right[node], f"{indent}└─ no:  ", f"{indent}   "))
                pending.append((self.left[node], f"{indent}├─ yes: ", f"{indent}│  "))
        if self.cutoff:
            name = printable(self.class_names[self.cutoff.positive])
            lines.append(f"Cut-off: {name} above a probability of {self.cutoff.probability:.4g}")
        return "\n".join(lines)

    def _describe(self, node: int) -> str:
        if self.left[node] != NONE:
            children = self.left[node], self.right[node]
            sides = " | ".join(_listed(self.names_below(child), 6) for child in children)
            return f"{self.tests[node]}?  [{sides}]"
        label, rows = self.label[node], self.counts[node].sum()
        purity = f", {self.counts[node, label] / rows:.1%} of {rows:,.0f} rows" if rows else ""
        return f"{printable(self.leaf_names[node])}  (leaf {node}{purity})"


def _listed(names: tuple[str, ...], most: int) -> str:
    shown = list(map(printable, names))
    if len(names) > most:
        return f"{', '.join(shown[: most - 1])} and {len(names) - most + 1} more"
    return ", ".join(shown)
