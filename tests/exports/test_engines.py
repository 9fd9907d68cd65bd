"""Three databases and ONNX Runtime against the model's own answers, with no network trained."""

import shutil
import string
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy.special import expit

from tests import samples
from tests.exports.engines import assert_same, in_duckdb, in_onnx_runtime, in_sqlite
from tests.exports.fitted import Fitted
from tests.fixtures.release_0_2_data import orders
from tfcvae import InputError, load_run
from tfcvae._export.formula import Sum
from tfcvae._export.onnx.model import as_onnx, input_names
from tfcvae._export.sql import query as sql
from tfcvae._export.sql import syntax as sql_syntax
from tfcvae._export.sql.query import as_sql

RELEASE = Path(__file__).parents[1] / "fixtures" / "release-0.2"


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


@pytest.fixture(scope="module")
def many_classes():
    random, labels = np.random.default_rng(0), np.tile(np.arange(26), 20)
    places = np.c_[labels % 5, labels // 5] + random.normal(0, 0.2, (len(labels), 2))
    frame = pd.DataFrame(places.round(1), columns=["across", "down"])
    frame["letter"] = random.permutation(list(string.ascii_uppercase))[labels]
    return Fitted.to(frame, label="letter"), frame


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


def test_each_class_has_a_total_and_two_differ_by_their_log_odds(database, five_classes):
    fitted, x = five_classes
    totals, frame = fitted.decide(x).logits, as_columns(fitted, x)
    for answers in (database(fitted.sql, frame), in_onnx_runtime(fitted.onnx, x)):
        assert_same(answers, fitted.predict(x))
        logs = np.log(answers.filter(like="p_").to_numpy(float))
        np.testing.assert_allclose(logs - logs[:, :1], totals - totals[:, :1], atol=1e-4)
    steps = fitted.sql.rpartition("\nSELECT")[0]
    points = database(f"{steps} SELECT s0, s1, s2, s3, s4 FROM points ORDER BY input_row", frame)
    np.testing.assert_allclose(points, totals, atol=1e-4)


def test_the_metadata_names_onnxs_tensor_of_totals(five_classes):
    fitted, x = five_classes
    model = onnx.load_from_string(fitted.onnx)
    name = {each.key: each.value for each in model.metadata_props}["totals"]
    model.graph.output.add(name=name)
    (totals,) = onnxruntime.InferenceSession(model.SerializeToString()).run([name], {"features": x})
    np.testing.assert_allclose(totals, fitted.decide(x).logits, atol=1e-4)


def test_of_classes_that_tie_the_leftmost_leaf_wins(check, many_classes):
    fitted, frame = many_classes
    assert list(fitted.formula.leaf_labels) != sorted(fitted.formula.leaf_labels)
    for totals in ([0.5], [0, 1], [1, 0, 1], [0, 0, 0, 0, 2]):
        check(fitted.with_no_terms(*totals), frame[:2])


def test_26_classes(check, many_classes):
    fitted, frame = many_classes
    assert check(fitted, frame)["prediction"].nunique() == 26


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    @cache
    def run(name):
        folder = tmp_path_factory.mktemp(name)
        shutil.unpack_archive(RELEASE / f"{name}.tar.xz", folder, filter="data")
        return load_run(folder)

    return run


@pytest.mark.parametrize("name", ["cards", "dropped", "kinds", "kinds-cutoff"])
def test_a_stored_run_with_a_card_a_split_keeps_its_answers(check, stored, name):
    run, frame = stored(name), orders()
    check(fitted := Fitted(run.schema, run.predictor), frame)
    assert not fitted.formula.is_by_class
    assert fitted.predict(frame)["prediction"].tolist() == run.predict(frame)["prediction"].tolist()


def test_a_stored_leaf_that_is_not_the_likeliest_shares_their_mean(database, stored):
    run, frame = stored("cards"), orders()[:1]
    formula = Fitted(run.schema, run.predictor).formula
    # The root's side that holds two classes gets 52%, which they divide almost evenly.
    crowded = float(formula.sides[0].sum())
    formula = replace(formula, sums=(Sum(0.1 * crowded, (), 0.0), Sum(0.1, (), 0.0)))
    own, other, lone = expit(0.1) ** 2, expit(0.1) * expit(-0.1), expit(-0.1)
    given = frame[[each.name for each in formula.inputs]]
    for answers in (database(as_sql(formula), given), in_onnx_runtime(as_onnx(formula), given)):
        shares = answers.filter(like="p_").iloc[0]
        assert shares.idxmax() == f"p_{answers['prediction'][0]}"
        np.testing.assert_allclose(sorted(shares), [other, *[(own + lone) / 2] * 2], atol=1e-5)


@pytest.mark.parametrize("total", [-5000.0, -400.0, 400.0, 5000.0])
def test_totals_that_would_overflow_exp(database, check, five_classes, risks, strangers, total):
    fitted, x = five_classes[0].with_no_terms(total, 0, -total, total + 1), five_classes[1][:3]
    assert_same(database(fitted.sql, as_columns(fitted, x)), fitted.predict(x))
    assert_same(in_onnx_runtime(fitted.onnx, x), fitted.predict(x))
    check(risks.with_no_terms(total), strangers[:3])


def test_an_unreadable_cell_gives_none_of_several_classes(database, many_classes):
    answers = database(many_classes[0].sql, pd.DataFrame({"across": ["1", "$1"], "down": 1}))
    assert answers.drop(columns="unmatched").isna().sum(axis=1).tolist() == [0, 27]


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
