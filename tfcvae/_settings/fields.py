"""An option is a dataclass field, which states its default, its help and its check once.

The field's annotation gives its flag's type. `tuple[str, ...]` is a comma-separated list.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from tfcvae._errors import InputError
from tfcvae._settings.checks import check_choice

Names = tuple[str, ...]
Repeated = Sequence[str]  # Its flag may be given several times.
_T = TypeVar("_T")


def option(
    default: _T,
    help: str,
    check: Callable[[str, object], None] | None = None,
    *,
    choices: Names | None = None,
    metavar: str | None = None,
) -> _T:
    """Make a field that is also a flag. `check(name, value)` refuses a senseless value."""
    metadata = {"help": help, "check": check, "choices": choices, "metavar": metavar}
    return field(default=default, metadata=metadata)


def choice(choices: Names, help: str) -> str:
    """Make an option that takes one of `choices`, by default the first."""
    return option(choices[0], help, choices=choices)


@dataclass(frozen=True, kw_only=True)
class OptionGroup:
    """This is the base of all groups of options. It converts any list of names to a tuple."""

    def __post_init__(self) -> None:
        for each in fields(self):
            if each.type == Names:
                object.__setattr__(self, each.name, as_names(getattr(self, each.name)))


_Group = TypeVar("_Group", bound=OptionGroup)


def as_names(value: object) -> Names:
    if value is None:
        return ()
    if isinstance(value, str):
        return tuple(name.strip() for name in value.split(",") if name.strip())
    return tuple(map(str, value)) if isinstance(value, Iterable) else (str(value),)


def values_of(source: object, *groups: type[OptionGroup]) -> dict[str, Any]:
    """Return those attributes of `source` that the groups name, as keyword arguments."""
    return {each.name: getattr(source, each.name) for group in groups for each in fields(group)}


def values_in(chosen: Mapping[str, object], group: type[_Group]) -> _Group:
    """Build the group from those of its options that were chosen, and defaults for the rest."""
    return group(**{each.name: chosen[each.name] for each in fields(group) if each.name in chosen})


def check_values(
    group: type[OptionGroup], values: Mapping[str, object], spell: Callable[[str], str] = str
) -> None:
    """Refuse unknown options and bad values. `spell` gives a name as the user wrote it."""
    known = {each.name: each for each in fields(group)}
    for name, value in values.items():
        if name not in known:
            raise InputError(f"There is no setting {name!r}. Use: {', '.join(known)}.")
        if value is None and known[name].default is None:
            continue
        if choices := known[name].metadata["choices"]:
            check_choice(spell(name), value, choices)
        if check := known[name].metadata["check"]:
            check(spell(name), value)
