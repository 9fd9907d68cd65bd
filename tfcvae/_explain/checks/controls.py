"""Make the changes that check a table's or a text's explanations, each beside a fair control.

A control changes as many features of the same sort: columns that the model uses, and words of like
frequency. `x` is as `Features` has it, and what is returned is as the model takes it.
"""

from collections.abc import Sequence

import numpy as np

from tfcvae._explain.features import Features
from tfcvae._explain.results import Contrast, Counterfactual

_SCREENED_ROWS, _MOST_GROUPS, _CELLS = 24, 64, 2**23
_LEAST_USE = 0.1  # A column counts as used if its effect is this share of the columns' mean.
_ALIKE = 10  # A word's control is one of this many words that are nearest in frequency.
# A text's words are cut into bands of like frequency, with at least `_BAND` words in each.
_BAND, _MOST_BANDS = 4, 8


def used_columns(features: Features, x: np.ndarray) -> np.ndarray:
    """Return the columns with points, or whose shuffling moves a network's tested dimensions."""
    columns, predictor = np.flatnonzero(~features.is_word), features.predictor
    if cards := predictor.scorecards:
        use = dict(zip(cards.names, cards.importances.sum(axis=0), strict=True))
        return columns[[use[name] > 0 for name in features.names[columns]]]
    x, count = x[: min(_SCREENED_ROWS, _CELLS // (_MOST_GROUPS * x.shape[1]))], len(columns)
    if len(x) < 2 or count < 2:
        return columns
    groups = np.full(len(features.starts), -1)
    groups[columns] = np.arange(count) % _MOST_GROUPS
    is_shuffled = groups[features.owners] == np.arange(groups.max() + 2)[:, None, None]
    tried = np.where(is_shuffled, np.roll(x, 1, axis=0), x).reshape(-1, x.shape[1])
    values = predictor.decide(features.normalised(tried)).values
    codes = values[:, predictor.tree.dims_used].reshape(len(is_shuffled), -1)
    moves = np.abs(codes[:-1] - codes[-1]).sum(axis=1)  # The last is shuffled nowhere.
    return columns[moves[groups[columns]] >= _LEAST_USE * moves.mean()]


def reset_reasons(
    features: Features, x: np.ndarray, reasons: Sequence[Sequence[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Reset each row's reasons, and as a control as many other features.

    The result is the rows that have a control, and their tensor three times: as it is, without the
    reasons, and without the others.

    Reasons take at most half of each band of like features, and the control as many of the rest.
    So reasons that are drawn at random, or by frequency alone, do no better than their control.
    """
    random, used = np.random.default_rng(0), used_columns(features, x)
    if len(used) < 2:
        used = np.flatnonzero(~features.is_word)
    top, control, kept = x.copy(), x.copy(), set()
    for i, ranked in enumerate(reasons):
        words = np.flatnonzero(features.is_word & features.held_by(x[i]))
        words = words[np.argsort(features.idf[words], kind="stable")]
        for band in (used, *np.array_split(words, np.clip(len(words) // _BAND, 1, _MOST_BANDS))):
            if chosen := [feature for feature in ranked if feature in band][: len(band) // 2]:
                others = random.permutation(np.setdiff1d(band, chosen))[: len(chosen)]
                _reset(features, top[i], chosen, random)
                _reset(features, control[i], others.tolist(), random)
                kept.add(i)
    rows = np.array(sorted(kept), int)
    return rows, features.normalised(np.r_[x[rows], top[rows], control[rows]])


def swapped(
    features: Features,
    contrasts: tuple[Contrast, ...],
    own: np.ndarray,
    donors: np.ndarray,
    goes_left: np.ndarray,
    used: np.ndarray,
) -> np.ndarray:
    """Return the rows with the other side's listed features, and then their controls if any."""
    random, moved, control = np.random.default_rng(0), own.copy(), own.copy()
    shown = features.owners[[contrast.position for contrast in contrasts]]
    columns = shown[~features.is_word[shown]]
    for feature in columns:
        moved[:, features.span(feature)] = donors[:, features.span(feature)]
    others = np.setdiff1d(np.flatnonzero(~features.is_word), columns)
    is_idle = ~np.isin(others, used)
    for row, donor in zip(control, donors, strict=True):
        for feature in others[np.argsort(is_idle + random.random(len(others)))[: len(columns)]]:
            row[features.span(feature)] = donor[features.span(feature)]
    spare = np.setdiff1d(np.flatnonzero(features.is_word), shown)
    for feature, contrast in zip(shown, contrasts, strict=True):
        if features.is_word[feature]:
            gains = goes_left == (contrast.effect > 0)
            moved[:, contrast.position] = gains * features.idf[feature]
            if len(spare):
                words = random.choice(_nearest(features, feature, spare)[:_ALIKE], len(own))
                control[np.arange(len(own)), features.starts[words]] = gains * features.idf[words]
    return features.normalised(np.r_[moved, control] if len(others) >= len(columns) else moved)


def changed_at_random(
    features: Features, x: np.ndarray, found: Sequence[Counterfactual]
) -> np.ndarray:
    """Change as many of each row's features at random as its counterfactual changes."""
    random, used, x = np.random.default_rng(0), used_columns(features, x), x.copy()
    words = np.flatnonzero(features.is_word)
    for row, each in zip(x, found, strict=True):
        count = sum(not (change.removed or change.added) for change in each.changes)
        _reset(features, row, random.permutation(used)[:count].tolist(), random)
        is_held = features.held_by(row)[words]
        for way, pool in (("removed", words[is_held]), ("added", words[~is_held])):
            named = [
                (change.column, word) for change in each.changes for word in getattr(change, way)
            ]
            own = [features.words[key] for key in named if key in features.words]
            others = _like(features, own, np.setdiff1d(pool, own), random)
            row[features.starts[others]] = features.idf[others] * (way == "added")
    return features.normalised(x)


def _like(
    features: Features, chosen: Sequence[int], pool: np.ndarray, random: np.random.Generator
) -> list[int]:
    """Pick for each word another of like frequency from `pool`, while there are any left."""
    others = []
    for feature in chosen[: len(pool)]:
        others.append(int(_nearest(features, feature, random.permutation(pool))[0]))
        pool = pool[pool != others[-1]]
    return others


def _nearest(features: Features, feature: int, pool: np.ndarray) -> np.ndarray:
    """Sort the words of `pool` by how near their frequency is to the feature's."""
    return pool[np.argsort(np.abs(features.idf[pool] - features.idf[feature]), kind="stable")]


def _reset(
    features: Features, row: np.ndarray, chosen: Sequence[int], random: np.random.Generator
) -> None:
    for feature in chosen:
        options = features.resets(feature)
        row[features.span(feature)] = random.choice(options.encoded, p=options.weights)
