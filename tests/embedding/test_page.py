import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests import samples
from tfcvae import load_run
from tfcvae._report.embedding import build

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


def test_choosing_a_node_lights_its_rows_in_every_map(page, run):
    def lit():
        return {int(canvas.get_attribute("data-lit")) for canvas in page.locator("canvas").all()}

    assert lit() == {120}
    under = np.isin(run.maps.leaf, run.tree.subtree(1))
    page.click('.overview [data-node="1"]')
    assert lit() == {under.sum()}
    assert page.locator("polygon.lit").count() == len(set(run.maps.leaf[under]))
    page.locator('.card[data-node="1"] button').press("Enter")
    assert lit() == {120}


def test_users_text_stays_text_and_fits_a_phone(page):
    assert MARKUP in page.inner_text(".legend") and MARKUP in page.inner_text(".branches")
    assert page.locator("img").count() == 0
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_tiny_leaf_is_pointed_out_with_its_rows(run):
    lonely, other = run.tree.leaves[:2]
    leaf = np.where(run.maps.leaf == lonely, other, run.maps.leaf)
    leaf[7] = lonely
    changed = load_run(run.folder)
    vars(changed)["maps"] = replace(run.maps, leaf=leaf)
    expected = f'Leaf {lonely}</a> has 1 row: <span class="note"><bdi>{run.maps.ids[7]}</bdi>'
    assert expected in build(changed).html
    assert expected not in build(run).html
