"""The page of images that have evidence maps, or that the decoder redraws across each split."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.figure import Figure

from tfcvae._drawing import shortened
from tfcvae._explain.modalities.redrawn import DRAWN_SPLITS, RedrawingExplainer
from tfcvae._explain.reference import children, sides_in_order
from tfcvae._explain.results import Explanation
from tfcvae._model.evidence import MapReader, at_split
from tfcvae._report import pictures
from tfcvae._report.classifier.images import ImageContents
from tfcvae._report.figures import strips_figure

_FRAMES, _SAMPLES, _MOST_SAMPLED_CLASSES = 7, 6, 12


@dataclass(frozen=True)
class Crossing:
    """This is one image on its way across a split, from the left side to the right."""

    caption: str
    origin: int  # the frame that is the image as it was
    frames: np.ndarray
    values: np.ndarray  # the model's own, for each frame
    beside: np.ndarray  # each frame's evidence at the split, or else its change


class RedrawnContents(ImageContents):
    template, full_effort_size = "redrawn.html", 48 * 48

    explainer: RedrawingExplainer

    @property
    def maps(self) -> MapReader | None:
        return self.explainer.generator.maps

    @cached_property
    def crossings(self) -> dict[int, list[Crossing]]:
        drawn = self.splits[: DRAWN_SPLITS * self.explainer.draws]
        return {split: found for split in drawn if (found := list(self._crossings(split)))}

    def is_drawn(self, split: int) -> bool:
        return split in self.crossings

    def _crossings(self, split: int) -> Iterator[Crossing]:
        explainer, tree = self.explainer, self.explainer.tree
        for side, node in enumerate(children(tree, split)):
            starts = self._starts_on(split, side, tree.classes_below(node))
            if traversal := explainer.traversal(split, starts, _FRAMES):
                frames, origin = np.asarray(traversal.frames), side * (_FRAMES - 1)
                label = explainer.predictor.decide(frames[[origin]]).labels[0]
                source = "a drawing of" if self.no_rows else "a real image of"
                beside = pictures.tinted(frames, frames[origin])
                if self.maps:
                    cells = at_split(self.maps.points(frames), tree, split, self.maps.absences)
                    beside = pictures.with_cells(frames, cells, by_side=True)
                caption = f"{source} {tree.class_names[label]}"
                yield Crossing(caption, origin, frames, traversal.values, beside)

    def _starts_on(self, split: int, side: int, classes: np.ndarray) -> np.ndarray:
        """Return images that go to one side, those nearest to the side's median first."""
        explainer = self.explainer
        if self.no_rows:
            starts = explainer.samples(np.resize(classes, 3))
        elif self.evaluation:
            sample = self.evaluation.sample
            rows = sides_in_order(explainer.tree, split, sample.decided.values)[side]
            typical = rows[np.argsort(np.abs(np.arange(len(rows)) - len(rows) / 2))]
            return explainer.pixels(sample)[typical]
        else:
            starts = explainer.starts(classes)
        values = explainer.predictor.decide(starts).values[:, explainer.tree.dim[split]]
        return starts[(values > explainer.tree.routing[split]) == side]

    def stand_in(self, explanation: Explanation) -> tuple[str, np.ndarray] | None:
        """Return the other class and its likest real image, for an answer with no redrawing."""
        kept, changed = self.explainer.reference.example_images, explanation.counterfactual
        name = changed.target if changed else explanation.rather_than
        if kept is None or name is None or self.no_rows:
            return None
        image = np.round(255 * pictures.unit(explanation.input))
        found = kept.nearest(image, self.explainer.schema.class_index(name))
        return None if found is None else (name, found)

    @cached_property
    def samples(self) -> np.ndarray | None:
        classes = self.explainer.tree.num_classes
        if not self.explainer.draws or classes > _MOST_SAMPLED_CLASSES:
            return None
        drawn = self.explainer.samples(np.repeat(np.arange(classes), _SAMPLES))
        return drawn.reshape(classes, _SAMPLES, *drawn.shape[1:])

    def summary(self, split: int) -> np.ndarray | None:
        """Give two pictures, of the left side and of the right."""
        if self.is_drawn(split):
            return self.crossings[split][0].frames[[0, -1]]
        frames = super().summary(split)
        return None if frames is None else frames[[0, -1]]

    def split_figure(self, split: int, title: str) -> Figure | None:
        strips = []
        for each in self.crossings.get(split, ()):
            strips += [(shortened(f"from {each.caption}", 48), each.frames)]
            strips += [("its evidence" if self.maps else "the change", each.beside)]
        strips += [(f"real, going {side}", real.images) for side, real in self.real(split).items()]
        return strips_figure(title, strips) if strips else None
