"""A run's predictor as one archive of arrays, which opens without TensorFlow.

It holds the tree, and then either the cards or a C+VAE's networks as LiteRT graphs. In format
2 it could hold both.
"""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import numpy as np

from tfcvae._model.card_tree import CardTree
from tfcvae._model.cards.stored import cards_in, of_format_2
from tfcvae._model.evidence import MapReader
from tfcvae._model.generator import Generator, Gradients, probit_of_odds
from tfcvae._model.head import Head
from tfcvae._model.predictor import Predictor
from tfcvae._model.redrawing import Redrawer
from tfcvae._model.trees.axis import Tree
from tfcvae._model.trees.cutoff import Cutoff
from tfcvae._model.trees.mixture import Mixture

FILE = "predictor.npz"
_OF_TREE = [field.name for field in fields(Tree) if field.default is MISSING]


def save_predictor(folder: Path, predictor: Predictor, **more: np.ndarray) -> None:
    tree = predictor.tree
    np.savez(
        folder / FILE,
        allow_pickle=False,
        row_shape=predictor.row_shape,
        **{name: getattr(tree, name) for name in _OF_TREE},
        **(tree.cutoff.to_arrays() if tree.cutoff else {}),
        **(predictor.cards.to_arrays() if predictor.cards else {}),
        **more,
    )


def save_generator(folder: Path, generator: Generator, graphs: Mapping[str, bytes]) -> None:
    """`graphs` are the "encoder", the "decoder" and any "maps".

    They go into the archive too, whose checksums keep LiteRT from running damaged ones.
    """
    save_predictor(
        folder,
        generator,
        **{name: np.frombuffer(graph, np.uint8) for name, graph in graphs.items()},
        **(generator.maps.to_arrays() if generator.maps else {}),
        **(generator.redrawer.to_arrays() if generator.redrawer else {}),
        calibration=np.array(generator.head.calibration),
        **{f"prior_{name}": values for name, values in vars(generator.mixture).items()},
    )


def load_predictor(
    arrays: Mapping[str, np.ndarray], in_keras: Callable[[], Generator]
) -> Predictor:
    """`arrays` are those of `FILE`. `in_keras` opens a C+VAE with its gradients."""
    if "encoder" in arrays:
        return SavedGenerator(arrays, in_keras)
    tree = _tree_in(arrays)
    if (cards := cards_in(arrays, tree)) is None:
        raise ValueError("it holds neither cards nor a network")
    return CardTree(tree, cards, tuple(arrays["row_shape"].tolist()))


def _tree_in(arrays: Mapping[str, np.ndarray]) -> Tree:
    own = {name: arrays[name] for name in _OF_TREE}
    return Tree(**own, names=(), columns=(), cutoff=Cutoff.from_arrays(arrays))


class SavedGenerator(Generator):
    def __init__(self, arrays: Mapping[str, np.ndarray], in_keras: Callable[[], Generator]) -> None:
        from tfcvae._model.litert_graph import LiteRTGraph  # Cards needn't wait for LiteRT.

        tree, (sharpness, power) = _tree_in(arrays), arrays["calibration"].tolist()
        if cards := cards_in(arrays, tree):
            self.cards, tree = of_format_2(cards, tree), cards.described(tree)
        self.head = Head(tree, (sharpness, power))
        self.mixture = Mixture(*(arrays[f"prior_{field.name}"] for field in fields(Mixture)))
        self.row_shape = tuple(arrays["row_shape"].tolist())
        self._encoder, self._decoder = (LiteRTGraph(arrays[at]) for at in ("encoder", "decoder"))
        if "maps" in arrays:
            self.maps = MapReader.from_arrays(arrays, LiteRTGraph(arrays["maps"]))
        self.redrawer, self._in_keras = Redrawer.from_arrays(arrays), in_keras

    def in_keras(self) -> Any:
        return self._in_keras().in_keras()

    @property
    def gradients(self) -> Gradients:
        return self._in_keras().gradients

    def encode_batch(self, flat: np.ndarray) -> np.ndarray:
        """The graph is the network alone, so any cards are added here."""
        both = self._encoder(flat)
        if cards := self.cards:
            mean, scale = (half[:, : len(cards.sides)] for half in np.hsplit(both, 2))
            mean[:], scale[:] = probit_of_odds(cards.split_odds(flat)), 1
        return both

    def decode_batch(self, codes: np.ndarray) -> np.ndarray:
        return self._decoder(codes)
