"""Ties, novelty and counterfactuals, on a table whose rules only this file knows."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import tfcvae
from tfcvae._data import DataOptions
from tfcvae._explain.counterfactuals.aim import MARGIN
from tfcvae._explain.counterfactuals.limits import Limits
from tfcvae._explain.modalities import explainer_of
from tfcvae._jobs.train import Request, train
from tfcvae._novelty.ranking import Novelty
from tfcvae._novelty.ties.mending import Drafts, Mender
from tfcvae._runs.origin import Origin

EXTRAS = ["films", "sport"]


def subscribers(rows, seed):
    """`paid` is months times fee, extras need a line, and the fee adds up what is had."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"line": random.choice(["none", "copper", "fibre"], rows)})
    for extra in EXTRAS:
        frame[extra] = np.where(
            frame["line"] == "none", "no line", random.choice(["on", "off"], rows)
        )
    fee = frame["line"].map({"none": 20, "copper": 45, "fibre": 70})
    fee += 10 * (frame[EXTRAS] == "on").sum(axis=1) + random.normal(size=rows)
    frame["months"], frame["fee"] = random.integers(1, 61, rows), fee.round(2)
    frame["paid"] = (frame["months"] * fee * random.normal(1, 0.02, rows)).round(2)
    frame["calls"] = random.integers(0, 6, rows)
    odds = 2.5 * (frame["line"] == "fibre") - frame["months"] / 15 + frame["calls"] / 2.5 - 1
    return frame.assign(status=np.where(random.logistic(size=rows) < odds, "left", "stayed"))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subscribers")
    subscribers(3000, 0).to_csv(folder / "rows.csv", index=False)
    origin = Origin(str(folder / "rows.csv"), None, DataOptions(label="status"))
    chosen = {"splits": "scorecard"}
    return train(Request(origin=origin, chosen=chosen, out=folder / "run", serving=False))


NEW = subscribers(300, 1).drop(columns="status")


def is_possible(frame):
    has_line = frame[EXTRAS].eq("no line").eq(frame["line"] == "none", axis=0).all(axis=1)
    return has_line & (frame["paid"] / (frame["months"] * frame["fee"])).between(0.8, 1.25)


def changed(found):
    return pd.DataFrame([each.input for each in found if each.verified])


@pytest.mark.parametrize(
    ("spoil", "blamed"),
    [
        (lambda rows: rows.assign(paid=rows["paid"] / 2), ["paid", "months"]),
        (lambda rows: rows.assign(fee=rows["fee"] / 1000), ["fee"]),
        (lambda rows: rows[rows["line"] == "none"].assign(films="on"), ["films"]),
    ],
)
def test_novelty_flags_impossible_rows_and_names_the_column(run, capsys, spoil, blamed):
    real, spoiled = run.predict(NEW), run.predict(spoil(NEW))
    assert (real["novelty"] > 0.99).mean() < 0.04
    assert real["unusual_column"][real["novelty"] <= 0.99].isna().all()
    assert spoiled["unusual_column"].isin(blamed).mean() > 0.9
    why = tfcvae.explain(run, spoil(NEW)[:5], counterfactuals=False)
    assert [each.unusual_column for each in why] == spoiled["unusual_column"][:5].tolist()


def test_counterfactuals_keep_to_the_ties_and_cross_with_a_margin(run):
    found = tfcvae.counterfactual(run, NEW[:20])
    assert all(each.verified and each.plausible for each in found)
    assert is_possible(changed(found)).all()
    assert any(change.follows for each in found for change in each.changes)
    afresh = run.predict(changed(found))
    assert (logit(afresh["confidence"]) > MARGIN - 1e-3).all()
    np.testing.assert_allclose(afresh["novelty"], [each.novelty for each in found], atol=1e-4)
    assert afresh["novelty"].max() <= 0.99


def test_a_new_line_brings_its_extras_and_its_fee(run):
    rows = NEW[(NEW["line"] == "none") & NEW["months"].between(10, 25)]
    rows = rows[run.predict(rows)["prediction"] == "stayed"][:4]
    found = changed(tfcvae.counterfactual(run, rows, "left", fixed="months, calls"))
    assert len(found) == 4 and is_possible(found).all()
    assert (found["line"] == "fibre").all() and (found["fee"] > 65).all()


def test_where_only_an_impossible_row_would_cross_it_says_so(run):
    row = {**NEW.iloc[0], "line": "fibre", "films": "off", "sport": "off", "calls": 2}
    row |= {"months": 3, "fee": 70.0, "paid": 210.0}
    fixed = "line, films, sport, calls, fee, paid"
    assert run.predict(pd.DataFrame([row | {"months": 60}]))["prediction"][0] == "stayed"
    found = tfcvae.counterfactual(run, row, "stayed", fixed=fixed)
    assert (found.verified, found.plausible, found.changes) == (False, False, ())
    assert tfcvae.counterfactual(run, row, "stayed", fixed=fixed.removesuffix(", paid")).plausible


def test_directions_bind_pushes_and_mends_alike(run):
    found = tfcvae.counterfactual(run, NEW[:15], up_only="months, paid", down_only=["CALLS"])
    changes = [change for each in found for change in each.changes]
    assert {"months", "paid"} <= {change.column for change in changes}
    for change in changes:
        if change.column in ("months", "paid", "calls"):
            assert (change.after > change.before) == (change.column != "calls")


def test_alternatives_differ_in_their_columns_and_leave_the_first_as_it_was(run):
    rows = NEW[run.predict(NEW)["prediction"] == "left"][:4]
    plain, many = (tfcvae.explain(run, rows, alternatives=count) for count in (0, 2))
    assert any(each.alternatives for each in many) and "alternatives" not in plain[0].to_json()
    for alone, each in zip(plain, many, strict=True):
        ways = [each.counterfactual, *each.alternatives]
        assert ways[0].changes == alone.counterfactual.changes and len(ways) <= 3
        assert len({frozenset(c.column for c in way.changes) for way in ways}) == len(ways)
        assert (run.predict(changed(ways))["prediction"] == "stayed").all()
        shown = json.loads(json.dumps(each.to_json(), allow_nan=False))
        assert all(way.keys() == shown["counterfactual"].keys() for way in shown["alternatives"])


def test_the_margin_is_counted_from_a_cut_off(run, monkeypatch):
    explainer = explainer_of(tfcvae.load_run(run.folder))
    predictor, left = explainer.predictor, run.schema.classes.index("left")
    monkeypatch.setattr(predictor, "tree", predictor.cut(left, 0.2).tree)
    found = explainer.counterfactuals(explainer.batch(run.read(NEW[:12])), None, Limits())
    past = logit(run.predict(changed(found))["p_left"]) - logit(0.2)
    toward = np.where([each.target == "left" for each in found], past, -past)
    assert (toward > MARGIN - 1e-3).all() and np.median(toward) < MARGIN + 0.6


def test_a_mistakes_target_is_its_true_class(cards_run, sources):
    rows = cards_run.read(sources["table"][0]).take(slice(6))
    guessed = [each.target for each in tfcvae.counterfactual(cards_run, rows)]
    predicted = cards_run.predict(rows)["prediction"]
    third = [
        ({*cards_run.schema.classes} - {*two}).pop() for two in zip(predicted, guessed, strict=True)
    ]
    found = tfcvae.counterfactual(cards_run, replace(rows, labels=np.array(third, object)))
    assert [each.target for each in found] == third


def test_the_menders_shortcut_agrees_with_scoring_each_changed_row(run):
    ties = Novelty.load(run.folder).ties
    rows, donors = np.split(ties.reader.values(run.schema.transform(NEW[:2])), 2)
    every, unknown = np.arange(rows.shape[1]), np.full(rows.shape, np.nan)
    mender = Mender(ties, np.ones(4), every, donors[0], unknown[0], every)
    afresh = np.where(np.eye(len(every), dtype=bool), donors, rows)
    own = ties.sums.terms(*ties.sums.located(rows[0], every))
    moved = mender.terms - own + ties.sums.residuals(rows)[0]
    np.testing.assert_allclose(moved, ties.sums.residuals(afresh)[0], atol=1e-3)
    faults = mender.faults_of(Drafts(rows, unknown, rows > 0, mender.binding(unknown)))
    surprises = ties.signs(rows)[0, 3] + faults.added_surprise[0, mender.bins]
    np.testing.assert_allclose(surprises, ties.signs(afresh)[:, 3], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"up_only": "line"}, "'line' holds no numbers or dates"),
        ({"up_only": "fee", "down_only": "paid,fee"}, "'fee' is in both"),
        ({"down_only": "mnths"}, "Did you mean 'months'"),
        ({"alternatives": -1}, "alternatives"),
        ({"alternatives": 10**9}, "at most 20"),
    ],
)
def test_bad_limits_are_refused(run, options, message):
    with pytest.raises(tfcvae.InputError, match=message):
        tfcvae.explain(run, NEW[:1], **options)


def test_images_take_no_limits_on_columns(image_run):
    with pytest.raises(tfcvae.InputError, match="about columns"):
        tfcvae.explain(image_run, np.zeros((8, 8), np.uint8), alternatives=1)
