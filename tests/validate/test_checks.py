from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests import samples
from tests.validate.simulated import answers
from tfcvae import load_data
from tfcvae._validate import cautions
from tfcvae._validate.calibration import binned
from tfcvae._validate.checks import calibration, skill
from tfcvae._validate.groups import by_group, grouped


def shuffled(found, seed):
    return replace(found, labels=np.random.default_rng(seed).permutation(found.labels))


@pytest.mark.parametrize("model", [{}, {"prior": 4}, {"classes": 6}])
@pytest.mark.parametrize("balanced", [False, True])
def test_skill_fails_with_shuffled_labels_and_passes_without(model, balanced):
    found = answers(500, signal=3, **model)
    assert skill(found, balanced=balanced).verdict == "pass"
    checks = [skill(shuffled(found, seed), balanced=balanced) for seed in range(100)]
    assert sum(check.verdict == "fail" for check in checks) >= 97
    assert [each.code for each in cautions.learned_nothing(checks[0])] == ["learned_nothing"]


def test_a_model_that_ranks_a_rare_class_but_never_predicts_it_is_weak():
    check = skill(answers(3000, signal=0.7, prior=4))
    assert check.verdict == "weak" and "cut-off" in check.message
    assert not list(cautions.learned_nothing(check))


@pytest.mark.parametrize(
    ("rows", "sharpness", "verdict"),
    [(3000, 1, "pass"), (30, 1, "weak"), (20_000, 1.3, "weak"), (3000, 4, "fail")],
)
def test_calibration(rows, sharpness, verdict):
    assert calibration(answers(rows, sharpness=sharpness)).verdict == verdict


def test_a_sure_and_wrong_model_is_not_put_down_to_chance():
    check = calibration(shuffled(answers(60, classes=3, signal=20), 0))
    assert check.verdict == "fail" and check.control < 0.1 < 0.3 < check.interval[0]


def test_test_and_validation_errors_differ_only_beyond_chance():
    test = answers(400)

    def told(error, rows):
        return [each.message for each in cautions.differing_test(test, error, rows, timed=False)]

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
    assert not list(cautions.repeated_rows(fitted, rows.take(slice(300, 400))))
    (warning,) = cautions.repeated_rows(fitted, rows.take(slice(280, 380)))
    assert warning.message.startswith("20 of the 100 test rows")


def test_rows_that_repeat_because_their_columns_have_few_values_are_no_copies():
    rows = load_data(pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (500, 4)))).train
    assert not list(cautions.repeated_rows([rows.take(slice(400))], rows.take(slice(400, 500))))


def test_small_classes_are_named_smallest_first():
    (warning,) = cautions.few_test_rows(np.array([9, 10, 0]), "abc")
    assert "'c', 'a'." in warning.message
    assert not list(cautions.few_test_rows(np.array([10, 10]), "ab"))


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
    bins = binned(confidence, np.array([1, 1, 1, 0, 1, 1]))
    assert bins.error == pytest.approx(4 / 6 * 0.25 + 2 / 6 * 0.5)
    assert (bins.rows.tolist(), bins.accuracy.tolist()) == ([2, 4], [1.0, 0.75])
