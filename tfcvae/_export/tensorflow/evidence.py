"""Evidence maps in the served graph: the twin of `_model/evidence.py`."""

import numpy as np
import tensorflow as tf

from tfcvae._export.tensorflow.modalities.images import upright_sizes
from tfcvae._export.tensorflow.modalities.parts import REGIONS
from tfcvae._export.tensorflow.serving import Answer, Tensors
from tfcvae._model.cards.comparison import LEFT, RIGHT, sides_of
from tfcvae._model.evidence import REACH


def evidence_outputs(answer: Answer) -> Tensors:
    """Give the cells' points for the class, and toward the right of each split on the path."""
    model, tree = answer.model, answer.tree
    assert model is not None
    points = model.cell_points(answer.x)
    totals, own = tf.reduce_sum(points, axis=(1, 2)), tf.one_hot(answer.labels, tree.num_classes)
    rivals = tf.argmax(tf.where(own > 0, -np.inf, totals), axis=1)
    factors = own - tf.one_hot(rivals, tree.num_classes)

    sides = np.zeros((len(tree.leaves), tree.depth, tree.num_classes), np.float32)
    for path, leaf in zip(sides, tree.leaves, strict=True):
        splits = tree.path(leaf)[:-1]
        path[: len(splits)] = sides_of(tree)[tree.dim[splits]]
    on_path = tf.gather(sides, answer.position)
    strongest = (
        tf.one_hot(tf.argmax(tf.where(on_path == side, totals[:, None], -1.0), 2), tree.num_classes)
        for side in (RIGHT, LEFT)
    )
    along_path = sum(strongest) * on_path
    shown = tf.einsum("rhwc,rc->rhw", points, factors * (1 - model.evidence.absences.value))
    return {
        "rather_than": tf.gather(tree.class_names, rivals),
        "evidence": tf.einsum("rhwc,rc->rhw", points, factors),
        "points": tf.einsum("rhwc,rdc->rdhw", points, along_path),
        **_regions(shown, upright_sizes(answer.inputs[0])),
    }


def _regions(heat: tf.Tensor, sizes: tf.Tensor) -> Tensors:
    """Find the strongest regions. Zeros fill a rank that has none."""
    grid = tuple(heat.shape[1:])
    cells = np.indices(grid).reshape(2, -1).T
    left, found, middles = tf.reshape(heat, [-1, len(cells)]), [], []
    for _ in range(REGIONS):
        middles.append(middle := tf.gather(cells, tf.argmax(left, axis=1)))
        is_near = tf.reduce_max(tf.abs(cells - middle[:, None]), axis=2) <= REACH
        found.append(tf.nn.relu(tf.reduce_sum(tf.where(is_near, left, 0.0), axis=1)))
        left = tf.where(is_near, 0.0, left)
    points, order = tf.math.top_k(tf.stack(found, axis=1), REGIONS)
    corner = tf.gather(tf.stack(middles, axis=1), order, batch_dims=1)[..., ::-1]
    limits = np.array(grid)[[1, 0, 1, 0]]
    edges = tf.minimum(tf.maximum(tf.concat([corner - REACH, corner + REACH + 1], 2), 0), limits)
    boxes = edges * tf.gather(sizes, [1, 0, 1, 0], axis=1)[:, None] // limits
    return {"regions": boxes * tf.cast(points > 0, tf.int64)[..., None], "region_points": points}
