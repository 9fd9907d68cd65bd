import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests import samples
from tests.jobs.test_classifier import brief
from tfcvae import InputError, TreeEmbedding, explain

X, Y = samples.blobs(90)
FRAME = pd.DataFrame(X, columns=list("abcde"))
FORMS = {
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "levels": lambda frame: pd.concat({("kiln", 1): frame}, axis=1),
}


@pytest.mark.parametrize(("form", "other"), [("polars", "arrow"), ("levels", "levels")])
def test_any_tables_columns_match_by_name(form, other):
    table, backward = FORMS[form](FRAME), FORMS[other](FRAME[FRAME.columns[::-1]])
    fitted = brief().fit(table, Y)
    assert fitted.score(backward, Y) > 0.8
    assert np.array_equal(fitted.predict_proba(backward), fitted.predict_proba(table))
    assert explain(fitted, backward, index=1, counterfactuals=False).leaf == fitted.apply(table)[1]
    with pytest.raises(InputError, match="no column"):
        fitted.predict(FORMS[form](FRAME.rename(columns={"a": "f"})))

    mapped = TreeEmbedding(objective="elastic", max_depth=1, rounds=0, perplexity=5, n_jobs=1)
    np.testing.assert_allclose(mapped.fit(table).transform(backward), mapped.embedding_)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["no", None, "yes", float("nan")], ["no", "yes"]),
        (np.array([3, np.nan, 10, np.nan]), [3, 10]),
        (pd.array([3, pd.NA, 10, pd.NA], "Int64"), [3, 10]),
        (pd.Categorical(["no", None, "yes", None]), ["no", "yes"]),
    ],
)
def test_a_missing_label_leaves_its_row_unlabelled(monkeypatch, labels, classes):
    def stop(data, *_, **__):
        raise KeyboardInterrupt(data.train.labels.tolist())

    monkeypatch.setattr("tfcvae._estimators.classifier.prepare", stop)
    with pytest.raises(KeyboardInterrupt) as stopped:
        (estimator := brief()).fit(X[:4], labels)
    assert stopped.value.args[0] == ["0", None, "1", None]
    assert estimator.classes_.tolist() == classes


def test_an_arrays_columns_are_named_by_position():
    x = np.c_[X, np.arange(90), Y % 2]
    y = np.where(np.arange(90) % 9, Y, None)
    fitted = brief(drop=[0, "x4"], categorical=-1, class_weight={0: 1, 1: 1, 2: 2}).fit(x, y)
    kinds = {column.name: column.type for column in fitted.schema_.columns}
    assert kinds == {**dict.fromkeys(["x1", "x2", "x3", "x5"], "number"), "x6": "category"}
    changed = x * [0, 1, 1, 1, 0, 1, 1]
    assert np.array_equal(fitted.predict_proba(changed), fitted.predict_proba(x))
    assert fitted.score(x, Y) > 0.8
    with pytest.raises(InputError, match="no column '7'"):
        brief(drop=7).fit(x, y)


def test_an_array_of_objects_may_hold_categories():
    x = np.c_[X[:, 3:].astype(object), np.array(["low", "middle", "high"], object)[Y]]
    fitted = brief(categorical=[2]).fit(x, Y)
    assert [column.type for column in fitted.schema_.columns] == ["number", "number", "category"]
    assert fitted.score(x, Y) > 0.8
