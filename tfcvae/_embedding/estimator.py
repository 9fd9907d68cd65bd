"""This is the tree embedding as a scikit-learn transformer."""

import copy
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from tfcvae._embedding.inputs import MatrixLike, checked
from tfcvae._embedding.objectives import OBJECTIVES, EmbeddingObjective
from tfcvae._embedding.problem import Problem
from tfcvae._embedding.tao import TAO, TreeStep
from tfcvae._errors import notice
from tfcvae._model.trees.oblique import Matrix
from tfcvae._settings.embedding import EmbeddingSettings

_DEFAULT = EmbeddingSettings()
_RANGE_STEP, _LONGEST_RANGE = 4, 8


class TreeEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Draw a 2-D map that keeps neighbours together, by a sparse oblique tree.

    Args:
        objective: "tsne", "elastic", or an `EmbeddingObjective`.
        max_depth: The tree has at most `2 ** max_depth` leaves.
        max_weights: The most non-zero weights that a split, or an axis of a leaf, may have. It
            costs far less accuracy than getting there with `alpha`.
        alpha: The L1 penalty on all weights. More gives fewer weights and fewer leaves. It doesn't
            depend on the data's units.
        ridge: The penalty on weight outside the principal axes. It helps the map hold for new
            rows. 0 gives the paper's pure L1 penalty, and a sparser tree.
        perplexity: About how many neighbours each row has.
        metric: "euclidean", "cosine", or "auto": cosine for wide rows of unit length, like tf-idf.
        principal_axes: How many axes neighbours are found in. By default 50, or 20 under cosine.
        rounds: Rounds of joint optimisation. 0 leaves the direct fit.
        tree_step: What improves the tree in each round. By default, `TAO`.
        n_jobs: Threads; -1 is one a core.
        random_state: The seed.
        verbose: Print progress on standard error.

    Attributes:
        embedding_: The training rows' places, equal to `transform` of them.
        tree_: The `ObliqueTree`, over the raw columns.
        free_embedding_: The map with no tree to constrain it.
        direct_tree_, direct_embedding_: A tree fitted to that map, and where it puts the rows.
        objective_free_, objective_direct_, objective_tree_: The objective, without the penalty.
        history_: A `Round` for the direct fit and for each round.
    """

    max_weights: int | None = None  # Pickles from before this was an option need the default.

    def __init__(
        self,
        *,
        objective: str | EmbeddingObjective = _DEFAULT.objective,
        max_depth: int = _DEFAULT.max_depth,
        max_weights: int | None = _DEFAULT.max_weights,
        alpha: float = _DEFAULT.alpha,
        ridge: float = _DEFAULT.ridge,
        perplexity: float = _DEFAULT.perplexity,
        metric: str = _DEFAULT.metric,
        principal_axes: int | None = _DEFAULT.principal_axes,
        rounds: int = _DEFAULT.rounds,
        tree_step: TreeStep | None = None,
        n_jobs: int | None = -1,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.objective = objective
        self.max_depth = max_depth
        self.max_weights = max_weights
        self.alpha = alpha
        self.ridge = ridge
        self.perplexity = perplexity
        self.metric = metric
        self.principal_axes = principal_axes
        self.rounds = rounds
        self.tree_step = tree_step
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Learn the map from an array, a DataFrame or a sparse matrix. `y` is ignored."""
        x = checked(self, X, fitting=True)
        with _inexact_solvers():
            return self._solve(self._problem(x), x)

    def fit_range(self, X: MatrixLike, alphas: Iterable[float] | None = None) -> list[Self]:
        """Return fitted copies from detailed to simple, which share one free embedding.

        By default `alpha` starts at this estimator's and quadruples until two leaves are left.
        """
        settings = self._settings()
        if alphas is None:
            ladder = [
                (self.alpha or _DEFAULT.alpha) * _RANGE_STEP**n for n in range(_LONGEST_RANGE)
            ]
        else:
            ladder = sorted(replace(settings, alpha=alpha).alpha for alpha in alphas)
        template = copy.copy(self)
        x = checked(template, X, fitting=True)
        fitted: list[Self] = []
        with _inexact_solvers():
            problem = template._problem(x)
            for alpha in ladder:
                fitted.append(copy.copy(template).set_params(alpha=alpha)._solve(problem, x))
                if alphas is None and len(fitted[-1].tree_.leaves) <= 2:
                    break
        return fitted

    def transform(self, X: MatrixLike) -> np.ndarray:
        """Return each row's place in the map, as an array of shape (rows, 2)."""
        check_is_fitted(self, "tree_")
        return self.tree_.predict(checked(self, X, fitting=False))

    def apply(self, X: MatrixLike) -> np.ndarray:
        """Return the node number of the leaf that each row reaches."""
        check_is_fitted(self, "tree_")
        return self.tree_.apply(checked(self, X, fitting=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _settings(self) -> EmbeddingSettings:
        given = {field.name: getattr(self, field.name) for field in fields(EmbeddingSettings)}
        if isinstance(self.objective, EmbeddingObjective):
            del given["objective"]
        return EmbeddingSettings(**given)

    def _problem(self, x: Matrix) -> Problem:
        settings = self._settings()
        objective = self.objective
        return Problem(
            x,
            settings,
            OBJECTIVES[objective]() if isinstance(objective, str) else objective,
            seed=check_random_state(self.random_state).randint(2**31 - 1),
            n_jobs=effective_n_jobs(self.n_jobs),
            say=self._say,
        )

    def _solve(self, problem: Problem, x: Matrix) -> Self:
        tree_step = self.tree_step or TAO(n_jobs=problem.n_jobs)
        solution = problem.solve(self.alpha, tree_step, self.max_weights)
        self.tree_, self.embedding_ = solution.tree, solution.tree.predict(x)
        self.direct_tree_, self.direct_embedding_ = solution.direct, solution.direct.predict(x)
        self.free_embedding_ = problem.free
        self.history_ = solution.history
        self.objective_free_ = problem.objective_free
        self.objective_direct_ = solution.history[0].objective
        self.objective_tree_ = solution.best.objective
        self._n_features_out = 2
        if not self.tree_.nonzeros:
            notice(f"At alpha {self.alpha:g} no weight is left and all rows coincide. Lower alpha.")
        return self

    def _say(self, message: str) -> None:
        if self.verbose:
            print(message, file=sys.stderr, flush=True)


@contextmanager
def _inexact_solvers() -> Iterator[None]:
    """Inner solvers stop early on purpose, since the next round resumes from their answer."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield
