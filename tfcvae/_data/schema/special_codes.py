"""Find special codes: values such as −9 or 999 that stand for "no record", and measure nothing."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tfcvae._data.names import listed, meant, nearest, quoted
from tfcvae._data.options import EVERY_NUMBER, given_codes
from tfcvae._data.rows import column_type
from tfcvae._errors import InputError, notice

Codes = dict[str, tuple[float, ...]]

_MOST_INFERRED, _MOST_TOLD = 5, 8
_FEWEST_ROWS, _LEAST_SHARE = 5, 0.001
# These are the usual ways to write a code: 99, 998, 9997, 888 or 999.9.
_CODE_FORM = re.compile(r"9+[0-9](\.9+)?|77+|88+")
_FAR = 5  # Any frequent value is a code if it lies this many of the others' ranges beyond them.
_SPIKE = 10  # A spike has this many times the rows of any value near it.


def special_codes(frame: pd.DataFrame, given: Sequence[str]) -> Codes:
    """Return each column's codes. Those that `--special` doesn't give are inferred and told."""
    numbers = [name for name in frame if column_type(frame[name]) == "number"]
    stated = {_column_meant(name, numbers): codes for name, codes in given_codes(given).items()}
    if EVERY_NUMBER in stated:
        return {name: stated.get(name, stated[EVERY_NUMBER]) for name in numbers}
    found = {
        name: codes
        for name in numbers
        if name not in stated
        and (codes := infer_codes(frame[name].to_numpy(np.float64, na_value=np.nan)))
    }
    if found:
        _tell(found)
    return found | stated


def infer_codes(numbers: np.ndarray) -> tuple[float, ...]:
    """Return the few frequent values that stand apart from a column's others, in rising order."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    least, is_code = max(_FEWEST_ROWS, _LEAST_SHARE * counts.sum()), np.zeros(len(values), bool)
    # A code at one end can hide one at the other, so both ends are looked at twice.
    for rule in (*2 * (_above, _below), _negative, _nines):
        rest = np.flatnonzero(~is_code)
        if len(rest) > 2:
            is_code[rest[rule(values[rest], counts[rest], least)]] = True
    return tuple(values[is_code].tolist())


def _has_code_form(value: float) -> bool:
    return bool(_CODE_FORM.fullmatch(f"{abs(value):.15g}"))


def _above(values: np.ndarray, counts: np.ndarray, least: float) -> np.ndarray:
    """Mark the largest values, if a wide gap parts them from the others."""
    for first in range(max(len(values) - _MOST_INFERRED, 2), len(values)):
        own, others = values[first:], values[:first]
        gap, reach = own[0] - others[-1], np.ptp(others)
        if counts[first:].sum() < least:
            continue
        is_apart = gap > max(reach / 4, 5 * np.median(np.diff(others[-6:])))
        # A zero far from the other values is still an amount of nothing.
        is_far = gap > _FAR * reach and len(others) >= 10 and counts[first:].min() >= least
        if (is_apart and all(map(_has_code_form, own))) or (is_far and len(own) == 1 and own[0]):
            return np.arange(len(values)) >= first
    return np.zeros(len(values), bool)


def _below(values: np.ndarray, counts: np.ndarray, least: float) -> np.ndarray:
    """Mark the smallest values in the same way, if they are negative."""
    return _above(-values[::-1], counts[::-1], least)[::-1] & (values < 0)


def _negative(values: np.ndarray, counts: np.ndarray, least: float) -> np.ndarray:
    """Mark a few small, whole negative values, unless they carry on the others' scale."""
    is_negative = values < 0
    own, others, rows = values[is_negative], values[~is_negative], counts[is_negative]
    if not 0 < len(own) <= _MOST_INFERRED or len(others) < 2:
        return np.zeros(len(values), bool)
    are_codes = all(v.is_integer() and (v > -100 or _has_code_form(v)) for v in own.tolist())
    # The tail of a signed column has several rare values, where codes are mostly frequent.
    are_frequent = rows[rows >= least].sum() >= 0.9 * rows.sum()
    gap, steps, nearest_rows = others[0] - own[-1], np.diff(others[:4]), counts[~is_negative][:3]
    if len(others) < 3 * len(own):
        is_apart = gap > 3 * np.median(np.diff(others))
    elif np.isclose(gap, steps).any():
        # Next to a long scale, only a spike stands apart.
        is_apart = len(others) > 20 and rows.max() >= 3 * nearest_rows.max()
    else:
        # A short table skips some values of any scale, so its gaps prove little.
        is_apart = gap > 2 or rows.max() >= 3 * nearest_rows[1:].max()
    return is_negative & (are_codes and are_frequent and is_apart)


def _nines(values: np.ndarray, counts: np.ndarray, least: float) -> np.ndarray:
    """Mark a spike at 999, 9999 and so on among the other values, unless those are like prices."""
    found, ends_in_nine = np.zeros(len(values), bool), values % 10 == 9
    for at in np.flatnonzero((counts >= least) & (values >= 999) & ends_in_nine):
        is_near = np.abs(values - values[at]) <= values[at] / 100
        is_near[at] = False
        is_spike = counts[at] >= _SPIKE * counts[is_near].max(initial=1)
        like_prices = counts[ends_in_nine].sum() - counts[at] > 0.3 * (counts.sum() - counts[at])
        found[at] = is_spike and not like_prices and set(f"{values[at]:.0f}") == {"9"}
    return found


def _column_meant(name: str, numbers: Sequence[str]) -> str:
    if name == EVERY_NUMBER or (name := meant(name, numbers)) in numbers:
        return name
    hint = f" Did you mean {quoted(nearest(name, numbers))}?" if numbers else ""
    raise InputError(
        f"--special names {quoted(name)}, which is no column of numbers that the model reads.{hint}"
    )


def _tell(found: Codes) -> None:
    alike: dict[tuple[float, ...], list[str]] = {}
    for name, codes in found.items():
        alike.setdefault(codes, []).append(name)
    lines = [
        f"{', '.join(f'{code:.15g}' for code in codes)} in {listed(names)}"
        for codes, names in list(alike.items())[:_MOST_TOLD]
    ]
    more = ", and others" * (len(alike) > _MOST_TOLD)
    notice(
        f"These values stand apart from their columns' others, so they are read as special codes "
        f"and not as amounts: {'; '.join(lines)}{more}. To overrule that, give --special "
        "COL=CODES, or --special 'COL=' for none."
    )
