"""Refuse an output that would replace data, or a part of a run."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tfcvae._errors import InputError, printable
from tfcvae._files import real_path, writing
from tfcvae._runs.folder import run_files

# No source reads a file with one of these endings.
_NEVER_DATA = (".html", ".htm", ".svg", ".sql", ".onnx", ".tflite")
# The CSV and JSON files of `predict` and `explain` begin like this.
_EARLIER_ANSWERS = re.compile(rb'id,(prediction,(confidence|low)|z1,z2),|\{\s*"run": ')


def check_not_data(out: Path, source: object, flag: str = "--out") -> None:
    """`out` may not be `source`, nor a file in that folder that may be data."""
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        return
    place = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on "~$book.xlsx")
    with writing(out):
        if not (out.exists() and os.path.exists(place)):  # noqa: PTH110 (Path's may raise)
            return
        if out.samefile(place) or (place.is_dir() and _is_data_in(place, out)):
            raise _refusal(out, flag)


def check_not_in_a_run(out: Path, flag: str = "--out", *, but: str | None = None) -> None:
    """`out` may not be, or lie in, anything that a run lists, unless it is the part named `but`."""
    for path in {out.absolute(), real_path(out)}:
        for part in (path, *path.parents):
            if ".." in path.parts[len(part.parts) :] or (part == path and part.name == but):
                continue
            if part.name in run_files(part.parent):
                raise _refusal(out, flag)


def _is_data_in(folder: Path, file: Path) -> bool:
    """Any file in a folder of data counts, except an earlier output that no reader would take."""
    if not file.is_file() or real_path(file).suffix.lower() in _NEVER_DATA:
        return False
    if not _holds(folder, file):
        return False
    with file.open("rb") as stream:
        return not _EARLIER_ANSWERS.match(stream.read(64)) or _is_its_table(folder, file)


def _is_its_table(folder: Path, file: Path) -> bool:
    """A folder stands for its only table, or for those that are named for training and testing."""
    from tfcvae._data.sources import images, tables

    found = tables.tables_in(folder)
    chosen = [path for path in found if len(found) == 1 or re.search("(?i)train|test", path.name)]
    return any(map(file.samefile, filter(Path.exists, chosen))) and not images.claims(folder)


def _holds(folder: Path, file: Path) -> bool:
    """Readers follow links, so a file that lies elsewhere may be in the folder too."""
    return any(map(real_path(file).is_relative_to, _places(real_path(folder), set())))


def _places(place: Path, seen: set[Path]) -> Iterator[Path]:
    """`place`, and wherever the links below it lead."""
    seen.add(place)
    yield place
    for target in map(real_path, filter(Path.is_symlink, place.rglob("*"))):
        # Readers skip a link that leads back up.
        if target not in seen and not place.is_relative_to(target):
            yield from _places(target, seen)


def _refusal(out: Path, flag: str) -> InputError:
    return InputError(
        f"{flag} {printable(out)} is the data or a part of the run. Choose another place."
    )
