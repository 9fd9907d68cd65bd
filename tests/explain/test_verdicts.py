import numpy as np

from tfcvae._explain.checks.verdicts import reason_check_of


def test_reasons_of_a_sure_model_pass_where_its_log_odds_fall():
    """Only one row's probability falls, but nearly every row's log odds do."""
    random = np.random.default_rng(0)
    before = np.r_[2, np.full(29, 14.0)]
    noise = random.normal(0, 0.5, (2, 30))
    found = reason_check_of(np.array([before, *(before - [[4], [0]] + noise)]))
    assert found.verdict == "pass" and 0.01 < found.top < 0.05


def test_reasons_that_do_no_more_than_others_seldom_pass():
    random = np.random.default_rng(0)
    before = random.uniform(0, 10, (200, 1, 30))
    tried = np.concatenate([before, before - random.exponential(size=(200, 2, 30))], axis=1)
    assert np.mean([reason_check_of(each).verdict != "fail" for each in tried]) < 0.08
