"""Open a table's file, or the one that is compressed or zipped in it."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import IO

from tfcvae._data.damage import reading
from tfcvae._data.limits import MAX_TABLE_BYTES, check_table_size

_PACKERS: dict[bytes, ModuleType] = {b"\x1f\x8b": gzip, b"BZh[1-9]1AY": bz2, b"\xfd7zXZ": lzma}


@dataclass(frozen=True)
class Unpacked:
    name: str
    open: Callable[[], IO[bytes]]
    is_packed: bool = True

    def starts_with(self, *marks: bytes) -> bool:
        with reading("a table"), self.open() as stream:
            return stream.read(8).startswith(marks)

    def check_size(self) -> None:
        """Measure without keeping, so that too large a file never fills the memory."""
        with reading("a table"), self.open() as stream:
            end = (MAX_TABLE_BYTES + 1, io.SEEK_SET) if self.is_packed else (0, io.SEEK_END)
            check_table_size(stream.seek(*end))

    def read(self) -> bytes:
        self.check_size()
        with reading("a table"), self.open() as stream:
            return stream.read()


def unpacked(path: Path) -> Unpacked:
    with reading("a table"):
        piped = None if path.is_file() else path.read_bytes()  # A pipe can be read only once.

        def source() -> Path | io.BytesIO:
            return path if piped is None else io.BytesIO(piped)

        def opener() -> IO[bytes]:
            return path.open("rb") if piped is None else io.BytesIO(piped)

        with opener() as stream:
            start = stream.read(8)
        for magic, packer in _PACKERS.items():
            if re.match(magic, start):
                name = re.sub(r"(?i)\.(gz|bz2|xz)$", "", path.name)
                return Unpacked(name, partial(lambda packer: packer.open(source()), packer))
        if start.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(source()) as archive:
                names = [name for name in archive.namelist() if not re.search("/$|__MACOSX", name)]
                if len(names) == 1:
                    return Unpacked(names[0], lambda: zipfile.ZipFile(source()).open(names[0]))
                check_table_size(sum(member.file_size for member in archive.infolist()))
    return Unpacked(path.name, opener, is_packed=False)
