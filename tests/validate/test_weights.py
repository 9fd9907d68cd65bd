"""A weight says how many rows of the population a row stands for."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.scorecard.fits import fitted_on
from tfcvae import CVAEClassifier, InputError, load_data
from tfcvae._validate.checks import score_checks
from tfcvae._validate.drift.monitor import Monitor
from tfcvae._validate.drift.profile import Profile
from tfcvae._validate.groups import by_group
from tfcvae._validate.scores import Outcomes

POINTS = ("error", "balanced_error", "auc", "log_loss", "calibration_error", "base_rate")


def outcomes_of(chances, labels, weights=None):
    probabilities = np.c_[1 - chances, chances]
    return Outcomes(probabilities, (chances > 0.5).astype(int), labels, weights=weights)


def drawn(rows, seed=0):
    random = np.random.default_rng(seed)
    chances = expit(random.normal(-1.5, 1.2, rows)).round(2).clip(0.01, 0.99)
    return chances, (random.random(rows) < chances).astype(int), random


def undersampled(frame, label="y"):
    """Keep one in five of the rows of the first class, each of which then stands for five."""
    is_thinned = frame[label] == frame[label].min()
    return frame.assign(w=np.where(is_thinned, 5.0, 1.0))[~is_thinned | (frame.index % 5 == 0)]


def loans(rows, seed=0):
    random = np.random.default_rng(seed)
    x, kind = random.normal(size=rows), random.choice(list("abc"), rows)
    y = random.random(rows) < expit(1.2 * x + (kind == "a") - 2)
    return pd.DataFrame({"x": x, "kind": kind, "y": y.astype(int)})


def test_scores_are_those_of_the_repeated_rows_at_any_scale():
    chances, labels, random = drawn(400)
    weights = random.integers(1, 6, 400)
    repeated = outcomes_of(chances.repeat(weights), labels.repeat(weights)).scores()
    one, other = (outcomes_of(chances, labels, k * weights).scores() for k in (1.0, 0.001))
    for key in POINTS:
        assert one[key] == pytest.approx(repeated[key]) == other[key]
    for key, (low, high) in one["intervals"].items():
        assert other["intervals"][key] == pytest.approx([low, high])
        assert high - low > np.ptp(repeated["intervals"][key])
    assert one["effective_rows"] == pytest.approx(weights.sum() ** 2 / (weights @ weights))


def test_intervals_of_undersampled_rows_hold_the_populations_scores():
    truth, hits = outcomes_of(*drawn(200_000)[:2]).point_scores(), []
    for seed in range(1, 61):
        chances, labels, random = drawn(2000, seed)
        kept = (labels == 1) | (random.random(2000) < 0.1)
        found = outcomes_of(chances[kept], labels[kept], np.where(labels[kept], 1.0, 10.0))
        shares = found.error, found.balanced_error, found.auc
        ends = [share.interval() for share in shares]
        hits.append([low <= truth[k] <= high for k, (low, high) in zip(POINTS, ends, strict=False)])
    assert np.mean(hits, axis=0).min() >= 0.88


def test_the_checks_and_groups_judge_the_population():
    chances, labels, random = drawn(6000)
    kept = (labels == 1) | (random.random(6000) < 0.2)
    weights = np.where(labels[kept], 1.0, 5.0)
    weighted, plain = (outcomes_of(chances[kept], labels[kept], each) for each in (weights, None))
    assert [score_checks(each, "ab")[1].verdict for each in (weighted, plain)] == ["pass", "fail"]
    (group,) = by_group(weighted, "all", np.full(len(weighted), "x", object), 1)
    assert group["base_rate"] == pytest.approx(labels.mean(), abs=0.02)


def test_weights_undo_undersampling_and_their_scale_changes_nothing():
    thin, new = undersampled(loans(6000)), loans(4000, 1)
    one, other = (
        fitted_on(load_data(thin.assign(w=k * thin.w), label="y", weight="w", test_data=new))
        for k in (1, 1000)
    )
    assert [column.name for column in one.fitted.schema.columns] == ["x", "kind"]
    assert one.decide().probabilities[:, 1].mean() == pytest.approx(new.y.mean(), abs=0.015)
    np.testing.assert_allclose(other.decide().probabilities, one.decide().probabilities, atol=1e-5)


def test_weights_undo_undersampling_for_a_network():
    thin, new = undersampled(loans(4000)), loans(4000, 1)
    model = CVAEClassifier(splits="network", epochs=8, width=16, latent_dim=4, learning_rate=0.01)
    model.fit(thin[["x", "kind"]], thin.y, sample_weight=1000 * thin.w)
    risk = model.predict_proba(new[["x", "kind"]])[:, 1].mean()
    assert risk == pytest.approx(new.y.mean(), abs=0.04) and thin.y.mean() > risk + 0.25


def test_weights_reach_the_cards_of_several_classes_and_of_words():
    random = np.random.default_rng(0)
    y = random.choice(3, 1500, p=[0.8, 0.1, 0.1])
    hint = np.where(random.random(1500) < 0.3, y, random.choice(3, 1500))
    words = np.array(["red apple", "green pear", "blue plum"])[hint]
    for inputs, options in (
        ({"x": hint + random.normal(size=1500)}, {}),
        ({"t": words}, {"text": "t"}),
    ):
        whole = pd.DataFrame({**inputs, "y": y})
        data = load_data(undersampled(whole), label="y", weight="w", test_data=whole, **options)
        shares = fitted_on(data, splits="scorecard").decide().probabilities.mean(axis=0)
        assert shares == pytest.approx([0.8, 0.1, 0.1], abs=0.04)


def test_drift_compares_populations():
    thin = load_data(undersampled(loans(8000)), label="y", weight="w")
    job, whole = fitted_on(thin), load_data(loans(3000, 1), label="y").train
    predictor, schema = job.fitted.predictor, job.fitted.schema
    monitor = Monitor(predictor, schema, Profile.fit(predictor, schema, thin.train), 1)
    bare = load_data(undersampled(loans(8000, 2)).drop(columns="w"), label="y").train
    weighted = load_data(undersampled(loans(8000, 2)), label="y", weight="w").train
    found = [monitor.compare([rows])["score"]["psi"] for rows in (whole, weighted, bare)]
    assert max(found[:2]) < 0.03 and found[2] > 0.1


@pytest.mark.parametrize(
    ("cell", "said"), [("-2", "has '-2'"), ("", "is empty"), ("heavy", "has 'heavy'")]
)
def test_a_negative_or_missing_weight_is_refused_with_its_line(tmp_path, cell, said):
    frame = loans(50).assign(w="2")
    frame.loc[7, "w"] = cell
    frame.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(InputError, match=f"'w' {said} in line 9.*stands for"):
        load_data(tmp_path / "rows.csv", label="y", weight="w")


def test_rows_of_weight_zero_shape_nothing():
    frame = loans(600).assign(w=1.0)
    junk = loans(200, 1).assign(w=0.0, x=99.0, kind="junk")
    plain, padded = (
        fitted_on(load_data(each, label="y", weight="w")).decide().probabilities
        for each in (frame, pd.concat([frame, junk], ignore_index=True))
    )
    np.testing.assert_array_equal(plain, padded)
