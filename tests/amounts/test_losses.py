import numpy as np
import pytest
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

from tfcvae._data.options import LOSS_NAMES
from tfcvae._losses import LOSSES
from tfcvae._validate.amounts.checks import amount_checks
from tfcvae._validate.amounts.scores import AmountOutcomes

RANDOM = np.random.default_rng(0)
AMOUNTS, TOTALS = RANDOM.gamma(2, 1, 300), RANDOM.normal(0, 0.5, 300)


def outcomes_of(loss, amounts, predicted, reach=1.0, weights=None):
    ends = predicted - reach, predicted + reach
    return AmountOutcomes(loss, amounts, predicted, *ends, np.ones(len(amounts)), weights)


def test_the_flag_names_every_loss():
    assert tuple(LOSSES) == LOSS_NAMES


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_the_derivatives_and_the_deviance_are_those_of_the_loss(loss):
    below, here, above = (loss.of(AMOUNTS, TOTALS + step) for step in (-1e-4, 0, 1e-4))
    residual, curvature = loss.derivatives(AMOUNTS, TOTALS)
    np.testing.assert_allclose(residual, (below - above) / 2e-4, atol=1e-6)
    np.testing.assert_allclose(curvature, (below - 2 * here + above) / 1e-8, atol=1e-5)
    predicted = loss.link.amount(TOTALS)
    deviance = loss.deviance(AMOUNTS, predicted)
    perfect = loss.of(AMOUNTS, loss.link.total(AMOUNTS))
    np.testing.assert_allclose(deviance, 2 * (here - perfect), atol=1e-9)
    power = loss.variance_power
    assert deviance.mean() == pytest.approx(mean_tweedie_deviance(AMOUNTS, predicted, power=power))


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_weighted_scores_are_those_of_the_repeated_rows(loss):
    weights, predicted = RANDOM.integers(1, 5, 300), (AMOUNTS + np.exp(TOTALS)) / 2
    found = outcomes_of(loss, AMOUNTS, predicted, weights=weights / 7).point_scores()
    repeated = outcomes_of(loss, AMOUNTS.repeat(weights), predicted.repeat(weights)).point_scores()
    for key in ("rmse", "mae", "deviance_explained", "coverage", "mean_prediction"):
        assert found[key] == pytest.approx(repeated[key])
    expected = d2_tweedie_score(
        AMOUNTS, predicted, sample_weight=weights, power=loss.variance_power
    )
    assert found["deviance_explained"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("slope", "shift", "reach", "verdicts"),
    [
        (1, 0, 1.645, ["pass", "pass"]),
        (1, 0, 0.8, ["pass", "fail"]),
        (1, 0.6, 2.5, ["pass", "fail"]),
        (0, 0, 3.7, ["fail", "pass"]),
    ],
)
def test_the_checks_find_no_skill_narrow_intervals_and_bias(slope, shift, reach, verdicts):
    signal, noise = np.random.default_rng(1).normal(size=(2, 3000))
    found = outcomes_of(LOSSES["squared"], 2 * signal + noise, 2 * slope * signal + shift, reach)
    assert [check.verdict for check in amount_checks(found)] == verdicts
