import json
import shutil

import numpy as np
import pandas as pd
import pytest

import tfcvae
from tests import samples
from tfcvae._data.names import meant
from tfcvae._explain.features import reworded

KINDS = ("image", "features", "table", "text")


@pytest.fixture(params=KINDS)
def run(request):
    return request.getfixturevalue(f"{request.param}_run")


def new_inputs(run, rows=12):
    return {
        "images": samples.bars(rows, seed=5)[0],
        "features": samples.blobs(rows, seed=5)[0],
        "table": samples.applications(rows, seed=5),
        "text": samples.messages(rows, seed=5),
    }[run.schema.kind]


def test_an_explanation_agrees_with_predict_and_its_path_leads_to_its_leaf(run):
    inputs, tree = new_inputs(run), run.tree
    explained, table = tfcvae.explain(run, inputs), run.predict(inputs)
    for key in ("id", "prediction", "leaf"):
        assert [getattr(each, key) for each in explained] == table[key].tolist()
    for key in ("confidence", "novelty"):
        np.testing.assert_allclose(
            [getattr(each, key) for each in explained], table[key], atol=1e-4
        )
    for each in explained:
        node = 0
        for step in each.path:
            assert (step.node, step.dim) == (node, tree.dim[node])
            assert (step.side == "left") == (step.value <= step.threshold)
            assert step.margin == pytest.approx(abs(step.value - step.threshold))
            assert each.prediction in step.toward and each.prediction not in step.away
            node = getattr(tree, step.side)[node]
        assert node == each.leaf
        json.dumps(each.to_json(), allow_nan=False)


def test_a_verified_counterfactual_gets_its_class_exactly_as_shown(run):
    inputs = new_inputs(run)
    if run.schema.kind == "text":  # Words are only deleted, so another class's must be there.
        inputs = pd.DataFrame({"text": ["We saw soup, a goal, a match.", "the moon and new bread"]})
    found = tfcvae.counterfactual(run, inputs)
    assert all(each.verified for each in found)
    if run.schema.columns:
        changed = inputs.astype(object)
        for row, each in enumerate(found):
            for change in json.loads(json.dumps(each.to_json()))["changes"]:
                changed.loc[row, change["column"]] = change["to"]
    else:
        changed = np.stack([each.input for each in found])
        assert changed.dtype == inputs.dtype
    targets = [each.target for each in found]
    assert run.predict(changed)["prediction"].tolist() == targets
    assert (run.predict(inputs)["prediction"] != targets).all()


def test_an_input_that_has_the_class_already_needs_no_change(run):
    inputs = new_inputs(run, 3)
    for each in tfcvae.counterfactual(run, inputs, run.predict(inputs)["prediction"]):
        assert each.verified and not each.changes and (each.distance or 0) < 1e-6


def test_a_moved_run_explains_without_its_data(table_run, tmp_path):
    moved = shutil.copytree(table_run.folder, tmp_path / "moved")
    record = json.loads((moved / "run.json").read_text())
    record["data"]["source"] = str(tmp_path / "gone.csv")
    (moved / "run.json").write_text(json.dumps(record))
    row = samples.applications(1).iloc[0]
    here, there = (tfcvae.explain(each, row) for each in (table_run, moved))
    assert there.to_json() == here.to_json()


def test_reasons_name_the_column_that_decides_with_its_own_value(table_run):
    frame = samples.applications(60, seed=2)
    rich = frame[frame["income"] > 80_000]
    for each, income in zip(tfcvae.explain(table_run, rich), rich["income"], strict=True):
        assert (each.reasons[0].feature, each.reasons[0].value) == ("income", income)
        weights = [reason.weight for reason in each.reasons]
        assert weights == sorted(weights, reverse=True)


def test_a_words_reason_is_what_deleting_it_from_the_text_does(text_run):
    text = "We saw a goal, a GOAL! Then soup, and the мяч today."
    (each,) = tfcvae.explain(text_run, [text], reasons=50, counterfactuals=False)
    assert {reason.feature: reason.value for reason in each.reasons}["goal"] == 2
    assert each.reasons[0].feature in ("goal", "мяч") and each.reasons[-1].feature == "soup"
    shorter = pd.DataFrame({"text": [reworded(text, [r.feature], []) for r in each.reasons]})
    afresh = text_run.predict(shorter)[f"p_{each.prediction}"]
    np.testing.assert_allclose([reason.without for reason in each.reasons], afresh, atol=1e-3)


def test_a_text_with_no_known_word_has_no_reasons_and_is_unusual(text_run):
    for each in tfcvae.explain(text_run, ["zzz qqq", ""]):
        assert each.reasons == () and each.is_unusual
        assert not each.counterfactual.verified and each.counterfactual.similar.text


def test_rewording_removes_whole_words_in_any_case_and_script():
    text = "Cafe\u0301 cafés, CAFÉ; ग्रह_ΕΛΙΈΣ."
    assert reworded(text, ["café", "ग्रह", "ελιέσ"], ["tea"]) == "cafés, ; _. tea"


def test_the_heat_map_lies_on_the_bars(image_run):
    images, labels = samples.bars(9, seed=3)
    for each, label in zip(tfcvae.explain(image_run, images), labels, strict=True):
        by_line = each.heat_map.sum(axis=1)
        assert by_line[2 * label + 1] > 0 and by_line[[1, 3, 5]].sum() > 0.8 * by_line.sum()


def test_a_tables_counterfactual_is_small_and_keeps_to_what_training_saw(table_run):
    frame, seen = samples.applications(40, seed=2), samples.applications()
    found = tfcvae.counterfactual(table_run, frame, fixed="city, opened")
    assert all(each.verified for each in found)
    assert np.median([len(each.changes) for each in found]) <= 2
    for row, each in enumerate(found):
        for change in each.changes:
            assert change.column not in ("city", "opened")
            assert change.after in set(seen[change.column])
            before = frame.loc[row, change.column]
            assert change.before == (None if pd.isna(before) else before)
            assert change.column != "income" or type(change.after) is int


def test_where_fixed_columns_leave_no_counterfactual_it_says_so(table_run):
    row = {**samples.applications(1).iloc[0], "income": 99_000}
    for fixed in (["income", "class", "opened", "debt ratio"], [*samples.applications(1)][1:-1]):
        found = tfcvae.counterfactual(table_run, row, "declined", fixed=fixed)
        assert (found.verified, found.changes, found.input) == (False, (), None)


def test_columns_and_classes_may_be_named_in_any_case(table_run):
    frame = samples.applications(6, seed=2)
    exact = tfcvae.counterfactual(table_run, frame, "declined", fixed="income, city")
    typed = tfcvae.counterfactual(table_run, frame, "Declined", fixed="INCOME, City")
    assert [(each.target, each.changes) for each in typed] == [
        (each.target, each.changes) for each in exact
    ]
    assert meant("yes", ["Yes", "YES"]) == "yes"


def test_an_arrays_entries_can_be_fixed_by_their_index(features_run):
    x, y = samples.blobs(12, seed=4)

    def changed(**limits):
        found = tfcvae.counterfactual(features_run, x[y == 0], 1, **limits)
        return {change.column for each in found for change in each.changes}

    assert "x[1]" in changed(fixed=[2]) and "x[1]" not in changed(fixed=[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "aproved"}, "There is no class 'aproved'"),
        ({"to": ["approved"] * 2}, "3 inputs but 2 classes"),
        ({"fixed": "incme"}, "Did you mean 'income'"),
        ({"index": 3}, "There is no row 3"),
        ({"reasons": 0}, "reasons"),
    ],
)
def test_bad_questions_are_refused(table_run, options, message):
    with pytest.raises(tfcvae.InputError, match=message):
        tfcvae.explain(table_run, samples.applications(3), **options)


def test_novelty_flags_other_images_and_rows_but_few_ordinary_ones(image_run, table_run):
    images, frame = samples.bars(100, seed=7)[0], samples.applications(100, seed=7)
    strange = frame.assign(**{"debt ratio": 50.0})
    for run, own, other in ((image_run, images, 255 - images), (table_run, frame, strange)):
        assert 0.3 < run.predict(own)["novelty"].mean() < 0.7
        assert (run.predict(other)["novelty"] > 0.99).mean() > 0.9


@pytest.mark.parametrize("with_background", [False, True])
def test_a_bare_model_is_explained_from_arrays(image_run, with_background):
    images = samples.bars(60, seed=3)[0]
    background = images if with_background else None
    each = tfcvae.explain(image_run.model, images[0, ..., 0], to=2, background=background)
    assert each.prediction == image_run.predict(images[:1])["prediction"][0]
    assert image_run.model.predict(each.counterfactual.input[None], verbose=0).argmax() == 2
    assert (each.novelty is not None) == with_background
    with pytest.raises(tfcvae.InputError, match="uint8"):
        tfcvae.explain(image_run.model, images / 255)


def test_a_scikit_learn_classifier_is_explained_with_dates_and_a_text_column():
    frame = samples.applications(200).drop(columns="ref").assign(note=samples.messages(200)["text"])
    late = frame.pop("outcome").where(frame["opened"] < "2021-03-01", "late") == "late"
    options = {"epochs": 8, "width": 32, "learning_rate": 0.01, "text": "note"}
    classifier = tfcvae.CVAEClassifier(**options).fit(frame, late)
    row = frame[frame["opened"] > "2022-01-01"].iloc[:1]
    each = tfcvae.explain(classifier, row, index=0, fixed="note")
    assert (each.prediction, each.reasons[0].feature) == ("True", "opened")
    assert each.reasons[0].value == str(row["opened"].iloc[0].date())
    (change,) = each.counterfactual.changes
    assert not classifier.predict(row.assign(opened=pd.Timestamp(change.after)))[0]
    assert tfcvae.traverse(classifier).contrasts[0].feature == "opened"
