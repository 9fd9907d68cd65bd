import numpy as np
import pytest
from scipy import ndimage

from tfcvae._data.images.symmetry import suited_changes
from tfcvae._settings.data_facts import DataFacts
from tfcvae._settings.recipes import resolve


@pytest.mark.parametrize(
    ("kind", "encoder"), [("images", "deep"), ("table", "dense3"), ("text", "shallow")]
)
def test_the_best_recipe_learns_a_leaf_a_class(train_tiny, kind, encoder):
    run = train_tiny(kind, recipe="best", epochs=10)
    assert run.settings.encoder == encoder
    assert len(run.model.tree.leaves) == len(run.schema.classes)
    assert run.record["scores"]["error"] < 0.25


def test_augmentation_follows_the_images_and_can_be_switched_off():
    data = DataFacts("images", (28, 28, 1), 5000, 10, changes=frozenset({"flip"}))

    def changes(**chosen):
        settings = resolve({"recipe": "best", **chosen}, data)
        return settings.shift, settings.warp, settings.flip

    assert changes() == (0.04, 0, True)
    assert changes(flip=False) == (0.04, 0, False)
    assert changes(augment=False) == (0, 0, False)
    assert changes(augment=False, warp=0.2) == (0, 0.2, False)


@pytest.mark.parametrize(
    ("mirrored", "degrees", "suited"),
    [
        ("never", 0, set()),
        ("at random", 0, {"flip"}),
        ("by class", 0, set()),
        ("never", 30, {"warp"}),
    ],
)
def test_a_change_suits_where_it_yields_real_images_of_the_same_class(mirrored, degrees, suited):
    random, letter = np.random.default_rng(0), np.zeros((28, 28))
    letter[5:23, 7:11] = letter[19:23, 7:21] = 1
    inked = letter * ndimage.gaussian_filter(random.normal(150, 250, (400, 28, 28)), (0, 2, 2))
    turned = [ndimage.rotate(one, degrees * random.uniform(-1, 1), reshape=False) for one in inked]
    flips = random.integers(0, 2, 400) * (mirrored != "never")
    images = np.where(flips[:, None, None], np.flip(turned, axis=2), turned)
    labels = flips * (mirrored == "by class")
    assert suited_changes(np.uint8(images.clip(0, 255))[..., None], labels) == suited
