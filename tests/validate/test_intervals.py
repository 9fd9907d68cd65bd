from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from tests.validate.simulated import answers
from tfcvae._validate.intervals import mean_interval, share_interval
from tfcvae._validate.scores import Outcomes


@pytest.mark.parametrize(("hits", "total"), [(0, 12), (3, 40), (500, 1000), (7, 7)])
def test_a_shares_interval_is_wilsons(hits, total):
    expected = stats.binomtest(hits, total).proportion_ci(method="wilson")
    assert share_interval(hits, total) == pytest.approx(expected, abs=1e-12)


def test_the_aucs_interval_agrees_with_the_bootstrap():
    found = answers(600)
    truth, scores = found.labels, found.probabilities[:, 1]
    assert found.auc.value == pytest.approx(roc_auc_score(truth, scores))
    draws = np.random.default_rng(0).integers(600, size=(300, 600))
    slow = np.quantile([roc_auc_score(truth[i], scores[i]) for i in draws], [0.025, 0.975])
    assert found.auc.interval() == pytest.approx(slow, abs=0.008)


def test_a_skewed_means_interval_reaches_further_up():
    values = stats.lognorm(1.5).ppf((np.arange(200) + 0.5) / 200)
    low, high = mean_interval(values)
    assert high - values.mean() > 1.2 * (values.mean() - low) > 0


def test_rows_of_a_group_count_for_less():
    grouped = answers(2000, group_size=20)
    wide, narrow = (each.scores()["intervals"] for each in (grouped, replace(grouped, groups=None)))
    for name in ("error", "balanced_error", "auc", "log_loss"):
        assert np.ptp(wide[name]) > 2 * np.ptp(narrow[name]), name


@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1], [1, 0, 1, 1]])
@pytest.mark.parametrize("sure", [0.5, 1.0])
@pytest.mark.parametrize("grouped", [False, True])
def test_a_few_rows_still_get_finite_intervals_that_hold_the_score(labels, sure, grouped):
    labels = np.array(labels)
    probabilities = np.where(np.eye(2)[labels], sure, 1 - sure).astype(np.float32)
    groups = np.array([None, "a", "a", "b"], object)[: len(labels)] if grouped else None
    scores = Outcomes(probabilities, labels, labels, groups).scores()
    assert scores["intervals"]["error"][1] > 0.4
    for name, (low, high) in scores["intervals"].items():
        assert -(name == "gini") <= low <= scores[name] <= high < np.inf, name


@pytest.mark.parametrize("model", [{}, {"classes": 5, "sharpness": 2}])
def test_intervals_cover_the_truth(model):
    truth = answers(200_000, 1_000, **model).point_scores()
    found = [answers(200, seed, **model).scores()["intervals"] for seed in range(30)]
    for name in found[0]:
        assert np.mean([each[name][0] <= truth[name] <= each[name][1] for each in found]) >= 0.85
