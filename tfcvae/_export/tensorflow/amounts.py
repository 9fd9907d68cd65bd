"""The SavedModel of an amount. It must answer as `AmountCard.predict` does.

Points of opposite signs may all but cancel, so they are added in float64.
"""

from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tfcvae._data import Schema
from tfcvae._data.names import identifiers
from tfcvae._export.tensorflow.card_layer import CardLayer
from tfcvae._export.tensorflow.cards import ServedCards
from tfcvae._export.tensorflow.modalities.cells import parse_numbers
from tfcvae._export.tensorflow.novelty import novelty_output
from tfcvae._export.tensorflow.reasons import ColumnReasons
from tfcvae._export.tensorflow.saved_model import serving_of, traced, write_archive
from tfcvae._export.tensorflow.serving import Answer, Entrance, Outputs, Tensors
from tfcvae._losses.links import LARGEST_LOG
from tfcvae._model.amount_card import AmountCard
from tfcvae._model.cards.flat_tables import flat_tables
from tfcvae._novelty.ranking import Novelty


def export_amount_model(model: AmountCard, folder: Path, schema: Schema, novelty: Novelty) -> None:
    """Each signature takes the inputs that a classifier's does, and then any exposure."""
    serving, cards = serving_of(None, schema), ServedCards(model.cards)
    layer, reasons = (
        CardLayer.holding(flat_tables(model.with_spread, "float64")),
        ColumnReasons(schema, cards),
    )
    archive = keras.export.ExportArchive()
    for resource in (layer, reasons.layer, *serving.resources):
        archive.track(resource)
    further = (reasons.by_size, novelty_output(schema, novelty))
    endpoints = {name: (entrance, further) for name, entrance in serving.entrances.items()}
    endpoints["serving_fast"] = serving.entrances["serving_default"], ()  # type: ignore[assignment]
    exposure = _exposure_input(schema, serving.entrances["serving_default"])
    for name, (entrance, outputs) in endpoints.items():
        dtype = tf.string if name == "serving_strings" else tf.float32
        specs = [*entrance[1], *(tf.TensorSpec((None,), dtype, each) for each in exposure)]
        signature = partial(_answer, model, layer, cards, entrance, outputs)
        archive.add_endpoint(name, traced(lambda *given, own=signature: own(given), specs), specs)
    write_archive(archive, folder, may_leave_gpu=True, never_blank=exposure)


def _exposure_input(schema: Schema, entrance: Entrance) -> list[str]:
    """Return the name of the exposure's input, if there is one."""
    if schema.options.exposure is None:
        return []
    return identifiers([*(spec.name for spec in entrance[1]), schema.options.exposure])[-1:]


def _answer(
    model: AmountCard,
    layer: CardLayer,
    cards: ServedCards,
    entrance: Entrance,
    outputs: tuple[Outputs, ...],
    given: tuple[tf.Tensor, ...],
) -> Tensors:
    prepare, specs = entrance
    inputs, exposure = given[: len(specs)], given[len(specs) :]
    x = prepare(*inputs)
    totals = layer.totals(x)
    found = _amounts(model, totals, *map(_checked, exposure))
    ones = tf.ones_like(totals[:, 0], tf.int64)
    answer = Answer(
        model=None,
        cards=cards,
        tree=model.tree,
        inputs=inputs,
        x=x,
        extras={},
        position=0 * ones,
        labels=ones,  # The card speaks for its right side, which is a larger amount.
        probabilities=tf.ones_like(totals[:, :1], tf.float32),
        totals=totals[:, :1],
    )
    found |= {name: value for each in outputs for name, value in each(answer).items()}
    if model.multiplies and outputs:
        found["reason_factors"] = tf.exp(found["reason_points"])
    return found


def _checked(exposure: tf.Tensor) -> tf.Tensor:
    if exposure.dtype == tf.string:
        exposure = parse_numbers(exposure[None], ["The exposure"])[0]
    is_fit = tf.reduce_all(tf.math.is_finite(exposure) & (exposure >= 0))
    with tf.control_dependencies([tf.Assert(is_fit, ["Each exposure must be at least 0."])]):
        return tf.cast(tf.identity(exposure), tf.float64)


def _amounts(model: AmountCard, totals: tf.Tensor, exposure: tf.Tensor | None = None) -> Tensors:
    amount, unit, intervals = totals[:, 0], tf.exp(totals[:, 1]), model.intervals
    if model.multiplies:
        amount = tf.exp(tf.clip_by_value(amount, -LARGEST_LOG, LARGEST_LOG))
    elif model.is_floored:
        amount = tf.maximum(amount, 0)
    amount = amount if exposure is None else amount * exposure
    unit = unit * amount if model.multiplies else unit
    # These ramps are the twin of `np.interp`. The last is flat, so that there is always one.
    risen = (amount[:, None] - intervals.knots) / np.append(np.diff(intervals.knots), 1)
    ramps = tf.clip_by_value(risen, 0, 1)
    low, high = (
        amount + unit * (reach[0] + tf.reduce_sum(ramps * np.append(np.diff(reach), 0), axis=1))
        for reach in (intervals.below, intervals.above)
    )
    low = tf.maximum(low, 0) if intervals.has_floor else low
    return {"prediction": amount, "low": low, "high": high}
