"""The page, driven in Chromium."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

import tfcvae


@pytest.fixture(scope="module")
def hostile_run(train_hostile):
    return train_hostile(splits="network")


def test_a_click_on_an_example_lights_its_path(visit, image_run):
    page, tree = visit(image_run.folder / "report.html"), image_run.tree
    assert page.locator("section").first.get_attribute("id") == "tree"
    leaves = image_run.predict(image_run.own_parts().test).set_index("id")["leaf"]
    for example in (page.locator(".example").first, page.locator(".examples .example").last):
        example.click()
        row = page.locator(".panel:visible h3").inner_text().split(":")[0].removeprefix("Row ")
        lit = page.locator(".split.lit, .leaf.lit").evaluate_all("e => e.map(n => +n.dataset.node)")
        assert lit == tree.path(leaves[row])
    page.locator(".split").last.click()
    assert page.locator(".lit").count() == 0
    assert page.locator(".panel:visible").get_attribute("id") == f"split-{tree.splits[-1]}"


def test_the_slider_and_the_start_change_the_picture(visit, image_run):
    panel = visit(image_run.folder / "report.html").locator(".panel:visible")
    screens, seen = panel.locator(".screens"), set()
    for stop, start in ((8, 0), (0, 0), (0, 1)):
        panel.locator("input").fill(str(stop))
        panel.locator("select").select_option(index=start)
        assert ("on the left" in panel.inner_text()) == (stop == 0)
        seen.add(screens.screenshot())
    assert len(seen) == 3


@pytest.mark.parametrize("width", [1280, 375])
def test_names_stay_text_and_the_page_fits_the_screen(visit, hostile_run, width):
    page = visit(hostile_run.folder / "report.html", width)
    assert sorted(page.locator(".leaf").all_text_contents()) == sorted(hostile_run.schema.classes)
    assert (page.locator("script").count(), page.locator("img, u").count()) == (2, 0)
    assert page.locator("#effects h3 > span").get_by_text("<i>income").is_visible()
    panel = page.locator("#panels .panel:visible")
    before = panel.inner_text()
    panel.locator("input").fill("0")
    assert "<i>income" in before and panel.inner_text() != before
    page.locator(".example").first.click()
    assert "<i>income = " in panel.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_names_stay_text_in_figures_and_notebooks(hostile_run, tmp_path):
    tfcvae.write_report(hostile_run, tmp_path / "page.html", figures=tmp_path / "figures")
    for svg in ((tmp_path / "figures" / "tree.svg").read_text(), hostile_run.tree._repr_svg_()):
        assert "&lt;script&gt;" in svg and "$x^$" in svg and "<script" not in svg


def test_without_the_data_the_page_keeps_its_tree_and_scores(visit, image_run, tmp_path):
    data = {**image_run.record["data"], "source": str(tmp_path / "gone.npz")}
    moved = replace(image_run, record={**image_run.record, "data": data})
    vars(moved)["model"] = image_run.model
    page = visit(tfcvae.write_report(moved, tmp_path / "page.html"))
    assert page.locator(".split img").count() == 2 and page.locator(".confusion").is_visible()
    assert "--data" in page.locator("header").inner_text()
    assert page.locator(".example").count() == 0


def test_a_choice_takes_the_focus_and_is_kept_in_the_address(visit, image_run):
    page = visit(image_run.folder / "report.html")
    for button in (page.locator(".split").last, page.locator(".examples .example").nth(2)):
        button.press("Enter")
        chosen = page.evaluate("document.activeElement.id")
        assert chosen == button.get_attribute("data-panel") and page.url.endswith(f"#{chosen}")
        page.keyboard.press("Escape")
        assert button.evaluate("button => button === document.activeElement")
        page.reload()
        assert page.locator(".panel:visible").get_attribute("id") == chosen


def test_on_a_phone_the_path_stays_in_view_and_targets_are_large(visit, image_run):
    page = visit(image_run.folder / "report.html", 375)
    page.locator(".examples .example").last.click()
    expect(page.locator("#trail .end")).to_be_in_viewport()
    expect(page.locator(".panel:visible h3")).to_be_in_viewport()
    assert page.locator("#trail > span").count() == page.locator(".split.lit, .leaf.lit").count()
    assert page.locator("#trail .end").inner_text() == page.locator(".leaf.lit").inner_text()
    sizes = "all => all.map(each => Math.min(each.offsetWidth, each.offsetHeight))"
    assert min(page.locator("button:visible:not([data-cell])").evaluate_all(sizes)) >= 44
    assert min(page.locator("[data-cell]").evaluate_all(sizes)) >= 24  # A matrix has less room.


def test_it_says_only_what_is_true_of_the_run(visit, image_run):
    page, tree = visit(image_run.folder / "report.html"), image_run.tree
    assert tree.num_classes > 2 and "With two classes" not in page.content()
    assert page.locator("#cutoff").count() == 0
    left, right = page.locator(".panel:visible .slider b").all_inner_texts()
    assert tree.names_below(tree.left[0])[0] in left and tree.names_below(tree.right[0])[0] in right
