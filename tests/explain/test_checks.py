from dataclasses import replace

import numpy as np
import pytest

from tests import samples
from tfcvae._explain.checks import controls
from tfcvae._explain.checks import verdicts as checks
from tfcvae._explain.checks.checking import check_explanations
from tfcvae._explain.modalities import explainer_of
from tfcvae._explain.modalities.table import TableExplainer

INPUTS = {"risk": samples.risks, "table": samples.applications, "text": samples.messages}


def opened(request, name, rows=200):
    run = request.getfixturevalue(f"{name}_run")
    return explainer_of(run), run.read(INPUTS[name](rows, seed=3))


@pytest.mark.parametrize("name", INPUTS)
def test_true_reasons_pass_and_random_ones_fail(request, monkeypatch, name):
    explainer, rows = opened(request, name, 100)
    check = explainer.check_reasons(explainer.batch(rows)).as_check("")
    assert check.verdict == "pass" and check.control < check.interval[0] < check.value
    true_reasons = type(explainer).reasons

    def random_reasons(self, batch, count):
        found, random = true_reasons(self, batch, self.most_reasons), np.random.default_rng(1)
        order = np.argsort(np.isnan(found.weight) + random.random(found.weight.shape))[:, :count]
        picked = {
            key: np.take_along_axis(vars(found)[key], order, 1) for key in ("feature", "weight")
        }
        return replace(found, **picked)

    monkeypatch.setattr(type(explainer), "reasons", random_reasons)
    assert explainer.check_reasons(explainer.batch(rows)).verdict == "fail"


def test_the_checks_of_a_network_have_verdicts_and_a_search_that_finds_nothing_fails(
    request, monkeypatch
):
    explainer, rows = opened(request, "table")
    found = check_explanations(explainer, rows, effort=0.1).checks
    assert [(each.name, each.verdict) for each in found] == [
        (name, "pass") for name in ("reasons", "counterfactuals", "splits")
    ]
    assert all(each.interval[0] <= each.value <= each.interval[1] for each in found)
    monkeypatch.setattr(TableExplainer, "propose", lambda *_: {})
    assert check_explanations(explainer, rows, effort=0.1).checks[1].verdict == "fail"


def test_a_control_takes_columns_that_have_points_and_words_of_like_frequency(request):
    explainer, rows = opened(request, "risk")
    features = explainer.features
    used = features.names[controls.used_columns(features, explainer.batch(rows).x)]
    assert set(used) == set(explainer.tree.columns[0]) and "noise" not in used

    explainer, rows = opened(request, "text", 1)
    features = explainer.features
    x = np.zeros((1, len(features.idf)), np.float32)
    commonest, rarest = np.argsort(features.idf)[:6], np.argsort(features.idf)[-2:]
    x[0, np.r_[commonest, rarest]] = 1
    _, (_, top, control) = controls.reset_reasons(features, x, [rarest[:1]])
    assert not top[rarest[0]] and control[rarest[0]] and control[commonest[:4]].all()
    assert np.count_nonzero(top) == np.count_nonzero(control) == 7


@pytest.mark.parametrize(
    ("moved", "control", "rows", "verdict"),
    [
        (0.9, 0.1, 100, "pass"),
        (0.4, 0.1, 100, "weak"),
        (0.6, 0.7, 100, "fail"),
        (0.61, 0.6, 100, "fail"),
        (0.75, 0.5, 8, "weak"),
        (0.1, None, 100, "fail"),
        (0.9, None, 100, "pass"),
    ],
)
def test_a_split_must_beat_its_control_beyond_chance(moved, control, rows, verdict):
    share = np.arange(rows) / rows
    check = checks.split_check_of(0, share < moved, control and share < control, 0.5)
    assert (check.verdict, check.is_weak) == (verdict, verdict != "pass")
    worse = checks.split_check_of(0, share < 0, share < 1, 0.5)
    assert replace(check, second=worse).verdict == "fail"
