"""Wrap a frozen KerasHub backbone as a model from 8-bit images to standardised features."""

import hashlib
import math
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import keras
import keras_hub
import numpy as np
import tensorflow as tf
from keras_hub.src.utils.preset_utils import check_file_exists, load_json
from numpy.typing import ArrayLike

from tfcvae._errors import InputError, notice
from tfcvae._keras.graphs import Graphs
from tfcvae._keras.state import NamedState
from tfcvae._pretrained.sentences.files import HUB, hub_address

# Smaller images are enlarged to this, since the backbones learned from large ones.
_LEAST_SIDE = 154
# These are ImageNet's, and serve presets that don't say how they scale pixels.
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_PREPROCESSOR = "preprocessor_config.json"
_FILES_OF_A_PRESET = ["*.json", "model*.safetensors", "model*.h5"]
_IN_USE: WeakValueDictionary[tuple[str, int], keras.Model] = WeakValueDictionary()


@keras.saving.register_keras_serializable(package="tfcvae")
class Pretrained(NamedState, keras.Model):
    """The features are the mean over the backbone's patches, after its class token if it has one.

    It shows `network` square images of `side` pixels, each as `pixel * scale + offset`.
    """

    def __init__(
        self, network: keras.Model, side: int, scale: ArrayLike, offset: ArrayLike, **kwargs: object
    ) -> None:
        super().__init__(**kwargs)
        self.network, self.side = network, side
        self.pixel_scale, self.pixel_offset = (np.array(v, np.float32) for v in (scale, offset))
        self.as_graph = Graphs()
        token, patches = self.tokens(tf.zeros((1, side, side, 3), tf.uint8))
        size = token.shape[-1] + patches.shape[-1]
        self.add_state("mean_patches", np.zeros(patches.shape[1:], np.float32))
        self.add_state("centre", np.zeros(size, np.float32))
        self.add_state("spread", np.ones(size, np.float32))
        self.built = True

    @classmethod
    def from_preset(cls, preset: str, image_shape: tuple[int, ...]) -> "Pretrained":
        side = max(*image_shape[:2], _LEAST_SIDE)
        try:
            source = _at_its_revision(preset)
            return cls(_network_of(preset, source, side), side, *_pixel_scaling(source))
        except tf.errors.ResourceExhaustedError:
            raise
        except Exception as error:  # Each hub and each converter fails in its own way.
            raise InputError(
                f"--encoder {preset} can't be loaded as a KerasHub backbone for images of "
                f"{side}×{side} pixels. Some take one size only, often --image-size 224. "
                f"The cause: {error}"
            ) from error

    def tokens(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the class token and the patches.

        Their shapes are (rows, 0 or channels) and (rows, side, side, channels).
        """
        pixels = tf.image.resize(images, (self.side, self.side), "bicubic") * tf.ones(3)
        given = pixels * self.pixel_scale + self.pixel_offset
        outputs = self.network(keras.tree.map_structure(lambda _: given, self.network.input))
        if outputs.shape.rank == 4:
            return outputs[:, 0, 0, :0], outputs
        count, channels = outputs.shape[1:]
        side = math.isqrt(count)
        patches = tf.reshape(outputs[:, -(side**2) :], [-1, side, side, channels])
        return outputs[:, 0, : channels * (count > side**2)], patches

    @staticmethod
    def pooled(token: tf.Tensor, patches: tf.Tensor) -> tf.Tensor:
        return tf.concat([token, tf.reduce_mean(patches, axis=(1, 2))], axis=1)

    def features(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the pooled features, and the patches at the precision that is kept on disk."""
        token, patches = self.tokens(images)
        within = tf.clip_by_value(patches, tf.float16.min, tf.float16.max)
        return self.pooled(token, patches), tf.cast(within, tf.float16)

    def standardised(self, pooled: tf.Tensor) -> tf.Tensor:
        return (pooled - self.centre) / self.spread

    def call(self, images: tf.Tensor) -> tf.Tensor:
        return self.standardised(self.pooled(*self.tokens(images)))

    def fingerprint(self) -> str:
        """Hash all that `features` depends on."""
        scaling = self.side, self.pixel_scale.tolist(), self.pixel_offset.tolist()
        digest = hashlib.sha256(repr((type(self.network).__name__, *scaling)).encode())
        # The hashes are sorted, since a preset and its saved copy may order their weights
        # differently.
        weights = (each.numpy().tobytes() for each in self.network.weights)
        for each in sorted(hashlib.sha256(values).digest() for values in weights):
            digest.update(each)
        return digest.hexdigest()[:32]

    def get_config(self) -> dict[str, object]:
        return {
            "network": keras.saving.serialize_keras_object(self.network),
            "side": self.side,
            "scale": self.pixel_scale.tolist(),
            "offset": self.pixel_offset.tolist(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Pretrained":
        return cls(
            **{**config, "network": keras.saving.deserialize_keras_object(config["network"])}
        )


def _at_its_revision(preset: str) -> str:
    """KerasHub knows no `@REVISION`, so it is given a folder that holds that revision's files."""
    repository, revision = hub_address(preset) if preset.startswith(HUB) else (preset, None)
    if revision is None:
        return preset
    from huggingface_hub import snapshot_download

    return snapshot_download(repository, revision=revision, allow_patterns=_FILES_OF_A_PRESET)


def _network_of(preset: str, source: str, side: int) -> keras.Model:
    """The folds of one job share a network. A folder is read anew, since it may have changed."""
    network = None if Path(preset).exists() else _IN_USE.get((preset, side))
    if network is None:
        network = keras_hub.models.Backbone.from_preset(source, image_shape=(side, side, 3))
        _IN_USE[preset, side] = network
    return network


def _pixel_scaling(preset: str) -> tuple[ArrayLike, ArrayLike]:
    """Return the pixels' scale and offset.

    KerasHub reads them for its own presets and timm's, but for few others.
    """
    if check_file_exists(preset, _PREPROCESSOR):
        config = load_json(preset, _PREPROCESSOR)
        factor = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1.0
        if not config.get("do_normalize", "image_mean" in config):
            return factor, 0.0
        if not (config.get("image_mean") is not None and config.get("image_std")):
            raise ValueError(f"{_PREPROCESSOR} normalises, but lacks image_mean or image_std.")
        mean, deviation = np.array(config["image_mean"]), np.array(config["image_std"])
        return factor / deviation, -mean / deviation
    try:
        converter = keras_hub.layers.ImageConverter.from_preset(preset)
    except (FileNotFoundError, ValueError):
        converter = None
    if converter is None:
        notice(f"{preset} has no {_PREPROCESSOR}, so its pixels are scaled as ImageNet's are.")
        return 1 / 255 / _DEVIATION, -_MEAN / _DEVIATION
    return converter.scale or 1.0, converter.offset or 0.0
