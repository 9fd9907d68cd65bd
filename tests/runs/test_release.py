"""What release 0.1 wrote, beyond the runs of `test_formats.py`, opens with its old answers."""

import json
import lzma
import pickle

import numpy as np
import pandas as pd
import pytest

from tests import samples
from tests.fixtures import release_data
from tests.fixtures.make_release import ANSWERS, RUNS, UNFINISHED
from tests.runs.conftest import (
    FIXTURES,
    assert_answers_are_the_old,
    assert_scores_are_the_recorded,
    averaged_like,
)
from tfcvae import explain, load_model, load_run, write_report
from tfcvae._cli.main import main
from tfcvae._jobs.train import Observer, Request, train
from tfcvae._runs.origin import Origin

HOME = FIXTURES / "release-0.1"
OLD = json.loads((HOME / "answers.json").read_text())


def assert_predicts_as_it_did(run, name, source, but=()):
    expected = pd.read_csv(HOME / f"{name}.csv", dtype={"id": str, "prediction": str})
    expected = expected.drop(columns=list(but))
    found = run.predict(source)[:ANSWERS][expected.columns]
    assert_answers_are_the_old(found, expected)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_predicts_and_evaluates_as_it_did(unpack, name):
    run = load_run(unpack(f"release-0.1/{name}"))
    assert_predicts_as_it_did(run, name, RUNS[name][0])
    assert_scores_are_the_recorded(run)
    if name == "ledger":
        page = write_report(run).read_text(encoding="utf-8")
        assert "Worst mistakes" in page and "K-0" not in page  # No --id named those ids.


def test_an_unfinished_run_resumes_to_the_unbroken_runs_answers(unpack, capsys):
    folder = unpack("release-0.1/unfinished-table")
    assert main(["train", "--resume", "--out", str(folder)]) == 0
    assert "Resuming after epoch 4" in capsys.readouterr().err
    # It ends as a new run, whose novelty also knows what ties the columns together.
    source = UNFINISHED[folder.name][0]
    assert_predicts_as_it_did(load_run(folder), folder.name, source, but=["novelty"])


def test_an_unfinished_run_on_photos_is_taken_up(unpack):
    class Stop(Observer):
        def start(self, job, folder):
            raise KeyboardInterrupt(job.schema.shape)

    folder = unpack("release-0.1/unfinished-photos")
    with pytest.raises(KeyboardInterrupt, match="12, 12, 3"):
        train(Request(origin=Origin(None), out=folder, resume=True), Stop())


@pytest.mark.parametrize("name", sorted(set(OLD) - {"bare"}))
def test_a_pickled_estimator_answers_as_it_did(name):
    fitted = pickle.loads(lzma.decompress((HOME / f"{name}.pickle.xz").read_bytes()))
    x, y = release_data.estimator_inputs()[name]
    answer = fitted.transform if y is None else fitted.predict_proba
    found, old = answer(x[:ANSWERS]), OLD[name]["values"]
    np.testing.assert_allclose(found, old if y is None else averaged_like(found, old), atol=1e-4)
    assert fitted.apply(x[:ANSWERS]).tolist() == OLD[name]["leaves"]
    assert type(fitted).__name__ in repr(fitted)
    if y is not None:
        explained = explain(fitted, x, index=0, counterfactuals=False)
        assert explained.leaf == OLD[name]["leaves"][0]
        assert explained.prediction == str(fitted.predict(x[:1])[0])
        assert explained.reasons


def test_a_bare_model_predicts_and_trains_on_as_it_did(tmp_path):
    (tmp_path / "bare.keras").write_bytes(lzma.decompress((HOME / "bare.keras.xz").read_bytes()))
    model, (x, y), old = load_model(tmp_path / "bare.keras"), samples.bars(), OLD["bare"]
    np.testing.assert_allclose(model.predict(x[:ANSWERS], verbose=0), old["values"], atol=1e-4)
    assert model.leaves(x[:ANSWERS]).tolist() == old["leaves"]
    assert int(model.optimizer.iterations) == 18
    model.fit(x, y, batch_size=100, shuffle=False, verbose=0)
    np.testing.assert_allclose(model.predict(x[:ANSWERS], verbose=0), old["trained_on"], atol=1e-3)
