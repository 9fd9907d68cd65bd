"""Run an exported file as its user would. Each returns `prediction` and each `p_CLASS`."""

import json
import sqlite3
import warnings
from contextlib import closing

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd


def in_sqlite(query, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("input", database, index=False)
        return pd.read_sql(query, database)


def in_duckdb(query, frame, *, by_to_sql=False):
    """`to_sql` is slow here, and stores floats as float32, so by default DuckDB reads the frame."""
    with duckdb.connect() as database:
        if by_to_sql:
            with warnings.catch_warnings(action="ignore"):  # pandas knows only SQLite's driver.
                frame.to_sql("input", database, index=False, method="multi", chunksize=500)
        else:
            database.register("input", frame)
        return database.execute(query).df()


def in_postgresql(engine, query, frame, dtype=None):
    """The table is never committed, so it is gone afterwards."""
    with engine.connect() as database:
        database.begin()
        frame.to_sql("input", database, index=False, dtype=dtype)
        return pd.read_sql(query, database.execution_options(no_parameters=True))


def in_onnx_runtime(model, frame):
    onnx.checker.check_model(model, full_check=True)
    session, feeds = onnxruntime.InferenceSession(model), {}
    if isinstance(frame, np.ndarray):
        feeds["features"] = frame
    else:
        for given, name in zip(session.get_inputs(), frame, strict=True):
            is_text, cells = given.type == "tensor(string)", frame[name]
            feeds[given.name] = (
                cells.astype("str").fillna("").to_numpy(object)
                if is_text
                else cells.to_numpy(float)
            )
    prediction, probabilities = session.run(["prediction", "probabilities"], feeds)
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    answers = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes])
    answers.insert(0, "prediction", prediction)
    return answers


def assert_same(answers, expected):
    shares = [name for name in expected if name.startswith("p_")]
    assert list(answers.drop(columns="unmatched", errors="ignore")) == ["prediction", *shares]
    assert answers["prediction"].tolist() == expected["prediction"].tolist()
    np.testing.assert_allclose(answers[shares], expected[shares], atol=1e-5, rtol=0)
