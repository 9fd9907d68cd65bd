"""Store the folds' predictions for their held-out rows, which a run with no test rows keeps."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._model.trees.axis import Tree
from tfcvae._validate.scores import Outcomes

FILE = "folds.npz"


def save_arrays(folder: Path, arrays: Mapping[str, np.ndarray | None]) -> None:
    """Save the arrays that there are. Groups become numbers, so the file doesn't name them."""
    own = {name: values for name, values in arrays.items() if values is not None}
    if "groups" in own:
        own["groups"] = pd.factorize(own["groups"])[0]
    np.savez_compressed(folder / FILE, allow_pickle=False, **own)


def load_arrays(folder: Path) -> dict[str, Any]:
    with np.load(folder / FILE) as saved:
        arrays = dict(saved)
    if (groups := arrays.get("groups")) is not None:
        arrays["groups"] = np.where(groups < 0, np.array(None), groups)
    return arrays


def save_folds(folder: Path, outcomes: Outcomes) -> None:
    names = "probabilities", "labels", "groups", "weights"
    save_arrays(folder, {name: getattr(outcomes, name) for name in names})


def load_folds(folder: Path) -> Outcomes:
    arrays = load_arrays(folder)
    return Outcomes(predicted=arrays["probabilities"].argmax(axis=1), **arrays)


def under_cutoff(outcomes: Outcomes, tree: Tree) -> Outcomes:
    """Return the same probabilities, with the classes that the tree's cut-off gives them."""
    if (cutoff := tree.cutoff) is None:
        return outcomes
    is_positive = cutoff.is_passed(outcomes.probabilities)
    return replace(outcomes, predicted=np.where(is_positive, cutoff.positive, 1 - cutoff.positive))
