"""Are scorecards exact, steady and quick? `python -m benchmarks.scorecard_checks [CHECK ...]`.

`exact` and `reasons` use the first seed's runs of `benchmarks.scorecards`, or else train them.
"""

import argparse
import json
import statistics
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import predicting
from benchmarks.datasets import TABLES, run_folder, train
from benchmarks.record import RUNS, SEED, measure, save, sized
from benchmarks.scorecards import data_of, train_ours
from tests.scorecard.from_csv import classify
from tfcvae import load_data, load_run
from tfcvae._data import partitioned
from tfcvae._fitting.cards.columns import ColumnProblem, searched
from tfcvae._fitting.fit import fit
from tfcvae._fitting.preparation import prepare

NAMES = sized(("telco-churn", "credit-default", "adult"), ("adult",))


def trained_folder(name: str) -> Path:
    if not ((folder := run_folder(f"scorecards-{name}", SEED)) / "serving").exists():
        train_ours(name, SEED)
    return folder


def exact(name: str) -> dict[str, Any]:
    """The largest gap between a test row's points and its log odds, in each form of the model."""
    import tensorflow as tf

    run = load_run(trained_folder(name))
    rows = run.own_parts().test
    rows = replace(rows, ids=np.arange(len(rows)))
    totals, answers = run.points(rows).groupby("id")["points"].sum(), run.predict(rows)
    inputs = {
        column.input: cells.to_numpy("float32")
        if (cells := rows.inputs[column.name]).dtype.kind == "f"
        else cells.astype(str).fillna("").to_numpy(object)
        for column in run.schema.columns
    }
    served = tf.saved_model.load(str(run.folder / "serving" / "1")).signatures["serving_default"]
    forms = {
        "numpy": answers.filter(regex="^p_"),
        "served": served(**{key: tf.constant(v) for key, v in inputs.items()})["probabilities"],
    }
    left, right = run.tree.label[[run.tree.left[0], run.tree.right[0]]]
    logs = {form: np.log(np.asarray(each, float)) for form, each in forms.items()}
    gaps = {
        form: np.abs(each[:, right] - each[:, left] - totals).max() for form, each in logs.items()
    }
    from_csv = list(classify(run.folder / "scorecard.csv", rows.inputs))
    differs = int((answers["prediction"] != from_csv).sum())
    return {"rows": len(rows), "largest_gap": gaps, "csv_differs": differs}


def seeds(name: str) -> dict[str, Any]:
    """Two seeds on the same training and test rows, over the rows that either calls positive."""
    data = data_of(name)
    parts = partitioned(data, seed=SEED, validation=0)
    data, found = replace(data, train=parts.train, test=parts.test), []
    for seed in (SEED + 1, SEED + 2):
        fitted = fit(prepare(data, {"seed": seed}))
        predictor, x = fitted.predictor, fitted.schema.transform(data.test.inputs, quiet=True)
        positive = predictor.tree.label[predictor.tree.right[0]]
        is_positive = predictor.decide(x).labels == positive
        ranked = predictor.scorecards.reasons(x, np.full(len(x), positive), 4).names
        found.append((is_positive, np.sort(ranked, axis=1)))
    (first, first_reasons), (second, second_reasons) = found
    either = first | second
    same = (first_reasons == second_reasons).all(axis=1)[either].mean()
    return {"disagree": (first != second)[either].mean(), "same_four_reasons": same}


def fit_alone(rows: int) -> None:
    data = load_data(predicting.table(rows), label="y")
    job, start = prepare(data, {}, test=0, validation=0), time.perf_counter()
    searched(job, ColumnProblem.of(job, job.partition.train, False), job.partition.train)
    print(json.dumps({"fit_seconds": round(time.perf_counter() - start, 1)}))


def scale() -> dict[str, Any]:
    """The peak includes reading the file."""
    predicting.FOLDER.mkdir(parents=True, exist_ok=True)
    found = {}
    for rows in sized((100_000, 1_000_000), (300,)):
        predicting.table(rows)
        found[str(rows)] = measure("-c", f"from {__spec__.name} import *; fit_alone({rows})")
    return found


def wide() -> dict[str, Any]:
    """All of `train` on 5,000 rows of 1,000 columns, of which five matter."""
    x = np.random.default_rng(0).normal(size=sized((5000, 1001), (300, 21))).round(3)
    frame = pd.DataFrame(x[:, 1:]).add_prefix("c").assign(y=x[:, :6].sum(axis=1) > 0)
    frame.to_csv(RUNS / "wide.csv", index=False)
    flags = "--data", RUNS / "wide.csv", "--label", "y", *sized((), ("--no-serving",))
    trained = train(RUNS / "wide", *flags, splits="auto")
    terms = len(load_run(RUNS / "wide").predictor.scorecards.cards[0].terms)
    return {"terms": terms} | {k: trained[k] for k in ("exact", "error", "wall_seconds", "peak_gb")}


def reasons() -> dict[str, Any]:
    """`predict` on 100,000 rows drawn from Adult's test rows: the median of three, in turns."""
    predicting.FOLDER.mkdir(parents=True, exist_ok=True)
    path, run = RUNS / "adult-100000.csv", trained_folder("adult")
    rows = pd.read_csv(TABLES / "adult-test.csv.gz", skipinitialspace=True)
    rows.sample(sized(100_000, 200), replace=True, random_state=0).to_csv(path, index=False)
    ways = {"plain": (), "four_reasons": ("--reasons", 4)}
    turns = [
        {w: predicting.predicting(run, path, *ways[w]).seconds for w in ways}
        for _ in range(sized(3, 1))
    ]
    return {f"{w}_seconds": round(statistics.median(turn[w] for turn in turns), 2) for w in ways}


def main() -> None:
    by_table, others = (
        {"exact": exact, "seeds": seeds},
        {"scale": scale, "wide": wide, "reasons": reasons},
    )
    parser = argparse.ArgumentParser(description=__doc__)
    # A child's peak memory starts at its parent's, so those that measure it come first.
    parser.add_argument("checks", nargs="*", default=[*others, *by_table])
    for check in parser.parse_args().checks:
        if check in others:
            save("scorecard_checks", check, others[check]())
        for name in NAMES if check in by_table else ():
            save("scorecard_checks", f"{check}/{name}", by_table[check](name))


if __name__ == "__main__":
    main()
