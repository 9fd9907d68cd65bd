"""One run of spotted images, with evidence maps and a briefly trained flow."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

import tfcvae
from tests.maps.spotted import CLASSES, SHAPE, few_attempts, spotted
from tests.report.conftest import browser, visit  # noqa: F401
from tfcvae._cli.main import main
from tfcvae._explain.checks.checking import check_explanations
from tfcvae._explain.modalities import explainer_of
from tfcvae._model.judge import Judge

X, Y, MIDDLES = spotted(30, seed=1)


@pytest.fixture(scope="module")
def run(maps_run):
    with few_attempts():
        yield maps_run


@pytest.fixture(scope="module")
def explained(run):
    return tfcvae.explain(run, X, counterfactuals=False)


def test_it_learns_and_has_a_small_network_as_a_baseline(run):
    assert run.settings.encoder == "maps" and run.record["scores"]["error"] < 0.05
    assert run.record["baselines"]["small_cnn"]["error"] < 0.2


def test_the_points_of_places_sum_to_each_split_and_to_the_lead(explained):
    for each in explained:
        for step in each.path:
            assert each.places.at_splits[step.node].sum() == pytest.approx(step.value, abs=1e-4)
        parting = next(step for step in each.path if each.rather_than in step.away)
        assert each.heat_map.shape == SHAPE[:2]
        assert each.heat_map.sum() == pytest.approx(abs(parting.value), abs=1e-4)
    as_json = json.loads(json.dumps(explained[0].to_json(), allow_nan=False))
    assert np.sum(as_json["path"][0]["cells"]) == pytest.approx(
        explained[0].path[0].value, abs=1e-4
    )


def test_the_strongest_region_holds_the_spot_and_a_clean_image_has_none(explained):
    holds = []
    for each, (down, across) in zip(explained, MIDDLES, strict=True):
        if each.prediction == "clean":
            assert each.regions == () and str(each.reasons[0]) == f"lack of {each.rather_than}"
        else:
            left, top, right, bottom = each.regions[0].box
            holds.append(left <= across <= right and top <= down <= bottom)
    assert len(holds) >= 19 and np.mean(holds) >= 0.9


def test_the_saved_model_serves_the_same_places(run, explained):
    served = tf.saved_model.load(str(run.folder / "serving" / "1")).signatures
    answer = {key: each.numpy() for key, each in served["serving_default"](images=X).items()}
    assert "points" not in served["serving_fast"].structured_outputs
    for row, each in enumerate(explained):
        values = [step.value for step in each.path] + [0] * (2 - len(each.path))
        assert answer["points"][row].sum(axis=(1, 2)) == pytest.approx(values, abs=1e-4)
        assert answer["evidence"][row].sum() == pytest.approx(each.heat_map.sum(), abs=1e-4)
        assert answer["rather_than"][row].decode() == each.rather_than
        first = (each.regions[0].points, each.regions[0].box) if each.regions else (0, (0, 0, 0, 0))
        assert answer["region_points"][row, 0] == pytest.approx(first[0], abs=1e-4)
        assert tuple(answer["regions"][row, 0]) == first[1]


def test_reasons_and_counterfactuals_need_no_tensorflow(run, tmp_path):
    np.save(tmp_path / "x.npy", X[:2])
    code = (
        "import sys, numpy, tfcvae; run, x = tfcvae.load_run(sys.argv[1]), numpy.load(sys.argv[2]);"
        "print(run.predict(x, reasons=1)['reason_1'][0], tfcvae.explain(run, x[0]).counterfactual);"
        "assert 'tensorflow' not in sys.modules"
    )
    command = [sys.executable, "-c", code, run.folder, tmp_path / "x.npy"]
    assert subprocess.check_output(command, text=True).startswith("blue at x ")


def test_a_counterfactual_erases_the_spot_and_leaves_the_rest(run):
    rows = np.flatnonzero(Y != 1)[:6]
    found = tfcvae.counterfactual(run, X[rows], to="clean")
    kept = [(each, X[row]) for each, row in zip(found, rows, strict=True) if each.verified]
    assert len(kept) >= 5
    assert set(run.predict(np.stack([each.input for each, _ in kept]))["prediction"]) == {"clean"}
    for each, image in kept:
        assert np.ptp(each.input, axis=2).max() < 0.7 * np.ptp(image, axis=2).max()
        assert np.median(np.abs(each.input - image.astype(int))) < 6
    alone = tfcvae.counterfactual(run, kept[0][1], to="clean")
    assert np.abs(alone.input - kept[0][0].input.astype(int)).max() <= 1
    same = tfcvae.counterfactual(run, X[1], to="clean")
    assert same.verified and same.distance == pytest.approx(0, abs=1e-5)


def test_speckle_and_blank_images_do_not_look_real(run):
    redrawer, speckle = run.predictor.redrawer, np.random.default_rng(0).normal(0, 25, X.shape)
    assert redrawer.looks_real(X, Y).mean() >= 0.9
    assert not redrawer.looks_real(np.uint8((X + speckle).clip(0, 255)), Y).any()
    assert not redrawer.looks_real(np.full_like(X, 130), Y).any()


def test_a_traversal_has_a_real_image_at_one_end_and_the_models_own_values(run):
    traversal = tfcvae.traverse(run, 0, x=X[0], steps=4)
    frames = np.round(255 * traversal.frames).astype(np.uint8)
    assert any(np.array_equal(frames[end], X[0]) for end in (0, -1))
    assert traversal.values == pytest.approx(run.predictor.decide(frames).values[:, 0], abs=1e-4)
    assert traversal.values[0] < traversal.threshold < traversal.values[-1]
    assert tfcvae.traverse(run, 0, steps=2).frames.shape == (2, *SHAPE)


class Contrary(Judge):
    def probabilities(self, x):
        return np.roll(super().probabilities(x), 1, axis=1)


def test_the_checks_pass_with_the_judge_and_fail_without_its_agreement(run):
    verdicts = {check["name"]: check["verdict"] for check in run.record["checks"]}
    assert verdicts["reasons"] == "pass" and "fail" not in verdicts.values()
    explainer = explainer_of(run)
    reference = replace(explainer.reference, judge=Contrary(explainer.reference.judge.content))
    contrary, rows = replace(explainer, reference=reference), run.read(X[:21])
    assert check_explanations(contrary, rows).checks[2].verdict == "fail"
    tried = contrary.completed(reference, run.predictor, run.schema, rows, None)
    failed = replace(explainer, reference=tried)
    check = check_explanations(failed, rows).checks[1]
    assert check.verdict == "fail" and "can't draw these images" in check.message
    assert "can't draw" in failed.counterfactuals(failed.batch(rows), None)[0].not_offered


def test_the_flow_is_saved_with_the_model_and_stays_out_of_its_training(run, tmp_path):
    model = tfcvae.load_model(run.folder / "model.keras")
    assert all(map(np.array_equal, model.flow.get_weights(), run.model.flow.get_weights()))
    assert not {*map(id, model.flow.weights)} & {*map(id, model.weights)}
    with pytest.raises(tfcvae.InputError, match="steps"):
        model.fit_drawing(X, steps=0)
    model.fit_drawing(X, steps=1, verbose=False)
    assert not all(map(np.array_equal, model.flow.get_weights(), run.model.flow.get_weights()))


def test_the_terminal_gives_places_or_says_what_is_too_weak(run, tmp_path, capsys):
    np.savez(data := tmp_path / "new.npz", x=X[:2], y=CLASSES[Y[:2]])
    for index, wanted in enumerate(("blue at x ", "too weak")):
        arguments = ["explain", run.folder, "--data", data, "--index", index]
        assert main([*map(str, arguments), "--out", str(tmp_path / "why.png")]) == 0
        assert main([*map(str, arguments)]) == 0
        assert wanted in " ".join(capsys.readouterr().out.split())


def test_the_page_moves_a_real_image_across_and_flicks_an_answer(run, visit):  # noqa: F811
    page = visit(run.folder / "report.html")
    assert page.locator(".split .pair small").count() == 4
    panel = page.locator("#split-0")
    for stop, side in (("0", "left"), ("6", "right")):
        panel.locator("input").fill(stop)
        assert f"{side} of" in panel.locator(".traversal:visible [data-stop]:visible").inner_text()
    number = page.locator(".panel:has(.flick)").first.get_attribute("id")
    page.locator(f'[data-panel="{number}"]').first.click()
    flick = page.locator(".flick:visible")
    before = flick.locator("img:visible").get_attribute("src")
    flick.click()
    assert flick.locator("img:visible").get_attribute("src") != before
    assert "as it was" in flick.inner_text()


def test_a_page_without_rows_starts_from_drawings(run, tmp_path):
    page = tfcvae.write_report(run, tmp_path / "p.html", data=X[:6], no_rows=True).read_text()
    assert "a real image of" not in page and 'class="flick"' not in page


def test_a_damaged_judge_is_named(run, tmp_path):
    copy = shutil.copytree(
        run.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("variables")
    )
    (copy / "judge.npz").write_bytes(b"half")
    with pytest.raises(tfcvae.InputError, match=r"judge\.npz"):
        tfcvae.explain(copy, X[0])
