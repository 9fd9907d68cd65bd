"""Train a C+VAE as a recipe's settings say, in a way that can be stopped and resumed."""

import json
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tfcvae._batches import RowArray, dense
from tfcvae._cvae.cvae import CVAE
from tfcvae._cvae.encoders.files import for_images, open_encoder
from tfcvae._cvae.encoders.fused import FusedAdam
from tfcvae._cvae.model.defaults import EIGHT_BIT, FirstRows
from tfcvae._cvae.model.likelihoods import LIKELIHOODS, Likelihood, Mixed
from tfcvae._cvae.model.state import SETTINGS_GROUPS
from tfcvae._cvae.training.early_stopping import EarlyStopping
from tfcvae._cvae.training.preparing import gradient_clip, start
from tfcvae._cvae.training.refit import TreeRefit
from tfcvae._cvae.training.strategies import Strategy
from tfcvae._data import Schema
from tfcvae._errors import notice
from tfcvae._keras.devices import has_gpu
from tfcvae._keras.state import FIRST_VERSION, VERSION_KEY, format_version, held_in, stored
from tfcvae._settings.fields import values_of
from tfcvae._settings.model import NETWORK_NAMES, is_keras_file, repays_pseudo_labels
from tfcvae._settings.training import Schedule, Settings

_WARM_UP_SHARE = 0.05
_STEPS_AN_EXECUTION = 16
_STEPS_THAT_REPAY_TRACING = 16

Snapshot = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Examples:
    """These are rows as the model takes them."""

    x: RowArray
    labels: np.ndarray
    stands_for: np.ndarray | None = None  # how many rows of the population, at any scale

    @property
    def weights(self) -> np.ndarray:
        """Return weights that average 1, so that the loss keeps its scale."""
        own = np.ones(len(self.labels)) if self.stands_for is None else self.stands_for
        return (own / own.mean()).astype(np.float32)


@dataclass(frozen=True)
class Trained:
    model: CVAE  # It has the kept epoch's weights in float32, and no optimizer.
    history: list[dict[str, float]]
    kept_epoch: int


def build_model(settings: Settings, schema: Schema) -> CVAE:
    options = values_of(settings, *SETTINGS_GROUPS)
    options.update(seed=settings.seed, dtype=training_policy(settings))
    if is_keras_file(settings.encoder):
        options["encoder"] = open_encoder(settings.encoder)
        if schema.options.pixel_range == EIGHT_BIT:  # The images came as floats on that scale.
            options["value_range"] = EIGHT_BIT
    elif settings.encoder not in NETWORK_NAMES:  # A preset's features are the model's input.
        options["encoder"] = "shallow"
    likelihood = _LIKELIHOODS.get(schema.modality, _of_one_block)(schema)
    return CVAE(len(schema.classes), likelihood=likelihood, **options)


def training_policy(settings: Settings) -> str:
    """Choose the dtype policy.

    Only oneDNN computes in bfloat16, and only on some processors. Elsewhere it is emulated.
    """
    cpu = Path("/proc/cpuinfo")
    gains = (
        settings.precision == "auto"
        and settings.convolves
        and not (settings.xla or has_gpu())
        and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
        and cpu.exists()
        and "avx512_bf16" in cpu.read_text()
    )
    return "mixed_bfloat16" if gains else "float32"


def _of_one_block(schema: Schema) -> Likelihood:
    return LIKELIHOODS[schema.blocks[0].likelihood]()


_LIKELIHOODS = {"table": lambda schema: Mixed([astuple(block) for block in schema.blocks])}


def build_optimizer(
    settings: Schedule, steps_an_epoch: int, clip: float | None = None
) -> keras.optimizers.Optimizer:
    rate = settings.learning_rate
    if settings.schedule == "cosine":
        steps = settings.epochs * steps_an_epoch
        warm_up = math.floor(_WARM_UP_SHARE * steps)
        rate = keras.optimizers.schedules.CosineDecay(
            rate / (warm_up + 1), steps - warm_up, warmup_target=rate, warmup_steps=warm_up
        )
    kind = keras.optimizers.Adam if settings.xla else FusedAdam
    if settings.optimizer == "muon":  # It suits hidden layers. Adam keeps those with few outputs.
        kind = partial(keras.optimizers.Muon, momentum=0.9, exclude_layers=["evidence", "heads"])
    optimizer = kind(
        rate,
        global_clipnorm=clip,
        weight_decay=settings.weight_decay or None,
        use_ema=settings.averaging,
        ema_momentum=max(0.0, 1 - 4 / steps_an_epoch),
    )
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta", "raw_"])
    return optimizer


class Training:
    """This holds one model on its way through its epochs."""

    def __init__(
        self,
        settings: Settings,
        schema: Schema,
        train: Examples,
        validation: Examples | None,
        class_weights: np.ndarray,
        strategy: Strategy | None = None,
    ) -> None:
        self.settings, self.train, self.validation = settings, train, validation
        self.class_weights, self.strategy = class_weights, strategy or Strategy()
        self.refit = TreeRefit.from_settings(settings)
        self.refit.warns = False
        self.history: list[dict[str, float]] = []
        self.steps_an_epoch = math.ceil(len(train.labels) / settings.batch_size)
        with self.strategy.distribution.scope():
            self.model = self._compiled_model(schema)
        self.stopper = None
        if validation is not None:
            weights = self.class_weights[validation.labels] * validation.weights
            self.stopper = EarlyStopping(
                validation.x, validation.labels, weights, patience=settings.patience
            )

    def _compiled_model(self, schema: Schema) -> CVAE:
        settings, model = self.settings, build_model(self.settings, schema)
        first, leaves = dense(self.train.x[:1]), self.refit.leaves_needed(model.num_classes)
        if model.has_own_encoder:
            self._start_own_encoder(model, first, leaves)
        model.build_for(first.shape[1:], first.dtype.name, leaves)
        is_brief = settings.epochs * self.steps_an_epoch <= _STEPS_THAT_REPAY_TRACING
        is_eager = is_brief and not settings.xla and not tf.distribute.has_strategy()
        # Keras's loop over several steps fails on several replicas.
        by_step = is_eager or self.strategy.distribution.num_replicas_in_sync > 1
        clip = gradient_clip(settings.gamma, settings.tree_loss)
        model.compile(
            build_optimizer(settings, self.steps_an_epoch, clip),
            run_eagerly=is_eager,
            steps_per_execution=1 if by_step else _STEPS_AN_EXECUTION,
            jit_compile="auto" if settings.xla else False,
        )
        model.chooses_xla = model.has_own_encoder  # Of our own networks, the recipe has decided.
        model.optimizer.build(model.trainable_variables)
        return model

    def _start_own_encoder(self, model: CVAE, row: np.ndarray, leaves: int) -> None:
        labels = self.train.labels
        is_plain = self.settings.tree == "hierarchy" and leaves == model.num_classes
        is_plain &= not repays_pseudo_labels(int(np.sum(labels < 0)), len(labels))
        first = FirstRows(shape=row.shape[1:], dtype=row.dtype.name, has_plain_tree=is_plain)
        model.adapt(first)
        if first.dtype == "uint8":
            if not model.value_range:
                notice(
                    "The encoder gets pixels from 0 to 1, since it doesn't begin by scaling them "
                    "down. If it needs 0 to 255, begin it with Rescaling(255)."
                )
            model.encoder_input = for_images(model.encoder_input, model.encoder, first.shape)
        start(model, first, row, leaves)

    def run(
        self,
        *,
        on_progress: Callable[[float, Mapping[str, float]], None] = lambda epochs, logs: None,
        on_epoch: Callable[["Training"], None] = lambda training: None,
    ) -> Trained:
        """Train the remaining epochs. `on_progress` gets the epochs done, and the last logs."""

        def end_epoch(epoch: int, logs: dict[str, float]) -> None:
            self.history.append({"epoch": epoch + 1, **logs})
            on_epoch(self)

        def end_batch(batch: int, logs: dict[str, float]) -> None:
            epochs = len(self.history) + min(1, (batch + 1) / self.steps_an_epoch)
            on_progress(epochs, self.history[-1] if self.history else {})

        done, stopper, validation = len(self.history), self.stopper, self.validation
        if done < self.settings.epochs and not (stopper and stopper.is_over(done)):
            watcher = keras.callbacks.LambdaCallback(
                on_epoch_end=end_epoch, on_train_batch_end=end_batch
            )
            self.strategy.fit(
                self.model,
                self.train.x,
                self.train.labels,
                batch_size=self.settings.batch_size,
                initial_epoch=done,
                epochs=self.settings.epochs,
                sample_weight=self.train.weights,
                validation_data=validation
                and (validation.x, validation.labels, validation.weights),
                class_weight=dict(enumerate(self.class_weights)),
                callbacks=[each for each in (self.refit, stopper, watcher) if each],
                verbose=0,
            )
        return self._result()

    def _result(self) -> Trained:
        model = CVAE.from_config({**self.model.get_config(), "dtype": "float32"})
        model.build((None, *(self.model.row_shape or ())))
        if self.stopper is None or self.settings.keep == "last":
            model.set_weights(self.model.get_weights())
            return Trained(model, self.history, len(self.history))
        model.set_weights(self.stopper.kept_weights)
        return Trained(model, self.history, self.stopper.kept_epoch)

    @property
    def _variables(self) -> list[keras.Variable]:
        return [*self.model.weights, *self.model.optimizer.variables]

    def snapshot(self) -> Snapshot:
        """Return all the state that the remaining epochs depend on."""
        arrays = {f"variable_{i}": variable.numpy() for i, variable in enumerate(self._variables)}
        arrays[VERSION_KEY] = format_version(self._variables)
        arrays["history"] = np.array(json.dumps(self.history))
        if self.refit.pseudo_labels is not None:
            arrays["guesses"] = self.refit.pseudo_labels
        if self.stopper:
            arrays.update(best_scores=self.stopper.best_scores, kept_epoch=self.stopper.kept_epoch)
            if self.stopper.kept_epoch < len(self.history):
                arrays.update(
                    {f"kept_{i}": each for i, each in enumerate(self.stopper.kept_weights)}
                )
        return arrays

    def restore(self, snapshot: Snapshot) -> None:
        """Load a snapshot, whose variables are numbered among those that its format holds."""
        version = int(snapshot.get(VERSION_KEY, FIRST_VERSION))
        held = held_in(version, self._variables)
        for i, variable in enumerate(held):
            variable.assign(stored(snapshot, f"variable_{i}", variable.shape))
        self.history = json.loads(str(snapshot["history"]))
        self.refit.pseudo_labels = snapshot.get("guesses")
        if self.stopper:
            self.stopper.best_scores = snapshot["best_scores"]
            self.stopper.kept_epoch = int(snapshot["kept_epoch"])
            kept = {id(variable): f"kept_{i}" for i, variable in enumerate(held)}
            self.stopper.kept_weights = [
                snapshot.get(kept.get(id(each), ""), each.numpy()) for each in self.model.weights
            ]
