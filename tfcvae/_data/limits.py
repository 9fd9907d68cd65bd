"""These constants limit what a source may hold. docs/data.md states each of them."""

from tfcvae._errors import InputError
from tfcvae._settings import model

MAX_COLUMNS = 20_000
MAX_LINE = 100_000_000  # This counts the characters in a line of a table's file.
MAX_CLASSES = model.MAX_CLASSES
MAX_PIXELS = 150_000_000  # This applies to one image file.
MIN_IMAGE_SIZE, MAX_IMAGE_SIZE = 4, 512  # These bound a side after resizing.
MAX_FILES = 2_000_000  # This applies to a folder or an archive.
MAX_UNPACKED_BYTES = 32 * 2**30  # This applies to an archive of images, which is never held whole.
MAX_FILE_BYTES = 2**30  # This applies to one image in an archive.
MAX_ARRAY_BYTES = 8 * 2**30  # This applies to an .npz or IDX file, and to resized images.
MAX_TABLE_BYTES = 2 * 2**30  # This applies to a table once it is unpacked.


def gib(size: int) -> str:
    return f"{size / 2**30:,.3g} GiB"


def check_table_size(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise InputError(
            f"Unpacked, it is over the limit of {gib(MAX_TABLE_BYTES)} for a table. "
            "Use a sample of its rows."
        )


def check_size(size: int, what: str) -> None:
    if size > MAX_ARRAY_BYTES:
        raise InputError(
            f"{what} would take {gib(size)} of memory, and the limit is {gib(MAX_ARRAY_BYTES)}. "
            "Use fewer rows, or a smaller --image-size for images."
        )
