import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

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
    page, complaints, own = browser.new_page(), [], ["data:"]
    page.on("request", lambda r: r.url.startswith(tuple(own)) or complaints.append(r.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(str(what)))

    def open_page(path, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        own.append(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert complaints == []


@pytest.fixture(scope="session")
def train_hostile(tmp_path_factory):
    """Train on a table whose classes, label, one column and one category are markup."""

    def train_one(**settings):
        folder, frame = tmp_path_factory.mktemp("hostile"), samples.applications(200)
        frame["outcome"] = np.array(HOSTILE)[frame["outcome"].factorize()[0]]
        frame["class"] = frame["class"].replace("first", "<b>first")
        names = {"income": "<i>income", "outcome": "<u>outcome"}
        frame.rename(columns=names).to_csv(folder / "t.csv", index=False)
        origin = Origin(str(folder / "t.csv"), None, DataOptions(label="<u>outcome"))
        return train(Request(origin=origin, chosen=samples.TINY | settings, out=folder / "run"))

    return train_one
