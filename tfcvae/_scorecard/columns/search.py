"""Choose a card's terms: start from the likely columns, then try the rest and the pairs.

τ stands for a term's prior variances, as in `prior`.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from tfcvae._scorecard.columns.design import Block, Table
from tfcvae._scorecard.columns.evidence import Promise, promise, prune
from tfcvae._scorecard.columns.newton import (
    ROUGHLY_SETTLED,
    Model,
    base_model,
    derivatives,
    settle,
    total_loss,
    tune,
)
from tfcvae._scorecard.columns.pairs import Factor, make_factor, pair_block, rank_pairs
from tfcvae._scorecard.columns.thresholds import Thresholds, choose_thresholds
from tfcvae._scorecard.columns.twins import find_likeness
from tfcvae._scorecard.columns.weak import with_weak_columns

MOST_PAIRS = 24
_FIRST_STEPS, _LATER_STEPS, _ROUNDS = 5, 2, 4
_ALWAYS_TRIED, _MOST_TRIED, _PROMISING = 32, 256, 2.0
_MOST_PAIRED, _PAIRS_A_ROUND = 48, 12
_FIRST_SCALE, _LEAST_SCALE = 0.1, 0.01

Candidate = tuple[Block, np.ndarray]


def search(
    table: Table, pairs: int, monotone: Collection[int], *, keeps_weak: bool
) -> tuple[Model, Thresholds]:
    """Return a model with its τ tuned, and the thresholds that its terms must clear."""
    varied = [column for column, row in enumerate(table.by_column) if row.min() < row.max()]
    promises = _promises(base_model(table), varied)
    model, thresholds = _first_fit(table, promises, monotone)
    twins = thresholds.likeness.twins
    distinct = [column for column in varied if column not in twins]

    tried: set[tuple[int, ...]] = set()
    factors: dict[int, Factor] = {}
    for _ in range(_ROUNDS):
        inside = _importances(model)
        # A free twin would undo a monotone column's constraint.
        outside = [
            column
            for column in varied
            if column not in inside
            and (column,) not in tried
            and (column not in twins or twins[column] in inside)
            and (twins.get(column) not in monotone or column in monotone)
        ]
        candidates = _column_candidates(model, outside)
        if pairs:
            free = [c for c in sorted({*inside, *distinct}) if c not in monotone]
            free.sort(key=lambda c: (-inside.get(c, 0), -promises[c].evidence))
            factors = {c: factors.get(c) or make_factor(table, c) for c in free[:_MOST_PAIRED]}
            candidates += _pair_candidates(model, factors, tried, pairs, thresholds.pair)
        if not candidates:
            break
        tried |= {block.columns for block, _ in candidates}
        before = {fitted.block.columns for fitted in model.terms}
        model = _trial(model, candidates, thresholds, pairs)
        if all(fitted.block.columns in before for fitted in model.terms):
            break
        model = tune(model, _LATER_STEPS)
    return with_weak_columns(model, distinct, thresholds) if keeps_weak else model, thresholds


def _first_fit(
    table: Table, promises: Mapping[int, Promise], monotone: Collection[int]
) -> tuple[Model, Thresholds]:
    """Fit the likely columns, but for those that wait behind a leader, and then the followers."""
    base, likeness = base_model(table), find_likeness(table, promises, monotone)
    waiting = likeness.leaders
    blocks = map(table.block, _shortlist({c: p for c, p in promises.items() if c not in waiting}))
    model = tune(base.with_terms((b, _FIRST_SCALE * b.mix) for b in blocks), _FIRST_STEPS)
    # A leader's τ stays as high as it is now, so that later columns take only what it can't say.
    leading = {(column,) for column in waiting.values()}
    terms = [replace(p, least_tau=p.tau) if p.block.columns in leading else p for p in model.terms]
    model = replace(model, terms=terms)
    if followers := _column_candidates(model, likeness.followers):
        model = tune(model.with_terms(followers), _LATER_STEPS)
    explained = total_loss(model.table, base.scores) - total_loss(model.table, model.scores)
    alone = [each.evidence for each in promises.values()]
    return model, choose_thresholds(alone, _MOST_PAIRED, likeness, explained, len(table.labels))


def _promises(model: Model, columns: Collection[int]) -> dict[int, Promise]:
    residual, curvature = derivatives(model)
    return {c: promise(model.table.block(c), residual, curvature) for c in columns}


def _shortlist(promises: Mapping[int, Promise]) -> list[int]:
    """Return every column of a narrow table, or the promising columns of a wide one."""
    ranked = sorted(promises, key=lambda column: -promises[column].evidence)[:_MOST_TRIED]
    further = [c for c in ranked[_ALWAYS_TRIED:] if promises[c].evidence > _PROMISING]
    return sorted(ranked[:_ALWAYS_TRIED] + further)


def _importances(model: Model) -> dict[int, float]:
    return {
        fitted.block.columns[0]: float(np.abs(fitted.points) @ fitted.block.basis.rows)
        for fitted in model.terms
        if len(fitted.block.columns) == 1
    }


def _candidate(block: Block, found: Promise) -> Candidate:
    # A term that resembles those in the model promises less than it gives once they make room.
    return block, np.maximum(found.tau, _LEAST_SCALE * block.mix)


def _column_candidates(model: Model, columns: Collection[int]) -> list[Candidate]:
    promises = _promises(model, columns)
    return [_candidate(model.table.block(c), promises[c]) for c in _shortlist(promises)]


def _pair_candidates(
    model: Model,
    factors: Mapping[int, Factor],
    tried: Collection[tuple[int, ...]],
    most: int,
    threshold: float,
) -> list[Candidate]:
    if len(factors) < 2:
        return []
    residual, curvature = derivatives(model)
    ranked = rank_pairs(factors, residual, curvature)
    best = [pair for pair in ranked if pair not in tried and ranked[pair] > threshold / 3]
    blocks = [pair_block(factors, pair) for pair in best[: min(most + 2, _PAIRS_A_ROUND)]]
    return [_candidate(block, promise(block, residual, curvature)) for block in blocks]


def _trial(model: Model, candidates: list[Candidate], thresholds: Thresholds, pairs: int) -> Model:
    """Fit with the candidates, and keep those that earn a place. Older pairs must earn theirs too.

    τ is held, or twins would share their τ out between them and each seem to be needed.
    """
    first = len(model.terms)
    model, posterior = settle(model.with_terms(candidates), ROUGHLY_SETTLED)
    paired = {term for term, fitted in enumerate(model.terms) if fitted.block.sides}
    judged = paired | set(range(first, len(model.terms)))
    needed = {term: bar for term, bar in thresholds.of_terms(model).items() if term in judged}
    return prune(model, posterior, needed, limited=paired, most=pairs)
