"""Either model as a scikit-learn classifier."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tfcvae._data import DataOptions, Schema, load_data, specialised
from tfcvae._data.options import NAME_LISTS
from tfcvae._data.sources.arrays import sizes_of
from tfcvae._errors import InputError
from tfcvae._estimators.inputs import Columns, Inputs, Special, TableEstimator, seed_of
from tfcvae._estimators.own_encoder import as_flag, whole_pixels
from tfcvae._estimators.saving import Fitting, Unsaved
from tfcvae._explain.background import fit_reference
from tfcvae._explain.importance import by_input
from tfcvae._fitting.drawing import add_drawing
from tfcvae._fitting.fit import fit
from tfcvae._fitting.preparation import prepare
from tfcvae._jobs.load_run import ClassifierRun
from tfcvae._model.card_tree import CardTree
from tfcvae._model.cards.base import Scorecards
from tfcvae._model.cards.stored import of_format_2
from tfcvae._model.generator import NoNetworkError
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._model.tables import points_table
from tfcvae._settings.model import is_keras_file
from tfcvae._settings.training import checked_choices

if TYPE_CHECKING:
    import keras
    from matplotlib.axes import Axes

    from tfcvae._cvae.cvae import CVAE


class CVAEClassifier(ClassifierMixin, TableEstimator):
    """What `tfcvae train` does, over arrays, sparse matrices, tables or a list of texts.

    The columns of a pandas, polars or Arrow table match by name.

    A setting left at None is chosen by the recipe, to suit the data. The settings are those of
    `tfcvae train --help`, and `drop`, `categorical`, `numeric` and `text` name columns: those of an
    array by position, or as `x0`, `x1` and so on. A row whose label is missing is unlabelled.
    `validation_fraction` of the rows are held out to stop training and to calibrate.

    `encoder` may be a Keras model that outputs features, of which a copy is trained.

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
        encoder: "str | keras.Model | None" = None,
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
        special: Special = None,
        bins: int | None = None,
        scale: str | Sequence[float] | None = None,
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
        self.special, self.bins, self.scale = special, bins, scale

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

    def fit(
        self, X: Inputs, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "CVAEClassifier":
        """`sample_weight` says how many rows of the population each row stands for."""
        with as_flag(self.encoder) as encoder:
            return self._fit(X, y, sample_weight, {**self.get_params(), "encoder": encoder})

    def _fit(
        self, X: Inputs, y: ArrayLike, sample_weight: ArrayLike | None, settings: dict[str, Any]
    ) -> "CVAEClassifier":
        options = {name: settings.pop(name) for name in (*NAME_LISTS, "special")}
        fraction, seed = settings.pop("validation_fraction"), settings.pop("random_state")
        weights = settings.pop("class_weight") if isinstance(self.class_weight, dict) else None
        chosen = checked_choices({**settings, "seed": seed_of(seed)})

        label = getattr(y, "name", None)
        y, known = self._known_labels(y)
        named = DataOptions(**options)
        X = self._checked(X, named, reset=True)
        check_consistent_length(X, known)
        sizes = None
        if sample_weight is not None:
            sizes = sizes_of(sample_weight, len(known), "sample_weight")
            y, known = (
                y[sizes[known] > 0],
                known & (sizes > 0),
            )  # A class may have no weight at all.
        self.classes_, indices = np.unique(y, return_inverse=True)
        labels = np.full(len(known), None, object)
        labels[known] = indices.astype(str).astype(object)
        # A user's encoder takes an array's own columns, and not a table's tensor.
        is_as_given = is_keras_file(settings["encoder"]) and isinstance(X, np.ndarray)
        data = load_data(whole_pixels(X)) if is_as_given else self._data(whole_pixels(X), named)
        names = np.array([str(label) for label in self.classes_], object)
        data = replace(data, name="X", train=replace(data.train, labels=labels, weights=sizes))

        weights = compute_class_weight(weights, classes=self.classes_, y=y) if weights else None
        if self.positive is not None:
            by_name = Schema(kind=data.kind, shape=(), classes=tuple(names))
            chosen["positive"] = str(by_name.class_index(self.positive))

        job = prepare(data, chosen, weights, test=0, validation=fraction, class_names=tuple(names))
        fitted, partition = fit(job), job.partition
        add_drawing(job, fitted)
        self._model, self._cards = fitted.predictor.in_keras(), fitted.predictor.cards
        self._fitting = Fitting.of(job, fitted, label)
        self.schema_ = replace(fitted.schema, classes=tuple(names))
        self.tree_ = fitted.predictor.tree.named(self.schema_.classes)
        self.reference_ = fit_reference(
            fitted.predictor,
            fitted.schema,
            partition.train,
            partition.validation,
            job.judge_of(fitted.predictor),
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
