"""Keep many weak columns, all shrunk alike, where together they say more than the best few."""

import math
from collections.abc import Collection
from dataclasses import replace

from tfcvae._scorecard.columns.evidence import evidence_of, joint_evidence, prune
from tfcvae._scorecard.columns.newton import ROUGHLY_SETTLED, FittedTerm, Model, settle, tune
from tfcvae._scorecard.columns.thresholds import Thresholds

_STRONG = 6.0  # A column that adds this much log evidence keeps a τ of its own.
_FEWEST_LEFT_OUT, _MOST_POOLED = 3, 256
_POOL_THRESHOLD = 2.0
_FIRST_SCALE, _STEPS = 0.01, 4


def with_weak_columns(model: Model, columns: Collection[int], thresholds: Thresholds) -> Model:
    """Return the model with every one of `columns`, if the evidence favours that.

    One account says that a few of the weak columns matter and the rest are noise. It pays for
    naming the few. The other says that all matter a little, and gives them one shared τ.
    """
    model, posterior = settle(model, ROUGHLY_SETTLED)
    needed = {
        t: bar for t, bar in thresholds.of_terms(model).items() if not model.terms[t].block.sides
    }
    sparse = prune(model, posterior, needed)
    inside = {
        p.block.columns[0]: t for t, p in enumerate(sparse.terms) if len(p.block.columns) == 1
    }
    left_out = [column for column in columns if column not in inside]
    if not _FEWEST_LEFT_OUT <= len(left_out) <= _MOST_POOLED:
        return model

    sparse, posterior = settle(sparse, ROUGHLY_SETTLED)
    added = evidence_of(sparse, posterior, [inside[c] for c in columns if c in inside])
    weak = [term for term, evidence in added.items() if evidence < _STRONG]
    naming = math.log(math.comb(len(weak) + len(left_out), len(weak)))
    of_the_few = joint_evidence(sparse, posterior, weak) - naming

    dense = sparse.with_terms((block, block.mix) for block in map(model.table.block, left_out))
    pool = [*weak, *range(len(sparse.terms), len(dense.terms))]
    terms = [_pooled(each) if term in pool else each for term, each in enumerate(dense.terms)]
    dense, posterior = settle(tune(replace(dense, terms=terms), _STEPS), ROUGHLY_SETTLED)
    of_all = joint_evidence(dense, posterior, pool)
    return dense if of_all > max(of_the_few, 0) + _POOL_THRESHOLD else model


def _pooled(fitted: FittedTerm) -> FittedTerm:
    return replace(fitted, tau=_FIRST_SCALE * fitted.block.mix, is_pooled=True)
