"""What a PNG or JPEG file says of itself, in TensorFlow ops. Its decoders don't tell."""

import tensorflow as tf

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ORIENTATION_TAG, _ENTRY_BYTES = 0x0112, 12


def after(data: tf.Tensor, mark: bytes) -> tf.Tensor:
    """The bytes that follow the first `mark`; none if it is absent."""
    return tf.concat([_parted(data, mark), [b""]], 0)[1]


def before(data: tf.Tensor, mark: bytes) -> tf.Tensor:
    return _parted(data, mark)[0]


def _parted(data: tf.Tensor, mark: bytes) -> tf.Tensor:
    return tf.raw_ops.StringSplitV2(input=[data], sep=mark, maxsplit=1).values


def byte_values(data: tf.Tensor, start: tf.Tensor | int, count: tf.Tensor | int) -> tf.Tensor:
    """`count` bytes as int64, with zeros beyond the end."""
    start = tf.cast(tf.minimum(tf.cast(start, tf.int64), _length(data)), tf.int32)
    part = tf.strings.substr(data, start, tf.cast(count, tf.int32))
    values = tf.cast(tf.io.decode_raw(part, tf.uint8), tf.int64)
    return tf.pad(values, [[0, tf.cast(count, tf.int32) - tf.size(values)]])


def _length(data: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.strings.length(data), tf.int64)


def integer(values: tf.Tensor, is_big_endian: tf.Tensor | bool = True) -> tf.Tensor:
    """The number that the bytes of the last axis spell."""
    places = tf.bitwise.left_shift(
        tf.constant(1, tf.int64), 8 * tf.range(tf.shape(values, tf.int64)[-1])
    )
    return tf.reduce_sum(values * tf.where(is_big_endian, places[::-1], places), axis=-1)


def orientation(file: tf.Tensor) -> tf.Tensor:
    """EXIF's number from 1 to 8, or XMP's where EXIF has none, as Pillow takes it. 0 if absent."""
    exif = tf.cond(
        tf.io.is_jpeg(file), lambda: after(file, b"Exif\0\0"), lambda: after(file, b"eXIf")
    )
    start = tf.strings.substr(exif, 0, 4)
    is_big = start == b"MM\0*"
    offset = integer(byte_values(exif, 4, 4), is_big)
    count = tf.where(is_big | (start == b"II*\0"), integer(byte_values(exif, offset, 2), is_big), 0)
    entries = tf.reshape(byte_values(exif, offset + 2, count * _ENTRY_BYTES), [-1, _ENTRY_BYTES])
    is_it = integer(entries[:, :2], is_big) == _ORIENTATION_TAG
    # The value is one small number in four bytes, whatever its type.
    in_exif = tf.reduce_sum(entries[:, 8:], axis=1)[is_it]
    in_xmp = [
        byte_values(after(file, b"tiff:Orientation" + mark), 0, 1) - ord("0")
        for mark in (b'="', b">")
    ]
    return tf.concat([in_exif, tf.maximum(tf.maximum(*in_xmp), 0)], 0)[0]
