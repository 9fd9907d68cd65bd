"""A tree of scorecards as plain tables over raw columns, with no tensor in between."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tfcvae._data import CategoryColumn, Column, NumberColumn, Schema
from tfcvae._data.schema.axes import UNSEEN
from tfcvae._data.schema.scales import MISSING_SLOT, Scale
from tfcvae._model.amount_card import AmountCard
from tfcvae._model.cards.card import Side, Term, interpolate, interpolate_grid
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.prediction_intervals import PredictionIntervals
from tfcvae._model.trees.axis import Tree
from tfcvae._settings.score_scale import ScoreScale


@dataclass(frozen=True, eq=False)
class Input:
    """A raw column, with what an export needs to read its cells."""

    name: str
    type: str  # "number", "date" or "category"
    origin: float  # The model subtracts it from a number or from days, and rounds to float32.
    slots: tuple[tuple[str, ...], ...]  # of a category: each one's spellings, "" for missing
    labels: tuple[str, ...]  # what those slots are called
    form: Mapping[str, str]  # how the training file wrote the cells, such as their "unit"
    has_thousands_points: bool = False  # whether 1.234 can only be the file's spelling of 1234

    @property
    def slot_of(self) -> dict[str, int]:
        """The slot of each of a category's spellings."""
        return {name: slot for slot, spellings in enumerate(self.slots) for name in spellings}


@dataclass(frozen=True, eq=False)
class Edge:
    """A lookup's axis, whose last entry is for a missing number or an unseen category."""

    column: int
    knots: np.ndarray  # of a number, in its own units: an entry each
    groups: tuple[tuple[int, ...], ...]  # of a category: the slots that share each entry
    codes: Sequence[float] = ()  # of a number: an entry each, after the knots'
    is_stepped: bool = False  # whether a knot's points hold up to the next knot


@dataclass(frozen=True, eq=False)
class Lookup:
    """A term's table of points, which are linear or stepped between knots, and flat beyond."""

    name: str
    edges: tuple[Edge, ...]
    points: np.ndarray


@dataclass(frozen=True, eq=False)
class Sum:
    """A card. Its total is `base` plus the points of each lookup."""

    base: float
    lookups: tuple[Lookup, ...]
    needed: float  # Where the card is a split's, a row goes right if its total is above this.


@dataclass(frozen=True, eq=False)
class AmountRule:
    """How the first sum becomes an amount, and the second the width of its interval."""

    multiplies: bool  # whether the first sum is the amount's log
    intervals: PredictionIntervals
    exposure: int | None  # the input that multiplies the amount, which is the last


@dataclass(frozen=True, eq=False)
class Formula:
    """Three or more classes have a sum each, and the largest wins.

    Two classes share the sum of their one split. Release 0.2 gave every split a sum. An amount has
    no classes, and its rule says what its two sums are.
    """

    inputs: tuple[Input, ...]
    is_array: bool  # whether the inputs are the entries of one array, and not named columns
    sums: tuple[Sum, ...]
    classes: tuple[str, ...]
    is_by_class: bool  # whether sum `k` is that of class `k`, and not that of split `k`
    sides: np.ndarray  # (splits, classes): +1 where the class lies right, −1 left, 0 if not below
    leaf_labels: tuple[int, ...]  # the leaves' classes, in the order that breaks a tie
    amount: AmountRule | None = None
    scale: ScoreScale | None = None  # on which the one sum's points are whole

    @classmethod
    def of(cls, scorecards: ColumnCards, tree: Tree, schema: Schema) -> Self:
        columns = schema.columns or [None] * len(schema.scales)
        scales = tuple(map(_as_scored, schema.scales, columns))
        is_by_class = scorecards.comparison.is_by_class
        needed = {tree.dim[split]: tree.points_needed(split) for split in tree.splits}
        sums = []
        for index, card in enumerate(scorecards.cards):
            lookups = (_lookup(scorecards.name_of(term), term, scales) for term in card.terms)
            sums.append(
                Sum(card.base, tuple(lookups), 0.0 if is_by_class else needed.get(index, 0.0))
            )
        forms = (schema.options.forms.get(scale.name, {}) for scale in scales)
        return cls(
            inputs=tuple(map(_input, scales, columns, forms)),
            is_array=not schema.columns,
            sums=tuple(sums),
            classes=schema.classes,
            is_by_class=is_by_class,
            sides=scorecards.sides,
            leaf_labels=tuple(tree.label[tree.leaves].tolist()),
            scale=scorecards.scale,
        )

    @classmethod
    def of_amount(cls, model: AmountCard, schema: Schema) -> Self:
        plain, exposure = cls.of(model.with_spread, model.tree, schema), None
        if name := schema.options.exposure:
            own = Input(name, "number", 0.0, (), (), schema.options.forms.get(name, {}))
            plain, exposure = replace(plain, inputs=(*plain.inputs, own)), len(plain.inputs)
        return replace(plain, amount=AmountRule(model.multiplies, model.intervals, exposure))

    @property
    def exposure(self) -> int | None:
        return self.amount.exposure if self.amount else None

    @property
    def used(self) -> list[int]:
        """The inputs that earn points, and any exposure."""
        lookups = (lookup for each in self.sums for lookup in each.lookups)
        scored = sorted({edge.column for lookup in lookups for edge in lookup.edges})
        return scored if self.exposure is None else [*scored, self.exposure]


def _as_scored(scale: Scale, column: Column | None) -> Scale:
    """The model rounds the median that stands in for a missing number, as it does any number."""
    if not isinstance(column, NumberColumn) or column.has_missing or column.stepped:
        return scale
    median, knots = np.float32(column.median - column.origin), column.from_origin[1]
    position = float(np.interp(median, knots, np.arange(len(knots))))
    return replace(scale, named={**scale.named, MISSING_SLOT: position})


def _input(scale: Scale, column: Column | None, form: Mapping[str, str]) -> Input:
    if not isinstance(column, CategoryColumn):
        origin = column.origin if isinstance(column, NumberColumn) else 0.0
        return Input(scale.name, scale.type, origin, (), (), form, _has_points(scale, form))
    slots: list[list[str]] = [[] for _ in range(scale.axis.size)]
    for name, slot in column.lookup.items():
        slots[column.group_of[slot]].append(name)
    labels = {int(slot): name for name, slot in reversed(list(scale.named.items()))}
    named = (labels.get(slot, spellings[0]) for slot, spellings in enumerate(slots))
    return Input(scale.name, scale.type, 0.0, tuple(map(tuple, slots)), tuple(named), form)


def _has_points(scale: Scale, form: Mapping[str, str]) -> bool:
    """The training file had decimal commas, and values in the thousands with no third decimal."""
    knots = scale.axis.knots
    in_thousands = np.abs(knots).max(initial=0) >= 1000 and np.array_equal(knots.round(2), knots)
    return form.get("decimal") == "," and bool(in_thousands)


def _lookup(name: str, term: Term, scales: tuple[Scale, ...]) -> Lookup:
    pairs = zip(term.columns, term.sides or [None], strict=True)
    edges, places = zip(*(_edge(at, scales[at], side) for at, side in pairs), strict=True)
    if not term.sides:
        return Lookup(name, edges, interpolate(term.points, places[0]))
    down, across = np.meshgrid(*places, indexing="ij")
    return Lookup(name, edges, interpolate_grid(term.points, down, across))


def _edge(column: int, scale: Scale, side: Side | None) -> tuple[Edge, np.ndarray]:
    """Return the edge, and the position of each of its entries in the term's own table."""
    locate = side.locate if side else np.asarray
    if count := len(scale.knots):
        chosen = side.knots if side and len(side.knots) else np.arange(count)
        codes = scale.axis.size - len(scale.codes) + np.arange(len(scale.codes))
        positions = np.r_[chosen, codes, scale.named.get(MISSING_SLOT, UNSEEN)].astype(float)
        edge = Edge(column, scale.axis.knots[chosen], (), scale.codes, scale.axis.is_stepped)
        return edge, locate(positions)
    found = locate(np.arange(scale.axis.size, dtype=float))
    places = np.unique(found[found != UNSEEN])
    groups = tuple(tuple(np.flatnonzero(found == place).tolist()) for place in places)
    return Edge(column, np.empty(0), groups), np.r_[places, UNSEEN]
