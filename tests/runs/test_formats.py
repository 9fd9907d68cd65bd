"""Whatever a release wrote opens in every later one."""

import lzma
import pickle

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from tests import samples
from tests.fixtures.make_runs import KINDS, RUNS, answers_of, estimators
from tests.runs.conftest import (
    FIXTURES,
    assert_answers_are_the_old,
    assert_scores_are_the_recorded,
)
from tfcvae import explain, load_model, load_run, write_report


@pytest.mark.parametrize(("version", "kind"), [(v, kind) for v in KINDS for kind in KINDS[v]])
def test_a_committed_run_predicts_as_it_did_and_explains(unpack, version, kind):
    name = f"format-{version}/{kind}"
    run, source = load_run(unpack(name)), RUNS[kind][0]
    texts = {"id": str, "prediction": str, "unusual_column": "string"}
    expected = pd.read_csv(FIXTURES / f"{name}.csv", dtype=texts)
    found = run.predict(source)[: len(expected)][expected.columns]
    assert_answers_are_the_old(found, expected)
    assert explain(run, source, index=0).leaf == expected["leaf"][0]
    if kind in ("embedding", "sparse"):
        assert len(run.own_parts().train) == run.record["rows"]["train"]
    else:
        assert_scores_are_the_recorded(run)
    if kind in ("images", "table", "embedding", "edited", "sparse"):
        assert "<h1>" in write_report(run).read_text()


@pytest.mark.parametrize("name", estimators())
def test_a_pickled_estimator_of_format_2_answers_as_it_did(name):
    packed = (FIXTURES / "format-2" / f"{name}.pickle.xz").read_bytes()
    fitted, expected = pickle.loads(lzma.decompress(packed))
    np.testing.assert_allclose(answers_of(fitted, estimators()[name][1]), expected, atol=1e-4)


def test_its_keras_file_and_saved_model_open_by_themselves(unpack):
    folder, x = unpack("format-1/images"), samples.bars()[0][:12]
    leaves = pd.read_csv(FIXTURES / "format-1" / "images.csv")["leaf"].tolist()
    assert load_model(folder / "model.keras").leaves(x).tolist() == leaves
    served = tf.saved_model.load(str(folder / "serving" / "1"))
    assert served.signatures["serving_default"](images=x)["leaf"].numpy().tolist() == leaves
