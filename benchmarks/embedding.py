"""The tree embedding's figures: `python -m benchmarks.embedding [CASE ...]`.

Times are CPU seconds. `figure` draws what `newsgroups6` and `mnist` have saved.
"""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from benchmarks.embedding_peers import fit_peers
from benchmarks.record import DATA, RUNS, SEED, SEEDS, measure, save, sized, spread
from tfcvae import TreeEmbedding, load_run
from tfcvae._runs.stored_embedding import as_matrix, label_indices

NEWS = ("--data", DATA / "newsgroups6", "--label", "label", "--max-words", 744, "--max-depth", 4)
MNIST = ("--data", DATA / "mnist")
TRUST_ROWS, TIMED_SECONDS = 2_500, sized(0.5, 0.01)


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


def timed(place: Callable[[Any], np.ndarray], x: Any) -> tuple[np.ndarray, float]:
    """The places, and the CPU seconds on one thread. A first call pays for any compiling."""
    place(x[:100])
    with threadpool_limits(1):
        start, calls = time.process_time(), 0
        while (seconds := time.process_time() - start) < TIMED_SECONDS:
            z, calls = place(x), calls + 1
    return z, seconds / calls


def judged(z: np.ndarray, place: Callable[[Any], np.ndarray], data: list[Any]) -> dict[str, float]:
    """A map `z` of the training rows, by where it then puts the test rows."""
    _, y, x_test, y_test = data
    z_test, seconds = timed(place, x_test)
    some = slice(TRUST_ROWS)
    return {
        "microseconds_a_row": 1e6 * seconds / len(z_test),
        "knn_accuracy": KNeighborsClassifier(10).fit(z, y).score(z_test, y_test),
        "trustworthiness": trustworthiness(x_test[some], z_test[some], n_neighbors=10),
    }


def compare(
    name: str, flags: tuple[Any, ...], bounds: tuple[int, ...], seed: int, **reduction: Any
) -> Iterator[tuple[str, dict[str, float]]]:
    """The dense tree, a tree for each bound, and the peers on the matrix that they saw."""

    def fitted(*bound: Any) -> tuple[Any, dict[str, Any]]:
        folder = RUNS / "-".join(map(str, ("embedding", name, *bound[1:], "seed", seed)))
        got = embed(folder, *flags, *bound, "--seed", seed)
        return load_run(folder), got

    def of_tree(run: Any, got: dict[str, Any]) -> dict[str, float]:
        model = TreeEmbedding()
        model.tree_, model.n_features_in_ = run.tree, x.shape[1]
        kept = "leaves", "nonzeros", "split_weights", "cpu_seconds", "peak_gb"
        return judged(run.maps.tree, model.transform, data) | {key: got[key] for key in kept}

    run, got = fitted()
    data = matrices(run)
    x = data[0]
    yield "dense", of_tree(run, got) | {"columns": x.shape[1]}
    for bound in bounds:
        yield str(bound), of_tree(*fitted("--max-weights", bound))
    pca = PCA(2, random_state=seed).fit(x)
    yield "pca", judged(pca.transform(x), pca.transform, data)
    cart = DecisionTreeRegressor(max_leaf_nodes=64, random_state=seed).fit(x, run.maps.free)
    yield "cart", judged(cart.predict(x), cart.predict, data)
    for peer_name, peer in fit_peers(x, seed=seed, **reduction).items():
        yield peer_name, judged(peer.embedding, peer.place, data)


def newsgroups() -> None:
    results = []
    for seed in SEEDS:
        found = compare(
            "newsgroups6", NEWS, sized((80, 10, 30, 250), (10,)), seed, axes=20, cosine=True
        )
        results.append(dict(found))
        save("embedding", "newsgroups6", over_seeds(results))


def mnist() -> None:
    results = {}
    for method, result in compare(
        "mnist", MNIST, sized((100, 30), (30,)), SEED, axes=50, cosine=False
    ):
        results[method] = result
        save("embedding", "mnist", over_seeds([results]))


def gap() -> None:
    """How much of the way from the direct fit to the free embedding the joint optimisation goes."""
    trees = {
        "80": ("--max-weights", 80),
        "80-no-ridge": ("--max-weights", 80, "--ridge", 0),
        "dense": (),
    }
    for name, flags in trees.items():
        results = []
        for seed in SEEDS:
            folder = RUNS / f"embedding-elastic-{name}-seed-{seed}"
            got = embed(folder, *NEWS, *flags, "--objective", "elastic", "--seed", seed)
            free, direct, tree = (got[f"objective_{each}"] for each in ("free", "direct", "tree"))
            del got["seconds"], got["wall_seconds"]
            got["direct_nonzeros"] = load_run(folder).history.nonzeros[0]
            results.append(got | {"closed": (direct - tree) / (direct - free)})
        save("embedding", f"gap-{name}", over_seeds(results))


def figure() -> None:
    from benchmarks.embedding_figure import write_figure

    write_figure()


CASES: dict[str, Callable[[], None]] = {
    "newsgroups6": newsgroups,
    "gap": gap,
    "mnist": mnist,
    "figure": figure,
}

if __name__ == "__main__":
    RUNS.mkdir(exist_ok=True)
    for case in sys.argv[1:] or CASES:
        CASES[case]()
