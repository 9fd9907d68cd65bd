"""Estimate the total that each training row would have got if the fit had left it out.

Leaving a row out is about one Newton step away from the fit. With `r` the row's residual, `w` its
curvature and `h` the posterior variance of its total, that step lowers the total by
`h·r / (1 − h·w)`.
"""

import numpy as np

from tfcvae._scorecard.columns.newton import Model, derivatives
from tfcvae._scorecard.columns.posterior import Posterior

_ROWS_AT_ONCE = 4096
_MOST_LEVERAGE = 0.9  # The posterior is approximate, so `h·w` might otherwise reach 1.


def left_out_totals(model: Model, posterior: Posterior) -> np.ndarray:
    """Return (rows,) totals, in the order in which the rows were given."""
    residual, curvature = derivatives(model)
    chunks = (slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(residual), _ROWS_AT_ONCE))
    variance = np.concatenate([_variances(model, posterior, rows) for rows in chunks])
    totals = np.empty(len(residual))
    leverage = np.minimum(variance * curvature, _MOST_LEVERAGE)
    totals[model.table.order] = model.scores - variance * residual / (1 - leverage)
    factor, offset = model.table.units
    return factor * totals + offset


def _variances(model: Model, posterior: Posterior, rows: slice) -> np.ndarray:
    """Add the variance in the directions that share a covariance to that in all the others."""
    joint, alone = [], 0.0
    for term, frame, span in zip(model.terms, posterior.frames, posterior.spans, strict=True):
        directions = term.block.basis.matrix[rows] @ frame.to_points.astype(np.float32)
        is_joint = posterior.is_joint[span]
        joint.append(directions[:, is_joint])
        alone += np.square(directions[:, ~is_joint]) @ posterior.alone[span][~is_joint]
    shared = np.hstack(joint)
    return alone + np.einsum("rd,rd->r", shared @ posterior.joint.astype(np.float32), shared)
