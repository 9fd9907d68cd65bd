"""What `edit` works out before it writes anything. Nothing here starts TensorFlow."""

import numpy as np
import pytest
from scipy.special import expit, logit

from tests.scorecard.made_up import encode, known_curves
from tfcvae import InputError
from tfcvae._fitting.cards.without_columns import between_classes
from tfcvae._jobs.editing.cutoffs import cheapest_threshold
from tfcvae._jobs.editing.terms import picked, wordings
from tfcvae._model.trees.hierarchy import build_hierarchy, graft_kinds
from tfcvae._scorecard.columns.fit import Labelled, fit_card, refit_card
from tfcvae._settings.edits import Changes

KNOWN = ["age", "plan", "age × plan", "height, cm", "a=b", "x[3]"]


@pytest.mark.parametrize("weights", [(1, 1), (0.6, 3)])
@pytest.mark.parametrize("positive", [0, 1])
def test_costs_give_the_cheapest_cut_off_whatever_the_class_weights(weights, positive):
    risk = np.linspace(0.001, 0.999, 999)
    reported = expit(logit(risk) + np.log(weights[positive] / weights[1 - positive]))

    def cost(threshold):
        return np.where(reported > threshold, 2 * (1 - risk), 9 * risk).sum()

    found = cheapest_threshold([2, 9], positive, np.array(weights))
    assert cost(found) == pytest.approx(min(map(cost, reported)), abs=1e-9)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({}, "Say what to change"),
        ({"threshold": 0.2, "costs": [1, 2]}, "Choose one"),
        *(({"threshold": p}, "is a probability") for p in (0, 1, -0.1, 30, np.nan, "0.2")),
        *(({"costs": c}, "two numbers above 0") for c in ([1], [1, 2, 3], [0, 1], [1, np.inf])),
    ],
)
def test_nonsense_is_refused(asked, message):
    with pytest.raises(InputError, match=message):
        Changes(**asked)


def test_terms_in_any_usual_spelling():
    assert picked("AGE, plan x age,age*plan,3", KNOWN, "-") == ["age", "age × plan", "x[3]"]
    assert picked("height, cm", KNOWN, "-") == ["height, cm"]
    assert wordings(["a=b=c = d", "Age= Your age "], KNOWN) == {"a=b": "c = d", "age": "Your age"}
    with pytest.raises(InputError, match="Did you mean 'plan'"):
        picked("plon", KNOWN, "-")
    with pytest.raises(InputError, match="TERM=TEXT"):
        wordings(["age"], KNOWN)


def test_a_refit_finds_the_same_card_and_a_twin_takes_over_from_a_dropped_column():
    columns, labels, _ = known_curves(0, 2000)
    columns["twin"] = columns["wave"] + np.random.default_rng(0).normal(0, 0.1, 2000)
    positions, axes = encode(columns)
    card = fit_card(positions, axes, Labelled(labels)).card
    terms = [term.columns for term in card.terms]
    again = refit_card(terms, positions, axes, Labelled(labels)).card
    assert (4, 5) in terms and {term.columns for term in again.terms} == set(terms)
    assert np.abs(again.log_odds(positions) - card.log_odds(positions)).mean() < 0.05

    twin = (len(columns) - 1,)
    rest = refit_card([(1,), twin], positions, axes, Labelled(labels), monotone={1: 1}).card
    found = {term.columns: term for term in rest.terms}
    assert set(found) == {(1,), twin} and found[twin].importance > 0.3
    assert (np.diff(found[1,].points) >= 0).all()


def test_the_tree_of_the_cards_has_no_kinds():
    tree = build_hierarchy(np.eye(3) * [1, 2, 9], 2)[0]
    grown = graft_kinds(tree, np.eye(6), np.array([0, 0, 1, 2, 2, 2]), np.r_[2:8, 0, 1])[0]
    codes, pruned = np.random.default_rng(0).normal(size=(200, 8)), between_classes(grown)
    assert (len(grown.leaves), len(pruned.leaves)) == (6, 3)
    assert np.array_equal(pruned.predict(codes), tree.predict(codes))
