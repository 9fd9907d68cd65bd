"""The page of images: each split as the decoder's traversals, beside real inputs.

Where the decoder can't draw the images, real inputs stand in for its pictures.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.figure import Figure

from tfcvae._data import Rows
from tfcvae._data.images.originals import as_taken
from tfcvae._drawing import shortened, shortened_apart
from tfcvae._explain.checks.checking import SPLITS
from tfcvae._explain.modalities.images import ImageExplainer
from tfcvae._explain.reference import children, evenly_spaced, sides_in_order
from tfcvae._explain.splits.traversal import STEPS, class_samples, stops, traversed_codes
from tfcvae._model.trees.drawing import Tile, side_tiles
from tfcvae._report import pictures
from tfcvae._report.classifier.contents import Contents
from tfcvae._report.figures import strips_figure
from tfcvae._report.page import picture_uri

_TRAVERSALS, _REAL, _SAMPLES, _THUMBNAIL = 120, 8, 10, 160


@dataclass(frozen=True)
class Frames:
    """These are one traversal's frames. `start` is "split", "class", "means" or "input"."""

    start: str
    caption: str
    images: np.ndarray


@dataclass(frozen=True)
class Inputs:
    images: np.ndarray
    codes: np.ndarray


class ImageContents(Contents):
    template, full_effort_size, members = "images.html", 32 * 32, 8
    cell_examples = 240

    explainer: ImageExplainer

    def is_drawn(self, split: int) -> bool:
        return self.explainer.draws

    def real(self, split: int) -> dict[str, Inputs]:
        """Pick some of the sample's inputs that go "left" and "right", where any do.

        Those that stand in for a traversal are evenly spaced along the split, and on both sides.
        """
        if self.no_rows or not self.evaluation:
            return {}
        images, codes = self.evaluation.sample.rows.inputs, self.evaluation.sample.decided.values
        sides = sides_in_order(self.explainer.tree, split, codes)
        if self.is_drawn(split):
            chosen = [np.sort(rows)[:_REAL] for rows in sides]
        elif all(map(len, sides)):
            chosen = [evenly_spaced(rows, min(_REAL, len(rows))) for rows in sides]
        else:
            return {}
        named = zip(("left", "right"), chosen, strict=True)
        return {side: Inputs(images[rows], codes[rows]) for side, rows in named if len(rows)}

    def stops(self, split: int) -> list[float]:
        return stops(self.explainer, split).tolist()

    @cached_property
    def traversals(self) -> dict[int, list[Frames]]:
        return {split: list(self._traversals(split)) for split in self.splits}

    def _traversals(self, split: int) -> Iterator[Frames]:
        explainer, starts = (
            self.explainer,
            self._starts(split)[: max(1, _TRAVERSALS // len(self.splits))],
        )
        codes = np.concatenate([traversed_codes(explainer, split, code) for *_, code in starts])
        decoded = explainer.generator.decode(codes).reshape(-1, STEPS, *explainer.schema.shape)
        for (start, caption, _), images in zip(starts, decoded, strict=True):
            yield Frames(start, caption, images)

    def _starts(self, split: int) -> list[tuple[str, str, np.ndarray]]:
        """List where a split's traversals begin, the most telling first."""
        tree, codes = self.explainer.tree, self.explainer.class_codes
        labels = tree.classes_below(split)
        labels = labels[np.argsort(-tree.counts[split, labels], kind="stable")]
        of_classes = [("class", f"the mean of {tree.class_names[i]}", codes[i]) for i in labels]
        of_inputs = [
            ("input", f"the first real input of the {side} side", real.codes[0])
            for side, real in self.real(split).items()
        ]
        here = ("split", "the mean at this split", self.explainer.reference.node_codes[split])
        means = ("means", "the mean of all class means", codes.mean(axis=0))
        return [here, *of_classes[:1], *of_inputs[:1], means, *of_inputs[1:], *of_classes[1:]]

    @cached_property
    def samples(self) -> np.ndarray | None:
        is_few = self.explainer.tree.num_classes <= SPLITS
        return class_samples(self.explainer, _SAMPLES) if is_few and self.explainer.draws else None

    def summary(self, split: int) -> np.ndarray | None:
        """Give three pictures: the left side, the difference, and the right side."""
        if split not in self.splits:
            return None
        if self.is_drawn(split):
            return pictures.summary(self.traversals[split][0].images)
        if not (real := self.real(split)):
            return None
        left, right = pictures.unit(real["left"].images[0]), pictures.unit(real["right"].images[-1])
        return np.stack([left, np.ones_like(left), right])

    def card(self, split: int) -> list[Tile] | None:
        if (frames := self.summary(split)) is None:
            return None
        is_drawn, tree = self.is_drawn(split), self.explainer.tree
        names = [tree.names_below(node) for node in children(tree, split)]
        left, right = side_tiles(names, frames, "drawn" if is_drawn else "real")
        return [left, *(Tile(each, "the change") for each in frames[1:-1] if is_drawn), right]

    def thumbnails(self, rows: Rows) -> list[str]:
        """Encode images for a cell of the confusion matrix. Photos keep their own shape."""
        if max(self.explainer.schema.shape[:2]) <= pictures.LONGEST_SIDE:
            return [pictures.strip_uri(image) for image in np.asarray(rows.inputs)]
        photos = dict(as_taken(rows, _THUMBNAIL))
        return [picture_uri(photos[at], lossy=True) for at in range(len(rows))]

    def split_figure(self, split: int, title: str) -> Figure | None:
        """Draw a traversal from each type of start above its changes, and then real inputs."""
        strips = []
        drawn = self.traversals[split] if self.explainer.draws else []
        for each in {each.start: each for each in drawn[::-1]}.values():
            changes = pictures.tinted(each.images, each.images[0])
            strips += [(shortened(f"from {each.caption}", 48), each.images), ("", changes)]
        strips += [(f"real, going {side}", real.images) for side, real in self.real(split).items()]
        return strips_figure(title, strips) if strips else None

    def figures(self) -> Iterator[tuple[str, Figure]]:
        yield from super().figures()
        if self.samples is not None:
            names = shortened_apart(self.explainer.schema.classes, 24)
            strips = list(zip(names, self.samples, strict=True))
            yield "samples", strips_figure("What the decoder draws for each class", strips)
