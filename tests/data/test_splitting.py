from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfcvae import InputError
from tfcvae._data import hold_out, load_data, partitioned


def table(labels, *, test=None, **columns):
    frame = pd.DataFrame({"x": 0.5, "y": labels, **columns})
    test = test and pd.DataFrame({"x": 0.5, "y": test})
    return load_data(frame, label="y", test_data=test, group="g" if columns else None)


def test_the_parts_are_seeded_stratified_and_disjoint():
    data = table(["a"] * 800 + ["b"] * 200)
    parts = partitioned(data, seed=1)
    assert Counter(parts.test.labels) == {"a": 160, "b": 40}
    assert Counter(parts.validation.labels) == {"a": 64, "b": 16}
    assert sorted([*parts.train.ids, *parts.validation.ids, *parts.test.ids]) == sorted(
        data.train.ids
    )
    assert list(partitioned(data, seed=1, validation=0).test.ids) == list(parts.test.ids)
    assert list(partitioned(data, seed=2).test.ids) != list(parts.test.ids)
    assert len(partitioned(data, seed=1, max_validation=33).validation) == 33


def test_rare_and_unlabelled_rows_stay_in_training(caplog):
    parts = partitioned(table(["a"] * 50 + ["b"] * 5 + ["lone"] + [None] * 20), seed=0)
    assert Counter(parts.train.labels)[None] == 20 and "lone" in parts.train.labels
    assert set(parts.test.labels) == {"a", "b"}
    assert "stay in training: 'lone'" in caplog.text
    parts = partitioned(table(["a", "b"]), seed=0)
    assert (len(parts.train), len(parts.validation), len(parts.test)) == (2, 0, 0)


def test_groups_stay_whole():
    random = np.random.default_rng(0)
    parts = partitioned(
        table(random.choice(["a", "b"], 1000), g=random.integers(0, 100, 1000)), seed=0
    )
    groups = [set(rows.groups) for rows in (parts.train, parts.validation, parts.test)]
    assert sum(map(len, groups)) == len(set.union(*groups)) == 100
    assert 180 <= len(parts.test) <= 220


@given(
    rows=st.lists(
        st.tuples(st.sampled_from(["a", "b", "c", None]), st.sampled_from([*"uvwxy", None])),
        min_size=1,
    ),
    fraction=st.floats(0, 0.99),
    grouped=st.booleans(),
)
def test_holding_out_loses_no_row_and_no_class(rows, fraction, grouped):
    labels, groups = np.array(rows, dtype=object).T
    kept, held = hold_out(labels, groups if grouped else None, fraction, 0)
    assert sorted([*kept, *held]) == list(range(len(rows)))
    assert set(labels[kept]) - {None} == set(labels) - {None}
    assert not grouped or set(groups[kept]) & set(groups[held]) <= {None}


@pytest.mark.parametrize(
    ("labels", "test", "message"),
    [
        (["a", "a", None], None, "only one class, 'a'"),
        (["a", "b"], ["a", "c"], "no training rows: 'c'"),
        (np.linspace(0, 1, 100), None, "100 classes.*measurements"),
        (np.arange(4004) // 4, None, "limit is 1,000"),
    ],
)
def test_labels_unfit_for_a_classifier_are_refused(labels, test, message):
    data = table(labels, test=test)
    with pytest.raises(InputError, match=message):
        partitioned(data, seed=0)
    assert len(partitioned(data, seed=0, labelled=False, test=0, validation=0).train) == len(labels)


def test_a_missing_label_flag_lists_the_columns(customers):
    with pytest.raises(InputError, match=r"--label.*'amount'.*'status'"):
        partitioned(load_data(customers), seed=0)


def test_a_test_part_with_no_labels_is_replaced(caplog):
    parts = partitioned(table(["a", "b"] * 10, test=[None]), seed=0)
    assert len(parts.test) == 4 and "no labels" in caplog.text


def test_classes_spelled_nearly_alike_get_a_notice(caplog):
    partitioned(table(["kept", "lost", "LOST", "a", "A"]), seed=0)
    assert "nearly alike: 'LOST', 'lost'." in caplog.text
