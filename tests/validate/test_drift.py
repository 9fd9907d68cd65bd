import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import samples
from tfcvae import InputError, drift, load_data, load_run
from tfcvae._data import fit_schema
from tfcvae._data.schema.ranges import RangeWatch
from tfcvae._validate.drift.histograms import histogram_of
from tfcvae._validate.drift.profile import Profile
from tfcvae._validate.drift.stability import psi, stability

KINDS = {
    "normal": lambda r, n: pd.Series(r.normal(50, 10, n)),
    "mostly 0": lambda r, n: pd.Series((r.random(n) < 0.06) * r.lognormal(7, 1, n).round()),
    "flag": lambda r, n: pd.Series(1.0 * (r.random(n) < 0.2)),
    "date": lambda r, n: pd.Series(pd.to_datetime(r.integers(18_000, 19_000, n), unit="D")),
    "few names": lambda r, n: pd.Series(r.choice(["a", "b", "?"], n), dtype="category"),
    "many names": lambda r, n: pd.Series(r.zipf(1.2, n).astype(str), dtype="category"),
}


def verdict(histogram, values):
    return stability(np.array(histogram.counts), histogram.count(values)).verdict


def test_the_index_is_the_customary_one():
    p, q = np.array([0.5, 0.3, 0.2]), np.array([0.3, 0.3, 0.4])
    assert psi(p * 1e9, q * 1e8) == pytest.approx(0.2 * np.log(5 / 3) + 0.2 * np.log(2))


@pytest.mark.parametrize(
    ("new", "expected"),
    [([520, 480], "stable"), ([690, 310], "watch"), ([800, 200], "shifted"), ([8, 2], "stable")],
)
def test_bands_allow_for_small_samples(new, expected):
    assert stability(np.array([5000, 5000]), np.array(new)).verdict == expected


@pytest.mark.parametrize("kind", KINDS)
def test_like_rows_are_stable_and_broken_ones_are_not(kind):
    random = np.random.default_rng(0)
    histogram = histogram_of(KINDS[kind](random, 3000))
    for rows in (1, 5, 20, 50, 500):
        values = KINDS[kind](random, rows)
        assert verdict(histogram, values) == "stable"
    broken = [values.where(np.zeros(500, bool))]
    if values.dtype == float:
        assert verdict(histogram, values.astype(np.float32)) == "stable"
        broken.append(values / 1000)
    elif values.dtype == "category":
        broken.append(values.cat.rename_categories("x{}".format))
    for each in broken:
        assert verdict(histogram, each) == "shifted"
        assert verdict(histogram, histogram.restored(each, random)) == "stable"


@given(st.lists(st.none() | st.integers(-3, 3) | st.floats(-1e30, 1e30), min_size=1, max_size=60))
def test_any_column_has_bins_that_hold_all_of_its_rows(cells):
    for values in (pd.Series(cells, dtype=float), pd.Series(cells, dtype="str").astype("category")):
        histogram = histogram_of(values)
        assert histogram.count(values).tolist() == histogram.counts
        assert sum(histogram.counts) == len(cells) and len(histogram.labels) == len(
            histogram.counts
        )
        assert len(histogram.restored(values, np.random.default_rng(0))) == len(cells)


def test_the_column_that_moved_the_score_is_told_from_one_that_only_moved(risk_run):
    frame = samples.risks(1000, seed=1).drop(columns="status")
    same = drift(risk_run, frame)
    assert {each["verdict"] for each in [same["score"], *same["columns"]]} == {"stable"}

    found = drift(risk_run, frame.assign(debt=frame["debt"] * 5, noise=frame["noise"] / 1000))
    columns, score = {each["column"]: each for each in found["columns"]}, found["score"]
    assert {name for name in columns if columns[name]["verdict"] != "stable"} == {"debt", "noise"}
    assert (score["verdict"], score["class"]) == ("shifted", "bad")
    assert columns["debt"]["effect"] == pytest.approx(score["new"] - same["score"]["new"], abs=0.02)
    assert columns["debt"]["effect"] > 0.15 > 0.02 > abs(columns["noise"]["effect"])
    json.dumps(found, allow_nan=False)


def test_batches_add_up(risk_run, monkeypatch):
    frame = samples.risks(300, seed=1)
    whole = drift(risk_run, frame)
    monkeypatch.setattr("tfcvae._runs.run._MOST_ROWS_A_BATCH", 70)
    parts = drift(risk_run, frame)
    assert [each["bins"] for each in parts["columns"]] == [c["bins"] for c in whole["columns"]]
    assert parts["score"] == pytest.approx(whole["score"])


def test_other_inputs_have_measures_of_their_own(image_run, text_run, features_run):
    images, texts, arrays = samples.bars(seed=1)[0], samples.messages(seed=1), samples.blobs(seed=1)
    for run, same, changed, name in [
        (image_run, images, images // 2 + 100, "(brightness)"),
        (text_run, texts, texts.assign(text=texts["text"].str[:20]), "text (length)"),
        (features_run, arrays[0], arrays[0] * [1, 1, 0.001, 1, 1], "x[2]"),
    ]:
        found = drift(run, same)
        assert "shifted" not in {each["verdict"] for each in [found["score"], *found["columns"]]}
        assert name in [c["column"] for c in drift(run, changed)["columns"] if c["psi"] > 1]
    assert drift(text_run, texts[texts["topic"] == "food"])["score"]["verdict"] == "shifted"


def test_a_few_rows_get_a_notice_that_they_can_show_little(risk_run, caplog):
    drift(risk_run, samples.risks(10))
    assert "only a large shift would show" in caplog.text


def test_the_score_is_that_of_held_out_rows_where_training_rows_are_surer(risk_run):
    rows = risk_run.read(samples.risks(500))
    own = risk_run.predictor.decide(risk_run.schema.transform(rows.inputs)).probabilities
    unsure = np.sqrt(own[:100]) / np.sqrt(own[:100]).sum(axis=1, keepdims=True)
    for held, count in ((own[::2], 500), (unsure, 100)):
        assert (
            sum(Profile.fit(risk_run.predictor, risk_run.schema, rows, held).score.counts) == count
        )


def test_a_damaged_profile_is_named(risk_run, tmp_path):
    folder = shutil.copytree(risk_run.folder, tmp_path / "run")
    (folder / "drift.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"drift\.npz is missing or damaged"):
        drift(load_run(folder), samples.risks(10))


def amounts(rows, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "limit": random.integers(1, 100, rows) * 10_000,
            "bill": random.normal(20_000, 30_000, rows).round(),
            "share": random.random(rows),
            "opened": pd.to_datetime(random.integers(18_000, 19_000, rows), unit="D"),
        }
    )


@pytest.mark.parametrize(
    ("rows", "change", "message"),
    [
        (1, lambda f: f, ""),
        (20_000, lambda f: f, ""),
        (50, lambda f: f.assign(limit=np.nan), ""),
        (1, lambda f: f.assign(limit=f["limit"] / 1000), "'limit' is far outside"),
        (1, lambda f: f.assign(share=50.0), "in 1 of 1 row (here 50)"),
        (100, lambda f: f.assign(bill=f["bill"] / 1000), "'bill' is far smaller"),
        (
            100,
            lambda f: f.assign(opened=f["opened"] + pd.Timedelta(days=700)),
            "'opened' is outside",
        ),
    ],
)
def test_a_notice_names_a_column_far_from_its_training_range(rows, change, message, caplog):
    data = load_data(amounts(500, 0))
    watch = RangeWatch(fit_schema(data.train, data.kind, data.options).columns)
    frame = change(amounts(rows, 1))
    for half in (frame[::2], frame[1::2]):
        watch.see(half)
    caplog.clear()
    watch.tell()
    assert message in caplog.text and len(caplog.records) == 2 * bool(message)


def test_a_special_code_has_a_bin_of_its_own():
    """Rows that move from the smallest values to a code stay in the lowest tenth."""
    values = pd.Series(np.r_[np.full(20, -9.0), np.arange(1980)])
    moved = values.mask(values < 170, -9)
    assert verdict(histogram_of(values), moved) == "stable"
    histogram = histogram_of(values, codes=[-9])
    assert verdict(histogram, moved) != "stable" and "-9" in histogram.labels
