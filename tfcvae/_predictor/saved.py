"""A run's predictor, which needs no TensorFlow: two LiteRT graphs, and the tree as arrays."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from pathlib import Path

import numpy as np

from tfcvae._predictor.head import Head
from tfcvae._predictor.litert_graph import LiteRTGraph
from tfcvae._predictor.protocol import Gradients, Predictor
from tfcvae._scorecard.cards import Cards
from tfcvae._scorecard.scorecards import Scorecards, probit_of_odds
from tfcvae._scorecard.vectors import VectorCards
from tfcvae._scorecard.words import WordCards
from tfcvae._tree.axis import Tree
from tfcvae._tree.cutoff import Cutoff
from tfcvae._tree.mixture import Mixture

FILE = "predictor.npz"
_OF_TREE = [field.name for field in fields(Tree) if field.default is MISSING]


def save_predictor(folder: Path, predictor: Predictor, *, encoder: bytes, decoder: bytes) -> None:
    """The graphs go into the archive too, whose checksums keep LiteRT from running damaged ones."""
    np.savez(
        folder / FILE,
        allow_pickle=False,
        encoder=np.frombuffer(encoder, np.uint8),
        decoder=np.frombuffer(decoder, np.uint8),
        row_shape=predictor.row_shape,
        calibration=predictor.head.calibration,
        **{name: getattr(predictor.head.tree, name) for name in _OF_TREE},
        **(cutoff.to_arrays() if (cutoff := predictor.head.tree.cutoff) else {}),
        **{f"prior_{name}": values for name, values in vars(predictor.mixture).items()},
        **(predictor.cards.to_arrays() if predictor.cards else {}),
    )


class SavedPredictor(Predictor):
    """`arrays` are those of `FILE`. `with_gradients` opens the same model in Keras."""

    def __init__(
        self, arrays: Mapping[str, np.ndarray], with_gradients: Callable[[], Predictor]
    ) -> None:
        sharpness, power = arrays["calibration"].tolist()
        own = {name: arrays[name] for name in _OF_TREE}
        tree = Tree(**own, names=(), columns=(), cutoff=Cutoff.from_arrays(arrays))
        self.cards = cards = _cards_in(arrays)
        self.head = Head(cards.described(tree) if cards else tree, (sharpness, power))
        self.mixture = Mixture(*(arrays[f"prior_{field.name}"] for field in fields(Mixture)))
        self.row_shape = tuple(arrays["row_shape"].tolist())
        self._encoder = LiteRTGraph(arrays["encoder"])
        self._decoder = LiteRTGraph(arrays["decoder"])
        self._with_gradients = with_gradients

    @property
    def gradients(self) -> Gradients:
        return self._with_gradients().gradients

    def encode_batch(self, flat: np.ndarray) -> np.ndarray:
        """The graph is the network alone, since LiteRT has no probit."""
        both = self._encoder(flat)
        if cards := self.cards:
            mean, scale = (half[:, : cards.count] for half in np.hsplit(both, 2))
            mean[:], scale[:] = probit_of_odds(cards.split_odds(flat)), 1
        return both

    def decode_batch(self, codes: np.ndarray) -> np.ndarray:
        return self._decoder(codes)


def _cards_in(arrays: Mapping[str, np.ndarray]) -> Cards | None:
    if "word_terms" in arrays:
        return WordCards.from_arrays(arrays)
    if "vector_weights" in arrays:
        return VectorCards.from_arrays(arrays)
    return Scorecards.from_arrays(arrays) if "cards" in arrays else None
