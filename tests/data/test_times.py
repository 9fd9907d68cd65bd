import numpy as np
import pandas as pd
import pytest

from tfcvae import InputError, load_data
from tfcvae._data import DataOptions, fit_schema, partitioned, read_for
from tfcvae._data.load import readings_for


def loans(rows=500):
    random = np.random.default_rng(0)
    days = random.integers(1000, size=rows)
    return pd.DataFrame(
        {
            "amount": random.normal(size=rows).round(3),
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "branch": random.integers(40, size=rows),
            "y": random.choice(["good", "bad"], rows),
        }
    )


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%b %d, %Y", "%Y%m%d", "%Y-%m", "%Y%m"])
def test_the_latest_rows_are_the_test_and_their_time_is_no_feature(tmp_path, form):
    frame = loans()
    frame.assign(when=frame["when"].dt.strftime(form)).to_csv(tmp_path / "a.csv", index=False)
    parts = partitioned(load_data(tmp_path / "a.csv", label="y", time="When"), seed=0)
    train, validation, test = (frame["when"][p.ids.astype(int)] for p in vars(parts).values())
    assert max(train.max(), validation.max()) < test.min()
    assert len(train) + len(validation) + len(test) == 500 and 90 <= len(test) <= 110
    assert list(parts.train.inputs) == ["amount", "branch"]


@pytest.mark.parametrize("days_a_group", [30, 1000])
def test_time_and_groups_both_hold(days_a_group, caplog):
    frame = loans(2000)
    period = (frame["when"] - frame["when"].min()).dt.days // days_a_group
    frame["branch"] += 100 * period
    parts = partitioned(load_data(frame, label="y", time="when", group="branch"), seed=0)
    train, validation, test = (set(part.groups) for part in vars(parts).values())
    assert not (train & test or validation & test or train & validation)
    assert max(parts.train.times.max(), parts.validation.times.max()) < parts.test.times.min()
    kept = sum(map(len, vars(parts).values()))
    assert len(parts.test) >= 0.099 * kept and kept > (1950 if days_a_group == 30 else 1100)
    assert f"Leaving out {2000 - kept:,} rows of groups" in caplog.text


def test_rows_without_a_time_train_and_late_ones_without_a_label_do_not(caplog):
    frame = loans().sort_values("when", ignore_index=True)
    frame.loc[:4, "when"], frame.loc[490:, "y"] = None, None
    parts = partitioned(load_data(frame, label="y", time="when"), seed=0, validation=0)
    assert set(map(str, range(5))) <= set(parts.train.ids)
    assert max(map(int, [*parts.train.ids, *parts.test.ids])) == 489
    assert "5 rows with no 'when'" in caplog.text and "10 unlabelled rows" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(when=2020), "only one time, 2020"),
        (lambda f: f.assign(when=["soon", *f["when"][1:].astype(str)]), "'soon' in row 0.*--time"),
        (lambda f: f.assign(y=f["y"].mask(f["when"] > "2022-09", "new")), "the class 'new'"),
        (lambda f: f.drop(columns="when"), "no column 'when', which --time names"),
    ],
)
def test_what_cannot_be_split_in_time_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        partitioned(load_data(change(loans()), label="y", time="when"), seed=0)


def test_arrays_have_no_time():
    with pytest.raises(InputError, match="--time names a column"):
        load_data(np.eye(4), time="when")


def test_a_given_test_part_that_is_not_later_gets_a_notice(caplog):
    partitioned(load_data(loans(), test_data=loans(50), label="y", time="when"), seed=0)
    assert "no test over time" in caplog.text


def test_a_run_finds_its_times_again_and_predicts_without_them(tmp_path):
    loans().to_csv(path := tmp_path / "a.csv", index=False)
    options = {"label": "y", "time": "when", "drop": "branch"}
    data = load_data(path, **options)
    schema = fit_schema(data.train, data.kind, data.options)
    again = next(readings_for(schema, str(path), DataOptions(**options), None, None))
    assert again.fingerprint() == data.fingerprint()
    assert read_for(schema, loans().assign(when="unknown")).times is None

    rows = read_for(schema, path, options=DataOptions(by="BRANCH,y")).take([3, 1])
    assert rows.extras["BRANCH"].tolist() == loans()["branch"][[3, 1]].astype(str).tolist()
    assert rows.extras["y"].tolist() == rows.labels.tolist()
