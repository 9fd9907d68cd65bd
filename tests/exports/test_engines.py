"""Three databases and ONNX Runtime against the model's own answers, with no network trained."""

import numpy as np
import pandas as pd
import pytest

from tests import samples
from tests.exports.engines import assert_same, in_duckdb, in_onnx_runtime, in_sqlite
from tests.exports.fitted import Fitted
from tfcvae import InputError
from tfcvae._export.onnx.model import input_names
from tfcvae._export.sql import query as sql
from tfcvae._export.sql import syntax as sql_syntax
from tfcvae._export.sql.query import as_sql


@pytest.fixture
def check(database):
    def in_database_and_onnx(fitted, frame, given=None):
        """`given` is `frame` as the engines get it."""
        expected, names = fitted.predict(frame), [each.name for each in fitted.formula.inputs]
        given = (frame if given is None else given)[names]
        assert_same(database(fitted.sql, given), expected)
        assert_same(in_onnx_runtime(fitted.onnx, given), expected)
        return expected

    return in_database_and_onnx


@pytest.fixture(scope="module")
def strangers():
    frame = samples.risks(400, seed=1).astype({"age": float})
    frame.loc[:9, "plan"], frame.loc[5:14, "shop"] = "platinum", "shop 0"
    frame.loc[15:24, ["age", "shop", "joined"]] = None  # never so in training
    frame.loc[25:29, ["age", "debt"]], frame.loc[30:34, ["age", "debt"]] = -1e9, 1e30
    frame.loc[35:39, "plan"], frame.loc[40:44, "plan"] = " basic", "N/A"
    return frame.assign(joined=frame["joined"].dt.strftime("%Y-%m-%d"))


@pytest.fixture(scope="module")
def five_classes(tmp_path_factory):
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("five") / "rows.npz"
    x = random.normal(size=(1500, 3)).astype(np.float32)
    y = (x @ random.normal(size=(3, 5)) + random.gumbel(size=(1500, 5))).argmax(axis=1)
    np.savez(path, x=x, y=y)
    return Fitted.to(path), x


def as_columns(fitted, x):
    return pd.DataFrame(x, columns=[each.name for each in fitted.formula.inputs])


def test_pairs_dates_gaps_and_unseen_categories(check, risks, strangers):
    terms = {lookup.name for lookup in risks.formula.sums[0].lookups}
    assert terms >= {"age × plan", "debt", "shop", "joined"}
    check(risks, strangers)


@pytest.mark.parametrize("positive", [0, 1])
def test_a_cut_off(check, risks, strangers, positive):
    expected = check(risks.with_cutoff(positive, 0.2), strangers)
    assert (expected["prediction"] != risks.predict(strangers)["prediction"]).sum() > 20


def test_many_classes_where_the_leafs_is_not_always_the_likeliest(database, five_classes):
    fitted, x = five_classes
    assert fitted.strays(x) > 20
    assert_same(database(fitted.sql, as_columns(fitted, x)), fitted.predict(x))
    assert_same(in_onnx_runtime(fitted.onnx, x), fitted.predict(x))


def test_a_leaf_that_several_classes_are_likelier_than(database):
    size = np.tile(1.5 ** np.arange(9), 30)
    frame = pd.DataFrame({"size": size, "y": [f"class {value:.0f}" for value in size]})
    trained, frame, pooled = Fitted.to(frame, label="y"), frame[["size"]][:2], []
    for fitted in map(trained.with_no_terms, (-0.1, 0.1)):
        expected = fitted.predict(frame)
        assert_same(database(fitted.sql, frame), expected)
        assert_same(in_onnx_runtime(fitted.onnx, frame), expected)
        shares = expected.filter(like="p_").iloc[0]
        pooled.append(np.isclose(shares, shares.max()).sum())
    assert max(pooled) > 2


@pytest.mark.parametrize("total", [-5000.0, -400.0, 400.0, 5000.0])
def test_totals_that_would_overflow_exp(database, five_classes, total):
    fitted, x = five_classes[0].with_no_terms(total), five_classes[1][:3]
    assert_same(database(fitted.sql, as_columns(fitted, x)), fitted.predict(x))
    assert_same(in_onnx_runtime(fitted.onnx, x), fitted.predict(x))


def test_class_names_that_postgresql_cuts_stay_apart(database):
    stem, size = "é" * 40, np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"size": size, "y": np.where(size > 0, f"{stem} big", f"{stem} small")})
    fitted = Fitted.to(frame, label="y")
    answers, expected = database(fitted.sql, frame), fitted.predict(frame)
    assert [column[:5] for column in answers] == ["predi", "p_1_é", "p_2_é", "unmat"]
    answers.columns = ["prediction", f"p_{stem} big", f"p_{stem} small", "unmatched"]
    assert_same(answers, expected)


def test_names_and_categories_stay_text(check, database):
    awkward = ["O'Brien", 'a "b"', "x'); DROP TABLE input; --", "back\\", "two\nlines", "/* é", "7"]
    random, column = np.random.default_rng(0), "who\"'{}; --\nSELECT"
    kind, size = random.integers(7, size=900), random.normal(size=900)
    is_right = random.logistic(size=900) < (kind - 3) + 2 * size
    frame = pd.DataFrame(
        {
            column: np.array(awkward)[kind],
            "prediction": size,
            "x0": random.normal(size=900) + is_right,
            "label": np.where(is_right, 'it\'s "so"', "no; --"),
        }
    )
    fitted = Fitted.to(frame, label="label")
    column = fitted.formula.inputs[0].name
    frame = frame.rename(columns={frame.columns[0]: column})
    assert fitted.formula.used == [0, 1, 2]
    assert input_names(fitted.formula) == [column, "prediction_", "x0"]
    check(fitted, frame, frame.replace("7", "7.0"))
    assert database(fitted.sql, frame[:1].assign(**{column: "new"}))["unmatched"][0] == column


def test_a_card_with_no_terms(check, risks, strangers):
    check(risks.with_no_terms(-0.5), strangers)


def test_no_rows_give_an_empty_answer(database, risks, strangers, five_classes):
    rows = strangers[[each.name for each in risks.formula.inputs]][:0]
    assert database(risks.sql, rows).shape == (0, 4)
    assert in_onnx_runtime(risks.onnx, rows).shape == (0, 3)
    fitted, x = five_classes
    assert in_onnx_runtime(fitted.onnx, x[:0]).shape == (0, 6)


def test_many_rows_keep_their_order_in_duckdb(risks):
    rows = samples.risks(20_000, seed=3)
    assert_same(in_duckdb(risks.sql, rows), risks.predict(rows))


def test_kept_columns_come_first_and_a_wrong_name_is_an_error(database, risks, strangers):
    given = strangers.assign(**{"the key": np.arange(400)[::-1]})
    answers = database(as_sql(risks.formula, ["the key"]), given)
    assert answers.pop("the key").tolist() == given["the key"].tolist()
    assert_same(answers, risks.predict(strangers))
    with pytest.raises(Exception, match=r"no such column|does not have a column|does not exist"):
        database(risks.sql, strangers.drop(columns="debt"))


@pytest.mark.parametrize("column", ["P_bad", "unmatched"])
def test_a_kept_column_may_not_hide_an_answer(risks, column):
    with pytest.raises(InputError, match="column of the answer"):
        as_sql(risks.formula, [column])


def test_long_sums_and_the_limit_on_columns(risks, strangers, monkeypatch):
    plain = in_sqlite(risks.sql, strangers)
    monkeypatch.setattr(sql_syntax, "_TERMS_A_BRACKET", 2)
    pd.testing.assert_frame_equal(in_sqlite(risks.sql, strangers), plain)
    monkeypatch.setattr(sql, "MOST_COLUMNS", 5)
    with pytest.raises(InputError, match="--format onnx"):
        as_sql(risks.formula)
