import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.utils.estimator_checks import check_estimator

import tfcvae
from tests.amounts import made_up
from tests.samples import WEIGHTS_ARE_NO_COPIES
from tfcvae import InputError, ScorecardRegressor


def inputs_and_amounts(loss, rows=600, seed=0):
    frame = made_up.table(loss, rows, seed)
    return frame.drop(columns="y"), frame["y"]


def test_it_passes_scikit_learns_checks():
    results = check_estimator(
        ScorecardRegressor(), expected_failed_checks=WEIGHTS_ARE_NO_COPIES, on_skip=None
    )
    assert sum(result["status"] == "passed" for result in results) > 45


def test_the_units_of_the_label_and_of_the_weights_change_nothing():
    (x, y), weights = inputs_and_amounts("squared"), np.random.default_rng(0).uniform(1, 3, 600)
    plain = ScorecardRegressor().fit(x, y, weights)
    other = ScorecardRegressor().fit(x, 1e-6 * y - 3, 1000 * weights)
    np.testing.assert_allclose((other.predict(x) + 3) * 1e6, plain.predict(x), atol=0.01)
    np.testing.assert_allclose(
        (other.predict_interval(x) + 3) * 1e6, plain.predict_interval(x), atol=0.5
    )


def test_weights_undo_a_sample_that_favours_large_amounts():
    (x, y), (new, truth) = (inputs_and_amounts("tweedie", 4000, seed) for seed in (0, 1))
    kept = (y > 0) | (y.index % 5 == 0)
    model = ScorecardRegressor().fit(x[kept], y[kept], np.where(y[kept] > 0, 1, 5))
    assert model.predict(new).mean() == pytest.approx(truth.mean(), rel=0.1)
    assert 0.86 < truth.between(*model.predict_interval(new).T).mean() < 0.94


def test_it_explains_plots_pickles_and_reports(tmp_path):
    x, y = inputs_and_amounts("gamma")
    model = pickle.loads(pickle.dumps(ScorecardRegressor(loss="gamma").fit(x, y)))
    assert model.feature_importances_.argmax() == 0 and "factor" in model.scorecard_
    why = tfcvae.explain(model, x.iloc[0])
    assert why.prediction == pytest.approx(model.predict(x[:1])[0])
    assert why.reasons[0].effect.startswith("× ")
    axes = model.plot("size", Figure().subplots())
    assert "× 1" in [label.get_text() for label in axes.get_yticklabels()]
    page = tfcvae.write_report(model, tmp_path / "p.html", data=(x, y), figures=tmp_path / "f")
    assert "What predicts y" in page.read_text() and (tmp_path / "f" / "residuals.svg").exists()


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"sample_weight": [1, -1, 1, 1]}, r"sample_weight\[1\] is -1"),
        ({"sample_weight": [1, 1, np.nan, 1]}, r"sample_weight\[2\] is nan"),
        ({"exposure": [1, 1, 1]}, "4 rows, but exposure has 3"),
        ({"y": [1, 0, 2, 3]}, r"y\[1\] is 0, but the Gamma loss"),
    ],
)
def test_bad_values_are_refused(given, said):
    with pytest.raises(InputError, match=said):
        ScorecardRegressor(loss="gamma").fit(np.eye(4), **{"y": [1, 2, 3, 4], **given})
