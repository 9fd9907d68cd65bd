import logging

import numpy as np
import pandas as pd
import pytest

from tests.points.bureau import applicants
from tfcvae import CVAEClassifier, InputError, ScorecardRegressor, evaluate, load_data
from tfcvae._data import Rows, fit_schema
from tfcvae._data.schema.special_codes import infer_codes
from tfcvae._validate.warnings import repeated_rows

RANDOM = np.random.default_rng(0)
ROWS = 3000
COLUMNS = {
    "age": RANDOM.integers(17, 90, ROWS),
    "count": RANDOM.poisson(1.5, ROWS),
    "mostly zero": RANDOM.lognormal(8.5, 1, ROWS).round() * (RANDOM.random(ROWS) < 0.1),
    "large": RANDOM.lognormal(12, 0.5, ROWS).round(),
    "share": RANDOM.random(ROWS),
}
MEASURED = {
    "temperature": RANDOM.normal(12, 5, ROWS).round(),
    "balance": RANDOM.normal(500, 2000, ROWS).round(),
    "months behind": RANDOM.choice([-2, -1, 0, 2, 3, 4, 5, 6, 7], ROWS),
    "opinion": RANDOM.choice([-3, -2, -1, 1, 2, 3], ROWS),
    "sign": RANDOM.choice([-1, 1], ROWS),
    "price": RANDOM.choice([199, 499, 999, 1499, 1999, 2500], ROWS),
    "percent": RANDOM.integers(0, 100, ROWS),
    "year or none": RANDOM.integers(1990, 2020, ROWS) * (RANDOM.random(ROWS) < 0.8),
    "one slip": np.r_[RANDOM.integers(0, 50, ROWS), 999, -9],
    **COLUMNS,
}


def codes_of(frame, **options):
    data = load_data(frame, label="outcome", **options)
    return fit_schema(data.train, data.kind, data.options).codes


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("share", [0.01, 0.2])
@pytest.mark.parametrize("codes", [(-7,), (9999,), (-9, -8, -7), (-8, -7, 9999), (-999,)])
def test_planted_codes_are_found(name, share, codes):
    drawn = (np.random.default_rng(1).random(ROWS) / share).astype(int)
    planted = np.where(drawn < len(codes), np.take(codes, drawn, mode="clip"), COLUMNS[name])
    assert infer_codes(planted.astype(float)) == codes


@pytest.mark.parametrize("name", MEASURED)
def test_measurements_are_no_codes(name):
    assert infer_codes(MEASURED[name].astype(float)) == ()


@pytest.mark.parametrize(
    ("others", "code"),
    [(np.arange(ROWS) % 200, -1), (MEASURED["temperature"], -999), (-COLUMNS["age"], 365243)],
)
def test_a_code_beside_a_long_scale_or_a_signed_one(others, code):
    assert infer_codes(np.r_[others, [code] * 600].astype(float)) == (code,)


def test_the_flag_overrules_the_inference(caplog):
    frame, inferred = applicants(600), {"months_since_late": (-9, -7)}
    with caplog.at_level(logging.INFO, "tfcvae"):
        assert codes_of(frame) == inferred
    assert "-9, -7 in 'months_since_late'" in caplog.text
    assert codes_of(frame, special="*=") == codes_of(frame, special="months_since_late=") == {}
    assert codes_of(frame, special={"RECENT": [99, 0]}) == {**inferred, "recent": (0, 99)}
    every = codes_of(frame, special=["*=-9", "debt="])
    assert every == dict.fromkeys(["months_since_late", "inquiries", "recent"], (-9,))


def test_a_run_that_release_0_2_began_resumes_without_codes():
    assert codes_of(applicants(600), reads_as_0_2=True) == {}


@pytest.mark.parametrize(
    ("special", "cause"),
    [
        ("debt", "COL=CODES"),
        ("debt=x", "COL=CODES"),
        ("dept=1", "mean 'debt'"),
        ("branch=1", "no column of numbers"),
    ],
)
def test_a_bad_flag_is_refused(special, cause):
    with pytest.raises(InputError, match=cause):
        codes_of(applicants(200), special=special)


def test_a_code_is_off_the_curve_and_free_of_its_constraint(curves):
    rows = applicants(20_000, seed=2)
    risk, is_bad = curves.predict(rows)["p_bad"], rows["outcome"] == "bad"
    for code in (-7, -9):
        own = rows["months_since_late"] == code
        assert risk[own].mean() == pytest.approx(is_bad[own].mean(), abs=0.04)
    lines = pd.read_csv(curves.folder / "scorecard.csv").query("term == 'months_since_late'")
    points = lines.set_index("value")["points"]
    assert points[~points.index.str.startswith("(")].is_monotonic_decreasing
    assert points["(code -7)"] < points.iloc[0] - 2 and points.index[0] == "0"
    assert evaluate(curves, data=rows)["auc"] > 0.83 and not curves.record["warnings"]


def test_the_estimators_take_codes():
    rows = applicants(500)[["months_since_late", "inquiries", "outcome"]]
    x, y = rows.iloc[:, :2].to_numpy(), rows["outcome"] == "bad"
    assert ScorecardRegressor().fit(x, 1.5 * y).schema_.codes == {"x0": (-9, -7)}
    model = CVAEClassifier(special="x0=-7", bins=3, scale=(600, 50, 20)).fit(x, y)
    assert model.schema_.codes == {"x0": (-7,)} and model.scorecards_.scale.doubling == 20


def test_rows_that_are_all_codes_are_no_copies():
    cells = pd.DataFrame(np.random.default_rng(0).random((500, 6))).add_prefix("x")
    cells[::10] = -9
    train, test = (Rows(each, None, each.index.to_numpy()) for each in (cells[:400], cells[400:]))
    assert any(repeated_rows([train], test))
    assert not any(repeated_rows([train], test, dict.fromkeys(cells, (-9,))))
