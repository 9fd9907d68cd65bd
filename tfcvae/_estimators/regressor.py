"""An amount's scorecard as a scikit-learn regressor."""

from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from tfcvae._data import DataOptions, Rows
from tfcvae._data.options import AMOUNT, LOSS_NAMES
from tfcvae._data.partition.measurements import amount_obstacle
from tfcvae._data.sources.arrays import amounts_of, sizes_of, with_sizes
from tfcvae._errors import InputError
from tfcvae._estimators.inputs import Columns, Inputs, Special, TableEstimator, seed_of
from tfcvae._estimators.saving_amounts import UnsavedAmount, column_names
from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._explain.background import fit_reference
from tfcvae._explain.importance import by_input
from tfcvae._fitting.amounts.fit import fit_amount
from tfcvae._fitting.amounts.preparation import prepare_amount
from tfcvae._jobs.load_run import RegressorRun
from tfcvae._model.amount_card import Predicted
from tfcvae._settings.checks import check_choice
from tfcvae._settings.training import checked_choices
from tfcvae._validate.drift.profile import Profile

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ScorecardRegressor(RegressorMixin, TableEstimator):
    """What `tfcvae train` does for an amount, over a table or a 2-D array.

    The columns of a pandas, polars or Arrow table match by name. `drop`, `categorical`, `numeric`,
    `increasing` and `decreasing` name columns: those of an array by position, or as `x0`, `x1` and
    so on. `loss` is "squared", "poisson", "gamma" or "tweedie". Left at None, it is chosen from the
    label's form and from `validation_fraction` of the rows, which also size the intervals. The last
    fit has all rows.

    Attributes:
        loss_: The name of the loss that was used.
        feature_importances_: Each input's share of the mean absolute points.
        scorecard_: The whole model as a table, as `scorecard.csv` holds it.
        schema_: How the input becomes the model's tensor.
    """

    def __init__(
        self,
        *,
        loss: str | None = None,
        pairs: int | None = None,
        max_terms: int | None = None,
        increasing: Columns = None,
        decreasing: Columns = None,
        drop: Columns = None,
        categorical: Columns = None,
        numeric: Columns = None,
        special: Special = None,
        validation_fraction: float = 0.1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.loss, self.pairs, self.max_terms = loss, pairs, max_terms
        self.increasing, self.decreasing = increasing, decreasing
        self.drop, self.categorical, self.numeric = drop, categorical, numeric
        self.validation_fraction, self.random_state = validation_fraction, random_state
        self.special = special

    def fit(
        self,
        X: Inputs,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        exposure: ArrayLike | None = None,
    ) -> "ScorecardRegressor":
        """Fit the card.

        Args:
            X: The inputs.
            y: Each row's amount, for all of its exposure.
            sample_weight: How many rows of the population each row stands for, at any scale.
            exposure: How many units, such as years, each row's amount covers.
        """
        if self.loss is not None:
            check_choice("loss", self.loss, LOSS_NAMES)
        own = {
            name: getattr(self, name) for name in ("pairs", "max_terms", "increasing", "decreasing")
        }
        chosen = checked_choices({**own, "seed": seed_of(self.random_state)})
        amounts = column_or_1d(validate_data(self, y=y, y_numeric=True), warn=True)
        named = DataOptions.from_json(
            {n: getattr(self, n) for n in ("drop", "categorical", "numeric", "special")}
        )
        X = self._checked(X, named, reset=True)
        check_consistent_length(X, amounts)
        data = self._data(
            X.toarray() if isinstance(X, sparse.csr_matrix | sparse.csr_array) else X, named
        )
        if obstacle := amount_obstacle(data):
            raise InputError(obstacle)
        rows = replace(data.train, labels=amounts_of(amounts, self.loss, key="y"))
        rows = with_sizes(rows, *self._sizes(rows, sample_weight=sample_weight, exposure=exposure))
        options = replace(data.options, target=AMOUNT, loss=self.loss)
        data = replace(data, name="X", train=rows, options=options)

        job = prepare_amount(data, chosen, test=0, validation=self.validation_fraction)
        fitted, partition = fit_amount(job), job.partition
        self._model, self.schema_ = fitted.predictor, fitted.schema
        self.loss_ = self._model.loss.name
        self._reference = fit_reference(
            self._model, self.schema_, partition.train, partition.validation
        )
        self._profile = Profile.fit(self._model, self.schema_, partition.train)
        self._names = column_names(self.schema_, y, sample_weight, exposure)
        self._record = {
            "chosen": dict(chosen),
            "settings": asdict(fitted.settings),
            "rows": {name: len(rows) for name, rows in vars(partition).items()},
            **fitted.to_record(),
        }
        return self

    def predict(self, X: Inputs, *, exposure: ArrayLike | None = None) -> np.ndarray:
        """Each row's amount, for its `exposure` or else for one unit."""
        return self._predicted(X, exposure).prediction

    def predict_interval(self, X: Inputs, *, exposure: ArrayLike | None = None) -> np.ndarray:
        """The low and the high end of each row's 90% interval, (rows, 2)."""
        found = self._predicted(X, exposure)
        return np.column_stack([found.low, found.high])

    def score(
        self,
        X: Inputs,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        exposure: ArrayLike | None = None,
    ) -> float:
        """R², as for any regressor."""
        return float(r2_score(y, self.predict(X, exposure=exposure), sample_weight=sample_weight))

    def points(self, X: Inputs, *, exposure: ArrayLike | None = None) -> pd.DataFrame:
        """`id`, `term`, `value` and `points` for each row, and under a log link `factor`."""
        rows = self._exposed(X, exposure)
        return self._model.points(self.schema_, rows)

    @property
    def scorecard_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return self._model.table(self.schema_)

    @property
    def feature_importances_(self) -> np.ndarray:
        table = self._explainer().table
        return by_input(table, self.n_features_in_, getattr(self, "feature_names_in_", None))

    def plot(self, term: object = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the ranking of the columns, and return the Matplotlib Axes.

        `term` draws a column's points with their 90% band, or a pair's such as "age x income".
        """
        from tfcvae._report.amounts.views import plot_amount

        return plot_amount(self._unsaved().explainer, term, ax)

    def save(
        self, folder: str | PathLike[str], *, overwrite: bool = False, serving: bool = True
    ) -> RegressorRun:
        """Write a run folder, which every command takes, and return the run.

        Its columns for the amount, the weight and the exposure are named as the Series that `fit`
        got. `serving=False` leaves out the SavedModel, and so doesn't start TensorFlow.
        """
        return self._unsaved().save(Path(folder), overwrite=overwrite, serving=serving)

    def _explainer(self) -> AmountExplainer:
        """It is what `explain` asks for."""
        check_is_fitted(self)
        return AmountExplainer.of(self._model, self.schema_, self._reference)

    def _unsaved(self) -> UnsavedAmount:
        """It is what `write_report` asks for."""
        check_is_fitted(self)
        schema = replace(self.schema_, options=replace(self.schema_.options, **self._names))
        explainer = AmountExplainer.of(self._model, schema, self._reference)
        return UnsavedAmount(explainer, self._record, self._profile, self.rows)

    def _predicted(self, X: Inputs, exposure: ArrayLike | None) -> Predicted:
        rows = self._exposed(X, exposure)
        return self._model.predict(self.schema_.transform(rows.inputs), rows.covers)

    def _exposed(self, X: Inputs, exposure: ArrayLike | None) -> Rows:
        rows = self.rows(X)
        return replace(rows, exposure=self._sizes(rows, exposure=exposure)[0])

    @staticmethod
    def _sizes(rows: Rows, **given: ArrayLike | None) -> list[np.ndarray | None]:
        return [
            None if own is None else sizes_of(own, len(rows), key) for key, own in given.items()
        ]
