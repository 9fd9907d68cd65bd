"""The default refit: a fixed hierarchy with a leaf a class, in which only thresholds move."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree
from sklearn.tree import DecisionTreeClassifier

from tfcvae._tree.axis import NONE, Tree, round_down

# How far a class mean starts from the thresholds on its path, in the prior's standard deviations.
MARGIN = 1.5
# A stump replaces a threshold when it mends more rows than it spoils by this many standard errors.
EVIDENCE = 3.0


def build_hierarchy(centres: np.ndarray, latent_dim: int) -> tuple[Tree, np.ndarray]:
    """Arrange classes by Ward's linkage of their mean inputs, `centres` (classes, features).

    Returns the tree, and class means (classes, latent_dim) that lie inside their leaves.
    """
    clusters, pending = [], [to_tree(linkage(centres, method="ward"))]
    while pending:
        cluster = pending.pop()
        clusters.append(cluster)
        if not cluster.is_leaf():
            pending += [cluster.right, cluster.left]
    node_of = {cluster.id: node for node, cluster in enumerate(clusters)}
    left, right = np.full((2, len(clusters)), NONE)
    value = np.zeros((len(clusters), len(centres)))
    for node, cluster in enumerate(clusters):
        if cluster.is_leaf():
            value[node, cluster.id] = 1
        else:
            left[node], right[node] = node_of[cluster.left.id], node_of[cluster.right.id]
    blank = np.zeros(len(clusters), np.float32)
    tree = Tree(left, right, np.full_like(left, NONE), blank, value, np.zeros_like(value))
    return _lay_out(replace(tree, dim=_choose_dims(tree, latent_dim)), latent_dim)


def _choose_dims(tree: Tree, latent_dim: int) -> np.ndarray:
    """A dimension a split: one of its own, else one from another branch, else one from above."""
    dim, uses = tree.dim.copy(), np.zeros(latent_dim, int)
    for split in tree.splits:
        uses_above = np.bincount(dim[tree.path(split)[:-1]], minlength=latent_dim)
        dim[split] = np.lexsort((uses, uses_above))[0]
        uses[dim[split]] += 1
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
    """(classes, latent_dim): whether a split on the way to the class tests the dimension."""
    tested = np.zeros((tree.num_classes, latent_dim), bool)
    for leaf in tree.leaves:
        tested[tree.label[leaf], tree.dim[tree.path(leaf)[:-1]]] = True
    return tested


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
        # It may not pass another split on its dimension, which would leave a leaf no room.
        others = refitted.threshold[tree.dim == tree.dim[split]]
        related = (tree.below & tree.below[split]).any(axis=1)[tree.dim == tree.dim[split]]
        if new != old and np.sum(related & ((others - old) * (others - new) <= 0)) == 1:
            refitted.threshold[split] = new
    return refitted


def _better_threshold(
    values: np.ndarray, belongs_left: np.ndarray, weights: np.ndarray, old: float
) -> float:
    """The stump's threshold where it clearly errs less than `old` (McNemar's test), else `old`.

    The encoder has adapted to `old`, and Gini's cut favours the rarer side: taken every time, it
    would walk away from the threshold that the probabilities are trained for.
    """
    was_wrong = (values <= old) != belongs_left
    if was_wrong.sum() <= EVIDENCE**2:
        return old
    stump = DecisionTreeClassifier(max_depth=1).fit(values[:, None], belongs_left, weights).tree_
    if stump.node_count == 1:
        return old
    new = round_down(stump.threshold)[0]
    gains = weights * (was_wrong.astype(int) - ((values <= new) != belongs_left))
    return new if gains.sum() > EVIDENCE * np.linalg.norm(gains) else old
