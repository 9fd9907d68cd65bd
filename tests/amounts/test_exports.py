import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from tests.amounts import made_up
from tfcvae import ScorecardRegressor
from tfcvae._data.options import LOSS_NAMES
from tfcvae._jobs.export import export

ANSWERS = ["prediction", "low", "high"]


def new_rows(loss):
    rows = made_up.table(loss, 200, seed=3).drop(columns="y")
    rows.loc[0, "size"], rows.loc[1, "size"], rows.loc[2, "area"] = 1e6, np.nan, "west"
    if "years" in rows:
        rows.loc[3:4, "years"] = 0, 500
    return rows


def assert_agree(found, expected):
    """An amount near 0 is the difference of far larger points, whose rounding it inherits."""
    for name in ANSWERS:
        floor = 1e-6 * expected[name].abs().median()
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-5, atol=floor)


@pytest.mark.parametrize("loss", LOSS_NAMES)
def test_sql_agrees_with_predict(run_of, database, tmp_path, loss):
    query = export(run_of(loss), tmp_path / "q.sql", "sql").read_text()
    found = database(query, new_rows(loss))
    assert list(found) == [*ANSWERS, "unmatched"] and found["unmatched"][2] == "area"
    assert_agree(found, run_of(loss).predict(new_rows(loss)))


def test_sql_gives_no_amount_for_a_bad_exposure(run_of, database, tmp_path):
    query = export(run_of("poisson"), tmp_path / "q.sql", "sql").read_text()
    found = database(query, new_rows("poisson")[5:8].assign(years=[None, -1, 1]))
    assert found[ANSWERS].isna().all(axis=1).tolist() == [True, True, False]
    assert found["unmatched"][:2].tolist() == ["years", "years"]


def in_onnx(path, feeds):
    onnx.checker.check_model(path, full_check=True)
    return dict(zip(ANSWERS, onnxruntime.InferenceSession(path).run(ANSWERS, feeds), strict=True))


@pytest.mark.parametrize("loss", LOSS_NAMES)
def test_onnx_agrees_with_predict(run_of, tmp_path, loss):
    rows = new_rows(loss)
    feeds = {
        name: cells.to_numpy(object if name == "area" else float) for name, cells in rows.items()
    }
    found = in_onnx(export(run_of(loss), tmp_path / "m.onnx", "onnx"), feeds)
    assert_agree(found, run_of(loss).predict(rows))


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_the_saved_model_agrees_with_predict(run_of, tmp_path, loss):
    import tensorflow as tf

    run, rows = run_of(loss), new_rows(loss)
    served = tf.saved_model.load(str(export(run, tmp_path / "served"))).signatures
    expected = run.predict(rows, reasons=2)
    texts = {name: tf.constant(cells.astype("str").fillna("")) for name, cells in rows.items()}
    numbers = {name: tf.constant(rows[name], tf.float32) for name in rows.drop(columns="area")}
    assert_agree(served["serving_fast"](**texts | numbers), expected)
    assert_agree(found := served["serving_strings"](**texts), expected)
    np.testing.assert_allclose(found["novelty"], expected["novelty"], atol=1e-3)
    np.testing.assert_allclose(
        found["reason_points"][:, :2], expected.filter(like="weight_"), 1e-4, 1e-5
    )
    assert ("reason_factors" in found) == (loss == "poisson")
    if loss == "poisson":
        with pytest.raises(tf.errors.InvalidArgumentError, match="exposure"):
            served["serving_fast"](**texts | numbers | {"years": -numbers["years"]})


def test_a_saved_regressor_of_an_array_names_its_exposure(tmp_path):
    rows = made_up.table("poisson", 300).dropna()
    x = rows[["size", "age"]].to_numpy()
    model = ScorecardRegressor(pairs=0).fit(x, rows["y"], exposure=rows["years"])
    run = model.save(tmp_path / "run", serving=False)
    feeds = {"x0": x[:, 0].copy(), "x1": x[:, 1].copy(), "years": rows["years"].to_numpy()}
    found = in_onnx(export(run, tmp_path / "m.onnx", "onnx"), feeds)
    assert_agree(found, run.predict(pd.DataFrame(feeds)))
    np.testing.assert_allclose(found["prediction"], model.predict(x, exposure=rows["years"]), 1e-5)
