from dataclasses import replace

import numpy as np
import pytest

from tests.novelty.cases import Model
from tests.parts.spots import PATCH, SIDE, data_of, marked, photos
from tfcvae import InputError
from tfcvae._data.images.parts import Parts, directions, unit
from tfcvae._fitting.cards.parts import parts_candidate
from tfcvae._fitting.cards.without_parts import without_parts
from tfcvae._fitting.fit import fit
from tfcvae._fitting.preparation import prepare
from tfcvae._model.cards import regions

ENCODER = {"encoder": "hf://a/b"}


def errors(fitted, x, y):
    return np.mean(fitted.predictor.decide(fitted.schema.transform(x)).labels != y)


def test_the_first_region_is_the_spot(colours):
    fitted, (x, y, places) = fit(prepare(data_of(*photos(90)[:2]), ENCODER)), photos(30, seed=1)
    schema = fitted.schema
    assert (schema.modality, errors(fitted, x, y)) == ("parts", 0)
    seen = fitted.predictor.cards, schema.transform(x), y, schema.extractor.likeness(x)
    found = regions.strongest_regions(*seen, np.tile([SIDE, SIDE], (30, 1)), 50)
    assert np.isin(np.transpose(np.divmod(found.patches[:, 0], SIDE)) - places, (0, 1)).all()
    assert (schema.extractor.parts.classes[found.parts[:, 0]] == y).all()
    is_padding = found.parts == regions.NO_PART
    assert is_padding[:, -1].all() and not found.boxes[is_padding].any()
    assert regions.heat_maps(*seen).sum(axis=(1, 2)) == pytest.approx(found.points.sum(axis=1))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_part_that_is_wholly_absent_earns_no_region(colours, classes):
    fitted = fit(prepare(data_of(*photos(60, classes=classes)[:2]), ENCODER))
    cards, (x, y, _) = fitted.predictor.cards, photos(6, seed=1, classes=classes)
    tensor = fitted.schema.transform(x)
    assert regions.evidence(cards, tensor, y).any(axis=1).all()
    for part in range(len(cards.names)):
        without = np.where(np.arange(tensor.shape[1]) == part, np.float32(0), tensor)
        for label in range(classes):
            assert not regions.evidence(cards, without, np.full(6, label))[:, part].any()


def test_patches_unlike_any_in_training_are_flagged_with_no_second_pass(colours, tmp_path):
    model = Model.of(data_of(*photos(150)[:2]), **ENCODER).reloaded(tmp_path)
    new, passed = photos(200, seed=1)[0], len(colours[0].passed)
    assert model.novelty.names == ("strange_patches", "class_distance")
    assert model.flagged(new) < 0.04 and len(colours[0].passed) == passed + 200
    assert model.flagged(marked(new, slice(None))) > 0.95


def test_a_part_is_the_mean_of_real_patches_and_none_is_a_test_photos(colours):
    x, y, _ = photos(24)
    job = prepare(data_of(x, y), ENCODER)
    backbone = fit(job).schema.extractor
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

    def network(job):
        raise LookupError(job.schema.modality)

    with pytest.raises(LookupError, match="backbone"):
        fit(prepare(data_of(x, y), ENCODER), network)
    asked = fit(prepare(data_of(x, y), {**ENCODER, "splits": "scorecard"}), network)
    assert asked.schema.parts and "logistic regression on pooled features" in asked.why


def test_flags_for_cards(colours):
    data = data_of(*photos(60, classes=2)[:2])
    fitted = fit(prepare(data, {**ENCODER, "max_terms": 1, "positive": "0"}))
    assert len(fitted.schema.parts) == 1 and fitted.predictor.tree.label[-1] == 0
    with pytest.raises(InputError, match="--pairs is for a table"):
        fit(prepare(data, {**ENCODER, "pairs": 2}))
    with pytest.raises(InputError, match="pretrained --encoder"):
        prepare(data, {"splits": "scorecard"})


def test_many_unlabelled_photos_go_to_the_network_unless_parts_are_asked_for(colours):
    data = data_of(*photos(90)[:2])
    data.train.labels[45:] = None
    assert parts_candidate(prepare(data, ENCODER)) is None
    assert errors(fit(prepare(data, {**ENCODER, "splits": "scorecard"})), *photos(30, 1)[:2]) == 0


def test_a_dropped_shortcut_stays_out_through_a_later_edit(colours):
    def dropped(fitted, names):
        return without_parts(replace(job, schema=fitted.schema), names)

    def of_the_mark(fitted):
        gain = fitted.schema.cells(marked(new, slice(None))) - fitted.schema.cells(new)
        return [name for name, each in gain.mean().items() if each > 0.2]

    x, y, _ = photos(90)
    new, labels, _ = photos(30, seed=1)
    job = prepare(data_of(marked(x, y == 0), y), ENCODER)
    fitted = fit(job)
    first, old = dropped(fitted, of_the_mark(fitted)), fitted.schema.extractor.parts
    assert not of_the_mark(first) and not set(of_the_mark(fitted)) & set(first.schema.parts)
    assert errors(first, new, labels) == errors(first, marked(new, slice(None)), labels) == 0
    parts = first.schema.extractor.parts
    shared = set(old.names) & set(parts.names)
    assert shared and len(set(parts.names)) == len(parts.names)
    for name in shared:
        assert old.vectors[old.names.index(name)] @ parts.vectors[parts.names.index(name)] > 0.9
    assert not of_the_mark(dropped(first, parts.names[-1:]))
