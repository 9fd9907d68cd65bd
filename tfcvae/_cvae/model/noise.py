"""Make random numbers that are a pure function of the seed, the step and the row.

A resumed run therefore repeats itself, and a batch gets the same noise however it is shared among
replicas. An integer hash also fuses under XLA, where TensorFlow's generators are slow on a CPU.
"""

import enum
import math

import tensorflow as tf


class Stream(enum.IntEnum):
    """Each use of noise has a stream, so that no two are correlated."""

    CODE = 1
    INPUT_DROPOUT = 2
    FEATURE_DROPOUT = 3
    WARP = 4
    TURN = 5


def _hash(bits: tf.Tensor) -> tf.Tensor:
    """Apply MurmurHash3's 32-bit finaliser."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        shifted = tf.bitwise.right_shift(bits, tf.constant(shift, tf.uint32))
        bits = tf.bitwise.bitwise_xor(bits, shifted) * tf.constant(factor, tf.uint32)
    return bits


def _derive(key: tf.Tensor, index: tf.Tensor | int) -> tf.Tensor:
    golden_ratio = tf.constant(0x9E3779B9, tf.uint32)
    return _hash(key + tf.cast(index, tf.uint32) * golden_ratio)


def row_keys(seed: int, step: tf.Tensor | int, rows: tf.Tensor) -> tf.Tensor:
    """Return a uint32 key for each of the row numbers `rows`."""
    key = _hash(tf.constant((seed + 1) % 2**32, tf.uint32))
    return _derive(_derive(key, step), rows)


def uniform(keys: tf.Tensor, stream: Stream, width: int) -> tf.Tensor:
    """Return (rows, width) numbers strictly between 0 and 1."""
    bits = _derive(_derive(keys, int(stream))[:, None], tf.range(width))
    top = tf.cast(tf.bitwise.right_shift(bits, tf.constant(9, tf.uint32)), tf.int32)
    return (tf.cast(top, tf.float32) + 0.5) / 2**23


def dropout(x: tf.Tensor, rate: float, keys: tf.Tensor, stream: Stream) -> tf.Tensor:
    if not rate:
        return x
    kept = tf.reshape(uniform(keys, stream, math.prod(x.shape[1:])), tf.shape(x)) >= rate
    return x * tf.cast(kept, x.dtype) / (1 - rate)
