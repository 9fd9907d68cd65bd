"""Small tables whose truth is known."""

import numpy as np
from scipy.special import expit

from tfcvae._data.schema.axes import Axis, choose_knots, knot_count


def encode(columns):
    """Positions and axes for a dict of columns: floats are numbers, and integers categories."""
    axes, positions = [], []
    for name, values in columns.items():
        if values.dtype.kind == "f":
            knots = choose_knots(values, knot_count(len(values), len(columns)))
            axes.append(Axis(name, knots, len(knots) + int(np.isnan(values).any())))
            positions.append(axes[-1].locate(values))
        else:
            axes.append(Axis(name, np.empty(0), int(values.max()) + 1))
            positions.append(values)
    return np.stack(positions, axis=1).astype(np.float32), axes


def draw(rng, log_odds):
    return rng.random(len(log_odds)) < expit(log_odds)


def known_curves(seed, rows=4000):
    """Columns, labels, and each true term's points by its columns. Ten columns are noise."""
    rng = np.random.default_rng(seed)
    wave, step, left, right = rng.uniform(-2, 2, (4, rows))
    skewed, kind = rng.lognormal(size=rows), rng.integers(0, 5, rows)
    columns = {"wave": wave, "step": step, "skewed": skewed, "kind": kind, "a": left, "b": right}
    columns |= {f"noise{i}": rng.normal(size=rows) for i in range(7)}
    columns |= {f"noise{size}c": rng.integers(0, size, rows) for size in (2, 6, 30)}
    truth = {
        (0,): np.sin(2 * wave),
        (1,): 1.2 * (step > 0.5),
        (2,): 0.6 * np.log(skewed),
        (3,): np.array([-0.8, 0, 0.1, 0.9, -0.3])[kind],
        (4, 5): 0.6 * left * right,
    }
    truth = {term: points - points.mean() for term, points in truth.items()}
    return columns, draw(rng, sum(truth.values()) - 0.5), truth


def mixed(seed, rows=1500):
    """A number with missing cells that interacts with a category of 20, and one more number."""
    rng = np.random.default_rng(seed)
    size, kind, other = rng.lognormal(size=rows), rng.integers(0, 20, rows), rng.normal(size=rows)
    kind[rng.random(rows) < 0.6] %= 2
    is_missing = rng.random(rows) < 0.1
    log_odds = np.where(is_missing, 2, np.log(size) * np.where(kind == 0, 2, -1)) + other
    columns = {"size": np.where(is_missing, np.nan, size), "kind": kind, "other": other}
    return columns, draw(rng, log_odds)
