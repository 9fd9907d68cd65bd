"""Sum a kernel over all pairs of points: exactly, or in linear time on an FFT grid."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import fft
from scipy.spatial.distance import cdist

# A kernel maps squared distances to its values and their derivatives.
Kernel = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

_EXACT_UP_TO = 700
_FEWEST_CELLS, _MOST_CELLS = 32, 1024  # These count cells along the map's longer side.
# These are the cubic B-spline weights of four neighbouring grid points, as polynomials in the
# offset.
_SPLINE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


def pair_sum(z: np.ndarray, kernel: Kernel, spacing: float) -> tuple[float, np.ndarray]:
    """Return `Σ kernel(‖z_n − z_m‖²)` over pairs of different points n and m, and its gradient."""
    if len(z) <= _EXACT_UP_TO:
        return exact_pair_sum(z, kernel)
    return grid_pair_sum(z, kernel, spacing)


def exact_pair_sum(z: np.ndarray, kernel: Kernel) -> tuple[float, np.ndarray]:
    values, slopes = kernel(cdist(z, z, "sqeuclidean"))
    np.fill_diagonal(values, 0)
    np.fill_diagonal(slopes, 0)
    return float(values.sum()), 4 * (slopes.sum(axis=1)[:, None] * z - slopes @ z)


def grid_pair_sum(z: np.ndarray, kernel: Kernel, spacing: float) -> tuple[float, np.ndarray]:
    """Spread the points over a grid with B-splines, and convolve that with the kernel.

    The gradient is that of the approximate sum itself, which is smooth, so L-BFGS's line search
    can rely on it. openTSNE's grid has neither that property nor a Gaussian kernel.
    """
    extent = max(np.ptp(z[:, 0]), np.ptp(z[:, 1]), 1e-4)
    while extent < _FEWEST_CELLS * spacing:
        spacing /= 2
    while _MOST_CELLS * spacing < extent < np.inf:
        spacing *= 2
    cell = np.floor(z.T / spacing)
    offset = z.T / spacing - cell  # (2, points)
    cell = (cell - cell.min(axis=1, keepdims=True)).astype(np.intp)
    powers = np.stack([np.ones_like(offset), offset, offset**2, offset**2 * offset], axis=1)
    weight = _SPLINE.T @ powers  # (2, 4, points)
    slope = (_SPLINE[1:].T * [1, 2, 3]) @ powers[:, :3] / spacing

    height, width = (cell.max(axis=1) // 16 + 2) * 16
    stencil = np.arange(4)[:, None, None] * width + np.arange(4)[:, None]
    index = stencil + (cell[0] * width + cell[1])  # (4, 4, points)
    charge = weight[0][:, None] * weight[1]
    density = np.bincount(index.ravel(), charge.ravel(), height * width).reshape(height, width)
    padded = (fft.next_fast_len(2 * height, True), fft.next_fast_len(2 * width, True))
    spectrum, near = _kernel_on_grid(kernel, spacing, padded)
    potential = fft.irfft2(fft.rfft2(density, padded) * spectrum, padded)[:height, :width]

    # Each point also feels its own charge. Take out just what the grid put in.
    felt = potential.ravel()[index] - (near @ charge.reshape(16, -1)).reshape(charge.shape)
    by_row, by_column = (felt * weight[1]).sum(axis=1), (felt * weight[0][:, None]).sum(axis=0)
    gradient = np.stack([(by_row * slope[0]).sum(0), (by_column * slope[1]).sum(0)], axis=1)
    return float(np.sum(by_row * weight[0])), 2 * gradient


@lru_cache(maxsize=2)
def _kernel_on_grid(
    kernel: Kernel, spacing: float, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the kernel's spectrum without the splines' blur, and its values in a 4 × 4 stencil."""
    down, across = (fft.fftfreq(size, 1 / size) * spacing for size in shape)
    spectrum = fft.rfft2(kernel(down[:, None] ** 2 + across**2)[0]).real
    frequencies = fft.fftfreq(shape[0]), fft.rfftfreq(shape[1])
    spectrum /= np.outer(*((2 + np.cos(2 * np.pi * f)) / 3 for f in frequencies)) ** 2
    row, column = np.divmod(np.arange(16), 4)
    return spectrum, fft.irfft2(spectrum, shape)[row[:, None] - row, column[:, None] - column]
