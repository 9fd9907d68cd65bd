"""Exported SQL and ONNX against `predict`: `python -m benchmarks.exports [NAME ...]`.

Each table's file is loaded by `read_csv` and `to_sql`, not by tfcvae's reader, and the answers are
compared with `predict`'s for that file. Then the engines get a damaged copy of its first rows, with
10% of all cells emptied and 5% of the categories replaced by unseen ones. A model of two classes
is also tried with a cut-off from costs. PostgreSQL's server must be installed. The command fails
if an engine predicts under 99% of the rows, or if any prediction differs.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.datasets import data_flags, train
from benchmarks.record import RUNS, SEED, measure, save
from tests.exports import postgres
from tests.exports.engines import in_duckdb, in_onnx_runtime, in_postgresql, in_sqlite
from tfcvae import load_run

NAMES, COSTS = ("adult", "telco-churn", "penguins", "credit-default"), "1,5"
MISSING, UNSEEN, DAMAGED_ROWS = 0.1, 0.05, 2_000
LEAST_PREDICTED = 0.99
KEY = "row_in_file"  # A database promises no order of rows.

Database = Callable[[str, pd.DataFrame], pd.DataFrame]


def for_onnx(frame: pd.DataFrame, run: Any) -> pd.DataFrame:
    """Keep the model's columns, and make its numbers floats."""
    numbers = [column.name for column in run.schema.columns if column.type == "number"]
    frame = frame[[column.name for column in run.schema.columns]]
    return frame.assign(**{name: pd.to_numeric(frame[name], errors="coerce") for name in numbers})


def damaged(frame: pd.DataFrame) -> pd.DataFrame:
    random, frame = np.random.default_rng(SEED), frame[:DAMAGED_ROWS].copy()
    for name in frame.select_dtypes("str"):
        frame.loc[random.random(len(frame)) < UNSEEN, name] = "never seen"
    return frame.mask(random.random(frame.shape) < MISSING)


def compared(answers: pd.DataFrame, expected: pd.DataFrame) -> dict[str, Any]:
    is_predicted, shares = answers["prediction"].notna(), expected.filter(like="p_")
    differs = answers["prediction"] != expected["prediction"]
    gaps = (answers[shares.columns] - shares).abs()
    named = {"rows_unmatched": int(answers["unmatched"].count())} if "unmatched" in answers else {}
    return {
        "share_predicted": float(is_predicted.mean()),
        "classes_that_differ": int((differs & is_predicted).sum()),
        "largest_gap": float(f"{gaps.max(axis=None):.2g}"),
        **named,
    }


def scored(folder: Path, databases: dict[str, Database]) -> dict[str, Any]:
    """Score one run's exports in every engine. The file is that of the test rows, if it has one."""
    run, paths = (
        load_run(folder),
        {form: RUNS / f"{folder.name}.{form}" for form in ("sql", "onnx")},
    )
    for form, flags in (("sql", ["--keep", KEY]), ("onnx", [])):
        paths[form].unlink(missing_ok=True)
        flags += ["--format", form, "--to", str(paths[form]), "--json"]
        measure("-m", "tfcvae", "export", folder, *flags)
    query, model = paths["sql"].read_text("utf-8"), paths["onnx"].read_bytes()
    file = run.record["data"]["test_source"] or run.record["data"]["source"]
    rows = pd.read_csv(file)
    result: dict[str, Any] = {"rows": len(rows), "seed": SEED}
    result |= {f"{form}_kb": round(path.stat().st_size / 1000) for form, path in paths.items()}
    spoiled = damaged(for_onnx(rows, run))
    for state, frame, source in (("as_given", rows, file), ("damaged", spoiled, spoiled)):
        keyed = frame.assign(**{KEY: range(len(frame))})
        answers = {
            engine: database(query, keyed).sort_values(KEY, ignore_index=True)
            for engine, database in databases.items()
        }
        answers["onnxruntime"] = in_onnx_runtime(model, for_onnx(frame, run))
        expected = run.predict(source).reset_index(drop=True)
        result[state] = {engine: compared(each, expected) for engine, each in answers.items()}
    return result


def runs_of(name: str) -> dict[str, Path]:
    trained, edited = (RUNS / f"exports-{name}{tail}" for tail in ("", "-cut"))
    train(trained, *data_flags(name), "--seed", SEED, "--no-serving", splits="scorecard")
    if len(load_run(trained).schema.classes) > 2:
        return {"trained": trained}
    flags = "--out", edited, "--costs", COSTS, "--no-serving", "--overwrite", "--json"
    edit = measure("-m", "tfcvae", "edit", trained, *flags)
    kept = ("threshold", "before", "after", "cpu_seconds")
    save("exports", f"{name}/edit", {"costs": COSTS, **{key: edit[key] for key in kept}})
    return {"trained": trained, "cut-off": edited}


def main(names: list[str]) -> None:
    misses = []
    with postgres.server() as server:
        databases: dict[str, Database] = {
            "sqlite": in_sqlite,
            "duckdb": partial(in_duckdb, by_to_sql=True),
            "postgresql": partial(in_postgresql, server),
        }
        for name in names or NAMES:
            for case, folder in runs_of(name).items():
                save("exports", f"{name}/{case}", result := scored(folder, databases))
                misses += [
                    f"{name}/{case}, {state}, in {engine}"
                    for state in ("as_given", "damaged")
                    for engine, found in result[state].items()
                    if found["share_predicted"] < LEAST_PREDICTED or found["classes_that_differ"]
                ]
    if misses:
        raise SystemExit(f"The exports disagree with predict: {'; '.join(misses)}")


if __name__ == "__main__":
    main(sys.argv[1:])
