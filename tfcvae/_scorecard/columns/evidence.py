"""Measure how much a term raises the log evidence, and drop the terms that add too little.

The package's docstring defines the symbols.
"""

import heapq
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass

import numpy as np

from tfcvae._scorecard.columns.design import Block
from tfcvae._scorecard.columns.newton import Model, total_loss
from tfcvae._scorecard.columns.posterior import Posterior, make_frame

SCALES = np.geomspace(0.0001, 1, 9)
TELLING = 3.0
"""A column tells something if its log evidence alone is above this."""


def gain(score: np.ndarray, information: np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    """Return the log evidence that one direction of v adds.

    `score` is the log likelihood's gradient along it, `information` is its λ, and `scale` is its
    prior variance.
    """
    known = scale * information
    return (scale * score**2 / (1 + known) - np.log1p(known)) / 2


@dataclass(frozen=True, eq=False)
class Promise:
    """A promise says what a term would do if it were added and nothing else moved."""

    evidence: float
    tau: np.ndarray  # (k,)
    points: np.ndarray  # (slots,)


def promise(block: Block, residual: np.ndarray, curvature: np.ndarray) -> Promise:
    frame = make_frame(block, block.mix, curvature)
    score = block.basis.gather(residual) @ frame.to_points
    gains = gain(score, frame.information, SCALES[:, None]).sum(axis=1)
    scale = SCALES[gains.argmax()]
    points = frame.to_points @ (scale * score / (1 + scale * frame.information))
    return Promise(float(gains.max()), scale * block.mix, points)


class _Elimination:
    """This tracks the Gaussian posterior as terms are set to 0, one after another."""

    def __init__(self, model: Model, posterior: Posterior) -> None:
        self.model, self.posterior = model, posterior
        self.v = posterior.from_points([fitted.points for fitted in model.terms])
        self.joint = posterior.joint.copy()
        self.scores = model.scores
        self.loss = total_loss(model.table, self.scores) + self.v @ self.v / 2

    def weigh(self, term: int) -> tuple[float, float]:
        """Return a term's fit ½ vᵀΣ⁻¹v and its cost −½ log|Σ|, over its own block of v and Σ.

        The fit less the cost is the log evidence that it adds, by Savage and Dickey's ratio.
        """
        span, joint_span = self.posterior.spans[term], self.posterior.joint_spans[term]
        own = self.joint[joint_span, joint_span]
        v, count = self.v[span], len(own)
        alone = self.posterior.alone[span][count:]
        fit = v[:count] @ np.linalg.solve(own, v[:count]) + v[count:] ** 2 @ (1 / alone)
        return fit / 2, -(np.linalg.slogdet(own)[1] + np.log(alone).sum()) / 2

    def drop(self, term: int, most_rise: float) -> float | None:
        """Condition on the term's being 0. If the loss rises too far, return the rise instead."""
        posterior, span = self.posterior, self.posterior.joint_spans[term]
        regression = np.linalg.solve(self.joint[span, span], self.joint[span]).T
        v = self.v.copy()
        v[posterior.is_joint] -= regression @ v[posterior.is_joint][span]
        v[posterior.spans[term]] = 0
        scores = self.scores + self.model.spread(posterior.to_points(v - self.v))
        loss = total_loss(self.model.table, scores) + v @ v / 2
        if loss - self.loss > most_rise:
            return loss - self.loss
        self.joint -= regression @ self.joint[span]
        self.v, self.scores, self.loss = v, scores, loss
        return None


def evidence_of(model: Model, posterior: Posterior, terms: Iterable[int]) -> dict[int, float]:
    """Return the log evidence that each of these terms adds to all the others."""
    state = _Elimination(model, posterior)
    return {term: float(np.subtract(*state.weigh(term))) for term in terms}


def joint_evidence(model: Model, posterior: Posterior, terms: Iterable[int]) -> float:
    """Return the log evidence that these terms add together, by Savage and Dickey's ratio."""
    v, own = (
        posterior.from_points([p.points for p in model.terms]),
        np.zeros_like(posterior.is_joint),
    )
    for term in terms:
        own[posterior.spans[term]] = True
    places, is_alone = own[posterior.is_joint], own & ~posterior.is_joint
    joint, alone = posterior.joint[np.ix_(places, places)], posterior.alone[is_alone]
    shared = v[own & posterior.is_joint]
    fit = shared @ np.linalg.solve(joint, shared) + v[is_alone] ** 2 @ (1 / alone)
    return float(fit + np.linalg.slogdet(joint)[1] + np.log(alone).sum()) / 2


def prune(
    model: Model,
    posterior: Posterior,
    thresholds: Mapping[int, float],
    *,
    limited: Set[int] = frozenset(),
    most: int | None = None,
) -> Model:
    """Drop each term whose evidence is under its threshold, and all but `most` of `limited`.

    The weakest goes first and the others make up for it, so one of two like terms stays.
    """
    state, dropped = _Elimination(model, posterior), set[int]()
    excess = 0 if most is None else len(limited) - most
    measured: dict[int, float] = {}

    def standing(term: int) -> tuple[float, int]:
        fit, cost = state.weigh(term)
        return max(fit, measured.get(term, 0)) - cost - thresholds[term], -term

    queue = sorted(map(standing, thresholds))
    while queue:
        term = -heapq.heappop(queue)[1]
        now = standing(term)
        if queue and now[0] > queue[0][0] + 1e-9:
            heapq.heappush(queue, now)
        elif now[0] < 0 or (excess > 0 and term in limited):
            # Where the classes nearly separate, the Gaussian understates what a term does.
            trusted = np.inf if term in measured else 2 * state.weigh(term)[0] + 3
            if rise := state.drop(term, trusted):
                measured[term] = rise
                heapq.heappush(queue, standing(term))
            else:
                dropped.add(term)
                excess -= term in limited
    terms = model.with_points(posterior.to_points(state.v), state.scores).terms
    kept = [fitted for term, fitted in enumerate(terms) if term not in dropped]
    return Model(model.table, kept, state.scores)
