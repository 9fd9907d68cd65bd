"""Search for rows' counterfactuals: the fewest changes that could be true, then the smallest.

A step *pushes* one feature toward the target, and then *mends* whatever that has made impossible.
All rows take each step together, and none has a say in another's result.
"""

from dataclasses import dataclass, replace

import numpy as np

from tfcvae._explain.counterfactuals.aim import MARGIN
from tfcvae._explain.counterfactuals.edits import KEPT
from tfcvae._explain.counterfactuals.trials import Trials
from tfcvae._explain.counterfactuals.ways import Ways, greatest_within, ranks_within

_PARENTS, _CHILDREN, _CHEAPER = 2, 20, 3
_MOST_STEPS, _PATIENCE, _LEAST_GAIN = 48, 2, 1e-3
_THRIFT = 0.1  # the log odds that a push gives up to cost 1 less
_FOR_STRANGENESS = 1.0  # In the choice among ways, each pays this for its novelty score.
# A way pays for each log odds that its lead lacks of a comfortable one, since other models often
# disagree near the boundary.
_COMFORTABLE, _FOR_DOUBT = 2 * MARGIN, 3.0
# A change is a main one if it adds so many log odds, or this share of what the strongest adds.
_MAIN_EFFECT, _MAIN_SHARE = MARGIN / 2, 0.25


@dataclass(frozen=True, eq=False)
class Advice:
    """A row's changes, from the one that does most for the target down. Each one is needed."""

    edits: np.ndarray
    slots: np.ndarray
    mains: int  # This many come first. The others are made only so that the row could be real.
    cost: float


class Search:
    def __init__(self, trials: Trials) -> None:
        self.trials, self.edits, self.count = trials, trials.edits, len(trials.x)
        coarse = self.edits.coarse
        # (rows, edits): what each edit adds to the lead, as last measured.
        self.gains = np.zeros(trials.costs.shape, np.float32)
        self.slots, self.costs = self.edits.slots[coarse], trials.costs[:, coarse]
        self.is_push = trials.may_push[:, self.slots] & np.isfinite(self.costs)

    def best(self) -> dict[int, Advice]:
        """Map each row to its cheapest way that reaches the margin, if it has one."""
        if not self.is_push.any():
            return {}
        found = self._explored()
        margins = self.trials.aim.margins(greatest_within(found.rows, found.leads, self.count))
        crossing = found[found.leads >= margins[found.rows]]
        prices = self._prices(crossing) + _FOR_STRANGENESS * crossing.strangeness
        return self._ranked(self._shrunk(crossing[crossing.cheapest(prices)], margins))

    def _prices(self, ways: Ways) -> np.ndarray:
        doubt = 0 if self.trials.aim.is_exact else (_COMFORTABLE - ways.leads).clip(0)
        return ways.costs + _FOR_DOUBT * doubt

    def _explored(self) -> Ways:
        """Search best first, until a row's ways stop getting further or can't be bettered."""
        parents, margins = self.trials.unchanged(), np.full(self.count, MARGIN)
        found, is_waiting = parents[parents.rows < 0], np.zeros(0, bool)
        furthest, fewest = np.full((2, self.count), -np.inf), np.full(self.count, np.inf)
        idle = np.zeros(self.count, int)
        for _ in range(_MOST_STEPS):
            self._measure(parents[ranks_within(parents.rows) == 0])
            children = self.trials.mended(self._pushed(parents), self.gains, fewest, margins)
            found = Ways.joined(found, children)
            is_waiting = np.r_[is_waiting, np.ones(len(children), bool)][is_new := found.is_first]
            found = found[is_new]
            rows, sizes, lacks = found.rows, found.sizes, MARGIN - found.leads
            np.minimum.at(fewest, rows[lacks <= 0], sizes[lacks <= 0])
            # A way may be far on, and yet have used up the columns that could take it further.
            is_stuck = self._headroom(found) < lacks
            counted = np.where([np.zeros_like(is_stuck), is_stuck], -np.inf, found.leads)
            leads = [greatest_within(rows, each.clip(max=MARGIN), self.count) for each in counted]
            idle = np.where((leads > furthest + _LEAST_GAIN).any(axis=0), 0, idle + 1)
            furthest = np.array(leads)
            steps = lacks / self.gains.max(axis=1, initial=_LEAST_GAIN)[rows]
            is_waiting &= (lacks > 0) & (sizes + steps <= fewest[rows]) & (idle[rows] < _PATIENCE)
            if not len(at := np.flatnonzero(is_waiting)):
                break
            at = at[_parents(found[at], is_stuck[at], steps[at], np.isinf(fewest))]
            parents, is_waiting[at] = found[at], False
        return found

    def _headroom(self, ways: Ways) -> np.ndarray:
        """Return what each way would gain by the strongest push in each of its open slots."""
        gains = self.gains[:, self.edits.coarse]
        best = self.edits.least_by_slot(-gains)
        most = np.take_along_axis(gains, best, axis=1).clip(0)
        return (most[ways.rows] * (ways.states[:, self.slots[best[0]]] == KEPT)).sum(axis=1)

    def _measure(self, parents: Ways) -> None:
        """Measure the gain of each push that a row's one parent has yet to make.

        The row's other ways are taken to gain alike.
        """
        at, pushes = np.nonzero(self._is_open(parents))
        pushes = self.edits.coarse[pushes]
        tried = parents.changed(at, self.edits.slots[pushes], pushes)
        self.gains[tried.rows, pushes] = self.trials.leads(tried) - parents.leads[at]

    def _is_open(self, ways: Ways) -> np.ndarray:
        return self.is_push[ways.rows] & (ways.states == KEPT)[:, self.slots]

    def _pushed(self, parents: Ways) -> Ways:
        """Return the parents' children, each with one more push.

        Each slot offers three: the push that just suffices, the best that needs no mend, and the
        strongest.
        """
        gains = self.gains[:, self.edits.coarse][parents.rows]
        is_open = self._is_open(parents) & (gains > _LEAST_GAIN)
        lacks = np.where(is_open, MARGIN - parents.leads[:, None] - gains, np.inf)
        thrifty = lacks.clip(0) + _THRIFT * self.costs[parents.rows]
        is_whole, is_offered = self.trials.needs_no_mend(parents), np.zeros(lacks.shape, bool)
        each = np.arange(len(parents))[:, None]
        for merits in (thrifty, np.where(is_whole, thrifty, np.inf), lacks):
            best = self.edits.least_by_slot(merits)
            is_offered[each, best] |= np.isfinite(merits[each, best])
        at, pushes = np.nonzero(is_offered)
        ranks = ranks_within(at, thrifty[at, pushes] - _THRIFT * is_whole[at, pushes])
        # Each parent has its share, since those that lag have made fewer changes.
        is_made = ranks < _CHILDREN // np.bincount(parents.rows).clip(max=3)[parents.rows[at]]
        at, pushes = at[is_made], pushes[is_made]
        return parents.changed(at, self.slots[pushes], self.edits.coarse[pushes])

    def _shrunk(self, best: Ways, margins: np.ndarray) -> Ways:
        """Undo a change, or move one back toward the row's own value, while the margin holds.

        It ends only where no change can be undone, so each that is left is needed.
        """
        done, fewest = [best[best.rows < 0]], np.full(self.count, np.inf)
        while len(best):
            undone, fewest[best.rows] = best.undone(), best.sizes
            undone = undone[self.trials.leads(undone) >= margins[undone.rows] - MARGIN]
            tried = Ways.joined(undone, self._shortened(best, margins))
            tried = self.trials.mended(tried, self.gains, fewest, margins)
            both = Ways.joined(best, tried[tried.leads >= margins[tried.rows]])
            both = both[both.is_first]
            at = both.cheapest(self._prices(both))
            done.append(both[at[at < len(best)]])
            best = both[at[at >= len(best)]]
        return Ways.joined(*done)

    def _shortened(self, ways: Ways, margins: np.ndarray) -> Ways:
        """Return the ways with a cheaper value for one change, which still reaches the margin.

        A number that was made to fit its row stays, since a cheaper one would only fit less well.
        """
        edits = self.edits
        values = np.arange(len(edits.slots)) if self.trials.aim.is_exact else edits.coarse
        costs, slots = self.trials.costs[ways.rows], edits.slots[values]
        may_move = ways.is_pushed | ((ways.states != KEPT) & edits.is_free_number)
        paid = np.where(may_move, np.take_along_axis(costs, ways.states, axis=1), 0)
        at, cheaper = np.nonzero(costs[:, values] < paid[:, slots])
        tried = ways.changed(at, slots[cheaper], values[cheaper])
        saved = paid[at, slots[cheaper]] - costs[at, values[cheaper]]
        tried = replace(tried, leads=self.trials.leads(tried), costs=ways.costs[at] - saved)
        prices = self._prices(tried)
        holds = (tried.leads >= margins[tried.rows]) & (prices < self._prices(ways)[at])
        moves = (at * paid.shape[1] + slots[cheaper])[holds]
        ranks, counts = ranks_within(moves, prices[holds]), np.bincount(moves)[moves]
        # The cheapest may be odd, or fall short once it is mended.
        is_tried = (ranks == np.arange(_CHEAPER)[:, None] * counts // _CHEAPER).any(axis=0)
        return tried[holds][is_tried]

    def _ranked(self, ways: Ways) -> dict[int, Advice]:
        """Rank each way's changes by the lead that is lost where one alone is undone."""
        undone, is_possible = self.trials.judged(ways.undone())
        ends, found = np.cumsum(np.r_[0, ways.sizes]), {}
        for at, row in enumerate(ways.rows.tolist()):
            effects = ways.leads[at] - undone.leads[own := slice(ends[at], ends[at + 1])]
            order = np.argsort(-effects, kind="stable")
            is_main = is_possible[own] | (effects >= min(_MAIN_EFFECT, _MAIN_SHARE * effects.max()))
            mains = 1 + int(np.flatnonzero(is_main[order]).max(initial=0))
            slots = np.flatnonzero(ways.states[at] != KEPT)[order]
            found[row] = Advice(ways.states[at, slots], slots, mains, ways.costs[at])
        return found


def _parents(
    waiting: Ways, is_stuck: np.ndarray, steps: np.ndarray, has_none: np.ndarray
) -> np.ndarray:
    """Choose each row's most promising ways, which lack about so many `steps`, the best first.

    While a row `has_none` that crosses, half of them are those that are furthest on.
    """
    rows = waiting.rows
    is_ahead = has_none[rows] & (ranks_within(rows, is_stuck, -waiting.leads) < _PARENTS)
    merits = np.where(is_ahead, -waiting.leads, waiting.sizes + 2 * steps)
    ranks = ranks_within(rows, ~is_ahead, merits)
    return np.argsort(ranks, kind="stable")[: (ranks < 2 * _PARENTS).sum()]
