"""Hold the C+VAE's arguments and state, and the config from which it is made again."""

import math
import random
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tfcvae._cvae.encoders.calling import EncoderInput
from tfcvae._cvae.encoders.memory import FeatureMemory
from tfcvae._cvae.encoders.networks import NETWORKS
from tfcvae._cvae.flow.model import Flow
from tfcvae._cvae.model import defaults
from tfcvae._cvae.model.inputs import InputSpec, checked_names, checked_range
from tfcvae._cvae.model.likelihoods import LIKELIHOODS, Likelihood
from tfcvae._cvae.model.stored_cards import stored_layer
from tfcvae._export.tensorflow.card_layer import CardLayer
from tfcvae._keras.graphs import Graphs
from tfcvae._keras.state import NamedState
from tfcvae._model.head import Head
from tfcvae._model.trees.axis import Tree
from tfcvae._model.trees.calibration import UNCALIBRATED
from tfcvae._model.trees.cutoff import Cutoff
from tfcvae._model.trees.mixture import Mixture
from tfcvae._settings.checks import check_choice, check_count
from tfcvae._settings.fields import check_values, values_of
from tfcvae._settings.model import MAPS, Augmentation, Network, Objective
from tfcvae._settings.training import Settings

DTYPES = (None, "float32", "uint8")
# The fields of these groups are the model's arguments.
SETTINGS_GROUPS = (Network, Objective, Augmentation)
_LAYERS = ("encoder", "decoder", "likelihood")
# The dimensions that the tree tests come from one of these, or from evidence `MAPS`.
HEADS, TOTALS = "heads", "totals"
# The config holds these attributes too. A config of release 0.2 or earlier gets these values.
_NOTED = {"splits_from": HEADS, "sight": None, "class_weights": None, "found_clusters": False}


class CVAEState(NamedState, keras.Model):
    """This is what a `CVAE` is given and what it remembers. `CVAE` documents the arguments."""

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
            dtype = DTYPES[int(self.dtype_index.numpy())]
        value_range = checked_range(self.value_range)
        return InputSpec(self.row_shape, dtype, name, support, self.num_classes, value_range)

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
