"""A table's ties in TensorFlow ops: the twin of `Ties.signs`."""

import numpy as np
import tensorflow as tf

from tfcvae._data.schema.columns.numbers import CLIP
from tfcvae._novelty.ties.orders import Orders
from tfcvae._novelty.ties.ties import Ties
from tfcvae._novelty.ties.values import FARTHEST, MISSING, STRIDE, Marks


def tie_signs(ties: Ties, flat: tf.Tensor) -> tf.Tensor:
    """float64 (batch, 4)."""
    reader, ranges, sums, holes, groups = (
        ties.reader,
        ties.ranges,
        ties.sums,
        ties.holes,
        ties.groups,
    )
    terms = tf.clip_by_value(tf.gather(flat, reader.place, axis=1), -FARTHEST, FARTHEST)
    values = tf.transpose(tf.math.segment_sum(tf.transpose(terms * reader.weight), reader.column))
    bins, _ = _find(ties.bins, values)

    beyond = tf.maximum((ranges.low - values) / ranges.unit, values - ranges.high)
    excess = tf.maximum(tf.where(values < MISSING / 2, beyond, 0), tf.gather(ranges.rarity, bins))
    residuals = depths = tf.zeros_like(excess)
    if len(sums.owner):
        below, share = _find(sums.knots, values)
        marks = tf.concat([below, tf.minimum(below + 1, len(sums.knots) - 1)], axis=1)
        both = _weighted_rows(sums.curves, marks, tf.concat([1 - share, share], axis=1))
        residuals, logs = tf.split(both, 2, axis=1)
        residuals = tf.abs(residuals) / tf.exp(tf.clip_by_value(logs, *sums.log_units))
    if len(holes.first):
        first, second = (tf.gather(bins, side, axis=1) for side in (holes.first, holes.second))
        depths = tf.gather(holes.depth, first * holes.width + second + holes.offset)
    if len(ties.orders.lesser):
        depths = tf.concat([depths, _order_depths(ties.orders, values)], axis=1)
    joint = _weighted_rows(groups.log_chances, bins, tf.ones_like(bins, tf.float64))
    surprise = -tf.reduce_logsumexp(joint + groups.log_shares, axis=1)
    worst = [
        tf.cast(tf.reduce_max(each, axis=1), tf.float64) for each in (excess, residuals, depths)
    ]
    return tf.stack([*worst, surprise], axis=1)


def _order_depths(orders: Orders, values: tf.Tensor) -> tf.Tensor:
    """`Orders.depths`."""
    lesser, greater = (
        tf.cast(tf.gather(values, side, axis=1), tf.float64)
        for side in (orders.lesser, orders.greater)
    )
    are_known = (lesser > -CLIP) & (lesser < MISSING / 2) & (greater < CLIP)
    are_broken = are_known & (lesser * orders.scales[0] - greater * orders.scales[1] > orders.slack)
    return tf.cast(are_broken, tf.float32) * orders.depth.astype(np.float32)


def upper_bounds(ordered: np.ndarray, values: tf.Tensor) -> tf.Tensor:
    """`np.searchsorted(ordered, values, side="right")`."""
    places = tf.raw_ops.UpperBound(
        sorted_inputs=ordered[None], values=tf.reshape(values, (1, -1)), out_type=tf.int64
    )
    return tf.reshape(places, tf.shape(values))


def _find(marks: Marks, values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """`Marks.find`, for the values of all columns."""
    own = tf.cast(tf.gather(values, marks.columns, axis=1), tf.float64)
    keys = tf.maximum(own + STRIDE * np.arange(len(marks.columns)), marks.keys[marks.starts[:-1]])
    below = tf.maximum(upper_bounds(marks.keys, keys) - 1, 0)
    return below, (keys - tf.gather(marks.keys, below)) * tf.gather(marks.inverse_gaps, below)


def _weighted_rows(table: np.ndarray, marks: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """(batch, the table's width): each row's sum of the table's rows at its `marks`."""
    batch, count = tf.unstack(tf.shape(marks, tf.int64))
    places = tf.stack([tf.range(batch * count) // count, tf.reshape(marks, [-1])], axis=1)
    matrix = tf.SparseTensor(places, tf.reshape(weights, [-1]), [batch, len(table)])
    return tf.ensure_shape(tf.sparse.sparse_dense_matmul(matrix, table), (None, table.shape[1]))
