"""A pseudo-label is the class, kind or cluster that a row is trained toward where no label says.

An epoch's pseudo-labels depend only on the weights and the pseudo-labels that it starts with.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.utils.extmath import randomized_svd

from tfcvae._batches import RowArray, chunks, dense
from tfcvae._cvae.model.inputs import UNLABELLED
from tfcvae._cvae.training.sample import Sampler, choose
from tfcvae._errors import InputError
from tfcvae._model.trees.axis import NONE, Tree
from tfcvae._model.trees.graph import Graph, spread_labels, surest
from tfcvae._model.trees.hierarchy import build_hierarchy, graft_kinds
from tfcvae._model.trees.kinds import find_kinds, memberships

# After these shares of the epochs, the code is worth reading, and most pseudo-labels are trusted.
_START, _FULL_TRUST = 0.2, 0.8
_FIRST_TRUSTED, _MOST_TRUSTED = 0.5, 0.97
# Scarce labelled rows are repeated until they are this share of an epoch, but only so often.
_LABELLED_SHARE, _MOST_REPEATS = 0.25, 10
# A leaf is learned once this share of the rows that were trained toward it reach it.
_LEARNED = 0.7
# The inputs' own graph has this weight in a row's class scores, where the code's graph has 1.
_INPUTS_SAY = 0.7
_COMPONENTS, _MOST_NUMBERS = 40, 2**25


@dataclass(frozen=True)
class Grown:
    """This is a tree with new leaves, and a mean inside each leaf."""

    tree: Tree
    means: np.ndarray


class PseudoLabeller:
    """Batches read `pseudo_labels` (rows, 2): each row's class and its leaf's position, or -1."""

    def __init__(self, x: RowArray, labels: np.ndarray, leaves: int, sampler: Sampler) -> None:
        """The graph of rows has as many nodes as `sampler` draws for a refit."""
        self._x, self._labels, self._leaves = x, labels, leaves
        self._classes, self._most_nodes, self._seed = (
            sampler.num_classes,
            sampler.limit,
            sampler.seed,
        )
        self._is_labelled = labels != UNLABELLED
        self.clusters = not self._is_labelled.any()
        self.pseudo_labels = np.column_stack([labels, np.full_like(labels, NONE)])

    @property
    def pool(self) -> np.ndarray:
        """Return the row numbers that an epoch draws from."""
        known, unknown = np.flatnonzero(self._is_labelled), np.flatnonzero(~self._is_labelled)
        wanted = _LABELLED_SHARE / (1 - _LABELLED_SHARE) * len(unknown) / max(1, len(known))
        return np.r_[np.tile(known, int(np.clip(wanted, 1, _MOST_REPEATS))), unknown]

    def update(
        self,
        encode: Callable[[RowArray], tuple[np.ndarray, np.ndarray]],
        tree: Tree,
        *,
        has_kinds: bool,
        done: int,
        epochs: int,
    ) -> Grown | None:
        """Renew `pseudo_labels`. Where that finds kinds or clusters, return their tree."""
        start = int(_START * epochs)
        grows = len(tree.leaves) < self._leaves and not has_kinds
        if done < start or not (done or grows):
            return None
        progress = min(1.0, (done - start) / (_FULL_TRUST * epochs - start))
        trust = _FIRST_TRUSTED + progress * (_MOST_TRUSTED - _FIRST_TRUSTED)
        codes, _ = encode(self._x)
        # A young code holds little, and one trained on pseudo-labels would only repeat them.
        places = np.hstack([_unit(codes), (1 - progress) * self._components])
        graph = Graph.of(places, self._nodes(np.random.default_rng([self._seed, done])))
        classes = np.zeros_like(self._labels) if self.clusters else self._labels
        if not self.clusters and not self._is_labelled.all():
            scores = spread_labels(graph, self._labels, self._classes)
            scores += _INPUTS_SAY * self._second_opinion
            classes = np.where(self._is_labelled, self._labels, scores.argmax(axis=1))
            self.pseudo_labels[:, 0] = np.where(
                self._is_labelled, self._labels, surest(scores, trust)
            )
        if not (grows or self.clusters or has_kinds):
            return None
        grown = None
        if grows:
            nodes, latent_dim = graph.nodes, codes.shape[1]
            grown, leaves = self._grow(tree, graph, places[nodes], classes[nodes], latent_dim)
            tree = grown.tree
        else:
            leaves = self._learned(tree, codes)[graph.nodes]
        self._assign(tree, graph, leaves, classes, trust)
        return grown

    @cached_property
    def _components(self) -> np.ndarray:
        """Return each row's scores on the inputs' leading principal components."""
        most = int(np.clip(_MOST_NUMBERS // math.prod(self._x.shape[1:]), 2, self._most_nodes))
        rows = np.sort(np.random.default_rng(0).permutation(len(self._labels))[:most])
        some = dense(self._x[rows]).reshape(len(rows), -1).astype(np.float32)
        centre = some.mean(axis=0)
        *_, axes = randomized_svd(some - centre, min(_COMPONENTS, *some.shape), random_state=0)
        scores = [(batch.reshape(len(batch), -1) - centre) @ axes.T for batch in chunks(self._x)]
        return _unit(np.concatenate(scores))

    @cached_property
    def _second_opinion(self) -> np.ndarray:
        """Return class scores from the inputs alone, which training can't change.

        A style that no labelled row shows forms an island in the code's graph, and drifts to
        whichever class the network finds nearest. These scores decide for such rows.
        """
        graph = Graph.of(self._components, self._nodes(np.random.default_rng(0)))
        return spread_labels(graph, self._labels, self._classes)

    def _nodes(self, random: np.random.Generator) -> np.ndarray:
        """Choose the graph's nodes. Labelled rows take up to half, or more if others are few."""
        lots, unknown = random.random(len(self._labels)), np.flatnonzero(~self._is_labelled)
        room = max(self._most_nodes // 2, self._most_nodes - len(unknown))
        known = choose(self._labels, lots, room, ())
        others = unknown[np.argsort(lots[unknown])[: max(0, self._most_nodes - len(known))]]
        return np.r_[known, others]

    def _grow(
        self, tree: Tree, graph: Graph, places: np.ndarray, classes: np.ndarray, latent_dim: int
    ) -> tuple[Grown, np.ndarray]:
        """Return the new tree, and the position of each node's leaf in it."""
        kinds = find_kinds(graph, places, classes, self._leaves, self._seed % 2**32)
        members = [kinds == kind for kind in range(kinds.max() + 1)]
        centres = np.stack([places[rows].mean(axis=0) for rows in members])
        # New splits take the dimensions that carry least, so the decoder loses none of its own.
        spare = np.argsort(places[:, :latent_dim].var(axis=0), kind="stable")
        if not self.clusters:
            of_class = np.array([classes[rows][0] for rows in members])
            tree, means, positions = graft_kinds(tree, centres, of_class, spare)
            return Grown(tree, means), positions[kinds]
        if len(centres) < self._leaves:
            raise InputError(
                f"Only {len(centres)} clusters can be told apart in these rows. Ask for fewer."
            )
        tree, means = build_hierarchy(centres, latent_dim, spare)
        labels = tree.label[tree.leaves]
        return Grown(tree, means[labels]), np.argsort(labels)[kinds]

    def _learned(self, tree: Tree, codes: np.ndarray) -> np.ndarray:
        """Return the leaf that each row reaches, or its last one while the model lags on any leaf.

        Otherwise a kind that takes more than an epoch to learn would lose its rows for good.
        """
        reached, last = tree.route(codes), self.pseudo_labels[:, 1]
        if self.clusters:
            last = np.append(np.argsort(tree.label[tree.leaves]), NONE)[self.pseudo_labels[:, 0]]
        had_one = last != NONE
        hits = np.bincount(last[had_one], (reached == last)[had_one])
        lags = (hits < _LEARNED * np.bincount(last[had_one])).any()
        return last if lags else reached

    def _assign(
        self, tree: Tree, graph: Graph, leaves: np.ndarray, classes: np.ndarray, trust: float
    ) -> None:
        """Give each row the leaf that is commonest around it, if that is clear and of its class."""
        labels = tree.label[tree.leaves]
        scores = graph.ties @ memberships(graph, leaves, len(labels))
        if self.clusters:
            self.pseudo_labels[:, 0] = np.append(labels, UNLABELLED)[surest(scores, trust)]
        else:
            kinds = surest(scores * (labels == classes[:, None]), trust)
            self.pseudo_labels[:, 1] = np.where(self.pseudo_labels[:, 0] == UNLABELLED, NONE, kinds)


def _unit(values: np.ndarray) -> np.ndarray:
    """Scale the values to a total variance of 1."""
    return values / np.sqrt(values.var(axis=0).sum() + np.float32(1e-12))
