"""Change a card's points: by hand from a file, or to whole ones on a scale."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from tfcvae._data import Schema
from tfcvae._data.damage import naming
from tfcvae._data.names import quoted
from tfcvae._errors import InputError
from tfcvae._fitting.cards.bins import recounted
from tfcvae._fitting.cards.candidates import FittedCards
from tfcvae._fitting.cards.columns import (
    ColumnProblem,
    cards_for,
    finished,
    monotone_signs,
    searched,
)
from tfcvae._fitting.cards.without_columns import between_classes
from tfcvae._fitting.preparation import Prepared
from tfcvae._jobs.editing.card_curves import SAME, with_points
from tfcvae._jobs.editing.card_file import Line, by_term, read_lines
from tfcvae._jobs.editing.card_ranges import with_ranges
from tfcvae._model.cards.base import BASE
from tfcvae._model.cards.card import Card, Term
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.points_card import card_table
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._settings.score_scale import ScoreScale

_ROUTING, _THRESHOLD = ("(left)", "(right)"), "(threshold)"
_MOST_POINTS = 50  # These log odds are beyond any probability that a float can tell from 1.


def check_one_card(run: StoredClassifier, flag: str) -> None:
    schema = run.schema
    if not run.predictor.scorecards:
        raise InputError(
            f"{flag} needs a scorecard, and this run's splits test a network. Train again with "
            "--splits scorecard, or with --bins."
        )
    if not schema.has_columns or schema.text_columns or len(schema.classes) != 2:
        raise InputError(f"{flag} needs a table of two classes, with no column of free text.")


def own_cards(run: StoredClassifier) -> FittedCards:
    """Return the run's one card as a model of its own, with no cut-off."""
    tree, cards = between_classes(run.tree), cast(ColumnCards, run.predictor.cards)
    return FittedCards(run.schema, tree, cards)


def with_scale(
    job: Prepared, old: FittedCards, scale: Sequence[str]
) -> tuple[Prepared, FittedCards]:
    """Round a card of bins to the scale. Curves can't be rounded, so they are fitted anew."""
    has_bins, job = (
        job.settings.most_bins,
        replace(job, settings=replace(job.settings, scale=tuple(scale))),
    )
    if has_bins:
        return job, finished(job, old, job.every)
    return job, searched(job, ColumnProblem.of(job, job.every, False), job.every)


def from_file(
    job: Prepared, old: FittedCards, path: Path, needed: float
) -> tuple[FittedCards, list[dict[str, Any]]]:
    """Return the card that a file describes, and each line that differs from the old card's.

    `needed` is the total that the run's cut-off asks for.
    """
    cards = cast(ColumnCards, old.cards)
    is_binned = cards.observed is not None
    lines = read_lines(path, is_binned=is_binned)
    with naming(str(path)):
        groups = by_term(lines, [BASE, *_ROUTING, _THRESHOLD, *cards.term_names])
        for line in groups.pop(_THRESHOLD, ()):
            if abs(line.points - needed) > SAME:
                raise line.fault("a file can't move the cut-off. Use --threshold or --costs")
        groups = {name: own for name, own in groups.items() if name not in _ROUTING}
        _check_points([line for own in groups.values() for line in own], cards.scale)
        if len(bases := groups.pop(BASE, [])) != 1:
            raise InputError(f"It must have one line for {BASE}, and it has {len(bases)}.")
        schema, terms = (with_ranges if is_binned else with_points)(cards, old.schema, groups)
        card = Card(bases[0].points, tuple(terms))
        card = _in_log_odds(card, cards.scale) if cards.scale else card
        new = _completed(job, old, schema, card)
        _check_constraints(job, new)
        if not (changes := list(_differences(old, new))):
            raise InputError(
                "It has the same ranges and points as the run, so nothing would change."
            )
    return new, changes


def _check_points(lines: Sequence[Line], scale: ScoreScale | None) -> None:
    for line in lines:
        if scale and not line.points.is_integer():
            raise line.fault(f"this card has whole points, and {quoted(line.cell)} isn't whole")
        size = line.points
        if scale:
            size = scale.total(size) if line.term == BASE else size / scale.factor
        if abs(size) > _MOST_POINTS:
            raise line.fault(f"{quoted(line.cell)} points are beyond any odds")


def _in_log_odds(card: Card, scale: ScoreScale) -> Card:
    def converted(term: Term) -> Term:
        points = term.points / scale.factor
        return replace(term, points=points, low=points, high=points)

    return Card(scale.total(card.base), tuple(map(converted, card.terms)))


def _completed(job: Prepared, old: FittedCards, schema: Schema, card: Card) -> FittedCards:
    """Count the rows of the new terms. A term that hasn't changed keeps its band."""
    before, rows = cast(ColumnCards, old.cards), job.every
    kept = {term.columns: term for term in before.cards[0].terms}

    def is_same(term: Term) -> bool:
        has_slots = term.columns in kept and all(
            _slots(schema, at) == _slots(old.schema, at) for at in term.columns
        )
        return has_slots and np.allclose(term.points, kept[term.columns].points, rtol=0, atol=SAME)

    card = Card(card.base, tuple(kept[t.columns] if is_same(t) else t for t in card.terms))
    cards = cards_for(schema, old.tree, [card])
    if before.observed is None:
        positions = cards.positions(schema.transform(rows.inputs, quiet=True))
        cards = replace(cards, cards=(recounted(card, positions, rows.stands_for),))
    return finished(job, FittedCards(schema, old.tree, cards), rows)


def _slots(schema: Schema, column: int) -> tuple[object, ...]:
    if not schema.columns:  # An array's knots never change.
        return ()
    scale = schema.columns[column].scale_of_slots
    return scale.knots, scale.named


def _check_constraints(job: Prepared, new: FittedCards) -> None:
    """A run says that its constraints hold, so a card that breaks one is refused."""
    cards, scales = cast(ColumnCards, new.cards), new.schema.scales
    signs = monotone_signs(new.schema, job.settings)
    for term in cards.cards[0].terms:
        if term.sides or not (sign := signs.get(term.columns[0])):
            continue
        scale = scales[term.columns[0]]
        steps = sign * cards.sides[0, job.positive] * np.diff(term.points[: len(scale.knots)])
        if (steps < -SAME).any():
            at = int(steps.argmin())
            flag, way = ("--increasing", "falls") if sign > 0 else ("--decreasing", "rises")
            raise InputError(
                f"{quoted(scale.name)} was trained with {flag}, but here its risk {way} from "
                f"{scale.knots[at]} to {scale.knots[at + 1]}. Mend that, or train without the flag."
            )


def _differences(old: FittedCards, new: FittedCards) -> Iterator[dict[str, Any]]:
    """Yield each line's points `before` and `after`, with None where it is new or has gone."""
    before, after = map(_points_by_line, (old, new))
    for key in {**before, **after}:
        was, now = before.get(key), after.get(key)
        if was is None or now is None or abs(was - now) > 2 * SAME * max(1, abs(was)):
            yield {"column": key[0], "range": key[1], "before": was, "after": now}


def _points_by_line(fitted: FittedCards) -> dict[tuple[str, str], float]:
    cards = cast(ColumnCards, fitted.cards)
    if cards.observed is not None:
        table = card_table(cards, fitted.schema)
        keys = zip(table["column"], table["range"], strict=True)
    else:
        table = cards.lines(fitted.schema).reindex(columns=["term", "value", "value_2", "points"])
        values = table[["value", "value_2"]].itertuples(index=False)
        spelled = (" × ".join(str(each) for each in pair if pd.notna(each)) for pair in values)
        keys = zip(table["term"], spelled, strict=True)
    return dict(zip(keys, table["points"].tolist(), strict=True))
