import itertools

import numpy as np
import pandas as pd
import pytest

from benchmarks.by_hand import score_by_hand
from tests import samples
from tests.points.bureau import applicants
from tfcvae import CVAEClassifier, edit
from tfcvae._scorecard.bins import CUT_COST, FineBins, best_cuts, round_cuts


@pytest.mark.parametrize("seed", range(5))
def test_the_cuts_are_the_best_of_all(seed):
    random = np.random.default_rng(seed)
    cell, curve = random.integers(0, 9, 400), random.normal(size=9)
    cells = FineBins.of(cell, 9, np.full(400, 0.2), curve[cell, None])

    def loss(cuts):
        bins = pd.Series(curve[cell]).groupby(np.searchsorted(cuts, cell, side="right"))
        lost = 0.1 * ((curve[cell] - bins.transform("mean")) ** 2).sum()
        return lost + CUT_COST * len(cuts) if bins.size().min() >= 60 else np.inf

    every = (cuts for count in range(4) for cuts in itertools.combinations(range(1, 9), count))
    assert best_cuts(cells, 4, 60) == list(min(every, key=loss))


def test_cuts_are_round():
    cuts, _ = round_cuts(np.array([-3.7, -1.2, 0.27, 0.33, 43, 47, 6849, 7298]), are_days=False)
    assert cuts.tolist() == [-2, 0, 0.3, 20, 45, 3000, 7000]
    days = np.array(["2019-11-20", "2020-02-10", "2020-03-05"], "datetime64[D]").astype(float)
    cuts, _ = round_cuts(days, are_days=True)
    assert cuts.astype("datetime64[D]").astype(str).tolist() == ["2020-01-01", "2020-03-01"]


def test_the_table_is_the_model(card, new_rows):
    answers = card.predict(new_rows)
    assert list(score_by_hand(card.folder / "card.csv", new_rows)) == list(answers["score"])
    odds = 32 * 2 ** ((answers["score"] - 600) / 20)
    np.testing.assert_allclose(answers["p_bad"], 1 / (1 + odds), atol=1e-5)
    assert list(answers["prediction"] == "bad") == list(answers["score"] < 500)
    assert (answers["score"] == 500).any()


def test_bins_are_few_full_and_constrained(card):
    table, parts = pd.read_csv(card.folder / "card.csv"), card.own_parts()
    assert list(table) == ["column", "range", "points", "share", "rate"]
    assert table["points"].dtype == int and table["column"].str.contains(" × ").any()
    bins = table[~table["column"].str.contains(r" × |\(") & ~table["range"].str.startswith("(")]
    assert bins.groupby("column").size().between(2, 5).all()
    assert (bins["share"] * (len(parts.train) + len(parts.validation))).min() >= 49.5
    late = table.query("column == 'months_since_late'").set_index("range")
    assert late["points"][:-2].is_monotonic_increasing
    cells = np.r_[
        parts.train.inputs["months_since_late"], parts.validation.inputs["months_since_late"]
    ]
    is_bad = np.r_[parts.train.labels, parts.validation.labels] == "bad"
    expected = (cells == -7).mean(), is_bad[cells == -7].mean()
    assert tuple(late.loc["(code -7)", ["share", "rate"]]) == pytest.approx(expected, abs=1e-4)
    groups = [set(text[3:].split(" | ")) for text in table.query("column == 'branch'")["range"]]
    assert {"007", "1-2"} in groups and {"south", "west"} in groups


def test_a_scale_turns_curves_into_a_card(curves, new_rows, tmp_path):
    scaled = edit(curves, tmp_path / "scaled", scale="600,50,20", threshold=0.3, serving=False)
    (done,), table = scaled.record["edits"], pd.read_csv(scaled.folder / "card.csv")
    assert done["bins"] == 6 and done["after"]["auc"] > done["before"]["auc"] - 0.02
    assert not table["column"].str.contains(" × ").any()
    shorter = edit(scaled, tmp_path / "shorter", drop_terms="debt", serving=False)
    kept, answers = pd.read_csv(shorter.folder / "card.csv"), shorter.predict(new_rows)
    assert set(kept["range"]) == set(table.query("column != 'debt'")["range"])
    assert list(score_by_hand(shorter.folder / "card.csv", new_rows)) == list(answers["score"])
    assert list(answers["prediction"] == "bad") == list(answers["p_bad"] > 0.3)


def test_a_card_of_noise_is_its_base(tmp_path):
    noise = np.random.default_rng(0).random((300, 2))
    model = CVAEClassifier(scale="600,50,20", max_terms=1).fit(noise, np.arange(300) % 2)
    run = model.save(tmp_path / "run", serving=False)
    assert pd.read_csv(run.folder / "card.csv")["points"].tolist() == [487]


def test_points_against_the_rates_are_warned_of(tfcvae):
    random = np.random.default_rng(0)
    debt = random.normal(size=3000)
    limit = debt + 0.7 * random.normal(size=3000)
    bad = random.logistic(size=3000) < 3 * debt - 1.2 * limit - 1
    pd.DataFrame({"debt": debt, "limit": limit, "bad": bad}).to_csv("t.csv", index=False)
    said = tfcvae(
        "train", "--data", "t.csv", "--label", "bad", "--bins", 6, "--no-serving", "--json"
    )
    (warning,) = said.json["warnings"]
    assert warning["code"] == "against_the_rates"
    assert "'limit'" in warning["message"] and "'debt'" not in warning["message"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--bins", 1), "at least 2"),
        (("--bins", 21), "at most 20"),
        (("--scale", "600,50"), "POINTS,ODDS,DOUBLING"),
        (("--scale", "600,0,20"), "POINTS,ODDS,DOUBLING"),
        (("--bins", 4, "--splits", "network"), "is for scorecards"),
        (("--bins", 4, "--data", "three.csv"), "there are 3"),
    ],
)
def test_what_has_no_card_is_refused(tfcvae, flags, cause):
    applicants(200).to_csv("t.csv", index=False)
    samples.applications(200).to_csv("three.csv", index=False)
    said = tfcvae("train", "--data", "t.csv", "--label", "outcome", *flags)
    assert said.code == 2 and cause in said.err
