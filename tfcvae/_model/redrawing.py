"""Redraw real images with the decoder's second stage, a flow that is conditioned on a node."""

import numpy as np

from tfcvae._model.trees.axis import Tree

# Training draws each time's log odds from a Gaussian with this standard deviation.
TIME_SPREAD = 1.4


def node_shares(tree: Tree) -> np.ndarray:
    """Return each node as the flow takes it: its classes, in equal shares, (nodes, classes)."""
    holds = tree.below @ np.eye(tree.num_classes)[tree.label[tree.leaves]] > 0
    return np.float32(holds / holds.sum(axis=1, keepdims=True))
