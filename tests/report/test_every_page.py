"""Every kind of page, on a phone and on a desk, by the keyboard alone."""

from functools import cache

import pytest
from playwright.sync_api import expect

import tfcvae
from tests.amounts import made_up
from tests.report.conftest import train_with
from tests.report.reach import faults_of_choices, focus_fault, serious_faults
from tests.runs.conftest import old_sources, unpack  # noqa: F401
from tfcvae._cli.main import main

RUNS = (
    "risk",
    "edited",
    "points",
    "cards",
    "table",
    "features",
    "text",
    "words",
    "sentences",
    "image",
    "maps",
    "parts",
)
STORED = ("release-0.2/backbone", "release-0.2/clusters", "release-0.2/kinds", "format-2/parts")
MADE = ("amounts", "map of a table", "map of images")


@pytest.fixture(scope="module")
def made(sources, tmp_path_factory):
    """Make the page of a run that no other test has."""

    @cache
    def page_of(kind):
        folder = tmp_path_factory.mktemp("made")
        if kind == "amounts":
            made_up.table("gamma", 600).to_csv(folder / "rows.csv", index=False)
            label = made_up.options("gamma")["label"]
            train_with(folder, "--data", folder / "rows.csv", "--label", label, "--folds", 2)
        else:
            data = sources["table" if "table" in kind else "images"][0]
            flags = "--objective elastic --max-depth 3 --rounds 1".split()  # noqa: SIM905
            flags += ["--label", "outcome"] * ("table" in kind)
            assert main(["embed", "--data", str(data), *flags, "--out", str(folder / "run")]) == 0
        return folder / "run" / "report.html"

    return page_of


@pytest.fixture(params=[*RUNS, *STORED, *MADE, "comparison"])
def path(request, tmp_path):
    kind, fixture = request.param, request.getfixturevalue
    if kind in RUNS:
        return fixture(f"{kind}_run").folder / "report.html"
    if kind == "comparison":
        tfcvae.compare(fixture("risk_run"), fixture("edited_run"), out=tmp_path / "page.html")
        return tmp_path / "page.html"
    if kind in STORED:
        return tfcvae.write_report(fixture("unpack")(kind), tmp_path / "page.html")
    return fixture("made")(kind)


def test_a_page_holds_up_on_a_phone_and_by_the_keyboard(visit, path):
    faults = []
    for width in (360, 1280):
        page = visit(path, width)
        found, choices = faults_of_choices(page)
        found += serious_faults(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        faults += [f"At {width}: {fault}" for fault in found]
        assert choices or not page.locator("button, a").count()
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("spoiled", "fault"),
    [
        ("<button onkeydown='return event.key === \"Enter\"'>a</button>", "Tab is cancelled"),
        ("<button onclick='this.hidden = true'>a</button>", "the focus is"),
        ("<button onclick='scrollBy(0, 900)'>a</button>", "out of view"),
        ("<button>a</button><p style='position: fixed; inset: 0; margin: 0'>", "covered"),
        ("<button style='width: 400px'>a</button>", "pixels wide"),
    ],
)
def test_each_fault_is_found(visit, tmp_path, spoiled, fault):
    (path := tmp_path / "a.html").write_text(f"<!doctype html>{spoiled}<p style='height: 3000px'>")
    page = visit(path, 360)
    assert any(fault in each for each in faults_of_choices(page)[0])
    assert any("html-has-lang" in each for each in serious_faults(page))


def test_no_field_hides_under_the_sticky_answer(visit, risk_run):
    page = visit(risk_run.folder / "report.html", 360)
    page.set_viewport_size({"width": 360, "height": 400})
    fields = page.locator("#waterfall :is(input, select, button)")
    fields.last.focus()
    while page.evaluate("document.activeElement.id") != "rows":
        page.keyboard.press("Shift+Tab")
        assert focus_fault(page) == ""


@pytest.mark.parametrize("width", [360, 1280])
def test_the_key_of_a_maps_weights_stays_beside_them(visit, made, width):
    page = visit(made("map of images"), width)
    page.set_viewport_size({"width": width, "height": 500})
    page.locator(".card:not(.leaf)").last.evaluate("each => each.scrollIntoView(false)")
    expect(page.locator(".of-weights")).to_be_in_viewport(ratio=1)
