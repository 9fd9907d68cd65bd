"""Read a column of categories in SQL, whatever type the database gave it.

The result is a code: the category's slot, −1 for a category that training never saw, or
`−2 − slot` where the slot is a guess. `unmatched` names the column wherever the code is negative.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tfcvae._export.formula import Input
from tfcvae._export.sql.syntax import DIGITS, Expressions, case, cell_text, string

_UNSEEN = -1


def read_category(at: int, given: Input) -> Iterator[Expressions]:
    """The steps from the cell to its code, `x`."""
    text, known = f"text{at}", _spellings(given)
    yield [f"{cell_text(given.name)} AS {text}"]
    codes = known | {name: _guessed(slot) for name, slot in _guesses(given).items() if name}
    if any(name.removeprefix("-").isdecimal() for name in codes):
        # A column of floats or decimals spells the code 1 as 1.0 or 1.00.
        is_whole = f"RTRIM(LTRIM({text}, '-{DIGITS}'), '0') = '.' AND SUBSTR({text}, 1, 1) <> '.'"
        whole = f"RTRIM(RTRIM({text}, '0'), '.')"
        yield [case(f"WHEN {is_whole} THEN {whole}", f"ELSE {text}") + f" AS {text}"]
    lines = defaultdict(list)
    for spelling, code in codes.items():
        lines[code].append(f"WHEN {string(spelling)} THEN {code}")
    of_text = case(*(" ".join(lines[code]) for code in lines), f"ELSE {_UNSEEN}", of=text)
    of_null = _guessed(known[""]) if null_is_ambiguous(given) else known.get("", _UNSEEN)
    yield [f"CASE WHEN {text} IS NULL THEN {of_null} ELSE {of_text} END AS x{at}"]


def slot_codes(given: Input, slots: Sequence[int]) -> list[int]:
    """The codes that earn the points of `slots`."""
    guessed = set(_guesses(given).values()).intersection(slots)
    return [*slots, *map(_guessed, sorted(guessed))]


def null_is_ambiguous(given: Input) -> bool:
    """pandas loads "None" as NULL, so a NULL may have been that category or a missing cell."""
    known = given.slot_of
    return "" in known and known.get("None", known[""]) != known[""]


def _guessed(slot: int) -> int:
    return -2 - slot


def _spellings(given: Input) -> dict[str, int]:
    """SQLite has no booleans, and stores them as 1 and 0."""
    known = given.slot_of
    if "1" in known or "0" in known:
        return known
    return known | {
        bit: known[word] for bit, word in (("1", "true"), ("0", "false")) if word in known
    }


def _guesses(given: Input) -> dict[str, int]:
    """The slots of spellings that a loader may have changed. "" stands for NULL."""
    known, candidates = _spellings(given), defaultdict(set)
    for name, slot in known.items():
        for changed in _stored_as_number(name):
            candidates[changed].add(slot)
    guesses = {
        changed: slots.pop()
        for changed, slots in candidates.items()
        if len(slots) == 1 and changed not in known
    }
    return guesses | ({"": known[""]} if null_is_ambiguous(given) else {})


def _stored_as_number(name: str) -> list[str]:
    """The zip code 02139 loses its zero, and the grade 1.5 may gain or lose final ones."""
    if re.fullmatch(r"0[0-9]+", name):
        return [name.lstrip("0") or "0"]
    if re.fullmatch(r"-?[0-9]+\.[0-9]*[1-9]0*", name):
        return [name.rstrip("0") + "0" * zeros for zeros in range(4)]
    return []
