"""`--recipe best`, beside the same encoder with a softmax head, and its counterfactuals.

python -m benchmarks.best [CASE ...], where a case is like mnist/0, mnist/softmax/0 or mnist/checks.
"""

import sys
from pathlib import Path

import pandas as pd

import tfcvae
from benchmarks.datasets import data_flags, train
from benchmarks.record import RUNS, SEED, SEEDS, save

SEEDS_OF = {"mnist": SEEDS, "fashion": (SEED,), "letter": SEEDS}
CASES = [
    *(f"{name}/{seed}" for name, seeds in SEEDS_OF.items() for seed in seeds),
    f"mnist/softmax/{SEED}",
    f"fashion/softmax/{SEED}",
    *(f"letter/softmax/{seed}" for seed in SEEDS),
    "mnist/checks",
    "fashion/checks",
]
KEPT = ("error", "elbo", "leaves", "epochs", "kept_epoch", "wall_seconds", "cpu_seconds", "peak_gb")


def folder_of(name: str, seed: object = SEED) -> Path:
    return RUNS / f"best-{name}-{seed}"


def trained(name: str, seed: str) -> dict[str, object]:
    folder = folder_of(name, seed)
    result = train(folder, *data_flags(name), "--recipe", "best", "--seed", seed)
    kept = pd.read_csv(folder / "history.csv").iloc[result["kept_epoch"] - 1]
    return {"validation_error": round(1 - float(kept["val_accuracy"]), 5)} | {
        k: result[k] for k in KEPT
    }


def softmax(name: str, seed: str) -> dict[str, object]:
    from benchmarks.softmax import softmax_errors

    return softmax_errors(folder_of(name, seed))


def checks(name: str) -> dict[str, object]:
    from benchmarks.explanations import calibration, image_counterfactuals, rounded, splits

    run = tfcvae.load_run(folder_of(name))
    parts, measures = run.own_parts(), (calibration, splits, image_counterfactuals)
    return rounded({measure.__name__: measure(name, run, parts) for measure in measures})


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        name, which, *seed = case.split("/")
        other = {"softmax": softmax, "checks": checks}.get(which)
        save("best", case, other(name, *seed) if other else trained(name, which))
