"""Try edits on some rows: score the edited rows, and mend those that couldn't be real."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tfcvae._batches import rows_a_batch
from tfcvae._data import Schema
from tfcvae._explain.counterfactuals.aim import Aim
from tfcvae._explain.counterfactuals.edits import KEPT, Edits
from tfcvae._explain.counterfactuals.ways import Ways, ranks_within
from tfcvae._novelty.ties.mending import Drafts, Faults

_MOST_MENDS, _WEIGHED = 16, 5  # Of a row's columns, this many have their best mend weighed in full.
_LEAST_MEND, _SLIGHT_FAULT = 0.15, 0.05
# A mend pays these prices for one more column, for its size, and for the log odds that it loses.
_FOR_A_COLUMN, _FOR_SIZE, _FOR_LOSS = 0.2, 0.1, 0.1
_LAST_RESORT = 1e3  # It pays this for tampering with a push.


@dataclass(frozen=True, eq=False)
class Trials:
    """The rows share their `edits`. Each array has a line for each row."""

    schema: Schema
    edits: Edits
    aim: Aim
    places: np.ndarray  # the rows' places among the aim's
    x: np.ndarray
    numbers: np.ndarray  # of the ties' columns, or NaN where a cell measures nothing
    costs: np.ndarray  # (rows, edits), infinite where one is ruled out
    may_push: np.ndarray  # (rows, slots)

    def take(self, rows: np.ndarray) -> "Trials":
        by_row = ("places", "x", "numbers", "costs", "may_push")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    def unchanged(self) -> Ways:
        states = np.full(self.may_push.shape, KEPT, np.int32)
        ways = Ways.untried(np.arange(len(states)), states, states != KEPT)
        return replace(ways, leads=self.leads(ways))

    def leads(self, ways: Ways) -> np.ndarray:
        return self._scores(ways, with_novelty=False)[0]

    def judged(self, ways: Ways) -> tuple[Ways, np.ndarray]:
        """Return the ways with their scores, and whether each row could be real."""
        leads, strangeness = self._scores(ways, with_novelty=True)
        costs = np.where(ways.states != KEPT, self.costs[ways.rows[:, None], ways.states], 0)
        is_possible = strangeness <= self.edits.strangest
        if mender := self.edits.mender:
            drafts = self._drafts(ways)
            is_possible &= ~(mender.broken_orders(drafts.numbers) & drafts.binds).any(axis=1)
        judged = replace(ways, leads=leads, costs=costs.sum(axis=1), strangeness=strangeness)
        return judged, is_possible

    def needs_no_mend(self, ways: Ways) -> np.ndarray:
        """Say whether each coarse edit would leave each way about as whole, (ways, edits)."""
        is_whole = np.ones((len(ways), len(self.edits.coarse)), bool)
        if mender := self.edits.mender:
            faults, _ = mender.faults_of(self._drafts(ways)).screen()
            is_whole[:, : len(mender.coarse)] = faults < _SLIGHT_FAULT
        return is_whole

    def mended(
        self, ways: Ways, gains: np.ndarray, fewest: np.ndarray, margins: np.ndarray
    ) -> Ways:
        """Change one more column of each odd way, or a changed one again, while that helps.

        Only ways that could be real come back. For each row, `gains` are what each edit adds to the
        lead, and `fewest` changes are known to reach its margin. A way with more is given up.
        """
        prices = _FOR_SIZE * self.costs - _FOR_LOSS * gains.clip(-1, 0)
        mender, fewest, done = self.edits.mender, fewest.copy(), [ways[ways.rows < 0]]
        for _ in range(_MOST_MENDS):
            if not len(ways := ways[ways.sizes <= fewest[ways.rows]]):
                break
            faults = mender.faults_of(self._drafts(ways)) if mender else None
            is_odd = faults.is_odd if faults else np.zeros(len(ways), bool)
            whole, is_possible = self.judged(ways[~is_odd])
            done.append(whole := whole[is_possible])
            crossing = whole[whole.leads >= margins[whole.rows]]
            np.minimum.at(fewest, crossing.rows, crossing.sizes)
            # A way that has no change to spare can still make one of its mends again.
            has_mends = ((ways.states != KEPT) & ~ways.is_pushed).any(axis=1)
            is_odd &= ways.sizes + ~has_mends <= fewest[ways.rows]
            if not (faults and is_odd.any()):
                break
            ways = self._mended_once(ways[is_odd], faults.take(is_odd), prices)
        return Ways.joined(*done)

    def _mended_once(self, ways: Ways, faults: Faults, prices: np.ndarray) -> Ways:
        """Give each way its best mend, and drop those that have none."""
        edits, coarse = self.edits, faults.mender.coarse
        # Only as a last resort is a push tampered with, and then only a number's.
        by_slot = np.where(ways.is_pushed, np.where(edits.is_number, _LAST_RESORT, np.inf), 0)
        by_slot += _FOR_A_COLUMN * (ways.states == KEPT)
        rough, taste = faults.screen()
        rough = np.where(rough < -_LEAST_MEND, rough + taste + prices[:, coarse][ways.rows], np.inf)
        best = edits.least_by_slot(rough)
        merits = np.take_along_axis(rough, best, axis=1) + by_slot[:, edits.slots[coarse[best[0]]]]
        at, places = np.nonzero(np.isfinite(merits))
        is_weighed = ranks_within(at, merits[at, places]) < _WEIGHED
        screened = at[is_weighed], coarse[best[at, places][is_weighed]]
        at, mends = np.hstack([screened, faults.solutions(np.isfinite(prices), ways.rows)])
        added, taste = faults.weigh(at, mends)
        merits = added + taste + prices[ways.rows[at], mends] + by_slot[at, edits.slots[mends]]
        merits[added >= -_LEAST_MEND] = np.inf
        is_chosen = (ranks_within(at, merits) == 0) & np.isfinite(merits)
        ways, mends = ways[at[is_chosen]], mends[is_chosen]
        ways.states[range(len(ways)), edits.slots[mends]] = mends
        return ways

    @cached_property
    def _originals(self) -> Drafts:
        """The rows as they are. A column that has no edit left is settled from the start."""
        edits, mender = self.edits, self.edits.mender
        assert mender
        is_settled = np.ones(self.numbers.shape, bool)
        rows, allowed = np.nonzero(np.isfinite(self.costs[:, mender.coarse]))
        is_settled[rows, mender.columns[mender.coarse[allowed]]] = False
        values = mender.ties.reader.values(edits.space.normalised(self.x))
        return Drafts(values, self.numbers, is_settled, mender.binding(self.numbers))

    def _drafts(self, ways: Ways) -> Drafts:
        drafts, mender = self._originals.take(ways.rows), self.edits.mender
        assert mender
        at, slots = np.nonzero((ways.states != KEPT) & (ways.states < len(mender.values)))
        made = ways.states[at, slots]
        cells = at, mender.columns[made]
        drafts.values[cells], drafts.numbers[cells] = mender.values[made], mender.numbers[made]
        drafts.is_settled[cells] = True
        return drafts

    def _scores(self, ways: Ways, *, with_novelty: bool) -> np.ndarray:
        """Return the ways' leads and their novelty scores, which are 0 unless asked for."""
        space, scores = self.edits.space, np.zeros((2, len(ways)))
        novelty = space.reference.novelty if with_novelty and space.ties else None
        step = rows_a_batch(self.x.shape[1:])
        for start in range(0, len(ways), step):
            rows = ways.rows[some := slice(start, start + step)]
            decided = space.predictor.decide(x := self.edits.made(self.x[rows], ways.states[some]))
            scores[0, some] = self.aim.leads(decided, self.places[rows])
            if novelty:
                scores[1, some] = novelty.score(space.predictor, self.schema, x, decided)
        return scores
