"""Runs whose splits are scorecards: one sum of points, in every form."""

import signal

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_ndtr
from sklearn.metrics import log_loss, roc_auc_score

from tests import samples
from tests.cli.conftest import tfcvae  # noqa: F401
from tests.cvae.test_serving import assert_as_predicted, serve
from tests.scorecard.from_csv import classify
from tfcvae import CVAEClassifier, InputError, explain, load_run
from tfcvae._cvae.model import gaussians
from tfcvae._jobs.evaluate import evaluate
from tfcvae._model.generator import probit_of_odds


@pytest.fixture(scope="module")
def new_rows():
    """With gaps that training had and hadn't, unseen categories, and values beyond the knots."""
    frame = samples.risks(400, seed=1).astype({"age": float})
    frame.loc[:9, "age"], frame.loc[10:19, "joined"] = np.nan, pd.NaT
    frame.loc[20:29, "plan"], frame.loc[30:39, "debt"] = "unheard of", 1e9
    frame.loc[40:49, "age"], frame.loc[50:59, "shop"] = -5, None
    return frame


def totals(points):
    return points.groupby(["id", "split"], sort=False)["points"].sum()


def log_odds(probabilities):
    """Of "bad", which is the first class."""
    return -np.diff(np.log(np.asarray(probabilities, float)))[:, 0]


@pytest.mark.parametrize("xla", [False, True])
def test_format_2s_probit_keeps_the_log_odds_far_into_the_tails(xla):
    odds = np.r_[0, np.multiply.outer([-1, 1], [1e-7, 0.01, 1, 5, 15, 20, 50, 80]).ravel()]
    mean = tf.function(gaussians.probit_of_odds, jit_compile=xla)(tf.constant(odds, "float32"))
    for each in (mean.numpy(), probit_of_odds(odds)):
        each = each.astype(float)
        np.testing.assert_allclose(log_ndtr(each) - log_ndtr(-each), odds, atol=5e-5)
        assert np.array_equal(np.sign(each), np.sign(odds))


def test_the_run_says_what_it_is(risk_run):
    scores, test = risk_run.record["scores"], risk_run.own_parts().test
    assert scores["exact"] and risk_run.settings.splits == "scorecard"
    assert str(risk_run.tree).startswith("points(") and "debt" in risk_run.tree.tests[0]
    assert risk_run.tree.names_below(risk_run.tree.right[0]) == ("bad",)  # the rarer
    bad, is_bad = risk_run.predict(test)["p_bad"], test.labels == "bad"
    assert scores["auc"] == pytest.approx(roc_auc_score(is_bad, bad), abs=1e-4)
    assert scores["log_loss"] == pytest.approx(log_loss(is_bad, bad), abs=1e-4)
    assert scores["auc"] > risk_run.record["baselines"]["boosted_trees"]["auc"] - 0.01 > 0.75
    again = evaluate(load_run(risk_run.folder))
    assert again["exact"] and again["confusion"] == scores["confusion"]
    held = risk_run.record["choice"]["validation"]["scorecard"]
    assert risk_run.record["validation"]["error"] == held["error"] > 0


def test_points_sum_to_the_log_odds_in_every_form(risk_run, new_rows, tmp_path):
    run = load_run(risk_run.folder)
    points, answers = run.points(new_rows), run.predict(new_rows)
    assert list(points) == ["id", "split", "term", "value", "points"]
    assert {"(base)", "debt", "joined", "shop", "age × plan"} <= set(points["term"])
    assert "noise" not in set(points["term"])
    assert points.query("id == '20' and term == 'age × plan'")["points"].item() == 0
    cells = new_rows.drop(columns="status").astype(str).fillna("")
    strings = {name: values.to_numpy(object) for name, values in cells.items()}
    numbers = {name: new_rows[name].to_numpy("float32") for name in ("age", "debt", "noise")}
    requests = ("serving_strings", strings), ("serving_default", strings | numbers)
    served = serve(run, tmp_path, *requests)
    found = answers[["p_bad", "p_good"]], *(s["probabilities"] for s in served)
    for probabilities in found:
        np.testing.assert_allclose(log_odds(probabilities), totals(points), atol=1e-4)
    assert_as_predicted(run, served[0], answers)


def test_the_csv_alone_gives_every_class(risk_run, cards_run, new_rows):
    for run, rows in ((risk_run, new_rows), (cards_run, samples.applications(seed=1))):
        expected = run.predict(rows)["prediction"].tolist()
        assert list(classify(run.folder / "scorecard.csv", rows)) == expected
        assert len(set(expected)) == len(run.schema.classes)


def test_the_csv_counts_each_row_once_in_each_term(risk_run):
    card = pd.read_csv(risk_run.folder / "scorecard.csv").dropna(subset="rows")
    assert "(other)" in set(card["value"])
    assert (card["low"] <= card["points"]).all() and (card["points"] <= card["high"]).all()
    np.testing.assert_allclose(card.groupby("term")["rows"].sum(), 2400, atol=3)


@given(
    row=st.integers(0, 399),
    debts=st.lists(st.floats(-1e4, 1e5) | st.floats(-1e30, 1e30), min_size=2, max_size=20),
)
def test_more_debt_never_lowers_the_risk(risk_run, new_rows, row, debts):
    rows = new_rows.loc[[row] * len(debts)].assign(debt=sorted(debts))
    assert (np.diff(risk_run.predict(rows)["p_bad"]) >= 0).all()


def test_reasons_are_the_points_against_the_runner_up(risk_run, cards_run, new_rows):
    for run, rows in ((risk_run, new_rows[:60]), (cards_run, samples.applications(60, seed=1))):
        points = run.points(rows)
        for why in explain(run, rows, reasons=9, counterfactuals=False):
            own = points[points["id"] == why.id]
            sums = own.groupby("split")["points"].sum()
            assert [step.points for step in why.path] == pytest.approx([*sums], abs=1e-4)
            step = min(why.path, key=lambda step: abs(step.points))
            own, sign = own[own["split"] == step.node], 1 if step.side == "right" else -1
            columns = own["term"].str.split(" × ")
            assert {each.feature for each in why.reasons} == set(columns.explode()) - {"(base)"}
            assert sorted(why.reasons, key=lambda each: -each.weight) == list(why.reasons)
            for reason in why.reasons:
                share = [names.count(reason.feature) / len(names) for names in columns]
                assert reason.weight == pytest.approx(sign * (own["points"] @ share))
                if run is risk_run:
                    assert reason.without == pytest.approx(expit(abs(step.points) - reason.weight))
            if run is cards_run:
                compared = [own["left"].iloc[0], own["right"].iloc[0]]
                assert compared[::-sign] == [why.prediction, why.rather_than]


def test_with_a_card_a_class_points_sum_to_the_log_odds_between_two_classes(cards_run):
    rows = samples.applications(200, seed=1)
    points, answers = cards_run.points(rows), cards_run.predict(rows, reasons=1).set_index("id")
    sums = points.groupby(["id", "left", "right"])["points"].sum()
    logs = np.log(answers.filter(regex="^p_").astype(float))
    expected = [
        logs.loc[at, f"p_{right}"] - logs.loc[at, f"p_{left}"] for at, left, right in sums.index
    ]
    np.testing.assert_allclose(sums, expected, atol=1e-4)
    assert (answers["rather_than"] != answers["prediction"]).all()


def test_a_counterfactual_crosses(risk_run, new_rows):
    changed = explain(risk_run, new_rows, index=100).counterfactual
    assert changed.verified
    assert risk_run.predict(pd.DataFrame([changed.input]))["prediction"][0] == changed.target


def test_a_networks_run_has_no_points(table_run):
    assert not table_run.record["scores"]["exact"]
    assert not (table_run.folder / "scorecard.csv").exists()
    with pytest.raises(InputError, match="--splits scorecard"):
        table_run.points(samples.applications(3))


def test_an_array(train_tiny, tmp_path):
    run, x = train_tiny("features", splits="auto", epochs=1), samples.blobs(seed=1)[0]
    answers = run.predict(x)
    assert run.record["scores"]["exact"] and run.record["scores"]["error"] < 0.1
    assert_as_predicted(run, *serve(run, tmp_path, ("serving_default", {"features": x})), answers)
    frame = pd.DataFrame(x.astype(float), columns=run.schema.feature_names)
    assert list(classify(run.folder / "scorecard.csv", frame)) == answers["prediction"].tolist()
    assert explain(run, x[0]).counterfactual.verified


def test_weights_and_unlabelled_rows_resume_to_the_same_bits(tfcvae, monkeypatch):  # noqa: F811
    frame = samples.applications()
    frame.assign(outcome=frame["outcome"].where(frame.index % 3 > 0)).to_csv("a.csv", index=False)
    flags = "--data a.csv --label outcome --class-weight balanced --pairs 1 --no-serving"
    whole = tfcvae("train", *flags.split(), "--out", "whole")
    assert "Splits are scorecards" in whole.out and "scorecard.csv" in whole.out
    with monkeypatch.context() as patch:
        patch.setattr(
            "tfcvae._jobs.train.validated", lambda *_: signal.raise_signal(signal.SIGTERM)
        )
        assert tfcvae("train", *flags.split(), "--out", "stopped").code == 143
    resumed = tfcvae("train", "--resume", "--no-serving", "--out", "stopped", "--json").json
    assert resumed["exact"] and resumed["error"] < 0.1
    runs = load_run("whole"), load_run("stopped")
    pd.testing.assert_frame_equal(*(run.predict(frame) for run in runs), check_exact=True)
    expected = runs[0].predict(frame)["prediction"].tolist()
    assert list(classify("whole/scorecard.csv", frame)) == expected


def test_the_estimator():
    frame = samples.risks(600)
    x, y = frame[["age", "debt", "noise"]].to_numpy(), frame["status"]
    options = {"class_weight": {"bad": 3, "good": 1}}
    fitted = CVAEClassifier(positive="good", decreasing=[1], max_terms=2, **options).fit(x, y)
    points = fitted.points(x)
    assert set(points["term"]) == {"(base)", "x0", "x1"} and "points(x" in str(fitted.tree_)
    np.testing.assert_allclose(-log_odds(fitted.predict_proba(x)), totals(points), atol=1e-4)
    debt = points.query("term == 'x1'").dropna().sort_values("value")
    assert debt["points"].is_monotonic_decreasing and np.ptp(debt["points"]) > 1
    assert np.mean(fitted.predict(x) == "bad") > np.mean(y == "bad")
