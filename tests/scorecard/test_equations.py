"""The fast code against dense, obvious versions of the same equations."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import LinearConstraint, minimize

from tests.scorecard.made_up import encode, mixed
from tfcvae._model.cards.card import Term
from tfcvae._scorecard.columns import posterior as posteriors
from tfcvae._scorecard.columns.design import effective_weights, make_table
from tfcvae._scorecard.columns.evidence import prune
from tfcvae._scorecard.columns.monotone import constrain
from tfcvae._scorecard.columns.newton import base_model, derivatives, retuned, settle, total_loss
from tfcvae._scorecard.columns.pairs import make_factor, pair_block
from tfcvae._scorecard.columns.prior import covariance, next_tau


def start(rows, *, pair=True):
    columns, labels = mixed(2, rows)
    positions, axes = encode(columns)
    positions[:5, 1] = -1
    table = make_table(positions, axes, labels, np.where(labels, 2.0, 1.0))
    blocks = [table.block(column) for column in range(3)]
    if pair:
        blocks.append(pair_block({c: make_factor(table, c) for c in (0, 1)}, (0, 1)))
    return base_model(table).with_terms((block, 0.2 * block.mix) for block in blocks)


def dense(model):
    """X, C, w and H."""
    x = np.hstack([term.block.basis.matrix.toarray() for term in model.terms]).astype(float)
    c = block_diag(*(covariance(term.block.kernels, term.tau) for term in model.terms))
    w = np.concatenate([term.points for term in model.terms])
    return x, c, w, x.T @ (derivatives(model)[1][:, None] * x)


@pytest.fixture
def all_joint(monkeypatch):
    monkeypatch.setattr(posteriors, "_LEAST_JOINT_INFORMATION", 0)


def test_a_block_scores_rows_as_its_term_will():
    model, rng = start(300), np.random.default_rng(0)
    curvature = rng.random(300)
    for block in (term.block for term in model.terms[1:]):
        x, w = block.basis.matrix.toarray(), rng.normal(size=block.basis.size)
        grid = w.reshape([side.size for side in block.sides] or -1)
        term = Term(block.columns, block.sides, grid, grid, grid, grid, 0)
        np.testing.assert_allclose(x @ w, term.score(model.table.by_column), atol=1e-5)
        gram = x.T @ (curvature[:, None] * x)
        np.testing.assert_allclose(block.basis.gram(curvature), gram, atol=1e-5)


@pytest.mark.parametrize("sketch_rows", [3000, 1500])
def test_the_mode_and_the_bands_are_the_dense_ones(monkeypatch, sketch_rows):
    monkeypatch.setattr(posteriors, "_SKETCH_ROWS", sketch_rows)
    model, posterior = settle(start(3000), 1e-4)
    x, c, w, h = dense(model)
    np.testing.assert_allclose(x @ w, model.scores, atol=1e-4)
    solver = c @ np.linalg.inv(np.eye(len(w)) + h @ c)
    np.testing.assert_allclose(w, solver @ (x.T @ derivatives(model)[0] + h @ w), atol=0.005)
    deviation = np.concatenate([posterior.deviation(term) for term in range(5)])
    np.testing.assert_allclose(deviation, np.sqrt(solver.diagonal()), rtol=0.15)


def test_tau_moves_as_the_dense_update_says(all_joint):
    model, posterior = settle(start(500), 1e-5)
    x, c, w, h = dense(model)
    alpha, p = x.T @ derivatives(model)[0], np.linalg.solve(np.eye(len(w)) + h @ c, h)
    updated = retuned(model, posterior).terms
    for term, new, span in list(zip(model.terms, updated, posterior.spans, strict=True))[1:]:
        found = np.array([alpha[span] @ k @ alpha[span] for k in term.block.kernels])
        expected = np.array([np.trace(p[span, span] @ k) for k in term.block.kernels])
        np.testing.assert_allclose(new.tau, next_tau(term.tau, found, expected), rtol=0.02)


def log_evidence(model):
    model, _ = settle(model, 1e-5)
    x, c, w, h = dense(model)
    penalty = w @ x.T @ derivatives(model)[0] / 2
    volume = np.linalg.slogdet(np.eye(len(w)) + h @ c)[1] / 2
    return -total_loss(model.table, model.scores) - penalty - volume


def test_a_term_is_dropped_at_the_evidence_that_two_fits_differ_by(all_joint):
    model = start(500)
    rise = log_evidence(model) - log_evidence(replace(model, terms=np.delete(model.terms, 2)))
    model, posterior = settle(model, 1e-5)
    assert len(prune(model, posterior, {2: rise - 0.5}).terms) == 5
    assert len(prune(model, posterior, {2: rise + 0.5}).terms) == 4


def test_the_constrained_mode_is_a_general_solvers():
    model, _ = settle(start(150, pair=False))
    monotone = {0: 1, 2: -1}
    fast, posterior = constrain(model, monotone)
    x, root = dense(model)[0], block_diag(*(frame.to_points for frame in posterior.frames))
    rises = [
        sign * np.diff(root[posterior.spans[c + 1]][: len(model.table.axes[c].knots)], axis=0)
        for c, sign in monotone.items()
    ]

    def loss(v):
        return total_loss(model.table, x @ (root @ v)) + v @ v / 2

    allowed = LinearConstraint(np.vstack(rises), lb=0)
    slow = minimize(loss, np.zeros(len(root)), method="SLSQP", constraints=allowed)
    v = posterior.from_points([term.points for term in fast.terms])
    assert loss(v) == pytest.approx(slow.fun, abs=0.05)


def test_weights_are_worth_no_more_than_their_rows():
    np.testing.assert_allclose(effective_weights(np.full(4, 1e6)), 1)
    balanced = np.r_[np.full(10, 99.0), np.ones(990)]
    assert effective_weights(balanced).sum() == pytest.approx(4 / (1 / 10 + 1 / 990))
