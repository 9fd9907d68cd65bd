"""Write a file whole or not at all, and say why where it can't be written."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from tfcvae._errors import InputError, printable

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A pipe, a device or a link is written through, since a rename would replace it."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        with path.open("wb") as stream:
            yield stream
        return
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def final_name(name: str) -> str:
    """The name that a file would have had, if `atomic_write` was killed while it wrote it."""
    return re.sub(r"^\.(.+)\.\d+\.partial$", r"\1", name)


@contextlib.contextmanager
def writing(path: Path | str, *, if_full: str = "Free some space.") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = if_full if error.errno in _FULL else "Choose another place."
        reason = error.strerror or printable(error)
        raise InputError(f"{printable(path)} can't be written: {reason}. {remedy}") from error


@contextlib.contextmanager
def without_standard_error() -> Iterator[None]:
    """For compiled libraries that announce themselves whatever their log level."""
    kept, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(nowhere)
