import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from sklearn.tree import DecisionTreeClassifier

import tfcvae
from tests import samples
from tfcvae._explain.checks import verdicts as checks
from tfcvae._model.trees.axis import Tree
from tfcvae._model.trees.drawing import lay_out
from tfcvae._report import pictures
from tfcvae._report.page import chance, percent, with_flags


@pytest.mark.parametrize("kind", ["image", "features", "table", "text"])
def test_train_writes_a_whole_page_that_owns_up_to_its_limits(kind, request):
    run = request.getfixturevalue(f"{kind}_run")
    page = (run.folder / "report.html").read_text()
    sections = [name for name in re.findall(r'<section id="(\w+)"', page) if name != "samples"]
    effects = ["effects"] * (kind in ("features", "table"))
    opening = ["texts", "classes"] if kind == "text" else effects
    ending = [*["unused"] * (kind == "table"), "document", "limits"]
    assert sections == [*opening, "tree", "scores", "curves", "checks", *ending]
    assert percent(run.record["scores"]["error"], 2) + " error" in page
    assert ("measured, not exact" if kind == "text" else "still a neural network") in page
    assert str(run.folder.parent) not in page


def test_the_page_flags_a_weak_split(image_run, tmp_path, monkeypatch):
    for verdict, flags in (("pass", 0), ("weak", len(image_run.tree.splits))):
        monkeypatch.setattr(checks, "_verdict", lambda *_, verdict=verdict, **__: verdict)
        page = tfcvae.write_report(image_run, tmp_path / "page.html").read_text()
        assert page.count("Weak: what is shown") == flags


def test_given_rows_are_scored_if_they_have_labels(table_run, tmp_path):
    frame, out = samples.applications(30, seed=9).assign(outcome="declined"), tmp_path / "a.html"
    error = np.mean(table_run.predict(frame)["prediction"] != "declined")
    page = tfcvae.write_report(table_run, out, data=frame).read_text()
    assert f"{error:.2%} error on 30 given rows" in page and "Worst mistakes" in page
    page = tfcvae.write_report(table_run, out, data=frame.drop(columns="outcome")[:1]).read_text()
    assert "error on 80 test rows" in page and "Worst mistakes" not in page


def test_figures_come_as_svg_and_png(image_run, tmp_path):
    tfcvae.write_report(image_run, tmp_path / "page.html", figures=tmp_path / "figures")
    splits = {f"split-{split}" for split in image_run.tree.splits}
    for name in {"tree", "samples", "confusion", "learning", "calibration"} | splits:
        assert ElementTree.parse(tmp_path / "figures" / f"{name}.svg").getroot().tag.endswith("svg")
        with Image.open(tmp_path / "figures" / f"{name}.png") as picture:
            assert np.asarray(picture).std() > 10


def test_a_page_that_fails_does_not_lose_the_model(train_tiny, monkeypatch, caplog):
    monkeypatch.setattr("tfcvae._report.classifier.page.report_of", lambda *_, **__: 1 / 0)
    run = train_tiny("features", epochs=1)
    assert "The report could not be written" in caplog.text
    assert len(tfcvae.load_run(run.folder).predict(samples.blobs(3)[0])) == 3


def test_fading_pixels_are_green_and_growing_ones_magenta():
    before, after = np.float32([[[1], [0], [1]]]), np.float32([[[0], [1], [1]]])
    faded, grown, same = pictures.tinted(after, before)[0]
    assert faded.argmax() == 1 and grown.argmin() == 1 and np.ptp(same) == 0


def test_no_two_nodes_of_any_tree_share_a_row():
    random = np.random.default_rng(0)
    fitted = DecisionTreeClassifier().fit(random.random((80, 3)), random.integers(26, size=80))
    tree = Tree.from_sklearn(fitted, 26)
    row, _ = lay_out(tree)
    assert sorted(2 * row) == list(range(len(row)))
    assert (row[tree.left[tree.splits]] < row[tree.splits]).all()
    assert (row[tree.splits] < row[tree.right[tree.splits]]).all()
    for each in (tree, Tree.single_leaf(2)):
        texts = ElementTree.fromstring(each._repr_svg_()).findall(".//{*}text")
        assert len(texts) == len(each.left)


def test_the_pages_charts_are_drawn_with_their_words_as_text(table_run):
    page = (table_run.folder / "report.html").read_text()
    charts = [ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", page, re.S)]
    words = [{text.text for text in chart.findall(".//{*}text")} for chart in charts]
    expected = ({"Error", "the epoch kept"}, {"nats a row", "validation"}, {"Calibration", "100%"})
    assert all(some <= each for some, each in zip(expected, words, strict=True))


def test_a_cart_trees_spare_leaves_are_not_shown_as_kinds(train_tiny):
    run = train_tiny("table", tree="cart", max_leaves=6, epochs=1)
    page = (run.folder / "report.html").read_text()
    assert len(run.tree.leaves) > len(run.schema.classes)
    assert 'id="kinds"' not in page and "one way to divide" not in page


def test_rounding_never_claims_a_certainty():
    assert (percent(0.99996), percent(1.0), chance(1.0)) == (">99.9%", "100.0%", ">99.9%")


def test_a_flag_in_a_message_is_code_and_the_rest_stays_text():
    shown = with_flags("Leave <b>a--b</b> out with --drop-terms.")
    assert shown == "Leave &lt;b&gt;a--b&lt;/b&gt; out with <code>--drop-terms</code>."
