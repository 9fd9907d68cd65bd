"""Divide text into words. `REWRITES` are RE2, so that `tf.strings` can take the very same steps."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

FIRST_RULES, RULES = 1, 2
BREAK = "|"  # This token stands for punctuation, which no phrase crosses.

# Marks belong to words, or Hindi and vowelled Arabic would fall apart.
_WORD = r"\p{L}\p{M}\p{N}"
_SIGNS = r"\p{Sc}" + "\u231a\u231b\u23e9-\u23fa\u2600-\u27bf\u2b05-\u2b55\U0001f000-\U0001faff"
_FLAG_HALVES = "\U0001f1e6-\U0001f1ff"
_STYLES = "\ufe00-\ufe0f\U0001f3fb-\U0001f3ff"  # These vary a glyph or its skin tone.
_JOINERS = "\xa0\u2000-\u200a\u202f\u205f\u3000'\u2019\u2010\u2011\\-"
# These are the letters of Thai, Lao, Burmese, Khmer and Japanese. Like Chinese, these put no spaces
# between words.
_LETTERS = (
    "\u0e01-\u0e30\u0e32\u0e33\u0e40-\u0e46\u0e81-\u0eb0\u0eb2\u0eb3\u0ebd-\u0ec6\u1000-\u102a"
    "\u1780-\u17b3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\uff66-\uff9f"
)
_IDEOGRAPHS = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_UNSPACED = _LETTERS + _IDEOGRAPHS
CHARACTER = rf"[{_UNSPACED}]\p{{M}}*"

# For each version of the rules, these steps turn lower-case text into tokens between ASCII spaces.
REWRITES = {
    FIRST_RULES: [(f"[^{_WORD}]+", " ")],
    RULES: [
        (f"[{_STYLES}]", ""),
        (rf"[^{_WORD}{_SIGNS}\s{_JOINERS}]+", f" {BREAK} "),
        (f"([{_FLAG_HALVES}]{{2}}|[{_SIGNS}]|{CHARACTER})", r" \1 "),
        (f"[{_JOINERS}]", " "),
    ],
}
# `spans` replaces each character by the letter of the first category that fits it. `_TOKEN` then
# matches a word in those letters.
_CATEGORIES = {"w": r"[\p{L}\p{N}]", "m": r"\p{M}"}
_NEWER_CATEGORIES = {"i": _STYLES, "f": _FLAG_HALVES, "s": _SIGNS, "u": _UNSPACED}
_TOKEN = re.compile("ff|[fs]i*|u[mi]*|[wm][wmi]*")
_GAP = re.compile(f"[ \t\n\f\r{_STYLES}{_JOINERS}]*")
_WITHOUT_SPACES = re.compile(f"[{_UNSPACED}]")


class Span(NamedTuple):
    """`text[start:stop]` reads as `word`."""

    start: int
    stop: int
    word: str


def tokenize(texts: Iterable[str], rules: int = RULES, *, breaks: bool = False) -> pa.Array:
    """Return a list of lower-cased words for each text.

    In Chinese and the like, they are characters.
    """
    # Python composes accents here, since the NFC of pyarrow 25 and older takes them apart.
    given = pd.Series(texts, dtype="str").fillna("").tolist()
    strings = pa.array([unicodedata.normalize("NFC", text) for text in given], pa.large_string())
    # Casing gives a Greek word's last sigma either form.
    strings = pc.replace_substring(pc.utf8_lower(strings), "ς", "σ")
    for pattern, replacement in REWRITES[rules]:
        strings = pc.replace_substring_regex(strings, pattern, replacement)
    strings = strings if breaks else pc.replace_substring(strings, BREAK, " ")
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(strings))


def spans(text: str, rules: int = RULES) -> list[Span]:
    """Return the words of `tokenize`, with their places in the text as it was given."""
    letters = sorted(set(text))
    newer = {
        category: f"[{each}]" for category, each in _NEWER_CATEGORIES.items() if rules > FIRST_RULES
    }
    categories, array = dict.fromkeys(map(ord, letters), " "), pa.array(letters, pa.string())
    for category, pattern in reversed({**newer, **_CATEGORIES}.items()):
        fitting = array.filter(pc.match_substring_regex(array, pattern)).to_pylist()
        categories |= dict.fromkeys(map(ord, fitting), category)
    places = [match.span() for match in _TOKEN.finditer(text.translate(categories))]
    words = tokenize([text[start:stop] for start, stop in places], rules).to_pylist()
    return [Span(*place, found[0]) for place, found in zip(places, words, strict=True) if found]


def words_a_text(texts: pd.Series) -> float:
    """Estimate the mean words in a text.

    Without spaces, a word is two ideographs or four letters.
    """
    spaced = texts.str.count(r"\s+").mean() + 1
    ideographs, letters = (texts.str.count(f"[{each}]").mean() for each in (_IDEOGRAPHS, _LETTERS))
    return float(max(spaced, ideographs / 2 + letters / 4))


def is_joining(gap: str) -> bool:
    """Return whether two words with this between them make a phrase."""
    return bool(_GAP.fullmatch(gap))


def is_unspaced(word: str) -> bool:
    return bool(_WITHOUT_SPACES.match(word))


def joined(first: str, second: str) -> str:
    """Join two words into a term: a phrase, or a pair of characters."""
    return first + second if is_unspaced(first) and is_unspaced(second) else f"{first} {second}"


def as_keys(terms: Iterable[str], rules: int) -> pa.Array:
    """Spell the terms as they are looked up, which puts a space in a pair of characters too."""
    keys = pa.array(terms, pa.large_string())
    if rules == FIRST_RULES:
        return keys
    return pc.replace_substring_regex(keys, f"^({CHARACTER})({CHARACTER})$", r"\1 \2")
