"""The prior on a term's points: Gaussian, with covariance C = Σ τₖ Kₖ.

`rows` is always (slots,): the split's rows at each slot. A number's first `knots` slots are knots.
"""

import numpy as np

MIX = np.array([1.0, 0.3, 0.05, 1.0])
"""τ's proportions before the evidence sets them: smooth, Brownian, identity, missing."""

_USUAL_TAU, _USUAL_WEIGHT = 0.03, 0.3
_LARGEST_TAU = 30.0  # separable classes would raise τ without end
_LEAST_VARIANCE = 0.05  # or a column that is nearly constant would give its few rows any points


def places(rows: np.ndarray) -> np.ndarray:
    """u, from 0 to 1: the mean of a knot's rank and its share of rows below. (knots,) → (knots,).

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
    """A trend. (knots,) → (knots, knots)."""
    return 4 * np.outer(u, u) + np.exp(-(np.subtract.outer(u, u) ** 2) / 0.18) / 4


def brownian_kernel(u: np.ndarray) -> np.ndarray:
    """Steps. (knots,) → (knots, knots)."""
    return np.minimum.outer(u, u)


def centred(kernels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(I − 1sᵀ) K (I − s1ᵀ) for the rows' shares s, so points average 0. (k, slots, slots)."""
    shares = rows / max(rows.sum(), 1)
    means = kernels @ shares
    return kernels - means[:, :, None] - means[:, None, :] + (means @ shares)[:, None, None]


def standardised(kernels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Centred, and scaled so that a row's points have variance 1. (k, slots, slots)."""
    kernels = centred(kernels, rows)
    variance = np.einsum("kss,s->k", kernels, rows / max(rows.sum(), 1))
    return kernels / np.maximum(variance, _LEAST_VARIANCE)[:, None, None]


def column_kernels(rows: np.ndarray, knots: int) -> np.ndarray:
    """A category's one kernel, or a number's three and one for missing. → (k, slots, slots)."""
    size = len(rows)
    if not knots:
        return standardised(np.eye(size)[None], rows)
    u = places(rows[:knots])
    kernels = np.zeros((3 + (size > knots), size, size))
    shapes = np.stack([smooth_kernel(u), brownian_kernel(u), np.diag(rows[:knots] > 0)])
    kernels[:3, :knots, :knots] = standardised(shapes, rows[:knots])
    kernels[3:, -1, -1] = 1
    return centred(kernels, rows)


def side_kernels(rows: np.ndarray, knots: int) -> np.ndarray:
    """A column's kernels as a factor of a pair's: (3, slots, slots), or one for a category."""
    kernels = column_kernels(rows, knots)
    return kernels[:3] + kernels[3:].sum(axis=0)


def pair_kernels(first: np.ndarray, second: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Kₖ ⊗ K′ₖ, of two sides' kernels. (k, a, a), (k, b, b), (a · b,) → (k, a · b, a · b)."""
    products = first[:, :, None, :, None] * second[:, None, :, None, :]
    return centred(products.reshape(-1, len(rows), len(rows)), rows)


def covariance(kernels: np.ndarray, tau: np.ndarray) -> np.ndarray:
    """C, with a trace of noise, since centred kernels are singular. → (slots, slots)."""
    size = kernels.shape[1]
    total = (tau @ kernels.reshape(len(tau), -1)).reshape(size, size)
    total.flat[:: size + 1] += 1e-8
    return total


def next_tau(tau: np.ndarray, found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """MacKay's step up the evidence, from αᵀKₖα and tr(PKₖ), drawn toward a usual τ. All (k,)."""
    usual = _USUAL_TAU * MIX[: len(tau)]
    updated = (tau**2 * found + _USUAL_WEIGHT * usual) / (tau * expected + _USUAL_WEIGHT)
    return np.minimum(updated, _LARGEST_TAU)
