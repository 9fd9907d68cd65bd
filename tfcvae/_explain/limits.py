"""What a user asks of a counterfactual."""

from dataclasses import dataclass

MOST_ALTERNATIVES = 20


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Columns are named as the model names them."""

    fixed: tuple[str, ...] = ()
    up_only: tuple[str, ...] = ()
    down_only: tuple[str, ...] = ()
    alternatives: int = 0  # how many to find besides the first


NO_LIMITS = Limits()
