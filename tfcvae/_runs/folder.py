"""Write a run folder so that no crash, full disk or second run can harm a finished one.

Results are staged inside `checkpoints/`, and moved up only once they are whole, `run.json` last.
"""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from tfcvae import __version__
from tfcvae._errors import InputError, printable
from tfcvae._files import atomic_write, final_name, writing
from tfcvae._runs.checksums import CHECKED, checksum, checksum_of_file

FORMAT_VERSION = 2
HOME = Path("saved_models")
RECORD = "run.json"
_LOCK = ".lock"
_UNFINISHED = "checkpoints"


def write_json(path: Path, content: Mapping[str, object]) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps(content, indent=1, allow_nan=False).encode() + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    with opening(path):
        return dict(json.loads(path.read_bytes()))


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


def new_folder_name(source: str) -> Path:
    """Reserve an unused folder in `saved_models/`, named after the data and the time."""
    stem = "".join(c if c.isalnum() else "-" for c in Path(source).name.split(".")[0]) or "run"
    name = f"{stem[:40]}-{time.strftime('%Y%m%d-%H%M%S')}"
    with writing(HOME):
        HOME.mkdir(exist_ok=True)
        path, copy = HOME / name, 1
        while True:
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                return path
            path = HOME / f"{name}-{(copy := copy + 1)}"


def newest(*, finished: bool = True) -> Path:
    marker = RECORD if finished else _UNFINISHED
    found = list(HOME.glob(f"*/{marker}"))
    if not found:
        state = "finished" if finished else "unfinished"
        raise InputError(f"There is no {state} run in {HOME}/. Name a run's folder, or train one.")
    return max(found, key=lambda path: path.stat().st_mtime_ns).parent


@dataclass(frozen=True)
class RunFolder:
    """A folder that this process alone may write."""

    path: Path

    @property
    def unfinished(self) -> Path:
        """What only an unfinished run needs."""
        return self.path / _UNFINISHED

    @property
    def staging(self) -> Path:
        return self.unfinished / "staged"

    def clear_unfinished(self) -> None:
        shutil.rmtree(self.unfinished, ignore_errors=True)

    def start_staging(self) -> Path:
        """An empty folder to write the results in."""
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir(parents=True)
        return self.staging

    def commit(self, kind: str, record: Mapping[str, object]) -> None:
        """Write `run.json` beside the staged results, and move them all into place."""
        for path in filter(Path.is_file, self.staging.rglob("*")):
            with path.open("r+b") as stream:
                os.fsync(stream.fileno())
        files = sorted(path.name for path in self.staging.iterdir())
        head = {"format_version": FORMAT_VERSION, "kind": kind, "tfcvae": __version__}
        sums = {name: checksum_of_file(self.staging / name) for name in CHECKED if name in files}
        whole = {**head, **record, "files": files, "checksums": sums}
        sums[RECORD] = checksum(whole)
        write_json(self.staging / RECORD, whole)
        self.finish_commit()

    def finish_commit(self) -> None:
        """Move whole results into place. It can be repeated after a kill at any point."""
        if not (self.staging / RECORD).exists():
            return
        retired = self.unfinished / "retired"
        retired.mkdir(exist_ok=True)
        old_files = []
        with contextlib.suppress(InputError):
            old_files = read_json(self.path / RECORD).get("files", [])
        staged = sorted((p.name for p in self.staging.iterdir()), key=lambda name: name == RECORD)
        for path in self.path.iterdir():
            if path.name in (*old_files, *staged) and path.name not in (_UNFINISHED, _LOCK):
                path.replace(retired / path.name)
        for name in staged:
            (self.staging / name).replace(self.path / name)
        self.clear_unfinished()


def check_free(path: Path, *, overwrite: bool = False, resume: bool = False) -> None:
    """Refuse a folder that is taken. `claim` does too; this can be asked before slow work."""
    shown = printable(path)
    with writing(path):
        if path.exists() and not path.is_dir():
            raise InputError(f"{shown} is a file. Give --out a folder.")
        names = {each.name for each in path.iterdir()} - {_LOCK} if path.exists() else set()
    if _UNFINISHED in names and _is_ours(path / _UNFINISHED):
        if not (resume or overwrite):
            raise InputError(
                f"{shown} holds an unfinished run. Continue it with --resume, start again with "
                "--overwrite, or choose another --out."
            )
    elif RECORD in names:
        if not (resume or overwrite):
            raise InputError(f"{shown} holds a run. Add --overwrite, or choose another --out.")
    elif names:
        raise InputError(f"{shown} holds files that are not a run's. Choose an empty or new --out.")


def _is_ours(unfinished: Path) -> bool:
    """Other tools also make a folder of this name, and it must never be cleared."""
    ours = {"job.json", "latest.npz", "staged", "retired", "trials"}
    return unfinished.is_dir() and {final_name(each.name) for each in unfinished.iterdir()} <= ours


@contextlib.contextmanager
def claim(path: Path, *, overwrite: bool = False, resume: bool = False) -> Iterator[RunFolder]:
    """Lock `path` for one job. Unless resuming, the job starts with no checkpoints."""
    check_free(path, overwrite=True)
    folder, lock = RunFolder(path), filelock.FileLock(path / _LOCK, blocking=False)
    with writing(path, if_full="Free some space; training can --resume."):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"Another run is writing to {printable(path)}. Wait, or choose another --out."
            ) from None
        try:
            folder.finish_commit()
            check_free(path, overwrite=overwrite, resume=resume)
            if not resume:
                folder.clear_unfinished()
            yield folder
        finally:
            with contextlib.suppress(OSError):
                (path / _LOCK).unlink()
                path.rmdir()  # only if nothing was written
            lock.release()
