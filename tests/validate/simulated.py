"""Classifiers' answers, with a truth that is known because the population is."""

import numpy as np
from scipy.special import softmax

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
