"""Find the files that a table's cells name, however the table's author wrote their paths.

Only what lies in the given folder or archive can be found: no name leads out of it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath

from tfcvae._data.images.decoding import is_image
from tfcvae._data.listing import ARCHIVE, ListedFile, entries, entry_in, walk
from tfcvae._data.names import counted, listed, quoted, tidy
from tfcvae._errors import InputError, notice, printable

_MOST_NAMED = 100
_ROOTED = re.compile(r"[/\\]|[A-Za-z]:[/\\]|~[/\\]|[A-Za-z]+://")

_Path = tuple[str, ...]


@contextmanager
def named_entries(place: Path, names: Sequence[str]) -> Iterator[dict[str, ListedFile]]:
    """Give each name's file, in the order that reads fastest.

    One error lists all that have none.
    """
    if place.is_dir():
        yield _Finder(place, lambda: list(walk(place))).all(names)
    elif place.is_file() and ARCHIVE.fullmatch(place.name):
        with entries(place) as members:
            found, rank = _Finder(place, lambda: members).all(names), _ranks(members)
            yield dict(sorted(found.items(), key=lambda pair: rank[pair[1].components]))
    else:
        raise InputError(f"--images {printable(place)} is no folder, zip or tar.")


def _ranks(members: list[ListedFile]) -> dict[_Path, int]:
    return {member.components: i for i, member in enumerate(members)}


class _Finder:
    def __init__(self, place: Path, listing: Callable[[], list[ListedFile]]) -> None:
        self._place, self._listing, self._is_folder = place, listing, place.is_dir()
        self._own_names = {_folded(path.name) for path in (place.absolute(), place.resolve())}
        if not self._is_folder:
            self._own_names = {name.partition(".")[0] for name in self._own_names}

    def all(self, names: Sequence[str]) -> dict[str, ListedFile]:
        matches = {name: self._matches(name) for name in names}
        if faults := [self._fault(name, each) for name, each in matches.items() if len(each) != 1]:
            more = [f"and {len(faults) - _MOST_NAMED:,} more"] if faults[_MOST_NAMED:] else []
            remedy = "Check --images and --file"
            if len(faults) < len(matches):
                remedy = "Add them, or mend or remove their rows"
            raise InputError(
                f"{len(faults):,} of its {counted(len(matches), 'file')} can't be found in "
                f"{printable(self._place)}. {remedy}:\n  "
                + "\n  ".join(faults[:_MOST_NAMED] + more)
            )
        found = {name: each[0] for name, each in matches.items()}
        self._tell_of_moved(found)
        return found

    def _matches(self, name: str) -> list[ListedFile]:
        for path in self._readings(name):
            if self._is_folder and _is_file(self._place.joinpath(*path)):
                return [entry_in(self._place, path)]
        for path in self._readings(name):
            if found := self._ending_in(path):
                return found
        return []

    def _readings(self, name: str) -> Iterator[_Path]:
        """Yield the paths that `name` may mean: itself, or what follows the folder."""
        path = _components(name)
        starts = [
            i + 1 for i, component in enumerate(path[:-1]) if _folded(component) in self._own_names
        ]
        for start in starts if _ROOTED.match(name) else [0, *starts]:
            if path and ".." not in path[start:] and not re.match("[A-Za-z]:$", path[start]):
                yield path[start:]

    def _ending_in(self, path: _Path) -> list[ListedFile]:
        """Find files by `path`, which may differ in case, or lack the suffix or top folders."""
        *folders, name = map(_folded, path)
        near = [
            entry
            for entry in self._by_name.get(name, ())
            if [*map(_folded, entry.components[-len(path) : -1])] == folders
        ]
        exact = [each for each in near if tuple(map(tidy, each.components[-len(path) :])) == path]
        return (
            [each for each in exact or near if len(each.components) == len(path)] or exact or near
        )

    @cached_property
    def _by_name(self) -> dict[str, list[ListedFile]]:
        index = defaultdict(list)
        for entry in self._listing():
            index[name := _folded(entry.components[-1])].append(entry)
            if is_image(name):
                index[PurePosixPath(name).stem].append(entry)
        return index

    def _fault(self, name: str, matches: list[ListedFile]) -> str:
        if matches:
            return f"{printable(name)}: could be {listed(map(_joined, matches), most=3)}"
        if not any(self._readings(name)):
            return f"{printable(name)}: leads outside it"
        stem = PurePosixPath(_folded(_components(name)[-1])).stem
        alike = self._by_name.get(stem)
        return printable(name) + (f": there is {quoted(_joined(alike[0]))}" if alike else "")

    def _tell_of_moved(self, found: dict[str, ListedFile]) -> None:
        """Give a notice where a path names another folder than the one that holds its file."""
        here = self._place.resolve()
        moved = [
            name
            for name in found
            if (_ROOTED.match(name) or ".." in _components(name))
            and not (here / name.replace("\\", "/")).parent.resolve().is_relative_to(here)
        ]
        if moved:
            notice(
                f"Reading {counted(len(moved), 'file')} from {printable(self._place)}, though "
                f"their paths lead elsewhere: {quoted(moved[0])} is read as "
                f"{quoted(_joined(found[moved[0]]))}."
            )


def _components(name: str) -> _Path:
    return tuple(component for component in re.split(r"[/\\]", name) if component not in ("", "."))


def _joined(entry: ListedFile) -> str:
    return "/".join(entry.components)


def _folded(name: str) -> str:
    return tidy(name).casefold()


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name may be too long, for example.
        return False
