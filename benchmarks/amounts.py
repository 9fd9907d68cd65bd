"""Amounts, counts and fine pairs, beside EBM, boosting and a GLM on the same three splits.

`python -m benchmarks.amounts [NAME ...]` runs and saves, and `--table` prints what is saved. EBM
has two outer bags.
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.amount_splits import CASES, fit_peer, inputs_of, scored, split
from benchmarks.record import SEEDS, is_installed, load, save, spread
from tfcvae import CVAEClassifier, ScorecardRegressor

MODELS = ("ours", "ebm", "boosting", "glm")


def terms_of(scorecard: pd.DataFrame) -> int:
    return sum(not term.startswith("(") for term in scorecard["term"].unique())


def run_peer(name: str, seed: int, model: str) -> dict[str, Any]:
    train, test = split(name, seed)
    predicted, size = fit_peer(name, seed, model, train, test)
    return {**scored(name, test, predicted), **size}


def run_classes(name: str, seed: int) -> dict[str, Any]:
    train, test = split(name, seed)
    model = CVAEClassifier(splits="scorecard", random_state=seed)
    model.fit(inputs_of(name, train), train[CASES[name].label])
    predicted = model.predict_proba(inputs_of(name, test))[:, 1]
    return {**scored(name, test, predicted), "terms": len(model.scorecards_.cards[0].terms)}


def run_amount(name: str, seed: int) -> dict[str, Any]:
    (train, test), case = split(name, seed), CASES[name]
    x, new, actual = inputs_of(name, train), inputs_of(name, test), test[case.label].to_numpy()
    own, exposure = train.get(case.exposure), test.get(case.exposure)
    model = ScorecardRegressor(random_state=seed).fit(x, train[case.label], exposure=own)
    predicted = model.predict(new, exposure=exposure)
    low, high = model.predict_interval(new, exposure=exposure).T
    is_inside = pd.Series((low <= actual) & (actual <= high))
    fifths = pd.qcut(pd.Series(predicted).rank(method="first"), 5)
    result = {
        **scored(name, test, predicted),
        "loss": model.loss_,
        "terms": terms_of(model.scorecard_),
        "coverage": is_inside.mean(),
        "coverage_of_worst_fifth": is_inside.groupby(fifths, observed=True).mean().min(),
        "total_over_own": model.predict(x, exposure=own).sum() / train[case.label].sum(),
    }
    if exposure is not None:
        doubled = model.predict(new, exposure=2 * exposure) / predicted
        result |= {"doubling_gap": np.abs(doubled - 2).max(), "zeros": (actual == 0).mean()}
    return result


def print_table() -> None:
    saved = load("amounts")
    for name in CASES:
        for model in MODELS:
            seeds = [saved[case] for seed in SEEDS if (case := f"{name}/{seed}/{model}") in saved]
            for key in sorted({key for each in seeds for key in each} - {"hardware", "loss"}):
                print(f"{name:19}{model:9}{key:24}", spread(each[key] for each in seeds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--table", action="store_true")
    arguments = parser.parse_args()
    if arguments.table:
        return print_table()
    models = [model for model in arguments.models if model != "ebm" or is_installed("interpret")]
    for name in arguments.names:
        run_ours = run_amount if CASES[name].is_amount else run_classes
        for seed in arguments.seeds:
            for model in (each for each in models if each != "glm" or CASES[name].exposure):
                result = run_ours(name, seed) if model == "ours" else run_peer(name, seed, model)
                save("amounts", f"{name}/{seed}/{model}", result)
    return None


if __name__ == "__main__":
    main()
