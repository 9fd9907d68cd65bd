"""Search for a row's counterfactual: the fewest changes that could be true, then the smallest.

A step *pushes* one feature toward the target, and then *mends* whatever that has made impossible.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from tfcvae._explain.counterfactuals.edits import KEPT, Edits
from tfcvae._model.predictor import Decisions
from tfcvae._novelty.ties.ties import Placed, Ties

# A row's lead is the target's log odds against the strongest other class, past any cut-off. A
# counterfactual aims at the first lead, and must have the second.
MARGIN, LEAST_MARGIN = 0.5, 0.1
_PARENTS, _CHILDREN, _CHEAPER = 2, 20, 3
_MOST_STEPS, _PATIENCE, _MOST_MENDS, _MOST_SHRINKS = 48, 2, 16, 8
_MENDS_BEFORE_A_LOOK = (1, 3)  # The states that are whole by then may spare the rest their mends.
_LEAST_GAIN, _LEAST_MEND, _SLIGHT_FAULT = 1e-3, 0.15, 0.05
# A mend pays these prices for one more column, for its size, and for the log odds that it loses.
_FOR_A_COLUMN, _FOR_SIZE, _FOR_LOSS = 0.2, 0.1, 0.1
_FOR_STRANGENESS = 0.5  # An edited row pays this price for its novelty score.
_THRIFT = 0.1  # the log odds that a push gives up to cost 1 less


@dataclass(frozen=True, eq=False)
class EditedRow:
    state: np.ndarray  # (slots,): the edit made in each slot
    is_pushed: np.ndarray  # (slots,): whether it is a push. Any other change is a mend.
    lead: float  # the target's lead, in log odds
    price: tuple[int, float]  # the number of changes, and their cost


@dataclass(eq=False)
class Search:
    edits: Edits
    row: np.ndarray
    target: int
    costs: np.ndarray  # (edits,), infinite where one is ruled out
    may_push: np.ndarray  # (slots,)
    strangeness: Callable[[np.ndarray, Decisions], np.ndarray]  # gives rows' novelty scores
    strangest: float  # the highest novelty score that an edited row may have
    gains: np.ndarray = field(init=False)  # (edits,): what each adds to the lead, as last measured

    def __post_init__(self) -> None:
        self.gains, self.bounds = np.zeros(len(self.costs)), np.zeros(0)
        novelty, mender = self.edits.space.reference.novelty, self.edits.mender
        if novelty and mender:
            self.bounds = novelty.bounds(self.strangest)
            self.costs = self.costs.copy()
            self.costs[np.flatnonzero(mender.excess > 0)] = np.inf  # These values are seldom seen.
        self.coarse = np.flatnonzero(self.edits.is_coarse & np.isfinite(self.costs))
        self.pushes = self.coarse[self.may_push[self.edits.slots[self.coarse]]]

    def best(self) -> EditedRow | None:
        """Return the cheapest edited row whose lead reaches the margin, or None.

        Where none has the full margin, half of the widest lead will do.
        """
        if not len(self.pushes) or not (found := self._explored()):
            return None
        widest = max(each.lead for each in found)
        margin = MARGIN if widest >= MARGIN else max(widest / 2, LEAST_MARGIN)
        crossing = [each for each in found if each.lead >= margin]
        return self._shrunk(_cheapest(crossing), margin) if crossing else None

    def _explored(self) -> list[EditedRow]:
        """Search best first, from the rows that are furthest on and from the most promising."""
        state = np.full(len(self.may_push), KEPT)
        parents = [EditedRow(state, state != KEPT, self._leads(state[None])[0], (0, 0.0))]
        found: dict[bytes, EditedRow] = {}
        waiting, furthest, idle, fewest = [], -np.inf, 0, np.inf
        for _ in range(_MOST_STEPS):
            self._measure(parents[0])
            for each in self._mended(*self._pushed(parents), fewest, MARGIN):
                if found.setdefault(each.state.tobytes(), each) is each:
                    waiting.append(each)
            lead = min(max((each.lead for each in found.values()), default=-np.inf), MARGIN)
            furthest, idle = max(lead, furthest), 0 if lead > furthest + _LEAST_GAIN else idle + 1
            sizes = [each.price[0] for each in found.values() if each.lead >= MARGIN]
            fewest = min(sizes, default=np.inf)
            stride = max(self.gains.max(), _LEAST_GAIN)
            waiting = [
                each
                for each in waiting
                if each.lead < MARGIN and each.price[0] + (MARGIN - each.lead) / stride <= fewest
            ]
            if not waiting or idle >= _PATIENCE:
                break
            ahead = [] if sizes else sorted(waiting, key=lambda each: -each.lead)[:_PARENTS]
            waiting = [each for each in waiting if each not in ahead]
            waiting.sort(key=lambda each: each.price[0] + 2 * (MARGIN - each.lead) / stride)
            count = 2 * _PARENTS - len(ahead)
            parents, waiting = ahead + waiting[:count], waiting[count:]
        return list(found.values())

    def _measure(self, parent: EditedRow) -> None:
        """Measure the gain of each push that `parent` has yet to make.

        Other rows are taken to gain alike.
        """
        if len(open_ := self.pushes[parent.state[self.edits.slots[self.pushes]] == KEPT]):
            self.gains[open_] = self._leads(self._with(parent.state, open_)) - parent.lead

    def _pushed(self, parents: list[EditedRow]) -> tuple[np.ndarray, np.ndarray]:
        """Return the parents' children, each with one more push.

        Each slot offers three: the push that just suffices, the best that needs no mend, and the
        strongest.
        """
        pushes = self.pushes[self.gains[self.pushes] > _LEAST_GAIN]
        states = np.array([each.state for each in parents])
        slots, is_pushed = self.edits.slots[pushes], np.array([each.is_pushed for each in parents])
        leads = np.array([each.lead for each in parents])[:, None] + self.gains[pushes]
        leads[states[:, slots] != KEPT] = -np.inf
        thrifty = np.minimum(leads, MARGIN) - _THRIFT * self.costs[pushes]
        is_whole = self._faults(states, pushes)[0] < _SLIGHT_FAULT
        chosen: dict[tuple[int, int], float] = {}
        for parent, (enough, whole, most) in enumerate(zip(thrifty, is_whole, leads, strict=True)):
            for merits in (enough, np.where(whole, enough, -np.inf), most):
                order = np.lexsort([-merits, slots])
                firsts = order[np.diff(slots[order], prepend=-1) > 0]
                for at in firsts[np.isfinite(merits[firsts])]:
                    chosen[parent, pushes[at]] = enough[at] + _THRIFT * whole[at]
        # Each parent has its share, since those that lag have made fewer changes.
        ranked = sorted(chosen, key=lambda pair: -chosen[pair])
        shares = ([pair for pair in ranked if pair[0] == at] for at in range(len(parents)))
        most = max(_CHILDREN // len(parents), _CHILDREN // 3)
        rows, made = np.reshape([pair for own in shares for pair in own[:most]], (-1, 2)).T.astype(
            int
        )
        is_new = np.arange(states.shape[1]) == self.edits.slots[made, None]
        return np.where(is_new, made[:, None], states[rows]), is_pushed[rows] | is_new

    def _mended(
        self, states: np.ndarray, is_pushed: np.ndarray, fewest: float, margin: float
    ) -> list[EditedRow]:
        """Change one more column of each odd state, or a changed one again, while that helps.

        `fewest` changes are known to reach `margin`. A state with more can't win, and is given up.
        """
        if (mender := self.edits.mender) is None:
            return list(self._judged(states, is_pushed))
        states, active = states.copy(), np.arange(len(states))
        for mends in range(_MOST_MENDS):
            if mends in _MENDS_BEFORE_A_LOOK and len(active):
                done = self._judged(*(np.delete(each, active, 0) for each in (states, is_pushed)))
                fewest = min([fewest, *(each.price[0] for each in done if each.lead >= margin)])
            if not len(active := active[(states[active] != KEPT).sum(axis=1) <= fewest]):
                break
            placed = self._placed(mender.ties, states[active])
            at = np.flatnonzero((mender.ties.signs_of(placed) > self.bounds).any(axis=1))
            if not len(active := active[at]):
                break
            fine = mender.solutions(odd := placed.take(at), self.bounds)
            tried = np.union1d(self.coarse, fine[np.isfinite(self.costs[fine])])
            faults, taste = self._faults(states[active], tried, odd)
            slots = self.edits.slots[tried]
            prices = _FOR_A_COLUMN * (states[active][:, slots] == KEPT) + taste
            prices += _FOR_SIZE * self.costs[tried] - _FOR_LOSS * self.gains[tried].clip(-1, 0)
            helps, takes_back = faults < -_LEAST_MEND, is_pushed[active][:, slots]
            # Only as a last resort is a push tampered with, and then only a number's.
            helps &= ~takes_back | ~np.isnan(self.edits.numbers[tried])
            helps &= ~takes_back | ~(helps & ~takes_back).any(axis=1, keepdims=True)
            best = np.where(helps, faults + prices, np.inf).argmin(axis=1)[helps.any(axis=1)]
            active = active[helps.any(axis=1)]
            states[active, slots[best]] = tried[best]
        return list(self._judged(states, is_pushed))

    def _placed(self, ties: Ties, states: np.ndarray) -> Placed:
        return ties.placed(ties.reader.values(self.edits.tensor(self.row, states)))

    def _faults(
        self, states: np.ndarray, tried: np.ndarray, placed: Placed | None = None
    ) -> np.ndarray:
        """Return `Mender.weigh` of each tried edit, (2, states, tried). Words have no ties."""
        edits, weighed = self.edits, np.zeros((2, len(states), len(tried)))
        if (mender := edits.mender) and (is_tied := tried < len(mender.values)).any():
            movable = np.unique(edits.slots[self.coarse[self.coarse < len(mender.values)]])
            placed = placed or self._placed(mender.ties, states)
            is_settled = np.ones(placed.values.shape, bool)
            is_settled[:, edits.space.places[edits.features[movable]]] = states[:, movable] != KEPT
            weighed[:, :, is_tied] = mender.weigh(placed, is_settled, tried[is_tied], self.bounds)
        return weighed

    def _judged(self, states: np.ndarray, is_pushed: np.ndarray) -> Iterator[EditedRow]:
        """Yield the states that are ordinary enough, each with its lead and its price."""
        if not len(states):
            return
        space, x = self.edits.space, self.edits.tensor(self.row, states)
        decided = space.predictor.decide(x)
        leads, is_changed = decided.leads(self.target), states != KEPT
        costs = np.where(is_changed, self.costs[states], 0).sum(axis=1)
        strangeness = self.strangeness(x, decided)
        costs += _FOR_STRANGENESS * strangeness
        for at in np.flatnonzero(strangeness <= self.strangest):
            yield EditedRow(states[at], is_pushed[at], leads[at], (is_changed[at].sum(), costs[at]))

    def _shrunk(self, best: EditedRow, margin: float) -> EditedRow:
        """Undo a change, or move a push back toward the row's own value, while the margin holds."""
        slots = self.edits.slots[self.coarse]
        for _ in range(_MOST_SHRINKS):
            changed = np.flatnonzero(best.state != KEPT)
            tried = [np.where(np.arange(len(best.state)) == changed[:, None], KEPT, best.state)]
            is_cheaper = self.costs[self.coarse] < self.costs[best.state[slots]]
            if len(cheaper := self.coarse[best.is_pushed[slots] & is_cheaper]):
                cheaper = cheaper[np.argsort(self.costs[cheaper], kind="stable")]
                cheaper = cheaper[self._leads(self._with(best.state, cheaper)) >= margin]
                for slot in np.unique(self.edits.slots[cheaper]):
                    own = cheaper[self.edits.slots[cheaper] == slot]
                    # The cheapest may be odd, or fall short once it is mended.
                    places = np.unique(np.arange(_CHEAPER) * len(own) // _CHEAPER)
                    tried.append(self._with(best.state, own[places]))
            states = np.concatenate(tried)
            states = states[self._leads(states) >= margin - MARGIN]
            judged = self._mended(states, best.is_pushed & (states != KEPT), best.price[0], margin)
            better = _cheapest([best, *(each for each in judged if each.lead >= margin)])
            if better is best or not better.price[0]:
                return best
            best = better
        return best

    def _with(self, state: np.ndarray, edits: np.ndarray) -> np.ndarray:
        """Return the state with each edit in turn, (edits, slots)."""
        states = np.tile(state, (len(edits), 1))
        states[np.arange(len(edits)), self.edits.slots[edits]] = edits
        return states

    def _leads(self, states: np.ndarray) -> np.ndarray:
        x = self.edits.tensor(self.row, states)
        return self.edits.space.predictor.decide(x).leads(self.target)


def _cheapest(candidates: list[EditedRow]) -> EditedRow:
    return min(candidates, key=lambda each: each.price)
