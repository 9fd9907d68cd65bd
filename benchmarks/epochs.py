"""The contenders for an MNIST epoch at batch 256. Each runs in a process of its own.

A contender calls `turn()` before each epoch. That reports the last one's time, and then waits.
"""

import time
from collections.abc import Callable
from functools import partial
from itertools import count, pairwise
from typing import Any

import numpy as np

import tfcvae
from benchmarks.record import DATA, sized
from tfcvae._cli.process import keep_freed_memory

BATCH_SIZE, ENDLESS = 256, 1000
ENCODER, DECODER = (784, 500, 500, 100), (50, 500, 500, 784)
# Each layer takes three products a step, but the first needs no gradient for its input.
WEIGHTS = sum(a * b for sizes in (ENCODER, DECODER) for a, b in pairwise(sizes))
FLOPS = 60_000 * 2 * (3 * WEIGHTS - ENCODER[0] * ENCODER[1])

Turn = Callable[..., None]


def mnist() -> tuple[np.ndarray, np.ndarray]:
    rows = tfcvae.load_data(DATA / "mnist").train
    return rows.inputs.reshape(-1, 784), rows.labels.astype(int)


def floor(turn: Turn) -> None:
    """The epoch's products at the best rate that NumPy reaches on large matrices."""
    turn()
    while True:
        rates = []
        for side in sized((1024, 2048, 3072) * 3, (256,)):
            matrix, product = np.ones((2, side, side), np.float32)
            start = time.perf_counter()
            np.matmul(matrix, matrix, out=product)
            rates.append(2 * side**3 / (time.perf_counter() - start))
        turn(FLOPS / max(rates))


def _fit(model: Any, turn: Turn, *data: Any, **options: Any) -> None:
    import keras

    turns = keras.callbacks.LambdaCallback(on_epoch_begin=lambda *_: turn())
    model.fit(*data, epochs=ENDLESS, verbose=0, callbacks=[turns], **options)


def cvae(turn: Turn) -> None:
    keep_freed_memory()
    model = tfcvae.CVAE(10, swap_weight=0, seed=0)
    model.compile(optimizer="adam")
    _fit(model, turn, *mnist(), batch_size=BATCH_SIZE)


def keras_vae(turn: Turn, *, like_ours: bool) -> None:
    """As stock Keras runs it, or with our XLA, noise and allocator.

    Both take our batches, since tf.data's autotuning would stall in the waits between turns.
    """
    import keras
    import tensorflow as tf

    from tfcvae._cvae.model.gaussians import draw
    from tfcvae._cvae.model.noise import Stream, row_keys, uniform
    from tfcvae._cvae.training.feeding import Arrays

    def network(sizes: tuple[int, ...]) -> keras.Model:
        hidden = [keras.layers.Dense(size, "gelu") for size in sizes[1:-1]]
        return keras.Sequential([keras.Input(sizes[:1]), *hidden, keras.layers.Dense(sizes[-1])])

    class VAE(keras.Model):
        def __init__(self) -> None:
            super().__init__()
            self.encoder, self.decoder = network(ENCODER), network(DECODER)

        def call(self, pixels: tf.Tensor) -> tf.Tensor:
            x = tf.cast(pixels, tf.float32) / 255
            mean, raw = tf.split(self.encoder(x), 2, axis=1)
            scale = tf.nn.softplus(raw) + 1e-3
            if like_ours:
                keys = row_keys(0, self.optimizer.iterations.value, tf.range(tf.shape(x)[0]))
                codes = draw(mean, scale, uniform(keys, Stream.CODE, DECODER[0]))
            else:
                codes = mean + scale * tf.random.normal(tf.shape(mean))
            misfit = tf.nn.sigmoid_cross_entropy_with_logits(x, self.decoder(codes))
            kl = (mean**2 + scale**2 - 1) / 2 - tf.math.log(scale)
            return tf.reduce_sum(misfit, axis=1) + tf.reduce_sum(kl, axis=1)

    model, (x, y), passes = VAE(), mnist(), count()
    model.compile("adam", lambda _, loss: loss, jit_compile=like_ours or "auto")
    if like_ours:
        keep_freed_memory()
    arrays = Arrays(x, y, y, np.ones(len(y), np.float32))
    _fit(model, turn, arrays.for_training(BATCH_SIZE, lambda: next(passes)), shuffle=False)


def torch_vae(turn: Turn, *, compiled: bool) -> None:
    """With the fused Adam, and all rows already in one tensor."""
    import torch
    from torch import nn

    def network(sizes: tuple[int, ...]) -> nn.Module:
        layers = [each for pair in pairwise(sizes) for each in (nn.Linear(*pair), nn.GELU())]
        return nn.Sequential(*layers[:-1])

    encoder, decoder, pixels = network(ENCODER), network(DECODER), torch.tensor(mnist()[0])
    optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], fused=True)

    def loss(batch: torch.Tensor) -> torch.Tensor:
        x = batch / 255
        mean, raw = encoder(x).chunk(2, dim=1)
        scale = nn.functional.softplus(raw) + 1e-3
        logits = decoder(mean + scale * torch.randn_like(mean))
        misfit = nn.functional.binary_cross_entropy_with_logits(logits, x, reduction="sum")
        return (misfit + ((mean**2 + scale**2 - 1) / 2 - scale.log()).sum()) / len(x)

    step = torch.compile(loss) if compiled else loss
    while True:
        turn()
        order = torch.randperm(len(pixels))
        for rows in torch.cat([order, order[: -len(order) % BATCH_SIZE]]).split(BATCH_SIZE):
            optimizer.zero_grad()
            step(pixels[rows]).backward()
            optimizer.step()


CONTENDERS: dict[str, Callable[[Turn], None]] = {
    "floor": floor,
    "cvae": cvae,
    "plain VAE, compiled as ours": partial(keras_vae, like_ours=True),
    "plain VAE, stock Keras": partial(keras_vae, like_ours=False),
    "plain VAE, PyTorch": partial(torch_vae, compiled=False),
    "plain VAE, torch.compile": partial(torch_vae, compiled=True),
}


def contend(name: str, pipe: Any) -> None:
    started = time.perf_counter()

    def turn(seconds: float | None = None) -> None:
        nonlocal started
        pipe.send(seconds or time.perf_counter() - started)
        pipe.recv()
        started = time.perf_counter()

    CONTENDERS[name](turn)
