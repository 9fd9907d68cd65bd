"""Every kind of page, on a phone and on a desk, by the keyboard alone."""

from functools import cache

import pytest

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


@pytest.fixture(params=[*RUNS, *STORED, *MADE])
def path(request, tmp_path):
    kind, fixture = request.param, request.getfixturevalue
    if kind in RUNS:
        return fixture(f"{kind}_run").folder / "report.html"
    if kind in STORED:
        return tfcvae.write_report(fixture("unpack")(kind), tmp_path / "page.html")
    return fixture("made")(kind)


def test_a_page_holds_up_on_a_phone_and_by_the_keyboard(visit, path):
    faults = []
    for width in (360, 1280):
        page = visit(path, width)
        found, choices = faults_of_choices(page)
        faults += [f"At {width}: {fault}" for fault in found + serious_faults(page)]
        assert choices >= 3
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
