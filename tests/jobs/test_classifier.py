import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import tfcvae
from tests import samples
from tfcvae import CVAEClassifier


def brief(**options):
    """So few steps that they run eagerly."""
    return CVAEClassifier(epochs=4, batch_size=512, learning_rate=0.05, width=32, **options)


def test_scorecards_pass_scikit_learns_checks():
    results = check_estimator(
        CVAEClassifier(), expected_failed_checks=samples.WEIGHTS_ARE_NO_COPIES, on_skip=None
    )
    assert sum(result["status"] == "passed" for result in results) > 45


def test_a_network_passes_scikit_learns_checks():
    reason = "float32 kernels round a row by its place in the batch, and the check allows 1e-7"
    results = check_estimator(
        brief(validation_fraction=0.0, splits="network").set_params(epochs=3),
        expected_failed_checks={
            f"check_methods_{kind}_invariance": reason for kind in ("sample_order", "subset")
        }
        | samples.WEIGHTS_ARE_NO_COPIES,
        on_skip=None,
    )
    assert sum(result["status"] == "passed" for result in results) > 45


def test_in_a_pipeline_and_a_grid_search():
    x, y = samples.blobs()
    pipeline = make_pipeline(StandardScaler(), brief())
    search = GridSearchCV(pipeline, {"cvaeclassifier__gamma": [0.0, 1000.0]}, cv=2).fit(x, y - 1)
    assert search.best_params_ == {"cvaeclassifier__gamma": 1000.0}
    assert search.score(x, y - 1) > 0.9


def test_a_dataframes_columns_match_by_name():
    frame = samples.applications()
    x, y = frame.drop(columns="outcome"), frame["outcome"]
    fitted = brief().set_params(epochs=12).fit(x, y)
    assert fitted.score(x, y) > 0.85
    backward = fitted.predict_proba(x[::-1])[::-1]
    np.testing.assert_allclose(backward, fitted.predict_proba(x), atol=1e-5)
    assert "approved" in str(fitted.tree_)
    again = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(again.predict_proba(x[x.columns[::-1]]), fitted.predict_proba(x))
    assert np.array_equal(fitted.classes_[fitted.tree_.label[fitted.apply(x)]], fitted.predict(x))


def test_a_list_of_texts():
    frame = samples.messages()
    fitted = brief().set_params(epochs=8).fit(frame["text"].tolist(), frame["topic"])
    assert fitted.predict(["soup and bread", "orbit of the moon"]).tolist() == ["food", "space"]


def test_it_saves_itself_as_a_run_and_has_a_page(tmp_path):
    frame = samples.risks(600)
    x, y = frame.drop(columns="status"), (frame["status"] == "bad").astype(float)
    fitted = brief(class_weight={0.0: 1, 1.0: 3}, positive=1.0, splits="scorecard").fit(x, y)
    run = pickle.loads(pickle.dumps(fitted)).save(tmp_path / "run")
    answers = run.predict(x, reasons=1)
    np.testing.assert_allclose(answers[["p_0", "p_1"]], fitted.predict_proba(x), atol=1e-5)
    assert {"report.html", "scorecard.csv", "serving"} <= set(run.record["files"])
    assert tfcvae.evaluate(run, x.assign(status=y))["error"] == pytest.approx(
        1 - fitted.score(x, y)
    )
    assert tfcvae.drift(run, x)["score"]["verdict"] == "stable"
    with pytest.raises(tfcvae.InputError, match="fitted in memory"):
        tfcvae.evaluate(run)
    with pytest.raises(tfcvae.InputError, match="holds a run"):
        fitted.save(tmp_path / "run")
    (edit,) = tfcvae.edit(run, tmp_path / "cut", costs=(1, 3)).record["edits"]
    assert (edit["positive"], edit["threshold"]) == ("1", pytest.approx(0.5))
    page = tfcvae.write_report(fitted, tmp_path / "page.html", data=(x, y)).read_text("utf-8")
    assert f"{1 - fitted.score(x, y):.2%} error on 600 given rows" in page


def test_a_run_saved_from_an_array_takes_arrays(tmp_path):
    x, y = samples.blobs()
    fitted = brief(splits="network").fit(x, y)
    del fitted._fitting  # as in a pickle of the first release
    run = fitted.save(tmp_path / "run")
    assert run.predict(x)["prediction"].astype(int).tolist() == fitted.predict(x).tolist()
    assert (run.folder / "report.html").exists()
    with pytest.raises(tfcvae.InputError, match="named columns"):
        run.predict(x[:, :4])
