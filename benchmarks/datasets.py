"""The data sets of the benchmarks, as the flags that a user would give for them."""

from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.record import DATA, RUNS, SEED, TINY, measure, sized

LETTER_TRAINING_ROWS = sized(16_000, 240)
TABLES = DATA / "tables"
SENTENCE_MODEL = sized("hf://sentence-transformers/all-MiniLM-L6-v2", str(DATA / "bert"))
# A tiny run's network is small and trains briefly. These flags come last, so they win.
SMALL_NETWORK = sized(
    (), ("--epochs", 3, "--width", 32, "--latent-dim", 6, "--learning-rate", 0.01, "--no-xla")
)


def backbone() -> str:
    """The `--encoder` for photos: DINOv2-small, or in a tiny run a small untrained ResNet."""
    if not TINY:
        return "hf://facebook/dinov2-small"
    if not (folder := DATA / "backbone").exists():
        from tests.tiny_backbone import save_tiny_preset

        save_tiny_preset(folder)
    return str(folder)


def letter_parts() -> tuple[Path, Path]:
    """The customary split of the one file: the first rows train, and the last 4,000 test."""
    paths = RUNS / "letter-train.csv", RUNS / "letter-test.csv"
    if not paths[1].exists():
        RUNS.mkdir(exist_ok=True)
        rows = pd.read_csv(TABLES / "letter.csv", index_col=0)
        rows[:LETTER_TRAINING_ROWS].to_csv(paths[0])
        rows[LETTER_TRAINING_ROWS:].to_csv(paths[1])
    return paths


def data_flags(name: str) -> list[Any]:
    if name == "letter":
        train, test = letter_parts()
        return ["--data", train, "--test-data", test, "--label", "class"]
    adult = ["--data", TABLES / "adult-train.csv.gz", "--test-data", TABLES / "adult-test.csv.gz"]
    credit = ["--data", TABLES / "credit-default.csv.gz"]
    return {
        "digits": ["--data", "digits"],
        "mnist": ["--gamma", 1000, "--lam", 0.1, "--data", DATA / "mnist"],
        "fashion": ["--data", DATA / "fashion-mnist"],
        "cifar10-small": ["--data", DATA / "cifar10-small.tar.gz"],
        "adult": [*adult, "--label", "income"],
        "telco-churn": ["--data", TABLES / "telco-churn.csv.gz", "--label", "Churn"],
        "credit-default": [*credit, "--label", "default.payment.next.month"],
        "penguins": ["--data", TABLES / "penguins.csv", "--label", "species"],
        "newsgroups6": ["--data", DATA / "newsgroups6", "--label", "label"],
    }[name]


def train(folder: Path, *flags: Any, splits: str = "network") -> dict[str, Any]:
    """`train`'s JSON, with the whole command's time and peak memory.

    A benchmark that measures scorecards gives `splits`. A tiny network is saved without `serving/`.
    """
    lean = ["--no-serving"] * (bool(TINY) and splits == "network")
    flags = ("--seed", SEED, *flags, *SMALL_NETWORK, *lean)
    return measure("train.py", *flags, "--splits", splits, "--out", folder, "--overwrite", "--json")


def run_folder(name: str, seed: int) -> Path:
    return RUNS / f"{name}-{seed}"


def trained_run(name: str, seed: int) -> Path:
    """The folder of a run with the default network, trained only if it isn't there yet."""
    folder = run_folder(name, seed)
    if not (folder / "run.json").exists():
        train(folder, *data_flags(name), "--seed", seed)
    return folder
