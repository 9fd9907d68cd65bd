"""Describe a split of a table or a text by the columns and words that differ most across it."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tfcvae._data import Column, NumberColumn, TextColumn
from tfcvae._explain.results import Contrast

BANDS_A_SIDE = 4
_COLUMNS, _WORDS_A_SIDE = 6, 6
# This keeps a word that two rows of a thousand have from seeming to differ by many deviations.
_LEAST_DEVIATION = 0.02
_STANDARD_ERRORS = 2.0
_WORTH_A_MENTION = 0.4  # A description leaves out effects below this share of the leading one.


def find_contrasts(
    columns: Sequence[Column],
    names: Sequence[str],
    numbers: Callable[[NumberColumn], np.ndarray],
    x: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
) -> tuple[Contrast, ...]:
    """Return the columns and words that differ most between the rows `left` and `right`.

    `names` are those of the places in `x`, and `numbers` gives a column in its own units. Each side
    lists its rows in order of their codes.
    """
    if not (len(left) and len(right)):
        return ()
    on_left, on_right = x[left], x[right]
    gap = on_right.mean(axis=0) - on_left.mean(axis=0)
    deviation = np.sqrt((on_left.var(axis=0) + on_right.var(axis=0)) / 2 + gap**2 / 4)
    effects = gap / (deviation + _LEAST_DEVIATION)
    ranking = effects.copy()
    for text in columns:
        if isinstance(text, TextColumn):  # Words that both sides use a lot, like "of", say little.
            words = slice(text.start, text.stop)
            use = on_left[:, words].mean(axis=0) + on_right[:, words].mean(axis=0)
            ranking[words] *= np.abs(gap[words]) / (use + 1e-12)
    bands = [*_bands(left), *_bands(right)]
    by_chance = _STANDARD_ERRORS * np.sqrt(1 / len(left) + 1 / len(right))
    found: list[Contrast] = []
    for position, column in sorted(_leading(columns, ranking), key=lambda at: -abs(effects[at[0]])):
        if isinstance(column, TextColumn):
            unit, values = "word", (x[:, position] > 0).astype(float)
        elif isinstance(column, NumberColumn) and position == column.start:
            unit, values = column.type, numbers(column).astype(float)
        else:
            unit, values = "share", x[:, position].astype(float)
        means = [_mean(values, rows) for rows in (left, right, *bands)]
        if means[0] != means[1] and (abs(effects[position]) > by_chance or not found):
            found.append(
                Contrast(
                    feature=names[position],
                    unit=unit,
                    left=means[0],
                    right=means[1],
                    effect=float(effects[position]),
                    bands=tuple(means[2:]),
                    position=int(position),
                )
            )
    return tuple(found)


def describe_side(contrasts: tuple[Contrast, ...], side: str, most: int = 2) -> str:
    """Say in a few words what rows on one side have that those on the other haven't."""
    words, phrases = [], []
    for contrast in contrasts:
        is_higher = (contrast.effect > 0) == (side == "right")
        if contrast.unit == "word":
            words += [f"“{contrast.feature}”"] * is_higher
        elif abs(contrast.effect) < _WORTH_A_MENTION * abs(contrasts[0].effect):
            continue
        elif contrast.unit == "share":
            phrases.append(f"{contrast.feature} {'more' if is_higher else 'less'} often")
        else:
            order = ("earlier", "later") if contrast.unit == "date" else ("lower", "higher")
            phrases.append(f"{order[is_higher]} {contrast.feature}")
    wording = [f"words like {', '.join(words[: most + 1])}"] * bool(words)
    words_lead = bool(contrasts) and contrasts[0].unit == "word"
    return ", ".join((wording + phrases if words_lead else phrases + wording)[:most])


def _bands(rows: np.ndarray) -> list[np.ndarray]:
    return [band if len(band) else rows[-1:] for band in np.array_split(rows, BANDS_A_SIDE)]


def _mean(values: np.ndarray, rows: np.ndarray) -> float:
    known = values[rows][~np.isnan(values[rows])]
    return float(known.mean() if len(known) else np.nanmean(values))


def _leading(columns: Sequence[Column], effects: np.ndarray) -> Iterator[tuple[int, Column]]:
    """Yield the tensor's best place for each leading column, and for each side's leading words."""
    best = []
    for column in columns:
        span = effects[column.start : column.blocks[-1].stop]
        if isinstance(column, TextColumn):
            order = np.argsort(span)
            ends = {*order[:_WORDS_A_SIDE], *order[-_WORDS_A_SIDE:]}
            yield from ((column.start + word, column) for word in sorted(ends) if span[word])
        elif span.any():
            best.append((column.start + int(np.abs(span).argmax()), column))
    yield from sorted(best, key=lambda at: -abs(effects[at[0]]))[:_COLUMNS]
