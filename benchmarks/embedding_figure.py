"""Accuracy against the bound on weights, from what `benchmarks.embedding` has saved."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from benchmarks.record import FIGURES, load
from tfcvae._drawing import BLUE, GREY, ORANGE

PATH = FIGURES / "embedding-weights.png"
TITLES = {"newsgroups6": "newsgroups6, 16 leaves", "mnist": "MNIST, 64 leaves"}
PEERS = {"umap": ("UMAP", ORANGE), "opentsne": ("openTSNE", GREY)}


def write_figure() -> None:
    figure, saved = Figure((8, 3.1), layout="constrained"), load("embedding")
    for axes, (name, title) in zip(figure.subplots(1, len(TITLES)), TITLES.items(), strict=True):
        _panel(axes, saved[name])
        axes.set_title(title, fontsize=11)
    figure.axes[0].set_ylabel("10-NN accuracy of test rows")
    figure.axes[0].legend(frameon=False, loc="lower right")
    figure.savefig(PATH, dpi=110)


def _panel(axes: Axes, results: dict[str, Any]) -> None:
    trees = [*sorted(filter(str.isdigit, results), key=int), "dense"]
    weights = [results[name]["split_weights"]["mean"] for name in trees]
    means, sds = ([results[name]["knn_accuracy"][key] for name in trees] for key in ("mean", "sd"))
    for key, (name, colour) in PEERS.items():
        if key in results:
            axes.axhline(results[key]["knn_accuracy"]["mean"], color=colour, ls="--", label=name)
    axes.errorbar(weights, means, sds, color=BLUE, marker="o", label="tree embedding")
    axes.set(xscale="log", xlabel="the most weights in a split")
    axes.set_xticks(weights, [*trees[:-1], f"{weights[-1]:.0f}\nno bound"])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.spines[["top", "right"]].set_visible(False)
