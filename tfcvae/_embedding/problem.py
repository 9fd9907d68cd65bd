"""A problem holds what trees of any `alpha` share for one data set, and solves for each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tfcvae._embedding.auxiliary import Round, optimise_jointly
from tfcvae._embedding.copies import is_bag_of_words, neighbour_copies, word_copies
from tfcvae._embedding.fits.direct_fit import direct_fit, distil
from tfcvae._embedding.fits.soft_tree import fit_soft_tree
from tfcvae._embedding.fits.thinning import candidates, steps_for, thin
from tfcvae._embedding.inputs import moments, standardise
from tfcvae._embedding.neighbours import find_neighbours, metric_for
from tfcvae._embedding.objectives import EmbeddingObjective
from tfcvae._embedding.penalty import Penalty
from tfcvae._embedding.tao import TreeStep
from tfcvae._errors import TrainingError
from tfcvae._model.trees.oblique import Matrix, ObliqueTree
from tfcvae._settings.embedding import EmbeddingSettings


@dataclass(frozen=True, eq=False)
class Solution:
    """Both trees take raw rows."""

    direct: ObliqueTree
    tree: ObliqueTree
    best: Round
    history: tuple[Round, ...]


class Problem:
    """Inside, both the rows and the map have radius 1, which frees `alpha` from their units."""

    def __init__(
        self,
        raw: Matrix,
        settings: EmbeddingSettings,
        objective: EmbeddingObjective,
        *,
        seed: int,
        n_jobs: int,
        say: Callable[[str], None],
    ) -> None:
        self.settings, self.objective, self.n_jobs, self.say = settings, objective, n_jobs, say
        self.rows, self.seed = standardise(raw), seed
        self._thinned: dict[int, ObliqueTree] = {}
        say("Finding neighbours")
        metric = metric_for(raw) if settings.metric == "auto" else settings.metric
        self.near = find_neighbours(self.rows.x, settings, metric=metric, seed=seed, n_jobs=n_jobs)
        self.bags = raw if metric == "cosine" and is_bag_of_words(raw) else None

        say("Fitting the free embedding")
        free = objective.free_embedding(self.near.affinities, self._start(seed))
        self.free = free - free.mean(axis=0)
        self.radius = float(np.sqrt(self.free.var(axis=0).sum()))
        if not 0 < self.radius < np.inf:
            raise TrainingError(
                "The free embedding collapsed or diverged. Check the objective's gradient, and "
                "that it both attracts and repels."
            )
        self.z = self.free / self.radius
        self.objective_free = float(self.energy(self.z)[0])

        say("Sketching the tree")
        depth = min(settings.max_depth, (len(free) // 2).bit_length() - 1)
        self.soft_tree = fit_soft_tree(
            self.near.scores, self.z, depth=depth, spacing=self.near.spacing, seed=seed
        )

    def energy(self, z: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self.objective.evaluate(self.near.affinities, z * self.radius)
        return value, gradient * self.radius

    def solve(self, alpha: float, tree_step: TreeStep, max_weights: int | None = None) -> Solution:
        # The more of a row lies outside the principal axes, the more there is to memorise.
        outside = max(1 - self.near.scores.var(axis=0).sum(), 0)
        x, penalty = self.rows.x, Penalty(alpha, self.settings.ridge * outside, self.near.axes)
        if max_weights is None or max_weights >= x.shape[1]:
            direct = distil(self.soft_tree, self.near.scores, x, self.z, penalty, self.n_jobs)
        else:
            if max_weights not in self._thinned:
                self.say(f"Thinning the tree to {max_weights:,} weights a split")
                self._thinned[max_weights] = self._thin(max_weights)
            direct = self._thinned[max_weights]
            penalty = penalty.bounded(max_weights, direct)
        self.say(f"Fitting the tree to the free embedding, at alpha {alpha:g}")
        direct = direct_fit(direct, x, self.z, penalty, tree_step)

        rounds = self.settings.rounds
        trees = optimise_jointly(
            self.energy, self.z, direct, x, penalty=penalty, tree_step=tree_step, rounds=rounds
        )
        best, best_tree = next(trees)
        history, direct = [best], best_tree
        for latest, tree in trees:
            history.append(latest)
            self.say(
                f"Round {latest.round}/{rounds}: objective {latest.objective:.4f}, "
                f"{latest.leaves} leaves, {latest.nonzeros:,} weights"
            )
            if latest.penalised < best.penalised and latest.objective <= history[0].objective:
                best, best_tree = latest, tree
        direct, best_tree = (self.rows.on_raw_rows(t, self.radius) for t in (direct, best_tree))
        return Solution(direct, best_tree, best, tuple(history))

    def _thin(self, most: int) -> ObliqueTree:
        """Move the soft tree from the principal scores to at most `most` columns a vector."""
        x, near, soft = self.rows.x, self.near, self.soft_tree
        rng, (mean, spread) = np.random.default_rng(self.seed), moments(x)
        # The axes may point against the scores.
        along = x @ near.axes.T.astype(x.dtype)
        axes = near.axes * np.sign(np.einsum("na,na->a", along, near.scores))[:, None]
        wide = ObliqueTree(soft.children, soft.weights @ axes, soft.bias)
        columns = candidates(wide, spread, most)
        if self.bags is None:
            copies = neighbour_copies(x, columns, near.affinities.matrix, self.z, rng)
        else:
            bags = sparse.csr_matrix(self.bags, dtype=np.float64) / self.rows.scale
            centre = axes @ moments(bags)[0]
            copies = word_copies(bags, columns, lambda u: soft.predict(u @ axes.T - centre), rng)
        narrow = ObliqueTree(soft.children, wide.weights[..., columns], soft.bias)
        narrow = thin(narrow, copies, most=most, steps=steps_for(x.shape[0]))
        weights = np.zeros_like(wide.weights)
        weights[..., columns] = narrow.weights
        return ObliqueTree(soft.children, weights, narrow.bias - weights @ mean).pruned(x)

    def _start(self, seed: int) -> np.ndarray:
        """Return the first two principal scores, with enough noise to separate repeated rows."""
        leading = self.near.points[:, :2]
        start = np.random.default_rng(seed).normal(scale=0.01, size=(len(leading), 2))
        start[:, : leading.shape[1]] += leading / leading[:, 0].std()
        return start
