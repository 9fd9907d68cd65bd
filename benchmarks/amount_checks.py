"""Check weights, pairs on few rows, twins, memory and the exports of amounts.

`python -m benchmarks.amount_checks [CHECK ...]` runs and saves.
"""

import argparse
import sqlite3
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.amount_splits import CASES, inputs_of, split
from benchmarks.datasets import TABLES, data_flags
from benchmarks.record import RUNS, SEEDS, measure, save, sized, spread
from tfcvae import CVAEClassifier, ScorecardRegressor
from tfcvae._jobs.export import export

DEFAULTS = "default.payment.next.month"
ANSWERS = ["prediction", "low", "high"]
EXPORTED = {
    "squared": "concrete",
    "gamma": "concrete",
    "poisson": "datacar",
    "tweedie": "swedish-motorcycle",
}


def credit(seed: int, rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return at most `rows` training rows, and a quarter of the table to test on."""
    table = pd.read_csv(TABLES / "credit-default.csv.gz").drop(columns="ID", errors="ignore")
    table = table.sample(frac=1, random_state=seed)
    return table[len(table) // 4 :][:rows], table[: len(table) // 4]


def risks(train: pd.DataFrame, test: pd.DataFrame, weights: Any = None, **options: Any) -> Any:
    model = CVAEClassifier(splits="scorecard", **options)
    model.fit(train.drop(columns=DEFAULTS), train[DEFAULTS], sample_weight=weights)
    return model.predict_proba(test.drop(columns=DEFAULTS))[:, 1]


def weights() -> dict[str, Any]:
    """Keep one in ten of the rows that didn't default, and weight each of those by ten."""
    found = []
    for seed in SEEDS:
        train, test = credit(seed, 30_000)
        is_kept = (train[DEFAULTS] == 1) | (train.groupby(DEFAULTS).cumcount() % 10 == 0)
        kept = train[is_kept]
        risk = risks(kept, test, np.where(kept[DEFAULTS] == 1, 1, 10))
        rates = {"test_rate": test[DEFAULTS].mean(), "kept_rate": kept[DEFAULTS].mean()}
        found.append({"mean_risk": risk.mean(), **rates})
    return {key: spread(values) for key, values in pd.DataFrame(found).items()}


def few_rows() -> dict[str, Any]:
    found = []
    for seed in SEEDS:
        train, test = credit(seed, 750)
        with_pairs, without = (
            roc_auc_score(test[DEFAULTS], risks(train, test, pairs=pairs)) for pairs in (None, 0)
        )
        found.append({"auc": with_pairs, "cost_of_pairs": without - with_pairs})
    return {key: spread(values) for key, values in pd.DataFrame(found).items()}


def train(folder: str, *flags: Any) -> dict[str, Any]:
    out = "--out", RUNS / folder, "--overwrite", "--no-serving", "--json"
    return measure("-m", "tfcvae", "train", *flags, *out)


def twins() -> dict[str, Any]:
    """Give the rank, in each of ten folds, of the three columns that lead telco-churn's run."""
    found = train("twins", *data_flags("telco-churn"), "--folds", sized(10, 2))
    return {each["column"]: each["ranks"] for each in found["cross_validation"]["columns"][:3]}


def memory() -> dict[str, Any]:
    """Run all of `train` on california's rows, each repeated and shaken, up to a million."""
    rows, random = sized(1_000_000, 500), np.random.default_rng(0)
    table = pd.read_csv(TABLES / "california.csv.gz").sample(rows, replace=True, random_state=0)
    numbers = table.select_dtypes("number")
    shaken = (numbers * random.normal(1, 0.001, numbers.shape)).round(3)
    RUNS.mkdir(exist_ok=True)
    table.assign(**{name: cells.to_numpy() for name, cells in shaken.items()}).to_parquet(
        path := RUNS / "million.parquet", index=False
    )
    found = train("million", "--data", path, "--label", CASES["california"].label)
    return {"rows": rows, **{key: found[key] for key in ("peak_gb", "cpu_seconds", "loss")}}


def exported(run: Any, rows: pd.DataFrame) -> dict[str, Any]:
    """Score the rows with each export, as its user would."""
    import onnxruntime
    import tensorflow as tf

    query = export(run, RUNS / "amount.sql", "sql").read_text()
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("input", database, index=False)
        by_sql = pd.read_sql(query, database)
    session = onnxruntime.InferenceSession(export(run, RUNS / "amount.onnx", "onnx"))
    feeds = {
        each.name: rows[each.name].astype(str).to_numpy(object)
        if each.type == "tensor(string)"
        else rows[each.name].to_numpy(float)
        for each in session.get_inputs()
    }
    served = tf.saved_model.load(str(run.folder / "serving" / "1")).signatures["serving_strings"]
    texts = {
        name: tf.constant(rows[name].astype(str)) for name in served.structured_input_signature[1]
    }
    return {
        "sql": by_sql,
        "onnx": dict(zip(ANSWERS, session.run(ANSWERS, feeds), strict=True)),
        "saved_model": served(**texts),
    }


def exports() -> dict[str, Any]:
    """Give the largest relative gap between each export's predictions and `predict`'s."""
    found: dict[str, Any] = {}
    for loss, name in sized(EXPORTED, {"poisson": "datacar"}).items():
        (rows, test), case = split(name, 0), CASES[name]
        rows = rows[:15_000]
        model = ScorecardRegressor(loss=loss)
        model.fit(inputs_of(name, rows), rows[case.label], exposure=rows.get(case.exposure))
        run = model.save(RUNS / f"amount-{loss}", overwrite=True)
        new = test.drop(columns=case.label)
        expected = run.predict(new)["prediction"].to_numpy()
        found[loss] = {
            kind: float(np.abs(np.asarray(answers["prediction"]) / expected - 1).max())
            for kind, answers in exported(run, new).items()
        }
    return found


CHECKS = {check.__name__: check for check in (weights, few_rows, twins, memory, exports)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=CHECKS, help=", ".join(CHECKS))
    for name in parser.parse_args().checks:
        save("amount_checks", name, CHECKS[name]())


if __name__ == "__main__":
    main()
