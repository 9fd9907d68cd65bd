"""Nothing is cut or lost for lack of room: on a phone, on paper, or in a figure."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tests.report.conftest import train_with
from tests.report.reach import focus_fault
from tfcvae._drawing import shortened_apart
from tfcvae._explain.modalities import explainer_of
from tfcvae._report.classifier.page import contents_type

PAPER = 688  # An A4 sheet has this many pixels between its margins.
CUT = """(all) => all
  .filter((each) => each.checkVisibility() && each.clientWidth)
  .filter((each) => each.scrollWidth > each.clientWidth + 1 ||
    each.scrollHeight > each.clientHeight + 2)
  .map((each) => each.textContent)"""


@pytest.fixture(scope="module")
def wide_run(tmp_path_factory):
    """Many columns and classes, whose long names differ only at their ends."""
    folder, random = tmp_path_factory.mktemp("wide"), np.random.default_rng(0)
    y = random.integers(4, size=400)
    x = random.normal(size=(400, 20)) + random.normal(0, 0.6, (4, 20))[y]
    names = [f"balance_not_updated_after_cheque_or_cash_deposit_{n}" for n in range(20)]
    frame = pd.DataFrame(x, columns=[name.upper() for name in names])
    frame.assign(y=np.take(names, y)).to_csv(folder / "t.csv", index=False)
    return train_with(folder, "--data", folder / "t.csv", "--label", "y", "--splits", "scorecard")


def on_paper(visit, run):
    page = visit(run.folder / "report.html", PAPER)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    return page


@pytest.mark.parametrize("width", [360, 1280])
def test_long_names_are_whole_and_leaves_do_not_overlap(visit, wide_run, width):
    page = visit(wide_run.folder / "report.html", width)
    assert page.locator(".leaf, .confusion th span").evaluate_all(CUT) == []
    boxes = sorted(
        (leaf.bounding_box() for leaf in page.locator(".leaf").all()), key=lambda b: b["y"]
    )
    assert all(a["y"] + a["height"] <= b["y"] for a, b in pairwise(boxes))
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_show_more_hands_the_focus_to_what_it_adds(visit, wide_run):
    page = visit(wide_run.folder / "report.html")
    for section, items in (("#ranking", "li"), ("#charts", "figure"), ("#row", ".step")):
        before = page.locator(f"{section} {items}").count()
        page.locator(f"{section} .more").last.press("Enter")
        assert page.locator(f"{section} {items}").count() > before and focus_fault(page) == ""
        assert page.locator(f"{section} {items}:focus-within").count() == 1


@pytest.mark.parametrize("kind", ["wide", "edited", "points", "image", "words"])
def test_on_paper_nothing_is_cut_and_each_table_repeats_its_header(visit, kind, request):
    page = on_paper(visit, request.getfixturevalue(f"{kind}_run"))
    assert page.locator(".name, .leaf, td, th, select, input, .scroll").evaluate_all(CUT) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PAPER
    assert page.locator("tbody > tr:first-child:not(:has(td))").count() == 0


def test_on_paper_a_pair_has_its_values(visit, risk_run):
    page = on_paper(visit, risk_run)
    pairs = page.evaluate("model.panels[0].charts.filter((chart) => chart.sides.length)")
    expected = [
        p for pair in pairs for p, rows in zip(pair["points"], pair["rows"], strict=True) if rows
    ]
    shown = page.locator(".charts .value:visible").all_text_contents()
    assert [float(each.replace("−", "-")) for each in shown] == pytest.approx(expected, abs=0.006)
    assert expected


def test_no_two_figures_share_a_title(wide_run):
    explainer = explainer_of(wide_run)
    page = contents_type(explainer)(explainer, wide_run.record, wide_run.history, None)
    figures = dict(page.figures())
    titles = [figures[f"class-{label}"].get_suptitle() for label in range(4)]
    within = [axes.get_title() for axes in figures["class-0-curves"].axes if axes.get_title()]
    sides = [tuple(page.side_names(split)) for split in page.splits]
    assert all(len(set(each)) == len(each) for each in (titles, within, sides))
    assert shortened_apart(["abcde", "abcdf", "vwxyz"], 4) == ["abcde", "abcdf", "vwx…"]
