"""Codes, bins, the score and the reasons are the same in every form of the model."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from tests.cvae.test_serving import needs_linux, serve
from tests.exports.engines import assert_same, in_onnx_runtime
from tests.exports.test_saved_model import inputs_for
from tests.scorecard.from_csv import classify
from tfcvae import InputError
from tfcvae._data import DataOptions
from tfcvae._jobs.export import export
from tfcvae._jobs.predict import predictions

REASONS = [f"reason_{rank}" for rank in range(1, 5)]


def predicted(run, rows):
    return pd.concat(predictions(run, rows, DataOptions(), reasons=4))


def names_in(answers):
    return (
        answers[REASONS].astype(object).fillna("").map(lambda r: r.partition(" = ")[0]).to_numpy()
    )


@pytest.fixture(params=["curves", "worded"])
def run(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("name", ["curves", "card"])
def test_scorecard_csv_alone_gives_the_classes(name, new_rows, request):
    run = request.getfixturevalue(name)
    found = classify(run.folder / "scorecard.csv", run.read(new_rows).inputs)
    assert list(found) == run.predict(new_rows)["prediction"].tolist()


def test_reasons_can_be_sent(worded, new_rows):
    answers = predicted(worded, new_rows)
    names, is_bad = names_in(answers), answers["prediction"] == "bad"
    weights = answers.filter(like="weight_").to_numpy(float)
    assert np.nanmin(weights) > 0 and (np.isnan(weights) == (names == "")).all()
    assert set(names[is_bad].flat) == {"", "Too much debt", "Poor history", "Inquiries", "branch"}
    assert set(names[~is_bad].flat) == {
        "",
        "debt",
        "months_since_late",
        "opened",
        "Inquiries",
        "branch",
    }
    assert all(len(set(filter(None, row))) == np.count_nonzero(row) for row in names)
    assert not answers[REASONS].stack().dropna().str.contains("(?:Too much debt|Inquiries) =").any()

    points = worded.points(new_rows)
    asked = points[points["term"].isin(["inquiries", "recent", "inquiries × recent"])]
    sums = asked.groupby("id", sort=False)["points"].sum().to_numpy() * np.where(is_bad, 1, -1)
    rows, ranks = np.nonzero(names == "Inquiries")
    np.testing.assert_allclose(weights[rows, ranks], sums[rows], atol=1e-4)


def test_sql(run, new_rows, database, tmp_path):
    query = export(run, tmp_path / "run.sql", "sql", reasons=4).read_text()
    found, expected = database(query, new_rows), predicted(run, new_rows)
    assert_same(found.drop(columns=["score", *REASONS], errors="ignore"), expected)
    assert list(found.get("score", ())) == list(expected.get("score", ()))
    assert (names_in(found) == names_in(expected)).all()


def test_sql_gives_no_score_or_reasons_for_a_cell_it_cannot_read(
    worded, new_rows, database, tmp_path
):
    query = export(worded, tmp_path / "run.sql", "sql", reasons=2).read_text()
    found = database(query, new_rows[:1].assign(debt="much"))
    assert found[["score", "reason_1", "prediction"]].isna().all(axis=None)


def test_sql_gives_reasons_for_two_classes_only(cards_run, tmp_path):
    with pytest.raises(InputError, match="only for two classes"):
        export(cards_run, tmp_path / "run.sql", "sql", reasons=2)


def test_onnx(run, new_rows, tmp_path):
    model, expected = export(run, tmp_path / "run.onnx", "onnx").read_bytes(), run.predict(new_rows)
    assert_same(in_onnx_runtime(model, new_rows), expected)
    if "score" in expected:
        texts = new_rows.astype({"opened": "str"})
        feeds = {n: c.to_numpy(object if c.dtype == "str" else float) for n, c in texts.items()}
        (score,) = onnxruntime.InferenceSession(model).run(["score"], feeds)
        assert list(score) == list(expected["score"])


@needs_linux
def test_served(run, new_rows, tmp_path):
    request = "serving_default", inputs_for(run, new_rows)
    (answer,) = serve(run, tmp_path, request, model=export(run, tmp_path / "served"))
    expected = predicted(run, new_rows)
    assert list(answer["prediction"]) == list(expected["prediction"])
    np.testing.assert_allclose(answer["probabilities"], expected.filter(regex="^p_"), atol=1e-5)
    np.testing.assert_allclose(answer["novelty"], expected["novelty"], atol=0.01)
    assert list(answer.get("score", ())) == list(expected.get("score", ()))
    assert (answer["reasons"] == names_in(expected)).all()
