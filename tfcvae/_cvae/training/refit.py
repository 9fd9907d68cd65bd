"""This callback alternates with gradient steps: it refits the tree, and then the class means."""

import math
from dataclasses import fields
from typing import Self

import keras
import numpy as np
from sklearn.tree import DecisionTreeClassifier

from tfcvae._batches import chunks
from tfcvae._cvae.model.state import TOTALS
from tfcvae._cvae.training.evidence import check_suits_maps, choose_breadth, refit_maps, start_maps
from tfcvae._cvae.training.normalisation import settle_statistics
from tfcvae._cvae.training.sample import Sample, means_by
from tfcvae._cvae.training.totals import refit_own_maps, refit_totals
from tfcvae._cvae.unlabelled.pseudo_labels import PseudoLabeller
from tfcvae._errors import InputError, TrainingError
from tfcvae._model.trees.axis import Tree
from tfcvae._model.trees.calibration import UNCALIBRATED, fit_calibration
from tfcvae._model.trees.hierarchy import (
    build_hierarchy,
    has_a_leaf_a_class,
    path_dims,
    refit_thresholds,
)
from tfcvae._settings.checks import check_count
from tfcvae._settings.fields import check_values, values_of
from tfcvae._settings.model import EPOCHS_A_LEVEL, EPOCHS_A_REFIT, REFIT_ROWS, TreeSettings


class TreeRefit(keras.callbacks.Callback):
    """Refit a `CVAE`'s tree and class means between epochs, and calibrate on validation rows.

    It runs before an epoch's validation, so the tree that is scored is the tree that is saved.

    Args:
        method: "hierarchy" arranges the classes once, a leaf each, and then moves thresholds.
            "cart" is the paper's: CART from scratch each time.
        every: Epochs between refits. By default 1, or for "cart" the paper's 5. The last epoch
            always ends with one.
        max_leaves: For "hierarchy", more than the classes finds kinds within them, a leaf each.
            For "cart", by default as many as `min_leaf_share` allows.
        max_depth: For "cart".
        min_leaf_share: For "cart": the least share of the rows in a leaf.
        deepen_every: For "cart": epochs between one more level and the next, by default the
            paper's 15. With 0 the tree has its full depth from the start. The two default periods
            shrink to fit a run that is shorter than the paper's.
        class_means: "all" sets each class's prior mean to its mean code, as the paper does. "path"
            keeps it at 0 off the class's path, so that the tested dimensions alone carry the
            class. By default "path" for a hierarchy, else "all".
        sample_size: The most rows that a refit reads.
    """

    def __init__(
        self,
        method: str = TreeSettings.tree,
        *,
        every: int | None = None,
        max_leaves: int | None = None,
        max_depth: int = TreeSettings.max_depth,
        min_leaf_share: float = TreeSettings.min_leaf_share,
        deepen_every: float | None = None,
        class_means: str | None = None,
        sample_size: int = REFIT_ROWS,
    ) -> None:
        super().__init__()
        self.method, self.every, self.max_leaves = method, every, max_leaves
        self.max_depth, self.min_leaf_share = max_depth, min_leaf_share
        self.deepen_every, self.sample_size = deepen_every, sample_size
        self.class_means = class_means or ("path" if method == "hierarchy" else "all")
        given = {each.name: getattr(self, _argument(each.name)) for each in fields(TreeSettings)}
        check_values(TreeSettings, given, _argument)
        check_count("sample_size", sample_size)
        self._resumed_labels: np.ndarray | None = None
        self.warns = True  # `train` turns this off, and judges the epoch that it keeps instead.
        self.set_data(None, None)

    @classmethod
    def from_settings(cls, settings: TreeSettings) -> Self:
        given = values_of(settings, TreeSettings)
        return cls(**{_argument(name): value for name, value in given.items()})

    def leaves_needed(self, num_classes: int) -> int:
        if self.method == "hierarchy":
            if (self.max_leaves or num_classes) < num_classes:
                raise InputError(
                    f"A hierarchy needs a leaf for each of the {num_classes} classes, not "
                    f"{self.max_leaves} in all. For fewer, use the cart tree."
                )
            return self.max_leaves or num_classes
        by_share = math.floor(1 / self.min_leaf_share) if self.min_leaf_share else math.inf
        return self.max_leaves or int(min(by_share, 2**self.max_depth, max(256, num_classes)))

    def set_data(
        self,
        training: Sample | None,
        validation: Sample | None,
        labeller: PseudoLabeller | None = None,
    ) -> None:
        """`CVAE.fit` lends the rows for as long as it runs, since Keras gives callbacks none."""
        self._training, self._validation, self._labeller = training, validation, labeller
        self._epochs_left = 0  # This counts the epoch under way, and is 0 once its refit is done.

    @property
    def pseudo_labels(self) -> np.ndarray | None:
        """Checkpoints read these during a `fit`. Set them before one, to resume with them."""
        return None if self._labeller is None else self._labeller.pseudo_labels

    @pseudo_labels.setter
    def pseudo_labels(self, saved: np.ndarray | None) -> None:
        self._resumed_labels = saved

    def on_train_begin(self, logs: dict[str, float] | None = None) -> None:
        if self._training is None:
            raise InputError("TreeRefit works in the `fit` of a CVAE only.")
        model, tree = self.model, self.model.tree
        if self._labeller and self._resumed_labels is not None:
            self._labeller.pseudo_labels[:], self._resumed_labels = self._resumed_labels, None
        if model.has_maps:
            is_plain = self.method == "hierarchy" and not self._clusters
            check_suits_maps(is_plain and self.leaves_needed(tree.num_classes) == tree.num_classes)
            start_maps(model, self._training)
        if self._clusters:
            return
        if self.method == "hierarchy" and not (has_a_leaf_a_class(tree) or model.has_kinds):
            centres = self._training.class_means(chunks(self._training.x))
            self._install(*build_hierarchy(centres, model.latent_dim), self._training.class_rows)
            if model.splits_from == TOTALS:
                model.totals.set_tree(model.tree)
        elif not len(tree.splits):
            self._refit(self._training, epochs_in_all=self.params["epochs"])

    @property
    def _clusters(self) -> bool:
        return self._labeller is not None and self._labeller.clusters

    def on_epoch_begin(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        model, self._epochs_left = self.model, self.params["epochs"] - epoch
        if self._labeller is None:
            return
        done = int(model.epochs_done.numpy())
        grown = self._labeller.update(
            model.encode,
            model.tree,
            has_kinds=model.has_kinds,
            done=done,
            epochs=done + self._epochs_left,
        )
        if grown is None:
            return
        tree, labels = grown.tree, grown.tree.label[grown.tree.leaves]
        rows = np.ones(tree.num_classes) if self._clusters else model.class_shares.numpy()
        self._install(tree, means_by(labels, np.ones(len(labels)), [grown.means], len(rows)), rows)
        if tree.has_kinds:
            self._install_kinds(grown.means, np.ones(len(labels)))

    def on_test_begin(self, logs: dict[str, float] | None = None) -> None:
        self._end_epoch()

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self._end_epoch()

    def _end_epoch(self) -> None:
        if not self._epochs_left or self._training is None:
            return
        model, is_last = self.model, self._epochs_left == 1
        done = int(model.epochs_done.numpy()) + 1
        epochs_in_all, self._epochs_left = done + self._epochs_left - 1, 0
        _stop_unless_finite(model.get_metrics_result()["loss"], done)
        model.epochs_done.assign(done)
        # Otherwise Keras swaps in averaged weights when `fit` ends, under a tree already scored.
        model.optimizer.finalize_variable_values(model.trainable_weights)
        settle_statistics(model, self._training.x)
        if model.has_maps:
            choose_breadth(model, self._training, done, epochs_in_all)
        if is_last or done % self._period(epochs_in_all) == 0:
            self._refit(self._training, epochs_in_all)
        model.calibration.assign(np.array(self._calibrate(), np.float32))

    def _compression(self, epochs_in_all: int) -> float:
        return min(1.0, epochs_in_all / (EPOCHS_A_LEVEL * self.max_depth))

    def _period(self, epochs_in_all: int) -> int:
        papers = round(EPOCHS_A_REFIT * self._compression(epochs_in_all))
        return self.every or (max(1, papers) if self.method == "cart" else 1)

    def _depth(self, epochs_in_all: int) -> int:
        period = self.deepen_every
        if period is None:
            period = EPOCHS_A_LEVEL * self._compression(epochs_in_all)
        due = 1 + int(int(self.model.epochs_done.numpy()) / period) if period else self.max_depth
        return min(self.max_depth, max(due, self.model.tree.depth))

    def _refit(self, sample: Sample, epochs_in_all: int) -> None:
        model, done = self.model, int(self.model.epochs_done.numpy())
        has_own_maps = model.has_maps and model.has_own_encoder
        if has_own_maps:
            refit_own_maps(model, sample)
        mean, scale = refit_totals(model, sample) if model.has_totals else model.encode(sample.x)
        _stop_unless_finite(mean + scale, done)
        if self._clusters:
            if not len(model.tree.splits):
                return
            sample = sample.relabelled(model.tree.predict(mean))
        if self.method == "cart":
            tree = self._fit_cart(mean, sample, self._depth(epochs_in_all))
        elif model.has_totals or has_own_maps:  # A split's sides are equally likely at 0.
            tree = model.tree
        else:
            noise = np.random.default_rng([model.seed, done]).standard_normal(mean.shape, "f")
            codes = mean + scale * noise
            tree = refit_thresholds(model.tree, codes, sample.labels, sample.importance)
        tree = tree.counted(mean, sample.labels, sample.stands_for)
        self._install(tree, sample.class_means([mean]), sample.class_rows)
        if self.method == "hierarchy" and tree.has_kinds:
            self._refit_kinds(mean, sample)
        if model.has_maps:
            refit_maps(model, sample)

    def _fit_cart(self, codes: np.ndarray, sample: Sample, depth: int) -> Tree:
        """Fit CART by entropy, which prefers even splits. Gini would as soon peel off one class."""
        model = self.model
        classifier = DecisionTreeClassifier(
            criterion="entropy",
            max_depth=depth,
            max_leaf_nodes=min(self.leaves_needed(model.num_classes), model.ddt.max_leaves),
            min_weight_fraction_leaf=self.min_leaf_share,
            random_state=model.seed % 2**32,
        )
        classifier.fit(codes, sample.labels, sample_weight=sample.importance)
        return Tree.from_sklearn(classifier, model.num_classes)

    def _refit_kinds(self, codes: np.ndarray, sample: Sample) -> None:
        """Refit each kind's mean from the rows that reach its leaf and are of its class.

        A leaf with no such rows keeps its mean.
        """
        tree = self.model.tree
        leaves, count = tree.route(codes), len(tree.leaves)
        weights = sample.importance * (tree.label[tree.leaves][leaves] == sample.labels)
        rows, old = np.bincount(leaves, weights, count), self.model.kind_means.numpy()[:count]
        means = np.where(rows[:, None] > 0, means_by(leaves, weights, [codes], count), old)
        self._install_kinds(means, rows + 1)

    def _install(self, tree: Tree, means: np.ndarray, rows: np.ndarray) -> None:
        """Give the model a tree and a prior. `means` and `rows` have an entry for each class."""
        model = self.model
        model.ddt.set_tree(tree)
        if model.has_maps:
            model.evidence.set_tree(tree)
        model.class_shares.assign(np.float32(rows / rows.sum()))
        model.kind_shares.assign(np.zeros(model.ddt.max_leaves, np.float32))
        if self.class_means == "path":
            leaves_of = np.eye(tree.num_classes, dtype=bool)[:, tree.label[tree.leaves]]
            means = means * (leaves_of @ path_dims(tree, model.latent_dim))
        if model.prior == "mixture":
            model.class_means.assign(np.float32(means))

    def _install_kinds(self, means: np.ndarray, rows: np.ndarray) -> None:
        """Give the model its kinds' prior. `means` and `rows` have an entry for each leaf."""
        model, tree = self.model, self.model.tree
        labels, spare = tree.label[tree.leaves], model.ddt.max_leaves - len(rows)
        shares = rows / np.bincount(labels, rows)[labels]
        model.kind_shares.assign(np.float32(np.pad(shares, (0, spare))))
        if self.class_means == "path":
            means = means * path_dims(tree, model.latent_dim)
        if model.prior == "mixture":
            model.kind_means.assign(np.float32(np.pad(means, ((0, spare), (0, 0)))))

    def _calibrate(self) -> tuple[float, float]:
        sample, model = self._validation, self.model
        if sample is None:
            return UNCALIBRATED
        logs = model.head.log_integral(*model.encode(sample.x))
        return fit_calibration(logs, sample.labels, sample.importance)


def _argument(setting: str) -> str:
    """Return what `TreeRefit` calls a setting."""
    return {"tree": "method", "refit_every": "every"}.get(setting, setting)


def _stop_unless_finite(values: np.ndarray, epoch: int) -> None:
    if not np.isfinite(values).all():
        raise TrainingError(
            f"The loss stopped being finite in epoch {epoch}. Lower the learning rate or gamma, "
            "or scale the input to about unit size."
        )
