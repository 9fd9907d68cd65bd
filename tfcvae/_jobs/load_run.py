"""Open a run as users get it: what its folder stores, with the jobs that are its methods."""

from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tfcvae._data import DataOptions
from tfcvae._errors import InputError
from tfcvae._jobs.predict import predictions
from tfcvae._runs import stored_classifier, stored_embedding, stored_regressor
from tfcvae._runs.run import Run, open_run
from tfcvae._settings.checks import check_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class _Predicting(Run):
    def predict(self, source: object, *, reasons: int = 0, **options: object) -> pd.DataFrame:
        """Return a row for each input, in order, under the index of a DataFrame or Series.

        `reasons` adds that many of each row's strongest, as `predict --reasons` does.
        """
        check_count("reasons", reasons, least=0)
        given = DataOptions.from_json(options)
        tables = predictions(self, source, given, reasons=reasons)
        return _indexed_like(source, pd.concat(tables, ignore_index=True), given)


class ClassifierRun(stored_classifier.StoredClassifier, _Predicting):
    """A trained classifier with its schema. It predicts without the training data."""

    @property
    def feature_importances_(self) -> pd.Series:
        """Each column's, word's or part's share of the importance, from the largest down.

        For scorecards it is the mean absolute points. For a network over a table or an array, it is
        the probability that moves when the column is drawn again, which is measured on each call.
        """
        from tfcvae._explain.importance import importances
        from tfcvae._explain.modalities import explainer_of

        return importances(explainer_of(self)).shares.sort_values(ascending=False, kind="stable")

    def plot(self, term: object = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the ranking, or a scorecard's `term`, as `CVAEClassifier.plot` does."""
        from tfcvae._explain.modalities import explainer_of
        from tfcvae._report.scorecards.plots import plot

        return plot(explainer_of(self), term, ax)


class RegressorRun(stored_regressor.StoredRegressor, _Predicting):
    """The scorecard of an amount, with its schema. It predicts without the training data."""

    @property
    def feature_importances_(self) -> pd.Series:
        """Each column's share of the mean absolute points, from the largest down."""
        from tfcvae._explain.amounts.explainer import AmountExplainer
        from tfcvae._explain.importance import importances

        shares = importances(AmountExplainer.of_run(self).table).shares
        return shares.sort_values(ascending=False, kind="stable")

    def plot(self, term: object = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the ranking, or one `term`, as `ScorecardRegressor.plot` does."""
        from tfcvae._explain.amounts.explainer import AmountExplainer
        from tfcvae._report.amounts.views import plot_amount

        return plot_amount(AmountExplainer.of_run(self), term, ax)


class EmbeddingRun(stored_embedding.StoredEmbedding, _Predicting):
    """A fitted map with its schema. It places rows without the training data."""


def load_run(folder: str | PathLike[str] | None = None) -> Any:
    """Open the folder that `train` or `embed` wrote, by default the newest in `saved_models/`."""
    return open_run(
        folder,
        {
            stored_classifier.RUN_TYPE: ClassifierRun,
            stored_regressor.RUN_TYPE: RegressorRun,
            stored_embedding.RUN_TYPE: EmbeddingRun,
        },
    )


def as_run(run: object, function: str) -> Run:
    """The run that a public function was given, as itself or as its folder."""
    if not isinstance(run, Run | str | PathLike):
        raise InputError(
            f"`{function}` takes runs or their folders, and not a {type(run).__name__}. Save a "
            "model as a run first."
        )
    return run if isinstance(run, Run) else load_run(run)


def _indexed_like(source: object, answers: pd.DataFrame, options: DataOptions) -> pd.DataFrame:
    """pandas assigns by index, so answers need their rows' own."""
    if not isinstance(source, pd.DataFrame | pd.Series):
        return answers
    kept = np.ones(len(source), bool)
    for span in options.skipped:
        kept[span.start : span.stop] = False
    return answers.set_axis(source.index if kept.all() else source.index[kept])
