"""Store the folds' predictions for their held-out rows, which a run with no test rows keeps."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tfcvae._model.trees.axis import Tree
from tfcvae._validate.scores import Outcomes

FILE = "folds.npz"


def save_folds(folder: Path, outcomes: Outcomes) -> None:
    """Save the outcomes. Groups become numbers, so the file tells only classes and weights."""
    arrays = {"probabilities": outcomes.probabilities, "labels": outcomes.labels}
    if outcomes.groups is not None:
        arrays["groups"] = pd.factorize(outcomes.groups)[0]
    if outcomes.weights is not None:
        arrays["weights"] = outcomes.weights
    np.savez_compressed(folder / FILE, allow_pickle=False, **arrays)


def load_folds(folder: Path) -> Outcomes:
    with np.load(folder / FILE) as saved:
        probabilities, groups = saved["probabilities"], saved.get("groups")
        groups = None if groups is None else np.where(groups < 0, np.array(None), groups)
        answers = probabilities, probabilities.argmax(axis=1), saved["labels"]
        return Outcomes(*answers, groups, weights=saved.get("weights"))


def under_cutoff(outcomes: Outcomes, tree: Tree) -> Outcomes:
    """Return the same probabilities, with the classes that the tree's cut-off gives them."""
    if (cutoff := tree.cutoff) is None:
        return outcomes
    is_positive = cutoff.is_passed(outcomes.probabilities)
    return replace(outcomes, predicted=np.where(is_positive, cutoff.positive, 1 - cutoff.positive))
