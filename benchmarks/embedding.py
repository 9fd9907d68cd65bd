"""The tree embedding's figures: `python -m benchmarks.embedding [CASE ...]`.

Give `mnist-time` the machine alone. `mnist` reuses its run.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from benchmarks.embedding_peers import fit_peers
from benchmarks.record import DATA, RUNS, SEEDS, measure, save, spread
from tfcvae import TreeEmbedding, load_data, load_run
from tfcvae._explain.embedding import describe_nodes
from tfcvae._runs.embedding import as_matrix, label_indices

NEWS = ("--data", DATA / "newsgroups6", "--label", "label")
MNIST_RUN = RUNS / "embedding-mnist"
TRUST_ROWS = 2_500


def embed(folder: Path, *flags: Any) -> dict[str, Any]:
    result = measure("-m", "tfcvae", "embed", *flags, "--out", folder, "--overwrite", "--json")
    return {key: value for key, value in result.items() if key not in ("run", "data", "range")}


def matrices(run: Any) -> list[Any]:
    """The training and test matrices that the run saw, each with its labels."""
    parts = run.own_parts()
    reads = as_matrix, label_indices
    return [read(run.schema, rows) for rows in (parts.train, parts.test) for read in reads]


def over_seeds(results: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        key: over_seeds([r[key] for r in results])
        if isinstance(value, dict)
        else spread(r[key] for r in results)
        for key, value in results[0].items()
    }


def gap() -> None:
    """How much of the way from the direct fit to the free embedding the joint optimisation goes."""
    results = []
    for seed in SEEDS:
        folder = RUNS / f"embedding-elastic-{seed}"
        got = embed(folder, *NEWS, "--objective", "elastic", "--seed", seed)
        run, free, tree = load_run(folder), got["objective_free"], got["objective_tree"]
        rival = denser_direct_fit(matrices(run)[0], got["nonzeros"], seed)
        best_direct = min(rival.objective_direct_, got["objective_direct"])
        results.append(
            {key: got[key] for key in got if key.startswith(("objective", "leaves", "nonzeros"))}
            | {
                "direct_nonzeros": run.history.nonzeros[0],
                "closed": (got["objective_direct"] - tree) / (got["objective_direct"] - free),
                "equal_objective_direct": best_direct,
                "equal_nonzeros": rival.tree_.nonzeros,
                "equal_closed": (best_direct - tree) / (best_direct - free),
            }
        )
    splits = [node for node in describe_nodes(run) if node.children and node.depth < 3]
    words = {node.node: [" ".join(node.left), " ".join(node.right)] for node in splits}
    save("embedding", "gap", {**over_seeds(results), "last_seed_words": words})


def denser_direct_fit(x: Any, nonzeros: int, seed: int) -> TreeEmbedding:
    """Lower `alpha` until the direct fit has at least as many weights as the tree embedding."""
    model = TreeEmbedding(objective="elastic", rounds=0, random_state=seed).fit(x)
    while model.tree_.nonzeros < nonzeros:
        model.set_params(alpha=model.alpha * min(0.9, (model.tree_.nonzeros / nonzeros) ** 1.5))
        model.fit(x)
    return model


def timed(place: Callable[[Any], np.ndarray], x: Any) -> tuple[np.ndarray, float]:
    """The places, and the CPU seconds on one thread. A first call pays for any compiling."""
    place(x[:100])
    with threadpool_limits(1):
        start, calls = time.process_time(), 0
        while (seconds := time.process_time() - start) < 0.5:
            z, calls = place(x), calls + 1
    return z, seconds / calls


def compare(run: Any, peers: dict[str, Any], data: list[Any], seed: int) -> dict[str, Any]:
    """Every method's map of the training rows, judged by where it then puts the test rows."""
    x, y, x_test, y_test = data
    model = TreeEmbedding()
    model.tree_, model.n_features_in_ = run.tree, x.shape[1]
    pca = PCA(2, random_state=seed).fit(x)
    cart = DecisionTreeRegressor(max_leaf_nodes=64, random_state=seed).fit(x, run.maps.free)
    methods: dict[str, tuple[np.ndarray, Callable[[Any], np.ndarray]]] = {
        "tree": (run.maps.tree, model.transform),
        "pca": (pca.transform(x), pca.transform),
        "cart": (cart.predict(x), cart.predict),
        **{name: (peer.embedding, peer.place) for name, peer in peers.items()},
    }
    results = {}
    for name, (z, place) in methods.items():
        z_test, seconds = timed(place, x_test)
        results[name] = {
            "microseconds_a_row": 1e6 * seconds / len(z_test),
            "knn_accuracy": KNeighborsClassifier(10).fit(z, y).score(z_test, y_test),
            "trustworthiness": trustworthiness(
                x_test[:TRUST_ROWS], z_test[:TRUST_ROWS], n_neighbors=10
            ),
        }
    results["tree"] |= {"leaves": len(run.tree.leaves), "nonzeros": run.tree.nonzeros}
    return results


def newsgroups() -> None:
    results = []
    for seed in SEEDS:
        folder = RUNS / f"embedding-newsgroups6-{seed}"
        embed(folder, *NEWS, "--seed", seed)
        run = load_run(folder)
        data = matrices(run)
        peers = fit_peers(data[0], axes=20, cosine=True, seed=seed)
        results.append(compare(run, peers, data, seed))
        save("embedding", "newsgroups6", over_seeds(results))


def mnist_time() -> None:
    """The whole command: reading, fitting, scoring and the report."""
    whole = embed(MNIST_RUN, "--data", DATA / "mnist")
    save("embedding", "mnist-60000", whole)
    data, tenth = load_data(DATA / "mnist"), RUNS / "mnist-6000.npz"
    np.savez(
        tenth,
        x_train=data.train.inputs[:6000],
        y_train=data.train.labels[:6000].astype(int),
        x_test=data.test.inputs[:],
        y_test=data.test.labels.astype(int),
    )
    part = embed(RUNS / "embedding-mnist-6000", "--data", tenth)
    ratio = round(whole["wall_seconds"] / part["wall_seconds"], 1)
    save("embedding", "mnist-6000", {**part, "times_quicker_than_60000": ratio})


def mnist() -> None:
    run = load_run(MNIST_RUN)
    data = matrices(run)
    peers = fit_peers(data[0], axes=50, cosine=False, seed=0)
    save("embedding", "mnist", over_seeds([compare(run, peers, data, 0)]))


CASES: dict[str, Callable[[], None]] = {
    "gap": gap,
    "newsgroups6": newsgroups,
    "mnist-time": mnist_time,
    "mnist": mnist,
}

if __name__ == "__main__":
    RUNS.mkdir(exist_ok=True)
    for case in sys.argv[1:] or CASES:
        CASES[case]()
