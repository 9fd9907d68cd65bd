"""Photos whose splits are scorecards over parts: exact points, and the places that earned them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from tfcvae._data import Rows, Schema
from tfcvae._data.images.originals import upright_sizes
from tfcvae._explain.checks.covering import box_masks, painted_trials
from tfcvae._explain.checks.verdicts import ReasonCheck, reason_check
from tfcvae._explain.examples.choosing_photos import choose_example_photos
from tfcvae._explain.explainer import Batch
from tfcvae._explain.modalities.backbone import PAINTED, BackboneExplainer
from tfcvae._explain.modalities.images import spelled_box
from tfcvae._explain.reasons.regions import PhotoRegions, Region
from tfcvae._explain.reference import Reference
from tfcvae._explain.results import Reasons
from tfcvae._model.cards import regions
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.predictor import Predictor

PLACES = 3  # The page outlines this many places in a photo, and the check paints them over.


class PartsExplainer(BackboneExplainer):
    no_counterfactuals = (
        "No counterfactual is offered for parts: a photo with its evidence painted over is no "
        "real photo, and often keeps its class. The most similar photo of another class stands in."
    )
    reasons_method = (
        f"The fall in the predicted class's probability when a photo's {PLACES} strongest regions "
        "are painted over, against regions of the same shape and like colour elsewhere."
    )

    @classmethod
    def completed(
        cls,
        reference: Reference,
        predictor: Predictor,
        schema: Schema,
        train: Rows,
        validation: Rows | None,
    ) -> Reference:
        return replace(reference, example_photos=choose_example_photos(schema, train, validation))

    @property
    def cards(self) -> ColumnCards:
        """They read each part's presence as a column."""
        return cast(ColumnCards, self.predictor.scorecards)

    @property
    def most_reasons(self) -> int:
        return len(self.cards.names)

    def reasons(self, batch: Batch, count: int) -> Reasons:
        """A part that is there has a place. One whose lack counts has none."""
        cards, inputs = self.cards, batch.rows.inputs
        likeness = self.schema.extractor.likeness(inputs)  # first, since that pass gives `x` too
        x, labels = batch.x, batch.labels
        sizes, exact = (
            upright_sizes(batch.rows.originals, inputs.shape),
            cards.reasons(x, labels, count),
        )
        order, weights, (_, slopes) = (
            exact.names,
            exact.weights,
            regions.lines_toward(cards, x, labels),
        )
        is_there = weights * np.take_along_axis(slopes, order, axis=1) > 0
        likest = likeness.reshape(*likeness.shape[:2], -1).argmax(axis=2)
        boxes = regions.boxes(np.take_along_axis(likest, order, 1), likeness.shape[-1], sizes)
        places = np.array([[*map(spelled_box, row)] for row in boxes], object)
        found = regions.strongest_regions(cards, x, labels, likeness, sizes, self.most_reasons)
        return Reasons(
            feature=np.array(cards.names)[order],
            value=np.where(is_there, places, "nowhere"),
            weight=weights,
            without=exact.without,
            rather_than=self.rather_than(exact),
            kind=np.where(is_there, "part", "lack"),
            heat_maps=self.enlarged(regions.heat_maps(cards, x, labels, likeness)),
            photo_regions=tuple(self._photo_regions(batch, found, sizes, count)),
        )

    def _photo_regions(
        self, batch: Batch, found: regions.Regions, sizes: np.ndarray, count: int
    ) -> Iterator[PhotoRegions]:
        names, example_photos, originals = (
            self.cards.names,
            self.reference.example_photos,
            batch.rows.originals,
        )
        for i, rival in enumerate(self.default_targets(batch).tolist()):
            ranked, by_box = [*self._regions(found, i)], defaultdict(list)
            for region in ranked:
                by_box[region.box].append(region)
            yield PhotoRegions(
                regions=tuple(ranked[:count]),
                places=tuple(map(tuple, by_box.values()))[:PLACES],
                height=int(sizes[i, 0]),
                width=int(sizes[i, 1]),
                original=None if originals is None else originals[i],
                example_photos=example_photos,
                rival=self.schema.classes[rival],
                likest=example_photos.likest(batch.x[i, len(names) :], rival)
                if example_photos
                else None,
            )

    def _regions(self, found: regions.Regions, row: int) -> Iterator[Region]:
        for rank in np.flatnonzero(found.parts[row] != regions.NO_PART):
            term = self.cards.names[index := int(found.parts[row, rank])]
            yield Region(
                part=term,
                points=float(found.points[row, rank]),
                box=tuple(found.boxes[row, rank].tolist()),
                name=self.schema.wording(term),
                index=index,
            )

    def check_reasons(self, batch: Batch) -> ReasonCheck:
        """The check uses only the photos that have a region."""
        batch, shape = self.batch(batch.rows.take(slice(PAINTED))), self.schema.shape
        photo_regions = self.reasons(batch, PLACES).photo_regions or ()
        rows = [i for i, each in enumerate(photo_regions) if each.places]
        if not rows:
            return reason_check(self.predictor, batch.x[rows], batch.labels[rows])
        masks = (
            box_masks([place[0].box for place in each.places], (each.height, each.width), shape)
            for each in photo_regions
            if each.places
        )
        painted = painted_trials((batch.rows.inputs[i] for i in rows), masks)
        tried = self.schema.transform(np.stack(painted), quiet=True)
        return reason_check(self.predictor, np.r_[batch.x[rows], tried], batch.labels[rows])
