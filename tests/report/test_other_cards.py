"""The pages of cards over words, sentence vectors and parts, none of which has a network."""

import re

import pytest

import tfcvae
from tests.report.test_scorecard_page import UNTRUE
from tfcvae._cli.main import main
from tfcvae._explain.modalities import explainer_of
from tfcvae._report.classifier import photo_parts
from tfcvae._report.classifier.page import contents_type
from tfcvae._report.queue.page import rows_page


@pytest.mark.parametrize("name", ["words_run", "sentences_run", "parts_run"])
def test_no_page_or_command_speaks_of_a_network(name, request, visit, tmp_path, capsys):
    run, out = request.getfixturevalue(name), tmp_path / "row.html"
    capsys.readouterr()
    assert main(["explain", str(run.folder), "--index", "0", "--out", str(out)]) == 0
    assert main(["evaluate", str(run.folder)]) == 0
    said = capsys.readouterr().out.replace(str(run.tree), "")  # `Tree` spells its own tests.
    for path in (tfcvae.write_report(run, tmp_path / "page.html", figures=tmp_path), out):
        page = visit(path)
        said += page.text_content("header") + page.text_content("main")
    # One of the texts' words has a sigma, and a split over sentences does list what differs.
    said = said.replace("ελιέσ", "").replace("What differs most", "")
    assert re.findall(f"{UNTRUE}|code's", said) == []
    drawn = {path.stem for path in tmp_path.glob("*.png")}
    assert {"tree", "calibration"} <= drawn and "learning" not in drawn


def test_each_class_shows_the_parts_on_its_card(parts_run, visit):
    page, cards = visit(parts_run.folder / "report.html"), parts_run.predictor.scorecards
    for shown, card in zip(page.locator(".class-parts > div").all(), cards.cards, strict=True):
        names = shown.locator(".part p > b:first-child").all_inner_texts()
        assert set(names) == {cards.name_of(term) for term in card.terms}
        assert shown.locator(".crops:has(use)").count() == len(names)
    assert set(parts_run.feature_importances_.index) == set(cards.names)


def test_the_heaviest_parts_are_the_largest_for_or_against(parts_run, visit, tmp_path):
    out, two = (
        tmp_path / "rows.html",
        tfcvae.explain(parts_run, parts_run.own_parts().test, reasons=2),
    )
    out.write_text(rows_page(parts_run, explainer_of(parts_run), two, "given"))
    every = tfcvae.explain(
        parts_run, parts_run.own_parts().test, reasons=len(parts_run.schema.parts)
    )
    for shown, why in zip(visit(out).locator(".heaviest").all(), every, strict=True):
        largest = sorted(why.reasons, key=lambda reason: -abs(reason.weight))[:2]
        expected = [f"{each} {each.weight:+.1f}".replace("-", "−") for each in largest]
        assert shown.locator(".reason > span").all_inner_texts() == expected


def test_a_photo_lights_its_path_and_the_title_names_the_label(parts_run, visit):
    page, tree = visit(parts_run.folder / "report.html"), parts_run.tree
    assert page.inner_text("h1") == "What predicts spot from an image"
    leaves = parts_run.predict(parts_run.own_parts().test).set_index("id")["leaf"]
    for example in (page.locator("#photo .example").first, page.locator("#photo .example").last):
        example.click()
        name = page.inner_text("[data-photo]:visible h3").split(":")[0]
        lit = page.locator(".split.lit, .leaf.lit").evaluate_all("e => e.map(n => +n.dataset.node)")
        assert lit == tree.path(leaves[name])


def test_on_a_phone_a_wide_photo_enlarges_and_its_crops_are_next_to_it(parts_run, visit):
    page = visit(parts_run.folder / "report.html", 360)
    photo = page.locator("[data-photo]:visible .framed")
    was, crops = photo.bounding_box(), page.locator("[data-photo]:visible .places .crops").first
    assert was["width"] > 1.9 * was["height"]
    assert 0 < crops.bounding_box()["y"] - was["y"] - was["height"] < 80
    photo.click()
    assert page.locator("dialog .framed").bounding_box()["width"] > 1.4 * was["width"]


def test_a_splits_pictures_are_named_in_the_trees_figure(parts_run, image_run):
    for run, caption in ((parts_run, r"part \d+,"), (image_run, "drawn: ")):
        page = contents_type(explainer := explainer_of(run))(
            explainer, run.record, run.history, None
        )
        (axes,) = next(page.figures())[1].axes
        texts = [text.get_text() for text in axes.texts]
        named = [text for text in texts if re.match(f"{caption}|the change", text)]
        assert len(named) == len(axes.images) >= 2 * len(run.tree.splits)


def test_a_marked_part_has_its_mark_wherever_it_is_shown(parts_run, visit, tmp_path, monkeypatch):
    names = parts_run.predictor.scorecards.names
    monkeypatch.setattr(photo_parts, "background_marks", lambda *_: {names[0]: "background"})
    page = visit(tfcvae.write_report(parts_run, tmp_path / "page.html"))
    said = page.locator(".part > p:first-child, .reason").all_text_contents()
    assert all(("background" in each) == bool(re.search(rf"{names[0]}\b", each)) for each in said)
    assert sum("background" in each for each in said) > 1
