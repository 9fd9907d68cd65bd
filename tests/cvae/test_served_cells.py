"""The served preprocessing agrees with `Schema.transform`, and refuses what that can't be given."""

import calendar
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from tfcvae import CVAEClassifier
from tfcvae._data import NumberColumn, fit_schema, load_data, read_for
from tfcvae._export.tensorflow.modalities.arrays import standardised
from tfcvae._export.tensorflow.modalities.cells import parse_days, parse_numbers
from tfcvae._export.tensorflow.modalities.table import ServedColumns
from tfcvae._export.tensorflow.saved_model import export_saved_model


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
        days = parse_days(tf.constant([[f"{year}-{month:02}-{last}"]]), ["d"])[0]
        assert days.numpy()[0] * 86_400 == calendar.timegm((year, month, last, 0, 0, 0))
        wrong.append(f"{year}-{month:02}-{last + 1}")
    for date in [*wrong, "2024-02-31"]:
        with pytest.raises(tf.errors.InvalidArgumentError, match="d takes dates such as"):
            parse_days(tf.constant([[date]]), ["d"])


def test_zones_as_databases_write_them():
    zones = {"": 0, "Z": 0, "+02": 7200, "-0330": -12_600, "-00:30": -1800, "+00:19:32": 1172}
    days = parse_days(tf.constant([[f"1970-01-02 00:00:00{zone}" for zone in zones]]), ["d"])[0]
    np.testing.assert_allclose(86_400 * (1 - days.numpy()), list(zones.values()), atol=1e-6)


@pytest.mark.parametrize("ranked", [True, False])
def test_the_twin_agrees_on_numbers_too_small_for_a_normal_float32(ranked):
    random = np.random.default_rng(0)
    values = random.choice([-1, 1], 600) * 10 ** random.uniform(-60, 0, 600)
    cells = pd.DataFrame({"evalue": [f"{value:.2e}" for value in values]})
    schema, _ = fitted(cells)
    rows = read_for(schema, cells).inputs
    schema = schema.for_scorecards(rows) if ranked else schema.fitted(rows, bins=64)
    assert sum(1e-45 < abs(edge) < 1e-38 for edge in schema.columns[0].edges) > 1
    np.testing.assert_allclose(served(schema, cells), schema.transform(rows), atol=1e-6)
    as_floats = ServedColumns(schema)(tf.constant(rows["evalue"].to_numpy(np.float32)))
    np.testing.assert_allclose(as_floats, schema.transform(rows), atol=1e-6)


def test_the_twin_agrees_on_close_wild_and_missing_values():
    seconds = 1_700_000_000 + np.random.default_rng(0).integers(0, 60, 200)
    wild = np.r_[1e30, np.linspace(-1, 1, 199)]
    cells = pd.DataFrame({"t": seconds, "d": seconds.astype("datetime64[s]"), "w": wild}).astype(
        str
    )
    cells.iloc[5] = "NA"
    schema, tensor = fitted(cells)
    assert [len(np.unique(tensor[:, c.start])) > 50 for c in schema.columns] == [True] * 3
    np.testing.assert_allclose(served(schema, cells), tensor, atol=1e-5)
    schema, tensor = fitted(wild[:, None])
    np.testing.assert_allclose(standardised(schema, np.float32(wild[:, None])), tensor, atol=1e-5)


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999", "1e39"])
def test_a_number_that_predict_refuses_fails_the_request(cell):
    with pytest.raises(tf.errors.InvalidArgumentError, match="debt takes finite numbers"):
        parse_numbers(tf.constant([["1", ""], ["NaN", cell]]), ["age", "debt"])


def mixed_cells(copies, rows=120):
    random, columns = np.random.default_rng(0), {}
    for i in range(copies):
        columns[f"n{i}"] = random.normal(size=rows).round(2)
        columns[f"c{i}"] = random.choice(list("abcdef"[i % 3 :]), rows)
        columns[f"d{i}"] = random.integers(0, 20_000, rows).astype(f"datetime64[{'Dh'[i % 2]}]")
    cells = pd.DataFrame({k: v.astype("M8[s]") if k[0] == "d" else v for k, v in columns.items()})
    cells = cells.astype(str)
    cells.iloc[:5, :3] = ""
    return cells


def served(schema, cells):
    columns = ServedColumns(schema)
    graph = tf.function(
        lambda *inputs: columns(*inputs), columns.specs(numbers=tf.string), autograph=False
    )
    return graph(*(tf.constant(cells[name].tolist(), tf.string) for name in cells)).numpy()


def test_a_wider_table_takes_no_more_ops_than_its_inputs():
    def ops(copies):
        columns = ServedColumns(fitted(mixed_cells(copies))[0])
        function = tf.function(lambda *inputs: columns(*inputs), autograph=False)
        graph = function.get_concrete_function(*columns.specs(numbers=tf.string)).graph
        return sum(op.type != "Placeholder" for op in graph.get_operations())

    assert ops(2) == ops(6)


@pytest.mark.parametrize("edges", [None, 1, 2, 128])
def test_the_twin_agrees_on_mixed_columns_with_ramps_or_ranks(edges):
    cells = mixed_cells(3)
    cells["note"] = [f"the word {i % 7} and then word {i} at the end" for i in range(len(cells))]
    data = load_data(cells, text="note")
    schema, columns, start = fit_schema(data.train, data.kind, data.options), [], 0
    for column in schema.columns:
        if edges and isinstance(column, NumberColumn) and column.name != "n2":
            count = 5 if column.name == "d1" else edges
            cuts = np.linspace(column.median, (column.median + column.max) / 2, count)
            column = replace(column, ranked=True, edges=tuple(cuts))
        columns.append(replace(column, start=start))
        start = columns[-1].stop
    schema = replace(schema, columns=tuple(columns), shape=(start,))
    cells.loc[7, ["n1", "d1", "c1"]] = "", "N/A", "new"
    tensor = schema.transform(read_for(schema, cells).inputs)
    np.testing.assert_allclose(served(schema, cells), tensor, atol=1e-6)
    assert served(schema, cells[:0]).shape == (0, start)


def test_awkward_names_unix_seconds_and_a_wild_value_train_and_serve(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 3)), columns=["Income", "income", "self"])
    frame["_score"] = 1_700_000_000 + random.integers(0, 60, 400)
    frame.loc[:3, "income"] = 1e30
    y = np.where(frame["_score"] < 1_700_000_030, "early", "late")
    model = CVAEClassifier(random_state=0).fit(frame, y)
    export_saved_model(None, tmp_path, model.schema_, predictor=model._predictor)
    names = [column.input for column in model.schema_.columns]
    assert names == ["Income", "income_2", "self_", "score"]
    loaded = tf.saved_model.load(str(tmp_path))
    strings = [tf.constant(frame[name].astype(str).tolist()) for name in frame]
    answer = loaded.signatures["serving_strings"](**dict(zip(names, strings, strict=True)))
    classes = answer["prediction"].numpy().astype(str)
    assert classes.tolist() == model.predict(frame).tolist()
    assert (classes != y).mean() < 0.05
    specs = loaded.signatures["serving_default"].structured_input_signature[1]
    assert (specs["score"].dtype, specs["Income"].dtype) == (tf.float64, tf.float32)
