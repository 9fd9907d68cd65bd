from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit, softmax
from sklearn.tree import DecisionTreeClassifier

from tfcvae._model.head import Head
from tfcvae._model.trees.axis import Tree
from tfcvae._model.trees.calibration import UNCALIBRATED, calibrated_logits
from tfcvae._model.trees.cutoff import Cutoff
from tfcvae._model.trees.hierarchy import build_hierarchy, graft_kinds

RANDOM = np.random.default_rng(0)
MEAN = RANDOM.normal(0, 1.5, (2000, 4)).astype(np.float32)
SCALE = RANDOM.uniform(0.3, 2, MEAN.shape).astype(np.float32)
STUMP = build_hierarchy(np.eye(2), 4)[0]
NOISY = (MEAN[:, 0] * MEAN[:, 1] + MEAN[:, 2] + RANDOM.normal(size=2000) > 0).astype(int)
TREES = {
    "stump": STUMP,
    "kinds": graft_kinds(STUMP, np.eye(5), np.array([0, 0, 1, 1, 1]), np.arange(4))[0],
    "cart": Tree.from_sklearn(DecisionTreeClassifier(max_leaf_nodes=6).fit(MEAN, NOISY), 2),
}


@pytest.mark.parametrize("tree", TREES.values(), ids=TREES)
@pytest.mark.parametrize(("positive", "probability"), [(1, 0.3), (0, 0.3), (1, 0.7)])
def test_a_cut_off_moves_rows_and_no_probability(tree, positive, probability):
    head = Head(tree, (1.7, 0.6))
    cut = head.cut(positive, probability, np.ones(4))
    probabilities, leaves = head.probabilities(MEAN, SCALE), cut.leaves(MEAN, SCALE)
    assert np.array_equal(cut.probabilities(MEAN, SCALE), probabilities)
    assert np.array_equal(tree.label[leaves] == positive, probabilities[:, positive] > probability)
    stays = tree.label[leaves] == head.labels(MEAN, SCALE)
    assert 0.3 < stays.mean() < 0.99
    assert np.array_equal(leaves[stays], tree.apply(MEAN)[stays])
    for mean, scale, leaf in zip(MEAN[:100], SCALE, leaves, strict=False):
        for node in tree.path(leaf)[1:]:
            split = tree.parent[node]
            goes_left = float(mean[tree.dim[split]]) <= cut.threshold_for(node, mean, scale)
            assert goes_left == (node == tree.left[split])


@pytest.mark.parametrize("name", ["stump", "kinds"])
def test_it_is_an_offset_to_the_roots_threshold_in_each_rows_own_deviations(name):
    cut = Head(TREES[name], (1.7, 0.6)).cut(1, 0.2, np.full(4, 0.5))
    moved = MEAN.copy()
    moved[:, cut.tree.dim[0]] -= cut.tree.cutoff.offset * SCALE[:, cut.tree.dim[0]]
    assert np.array_equal(cut.labels(MEAN, SCALE), TREES[name].predict(moved))
    assert np.array_equal(cut.leaves(MEAN, np.full_like(MEAN, 0.5)), cut.tree.apply(MEAN))
    assert "σ?" in str(cut.tree) and "1 above a probability of 0.2" in str(cut.tree)


@pytest.mark.parametrize("probability", [1e-6, 0.2, 0.5, 0.999999])
def test_a_scorecard_needs_the_cut_offs_log_odds_in_points(probability):
    head = Head(replace(STUMP, columns=(("age",),)), UNCALIBRATED)
    cut = head.cut(STUMP.label[STUMP.right[0]], probability, np.ones(4))
    assert cut.tree.points_needed(0) == pytest.approx(logit(probability), abs=1e-8)
    assert cut.tree.tests[0] == f"points(age) ≤ {logit(probability):.3g}"


def test_a_cut_off_that_release_0_2_stored_keeps_its_classes():
    stored = {"positive": 1, "probability": 0.45, "offset": 0.0, "scale": 1.0}
    cutoff = Cutoff.from_arrays({f"cutoff_{key}": np.array(each) for key, each in stored.items()})
    head = Head(replace(TREES["cart"], cutoff=cutoff), (1.7, 0.6))
    plain = softmax(calibrated_logits(head.log_integral(MEAN, SCALE), 1.7, 0.6), axis=1)
    swapped = np.where(TREES["cart"].predict(MEAN) == 1, plain.max(axis=1), plain.min(axis=1))
    assert np.array_equal(head.labels(MEAN, SCALE), swapped > 0.45)
    assert not np.array_equal(head.cut(1, 0.45, np.ones(4)).labels(MEAN, SCALE), swapped > 0.45)
