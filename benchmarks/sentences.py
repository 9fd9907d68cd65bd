"""The sentence encoder on banking77, beside a tuned logistic regression on the same vectors.

python -m benchmarks.sentences [all] [few]

`few` draws 10 texts a class anew for each seed. The texts are encoded once, and their vectors
kept in `runs/`.
"""

import os
import sys
import time

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit

from benchmarks.datasets import SENTENCE_MODEL
from benchmarks.loader import against_predict, served
from benchmarks.record import DATA, RUNS, SEEDS, load, save, sized, spread
from tfcvae._data import DataOptions
from tfcvae._jobs.train import Request, train
from tfcvae._pretrained.sentences.hub import load_sentence_model
from tfcvae._runs.origin import Origin

HOME, LABEL = DATA / "banking77", "category"
FEW, SERVED = 10, sized(300, 20)
CASES = {"all": None, "few": FEW}  # texts a class


def encoded(part: str) -> tuple[pd.DataFrame, np.ndarray]:
    rows, model = pd.read_csv(HOME / f"{part}.csv.gz"), load_sentence_model(SENTENCE_MODEL)
    if not (path := RUNS / f"banking77-{part}-vectors.npy").exists():
        RUNS.mkdir(exist_ok=True)
        np.save(path, model.vectors(rows["text"].tolist()))
    model.keep(rows["text"].tolist(), vectors := np.load(path))
    return rows, vectors


def regression(x: np.ndarray, y: pd.Series, seed: int) -> GridSearchCV:
    """Its penalty is chosen on at least 900 held-out texts, and then it is fitted on all."""
    held = StratifiedShuffleSplit(1 if len(x) > 5_000 else 6, test_size=0.2, random_state=seed)
    model = LogisticRegression(max_iter=500)
    return GridSearchCV(model, {"C": [3, 10, 30, 100]}, cv=held).fit(x, y)


def one_seed(case: str, seed: int) -> dict[str, object]:
    (rows, x), (test, test_x), few = encoded("train"), encoded("test"), CASES[case]
    if few:
        rows = rows.groupby(LABEL).sample(few, random_state=seed)
    rows.to_csv(source := RUNS / f"banking77-{case}-{seed}.csv", index=False)
    origin = Origin(str(source), str(HOME / "test.csv.gz"), DataOptions(label=LABEL))
    chosen, out = {"encoder": SENTENCE_MODEL, "seed": seed}, RUNS / f"sentences-{case}"
    start = time.process_time()
    run = train(Request(origin=origin, chosen=chosen, out=out, overwrite=True))
    seconds, peer = time.process_time() - start, regression(x[rows.index], rows[LABEL], seed)
    checks = {check["name"]: check for check in run.record["checks"]}
    result = {
        "error": run.record["scores"]["error"],
        "calibration_error": run.record["scores"]["calibration_error"],
        "regression_error": 1 - peer.score(test_x, test[LABEL]),
        "reasons": checks["reasons"]["value"],
        "reasons_control": checks["reasons"]["control"],
        "counterfactuals": checks["counterfactuals"]["value"],
        "counterfactuals_control": checks["counterfactuals"]["control"],
        "cpu_seconds_after_encoding": round(seconds, 1),
    }
    if seed == SEEDS[0] and not few:
        some = test.sample(SERVED, random_state=0)
        save("sentences", "served", against_predict(run, served(run, some["text"]), some))
    return result


def main(cases: list[str]) -> None:
    for case in cases or CASES:
        for seed in SEEDS:
            save("sentences", f"{case}/seed {seed}", one_seed(case, seed))
        each = [load("sentences")[f"{case}/seed {seed}"] for seed in SEEDS]
        keys = set(each[0]) - {"hardware"}
        save("sentences", case, {key: spread(result[key] for result in each) for key in keys})


if __name__ == "__main__":
    main(sys.argv[1:])
