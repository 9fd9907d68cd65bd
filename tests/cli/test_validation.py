from pathlib import Path

import numpy as np
import pytest

from tests import samples
from tests.samples import TINY_FLAGS
from tfcvae import load_run
from tfcvae._cli.verbs.train import summary

QUICK = ("--splits", "scorecard", "--epochs", 1, "--no-xla", "--out", "r")


def test_a_run_records_intervals_and_checks_and_warns_of_nothing(risk_run):
    scores, checks = risk_run.record["scores"], risk_run.record["checks"]
    names = {"error", "balanced_error", "auc", "gini", "ks", "log_loss", "calibration_error"}
    assert set(scores["intervals"]) == names
    assert [(each["name"], each["verdict"]) for each in checks[:2]] == [
        ("skill", "pass"),
        ("calibration", "pass"),
    ]
    assert risk_run.record["warnings"] == risk_run.record["folds"] == []


def test_groups_of_the_runs_own_rows_and_of_a_column_that_it_never_saw(tfcvae, risk_run):
    found = tfcvae("evaluate", risk_run.folder, "--by", "plan", "--json").json
    groups = found["groups"]
    assert [each["value"] for each in groups] == ["<b>gold</b>", "basic", "plus", "(missing)"]
    wrong = sum(each["error"] * each["examples"] for each in groups)
    assert wrong == pytest.approx(found["error"] * found["examples"]) and found["positive"] == "bad"

    samples.risks(300, 1).assign(sex=["f\x1b[2J", "m"] * 150).to_csv("new.csv", index=False)
    shown = tfcvae("evaluate", risk_run.folder, "--data", "new.csv", "--by", "sex").out
    assert "f\\x1b[2J   150" in shown and "predicted as bad" in shown and "95% interval" in shown


def test_by_needs_a_column(tfcvae, risk_run, image_run):
    for run, message in ((risk_run, "no column 'sex'"), (image_run, "no table")):
        result = tfcvae("evaluate", run.folder, "--by", "sex")
        assert result.code == 2 and message in result.err and "--data" not in result.err


def test_evaluate_warns_where_labels_have_lost_their_rows(tfcvae, risk_run):
    frame = samples.risks(600, 1)
    frame.assign(status=np.roll(frame["status"], 1)).to_csv("new.csv", index=False)
    result = tfcvae("evaluate", risk_run.folder, "--data", "new.csv", "--json")
    assert [each["code"] for each in result.json["warnings"]] == ["learned_nothing", "test_differs"]
    assert result.json["checks"][0]["verdict"] == "fail" and "learned_nothing" in result.err


def test_two_classes_name_the_positive_one_with_its_mean_probability_and_rate(tfcvae, risk_run):
    rows = risk_run.own_parts().test
    expected = risk_run.predict(rows)["p_bad"].mean(), np.mean(rows.labels == "bad")
    for found in (summary(risk_run), tfcvae("evaluate", risk_run.folder, "--json").json):
        assert found["positive"] == "bad"
        assert (found["mean_probability"], found["base_rate"]) == pytest.approx(expected, abs=1e-5)
        splits = found["checks"][-1]
        assert (splits["name"], splits["verdict"]) == ("splits", "skipped")
        assert "scorecard" in splits["why"]
    shown = " ".join(tfcvae("evaluate", risk_run.folder, "--by", "plan").out.split())
    assert "The positive class is bad." in shown and "rows mean probability observed rate" in shown
    assert "Mean probability {:.2%} of bad observed rate {:.2%}".format(*expected) in shown


def test_a_failed_check_follows_the_model(tfcvae, caplog):
    frame = samples.risks(400)
    frame["status"] = np.random.default_rng(0).permutation(frame["status"])
    frame.to_csv("t.csv", index=False)
    trained = tfcvae("train", "--data", "t.csv", "--label", "status", *QUICK)
    assert "Real rows of your data are in report.html" in trained.err
    verdicts = [check["verdict"] for check in load_run("r").record["checks"]]
    assert verdicts[0] == "fail" and "pass" not in verdicts[2:]

    told = "failed its check of skill"
    assert told in tfcvae("predict", "r", "--data", "t.csv").err
    explained = tfcvae("explain", "r", "--index", 0, "--out", "row.html", "--json")
    assert told in explained.err and explained.json["checks"][0]["verdict"] == "fail"
    assert "The check of skill fails" in Path("row.html").read_text()
    caplog.clear()
    load_run("r").predict(frame)
    assert told in caplog.text

    Path("t.csv").unlink()  # The edit can't measure the check again, and must not lose it.
    edited = tfcvae("edit", "r", "--threshold", 0.3, "--out", "e")
    assert "skill fail" in " ".join(edited.out.split()) and "learned_nothing" in edited.err
    assert "The check of skill fails" in Path("e/report.html").read_text()


def test_amounts_in_thousands_are_noticed_by_predict_and_named_by_drift(tfcvae, risk_run):
    frame = samples.risks(500, 1)
    frame.to_csv("same.csv", index=False)
    frame.assign(debt=frame["debt"] / 1000).to_csv("new.csv", index=False)
    assert "training range" not in tfcvae("predict", risk_run.folder, "--data", "same.csv").err
    assert "'debt' is " in tfcvae("predict", risk_run.folder, "--data", "new.csv").err
    shown = tfcvae("drift", risk_run.folder, "--data", "new.csv").out
    assert "1 shifted, 0 to watch, 5 stable" in shown
    assert shown.partition("What moved the score")[2].splitlines()[1].startswith("debt ")


@pytest.mark.parametrize(("folds", "message"), [(1, "at least 2"), (900, "Give fewer folds")])
def test_impossible_folds_are_refused_before_training(tfcvae, sources, tmp_path, folds, message):
    result = tfcvae("train", "--data", sources["images"][0], "--folds", folds, "--out", "r")
    assert result.code == 2 and message in result.err and not (tmp_path / "r").exists()


def test_folds_in_time_with_groups_and_a_leak(tfcvae):
    frame = samples.risks(1500).assign(customer=np.arange(1500) // 2)
    frame.assign(closed=frame["status"] == "bad").to_csv("t.csv", index=False)
    data = ("--data", "t.csv", "--label", "status", "--time", "joined", "--group", "customer")
    result = tfcvae("train", *data, "--folds", 3, *QUICK)
    assert "Cross-validation" in result.out and "warning (leak)" in result.err
    run = load_run("r")
    assert len(run.record["folds"]) == 3 and "joined" not in [c.name for c in run.schema.columns]
    for name, interval in tfcvae("evaluate", "r", "--json").json["intervals"].items():
        assert interval == pytest.approx(run.record["scores"]["intervals"][name], abs=1e-4)
    assert len(run.predict(frame.drop(columns="joined").assign(closed=False))) == 1500


@pytest.mark.parametrize("kind", ["table", "text", "images"])
def test_shuffled_labels_teach_nothing(tfcvae, kind):
    if kind == "images":
        np.savez("t.npz", x=samples.bars(600)[0], y=samples.bars(600, seed=1)[1])
        data = ("--data", "t.npz")
    else:
        frame = samples.applications(600) if kind == "table" else samples.messages(600)
        label = frame.columns[-1]
        frame[label] = np.random.default_rng(0).permutation(frame[label])
        frame.to_csv("t.csv", index=False)
        data = ("--data", "t.csv", "--label", label)
    found = tfcvae("train", *data, *TINY_FLAGS, "--out", "r", "--json").json
    assert found["warnings"][0]["code"] == "learned_nothing"
    assert (found["checks"][0]["name"], found["checks"][0]["verdict"]) == ("skill", "fail")


def test_given_test_rows_that_share_a_group_are_warned_of(tfcvae):
    rows = samples.risks()[:400].assign(customer=lambda own: own.index // 4)
    rows[:302].to_csv("train.csv", index=False)
    rows[302:].to_csv("test.csv", index=False)
    flags = "--label", "status", "--group", "customer", "--no-serving", "--json"
    said = tfcvae("train", "--data", "train.csv", "--test-data", "test.csv", *flags).json
    (warning,) = (each for each in said["warnings"] if each["code"] == "test_overlaps")
    assert "share 1 group" in warning["message"]
