"""Image files in the forms that people save, some of which Pillow can't write."""

import io
import struct
import zlib

import numpy as np
from PIL import Image


def encoded(image, format="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream.getvalue()


def png(values, depth, key=None):
    """Grey (h, w) or (h, w, c) at any depth. `key` is the transparent colour."""

    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    height, width = values.shape[:2]
    kind = 0 if values.ndim == 2 else {2: 4, 3: 2, 4: 6}[values.shape[2]]
    rows = b"".join(b"\0" + row.tobytes() for row in _packed(values, depth))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0))
    if key is not None:
        header += chunk(b"tRNS", np.array(key, ">u2").tobytes())
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def tiff(values, *, bits=None, compressed=False):
    """A grey TIFF of the array's type and byte order, or of 12 packed `bits`."""
    order = ">" if values.dtype.byteorder == ">" else "<"
    data = (_packed(values, bits) if bits else values).tobytes()
    data = zlib.compress(data) if compressed else data
    data += bytes(len(data) % 2)
    height, width = values.shape
    tags = {256: width, 257: height, 258: bits or 8 * values.itemsize, 259: 8 if compressed else 1}
    tags |= {262: 1, 273: 8, 278: height, 279: len(data), 339: "uif".index(values.dtype.kind) + 1}
    entries = [struct.pack(f"{order}HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items()]
    start = (b"MM\0*" if order == ">" else b"II*\0") + struct.pack(f"{order}I", 8 + len(data))
    return start + data + struct.pack(f"{order}H", len(tags)) + b"".join(entries) + bytes(4)


def _packed(values, depth):
    bits = values.astype(int)[..., None] >> np.arange(depth)[::-1] & 1
    return np.packbits(bits.reshape(len(values), -1), axis=1)


def turned(image, turn, format):
    exif = Image.Exif()
    exif[0x010F], exif[0x0112] = "maker", turn
    return encoded(image, format, exif=exif)


def scenes(count, side=48, seed=0):
    """uint8 colour photos from one rig: the same bright disc, each with spots of its own."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:side, :side] / side
    found = np.where(np.hypot(x - 0.5, y - 0.5) < 0.42, 170.0, 40.0)[..., None] * [1, 0.9, 0.6]
    found = np.tile(found, (count, 1, 1, 1))
    for scene in found:
        for left, top, size, shade in random.uniform(
            (0.2, 0.2, 0.03, 0), (0.8, 0.8, 0.09, 255), (9, 4)
        ):
            scene[np.hypot(x - left, y - top) < size] = shade
    return (found + random.normal(0, 1.5, found.shape)).clip(0, 255).astype(np.uint8)
