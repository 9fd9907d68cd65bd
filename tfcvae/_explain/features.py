"""View a row of a table, a text or an array as features that can be changed one at a time.

A feature is a column, a word or an array's entry. Searches try thousands of changes, so they work
on the tensor, where changes to different features simply add up. For that, `x` here holds a text's
weights before they are normalised.
"""

import itertools
import math
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tfcvae._data import CategoryColumn, Column, DateColumn, NumberColumn, Rows, TextColumn
from tfcvae._data.names import canonical_names
from tfcvae._data.text.words import tokenize
from tfcvae._explain.reference import Reference
from tfcvae._explain.results import Cell, spell
from tfcvae._model.predictor import Predictor
from tfcvae._novelty.ties.ties import Ties

_CATEGORIES = 40
_STOPS = 16  # Close choices cut the way from one usual number to the next into so many pieces.


@dataclass(frozen=True)
class Options:
    """These are the values that one feature may take. `weights` are shares of training rows."""

    values: Sequence[Cell]
    encoded: np.ndarray  # (values, the feature's width)
    weights: np.ndarray
    numbers: np.ndarray  # the values again, or NaN where they are no numbers or dates


class Features:
    """The arrays have an entry a feature, but `owners` gives the feature of each place in `x`."""

    def __init__(
        self,
        predictor: Predictor,
        reference: Reference,
        columns: Sequence[Column],
        place_names: Sequence[str],
    ) -> None:
        self.predictor, self.reference = predictor, reference
        self.texts = [column for column in columns if isinstance(column, TextColumn)]
        # A word's weight is the one it has where it occurs once. Any other column is one feature,
        # with the weight 0.
        weights = [column.idf if isinstance(column, TextColumn) else (0.0,) for column in columns]
        each = [(c, i) for c, own in zip(columns, weights, strict=True) for i in range(len(own))]
        self.columns = [column for column, _ in each]
        self.starts = np.array([column.start + word for column, word in each])
        self.stops = np.r_[self.starts[1:], len(place_names)]
        self.owners = np.repeat(np.arange(len(each)), self.stops - self.starts)
        self.names = np.array(place_names, object)[self.starts]
        self.idf = np.concatenate(weights)
        self.is_word = self.idf > 0
        self.names[~self.is_word] = [c.name for c in columns if not isinstance(c, TextColumn)]
        self.places = np.cumsum(~self.is_word) - 1  # a column's index in the reference and the ties
        self._options: dict[tuple[int, Callable], Options] = {}

    @cached_property
    def named(self) -> dict[str, int]:
        return {name: feature for feature, name in enumerate(self.names)}

    @cached_property
    def words(self) -> dict[tuple[str, str], int]:
        """Map each pair of a column's name and a word to its feature."""
        return {
            (text.name, word): int(self.owners[text.start + at])
            for text in self.texts
            for at, word in enumerate(text.vocabulary)
        }

    @property
    def ties(self) -> Ties | None:
        return self.reference.novelty.ties if self.reference.novelty else None

    def span(self, feature: int) -> slice:
        return slice(self.starts[feature], self.stops[feature])

    def held_by(self, x: np.ndarray) -> np.ndarray:
        """Say whether a row has each feature: it has every column, and its own words."""
        return ~self.is_word | (x[..., self.starts] != 0)

    def unnormalised(self, rows: Rows, tensor: np.ndarray) -> np.ndarray:
        x = tensor.copy() if self.texts else tensor
        for column in self.texts:
            counts = column.counts(rows.inputs[column.name]).tocoo()
            weights = (1 + np.log(counts.data)) * column.idf_array[counts.col]
            x[counts.row, column.start + counts.col] = weights
        return x

    def normalised(self, x: np.ndarray) -> np.ndarray:
        """Return `x` as the model takes it, with each text's weights at unit length."""
        x = x.copy() if self.texts else x
        for column in self.texts:
            weights = x[:, column.start : column.start + len(column.idf)]
            weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-3)
        return x

    def log_odds(self, x: np.ndarray, labels: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        return self.predictor.log_odds(self.normalised(x), labels)

    def resets(self, feature: int) -> Options:
        """Return the values that the feature has in other rows. A word is reset by its absence."""
        if self.is_word[feature]:
            return Options([0], np.zeros((1, 1), np.float32), np.ones(1), np.full(1, np.nan))
        return self._cached(feature, self._typical)

    def choices(self, feature: int) -> Options:
        """Return the values that a counterfactual may give a column: ones that training saw.

        They are in order, and none is a special code. A number in steps also has the values on
        either side of each cut. One that other columns determine has finer values, which weigh 0.
        """
        return self._cached(feature, self._choices)

    def close_choices(self, feature: int) -> Options:
        """Return the `choices`, with round numbers between them, which weigh 0 too."""
        return self._cached(feature, self._close_choices)

    def _cached(
        self, feature: int, listed: Callable[[Column, int], tuple[np.ndarray, np.ndarray]]
    ) -> Options:
        if (feature, listed) not in self._options:
            column = self.columns[feature]
            stored, counts = listed(column, self.places[feature])
            values = [_plain(column, number) for number in stored]
            if listed != self._typical:
                values = [_as_spelled(value, stored[0], stored[-1]) for value in values]
            series, numbers = as_series(column, values), np.full(len(values), np.nan)
            if isinstance(column, NumberColumn):
                numbers = column.numbers(series)
            shares = counts / max(counts.sum(), 1)
            self._options[feature, listed] = Options(values, column.encode(series), shares, numbers)
        return self._options[feature, listed]

    def _typical(self, _: Column, place: int) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.reference.typical[:, place], return_counts=True)

    def _choices(self, column: Column, place: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a category's slots or a number's values, and their weights."""
        if isinstance(column, CategoryColumn):
            slots = np.argsort(column.counts)[::-1][:_CATEGORIES]
            return slots, np.array(column.counts)[slots]
        assert isinstance(column, NumberColumn)
        coarse = self.reference.choices[:, place]
        if column.stepped:
            coarse = np.r_[coarse, _beside_cuts(column, coarse[~np.isnan(coarse)])]
        return _merged(column, coarse, self.reference.finer_of(place))

    def _close_choices(self, column: Column, place: int) -> tuple[np.ndarray, np.ndarray]:
        numbers, weights = self._choices(column, place)
        if not isinstance(column, NumberColumn):
            return numbers, weights
        usual, stops = numbers[weights > 0], [numbers]
        for low, high in itertools.pairwise(usual.tolist()):
            digits = -int(np.floor(np.log10((high - low) / _STOPS)))
            own = np.linspace(low, high, _STOPS + 1)[1:-1]
            stops.append(own.round(min(digits, 0) if column.integer else digits))
        return _merged(column, usual, np.concatenate(stops))


def _merged(
    column: NumberColumn, usual: np.ndarray, finer: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct measurements among both, with the weight 1 for a usual one."""
    numbers = np.unique(np.r_[usual, finer.astype(usual.dtype)])
    numbers = numbers[~np.isnan(numbers) & (column.code_of(numbers) < 0)]
    return numbers, np.isin(numbers, usual).astype(int)


def _beside_cuts(column: NumberColumn, seen: np.ndarray) -> np.ndarray:
    """Return each bin's nearest values to its neighbours, in the unit in which `seen` are given."""
    cuts = np.array(column.edges[1:])
    if not len(cuts) or not np.ptp(seen):
        return np.zeros(0)
    # Six digits survive both float32 and printing.
    digits = 5 - int(np.floor(np.log10(np.abs(cuts).max() or np.ptp(seen))))
    digits = min(digits, 0) if column.integer else digits
    whole = np.round(seen * 10.0**digits)
    unit = math.gcd(*map(int, whole - whole[0])) or 1
    above = whole[0] + unit * np.ceil(((cuts * 10.0**digits).round(3) - whole[0]) / unit)
    return (np.r_[above - unit, above] / 10.0**digits).round(digits).clip(column.min, column.max)


def as_cells(column: Column, values: pd.Series) -> np.ndarray:
    """Return a column as it is shown, which is an array of objects that JSON can hold."""
    if isinstance(column, NumberColumn):
        numbers, places = np.unique(column.numbers(values), return_inverse=True)
        return np.array([_plain(column, number) for number in numbers], object)[places]
    if isinstance(column, CategoryColumn):
        return canonical_names(values)
    return values.fillna("").to_numpy(object)


def as_series(column: Column, values: Sequence[Cell]) -> pd.Series:
    """Turn cells back into a column, which undoes `as_cells`."""
    if isinstance(column, DateColumn):
        return pd.Series(np.array(values, "datetime64[s]"))
    return pd.Series(values, dtype=float if isinstance(column, NumberColumn) else object)


def reworded(text: str, removed: Iterable[str], added: Iterable[str]) -> str:
    """Return `text` without any occurrence of the `removed` words, and with `added` at its end."""
    letters = unicodedata.normalize("NFC", text)
    runs = itertools.groupby(letters, lambda letter: unicodedata.category(letter)[0] in "LMN")
    pieces, unwanted = ["".join(run) for _, run in runs], set(removed)
    words = tokenize(pieces).to_pylist()
    kept = "".join(p for p, found in zip(pieces, words, strict=True) if unwanted.isdisjoint(found))
    return " ".join([kept, *added]).strip()


def _plain(column: Column, number: float) -> Cell:
    """Return the cell for a number, or for a category's slot."""
    if isinstance(column, CategoryColumn):
        names: Mapping[int, str] = dict(enumerate((*column.categories, *column.rare[:1])))
        return names.get(int(number))
    if np.isnan(number):
        return None
    if isinstance(column, DateColumn):
        moment = str(np.datetime64(round(number * 86_400), "s"))
        return moment.removesuffix("T00:00:00").replace("T", " ")
    number = float(str(number))  # This keeps float32's 0.1 from becoming 0.10000000149.
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _as_spelled(value: Cell, least: float, most: float) -> Cell:
    """Keep only the digits that are printed, unless rounding would leave the range seen."""
    if not isinstance(value, float):
        return value
    rounded = float(spell(value))
    return rounded if least <= rounded <= most else value
