"""Classifiers' answers, with a truth that is known because the population is."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from tfcvae._losses import LOSSES
from tfcvae._validate.amounts.scores import AmountOutcomes
from tfcvae._validate.scores import Outcomes


def answers(rows, seed=0, *, classes=2, signal=2.0, prior=0.0, sharpness=1.0, group_size=1):
    """Labels fall as the probabilities say, unless `sharpness` makes those too sure or unsure.

    `prior` makes the first class commoner. The rows of a group are all but copies.
    """
    random, units = np.random.default_rng(seed), rows // group_size

    def shared(draw):
        own = 0.3 * (group_size > 1) * random.normal(size=(rows, classes))
        return np.repeat(draw(size=(units, classes)), group_size, axis=0) + own

    logits = signal * shared(random.normal) + prior * np.eye(classes)[0]
    labels = (logits + shared(random.gumbel)).argmax(axis=1)
    probabilities = softmax(sharpness * logits, axis=1).astype(np.float32)
    groups = np.repeat(np.arange(units), group_size) if group_size > 1 else None
    return Outcomes(probabilities, probabilities.argmax(axis=1), labels, groups)


def rivals(rows, seed=0, *, classes=2, prior=0.0, blur=0.6, group_size=1, kept=1.0):
    """Two models of the same rows: the true one, and one with `blur` of noise in its logits.

    Rows of the first class are sampled at the rate `kept`, and weighted to make up for it.
    """
    drawn = round(rows / kept) if kept < 1 else rows
    first = answers(drawn, seed, classes=classes, signal=1, prior=prior, group_size=group_size)
    random = np.random.default_rng([seed, 1])
    noise = random.normal(size=(drawn // group_size, classes)).repeat(group_size, axis=0)
    blurred = softmax(np.log(first.probabilities) + blur * noise, axis=1).astype(np.float32)
    both = first, replace(first, probabilities=blurred, predicted=blurred.argmax(axis=1))
    if kept == 1:
        return both
    weights = np.where(first.labels == 0, 1 / kept, 1.0)
    chosen = np.flatnonzero(random.random(drawn) < 1 / weights)[:rows]
    return tuple(replace(each, weights=weights).take(chosen) for each in both)


def amount_rivals(rows, seed=0, *, loss="squared", blur=0.3):
    """The same for an amount, which is normal, or else a count over an exposure."""
    random = np.random.default_rng(seed)
    totals, noise = random.normal(size=(2, rows))
    if loss == "squared":
        exposure, means = np.ones(rows), (totals, totals + blur * noise)
        amounts = totals + random.normal(size=rows)
    else:
        exposure = random.uniform(0.1, 1, rows)
        means = [exposure * np.exp(totals / 2 - 1 + each) for each in (0, blur * noise)]
        amounts = random.poisson(means[0]).astype(float)
    return tuple(
        AmountOutcomes(LOSSES[loss], amounts, mean, mean - 1.6, mean + 1.6, exposure)
        for mean in means
    )
