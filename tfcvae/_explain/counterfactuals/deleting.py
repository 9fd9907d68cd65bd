"""Delete words from a text, and search for the fewest whose loss changes its class."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tfcvae._data.text.words import Span, is_unspaced

# A judge takes texts. It gives the wanted class's lead in log odds, and whether each text gets that
# class.
Judge = Callable[[Sequence[str]], tuple[np.ndarray, np.ndarray]]

_APOSTROPHES = ("'", "’")
_MOST_DELETED, _MOST_SHARE = 30, 2 / 3
_CAREFUL_STEPS, _POOL = 3, 8


@dataclass(frozen=True)
class Wording:
    """This is a text with its words' places. Deleting a word takes each of its occurrences."""

    text: str
    spans: Sequence[Span]

    @classmethod
    def of(cls, text: str, spans: Iterable[Span]) -> Self:
        """A word with an apostrophe is one word here, since nobody writes half of it."""
        whole: list[Span] = []
        for span in spans:
            if whole and text[whole[-1].stop : span.start] in _APOSTROPHES:
                whole[-1] = Span(whole[-1].start, span.stop, f"{whole[-1].word}'{span.word}")
            else:
                whole.append(span)
        return cls(text, whole)

    @cached_property
    def places(self) -> dict[str, list[Span]]:
        """Map each word to its occurrences, in the order in which the words first occur."""
        places: dict[str, list[Span]] = {}
        for span in self.spans:
            places.setdefault(span.word, []).append(span)
        return places

    def without(self, words: Collection[str]) -> str:
        """Delete the words. Each takes a space with it, unless that would join its neighbours."""
        text, kept, start = self.text, "", 0
        for span in sorted(span for word in words for span in self.places[word]):
            kept, start = kept + text[start : span.start], span.stop
            before, after = kept[-1:], text[start : start + 1]
            if after == " " and not before.strip():
                start += 1
            elif before == " " and _ends_a_clause(text, start):
                kept = kept[:-1]
            elif _may_join(before) and _may_join(after):
                kept += " "
        return kept + text[start:]


def _may_join(letter: str) -> bool:
    return letter.isalnum() and not is_unspaced(letter)


def _ends_a_clause(text: str, place: int) -> bool:
    return text[place : place + 1] in ".,;:!?" and not text[place + 1 : place + 2].isalnum()


def fewest_deletions(
    wording: Wording, candidates: Sequence[str], judge: Judge
) -> tuple[str, ...] | None:
    """Return `candidates` whose deletion gives the text the wanted class, or None if none do.

    Every word returned is needed. The first few are chosen one at a time. Later ones follow in the
    order of their own effects.
    """

    def tried(sets: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        return judge([wording.without(words) for words in sets])

    if tried([[]])[1][0]:
        return ()
    most = min(_MOST_DELETED, int(_MOST_SHARE * len(wording.places)), len(candidates))
    chosen: list[str] = []
    waiting = list(candidates)
    for step in range(min(most, _CAREFUL_STEPS)):
        pool = waiting[:_POOL] if step else waiting
        odds, wins = tried([[*chosen, word] for word in pool])
        best, *others = (pool[place] for place in np.lexsort((-odds, ~wins)))
        chosen, waiting = [*chosen, best], [*others, *waiting[len(pool) :]]
        if wins.any():
            return _needed(wording, chosen, tried)
    longer = [[*chosen, *waiting[:count]] for count in range(1, most - len(chosen) + 1)]
    for start in range(0, len(longer), _POOL):
        if (wins := tried(longer[start : start + _POOL])[1]).any():
            return _needed(wording, longer[start + wins.argmax()], tried)
    return None


def _needed(
    wording: Wording,
    chosen: list[str],
    tried: Callable[[Sequence[Sequence[str]]], tuple[np.ndarray, np.ndarray]],
) -> tuple[str, ...]:
    """Put words back for as long as the class holds."""
    while len(chosen) > 1:
        fewer = [[other for other in chosen if other != word] for word in chosen]
        odds, wins = tried(fewer)
        if not wins.any():
            break
        chosen = fewer[np.where(wins, odds, -np.inf).argmax()]
    return tuple(word for word in wording.places if word in chosen)
