"""Deleting words from a text, and the search for the fewest that change its class."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfcvae._data.text.words import spans
from tfcvae._explain.counterfactuals.deleting import Wording, fewest_deletions


def wording(text):
    return Wording.of(text, spans(text))


@pytest.mark.parametrize(
    ("text", "words", "left"),
    [
        ("Free entry, FREE cash now!", ["free"], "entry, cash now!"),
        ("Is it lost or stolen?", ["or", "stolen"], "Is it lost?"),
        ("I don't know why it’s late", ["don't", "it's"], "I know why late"),
        ("win £100 now 🎉", ["£", "🎉"], "win 100 now"),
        ("one\ntwo\nthree", ["two"], "one\n\nthree"),
        ("我的卡丢了", ["卡"], "我的丢了"),
        ("pay£5", ["£"], "pay 5"),
    ],
)
def test_a_deletion_leaves_what_a_person_would(text, words, left):
    assert wording(text).without(words) == left


@given(st.text("ab é'£.,\n卡🎉-", max_size=14), st.data())
def test_a_deletion_takes_its_words_and_makes_no_new_one(text, data):
    before = wording(text)
    words = data.draw(st.sets(st.sampled_from([*before.places]))) if before.spans else set()
    after = Counter(span.word for span in spans(before.without(words)))
    kept = " ".join(span.word for span in before.spans if span.word not in words)
    assert after == Counter(span.word for span in spans(kept))


@given(st.lists(st.floats(-1, 2), min_size=3, max_size=9), st.floats(-3, 3))
def test_the_search_finds_the_fewest_words_where_they_add_up(weights, base):
    points = {f"w{place}": weight for place, weight in enumerate(weights)}

    def judge(texts):
        odds = np.array([-base - sum(points[word] for word in text.split()) for text in texts])
        return odds, odds > 1e-6

    text = wording(" ".join(points))
    sets = (s for n in range(2 * len(points) // 3 + 1) for s in combinations(points, n))
    least = next((each for each in sets if judge([text.without(each)])[1][0]), None)
    found = fewest_deletions(text, list(points), judge)
    assert (found is None) == (least is None)
    if found is not None:
        assert len(found) == len(least) and judge([text.without(found)])[1][0]
