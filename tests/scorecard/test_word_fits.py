"""Scorecards over words, as they are fitted and chosen. None of this needs TensorFlow."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from tests import samples
from tests.scorecard.fits import NetworkWanted, fitted_on
from tests.tiny_bert import write_bert
from tfcvae import InputError, load_data
from tfcvae._pretrained.sentences import word_vectors
from tfcvae._scorecard.words.regression import Regression
from tfcvae._scorecard.words.search import folds_of

FILLER = ["the", "a", "today", "very", "we", "saw", "and", "then", "new", "so"]


def texts_of(cores, seed=0):
    """Each core stands between random words."""
    around = np.random.default_rng(seed).choice(FILLER, (len(cores), 2, 3))
    return [" ".join([*a, core, *b]) for core, (a, b) in zip(cores, around, strict=True)]


def job_for(cores, labels, **chosen):
    frame = pd.DataFrame({"text": texts_of(cores), "y": labels})
    return fitted_on(load_data(frame, label="y", text="text"), **chosen)


def tickets(rows=900, seed=0):
    """A ticket is urgent by its words and by its amount, which are independent."""
    random = np.random.default_rng(seed)
    mood, amount = random.integers(-1, 2, rows), random.normal(size=rows).round(2)
    words = texts_of(np.array(["thanks", "question", "furious"])[mood + 1], seed)
    is_urgent = 2.5 * mood + 2 * amount > random.logistic(size=rows)
    return pd.DataFrame({"note": words, "amount": amount, "y": np.where(is_urgent, "now", "later")})


def test_the_regression_is_scikit_learns_with_the_vectors_as_features():
    random = np.random.default_rng(0)
    x = sparse.random(200, 30, 0.2, "csr", np.float32, random)
    y, vectors = random.integers(3, size=200), random.normal(size=(30, 4)).astype(np.float32)
    class_weights = np.array([1.0, 2.0, 3.0])
    ours = Regression(x, y, class_weights, np.ones(30, np.float32), vectors)
    weights, bases = ours.weights(ours.fit(5.0))
    features = np.c_[x.toarray(), x @ vectors, np.full(200, 0.3)]
    theirs = LogisticRegression(C=5.0, fit_intercept=False, tol=1e-8, max_iter=1000)
    theirs.fit(features, y, class_weights[y] / class_weights[y].mean())
    expected = theirs.predict_proba(features)
    np.testing.assert_allclose(softmax(x @ weights + bases, axis=1), expected, atol=0.01)


def test_the_tree_gives_the_class_with_the_largest_total():
    labels = np.random.default_rng(0).integers(9, size=400)
    job = job_for([f"w{y} v{y // 3}" for y in labels], labels.astype(str))
    x = sparse.random(500, job.fitted.schema.shape[0], 0.3, "csr", np.float32, 0)
    cards = job.cards
    reached = job.fitted.predictor.tree.predict(cards.split_odds(x))
    assert reached.tolist() == cards.totals(x).argmax(axis=1).tolist() and len(set(reached)) == 9


def test_phrases_are_kept_where_the_order_of_words_tells():
    cores, labels = ["man bites dog", "dog bites man"] * 100, ["news", "none"] * 100
    job = job_for(cores, labels)
    assert "man bites" in job.cards.terms and job.error() == 0
    job = job_for(cores, labels, pairs=0)
    assert not any(" " in term for term in job.cards.terms) and job.error() > 0.3


def test_words_that_are_no_sum_get_a_network():
    bits = np.random.default_rng(0).integers(2, size=(800, 2))
    cores = [f"{['not', 'quite'][a]}, {['good', 'bad'][b]}" for a, b in bits]
    labels = (bits.sum(axis=1) % 2).astype(str)
    with pytest.raises(NetworkWanted):
        job_for(cores, labels)
    assert "a small network" in job_for(cores, labels, splits="scorecard").fitted.why


def test_labels_that_are_noise_give_no_confidence():
    random = np.random.default_rng(0)
    cores = [f"w{a} w{b}" for a, b in random.integers(300, size=(500, 2))]
    job = job_for(cores, random.choice(["a", "b"], 500), splits="scorecard")
    assert job.decide().probabilities.max(axis=1).mean() < 0.58


def test_max_terms_keeps_those_that_tell():
    job = fitted_on(load_data(samples.messages(), label="topic"), max_terms=18)
    assert len(terms := job.cards.terms) == 18 and job.error() == 0
    assert not set(terms) & set(FILLER)


def test_chinese_needs_no_spaces():
    random = np.random.default_rng(0)
    y, around = random.integers(2, size=200), random.choice([*"我你的了是在有"], (200, 2, 4))
    texts = ["".join([*a, ("上海", "海上")[i], *b]) for i, (a, b) in zip(y, around, strict=True)]
    data = load_data(pd.DataFrame({"text": texts, "y": y.astype(str)}), label="y")
    assert data.kind == "text" and fitted_on(data, pairs=0).error() == 0


def test_a_word_that_training_never_saw_has_the_points_of_its_like(monkeypatch):
    kinds = {"cat": 0, "dog": 0, "puppy": 0, "car": 1, "bus": 1, "lorry": 1}

    def vectors(model, words):
        noise = np.random.default_rng(0).normal(0, 0.1, (len(words), 3))
        return np.float32(np.eye(3)[[kinds.get(word, 2) for word in words]] + noise)

    monkeypatch.setattr(word_vectors, "common_words", lambda model: [*kinds, "two words"])
    monkeypatch.setattr(word_vectors, "word_vectors", vectors)
    job = job_for(["cat", "dog", "car", "bus"] * 15, [*"ppvv"] * 15, word_vectors="any")
    assert "two words" not in job.cards.terms
    frame = pd.DataFrame({"text": texts_of(["puppy", "lorry"] * 10, 1), "y": [*"pv"] * 10})
    assert job.error(load_data(frame, label="y", text="text").train) == 0


def test_word_vectors_come_from_a_models_folder(tmp_path):
    chosen = {"word_vectors": write_bert(tmp_path, ["soup", "stew"])}
    cards = fitted_on(load_data(samples.messages(60), label="topic"), **chosen).cards
    stew = cards.terms.index("stew")
    assert cards.rows[stew] == 0 and cards.weights[stew].any()


def test_unlabelled_texts_lend_their_words():
    random = np.random.default_rng(0)
    y = np.arange(900) % 2
    texts = [" ".join(f"w{n}" for n in 300 * each + random.integers(300, size=6)) for each in y]
    frame = pd.DataFrame({"text": texts, "y": y.astype(str)})
    parts = {"source": frame[:30], "test_data": frame[700:], "label": "y", "text": "text"}
    jobs = [
        fitted_on(load_data(**parts, unlabelled=more), splits="scorecard")
        for more in (None, frame[30:700].drop(columns="y"))
    ]
    assert jobs[1].error() < jobs[0].error() - 0.03


def test_a_fold_holds_whole_groups_and_only_labelled_rows():
    labels, groups = np.arange(60) % 3 - 1, np.arange(60) // 4
    for given in (groups, None):
        held = np.concatenate([fold.held for fold in folds_of(labels, given)])
        assert sorted(held) == np.flatnonzero(labels >= 0).tolist()
    for fold in folds_of(labels, groups):
        assert not set(groups[fold.held]) & set(groups[fold.fitted[labels[fold.fitted] >= 0]])


def test_a_text_and_a_column_each_get_their_share():
    job = fitted_on(load_data(tickets(), label="y", text="note"), positive="now")
    grid = pd.DataFrame({"note": texts_of(["furious", "thanks", "thanks"]), "amount": [0, 0, 1]})
    furious, thanks, more = job.cards.split_odds(job.fitted.schema.transform(grid))[:, 0]
    assert furious - thanks == pytest.approx(5, abs=1.5) and more - thanks == pytest.approx(
        2, abs=0.7
    )


def test_a_text_that_only_names_its_row_is_left_out():
    frame = tickets(500).assign(note=texts_of([f"w{n} v{n}" for n in range(500)], 1))
    cards = fitted_on(load_data(frame, label="y", text="note")).cards
    note, amount = cards.importances[0]
    assert note < 0.1 < 0.5 < amount


@pytest.mark.parametrize(
    ("frame", "chosen", "message"),
    [
        (tickets(60), {"increasing": "note"}, "'note' is text"),
        (tickets(60)[["note", "y"]], {"increasing": "note"}, "this is text"),
        (tickets(60)[["amount", "y"]], {"word_vectors": "any"}, "needs text"),
        (tickets(60), {"word_vectors": "any", "splits": "network"}, "is for scorecards"),
        (tickets(60), {"word_vectors": "no/such/folder"}, "--word-vectors"),
    ],
)
def test_refusals(frame, chosen, message):
    with pytest.raises(InputError, match=message):
        fitted_on(load_data(frame, label="y", text=[c for c in frame if c == "note"]), **chosen)
