"""Dates that look like numbers are ordered as dates by `--time`, or refused with the remedy."""

import numpy as np
import pandas as pd
import pytest

from tfcvae import InputError, load_data
from tfcvae._data import partitioned

DAYS = pd.Series(pd.date_range("2019-01-03 09:30", "2021-12-28", freq="5D"))


def table(times):
    return pd.DataFrame(
        {"when": times, "x": np.arange(len(DAYS)) % 7, "y": np.arange(len(DAYS)) % 2}
    )


def assert_tests_on_the_latest(source, **options):
    parts = partitioned(load_data(source, label="y", time="when", **options), seed=0, validation=0)
    assert DAYS[parts.train.ids.astype(int)].max() < DAYS[parts.test.ids.astype(int)].min()


@pytest.mark.parametrize(
    "form", ["%m.%Y", "%m,%Y", "%m/%Y", "%m-%Y", "%m%Y", "%d%m%Y", "%m%d%Y", "%d%m%Y%H%M", "%Y.%m"]
)
def test_a_date_with_its_year_last_is_ordered_as_a_date(write, form):
    assert_tests_on_the_latest(write(table(DAYS.dt.strftime(form)).to_csv(index=False)))


@pytest.mark.parametrize("form", ["%m.%Y", "%m%Y", "%d%m%Y"])
def test_so_is_one_that_a_program_stored_as_a_number(tmp_path, write, form):
    frame = table(pd.to_numeric(DAYS.dt.strftime(form)))
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    for source in (frame, tmp_path / "t.xlsx", write(frame.to_csv(index=False))):
        assert_tests_on_the_latest(source)


@pytest.mark.parametrize(
    ("form", "order"), [("%d%m%y", "dmy"), ("%m%d%y", "mdy"), ("%y%m%d", "ymd")]
)
def test_six_digits_need_their_order(form, order):
    frame = table(DAYS.dt.strftime(form))
    with pytest.raises(InputError, match=f"--date-order {order}"):
        load_data(frame, label="y", time="when")
    assert_tests_on_the_latest(frame, date_order=order)


@pytest.mark.parametrize(
    "times",
    [
        DAYS.dt.strftime("%m.%y"),
        DAYS.dt.strftime("%m%y"),
        DAYS.dt.strftime("%V.%G"),
        DAYS.dt.strftime("%Y.") + DAYS.dt.month.astype(str),
        DAYS.dt.strftime("%Y") + DAYS.dt.month.astype(str),
        ["99999999", *DAYS.dt.strftime("%d%m%Y")[1:]],
    ],
    ids=["month.year", "monthyear", "week.year", "year.month", "yearmonth", "stray"],
)
def test_what_has_no_sure_order_is_refused(times):
    with pytest.raises(InputError, match=r"'when' has .* in row 0.*YYYY-MM"):
        load_data(table(times), label="y", time="when")


@pytest.mark.parametrize("start", [1, 900, 11_950, 21_880, 40_101, 1_700_000_000])
def test_a_running_number_stays_one(start):
    data = load_data(table(start + np.arange(len(DAYS))), label="y", time="when")
    assert data.train.times.tolist() == list(range(start, start + len(DAYS)))


def test_a_year_with_a_fraction_stays_a_number():
    assert_tests_on_the_latest(table((DAYS.dt.year + (DAYS.dt.day_of_year - 1) / 366).round(2)))
