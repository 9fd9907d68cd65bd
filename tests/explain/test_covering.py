from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

import tfcvae
from tests import samples
from tests.pictures import scenes
from tfcvae._data import Rows
from tfcvae._data.images.originals import Original
from tfcvae._explain.checks.covering import moved_elsewhere, painted_over
from tfcvae._explain.modalities import explainer_of
from tfcvae._explain.modalities.images import ImageExplainer
from tfcvae._explain.reference import Reference
from tfcvae._model.generator import Generator
from tfcvae._report.classifier.page import report_of


@pytest.mark.parametrize("seed", range(5))
def test_the_control_has_the_same_shape_and_lies_on_the_object_too(seed):
    image, mask = np.full((60, 80, 3), 250, np.uint8), np.zeros((60, 80), bool)
    image[15:45, 10:60] = (30, 120, 30)
    mask[20:28, 14:18] = mask[20:22, 14:26] = True
    moved = moved_elsewhere(image, mask, np.random.default_rng(seed), avoid=mask)
    shapes = [places - places.min(axis=0) for places in map(np.argwhere, (mask, moved))]
    assert np.array_equal(*shapes) and not (mask & moved).any()
    assert (image[moved] == (30, 120, 30)).all()


def test_paint_takes_the_colour_around_it():
    clean, mask = np.full((40, 40, 3), 250, np.uint8), np.zeros((40, 40), bool)
    clean[5:20, 5:20], mask[10:14, 10:14] = 30, True
    assert (painted_over(np.where(mask[..., None], 99, clean), [mask]) == clean).all()


def test_the_second_check_of_a_split_fails_a_picture_of_the_wrong_place(image_run, monkeypatch):
    explainer = explainer_of(image_run)
    batch = explainer.batch(image_run.read(samples.bars(90, seed=1)[0]))
    split = int(image_run.tree.splits[-1])
    [true] = explainer.check_splits(batch, [split], 90)
    assert true.second.moved > 0.8 > 0.4 > true.second.control
    assert "swap loss" in explainer.splits_method

    decode = explainer.predictor.decode
    monkeypatch.setattr(explainer.predictor, "decode", lambda z: np.roll(decode(z), 8, axis=1))
    [wrong] = explainer.check_splits(batch, [split], 90)
    assert wrong.second.verdict == "fail"


def test_reasons_are_in_the_originals_pixels(image_run, tmp_path):
    rows = image_run.read(samples.bars(1)[0])
    rows = replace(rows, originals=np.array([Original(tmp_path, ("a.jpg",), 600, 900)]))
    [why] = tfcvae.explain(image_run, rows, reasons=9, counterfactuals=False)
    assert {each.feature: each.value for each in why.reasons}["right"] == "x 600-899, y 200-399"


@pytest.mark.parametrize("is_sharp", [True, False])
def test_a_decoder_draws_photos_only_if_it_keeps_their_edges(image_run, is_sharp):
    photos = scenes(12)
    model = Mock(Generator, encode=lambda x: (x, None))
    model.decode = lambda x: x if is_sharp else x.mean(axis=0) + 0 * x
    schema = replace(image_run.schema, shape=photos.shape[1:])
    rows, reference = Rows(photos, None, np.arange(12)), Reference.load(image_run.folder)
    assert ImageExplainer.completed(reference, model, schema, rows, None).draws == is_sharp


def test_where_it_cant_nothing_is_decoded_or_called_verified(image_run, tmp_path, monkeypatch):
    replace(Reference.load(image_run.folder), draws=False).save(tmp_path)
    explainer = replace(explainer_of(image_run), reference=Reference.load(tmp_path))
    rows = image_run.own_parts().test
    [why] = explainer.explain(rows.take([0]))
    assert not why.counterfactual.verified
    assert "can't draw" in why.to_json()["counterfactual"]["not_offered"]
    report = report_of(explainer, image_run.record, image_run.history, rows, "given rows")
    assert "evenly spaced along the split" in report.html
    for claim in ("Verified", "No small change", "The decoded picture", "Drawn by the decoder"):
        assert claim not in report.html
