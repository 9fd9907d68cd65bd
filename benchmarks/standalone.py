"""Scorecards beside release 0.2's, which trained a network with them and had a card a split.

`python -m benchmarks.standalone [commands] [estimator] [accuracy] [mnist]`. It takes release 0.2
from the git history. Time nothing else meanwhile.
"""

import io
import json
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.datasets import LETTER_TRAINING_ROWS, SMALL_NETWORK, TABLES, data_flags
from benchmarks.record import ROOT, RUNS, SEEDS, TINY, measure, save, sized, spread

RELEASE = "775ddd0"
ROUNDS = sized(3, 1)
# For each case: its file, its label, and the rows that train where the split is the customary one.
CASES = {
    "telco-churn": ("telco-churn.csv.gz", "Churn", 0),
    "credit-default": ("credit-default.csv.gz", "default.payment.next.month", 0),
    "telco-churn/PaymentMethod": ("telco-churn.csv.gz", "PaymentMethod", 0),
    "satimage": ("satimage.csv.gz", "classes", 0),
    "letter": ("letter.csv", "class", LETTER_TRAINING_ROWS),
}

COMMAND = "from tfcvae._cli.main import main; sys.exit(main(sys.argv[1:]))"
FIT = """
import json, pandas
{imports}
frame = pandas.read_csv(sys.argv[1], na_values=" ").drop(columns="customerID")
frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
Classifier().fit(frame.drop(columns="Churn"), frame["Churn"])
print(json.dumps(dict(imports_tensorflow="tensorflow" in sys.modules)))
"""
ESTIMATORS = {
    "CVAEClassifier": "from tfcvae import CVAEClassifier as Classifier",
    "boosting": "from sklearn.ensemble import HistGradientBoostingClassifier as Classifier",
}
# Release 0.2's network has no say in these answers, so it gets one short epoch.
ANSWERS = """
import json, numpy, pandas, tfcvae
found = {}
for name, path, label, rows, seed in json.loads(sys.argv[1]):
    frame = pandas.read_csv(path).filter(regex="^(?!Unnamed|ID$|customerID)")
    if not rows:
        frame, rows = frame.sample(frac=1, random_state=seed), int(0.8 * len(frame))
    x, y = frame.drop(columns=label), frame[label].to_numpy()
    model = tfcvae.CVAEClassifier(splits="scorecard", epochs=1, width=8, batch_size=4096)
    chances = model.fit(x[:rows], y[:rows]).predict_proba(x[rows:])
    labels = numpy.searchsorted(model.classes_, y[rows:])
    found.setdefault(name, []).append([chances.tolist(), labels.tolist()])
print(json.dumps(found))
"""


def releases() -> dict[str, Path]:
    """The folder that holds each one's package. A tiny run compares today's with itself."""
    old = ROOT if TINY else RUNS / "release-0.2"
    if not old.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "tfcvae"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(old, filter="data")
        subprocess.check_call([sys.executable, "-m", "compileall", "-q", old])
    return {"0.2": old, "now": ROOT}


def in_release(folder: Path, code: str, *arguments: object) -> dict[str, Any]:
    return measure("-c", f"import sys; sys.path.insert(0, {str(folder)!r})\n{code}", *arguments)


def commands() -> None:
    """The CPU seconds of whole commands on telco-churn. The releases take turns."""
    seconds: dict[str, list[float]] = {}
    for _ in range(ROUNDS):
        for release, folder in releases().items():
            run, cut = RUNS / f"standalone-{release}", RUNS / f"standalone-{release}-cut"
            lean = ["--no-serving"] * (folder == ROOT)
            train = ["train", *data_flags("telco-churn"), "--out", run]
            jobs = {"train": [*train, *sized([], lean)]}
            jobs |= {"train --no-serving": [*train, *lean]} if release == "now" else {}
            jobs["edit --costs"] = ["edit", run, "--costs", "1,4", "--out", cut, *lean]
            for name, words in jobs.items():
                found = in_release(folder, COMMAND, *words, "--overwrite", "--json")
                seconds.setdefault(f"{release}: {name}", []).append(found["cpu_seconds"])
    save("standalone", "commands", {name: spread(each) for name, each in seconds.items()})


def mnist() -> None:
    """`train.py --gamma 1000 --lam 0.1` in each release, one after the other."""
    found = {}
    for release, folder in releases().items():
        words = "train", *data_flags("mnist"), *SMALL_NETWORK, "--out", RUNS / f"mnist-{release}"
        trained = in_release(folder, COMMAND, *words, "--overwrite", "--json")
        found[release] = {key: trained[key] for key in ("error", "cpu_seconds", "wall_seconds")}
    save("standalone", "mnist", found)


def estimator() -> None:
    """A fresh process that imports an estimator, reads telco-churn and fits it."""
    found: dict[str, list[dict[str, Any]]] = {name: [] for name in ESTIMATORS}
    for _ in range(ROUNDS):
        for name, imports in ESTIMATORS.items():
            code = FIT.format(imports=imports)
            found[name].append(in_release(ROOT, code, TABLES / "telco-churn.csv.gz"))
    result = {
        name: {key: spread(r[key] for r in runs) for key in ("cpu_seconds", "wall_seconds")}
        | {"imports_tensorflow": any(each["imports_tensorflow"] for each in runs)}
        for name, runs in found.items()
    }
    save("standalone", "estimator", result)


def accuracy() -> None:
    """Both releases' test scores on the same rows, and how far their probabilities differ."""
    cases = [
        (name, str(TABLES / file), label, rows, seed)
        for name, (file, label, rows) in CASES.items()
        for seed in (SEEDS if "/" in name or name == "satimage" else SEEDS[:1])
        if (TABLES / file).exists()
    ]
    found = {
        at: in_release(folder, ANSWERS, json.dumps(cases)) for at, folder in releases().items()
    }
    for name in dict.fromkeys(case[0] for case in cases):
        answers = {at: [[*map(np.array, each)] for each in own[name]] for at, own in found.items()}
        result: dict[str, Any] = {
            at: {
                "error": spread(np.mean(p.argmax(axis=1) != y) for p, y in own),
                "log_loss": spread(-np.log(p[np.arange(len(y)), y]).mean() for p, y in own),
            }
            for at, own in answers.items()
        }
        gaps = (np.abs(old[0] - new[0]).max() for old, new in zip(*answers.values(), strict=True))
        save("standalone", f"accuracy/{name}", {**result, "largest_gap": float(max(gaps))})


PARTS = {"commands": commands, "estimator": estimator, "accuracy": accuracy, "mnist": mnist}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
