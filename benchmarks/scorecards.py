"""Scorecards beside EBM and scikit-learn's boosting, each at its defaults and on the same rows.

`python -m benchmarks.scorecards [NAME ...]` runs and saves. `--table` prints what is saved. Peers
get the training and the validation rows, as the scorecards' last refit does. EBM uses every core.
Each time is a whole command's, from its start.
"""

import argparse
from typing import Any

import numpy as np
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

from benchmarks.datasets import data_flags, run_folder, train
from benchmarks.record import RUNS, SEEDS, is_installed, load, measure, save, spread
from tfcvae import load_data, load_run
from tfcvae._data import Data, Rows, partitioned
from tfcvae._data.rows import concatenated
from tfcvae._validate.metrics import scores_of

NAMES = ("telco-churn", "credit-default", "adult", "letter")
MODELS = ("ebm", "boosting", "ours")


def data_of(name: str) -> Data:
    flags = data_flags(name)
    given = {flag[2:].replace("-", "_"): v for flag, v in zip(flags[::2], flags[1::2], strict=True)}
    return load_data(given.pop("data"), **given)


def scored(case: str, probabilities: np.ndarray, test: Rows, classes: Any) -> dict[str, Any]:
    """The probabilities are kept, for the paired bootstrap."""
    labels = np.array([[*map(str, classes)].index(str(label)) for label in test.labels])
    RUNS.mkdir(exist_ok=True)
    np.savez(RUNS / f"{case.replace('/', '-')}.npz", p=probabilities, y=labels)
    scores = scores_of(probabilities, labels)
    return {key: scores[key] for key in ("error", "log_loss", "auc") if key in scores}


def run_peer(name: str, seed: int, model: str) -> dict[str, Any]:
    parts, folder = partitioned(data_of(name), seed=seed), RUNS / "peer"
    folder.mkdir(parents=True, exist_ok=True)
    files = {"train.csv": concatenated(parts.train, parts.validation), "test.csv": parts.test}
    for file, rows in files.items():
        rows.inputs.assign(the_label=rows.labels).to_csv(folder / file, index=False)
    whole = measure("-m", "benchmarks.peer_command", model, seed, folder)
    found, classes = np.load(folder / "probabilities.npy"), whole.pop("classes")
    return {**whole, **scored(f"{name}/{seed}/{model}", found, parts.test, classes)}


def train_ours(name: str, seed: int, *flags: str) -> dict[str, Any]:
    folder = run_folder(f"scorecards-{name}", seed)
    return train(folder, *data_flags(name), "--seed", seed, *flags, splits="auto")


def run_ours(name: str, seed: int) -> dict[str, Any]:
    folder, trained = run_folder(f"scorecards-{name}", seed), train_ours(name, seed, "--no-serving")
    run, data = load_run(folder), data_of(name)
    parts = partitioned(data, seed=seed)
    found = run.predict(parts.test).filter(regex="^p_").to_numpy()
    result = {key: trained[key] for key in ("exact", "wall_seconds", "cpu_seconds", "peak_gb")}
    result |= scored(f"{name}/{seed}/ours", found, parts.test, run.schema.classes)
    if not trained["exact"]:
        return {**result, "validation": trained["choice"]["validation"]}
    terms = [term for card in run.predictor.scorecards.cards for term in card.terms]
    sizes = {"terms": len(terms), "pairs": sum(bool(term.sides) for term in terms)}
    return {**result, **sizes, **beside_ebm(name, seed)}


def beside_ebm(name: str, seed: int) -> dict[str, float]:
    if not (RUNS / f"{name}-{seed}-ebm.npz").exists():
        return {}
    ours, ebm = (np.load(RUNS / f"{name}-{seed}-{model}.npz") for model in ("ours", "ebm"))

    if ours["p"].shape[1] > 2:
        return {}

    def lead(labels: np.ndarray, own: np.ndarray, peers: np.ndarray) -> float:
        return roc_auc_score(labels, own) - roc_auc_score(labels, peers)

    rows = ours["y"], ours["p"][:, 1], ebm["p"][:, 1]
    drawn = bootstrap(rows, lead, paired=True, n_resamples=200, method="percentile", rng=0)
    return {"auc_lead": round(lead(*rows), 5), "auc_lead_error": round(drawn.standard_error, 5)}


def print_table() -> None:
    saved = load("scorecards")
    for name in NAMES:
        for model in MODELS:
            seeds = [saved[case] for seed in SEEDS if (case := f"{name}/{seed}/{model}") in saved]
            print(name, model)
            for key in sorted({key for each in seeds for key in each} - {"hardware", "validation"}):
                print(f"  {key:16}", spread(each[key] for each in seeds if key in each))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--untimed", action="store_true", help="the machine is busy: keep no times")
    parser.add_argument("--table", action="store_true")
    arguments = parser.parse_args()
    models = [model for model in arguments.models if model != "ebm" or is_installed("interpret")]
    for name in () if arguments.table else arguments.names:
        for seed in arguments.seeds:
            for model in models:
                result = run_ours(name, seed) if model == "ours" else run_peer(name, seed, model)
                kept = {
                    k: v for k, v in result.items() if "seconds" not in k or not arguments.untimed
                }
                save("scorecards", f"{name}/{seed}/{model}", kept)
    print_table()


if __name__ == "__main__":
    main()
