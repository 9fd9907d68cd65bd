import os
import pickle

import numpy as np

from tests.parts.spots import Colours, data_of, photos
from tfcvae._fitting.fit import fit
from tfcvae._fitting.folds import cross_validate
from tfcvae._fitting.preparation import prepare
from tfcvae._pretrained.backbone import Backbone


def test_a_later_job_finds_the_same_features_without_the_network(cache):
    x, first, second, other = photos(100)[0], Colours(), Colours(), Colours("other weights")
    for each in (first, second, other):
        each.standardise_on(x[:80], x[80:])
    assert [len(each.passed) for each in (first, second, other)] == [100, 0, 100]
    np.testing.assert_array_equal(first(x), second(x))
    np.testing.assert_allclose(second(x[:80]).mean(axis=0), 0, atol=1e-4)


def test_folds_pass_no_photo_again(colours):
    job = prepare(data_of(*photos(90)[:2]), {"encoder": "hf://a/b"})
    found, _ = cross_validate(job, fit(job), 2)
    assert [fold["error"] for fold in found["folds"]] == [0, 0]
    assert sum(len(each.passed) for each in colours) == 90


def test_photos_that_are_only_predicted_leave_nothing_on_disk(cache):
    x, backbone = photos(5)[0], Colours()
    backbone(x)
    backbone.patches(x)
    assert (len(backbone.passed), cache.exists()) == (5, False)
    backbone.keep(x)
    assert (len(backbone.passed), len([*cache.rglob("*.npz")])) == (5, 5)


def test_a_damaged_file_is_computed_again_and_mended(cache):
    x = photos(4)[0]
    Colours().keep(x)
    empty, cut, flipped, _ = cache.rglob("*.npz")
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:500])
    content = bytearray(flipped.read_bytes())
    content[2000] ^= 1
    flipped.write_bytes(content)
    for passes in (3, 0):
        (backbone := Colours()).keep(x)
        assert len(backbone.passed) == passes


def test_a_cache_that_cant_be_written_costs_only_time(cache, caplog):
    cache.write_text("a file, where a folder is wanted")
    x, backbone = photos(100)[0], Colours()
    backbone.standardise_on(x)
    assert backbone(x).shape == (100, 32)
    assert caplog.text.count("TFCVAE_CACHE names another folder") == 1


def test_files_that_no_training_used_for_a_week_are_deleted(cache):
    x = photos(6)[0]
    Colours().keep(x)
    for path in cache.rglob("*.npz"):
        os.utime(path, (0, 0))
    (backbone := Colours()).keep(x[:2])
    assert (len(backbone.passed), len([*cache.rglob("*.npz")])) == (0, 2)


def test_a_pickle_holds_nothing_of_the_photos(cache):
    backbone, seen = Backbone(None), Colours()
    seen(photos(20)[0])
    backbone._remembered, backbone._recent = seen._remembered, seen._recent
    assert len(pickle.dumps(backbone)) < 500
