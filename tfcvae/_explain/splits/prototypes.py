"""Describe each kind or cluster by its typical members, and by what sets it apart."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tfcvae._explain.explainer import Batch, Explainer
from tfcvae._explain.results import Contrast, Record

_MOST_LEAVES = 60


@dataclass(frozen=True, kw_only=True, eq=False)
class Prototypes:
    """A kind is set against the other kinds of its class, and a cluster against all the others.

    In `contrasts` the others are on the left. `means` holds their mean tensor, and then its own.
    """

    leaf: int
    share: float  # its share of its class's rows, or of all rows for a cluster
    ids: list[str]
    members: list[Record]  # those nearest to the leaf's mean code, with rows of other classes last
    contrasts: tuple[Contrast, ...]
    means: np.ndarray


def prototypes(explainer: Explainer, batch: Batch, count: int) -> Iterator[Prototypes]:
    """Describe each leaf that some of the rows reach, unless it is its class's only one."""
    tree, schema, rows = explainer.tree, explainer.schema, batch.rows
    leaves, codes = batch.decided.leaves, batch.decided.values
    labels = np.full(len(rows), -1) if rows.labels is None else schema.encode_labels(rows.labels)
    is_mistake = (labels >= 0) & (labels != tree.label[leaves])
    for leaf in tree.leaves[:_MOST_LEAVES].tolist():
        is_peer = (tree.label[leaves] == tree.label[leaf]) | schema.clusters
        own, others = np.flatnonzero(leaves == leaf), np.flatnonzero(is_peer & (leaves != leaf))
        if not (len(own) and len(others)):
            continue
        away = np.linalg.norm(codes[own] - explainer.reference.node_codes[leaf], axis=1)
        nearest = own[np.lexsort((away, is_mistake[own]))]
        typical = rows.take(nearest[:count])
        yield Prototypes(
            leaf=leaf,
            share=len(own) / is_peer.sum(),
            ids=list(typical.ids),
            members=list(explainer.records(typical)),
            contrasts=explainer.contrasts(schema, rows, batch.x, others, own),
            means=np.stack([batch.x[side].mean(axis=0) for side in (others, own)]),
        )
