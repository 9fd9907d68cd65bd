"""The triage of a run's held-out rows beside their labels, which shows what a review misses."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tfcvae._data import Rows, Schema
from tfcvae._errors import InputError
from tfcvae._explain.review.triage import after_cutoff, of_amounts, of_classes, triage
from tfcvae._files import opening
from tfcvae._model.predictor import Predictor
from tfcvae._model.trees.cutoff import Cutoff
from tfcvae._novelty.ranking import Novelty
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._validate.drift.profile import sampled
from tfcvae._validate.scores import Outcomes

FILE = "held_out.npz"
_MOST_ROWS = 100_000
_AGAIN = "Train it again, and the new run will keep what the estimate needs."


@dataclass(frozen=True, eq=False)
class HeldOutTriage:
    """`table` is a triage with `label`, `weight` and `group`, which is −1 for none.

    Folds keep no `novelty`. Where there is no table, `why` gives the cause.
    """

    table: pd.DataFrame | None
    rows_are: str = "test rows"
    why: str = ""


def write_held_out(folder: Path, predictor: Predictor, schema: Schema, test: Rows) -> None:
    """The file holds no input and no id. The folder must have the run's novelty already."""
    if len(test) and not schema.clusters:
        table = _labelled_triage(predictor, schema, Novelty.load(folder), test)
        arrays = {str(name): values.to_numpy() for name, values in table.items()}
        np.savez_compressed(folder / FILE, allow_pickle=False, **arrays)


def held_out_of(run: StoredClassifier | StoredRegressor, cutoff: Cutoff | None) -> HeldOutTriage:
    """A run of an earlier release keeps no triage, so its test rows are read again."""
    if run.schema.clusters:
        return HeldOutTriage(
            None, why="Clusters have no labels, so no row is known to be a mistake."
        )
    if FILE in run.record["files"]:
        with opening(run.folder / FILE), np.load(run.folder / FILE) as arrays:
            return HeldOutTriage(after_cutoff(pd.DataFrame(dict(arrays)), cutoff))
    if (folds := run.folds) is not None:
        if isinstance(folds, Outcomes):
            table, labels = of_classes(folds.predicted, folds.probabilities), folds.labels
        else:
            table, labels = of_amounts(folds.predicted, folds.low, folds.high), folds.amounts
        table = _labelled(after_cutoff(table, cutoff), labels, folds.weights, folds.groups)
        return HeldOutTriage(table, "cross-validated rows")
    if not run.record["rows"]["test"]:
        why = "This run has no test rows and no cross-validation, so its mistakes are unknown."
        return HeldOutTriage(None, why=why)
    try:
        test = run.own_parts().test
    except InputError:
        why = "This run keeps no answers for its test rows, and its data can't be read as it was."
        return HeldOutTriage(None, why=f"{why} {_AGAIN}")
    return HeldOutTriage(
        _labelled_triage(run.predictor, run.schema, Novelty.load(run.folder), test)
    )


def _labelled_triage(
    predictor: Predictor, schema: Schema, ranking: Novelty, rows: Rows
) -> pd.DataFrame:
    rows = sampled(rows, _MOST_ROWS)
    labels = rows.labels if schema.options.is_amount else schema.encode_labels(rows.labels)
    return _labelled(triage(predictor, schema, ranking, rows), labels, rows.weights, rows.groups)


def _labelled(
    table: pd.DataFrame,
    labels: np.ndarray | None,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
) -> pd.DataFrame:
    return table.assign(
        label=labels,
        weight=1.0 if weights is None else weights,
        group=-1 if groups is None else pd.factorize(groups)[0],
    )
