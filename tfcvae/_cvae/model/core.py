"""The C+VAE's parts, and the tensor functions that join them."""

import math
import random
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfcvae._cvae.encoders.networks import NETWORKS, Blueprint
from tfcvae._cvae.graphs import Graphs
from tfcvae._cvae.model.ddt import DDT
from tfcvae._cvae.model.inputs import InputSpec
from tfcvae._cvae.model.likelihoods import LIKELIHOODS, Likelihood
from tfcvae._cvae.model.noise import Stream, dropout
from tfcvae._cvae.state import NamedState
from tfcvae._errors import InputError
from tfcvae._predictor.head import Head
from tfcvae._settings import model as defaults
from tfcvae._settings.checks import check_choice, check_count, check_number
from tfcvae._tree.axis import Tree
from tfcvae._tree.calibration import LEAST_MASS, SURPRISE_FLOOR, UNCALIBRATED
from tfcvae._tree.mixture import Mixture

_MIN_SCALE = 1e-3
_DTYPES = (None, "float32", "uint8")
_PARTS = ("encoder", "decoder", "likelihood")


class Core(NamedState, keras.Model):
    """`CVAE` without its training and its NumPy conveniences. `CVAE` documents the arguments."""

    def __init__(
        self,
        num_classes: int,
        *,
        latent_dim: int = defaults.LATENT_DIM,
        encoder: str | keras.Layer = "dense",
        decoder: str | keras.Layer | None = None,
        likelihood: str | Likelihood = "bernoulli",
        prior: str = defaults.PRIORS[0],
        gamma: float = defaults.GAMMA,
        lam: float = defaults.LAM,
        reconstruction_weight: float = 1.0,
        swap_weight: float = 0.0,
        tree_loss: str = defaults.TREE_LOSSES[0],
        width: int = defaults.WIDTH,
        dropout: float = 0.0,
        feature_dropout: float = 0.0,
        shift: float = 0.0,
        warp: float = 0.0,
        flip: bool = False,
        max_leaves: int | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        # Inputs are targets too, so mixed precision must not round them.
        super().__init__(**{**kwargs, "autocast": False})
        self.num_classes, self.latent_dim, self.width = num_classes, latent_dim, width
        self.prior, self.tree_loss, self.max_leaves = prior, tree_loss, max_leaves
        self.reconstruction_weight, self.swap_weight = reconstruction_weight, swap_weight
        self.dropout, self.feature_dropout = dropout, feature_dropout
        self.shift, self.warp, self.flip = shift, warp, flip
        self.seed = random.randrange(2**31) if seed is None else seed
        if decoder is None:
            decoder = encoder if isinstance(encoder, str) else "dense"
        if isinstance(likelihood, str):
            check_choice("likelihood", likelihood, LIKELIHOODS)
            likelihood = LIKELIHOODS[likelihood]()
        self.encoder: Any = encoder
        self.decoder: Any = decoder
        self.likelihood = likelihood
        self._network_names = tuple(n if isinstance(n, str) else None for n in (encoder, decoder))
        self._check_options()
        self.row_shape: tuple[int, ...] | None = None
        self.as_graph = Graphs()
        self.add_state("loss_factors", np.zeros(2))
        self.gamma, self.lam = gamma, lam
        self.add_state("class_means", np.zeros((num_classes, latent_dim), np.float32))
        self.add_state("class_shares", np.full(num_classes, 1 / num_classes, np.float32))
        self.add_state("calibration", np.array(UNCALIBRATED, np.float32))
        self.add_state("epochs_done", np.zeros((), np.int64))
        self.add_state("dtype_index", np.zeros((), np.int64))

    def _check_options(self) -> None:
        for name, least in (("num_classes", 2), ("latent_dim", 1), ("width", 1), ("seed", 0)):
            check_count(name, getattr(self, name), least=least)
            setattr(self, name, int(getattr(self, name)))
        for name in ("reconstruction_weight", "swap_weight"):
            check_number(name, getattr(self, name))
        for name in ("dropout", "feature_dropout", "shift", "warp"):
            check_number(name, getattr(self, name), below=1)
        check_choice("prior", self.prior, defaults.PRIORS)
        check_choice("tree_loss", self.tree_loss, defaults.TREE_LOSSES)
        for role, network in (("encoder", self.encoder), ("decoder", self.decoder)):
            if not isinstance(network, keras.Layer):
                check_choice(f"{role}, unless it is a Keras model,", network, NETWORKS)

    @property
    def gamma(self) -> float:
        """The tree loss's weight. Like `lam`, it can be set while the model trains."""
        return float(self.loss_factors.numpy()[0])

    @gamma.setter
    def gamma(self, value: float) -> None:
        check_number("gamma", value)
        self.loss_factors.assign(np.array([value, self.lam], float))

    @property
    def lam(self) -> float:
        return float(self.loss_factors.numpy()[1])

    @lam.setter
    def lam(self, value: float) -> None:
        check_number("lam", value)
        self.loss_factors.assign(np.array([self.gamma, value], float))

    @property
    def tree(self) -> Tree:
        return self.ddt.tree if self.built else Tree.single_leaf(self.num_classes)

    @property
    def head(self) -> Head:
        sharpness, power = self.calibration.numpy().tolist()
        return Head(self.tree, (sharpness, power))

    @property
    def has_kinds(self) -> bool:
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
        return bool(self.shift or self.warp or self.flip)

    @property
    def accepts(self) -> InputSpec:
        name, support = type(self.likelihood).__name__.lower(), self.likelihood.support
        with tf.init_scope():
            return InputSpec(self.row_shape, _DTYPES[int(self.dtype_index.numpy())], name, support)

    def adopt(self, shape: tuple[int, ...], dtype: str, leaves: int) -> None:
        """Fix the input's form, and make room for `leaves` if the tree isn't built yet."""
        if not self.built:
            self.max_leaves = self.max_leaves or leaves
            with self.distribute_strategy.scope():
                self.build((None, *shape))
        self.dtype_index.assign(_DTYPES.index(dtype))

    def build(self, input_shape: Any) -> None:
        self.row_shape = shape = tuple(input_shape[1:])
        if self.distorts and len(shape) not in (2, 3):
            raise InputError(f"shift, warp and flip need images, but each input has shape {shape}.")
        if not self.likelihood.built:
            self.likelihood.build((None, math.prod(shape)))
        outputs, seeds = self.likelihood.num_outputs, np.random.default_rng(self.seed)
        plan = Blueprint(shape, outputs, self.width, self.dtype_policy, seeds)
        if isinstance(self.encoder, str):
            self.encoder = keras.Sequential(NETWORKS[self.encoder][0](plan), name="encoder")
        if isinstance(self.decoder, str):
            self.decoder = keras.Sequential(NETWORKS[self.decoder][1](plan), name="decoder")
        features = _output_size(self.encoder, shape)
        if (given := _output_size(self.decoder, (self.latent_dim,))) != outputs:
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
        # Where classes have kinds, each leaf has a Gaussian and a share of its class. Else all 0.
        self.add_state("kind_means", np.zeros((self.ddt.max_leaves, self.latent_dim), np.float32))
        self.add_state("kind_shares", np.zeros(self.ddt.max_leaves, np.float32))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        # Not in a graph: `export` has Keras trace every model on float32, whatever it takes.
        if tf.executing_eagerly():
            self.accepts.check_form(tuple(x.shape[1:]), x.dtype.name)
        return self.probabilities(*self.posterior(self.scaled(x)))

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, int]:
        return (input_shape[0], self.num_classes)

    @staticmethod
    def scaled(x: Any) -> tf.Tensor:
        x = tf.convert_to_tensor(x)
        return tf.cast(x, tf.float32) / 255 if x.dtype == tf.uint8 else tf.cast(x, tf.float32)

    @staticmethod
    def flat(x: tf.Tensor) -> tf.Tensor:
        return tf.reshape(x, [-1, math.prod(x.shape[1:])])

    def posterior(
        self, x: tf.Tensor, keys: tf.Tensor | None = None, dims: np.ndarray | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The mean and scale of `q(z|x)` for scaled input, in all dimensions or in `dims`.

        With noise `keys`, it is training.
        """
        if keys is not None:
            x = dropout(x, self.dropout, keys, Stream.INPUT_DROPOUT)
        features = self.flat(self.encoder(x, training=keys is not None))
        if keys is not None:
            features = dropout(features, self.feature_dropout, keys, Stream.FEATURE_DROPOUT)
        both = self.heads(features)
        if dims is not None:
            both = tf.gather(both, np.r_[dims, self.latent_dim + dims], axis=1)
        mean, raw_scale = tf.split(both, 2, axis=1)
        return mean, tf.nn.softplus(raw_scale) + _MIN_SCALE

    def decoder_outputs(self, codes: tf.Tensor, *, training: bool = False) -> tf.Tensor:
        """The likelihood's parameters, flat."""
        outputs = tf.cast(self.flat(self.decoder(codes, training=training)), tf.float32)
        if self.likelihood.support == (0, 1) and _ends_in_sigmoid(self.decoder):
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
        """Probabilities whose largest is at `labels`, the classes of the leaves reached."""
        values = tf.nn.softmax(self.calibrated_logits(floored_log(integral)))
        at_leaf = tf.one_hot(labels, self.num_classes)
        at_top = tf.one_hot(tf.argmax(values, axis=1), self.num_classes)
        top = tf.reduce_max(values, axis=1, keepdims=True)
        own = tf.reduce_sum(values * at_leaf, axis=1, keepdims=True)
        # The others stay strictly below the top, so that `argmax` can't break a tie the other way.
        others = tf.minimum(tf.where(at_top > 0, own, values), top * (1 - 1e-6))
        return tf.where(at_leaf > 0, top, others)

    def get_config(self) -> dict[str, Any]:
        plain = (
            *("num_classes", "latent_dim", "prior", "gamma", "lam", "reconstruction_weight"),
            *("swap_weight", "tree_loss", "width", "dropout", "feature_dropout", "shift", "warp"),
            *("flip", "max_leaves", "seed", "name", "trainable"),
        )
        config = {name: getattr(self, name) for name in plain}
        config["dtype"] = keras.dtype_policies.serialize(self.dtype_policy)
        for part, name in zip(_PARTS, (*self._network_names, None), strict=True):
            config[part] = name or keras.saving.serialize_keras_object(getattr(self, part))
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        parts = {part: keras.saving.deserialize_keras_object(config[part]) for part in _PARTS}
        return cls(**{**config, **parts})


def floored_log(probabilities: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.maximum(probabilities, LEAST_MASS))


def _output_size(network: keras.Layer, shape: tuple[int, ...]) -> int:
    """How many numbers `network` gives for a row of `shape`. Builds it where it isn't built."""
    try:
        return math.prod(network(keras.Input(shape)).shape[1:])
    except (ValueError, AttributeError) as error:
        raise InputError(
            f"The network {network.name!r} must map rows of shape {shape} to one tensor: {error}"
        ) from error


def _ends_in_sigmoid(network: keras.Layer) -> bool:
    """Decoders written for other VAEs often give probabilities, where ours give logits."""
    if isinstance(network, keras.Model) and network.layers:
        reshaping = keras.layers.Reshape | keras.layers.Flatten | keras.layers.Cropping2D
        last = [layer for layer in network.layers if not isinstance(layer, reshaping)][-1:]
        return any(map(_ends_in_sigmoid, last))
    return getattr(network, "activation", None) is keras.activations.sigmoid
