"""Either model as a scikit-learn classifier."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tfcvae._data import Data, DataOptions, Rows, Schema, load_data, read_for, specialised
from tfcvae._data.options import NAME_LISTS
from tfcvae._data.rows import row_numbers
from tfcvae._data.schema.modalities.table import TableSchema
from tfcvae._data.tables.frames import as_frame
from tfcvae._errors import InputError
from tfcvae._estimators.saving import Fitting, Unsaved
from tfcvae._explain.background import fit_reference
from tfcvae._explain.importance import by_input
from tfcvae._fitting.fit import fit
from tfcvae._fitting.preparation import prepare
from tfcvae._jobs.load_run import ClassifierRun
from tfcvae._model.card_tree import CardTree
from tfcvae._model.cards.base import Scorecards
from tfcvae._model.cards.stored import of_format_2
from tfcvae._model.generator import NoNetworkError
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._model.tables import points_table
from tfcvae._settings.training import checked_choices

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tfcvae._cvae.cvae import CVAE

Checked: TypeAlias = np.ndarray | pd.DataFrame | sparse.csr_matrix
Inputs: TypeAlias = ArrayLike | pd.DataFrame | sparse.spmatrix
Columns = str | int | Sequence[str | int] | None


class CVAEClassifier(ClassifierMixin, BaseEstimator):
    """What `tfcvae train` does, over arrays, sparse matrices, tables or a list of texts.

    The columns of a pandas, polars or Arrow table match by name.

    A setting left at None is chosen by the recipe, to suit the data. The settings are those of
    `tfcvae train --help`, and `drop`, `categorical`, `numeric` and `text` name columns: those of an
    array by position, or as `x0`, `x1` and so on. A row whose label is missing is unlabelled.
    `validation_fraction` of the rows are held out to stop training and to calibrate.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        feature_importances_: Each input's share of the scorecards' mean absolute points. For a
            network, it is its share of the probability that moves when a column is drawn again.
        tree_: The decision tree, which prints itself.
        model_: The fitted `CVAE`, where the splits test a network.
        scorecards_: What its splits add up, or None where they test a network.
        schema_: How the input becomes the model's tensor.
        reference_: What `explain` needs to know of the training rows.
    """

    def __init__(
        self,
        *,
        recipe: str | None = None,
        gamma: float | None = None,
        lam: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        latent_dim: int | None = None,
        encoder: str | None = None,
        width: int | None = None,
        dropout: float | None = None,
        tree: str | None = None,
        max_leaves: int | None = None,
        class_weight: str | dict[Hashable, float] | None = None,
        validation_fraction: float = 0.1,
        drop: Columns = None,
        categorical: Columns = None,
        numeric: Columns = None,
        text: Columns = None,
        random_state: int | np.random.RandomState | None = 0,
        splits: str | None = None,
        pairs: int | None = None,
        max_terms: int | None = None,
        increasing: Columns = None,
        decreasing: Columns = None,
        positive: object = None,
        word_vectors: str | None = None,
    ) -> None:
        self.recipe, self.gamma, self.lam = recipe, gamma, lam
        self.epochs, self.batch_size, self.learning_rate = epochs, batch_size, learning_rate
        self.latent_dim, self.encoder, self.width = latent_dim, encoder, width
        self.dropout, self.tree, self.max_leaves = dropout, tree, max_leaves
        self.class_weight, self.validation_fraction = class_weight, validation_fraction
        self.drop, self.categorical, self.numeric, self.text = drop, categorical, numeric, text
        self.random_state, self.splits, self.positive = random_state, splits, positive
        self.pairs, self.max_terms, self.word_vectors = pairs, max_terms, word_vectors
        self.increasing, self.decreasing = increasing, decreasing

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        if schema := state.get("schema_"):  # An older pickle lacks the options added since.
            options = DataOptions(**vars(schema.options))
            schema = specialised(replace(schema, options=options))
            state = {**state, "schema_": schema}
        if "model_" in state:  # Up to release 0.2, there was a network even beside cards.
            cards, state["_model"] = state.pop("scorecards_", None), state.pop("model_")
            state["_cards"] = cards and of_format_2(cards, state["tree_"])
        # It also lacks the newer parameters. Its splits were a network's, and stay so in a refit.
        super().__setstate__({**vars(CVAEClassifier(splits="network")), **state})

    def fit(self, X: Inputs, y: ArrayLike) -> "CVAEClassifier":
        settings = self.get_params()
        options = {name: settings.pop(name) for name in NAME_LISTS}
        fraction, seed = settings.pop("validation_fraction"), settings.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        weights = settings.pop("class_weight") if isinstance(self.class_weight, dict) else None
        chosen = checked_choices({**settings, "seed": int(seed)})

        label = getattr(y, "name", None)
        y, known = self._known_labels(y)
        named = DataOptions(**options)
        X = self._checked(X, named, reset=True)
        check_consistent_length(X, known)
        self.classes_, indices = np.unique(y, return_inverse=True)
        labels = np.full(len(known), None, object)
        labels[known] = indices.astype(str).astype(object)
        data = _array_data(X, named) if _is_grid(X) else load_data(X, **options)
        names = np.array([str(label) for label in self.classes_], object)
        data = replace(data, name="X", train=replace(data.train, labels=labels))

        weights = compute_class_weight(weights, classes=self.classes_, y=y) if weights else None
        if self.positive is not None:
            by_name = Schema(kind=data.kind, shape=(), classes=tuple(names))
            chosen["positive"] = str(by_name.class_index(self.positive))

        job = prepare(data, chosen, weights, test=0, validation=fraction, class_names=tuple(names))
        fitted, partition = fit(job), job.partition
        self._model, self._cards = fitted.predictor.in_keras(), fitted.predictor.cards
        self._fitting = Fitting.of(job, fitted, label)
        self.schema_ = replace(fitted.schema, classes=tuple(names))
        self.tree_ = fitted.predictor.tree.named(self.schema_.classes)
        self.reference_ = fit_reference(
            fitted.predictor, fitted.schema, partition.train, partition.validation
        )
        return self

    def predict_proba(self, X: Inputs) -> np.ndarray:
        probabilities = self._decide(X).probabilities.astype(float)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Inputs) -> np.ndarray:
        labels = self._decide(X).labels
        return self.classes_[labels]

    def apply(self, X: Inputs) -> np.ndarray:
        """The node id of the leaf that each row reaches."""
        return self._decide(X).leaves

    def points(self, X: Inputs) -> pd.DataFrame:
        """`id`, `split`, `term`, `value` and `points`, for each scorecard on each row's path."""
        rows = self.rows(X)
        return points_table(self._predictor, self.schema_, rows)

    @property
    def feature_importances_(self) -> np.ndarray:
        explainer = self._unsaved().explainer
        return by_input(explainer, self.n_features_in_, getattr(self, "feature_names_in_", None))

    def plot(self, term: object = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the ranking of the columns, words or parts, and return the Matplotlib Axes.

        With scorecards, `term` draws a column's points with their 90% band, or a pair's such as
        "age x income". For text it names a class, and draws its strongest words.
        """
        from tfcvae._report.scorecards.plots import plot

        return plot(self._unsaved().explainer, term, ax)

    def save(
        self, folder: str | PathLike[str], *, overwrite: bool = False, serving: bool = True
    ) -> ClassifierRun:
        """Write a run folder, which every command takes, and return the run.

        `serving=False` leaves out the SavedModel, for which scorecards would start TensorFlow.
        """
        return self._unsaved().save(Path(folder), overwrite=overwrite, serving=serving)

    def _unsaved(self) -> Unsaved:
        """It is also what `write_report` asks for."""
        check_is_fitted(self)
        fitting = getattr(self, "_fitting", Fitting())
        return Unsaved(self._predictor, self.schema_, self.reference_, fitting, self.rows)

    def rows(self, X: Inputs) -> Rows:
        """`X` in the form that `schema_` takes."""
        check_is_fitted(self)
        X = self._checked(X, self.schema_.options, reset=False)
        if not isinstance(self.schema_, TableSchema) or isinstance(X, pd.DataFrame):
            return read_for(self.schema_, X)
        cells = X if isinstance(X, np.ndarray) else X.toarray()  # which `fit` made a table of
        if not _is_grid(cells):
            return read_for(self.schema_, cells)  # which refuses it
        if _names_columns(self.schema_.options):
            return read_for(self.schema_, _as_frame(cells))
        return _as_table(cells)

    def _decide(self, X: Inputs) -> Decisions:
        inputs = self.rows(X).inputs
        return self._predictor.decide(self.schema_.transform(inputs))

    @property
    def model_(self) -> "CVAE":
        if self._model is None:
            raise NoNetworkError.lacking("Keras model")
        return self._model

    @property
    def scorecards_(self) -> Scorecards | None:
        return self._cards.scorecards if self._cards else None

    @property
    def _predictor(self) -> Predictor:
        if self._model is None:
            assert self._cards is not None
            return CardTree(self.tree_, self._cards, self.schema_.tensor_shape)
        from tfcvae._cvae.predictor import KerasPredictor

        return KerasPredictor(self._model, self._cards)

    def _known_labels(self, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The labels that aren't missing, and a mask of their rows."""
        cells = np.asarray(y, object)
        known = np.atleast_1d(pd.notna(cells))
        if cells.ndim and not known.all():
            known = column_or_1d(known, warn=True)
            if not known.any():
                raise InputError("Input y contains NaN or None only. Label some of the rows.")
            y = cells.ravel()[known].tolist()
        labels = column_or_1d(validate_data(self, y=y), warn=True)
        check_classification_targets(labels)
        return labels, known.ravel()

    def _checked(self, X: Inputs, options: DataOptions, *, reset: bool) -> Checked:
        """A DataFrame, whose columns match by name, or else a checked array.

        That holds numbers, unless `options` say what its columns are.
        """
        X = X if (frame := as_frame(X)) is None else frame
        has_names = not reset and hasattr(self, "feature_names_in_")
        if isinstance(X, list | tuple | pd.Series | np.ndarray) and _is_texts(X):
            name = self.feature_names_in_[0] if has_names else "text"
            X = pd.DataFrame({name: np.asarray(X, object)})
        elif has_names and not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(np.asarray(X), columns=self.feature_names_in_)
        if isinstance(X, pd.DataFrame) and (reset or has_names):
            X = X.rename(columns=str).reset_index(drop=True)
            return validate_data(self, X, skip_check_array=True) if reset else X
        return validate_data(
            self,
            X,
            reset=reset,
            dtype=None if _names_columns(options) else "numeric",
            accept_sparse="csr",
            allow_nd=True,
            ensure_all_finite="allow-nan",
        )


def _is_texts(X: Inputs) -> bool:
    return pd.api.types.infer_dtype(X, skipna=True) == "string" and getattr(X, "ndim", 1) == 1


def _is_grid(X: Checked) -> TypeGuard[np.ndarray]:
    return isinstance(X, np.ndarray) and X.ndim == 2


def _names_columns(options: DataOptions) -> bool:
    return any(getattr(options, flag) for flag in NAME_LISTS)


def _array_data(cells: np.ndarray, options: DataOptions) -> Data:
    """Columns of numbers are all used as numbers, except those that `options` name."""
    if not _names_columns(options):
        return Data("X", "table", _as_table(cells))
    frame = _as_frame(cells)
    at = {str(place): frame.columns[place] for place in range(-frame.shape[1], frame.shape[1])}
    lists = {flag: [at.get(name, name) for name in getattr(options, flag)] for flag in NAME_LISTS}
    stated = {name for names in lists.values() for name in names}
    lists["numeric"] += [name for name in frame.select_dtypes("number") if name not in stated]
    return load_data(frame, **lists)


def _as_frame(cells: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(cells).add_prefix("x").infer_objects()


def _as_table(numbers: np.ndarray) -> Rows:
    return Rows(_as_frame(numbers.astype(float)), None, row_numbers(len(numbers)))
