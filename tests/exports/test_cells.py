"""Cells as loaders and databases store them: each is read as `predict` reads it, or is named."""

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlalchemy

from tests import samples
from tests.exports.engines import assert_same, in_onnx_runtime, in_postgresql
from tests.exports.fitted import Fitted
from tfcvae._export.forms import forms_of

ROWS = 400


def labelled(odds, **columns):
    is_yes = np.random.default_rng(1).logistic(size=len(odds)) < odds
    return pd.DataFrame({**columns, "y": np.where(is_yes, "yes", "no")})


def by_category(names, **options):
    """A model in which each of the column `code`'s categories has points of its own."""
    kind = np.arange(2 * ROWS) % len(names)
    frame = labelled(np.linspace(-3, 3, len(names))[kind], code=np.array(names, object)[kind])
    return Fitted.to(frame, label="y", categorical=["code"], **options), frame[: len(names)]


def unmatched(answers):
    return answers["unmatched"].astype(object).fillna("").tolist()


@pytest.mark.parametrize("names", [[True, False], [True, False, None]])
def test_booleans(database, names, tmp_path):
    fitted, frame = by_category(names)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    loaded, expected = pd.read_csv(tmp_path / "rows.csv"), fitted.predict(tmp_path / "rows.csv")
    answers = database(fitted.sql, loaded)
    assert_same(answers, expected)
    assert not any(unmatched(answers)) and expected["prediction"].nunique() == 2
    assert_same(in_onnx_runtime(fitted.onnx, loaded[["code"]]), expected)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A file as a spreadsheet shows it, its model, and the plain values of its cells."""
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("written") / "rows.csv"
    zips = random.choice(["02139", "01234", "94110"], ROWS)
    plans = random.choice(["None", "Basic"], ROWS)
    rates, amounts = random.integers(1000, size=ROWS) / 1000, random.integers(9000, size=ROWS)
    odds = 3 * (zips == "02139") + 3 * (plans == "None") + 6 * rates + amounts / 1500 - 8.5
    plain = labelled(odds, zip=zips, plan=plans, rate=rates, amount=amounts)
    shown = plain.assign(rate=[f"{r:.1%}" for r in rates], amount=[f"${a:,}" for a in amounts])
    shown.to_csv(path, index=False)
    return Fitted.to(path, label="y"), path, plain


def test_text_where_a_number_belongs_gives_no_prediction(database, written):
    fitted, path, _ = written
    answers = database(fitted.sql, pd.read_csv(path))
    assert answers.drop(columns="unmatched").isna().all(axis=None)
    assert all(names.endswith("rate, amount") for names in unmatched(answers))


def test_a_lost_zero_and_a_lost_none_are_named(database, written):
    fitted, path, plain = written
    loaded = pd.read_csv(path).assign(rate=plain["rate"], amount=plain["amount"])
    answers, is_none = database(fitted.sql, loaded), plain["plan"] == "None"
    lost = pd.DataFrame({"zip": plain["zip"] != "94110", "plan": is_none})
    assert unmatched(answers) == [", ".join(lost.columns[row]) for row in lost.to_numpy()]
    assert answers["prediction"].notna().all()
    assert_same(answers[~is_none], fitted.predict(path)[~is_none])


def test_columns_in_the_forms_that_the_header_gives_all_match(database, written):
    fitted, path, plain = written
    assert fitted.sql.splitlines()[2:6] == [
        "--   zip: a category, such as '01234', '02139', '94110'; "
        "store it as text, so that '01234' keeps its zero",
        "--   plan: a category, such as 'Basic', 'None'; 'None' is a category, and no missing cell",
        "--   rate: a number, such as 0.05 for 5%",
        "--   amount: a number, such as 1234.5 for $1,234.5",
    ]
    answers = database(fitted.sql, plain)
    assert_same(answers, fitted.predict(path))
    assert not any(unmatched(answers))


@pytest.mark.parametrize(
    ("pattern", "example"),
    [
        ("{},5 €", "1234.5 for 1.234,5 €"),
        ("{} kg", "1234.5 for 1,234.5 kg"),
        ("{}:15", "1.5 for 1:30"),
    ],
)
def test_a_numbers_form_follows_the_training_file(pattern, example):
    size = np.arange(ROWS) % 50
    fitted = Fitted.to(labelled(size - 25, size=[*map(pattern.format, size)]), label="y")
    assert forms_of(fitted.formula, for_sql=True) == {"size": f"a number, such as {example}"}


def test_a_point_between_thousands_is_not_read_as_a_decimal_point(database):
    amounts = np.arange(ROWS) * 12.5
    cells = [f"{amount:_}".replace(".", ",").replace("_", ".") for amount in amounts]
    fitted = Fitted.to(labelled(amounts / 500 - 5, amount=cells), label="y")
    answers = database(fitted.sql, pd.DataFrame({"amount": ["1.234", "12,5", "1234.5", "12"]}))
    assert unmatched(answers) == ["amount", "amount", "", ""]
    assert answers["prediction"].isna().tolist() == [True, True, False, False]


def test_null_is_named_where_it_may_have_been_the_category_none(database):
    fitted, frame = by_category(["None", "Basic", None])
    answers = database(fitted.sql, pd.DataFrame({"code": ["None", "Basic", "", None]}))
    assert unmatched(answers) == ["", "", "", "code"]
    assert_same(answers, fitted.predict(frame).iloc[[0, 1, 2, 2]])


def test_a_new_category_scores_0_and_is_named(database):
    fitted, frame = by_category(["a", "b"])[0], pd.DataFrame({"code": ["a", "new", None, "b"]})
    answers = database(fitted.sql, frame)
    assert unmatched(answers) == ["", "code", "code", ""]
    assert_same(answers, fitted.predict(frame.assign(y="no")))


def test_codes_in_a_numeric_column_of_postgresql(postgresql):
    fitted, frame = by_category([0, 1, 10, -2, 1.5])
    stored = frame.astype({"code": float})
    answers = in_postgresql(postgresql, fitted.sql, stored, {"code": sqlalchemy.Numeric(5, 2)})
    assert_same(answers, fitted.predict(frame))
    assert unmatched(answers) == ["", "", "", "", "code"]  # To `predict`, "1.50" is not "1.5".


def test_each_text_is_read_as_a_number_or_gives_no_prediction(database, risks):
    numbers = ["2500", " 2500.5 ", "+25.", ".25E4", "25e+002", "-1", "1e-400", "3e38", "007"]
    blanks = ["", " ", "NA", "NaN", "unknown", "-", None]
    wrong = [
        "$5",
        "5%",
        "1,234",
        "1 2",
        "1.2.3",
        "--5",
        "5-",
        "+",
        "e5",
        ".e5",
        "1e",
        "1e+",
        "1e2.5",
    ]
    wrong += ["1e5e5", "1e--5", "0x10", "1_000", "inf", "-Infinity", "1e39", "1e999", "٣", "true"]
    wrong += ["1e99999999999", "9" * 400, "2024-01-31", ".-5", "1e5+"]
    cells = [*numbers, *blanks, *wrong]
    frame = samples.risks(len(cells)).assign(debt=cells, shop="shop 1")
    answers, good = database(risks.sql, frame), len(cells) - len(wrong)
    assert unmatched(answers) == [""] * good + ["debt"] * len(wrong)
    assert_same(answers[:good], risks.predict(frame[:good]))
    assert answers[good:].drop(columns="unmatched").isna().all(axis=None)


def test_numbers_too_small_for_float32(database):
    power = np.random.default_rng(0).uniform(-55, -30, ROWS)
    frame = labelled(3 * (power + 42), evalue=10**power)
    frame.loc[:2, "evalue"] = 0, 1e-300, 5e-324
    fitted = Fitted.to(frame, label="y")
    assert_same(database(fitted.sql, frame), fitted.predict(frame))
    assert_same(in_onnx_runtime(fitted.onnx, frame[["evalue"]]), fitted.predict(frame))


@pytest.fixture(scope="module")
def timed():
    """A model that changes by the hour around a leap day, and rows with such times in UTC."""
    minutes, serial = np.random.default_rng(0).integers(4 * 1440, size=(2, 1200))
    moments = pd.Timestamp("2024-02-27") + pd.to_timedelta(minutes, "min")
    frame = labelled((minutes - 2880) / 600 + serial / 1000 - 3, at=moments, serial=serial + 1e15)
    return Fitted.to(frame, label="y"), frame[["at", "serial"]][:280]


def test_times_with_zones_and_numbers_far_from_zero(database, timed):
    fitted, frame = timed
    assert "536870913" in fitted.sql and fitted.formula.inputs[1].origin
    seconds_ahead = {
        "%Y-%m-%d %H:%M": 0,
        "%Y-%m-%dT%H:%M:%S.25Z": 0,
        "%Y-%m-%dT%H:%M:%S+05:30": 19_800,
        "%Y-%m-%d %H:%M-08:00": -28_800,
        "%Y-%m-%d %H:%M:%S+02": 7_200,
        "%Y-%m-%d %H:%M:%S.5-0330": -12_600,
        "%Y-%m-%d %H:%M:%S+00:19:32": 1_172,
    }
    spelled = [
        (moment + pd.Timedelta(seconds=ahead)).strftime(form)
        for moment, (form, ahead) in zip(frame["at"], [*seconds_ahead.items()] * 40, strict=True)
    ]
    given, expected = frame.assign(at=spelled), fitted.predict(frame)
    assert_same(database(fitted.sql, given), expected)
    assert_same(database(fitted.sql, frame), expected)
    assert_same(in_onnx_runtime(fitted.onnx, given), expected)


@pytest.mark.parametrize("zone", ["Europe/Athens", "America/St_Johns"])
def test_timestamptz_in_postgresql(postgresql, timed, zone):
    fitted, frame = timed
    query = f"SET TIME ZONE '{zone}'"
    with postgresql.connect() as database:
        database.exec_driver_sql(query)
        frame.assign(at=frame["at"].dt.tz_localize("UTC")).to_sql("input", database, index=False)
        assert_same(pd.read_sql(fitted.sql, database), fitted.predict(frame))


@pytest.mark.parametrize("zone", ["Europe/Athens", "America/St_Johns"])
def test_timestamptz_in_duckdb(timed, zone):
    fitted, frame = timed
    with duckdb.connect() as database:
        database.execute(f"SET TimeZone = '{zone}'")
        database.register("input", frame.assign(at=frame["at"].dt.tz_localize("UTC")))
        assert_same(database.execute(fitted.sql).df(), fitted.predict(frame))


NO_DATES = ["2024-02-31", "2023-02-29", "1900-02-29", "2024-04-31", "2024-13-01", "2024-01-00"]
NO_DATES += ["01/02/2024", "soon", "2024-01-31 24:00", "2024-01-31 09:60", "2024-01-31 9:30"]
NO_DATES += ["2024-01-31 09:30 EST", "2024-01-31 09:30+25", "2024-01-31+02", "45000"]


def test_a_cell_that_is_no_date_gives_no_prediction(database, timed):
    real = ["2024-02-29", "2000-02-29", "1899-12-31", "2024-12-31 23:59:59", "NaT", None]
    fitted, frame = timed[0], pd.DataFrame({"at": [*real, *NO_DATES], "serial": 1e15})
    answers = database(fitted.sql, frame)
    assert unmatched(answers) == [""] * len(real) + ["at"] * len(NO_DATES)
    assert_same(answers[: len(real)], fitted.predict(frame[: len(real)]))
    assert answers["prediction"][len(real) :].isna().all()


def test_a_cell_that_is_no_date_fails_in_onnx(timed):
    model = timed[0].onnx
    for cell in NO_DATES:
        with pytest.raises(Exception, match=r"stoll|stoi|convert|Cast"):
            in_onnx_runtime(model, pd.DataFrame({"at": ["2024-01-31", cell], "serial": 1e15}))


def test_onnx_reads_a_category_that_is_padded_to_a_fixed_width(risks):
    rows = samples.risks()[:40].drop(columns="status")
    names = ["plan", "shop"]
    padded = rows.assign(**{name: "  " + rows[name].str.ljust(30) for name in names})
    assert any(risks.formula.inputs[at].type == "category" for at in risks.formula.used)
    assert_same(in_onnx_runtime(risks.onnx, padded), risks.predict(rows))
    blank = rows[:2].assign(**dict.fromkeys(names, ""))
    assert_same(in_onnx_runtime(risks.onnx, blank), risks.predict(blank))
