import subprocess
import sys

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from tests.scorecard.made_up import encode, mixed
from tfcvae._data.schema.axes import UNSEEN, Axis, choose_knots, knot_count
from tfcvae._model.cards.card import Card, interpolate_grid
from tfcvae._scorecard.columns.fit import Labelled, fit_card


@pytest.fixture(scope="module")
def fitted():
    columns, labels = mixed(0)
    positions, axes = encode(columns)
    card = fit_card(positions, axes, Labelled(labels)).card
    assert (0, 1) in [term.columns for term in card.terms]
    return card, positions, axes


def test_knots_are_values_in_any_order_and_find_rare_ones():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(5000) < 0.97, 0, rng.lognormal(size=5000))
    knots = choose_knots(values, 32)
    assert len(knots) == 32 and (np.diff(knots) > 0).all() and np.isin(knots, values).all()
    assert (knots[0], knots[-1]) == (values.min(), values.max())
    np.testing.assert_array_equal(knots, choose_knots(values[::-1], 32))
    np.testing.assert_array_equal(choose_knots(np.array([3.0, 1, 3, np.inf])), [1, 3])
    assert len(choose_knots(np.empty(0))) == 0


def test_small_and_wide_tables_have_fewer_knots():
    shapes = [(10, 5), (2500, 5), (10**6, 20), (10**6, 1000), (16_000, 8), (10**6, 8)]
    assert [knot_count(*shape) for shape in shapes] == [8, 50, 128, 8, 200, 256]


def test_positions_are_linear_between_knots_and_flat_beyond():
    knots, values = np.array([0.0, 10, 110]), np.array([-5, 5, 35, np.inf, np.nan])
    assert Axis("x", knots, 4).locate(values).tolist() == [0, 0.5, 1.25, 2, 3]
    assert Axis("x", knots, 3).locate(values)[-1] == UNSEEN


def test_a_grid_is_bilinear():
    rng = np.random.default_rng(0)
    grid, at = rng.normal(size=(4, 6)), np.vstack([rng.random((50, 2)) * [3, 5], [[3, 5], [0, 0]]])
    expected = RegularGridInterpolator((range(4), range(6)), grid)(at)
    np.testing.assert_allclose(interpolate_grid(grid, *at.T), expected, atol=1e-12)


def slot_shares(value, knots, slots, slot_of_category):
    """What a reader of the knots and points would do, with the raw value."""
    one_hot = np.eye(slots)
    if not len(knots):
        return one_hot[int(slot_of_category[value])]
    if np.isnan(value):
        return one_hot[len(knots)]
    return np.array([np.interp(value, knots, row[: len(knots)]) for row in one_hot])


def test_points_follow_from_the_knots_and_raw_values_alone(fitted):
    card, _, axes = fitted
    columns, _ = mixed(1, rows=100)
    columns["size"][:2] = -1, 1e9
    raw = list(columns.values())
    positions = np.stack([axes[0].locate(raw[0]), raw[1], axes[2].locate(raw[2])], 1, dtype="f4")
    for term, points in zip(card.terms, card.points(positions).T, strict=True):
        for row in range(100):
            expected = term.points
            for index, column in enumerate(term.columns):
                knots, table = axes[column].knots, range(axes[column].size)
                if term.sides:
                    knots, table = knots[term.sides[index].knots], term.sides[index].table
                expected = slot_shares(raw[column][row], knots, len(expected), table) @ expected
            assert points[row] == pytest.approx(expected, abs=1e-5)


def test_points_add_up_and_average_zero(fitted):
    card, positions, _ = fitted
    points = card.points(positions)
    np.testing.assert_allclose(points.mean(axis=0), 0, atol=1e-6)
    np.testing.assert_allclose(np.abs(points).mean(axis=0), card.importance, rtol=1e-5)
    assert (np.diff(card.importance) <= 0).all()
    for term in card.terms:
        assert term.rows.sum() == pytest.approx(len(positions))
        assert (term.low < term.points).all() and (term.points < term.high).all()

    many = np.tile(positions, (7, 1))  # more rows than are scored at once
    shares = [[(c in t.columns) / len(t.columns) for c in range(3)] for t in card.terms]
    points = np.tile(points, (7, 1))
    np.testing.assert_array_equal(card.points(many), points)
    np.testing.assert_allclose(card.log_odds(many), card.base + points.sum(axis=1), atol=1e-12)
    np.testing.assert_allclose(card.by_column(many), points @ shares, atol=1e-12)


@pytest.mark.parametrize("unseen", [[0], [1], [0, 1]])
def test_an_unseen_value_scores_nothing(fitted, unseen):
    card, positions, _ = fitted
    changed = positions.copy()
    changed[:, unseen] = UNSEEN
    is_spared = [set(term.columns).isdisjoint(unseen) for term in card.terms]
    np.testing.assert_array_equal(card.points(changed), card.points(positions) * is_spared)


def test_cards_share_an_npz_without_pickle(fitted, tmp_path):
    card, positions, _ = fitted
    np.savez(tmp_path / "cards.npz", **card.to_arrays("a/"), **Card(0.5, ()).to_arrays("b/"))
    with np.load(tmp_path / "cards.npz", allow_pickle=False) as arrays:
        loaded, empty = Card.from_arrays(arrays, "a/"), Card.from_arrays(arrays, "b/")
    np.testing.assert_array_equal(loaded.log_odds(positions), card.log_odds(positions))
    for term, original in zip(loaded.terms, card.terms, strict=True):
        for name in ("columns", "points", "low", "high", "rows", "importance"):
            np.testing.assert_array_equal(getattr(term, name), getattr(original, name), strict=True)
    assert empty.log_odds(positions[:2]).tolist() == [0.5, 0.5]
    assert empty.points(positions).shape == (len(positions), 0)


def test_scoring_imports_only_numpy():
    code = "import sys, tfcvae._model.cards.card; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in modules
    assert {"scipy", "pandas", "sklearn", "tensorflow"}.isdisjoint(modules)
