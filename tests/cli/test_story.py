"""The commands of docs/tables.md, as they stand there, on a small table of the same columns."""

import re
import shlex
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PAGE = Path(__file__).resolve().parents[2] / "docs" / "tables.md"
SMALL = ("--epochs", 1, "--width", 8, "--latent-dim", 4)


def customers(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "ID": np.arange(1, rows + 1),
            "LIMIT_BAL": 10_000 * random.integers(1, 50, rows),
            "SEX": random.integers(1, 3, rows),
            "AGE": random.integers(21, 70, rows),
            "PAY_0": random.poisson(1, rows),
        }
    )
    odds = 1.2 * frame["PAY_0"] - frame["LIMIT_BAL"] / 150_000 - 1
    return frame.assign(**{"default.payment.next.month": 1 * (random.logistic(size=rows) < odds)})


def test_from_training_to_drift(tfcvae):
    customers(1500, 0).to_csv("credit.csv", index=False)
    march = customers(400, 1).iloc[:, :-1].assign(LIMIT_BAL=lambda new: new["LIMIT_BAL"] / 1000)
    march.to_csv("march.csv", index=False)
    blocks = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.S))
    said = {}
    for line in blocks.replace("\\\n", "").splitlines():
        _, verb, *flags = shlex.split(line)
        said[verb] = tfcvae(verb, *flags, *SMALL * (verb == "train"), "--json").json

    assert said["train"]["exact"] and len(said["train"]["folds"]) == 5
    card = pd.read_csv("final/scorecard.csv").query("value != '(missing)'")
    curves = {term: lines["points"] for term, lines in card.groupby("term")}
    assert curves["PAY_0"].is_monotonic_increasing and curves["LIMIT_BAL"].is_monotonic_decreasing

    groups = said["evaluate"]["groups"]
    assert [(group["column"], str(group["value"])) for group in groups] == [
        ("SEX", "1"),
        ("SEX", "2"),
    ]
    assert sum(group["examples"] for group in groups) == said["train"]["examples"]

    decisions = pd.read_csv("decisions.csv")
    assert list(decisions["prediction"]) == list(1 * (decisions["p_1"] > 0.2))
    assert decisions["p_1"].between(0.2, 0.5).any()
    assert decisions["reason_1"].str.startswith("Months behind").any()
    database = sqlite3.connect(":memory:")
    march.to_sql("input", database)
    scored = pd.read_sql(Path("final.sql").read_text(), database)
    assert list(scored["prediction"].astype(int)) == list(decisions["prediction"])
    assert scored["p_1"].to_numpy() == pytest.approx(decisions["p_1"], abs=1e-5)

    shifted = [each["column"] for each in said["drift"]["columns"] if each["verdict"] == "shifted"]
    assert shifted == ["LIMIT_BAL"]
    page = Path("final/report.html").read_text()
    assert all(f'id="{name}"' in page for name in ("folds", "edits", "document", "checks"))
