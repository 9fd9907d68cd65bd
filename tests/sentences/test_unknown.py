"""A sentence model reads every unknown word as the same token, so the user is told of many."""

import pandas as pd
import pytest

from tests.tiny_bert import write_bert
from tfcvae import load_data
from tfcvae._fitting.preparation import prepare
from tfcvae._pretrained.sentences.hub import load_sentence_model
from tfcvae._pretrained.sentences.word_vectors import word_vectors

THAI = ["บัตรของฉันหายไปเมื่อวานนี้", "ฉันต้องการโอนเงิน"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_bert(tmp_path_factory.mktemp("bert"))


@pytest.mark.parametrize(
    ("text", "is_missed"),
    [
        (THAI[0], True),
        (f"my card is at the {THAI[0]}", True),
        ("unfortunately 丢 了", True),
        ("my card is at the cafe 🎉", False),
        ("", False),
    ],
)
def test_unknown_words_count_by_their_number_and_their_length(model, text, is_missed):
    assert load_sentence_model(model).tokenizer.misses_much(text) is is_missed


def test_training_and_predicting_count_such_texts(model, caplog):
    frame = pd.DataFrame({"text": [*THAI, "the card", "the cafe"] * 10, "y": [*"abab"] * 10})
    job = prepare(load_data(frame, label="y", text="text"), {"encoder": model})
    schema, inputs = job.schema, job.partition.train.inputs
    schema.adapt_extractor(inputs)
    assert f"{inputs['text'].isin(THAI).sum()} training texts is unknown" in caplog.text
    caplog.clear()
    schema.transform(frame[2:4])
    assert caplog.text == ""
    schema.transform(frame[:4])
    assert "2 texts is unknown" in caplog.text and "Cutting" not in caplog.text


def test_word_vectors_count_such_words(model, caplog):
    word_vectors(model, ["card", "cards", "lost", "stolen", "🎉"])
    assert caplog.text == ""
    word_vectors(model, ["card", "lost", "ก", "ข"])
    assert "can't read 2 words" in caplog.text
