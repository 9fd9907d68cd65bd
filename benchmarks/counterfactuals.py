"""Whether counterfactuals could be true, and whether novelty notices rows that can't.

python -m benchmarks.counterfactuals [telco-churn credit-default] [--seeds 1 2 3] [--validation]

The rules of telco-churn are written here alone. Nothing in the product knows them.
"""

import argparse
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

import tfcvae
from benchmarks.datasets import data_flags, train
from benchmarks.record import RUNS, save, sized
from tfcvae._data import Rows
from tfcvae._explain.results import Counterfactual
from tfcvae._jobs.load_run import ClassifierRun
from tfcvae._novelty.ranking import UNUSUAL

CASES, ROWS = ("telco-churn", "credit-default"), sized(200, 5)
ADD_ONS = (
    *("OnlineSecurity", "OnlineBackup", "DeviceProtection"),
    *("TechSupport", "StreamingTV", "StreamingMovies"),
)


def judge_for(rows: Rows) -> Pipeline:
    """scikit-learn's boosting with its defaults, on the raw columns."""
    categories = OneHotEncoder(sparse_output=False), make_column_selector(dtype_exclude="number")
    columns = make_column_transformer(categories, remainder="passthrough")
    boosted = HistGradientBoostingClassifier(random_state=0)
    return make_pipeline(columns, boosted).fit(rows.inputs, rows.labels)


def applied(frame: pd.DataFrame, found: Sequence[Counterfactual]) -> pd.DataFrame:
    """The raw rows, with the changes as they are reported."""
    changed = frame.astype(object).reset_index(drop=True)
    for row, each in enumerate(found):
        for change in each.changes:
            changed.loc[row, change.column] = change.after
    return changed.astype(dict.fromkeys(frame.select_dtypes("number"), float))


def paid_share(frame: pd.DataFrame) -> pd.Series:
    return frame["TotalCharges"] / (frame["tenure"] * frame["MonthlyCharges"])


def has_possible_charges(frame: pd.DataFrame, training: pd.DataFrame) -> pd.Series:
    """A customer of no months has no total, and any other's is within the training range."""
    seen = paid_share(training)
    is_new = (frame["tenure"] == 0) & frame["TotalCharges"].isna()
    return paid_share(frame).between(seen.min(), seen.max()) | is_new


def has_stray_add_on(frame: pd.DataFrame) -> pd.Series:
    """Or, the other way round, one that says "No internet service" beside an internet service."""
    says_none = frame[list(ADD_ONS)] == "No internet service"
    return says_none.ne(frame["InternetService"] == "No", axis=0).any(axis=1)


def judged(
    run: ClassifierRun, training: Rows, rows: Rows, found: Sequence[Counterfactual]
) -> dict[str, Any]:
    changed, targets = applied(rows.inputs, found), np.array([each.target for each in found])
    afresh = run.predict(changed)
    kept = (
        np.array([each.verified for each in found]) & (afresh["prediction"] == targets).to_numpy()
    )
    judge, counts = judge_for(training), np.array([len(each.changes) for each in found])[kept]
    result = {
        "rows": len(rows),
        "found": kept.mean(),
        "median_changes": np.median(counts),
        "mean_changes": counts.mean(),
        "judge_accepts": np.mean(judge.predict(changed[kept]) == targets[kept]),
        "judge_gave_the_target_before": np.mean((judge.predict(rows.inputs) == targets)[kept]),
        "median_novelty": afresh["novelty"][kept].median(),
        "unusual": (afresh["novelty"][kept] > UNUSUAL).mean(),
    }
    if "TotalCharges" in changed:
        result["possible_charges"] = has_possible_charges(changed[kept], training.inputs).mean()
        result["stray_add_ons"] = has_stray_add_on(changed[kept]).sum()
    return result


def impossible_rows(frame: pd.DataFrame, training: pd.DataFrame) -> dict[str, Any]:
    """Each kind, with the columns that may fairly be blamed."""
    amounts = [name for name in frame if any(map(name.__contains__, ("AMT", "BAL", "Charges")))]
    kinds = {"amounts_in_thousands": (frame.assign(**(frame[amounts] / 1000)), amounts)}
    if "TotalCharges" in frame:
        swapped = frame.assign(tenure=np.random.default_rng(0).permutation(frame["tenure"]))
        is_possible = has_possible_charges(swapped, training)
        kinds["another_tenure"] = swapped[~is_possible], ["tenure", "TotalCharges"]
        offline = frame[frame["InternetService"] == "No"]
        kinds["stray_add_on"] = offline.assign(TechSupport="Yes"), ["TechSupport"]
    return kinds


def noticed(run: ClassifierRun, training: Rows, real: Rows) -> dict[str, Any]:
    result = {"real_flagged": (run.predict(real)["novelty"] > UNUSUAL).mean()}
    for kind, (frame, blamed) in impossible_rows(real.inputs, training.inputs).items():
        answers = run.predict(frame)
        result[f"{kind}_flagged"] = (answers["novelty"] > UNUSUAL).mean()
        result[f"{kind}_named"] = answers["unusual_column"].isin(blamed).mean()
    return result


def measure(name: str, seed: int, *, validation: bool) -> dict[str, Any]:
    folder = RUNS / f"{name}-auto-{seed}"
    if not (folder / "run.json").exists():
        train(folder, *data_flags(name), "--seed", seed, "--no-serving", splits="auto")
    run = tfcvae.load_run(folder)
    parts = run.own_parts()
    held = parts.validation if validation else parts.test
    rows, start = (
        held.take(np.random.default_rng(seed).permutation(len(held))[:ROWS]),
        time.process_time(),
    )
    found = tfcvae.counterfactual(run, rows)
    result = {"cpu_seconds_a_row": (time.process_time() - start) / len(rows)}
    result |= judged(run, parts.train, rows, found) | noticed(run, parts.train, held)
    return {key: round(float(value), 4) for key, value in result.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="CASE")
    parser.add_argument("--seeds", nargs="+", type=int, default=sized([1, 2, 3], [1]))
    parser.add_argument("--validation", action="store_true", help="print, from validation rows")
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        for name in arguments.cases:
            result = measure(name, seed, validation=arguments.validation)
            if arguments.validation:
                print(name, seed, result)
            else:
                save("counterfactuals", f"{name}-{seed}", result)


if __name__ == "__main__":
    main()
