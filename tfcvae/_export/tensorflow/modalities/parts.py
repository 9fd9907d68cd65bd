"""Photos served through their parts: the twin of `_data/images/parts.py` and `regions.py`."""

from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np
import tensorflow as tf

from tfcvae._data import Schema
from tfcvae._data.images.parts import STRONGEST, Parts
from tfcvae._export.tensorflow.cards import ServedCards
from tfcvae._export.tensorflow.modalities.frames import judged
from tfcvae._export.tensorflow.modalities.images import entrances, upright_sizes
from tfcvae._export.tensorflow.serving import Answer, Outputs, Serving, Tensors
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.cards.regions import REACH, lines

if TYPE_CHECKING:
    from tfcvae._pretrained.keras_backbone import Pretrained

REGIONS = 4
DIRECTIONS = "directions"  # This extra holds the patches, centred and of length 1.


def serving(schema: Schema) -> Serving:
    network = schema.extractor.network
    seen = partial(_seen, network, schema.extractor.parts)
    return Serving(
        entrances(schema.shape, schema.options.pixel_range, judged(schema, seen)),
        [network],
        decode=lambda expected: {"features": expected[:, len(schema.parts) :]},
        reasons=partial(_reasons, schema),
    )


def _seen(network: "Pretrained", parts: Parts, images: tf.Tensor) -> tuple[tf.Tensor, Tensors]:
    pooled, patches = network.features(images)
    flat = tf.reshape(tf.cast(patches, tf.float32), [-1, parts.side**2, len(parts.centre)])
    directions = tf.math.l2_normalize(flat - parts.centre, axis=2, epsilon=1e-24)
    likeness = tf.transpose(directions @ parts.vectors.T, [0, 2, 1])
    best, places = tf.math.top_k(likeness, min(STRONGEST, parts.side**2))
    presence = tf.clip_by_value(tf.reduce_mean(best, axis=2), 0, 1)
    extras = {"patches": places[..., 0], DIRECTIONS: directions}
    return tf.concat([presence, network.standardised(pooled)], 1), extras


def _reasons(schema: Schema, cards: ServedCards) -> tuple[Outputs, tuple[()]]:
    own = cast(ColumnCards, cards.cards)
    lined = lines(own).astype(np.float32)

    def reasons(answer: Answer) -> Tensors:
        points = _points(cards, own.bases.astype(np.float32), lined, answer)
        return {**_regions(schema, lined, answer), "points": points}

    return reasons, ()


def _regions(schema: Schema, lined: np.ndarray, answer: Answer) -> Tensors:
    """The parts whose presence speaks most for the class. "", with zeros, fills a row."""
    count, side = len(schema.parts), schema.extractor.parts.side
    absent, slopes = tf.unstack(tf.einsum("rc,cip->irp", answer.factors, lined))
    evidence = tf.nn.relu(tf.where(slopes > 0, absent + slopes * answer.x[:, :count], 0))
    points, parts = tf.math.top_k(tf.pad(evidence, [[0, 0], [0, REGIONS]]), REGIONS)
    parts = tf.minimum(parts, count - 1)
    patches = tf.cast(tf.gather(answer.extras["patches"], parts, batch_dims=1), tf.int64)
    down, across = patches // side, patches % side
    edges = tf.stack([across - REACH, down - REACH, across + REACH + 1, down + REACH + 1], axis=2)
    sizes = tf.gather(upright_sizes(answer.inputs[0]), [1, 0, 1, 0], axis=1)
    boxes = tf.clip_by_value(edges, 0, side) * sizes[:, None] // side
    names = tf.gather([schema.wording(name) for name in schema.parts], parts)
    return {
        "regions": boxes * tf.cast(points > 0, tf.int64)[..., None],
        "region_parts": tf.where(points > 0, names, ""),
        "region_points": points,
    }


def _points(cards: ServedCards, bases: np.ndarray, lined: np.ndarray, answer: Answer) -> tf.Tensor:
    """(batch, depth, 1 + parts): at each split on the path, the base and then each part."""
    factors = cards.along_path(answer.tree, answer.totals, answer.position)
    absent, slopes = tf.unstack(tf.einsum("rdc,cip->irdp", factors, lined))
    points = absent + slopes * answer.x[:, None, : lined.shape[2]]
    return tf.concat([tf.reduce_sum(factors * bases, axis=2, keepdims=True), points], axis=2)
