"""A tree of cards is a model of its own, with no network beside it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import softmax

from tests import samples
from tests.cli.conftest import tfcvae  # noqa: F401
from tests.scorecard.fits import fitted_on
from tfcvae import CVAEClassifier, InputError, evaluate, load_data, load_run, traverse

WHOLE_JOB = """
import sys
from tests import samples
import tfcvae
from tfcvae._cli.main import main

table, texts = samples.risks(500), samples.messages(90)
table.to_csv("t.csv", index=False)
for x, y in ((table.drop(columns="status"), table["status"]), (texts["text"], texts["topic"])):
    fitted = tfcvae.CVAEClassifier().fit(x, y)
    fitted.predict(x), fitted.points(x[:3]), tfcvae.explain(fitted, x[:1])
for command in (
    "train --data t.csv --label status --no-serving --folds 2 --out run",
    "edit run --costs 1,4 --no-serving --out cut",
    "edit cut --drop-terms age --no-serving --out less",
    "evaluate less",
    "predict less --data t.csv --reasons 2 --out p.csv",
    "explain less --data t.csv --index 0",
    "drift less --data t.csv",
    "export less --format sql --to less.sql",
):
    assert main(command.split()) == 0, command
assert not {"tensorflow", "keras", "ai_edge_litert"} & set(sys.modules)
"""


def test_nothing_starts_tensorflow(tmp_path, request, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    done = subprocess.run(
        [sys.executable, "-c", WHOLE_JOB], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert (
        not (tmp_path / "cut" / "serving").exists() and (tmp_path / "cut" / "report.html").exists()
    )


def test_what_only_a_network_has_is_refused_with_the_flag_that_gives_it(cards_run):
    run = load_run(cards_run.folder)
    assert not {"model.keras", "history.csv"} & set(run.record["files"]) and run.history.empty
    assert "serving" in run.record["files"] and evaluate(run)["elbo"] is None
    estimator = CVAEClassifier().fit(*samples.blobs(60))
    asks = lambda: run.model, lambda: evaluate(run, likelihood_samples=3), lambda: estimator.model_
    for ask in asks:
        with pytest.raises(InputError, match="--splits network") as refused:
            ask()
    assert str(pickle.loads(pickle.dumps(refused.value))) == str(refused.value)
    assert not hasattr(estimator, "model_")
    across = traverse(run)
    assert across.contrasts and across.frames is None


def test_a_networks_flags_are_accepted_with_a_notice(caplog):
    data = load_data(samples.applications(), label="outcome")
    plain = fitted_on(data, seed=0, class_weight="none", max_terms=5)
    assert "only concern a network" not in caplog.text
    flagged = fitted_on(data, max_terms=5, epochs=3, lam=0.5, max_leaves=6)
    assert (
        "only concern a network, and none is trained: --epochs, --lam, --max-leaves" in caplog.text
    )
    assert np.array_equal(flagged.decide().probabilities, plain.decide().probabilities)


def test_each_class_has_a_card_and_the_tree_ends_at_the_likeliest():
    random = np.random.default_rng(0)
    y = random.integers(5, size=3000)
    x = random.normal(size=(3000, 5)) + 0.6 * np.eye(5)[y]  # The classes overlap a lot.
    fitted = CVAEClassifier(splits="scorecard").fit(x[:1500], y[:1500])
    cards, new = fitted.scorecards_, x[1500:]
    totals = cards.totals(fitted.schema_.transform(fitted.rows(new).inputs))
    assert cards.count == 5
    np.testing.assert_allclose(fitted.predict_proba(new), softmax(totals, axis=1), atol=1e-5)
    assert np.array_equal(
        fitted.apply(new), fitted.tree_.apply(cards.comparison.split_odds(totals))
    )
    assert np.array_equal(fitted.predict(new), totals.argmax(axis=1))
    best = softmax(0.6 * new, axis=1)  # the true probabilities
    assert np.abs(fitted.predict_proba(new) - best).mean() < 0.5 * np.abs(0.2 - best).mean()


def test_classes_that_tie_give_the_leaf_that_the_splits_do():
    x, y = np.zeros((90, 2)), np.arange(90) % 3
    x[:, 0] = np.arange(90) // 3 % 2  # which says nothing of the class
    fitted = CVAEClassifier(validation_fraction=0.0).fit(x, y)
    assert np.array_equal(fitted.predict(x), fitted.predict_proba(x).argmax(axis=1))
    np.testing.assert_allclose(fitted.predict_proba(x), 1 / 3, atol=1e-4)
