"""Bring batch normalisation's moving statistics up to date before a refit."""

import keras
import numpy as np

from tfcvae._batches import RowArray, dense
from tfcvae._cvae.encoders.inspection import layers_of
from tfcvae._cvae.model.core import BaseCVAE

_BATCH_SIZE, _BATCHES = 64, 8
# Statistics are stale while their initial values still weigh this much.
_STALE = 1e-3


def settle_statistics(model: BaseCVAE, x: RowArray) -> None:
    """Measure the encoder's stale statistics anew, on some rows of `x`.

    At Keras's default momentum they are stale for 700 steps. A softmax head hardly minds, but the
    tree and the class means would be fitted to codes on another scale than training sees.
    """
    steps = int(model.optimizer.iterations.numpy())
    momenta = {
        layer: layer.momentum
        for layer in layers_of(model.encoder)
        if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable
    }
    if all(momentum**steps < _STALE for momentum in momenta.values()):
        return
    order = np.random.default_rng(model.seed).permutation(x.shape[0])
    batches = np.array_split(order, max(1, len(order) // _BATCH_SIZE))
    try:
        for done, rows in enumerate(batches[:_BATCHES]):
            for layer in momenta:
                layer.momentum = done / (done + 1)
            model.features(model.scaled(dense(x[np.sort(rows)])), training=True)
    finally:
        for layer, momentum in momenta.items():
            layer.momentum = momentum
