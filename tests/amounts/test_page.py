import pandas as pd
import pytest

import tfcvae as package


def answer_of(page):
    shown = page.evaluate("({...document.getElementById('answer').dataset})")
    return [float(shown[key]) for key in ("prediction", "low", "high")]


@pytest.mark.parametrize(("loss", "points"), [("poisson", "× "), ("squared", "+")])
def test_the_page_predicts_an_edited_row_as_the_run_does(run_of, visit, loss, points):
    run = run_of(loss)
    page = visit(run.folder / "report.html")
    assert page.locator("#fit svg").count() == 2 and page.locator("#bands tr").count() == 11
    assert points in page.locator("#charts .category b").first.inner_text()
    row = {"size": 33.3, "age": 41.0, "area": "<b>east", "noise": 0.5, "years": 2.5}
    page.select_option("#waterfall select", label=row["area"])
    for name in row.keys() - {"area"}:
        for cell in page.locator(f"#waterfall input[aria-label={name}]").all():
            cell.fill(str(row[name]))
    expected = run.predict(pd.DataFrame([row]))[["prediction", "low", "high"]].iloc[0]
    assert answer_of(page) == pytest.approx(expected.tolist(), rel=1e-4)
    page.locator(".misses button").first.click()
    assert "outside that interval" in page.locator(".as-given:visible").inner_text()
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_page_with_no_rows_shows_none_and_one_of_explain_shows_its_own(
    run_of, visit, tfcvae, tmp_path
):
    run = run_of("gamma")
    page = visit(package.write_report(run, tmp_path / "bare.html", no_rows=True))
    assert not page.locator("#row, .misses").count() and page.locator("#fit svg").count() == 2
    assert "a row" not in page.locator("#fit svg").first.text_content()
    found = tfcvae("explain", run.folder, "--to", 250_000, "--out", "one.html", "--json").json
    assert answer_of(visit(tmp_path / "one.html"))[0] == pytest.approx(found["prediction"], 1e-4)
