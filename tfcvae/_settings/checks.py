"""Refuse settings that make no sense, in the same words for flags and keyword arguments."""

import math
import numbers
from collections.abc import Collection
from functools import partial

from tfcvae._errors import InputError


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_number(name: str, value: object, *, least: float = 0, below: float = math.inf) -> None:
    if not isinstance(value, numbers.Real) or not least <= float(value) < below:
        upper = f" and below {below:g}" if below < math.inf else ""
        raise InputError(f"{name} must be a finite number, at least {least:g}{upper}; got {value}.")


def check_count(name: str, value: object, *, least: int = 1) -> None:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}; got {value!r}.")


def check_positive(name: str, value: object) -> None:
    check_number(name, value)
    if not value:
        raise InputError(f"{name} must be above 0.")


check_share = partial(check_number, below=1)
check_whole = partial(check_count, least=0)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")
