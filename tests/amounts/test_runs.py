import numpy as np
import pandas as pd
import pytest

import tfcvae as package
from tests.amounts import made_up
from tfcvae import InputError
from tfcvae._data.options import LOSS_NAMES

QUICK = ("--no-serving", "--pairs", 0)


@pytest.mark.parametrize("loss", LOSS_NAMES)
def test_the_loss_suits_the_label_and_the_intervals_hold_new_rows(run_of, loss):
    run, new = run_of(loss), made_up.table(loss, 6000, seed=1)
    assert run.record["scores"]["loss"] == loss
    assert run.predictor.loss.title in run.record["choice"]["why"]
    found = run.predict(new)
    assert list(found)[:4] == ["id", "prediction", "low", "high"]
    is_inside = new["y"].between(found["low"], found["high"])
    assert 0.87 <= is_inside.mean() <= 0.93
    assert is_inside.groupby(pd.qcut(found["prediction"], 5)).mean().min() >= 0.8
    assert found["prediction"].mean() == pytest.approx(new["y"].mean(), abs=0.08 * new["y"].std())
    assert package.evaluate(run, new)["coverage"] == pytest.approx(is_inside.mean())
    assert run.feature_importances_.get("noise") < 0.03
    assert "report.html" in run.record["files"]


def test_intervals_widen_where_the_errors_are_larger(run_of):
    new = made_up.table("squared", 6000, seed=1)
    found, is_south = run_of("squared").predict(new), new["area"] == "south"
    widths = (found["high"] - found["low"]).groupby(is_south).mean()
    assert widths[True] > 3.5 * widths[False]
    assert new["y"].between(found["low"], found["high"]).groupby(is_south).mean().min() > 0.85


def test_a_prediction_follows_its_exposure_and_the_total_is_the_rows_own(run_of):
    run, rows = run_of("poisson"), made_up.table("poisson", 1500)
    once, twice = (run.predict(rows.assign(years=k * rows["years"]))["prediction"] for k in (1, 2))
    np.testing.assert_allclose(twice, 2 * once, rtol=1e-12)
    fitted = ~rows.index.astype(str).isin(run.own_parts().test.ids)
    assert once[fitted].sum() == pytest.approx(rows["y"][fitted].sum(), rel=1e-6)
    with pytest.raises(InputError, match=r"no column 'years'.*exposure"):
        run.predict(rows.drop(columns="years"))
    assert len(run.predict(rows.assign(y="unknown"))) == len(rows)


def test_points_and_reasons_give_the_prediction(run_of):
    rows = made_up.table("poisson", 20, seed=2)
    run, found = run_of("poisson"), run_of("poisson").predict(rows, reasons=9)
    factors = run.points(rows).groupby("id", sort=False)["factor"].prod()
    np.testing.assert_allclose(factors, found["prediction"])
    of_reasons = found.filter(like="factor_").prod(axis=1) * run.predictor.base * rows["years"]
    np.testing.assert_allclose(of_reasons, found["prediction"])

    run = run_of("squared")
    found = run.predict(rows, reasons=9)
    weights = found.filter(like="weight_")
    np.testing.assert_allclose(weights.sum(axis=1) + run.predictor.base, found["prediction"])
    assert (weights.abs().diff(axis=1).fillna(0) <= 0).all(axis=None)
    card = pd.read_csv(run.folder / "scorecard.csv").set_index(["term", "value"])["points"]
    assert card["area", "north"] - card["area", "south"] == pytest.approx(30, abs=2)


@pytest.mark.parametrize(("loss", "change"), [("gamma", 1.5), ("poisson", 0.7), ("squared", 1.5)])
def test_a_counterfactual_just_reaches_the_amount(run_of, loss, change):
    run, row = run_of(loss), {"size": 80.0, "age": 20.0, "area": "south", "noise": 1, "years": 2}
    now = package.explain(run, row).prediction
    target = change * now if loss != "squared" else now + 20
    way = package.counterfactual(run, row, to=target, fixed="area,age")
    assert way.verified and [each.column for each in way.changes] == ["size"]
    reached = run.predict(pd.DataFrame([{**row, **way.input}]))["prediction"].item()
    assert reached == pytest.approx(way.prediction)
    assert 1 <= (reached - now) / (target - now) < 1.1
    assert not package.counterfactual(run, row, to=1e9).verified


def test_the_commands_speak_of_an_amount(run_of, tfcvae):
    folder = run_of("gamma").folder
    scores = tfcvae("evaluate", folder, "--by", "area", "--json").json
    assert {"loss", "rmse", "mae", "deviance_explained", "coverage"} <= scores.keys()
    assert scores["rmse"] == run_of("gamma").record["scores"]["rmse"] and len(scores["groups"]) == 3
    assert "mean amount" in tfcvae("evaluate", folder, "--by", "area").out
    told = tfcvae("explain", folder, "--index", 3, "--to", 250_000, "--out", "why.csv")
    assert "× " in told.out and "To make it 250,000" in told.out
    assert pd.read_csv("why.csv")["verified"].all()

    new = made_up.table("gamma", 2000, seed=1)
    new.assign(size=new["size"] + 30).to_csv("new.csv", index=False)
    moved = tfcvae("drift", folder, "--data", "new.csv", "--json").json
    assert moved["score"]["verdict"] == "shifted" and moved["columns"][0]["column"] == "size"
    assert moved["columns"][0]["effect"] > 0.2 * moved["score"]["training"]
    assert "What moved the score" in tfcvae("drift", folder, "--data", "new.csv").out

    for arguments, said in [
        (("edit", folder, "--out", "e", "--threshold", 0.3), "cut-off parts two classes"),
        (("edit", folder, "--out", "e", "--costs", "1,5"), "cut-off parts two classes"),
        (("explain", folder, "--to", "high"), "takes a plain number"),
        (("explain", folder, "--to", -5), "always above 0"),
        (("predict", folder, "--data", "new.csv", "--most-uncertain", 3), "classifier"),
        (("train", "--data", "new.csv", "--label", "y", "--epochs", 3), "--epochs is for"),
        (("tune", "--data", "new.csv", "--label", "y", "--loss", "gamma"), "has no network"),
    ]:
        refused = tfcvae(*arguments)
        assert refused.code == 2 and said in refused.err


def test_an_edit_drops_and_rewords_terms(run_of, tfcvae):
    old, rows = run_of("poisson"), made_up.table("poisson", 30, seed=2)
    told = tfcvae("edit", old.folder, "--out", "less", "--drop-terms", "area", "--no-serving")
    assert "deviance explained" in told.out
    less = package.load_run("less")
    edit = less.record["edits"][-1]
    assert edit["after"]["rmse"] > edit["before"]["rmse"] and less.predictor.loss.name == "poisson"
    named = package.edit(less, "named", names={"size": "Floor space"}, serving=False)
    found = named.predict(rows.drop(columns="area"), reasons=1)
    np.testing.assert_array_equal(found["prediction"], less.predict(rows)["prediction"])
    assert found["reason_1"].str.startswith("Floor space").any()
    assert len(named.record["edits"]) == 2 and "report.html" in named.record["files"]


def test_folds_groups_and_monotone_columns(tfcvae):
    rows = made_up.table("gamma", 300).assign(owner=np.arange(300) // 3)
    rows.to_csv("rows.csv", index=False)
    flags = ("--group", "owner", "--test-share", 0, "--folds", 2, "--increasing", "age,size")
    told = tfcvae(
        "train", "--data", "rows.csv", "--label", "y", *flags, *QUICK, "--out", "r", "--json"
    )
    found = told.json
    assert found["scored_on"] == "folds" and found["examples"] == 300 and len(found["folds"]) == 2
    assert found["cross_validation"]["columns"][0]["column"] == "size"
    assert "constraint_conflict" in [each["code"] for each in found["warnings"]]
    assert tfcvae("evaluate", "r", "--json").json["rmse"] == pytest.approx(found["rmse"])
    swept = rows.iloc[[0] * 200].assign(size=np.linspace(0, 200, 200))
    assert (package.load_run("r").predict(swept)["prediction"].diff()[1:] >= 0).all()


def test_a_time_split_finds_that_prices_have_risen(tfcvae):
    rows = made_up.table("gamma", 600).assign(day=np.arange(600))
    rows.assign(y=rows["y"] * np.where(rows["day"] < 480, 1, 2)).to_csv("rows.csv", index=False)
    found = tfcvae(
        "train", "--data", "rows.csv", "--label", "y", "--time", "day", *QUICK, "--json"
    ).json
    assert {check["name"]: check["verdict"] for check in found["checks"]}["calibration"] == "fail"
    assert "test_differs" in [each["code"] for each in found["warnings"]]


def test_an_array_of_amounts_trains_and_exports(tfcvae):
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 3)).astype(np.float32)
    np.savez("a.npz", x=x, y=3 * x[:, 0] - x[:, 1] + 0.1 * random.normal(size=400))
    assert "Deviance explained" in tfcvae("train", "--data", "a.npz", *QUICK, "--out", "r").out
    found = package.load_run("r").predict(x)["prediction"]
    assert np.std(found - 3 * x[:, 0] + x[:, 1]) < 0.1
    assert tfcvae("edit", "r", "--out", "e", "--drop-terms", "1", "--no-serving").code == 0
    changed = [package.load_run("e").predict(each)[["low", "high"]] for each in (x, x * [1, 0, 1])]
    pd.testing.assert_frame_equal(*changed)
    assert package.explain("r", x[0], to=found[0] + 1).counterfactual.verified
