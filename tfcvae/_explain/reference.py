"""What explanations need to know of the training rows, so that they work without them.

It holds means and each column's quantiles, and no whole row but its example images or texts.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tfcvae._explain.examples.images import ExampleImages
from tfcvae._explain.examples.photos import ExamplePhotos
from tfcvae._explain.examples.texts import RealTexts
from tfcvae._explain.results import Contrast
from tfcvae._files import opening
from tfcvae._model.judge import Judge
from tfcvae._model.trees.axis import Tree
from tfcvae._novelty.ranking import Novelty

_FILE = "reference.npz"
_ARRAYS = ("node_codes", "node_spreads", "mean_input", "typical", "choices")
_OPTIONAL_ARRAYS = ("finer", "trial")


@dataclass(frozen=True, kw_only=True, eq=False)
class Reference:
    """`typical` and `choices` have a column for each array feature, or each column but text."""

    node_codes: np.ndarray  # (nodes, latent_dim): the mean code of the rows that arrive
    node_spreads: np.ndarray  # These are the standard deviations of those codes.
    mean_input: np.ndarray  # flat and scaled
    typical: np.ndarray  # evenly spaced order statistics of a number, or of a category's slot
    choices: np.ndarray  # values that a counterfactual may give a number
    contrasts: dict[int, tuple[Contrast, ...]]  # by split
    novelty: Novelty | None
    draws: bool = True  # It says whether the decoder's pictures of images are fit to show.
    example_photos: ExamplePhotos | None = None
    texts: RealTexts | None = None
    finer: np.ndarray | None = None  # many more choices, of each of the ties' `predicted` columns
    judge: Judge | None = None
    example_images: ExampleImages | None = None
    # For each image of the decoder's trial: whether the judge gave the target to the edit, and
    # whether it did so to the image itself, (2, images).
    trial: np.ndarray | None = None

    def __setstate__(self, state: dict[str, object]) -> None:
        """Read a pickle. Those of release 0.2 hold the example photos as `album`."""
        vars(self).update(state)
        vars(self).setdefault("example_photos", vars(self).pop("album", None))

    def finer_of(self, column: int) -> np.ndarray:
        if self.finer is None or not (self.novelty and self.novelty.ties):
            return np.zeros(0)
        return self.finer[:, self.novelty.ties.sums.predicted == column].ravel()

    def save(self, folder: Path) -> None:
        contrasts = {node: list(map(asdict, each)) for node, each in self.contrasts.items()}
        arrays = {name: getattr(self, name) for name in (*_ARRAYS, *_OPTIONAL_ARRAYS)}
        arrays = {name: array for name, array in arrays.items() if array is not None}
        arrays["draws"] = self.draws
        np.savez_compressed(
            folder / _FILE, allow_pickle=False, contrasts=json.dumps(contrasts), **arrays
        )
        for each in (
            self.novelty,
            self.example_photos,
            self.texts,
            self.judge,
            self.example_images,
        ):
            if each is not None:
                each.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with opening(folder / _FILE), np.load(folder / _FILE) as saved:
            contrasts = {
                int(node): tuple(Contrast(**{**c, "bands": tuple(c["bands"])}) for c in each)
                for node, each in json.loads(str(saved["contrasts"])).items()
            }
            arrays = {name: saved[name] for name in _ARRAYS}
            arrays |= {name: saved[name] for name in _OPTIONAL_ARRAYS if name in saved}
            draws = bool(saved.get("draws", True))
        return cls(
            **arrays,
            contrasts=contrasts,
            draws=draws,
            novelty=Novelty.load(folder),
            example_photos=ExamplePhotos.load(folder),
            texts=RealTexts.load(folder),
            judge=Judge.load(folder),
            example_images=ExampleImages.load(folder),
        )


def children(tree: Tree, split: int) -> tuple[int, int]:
    return int(tree.left[split]), int(tree.right[split])


def arrivals(tree: Tree, codes: np.ndarray) -> np.ndarray:
    """(nodes, rows): whether the code passes through the node."""
    return tree.below[:, tree.route(codes)]


def sides_in_order(tree: Tree, split: int, codes: np.ndarray) -> list[np.ndarray]:
    """The rows that go left, and those that go right, each in order of the split's dimension."""
    order = np.argsort(codes[:, tree.dim[split]])
    leaves = tree.route(codes[order])
    return [order[tree.below[side, leaves]] for side in children(tree, split)]


def spaced(ordered: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The entries that lie these shares of the way from the first to the last."""
    return ordered[np.round(shares * (len(ordered) - 1)).astype(int)]


def evenly_spaced(ordered: np.ndarray, count: int) -> np.ndarray:
    return spaced(ordered, (np.arange(count) + 0.5) / count)
