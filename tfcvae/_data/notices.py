"""Collect notices about a source that comes in batches, and give each once, with its total."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable

from tfcvae._errors import notice


class Notices:
    def __init__(self) -> None:
        self._wordings: dict[Hashable, Callable[[], str]] = {}
        self._totals = Counter[Hashable]()
        self._values: dict[Hashable, set[str]] = {}

    def once(self, message: str) -> None:
        self._wordings.setdefault(message, lambda: message)

    def count(self, key: Hashable, count: int, wording: Callable[[int], str]) -> None:
        """The first `wording` under a key gets the sum of its counts."""
        self._totals[key] += count
        self._wordings.setdefault(key, lambda: wording(self._totals[key]))

    def gather(
        self, key: Hashable, values: Iterable[str], wording: Callable[[list[str]], str]
    ) -> None:
        """The first `wording` under a key gets all its distinct values, sorted."""
        self._values.setdefault(key, set()).update(values)
        self._wordings.setdefault(key, lambda: wording(sorted(self._values[key])))

    def tell(self) -> None:
        for wording in self._wordings.values():
            notice(wording())
