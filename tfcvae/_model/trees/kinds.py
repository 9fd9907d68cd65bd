"""Find the kinds within classes: cut the graph of codes into many clusters, and join them again.

k-means or a Gaussian mixture would cut long, bent groups across. Joining by edges follows them.
"""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from tfcvae._model.trees.graph import Graph

_CLUSTERS_A_KIND, _MOST_CLUSTERS, _NODES_A_CLUSTER = 15, 600, 10
_KEPT_A_ROUND = 0.8
_STEPS = 8
# A cluster below this share of an even division of its class is an outlier, and no kind.
_LEAST_SHARE = 0.1


def find_kinds(
    graph: Graph, codes: np.ndarray, labels: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """Return each node's kind, numbered from 0. There are fewer than `count` if codes repeat.

    `codes` and `labels` are the nodes'. No kind holds two classes.
    """
    graph, clusters = graph.within(labels), _overcluster(codes, labels, count, seed)
    while True:
        for _ in range(2):
            settled = np.unique(memberships(graph, clusters).argmax(axis=1), return_inverse=True)[1]
            clusters = settled if settled.max() >= min(count - 1, clusters.max()) else clusters
        if clusters.max() < count:
            return clusters
        target = max(count, int(_KEPT_A_ROUND * (clusters.max() + 1)))
        clusters = _agglomerate(graph, codes, labels, clusters, target, count)


def memberships(graph: Graph, clusters: np.ndarray, count: int | None = None) -> np.ndarray:
    """Return how much each node belongs to each cluster, (nodes, clusters).

    That is where short walks from the node end, with large clusters counting for a little less.
    """
    # A node of cluster -1 is in none.
    members = clusters[:, None] == np.arange(count or clusters.max() + 1)
    ends = graph.diffuse(members.astype(np.float32), _STEPS)
    return ends / np.sqrt(ends.mean(axis=0) + 1e-12)


def _overcluster(codes: np.ndarray, labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    wanted = max(
        2 * count, min(_CLUSTERS_A_KIND * count, _MOST_CLUSTERS, len(codes) / _NODES_A_CLUSTER)
    )
    clusters = np.full(len(codes), -1)
    for label in np.unique(labels):
        own = codes[labels == label]
        pieces = min(max(2, round(wanted * len(own) / len(codes))), len(np.unique(own, axis=0)))
        means = KMeans(pieces, n_init=1, max_iter=20, random_state=seed).fit(own)
        clusters[labels == label] = clusters.max() + 1 + means.labels_
    return np.unique(clusters, return_inverse=True)[1]


def _agglomerate(
    graph: Graph,
    codes: np.ndarray,
    labels: np.ndarray,
    clusters: np.ndarray,
    target: int,
    count: int,
) -> np.ndarray:
    """Join the two clusters with the most edges between, for their size, down to `target`."""
    members = sparse.csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
    between, sizes = (members @ graph.edges @ members.T).toarray(), members.sum(axis=1)
    centres, classes = members @ codes / sizes[:, None], np.round(members @ labels / sizes)
    # Clusters with no edge between them join last, the nearest first.
    nearness = 1e-12 / (1 + cdist(centres, centres))
    may_join = (classes[:, None] == classes) & ~np.eye(len(sizes), dtype=bool)
    least = (
        _LEAST_SHARE * np.bincount(labels)[classes.astype(int)] / (count - len(set(classes)) + 1)
    )
    owner = np.arange(len(sizes))
    for _ in range(len(sizes) - target):
        is_outlier = may_join.any(axis=1) & (sizes < least) & (target == count)
        candidates = may_join & is_outlier[:, None] if is_outlier.any() else may_join
        scores = np.where(candidates, between / np.outer(sizes, sizes) + nearness, -1)
        gone, kept = np.unravel_index(scores.argmax(), scores.shape)
        between[kept] += between[gone]
        between[:, kept] += between[:, gone]
        sizes[kept] += sizes[gone]
        may_join[gone], may_join[:, gone], owner[owner == gone] = False, False, kept
    return np.unique(owner[clusters], return_inverse=True)[1]
