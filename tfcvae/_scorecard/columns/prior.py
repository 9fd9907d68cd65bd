"""The prior on a term's points is Gaussian, with covariance C = ∑ τₖKₖ.

Each kernel Kₖ allows one shape of curve, and its variance τₖ says how much of it. `rows` is always
the number of training rows at each slot, (slots,). A number's first `knots` slots are its knots,
and u is a knot's place among them, from 0 to 1.
"""

import numpy as np

MIX = np.array([1.0, 0.3, 0.05, 1.0])
"""The τₖ start in these proportions, for the smooth, Brownian, identity and missing kernels.

A pair has the local kernel in the fourth place.
"""
_LOCAL_REACH = 0.16

_USUAL_TAU, _USUAL_WEIGHT = 0.03, 0.3
_LARGEST_TAU = 30.0  # Separable classes would raise τ without end.
# Without this floor, a column that is nearly constant could give its few other rows any points.
_LEAST_VARIANCE = 0.05


def places(rows: np.ndarray) -> np.ndarray:
    """Return each knot's place u: the mean of its rank and its share of rows below, from 0 to 1.

    Knots beyond the split's rows take the place of the last that has any, so curves end flat.
    """
    used = rows > 0
    if used.sum() < 2:
        return np.zeros(len(rows))
    mass = used / used.sum() + rows / rows.sum()
    middle = np.cumsum(mass) - mass / 2
    first, last = middle[used][[0, -1]]
    return np.clip((middle - first) / (last - first), 0, 1)


def smooth_kernel(u: np.ndarray) -> np.ndarray:
    """Return the kernel that allows a trend, (knots, knots)."""
    return 4 * np.outer(u, u) + np.exp(-(np.subtract.outer(u, u) ** 2) / 0.18) / 4


def brownian_kernel(u: np.ndarray) -> np.ndarray:
    """Return the kernel that allows steps, (knots, knots)."""
    return np.minimum.outer(u, u)


def local_kernel(u: np.ndarray) -> np.ndarray:
    """Return the kernel that allows smooth bumps and ridges in a pair, (knots, knots)."""
    return np.exp(-(np.subtract.outer(u, u) ** 2) / (2 * _LOCAL_REACH**2))


def centred(kernels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Centre each kernel K, so that the points average 0 over the rows.

    The result is (I − 1sᵀ) K (I − s1ᵀ), where s is each slot's share of the rows.
    """
    shares = rows / max(rows.sum(), 1)
    means = kernels @ shares
    return kernels - means[:, :, None] - means[:, None, :] + (means @ shares)[:, None, None]


def standardised(kernels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Centre each kernel, and scale it so that a row's points have variance 1."""
    kernels = centred(kernels, rows)
    variance = np.einsum("kss,s->k", kernels, rows / max(rows.sum(), 1))
    return kernels / np.maximum(variance, _LEAST_VARIANCE)[:, None, None]


def column_kernels(rows: np.ndarray, knots: int) -> np.ndarray:
    """Return a column's kernels, (k, slots, slots).

    A category has one. A number has three, and a fourth if it has slots off its curve, which
    are for missing values and special codes.
    """
    size = len(rows)
    if not knots:
        return standardised(np.eye(size)[None], rows)
    u = places(rows[:knots])
    kernels = np.zeros((3 + (size > knots), size, size))
    shapes = np.stack([smooth_kernel(u), brownian_kernel(u), np.diag(rows[:knots] > 0)])
    kernels[:3, :knots, :knots] = standardised(shapes, rows[:knots])
    kernels[3:, knots:, knots:] = np.eye(size - knots)
    return centred(kernels, rows)


def side_kernels(rows: np.ndarray, knots: int) -> np.ndarray:
    """Return a column's kernels as one factor of a pair's: four, or one for a category."""
    kernels = column_kernels(rows, knots)
    if not knots:
        return kernels
    local = np.zeros((1, len(rows), len(rows)))
    local[:, :knots, :knots] = standardised(local_kernel(places(rows[:knots]))[None], rows[:knots])
    return np.concatenate([kernels[:3], centred(local, rows)]) + kernels[3:].sum(axis=0)


def pair_kernels(first: np.ndarray, second: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a pair's kernels, which are the Kronecker products of its two columns' kernels.

    The shapes are (k, a, a), (k, b, b) and (a · b,) in, and (k, a · b, a · b) out.
    """
    products = first[:, :, None, :, None] * second[:, None, :, None, :]
    return centred(products.reshape(-1, len(rows), len(rows)), rows)


def covariance(kernels: np.ndarray, tau: np.ndarray) -> np.ndarray:
    """Return C, (slots, slots). It has a trace of noise, since centred kernels are singular."""
    size = kernels.shape[1]
    total = (tau @ kernels.reshape(len(tau), -1)).reshape(size, size)
    total.flat[:: size + 1] += 1e-8
    return total


def next_tau(tau: np.ndarray, found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return τ after MacKay's step up the evidence, drawn toward a usual τ.

    `found` is αᵀKₖα and `expected` is tr(PKₖ), both (k,). `newton.retuned` defines α and P.
    """
    usual = _USUAL_TAU * MIX[: len(tau)]
    updated = (tau**2 * found + _USUAL_WEIGHT * usual) / (tau * expected + _USUAL_WEIGHT)
    return np.minimum(updated, _LARGEST_TAU)
