"""Drop parts from a run: paint them out of its training photos, and learn all parts again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tfcvae._batches import chunks
from tfcvae._data import Rows, Schema
from tfcvae._data.columns import field_values
from tfcvae._data.modalities.backbone import BackboneSchema
from tfcvae._data.modalities.parts import PartsSchema
from tfcvae._data.rows import concatenated
from tfcvae._data.spool import Spool, SpooledArray
from tfcvae._errors import notice
from tfcvae._jobs.baselines import Baselines
from tfcvae._jobs.parts import fit_parts, with_cards
from tfcvae._jobs.preparation import Prepared
from tfcvae._jobs.terms import picked, terms_of
from tfcvae._runs.classifier import ClassifierRun
from tfcvae._scorecard.erasing import painted, patches_to_paint
from tfcvae._scorecard.parts import Parts, cosines, directions
from tfcvae._scorecard.scorecards import Scorecards

_SAME = 0.9  # the cosine at which a new part takes an old one's number, and so its wording
_PHOTOS_A_BATCH = 32


def from_photos(
    run: ClassifierRun, job: Prepared, given: str | Sequence[str]
) -> tuple[list[str], Prepared]:
    """Only the parts and their cards see painted photos. The network and the page see real ones."""
    terms, old = picked(given, terms_of(run), "--drop-terms"), job.schema.extractor.parts
    is_dropped = np.isin(old.names, terms)
    erased = np.r_[old.erased, old.vectors[is_dropped]]
    pooled = replace(BackboneSchema(**field_values(job.schema)), parts=())
    rows = concatenated(job.parts.train, job.parts.validation)
    rows = _without(erased, pooled, rows.take(pooled.encode_labels(rows.labels) >= 0))
    settings, tree = job.settings, run.tree
    if tree.num_classes == 2:
        settings = replace(settings, positive=pooled.classes[tree.classes_below(tree.right[0])[0]])
    fitted = fit_parts(pooled, rows, settings, job.class_weights)
    assert isinstance(fitted.scorecards, Scorecards)

    new = _numbered(fitted.schema.extractor.parts, old.take(np.flatnonzero(~is_dropped)))
    wordings = tuple(each for each in pooled.wordings if each[0] in new.names)
    schema = PartsSchema.of(replace(pooled, wordings=wordings), replace(new, erased=erased))
    choice = replace(job.choice, fitted=with_cards(schema, fitted.tree, fitted.scorecards.cards))
    baselines = Baselines(pooled, job.parts, job.class_weights)
    return terms, replace(job, schema=schema, choice=choice, baselines=baselines)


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
