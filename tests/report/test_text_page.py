"""The page of a text run, and the counterfactuals that it shows."""

import shutil

import pandas as pd
import pytest
from scipy.special import logit

import tfcvae
from tests import samples
from tests.report.conftest import HOSTILE
from tfcvae._data.text.words import spans
from tfcvae._explain.modalities import explainer_of
from tfcvae._report.classifier.text_views import text_view
from tfcvae._report.queue.page import rows_page

MIXED = ["We saw soup, a GOAL, and then a match.", "the moon,  the comet\nand new bread", "", "zzz"]


@pytest.fixture(scope="module", params=["text_run", "words_run"])
def run(request):
    return request.getfixturevalue(request.param)


def test_a_counterfactual_only_deletes_and_needs_each_deletion(run):
    for text, each in zip(MIXED[:2], tfcvae.counterfactual(run, MIXED[:2]), strict=True):
        (change,), wording = each.changes, explainer_of(run).wording(text)
        assert each.verified and not change.added
        kept = [span.word for span in spans(text) if span.word not in change.removed]
        assert [span.word for span in spans(change.after)] == kept
        fewer = [wording.without(set(change.removed) - {word}) for word in change.removed]
        classes = run.predict(pd.DataFrame({"text": [change.after, *fewer]}))["prediction"]
        assert (classes == each.target).tolist() == [True] + [False] * len(fewer)


def test_the_real_text_is_the_nearest_of_its_class_and_can_be_left_behind(run, tmp_path):
    train = run.own_parts().train
    own = train.take((train.labels == "food") & (run.predict(train)["prediction"] == "food"))
    (each,) = tfcvae.counterfactual(run, MIXED[:1], to="food")
    x, given = (run.schema.transform(f) for f in (own.inputs, pd.DataFrame({"text": MIXED[:1]})))
    best = (x @ given.T).toarray().argmax()
    assert (each.similar.id, each.similar.text) == (own.ids[best], own.inputs["text"][best])
    assert each.to_json()["similar"]["text"] == each.similar.text
    (shutil.copytree(run.folder, tmp_path / "run") / "texts.npz").unlink()
    (without,) = tfcvae.counterfactual(tmp_path / "run", MIXED[:1], to="food")
    assert without.similar is None and without.changes == each.changes


def test_the_colours_are_the_reasons(run):
    for text, each in zip(MIXED, tfcvae.explain(run, MIXED, reasons=20), strict=True):
        view = text_view(explainer_of(run), each)
        assert "".join(piece for piece, _ in view.pieces) == text
        weights = {reason.feature: reason.weight for reason in each.reasons}
        for term, _, points in view.terms:
            assert points == pytest.approx(weights.get(term, 0), abs=1e-3)
        if view.rival:
            assert view.rival == each.rather_than == each.counterfactual.target
            coloured = sum(points or 0 for _, points in view.pieces)
            assert view.base + coloured == pytest.approx(view.total)
        elif 0.5 < each.confidence < 0.999:
            assert view.total == pytest.approx(logit(each.confidence), abs=0.01)


def test_texts_come_first_stay_text_and_can_be_found(run, visit, tmp_path):
    frame = samples.messages(12, seed=7)
    frame.loc[0, "text"] = text = f"soup bread {' '.join(HOSTILE)} " + "x" * 300
    frame.loc[0, "topic"] = "space"
    page = visit(tfcvae.write_report(run, tmp_path / "page.html", data=frame), 390)
    assert page.locator("main section").first.get_attribute("id") == "texts"
    page.locator(".mistakes .example", has_text="soup bread").click()
    shown = page.locator("#reading .text:visible")
    assert shown.locator(".prose").text_content() == text
    assert shown.locator("mark.up").first.text_content() == "soup"
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.fill("#texts [data-finds]", "SCRIPT Food")
    assert page.locator(".entry:visible span").first.text_content().startswith("soup bread <s")
    page.fill("#texts [data-finds]", "no such thing")
    assert page.locator(".entry:visible").count() == 0 and page.is_visible("#texts .nothing")

    sport = page.locator(".class", has=page.locator("h3", has_text="sport"))
    assert {"goal", "coach"} <= set(sport.locator("bdi").all_text_contents())
    sport.get_by_text("Read an example").click()
    assert shown.locator("h3").text_content().startswith("sport")
    sport.get_by_text("Find it in the tree").click()
    assert page.text_content(".leaf.lit") == "sport"
    assert "sport" in page.locator("#panels h3:visible").text_content()
    assert page.locator("#panels .goes-left:visible").count() > 0
    assert page.locator("#panels .goes-right:visible").count() > 0


def test_explains_own_page_shows_each_text_with_a_legend(run):
    page = rows_page(run, explainer_of(run), tfcvae.explain(run, MIXED), "given")
    assert page.count('class="prose"') == page.count('class="shades"') == len(MIXED)
    assert "<del>" in page and "The text is empty." in page


def test_a_mistake_is_explained_against_its_label(words_run, visit, tmp_path):
    frame = pd.DataFrame({"text": ["soup bread and a goal"], "topic": ["space"]})
    assert tfcvae.explain(words_run, frame)[0].rather_than == "sport"
    page = visit(tfcvae.write_report(words_run, tmp_path / "page.html", data=frame))
    why, what_if = page.locator("#reading .text:visible h4").all_text_contents()[:2]
    assert (why, what_if) == ("Why food rather than space", "What would make it space")
    assert page.get_by_text("Read an example").count() == 0


def test_a_classs_example_is_its_own_and_tab_follows_a_search(words_run, visit, tmp_path):
    frame = samples.messages(90, seed=7)
    called_food = frame.index[frame["topic"] == "food"]
    frame.loc[called_food[1:], "topic"] = "sport"
    frame.loc[called_food, "text"] += " space"
    page = visit(tfcvae.write_report(words_run, tmp_path / "page.html", data=frame))
    for each in page.locator(".class").all():
        each.get_by_text("Read an example").click()
        title = page.inner_text("#reading .text:visible h3")
        assert title.startswith(each.locator("h3").inner_text()) and "label agrees" in title

    page.fill("#texts [data-finds]", "space")
    tops = page.locator(".entry:visible").evaluate_all("all => all.map(each => each.offsetTop)")
    names = page.locator(".entry:visible small").all_inner_texts()
    assert tops == sorted(tops) and names[0] == "space" and names[-1].startswith("food")
