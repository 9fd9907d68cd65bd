"""Under squared error, an amount that is never negative gets no negative prediction."""

import numpy as np
import pandas as pd
import pytest

from tests.amounts.test_exports import ANSWERS, assert_agree, in_onnx
from tests.amounts.test_page import answer_of
from tfcvae import explain, load_run
from tfcvae._cli.main import main
from tfcvae._jobs.export import export

# No training row is low in both columns, so the points of the first row here add up to -40.
NEW = pd.DataFrame({"a": [0.0, 80.0], "b": [0.0, 70.0]})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("floor"), np.random.default_rng(0)
    rows = pd.DataFrame(random.uniform(0, 100, (900, 2)).round(1), columns=["a", "b"])
    rows = rows.assign(y=rows.sum(axis=1) - 40 + random.normal(size=900).round(2)).query("y > 0")
    rows.to_csv(folder / "rows.csv", index=False)
    flags = "--label y --loss squared --no-serving".split()  # noqa: SIM905
    main(["train", "--data", str(folder / "rows.csv"), *flags, "--out", str(folder / "run")])
    return load_run(folder / "run")


def test_a_sum_below_zero_counts_as_zero_and_the_points_say_so(run):
    found, points = run.predict(NEW), run.points(NEW)
    assert found["prediction"].tolist() == [0, pytest.approx(110, abs=2)]
    assert found["low"][0] == 0 < found["high"][0]
    assert points.query("term == '(floor)'")["points"].tolist() == [pytest.approx(40, abs=8)]
    sums = points.groupby("id", sort=False)["points"].sum()
    np.testing.assert_allclose(sums, found["prediction"], atol=1e-4)
    why = explain(run, NEW, index=0, to=20)
    assert why.prediction == 0 and why.counterfactual.prediction >= 20
    assert min(reason.without for reason in why.reasons) >= 0


def test_sql_has_the_floor(run, database, tmp_path):
    query = export(run, tmp_path / "q.sql", "sql").read_text()
    assert_agree(database(query, NEW), run.predict(NEW))


def test_onnx_the_saved_model_and_the_page_have_the_floor(run, visit, tmp_path):
    import tensorflow as tf

    expected, feeds = run.predict(NEW), {name: cells.to_numpy() for name, cells in NEW.items()}
    assert_agree(in_onnx(export(run, tmp_path / "m.onnx", "onnx"), feeds), expected)
    served = tf.saved_model.load(str(export(run, tmp_path / "served"))).signatures["serving_fast"]
    assert_agree(served(**{name: np.float32(cells) for name, cells in feeds.items()}), expected)
    page = visit(run.folder / "report.html")
    for name in NEW:
        page.fill(f"#waterfall input[aria-label={name}]", "0")
    assert answer_of(page) == pytest.approx(expected[ANSWERS].iloc[0].tolist(), rel=1e-4)
    assert "no training amount was below 0" in page.inner_text("#waterfall")
