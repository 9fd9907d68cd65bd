from types import SimpleNamespace

import numpy as np
import pytest

from tests.parts.spots import PATCH, SIDE, data_of, marked, photos, rows_of
from tfcvae import InputError
from tfcvae._data.images.parts import Parts, directions, unit
from tfcvae._fitting.cards.without_parts import from_photos
from tfcvae._fitting.preparation import prepare
from tfcvae._model.cards import regions

ENCODER = {"encoder": "hf://a/b"}


def errors(job, x, y):
    return np.mean(job.choice.fitted.probabilities(rows_of(x, y)).argmax(axis=1) != y)


def test_the_first_region_is_the_spot(colours):
    job, (x, y, places) = prepare(data_of(*photos(90)[:2]), ENCODER), photos(30, seed=1)
    assert (job.schema.modality, errors(job, x, y)) == ("parts", 0)
    cards, tree, tensor = job.choice.scorecards, job.choice.fitted.tree, job.schema.transform(x)
    seen = (
        cards,
        tree,
        tensor,
        tree.apply(cards.split_odds(tensor)),
        job.schema.extractor.likeness(x),
    )
    found = regions.strongest_regions(*seen, np.tile([SIDE, SIDE], (30, 1)), 50)
    assert np.isin(np.transpose(np.divmod(found.patches[:, 0], SIDE)) - places, (0, 1)).all()
    assert (job.schema.extractor.parts.classes[found.parts[:, 0]] == y).all()
    is_padding = found.parts == regions.NO_PART
    assert is_padding[:, -1].all() and not found.boxes[is_padding].any()
    assert regions.heat_maps(*seen).sum(axis=(1, 2)) == pytest.approx(found.points.sum(axis=1))


def test_a_part_is_the_mean_of_real_patches_and_none_is_a_test_photos(colours):
    x, y, _ = photos(24)
    job = prepare(data_of(x, y), ENCODER)
    backbone = job.schema.extractor
    parts = Parts.from_arrays(backbone.parts.to_arrays())
    patches = directions(np.concatenate([*backbone.raw_patches(x)]), parts.centre)
    for part, (ids, places) in enumerate(zip(parts.source_ids, parts.source_patches, strict=True)):
        rows = ids[ids != ""].astype(int)
        assert len(set(rows)) == (places >= 0).sum() < 10
        assert (y[rows] == parts.classes[part]).all() and not set(ids) & set(job.partition.test.ids)
        mean = unit(patches[rows, places[places >= 0]].mean(axis=0))
        assert mean == pytest.approx(parts.vectors[part], abs=1e-3)


def test_auto_takes_pooled_features_where_parts_cant_tell(colours):
    """The classes have the same spots, over other shares of the photo."""
    x, y = photos(300, classes=1)[0], np.arange(300) % 2
    x[:, : 2 * PATCH] = x[y == 1, : 7 * PATCH] = 20, 230, 20
    x[:, -PATCH:, : 4 * PATCH] = 230, 20, 20
    job = prepare(data_of(x, y), ENCODER)
    assert (job.schema.modality, job.settings.splits) == ("backbone", "network")
    assert "logistic regression on pooled features" in job.choice.why
    assert prepare(data_of(x, y), {**ENCODER, "splits": "scorecard"}).schema.parts


def test_flags_for_cards(colours):
    data = data_of(*photos(60, classes=2)[:2])
    job = prepare(data, {**ENCODER, "max_terms": 1, "positive": "0"})
    assert len(job.schema.parts) == 1 and job.choice.fitted.tree.label[-1] == 0
    with pytest.raises(InputError, match="--pairs is for a table"):
        prepare(data, {**ENCODER, "pairs": 2})
    with pytest.raises(InputError, match="pretrained --encoder"):
        prepare(data, {"splits": "scorecard"})


def test_many_unlabelled_photos_go_to_the_network_unless_parts_are_asked_for(colours):
    data = data_of(*photos(90)[:2])
    data.train.labels[45:] = None
    assert not prepare(data, ENCODER).schema.parts
    assert errors(prepare(data, {**ENCODER, "splits": "scorecard"}), *photos(30, 1)[:2]) == 0


def test_a_dropped_shortcut_stays_out_through_a_later_edit(colours):
    def dropped(job, names):
        fitted = job.choice.fitted
        run = SimpleNamespace(schema=job.schema, tree=fitted.tree, predictor=fitted)
        return from_photos(run, job, names)[1]

    def of_the_mark(job):
        gain = job.schema.cells(marked(new, slice(None))) - job.schema.cells(new)
        return [name for name, each in gain.mean().items() if each > 0.2]

    x, y, _ = photos(90)
    new, labels, _ = photos(30, seed=1)
    job = prepare(data_of(marked(x, y == 0), y), ENCODER)
    first, old = dropped(job, of_the_mark(job)), job.schema.extractor.parts
    assert not of_the_mark(first) and not set(of_the_mark(job)) & set(first.schema.parts)
    assert errors(first, new, labels) == errors(first, marked(new, slice(None)), labels) == 0
    parts = first.schema.extractor.parts
    shared = set(old.names) & set(parts.names)
    assert shared and len(set(parts.names)) == len(parts.names)
    for name in shared:
        assert old.vectors[old.names.index(name)] @ parts.vectors[parts.names.index(name)] > 0.9
    assert not of_the_mark(dropped(first, parts.names[-1:]))
