"""What release 0.2 wrote, beyond the runs of `test_formats.py`, opens with its old answers."""

import json
import lzma
import pickle

import numpy as np
import pandas as pd
import pytest

from tests import samples
from tests.cli.test_edit import by_litert
from tests.fixtures.release_0_2_data import ANSWERS, RUNS, UNFINISHED, estimators
from tests.runs.conftest import FIXTURES, assert_answers_are_the_old, averaged_like
from tfcvae import edit, evaluate, explain, load_model, load_run
from tfcvae._cli.main import main

HOME = FIXTURES / "release-0.2"
SOURCES = {name: source for name, (source, _) in RUNS.items()} | {"saved": "orders.csv"}


def decompressed(name):
    return lzma.decompress((HOME / f"{name}.xz").read_bytes())


def old_answers(name):
    texts = {"id": str, "prediction": str, "unusual_column": "string"}
    return pd.read_csv(HOME / f"{name}.csv", dtype=texts)


def assert_predicts_as_it_did(run, name, source, but=()):
    expected = old_answers(name).drop(columns=list(but), errors="ignore")
    found = run.predict(source)[:ANSWERS][expected.columns]
    assert_answers_are_the_old(found, expected)


@pytest.mark.parametrize("name", SOURCES)
def test_a_run_predicts_explains_and_evaluates_as_it_did(unpack, name):
    run, source = load_run(unpack(f"release-0.2/{name}")), SOURCES[name]
    assert_predicts_as_it_did(run, name, source)
    explained = explain(run, source, index=0)
    assert explained.leaf == old_answers(name)["leaf"][0]
    assert explained.reasons
    if name not in ("range", "saved"):
        key = "sizes" if name == "clusters" else "confusion"
        assert evaluate(run)[key] == run.record["scores"][key]


def test_stored_cards_keep_their_network_through_a_cut_off(unpack, tmp_path):
    old, source = load_run(unpack("release-0.2/kinds")), SOURCES["kinds"]
    run = edit(old, tmp_path / "cut", threshold=0.2, serving=False)
    before, after = old.predict(source), run.predict(source)
    pd.testing.assert_frame_equal(after.filter(regex="^p_"), before.filter(regex="^p_"), atol=1e-6)
    positive = run.schema.classes[run.tree.cutoff.positive]
    assert np.array_equal(after["prediction"] == positive, after[f"p_{positive}"] > 0.2)
    assert evaluate(run)["elbo"] == pytest.approx(old.record["scores"]["elbo"], rel=1e-3)
    by_litert(run, source, tmp_path / "a.tflite")


@pytest.mark.parametrize("name", ["cards", "kinds"])
def test_dropping_a_term_from_stored_cards_gives_todays_cards(unpack, tmp_path, name):
    old = load_run(unpack(f"release-0.2/{name}"))
    run = edit(old, tmp_path / "less", drop_terms="city", serving=False)
    assert "model.keras" not in run.record["files"] and run.record["scores"]["exact"]
    assert run.predictor.cards.count == {"cards": 3, "kinds": 1}[name]
    assert run.record["scores"]["error"] < old.record["scores"]["error"] + 0.05


def test_a_simpler_tree_of_a_range_places_rows_as_it_did(unpack):
    run = load_run(unpack("release-0.2/range"))
    simpler = load_run(run.folder / run.record["range"][1]["folder"])
    assert_predicts_as_it_did(simpler, "range-simpler", SOURCES["range"])


@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unfinished_run_resumes_to_the_unbroken_runs_answers(unpack, name):
    folder, verb = unpack(f"release-0.2/unfinished-{name}"), RUNS[name][1].split()[0]
    assert main([verb, "--resume", "--out", str(folder)]) == 0
    # It ends as a new run, which measures novelty in today's way.
    but = ["novelty", "unusual_column"]
    if name == "cards":  # Its three classes now get a card each, so only their classes stay.
        but += [key for key in load_run(folder).predict(SOURCES[name]) if key.startswith("p_")]
        but += ["confidence"]
    assert_predicts_as_it_did(load_run(folder), name, SOURCES[name], but)


def test_a_pickled_run_answers_from_its_folder(unpack, old_sources, monkeypatch):
    monkeypatch.chdir(unpack("release-0.2/cards").parent)
    run = pickle.loads(decompressed("run.pickle"))
    assert_predicts_as_it_did(run, "cards", old_sources / SOURCES["cards"])


@pytest.mark.parametrize("name", estimators())
def test_a_pickled_classifier_answers_as_it_did(name):
    fitted, x = pickle.loads(decompressed(f"classifier-{name}.pickle")), estimators()[name][1]
    old = json.loads((HOME / f"classifier-{name}.json").read_text())
    found = fitted.predict_proba(x[:ANSWERS])
    np.testing.assert_allclose(found, averaged_like(found, old["values"]), atol=1e-4)
    assert fitted.apply(x[:ANSWERS]).tolist() == old["leaves"]
    explained = explain(fitted, x, index=0, counterfactuals=False)
    assert explained.leaf == old["leaves"][0]
    assert explained.prediction == str(fitted.predict(x[:1])[0])
    assert explained.reasons


def test_a_bare_model_predicts_and_trains_on_as_it_did(tmp_path):
    (tmp_path / "bare.keras").write_bytes(decompressed("bare.keras"))
    model, (x, y) = load_model(tmp_path / "bare.keras"), samples.bars()
    old = json.loads((HOME / "bare.json").read_text())
    np.testing.assert_allclose(model.predict(x[:ANSWERS], verbose=0), old["values"], atol=1e-4)
    assert model.leaves(x[:ANSWERS]).tolist() == old["leaves"]
    assert int(model.optimizer.iterations) == 18
    model.fit(x, y, batch_size=100, shuffle=False, verbose=0)
    np.testing.assert_allclose(model.predict(x[:ANSWERS], verbose=0), old["trained_on"], atol=1e-3)
