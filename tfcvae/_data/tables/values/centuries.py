"""Choose the hundred years in which a two-digit year lies. Their latest year names that window."""

import datetime

import numpy as np

# Releases up to 0.2 used the window of POSIX, and their runs keep it.
POSIX_LATEST_YEAR = 2068
# A run expects dates up to this many years after those that it was trained on.
_YEARS_AHEAD = 10
# A gap this long among a column's years suggests that its true window starts there.
_LONG_GAP = 30


def this_year() -> int:
    return datetime.date.today().year


def years_of(moments: np.ndarray) -> np.ndarray:
    """Return the distinct years of some dates, in order."""
    return np.unique(moments[~np.isnat(moments)].astype("datetime64[Y]")).astype(int) + 1970


def window_for_new_rows(years: np.ndarray, latest: int) -> int:
    """Return the latest year for a column whose training dates have these `years`.

    It moves beyond `latest` for a column of recent dates, since next year's rows are not a century
    old. It never leaves the oldest training date behind.
    """
    if not len(years):
        return latest
    return max(latest, int(min(years[-1] + _YEARS_AHEAD, years[0] + 99)))


def is_torn(years: np.ndarray, latest: int) -> bool:
    """Return whether the window's end cuts through a run of years, such as 25, 26, 27 and 28."""
    at_both_ends = years[0] + 100 - years[-1] <= 2 and years[-1] >= latest - 1
    return bool(at_both_ends and np.diff(years).max() >= _LONG_GAP)
