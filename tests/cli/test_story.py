"""The commands of docs/tables.md, as they stand there, on a small table of the same columns."""

import re
import shlex
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.by_hand import score_by_hand

PAGE = Path(__file__).resolve().parents[2] / "docs" / "tables.md"


def customers(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "ID": np.arange(1, rows + 1),
            "LIMIT_BAL": 10_000 * random.integers(1, 50, rows),
            "SEX": random.integers(1, 3, rows),
            "AGE": random.integers(21, 70, rows),
            "PAY_0": np.where(random.random(rows) < 0.2, -2, random.poisson(1, rows)),
            "PAY_2": random.poisson(1, rows),
        }
    )
    odds = 1.2 * frame["PAY_0"].replace(-2, 2) + 0.6 * frame["PAY_2"] - frame["LIMIT_BAL"] / 150_000
    return frame.assign(
        **{"default.payment.next.month": 1 * (random.logistic(size=rows) < odds - 2.2)}
    )


def change_the_card():
    card = pd.read_csv("card/card.csv")
    card.loc[(card["column"] == "PAY_0") & card["range"].str.startswith(">="), "points"] -= 15
    card.to_csv("changed.csv", index=False)


def test_from_training_to_drift(tfcvae):
    customers(2000, 0).to_csv("credit.csv", index=False)
    march = customers(400, 1).iloc[:, :-1].assign(LIMIT_BAL=lambda new: new["LIMIT_BAL"] // 2)
    march.to_csv("march.csv", index=False)
    blocks = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.S))
    said = {}
    for line in blocks.replace("\\\n", "").splitlines():
        _, verb, *flags = shlex.split(line)
        if "--card" in flags:
            change_the_card()
        writes_a_run = verb in ("train", "edit")
        name = flags[flags.index("--out") + 1] if writes_a_run else verb
        said[name] = tfcvae(verb, *flags, *["--no-serving"] * writes_a_run, "--json").json

    assert said["curves"]["exact"] and len(said["curves"]["folds"]) == 5
    lines = pd.read_csv("curves/scorecard.csv").dropna(subset="value")
    curves = lines[~lines["value"].str.startswith("(")].groupby("term")["points"]
    assert curves.is_monotonic_increasing["PAY_0"] and curves.is_monotonic_decreasing["LIMIT_BAL"]
    points = lines.query("term == 'PAY_0'").set_index("value")["points"]
    assert points["(code -2)"] > points["0"] + 1

    (auc,) = (each for each in said["compare"]["scores"] if each["name"] == "auc")
    assert (auc["first"], auc["second"]) == pytest.approx(
        (said["curves"]["auc"], said["card"]["auc"])
    )
    (change,) = said["agreed"]["card"]
    assert change["after"] == change["before"] - 15

    groups = said["evaluate"]["groups"]
    assert [(each["column"], str(each["value"])) for each in groups] == [("SEX", "1"), ("SEX", "2")]
    assert sum(group["examples"] for group in groups) == said["card"]["examples"]
    assert said["evaluate"]["gini"] == pytest.approx(2 * said["final"]["auc"] - 1)

    decisions = pd.read_csv("decisions.csv")
    assert list(decisions["score"]) == list(score_by_hand(Path("changed.csv"), march))
    assert list(decisions["prediction"]) == list(1 * (decisions["p_1"] > 0.2))
    assert list(decisions["prediction"]) == list(1 * (decisions["score"] < 528))
    is_adverse = decisions.filter(like="reason_").eq("Recent late payments").sum(axis=1)
    assert is_adverse.max() == 1 and decisions["prediction"][is_adverse == 1].all()
    assert decisions["reason_1"].str.startswith("Credit limit = ").any()
    database = sqlite3.connect(":memory:")
    march.to_sql("input", database)
    scored = pd.read_sql(Path("final.sql").read_text(), database)
    assert list(scored["prediction"].astype(int)) == list(decisions["prediction"])
    assert list(scored["score"]) == list(decisions["score"])
    assert scored["reason_1"].equals(decisions["reason_1"].str.replace(" = .*", "", regex=True))

    advice = pd.read_csv("advice.csv")
    assert len(advice) == decisions["prediction"].sum() and advice["verified"].any()
    assert not advice["changes"].dropna().str.contains("AGE|-2").any()

    shifted = [each["column"] for each in said["drift"]["columns"] if each["verdict"] == "shifted"]
    assert shifted == ["LIMIT_BAL"]
    page = Path("final/report.html").read_text()
    assert all(f'id="{name}"' in page for name in ("edits", "document", "checks"))
    assert 'id="folds"' in Path("curves/report.html").read_text()
