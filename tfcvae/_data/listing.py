"""List the files of a folder, a zip or a tar, and read them in place. Nothing is extracted."""

import io
import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from tfcvae._data.damage import reading
from tfcvae._data.limits import MAX_FILE_BYTES, MAX_FILES, MAX_UNPACKED_BYTES, gib
from tfcvae._errors import InputError

ARCHIVE = re.compile(r".*\.(zip|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))", re.IGNORECASE)
_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "icon\r"}


@dataclass(frozen=True)
class ListedFile:
    components: tuple[str, ...]  # They make up its path inside the source.
    open: Callable[[], IO[bytes]]


@contextmanager
def entries(source: Path) -> Iterator[list[ListedFile]]:
    """Give the files in the order that reads fastest, without an operating system's litter."""
    if source.is_dir():
        yield list(walk(source))
    elif not ARCHIVE.fullmatch(source.name):
        yield [ListedFile((source.name,), partial(_open_file, source))]
    elif source.suffix.lower() == ".zip":
        with reading("a zip archive"), zipfile.ZipFile(source) as archive:
            yield _zip_entries(archive)
    else:
        with reading("a tar archive"), tarfile.open(source, "r:*") as tar:
            yield _tar_entries(tar)


def walk(root: Path) -> Iterator[ListedFile]:
    count = 0
    for folder, folders, files in os.walk(root, followlinks=True, onerror=_raise):
        here = Path(folder)
        components = here.relative_to(root).parts
        above = {path.resolve() for path in (here, *here.parents)}
        folders[:] = sorted(
            name
            for name in folders
            # A link may form a loop.
            if not _is_litter(name) and (here / name).resolve() not in above
        )
        count += len(files) + 1
        _check(count, 0)
        for name in sorted(files):
            if not _is_litter(name):
                yield entry_in(root, (*components, name))


def entry_in(folder: Path, components: tuple[str, ...]) -> ListedFile:
    return ListedFile(components, partial(_open_file, folder.joinpath(*components)))


def _raise(error: OSError) -> None:
    raise InputError(f"The folder {error.filename!r} can't be read: {error.strerror}.")


def _open_file(path: Path) -> IO[bytes]:
    if not path.is_file():
        raise OSError("a broken link, or no ordinary file")
    return path.open("rb")


def _zip_entries(archive: zipfile.ZipFile) -> list[ListedFile]:
    members = archive.infolist()
    _check(len(members), sum(member.file_size for member in members))
    if any(member.flag_bits & 1 for member in members):
        raise InputError("It has a password. Unpack it, and give the folder.")
    return [
        ListedFile(components, partial(_in_memory, partial(archive.open, member), member.file_size))
        for member in members
        if not member.is_dir() and (components := _components(_zip_name(member)))
    ]


def _zip_name(member: zipfile.ZipInfo) -> str:
    # macOS writes UTF-8 names without setting the flag that says so.
    try:
        return member.filename.encode("utf-8" if member.flag_bits & 0x800 else "cp437").decode()
    except UnicodeError:
        return member.filename


def _tar_entries(tar: tarfile.TarFile) -> list[ListedFile]:
    found, size = [], 0
    for count, member in enumerate(tar, 1):
        size += member.size
        _check(count, size)
        if (member.isfile() or member.islnk() or member.issym()) and (
            components := _components(member.name)
        ):
            opener = partial(tar.extractfile, member)  # Links resolve inside the archive only.
            found.append(ListedFile(components, partial(_in_memory, opener, member.size)))
    # tarfile takes a cut or damaged header for the end, which is really two blocks of zeros.
    assert tar.fileobj is not None
    tar.fileobj.seek(tar.offset)
    tail = tar.fileobj.read(2**20)  # Reaching the end also verifies a gzip checksum.
    if not tail.startswith(bytes(tarfile.BLOCKSIZE)):
        raise EOFError("it ends early")
    return found


def _in_memory(opener: Callable[[], IO[bytes] | None], size: int) -> IO[bytes]:
    """Read a file into memory, as decoders seek back, which restarts a compressed stream."""
    if size > MAX_FILE_BYTES:
        raise ValueError(f"over the limit of {gib(MAX_FILE_BYTES)} for one file")
    stream = opener()
    return io.BytesIO(stream.read(size or MAX_FILE_BYTES) if stream else b"")


def _components(name: str) -> tuple[str, ...]:
    components = tuple(each for each in re.split(r"[/\\]", name) if each not in ("", ".", ".."))
    return () if any(map(_is_litter, components)) else components


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER


def _check(count: int, size: int) -> None:
    if count > MAX_FILES:
        raise InputError(f"It holds more files than the limit of {MAX_FILES:,}. Use a sample.")
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"Unpacked, it is over the limit of {gib(MAX_UNPACKED_BYTES)} for an archive. "
            "Unpack it, and give the folder."
        )
