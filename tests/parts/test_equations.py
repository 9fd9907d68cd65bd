import numpy as np
import pytest
from scipy.special import expit, log_softmax

from tfcvae._data.images.parts import cosines, presence, unit
from tfcvae._fitting.cards.parts import _sample
from tfcvae._model.cards.regions import boxes
from tfcvae._scorecard.parts.cards import fit_part_cards
from tfcvae._scorecard.parts.erasing import painted, patches_to_paint
from tfcvae._scorecard.parts.learning import distinct, slopes


def test_presence_is_the_mean_of_the_three_greatest_cosines():
    random = np.random.default_rng(0)
    patches, vectors = random.normal(size=(2, 9, 4)), random.normal(size=(3, 4))
    found = presence(cosines(unit(patches), unit(vectors)))
    for row, part in np.ndindex(2, 3):
        v = vectors[part]
        each = sorted(p @ v / np.linalg.norm(p) / np.linalg.norm(v) for p in patches[row])
        assert found[row, part] == pytest.approx(max(np.mean(each[-3:]), 0))


def test_the_slopes_are_those_of_the_loss():
    random = np.random.default_rng(0)
    batch, vectors = unit(random.normal(size=(6, 9, 4))), unit(random.normal(size=(4, 4)))
    owners, labels, bias = np.array([0, 0, 1, 1]), np.arange(6) % 2, np.array([0.3, -0.1])

    def loss(vectors, bias):
        found = np.sort(cosines(batch, unit(vectors)))[..., -3:].mean(axis=2)
        logits = 3 * found.reshape(6, 2, 2).sum(axis=2) + bias
        return -log_softmax(logits, axis=1)[np.arange(6), labels].mean()

    step, shift = 1e-6 * random.normal(size=(4, 4)), 1e-6 * random.normal(size=2)
    of_vectors, of_bias = slopes(vectors, bias, owners, batch, labels)
    change = loss(vectors + step, bias + shift) - loss(vectors, bias)
    assert change == pytest.approx((of_vectors * step).sum() + of_bias @ shift, rel=1e-3)


def test_a_part_repeats_only_those_of_its_own_class():
    vectors = unit(np.array([[1, 0], [1, 0.1], [0, 1], [1, 0]]))
    assert distinct(vectors, np.array([0, 0, 0, 1])).tolist() == [0, 2, 3]


def slopes_of(card, parts):
    found = np.zeros(parts)
    for term in card.terms:
        found[term.columns[0]] = term.points[1] - term.points[0]
    return found


def test_two_classes_share_a_card_that_gives_no_part_to_the_wrong_side():
    random = np.random.default_rng(0)
    x = random.random((6000, 5), np.float32)
    truth, owners = np.array([4, -2, 0.7, -0.3, 0.3]), np.array([1, 0, 1, 1, 0])
    labels = (random.random(6000) < expit((x - 0.5) @ truth + 1)).astype(int)
    (card,) = fit_part_cards(x, owners, labels, np.full(2, 7.0), right=1)
    assert slopes_of(card, 5) == pytest.approx([4, -2, 0.7, 0, 0], abs=0.25)
    assert card.points(x).mean(axis=0) == pytest.approx(0, abs=1e-5)
    assert expit(card.log_odds(x)).mean() == pytest.approx(labels.mean(), abs=1e-4)
    assert all((term.low < term.points).all() for term in card.terms)
    (short,) = fit_part_cards(x, owners, labels, np.ones(2), right=1, most=2)
    assert [term.columns for term in short.terms] == [(0,), (1,)]


def test_each_of_three_classes_has_a_card_of_its_own_parts():
    random = np.random.default_rng(0)
    x, truth, owners = random.random((6000, 4)), np.array([4, 2, 3, 1]), np.array([0, 1, 2, 2])
    logits = (x - 0.5) * truth @ np.eye(3)[owners]
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    found = [slopes_of(card, 4) for card in fit_part_cards(x, owners, labels, np.ones(3))]
    np.testing.assert_allclose(found, np.eye(3)[owners].T * truth, rtol=0.2)


def test_a_card_of_photos_that_are_all_alike_has_only_its_base():
    labels = (np.arange(8) < 2).astype(int)
    (card,) = fit_part_cards(np.full((8, 3), 0.5), np.ones(3, int), labels, np.ones(2), right=1)
    assert (card.terms, expit(card.base)) == ((), pytest.approx(0.25, abs=1e-4))


def test_boxes_are_in_the_originals_pixels_and_stay_inside():
    found = boxes(np.array([[0, 2 * 16 + 5, 255]]), 16, np.array([[256, 512]]))
    assert found.tolist() == [[[0, 0, 64, 32], [128, 16, 224, 64], [448, 224, 512, 256]]]


def test_a_sample_takes_from_the_largest_classes():
    labels = np.repeat([0, -1, 1, 2], [500, 40, 30, 200])
    rows = _sample(labels, 230, np.random.default_rng(0))
    assert np.bincount(labels[rows]).tolist() == [100, 30, 100]
    assert len(_sample(labels, 2000, np.random.default_rng(0))) == 730


def test_photos_without_the_part_are_painted_alike():
    likeness = np.zeros((10, 8, 8))
    likeness[:3, 2, 5] = 0.9
    masks = patches_to_paint(likeness, np.random.default_rng(0))
    assert masks[:, 1:4, 4:7].all() and masks.sum() == 10 * 9
    images = np.full((10, 16, 32, 3), 7, np.uint8)
    images[:, 2:8, 16:28], images[:, 0, 0] = 200, 99
    assert np.unique(painted(images, masks), return_counts=True)[1].tolist() == [15330, 30]
