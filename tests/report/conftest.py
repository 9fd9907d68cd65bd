import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from tests import samples
from tests.parts.spots import photos
from tfcvae import edit, load_run
from tfcvae._cli.main import main
from tfcvae._data import DataOptions
from tfcvae._jobs.train import Request, train
from tfcvae._runs.origin import Origin

HOSTILE = ("<script>", "</script><img src=x onerror=alert(1)>", "\"'&amp; {{7*7}} $x^$")


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Debian's chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-smooth-scrolling", "--disable-gpu"],
        )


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


def train_with(folder, *flags):
    assert main(["train", *map(str, flags), "--no-serving", "--out", str(folder / "run")]) == 0
    return load_run(folder / "run")


@pytest.fixture(scope="session")
def sentences_run(sources, trained_once, tmp_path_factory):
    def train_one():
        from tests.tiny_bert import write_bert
        from tfcvae._pretrained.sentences.wordpiece import WordPiece

        spelled = WordPiece(vocabulary=(), most_tokens=0).spelled
        known = "".join(map(spelled, " ".join(samples.messages()["text"]))).split()
        bert = write_bert(tmp_path_factory.mktemp("bert"), sorted(set(known)))
        flags = "--data", sources["text"][0], "--label", "topic", "--encoder", bert
        return train_with(tmp_path_factory.mktemp("sentences"), *flags)

    return trained_once("sentences", train_one)


@pytest.fixture(scope="session")
def parts_run(trained_once, tmp_path_factory):
    """Photos twice as wide as they are tall, which a `labels.csv` lists."""

    def train_one():
        from tests.cli.test_pretrained import save_tiny_preset

        folder, (x, y, _) = tmp_path_factory.mktemp("parts"), photos(90)
        save_tiny_preset(folder / "preset")
        files = [f"{number}.png" for number in range(len(x))]
        for name, pixels in zip(files, x, strict=True):
            Image.fromarray(pixels.repeat(2, axis=1)).save(folder / name)
        pd.DataFrame({"file": files, "spot": y}).to_csv(folder / "labels.csv", index=False)
        flags = "--data", folder / "labels.csv", "--label", "spot", "--splits", "scorecard"
        return train_with(folder, *flags, "--images", folder, "--encoder", folder / "preset")

    return trained_once("parts", train_one)


@pytest.fixture(scope="session")
def edited_run(trained_once, tmp_path_factory):
    """A cross-validated card with a cut-off and wordings. Its folds leave `noise` out."""

    def train_one():
        folder = tmp_path_factory.mktemp("edited")
        samples.risks(600).to_csv(folder / "rows.csv", index=False)
        flags = "--data", folder / "rows.csv", "--label", "status", "--splits", "scorecard"
        run = train_with(folder, *flags, "--folds", 2)
        return edit(
            run,
            folder / "new",
            costs=(1, 4),
            names={"debt": "Money owed", "age": "Years lived"},
            serving=False,
        )

    return trained_once("edited-page", train_one)


@pytest.fixture(scope="session")
def points_run(trained_once, tmp_path_factory):
    """A points card with a scale, one of whose columns has a special code."""

    def train_one():
        folder, frame = tmp_path_factory.mktemp("points"), samples.risks(800)
        frame.loc[::9, "age"] = -9
        frame.to_csv(folder / "rows.csv", index=False)
        flags = "--label status --special age=-9 --bins 6 --scale 600,50,20"
        return train_with(folder, "--data", folder / "rows.csv", *flags.split())

    return trained_once("points-page", train_one)
