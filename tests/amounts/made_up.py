"""Small tables of amounts whose truth is known."""

import numpy as np
import pandas as pd


def inputs(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": random.uniform(20, 120, rows).round(1),
            "age": random.integers(0, 60, rows).astype(float),
            "area": random.choice(["north", "south", "<b>east"], rows),
            "noise": random.normal(size=rows).round(3),
        }
    )
    frame.loc[random.random(rows) < 0.05, "age"] = np.nan
    return frame, random


def log_factor(frame):
    return (
        0.02 * (frame["size"] - 70)
        - 0.015 * frame["age"].fillna(30)
        + 0.6 * (frame["area"] == "north")
    )


def table(loss, rows=900, seed=0):
    """The amount `y` suits the loss. Counts have the exposure `years`."""
    frame, random = inputs(rows, seed)
    mean = np.exp(log_factor(frame))
    if loss == "squared":  # The errors are far larger in the south, whatever the amount.
        errors = random.normal(size=rows) * np.where(frame["area"] == "south", 12, 2)
        return frame.assign(y=(50 * log_factor(frame) + errors).round(2))
    if loss == "poisson":
        years = random.uniform(0.2, 3, rows).round(2)
        return frame.assign(years=years, y=random.poisson(3 * mean * years))
    if loss == "gamma":
        return frame.assign(y=(random.gamma(25, 8000 * mean) + 1).round())
    return frame.assign(y=random.gamma(2 * random.poisson(mean), 300).round(2))


def options(loss):
    return {"label": "y", **({"exposure": "years"} if loss == "poisson" else {})}
