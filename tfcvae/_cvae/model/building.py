"""Make the C+VAE's layers, once the form of its input is known."""

import math

import keras
import numpy as np
import tensorflow as tf

from tfcvae._cvae.encoders.calling import EncoderInput, output_shape
from tfcvae._cvae.encoders.evidence import EvidenceMaps
from tfcvae._cvae.encoders.networks import NETWORKS, LayerFactory
from tfcvae._cvae.encoders.totals import ClassTotals, ShiftedDense
from tfcvae._cvae.model import defaults
from tfcvae._cvae.model.ddt import DDT
from tfcvae._cvae.model.inputs import is_image_shape
from tfcvae._cvae.model.state import DTYPES, HEADS, TOTALS, CVAEState
from tfcvae._errors import InputError
from tfcvae._settings.model import MAPS

_THUMBNAIL_SIDE = 8


class BuildingCVAE(CVAEState):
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
        self.dtype_index.assign(DTYPES.index(dtype))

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
        return thumbnails(tf.zeros((1, *(self.row_shape or ())))).shape[1]


def thumbnails(images: tf.Tensor) -> tf.Tensor:
    """Return flat, centred copies of about 8 by 8."""
    images = tf.reshape(images, [-1, *images.shape[1:3], math.prod(images.shape[3:])])
    window = [math.ceil(side / _THUMBNAIL_SIDE) for side in images.shape[1:3]]
    pooled = tf.nn.avg_pool2d(images, window, window, "SAME")
    return tf.reshape(pooled, [-1, math.prod(pooled.shape[1:])]) - 0.5
