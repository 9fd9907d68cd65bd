"""`explain`, `counterfactual` and `traverse` return these classes."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._explain.reasons.places import Places
from tfcvae._explain.reasons.regions import PhotoRegions, Region
from tfcvae._novelty.ranking import UNUSUAL

Cell = str | float | None  # as JSON holds it
Record = dict[str, Cell] | np.ndarray  # one input, as it is shown


def spell(value: Cell) -> str:
    """Spell a cell as people read it."""
    if value is None:
        return "(missing)"
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def brief(names: tuple[str, ...], room: int = 32) -> str:
    """List as many of the names as fit in about `room` letters."""
    shown = max(1, int((np.cumsum([len(name) + 2 for name in names]) <= room + 2).sum()))
    if len(names) <= shown + 1:
        return ", ".join(names)
    return f"{', '.join(names[:shown])} and {len(names) - shown} more"


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """A contrast says how a column, category or word differs between a split's two sides.

    It is measured on the training rows. `unit` is "number" or "date" for a mean, and "share" or
    "word" for the share of rows that have the category or the word. `bands` follows it through the
    rows, in order of their codes.
    """

    feature: str
    unit: str
    left: float
    right: float
    effect: float  # right less left, in standard deviations
    bands: tuple[float, ...]
    position: int  # its index in the model's input

    def spell(self, value: float) -> str:
        if self.unit == "date":
            return str(np.datetime64(round(value), "D"))
        if self.unit == "number":
            # These digits are enough to tell the two sides apart, even for years or latitudes.
            digits = 1 - int(np.floor(np.log10(abs(self.right - self.left) or 1)))
            return f"{value:.{max(digits, 0)}f}" if -9 < digits < 9 else f"{value:.3g}"
        return f"{value:.0%}"

    def __str__(self) -> str:
        return f"{self.feature}: {self.spell(self.left)} | {self.spell(self.right)}"


@dataclass(frozen=True, kw_only=True)
class Step:
    """A step is one split on an input's path.

    `side` is "left" where `value <= threshold`, and otherwise "right".
    """

    node: int
    dim: int
    value: float
    threshold: float
    side: str
    margin: float  # the distance from the threshold
    sigmas: float  # that distance, in standard deviations of the input's own code
    toward: tuple[str, ...]  # the classes or kinds on the side taken
    away: tuple[str, ...]
    meaning: str  # for tables and text: what sets the side taken apart
    points: float | None = None  # a scorecard's total: the log odds of the right side
    # the total needed to go right, which is 0 unless there is a cut-off
    points_needed: float | None = None


@dataclass(frozen=True, kw_only=True)
class Reason:
    """A reason is a column and its value, a word and its count, or an image's region or part.

    `weight` is how much the predicted class's log odds owe to it; below 0 it speaks against.
    `without` is that class's probability once it is reset, which isn't measured for images.
    """

    feature: str
    value: Cell
    weight: float
    without: float | None
    # This is "column", "word", "region", "part", "place", the "lack" of a part or class, or a
    # "statement", which is its wording alone.
    kind: str
    wording: str | None = None  # what `edit --name` calls the feature

    def __str__(self) -> str:
        return _wording(self.wording or self.feature, self.value, self.kind)


def _wording(feature: str, value: Cell, kind: str) -> str:
    if kind == "lack":
        return f"lack of {feature}"
    if kind == "place":
        return f"{feature} at {value}"
    return f"{feature} = {spell(value)}" if kind == "column" else feature


@dataclass(frozen=True, kw_only=True, eq=False)
class Reasons:
    """This holds `Reason`'s fields as (rows, ranks) arrays. A rank with no reason weighs NaN."""

    feature: np.ndarray
    value: np.ndarray
    weight: np.ndarray
    without: np.ndarray
    kind: np.ndarray
    heat_maps: np.ndarray | None = None  # the maps that an image's reasons sum up
    photo_regions: tuple[PhotoRegions, ...] | None = None  # where each photo's parts were seen
    places: tuple[Places, ...] | None = None  # where each image's evidence maps found points
    rather_than: np.ndarray | None = None  # (rows,): the class that the reasons weigh against
    # These stand in place of the schema's wordings, with None where a feature has its own name.
    wording: np.ndarray | None = None

    def of_row(self, row: int, wordings: Iterable[Sequence[str]] = ()) -> tuple[Reason, ...]:
        """Return one row's reasons. `wordings` are the names that a schema gives to terms."""
        given: dict[str, Any] = {term: text for term, text in wordings}  # noqa: C416
        held = [each.name for each in fields(Reason) if getattr(self, each.name) is not None]
        found = (
            {name: getattr(self, name).item(row, rank) for name in held}
            for rank in np.flatnonzero(~np.isnan(self.weight[row]))
        )
        return tuple(Reason(**{"wording": given.get(each["feature"]), **each}) for each in found)

    def wordings(self, wordings: Iterable[Sequence[str]] = ()) -> np.ndarray:
        """Return `str` of each reason, or None where there is none, (rows, ranks)."""
        called = self.feature.astype(object)
        if self.wording is None:
            for term, text in wordings:
                called[self.feature == term] = text
        else:
            called = np.where(self.wording.astype(bool), self.wording, called)
        spelled = np.frompyfunc(_wording, 3, 1)(called, self.value, self.kind)
        return np.where(np.isnan(self.weight), np.array(None), spelled)


@dataclass(frozen=True, kw_only=True)
class Change:
    """A change holds one cell, before and after. In a text, `removed` and `added` name words."""

    column: str
    before: Cell
    after: Cell
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    follows: bool = False  # It is made only so that the row stays possible.
    wording: str | None = None  # what `edit --name` calls the column

    def __str__(self) -> str:
        edits = {"remove": self.removed, "add": self.added}
        words = "; ".join(f"{verb} {', '.join(each)}" for verb, each in edits.items() if each)
        values = f"{spell(self.before)} → {spell(self.after)}"
        return f"{self.wording or self.column}: {words or values}"

    def to_json(self) -> dict[str, object]:
        cell: dict[str, object] = {"column": self.column, "from": self.before, "to": self.after}
        cell |= {"follows": True} if self.follows else {}
        cell |= {"wording": self.wording} if self.wording else {}
        words = {"removed": list(self.removed), "added": list(self.added)}
        return cell | words if self.removed or self.added else cell


@dataclass(frozen=True, kw_only=True)
class SimilarText:
    """This is the training text of a counterfactual's class that is most like the input."""

    id: str
    text: str
    cosine: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Counterfactual:
    """A counterfactual is a small change of an input that should give it the class `target`.

    `verified` says that `input`, just as it is, gets `target`.

    `input` is an 8-bit image, an array, or a dict of a table's cells. Where none was found it is
    None. `distance` is an image's L2 distance from the original, with pixels from 0 to 1.

    Where the run knows what ties its columns together, `plausible` says that a change was found
    that keeps to those ties, and `novelty` is the changed row's.
    """

    target: str
    verified: bool = False
    changes: tuple[Change, ...] = ()
    confidence: float | None = None
    distance: float | None = None
    similar: SimilarText | None = None
    plausible: bool | None = None
    novelty: float | None = None
    score: int | None = None  # the changed row's, on a card with a scale
    # These change other columns, and are found only if they were asked for.
    alternatives: tuple["Counterfactual", ...] = ()
    input: Any = field(default=None, repr=False)
    not_offered: str = field(default="", repr=False)  # the reason, where none was looked for
    withheld: str = field(default="", repr=False)  # the reason, where a redrawing isn't shown
    # This is the judge's verdict on the first redrawing, which was found without it.
    is_accepted: bool | None = field(default=None, repr=False)

    def to_json(self) -> dict[str, object]:
        plain = {key: getattr(self, key) for key in ("target", "verified", "confidence")}
        plain["changes"] = [change.to_json() for change in self.changes]
        if self.score is not None:
            plain["score"] = self.score
        if self.not_offered:
            plain["not_offered"] = self.not_offered
        if self.withheld:
            plain["withheld"] = self.withheld
        if self.similar:
            plain["similar"] = asdict(self.similar)
        if self.plausible is not None:
            plain |= {"plausible": self.plausible, "novelty": self.novelty}
        if self.distance is None:
            return plain
        return {**plain, "distance": self.distance, "image": self.input.tolist()}


@dataclass(frozen=True, kw_only=True, eq=False)
class Explanation:
    """This explains one prediction. An image's `heat_map` shares its log odds among the pixels."""

    id: str
    label: str | None
    prediction: str
    confidence: float
    probabilities: dict[str, float] = field(repr=False)
    novelty: float | None
    leaf: int
    leaf_name: str
    path: tuple[Step, ...]
    reasons: tuple[Reason, ...]
    counterfactual: Counterfactual | None
    input: Any = field(repr=False)
    heat_map: np.ndarray | None = field(repr=False)
    photo_regions: PhotoRegions | None = field(default=None, repr=False)
    places: Places | None = field(default=None, repr=False)
    rather_than: str | None = None  # the runner-up, where the reasons are points against it
    unusual_column: str | None = None  # the column of an unusual row that fits the others least
    alternatives: tuple[Counterfactual, ...] | None = None  # None unless they were asked for
    score: int | None = None  # on a card with a scale

    @property
    def regions(self) -> tuple[Region, ...]:
        """Return where a photo's parts or evidence maps speak for its class, strongest first."""
        return found.regions if (found := self.photo_regions or self.places) else ()

    @property
    def is_unusual(self) -> bool:
        return self.novelty is not None and self.novelty > UNUSUAL

    def to_json(self) -> dict[str, object]:
        plain = ("id", "label", "prediction", "confidence", "probabilities", "novelty", "leaf")
        others = self.alternatives
        return {
            **{key: getattr(self, key) for key in plain},
            **({} if self.score is None else {"score": self.score}),
            "leaf_name": self.leaf_name,
            "unusual_column": self.unusual_column,
            "path": [asdict(step) | self._cells_at(step) for step in self.path],
            "reasons": [asdict(reason) for reason in self.reasons],
            **({} if self.rather_than is None else {"rather_than": self.rather_than}),
            **self._where(),
            "counterfactual": self.counterfactual and self.counterfactual.to_json(),
            **({} if others is None else {"alternatives": [each.to_json() for each in others]}),
        }

    def _cells_at(self, step: Step) -> dict[str, object]:
        return {"cells": self.places.at_splits[step.node].tolist()} if self.places else {}

    def _where(self) -> dict[str, object]:
        regions: dict[str, object] = {"regions": [each.to_json() for each in self.regions]}
        if self.places is None or self.heat_map is None:
            return regions if self.photo_regions else {}
        weak = self.places.too_weak
        return regions | {"too_weak": weak and weak.to_json(), "heat_map": self.heat_map.tolist()}


@dataclass(frozen=True, kw_only=True, eq=False)
class Traversal:
    """A traversal is what the decoder makes of a code that crosses one split, from left to right.

    `frames` has an entry for each of `values`: images from 0 to 1, arrays in their own units, a
    DataFrame's rows, or a backbone's features. A tree of cards has no decoder, so it has None.
    `contrasts` says what differs between real rows on the two sides. Where the decoder redraws a
    real image, that is the frame at one end, and `values` are the model's own for each frame.
    """

    split: int
    dim: int
    threshold: float
    left: tuple[str, ...]
    right: tuple[str, ...]
    values: np.ndarray
    frames: np.ndarray | pd.DataFrame | None = field(repr=False)
    contrasts: tuple[Contrast, ...]
