import numpy as np
import pytest
import tensorflow as tf

import tfcvae
from tests.maps.spotted import spotted
from tfcvae._cvae.encoders.evidence import EvidenceMaps
from tfcvae._cvae.encoders.local import LocalEncoder
from tfcvae._cvae.flow.spectrum import Spectrum
from tfcvae._cvae.litert import converted
from tfcvae._cvae.model.augmentation import distort
from tfcvae._cvae.model.noise import row_keys
from tfcvae._data.images.symmetry import suited_changes
from tfcvae._explain.checks.verdicts import judged_check
from tfcvae._explain.counterfactuals.redrawing import Opinions, RedrawingSearch, Task
from tfcvae._model import evidence
from tfcvae._model.cards.regions import boxes_on_grid
from tfcvae._model.litert_graph import LiteRTGraph
from tfcvae._settings.data_facts import DataFacts
from tfcvae._settings.recipes import resolve

PHOTOS = DataFacts("images", (48, 48, 3), 2000, 3)


def test_a_total_is_twice_the_mean_of_the_strongest_cells_even_where_they_tie():
    layer = EvidenceMaps(3, seed=0)
    features = np.random.default_rng(0).normal(size=(4, 8, 10, 5)).astype("f")
    features[0, 1:] = features[0, 0, 0]
    totals = layer(features).numpy().sum(axis=(1, 2))
    logits = layer.maps(features).numpy().reshape(4, 80, 3)
    maps = np.logaddexp(0, logits - logits.mean(axis=2, keepdims=True))
    assert totals == pytest.approx(2 * np.sort(maps, axis=1)[:, -4:].mean(axis=1), abs=1e-5)
    layer.is_broad.assign(1.0)
    assert layer(features).numpy().sum(axis=(1, 2)) == pytest.approx(2 * maps.mean(1), abs=1e-5)


@pytest.mark.parametrize(
    ("shape", "grid"), [((48, 62, 1), (12, 16)), ((128, 100, 3), (16, 13)), ((9, 9, 3), (3, 3))]
)
def test_a_cell_sees_only_what_is_around_it(shape, grid):
    encoder = LocalEncoder(shape, np.random.default_rng(0), flips=False)
    x = tf.Variable(np.random.default_rng(0).random((2, *shape), "f"))
    encoder(x)
    for stage in encoder.stack:
        stage.normalisation.gamma.assign(tf.ones_like(stage.normalisation.gamma))
    with tf.GradientTape() as tape:
        features = encoder(x)
        cell = features[:, grid[0] // 2, grid[1] // 2]
    seen = np.argwhere(tf.convert_to_tensor(tape.gradient(cell, x)).numpy().any(axis=(0, 3)))
    assert features.shape[1:3] == grid
    assert (np.ptp(seen, axis=0) + 1).tolist() == np.minimum(encoder.sight, shape[:2]).tolist()
    middle = (np.array(grid) // 2 + 0.5) * shape[:2] / grid - 0.5
    assert seen.mean(axis=0) == pytest.approx(middle, abs=1)


def test_regions_share_no_cell_and_pixels_keep_the_sum():
    heat = np.zeros((1, 6, 8))
    heat[0, 0, :4], heat[0, 4, 6], heat[0, 2, 2] = (3, 1, 0.5, 0.25), 3.5, -9
    points, middles = evidence.strongest_places(heat, 4)
    assert points.tolist() == [[4, 3.5, 0.75, 0]]
    boxes = boxes_on_grid(middles, (6, 8), np.array([[60, 160]]))
    assert boxes[0, :2].tolist() == [[0, 0, 40, 20], [100, 30, 160, 60]]
    assert evidence.by_pixel(heat, 25, 31).sum() == pytest.approx(heat.sum(), abs=1e-5)


def test_the_spectrum_is_the_best_linear_guess_of_a_noisy_image():
    spectrum, random = Spectrum((24, 32, 3)), np.random.default_rng(0)
    spectrum.adapt(images := spotted(200)[0] / np.float32(255))
    x = spectrum.standard(images).numpy()
    noisy = 0.4 * x + 0.6 * (noise := random.standard_normal(x.shape, "f"))
    guess, velocity = (each.numpy() for each in spectrum(noisy, tf.fill([200, 1, 1, 1], 0.6)))
    assert np.mean((guess - x) ** 2) < 0.3 * np.mean(x**2)
    assert np.mean((guess - x) * guess) == pytest.approx(0, abs=0.01 * float(np.mean(x**2)))
    assert velocity - (noise - x) == pytest.approx((x - guess) / 0.6, abs=1e-3)


def test_turns_are_exact_and_suit_only_images_with_no_up():
    image = np.random.default_rng(0).random((1, 6, 6, 1), "f")
    keys = row_keys(0, 0, tf.range(40))
    turned = distort(tf.tile(image, [40, 1, 1, 1]), keys, shift=0, warp=0, flip=False, turn=True)
    ways = {np.rot90(image[0], way).tobytes() for way in range(4)}
    assert {each.numpy().tobytes() for each in turned} == ways
    x, y, _ = spotted(400)
    square = x[:, :, 4:28]
    assert "turn" in suited_changes(square, y) and "turn" not in suited_changes(x, y)
    with_sky = square // 2 + np.linspace(120, 0, 24, dtype="u1")[:, None, None]
    assert "turn" not in suited_changes(with_sky, y)


def test_photos_get_maps_and_drawing_unless_they_need_other_leaves():
    settings = resolve({}, PHOTOS)
    assert (settings.encoder, settings.swap_weight) == ("maps", 0)
    assert 0 < resolve({"epochs": 2}, PHOTOS).draw_steps < settings.draw_steps
    assert settings.draw_steps < resolve({}, PHOTOS, has_gpu=lambda: True).draw_steps
    assert resolve({"draw_steps": 0}, PHOTOS).draw_steps == 0
    others = (
        ({"tree": "cart"}, PHOTOS),
        ({"max_leaves": 5}, DataFacts("images", (48, 48, 3), 2000, 3, leaves=5)),
        ({}, DataFacts("images", (48, 48, 3), 2000, 3, unlabelled=1500)),
        ({}, DataFacts("images", (28, 28, 1), 2000, 3)),
    )
    found = [(each.encoder, each.draw_steps) for each in (resolve(*other) for other in others)]
    assert found == [("conv", 0)] * 3 + [("dense", 0)]


@pytest.mark.parametrize(
    ("chosen", "data", "message"),
    [
        ({"encoder": "maps", "tree": "cart"}, PHOTOS, "one leaf a class"),
        ({"draw_steps": 5, "max_leaves": 5, "encoder": "conv"}, PHOTOS, "one leaf a class"),
        ({"encoder": "maps", "latent_dim": 2}, PHOTOS, "at least 3"),
        ({"draw_steps": 5}, DataFacts("table", (4,), 500, 2), "needs images"),
        ({"turn": True}, DataFacts("images", (48, 64, 3), 500, 2), "square"),
    ],
)
def test_what_maps_and_drawing_cannot_do_is_refused(chosen, data, message):
    with pytest.raises(tfcvae.InputError, match=message):
        resolve(chosen, data)


class Brightener:
    """It stands in for the flow. Bolder attempts are brighter, and those under 200 are real."""

    def redrawn(self, images, own, target, parent, attempt, strength):
        return np.uint8(images + np.reshape(strength, (-1, 1, 1, 1)) * 150 * attempt.reach)

    def looks_real(self, images, labels):
        return images.max(axis=(1, 2, 3)) < 200


def test_an_edit_needs_the_model_the_judge_and_a_real_look_and_the_first_is_judged_blind():
    # For each image: the brightness that the model needs, and that the judge needs.
    needs = np.array([[60, 60], [60, 120], [60, 255], [210, 0], [255, 0]])
    images = np.zeros((5, 4, 4, 1), np.uint8)
    images[3] = 100

    def opinions(drafts, rows):
        arrives, agrees = drafts.mean(axis=(1, 2, 3)) >= needs[rows].T
        return Opinions(arrives, 0 * rows, agrees, agrees)

    search = RedrawingSearch(Task(Brightener(), images, *np.zeros((3, 5, 2)), opinions))
    assert search.is_found.tolist() == [True, True, False, False, False]
    assert search.is_accepted.tolist() == [True, False, False, False, False]
    assert search.has_edit.tolist() == [True, True, True, False, False]
    assert search.has_arrived.tolist() == [True, True, True, True, False]
    assert search.images.mean(axis=(1, 2, 3)).tolist() == [67, 122, 0, 100, 0]
    assert search.frames(0, 3).mean(axis=(1, 2, 3)).tolist() == [0, 33, 67]


@pytest.mark.parametrize(("accepted", "verdict"), [(22, "pass"), (14, "weak"), (11, "fail")])
def test_counterfactuals_pass_only_if_the_judge_accepts_most(accepted, verdict):
    hits = np.arange(24) < accepted
    assert judged_check(hits, np.zeros(24, bool)).verdict == verdict
    assert judged_check(hits, None).verdict == verdict.replace("pass", "weak")


@pytest.mark.parametrize("is_broad", [0.0, 1.0])
def test_the_saved_graph_gives_the_layers_points(is_broad):
    layer, features = EvidenceMaps(3, seed=0), np.random.default_rng(0).random((2, 48 * 4), "f")
    layer.build((None, 6, 8, 4))
    layer.is_broad.assign(is_broad)

    def points(flat):
        return tf.reshape(layer(tf.reshape(flat, [-1, 6, 8, 4])), [-1, 48 * 3])

    graph = LiteRTGraph(np.frombuffer(converted(points, features.shape[1]), np.uint8))
    np.testing.assert_allclose(graph(features), points(features), atol=1e-6)
