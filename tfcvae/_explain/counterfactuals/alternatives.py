"""Find several ways for each row. Each leaves alone a main column of each earlier one."""

from collections import deque
from dataclasses import replace

import numpy as np

from tfcvae._explain.counterfactuals.search import Advice, Search
from tfcvae._explain.counterfactuals.trials import Trials

_TRIES_AN_ALTERNATIVE = 3


def advice_for(trials: Trials, alternatives: int) -> list[list[Advice]]:
    """Return each row's best way, and then up to so many others, from the cheapest up."""
    each = [_Bans(alternatives) for _ in trials.x]
    while asked := {row: ban for row, own in enumerate(each) if (ban := own.next()) is not None}:
        some, is_banned = trials.take(np.array([*asked])), np.zeros(trials.may_push.shape, bool)
        for row, ban in asked.items():
            is_banned[row, list(ban)] = True
        costs = np.where(is_banned[[*asked]][:, trials.edits.slots], np.inf, some.costs)
        found = Search(replace(some, costs=costs)).best()
        for at, (row, ban) in enumerate(asked.items()):
            each[row].add(ban, found.get(at))
    return [
        own.found[:1] + sorted(own.found[1:], key=lambda way: (len(way.slots), way.cost))
        for own in each
    ]


class _Bans:
    """The sets of slots that one row's searches are to leave alone, in turn."""

    def __init__(self, alternatives: int) -> None:
        self.found: list[Advice] = []
        self._wanted, self._tries = 1 + alternatives, 1 + _TRIES_AN_ALTERNATIVE * alternatives
        self._waiting = deque([frozenset[int]()])
        self._seen: set[frozenset[int]] = set()
        self._hopeless: list[frozenset[int]] = []

    def next(self) -> frozenset[int] | None:
        """Return the next ban that needs a search, or None where the row is done."""
        while self._waiting and self._tries and len(self.found) < self._wanted:
            ban = self._waiting.popleft()
            if ban in self._seen or any(each <= ban for each in self._hopeless):
                continue
            self._seen.add(ban)
            if known := [way for way in self.found if ban.isdisjoint(way.slots.tolist())]:
                self._widen(ban, known[0])
            else:
                self._tries -= 1
                return ban
        return None

    def add(self, ban: frozenset[int], way: Advice | None) -> None:
        if way is None:
            self._hopeless.append(ban)
        else:
            self.found += [way] * all({*way.slots} != {*each.slots} for each in self.found)
            self._widen(ban, way)

    def _widen(self, ban: frozenset[int], way: Advice) -> None:
        self._waiting.extend(ban | {slot} for slot in way.slots[: way.mains].tolist())
