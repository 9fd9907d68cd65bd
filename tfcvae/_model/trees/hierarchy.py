"""The default tree is a hierarchy with a leaf a class or a kind, in which only thresholds move."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import linkage
from sklearn.tree import DecisionTreeClassifier

from tfcvae._model.trees.axis import NONE, Tree, round_down

# A class mean starts this far from the thresholds on its path, in the prior's standard deviations.
MARGIN = 1.5
# A stump replaces a threshold when it mends more rows than it spoils by this many standard errors.
EVIDENCE = 3.0

# A branch is a leaf's class, or a split's two branches and its dimension if it has one yet.
_Branch = int | tuple["_Branch", "_Branch", int]


def build_hierarchy(
    centres: np.ndarray, latent_dim: int, dims: np.ndarray | None = None
) -> tuple[Tree, np.ndarray]:
    """Arrange classes by Ward's linkage of their mean inputs, `centres` (classes, features).

    Splits take dimensions in the order of `dims`. The result is the tree, and class means
    (classes, latent_dim) that lie inside their leaves.
    """
    dims = np.arange(latent_dim) if dims is None else dims
    return _tree_of(_by_ward(centres, np.arange(len(centres))), len(centres), dims)


def graft_kinds(
    tree: Tree, centres: np.ndarray, labels: np.ndarray, dims: np.ndarray
) -> tuple[Tree, np.ndarray, np.ndarray]:
    """Replace each class's leaf by a hierarchy of its kinds, which have `centres` and `labels`.

    The result is the tree, a mean inside each leaf, and the position of each kind's leaf.
    """

    def grafted(node: int) -> _Branch:
        if tree.left[node] == NONE:
            return _by_ward(centres, np.flatnonzero(labels == tree.label[node]))
        return grafted(tree.left[node]), grafted(tree.right[node]), int(tree.dim[node])

    of_kinds, means = _tree_of(grafted(0), len(centres), dims)
    kinds = of_kinds.label[of_kinds.leaves]
    value = of_kinds.value @ np.eye(tree.num_classes)[labels]
    grown = replace(of_kinds, value=value, counts=np.zeros_like(value))
    return grown, means[kinds], np.argsort(kinds)


def _by_ward(centres: np.ndarray, labels: np.ndarray) -> _Branch:
    branches: list[_Branch] = labels.tolist()
    for left, right, *_ in linkage(centres[labels], method="ward") if len(labels) > 1 else ():
        branches.append((branches[int(left)], branches[int(right)], NONE))
    return branches[-1]


def _tree_of(root: _Branch, num_classes: int, dims: np.ndarray) -> tuple[Tree, np.ndarray]:
    nodes = 2 * num_classes - 1
    (left, right, dim), value = np.full((3, nodes), NONE), np.zeros((nodes, num_classes))
    pending: list[tuple[_Branch, np.ndarray | None, int]] = [(root, None, 0)]
    for node in range(nodes):
        branch, side, parent = pending.pop()
        if side is not None:
            side[parent] = node
        if isinstance(branch, int):
            value[node, branch] = 1
        else:
            dim[node] = branch[2]
            pending += [(branch[1], right, node), (branch[0], left, node)]
    tree = Tree(left, right, dim, np.zeros(nodes, np.float32), value, np.zeros_like(value))
    return _lay_out(replace(tree, dim=_choose_dims(tree, dims)), len(dims))


def _choose_dims(tree: Tree, dims: np.ndarray) -> np.ndarray:
    """Give each split a dimension: its own, else one from another branch, else one from above."""
    dim = tree.dim.copy()
    for split in tree.splits[dim[tree.splits] == NONE]:
        uses = np.bincount(dim[dim != NONE], minlength=len(dims))
        uses_above = np.bincount(dim[tree.path(split)[:-1]], minlength=len(dims))
        dim[split] = dims[np.lexsort((uses[dims], uses_above[dims]))[0]]
    return dim


def _lay_out(tree: Tree, latent_dim: int) -> tuple[Tree, np.ndarray]:
    """Place thresholds and means so that each leaf has room, even where its path repeats a dim."""
    room = np.full((len(tree.left), latent_dim), 2 * MARGIN)
    for split in tree.splits[::-1]:
        sides = room[[tree.left[split], tree.right[split]]]
        room[split] = sides.max(axis=0)
        room[split, tree.dim[split]] = sides[:, tree.dim[split]].sum()
    centre, threshold = np.zeros_like(room), tree.threshold.copy()
    for split in tree.splits:
        left, right, dim = tree.left[split], tree.right[split], tree.dim[split]
        threshold[split] = centre[split, dim] - room[split, dim] / 2 + room[left, dim]
        centre[[left, right]] = centre[split]
        centre[left, dim] = threshold[split] - room[left, dim] / 2
        centre[right, dim] = threshold[split] + room[right, dim] / 2
    by_class = tree.leaves[np.argsort(tree.label[tree.leaves])]
    return replace(tree, threshold=threshold), centre[by_class]


def has_a_leaf_a_class(tree: Tree) -> bool:
    return sorted(tree.label[tree.leaves]) == list(range(tree.num_classes))


def path_dims(tree: Tree, latent_dim: int) -> np.ndarray:
    """Return whether a split on each leaf's path tests each dimension, (leaves, latent_dim)."""
    return tree.below[tree.splits].T @ (tree.dim[tree.splits, None] == np.arange(latent_dim))


def refit_thresholds(
    tree: Tree, codes: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> Tree:
    """Fit a stump at each split, on its dimension, between its two groups of classes."""
    refitted = replace(tree, threshold=tree.threshold.copy())
    for split in tree.splits:
        rows = np.isin(labels, tree.classes_below(split))
        belongs_left = np.isin(labels[rows], tree.classes_below(tree.left[split]))
        old = refitted.threshold[split]
        new = _better_threshold(codes[rows, tree.dim[split]], belongs_left, weights[rows], old)
        # A threshold may not pass another on its dimension, which would leave a leaf no room.
        others = refitted.threshold[tree.dim == tree.dim[split]]
        related = (tree.below & tree.below[split]).any(axis=1)[tree.dim == tree.dim[split]]
        if new != old and np.sum(related & ((others - old) * (others - new) <= 0)) == 1:
            refitted.threshold[split] = new
    return refitted


def _better_threshold(
    values: np.ndarray, belongs_left: np.ndarray, weights: np.ndarray, old: float
) -> float:
    """Return the stump's threshold if it clearly errs less (by McNemar's test), and else `old`.

    The encoder has adapted to `old`, and Gini's cut favours the rarer side: taken every time, it
    would walk away from the threshold that the probabilities are trained for.

    While the codes still overlap, the fewest mistakes come from sending nearly all rows to the
    larger side, which starves the other. So the stump may not err more once both sides count
    equally, nor cut a side to under half of the rows that belong there.
    """
    was_wrong = (values <= old) != belongs_left
    if was_wrong.sum() <= EVIDENCE**2:
        return old
    stump = DecisionTreeClassifier(max_depth=1).fit(values[:, None], belongs_left, weights).tree_
    if stump.node_count == 1:
        return old
    new = round_down(stump.threshold)[0]
    gains = weights * (was_wrong.astype(int) - ((values <= new) != belongs_left))
    due, before, after = (
        np.bincount(left, weights, 2) for left in (belongs_left, values <= old, values <= new)
    )
    is_fair = np.sum(gains / due[belongs_left.astype(int)]) >= 0
    is_fair &= (after >= np.minimum(due / 2, before)).all()
    return new if is_fair and gains.sum() > EVIDENCE * np.linalg.norm(gains) else old
