import keras
import pytest

import tfcvae
from tests.samples import bars


@pytest.fixture(scope="session")
def tiny():
    """Make a compiled tiny model. XLA is off unless asked for, since it compiles for seconds."""

    def make(classes=3, *, rate=0.01, compiling=None, **options):
        small = {"latent_dim": 4, "width": 24, "swap_weight": 0, "seed": 0}
        model = tfcvae.CVAE(classes, **{**small, **options})
        model.compile(keras.optimizers.Adam(rate), **(compiling or {"jit_compile": False}))
        return model

    return make


@pytest.fixture(scope="session")
def fitted(tiny):
    """Tests may read this model, but not change it."""
    model = tiny(gamma=100)
    model.fit(*bars(), epochs=12, validation_split=0.2, verbose=0)
    return model
