"""The served preprocessing agrees with `Schema.transform`, and refuses what that can't be given."""

import calendar

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from tfcvae import CVAEClassifier
from tfcvae._cvae.export.saved_model import export_saved_model
from tfcvae._cvae.export.table import Columns, parse_days, standardised
from tfcvae._data import fit_schema, load_data


def fitted(source):
    data = load_data(source)
    schema = fit_schema(data.train, data.kind, data.options)
    return schema, schema.transform(data.train.inputs)


def test_impossible_dates_and_times_are_refused():
    ends = [(2023, month) for month in range(1, 13)] + [(y, 2) for y in (1900, 1996, 2000, 2024)]
    wrong = [
        f"2024-01-31T{t}" for t in ("24:00", "09:60", "09:00:60", "09:00+24:00", "09:00-01:60")
    ]
    for year, month in ends:
        last = calendar.monthrange(year, month)[1]
        days = parse_days(tf.constant([f"{year}-{month:02}-{last}"]), "d")
        assert days.numpy()[0] * 86_400 == calendar.timegm((year, month, last, 0, 0, 0))
        wrong.append(f"{year}-{month:02}-{last + 1}")
    for date in [*wrong, "2024-02-31"]:
        with pytest.raises(tf.errors.InvalidArgumentError, match="d takes dates such as"):
            parse_days(tf.constant([date]), "d")


def test_the_twin_agrees_on_close_wild_and_missing_values():
    seconds = 1_700_000_000 + np.random.default_rng(0).integers(0, 60, 200)
    wild = np.r_[1e30, np.linspace(-1, 1, 199)]
    cells = pd.DataFrame({"t": seconds, "d": seconds.astype("datetime64[s]"), "w": wild}).astype(
        str
    )
    cells.iloc[5] = "NA"
    schema, tensor = fitted(cells)
    assert [len(np.unique(tensor[:, c.start])) > 50 for c in schema.columns] == [True] * 3
    served = Columns(schema)(*(tf.constant(cells[name].tolist()) for name in cells))
    np.testing.assert_allclose(served, tensor, atol=1e-5)
    schema, tensor = fitted(wild[:, None])
    np.testing.assert_allclose(standardised(schema, np.float32(wild[:, None])), tensor, atol=1e-5)


def test_awkward_names_unix_seconds_and_a_wild_value_train_and_serve(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 3)), columns=["Income", "income", "self"])
    frame["_score"] = 1_700_000_000 + random.integers(0, 60, 400)
    frame.loc[:3, "income"] = 1e30
    y = np.where(frame["_score"] < 1_700_000_030, "early", "late")
    model = CVAEClassifier(epochs=15, random_state=0).fit(frame, y)
    export_saved_model(model.model_, tmp_path, model.schema_)
    names = [column.input for column in model.schema_.columns]
    assert names == ["Income", "income_2", "self_", "score"]
    loaded = tf.saved_model.load(str(tmp_path))
    strings = [tf.constant(frame[name].astype(str).tolist()) for name in frame]
    answer = loaded.signatures["serving_strings"](**dict(zip(names, strings, strict=True)))
    served = answer["prediction"].numpy().astype(str)
    assert served.tolist() == model.predict(frame).tolist()
    assert (served != y).mean() < 0.05
    specs = loaded.signatures["serving_default"].structured_input_signature[1]
    assert specs["score"].dtype == tf.float32
