"""Score an edit of a run that has no test rows, on the predictions that its folds held out."""

import numpy as np

from tfcvae._data import Schema
from tfcvae._jobs.editing.record import Edit
from tfcvae._model.trees.axis import Tree
from tfcvae._validate.held_out import under_cutoff
from tfcvae._validate.metrics import scores_of
from tfcvae._validate.scores import Outcomes

CROSS_VALIDATED = "cross-validated rows"


def scores_in_folds(edit: Edit, folds: Outcomes, tree: Tree, schema: Schema) -> dict[str, object]:
    """Give what `Edit.scores` gives for rows, under the tree's cut-off."""
    folds = under_cutoff(folds, tree)
    found = scores_of(folds.probabilities, folds.labels, folds.predicted, folds.weights)
    if edit.costs:
        is_positive = folds.labels == schema.class_index(edit.positive)
        costs = np.where(is_positive, edit.costs["false_negative"], edit.costs["false_positive"])
        found["cost"] = float(
            np.average(costs * (folds.predicted != folds.labels), weights=folds.weights)
        )
    return found
