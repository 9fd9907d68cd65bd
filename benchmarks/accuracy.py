"""Test error with default flags, beside CART, logistic regression and gradient boosting.

`python -m benchmarks.accuracy [CASE ...]` trains and saves. `--table` prints what is saved.
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.datasets import TABLES, data_flags, letter_parts, run_folder, train
from benchmarks.peers import peer_scores
from benchmarks.record import RUNS, SEEDS, load, measure, save, sized, spread

WITH_PEERS = ("letter", "adult", "penguins", "newsgroups6")
# The data set, its label column, the class that is cut, and its share of the rows that are left.
RARE = {
    "adult-rare": ("adult", "income", ">50K", 0.02),
    "letter-rare": ("letter", "class", "A", sized(0.005, 0.1)),
}
CASES = ("mnist", "fashion", "digits", *WITH_PEERS, *RARE)
KEPT = ("error", "balanced_error", "elbo", "leaves", "depth", "epochs", "kept_epoch", "peak_gb")


def rare_flags(case: str, seed: int) -> list[Any]:
    """Flags for a copy of the training table in which one class is cut. Test rows stay whole."""
    name, label, rare, share = RARE[case]
    source = letter_parts()[0] if name == "letter" else TABLES / "adult-train.csv.gz"
    rows = pd.read_csv(source, skipinitialspace=True, dtype=str, keep_default_na=False)
    members = rows.index[rows[label] == rare]
    kept = round((len(rows) - len(members)) * share / (1 - share))
    path = RUNS / f"{case}-{seed}.csv"
    RUNS.mkdir(exist_ok=True)
    cut = rows.drop(np.random.default_rng(seed).permutation(members)[kept:])
    cut.rename(columns={"Unnamed: 0": ""}).to_csv(path, index=False)
    return ["--data", path, *data_flags(name)[2:], "--class-weight", "balanced"]


def run_case(case: str, seed: int, *, timed: bool) -> None:
    folder = run_folder(case, seed)
    flags = rare_flags(case, seed) if case in RARE else data_flags(case)
    trained = train(folder, *flags, "--seed", seed)
    result = {key: trained[key] for key in (*KEPT, "cpu_seconds")}
    result["seconds"] = trained["wall_seconds"] if timed else None
    if case == "mnist":
        result["evaluate_error"] = measure("evaluate.py", folder, "--json")["error"]
    if case in RARE:
        position = trained["classes"].index(RARE[case][2])
        peer = peer_scores(folder, ("logistic",))["logistic"]
        result.update(recall=trained["recall"][position], logistic_recall=peer["recall"][position])
        result["logistic_balanced_error"] = peer["balanced_error"]
    if case in WITH_PEERS:
        peers = peer_scores(folder, ("cart", "logistic", "boosting"))
        result.update({f"{name}_error": scores["error"] for name, scores in peers.items()})
    save("accuracy", f"{case}/{seed}", result)


def print_table() -> None:
    saved = load("accuracy")
    for case in CASES:
        seeds = [result for name, result in saved.items() if name.split("/")[0] == case]
        print(case)
        for key in sorted({key for result in seeds for key in result} - {"hardware"}):
            values = [result[key] for result in seeds if result.get(key) is not None]
            print(f"  {key:24}", spread(values) if values else "-")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--untimed", action="store_true", help="the machine is busy: keep no times")
    parser.add_argument("--table", action="store_true")
    arguments = parser.parse_args()
    if not arguments.table:
        for case in arguments.cases:
            for seed in arguments.seeds:
                run_case(case, seed, timed=not arguments.untimed)
    print_table()


if __name__ == "__main__":
    main()
