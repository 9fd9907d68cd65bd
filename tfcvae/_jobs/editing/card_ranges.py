"""Build a points card from the lines of `card.csv`. Its ranges may have changed with its points."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from tfcvae._data import CategoryColumn, Column, NumberColumn, Schema
from tfcvae._data.names import listed, quoted
from tfcvae._data.schema.scales import MISSING_SLOT, OTHER_SLOT, code_slot
from tfcvae._errors import InputError
from tfcvae._jobs.editing.card_file import Line, known_as
from tfcvae._model.cards.card import Term
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.points_card import IS, OR, ranges_of
from tfcvae._settings.scorecards import MOST_BINS

_RANGE = re.compile(r"<\s*(?P<below>\S+)|(?:>=|≥)\s*(?P<least>\S+)|\[\s*(\S+)[,;]\s+(\S+)\s*\)")
_FORMS = "Write a range as < 20, [20, 35) or >= 35"


def with_ranges(
    cards: ColumnCards, schema: Schema, lines: Mapping[str, Sequence[Line]]
) -> tuple[Schema, list[Term]]:
    """Return the schema with the lines' bins, and their terms, whose points are as written."""
    old, columns, terms = {cards.name_of(t): t for t in cards.cards[0].terms}, [*schema.columns], []
    paired = {
        at for name, term in old.items() if term.sides and name in lines for at in term.columns
    }
    for name, own in lines.items():
        if name in old and old[name].sides:
            terms.append(replace(old[name], points=_of_pair(old[name], schema, own)))
            continue
        at = cards.names.index(name)
        column = columns[at]
        read = _of_categories if isinstance(column, CategoryColumn) else _of_numbers
        columns[at], points = read(column, own)
        if at in paired and columns[at] != column:
            raise own[0].fault("its ranges can't change while a pair has them too")
        terms.append(Term((at,), (), points, points, points, np.zeros(len(points)), 0.0))
    return schema.with_columns(columns), terms


def _of_pair(term: Term, schema: Schema, lines: Sequence[Line]) -> np.ndarray:
    cells, points = {text: at for at, text in ranges_of(term, schema)}, np.zeros(term.points.shape)
    for line in lines:
        if line.values[0] not in cells:
            raise line.fault("its range is new or is there twice, and a pair's ranges can't change")
        points[cells.pop(line.values[0])] = line.points
    if cells:
        raise InputError(f"{quoted(lines[0].term)} has no line for {listed(cells)}. Put it back.")
    return points


def _of_categories(column: Column, lines: Sequence[Line]) -> tuple[Column, np.ndarray]:
    assert isinstance(column, CategoryColumn)
    names = [*column.categories, *[OTHER_SLOT] * bool(column.rare)]
    names += [MISSING_SLOT] * column.has_missing
    line_of: dict[str, int] = {}
    for index, line in enumerate(lines):
        for name in _categories(line, names):
            if line_of.setdefault(name, index) != index:
                raise line.fault(f"{quoted(name)} is on {lines[line_of[name]].place} too")
    if lacking := [name for name in names if name not in line_of]:
        raise InputError(f"{quoted(column.name)} has no line for {listed(lacking)}. Add it to one.")
    groups, points = (
        np.array([line_of[name] for name in names]),
        np.array([e.points for e in lines]),
    )
    # Groups keep their numbers if they keep their members, however the lines were sorted.
    if (
        column.groups
        and len({*zip(column.groups, groups, strict=True)}) == len(lines) == max(column.groups) + 1
    ):
        return column, points[groups[np.unique(column.groups, return_index=True)[1]]]
    return replace(column, groups=tuple(groups.tolist())), points


def _categories(line: Line, known: Sequence[str]) -> list[str]:
    """A category's own name may hold the mark that parts two names, so the longest match wins."""
    pieces, found = line.values[0].removeprefix(IS).split(OR.strip()), []
    while pieces:
        joined = (OR.strip().join(pieces[:count]).strip() for count in range(len(pieces), 0, -1))
        matches = ((skipped, known_as(text, known)) for skipped, text in enumerate(joined))
        skipped, name = next((each for each in matches if each[1]), (0, None))
        if name is None:
            raise line.fault(f"training had no category {quoted(pieces[0].strip())}")
        found.append(name)
        pieces = pieces[len(pieces) - skipped :]
    return found


def _of_numbers(column: Column, lines: Sequence[Line]) -> tuple[Column, np.ndarray]:
    assert isinstance(column, NumberColumn)
    codes, apart, bins = [*map(code_slot, column.codes)], {}, []
    for line in lines:
        for text in map(str.strip, line.values[0].split(OR.strip())):
            if text in apart:
                raise line.fault(f"{text} is on another line too")
            if text in (MISSING_SLOT, *codes):
                apart[text] = line.points
            else:
                bins.append((*_ends(column, text, line), line))
    bins.sort(key=lambda each: each[:2])
    _check_cover(column, bins)
    if lacking := [
        name for name in [MISSING_SLOT] * column.has_missing + codes if name not in apart
    ]:
        raise InputError(f"{quoted(column.name)} has no line for {listed(lacking)}. Put it back.")
    stepped, points = column.with_cuts([low for low, *_ in bins[1:]]), [b[2].points for b in bins]
    # Where training had no missing cell, one gets the median's points unless a line says otherwise.
    if not column.has_missing:
        at_median = points[int(stepped.scale_of_slots.named[MISSING_SLOT])]
        stepped = replace(stepped, has_missing=apart.get(MISSING_SLOT, at_median) != at_median)
    points += [apart[name] for name in [MISSING_SLOT] * stepped.has_missing + codes]
    return stepped, np.array(points)


def _ends(column: NumberColumn, text: str, line: Line) -> tuple[float, float]:
    """Return the least value of a range, and the least that is above it."""
    if text == "any value":
        return -math.inf, math.inf
    if text.startswith("(code"):
        raise line.fault(f"{text} is no code of this run. Train again with --special")
    if not (match := _RANGE.fullmatch(text)):
        raise line.fault(f"{quoted(text)} is no range. {_FORMS}")

    def end(cell: str | None, open_end: float) -> float:
        if cell is None:
            return open_end
        try:
            own = np.datetime64(cell) if column.type == "date" else float(cell.replace("−", "-"))
        except ValueError:
            own = math.nan
        if not abs(number := float(column.numbers(pd.Series([own]))[0])) < 1e38:
            raise line.fault(f"{quoted(cell)} is no {column.type}. {_FORMS}")
        return number

    return end(match["least"] or match[3], -math.inf), end(match["below"] or match[4], math.inf)


def _check_cover(column: NumberColumn, bins: Sequence[tuple[float, float, Line]]) -> None:
    name = quoted(column.name)
    if not bins or bins[0][0] > -math.inf or bins[-1][1] < math.inf:
        raise InputError(f"The ranges of {name} must start with one like < 20, and end with >= 35.")
    for (_, high, before), (low, after, line) in pairwise(bins):
        if high != low or after <= low:
            how = "leaves a gap after" if high < low else "overlaps"
            raise line.fault(f"{quoted(line.values[0])} {how} {quoted(before.values[0])}")
    if len(bins) > MOST_BINS:
        raise InputError(f"{name} has {len(bins)} ranges, and the most is {MOST_BINS}.")
