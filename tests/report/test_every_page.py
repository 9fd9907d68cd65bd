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
from tfcvae._report.queue import items

REPORTS = (
    *("risk", "edited", "points", "cards", "table", "features", "text", "words", "sentences"),
    *("image", "maps", "parts", "amounts", "map of a table", "map of images"),
    *("release-0.2/backbone", "release-0.2/clusters", "release-0.2/kinds", "format-2/parts"),
)
QUEUES = ("risk", "table", "words", "sentences", "image", "maps", "parts", "amounts")
PAGES = [("report", each) for each in REPORTS] + [("queue", each) for each in QUEUES]
PAGES += [("rows", "cards"), ("comparison", "risk")]
# These have every layout that a wide screen changes.
ON_A_DESK = [("report", each) for each in ("risk", "words", "image", "parts", "map of images")]
ON_A_DESK += [("queue", "image")]


@pytest.fixture(scope="module")
def made(sources, tmp_path_factory):
    """Give the folder of a run that no other test has."""

    @cache
    def folder_of(kind):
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
        return folder / "run"

    return folder_of


def write(page, kind, fixture):
    """Return the path of a kind of page, for a kind of run."""
    out = fixture("tmp_path") / "page.html"
    if "/" in kind:
        return tfcvae.write_report(fixture("unpack")(kind), out)
    is_made = kind == "amounts" or kind.startswith("map of")
    folder = fixture("made")(kind) if is_made else fixture(f"{kind}_run").folder
    if page == "report":
        return folder / "report.html"
    if page == "comparison":
        tfcvae.compare(folder, fixture("edited_run"), out=out)
        return out
    for each in (items.Items, items.PhotoItems):  # Advice takes most of a queue's time.
        fixture("monkeypatch").setattr(each, "most_advised", 2)
    which = ["--all"] if page == "queue" else ["--index", "0"]
    assert main(["explain", str(folder), *which, "--out", str(out)]) == 0
    return out


@pytest.mark.parametrize(
    ("page", "kind", "width"),
    [(*each, 360) for each in PAGES] + [(*each, 1280) for each in ON_A_DESK],
)
def test_a_page_holds_up_on_a_phone_and_by_the_keyboard(page, kind, width, visit, request):
    shown, faults = visit(write(page, kind, request.getfixturevalue), width), []
    if page == "queue":  # The choices come to an item first, while the list is still full.
        shown.select_option("#show", "every")
        shown.locator(".opener").first.press("Enter")
        expect(shown.locator("dialog#opened")).to_be_visible()
        faults += serious_faults(shown)
    found, choices = faults_of_choices(shown)
    faults += found + serious_faults(shown)
    assert not faults, "\n".join(faults)
    assert choices or not shown.locator("button, a").count()
    assert shown.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(
    ("spoiled", "fault"),
    [
        ("<button onkeydown='return event.key === \"Enter\"'>a</button>", "Tab is cancelled"),
        ("<button onclick='this.hidden = true'>a</button>", "the focus is"),
        ("<button onclick='window.scrollBy(0, 900)'>a</button>", "out of view"),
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
    page = visit(made("map of images") / "report.html", width)
    page.set_viewport_size({"width": width, "height": 500})
    page.locator(".card:not(.leaf)").last.evaluate("each => each.scrollIntoView(false)")
    expect(page.locator(".of-weights")).to_be_in_viewport(ratio=1)
