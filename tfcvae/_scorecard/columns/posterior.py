"""Approximate the posterior by Laplace's method, in coordinates that keep it small.

A term's points are w = Lv, where LLᵀ = C and LᵀHL = diag(λ) for its own block of the Hessian H =
XᵀWX. So v's prior is N(0, I), and λ says how much the rows know of each direction. Only directions
with a large λ can be confused with another term's. These are called joint and share one covariance,
and the rest are independent. The package's docstring defines the other symbols.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from tfcvae._scorecard.columns.design import Block
from tfcvae._scorecard.columns.prior import covariance

_LEAST_JOINT_INFORMATION = 0.3
_MOST_JOINT = 768
_SKETCH_ROWS = 6144


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame holds one term's coordinates, with the best known direction first."""

    to_points: np.ndarray  # L, (slots, slots)
    from_points: np.ndarray  # L⁻¹
    information: np.ndarray  # λ, (slots,)
    leverage: np.ndarray  # (slots,) roughly the posterior variance of each slot on its own


def make_frame(block: Block, tau: np.ndarray, curvature: np.ndarray) -> Frame:
    prior, gram = covariance(block.kernels, tau), block.basis.gram(curvature)
    root = np.linalg.cholesky(prior)
    information, rotation = np.linalg.eigh(root.T @ gram @ root)
    rotation = np.ascontiguousarray(rotation[:, ::-1])
    return Frame(
        root @ rotation,
        rotation.T @ lapack.dtrtri(root, lower=True)[0],
        np.maximum(information[::-1], 0),
        1 / (1 / prior.diagonal() + gram.diagonal()),
    )


@dataclass(frozen=True, eq=False)
class Posterior:
    """The posterior holds the covariance Σ of all terms' v, laid end to end."""

    frames: Sequence[Frame]
    spans: Sequence[slice]  # each term's slice of v
    joint_spans: Sequence[slice]  # each term's slice of `joint`
    is_joint: np.ndarray  # (all slots,) bool; a term's joint directions are its first
    joint: np.ndarray  # (joint, joint)
    alone: np.ndarray  # 1 / (1 + λ), (all slots,)

    def times(self, vector: np.ndarray) -> np.ndarray:
        """Return the product of Σ and a vector of (all slots,)."""
        product = self.alone * vector
        product[self.is_joint] = self.joint @ vector[self.is_joint]
        return product

    def own(self, term: int) -> np.ndarray:
        """Return one term's block of Σ, (slots, slots)."""
        own, span = np.diag(self.alone[self.spans[term]]), self.joint_spans[term]
        count = span.stop - span.start
        own[:count, :count] = self.joint[span, span]
        return own

    def precision(self, term: int) -> np.ndarray:
        """Return L⁻ᵀ(I − Σ)L⁻¹ for one term, (slots, slots)."""
        inverse, span = self.frames[term].from_points, self.joint_spans[term]
        known = (1 - self.alone[self.spans[term]])[:, None] * inverse
        count = span.stop - span.start
        known[:count] = inverse[:count] - self.joint[span, span] @ inverse[:count]
        return inverse.T @ known

    @property
    def parameters(self) -> float:
        """Return the effective number of parameters, tr(I − Σ)."""
        return float(len(self.alone) - self.alone[~self.is_joint].sum() - self.joint.trace())

    def deviation(self, term: int) -> np.ndarray:
        """Return the standard deviation of a term's points, √diag(LΣLᵀ), (slots,)."""
        to_points = self.frames[term].to_points
        return np.sqrt(((to_points @ self.own(term)) * to_points).sum(axis=1))

    def to_points(self, v: np.ndarray) -> list[np.ndarray]:
        return [f.to_points @ v[span] for f, span in zip(self.frames, self.spans, strict=True)]

    def from_points(self, points: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([f.from_points @ w for f, w in zip(self.frames, points, strict=True)])


def laplace(
    blocks: Sequence[Block], taus: Sequence[np.ndarray], curvature: np.ndarray
) -> Posterior:
    """Return the posterior Σ = (I + LᵀXᵀWXL)⁻¹, where W holds the rows' `curvature`."""
    frames = [make_frame(block, tau, curvature) for block, tau in zip(blocks, taus, strict=True)]
    information = np.concatenate([frame.information for frame in frames])
    spans = _end_to_end([block.basis.size for block in blocks])
    least = np.sort(information)[-_MOST_JOINT - 1 :][0] if len(information) > _MOST_JOINT else 0
    is_joint = information > max(least, _LEAST_JOINT_INFORMATION)
    is_joint[0] = True  # The base is always joint.
    joint_spans = _end_to_end([int(is_joint[span].sum()) for span in spans])

    rows, weights = sketch(blocks, frames, curvature)
    features = np.empty((len(weights), is_joint.sum()), np.float32)
    for block, frame, span in zip(blocks, frames, joint_spans, strict=True):
        if count := span.stop - span.start:
            matrix = block.basis.matrix if rows is None else block.basis.matrix[rows]
            features[:, span] = matrix @ frame.to_points[:, :count].astype(np.float32)
    scaled = features * np.sqrt(weights, dtype=np.float64)[:, None]
    joint = _inverse(scaled.T @ scaled + np.eye(scaled.shape[1]))
    return Posterior(frames, spans, joint_spans, is_joint, joint, 1 / (1 + information))


def sketch(
    blocks: Sequence[Block], frames: Sequence[Frame], curvature: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray]:
    """Return a sample of rows that estimates XᵀWX (None for all rows), and the W to give them.

    A row's chance follows its leverage, so a rare category's rows are all there.
    """
    if len(curvature) <= _SKETCH_ROWS:
        return None, curvature
    slots = sum(b.basis.spread(f.leverage) for b, f in zip(blocks, frames, strict=True))
    leverage = curvature.astype(np.float64) * slots + 1e-30
    chance = np.minimum(leverage * (_SKETCH_ROWS / leverage.sum()), 1)
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0))
    return rows, curvature[rows] / chance[rows]


def _inverse(positive: np.ndarray) -> np.ndarray:
    lower = lapack.dpotri(np.linalg.cholesky(positive), lower=True)[0]
    return lower + np.tril(lower, -1).T


def _end_to_end(sizes: Sequence[int]) -> list[slice]:
    ends = np.cumsum(sizes).tolist()
    return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
