"""SQLite, DuckDB and ONNX Runtime against the model's own head, with no network trained."""

import sqlite3
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from tests import samples
from tests.exports.engines import assert_same, in_duckdb, in_onnx_runtime, in_sqlite
from tfcvae import InputError, load_data
from tfcvae._data import Schema, fit_schema, read_for
from tfcvae._exports import sql
from tfcvae._exports.formula import Formula
from tfcvae._exports.onnx_model import as_onnx, input_names
from tfcvae._exports.sql import as_sql
from tfcvae._jobs.scorecards import fit_scorecards
from tfcvae._predictor.head import Head
from tfcvae._scorecard.card import Card
from tfcvae._scorecard.scorecards import Scorecards, probit_of_odds
from tfcvae._settings.scorecards import SplitSettings
from tfcvae._tree.calibration import UNCALIBRATED


@dataclass
class Fitted:
    schema: Schema
    cards: Scorecards
    head: Head

    @classmethod
    def to(cls, source, **options):
        data = load_data(source, **options)
        schema = fit_schema(data.train, data.kind, data.options)
        fit = fit_scorecards(schema, data.train, SplitSettings(), np.ones(len(schema.classes)))
        return cls(fit.schema, fit.scorecards, Head(fit.tree.named(schema.classes), UNCALIBRATED))

    @property
    def formula(self):
        return Formula.of(self.cards, self.head.tree, self.schema)

    def predict(self, source):
        x = self.schema.transform(read_for(self.schema, source).inputs, quiet=True)
        mean = np.float32(probit_of_odds(self.cards.log_odds(self.cards.positions(x))))
        posterior, classes = (mean, np.ones_like(mean)), np.array(self.schema.classes, object)
        answers = pd.DataFrame(self.head.probabilities(*posterior), columns="p_" + classes)
        return answers.assign(prediction=classes[self.head.labels(*posterior)])

    def check(self, frame, given=None):
        """`given` is `frame` as the engines get it."""
        expected, formula = self.predict(frame), self.formula
        given = (frame if given is None else given)[[each.name for each in formula.inputs]]
        assert_same(in_sqlite(as_sql(formula), given), expected)
        assert_same(in_duckdb(as_sql(formula), given), expected)
        assert_same(in_onnx_runtime(as_onnx(formula), given), expected)
        return expected


@pytest.fixture(scope="module")
def risks():
    return Fitted.to(samples.risks(), label="status")


@pytest.fixture(scope="module")
def strangers():
    frame = samples.risks(400, seed=1).astype({"age": float})
    frame.loc[:9, "plan"], frame.loc[5:14, "shop"] = "platinum", "shop 0"
    frame.loc[15:24, ["age", "shop", "joined"]] = None  # never so in training
    frame.loc[25:29, ["age", "debt"]], frame.loc[30:34, ["age", "debt"]] = -1e9, 1e30
    frame.loc[35:39, "plan"], frame.loc[40:44, "plan"] = " basic", "N/A"
    return frame.assign(joined=frame["joined"].dt.strftime("%Y-%m-%d"))


def test_pairs_dates_gaps_and_unseen_categories(risks, strangers):
    terms = {lookup.name for lookup in risks.formula.sums[0].lookups}
    assert terms >= {"age × plan", "debt", "shop", "joined"}
    risks.check(strangers)


@pytest.mark.parametrize("positive", [0, 1])
def test_a_cut_off(risks, strangers, positive):
    expected = replace(risks, head=risks.head.cut(positive, 0.2, np.ones(1))).check(strangers)
    assert (expected["prediction"] != risks.predict(strangers)["prediction"]).sum() > 20


def test_many_classes_where_the_leafs_is_not_always_the_likeliest_by_the_product(tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 3)).astype(np.float32)
    y = (x @ random.normal(size=(3, 5)) + random.gumbel(size=(1500, 5))).argmax(axis=1)
    np.savez(tmp_path / "rows.npz", x=x, y=y)
    fitted = Fitted.to(tmp_path / "rows.npz")
    mean = probit_of_odds(fitted.cards.log_odds(fitted.cards.positions(fitted.schema.transform(x))))
    likeliest = fitted.head.log_integral(mean, np.ones_like(mean)).argmax(axis=1)
    assert (likeliest != fitted.head.tree.predict(mean)).sum() > 20
    frame, expected = pd.DataFrame(x, columns=fitted.cards.names), fitted.predict(x)
    assert_same(in_sqlite(as_sql(fitted.formula), frame), expected)
    assert_same(in_duckdb(as_sql(fitted.formula), frame), expected)
    assert_same(in_onnx_runtime(as_onnx(fitted.formula), x), expected)


def test_names_and_categories_stay_text():
    awkward = ["O'Brien", 'a "b"', "x'); DROP TABLE input; --", "back\\", "two\nlines", "/* é", "7"]
    random = np.random.default_rng(0)
    kind, size = random.integers(7, size=900), random.normal(size=900)
    is_right = random.logistic(size=900) < (kind - 3) + 2 * size
    frame = pd.DataFrame(
        {
            'who"; -- SELECT': np.array(awkward)[kind],
            "prediction": size,
            "x0": random.normal(size=900) + is_right,
            "label": np.where(is_right, 'it\'s "so"', "no; --"),
        }
    )
    fitted = Fitted.to(frame, label="label")
    assert fitted.formula.used == [0, 1, 2]
    assert input_names(fitted.formula) == [frame.columns[0], "prediction_", "x0"]
    fitted.check(frame, frame.replace("7", "7.0"))


def test_times_with_zones_and_numbers_far_from_zero():
    random = np.random.default_rng(0)
    seconds, serial = random.integers(400 * 86_400, size=(2, 1200))
    moments = pd.Series(pd.Timestamp("2023-11-01") + pd.to_timedelta(seconds, "s"))
    odds = 6 * np.sign(seconds - 120 * 86_400) * (serial > 5e6) + np.cos(serial / 2e6)
    frame = pd.DataFrame({"at": moments, "serial": serial + 1e15})
    fitted = Fitted.to(frame.assign(y=random.logistic(size=1200) < odds), label="y")
    assert "536870913" in as_sql(fitted.formula) and fitted.formula.inputs[1].origin
    frame["at"] = pd.Timestamp("2024-02-24") + pd.to_timedelta(seconds // 40 // 60, "min")
    forms = {
        "%Y-%m-%d %H:%M": 0,
        "%Y-%m-%dT%H:%M:%S.25Z": 0,
        "%Y-%m-%dT%H:%M:%S+05:30": 330,
        "%Y-%m-%d %H:%M-08:00": -480,
    }
    spelled = [
        (moment + pd.Timedelta(minutes=offset)).strftime(form)
        for moment, (form, offset) in zip(frame["at"], [*forms.items()] * 300, strict=True)
    ]
    fitted.check(frame, frame.assign(at=spelled))
    with pytest.raises(Exception, match=r"stoll|stoi|convert|Cast"):
        in_onnx_runtime(as_onnx(fitted.formula), frame.assign(at="01/02/2024"))


def test_a_card_with_no_terms(risks, strangers):
    replace(risks, cards=replace(risks.cards, cards=(Card(-0.5, ()),))).check(strangers)


def test_kept_columns_come_first_and_a_wrong_name_is_an_error(risks, strangers):
    given = strangers.assign(**{"the key": np.arange(400)[::-1]})
    answers = in_sqlite(as_sql(risks.formula, ["the key"]), given)
    assert answers.pop("the key").tolist() == given["the key"].tolist()
    assert_same(answers, risks.predict(strangers))
    with pytest.raises((sqlite3.Error, pd.errors.DatabaseError), match="no such column"):
        in_sqlite(as_sql(risks.formula), strangers.drop(columns="debt"))
    with pytest.raises(InputError, match="column of the answer"):
        as_sql(risks.formula, ["P_bad"])


def test_long_sums_and_the_limit_on_columns(risks, strangers, monkeypatch):
    monkeypatch.setattr(sql, "_TERMS_A_BRACKET", 2)
    assert_same(in_sqlite(as_sql(risks.formula), strangers), risks.predict(strangers))
    monkeypatch.setattr(sql, "MOST_COLUMNS", 5)
    with pytest.raises(InputError, match="--format onnx"):
        as_sql(risks.formula)
