"""Set a model and its optimizer up for the rows that `fit` was given."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

import keras

from tfcvae._batches import RowArray
from tfcvae._cvae.encoders.inspection import convolves, is_fixed, sight_of
from tfcvae._cvae.model import defaults
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._cvae.model.inputs import InputSpec
from tfcvae._cvae.model.likelihoods import ScaledGaussian
from tfcvae._errors import notice
from tfcvae._keras.devices import has_gpu
from tfcvae._keras.graphs import Graphs

_CLIP_WITHOUT_TREE = 200.0


def gradient_clip(gamma: float, tree_loss: str) -> float | None:
    """One confident mistake can give the log loss a gradient that Adam takes epochs to forget."""
    return None if tree_loss == "error" else gamma + _CLIP_WITHOUT_TREE


def spec_for(model: BaseCVAE, first: defaults.FirstRows) -> InputSpec:
    """Return what a new model will accept once it has adapted, and refuse rows beyond that."""
    likelihood = defaults.likelihood_for(model.arguments, first)
    spec = replace(
        model.accepts,
        shape=first.shape,
        dtype=first.dtype,
        likelihood=type(likelihood).__name__.lower(),
        support=likelihood.support,
        value_range=defaults.range_for(model.arguments, first),
    )
    if first.dtype != "uint8":
        spec.check_extent(*first.extent)
    return spec


def start(model: BaseCVAE, first: defaults.FirstRows, x: RowArray, leaves: int) -> None:
    """Adapt a new model to its first rows, such as `x`, and build it with room for `leaves`."""
    with model.distribute_strategy.scope():
        model.adapt(first)
    model.build_for(first.shape, first.dtype, leaves)
    if isinstance(model.likelihood, ScaledGaussian):
        model.likelihood.adapt(x)
    measure_sight(model)


def measure_sight(model: BaseCVAE) -> None:
    """A cell's points are evidence from its own place only if the cell sees little else.

    Where cells see most of the image, the strongest few mean no more than the rest, and the mean of
    all is more accurate. So those maps are broad from the start.
    """
    if not (model.has_maps and model.has_own_encoder and model.row_shape):
        return
    height, width = model.sight = sight_of(model.features, model.row_shape)
    rows, columns = model.feature_shape[:2]
    is_wide = 2 * height * width > model.row_shape[0] * model.row_shape[1]
    model.evidence.is_broad.assign(float(is_wide))
    notice(
        f"The encoder gives a grid of {columns}×{rows} cells, so the model has evidence maps. A "
        f"cell sees up to {width}×{height} of the {model.row_shape[1]}×{model.row_shape[0]} pixels"
        f"{', so its points may be for something that lies elsewhere' * is_wide}."
    )


def set_up_step(model: BaseCVAE) -> None:
    """Clip the gradient unless the optimizer does, and settle `jit_compile="auto"`."""
    # Under float16, Keras wraps the optimizer in one that scales the loss.
    is_wrapped = isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer)
    optimizer = model.optimizer.inner_optimizer if is_wrapped else model.optimizer
    if not (optimizer.clipnorm or optimizer.clipvalue or optimizer.global_clipnorm):
        optimizer.global_clipnorm = gradient_clip(model.gamma, model.tree_loss)
    if model.chooses_xla and model.jit_compile and not _suits_xla(model):
        model.jit_compile = False
    # Otherwise the optimizer's variables are made in a first trace of the step.
    if not model.optimizer.built:
        with model.distribute_strategy.scope():
            model.optimizer.build(model.trainable_variables)


def _suits_xla(model: BaseCVAE) -> bool:
    """On a CPU, XLA makes convolutions several times slower, and can't consult a memory."""
    is_slowed = model.has_maps or convolves(model.encoder) or convolves(model.decoder)
    return has_gpu() or not (is_slowed or is_fixed(model.encoder))


@contextlib.contextmanager
def remembering_features(model: BaseCVAE) -> Iterator[None]:
    """Encode each row once, where the encoder is frozen and is given the same rows again."""
    changes_rows = model.distorts or model.dropout or model.swap_weight
    is_alone = model.distribute_strategy.num_replicas_in_sync == 1
    if changes_rows or model.jit_compile or not (is_alone and is_fixed(model.encoder)):
        yield
        return
    model.feature_memory.open(model.feature_shape)
    _forget_graphs(model)
    try:
        yield
    finally:
        model.feature_memory.close()
        _forget_graphs(model)


def _forget_graphs(model: BaseCVAE) -> None:
    model.train_function = model.test_function = None
    model.as_graph = Graphs()
