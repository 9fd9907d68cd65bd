"""Write a run folder so that no crash, full disk or second run can harm a finished one.

Results are staged inside `checkpoints/`, and moved up only once they are whole, `run.json` last.
"""

import contextlib
import itertools
import json
import os
import shlex
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from tfcvae._errors import InputError, notice, printable
from tfcvae._files import atomic_write, copy_permissions, final_name, is_scratch, opening, writing
from tfcvae._runs.checksums import CARDS, CHECKED, checksum, checksum_of_file
from tfcvae._version import __version__

FORMAT_VERSION = 3
HOME = Path("saved_models")
RECORD = "run.json"
PAGE = "report.html"
_LOCK = ".lock"
_UNFINISHED, _JOB = "checkpoints", "job.json"


def write_json(path: Path, content: Mapping[str, object]) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps(content, indent=1, allow_nan=False).encode() + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    with opening(path):
        return dict(json.loads(path.read_bytes()))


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
    marker = RECORD if finished else f"{_UNFINISHED}/{_JOB}"
    found = list(HOME.glob(f"*/{marker}"))
    if not found:
        state = "finished" if finished else "unfinished"
        raise InputError(f"There is no {state} run in {HOME}/. Name a run's folder, or train one.")
    if not finished:  # Each epoch's checkpoint renews the time of its folder.
        found = [path.parent for path in found]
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

    @property
    def is_resumable(self) -> bool:
        """Whether `train` or `tune` was stopped here. Other jobs can only start again."""
        return os.path.isfile(self.unfinished / _JOB)  # noqa: PTH113 (Path's raises if forbidden)

    @property
    def is_committing(self) -> bool:
        """Whether whole results wait to be moved into place."""
        return (self.staging / RECORD).exists()

    @property
    def resume_command(self) -> str:
        verb = "tune" if (self.unfinished / "trials").is_dir() else "train"
        return f"tfcvae {verb} --resume --out {shlex.quote(printable(self.path))}"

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
        sums = {
            name: checksum_of_file(self.staging / name) for name in CHECKED + CARDS if name in files
        }
        whole = {**head, **record, "files": files, "checksums": sums}
        sums[RECORD] = checksum(whole)
        self._set_aside(files)
        write_json(self.staging / RECORD, whole)
        self.finish_commit()

    def _set_aside(self, names: list[str]) -> None:
        """Rename whatever the user keeps here under a name that the new run needs."""
        if (self.path / RECORD).exists() and our_record(self.path) is None:
            return  # The old record is damaged, so these are the old run's files.
        for name in sorted(set(names) - set(run_files(self.path))):
            if (path := self.path / name).exists():
                others = (path.with_stem(f"{path.stem}-kept-{n}") for n in itertools.count(1))
                kept = path.rename(next(each for each in others if not each.exists()))
                notice(f"The run needs the name {name}, so yours is now {printable(kept)}.")

    def finish_commit(self) -> None:
        """Move whole results into place. It can be repeated after a kill at any point."""
        if not self.is_committing:
            return
        for path in self.staging.rglob("*"):
            copy_permissions(self.path / path.relative_to(self.staging), path)
        retired = self.unfinished / "retired"
        retired.mkdir(exist_ok=True)
        old_files = run_files(self.path)
        staged = sorted((p.name for p in self.staging.iterdir()), key=lambda name: name == RECORD)
        for path in self.path.iterdir():
            if path.name in (*old_files, *staged) and path.name not in (_UNFINISHED, _LOCK):
                path.replace(retired / path.name)
        for name in staged:
            (self.staging / name).replace(self.path / name)
        self.clear_unfinished()


def our_record(folder: Path) -> dict[str, Any] | None:
    """The folder's `run.json`, if it is whole and tfcvae wrote it. Other tools use the name too."""
    with contextlib.suppress(InputError):
        record = read_json(folder / RECORD)
        if {"format_version", "kind", "tfcvae"} <= record.keys():
            return record
    return None


def run_files(folder: Path) -> list[str]:
    """The names in `folder` that belong to a run, finished or not."""
    record = our_record(folder)
    if record is None and not RunFolder(folder).is_resumable:
        return []
    return [*(record or {}).get("files", []), RECORD, _UNFINISHED, _LOCK]


def check_free(path: Path, *, overwrite: bool = False, resume: bool = False) -> None:
    """Refuse a folder that is taken. `claim` does too; this can be asked before slow work."""
    shown, folder = printable(path), RunFolder(path)
    with writing(path):
        if path.exists() and not path.is_dir():
            raise InputError(f"{shown} is a file. Give --out a folder.")
        names = {each.name for each in path.iterdir()} - {_LOCK} if path.exists() else set()
        is_foreign = (RECORD in names and not _has_our_record(path)) or (
            _UNFINISHED in names and not _is_ours(folder.unfinished, is_run=RECORD in names)
        )
    is_unfinished = folder.is_resumable or folder.is_committing
    if is_foreign or (names - {_UNFINISHED} and RECORD not in names and not is_unfinished):
        raise InputError(f"{shown} holds files that are not a run's. Choose an empty or new --out.")
    if resume or overwrite:
        return
    if folder.is_resumable:
        raise InputError(
            f"{shown} holds an unfinished run. Continue it with `{folder.resume_command}`, "
            "replace it with --overwrite, or choose another --out."
        )
    if RECORD in names or is_unfinished:
        raise InputError(f"{shown} holds a run. Add --overwrite, or choose another --out.")


def _has_our_record(path: Path) -> bool:
    """A `run.json` that is too damaged to say counts as ours if our other files are beside it."""
    try:
        json.loads((path / RECORD).read_bytes())
    except ValueError:
        return all((path / name).is_file() for name in CHECKED)
    return our_record(path) is not None


def _is_ours(unfinished: Path, *, is_run: bool) -> bool:
    """Other tools also make a folder of this name, and it must never be cleared."""
    if not unfinished.is_dir():
        return False
    names = {final_name(each.name) for each in unfinished.iterdir() if not is_scratch(each)}
    # A job begins by writing one of these. Only a kill as a finished run is tidied leaves none.
    first = {_JOB, "staged"}
    has_begun = is_run or not names or bool(names & first)
    return has_begun and names <= {*first, "latest.npz", "flow.npz", "retired", "trials"}


@contextlib.contextmanager
def claim(path: Path, *, overwrite: bool = False, resume: bool = False) -> Iterator[RunFolder]:
    """Lock `path` for one job. Unless resuming, the job starts with no checkpoints.

    A job that fails leaves them only if it can be resumed.
    """
    check_free(path, overwrite=True)
    folder, lock = RunFolder(path), filelock.FileLock(path / _LOCK, blocking=False)
    with writing(path):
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
            with _giving_up(folder):
                yield folder
        finally:
            with contextlib.suppress(OSError):
                (path / _LOCK).unlink()
                path.rmdir()  # only if nothing was written
            lock.release()


@contextlib.contextmanager
def _giving_up(folder: RunFolder) -> Iterator[None]:
    """Advise resuming where that would work, and otherwise remove what the failed job wrote."""
    try:
        yield
    except BaseException:
        if folder.is_resumable:
            with writing(folder.path, if_full=f"Free some space, and `{folder.resume_command}`."):
                raise
        if not folder.is_committing:
            folder.clear_unfinished()
        raise
