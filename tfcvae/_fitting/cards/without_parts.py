"""Drop parts from a run: paint them out of its training photos, and learn all parts again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from tfcvae._batches import chunks
from tfcvae._data import Rows, Schema
from tfcvae._data.images.parts import Parts, cosines, directions
from tfcvae._data.schema.columns import field_values
from tfcvae._data.schema.modalities.backbone import BackboneSchema
from tfcvae._data.schema.modalities.parts import PartsSchema
from tfcvae._data.spool import Spool, SpooledArray
from tfcvae._errors import notice
from tfcvae._fitting.cards.candidates import FittedCards
from tfcvae._fitting.cards.parts import fit_parts
from tfcvae._fitting.preparation import Prepared
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._scorecard.parts.erasing import painted, patches_to_paint

_SAME = 0.9  # the cosine at which a new part takes an old one's number, and so its wording
_PHOTOS_A_BATCH = 32


def without_parts(job: Prepared, terms: Sequence[str]) -> FittedCards:
    """Only the parts and their cards see painted photos. The page shows real ones."""
    old = job.schema.extractor.parts
    is_dropped = np.isin(old.names, terms)
    erased = np.r_[old.erased, old.vectors[is_dropped]]
    pooled = pooled_schema(job.schema)
    rows = _without(erased, pooled, job.every.take(pooled.encode_labels(job.every.labels) >= 0))
    fitted = fit_parts(replace(job, schema=pooled), rows)
    new = _numbered(fitted.schema.extractor.parts, old.take(np.flatnonzero(~is_dropped)))
    wordings = tuple(each for each in pooled.wordings if each[0] in new.names)
    schema = PartsSchema.of(replace(pooled, wordings=wordings), replace(new, erased=erased))
    cards = replace(cast(ColumnCards, fitted.cards), names=new.names)
    return FittedCards(schema, fitted.tree, cards)


def pooled_schema(schema: Schema) -> Schema:
    """The same photos through the same backbone, looking for no parts."""
    return replace(BackboneSchema(**field_values(schema)), parts=())


def _without(erased: np.ndarray, schema: Schema, rows: Rows) -> Rows:
    backbone = schema.extractor
    backbone.keep(rows.inputs)
    seen = (directions(each, backbone.parts.centre) for each in backbone.raw_patches(rows.inputs))
    likeness = np.concatenate([cosines(each, erased).max(axis=1) for each in seen])
    masks = patches_to_paint(
        likeness.reshape(len(rows), backbone.side, backbone.side), np.random.default_rng(0)
    )
    notice(
        f"Painting over {masks.mean():.0%} of the {len(rows):,} training photos' area, in every "
        "class alike. They pass through the backbone again, and all parts are learned anew."
    )
    spool = Spool(schema.shape, np.uint8)
    for batch in chunks(rows.inputs, _PHOTOS_A_BATCH):
        spool.append(painted(batch, masks[spool.count : spool.count + len(batch)]))
    rows = replace(rows, inputs=SpooledArray(spool))
    backbone.keep(rows.inputs)
    return rows


def _numbered(new: Parts, old: Parts) -> Parts:
    """No number is used again for a part that shows something else."""
    alike = (new.vectors @ old.vectors.T) * (new.classes[:, None] == old.classes)
    numbers = np.zeros(len(alike), int)
    while alike.max(initial=0) >= _SAME:
        part, was = np.unravel_index(alike.argmax(), alike.shape)
        numbers[part], alike[part], alike[:, was] = old.numbers[was], 0, 0
    fresh = int((numbers == 0).sum())
    numbers[numbers == 0] = old.last_number + 1 + np.arange(fresh)
    return replace(new, numbers=numbers, last_number=old.last_number + fresh)
