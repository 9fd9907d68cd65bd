"""The slider's stops, and the held-out rows from which the page estimates what gets through."""

from typing import Any

import numpy as np
import pandas as pd

from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._validate.intervals import quantile, units_of

STOPS = 100


def first_stops(margins: np.ndarray, queued: np.ndarray) -> np.ndarray:
    """Give the first stop of the slider at which each of `margins` counts as unsure.

    Stop k takes the k% of the `queued` margins that are least. Stop 0 takes no row, and the last
    takes any. So a stop is a rule on the margin, which applies to held-out rows as it stands.
    """
    bounds = np.quantile(queued, np.arange(1, STOPS) / STOPS)
    return 1 + np.searchsorted(bounds, margins)


def tallies(held: pd.DataFrame, stops: np.ndarray, *, is_amount: bool) -> dict[str, Any]:
    """Sum the held-out rows that every setting treats alike, so that the page stays small.

    A row's cost is its weight if its class is wrong, or for an amount its weighted absolute error.
    """
    errors = held["answer"] - held["label"]
    cost = (held["weight"] * (errors.abs() if is_amount else errors != 0)).to_numpy()
    is_wrong, unit = cost > 0, np.full(len(held), -1)
    groups = held["group"].where(held["group"] >= 0).to_numpy()
    if (units := units_of(groups[is_wrong])) is not None:
        unit[is_wrong] = units
    keys = {
        "answer": 0 if is_amount else held["answer"],
        "isUnusual": held.get("novelty", 0) > UNUSUAL,
        "stop": stops,
        "unit": unit,
    }
    sums = {"weight": held["weight"], "cost": cost, "squares": cost**2}
    table = pd.DataFrame(keys | sums).groupby(list(keys), as_index=False).sum()
    return {
        "rows": len(held),
        "mistakes": int(is_wrong.sum()),
        "knowsUnusual": "novelty" in held,
        "quantile": quantile(units),
        "tallies": table.to_dict("records"),
    }
