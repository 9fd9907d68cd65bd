"""Put an export's files in place only once all of them are written."""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfcvae._errors import InputError, printable
from tfcvae._files import copy_permissions, scratch_folder


@contextlib.contextmanager
def staged(folder: Path, *, markers: Sequence[str] = ()) -> Iterator[Path]:
    """An empty folder to write in. A new `folder` then appears by one rename.

    In one that exists, files of the same names are replaced, and all others stay. Its `markers`,
    which tell a reader that the rest is whole, are the first to leave and the last to come.
    """
    folder = folder.resolve()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{printable(folder)} is a file, not a folder. Choose another place.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    home = folder if folder.exists() else folder.parent
    with scratch_folder(home) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        if folder.exists():
            for name in _files_in(new):
                copy_permissions(folder / name, new / name)
            _swap(folder, new, old, markers)
            shutil.rmtree(old, ignore_errors=True)
        else:
            new.rename(folder)


def _files_in(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())


def _swap(folder: Path, new: Path, old: Path, markers: Sequence[str]) -> None:
    first = [Path(name) for name in markers]
    names = [*first, *(name for name in _files_in(new) if name not in first)]
    leaving = [(folder / name, old / name) for name in names if (folder / name).is_file()]
    coming = [(new / name, folder / name) for name in reversed(names) if (new / name).exists()]
    with contextlib.ExitStack() as undo:
        for source, target in (*leaving, *coming):
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            undo.callback(target.rename, source)
        undo.pop_all()
