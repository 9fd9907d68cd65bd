"""Hold the C+VAE's layers, and the tensor functions that join them."""

import math
import random
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tfcvae._cvae.encoders.calling import EncoderInput, features_of, output_shape
from tfcvae._cvae.encoders.evidence import SCALE, EvidenceMaps
from tfcvae._cvae.encoders.inspection import ends_in_sigmoid
from tfcvae._cvae.encoders.memory import FeatureMemory
from tfcvae._cvae.encoders.networks import NETWORKS, LayerFactory
from tfcvae._cvae.encoders.totals import ClassTotals, ShiftedDense
from tfcvae._cvae.flow.model import Flow
from tfcvae._cvae.model import defaults
from tfcvae._cvae.model.ddt import DDT
from tfcvae._cvae.model.gaussians import probit_of_odds
from tfcvae._cvae.model.inputs import InputSpec, checked_names, checked_range, is_image_shape
from tfcvae._cvae.model.likelihoods import LIKELIHOODS, Likelihood, ScaledGaussian
from tfcvae._cvae.model.noise import Stream, dropout
from tfcvae._cvae.model.stored_cards import stored_layer
from tfcvae._errors import InputError
from tfcvae._export.tensorflow.card_layer import CardLayer
from tfcvae._keras.graphs import Graphs
from tfcvae._keras.state import NamedState
from tfcvae._model.head import Head
from tfcvae._model.trees.axis import Tree
from tfcvae._model.trees.calibration import LEAST_MASS, SURPRISE_FLOOR, UNCALIBRATED
from tfcvae._model.trees.cutoff import Cutoff
from tfcvae._model.trees.mixture import Mixture
from tfcvae._settings.checks import check_choice, check_count
from tfcvae._settings.fields import check_values, values_of
from tfcvae._settings.model import MAPS, Augmentation, Network, Objective
from tfcvae._settings.training import Settings

_MIN_SCALE = 1e-3
_THUMBNAIL_SIDE = 8
_DTYPES = (None, "float32", "uint8")
# The fields of these groups are the model's arguments.
SETTINGS_GROUPS = (Network, Objective, Augmentation)
_LAYERS = ("encoder", "decoder", "likelihood")
# The dimensions that the tree tests come from one of these, or from evidence `MAPS`.
HEADS, TOTALS = "heads", "totals"
# The config holds these attributes too. A config of release 0.2 or earlier gets these values.
_NOTED = {"splits_from": HEADS, "sight": None, "class_weights": None, "found_clusters": False}


class BaseCVAE(NamedState, keras.Model):
    """This is `CVAE` without training or NumPy conveniences. `CVAE` documents the arguments."""

    def __init__(
        self,
        num_classes: int,
        *,
        latent_dim: int | None = None,
        encoder: str | keras.Layer | None = None,
        decoder: str | keras.Layer | None = None,
        likelihood: str | Likelihood | None = None,
        prior: str = Objective.prior,
        gamma: float | None = None,
        lam: float = Objective.lam,
        reconstruction_weight: float | None = None,
        swap_weight: float | None = None,
        tree_loss: str | None = None,
        width: int | None = None,
        dropout: float = Network.dropout,
        feature_dropout: float = Network.feature_dropout,
        shift: float = Augmentation.shift,
        warp: float = Augmentation.warp,
        flip: bool = Augmentation.flip,
        turn: bool = Augmentation.turn,
        max_leaves: int | None = None,
        seed: int | None = None,
        class_names: Sequence[str] | None = None,
        value_range: tuple[float, float] | None = None,
        **kwargs: object,
    ) -> None:
        # Inputs are targets too, so mixed precision must not round them.
        super().__init__(**{**kwargs, "autocast": False})
        check_count("num_classes", num_classes, least=2)
        if latent_dim is None:
            latent_dim = defaults.default_latent_dim(num_classes)
        self.num_classes, self.latent_dim = num_classes, latent_dim
        self.prior, self.max_leaves = prior, max_leaves
        self.class_names = checked_names(class_names, num_classes)
        self.value_range = checked_range(value_range)
        # Each of these may be None, but only until the model is built.
        self.width: Any = width
        self.tree_loss: Any = tree_loss
        self.reconstruction_weight: Any = reconstruction_weight
        self.swap_weight: Any = swap_weight
        self.dropout, self.feature_dropout = dropout, feature_dropout
        self.shift, self.warp, self.flip, self.turn = shift, warp, flip, turn
        self.seed = random.randrange(2**31) if seed is None else seed
        if isinstance(likelihood, str):
            check_choice("likelihood", likelihood, LIKELIHOODS)
            likelihood = LIKELIHOODS[likelihood]()
        self.encoder: keras.Layer = encoder
        self.decoder: keras.Layer = decoder
        self.likelihood: Any = likelihood
        self._network_names: tuple[str | None, ...] = (None, None)
        self.encoder_input = EncoderInput()
        self.splits_from: str | None = None  # `build` chooses it, unless a saved config has.
        self.feature_memory = FeatureMemory()
        self.chooses_xla = False  # This says whether `compile` was left at `jit_compile="auto"`.
        # This is how many pixels a cell of the user's encoder sees, where that gives a grid.
        self.sight: tuple[int, int] | None = None
        # `fit` notes these two for `save_run`.
        self.class_weights: tuple[float, ...] | None = None
        self.found_clusters = False
        self.row_shape: tuple[int, ...] | None = None
        self.cutoff: Cutoff | None = None  # `edit` sets it. No compiled step reads it.
        self.scorecards: CardLayer | None = None  # Only a model of format 2 has these.
        self.flow: Flow | None = None  # the decoder's second stage
        self.as_graph = Graphs()
        self.add_state("loss_factors", np.array([math.nan, 0.0]))
        self.lam = lam
        if gamma is not None:
            self.gamma = gamma
        self._check_options()
        self.add_state("class_means", np.zeros((num_classes, latent_dim), np.float32))
        self.add_state("class_shares", np.full(num_classes, 1 / num_classes, np.float32))
        self.add_state("calibration", np.array(UNCALIBRATED, np.float32))
        self.add_state("epochs_done", np.zeros((), np.int64))
        self.add_state("dtype_index", np.zeros((), np.int64))

    def set_flow(self, flow: Flow | None) -> None:
        """Hold the flow so that it is saved with the model, but isn't among the model's weights."""
        object.__setattr__(self, "flow", flow)

    def _check_options(self) -> None:
        options = {**values_of(self, *SETTINGS_GROUPS), "seed": self.seed}
        for name in defaults.ADAPTING:
            if options.get(name) is None:
                options.pop(name, None)
        for role in ("encoder", "decoder"):
            if role in options and not isinstance(network := options.pop(role), keras.Layer):
                check_choice(f"{role}, unless it is a Keras model,", network, NETWORKS)
        check_values(Settings, options)
        for name in ("num_classes", "latent_dim", "width", "seed"):  # JSON takes no NumPy integer.
            setattr(self, name, getattr(self, name) and int(getattr(self, name)))

    @property
    def arguments(self) -> dict[str, Any]:
        """Return the arguments that `defaults` reads. Those that are still unset are None."""
        names = (*defaults.ADAPTING, "num_classes", "latent_dim", "value_range")
        given = {name: getattr(self, name) for name in names}
        return given | {"encoder": self._network_names[0] or self.encoder}

    @property
    def has_own_encoder(self) -> bool:
        return self._network_names[0] is None and isinstance(self.encoder, keras.Layer)

    @property
    def has_maps(self) -> bool:
        return self.splits_from == MAPS

    @property
    def has_totals(self) -> bool:
        return self.splits_from == TOTALS and bool(self.totals.sides.numpy().any())

    @property
    def gamma(self) -> Any:
        """This is the tree loss's weight, or None while it is unset.

        Like `lam`, it can be set while the model trains.
        """
        value = float(self.loss_factors.numpy()[0])
        return None if math.isnan(value) else value

    @gamma.setter
    def gamma(self, value: float) -> None:
        check_values(Objective, {"gamma": value})
        self.loss_factors.assign(np.array([value, self.lam], float))

    @property
    def lam(self) -> float:
        return float(self.loss_factors.numpy()[1])

    @lam.setter
    def lam(self, value: float) -> None:
        check_values(Objective, {"lam": value})
        self.loss_factors.assign(np.array([self.loss_factors.numpy()[0], value]))

    @property
    def tree(self) -> Tree:
        tree = self.ddt.tree if self.built else Tree.single_leaf(self.num_classes)
        return replace(tree, names=tuple(self.class_names or ()), cutoff=self.cutoff)

    @property
    def card_count(self) -> int:
        return 0 if self.scorecards is None else self.scorecards.splits

    @property
    def head(self) -> Head:
        sharpness, power = self.calibration.numpy().tolist()
        return Head(self.tree, (sharpness, power))

    @property
    def has_kinds(self) -> bool:
        """Say whether each leaf has a Gaussian of its own. A cart tree's spare leaves have none."""
        return self.built and bool(self.kind_shares.numpy().any())

    @property
    def mixture(self) -> Mixture:
        means, shares = self.class_means.numpy(), self.class_shares.numpy()
        if not self.has_kinds:
            return Mixture(means, shares, np.arange(self.num_classes))
        labels = self.tree.label[self.tree.leaves]
        means, within = (
            each.numpy()[: len(labels)] for each in (self.kind_means, self.kind_shares)
        )
        return Mixture(means, within * shares[labels], labels)

    @property
    def distorts(self) -> bool:
        return bool(self.shift or self.warp or self.flip or self.turn)

    @property
    def accepts(self) -> InputSpec:
        name = type(self.likelihood).__name__.lower()
        support = (self.likelihood or Likelihood).support
        with tf.init_scope():
            dtype = _DTYPES[int(self.dtype_index.numpy())]
        value_range = checked_range(self.value_range)
        return InputSpec(self.row_shape, dtype, name, support, self.num_classes, value_range)

    def adapt(self, first: defaults.FirstRows) -> None:
        """Settle all that the user left unset. What is set already stays."""
        given = self.arguments
        for name, value in defaults.chosen_for(given, first).items():
            setattr(self, name, value)
        self.value_range = defaults.range_for(given, first)
        if self.encoder_input == EncoderInput():
            self.encoder_input = defaults.encoder_input_for(given["encoder"], self.value_range)
        if self.splits_from is None and not first.has_plain_tree and self.encoder != MAPS:
            self.splits_from = HEADS

    def build_for(self, shape: tuple[int, ...], dtype: str, leaves: int) -> None:
        """Fix the input's form, and make room for `leaves` if the tree isn't built yet."""
        if not self.built:
            self.max_leaves = self.max_leaves or leaves
            with self.distribute_strategy.scope():
                self.build((None, *shape))
        self.dtype_index.assign(_DTYPES.index(dtype))

    def build(self, input_shape: tf.TensorShape) -> None:
        self.row_shape = shape = tuple(input_shape[1:])
        self.adapt(defaults.FirstRows(shape=shape))
        networks = self.encoder, self.decoder
        self._network_names = tuple(
            given if isinstance(given, str) else name
            for given, name in zip(networks, self._network_names, strict=True)
        )
        if self.distorts and len(shape) not in (2, 3):
            raise InputError(f"shift, warp and flip need images, but each input has shape {shape}.")
        if self.turn and shape[0] != shape[1]:
            raise InputError(f"Only square images can be turned, and these have shape {shape}.")
        if not self.likelihood.built:
            self.likelihood.build((None, math.prod(shape)))
        outputs, seeds = self.likelihood.num_outputs, np.random.default_rng(self.seed)
        make = LayerFactory(shape, outputs, self.width, self.dtype_policy, seeds, self.flip)
        if isinstance(self.encoder, str):
            self.encoder = keras.Sequential(NETWORKS[self.encoder][0](make), name="encoder")
        if isinstance(self.decoder, str):
            self.decoder = keras.Sequential(NETWORKS[self.decoder][1](make), name="decoder")
        self.feature_shape = output_shape(self.encoder, self.encoder_input.shape or shape)
        self.splits_from = self.splits_from or self._suited_splits()
        features = math.prod(self.feature_shape)
        if self.has_maps:
            features = self._build_maps(int(seeds.integers(2**31)))
        if self.splits_from == TOTALS:
            self.totals = ClassTotals(self.num_classes, int(seeds.integers(2**31)), name="totals")
            self.totals.build((None, features))
        if (given := math.prod(output_shape(self.decoder, (self.latent_dim,)))) != outputs:
            raise InputError(
                f"The decoder gives {given} numbers a row; inputs of shape {shape} need {outputs}."
            )
        initializer = keras.initializers.GlorotUniform(seed=int(seeds.integers(2**31)))
        self.heads = keras.layers.Dense(
            2 * self.latent_dim, kernel_initializer=initializer, dtype="float32", name="heads"
        )
        self.heads.build((None, features))
        self.ddt = DDT(self.num_classes, max_leaves=self.max_leaves, name="ddt")
        self.ddt.build((None, self.latent_dim))
        # Where classes have kinds, each leaf has a Gaussian and a share of its class. Otherwise
        # these are all 0.
        self.add_state("kind_means", np.zeros((self.ddt.max_leaves, self.latent_dim), np.float32))
        self.add_state("kind_shares", np.zeros(self.ddt.max_leaves, np.float32))

    def _suited_splits(self) -> str:
        if not self.has_own_encoder:
            return MAPS if self._network_names[0] == MAPS else HEADS
        if self.latent_dim < self.num_classes or (self.max_leaves or 0) > self.num_classes:
            return HEADS
        is_grid = len(self.feature_shape) == 3 and math.prod(self.feature_shape[:2]) > 1
        return MAPS if is_grid and is_image_shape(self.row_shape or ()) else TOTALS

    def _build_maps(self, seed: int) -> int:
        """Add the evidence maps, and return how many numbers the code's other dimensions read."""
        if self.latent_dim < self.num_classes:
            raise InputError(
                f"Evidence maps need a latent_dim of at least {self.num_classes}, the number of "
                f"classes; got {self.latent_dim}."
            )
        self.evidence = EvidenceMaps(self.num_classes, seed, name="evidence")
        if self.has_own_encoder:  # Its maps are refitted between epochs, as its totals would be.
            self.evidence.maps = ShiftedDense(
                self.num_classes, self.evidence.maps.kernel_initializer
            )
        self.evidence.build((1, *self.feature_shape))
        return _thumbnails(tf.zeros((1, *(self.row_shape or ())))).shape[1]

    def call(self, x: tf.Tensor) -> tf.Tensor:
        # The check is skipped in a graph, since `export` has Keras trace every model on float32,
        # whatever it takes.
        if tf.executing_eagerly():
            self.accepts.check_form(tuple(x.shape[1:]), x.dtype.name)
        return self.probabilities(*self.posterior(self.scaled(x)))

    def compute_output_shape(self, input_shape: tf.TensorShape) -> tuple[int | None, int]:
        return (input_shape[0], self.num_classes)

    def scaled(self, x: tf.Tensor | np.ndarray) -> tf.Tensor:
        """Return the input in float32. Pixels then run from 0 to 1."""
        x = tf.convert_to_tensor(x)
        ends = defaults.EIGHT_BIT if x.dtype == tf.uint8 else self.value_range
        x = tf.cast(x, tf.float32)
        if ends is None:
            return x
        low, high = ends
        return (x - low if low else x) / (high - low)

    def features(self, x: tf.Tensor, *, training: bool = False) -> tf.Tensor:
        """Return the encoder's output for a scaled input."""
        if isinstance(self.likelihood, ScaledGaussian) and not self.has_own_encoder:
            x = tf.reshape(self.likelihood.standardised(self.flat(x)), [-1, *x.shape[1:]])
        return self.feature_memory(
            lambda rows: features_of(self.encoder, self.encoder_input(rows), training=training), x
        )

    @staticmethod
    def flat(x: tf.Tensor) -> tf.Tensor:
        return tf.reshape(x, [-1, math.prod(x.shape[1:])])

    def posterior(
        self, x: tf.Tensor, keys: tf.Tensor | None = None, dims: np.ndarray | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the mean and scale of the code z given the scaled input x, in all or some `dims`.

        Passing noise `keys` means training. In a model of format 2, stored scorecards give the
        first dimensions, with scale 1.
        """
        if self.scorecards is None:
            return self.network(x, keys, dims)
        mean = probit_of_odds(self.scorecards(self.flat(x)))
        both = mean, tf.ones_like(mean)
        if dims is None or dims.max() >= self.card_count:  # Otherwise the network needn't run.
            rest = (each[:, self.card_count :] for each in self.network(x, keys))
            both = tuple(tf.concat(pair, axis=1) for pair in zip(both, rest, strict=True))
        return both if dims is None else tuple(tf.gather(each, dims, axis=1) for each in both)

    def network(
        self, x: tf.Tensor, keys: tf.Tensor | None = None, dims: np.ndarray | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        if keys is not None:
            x = dropout(x, self.dropout, keys, Stream.INPUT_DROPOUT)
        features = self.features(x, training=keys is not None)
        if keys is not None:
            features = dropout(features, self.feature_dropout, keys, Stream.FEATURE_DROPOUT)
        if self.has_maps:
            return self._mean_and_scale_in(self._with_maps(x, features, keys is not None), dims)
        return self.posterior_of(self.flat(features), dims, training=keys is not None)

    def posterior_of(
        self, features: tf.Tensor, dims: np.ndarray | None = None, *, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the mean and scale for flat features. Totals replace the heads' first outputs."""
        both = self.heads(features)
        if self.splits_from == TOTALS:
            spare = [(0, self.latent_dim - self.num_classes + 1)]
            values = tf.pad(self.totals(features, training=training), [(0, 0), *spare])
            own = tf.concat([values, tf.zeros_like(values) + _raw_scale(1.0)], axis=1)
            is_own = tf.tile(tf.pad(self.totals.in_use, spare), [2])
            both = is_own * own + (1 - is_own) * both
        return self._mean_and_scale_in(both, dims)

    def _mean_and_scale_in(
        self, both: tf.Tensor, dims: np.ndarray | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        if dims is not None:
            both = tf.gather(both, np.r_[dims, self.latent_dim + dims], axis=1)
        mean, raw_scale = tf.split(both, 2, axis=1)
        return mean, tf.nn.softplus(raw_scale) + _MIN_SCALE

    def _with_maps(self, x: tf.Tensor, features: tf.Tensor, training: bool) -> tf.Tensor:
        """Return what the heads would, with the splits' values as the first dimensions.

        The others read a thumbnail, so that rebuilding the image doesn't compete for the features.
        """
        values = self.evidence.split_values(self.evidence(features, training=training))
        raw_scale = tf.zeros_like(values) + _raw_scale(SCALE)
        halves = tf.split(self.heads(_thumbnails(x)), 2, axis=1)
        mean, scale = (half[:, self.num_classes - 1 :] for half in halves)
        return tf.concat([values, mean, raw_scale, scale], axis=1)

    def cell_points(self, x: tf.Tensor) -> tf.Tensor:
        """Return the evidence maps of scaled images: points, as (rows, height, width, classes)."""
        return self.evidence(self.features(x))

    def decoder_outputs(self, codes: tf.Tensor, *, training: bool = False) -> tf.Tensor:
        """Return the likelihood's parameters for each code, as a flat row."""
        outputs = tf.cast(self.flat(self.decoder(codes, training=training)), tf.float32)
        if self.likelihood.support == (0, 1) and ends_in_sigmoid(self.decoder):
            outputs = tf.clip_by_value(outputs, 1e-7, 1 - 1e-7)
            return tf.math.log(outputs) - tf.math.log1p(-outputs)
        return outputs

    def expected_input(self, outputs: tf.Tensor) -> tf.Tensor:
        return tf.reshape(self.likelihood.mean(outputs), [-1, *(self.row_shape or ())])

    def probabilities(self, mean: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
        return self.calibrated(self.ddt(mean, scale), self.ddt.classify(mean))

    def calibrated_logits(self, log_integral: tf.Tensor) -> tf.Tensor:
        sharpness, power = tf.unstack(self.calibration.value)
        return -sharpness * tf.maximum(-log_integral, SURPRISE_FLOOR) ** power

    def calibrated(self, integral: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """Return calibrated probabilities, as `Head.probabilities` does in NumPy.

        `labels` are the leaves' classes before any cut-off.
        """
        values = tf.nn.softmax(self.calibrated_logits(floored_log(integral)))
        at_leaf = tf.one_hot(labels, self.num_classes)
        if self.cutoff and self.cutoff.swaps:
            is_ahead = tf.gather(at_leaf, tf.argmax(values, axis=1), batch_dims=1) > 0
            values = tf.where(is_ahead[:, None], values, values[:, ::-1])
        own = tf.reduce_sum(values * at_leaf, axis=1, keepdims=True)
        others = tf.math.top_k(values * (1 - at_leaf), self.num_classes - 1).values
        sizes = np.arange(2, self.num_classes + 1, dtype=np.float32)
        means = (own + tf.cumsum(others, axis=1)) / sizes
        top = tf.maximum(own, tf.reduce_max(means, axis=1, keepdims=True))
        # The others stay strictly below the top, so that `argmax` can't break a tie the other way.
        return tf.where(at_leaf > 0, top, tf.minimum(values, top * (1 - 1e-6)))

    def get_config(self) -> dict[str, Any]:
        config = values_of(self, *SETTINGS_GROUPS)
        for name in ("num_classes", "max_leaves", "seed", "name", "trainable", *_NOTED):
            config[name] = getattr(self, name)
        for name in ("class_names", "value_range", "sight", "class_weights"):
            config[name] = getattr(self, name) and list(getattr(self, name))
        config["encoder_input"] = asdict(self.encoder_input)
        config["dtype"] = keras.dtype_policies.serialize(self.dtype_policy)
        for role, named in zip(_LAYERS, (*self._network_names, None), strict=True):
            config[role] = named or keras.saving.serialize_keras_object(getattr(self, role))
        if self.scorecards is not None:
            config["scorecards"] = self.scorecards.get_config()
        if self.flow is not None:
            config["flow"] = self.flow.get_config()
        if self.cutoff is not None:
            config["cutoff"] = asdict(self.cutoff)
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        layers = {role: keras.saving.deserialize_keras_object(config[role]) for role in _LAYERS}
        options = {**config, **layers}
        tables = options.pop("scorecards", None)
        cutoff = options.pop("cutoff", None)
        flow = options.pop("flow", None)
        noted = {name: options.pop(name, before) for name, before in _NOTED.items()}
        encoder_input = keras.saving.deserialize_keras_object(options.pop("encoder_input", {}))
        model = cls(**options)
        for name, value in noted.items():
            setattr(model, name, tuple(value) if isinstance(value, list) else value)
        model.encoder_input = EncoderInput.from_config(encoder_input)
        model.set_flow(flow and Flow.from_config(flow))
        model.cutoff = cutoff and Cutoff(**cutoff)
        model.scorecards = tables and stored_layer(**tables)
        return model


def _raw_scale(scale: float) -> float:
    """Return the heads' output that stands for a posterior's `scale`."""
    return math.log(math.expm1(scale - _MIN_SCALE))


def _thumbnails(images: tf.Tensor) -> tf.Tensor:
    """Return flat, centred copies of about 8 by 8."""
    images = tf.reshape(images, [-1, *images.shape[1:3], math.prod(images.shape[3:])])
    window = [math.ceil(side / _THUMBNAIL_SIDE) for side in images.shape[1:3]]
    return BaseCVAE.flat(tf.nn.avg_pool2d(images, window, window, "SAME")) - 0.5


def floored_log(probabilities: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.maximum(probabilities, LEAST_MASS))
