"""Users meet the C+VAE as an ordinary Keras model."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import cast

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tfcvae._batches import chunks, dense
from tfcvae._cvae.encoders.inspection import layers_of
from tfcvae._cvae.flow.training import FlowTraining, check_drawable
from tfcvae._cvae.for_runs import rows_of, schema_of
from tfcvae._cvae.model import density
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._cvae.model.defaults import FirstRows
from tfcvae._cvae.model.inputs import (
    UNLABELLED,
    LabelledAccuracy,
    Rows,
    as_rows,
    checked_labels,
    class_weights,
    integer_labels,
    is_array,
)
from tfcvae._cvae.model.noise import row_keys
from tfcvae._cvae.model.objective import forward, total_loss
from tfcvae._cvae.predictor import KerasPredictor
from tfcvae._cvae.training import preparing
from tfcvae._cvae.training.feeding import (
    INFERENCE_BATCH_SIZE,
    Arrays,
    Batch,
    Batches,
    check_first_batch,
)
from tfcvae._cvae.training.fitting import Fit, bind_arguments
from tfcvae._errors import InputError, notice
from tfcvae._export.tensorflow.saved_model import export_saved_model
from tfcvae._export.tensorflow.staging import staged
from tfcvae._keras.devices import has_gpu
from tfcvae._model.trees.starved import starvation
from tfcvae._settings.checks import check_count
from tfcvae._settings.recipes import drawing_steps

_TERMS = ("reconstruction", "kl", "tree_loss", "drift")
Logs = list[float] | dict[str, float]


@keras.saving.register_keras_serializable(package="tfcvae")
class CVAE(BaseCVAE):
    """A classifier that is one small decision tree over the code of a variational autoencoder.

    It takes one numeric tensor of any shape. Labels are integers, a column of them or one-hot rows,
    and -1 marks an unlabelled row. If all rows are unlabelled, it finds `num_classes` clusters. It
    predicts class probabilities. An argument that is left at None adapts at the first `fit`.

    Args:
        num_classes: Each class needs a labelled training row.
        latent_dim: The size of the code. By default 50, or more where there are many classes.
        encoder: "dense", "dense3", "shallow", "conv", "deep", "maps", or a Keras model that
            outputs features. The heads are added to it. With "maps", or a model that outputs a
            grid of features, each split's value is an exact sum of points over an image's places.
        decoder: Such a name, or a Keras model from a code to the likelihood's parameters, one for
            each number of the input. By default it matches a named encoder, or is a light one.
        likelihood: "bernoulli" for values from 0 to 1, "gaussian" or "multinomial".
        prior: "mixture", a unit Gaussian a class, or "standard", one at the origin.
        gamma: The weight of the tree loss.
        lam: The weight of the drift, the squared length of the code's mean.
        reconstruction_weight: 0 trains without the decoder's feedback.
        swap_weight: The weight of the loss that makes the decoder obey the tree's dimensions.
        tree_loss: "log" for `−log P(y)`, the paper's "error" for `1 − P(y)`, or "robust" for
            `2√(1 − log P(y)) − 2`, which confident mistakes sway less than the log loss.
        width: Of the named networks' hidden layers.
        dropout: The share of the encoder's input that training drops.
        feature_dropout: The same for the encoder's output.
        shift: Training moves images by whole pixels, up to this share of their size.
        warp: Training stretches, shears and turns images by up to about this share.
        flip: Training mirrors half of the images.
        turn: Training turns square images by quarter turns, as suits views from above.
        max_leaves: Room for the tree. By default, what the first `fit` needs. To find kinds within
            classes, pass `TreeRefit(max_leaves=...)` to `fit`.
        seed: For the named networks' weights, the order of array rows, and all noise.
        class_names: A name for each label. By default those of the data set that `fit` is given.
        value_range: For images, the values of black and of white, such as `(0, 255)`. Your own
            encoder gets pixels in this range. Without one, uint8 is scaled to 0 to 1.
    """

    jit_compile: bool

    def compile(
        self, optimizer: str | keras.Optimizer = "adam", *args: object, **kwargs: object
    ) -> None:
        """Compile as Keras does, but with the model's own loss.

        `jit_compile="auto"` means XLA on a CPU too, unless `fit` finds that it would be slower.
        """
        options = bind_arguments(keras.Model.compile, optimizer, *args, **kwargs)
        if options["loss"] is not None:
            raise InputError("A CVAE has its own loss: call compile without one.")
        self.chooses_xla = options["jit_compile"] == "auto"
        if self.chooses_xla:
            has_replicas = self.distribute_strategy.num_replicas_in_sync > 1
            can_compile = all(
                layer.supports_jit for each in self.layers for layer in layers_of(each)
            )
            options["jit_compile"] = can_compile and not (options["run_eagerly"] or has_replicas)
        metrics = keras.tree.flatten(options["metrics"] or [])
        others = [each for each in metrics if getattr(each, "name", each) != "accuracy"]
        with self.distribute_strategy.scope():
            super().compile(**{**options, "metrics": [LabelledAccuracy(), *others]})

    def compile_from_config(self, config: dict[str, object]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
        if self.built:
            self.optimizer.build(self.trainable_variables)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        super().build(input_shape)
        self._term_means: list[keras.metrics.Mean] = [
            keras.metrics.Mean(name=name, dtype="float32") for name in _TERMS
        ]

    def train_step(self, data: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            loss = self._batch_loss(data, self.optimizer.iterations.value, training=True)
            loss = self.optimizer.scale_loss(loss)
        weights = self.trainable_weights
        # The gradient is taken for the underlying variables, since Keras's own can't be given a
        # zero gradient.
        values = [weight.value for weight in weights]
        gradients = tape.gradient(loss, values, unconnected_gradients="zero")
        self.optimizer.apply(gradients, weights)
        return self.get_metrics_result()

    def test_step(self, data: Batch) -> dict[str, tf.Tensor]:
        self._batch_loss(data, 0, training=False)
        return self.get_metrics_result()

    def _batch_loss(self, data: Batch, step: tf.Tensor | int, *, training: bool) -> tf.Tensor:
        """Update the logs, and return this replica's share of the batch's mean loss."""
        x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
        y, pseudo_labels = (y["given"], y["pseudo"]) if isinstance(y, dict) else (y, None)
        labels, rows = integer_labels(y, self.num_classes), tf.shape(x)[0]
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        keys = row_keys(self.seed, step, tf.cast(replica, tf.int32) * rows + tf.range(rows))
        with self.feature_memory.consulted():
            terms, probabilities, swap = forward(
                self, x, labels, keys, pseudo_labels, training=training
            )
        gamma, lam = tf.unstack(tf.cast(self.loss_factors.value, tf.float32))
        losses = swap + total_loss(
            terms, gamma=gamma, lam=lam, reconstruction_weight=self.reconstruction_weight
        )
        if weights is not None:
            weights = tf.cast(tf.reshape(weights, [-1]), tf.float32)
            losses *= weights
        losses += sum(tf.cast(tf.reduce_sum(penalty), tf.float32) for penalty in self.losses)
        self.metrics[0].update_state(losses)
        for mean in self._term_means:
            mean.update_state(getattr(terms, mean.name))
        self.compute_metrics(x, y, probabilities, weights)
        return tf.nn.compute_average_loss(losses)

    def make_test_function(self, force: bool = False) -> None:
        with self._without_xla():
            super().make_test_function(force)

    def make_predict_function(self, force: bool = False) -> None:
        with self._without_xla():
            super().make_predict_function(force)

    @contextlib.contextmanager
    def _without_xla(self) -> Iterator[None]:
        """A forward pass gains less from XLA than each new batch size would take to compile."""
        was_on, self.jit_compile = self.jit_compile, False
        try:
            yield
        finally:
            self.jit_compile = was_on

    def fit(self, *args: object, **kwargs: object) -> keras.callbacks.History:
        """Fit as Keras does, adding a `TreeRefit` unless `callbacks` has one.

        The logs are `loss`, `accuracy`, `reconstruction`, `kl`, `tree_loss` and `drift`. Class and
        sample weights enter `loss` only. It differs from a stock Keras model in these ways:

          - Input is checked first, and refused with an `InputError`. A data set is read once
            beforehand, up to 200,000 rows, for that check and for the refit's sample.
          - The gradient's norm is clipped at `gamma + 200`, unless the optimizer has a clip or the
            tree loss is "error".
          - Arrays are shuffled each epoch, and the last batch is filled with rows of the first.
          - `validation_split` takes the last rows of each class where sorted labels would otherwise
            cost a class.
          - With an optimizer's `use_ema`, the averaged weights replace the current ones after each
            epoch, so that the tree is fitted and scored on the weights that are kept.
          - While batch normalisation's moving statistics still remember their initial values, each
            epoch ends by measuring them anew.
          - A loss that isn't finite at the end of an epoch raises `TrainingError`.
        """
        if not self.compiled:
            raise InputError("Call compile before fit, as in model.compile(optimizer='adam').")
        fit = Fit(self, *args, **kwargs)
        try:
            with preparing.remembering_features(self):
                history = super().fit(**fit.arguments)
        finally:
            fit.end()
        if fit.refit.warns:
            self._warn_of_starved_leaves()
        return history

    def _warn_of_starved_leaves(self) -> None:
        if starved := starvation(self.tree):
            notice(starved)

    def evaluate(self, *args: object, **kwargs: object) -> Logs:
        options = bind_arguments(keras.Model.evaluate, *args, **kwargs)
        self._require_tree()
        if not self.compiled:
            self.compile()
        x, y, weights = options["x"], options["y"], options["sample_weight"]
        if is_array(x):
            batches = Arrays.checked(x, y, weights, self.accepts).in_order(options["batch_size"])
            options.update(x=batches, y=None, sample_weight=None, batch_size=None)
        elif not options["kwargs"]:  # Keras passes kwargs only for data that `fit` has checked.
            check_first_batch(x, self.accepts)
        return super().evaluate(**options.pop("kwargs"), **options)

    def predict(
        self, x: Rows | Batches, batch_size: int | None = None, *args: object, **kwargs: object
    ) -> np.ndarray:
        """Return the class probabilities, (rows, classes).

        The largest is that of the leaf's class, unless a cut-off has moved the row.
        """
        self._require_tree()
        if is_array(x):
            rows = as_rows(x)
            x = Arrays.checked(rows, np.zeros(rows.shape[0]), None, self.accepts).in_order(
                batch_size
            )
        else:
            check_first_batch(cast(Batches, x), self.accepts)
        return super().predict(x, None, *args, **kwargs)

    def train_on_batch(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        class_weight: dict[int, float] | None = None,
        return_dict: bool = False,
    ) -> Logs:
        """Take one gradient step. Only `fit` refits the tree."""
        if not self.compiled:
            raise InputError("Call compile first, as in model.compile(optimizer='adam').")
        arrays = Arrays.checked(x, y, sample_weight, self.accepts)
        arrays = arrays.weighted(class_weights(class_weight, self.num_classes))
        batch = arrays.as_batch()
        if self.accepts.dtype is None:
            rows = dense(arrays.x[:])
            extent = float(rows.min()), float(rows.max())
            first = FirstRows(shape=rows.shape[1:], dtype=rows.dtype.name, extent=extent)
            preparing.start(self, first, rows, self.num_classes)
        preparing.set_up_step(self)
        return super().train_on_batch(*batch, return_dict=return_dict)

    def test_on_batch(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        return_dict: bool = False,
    ) -> Logs:
        self._require_tree()
        if not self.compiled:
            self.compile()
        arrays = Arrays.checked(x, y, sample_weight, self.accepts)
        return super().test_on_batch(*arrays.as_batch(), return_dict=return_dict)

    def predict_on_batch(self, x: ArrayLike) -> np.ndarray:
        self._require_tree()
        self.accepts.check(batch := dense(as_rows(x)[:]))
        return super().predict_on_batch(tf.constant(batch))

    def fit_drawing(
        self,
        x: Rows | Batches,
        y: ArrayLike | None = None,
        *,
        steps: int | None = None,
        verbose: bool = True,
    ) -> None:
        """Train the decoder's second stage, which redraws real images for explanations.

        Call it after `fit`, which it doesn't affect. `x` is an array or a data set. Without
        labels, each image counts for its predicted class.
        `steps` by default follows the number of images and the device.
        """
        self._require_tree()
        check_drawable(self)
        rows, schema = rows_of(self, x if y is None else (x, y)), schema_of(self)
        x = rows.inputs
        if rows.labels is None:
            labels = KerasPredictor(self).decide(x).labels
        else:
            labels = schema.encode_labels(rows.labels)
        steps = drawing_steps(len(labels), has_gpu()) if steps is None else steps
        check_count("steps", steps)
        bar = keras.utils.Progbar(steps, verbose=int(verbose))
        self.set_flow(FlowTraining(self, x, labels, steps).run(on_progress=bar.update))

    def encode(self, x: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Return the posterior's mean and scale, each (rows, latent_dim)."""
        both = self._map(x, None, lambda batch, *_: self.as_graph(self._mean_and_scale, batch))
        return both[:, 0], both[:, 1]

    def _mean_and_scale(self, x: tf.Tensor) -> tf.Tensor:
        with self.feature_memory.consulted():
            return tf.stack(self.posterior(self.scaled(x)), axis=1)

    def decode(self, codes: ArrayLike) -> np.ndarray:
        """Return the expected input for each code. Pixels run from 0 to 1."""
        self._require_tree()
        codes = np.asarray(codes, np.float32)
        if codes.shape[1:] != (self.latent_dim,) or not len(codes):
            raise InputError(f"Codes must have shape (rows, {self.latent_dim}); got {codes.shape}.")
        batches = chunks(codes, INFERENCE_BATCH_SIZE)
        return np.concatenate([self.expected_input(self.decoder_outputs(z)) for z in batches])

    def sample(
        self, count: int, label: int | None = None, *, seed: int | None = None
    ) -> np.ndarray:
        """Decode `count` draws from the prior of class `label`, or from the mixture."""
        check_count("count", count)
        if label is not None and label not in range(self.num_classes):
            raise InputError(f"label must be from 0 to {self.num_classes - 1}; got {label!r}.")
        labels = np.full(count, UNLABELLED if label is None else label)
        return self.decode(self.mixture.draw(labels, np.random.default_rng(seed)))

    def leaves(self, x: Rows) -> np.ndarray:
        """Return the node id of the leaf that each input reaches."""
        return self.head.leaves(*self.encode(x))

    def elbo(self, x: Rows, y: ArrayLike) -> np.ndarray:
        """Return each row's lower bound on `log p(x | y)`, in nats: the paper's Equation 3."""
        return self._map(x, y, partial(density.elbo, self))

    def log_likelihood(
        self, x: Rows, y: ArrayLike | None = None, *, samples: int = 100
    ) -> np.ndarray:
        """Estimate each row's `log p(x)`, or with `y` its `log p(x|y)`, by importance sampling."""
        check_count("samples", samples)
        return self._map(x, y, partial(density.importance_weighted, self, samples=samples))

    def export(
        self, filepath: str | PathLike[str], format: str = "tf_saved_model", **kwargs: object
    ) -> None:
        """Write a SavedModel for TF Serving, or hand another `format` to Keras.

        If it fails, whatever was at `filepath` is still there.
        """
        self._require_tree()
        self._warn_of_starved_leaves()
        if format == "tf_saved_model":
            if unknown := sorted(set(kwargs) - {"verbose"}):
                raise InputError(f"A SavedModel's export takes no {unknown[0]!r}. Leave it out.")
            export_saved_model(self, Path(filepath))
        else:
            path = Path(filepath).resolve()
            with staged(path.parent) as new:
                super().export(str(new / path.name), format, **{"verbose": False, **kwargs})

    def _map(self, x: Rows, y: ArrayLike | None, function: Callable[..., tf.Tensor]) -> np.ndarray:
        """Join `function(batch, labels, row numbers)` over checked batches."""
        if not self.built:
            self._require_tree()
        x, accepts = as_rows(x), self.accepts
        given = np.full(x.shape[0], UNLABELLED) if y is None else y
        labels, start, results = checked_labels(given, x.shape[0], self.num_classes), 0, []
        for batch in chunks(x):
            accepts.check(batch)
            rows = np.arange(start, start := start + len(batch))
            results.append(function(batch, labels[rows], rows).numpy())
        return np.concatenate(results)

    def _require_tree(self) -> None:
        if not self.built:
            raise InputError("This model has no tree yet. Fit it, or load one that was fitted.")
