"""The pages of cards over words, sentence vectors and parts, none of which has a network."""

import re

import pytest

import tfcvae
from tests.report.test_scorecard_page import UNTRUE
from tfcvae._cli.main import main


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
    out = tmp_path / "rows.html"
    assert (
        main(["explain", str(parts_run.folder), "--all", "--reasons", "2", "--out", str(out)]) == 0
    )
    every = tfcvae.explain(
        parts_run, parts_run.own_parts().test, reasons=len(parts_run.schema.parts)
    )
    for shown, why in zip(visit(out).locator(".heaviest").all(), every, strict=True):
        largest = sorted(why.reasons, key=lambda reason: -abs(reason.weight))[:2]
        expected = [f"{each} {each.weight:+.1f}".replace("-", "−") for each in largest]
        assert shown.locator(".reason > span").all_inner_texts() == expected
