"""What each kind or cluster is like: its typical members, and what sets it apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tfcvae._data import Rows
from tfcvae._explain.contrasts import find_contrasts
from tfcvae._explain.editing import records
from tfcvae._explain.results import Contrast
from tfcvae._explain.subject import Subject

_IMAGES, _ROWS, _MOST_LEAVES = 8, 3, 60


@dataclass(frozen=True, kw_only=True, eq=False)
class Portrait:
    """A kind is set against the other kinds of its class, and a cluster against all the others.

    In `contrasts` the others are on the left. `mean_images` holds theirs, and then its own.
    """

    leaf: int
    share: float  # among them all
    ids: list[str]
    members: list[Any]  # those nearest to the leaf's mean code, with rows of other classes last
    contrasts: tuple[Contrast, ...] = ()
    mean_images: np.ndarray | None = None


def portraits(subject: Subject, rows: Rows, codes: np.ndarray) -> list[Portrait]:
    """For each leaf that some of `rows` reach, unless it is its class's only one."""
    tree, schema, found = subject.tree, subject.schema, []
    if not (tree.has_kinds or schema.clusters):
        return []
    leaves, x = tree.apply(codes), subject.tensor(rows)
    labels = np.full(len(rows), -1) if rows.labels is None else schema.encode_labels(rows.labels)
    is_mistake = (labels >= 0) & (labels != tree.label[leaves])
    for leaf in tree.leaves[:_MOST_LEAVES].tolist():
        is_peer = (tree.label[leaves] == tree.label[leaf]) | schema.clusters
        own, others = np.flatnonzero(leaves == leaf), np.flatnonzero(is_peer & (leaves != leaf))
        if not (len(own) and len(others)):
            continue
        away = np.linalg.norm(codes[own] - subject.reference.node_codes[leaf], axis=1)
        nearest = own[np.lexsort((away, is_mistake[own]))]
        typical = rows.take(nearest[: _IMAGES if schema.kind == "images" else _ROWS])
        apart: dict[str, Any] = {}
        if schema.has_pixels:
            means = [x[side].mean(axis=0) for side in (others, own)]
            apart["mean_images"] = np.reshape(means, (2, *schema.shape))
        elif not schema.backbone:
            apart["contrasts"] = find_contrasts(schema, rows.inputs, x, others, own)
        share, members = len(own) / is_peer.sum(), records(schema, typical.inputs)
        found.append(Portrait(leaf=leaf, share=share, ids=[*typical.ids], members=members, **apart))
    return found
