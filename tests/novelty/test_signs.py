"""Every card model has signs, which flag strange inputs and about one ordinary one in a hundred."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from tests.novelty import cases
from tfcvae._data import Rows
from tfcvae._novelty.fitting import _folds, _moved_to
from tfcvae._novelty.ranking import Novelty
from tfcvae._novelty.signs.base import Subjects
from tfcvae._novelty.signs.distance import ClassDistance

TIES = ("range", "sum", "pair", "mixture")


def test_texts_have_signs_in_their_words(words):
    assert words.novelty.names == ("unknown_words", "few_class_words")
    assert words.flagged(cases.texts(2000, 1)) < 0.025
    strange = [cases.FOREIGN, "", None, "we saw a very good new day today and then the"]
    assert words.flagged(pd.DataFrame({"text": strange}, dtype="str")) == 1


def test_many_empty_training_texts_dont_hide_other_strange_ones():
    frame = cases.texts(400, 0)
    model = cases.of_frame(frame.assign(text=frame["text"].where(frame.index % 10 > 0, "?")))
    assert model.flagged(pd.DataFrame({"text": [cases.FOREIGN, "?"]})) == 1


def test_a_sign_keeps_no_word_of_one_text_alone():
    frame = cases.texts(60, 0)
    frame.loc[:1, "text"] = "soup for Rumpelstiltskin"  # Copies count as one text.
    for sign in cases.of_frame(frame).novelty.signs:
        assert "soup" in sign.keys.to_pylist() and "rumpelstiltskin" not in sign.keys.to_pylist()


def test_a_tables_text_may_be_blank_but_not_foreign(tickets):
    new = cases.tickets(1500, 1)
    assert tickets.novelty.names == ("unknown_words", *TIES)
    assert tickets.flagged(new) < 0.025 and tickets.flagged(new.assign(text="")) < 0.025
    assert tickets.flagged(new.assign(text=cases.FOREIGN)) == 1
    assert tickets.flagged(new.assign(size=new["size"] / 1000)) == 1


def test_an_array_too_wide_for_ties_has_its_distance_from_the_classes(wide):
    new = cases.wide(1000, 1)[0]
    assert wide.novelty.names == ("class_distance",)
    assert wide.flagged(new) < 0.025
    assert wide.flagged(np.random.default_rng(0).permuted(new, axis=0)) == 1


@pytest.mark.parametrize("rows", [4, 24])
def test_so_has_a_table_too_small_for_them(rows):
    frame = cases.measures(rows, 0).assign(y=["small", "large"] * (rows // 2))
    model, new = cases.of_frame(frame), cases.measures(50, 1)
    assert model.novelty.names == ("class_distance",)
    assert model.ranks(new.assign(size0=1e4, size1=-1e4)).min() > model.ranks(new).mean()
    assert rows < 10 or model.flagged(new.assign(size0=1e4)) == 1


def test_few_validation_rows_dont_make_ordinary_rows_unusual():
    new = cases.measures(2000, 99)
    models = [cases.of_frame(cases.measures(250, seed), pairs=0) for seed in range(5)]
    assert np.mean([model.flagged(new) for model in models]) < 0.015
    assert all(model.flagged(new.assign(size0=new["size0"] / 2)) == 1 for model in models)


@pytest.mark.parametrize("rows", [720, 900])
def test_folds_rank_rows_on_the_scale_of_all_rows(rows):
    """At these sizes, a fold alone would get one bin a column fewer than all rows do."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows + 1000, 3))).add_prefix("size")
    frame["y"] = np.where(frame["size0"] > 0, "large", "small")
    model = cases.of_frame(frame[:rows], pairs=0)
    assert model.flagged(frame[rows:]) < 0.03
    assert np.median(model.ranks(frame[rows:])) < 0.6


def test_the_class_distance_is_mahalanobis_where_it_keeps_every_direction(monkeypatch):
    monkeypatch.setattr("tfcvae._novelty.signs.distance._FLOOR", 0)
    random, labels = np.random.default_rng(0), np.arange(200) % 2
    x = np.float32(random.normal(size=(200, 3)) @ random.normal(size=(3, 3)) + labels[:, None])
    subjects = Subjects.of_tensor(None, None, x, None, None)
    centres = np.stack([x[labels == label].mean(axis=0) for label in (0, 1)])
    inverse = np.linalg.inv(np.cov((x - centres[labels]).T))
    expected = 2 * np.log(cdist(x, centres, "mahalanobis", VI=inverse).min(axis=1))
    assert np.ptp(ClassDistance.fit(subjects, labels).measure(subjects) - expected) < 0.02


def test_folds_keep_groups_whole_and_stop_when_enough_rows_were_held():
    groups = (np.arange(1000) // 10).astype(str).astype(object)
    folds = [*_folds(Rows(np.zeros((1000, 1)), None, groups, groups))]
    assert [held.sum() for _, held in folds] == [200, 200]
    assert all(not set(groups[rest]) & set(groups[held]) for rest, held in folds)


def test_a_networks_signs_on_its_training_rows_are_moved_to_those_on_unseen_rows():
    seen = np.random.default_rng(0).normal(size=(500, 1))
    np.testing.assert_allclose(_moved_to(seen, 3 + 2 * seen), 3 + 2 * seen, atol=0.2)
    np.testing.assert_allclose(_moved_to(seen, seen / 2 - 1), seen)


@pytest.mark.parametrize("name", ["words", "tickets", "wide"])
def test_signs_are_saved_by_name_and_pickled(request, tmp_path, name):
    model = request.getfixturevalue(name)
    new = {"words": cases.texts(50, 1), "tickets": cases.tickets(50, 1)}.get(name)
    new = cases.wide(50, 1)[0] if new is None else new
    expected = model.ranks(new)
    np.testing.assert_array_equal(model.reloaded(tmp_path).ranks(new), expected)
    assert np.load(tmp_path / "novelty.npz")["signs"][0] == model.novelty.names[0]
    unpickled = replace(model, novelty=pickle.loads(pickle.dumps(model.novelty)))
    np.testing.assert_array_equal(unpickled.ranks(new), expected)


def test_a_file_that_names_no_signs_has_those_of_a_network(tmp_path):
    arrays = dict.fromkeys(("centre", "spread", "scores", "ranks"), np.ones(2))
    np.savez(tmp_path / "novelty.npz", **arrays)
    novelty = Novelty.load(tmp_path)
    assert novelty.names == ("reconstruction_error", "code_distance")
    assert novelty.units.tolist() == [1, 2]
