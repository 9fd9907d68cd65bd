import numpy as np
import pandas as pd
import pytest

from tfcvae import InputError, load_data
from tfcvae._data.partition.label_checks import find_leaks
from tfcvae._fitting.preparation import prepare

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=300)


def prepared(tmp_path, labels, **options):
    noise = np.random.default_rng(1).normal(size=len(labels)).round(2)
    pd.DataFrame({"a": noise, "y": labels}).to_csv(tmp_path / "rows.csv", index=False)
    return prepare(load_data(tmp_path / "rows.csv", label="y", **options), {"splits": "network"})


@pytest.mark.parametrize(
    "labels",
    [
        (50 + 10 * NORMAL).round(1),
        np.tile((5 + NORMAL).round(1), 2),
        [f"{value:.1f} kg".replace(".", ",") for value in 50 + 3 * NORMAL],
        (500 + 30 * NORMAL).astype(int),
    ],
)
def test_a_measurement_makes_no_classes(tmp_path, labels):
    with pytest.raises(InputError, match=r"'y'.*look like measurements.*--categorical"):
        prepared(tmp_path, labels)


def test_numbers_can_still_name_classes(tmp_path):
    for labels in (np.arange(300) % 100, np.arange(300) % 10 / 2, 1.01 + np.arange(300) % 25):
        assert len(prepared(tmp_path, labels).schema.classes) == len(set(labels))
    codes = 250 + np.arange(300) % 60 / 4
    assert len(prepared(tmp_path, codes, categorical="y").schema.classes) == 60


def test_a_warning_names_the_column_that_copies_the_label(caplog):
    y = RANDOM.choice(["yes", "no"], 300)
    prepare(load_data(pd.DataFrame({"a": NORMAL, "y": y, "l": y}), label="y"), {})
    assert "column 'l' by itself all but gives the label" in caplog.text
    assert "'a'" not in caplog.text


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_leaks_in_disguise_are_found_and_mere_predictors_are_not(share):
    random, rows = np.random.default_rng(2), 5_000
    left = random.random(rows) < share
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D")
    leaks = {
        "status": np.where(left ^ (random.random(rows) < 0.002), "closed", "open"),
        "reason": np.where(left, random.choice(list("abcdefgh"), rows), "none given"),
        "refund": left * random.uniform(1, 99, rows),
        "closed on": days.where(left),
    }
    others = {
        "strong": random.normal(size=rows) + 3 * left,
        "noise": random.normal(size=rows),
        "constant": 1.0,
        "town": pd.Categorical(random.integers(4_000, size=rows)),
    }
    found = find_leaks(load_data(pd.DataFrame({**leaks, **others, "y": left}), label="y").train)
    assert {leak.column for leak in found} == set(leaks)


@pytest.mark.parametrize(
    "name", ["adult-train.csv.gz", "telco-churn.csv.gz", "credit-default.csv.gz", "penguins.csv"]
)
def test_real_tables_have_no_leak(shared_data, name):
    frame = pd.read_csv(shared_data / "tables" / name, nrows=4_000)
    label = "species" if "species" in frame else frame.columns[-1]
    assert frame[label].nunique() <= 3
    assert not find_leaks(load_data(frame, label=label).train)


def test_a_rare_class_makes_no_column_look_like_a_leak():
    random = np.random.default_rng(0)
    labels = random.random(60_000) < 0.004
    frame = pd.DataFrame(
        {"zone": random.choice(["a", "b"], len(labels)), "copy": labels, "y": labels}
    )
    assert [leak.column for leak in find_leaks(load_data(frame, label="y").train)] == ["copy"]
