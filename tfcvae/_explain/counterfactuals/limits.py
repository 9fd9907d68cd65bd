"""A user may limit what a counterfactual changes, and ask for alternatives."""

from collections.abc import Iterable
from dataclasses import dataclass

from tfcvae._data.names import tidy
from tfcvae._errors import InputError
from tfcvae._settings.checks import check_count

MOST_ALTERNATIVES = 20


@dataclass(frozen=True, kw_only=True)
class Asked:
    """These are the limits as typed. A string may name several columns, between commas."""

    fixed: str | Iterable[str] = ()
    up_only: str | Iterable[str] = ()
    down_only: str | Iterable[str] = ()
    alternatives: int = 0

    def __post_init__(self) -> None:
        check_count("alternatives", self.alternatives, least=0)
        if self.alternatives > MOST_ALTERNATIVES:
            raise InputError(
                f"Ask for at most {MOST_ALTERNATIVES} alternatives, not {self.alternatives:,}."
            )

    @property
    def is_more_than_fixed(self) -> bool:
        directed = any(tidy(name) for each in (self.up_only, self.down_only) for name in each)
        return directed or self.alternatives > 0


@dataclass(frozen=True, kw_only=True)
class Limits:
    """These are the checked limits, with columns named as the model names them."""

    fixed: tuple[str, ...] = ()
    up_only: tuple[str, ...] = ()
    down_only: tuple[str, ...] = ()
    alternatives: int = 0  # how many to find besides the first


NO_LIMITS = Limits()
