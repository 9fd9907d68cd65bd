"""This is BERT's tokenizer. Its twin in TensorFlow ops is built from the same `spelled`."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

CONTINUES = "##"  # This begins each piece of a word but the first.
_IDEOGRAPHS = re.compile(
    "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002b81f"
    "\U0002b920-\U0002ceaf\U0002f800-\U0002fa1f]"
)
_UNBROKEN = re.compile(rf"(?:(?!{_IDEOGRAPHS.pattern})\w)+|\S")
_UNPRINTED = ("Cc", "Cf", "Co", "Cs")
_WORDS_REMEMBERED = 2**16
MANY_UNKNOWN = 1 / 3  # Above this share of unknown words, the user is told.


@dataclass(frozen=True, kw_only=True)
class WordPiece:
    vocabulary: Sequence[str]  # The tokens are in the order of their ids.
    most_tokens: int  # A text is cut at this many tokens, counting `first` and `last`.
    lowercase: bool = True
    strip_accents: bool = True
    split_ideographs: bool = True
    longest_word: int = 100  # A word of more characters is unknown.
    unknown: str = "[UNK]"
    first: str = "[CLS]"
    last: str = "[SEP]"
    special: Sequence[str] = ()  # These tokens are matched in the raw text.
    prompt: str = ""  # The model reads this before each text.

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: place for place, token in enumerate(self.vocabulary)}

    def spelled(self, character: str) -> str:
        """Return what takes a character's place, so that words are what lies between spaces."""
        category = unicodedata.category(character)
        if character in "\t\n\r" or category[0] == "Z":
            return " "
        if category in _UNPRINTED or character == "\ufffd":
            return ""
        if category == "Cn":  # The code point is unassigned, as most are.
            return f" {character} " if self._stands_apart(character) else character
        plain = character
        if self.strip_accents:
            decomposed = unicodedata.normalize("NFD", character)
            plain = "".join(each for each in decomposed if unicodedata.category(each) != "Mn")
        if self.lowercase:
            plain = plain.lower()
        if self._stands_apart(character):
            return f" {plain} "
        return "".join(f" {each} " if _is_punctuation(each) else each for each in plain)

    def encode(self, text: str) -> tuple[list[int], bool]:
        """Return the ids that the model reads, and whether the text had to be cut."""
        room, found = self.most_tokens - 2, []
        for place, stretch in enumerate(self._around_special(self.prompt + text)):
            for word in [stretch] if place % 2 else stretch.translate(self._spelling).split():
                found += self._pieces(word)
                if len(found) > room:
                    break
        return [self.ids[self.first], *found[:room], self.ids[self.last]], len(found) > room

    def cuts(self, text: str) -> bool:
        return self.encode(text)[1]

    def misses_much(self, text: str) -> bool:
        """Return whether many of a text's words are unknown, by their number or by their length.

        Length matters since a whole sentence of a script without spaces is one unknown word.
        """
        words = text.translate(self._spelling).split()[: self.most_tokens]
        unknown = [word for word in words if self._pieces(word) == [self.ids[self.unknown]]]
        are_many = len(unknown) > MANY_UNKNOWN * len(words)
        return are_many or sum(map(len, unknown)) > MANY_UNKNOWN * sum(map(len, words))

    def letters_read(self, text: str) -> int:
        """Count the characters of a text that lie before the word in which it is cut."""
        if not self.cuts(text):
            return len(text)
        ends = [match.end() for match in _UNBROKEN.finditer(text)]
        whole = bisect_left(ends, True, key=lambda end: self.cuts(text[:end]))
        return ends[whole - 1] if whole else 0

    def whole_words(self) -> list[str]:
        """Return the tokens of two letters or more.

        BERT's vocabularies list the commonest first.
        """
        return [token for token in self.vocabulary if len(token) > 1 and token.isalpha()]

    def _stands_apart(self, character: str) -> bool:
        return self.split_ideographs and _IDEOGRAPHS.match(character) is not None

    @cached_property
    def _around_special(self) -> Callable[[str], list[str]]:
        return re.compile(f"({'|'.join(map(re.escape, self.special)) or '(?!)'})").split

    @cached_property
    def _spelling(self) -> "_Spelling":
        return _Spelling(self.spelled)

    @cached_property
    def _pieces(self) -> Callable[[str], list[int]]:
        return lru_cache(_WORDS_REMEMBERED)(self._longest_first)

    def _longest_first(self, word: str) -> list[int]:
        """Cover a word with the longest pieces first. If none cover it, all of it is unknown."""
        if len(word) > self.longest_word:
            return [self.ids[self.unknown]]
        start, pieces = 0, []
        while start < len(word):
            for stop in range(len(word), start, -1):
                if (piece := CONTINUES * (start > 0) + word[start:stop]) in self.ids:
                    break
            else:
                return [self.ids[self.unknown]]
            pieces.append(self.ids[piece])
            start = stop
        return pieces


class _Spelling(dict[int, str]):
    """This table for `str.translate` fills as characters are met."""

    def __init__(self, spelled: Callable[[str], str]) -> None:
        self._spelled = spelled

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._spelled(chr(code)))


def _is_punctuation(character: str) -> bool:
    """Return whether BERT takes this for punctuation, as it does ASCII's $, + and the like."""
    group = unicodedata.category(character)[0]
    return group == "P" or (group == "S" and character.isascii())
