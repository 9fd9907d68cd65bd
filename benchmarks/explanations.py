"""Whether the explanations are true, on the test rows of runs with default flags.

python -m benchmarks.explanations [mnist fashion letter adult newsgroups6] [--seeds 0 1 2]
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin_min, roc_auc_score

import tfcvae
from benchmarks.datasets import trained_run
from benchmarks.judge import judge_for, verdicts
from benchmarks.record import DATA, SEED, save, sized
from tfcvae._data import NumberColumn, Partition, Rows
from tfcvae._explain.features import reworded
from tfcvae._explain.modalities import explainer_of
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._jobs.load_run import ClassifierRun
from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._validate.calibration import Calibration

IMAGES, ROWS_A_SPLIT, REASONED_ROWS, CHANGED_ROWS = sized((1000, 1000, 500, 200), (20, 20, 20, 5))
PROTECTED = ("age", "sex", "race")
OTHER_IMAGES = {"mnist": DATA / "fashion-mnist", "fashion": DATA / "mnist"}


def some(rows: Rows, count: int) -> Rows:
    return rows.take(np.random.default_rng(0).permutation(len(rows))[:count])


def calibration(name: str, run: ClassifierRun, parts: Partition) -> dict[str, Any]:
    table = run.predict(parts.test)
    is_right = table["prediction"].to_numpy() == parts.test.labels
    bins = Calibration(table["confidence"].to_numpy(), is_right)
    return {"error": 1 - is_right.mean(), "ece": bins.error}


def novelty(name: str, run: ClassifierRun, parts: Partition) -> dict[str, Any]:
    own, other = (run.predict(rows)["novelty"] for rows in (parts.test, OTHER_IMAGES[name]))
    return {
        "auroc": roc_auc_score([0] * len(own) + [1] * len(other), np.r_[own, other]),
        "own_flagged": (own > UNUSUAL).mean(),
        "other_flagged": (other > UNUSUAL).mean(),
    }


def splits(name: str, run: ClassifierRun, parts: Partition) -> dict[str, Any]:
    explainer = explainer_of(run)
    found = explainer.check_splits(
        explainer.batch(parts.test), run.tree.splits.tolist(), ROWS_A_SPLIT
    )
    moved = [check.moved for check in found]
    return {
        "moved": np.mean(moved),
        "control": np.mean([check.control for check in found]),
        "weak": sum(check.is_weak for check in found),
        "each": moved,
    }


def image_counterfactuals(name: str, run: ClassifierRun, parts: Partition) -> dict[str, Any]:
    """An input with no counterfactual counts against both shares."""
    rows, classes = some(parts.test, IMAGES), np.array(run.schema.classes)
    steps = np.random.default_rng(0).integers(1, len(classes), len(rows))
    targets = (run.model.predict(rows.inputs, verbose=0).argmax(axis=1) + steps) % len(classes)
    found = tfcvae.counterfactual(run, rows, classes[targets])
    kept = np.array([each.verified for each in found])
    images = np.stack([each.input for each in found if each.verified])
    x, y = parts.train.inputs, run.schema.encode_labels(parts.train.labels)
    judge, nearest, to_training = judge_for(name, x, y), np.zeros(len(rows)), []
    for label in range(len(classes)):
        real, wants = flat(x[y == label]), targets == label
        _, nearest[wants] = pairwise_distances_argmin_min(flat(rows.inputs[wants]), real)
        if wants[kept].any():
            to_training += [*pairwise_distances_argmin_min(flat(images[wants[kept]]), real)[1]]
    afresh = run.model.predict(images, verbose=0).argmax(axis=1)
    test_labels = run.schema.encode_labels(parts.test.labels)
    return {
        "rows": len(rows),
        "verified": (afresh == targets[kept]).sum() / len(rows),
        "judge_agrees": (verdicts(judge, images) == targets[kept]).sum() / len(rows),
        "judge_accuracy": np.mean(verdicts(judge, parts.test.inputs) == test_labels),
        "distance": np.linalg.norm(flat(images) - flat(rows.inputs[kept]), axis=1).mean(),
        "nearest_training_distance": nearest[kept].mean(),
        "least_distance_to_a_training_image": min(to_training),
    }


def flat(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1) / np.float32(255)


def reasons(name: str, run: ClassifierRun, parts: Partition) -> dict[str, Any]:
    """Raw cells are reset and predicted afresh, with none of the code that ranked them."""
    rows, random = some(parts.test, REASONED_ROWS), np.random.default_rng(0)
    explained = tfcvae.explain(run, rows, reasons=TableExplainer.top, counterfactuals=False)
    top = [[reason.feature for reason in each.reasons] for each in explained]
    if run.schema.kind == "text":
        column = run.schema.columns[0]
        weights = run.schema.transform(rows.inputs)
        held = [[column.vocabulary[word] for word in row.indices] for row in weights]
    else:
        held = [list(rows.inputs)] * len(rows)
    labels = run.schema.encode_labels([each.prediction for each in explained])
    before = np.array([each.confidence for each in explained])

    def fall(features: list[Any], fill: pd.DataFrame | None) -> float:
        after = run.model.predict(run.schema.transform(reset(rows, features, fill)), verbose=0)
        return float(np.mean(before - after[np.arange(len(rows)), labels]))

    results: dict[str, Any] = {"rows": len(rows)}
    for way, fills in ways_to_reset(run, parts.train, len(rows)).items():
        by_top = np.mean([fall(top, fill) for fill in fills])
        drawn = [[random.permutation(each)[: TableExplainer.top] for each in held] for _ in fills]
        by_chance = np.mean([fall(*pair) for pair in zip(drawn, fills, strict=True)])
        results[way] = {"top": by_top, "random": by_chance, "ratio": by_top / by_chance}
    return results


def ways_to_reset(run: ClassifierRun, train: Rows, count: int, draws: int = 5) -> dict[str, Any]:
    if run.schema.kind == "text":
        return {"removed": [None] * draws}
    frame = train.inputs
    usual = frame.mode().iloc[[0] * count].reset_index(drop=True)
    for column in run.schema.columns:
        if isinstance(column, NumberColumn):
            usual[column.name] = column.median
    others = [frame.sample(count, random_state=i).reset_index(drop=True) for i in range(draws)]
    return {"to_a_training_row": others, "to_the_median_or_mode": [usual] * draws}


def reset(rows: Rows, features: list[Any], fill: pd.DataFrame | None) -> pd.DataFrame:
    frame = rows.inputs.copy()
    for name, values in rows.inputs.items():
        if fill is None:
            frame[name] = [reworded(*pair, ()) for pair in zip(values, features, strict=True)]
        else:
            is_reset = [name in each for each in features]
            frame[name] = np.where(is_reset, fill[name].to_numpy(), values.to_numpy())
    return frame


def row_counterfactuals(name: str, run: ClassifierRun, parts: Partition) -> dict[str, Any]:
    """The reported changes are applied to the raw rows, which are then predicted afresh."""
    rows, fixed = some(parts.test, CHANGED_ROWS), PROTECTED if name == "adult" else ()
    start = time.perf_counter()
    found = tfcvae.counterfactual(run, rows, fixed=fixed)
    seconds, changed = time.perf_counter() - start, rows.inputs.astype(object)
    for index, each in enumerate(found):
        for change in each.changes:
            changed.loc[index, change.column] = change.after
    reached = run.predict(changed)["prediction"] == [each.target for each in found]
    counts = [
        sum(len(change.removed + change.added) or 1 for change in each.changes)
        for each in found
        if each.verified
    ]
    return {
        "rows": len(rows),
        "verified": (reached & np.array([each.verified for each in found])).mean(),
        "median_changes": np.median(counts),
        "mean_changes": np.mean(counts),
        "fixed_touched": sum(c.column in fixed for each in found for c in each.changes),
        "seconds": seconds,
    }


def page(name: str, run: ClassifierRun, parts: Partition) -> dict[str, Any]:
    """From a run's folder, so with the loading of its model and data, but not of TensorFlow."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        path = tfcvae.write_report(run.folder, Path(folder) / "report.html")
        return {"seconds": time.perf_counter() - start, "megabytes": path.stat().st_size / 1e6}


OF_IMAGES = (calibration, novelty, splits, image_counterfactuals, page)
OF_ROWS = (calibration, reasons, row_counterfactuals, page)
CASES = {
    "mnist": OF_IMAGES,
    "fashion": OF_IMAGES,
    "letter": OF_ROWS,
    "adult": OF_ROWS,
    "newsgroups6": OF_ROWS,
}


def rounded(result: Any) -> Any:
    if isinstance(result, dict):
        return {key: rounded(value) for key, value in result.items()}
    return np.round(np.asarray(result, type(np.sum(result).item())), 4).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE")
    parser.add_argument("--seeds", nargs="+", type=int, default=[SEED], help="of the models")
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        for name in arguments.cases:
            run = tfcvae.load_run(trained_run(name, seed))
            parts = run.own_parts()
            results = {measure.__name__: measure(name, run, parts) for measure in CASES[name]}
            save("explanations", f"{name}-{seed}", rounded(results))


if __name__ == "__main__":
    main()
