"""The C+VAE paper's experiments on MNIST, and an ablation from its recipe to `fast`.

`python -m benchmarks.paper [CASE ...]` trains, saves and prints. `--table` only prints.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

import tfcvae
from benchmarks.datasets import train
from benchmarks.record import DATA, FIGURES, RUNS, load, save
from tfcvae._report import pictures

PAPER = ("--recipe", "paper")
# With no tree loss, the tree's score says nothing of how far training has come.
NO_TREE_LOSS = (*PAPER, "--gamma", 0, "--lam", 0, "--keep", "last")
# Flags, then the published error and bound.
ROWS: dict[str, tuple[tuple[Any, ...], float | None, float | None]] = {
    "cvae-0": ((*PAPER, "--seed", 0), 0.0198, -110.12),
    "svae": (NO_TREE_LOSS, 0.3709, -102.77),
    "vae": ((*NO_TREE_LOSS, "--prior", "standard"), None, -109.56),
    "no-reconstruction": ((*PAPER, "--reconstruction-weight", 0), 0.0730, None),
    "cvae-1": ((*PAPER, "--seed", 1), 0.0198, -110.12),
    "cvae-2": ((*PAPER, "--seed", 2), 0.0198, -110.12),
    "cvae-3": ((*PAPER, "--seed", 3), 0.0198, -110.12),
}
# Each step keeps the flags of those above it. After the last comes `fast` itself.
STEPS: dict[str, tuple[Any, ...]] = {
    "15-epochs": (*PAPER, "--epochs", 15),
    "log-loss": ("--tree-loss", "log"),
    "hierarchy": ("--tree", "hierarchy", "--class-means", "all"),
    "cosine": ("--schedule", "cosine", "--learning-rate", 0.002, "--batch-size", 128),
    "dropout": ("--dropout", 0.2),
    "path-means": ("--class-means", "path"),
}
ABLATION = (*STEPS, "fast")


def flags_of(case: str) -> list[Any]:
    if case in ROWS:
        return list(ROWS[case][0])
    steps = ABLATION[: ABLATION.index(case) + 1] if case in STEPS else ()
    return [flag for step in steps for flag in STEPS[step]]


def run_case(case: str) -> None:
    folder = RUNS / f"paper-{case}"
    source = DATA / "mnist" if (DATA / "mnist").exists() else "mnist"  # else from TFDS
    trained = train(folder, "--data", source, "--seed", 0, *flags_of(case))
    result = {key: trained[key] for key in ("error", "elbo", "leaves", "depth", "kept_epoch")}
    result["dims_used"] = len(trained["dims_used"])
    errors = 1 - pd.read_csv(folder / "history.csv")["val_accuracy"].astype(float)
    result["kept_validation_error"] = round(errors[trained["kept_epoch"] - 1], 5)
    result["last_validation_error"] = round(errors.iloc[-1], 5)
    if case in ABLATION:
        from benchmarks.explanations import splits

        run = tfcvae.load_run(folder)
        result["splits_moved"] = float(splits(case, run, run.own_parts())["moved"])
    if case == "cvae-0":
        draw_figures(folder)
    if case == "fast":
        draw_readme_tree(folder)
    save("paper", case, result)


def _copy_figures(folder: Path, names: dict[str, str]) -> None:
    tfcvae.write_report(folder, figures=folder / "figures")
    FIGURES.mkdir(exist_ok=True)
    for name, published in names.items():
        drawn = Image.open(folder / "figures" / f"{name}.png")
        drawn.convert("RGB").quantize(128).save(FIGURES / f"{published}.png", optimize=True)


def draw_readme_tree(folder: Path) -> None:
    _copy_figures(folder, {"tree": "tree"})


def draw_figures(folder: Path) -> None:
    """Figure 1, the tree; 2 to 6, traversals; 7, samples. None holds an image of the data."""
    run = tfcvae.load_run(folder)
    _copy_figures(folder, {"tree": "paper-tree", "samples": "paper-samples"})
    rows = []
    for split in run.tree.splits.tolist():
        first = run.tree.class_names[run.tree.classes_below(run.tree.left[split])[0]]
        films = (tfcvae.traverse(run, split, label=label).frames for label in (first, None))
        strips = [pictures.strip(pictures.tinted(frames, frames[0])) for frames in films]
        rows.append(np.hstack([strips[0], np.ones_like(strips[0][:, :8]), strips[1]]))
    sheet = Image.fromarray(np.uint8(255 * np.vstack(rows).clip(0, 1)))
    sheet.quantize(128).save(FIGURES / "paper-traversals.png", optimize=True)


def print_table() -> None:
    saved = load("paper")
    table = pd.DataFrame({case: saved[case] for case in (*ROWS, *ABLATION) if case in saved}).T
    for column, position in (("published_error", 1), ("published_bound", 2)):
        table[column] = pd.Series({case: row[position] for case, row in ROWS.items()})
    first = ["error", "published_error", "elbo", "published_bound"]
    print(table[[*first, *table.columns.drop([*first, "hardware"])]].to_string(na_rep=""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cases = (*ROWS, *ABLATION)
    parser.add_argument("cases", nargs="*", default=cases, help=", ".join(cases))
    parser.add_argument("--table", action="store_true")
    arguments = parser.parse_args()
    for case in () if arguments.table else arguments.cases:
        run_case(case)
    print_table()


if __name__ == "__main__":
    main()
