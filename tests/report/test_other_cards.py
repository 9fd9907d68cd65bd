"""The pages of cards over words, sentence vectors and parts, none of which has a network."""

import re

import numpy as np
import pytest

import tfcvae
from tests import samples
from tests.cli.test_pretrained import save_tiny_preset
from tests.parts.spots import photos
from tests.report.test_scorecard_page import UNTRUE
from tests.tiny_bert import write_bert
from tfcvae._cli.main import main
from tfcvae._pretrained.sentences.wordpiece import WordPiece


def train(folder, *flags):
    assert main(["train", *map(str, flags), "--no-serving", "--out", str(folder / "run")]) == 0
    return tfcvae.load_run(folder / "run")


@pytest.fixture(scope="module")
def words(sources, tmp_path_factory):
    return train(tmp_path_factory.mktemp("words"), "--data", sources["text"][0], "--label", "topic")


@pytest.fixture(scope="module")
def sentences(sources, tmp_path_factory):
    spelled = WordPiece(vocabulary=(), most_tokens=0).spelled
    known = "".join(map(spelled, " ".join(samples.messages()["text"]))).split()
    bert = write_bert(tmp_path_factory.mktemp("bert"), sorted(set(known)))
    flags = "--data", sources["text"][0], "--label", "topic", "--encoder", bert
    return train(tmp_path_factory.mktemp("sentences"), *flags)


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder, (x, y, _) = tmp_path_factory.mktemp("parts"), photos(90)
    save_tiny_preset(folder / "preset")
    np.savez(folder / "x.npz", x=x, y=y)
    flags = "--data", folder / "x.npz", "--encoder", folder / "preset", "--splits", "scorecard"
    return train(folder, *flags)


@pytest.mark.parametrize("name", ["words", "sentences", "parts"])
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


def test_each_class_shows_the_parts_on_its_card(parts, visit):
    page, cards = visit(parts.folder / "report.html"), parts.predictor.scorecards
    for shown, card in zip(page.locator(".class-parts > div").all(), cards.cards, strict=True):
        names = shown.locator(".part p > b:first-child").all_inner_texts()
        assert set(names) == {cards.name_of(term) for term in card.terms}
        assert shown.locator(".crops:has(use)").count() == len(names)
    assert set(parts.feature_importances_.index) == set(cards.names)


def test_the_heaviest_parts_are_the_largest_for_or_against(parts, visit, tmp_path):
    out = tmp_path / "rows.html"
    assert main(["explain", str(parts.folder), "--all", "--reasons", "2", "--out", str(out)]) == 0
    every = tfcvae.explain(parts, parts.own_parts().test, reasons=len(parts.schema.parts))
    for shown, why in zip(visit(out).locator(".heaviest").all(), every, strict=True):
        largest = sorted(why.reasons, key=lambda reason: -abs(reason.weight))[:2]
        expected = [f"{each} {each.weight:+.1f}".replace("-", "−") for each in largest]
        assert shown.locator(".reason > span").all_inner_texts() == expected
