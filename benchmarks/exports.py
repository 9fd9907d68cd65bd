"""Exported SQL and ONNX against `predict`: `python -m benchmarks.exports [NAME ...]`.

The engines get the test rows as pandas reads the file, not through tfcvae's reader. Then they get
a damaged copy, with 10% of all cells emptied and 5% of the categories replaced by unseen ones.
Both are tried on the trained run and on an edit of it with a cut-off from costs.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.datasets import data_flags, train
from benchmarks.record import RUNS, measure, save
from tests.exports.engines import in_duckdb, in_onnx_runtime, in_sqlite
from tfcvae import load_run

NAMES, SEED, COSTS = ("adult", "telco-churn"), 0, "1,5"
MISSING, UNSEEN = 0.1, 0.05
ENGINES: dict[str, tuple[str, Callable[..., pd.DataFrame]]] = {
    "sqlite": ("sql", lambda path, rows: in_sqlite(path.read_text("utf-8"), rows)),
    "duckdb": ("sql", lambda path, rows: in_duckdb(path.read_text("utf-8"), rows)),
    "onnxruntime": ("onnx", lambda path, rows: in_onnx_runtime(path.read_bytes(), rows)),
}


def held_out(run: Any) -> pd.DataFrame:
    data = run.record["data"]
    frame = pd.read_csv(data["test_source"] or data["source"]).rename(columns=str.strip)
    if not data["test_source"]:
        frame = frame.set_index(frame.columns[0]).loc[run.own_parts().test.ids]
    frame = frame[[column.name for column in run.schema.columns]].reset_index(drop=True)
    numbers = [column.name for column in run.schema.columns if column.kind == "number"]
    return frame.assign(**{name: pd.to_numeric(frame[name], errors="coerce") for name in numbers})


def damaged(frame: pd.DataFrame) -> pd.DataFrame:
    random, frame = np.random.default_rng(SEED), frame.copy()
    for name in frame.select_dtypes("str"):
        frame.loc[random.random(len(frame)) < UNSEEN, name] = "never seen"
    return frame.mask(random.random(frame.shape) < MISSING)


def compared(engine: str, path: Path, rows: pd.DataFrame, expected: pd.DataFrame) -> dict[str, Any]:
    started = time.process_time()
    answers = ENGINES[engine][1](path, rows)
    seconds, shares = time.process_time() - started, expected.filter(like="p_")
    return {
        "classes_that_differ": int((answers["prediction"] != expected["prediction"]).sum()),
        "largest_gap": float(f"{np.abs(answers[shares.columns] - shares).to_numpy().max():.2g}"),
        "cpu_seconds": round(seconds, 2),
    }


def main(names: list[str]) -> None:
    for name in names or NAMES:
        trained, edited = (RUNS / f"exports-{name}{tail}" for tail in ("", "-cut"))
        # The network beside the scorecards has no part in a class or a probability.
        train(trained, *data_flags(name), "--seed", SEED, "--epochs", 1, splits="scorecard")
        flags = "--out", edited, "--costs", COSTS, "--overwrite", "--json"
        edit = measure("-m", "tfcvae", "edit", trained, *flags)
        kept = ("threshold", "before", "after", "cpu_seconds")
        save("exports", f"{name}/edit", {"costs": COSTS, **{key: edit[key] for key in kept}})
        rows = held_out(load_run(trained))
        for case, folder in (("trained", trained), ("cut-off", edited)):
            run, result = load_run(folder), {"rows": len(rows), "seed": SEED}
            paths = {form: RUNS / f"{folder.name}.{form}" for form in ("sql", "onnx")}
            for form, path in paths.items():
                measure("-m", "tfcvae", "export", folder, "--format", form, "--to", path, "--json")
                result[f"{form}_kb"] = round(path.stat().st_size / 1000)
            for state, frame in (("as_given", rows), ("damaged", damaged(rows))):
                expected = run.predict(frame)
                result[state] = {
                    engine: compared(engine, paths[form], frame, expected)
                    for engine, (form, _) in ENGINES.items()
                }
            save("exports", f"{name}/{case}", result)


if __name__ == "__main__":
    main(sys.argv[1:])
