"""What `--splits auto` chooses, and why."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests import samples
from tests.scorecard.fits import NetworkWanted, fitted_on
from tfcvae import InputError, load_data
from tfcvae._fitting.choice import Rival, Validation
from tfcvae._fitting.fit import fit
from tfcvae._fitting.preparation import prepare
from tfcvae._jobs.train import Request
from tfcvae._jobs.tune import tune
from tfcvae._runs.origin import Origin


@pytest.fixture(scope="module")
def risks():
    return load_data(samples.risks(800), label="status")


def test_scorecards_that_are_clearly_behind_give_way_unless_they_are_asked_for():
    x = np.random.default_rng(0).integers(2, size=(2000, 3))
    odd = x.sum(axis=1) % 2
    data = load_data(pd.DataFrame(x).assign(y=odd), label="y")
    with pytest.raises(NetworkWanted):
        fitted_on(data)
    for chosen in ({"splits": "scorecard"}, {"pairs": 0}):
        why = fitted_on(data, **chosen).fitted.why
        assert "--splits network would gain about" in why and "chance" not in why


@pytest.mark.parametrize(("epochs", "splits"), [(1, "scorecard"), (12, "network")])
def test_a_trained_network_is_kept_only_if_it_clearly_beats_the_cards(epochs, splits):
    x = np.random.default_rng(0).integers(2, size=(2000, 3))
    data = load_data(pd.DataFrame(x).assign(y=x.sum(axis=1) % 2), label="y")
    rate = 0.01 if splits == "network" else 1e-7
    fitted = fit(
        prepare(data, {"epochs": epochs, "learning_rate": rate, "width": 32, "xla": False})
    )
    assert fitted.settings.splits == splits and (fitted.predictor.cards is None) == (epochs > 1)
    assert [*fitted.validation] == ["scorecard", "boosted_trees", "network"]
    assert "the trained network" in fitted.why


def test_a_network_with_better_probabilities_but_more_mistakes_loses():
    labels = np.arange(2000) % 2
    right, held = np.eye(2)[labels], Validation(labels, np.ones(2))
    cards, network = 0.4 + 0.2 * right, np.where(np.arange(2000)[:, None] < 20, 1 - right, right)
    assert held.is_clearly_behind(cards, network) and not held.loses_to(cards, network)
    assert held.loses_to(cards, right)


@pytest.mark.parametrize(("wrong", "is_chance"), [(1, True), (6, False)])
def test_a_gap_of_few_rows_is_put_down_to_chance(wrong, is_chance):
    labels = np.arange(16) % 2
    right = np.eye(2)[labels]
    cards = np.where(np.arange(16)[:, None] < wrong, 1 - right, right)
    why = Validation(labels, np.ones(2)).why(cards, Rival("", "", right), keeps_cards=True)
    assert ("chance" in why) == is_chance


@pytest.mark.parametrize(
    "chosen",
    [
        {"gamma": 1000},
        {"tree_loss": "log"},
        {"recipe": "paper"},
        {"tree": "cart"},
        {"encoder": "dense"},
        {"latent_dim": 1},
    ],
)
def test_what_only_a_network_heeds_means_the_network(risks, chosen):
    job, flag = prepare(risks, chosen), "--" + next(iter(chosen)).replace("_", "-")
    assert job.settings.splits == "network" and flag in job.why
    with pytest.raises(InputError, match=f"--increasing is for scorecards, and .*{flag}"):
        prepare(risks, {**chosen, "increasing": "debt"})


def test_kinds_choose_the_network_unless_a_flag_asks_for_scorecards(risks):
    job = prepare(risks, {"max_leaves": 4})
    assert job.settings.splits == "network" and "--max-leaves" in job.why
    assert prepare(risks, {"max_leaves": 4, "pairs": 1}).settings.splits == "scorecard"
    assert prepare(risks, {"max_leaves": 2}).settings.splits == "auto"


def test_inputs_that_scorecards_cannot_read():
    x, y = samples.blobs()
    arrays = [load_data(each) for each in (samples.bars()[0], sparse.csr_matrix(x))]
    labels = y.astype(str).astype(object)
    others = [replace(data, train=replace(data.train, labels=labels)) for data in arrays]
    for data in others:
        assert prepare(data, {}).settings.splits == "network"
        with pytest.raises(InputError, match="--splits scorecard needs a labelled table"):
            prepare(data, {"splits": "scorecard"})


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"increasing": "det"}, "Did you mean 'debt'"),
        ({"increasing": "plan"}, "no numbers"),
        ({"increasing": "debt", "decreasing": "Debt"}, "both name 'debt'"),
        ({"positive": "ugly"}, "no class 'ugly'"),
        ({"splits": "network", "max_terms": 3}, "--max-terms is for scorecards"),
    ],
)
def test_refusals(risks, chosen, message):
    with pytest.raises(InputError, match=message):
        fitted_on(risks, **chosen)


def test_monotone_columns_need_two_classes():
    with pytest.raises(InputError, match="need two classes"):
        fitted_on(load_data(samples.applications(), label="outcome"), increasing="income")


def test_tune_has_no_scorecards():
    with pytest.raises(InputError, match="Use train"):
        tune(Request(origin=Origin("digits"), chosen={"splits": "scorecard"}))


def test_the_seed_changes_nothing_once_the_test_rows_are_given():
    data = load_data(samples.risks(1500), test_data=samples.risks(300, seed=1), label="status")
    first, second = (fitted_on(data, seed=seed) for seed in (0, 1))
    assert first.fitted.validation != second.fitted.validation
    found = (job.decide().probabilities for job in (first, second))
    np.testing.assert_allclose(*found, atol=1e-3)


def test_unlabelled_rows_help_where_they_show_the_classes():
    random = np.random.default_rng(0)
    y = np.arange(1500) % 2
    x = random.normal(size=(1500, 12)) + 1.3 * y[:, None]
    frame = pd.DataFrame(x).assign(y=y.astype(str))
    parts = {"source": frame[:16], "test_data": frame[1000:], "label": "y"}
    errors = []
    for more in (None, frame[16:1000].drop(columns="y")):
        data = load_data(**parts, unlabelled=more)
        errors.append(fitted_on(data, splits="scorecard").error())
    assert errors[1] < errors[0] - 0.01
