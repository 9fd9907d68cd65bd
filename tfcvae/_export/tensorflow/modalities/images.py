"""Image files as the model's pixels, in TensorFlow ops: the twin of `_data/images/pictures.py`.

Each step rounds where Pillow does, since one grey level can change a class.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import tensorflow as tf

from tfcvae._data import Schema
from tfcvae._data.images.pictures import DRAFT
from tfcvae._data.images.pixel_scale import MOST_CLIPPED, Range, integer_range, levels
from tfcvae._data.limits import MAX_PIXELS
from tfcvae._export.tensorflow.modalities.frames import judged
from tfcvae._export.tensorflow.modalities.image_headers import (
    PNG_SIGNATURE,
    after,
    before,
    byte_values,
    integer,
    orientation,
)
from tfcvae._export.tensorflow.serving import Entered, Entrance, Serving

_LONGEST_SIDE = 65_535  # JPEG's own limit. Resizing takes memory in step with a side.
_ONE = 2.0**22  # in Pillow's fixed-point weights
_LUMA = (19_595, 38_470, 7_471)  # of 2**16
_GREY, _COLOUR, _WITH_ALPHA = 0, 2, 4  # PNG's colour types
_TURNED = (5, 6, 7, 8)  # the orientations that swap height and width


def serving(schema: Schema) -> Serving:
    options, then = schema.options, judged(schema, tf.identity)
    found = entrances(schema.shape, options.pixel_range, then, plain=options.plain_resizing)
    return replace(bare(schema.shape), entrances=found)


def bare(shape: tuple[int, ...], pixel_range: Range | None = None) -> Serving:
    return Serving(
        entrances(shape, pixel_range, tf.identity),
        decode=lambda expected: {"images": tf.saturate_cast(tf.round(255 * expected), tf.uint8)},
    )


def entrances(
    shape: tuple[int, ...],
    pixel_range: Range | None,
    then: Callable[[tf.Tensor], Entered],
    *,
    plain: bool = False,
) -> dict[str, Entrance]:
    """Pixels, and files where `shape` is an image's. `then` makes the model's tensor of pixels."""
    found: dict[str, Entrance] = {
        "serving_default": (then, [tf.TensorSpec((None, *shape), tf.uint8, "images")])
    }
    if len(shape) >= 2 and shape[2:] in ((), (1,), (3,)):
        found["serving_bytes"] = (
            lambda files: then(decoded_images(shape, files, pixel_range=pixel_range, plain=plain)),
            [tf.TensorSpec((None,), tf.string, "image_bytes")],
        )
    return found


def decoded_images(
    shape: tuple[int, ...],
    files: tf.Tensor,
    *,
    pixel_range: Range | None = None,
    plain: bool = False,
) -> tf.Tensor:
    """PNG or JPEG files of any size, as uint8 images of `shape`.

    `pixel_range` is the run's, and `plain` its `plain_resizing`.
    """

    def decode(file: tf.Tensor) -> tf.Tensor:
        pixels = tf.cond(
            tf.io.is_jpeg(file),
            lambda: _jpeg(file, _LONGEST_SIDE if plain else max(shape[:2])),
            lambda: _png(file, integer_range(pixel_range)),
        )
        pixels = _upright(tf.ensure_shape(pixels, (None, None, 3)), orientation(file))
        if plain:
            pixels = tf.cast(tf.round(tf.image.resize(pixels, shape[:2])), tf.uint8)
        else:
            pixels = _resized(pixels, *shape[:2])
        if shape[2:] != (3,):
            pixels = (tf.reduce_sum(tf.cast(pixels, tf.int32) * _LUMA, axis=2) + 2**15) // 2**16
        return tf.reshape(tf.cast(pixels, tf.uint8), shape)

    return tf.map_fn(decode, files, fn_output_signature=tf.TensorSpec(shape, tf.uint8))


def upright_sizes(given: tf.Tensor) -> tf.Tensor:
    """(batch, 2): the height and width of each image or file, as an entrance was given them."""
    if given.dtype != tf.string:
        return tf.tile([tf.shape(given, tf.int64)[1:3]], [tf.shape(given)[0], 1])

    def size_of(file: tf.Tensor) -> tf.Tensor:
        size = tf.cond(
            tf.io.is_jpeg(file),
            lambda: tf.image.extract_jpeg_shape(file, tf.int64)[:2],
            lambda: _png_size(file),
        )
        is_turned = tf.reduce_any(orientation(file) == tf.constant(_TURNED, tf.int64))
        return tf.where(is_turned, size[::-1], size)

    return tf.map_fn(size_of, given, fn_output_signature=tf.TensorSpec((2,), tf.int64))


def _png_size(file: tf.Tensor) -> tf.Tensor:
    return integer(tf.reshape(byte_values(file, 16, 8), [2, 4]))[::-1]


def _checked(value: tf.Tensor, holds: tf.Tensor, otherwise: str) -> tf.Tensor:
    with tf.control_dependencies([tf.Assert(holds, [f"image_bytes: {otherwise}"])]):
        return tf.identity(value)


def _within_limits(file: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    holds = (tf.reduce_max(size) <= _LONGEST_SIDE) & (tf.reduce_prod(size) <= MAX_PIXELS)
    return _checked(file, holds, f"the limit is {MAX_PIXELS:,} pixels, {_LONGEST_SIDE:,} a side.")


def _jpeg(file: tf.Tensor, side: int) -> tf.Tensor:
    """Decoded at a half, a quarter or an eighth of its size where Pillow's `draft` would be."""
    shape = tf.image.extract_jpeg_shape(file, tf.int64)
    # Without Adobe's mark, the two decoders read inks as each other's negatives.
    is_clear = (shape[2] != 4) | (after(file, b"\xff\xee\0\x0eAdobe") != b"")
    file = _checked(_within_limits(file, shape[:2]), is_clear, "save this CMYK JPEG as RGB.")
    spare = tf.reduce_min(shape[:2]) // (DRAFT * side)
    decode = partial(tf.io.decode_jpeg, file, 3, dct_method="INTEGER_ACCURATE")
    halvings = tf.reduce_sum(tf.cast(spare >= (2, 4, 8), tf.int32))
    return tf.switch_case(halvings, [partial(decode, ratio=ratio) for ratio in (1, 2, 4, 8)])


def _png(file: tf.Tensor, scale: Range) -> tf.Tensor:
    is_png = tf.strings.substr(file, 0, len(PNG_SIGNATURE)) == PNG_SIGNATURE
    file = _checked(file, is_png, "send PNG or JPEG files.")
    file = _within_limits(file, _png_size(file))
    depth, kind = tf.unstack(byte_values(file, 24, 2), 2)
    transparency = after(before(file, b"IDAT"), b"tRNS")
    has_key = transparency != b""
    # At these depths the two decoders disagree on which colour is the transparent one.
    is_unclear = (kind == _GREY) & (depth > 1) & (depth < 8)
    is_unclear &= integer(byte_values(transparency, 0, 2)) != 0
    is_unclear |= (kind == _COLOUR) & (depth == 16) & has_key
    file = _checked(file, ~is_unclear, "save this PNG's transparency as an alpha channel.")
    # TensorFlow gives a PNG of under 8 bits a nearly transparent alpha, if asked for one.
    return tf.case(
        [
            ((kind == _GREY) & (depth == 16), lambda: _deep_grey(file, scale)),
            ((kind >= _WITH_ALPHA) | has_key, lambda: _on_white(tf.io.decode_png(file, 4))),
        ],
        default=lambda: tf.io.decode_png(file, 3),
    )


def _deep_grey(file: tf.Tensor, scale: Range) -> tf.Tensor:
    """`pixel_scale.eight_bit`, by a table of all 16-bit values."""
    values = tf.cast(tf.io.decode_png(file, 1, tf.uint16), tf.int32)
    table = np.rint(levels(np.arange(2**16, dtype=np.uint16), scale).clip(0, 255)).astype(np.uint8)
    low, high = map(float, scale)
    exact = tf.cast(values, tf.float64)
    clipped = tf.reduce_mean(tf.abs(exact - tf.clip_by_value(exact, low, high)))
    wanted = f"the model reads {low:g} as black and {high:g} as white in a 16-bit PNG."
    values = _checked(values, clipped <= MOST_CLIPPED * (high - low), wanted)
    return tf.tile(tf.gather(table, values), [1, 1, 3])


def _on_white(pixels: tf.Tensor) -> tf.Tensor:
    colour, alpha = tf.split(tf.cast(pixels, tf.int32), [3, 1], axis=2)
    return tf.cast((colour * alpha + 255 * (255 - alpha) + 127) // 255, tf.uint8)


def _upright(pixels: tf.Tensor, turn: tf.Tensor) -> tf.Tensor:
    def is_any(*turns: int) -> tf.Tensor:
        return tf.reduce_any(turn == tf.constant(turns, tf.int64))

    flips = tf.cast(tf.where([is_any(3, 4, 6, 7), is_any(2, 3, 7, 8)])[:, 0], tf.int32)
    flipped = tf.reverse(pixels, flips)
    return tf.cond(is_any(*_TURNED), lambda: tf.transpose(flipped, [1, 0, 2]), lambda: flipped)


def _resized(pixels: tf.Tensor, height: int, width: int) -> tf.Tensor:
    """Pillow's bilinear resize: an axis at a time, the height first where it has most to lose."""
    lost = tf.shape(pixels)[:2] - (height, width)
    return tf.cond(
        (lost[0] > 0) & (lost[0] > 2 * lost[1]),
        lambda: _resampled(_resampled(pixels, height, axis=0), width, axis=1),
        lambda: _resampled(_resampled(pixels, width, axis=1), height, axis=0),
    )


def _resampled(pixels: tf.Tensor, size: int, *, axis: int) -> tf.Tensor:
    """Whole weights times whole pixels, which float64 sums exactly."""
    length = tf.cast(tf.shape(pixels)[axis], tf.float64)
    step = length / size
    centres = (np.arange(size)[:, None] + 0.5) * step
    distances = (tf.range(length) - centres + 0.5) * (1 / tf.maximum(step, 1))  # (size, length)
    weights = tf.maximum(1 - tf.abs(distances), 0)
    weights = tf.floor(weights / tf.reduce_sum(weights, axis=1, keepdims=True) * _ONE + 0.5)
    sums = tf.einsum(("oh,hwc->owc", "ow,hwc->hoc")[axis], weights, tf.cast(pixels, tf.float64))
    return tf.saturate_cast(tf.floor(sums / _ONE + 0.5), tf.uint8)
