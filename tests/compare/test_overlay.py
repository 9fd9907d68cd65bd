"""The curves that `compare` overlays, and their page."""

import numpy as np
import pytest

from tests.compare.conftest import LATE
from tfcvae import compare
from tfcvae._explain.modalities import explainer_of
from tfcvae._report.comparison.curves import Traced, overlay


def test_the_overlay_has_each_runs_own_points_with_steps_and_codes(curves, card):
    tests = [run.own_parts().test for run in (curves, card)]
    traced = [
        Traced(explainer_of(run), rows, lambda decided: decided.values)
        for run, rows in zip((curves, card), tests, strict=True)
    ]
    found, values = overlay(traced, LATE), tests[0].inputs[LATE].to_numpy()
    ruler, is_code = found.ruler, values == -9
    assert list(ruler.slots) == ["(code -9)"] and min(ruler.knots) >= 0
    places = np.interp(values[~is_code], ruler.knots, ruler.places)
    for run, rows, trace in zip((curves, card), tests, found.traces, strict=True):
        own = run.predictor.cards.by_column(run.schema.transform(rows.inputs))[:, 0, 0]
        own -= own.mean()
        drawn = np.interp(places, trace.places, trace.line[:, 0])
        np.testing.assert_allclose(drawn, own[~is_code], atol=1e-4)
        np.testing.assert_allclose(trace.slots[0, 0], own[is_code], atol=1e-4)
    steps = found.traces[1]
    jumps = np.abs(np.diff(steps.line[:, 0])) > 1e-4
    assert jumps.sum() == len(card.schema.columns[0].edges) - 1 > 0
    assert np.diff(steps.places)[jumps].max() < 0.002
    assert overlay(traced, "plan").traces[1] is None


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_shows_both_runs_and_no_row(visit, curves, card, tmp_path, width):
    result = compare(curves, card, out=tmp_path / "page.html")
    page = visit(tmp_path / "page.html", width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    auc = next(score for score in result["scores"] if score["name"] == "auc")
    assert f"{auc['second']:.4f}" in page.locator("[data-score=auc]").inner_text()
    assert page.locator("#swaps .swap").count() == len(result["swaps"])
    assert page.locator("#cutoff figure").first.locator("polyline").count() == 2
    assert page.locator(f"[data-column='{LATE}'] polyline").count() == 2
    plan = page.locator("[data-column=plan]").inner_text()
    assert "only in the first" in plan and "<b>gold</b>" in plan
    assert "L-0-" not in page.content()
