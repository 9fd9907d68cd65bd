"""The page, driven in Chromium."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import tfcvae
from tests import samples
from tfcvae._data import DataOptions
from tfcvae._jobs.train import Request, train
from tfcvae._runs.origin import Origin

HOSTILE = ("<script>", "</script><img src=x onerror=alert(1)>", "\"'&amp; {{7*7}} $x^$")


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Debian's chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Open a page. The test fails on any console message, error, dialog or other request."""
    page, complaints = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(str(what)))

    def open_page(path, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        own = ("data:", path.as_uri())
        page.on("request", lambda r: r.url.startswith(own) or complaints.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert complaints == []


@pytest.fixture(scope="module")
def hostile_run(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("hostile"), samples.applications(200)
    frame["outcome"] = np.array(HOSTILE)[frame["outcome"].factorize()[0]]
    frame["class"] = frame["class"].replace("first", "<b>first")
    frame.rename(columns={"income": "<i>income"}).to_csv(folder / "t.csv", index=False)
    origin = Origin(str(folder / "t.csv"), None, DataOptions(label="outcome"))
    return train(Request(origin=origin, chosen=samples.TINY, out=folder / "run"))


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
    assert sorted(page.locator(".leaf").all_text_contents()) == sorted(HOSTILE)
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    panel = page.locator(".panel:visible")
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
    assert page.locator(".example, #checks").count() == 0
