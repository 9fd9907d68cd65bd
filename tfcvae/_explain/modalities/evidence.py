"""Explain images by their evidence maps: exact points for places, with no gradient."""

import numpy as np

from tfcvae._data.images.originals import upright_sizes
from tfcvae._explain.checks.covering import box_masks, painted_trials
from tfcvae._explain.checks.verdicts import ReasonCheck, reason_check
from tfcvae._explain.explainer import Batch
from tfcvae._explain.modalities.images import spelled_box
from tfcvae._explain.modalities.redrawn import RedrawingExplainer
from tfcvae._explain.reasons.places import Places
from tfcvae._explain.reasons.regions import Region
from tfcvae._explain.results import Reasons
from tfcvae._model import evidence
from tfcvae._model.cards.comparison import runners_up
from tfcvae._model.cards.regions import boxes_on_grid

_MOST_REGIONS, _PAINTED = 9, 3


class EvidenceExplainer(RedrawingExplainer):
    most_reasons, names_rivals = _MOST_REGIONS, True
    reasons_method = (
        f"The fall in the predicted class's probability when an image's {_PAINTED} strongest "
        "regions are painted over, against regions of the same shape and like colour elsewhere."
    )

    @property
    def maps(self) -> evidence.MapReader:
        assert self.generator.maps is not None
        return self.generator.maps

    def runners_up(self, batch: Batch) -> np.ndarray:
        return runners_up(self.maps.points(batch.x).sum(axis=(1, 2)), batch.labels)

    def reasons(self, batch: Batch, count: int) -> Reasons:
        """The reasons are regions. A class of absence has one reason: what its runner-up lacks."""
        maps, labels, count = self.maps, batch.labels, min(count, _MOST_REGIONS)
        points, names = maps.points(batch.x), np.array(self.schema.classes, object)
        rivals, lacks = runners_up(points.sum(axis=(1, 2)), labels), maps.absences[labels]
        heat, shown = evidence.between(points, labels, rivals), maps.shown(points, labels, rivals)
        signed = np.where(lacks[:, None, None], -shown, shown)
        strengths, middles = evidence.strongest_places(signed, _MOST_REGIONS)
        sizes = upright_sizes(batch.rows.originals, batch.rows.inputs.shape)
        boxes, owners = boxes_on_grid(middles, maps.grid, sizes), np.where(lacks, rivals, labels)
        on_paths = {
            node for leaf in set(batch.decided.leaves) for node in self.tree.path(leaf)[:-1]
        }
        at_splits = {split: evidence.at_split(points, self.tree, split) for split in on_paths}

        def places(row: int) -> Places:
            name, owner = names[owners[row]], int(owners[row])
            regions = [
                Region(part=name, name=name, index=owner, points=size, box=tuple(box))
                for size, box in zip(strengths[row].tolist(), boxes[row].tolist(), strict=True)
                if size > 0
            ]
            path = self.tree.path(batch.decided.leaves[row])[:-1]
            return Places(
                regions=() if lacks[row] else tuple(regions[:count]),
                too_weak=regions[0] if lacks[row] and regions else None,
                height=int(sizes[row, 0]),
                width=int(sizes[row, 1]),
                cells=shown[row],
                at_splits={split: at_splits[split][row] for split in path},
            )

        weights = np.where((strengths > 0) & ~lacks[:, None], strengths, np.nan)[:, :count]
        weights[lacks, 0] = heat[lacks].sum(axis=(1, 2))
        return Reasons(
            feature=np.repeat(names[owners, None], count, axis=1),
            value=np.array([[*map(spelled_box, row[:count])] for row in boxes], object),
            weight=weights,
            without=np.full(weights.shape, None),
            kind=np.repeat(np.where(lacks, "lack", "place")[:, None], count, axis=1),
            heat_maps=evidence.by_pixel(heat, *self.schema.shape[:2]),
            places=tuple(map(places, range(len(labels)))),
            rather_than=names[rivals],
        )

    def check_reasons(self, batch: Batch) -> ReasonCheck:
        """The check uses only the images that have a region."""
        shape, found = self.schema.shape, self.reasons(batch, _PAINTED).places or ()
        rows = [i for i, each in enumerate(found) if each.regions]
        images = batch.x.reshape(-1, *shape)[rows]
        masks = (
            box_masks([region.box for region in each.regions], (each.height, each.width), shape)
            for each in found
            if each.regions
        )
        tried = np.array([*images, *painted_trials(images, masks)])
        return reason_check(self.predictor, tried, batch.labels[rows])
