"""Whole runs through a tiny sentence model."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import tfcvae
from tests import samples
from tests.tiny_bert import write_bert
from tfcvae._errors import InputError
from tfcvae._pretrained.sentences.wordpiece import WordPiece

FRAME = samples.messages(40, seed=3)
LONG = "rocket " * 29 + "moon orbit soup"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    spelled = WordPiece(vocabulary=(), most_tokens=0).spelled
    words = "".join(map(spelled, " ".join(samples.messages()["text"]))).split()
    return write_bert(tmp_path_factory.mktemp("bert"), sorted(set(words)))


@pytest.fixture(scope="module")
def run(train_tiny, model, tmp_path_factory):
    """Opened anew, once the model's own folder is gone."""
    copy = shutil.copytree(model, tmp_path_factory.mktemp("copy") / "bert")
    folder = train_tiny("text", encoder=str(copy), splits="auto", epochs=1).folder
    shutil.rmtree(copy)
    return tfcvae.load_run(folder)


def test_it_learns_and_claims_no_points(run):
    assert (run.predict(FRAME)["prediction"] == FRAME["topic"]).mean() > 0.85
    assert run.record["scores"]["exact"] is False
    assert not (run.folder / "scorecard.csv").exists()
    with pytest.raises(InputError, match="no points"):
        run.points(FRAME)
    assert "Real texts that go" in (run.folder / "report.html").read_text()


def test_the_cxx_loader_answers_as_predict_does(run, tmp_path):
    from tests.cvae.test_serving import assert_as_predicted, serve
    from tests.sentences.test_model import AWKWARD

    texts = np.array([*FRAME["text"], *AWKWARD, LONG], object)
    requests = [("serving_default", {"text": each}) for each in (texts, texts[:0])]
    answer, empty = serve(run, tmp_path, *requests)
    assert_as_predicted(run, answer, run.predict(pd.DataFrame({"text": texts})))
    assert empty["probabilities"].shape == (0, 3)


def test_a_cut_text_is_told_of_and_its_end_is_no_reason(run, caplog):
    run.predict(FRAME.iloc[:0].assign(text=["rocket " * 30]))
    assert "Cutting" not in caplog.text
    run.predict(pd.DataFrame({"text": [LONG, "moon", LONG]}))
    assert "Cutting 2 texts at the sentence model's limit of 32 tokens" in caplog.text
    (each,) = tfcvae.explain(run, [LONG])
    assert {reason.feature: reason.value for reason in each.reasons} == {"rocket": 29, "moon": 1}


def test_a_reason_is_what_deleting_its_word_does(run):
    words = ["we", "saw", "soup", "and", "rocket", "orbit"]
    (each,) = tfcvae.explain(run, [" ".join(words)], reasons=9)
    assert sorted(reason.feature for reason in each.reasons) == sorted(words)
    shorter = [" ".join(w for w in words if w != reason.feature) for reason in each.reasons]
    afresh = run.predict(pd.DataFrame({"text": shorter}))[f"p_{each.prediction}"]
    np.testing.assert_allclose([reason.without for reason in each.reasons], afresh, atol=1e-4)
    falls = logit(each.confidence) - logit(afresh)
    np.testing.assert_allclose([reason.weight for reason in each.reasons], falls, atol=0.02)


def test_a_long_texts_strongest_words_are_among_those_measured(run, monkeypatch):
    text = "the a today very we saw and then new good" + " rocket" * 4
    (full,) = tfcvae.explain(run, [text], reasons=1)
    monkeypatch.setattr("tfcvae._explain.modalities.sentences._MEASURED", 4)
    (screened,) = tfcvae.explain(run, [text], reasons=9)
    assert len(screened.reasons) == 4 and screened.reasons[0].feature == full.reasons[0].feature


def test_only_a_network_has_a_traversal_which_is_real_texts(run, model):
    assert "model.keras" not in run.record["files"] and tfcvae.traverse(run).frames is None
    frame = samples.messages()
    network = tfcvae.CVAEClassifier(encoder=model, splits="network", epochs=1, width=8)
    network.fit(frame["text"].tolist(), frame["topic"])
    assert set(tfcvae.traverse(network).frames["text"]) <= set(frame["text"])


def test_damage_is_named(run, tmp_path):
    folder = shutil.copytree(run.folder, tmp_path / "run")
    (folder / "sentences.npz").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"sentences\.npz is missing or damaged"):
        tfcvae.load_run(folder).predict(FRAME)


@pytest.mark.parametrize("options", [{}, {"gamma": 100.0, "epochs": 12, "learning_rate": 0.02}])
def test_the_estimator_pickles_with_its_model(model, options):
    frame = samples.messages()
    estimator = tfcvae.CVAEClassifier(**{"encoder": model, "epochs": 1, "width": 32, **options})
    copy = pickle.loads(pickle.dumps(estimator.fit(frame["text"].tolist(), frame["topic"])))
    assert copy.score(FRAME["text"].tolist(), FRAME["topic"]) > 0.8
    changed = tfcvae.counterfactual(copy, ["soup and a rocket in orbit"], to="food")[0]
    assert changed.similar.text in set(frame["text"][frame["topic"] == "food"])


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        ("table", {}, "one column of text"),
        ("text", {"splits": "scorecard"}, "not a sentence encoder's vectors"),
        ("text", {"word_vectors": "any"}, "not a sentence encoder's vectors"),
    ],
)
def test_what_cannot_go_with_it_is_refused(train_tiny, model, kind, settings, cause):
    with pytest.raises(InputError, match=cause):
        train_tiny(kind, encoder=model, **settings)
