"""The differences between two models on the same rows, and the scores of a model document."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from tests.validate.simulated import amount_rivals, answers, rivals
from tfcvae._validate.amounts.paired import paired_amount_scores
from tfcvae._validate.paired import crossings, paired_scores


def by_name(scores):
    return {score.name: score for score in scores}


@pytest.mark.parametrize(
    ("draw", "paired"), [(rivals, paired_scores), (amount_rivals, paired_amount_scores)]
)
def test_intervals_cover_the_true_difference_in_nine_tenths_of_200_test_sets(draw, paired):
    first, second = (each.point_scores() for each in draw(200_000, 1_000))
    found = [by_name(paired(*draw(150, seed))) for seed in range(200)]
    for name in found[0]:
        low, high = np.transpose([each[name].interval for each in found])
        truth = second[name] - first[name]
        assert np.mean((low <= truth) & (truth <= high)) >= 0.9, name


def test_pairing_finds_a_difference_that_each_models_own_interval_hides():
    first, second = rivals(2_000, blur=0.3)
    auc = by_name(paired_scores(first, second))["auc"]
    assert auc.better == "first" and first.auc.interval()[0] < auc.second
    assert by_name(paired_scores(second, first))["auc"].better == "second"
    draws = np.random.default_rng(0).integers(2_000, size=(200, 2_000))
    slow = [second.take(rows).auc.value - first.take(rows).auc.value for rows in draws]
    assert auc.interval == pytest.approx(np.quantile(slow, [0.025, 0.975]), abs=0.002)


def test_rows_of_a_group_count_for_less():
    grouped = rivals(2_000, group_size=20)
    wide, narrow = (
        by_name(paired_scores(*(replace(each, groups=groups) for each in grouped)))
        for groups in (grouped[0].groups, None)
    )
    assert all(sum(wide[name].reach) > 1.5 * sum(narrow[name].reach) for name in wide)


def test_weights_count_as_copies_in_scores_swaps_and_bands():
    both, weights = rivals(600), np.random.default_rng(0).integers(1, 5, 600)
    weighted = [replace(each, weights=weights / 7) for each in both]
    copied = [each.take(np.arange(600).repeat(weights)) for each in both]
    for ours, theirs in zip(paired_scores(*weighted), paired_scores(*copied), strict=True):
        assert (ours.first, ours.second) == pytest.approx((theirs.first, theirs.second))
        assert sum(ours.reach) > sum(theirs.reach)
    for find, keys in (
        (lambda pair: crossings(*pair, "ab"), ("share", "rate")),
        (lambda pair: pair[0].scores()["bands"], ("share", "expected", "observed")),
    ):
        ours, theirs = ([[e[key] for key in keys] for e in find(p)] for p in (weighted, copied))
        np.testing.assert_allclose(ours, theirs)


def test_models_that_agree_on_every_class_still_leave_the_error_in_doubt():
    first = answers(100)
    second = replace(first, probabilities=0.9 * first.probabilities + 0.05)
    low, high = by_name(paired_scores(first, second))["error"].interval
    assert low < -0.02 < 0.02 < high


@pytest.mark.parametrize("positive", [0, 1])
def test_gini_ks_and_bands_are_as_scipy_and_a_sort_give_them(positive):
    found = replace(answers(1_000), positive=positive)
    chances, is_positive = found.probabilities[:, positive], found.labels == positive
    scores = found.scores()
    assert scores["gini"] == pytest.approx(2 * roc_auc_score(is_positive, chances) - 1)
    assert scores["ks"] == pytest.approx(
        stats.ks_2samp(chances[is_positive], chances[~is_positive]).statistic
    )
    for band, rows in zip(scores["bands"], np.split(np.argsort(chances), 10), strict=True):
        assert band["rows"] == 100 and band["observed"] == pytest.approx(is_positive[rows].mean())
        assert band["expected"] == pytest.approx(chances[rows].mean())


def test_equal_scores_share_a_band():
    found = answers(1_000)
    bands = replace(found, probabilities=(2 * found.probabilities).round() / 2).scores()["bands"]
    assert [band["probabilities"] for band in bands] == [[0, 0], [0.5, 0.5], [1, 1]]
