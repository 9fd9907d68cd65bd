import io
import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from tfcvae import InputError
from tfcvae._data import Schema, TensorBlock, load_data, schema_from_json, specialised, write_csv
from tfcvae._data.names import identifiers, natural_order
from tfcvae._data.text.words import tokenize


def test_a_number_is_a_standard_score_a_flag_and_ramps(schema_of):
    schema = schema_of(load_data(pd.DataFrame({"x": [0, 10, 20, 30, 40, None]})), bins=2)
    assert schema.columns[0].edges == (0, 20, 40)
    assert schema.blocks == (
        TensorBlock("gaussian", 0, 1, missing=1),
        TensorBlock("bernoulli", 1, 2),
    )
    assert schema.feature_names == ("x", "x is missing", "x > 0", "x > 20")
    tensor = schema.transform(pd.DataFrame({"x": [30, None, 1e30]}))
    assert tensor.dtype == np.float32
    np.testing.assert_allclose(tensor, [[0.5**0.5, 0, 1, 0.5], [0, 1, 1, 0], [6, 0, 1, 1]], 1e-6)


def test_ramps_follow_their_formula_and_a_rank_is_their_sum(schema_of):
    random = np.random.default_rng(0)
    (column,) = schema_of(load_data(pd.DataFrame({"x": [*random.normal(size=500), None]}))).columns
    edges = np.float32(column.edges)
    values = np.float32([*edges, *2 * random.normal(size=500), -1e30, 1e30])
    ramps = ((values[:, None] - edges[:-1]) / np.diff(edges)).clip(0, 1)
    np.testing.assert_array_equal(column.encode(pd.Series(values))[:, 2:], ramps)
    ranked = replace(column, ranked=True)
    assert ranked.feature_names[ranked.rank_index :] == ("x: rank",)
    ranks = ranked.encode(pd.Series([*values, None], dtype=float))[:, ranked.rank_index]
    np.testing.assert_allclose(256 * ranks, [*ramps.sum(axis=1), len(edges)], atol=1e-5)


def test_unseen_values_add_up_over_batches_and_are_told_once(schema_of, caplog):
    schema = schema_of(load_data(pd.DataFrame({"n": [0.5, 1.5, 2.5], "c": ["a", "b", "a"]})))
    rows = pd.DataFrame({"n": [None, 1, None, 2], "c": ["z", "a", None, "z"]})
    caplog.clear()
    schema.tell_of_unseen(schema.unseen(rows[:2]) + schema.unseen(rows[2:]))
    assert caplog.messages == [
        "Column 'n' is missing in 2 rows, but never in training; its median, 1.5, stands in.",
        "Column 'c' has a category unseen in training in 3 rows ('z', '(missing)'); "
        "it matches no known one.",
    ]


def test_an_array_that_float32_would_merge_is_a_table(caplog):
    x = np.random.default_rng(0).normal(size=(100, 3))
    x[:, 2] = 0.1
    load_data(x)
    assert not caplog.messages
    x[:, 1] = 1_700_000_000 + np.arange(100)
    assert load_data(x).train.inputs["x1"].nunique() == 100
    assert "The values of 'x[1]' lie close together" in caplog.text
    with pytest.raises(InputError, match="Subtract a typical value"):
        load_data(x.reshape(100, 3, 1))


def test_a_guard_against_formulas_is_no_part_of_the_cell(tmp_path):
    cells = ["=1+1", "@home", "- none", "'tis", "'-1", "plain"] * 3
    write_csv(pd.DataFrame({"=kind": cells, "size": range(18)}), tmp_path / "rows.csv")
    assert load_data(tmp_path / "rows.csv").train.inputs["=kind"].tolist() == cells


def test_bins_follow_the_rows_and_resolve_a_column_of_mostly_zeros(schema_of):
    random = np.random.default_rng(0)
    for rows, bins in ((150, 4), (30_000, 100)):
        schema = schema_of(load_data(pd.DataFrame({"x": random.random(rows)})))
        assert schema.shape == (1 + bins,)
    gains = random.random(30_000) * (random.random(30_000) < 0.08)
    data = load_data(pd.DataFrame({"x": gains}))
    assert len(schema_of(data).columns[0].edges) > 16
    assert schema_of(data, bins=0).shape == (1,)


def test_categories_have_slots_for_rare_and_missing_ones(schema_of, monkeypatch):
    monkeypatch.setattr("tfcvae._data.schema.columns.categories.MAX_CATEGORIES", 2)
    schema = schema_of(load_data(pd.DataFrame({"c": ["b", "b", "a", "a", "r", "s", None]})))
    assert schema.feature_names == ("c = a", "c = b", "c = (other)", "c is missing")
    tensor = schema.transform(pd.DataFrame({"c": [" a ", "b", "s", None, "new"]}))
    np.testing.assert_array_equal(tensor, np.eye(5, 4))


def test_a_date_is_days_and_phases(schema_of):
    frame = pd.DataFrame({"d": pd.to_datetime(["1970-01-01", "1970-01-15"])})
    schema = schema_of(load_data(frame), bins=0)
    angle = 2 * np.pi * 14 / 365.2425
    expected = [[-1, 0, 1, 0, 1], [1, np.sin(angle), np.cos(angle), 0, 1]]
    np.testing.assert_allclose(schema.transform(frame), expected, atol=1e-6)
    assert schema.describe() == [("d", "date", "1970-01-01 to 1970-01-15")]


def test_tf_idf_agrees_with_scikit_learn(schema_of):
    texts = ["The cat sat, the cat slept.", "A dog and a cat", "", "Dogs bark at ten am"]
    data = load_data(pd.DataFrame({"text": texts}))
    schema = schema_of(data)
    reference = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+")
    expected = reference.fit_transform(texts).toarray()
    assert schema.feature_names == tuple(reference.get_feature_names_out())
    np.testing.assert_allclose(schema.transform(data.train.inputs).toarray(), expected, 1e-6)
    assert schema_of(data, max_words=1).feature_names == ("cat",)


def test_words_of_other_scripts_stay_whole():
    words = tokenize(["नमस्ते दुनिया", "ΟΔΟΣ οδος", "Привет, МИР!", "مَرْحَبًا بك", "Cafe\u0301_au"])
    assert words.to_pylist() == [
        ["नमस्ते", "दुनिया"],
        ["οδοσ", "οδοσ"],
        ["привет", "мир"],
        ["مَرْحَبًا", "بك"],
        ["café", "au"],
    ]


def test_features_are_standardised_and_sparse_ones_stay_sparse(schema_of):
    values = np.array([[1.0, 0.1, 0], [3, 0.1, 4], [2, 0.1, 2]])
    dense = schema_of(load_data(values)).transform(values)
    np.testing.assert_allclose(dense[:, 0], np.array([-1, 1, 0]) * 1.5**0.5, 1e-6)
    assert not dense[:, 1].any()
    data = load_data(sparse.csr_array(values))
    tensor = schema_of(data).transform(data.train.inputs)
    np.testing.assert_allclose(tensor.toarray().std(axis=0), [1, 0, 1], atol=1e-6)


@pytest.mark.parametrize("kind", ["table", "text", "features", "images"])
def test_a_schema_survives_strict_json_and_takes_any_number_of_rows(kind, customers, schema_of):
    sources = {
        "table": customers,
        "text": pd.DataFrame({"t": ["one two three", "two three four"]}),
        "features": np.arange(12.0).reshape(4, 3),
        "images": np.zeros((2, 5, 5), np.uint8),
    }
    data = load_data(sources[kind])
    schema = schema_of(data)
    assert schema.kind == kind and len(schema.feature_names) == np.prod(schema.shape)
    assert schema_from_json(json.loads(json.dumps(schema.to_json(), allow_nan=False))) == schema
    plain = Schema(**vars(schema))
    assert specialised(pickle.loads(pickle.dumps(plain))) == schema != plain
    for rows in ([], [1]):
        assert schema.transform(data.train.take(rows).inputs).shape == (len(rows), *schema.shape)
    with pytest.raises(InputError, match="damaged"):
        schema_from_json({"kind": kind})


def test_labels_sort_naturally_and_unknown_ones_are_named():
    classes = natural_order(["b10", "10", "B2", "9", "-1", None])
    assert classes == ("-1", "9", "10", "B2", "b10")
    schema = Schema(kind="features", shape=(1,), classes=classes)
    assert schema.encode_labels([10.0, None, "B2"]).tolist() == [2, -1, 3]
    with pytest.raises(InputError, match="no class 'c'"):
        schema.encode_labels(["c"])


def test_serving_inputs_are_distinct_identifiers():
    names = ["a b", "a_b", "class", "größe", "1st", "年", "月"]
    assert identifiers(names) == [
        "a_b_2",
        "a_b",
        "class_",
        "groe",
        "column_1st",
        "column",
        "column_2",
    ]


def test_text_in_csv_output_is_no_formula(tmp_path):
    frame = pd.DataFrame({"=x": ["=1+1", " @a", "-1", "+A1", "a\x1b[0m", "é,"], "p": -0.5})
    write_csv(frame, tmp_path / "out.csv")
    write_csv(frame, stream := io.StringIO())
    cells = ["'=1+1", "' @a", "-1", "'+A1", "a\\x1b[0m", '"é,"']
    expected = "'=x,p\n" + "".join(f"{cell},-0.5\n" for cell in cells)
    assert stream.getvalue() == (tmp_path / "out.csv").read_text("utf-8") == expected
    with pytest.raises(InputError, match="can't be written"):
        write_csv(frame, tmp_path / "absent" / "out.csv")


def test_options_need_no_numpy_and_a_refusal_no_tensorflow():
    code = """
import sys
from dataclasses import replace
from tfcvae._data.options import DataOptions
assert "numpy" not in sys.modules
import tfcvae
for name in ("mnsit", "data/mnist", "mnist_corrupted"):
    try:
        tfcvae.load_data(name)
    except tfcvae.InputError:
        continue
    sys.exit(name)
assert not {"tensorflow", "tensorflow_datasets", "sklearn", "PIL"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
