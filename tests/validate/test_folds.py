import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import samples
from tfcvae import InputError, load_data
from tfcvae._data import Rows
from tfcvae._fitting.fit import fit
from tfcvae._fitting.folds import cross_validate
from tfcvae._fitting.preparation import prepare
from tfcvae._validate.folds import folds_of


def rows_of(seed=0, *, grouped=False, timed=False):
    random = np.random.default_rng(seed)
    labels = random.choice(np.array(["a", "b", None]), 300, p=[0.6, 0.3, 0.1])
    times = random.integers(40, size=300).astype(float)
    groups = (times // 3 * 10 + random.integers(4, size=300)).astype(str).astype(object)
    groups[:20] = None
    ids = np.arange(300)
    return Rows(ids[:, None], labels, ids, groups if grouped else None, times if timed else None)


@given(st.integers(0, 99), st.integers(2, 6), st.booleans(), st.booleans())
def test_no_fold_learns_from_its_own_rows_groups_or_future(seed, count, grouped, timed):
    rows = rows_of(seed, grouped=grouped, timed=timed)
    folds = folds_of(rows, count, seed)
    scored = np.concatenate([held for _, held in folds])
    assert len(folds) == count and len(set(scored)) == len(scored)
    assert pd.notna(rows.labels[scored]).all()
    assert timed or len(scored) == pd.notna(rows.labels).sum()
    for train, held in folds:
        assert not set(train) & set(held)
        assert not grouped or set(rows.groups[train]) & set(rows.groups[held]) <= {None}
        assert not timed or rows.times[train].max() < rows.times[held].min()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"groups": np.array(["x", "y"] * 150, object)}, "at least 3 groups.*are 2"),
        ({"times": np.arange(300.0) % 3}, "at least 4 different times"),
        ({"labels": np.array(["a"] * 299 + ["b"], object)}, "only one class"),
    ],
)
def test_folds_that_cannot_be_dealt_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        folds_of(replace(rows_of(), **change), 3, 0)


def cross_validated(frame, chosen, **options):
    job = prepare(load_data(frame, **options), chosen)
    record, _ = cross_validate(job, fit(job), 3)
    return job, json.loads(json.dumps(record, allow_nan=False))


def test_scores_ranks_and_curves_of_a_scorecard():
    frame = samples.risks(1500)[["debt", "joined", "plan", "noise", "status"]]
    job, found = cross_validated(frame, {"pairs": 0}, label="status")
    folds, summary = found["folds"], found["cross_validation"]
    assert summary["examples"] == 1500 - len(job.partition.test) == 3 * folds[0]["examples"]
    errors = [fold["error"] for fold in folds]
    assert summary["error"] == pytest.approx(np.mean(errors))
    assert summary["sd"]["error"] == pytest.approx(np.std(errors, ddof=1))
    assert 0.65 < summary["intervals"]["auc"][0] < summary["auc"] < 0.85
    assert {each["column"] for each in summary["columns"][:2]} == {"debt", "joined"}
    assert max(summary["columns"][0]["ranks"]) <= 2 and 0 < summary["columns"][0]["spread"] < 0.3
    for curve in summary["curves"][:2]:
        assert len(curve["values"]) == len(curve["points"])
        assert 0.9 < np.corrcoef(curve["points"], curve["folds"]).min() < 1


def test_a_class_that_a_fold_never_saw_counts_as_its_mistake():
    frame = samples.applications(200)[["income", "class", "outcome"]]
    frame.loc[0, "outcome"] = "a lone one"
    _, found = cross_validated(frame, {"splits": "scorecard"}, label="outcome")
    assert 0 < found["cross_validation"]["error"] < 0.1 and not found["cross_validation"]["curves"]


def test_folds_in_time_name_their_periods_and_end_before_the_test():
    frame = samples.risks(600)[["debt", "joined", "status"]]
    job, found = cross_validated(frame, {"splits": "scorecard"}, label="status", time="joined")
    ends = [fold[key] for fold in found["folds"] for key in ("from", "to")]
    assert ends == sorted(set(ends)) and np.datetime64(ends[-1]) < job.partition.test.times.min()


@pytest.mark.parametrize("kind", ["text", "images", "table"])
def test_networks_are_trained_anew_for_each_fold(sources, kind):
    path, options = sources[kind]
    _, found = cross_validated(path, {**samples.TINY, "splits": "network"}, **options)
    summary = found["cross_validation"]
    assert summary["error"] < 0.3
    assert [each["column"] for each in summary["columns"][:1]] == ["income"] * (kind == "table")
