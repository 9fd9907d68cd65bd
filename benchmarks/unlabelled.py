"""Few labels, kinds within classes, and clusters, each beside two peers.

python -m benchmarks.unlabelled [CASE/DRAW ...] trains, saves, and prints the means of the draws.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading

import tfcvae
from benchmarks.datasets import data_flags, train
from benchmarks.record import RUNS, SEED, SEEDS, load, save, sized, spread
from tfcvae._data import Data, Partition, fit_schema, hold_out, partitioned

# The data, its labels a class or their share, and more flags.
FEW = {
    "mnist-100": ("mnist", 10, ("--recipe", "best")),
    "letter-5%": ("letter", 0.05, ()),
    "newsgroups6-5%": ("newsgroups6", 0.05, ()),
}
# The data, and the true classes that get the label 1. With none, there are no labels.
KINDS = {
    "mnist-parity": ("mnist", (1, 3, 5, 7, 9)),
    "fashion-shoes-and-bags": ("fashion", (5, 7, 8, 9)),
    "mnist-clusters": ("mnist", ()),
}
LEAVES, COMPONENTS = sized((10, 50), (4, 5))


def read(name: str) -> Data:
    flags = data_flags(name)
    given = dict(zip(flags[::2], flags[1::2], strict=True))
    others = {"test_data": given.get("--test-data"), "label": given.get("--label")}
    return tfcvae.load_data(given["--data"], **others)


def run_on(data: Data, labels: Any, tested: Any, folder: Path, *flags: Any) -> dict[str, Any]:
    """Train on a copy of `data` with other labels. Rows whose label is "drop" are left out."""
    kept = labels != "drop"
    rows, stem = data.train.take(kept), RUNS / f"{folder.name}-data"
    RUNS.mkdir(exist_ok=True)
    if data.kind == "images":
        y = [
            [-1 if each is None else int(each) for each in part] for part in (labels[kept], tested)
        ]
        np.savez(stem, x_train=rows.inputs, y_train=y[0], x_test=data.test.inputs, y_test=y[1])
        result = train(folder, "--data", f"{stem}.npz", *flags)
        Path(f"{stem}.npz").unlink()
        return result
    rows.inputs.assign(label=labels[kept]).to_csv(f"{stem}.csv", index=False)
    data.test.inputs.assign(label=tested).to_csv(f"{stem}-test.csv", index=False)
    source = "--data", f"{stem}.csv", "--test-data", f"{stem}-test.csv", "--label", "label"
    return train(folder, *source, *flags)


def plain_inputs(data: Data) -> tuple[np.ndarray, np.ndarray]:
    """For the peers: standardised columns, or leading components of pixels or tf-idf."""
    schema = fit_schema(data.train, data.kind, data.options, bins=0)
    parts = [schema.transform(rows.inputs, quiet=True) for rows in (data.train, data.test)]
    if data.kind == "images":
        parts = [x.reshape(len(x), -1) / np.float32(255) for x in parts]
    if data.kind != "table":
        reducer = TruncatedSVD(COMPONENTS, random_state=0).fit(parts[0])
        parts = [reducer.transform(x) for x in parts]
    return tuple(map(normalize, parts)) if data.kind == "text" else tuple(parts)


def spreading_error(data: Data, labels: np.ndarray, parts: Partition) -> float:
    """On the same labelled training rows, with `alpha` chosen on the same validation rows."""
    x, x_test = plain_inputs(data)
    y, names = pd.factorize(labels)
    held = np.isin(data.train.ids, parts.validation.ids)
    models = [
        LabelSpreading("knn", n_neighbors=10, alpha=alpha, max_iter=100)
        for alpha in (0.99, 0.9, 0.2)
    ]
    with np.errstate(invalid="ignore"):
        fitted = [model.fit(x[~held], y[~held]) for model in models]
        best = max(fitted, key=lambda model: model.score(x[held], y[held]))
        return float(np.mean(names[best.predict(x_test)] != data.test.labels))


def few_labels(case: str, draw: int) -> dict[str, Any]:
    name, amount, flags = FEW[case]
    data, folder = read(name), RUNS / f"{name}-few-{draw}"
    truth = pd.Series(data.train.labels)
    if amount < 1:
        _, given = hold_out(data.train.labels, None, amount, draw)
    else:
        given = truth.groupby(truth).sample(amount, random_state=draw).index
    is_given, flags = truth.index.isin(given), (*flags, "--seed", draw)
    labels, only = (np.where(is_given, data.train.labels, rest) for rest in (None, "drop"))
    result = run_on(data, labels, data.test.labels, folder, *flags)
    alone = run_on(data, only, data.test.labels, RUNS / f"{name}-alone-{draw}", *flags)
    parts = partitioned(replace(data, train=replace(data.train, labels=labels)), seed=draw)
    return {
        "labels": int(is_given.sum()),
        **{key: result[key] for key in ("error", "wall_seconds", "cpu_seconds")},
        "alone_error": alone["error"],
        "gain": alone["error"] - result["error"],
        "spreading_error": spreading_error(data, labels, parts),
    }


def match(groups: np.ndarray, truth: np.ndarray) -> float:
    """The share of rows whose true class is their group's commonest."""
    return float(pd.crosstab(groups, truth).max(axis=1).sum() / len(truth))


def kinds(case: str, draw: int) -> dict[str, Any]:
    name, ones = KINDS[case]
    data, folder = read(name), RUNS / f"{case}-{draw}"
    labels, tested = (
        np.isin(rows.labels.astype(int), ones).astype(int) for rows in (data.train, data.test)
    )
    given = [part.astype(object) if ones else np.full(len(part), None) for part in (labels, tested)]
    result = run_on(data, *given, folder, "--max-leaves", LEAVES, "--seed", draw)
    leaves = tfcvae.load_run(folder).predict(data.test.inputs)["leaf"].to_numpy()
    # k-means gets an even share of the leaves for each label, and is told the test rows' labels.
    (x, x_test), groups = plain_inputs(data), np.zeros(len(tested), int)
    for label in np.unique(labels):
        means = KMeans(LEAVES // len(set(labels)), n_init=3, random_state=draw)
        own = means.fit(x[labels == label]).predict(x_test[tested == label])
        groups[tested == label] = LEAVES * label + own
    scores = {key: result[key] for key in ("error", "leaves", "wall_seconds", "cpu_seconds")}
    if ones and draw == SEED:
        plain = run_on(data, *given, RUNS / f"{case}-plain-{draw}", "--seed", draw)
        scores["two_leaf_error"] = plain["error"]
    truth = data.test.labels
    return {**scores, "match": match(leaves, truth), "k_means_match": match(groups, truth)}


def main() -> None:
    everything = [f"{case}/{draw}" for case in (*FEW, *KINDS) for draw in SEEDS]
    for each in sys.argv[1:] or everything:
        case, draw = each.split("/")
        save("unlabelled", each, (few_labels if case in FEW else kinds)(case, int(draw)))
    saved = pd.DataFrame(load("unlabelled")).T.drop(columns="hardware")
    for case, draws in saved.groupby(lambda name: name.split("/")[0]):
        print(case)
        for key, values in draws.dropna(axis=1, how="all").items():
            print(f"  {key:16}", spread(values.dropna()))


if __name__ == "__main__":
    main()
