import numpy as np
import pytest
from scipy.special import log_ndtr, softmax

from tfcvae._model.trees.calibration import fit_calibration


def calibrated(logs, sharpness, power):
    return softmax(-sharpness * (-logs) ** power, axis=1)


def test_the_map_that_made_the_labels_is_recovered():
    random = np.random.default_rng(0)
    margins = random.normal(0, 4, 20_000)
    logs = log_ndtr(np.stack([-margins, margins], axis=1))
    labels = (random.random(20_000) < calibrated(logs, 0.8, 0.5)[:, 1]).astype(int)
    assert fit_calibration(logs, labels, np.ones(20_000)) == pytest.approx((0.8, 0.5), abs=0.05)


def test_a_few_right_answers_do_not_prove_certainty():
    logs = log_ndtr(np.tile([[5.0, -5.0]], (10, 1)))
    confidence = calibrated(logs, *fit_calibration(logs, np.zeros(10, int), np.ones(10)))[0, 0]
    assert 0.9 < confidence < 0.9995
