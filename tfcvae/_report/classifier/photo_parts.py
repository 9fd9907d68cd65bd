"""The page of photos whose splits are scorecards over parts: real crops, and outlines."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from matplotlib.figure import Figure

from tfcvae._batches import flattened
from tfcvae._drawing import shortened, shortened_apart
from tfcvae._explain.examples.backgrounds import background_marks
from tfcvae._explain.examples.photos import ExamplePhotos, as_jpeg
from tfcvae._explain.modalities.parts import PartsExplainer
from tfcvae._explain.results import Explanation, Reason
from tfcvae._model.cards.comparison import RIGHT
from tfcvae._model.cards.regions import lines, lines_toward
from tfcvae._model.trees.drawing import Tile
from tfcvae._report.classifier.backbone import BackboneContents
from tfcvae._report.classifier.photo_figures import crop_frames, photos_of
from tfcvae._report.figures import strips_figure

_GALLERY, _IN_ALL_GALLERIES, _ON_A_CARD = 6, 240, 3
_LARGE, _SMALLER, _MANY = 1024, 512, 40  # pixels a side, for a few photos and for many


@dataclass(frozen=True, kw_only=True)
class ShownPart:
    """A part adds `points` toward `side` in a usual photo of the class that it came from."""

    term: str
    name: str
    learned_from: str
    side: str
    points: float
    crops: list[int]


@dataclass(frozen=True, eq=False)
class PartsContents(BackboneContents):
    explainer: PartsExplainer

    cards_template, card_rows_template = "photo_parts.html", "photo_rows.html"

    @property
    def example_photos(self) -> ExamplePhotos:
        example_photos = self.explainer.reference.example_photos
        assert example_photos is not None
        return example_photos

    @property
    def has_class_cards(self) -> bool:
        return self.explainer.cards.comparison.is_by_class

    @cached_property
    def marks(self) -> dict[str, str]:
        """What to say of each part that may show no more than the background."""
        return background_marks(self.explainer.schema.extractor.parts, self.example_photos)

    @cached_property
    def class_parts(self) -> dict[str, list[ShownPart]]:
        """The parts on each class's card, strongest first, where each class has one."""
        classes = self.explainer.schema.classes if self.has_class_cards else ()
        return {name: _strongest_first(self._parts(label)) for label, name in enumerate(classes)}

    @cached_property
    def panels(self) -> dict[int, list[ShownPart]]:
        """The parts that have a say at each split, strongest first."""
        tree = self.explainer.tree
        splits = self.explainer.cards.paths(tree, tree.leaves)
        return {split: _strongest_first(self._parts_at(dim)) for split, dim, _ in splits}

    def _parts_at(self, dim: int) -> Iterable[ShownPart]:
        if not self.has_class_cards:
            return self._parts(dim)
        sides = zip(self.explainer.cards.sides[dim], self.class_parts.values(), strict=True)
        return [
            replace(part, side="right" if side == RIGHT else "left")
            for side, parts in sides
            for part in parts
            if side
        ]

    @cached_property
    def _slopes(self) -> np.ndarray:
        """(cards, parts): the points that a part's full presence adds."""
        return lines(self.explainer.cards)[:, 1]

    def _parts(self, card: int) -> Iterator[ShownPart]:
        schema, (found, elsewhere) = self.explainer.schema, self.example_photos.presence
        parts, slopes = schema.extractor.parts, self._slopes[card]
        for index in np.flatnonzero(slopes).tolist():
            yield ShownPart(
                term=parts.names[index],
                name=schema.wording(parts.names[index]),
                learned_from=schema.classes[parts.classes[index]],
                side="right" if slopes[index] > 0 else "left",
                points=abs(float(slopes[index] * (found[index] - elsewhere[index]))),
                crops=[] if self.no_rows else self.example_photos.crops_of(index),
            )

    def heaviest(self, explained: Explanation) -> list[Reason]:
        """Give the parts with the most points, for the photo's class or against it.

        The explanation's own reasons are in order of their signed points, so they may lack the
        strongest parts that speak against the class.
        """
        cards, schema = self.explainer.cards, self.explainer.schema
        x = flattened(schema.transform(explained.input[None], quiet=True))
        label = np.array([schema.classes.index(explained.prediction)])
        found = cards.reasons(x, label, len(cards.names))
        parts, weights = found.names[0], np.nan_to_num(found.weights[0])
        slopes = lines_toward(cards, x, label)[1, 0, parts]
        return [
            Reason(
                feature=(name := cards.names[parts[at]]),
                value=None,
                weight=float(weights[at]),
                without=float(found.without[0, at]),
                kind="part" if weights[at] * slopes[at] > 0 else "lack",
                wording=schema.wording(name),
            )
            for at in np.argsort(-np.abs(weights), kind="stable")[: len(explained.reasons)]
        ]

    def on_card(self, split: int) -> list[ShownPart]:
        """Choose each side's strongest part, and then the next. The left side's come first."""
        ranked = [part for part in self.panels[split] if part.crops]
        leaders = [*{part.side: part for part in ranked[::-1]}.values()]
        chosen = [*leaders, *(part for part in ranked if part not in leaders)][:_ON_A_CARD]
        return sorted(chosen, key=lambda part: part.side)

    @property
    def galleries(self) -> dict[str, list[int]]:
        classes, labels = self.explainer.schema.classes, self.example_photos.labels
        count = int(np.clip(_IN_ALL_GALLERIES // len(classes), 1, _GALLERY))
        return {
            name: np.flatnonzero(labels == i)[:count].tolist() for i, name in enumerate(classes)
        }

    def large(self, explanations: Sequence[Explanation]) -> list[str]:
        side = _LARGE if len(explanations) <= _MANY else _SMALLER
        uris = {i: self.uri(as_jpeg(pixels)) for i, pixels in photos_of(explanations, side)}
        return [uris[i] for i in range(len(explanations))]

    @staticmethod
    def uri(jpeg: bytes) -> str:
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"

    def card(self, split: int) -> list[Tile] | None:
        if split not in self.panels:
            return super().card(split)
        parts = self.on_card(split)
        frames = crop_frames(self.example_photos, [part.crops[0] for part in parts])
        return [
            Tile(frame, self._caption(part), int(part.side == "right"))
            for part, frame in zip(parts, frames, strict=True)
        ] or None

    def _caption(self, part: ShownPart) -> str:
        return f"{part.name}, {self.marks.get(part.term, f'of {part.learned_from}')}"

    def split_figure(self, split: int, title: str) -> Figure | None:
        if split not in self.panels:
            return super().split_figure(split, title)
        return None if self.has_class_cards else self._parts_figure(title, self.panels[split])

    def figures(self) -> Iterator[tuple[str, Figure]]:
        yield from super().figures()
        names = shortened_apart(self.explainer.schema.classes)
        for label, parts in enumerate(self.class_parts.values()):
            if figure := self._parts_figure(f"Points for {names[label]}", parts):
                yield f"class-{label}", figure

    def _parts_figure(self, title: str, parts: Sequence[ShownPart]) -> Figure | None:
        arrows = {} if self.has_class_cards else {"left": " ←", "right": " →"}
        marks = self.marks
        strips = [
            (
                f"{shortened(part.name)}: +{part.points:.1f}{arrows.get(part.side, '')}"
                + (f", {marks[part.term]}" if part.term in marks else ""),
                crop_frames(self.example_photos, part.crops),
            )
            for part in parts
            if part.crops
        ]
        return strips_figure(title, strips) if strips else None


def _strongest_first(parts: Iterable[ShownPart]) -> list[ShownPart]:
    return sorted(parts, key=lambda part: -part.points)
