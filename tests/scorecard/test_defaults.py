"""What a risk modeller gets from the default settings. None of this needs TensorFlow."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.cli.conftest import tfcvae  # noqa: F401
from tests.scorecard.fits import fitted_on
from tfcvae import CVAEClassifier, InputError, drift, edit, evaluate, load_data, load_run
from tfcvae._fitting.preparation import prepare
from tfcvae._validate.metrics import scores_of


def loans(repaid, defaulted, rows=700, seed=0):
    """Debt raises the risk of default, which is the commoner outcome."""
    random = np.random.default_rng(seed)
    debt, age = random.uniform(0, 100, rows).round(), random.integers(20, 70, rows)
    defaults = random.random(rows) < expit((debt - 40) / 12)
    assert defaults.mean() > 0.52
    return pd.DataFrame({"debt": debt, "age": age, "y": np.where(defaults, defaulted, repaid)})


@pytest.mark.parametrize(
    "names", [(0, 1), (0.0, 1.0), (-1, 1), (False, True), ("no", "yes"), ("N", "Y"), ("No", "Yes")]
)
def test_the_positive_class_is_one_true_or_yes_even_where_it_is_the_commoner(names):
    job = fitted_on(load_data(loans(*names), label="y"), increasing="debt")
    test, schema = job.prepared.partition.test, job.fitted.schema
    assert job.prepared.positive == schema.class_index(names[1]) == job.decide().tree.positive()
    assert scores_of(job.decide().probabilities, schema.encode_labels(test.labels))["auc"] > 0.85


def test_a_network_has_the_same_positive_class_and_other_names_give_the_rarer():
    assert (
        prepare(load_data(loans("no", "yes"), label="y"), {"gamma": 9}).settings.positive == "yes"
    )
    assert prepare(load_data(loans("paid", "lost"), label="y"), {}).settings.positive == "paid"


@pytest.mark.parametrize(
    "names", [("uninfected", "parasitized"), ("Normal", "Crack"), ("benign", "malignant")]
)
def test_of_equally_common_classes_the_one_that_is_looked_for_is_positive(names):
    frame = loans(*names).groupby("y").head(200)
    assert prepare(load_data(frame, label="y"), {}).settings.positive == names[1]


def test_the_estimator_goes_by_its_own_labels():
    frame = loans(False, True)
    fitted = CVAEClassifier(increasing="debt").fit(frame[["debt", "age"]], frame["y"])
    assert fitted.tree_.names_below(fitted.tree_.right[0]) == ("True",)
    frame = loans("repaid", "default")
    with pytest.raises(InputError, match="--positive default"):
        CVAEClassifier(increasing="debt").fit(frame[["debt", "age"]], frame["y"])


def test_a_contradicted_constraint_is_refused_unless_the_class_was_named(tfcvae, tmp_path):  # noqa: F811
    loans("repaid", "default").to_csv("loans.csv", index=False)
    command = ("train", "--data", "loans.csv", "--label", "y", "--no-serving", "--out", "run")
    refused = tfcvae(*command, "--increasing", "debt")
    assert refused.code == 2 and "give --positive default" in " ".join(refused.err.split())
    assert not (tmp_path / "run").exists()
    named = tfcvae(*command, "--increasing", "debt", "--positive", "repaid", "--json").json
    assert named["positive"] == "repaid" and named["warnings"][0]["code"] == "constraint_conflict"
    assert "'debt' can only raise the risk of 'repaid'" in named["warnings"][0]["message"]


def test_a_constraint_that_only_confounding_or_noise_contradicts_is_kept():
    random = np.random.default_rng(0)
    income = random.normal(size=4000)
    debt, noise = income + random.normal(0, 0.7, 4000), random.normal(size=4000)
    y = random.random(4000) < expit(debt - 3 * income)
    assert np.corrcoef(debt, y)[0, 1] < -0.2  # The rich borrow more, and default less.
    frame = pd.DataFrame({"income": income, "debt": debt, "noise": noise, "y": y})
    job = fitted_on(load_data(frame, label="y"), increasing="debt,noise")
    assert not job.fitted.conflicts and "debt" in job.fitted.predictor.tree.tests[0]


@pytest.mark.parametrize("strays", [1, 10])
def test_balanced_weights_for_a_rare_class_leave_the_others_learned(strays):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(1500, 2)), columns=["a", "b"])
    frame["y"] = np.where(random.random(1500) < expit(3 * frame["a"]), "yes", "no")
    frame.loc[: strays - 1, "y"] = "unsure"
    data, weighted = load_data(frame, label="y"), {"class_weight": "balanced"}
    plain, job = fitted_on(data), fitted_on(data, splits="scorecard", **weighted)
    assert job.error() < plain.error() + 0.02 < 0.22


def test_balanced_weights_find_a_rare_class_that_the_columns_tell_apart():
    random = np.random.default_rng(0)
    y = random.choice(3, 4000, p=[0.49, 0.49, 0.02])
    frame = pd.DataFrame(random.normal(size=(4000, 3)) + 1.5 * np.eye(3)[y]).assign(y=y)
    data, recalls = load_data(frame[:2000], test_data=frame[2000:], label="y"), []
    for weight in ("none", "balanced"):
        labels = fitted_on(data, splits="scorecard", class_weight=weight).decide().labels
        recalls.append(np.mean(labels[y[2000:] == 2] == 2))
    assert recalls[0] < 0.3 and recalls[1] > 0.6


def test_two_models_that_are_both_perfect_leave_the_scorecards():
    random = np.random.default_rng(0)
    y = random.integers(2, size=500)
    reason = np.where(y, random.choice([*"fgh"], 500), None)
    frame = pd.DataFrame({"a": random.normal(size=500).round(1), "reason": reason, "y": y})
    job = fitted_on(load_data(frame, label="y"))
    scores = job.fitted.validation
    assert scores["boosted_trees"]["brier"] < 1e-2 and job.error() == 0


def test_the_test_share_sets_the_rows_that_are_held_out():
    frame = loans(0, 1, 200)
    assert len(prepare(load_data(frame, label="y", test_share=0.4), {}).partition.test) == 80
    with pytest.raises(InputError, match="comes with test rows"):
        prepare(load_data(frame, test_data=frame[:50], label="y", test_share=0.4), {})
    with pytest.raises(InputError, match="--test-share must be"):
        load_data(frame, label="y", test_share=1)


def test_with_no_test_rows_the_scores_come_from_folds(tfcvae):  # noqa: F811
    loans(0, 1, 60).to_csv("few.csv", index=False)
    flags = ("--data", "few.csv", "--label", "y", "--no-serving", "--test-share", 0, "--json")
    found = tfcvae("train", *flags, "--out", "run").json
    run, pooled = load_run("run"), found["cross_validation"]
    assert run.record["rows"]["test"] == 0 and len(found["folds"]) == 5
    assert (found["examples"], found["error"]) == (60, pooled["error"]) and found["auc"] > 0.7
    assert found["scored_on"] == "folds" and evaluate(run)["confusion"] == found["confusion"]
    assert {each["name"]: each["verdict"] for each in found["checks"]}["skill"] != "skipped"
    cut = edit(run, "cut", threshold=0.9, serving=False).record["scores"]
    assert cut["examples"] == 60 and cut["recall"][1] < found["recall"][1]
    assert len(tfcvae("train", *flags, "--folds", 3, "--out", "three").json["folds"]) == 3
    resumed = tfcvae("train", "--resume", "--out", "run", "--test-share", 0.3)
    assert resumed.code == 2 and "another --test-share" in resumed.err


def test_an_array_of_close_large_numbers_keeps_them_apart(tfcvae):  # noqa: F811
    random = np.random.default_rng(0)
    x = np.c_[1_700_000_000 + random.integers(0, 60, 400), random.normal(size=400)]
    np.savez("rows.npz", x=x, y=(y := x[:, 0] % 100 > 30).astype(int))
    flags = "--data", "rows.npz", "--splits", "scorecard", "--no-serving"
    assert tfcvae("train", *flags, "--out", "run").code == 0
    assert load_run("run").predict(x)["prediction"].astype(int).tolist() == y.tolist()
    assert evaluate("run")["error"] == evaluate("run", data="rows.npz")["error"] == 0
    assert {each["verdict"] for each in drift("run", x)["columns"]} == {"stable"}
