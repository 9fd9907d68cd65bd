from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scorecard.made_up import draw, encode, known_curves, mixed
from tfcvae._errors import InputError
from tfcvae._losses import LOSSES
from tfcvae._scorecard.columns.fit import Labelled, fit_card


def fit(columns, labels, weights=None, **options):
    positions, axes = encode(columns)
    return fit_card(positions, axes, Labelled(labels, weights), **options).card, positions


def terms(card):
    return {term.columns for term in card.terms}


def test_it_recovers_known_curves_and_the_pair_inside_its_bands():
    columns, labels, truth = known_curves(0)
    card, positions = fit(columns, labels)
    assert {term for term in terms(card) if len(term) == 2} == {(4, 5)}
    found = {term.columns: term for term in card.terms}
    covered = []
    for key, true in truth.items():
        term = found[key]
        points, low, high = (
            replace(term, points=table).score(positions.T)
            for table in (term.points, term.low, term.high)
        )
        assert np.std(points - true) < 0.3 * np.std(true)
        assert np.mean(high - low) < 0.6
        covered.append((low <= true) & (true <= high))
    assert np.mean(covered) >= 0.8
    shares = np.abs(card.by_column(positions)).sum(axis=0)
    assert shares[6:].sum() < 0.05 * shares.sum()


@pytest.mark.parametrize("seed", range(3))
def test_a_small_additive_table_gets_no_pairs(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 3, (15, 300))
    card, _ = fit(dict(enumerate(x)), draw(rng, x[:4].sum(axis=0) - 4.0))
    assert {(0,), (1,), (2,), (3,)} <= terms(card)
    assert all(len(term) == 1 for term in terms(card))


def test_the_order_of_rows_and_the_scale_of_weights_change_nothing():
    columns, labels = mixed(0)
    positions, axes = encode(columns)
    weights, order = np.where(labels, 3.0, 1.0), np.random.default_rng(0).permutation(len(labels))
    card = fit_card(positions, axes, Labelled(labels, weights)).card.to_arrays()
    other = fit_card(
        positions[order], axes, Labelled(labels[order], 1000 * weights[order])
    ).card.to_arrays()
    for name, array in card.items():
        np.testing.assert_allclose(other[name], array, atol=1e-6)


def test_class_weights_move_the_base():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    labels = draw(rng, x - 2)
    plain, weighted = (
        fit_card(*encode({"x": x}), Labelled(labels, emphasis=np.where(labels, w, 1.0))).card
        for w in (1, 5)
    )
    assert weighted.base - plain.base == pytest.approx(np.log(5), abs=0.1)


@pytest.mark.parametrize(("pairs", "most", "size"), [(0, None, 4), (None, 2, 2), (None, 0, 0)])
def test_limits_bound_the_terms(pairs, most, size):
    rng = np.random.default_rng(0)
    a, b, c, d = rng.normal(size=(4, 1500))
    labels = draw(rng, 2 * a + 1.5 * b + 0.6 * c + 0.6 * d + 0.6 * c * d)
    card, positions = fit({"a": a, "b": b, "c": c, "d": d}, labels, pairs=pairs, max_terms=most)
    assert terms(card) == {(column,) for column in range(size)}
    refitted = np.mean(1 / (1 + np.exp(-card.log_odds(positions))))
    assert refitted == pytest.approx(labels.mean(), abs=0.002)


def test_the_strongest_pair_is_kept_though_its_columns_do_nothing_alone():
    rng = np.random.default_rng(0)
    a, b, c, d = rng.choice([-1.0, 1.0], (4, 1500))
    columns, labels = {"a": a, "b": b, "c": c, "d": d, "a2": a}, draw(rng, 0.7 * a * b + 2 * c * d)
    for pairs, expected in [(None, {(0, 1), (2, 3)}), (1, {(2, 3)})]:
        found = terms(fit(columns, labels, pairs=pairs)[0])
        assert {term for term in found if len(term) == 2} == expected


@pytest.mark.parametrize("kind", ["copy", "rescaled", "noisy", "category"])
def test_a_twin_does_not_split_the_points(kind):
    rng = np.random.default_rng(1)
    x, other = rng.integers(0, 12, 3000).astype(float), rng.normal(size=3000)
    twin = {
        "copy": x,
        "rescaled": 5 - 3 * x,
        "noisy": x + rng.normal(0, 0.4, 3000),
        "category": rng.permutation(12)[x.astype(int)],
    }[kind]
    labels = draw(rng, 0.3 * x - 1.5 + other)
    columns = {"twin": twin, "x": x, "other": other}
    assert terms(fit(columns, labels)[0]) in ({(0,), (2,)}, {(1,), (2,)})
    assert terms(fit(columns, labels, monotone={1: 1})[0]) == {(1,), (2,)}


def test_like_columns_both_stay_if_their_difference_matters():
    rng = np.random.default_rng(0)
    before, change = rng.normal(size=(2, 4000))
    columns = {"before": before, "after": before + 0.25 * change}
    card, _ = fit(columns, draw(rng, before + change), pairs=0)
    assert terms(card) == {(0,), (1,)}


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([-1, 1]), st.sampled_from([-1, 1]))
def test_no_change_of_a_monotone_column_moves_the_wrong_way(seed, first, second):
    rng = np.random.default_rng(seed)
    a, b, free = rng.normal(size=(3, 400))
    b += a
    labels = draw(rng, first * 1.5 * a + 2 * np.sin(3 * a) + b**2 / 2 + a * free)
    a[:20] = np.nan
    positions, axes = encode({"a": a, "b": b, "free": free})
    card = fit_card(positions, axes, Labelled(labels), monotone={0: first, 1: second}).card
    assert (0,) in terms(card)
    for column, sign in enumerate([first, second]):
        values = np.sort(np.r_[axes[column].knots, rng.uniform(-9, 9, 100)])
        for row in positions[::80]:
            swept = np.tile(row, (len(values), 1))
            swept[:, column] = axes[column].locate(values)
            assert (sign * np.diff(card.log_odds(swept)) >= 0).all()


def test_a_column_held_against_its_effect_is_left_out_and_no_twin_takes_over():
    rng = np.random.default_rng(0)
    x, other = rng.normal(size=(2, 1000))
    card, _ = fit({"x": x, "twin": 2 * x, "other": other}, draw(rng, x + other), monotone={0: -1})
    assert terms(card) == {(2,)}


def test_a_category_cannot_be_monotone():
    with pytest.raises(InputError, match="'kind' has no numbers"):
        fit(*mixed(0, 50), monotone={1: 1})


@pytest.mark.parametrize("rows", [16, 200, 3000])
def test_separable_classes_get_finite_confident_points(rows):
    rng = np.random.default_rng(0)
    labels = np.arange(rows) % 2 == 0
    columns = {f"x{i}": rng.normal(size=rows) + 6 * labels for i in range(3)}
    card, positions = fit(columns | {"noise": rng.normal(size=rows)}, labels)
    margins = card.log_odds(positions) * np.where(labels, 1, -1)
    assert np.mean(margins > 0) > 0.995 and np.median(margins) > 1.5 and margins.max() < 40
    assert not any(3 in term for term in terms(card))


def test_slots_that_a_split_never_sees_are_harmless():
    columns, labels = mixed(0, 3000)
    positions, axes = encode(columns)
    rows = (columns["size"] < 2) & (columns["kind"] < 10) & (columns["other"] < 1)
    card = fit_card(positions[rows], axes, Labelled(labels[rows])).card
    assert (0, 1) in terms(card)
    by_column = card.by_column(positions)
    assert not by_column[np.isnan(columns["size"]), 0].any()
    assert not by_column[columns["kind"] >= 10, 1].any()
    beyond = by_column[columns["other"] > 1.3, 2]
    assert beyond.min() > 0.5 and np.ptp(beyond) < 0.05


@pytest.mark.parametrize("labels", [[True], [True] * 30, [True, False]])
def test_rows_that_teach_nothing_give_a_base_alone(labels):
    rows = len(labels)
    columns = {"x": np.arange(rows, dtype=float), "same": np.ones(rows)}
    card, _ = fit(columns | {"blank": np.full(rows, np.nan)}, np.array(labels))
    assert card.terms == ()
    assert (1 < card.base < 10) if all(labels) else abs(card.base) < 1e-3


def test_a_wide_table_keeps_the_columns_that_matter():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 1000))
    card, positions = fit(dict(enumerate(x)), draw(rng, x[7] - x[150] + x[299]))
    assert {term.columns for term in card.terms[:3]} == {(7,), (150,), (299,)}
    shares = np.abs(card.by_column(positions)).sum(axis=0)
    assert shares[[7, 150, 299]].sum() > 0.8 * shares.sum()


def test_left_out_totals_are_as_good_as_those_of_new_rows_and_no_better():
    columns, labels, _ = known_curves(0, 9000)
    positions, axes = encode(columns)
    found, signs = (
        fit_card(positions[:1000], axes, Labelled(labels[:1000])),
        np.where(labels, 1, -1),
    )
    totals = found.card.log_odds(positions)

    def loss(own, rows):
        return np.logaddexp(0, -signs[rows] * own).mean()

    seen, new = loss(totals[:1000], slice(1000)), loss(totals[1000:], slice(1000, None))
    left_out = loss(found.left_out_totals(), slice(1000))
    assert seen < left_out - 0.01 and abs(left_out - new) < abs(seen - new)


def ripples(rows, scale):
    rng = np.random.default_rng(0)
    a, b, c, d = rng.uniform(0, 1, (4, rows))
    truth = np.sin(scale * a) * np.sin(scale * b) + 4 * (c - 0.5) * (d - 0.5)
    positions, axes = encode({"a": a, "b": b, "c": c, "d": d})
    labelled = Labelled(truth + rng.normal(0, 0.3, rows), loss=LOSSES["squared"])
    return positions, axes, labelled, truth


def test_only_the_pair_that_needs_a_finer_grid_gets_one():
    positions, axes, labelled, truth = ripples(3000, 14)
    card = fit_card(positions, axes, labelled).card
    grids = {term.columns: term.points.shape for term in card.terms if term.sides}
    assert min(grids[0, 1]) >= 16 and grids[2, 3] == (8, 8)
    assert np.std(card.log_odds(positions) - truth) < 0.1


def test_a_large_table_is_searched_on_a_sample_and_fitted_on_every_row(monkeypatch):
    positions, axes, labelled, truth = ripples(4000, 4)
    monkeypatch.setattr("tfcvae._scorecard.columns.fit._SEARCHED_ROWS", 800)
    monkeypatch.setattr("tfcvae._scorecard.columns.fit._SEARCHED_EVENTS", 80)
    card = fit_card(positions, axes, labelled).card
    assert {(0, 1), (2, 3)} <= terms(card)
    assert [term.rows.sum() for term in card.terms] == pytest.approx([4000] * len(card.terms))
    assert np.std(card.log_odds(positions) - truth) < 0.05


def test_many_weak_columns_are_kept_and_predict_better_than_the_best_few():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 2300))
    labels = draw(rng, 0.3 * rng.normal(size=40) @ x)
    _, axes = encode(dict(enumerate(x[:, :300])))
    positions = np.column_stack([axis.locate(own) for axis, own in zip(axes, x, strict=True)])
    kept, few = (
        fit_card(positions[:300], axes, Labelled(labels[:300]), max_terms=most).card
        for most in (None, 40)
    )
    signs = np.where(labels[300:], -1, 1)
    losses = [np.logaddexp(0, signs * c.log_odds(positions[300:])).mean() for c in (kept, few)]
    assert len(kept.terms) == 40 > 2 * len(few.terms) and losses[0] < losses[1] - 0.02


def test_of_two_columns_that_are_equally_good_the_earlier_leads_on_any_rows():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        cause, other = rng.normal(size=(2, 1500))
        first, second = cause + 0.12 * rng.normal(size=(2, 1500))
        card, positions = fit({"a": first, "b": second, "c": other}, draw(rng, cause + other))
        sizes = np.abs(card.by_column(positions)).mean(axis=0)
        assert sizes[0] > 2 * sizes[1]
