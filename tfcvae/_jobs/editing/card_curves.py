"""Read a card's curves back from the lines of `scorecard.csv`, where only points may change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tfcvae._data import Schema
from tfcvae._data.names import quoted
from tfcvae._data.schema.scales import Scale
from tfcvae._errors import InputError
from tfcvae._jobs.editing.card_file import Line, known_as
from tfcvae._model.cards.card import Term, interpolate, interpolate_grid
from tfcvae._model.cards.column_lines import listed_places
from tfcvae._model.cards.columns import ColumnCards

SAME = 1e-6
"""Points that differ by less have only lost digits in a spreadsheet."""


def with_points(
    cards: ColumnCards, schema: Schema, lines: Mapping[str, Sequence[Line]]
) -> tuple[Schema, list[Term]]:
    terms, scales = {cards.name_of(term): term for term in cards.cards[0].terms}, schema.scales
    if new := [own[0] for name, own in lines.items() if name not in terms]:
        raise new[0].fault("the card has no curve for it, and a file can't add one")
    return schema, [_edited(terms[name], scales, own) for name, own in lines.items()]


def _edited(term: Term, scales: Sequence[Scale], lines: Sequence[Line]) -> Term:
    sides = [listed_places(term, side, scales[at]) for side, at in enumerate(term.columns)]
    shape = [*map(len, sides)]
    if len(lines) != np.prod(shape):
        raise InputError(
            f"{quoted(lines[0].term)} has {len(lines):,} lines, and had {np.prod(shape):,}. Change "
            "a curve's points, or delete all of its lines."
        )
    points, changed, seen = term.points.copy(), {}, set()
    for index, line in enumerate(lines):
        usual = np.unravel_index(index, shape)
        listed = tuple(_entries(line, sides, [int(at) for at in usual]))
        if listed in seen:
            raise line.fault("its value is on an earlier line too")
        seen.add(listed)
        at = [np.array([side[entry][1]]) for side, entry in zip(sides, listed, strict=True)]
        old = (
            interpolate_grid(term.points, *at) if term.sides else interpolate(term.points, at[0])
        )[0]
        if abs(line.points - old) <= SAME * max(1, abs(old)):
            continue
        slot = tuple(int(each[0]) for each in at)
        is_own = all(_is_own(side, entry) for side, entry in zip(sides, listed, strict=True))
        changed[line] = slot, is_own
        if is_own:
            points[slot] = line.points
    for line, (slot, is_own) in changed.items():
        if not is_own and abs(points[slot] - line.points) > SAME:
            raise line.fault("its points follow from another line's. Change that one")
    is_same = points == term.points
    low, high = (np.where(is_same, band, points) for band in (term.low, term.high))
    return replace(term, points=points, low=low, high=high)


def _is_own(side: Sequence[tuple[float | str, float]], entry: int) -> bool:
    """Say whether a listed value is the first that has its slot, and doesn't lie between two."""
    place = side[entry][1]
    return place >= 0 and place == int(place) and all(at != place for _, at in side[:entry])


def _entries(
    line: Line, sides: Sequence[Sequence[tuple[float | str, float]]], usual: Sequence[int]
) -> Iterator[int]:
    """Yield which of each side's listed values a line has.

    A spreadsheet rounds numbers, and respells dates and some categories beyond recognition. Those
    are known by the line's `usual` place.
    """
    for text, number, side, place in zip(line.values, line.numbers, sides, usual, strict=False):
        values = [value for value, _ in side]
        if (name := known_as(text, names := [*map(str, values)])) is not None:
            yield names.index(name)
        elif knots := [value for value in values if not isinstance(value, str)]:
            if not np.isclose(number, knots, rtol=1e-5, atol=0).any():
                raise line.fault(
                    f"the curve has no value {quoted(text)}, and only points may change"
                )
            yield int(np.abs(np.subtract(knots, number)).argmin())
        else:
            yield place
