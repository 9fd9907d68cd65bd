"""Write a file whole or not at all, and say why where it can't be written."""

import contextlib
import errno
import os
import re
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

import filelock

from tfcvae._errors import InputError, printable

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_OPEN_STREAM = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")
_SCRATCH, _LOCK = ".partial-", "lock"
_SECONDS_TO_LOCK = 60
# A scratch folder holds only these names. Release 0.2's exports used "model".
_IN_SCRATCH = {_LOCK, "new", "old", "model"}
# Other programs take a file with one of these endings to be of that format.
_FORMATS = """
    .csv .tsv .tab .json .jsonl .ndjson .xml .yaml .yml .sql .htm .html .md .pdf .doc .docx .pptx
    .xls .xlsb .xlsm .xlsx .ods .numbers .parquet .pq .feather .arrow .orc .avro .arff
    .dta .sav .sas7bdat .xpt .rds .mat .db .sqlite .duckdb .npy .npz .h5 .hdf5 .pkl .pickle .joblib
    .keras .onnx .tflite .pb .py .ipynb .bmp .gif .heic .jpeg .jpg .png .svg .tif .tiff .webp
    .7z .bz2 .gz .tar .tgz .xz .zip .zst
""".split()  # noqa: SIM905


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Replace `path`, or the file that it links to, by one rename. It keeps its permissions.

    A pipe, a device or an open stream is written through, since a rename would replace it.
    """
    if _OPEN_STREAM.fullmatch(str(path)) or (path.exists() and not path.is_file()):
        with path.open("ab") as stream:
            yield stream
        return
    target = real_path(path)
    with scratch_folder(target.parent) as scratch:
        with (scratch / "new").open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        copy_permissions(target, scratch / "new")
        (scratch / "new").replace(target)


def real_path(path: str | Path) -> Path:
    """Return where a path leads. Unlike `Path.resolve`, this doesn't raise on a loop of links."""
    return Path(os.path.realpath(path))


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the mode and owners of `old`, if that exists and is the same sort of thing."""
    try:
        before = old.stat()
    except (FileNotFoundError, NotADirectoryError):
        return
    now, mode = new.stat(), before.st_mode & 0o777
    if stat.S_IFMT(before.st_mode) != stat.S_IFMT(now.st_mode):
        return
    if before.st_gid != now.st_gid:
        try:
            os.chown(new, -1, before.st_gid)
        except OSError:  # One group's rights must not pass to another.
            mode &= ~stat.S_IRWXG
    with contextlib.suppress(OSError):  # Some file systems have no modes.
        new.chmod(mode | stat.S_IRWXU if new.is_dir() else mode)
    if before.st_uid != now.st_uid:
        with contextlib.suppress(OSError):  # Only the superuser can give a file away.
            os.chown(new, before.st_uid, -1)


@contextlib.contextmanager
def scratch_folder(home: Path) -> Iterator[Path]:
    """Give a private folder in `home`, where a result is written as `new` and then moved.

    Its writer holds a lock, so the next one can tell which folders a kill left, and remove them.
    Files in its `old` may be the only copy of what was being replaced, so they are never removed.
    """
    for left in home.glob(f"{_SCRATCH}*"):
        with contextlib.suppress(OSError, NotImplementedError):  # It is in use, or someone else's.
            if is_scratch(left) and _was_locked(left):
                with filelock.FileLock(left / _LOCK, blocking=False):
                    _remove_scratch(left)
    scratch = Path(tempfile.mkdtemp(dir=home, prefix=_SCRATCH))
    lock = filelock.FileLock(scratch / _LOCK, blocking=False)
    with contextlib.suppress(OSError, NotImplementedError):  # Without locks, nobody removes it.
        lock.acquire()
    try:
        yield scratch
    finally:
        _remove_scratch(scratch)
        lock.release()


def _was_locked(scratch: Path) -> bool:
    """Return whether its writer has had time to take the lock, which it does before it writes."""
    is_old = time.time() - scratch.stat().st_mtime > _SECONDS_TO_LOCK
    return is_old or any(each.name != _LOCK for each in scratch.iterdir())


def is_scratch(path: Path) -> bool:
    """Return whether `scratch_folder` made this folder."""
    if not path.name.startswith(_SCRATCH) or path.is_symlink() or not path.is_dir():
        return False
    return all(each.name in _IN_SCRATCH or is_scratch(each) for each in path.iterdir())


def _remove_scratch(scratch: Path) -> None:
    if all(path.is_dir() for path in (scratch / "old").rglob("*")):
        shutil.rmtree(scratch, ignore_errors=True)


def final_name(name: str) -> str:
    """Return the name that a file would have had, if release 0.1 or 0.2 died while writing it."""
    return re.sub(r"^\.(.+)\.\d+\.partial$", r"\1", name)


def check_ending(path: Path, endings: Collection[str], flag: str = "--out") -> None:
    """Refuse a name that promises another format than that of `endings`, which will be written."""
    ending = path.suffix.lower()
    if ending in _FORMATS and ending not in endings:
        raise InputError(
            f"{flag} {printable(path)} would not be a {ending} file, whatever its name says. "
            f"Give a name that ends in {' or '.join(endings)}."
        )


@contextlib.contextmanager
def writing(path: Path | str, *, if_full: str = "Free some space.") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = if_full if error.errno in _FULL else "Choose another place."
        reason = error.strerror or printable(error)
        raise InputError(f"{printable(path)} can't be written: {reason}. {remedy}") from error


class _Silence:
    """Threads share standard error, so the first one in hides it, and the last one restores it."""

    def __init__(self) -> None:
        self._lock, self._inside, self._kept = threading.Lock(), 0, -1

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._kept = os.dup(2)
                with Path(os.devnull).open("wb") as nowhere:
                    os.dup2(nowhere.fileno(), 2)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                os.dup2(self._kept, 2)
                os.close(self._kept)


_SILENCE = _Silence()


@contextlib.contextmanager
def without_standard_error() -> Iterator[None]:
    """Hide standard error, for compiled libraries that print whatever their log level."""
    with _SILENCE:
        yield


@contextlib.contextmanager
def opening(path: Path) -> Iterator[None]:
    """Report whatever goes wrong in reading one of a run's files as damage to that file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # json, zipfile, zlib and NumPy each have their own.
        raise InputError(
            f"{printable(path)} is missing or damaged ({printable(error)}). "
            "Restore it from a copy, or train again."
        ) from error
