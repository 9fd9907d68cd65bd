"""Whatever a release wrote opens in every later one."""

import lzma
import pickle

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from tests import samples
from tests.fixtures.make_runs import KINDS, RUNS, UNFINISHED, answers_of, estimators
from tests.runs.conftest import (
    FIXTURES,
    assert_answers_are_the_old,
    assert_scores_are_the_recorded,
)
from tfcvae import evaluate, explain, load_model, load_run, write_report
from tfcvae._cli.main import main
from tfcvae._model.points_card import card_table


@pytest.mark.parametrize(("version", "kind"), [(v, kind) for v in KINDS for kind in KINDS[v]])
def test_a_committed_run_predicts_as_it_did_and_explains(unpack, version, kind):
    name = f"format-{version}/{kind}"
    run, source = load_run(unpack(name)), RUNS[kind][0]
    texts = {"id": str, "prediction": str, "unusual_column": "string"}
    texts |= {} if run.schema.classes else {"prediction": float}
    expected = pd.read_csv(FIXTURES / f"{name}.csv", dtype=texts)
    found = run.predict(source)[: len(expected)][expected.columns]
    assert_answers_are_the_old(found, expected)
    explained = explain(run, source, index=0)
    if "leaf" in expected:
        assert explained.leaf == expected["leaf"][0]
    else:
        assert explained.prediction == pytest.approx(expected["prediction"][0], rel=1e-5)
    if kind in ("embedding", "sparse"):
        assert len(run.own_parts().train) == run.record["rows"]["train"]
    else:
        assert_scores_are_the_recorded(run)
    if kind in ("images", "table", "embedding", "edited", "sparse", "declines", "claims"):
        assert "<h1>" in write_report(run).read_text()


@pytest.mark.parametrize(("version", "name"), [(v, name) for v in (2, 3) for name in estimators(v)])
def test_a_pickled_estimator_answers_as_it_did(version, name):
    packed = (FIXTURES / f"format-{version}" / f"{name}.pickle.xz").read_bytes()
    fitted, expected = pickle.loads(lzma.decompress(packed))
    np.testing.assert_allclose(
        answers_of(fitted, estimators(version)[name][1]), expected, 1e-6, 1e-4
    )


def test_a_points_card_keeps_its_table_and_its_words(unpack):
    run = load_run(unpack("format-3/declines"))
    stored = pd.read_csv(run.folder / "card.csv")
    pd.testing.assert_frame_equal(card_table(run.predictor.cards, run.schema), stored)
    assert (run.predict("bureau.csv", reasons=2)["reason_1"] == "Owed").any()


def test_evidence_maps_keep_their_decoder_and_their_judge(unpack):
    run = load_run(unpack("format-3/maps"))
    assert run.predictor.redrawer and explain(run, "spots.npz", index=0).heat_map is not None
    x = np.load("spots.npz")["x_test"][:12]
    assert run.model.leaves(x).tolist() == run.predict(x)["leaf"].tolist() and run.model.flow
    assert evaluate(run)["log_loss"] == pytest.approx(run.record["scores"]["log_loss"], rel=1e-3)


def test_an_unfinished_run_of_format_3_resumes(unpack):
    folder = unpack("format-3/unfinished")
    assert main(["train", "--resume", "--no-serving", "--out", str(folder)]) == 0
    expected = pd.read_csv(FIXTURES / "format-3" / f"{UNFINISHED}.csv")
    found = load_run(folder).predict(RUNS[UNFINISHED][0])[: len(expected)]
    np.testing.assert_allclose(found["p_bad"], expected["p_bad"], atol=1e-3)


def test_a_run_around_an_own_encoder_opens(unpack):
    run, x = load_run(unpack("format-3/own-encoder")), samples.bars()[0][:12]
    expected = pd.read_csv(FIXTURES / "format-3" / "own-encoder.csv", dtype={"id": str})
    assert_answers_are_the_old(run.predict(x), expected)
    assert run.model.leaves(x).tolist() == expected["leaf"].tolist()


def test_its_keras_file_and_saved_model_open_by_themselves(unpack):
    folder, x = unpack("format-1/images"), samples.bars()[0][:12]
    leaves = pd.read_csv(FIXTURES / "format-1" / "images.csv")["leaf"].tolist()
    assert load_model(folder / "model.keras").leaves(x).tolist() == leaves
    served = tf.saved_model.load(str(folder / "serving" / "1"))
    assert served.signatures["serving_default"](images=x)["leaf"].numpy().tolist() == leaves
