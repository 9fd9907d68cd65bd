"""The page of photos whose splits are scorecards over parts: real crops, and outlines."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.figure import Figure

from tfcvae._drawing import shortened
from tfcvae._explain.examples.photos import ExamplePhotos, as_jpeg
from tfcvae._explain.modalities.parts import PartsExplainer
from tfcvae._explain.results import Explanation
from tfcvae._model.cards.card import Card
from tfcvae._model.cards.regions import lines
from tfcvae._report.classifier.backbone import BackboneContents
from tfcvae._report.classifier.photo_figures import crop_frames, photos_of
from tfcvae._report.figures import strips_figure

_GALLERY, _IN_ALL_GALLERIES, _ON_A_CARD = 6, 240, 3
_LARGE, _SMALLER, _MANY = 1024, 512, 40  # pixels a side, for a few photos and for many


@dataclass(frozen=True, kw_only=True)
class ShownPart:
    """`points` is what finding it adds toward `side`, as clearly as its class usually has it."""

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

    @cached_property
    def boards(self) -> dict[int, list[ShownPart]]:
        """Each scorecard's parts, strongest first."""
        cards = self.explainer.cards
        return {
            split: sorted(self._parts(card), key=lambda part: -part.points)
            for split, card in cards.splits(self.explainer.tree).items()
        }

    def _parts(self, card: Card) -> Iterator[ShownPart]:
        schema, (found, elsewhere) = self.explainer.schema, self.example_photos.presence
        parts = schema.extractor.parts
        slopes = lines(self.explainer.cards)[self.explainer.cards.cards.index(card), 1]
        for index in np.flatnonzero(slopes).tolist():
            yield ShownPart(
                term=parts.names[index],
                name=schema.wording(parts.names[index]),
                learned_from=schema.classes[parts.classes[index]],
                side="right" if slopes[index] > 0 else "left",
                points=abs(float(slopes[index] * (found[index] - elsewhere[index]))),
                crops=[] if self.no_rows else self.example_photos.crops_of(index),
            )

    def on_card(self, split: int) -> list[ShownPart]:
        """Each side's strongest, and then the next. The left side's come first."""
        ranked = [part for part in self.boards[split] if part.crops]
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

    def card(self, split: int) -> np.ndarray | None:
        if split not in self.boards:
            return super().card(split)
        crops = [part.crops[0] for part in self.on_card(split)]
        frames = [*crop_frames(self.example_photos, crops)]
        blanks = [np.ones_like(frame) for frame in frames[:1]] * (_ON_A_CARD - len(frames))
        return np.concatenate(frames + blanks, axis=1) if frames else None

    def split_figure(self, split: int, title: str) -> Figure | None:
        if split not in self.boards:
            return super().split_figure(split, title)
        strips = [
            (
                f"{shortened(part.name)}: +{part.points:.1f} {'←' if part.side == 'left' else '→'}",
                crop_frames(self.example_photos, part.crops),
            )
            for part in self.boards[split]
            if part.crops
        ]
        return strips_figure(title, strips) if strips else None
