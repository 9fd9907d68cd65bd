"""A run pickles, threads can open runs, and no keyword is ignored."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
import pytest

import tfcvae
from tests import samples
from tfcvae import InputError, load_run

DATA = "orders.csv"
CALLS = {
    "counterfactual": lambda run, **more: tfcvae.counterfactual(run, run.read(DATA), **more),
    "drift": lambda run, **more: tfcvae.drift(run, DATA, **more),
    "edit": lambda run, **more: tfcvae.edit(run, run.folder.parent / "new", threshold=0.3, **more),
    "evaluate": tfcvae.evaluate,
    "explain": lambda run, **more: tfcvae.explain(run, run.read(DATA), index=0, **more),
    "export": lambda run, **more: run.model.export(run.folder.parent / "new", **more),
    "hypermodel": lambda run, **more: tfcvae.CVAEHyperModel(2, **more),
    "load_data": lambda run, **more: tfcvae.load_data(DATA, **more),
    "load_model": lambda run, **more: tfcvae.load_model(run.folder / "model.keras", **more),
    "most_uncertain": lambda run, **more: run.most_uncertain(DATA, 1, **more),
    "points": lambda run, **more: run.points(run.read(DATA), **more),
    "predict": lambda run, **more: run.predict(DATA, **more),
    "read": lambda run, **more: run.read(run.read(DATA), **more),
    "write_report": tfcvae.write_report,
}


@pytest.fixture
def run(unpack):
    return load_run(unpack("release-0.2/cards"))


@pytest.mark.parametrize("name", CALLS)
def test_an_unknown_keyword_is_refused(run, name):
    with pytest.raises(InputError, match="'lable'"):
        CALLS[name](run, lable="service")


def test_keras_refuses_unknown_keywords_for_the_model_and_its_layer(unpack):
    model, (x, y) = load_run(unpack("format-2/images")).model, samples.bars(6)
    model.compile()
    calls = [partial(model.fit, x, y), partial(model.evaluate, x, y), partial(model.predict, x)]
    for call in (*calls, model.compile, partial(tfcvae.CVAE, 2), partial(tfcvae.DDT, 2)):
        with pytest.raises((TypeError, ValueError), match="lable"):
            call(lable=1)


def test_evaluate_scores_the_rows_given_as_data(run):
    rows = pd.read_csv(DATA)[:50]
    found = tfcvae.evaluate(run, data=rows)
    assert found["examples"] == 50
    assert found["confusion"] == tfcvae.evaluate(run, rows)["confusion"]
    with pytest.raises(InputError, match="Give one"):
        tfcvae.evaluate(run, rows, data=rows)
    with pytest.raises(InputError, match="--label describes data"):
        tfcvae.evaluate(run, label="late")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("release-0.2/cards", DATA),
        ("release-0.2/backbone", "photos"),
        ("release-0.2/range", "features.npz"),
        ("format-2/sentences", "text.csv"),
        ("format-1/table", "table.csv"),
    ],
)
def test_a_run_pickles_after_it_has_predicted(unpack, name, source):
    run = load_run(unpack(name))
    unused, answers = pickle.dumps(run), run.predict(source)
    used = pickle.dumps(run)
    assert len(used) == len(unused)
    pd.testing.assert_frame_equal(pickle.loads(used).predict(source), answers)


def test_threads_that_open_runs_leave_standard_error_as_it_was(unpack, capfd):
    folder = unpack("release-0.2/network")
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: str(load_run(folder).tree), range(64)))) == 1
    os.write(2, b"still here")
    assert capfd.readouterr().err.endswith("still here")
