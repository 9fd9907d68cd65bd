"""Text as words, phrases and pairs of characters, in NumPy and in the served graph."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from tests import samples
from tfcvae import load_data
from tfcvae._data import Column, TextColumn
from tfcvae._data.text.words import FIRST_RULES, RULES, spans, tokenize
from tfcvae._export.tensorflow.modalities.text import ServedWords

PIECES = [*"ab ,'-|\n\xa0£$€5🎉👍🏽❤\ufe0f🇫🇷你好吗カードน้ำİΣé", "top up", "\u200d", "。"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def column_of(texts):
    return TextColumn.fit(pd.Series(texts), Column(name="t", input="t", start=0), 0, 1000)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Win £100 or 5€!", ["win", "£", "100", "or", "5", "€"]),
        ("great🎉🎉 👍🏽 ❤\ufe0f", ["great", "🎉", "🎉", "👍", "❤"]),
        ("🇫🇷🇩🇪", ["🇫🇷", "🇩🇪"]),
        ("我的card丢了", ["我", "的", "card", "丢", "了"]),
        ("don't top-up | now", ["don", "t", "top", "up", "now"]),
    ],
)
def test_signs_emoji_and_unspaced_characters_are_words(text, words):
    assert tokenize([text]).to_pylist() == [words]


def test_accents_and_hangul_are_composed_as_the_served_graph_meets_them():
    texts = ["caf\xe9 \ud55c\uad6d \u304c", "cafe\u0301 \u1112\u1161\u11ab\uad6d \u304b\u3099"]
    assert tokenize(texts).to_pylist() == [texts[0].split()] * 2


def test_so_are_those_of_a_tables_categories():
    frame = pd.DataFrame({"shop": ["caf\xe9", "cafe\u0301", "bar", "bar"] * 5})
    assert set(load_data(frame).train.inputs["shop"]) == {"caf\xe9", "bar"}


def test_a_column_saved_before_these_rules_keeps_its_own():
    old = TextColumn(name="t", input="t", start=0, vocabulary=("100", "你好"), idf=(1.0, 1.0))
    assert old.rules == FIRST_RULES
    assert old.counts(["£100 你好", "你好吗"]).toarray().tolist() == [[1, 1], [0, 0]]
    assert replace(old, rules=RULES).counts(["你好吗"]).toarray().tolist() == [[0, 1]]


def test_unspaced_text_has_pairs_of_characters():
    assert set(column_of(["银行卡。丢了"]).vocabulary) == {*"银行卡丢了", "银行", "行卡", "丢了"}


def test_a_phrase_crosses_no_punctuation_and_no_end_of_a_text():
    column = column_of(["a"]).over({"top up": 1}, 1)
    texts = ["Top-up, top  up", "top, up", "top", "up", "top it up"]
    assert column.counts(texts).toarray().ravel().tolist() == [2, 0, 0, 0, 0]


def test_the_weights_are_scikit_learns():
    texts = samples.messages(60)["text"].str.replace("[^a-z ]", "", regex=True)
    column = column_of(texts)
    theirs = TfidfVectorizer(
        vocabulary=column.vocabulary, token_pattern="[a-z]+", sublinear_tf=True
    )
    expected = theirs.fit_transform(texts).toarray()
    np.testing.assert_allclose(column.tf_idf(texts).toarray(), expected, atol=1e-6)


@given(TEXTS, st.sampled_from([FIRST_RULES, RULES]))
def test_spans_are_the_words_in_their_places(text, rules):
    found = spans(text, rules)
    assert [span.word for span in found] == [*filter(None, tokenize([text], rules)[0].as_py())]
    pieces = tokenize([text[span.start : span.stop] for span in found], rules).to_pylist()
    assert pieces == [[span.word] for span in found]


@given(st.lists(TEXTS, min_size=1, max_size=5))
def test_the_served_graph_reads_the_same(texts):
    column = column_of([*texts, "a b"])
    column = column.over(dict.fromkeys([*column.vocabulary, "top up", "a b", "£ 5"], 1), 9)
    served = ServedWords(column)(tf.constant(texts))
    np.testing.assert_allclose(served, column.tf_idf(texts).toarray(), atol=1e-6)
