from dataclasses import replace

import numpy as np
import pytest

import tfcvae
from tests import samples
from tfcvae._explain.modalities import explainer_of


def test_a_traversal_of_images_turns_one_sides_class_into_the_others(image_run):
    images, labels = samples.bars(9)
    split = int(image_run.tree.splits[-1])
    left = tfcvae.traverse(image_run, split).left[0]
    for start in ({"label": left}, {"x": images[labels == int(left)][0]}):
        found = tfcvae.traverse(image_run, split, steps=5, **start)
        assert found.frames.shape == (5, 8, 8, 1)
        assert found.values[0] < found.threshold < found.values[-1]
        ends = image_run.predict(found.frames[[0, -1]])["prediction"].tolist()
        assert ends == [*found.left, *found.right]


def test_a_traversal_refuses_a_leaf_and_two_starts(image_run):
    with pytest.raises(tfcvae.InputError, match="is no split"):
        tfcvae.traverse(image_run, int(image_run.tree.leaves[0]))
    with pytest.raises(tfcvae.InputError, match="one start"):
        tfcvae.traverse(image_run, label=0, x=samples.bars(1)[0])


def test_a_tables_splits_are_told_in_its_own_units_and_names(table_run):
    tree, train = table_run.tree, table_run.own_parts().train
    goes_left = tree.below[tree.left[0]][
        np.searchsorted(tree.leaves, table_run.predict(train)["leaf"])
    ]
    root, lower = (tfcvae.traverse(table_run, split) for split in tree.splits)
    leading, incomes = root.contrasts[0], train.inputs["income"]
    assert leading.feature == "income"
    means = [incomes[goes_left].mean(), incomes[~goes_left].mean()]
    assert [leading.left, leading.right] == pytest.approx(means)
    assert lower.contrasts[0].feature == "class = first"
    assert root.frames["income"].between(10_000, 99_000).all()
    assert set(root.frames["class"]) <= {"first", "second", "third"}


def test_the_splits_of_text_and_arrays_name_what_the_classes_differ_in(text_run, features_run):
    filler = {"the", "a", "today", "very", "we", "saw", "and", "then", "new", "good"}
    words = [contrast.feature for contrast in tfcvae.traverse(text_run).contrasts[:5]]
    assert len(words) == 5 and not filler & set(words)
    found = tfcvae.traverse(features_run)
    assert found.contrasts[0].feature in ("x[0]", "x[1]", "x[2]")
    assert 80 < found.frames.mean() < 160


def test_the_check_of_pictures_passes_a_true_move_and_flags_one_that_does_nothing(image_run):
    explainer, splits = explainer_of(image_run), image_run.tree.splits.tolist()
    batch = explainer.batch(image_run.read(samples.bars(90, seed=1)[0]))
    for check in explainer.check_splits(batch, splits, 90):
        assert check.moved > 0.9 > 0.3 > check.control and not check.is_weak
    tree, swapped = explainer.tree, explainer.reference.node_codes.copy()
    swapped[[tree.left[0], tree.right[0]]] = swapped[[tree.right[0], tree.left[0]]]
    wrong = replace(explainer, reference=replace(explainer.reference, node_codes=swapped))
    (check,) = wrong.check_splits(batch, [0], 90)
    assert check.moved < 0.1 and check.is_weak


def test_the_check_of_columns_flags_a_list_that_leaves_out_what_decides(table_run):
    explainer, rows = explainer_of(table_run), table_run.read(samples.applications(100, seed=1))
    batch = explainer.batch(rows)
    (true,) = explainer.check_splits(batch, [0], 100)
    assert true.moved > 0.8 > 0.3 > true.control and not true.is_weak
    idle = replace(explainer.reference.contrasts[0][0], position=explainer.schema.columns[1].start)
    wrong = replace(explainer, reference=replace(explainer.reference, contrasts={0: (idle,)}))
    assert wrong.check_splits(batch, [0], 100)[0].is_weak


def test_top_reasons_matter_more_than_random_ones(text_run, image_run):
    for run, inputs in (
        (text_run, samples.messages(60, seed=1)),
        (image_run, samples.bars(30, seed=1)[0]),
    ):
        explainer = explainer_of(run)
        check = explainer.check_reasons(explainer.batch(run.read(inputs)))
        assert check.top > max(0, 2 * check.random)


def test_log_odds_are_the_models_own_and_go_on_where_those_level_off(features_run):
    predictor = explainer_of(features_run).predictor
    x = np.random.default_rng(0).normal(size=(50, 5)).astype(np.float32) / 3
    probabilities = features_run.model.predict(x, verbose=0)
    odds, classes = predictor.log_odds(x, probabilities.argmax(axis=1))
    sure = probabilities.max(axis=1) > 0.7
    assert sure.any() and (classes == probabilities.argmax(axis=1)).all()
    np.testing.assert_allclose(1 / (1 + np.exp(-odds[sure])), probabilities.max(1)[sure], atol=1e-3)
    mean = explainer_of(features_run).class_codes[[0, 0]]
    near, far = predictor.head.logits(mean, np.float32([[0.02], [0.01]]) * np.ones_like(mean))
    assert (far[1:] < near[1:]).all()
