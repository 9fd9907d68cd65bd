import numpy as np
import pytest
import tensorflow as tf
from scipy import stats
from scipy.special import log_softmax, logsumexp

from tests.samples import bars
from tfcvae import CVAE
from tfcvae._cvae.model.augmentation import distort
from tfcvae._cvae.model.likelihoods import Mixed
from tfcvae._cvae.model.noise import Stream, dropout, row_keys, uniform
from tfcvae._cvae.model.objective import forward


def copy_of(model, **changes):
    copy = CVAE.from_config({**model.get_config(), **changes})
    copy.build((None, *model.row_shape))
    copy.set_weights(model.get_weights())
    return copy


def through(network, values):
    weights = network.get_weights()
    for layer, (kernel, bias) in enumerate(zip(weights[::2], weights[1::2], strict=True)):
        values = values @ kernel + bias
        values = values * stats.norm.cdf(values) if layer < 2 else values
    return values


def numpy_posterior(model, pixels):
    kernel, bias = model.heads.get_weights()
    mean, raw = np.split(through(model.encoder, pixels) @ kernel + bias, 2, axis=1)
    return mean, np.logaddexp(0, raw) + 1e-3


def bernoulli(pixels, logits):
    return -np.sum(pixels * np.logaddexp(0, -logits) + (1 - pixels) * np.logaddexp(0, logits), -1)


@pytest.mark.parametrize("kind", ["log", "error", "robust"])
def test_equation_4_agrees_with_numpy(fitted, kind):
    model = copy_of(fitted, tree_loss=kind)
    model.gamma, model.lam = 30, 0.7
    x, y = bars(50, seed=1)
    y[:10] = (y[:10] + 1) % 3
    pixels, tree = x.reshape(50, -1) / 255, model.tree
    mean, scale = numpy_posterior(model, pixels)
    noise = stats.norm.ppf(uniform(row_keys(0, 0, np.arange(50)), Stream.CODE, 4))
    reconstruction = -bernoulli(pixels, through(model.decoder, mean + scale * noise))
    gap = mean - model.class_means.numpy()[y]
    kl = np.sum((gap**2 + scale**2 - 1) / 2 - np.log(scale), axis=1)
    log_p = np.zeros(50)
    for row, label in enumerate(y):
        for node in tree.path(tree.leaves[tree.label[tree.leaves] == label][0])[1:]:
            split = tree.parent[node]
            side = stats.norm(mean[row, tree.dim[split]], scale[row, tree.dim[split]])
            log_p[row] += (side.logcdf if node == tree.left[split] else side.logsf)(
                tree.threshold[split]
            )
    losses = {"log": -log_p, "error": 1 - np.exp(log_p), "robust": 2 * np.sqrt(1 - log_p) - 2}
    misfit, drift = losses[kind], np.sum(mean**2, axis=1)
    expected = {"reconstruction": reconstruction, "kl": kl, "tree_loss": misfit, "drift": drift}
    expected["loss"] = reconstruction + kl + 30 * misfit + 0.7 * drift
    expected["accuracy"] = tree.predict(mean) == y
    logs = model.evaluate(x, y, return_dict=True, verbose=0)
    assert logs == pytest.approx({name: each.mean() for name, each in expected.items()}, rel=1e-4)
    np.testing.assert_allclose(model.elbo(x, y), -reconstruction - kl, rtol=1e-4)


def test_importance_sampling_agrees_with_sampling_the_prior(fitted):
    x, y = bars(4, seed=2)
    pixels, noise = x.reshape(4, 1, -1) / 255, np.random.default_rng(0).normal(size=(20_000, 4))
    by_class = np.transpose(
        [
            logsumexp(bernoulli(pixels, through(fitted.decoder, mean + noise)), axis=1)
            for mean in fitted.class_means.numpy()
        ]
    ) - np.log(20_000)
    mixed = logsumexp(by_class, b=fitted.class_shares.numpy(), axis=1)
    np.testing.assert_allclose(fitted.log_likelihood(x, samples=400), mixed, atol=0.4)
    given = fitted.log_likelihood(x, y, samples=400)
    np.testing.assert_allclose(given, by_class[np.arange(4), y], atol=0.4)


def test_only_the_decoder_learns_from_the_swap_loss(fitted):
    model, (x, y) = copy_of(fitted, swap_weight=1.0), bars(32)

    def swap_loss():
        return tf.reduce_sum(forward(model, x, y, row_keys(0, 0, np.arange(32)), training=True)[2])

    with tf.GradientTape() as tape:
        loss = swap_loss()
    bias = model.decoder.weights[-1]
    *others, slope = tape.gradient(loss, [*model.encoder.weights, *model.heads.weights, bias])
    assert all(each is None or not np.any(each) for each in others)
    step, start = 0.01 * slope / tf.norm(slope), bias.numpy()
    bias.assign(start + step)
    up = swap_loss()
    bias.assign(start - step)
    assert float(up - swap_loss()) / 0.02 == pytest.approx(np.linalg.norm(slope), rel=0.05)


def test_a_tables_likelihood_is_the_sum_of_its_columns():
    blocks = [("gaussian", 0, 1, 1), ("bernoulli", 1, 2, None), ("categorical", 3, 5, None)]
    likelihood = Mixed([*blocks, ("gaussian", 5, 6, None), ("categorical", 6, 9, None)])
    likelihood.build((None, 9))
    x = np.float32([[0.5, 0, 7, 1, 0, -1, 0, 0, 1], [9, 1, 7, 0, 1, 2, 0, 0, 0]])
    outputs = np.random.default_rng(0).normal(size=(2, 8)).astype(np.float32)
    numbers = stats.norm(outputs[:, :2], 0.1 + np.log(2)).logpdf(x[:, [0, 5]])
    expected = (
        numbers[:, 0] * [1, 0]
        + numbers[:, 1]
        + bernoulli(x[:, 1:2], outputs[:, 2:3])
        + np.sum(x[:, 3:5] * log_softmax(outputs[:, 3:5], axis=1), axis=1)
        + np.sum(x[:, 6:] * log_softmax(outputs[:, 5:], axis=1), axis=1)
    )
    np.testing.assert_allclose(likelihood.log_prob(x, outputs), expected, rtol=1e-5)
    mean = likelihood.mean(outputs).numpy()
    np.testing.assert_allclose(mean[:, [0, 5, 2]], np.c_[outputs[:, :2], [0, 0]])
    np.testing.assert_allclose(mean[:, 6:].sum(axis=1), 1, rtol=1e-6)


def test_noise_is_uniform_and_unrelated_across_rows_columns_steps_seeds_and_streams():
    def draws(seed=0, step=0, stream=Stream.CODE):
        return uniform(row_keys(seed, step, np.arange(400)), stream, 250).numpy()

    base = draws()
    assert stats.kstest(base.ravel(), "uniform").pvalue > 0.01
    shifted = np.roll(base, 1, axis=0), np.roll(base, 1, axis=1)
    for other in (*shifted, draws(step=1), draws(seed=1), draws(stream=Stream.WARP)):
        assert abs(np.corrcoef(base.ravel(), other.ravel())[0, 1]) < 0.012
    kept = dropout(tf.ones((400, 250)), 0.2, row_keys(0, 0, np.arange(400)), Stream.INPUT_DROPOUT)
    assert (np.mean(kept == 0), np.mean(kept)) == pytest.approx((0.2, 1), abs=0.01)


def dots(**changes):
    images, keys = np.zeros((200, 21, 21, 3), np.float32), row_keys(0, 0, np.arange(200))
    images[:, 10, 4] = 1
    none = {"shift": 0, "warp": 0, "flip": False}
    return distort(tf.constant(images), keys, **none | changes).numpy()[..., 0]


def test_a_flip_mirrors_half_of_the_images():
    flipped = dots(flip=True)
    assert np.array_equal(flipped[:, 10, 4] + flipped[:, 10, 16], np.ones(200))
    assert 70 < flipped[:, 10, 16].sum() < 130


def test_a_shift_moves_a_dot_by_whole_pixels():
    moved = dots(shift=0.1)
    assert set(np.unique(moved)) == {0, 1}
    assert set(moved.sum(axis=2).argmax(axis=1)) == {8, 9, 10, 11, 12}


def test_a_warp_moves_a_dot_in_proportion_to_its_distance_from_the_middle():
    assert set(dots(warp=0.15).sum(axis=2).argmax(axis=1)) == {9, 10, 11}
