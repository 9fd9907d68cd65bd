"""Photos served through their parts: the twin of `_scorecard/parts.py` and `regions.py`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf

from tfcvae._cvae.export.frames import judged
from tfcvae._cvae.export.images import entrances, upright_sizes
from tfcvae._cvae.export.serving import Answer, Serving, Tensors
from tfcvae._data import Schema
from tfcvae._scorecard.parts import STRONGEST, Parts
from tfcvae._scorecard.regions import REACH, lines, lines_toward_leaves
from tfcvae._scorecard.scorecards import Scorecards

if TYPE_CHECKING:
    from tfcvae._cvae.encoders.pretrained import Pretrained

REGIONS = 4


def serving(schema: Schema) -> Serving:
    network = schema.extractor.network
    seen = partial(_seen, network, schema.extractor.parts)
    return Serving(
        entrances(schema.shape, schema.options.pixel_range, judged(schema, seen)),
        [network],
        decode=lambda expected: {"features": expected[:, len(schema.parts) :]},
        outputs=[partial(_regions, schema), _points],
    )


def _seen(network: "Pretrained", parts: Parts, images: tf.Tensor) -> tuple[tf.Tensor, Tensors]:
    pooled, patches = network.features(images)
    flat = tf.reshape(tf.cast(patches, tf.float32), [-1, parts.side**2, len(parts.centre)])
    directions = tf.math.l2_normalize(flat - parts.centre, axis=2, epsilon=1e-24)
    likeness = tf.transpose(directions @ parts.vectors.T, [0, 2, 1])
    best, places = tf.math.top_k(likeness, min(STRONGEST, parts.side**2))
    presence = tf.clip_by_value(tf.reduce_mean(best, axis=2), 0, 1)
    return tf.concat([presence, network.standardised(pooled)], 1), {"patches": places[..., 0]}


def _cards(answer: Answer) -> Scorecards:
    assert answer.predictor is not None
    assert answer.predictor.scorecards is not None
    return answer.predictor.scorecards


def _regions(schema: Schema, answer: Answer) -> Tensors:
    """The parts whose presence speaks most for the leaf. "", with zeros, fills a row."""
    count, side = len(schema.parts), schema.extractor.parts.side
    toward = np.float32(lines_toward_leaves(_cards(answer), answer.tree))
    absent, slopes = tf.unstack(tf.gather(toward, answer.position), axis=1)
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


def _points(answer: Answer) -> Tensors:
    """(batch, depth, terms): at each split on the path, the base and then its card's parts."""
    cards, tree = _cards(answer), answer.tree
    by_split, most = cards.splits(tree), max(len(card.terms) for card in cards.cards)
    columns = np.zeros((len(tree.leaves), tree.depth, 1 + most), np.int64)
    absent, slopes = np.zeros((2, *columns.shape), np.float32)
    for position, leaf in enumerate(tree.leaves):
        for level, node in enumerate(tree.path(leaf)):
            if card := by_split.get(int(node)):
                own = [term.columns[0] for term in card.terms]
                at = position, level, slice(1, 1 + len(own))
                absent[position, level, 0], columns[at] = card.base, own
                absent[at], slopes[at] = lines(card, len(cards.names))[:, own]
    of_row = partial(tf.gather, indices=answer.position)
    presence = tf.gather(answer.x, of_row(columns), batch_dims=1)
    return {"points": of_row(absent) + of_row(slopes) * presence}
