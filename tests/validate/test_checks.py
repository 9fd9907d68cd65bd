from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests import samples
from tests.validate.simulated import answers
from tfcvae import load_data
from tfcvae._cli.printing import _beside_baselines
from tfcvae._model.head import with_leaf_ahead
from tfcvae._validate import warnings
from tfcvae._validate.calibration import Calibration
from tfcvae._validate.check import Check, all_checks
from tfcvae._validate.checks import calibration, skill
from tfcvae._validate.groups import by_group, grouped
from tfcvae._validate.scores import Outcomes


def shuffled(found, seed):
    return replace(found, labels=np.random.default_rng(seed).permutation(found.labels))


@pytest.mark.parametrize("model", [{}, {"prior": 4}, {"classes": 6}])
@pytest.mark.parametrize("balanced", [False, True])
def test_skill_fails_with_shuffled_labels_and_passes_without(model, balanced):
    found = answers(500, signal=3, **model)
    assert skill(found, has_cutoff=balanced).verdict == "pass"
    checks = [skill(shuffled(found, seed), weighted=balanced) for seed in range(100)]
    assert sum(check.verdict == "fail" for check in checks) >= 97
    assert [each.code for each in warnings.learned_nothing(checks[0])] == ["learned_nothing"]


@pytest.mark.parametrize("model", [{"prior": 3}, {"prior": 4, "classes": 4}])
def test_log_loss_shows_the_skill_of_a_model_that_hardly_predicts_a_rare_class(model):
    check = skill(answers(3000, signal=0.6, **model))
    assert check.value == pytest.approx(check.control, abs=0.003) and check.control < 0.1
    assert check.verdict == "pass" and "cut-off" in check.message
    assert not list(warnings.learned_nothing(check))


def test_a_model_that_only_knows_the_classes_shares_has_no_skill():
    labels = (np.arange(1000) < 70).astype(int)
    found = Outcomes(np.tile(np.float32([0.93, 0.07]), (1000, 1)), 0 * labels, labels)
    assert skill(found).verdict == skill(found, weighted=True).verdict == "fail"


@pytest.mark.parametrize(
    ("error", "loss", "words"),
    [(0.07, 0.25, None), (0.07, 0.19, "does as well"), (0.08, 0.19, "as good a log loss")],
)
def test_a_baseline_does_as_well_only_if_its_log_loss_does(error, loss, words):
    tree = {"error": error, "balanced_error": 0.5, "log_loss": loss}
    own = {**tree, "error": 0.071, "log_loss": 0.2, "baselines": {"decision_tree": tree}}
    shown = _beside_baselines(own, "error")
    assert words in shown if words else "Here" not in shown


def thinned(found, label, seed, share=0.5):
    """Drop a share of the rows of one class."""
    is_kept = np.random.default_rng(seed).random(len(found)) > share
    return found.take(is_kept | (found.labels != label))


def test_calibration_fails_once_half_of_the_negatives_are_dropped_and_hardly_ever_before():
    draws = [answers(1400, seed, signal=1.1, prior=1.4) for seed in range(100)]
    assert sum(calibration(each, "ny").verdict == "fail" for each in draws) <= 2
    shifted = [calibration(thinned(each, 0, 1), "ny") for each in draws[:20]]
    assert sum(check.verdict == "fail" for check in shifted) >= 18


@pytest.mark.parametrize("positive", [0, 1])
def test_errors_on_the_two_sides_of_a_half_do_not_cancel(positive):
    chances = np.repeat(np.float32([0.3, 0.7]), 1000)
    labels = (np.arange(2000) % 1000 < np.repeat([450, 850], 1000)).astype(int)
    found = Outcomes(np.c_[1 - chances, chances], 1 * (chances > 0.5), labels, positive=positive)
    check, scores = calibration(found, ["no", "yes"]), found.point_scores()
    assert check.verdict == "fail" and check.value == pytest.approx(0.15)
    assert f"probability of '{['no', 'yes'][positive]}'" in check.message
    assert scores["mean_probability"] == pytest.approx(0.5)
    assert scores["base_rate"] == pytest.approx([0.35, 0.65][positive])


def test_a_class_that_is_never_the_likeliest_is_judged_too():
    labels = np.repeat([0, 1, 2], [1200, 100, 700])
    found = Outcomes(np.tile(np.float32([0.6, 0.3, 0.1]), (2000, 1)), 0 * labels, labels)
    check = calibration(found, "abc")
    assert found.calibration.error < 1e-6 and check.verdict == "fail"
    assert check.value == pytest.approx(0.25) and "probability of 'b'" in check.message
    assert calibration(answers(3000, classes=30), [*map(str, range(30))]).verdict == "pass"


@pytest.mark.parametrize(("events", "verdict"), [(55, "pass"), (140, "fail"), (10, "fail")])
def test_a_rare_events_rate_must_not_be_off_by_a_large_factor(events, verdict):
    labels = (np.arange(5000) < events).astype(int)
    found = Outcomes(np.tile(np.float32([0.99, 0.01]), (5000, 1)), 0 * labels, labels)
    assert calibration(found, "ny").verdict == verdict


def test_under_class_weights_calibration_says_which_mix_it_judges():
    assert "rows' own mix" in calibration(answers(300), "ny", weighted=True).message
    assert "mix" not in calibration(answers(300), "ny").message


@pytest.mark.parametrize(("of_skill", "of_reasons"), [("pass", "pass"), ("fail", "skipped")])
def test_every_check_is_listed_and_none_of_explanations_passes_without_skill(of_skill, of_reasons):
    figures = {"value": 0.5, "interval": None, "control": 0.5}
    recorded = [{"name": "reasons", "verdict": "pass"}, {"name": "splits", "verdict": "fail"}]
    found = all_checks(recorded, [Check(name="skill", verdict=of_skill, **figures)])
    verdicts = [of_skill, "skipped", of_reasons, "skipped", "fail"]
    assert [check["verdict"] for check in found] == verdicts
    assert all(bool(check["why"]) == (check["verdict"] == "skipped") for check in found)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([0.5, 0.3, 0.2], [0.5, 0.3, 0.2]),
        ([0.3, 0.6, 0.1], [0.45, 0.45, 0.1]),
        ([0.1, 0.5, 0.38, 0.02], [0.98 / 3, 0.98 / 3, 0.98 / 3, 0.02]),
        ([0.5, 0.5], [0.5, 0.5]),
    ],
)
def test_a_leaf_that_is_not_the_likeliest_class_gets_the_mean_and_stays_ahead(given, expected):
    last = np.array([len(given) - 1])
    (found,) = with_leaf_ahead(np.float32([given[::-1]]), last)
    assert found[::-1] == pytest.approx(expected, abs=1e-6) and found.argmax() == last


@pytest.mark.parametrize(
    ("rows", "sharpness", "verdict"),
    [(3000, 1, "pass"), (30, 1, "weak"), (20_000, 1.3, "weak"), (3000, 4, "fail")],
)
def test_calibration(rows, sharpness, verdict):
    assert calibration(answers(rows, sharpness=sharpness), "ab").verdict == verdict


def test_a_sure_and_wrong_model_is_not_put_down_to_chance():
    check = calibration(shuffled(answers(60, classes=3, signal=20), 0), "abc")
    assert check.verdict == "fail" and check.control < 0.1 < 0.3 < check.interval[0]


def test_test_and_validation_errors_differ_only_beyond_chance():
    test = answers(400)

    def told(error, rows):
        return [each.message for each in warnings.differing_test(test, error, rows, timed=False)]

    assert "--group" in told(0, 100)[0] and "easier" in told(0.5, 100)[0]
    assert not told(0, 10) and not told(test.error.value + 0.02, 400)


@pytest.mark.parametrize(
    "make",
    [
        lambda: samples.applications().drop(columns=["ref", "outcome"]),
        lambda: samples.messages(400)[["text"]],
        lambda: samples.blobs(400)[0],
        lambda: sparse.csr_matrix(samples.blobs(400)[0]),
        lambda: samples.bars(400)[0],
    ],
)
def test_copies_across_the_split_are_counted(make):
    rows = load_data(make()).train
    fitted = [rows.take(slice(200)), rows.take(slice(200, 300))]
    assert not list(warnings.repeated_rows(fitted, rows.take(slice(300, 400))))
    (warning,) = warnings.repeated_rows(fitted, rows.take(slice(280, 380)))
    assert warning.message.startswith("20 of the 100 test rows")


def test_rows_that_repeat_because_their_columns_have_few_values_are_no_copies():
    rows = load_data(pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (500, 4)))).train
    assert not list(warnings.repeated_rows([rows.take(slice(400))], rows.take(slice(400, 500))))


def test_small_classes_are_named_smallest_first():
    (warning,) = warnings.few_test_rows(np.array([9, 10, 0]), "abc")
    assert "'c', 'a'." in warning.message
    assert not list(warnings.few_test_rows(np.array([10, 10]), "ab"))


def test_each_groups_rates_are_those_of_its_rows():
    found = answers(600)
    found = replace(found, predicted=(found.probabilities[:, 1] > 0.2).astype(int))
    cells = np.random.default_rng(0).choice(np.array(["f", "m", None]), 600)
    frame = pd.DataFrame({"said": found.predicted == 0, "is": found.labels == 0})
    groups = list(by_group(found, "sex", cells, positive=0))
    assert [group["value"] for group in groups] == ["f", "m", "(missing)"]
    for group, name in zip(groups, ["f", "m", None], strict=True):
        own = frame[cells == name]
        rates = own["said"].mean(), *own.groupby("is")["said"].mean()
        assert [group[key] for key in ("positive_rate", "fpr", "tpr")] == pytest.approx(rates)
        assert group["error"] == pytest.approx((own["said"] != own["is"]).mean())
        assert all(low <= group[key] <= high for key, (low, high) in group["intervals"].items())


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (range(100), ["0 to 19", "20 to 39", "40 to 59", "60 to 79", "80 to 99"]),
        ([10, 2, "?", 1], ["1", "2", "10", "(missing)"]),
        (["NA"], ["(missing)"]),
        ([f"0{n}" for n in range(100, 115)], [f"0{n}" for n in range(100, 115)]),
        ([f"s{n}" for n in range(60)], [*(f"s{n}" for n in range(50)), "(other)"]),
    ],
)
def test_many_values_are_gathered(cells, names):
    assert grouped(np.array([*map(str, cells)], object))[1] == names


def test_calibration_error_weighs_each_bins_gap_by_its_rows():
    confidence = np.array([1.0, 1.0, 1.0, 1.0, 0.5, 0.5])
    bins = Calibration(confidence, np.array([1, 1, 1, 0, 1, 1]))
    assert bins.error == pytest.approx(4 / 6 * 0.25 + 2 / 6 * 0.5)
    assert np.array(bins.curve()).tolist() == [[0.5, 1.0], [1.0, 0.75], [2, 4]]
