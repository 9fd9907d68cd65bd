"""Build a graph of nearest neighbours among codes, and spread labels along it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

_NEIGHBOURS = 10
_LEAST_STEPS, _MOST_STEPS = 5, 100


@dataclass(frozen=True)
class Graph:
    """The graph's nodes are some of the rows. Every row is tied to its nearest nodes."""

    nodes: np.ndarray  # their row numbers
    ties: sparse.csr_array  # (rows, nodes), each row summing to 1
    edges: sparse.csr_array  # (nodes, nodes), symmetric

    @classmethod
    def of(cls, codes: np.ndarray, nodes: np.ndarray) -> Self:
        count = min(_NEIGHBOURS + 1, len(nodes))
        search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(codes[nodes])
        distances, nearest = search.kneighbors(codes)
        # Each row has its own scale, so that dense and sparse regions are tied alike.
        weights = np.exp(-2 * np.square(distances / (distances[:, -1:] + 1e-12)))
        weights /= weights.sum(axis=1, keepdims=True)
        entries = weights.ravel(), nearest.ravel(), count * np.arange(len(codes) + 1)
        ties = sparse.csr_array(entries, (len(codes), len(nodes)))
        return cls(nodes, ties, sparse.csr_array(ties[nodes] + ties[nodes].T))

    def within(self, groups: np.ndarray) -> Self:
        """Drop the edges between nodes of different `groups`. Each node keeps a faint self-loop."""
        edges = self.edges.tocoo()
        edges.data = edges.data * (groups[edges.row] == groups[edges.col])
        return replace(self, edges=edges.tocsr() + 1e-6 * sparse.eye_array(len(groups)))

    def diffuse(self, values: np.ndarray, steps: int, source: np.ndarray | int = 0) -> np.ndarray:
        """Diffuse `values`, (nodes, columns).

        In each step, a node adds `source` to its neighbours' weighted sum, and divides by its
        degree.
        """
        degrees = self.edges.sum(axis=1)[:, None]
        for _ in range(steps):
            values = (self.edges @ values + source) / degrees
        return values


def spread_labels(graph: Graph, labels: np.ndarray, num_classes: int) -> np.ndarray:
    """Score each row for each class, by Poisson learning (Calder and others, 2020).

    Each labelled node is a source of its class and a sink of the others. Unlike in plain label
    propagation, the scores then don't flatten out where labels are very few. A row's top
    score is 1 on average, so that those of different graphs can be added.
    """
    known = np.flatnonzero(labels[graph.nodes] >= 0)
    source = np.zeros((len(graph.nodes), num_classes), np.float32)
    source[known, labels[graph.nodes[known]]] = 1
    source[known] -= source[known].mean(axis=0)
    # The scarcer the labels, the farther they have to go.
    steps = int(np.clip(len(graph.nodes) / len(known), _LEAST_STEPS, _MOST_STEPS))
    scores = graph.ties @ graph.diffuse(np.zeros_like(source), steps, source)
    return scores / (scores.max(axis=1).mean() + 1e-12)


def surest(scores: np.ndarray, share: float) -> np.ndarray:
    """Return each row's best column, or -1 where the row isn't among the surest.

    The surest are the `share` of each column's rows whose best score leads the second by most.
    """
    best, (second, first) = scores.argmax(axis=1), np.partition(scores, -2, axis=1)[:, -2:].T
    lead, chosen = first - second, np.full(len(scores), -1)
    for column in np.unique(best):
        rows = np.flatnonzero(best == column)
        chosen[rows[(lead[rows] >= np.quantile(lead[rows], 1 - share)) & (lead[rows] > 0)]] = column
    return chosen
