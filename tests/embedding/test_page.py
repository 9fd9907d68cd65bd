import shutil
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tests import samples
from tfcvae import load_run
from tfcvae._report.embedding.page import build

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def run(embed, tmp_path_factory):
    x, y = samples.blobs(150)
    frame = pd.DataFrame(x, columns=[f"{MARKUP}{n}" for n in range(5)])
    path = tmp_path_factory.mktemp("page") / "rows.csv"
    frame.assign(kind=np.array([MARKUP, "b & c", "long" * 40])[y]).to_csv(path, index=False)
    return load_run(embed(path, "--label", "kind")["run"])


@pytest.fixture(scope="module")
def page(run):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        troubles = []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("request", lambda sent: sent.url[:5] in ("file:", "data:") or troubles.append(sent))
        page.goto((run.folder / "report.html").as_uri())
        yield page
        assert not troubles


def lit(page):
    return {int(canvas.get_attribute("data-lit")) for canvas in page.locator("canvas").all()}


def steps(page):
    return [int(step.get_attribute("data-step")) for step in page.locator(".step:visible").all()]


def test_choosing_a_node_lights_its_rows_and_moves_focus_and_address(page, run):
    assert lit(page) == {120}
    under = np.isin(run.maps.leaf, run.tree.subtree(1))
    page.locator('.card[data-node="1"] button').press("Enter")
    assert lit(page) == {under.sum()}
    assert page.locator("polygon.lit").count() == len(set(run.maps.leaf[under]))
    assert page.evaluate("document.activeElement.id") == "path"
    page.reload()
    assert page.url.endswith("#node-1") and steps(page) == [0, 1]
    page.keyboard.press("Escape")
    assert lit(page) == {120} and not steps(page)
    assert page.evaluate("document.activeElement.closest('.card').dataset.node") == "1"


@pytest.mark.parametrize("panel", ["free", "direct", "tree"])
def test_a_dot_in_any_map_shows_every_split_on_its_path(page, run, panel):
    xy = np.reshape(page.evaluate(f"points.panels.{panel}.xy"), (-1, 2))
    loneliest = np.sort(np.linalg.norm(xy[:, None] - xy, axis=2))[:, 1].argmax()
    path = run.tree.path(page.evaluate("points.leaf")[loneliest])
    canvas = page.locator(f'#maps [data-panel="{panel}"]')
    x, y = xy[loneliest] * canvas.bounding_box()["width"] / 1000
    canvas.click(position={"x": x, "y": y})
    assert steps(page) == path
    assert page.locator(".overview [data-edge].on-path").count() == len(path) - 1
    for node, child in pairwise(path):
        step = page.locator(f'[data-step="{node}"]')
        threshold = float(step.locator(".threshold").inner_text().replace("\N{MINUS SIGN}", "-"))
        assert threshold == pytest.approx(-run.tree.bias[node, 0], rel=0.01)
        rows = np.isin(run.maps.leaf, run.tree.subtree(child)).sum()
        assert f": {rows} row" in step.locator(f".{step.get_attribute('data-goes')}").inner_text()
    assert page.locator(".step:visible .axis").count() == 2
    page.click("#all-nodes")


def test_a_picture_of_weights_enlarges(page, embed, sources):
    images = load_run(embed(sources["images"][0], "--max-weights", 6, "--max-depth", 1)["run"])
    other = page.context.browser.new_page()
    other.goto((images.folder / "report.html").as_uri() + "#node-1")
    for small in other.locator(".step:visible img").all():
        small.click()
        large = other.locator("dialog img")
        assert large.get_attribute("src") == small.get_attribute("src")
        assert large.bounding_box()["width"] > 4 * small.bounding_box()["width"]
        assert other.locator("dialog .legend:visible").count() == 1
        other.keyboard.press("Escape")
    assert other.locator(".step:visible img").count() == 3


def test_users_text_stays_text_and_a_path_fits_a_phone(page, run):
    assert MARKUP in page.inner_text(".legend") and MARKUP in page.inner_text(".branches")
    assert page.locator("img").count() == 0
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.click(f'.card[data-node="{run.tree.leaves[-1]}"] button')
    page.locator(".step:visible .axis").last.scroll_into_view_if_needed()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert 0 <= page.locator(".outline").bounding_box()["y"] < 200
    assert min(each.bounding_box()["height"] for each in page.locator("button:visible").all()) >= 44


def test_a_tiny_leaf_is_pointed_out_with_its_rows(run):
    lonely, other = run.tree.leaves[:2]
    leaf = np.where(run.maps.leaf == lonely, other, run.maps.leaf)
    leaf[7] = lonely
    changed = load_run(run.folder)
    vars(changed)["maps"] = replace(run.maps, leaf=leaf)
    expected = f'Leaf {lonely}</a> has 1 row: <span class="note"><bdi>{run.maps.ids[7]}</bdi>'
    assert expected in build(changed).html
    assert expected not in build(run).html
