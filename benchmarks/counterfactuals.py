"""Whether counterfactuals could be true and make sense, and whether novelty notices false rows.

python -m benchmarks.counterfactuals [telco-churn credit-default] [--seeds 1 2 3] [--validation]
python -m benchmarks.counterfactuals --bounded    # with two more columns, which each bound another
python -m benchmarks.counterfactuals --timed      # the whole of `explain --all`, on all test rows

The rules of telco-churn are written here alone. Nothing in the product knows them.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

import tfcvae
from benchmarks.datasets import data_flags, train
from benchmarks.record import RUNS, measure, save, sized
from tfcvae._data import Rows
from tfcvae._explain.counterfactuals.aim import MARGIN
from tfcvae._explain.results import Counterfactual
from tfcvae._jobs.load_run import ClassifierRun
from tfcvae._novelty.ranking import UNUSUAL

CASES, ROWS = ("telco-churn", "credit-default"), sized(200, 5)
ADD_ONS = (
    *("OnlineSecurity", "OnlineBackup", "DeviceProtection"),
    *("TechSupport", "StreamingTV", "StreamingMovies"),
)
# Of each pair, the first is never above the second. `with_bounds` adds one of the two.
BOUNDS = {
    "telco-churn": [("late_months", "tenure"), ("MonthlyCharges", "highest_charge")],
    "credit-default": [("PAY_0", "worst_delay"), ("lowest_limit", "LIMIT_BAL")],
}


def with_bounds(frame: pd.DataFrame) -> pd.DataFrame:
    """Late months and a cut limit go with the label, so that a search has cause to move them."""
    random, rows = np.random.default_rng(0), len(frame)
    if "Churn" in frame:
        late = random.binomial(frame["tenure"], random.beta(1 + (frame["Churn"] == "Yes"), 3))
        above = random.exponential(15, rows).round(2) * (random.random(rows) < 0.7)
        return frame.assign(late_months=late, highest_charge=frame["MonthlyCharges"] + above)
    share = random.beta(4 - frame["default.payment.next.month"], 1)
    worst = frame.filter(regex=r"^PAY_\d").max(axis=1)
    return frame.assign(worst_delay=worst, lowest_limit=(share * frame["LIMIT_BAL"]).round(-3))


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


def undone(run: ClassifierRun, rows: Rows, found: Sequence[Counterfactual]) -> dict[str, Any]:
    """Undo each change by itself, and predict the row afresh."""
    each = [(row, way, change) for row, way in enumerate(found) for change in way.changes]
    fewer = [replace(way, changes=tuple({*way.changes} - {change})) for _, way, change in each]
    owners = np.array([row for row, _, _ in each])
    afresh = run.predict(applied(rows.inputs.iloc[owners], fewer))
    leads = logit([afresh.at[at, f"p_{way.target}"] for at, way in enumerate(fewer)])
    whole = logit([way.confidence for way in fewer])
    is_unneeded = (leads >= np.minimum(whole, MARGIN)) & (afresh["novelty"] <= UNUSUAL)
    effects, follows = whole - leads, np.array([change.follows for _, _, change in each])
    is_first = np.diff(owners, prepend=-1) > 0
    return {
        "changes": len(each),
        "unneeded_changes": is_unneeded.mean(),
        "changes_stronger_than_an_earlier": np.mean(~is_first[1:] & (np.diff(effects) > 1e-4)),
        "without_a_main_change": follows[is_first].mean(),
    }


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


def trained(name: str, seed: int, *, bounded: bool = False) -> Path:
    folder, flags = RUNS / f"{name}-{'bounded' if bounded else 'auto'}-{seed}", data_flags(name)
    if not (folder / "run.json").exists():
        if bounded:
            RUNS.mkdir(exist_ok=True)
            with_bounds(pd.read_csv(flags[1])).to_csv(table := RUNS / f"{name}.csv", index=False)
            flags = [flags[0], table, *flags[2:]]
        train(folder, *flags, "--seed", seed, "--no-serving", splits="auto")
    return folder


def timed(name: str, seed: int) -> dict[str, Any]:
    said = measure("-m", "tfcvae", "explain", trained(name, seed), "--all", "--json")
    rows = len(said["explanations"])
    return {"rows": rows, "cpu_seconds_a_row": said["cpu_seconds"] / rows}


def advised(name: str, seed: int, *, validation: bool, bounded: bool) -> dict[str, Any]:
    run = tfcvae.load_run(trained(name, seed, bounded=bounded))
    parts = run.own_parts()
    held = parts.validation if validation else parts.test
    rows = held.take(np.random.default_rng(seed).permutation(len(held))[:ROWS])
    start = time.process_time()
    found = tfcvae.counterfactual(run, rows)
    result = {"cpu_seconds_a_row": (time.process_time() - start) / len(rows)}
    result |= judged(run, parts.train, rows, found) | undone(run, rows, found)
    if not bounded:
        return result | noticed(run, parts.train, held)
    changed = applied(rows.inputs, found)[[each.verified for each in found]]
    breaks = [changed[lesser] > changed[greater] for lesser, greater in BOUNDS[name]]
    columns = {column for pair in BOUNDS[name] for column in pair}
    moves = [any(change.column in columns for change in each.changes) for each in found]
    return result | {"move_a_bound": np.mean(moves), "break_a_bound": np.any(breaks, 0).mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="CASE")
    parser.add_argument("--seeds", nargs="+", type=int, default=sized([1, 2, 3, 4, 5, 6], [1]))
    parser.add_argument("--validation", action="store_true", help="print, from validation rows")
    kinds = parser.add_mutually_exclusive_group()
    for kind in ("bounded", "timed"):
        kinds.add_argument(f"--{kind}", dest="kind", action="store_const", const=kind)
    arguments = parser.parse_args()
    kind, validation = arguments.kind, arguments.validation
    for seed in arguments.seeds:
        for name in arguments.cases:
            if kind == "timed":
                result = timed(name, seed)
            else:
                result = advised(name, seed, validation=validation, bounded=kind == "bounded")
            result = {key: round(float(value), 4) for key, value in result.items()}
            if validation:
                print(name, seed, result)
            else:
                save("counterfactuals", "-".join(filter(None, [name, kind, str(seed)])), result)


if __name__ == "__main__":
    main()
