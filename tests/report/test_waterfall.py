"""What the waterfall says under a cut-off, with wordings, and of an edited row."""

import numpy as np
import pandas as pd
import pytest

import tfcvae
from tests import samples
from tests.report.conftest import train_with
from tests.report.test_scorecard_page import edit, open_rows
from tfcvae._cli.main import main
from tfcvae._novelty.ranking import Novelty

EDGES = """() => {
  const box = document.querySelector(".step.sum:nth-last-child(2) .track"), bar = box.firstChild;
  const zero = getComputedStyle(box).getPropertyValue("--zero");
  return [bar.className, parseFloat(bar.style.left), parseFloat(zero)];
}"""


@pytest.fixture(scope="module")
def edited_run(risk_run, tmp_path_factory):
    out, names = tmp_path_factory.mktemp("edited") / "run", {"debt": "Owes <much>"}
    return tfcvae.edit(risk_run, out, threshold=0.2, names=names, serving=False)


def test_under_a_cutoff_the_line_is_the_cutoff_and_nothing_is_called_sure(
    visit, edited_run, tmp_path, capsys
):
    frame = samples.risks(60, seed=3)
    frame = frame[edited_run.predict(frame)["p_bad"].between(0.25, 0.45)][:1]
    page = open_rows(visit, edited_run, frame, tmp_path)
    side, left, line = page.evaluate(EDGES)
    assert float(page.get_attribute("#waterfall", "data-total")) < 0
    assert side == "right" and left == pytest.approx(line)
    assert "The upright line is the cut-off of 20%, at −1.39" in page.inner_text("#waterfall")
    frame.to_csv(tmp_path / "row.csv", index=False)
    assert main(["explain", str(edited_run.folder), "--data", str(tmp_path / "row.csv")]) == 0
    for said in (page.inner_text("#row"), capsys.readouterr().out):
        assert "chance of bad, above the cut-off of 20%" in said and "% sure" not in said
        assert "--fixed" in said


def test_a_wording_shows_in_the_waterfall_and_the_advice(visit, edited_run, tmp_path):
    frame = samples.risks(20, seed=3)
    advice = [each.counterfactual.changes for each in tfcvae.explain(edited_run, frame)]
    at = next(at for at, changes in enumerate(advice) if "debt" in [c.column for c in changes])
    page = open_rows(visit, edited_run, frame[at : at + 1], tmp_path)
    assert "Owes <much>" in page.locator("#waterfall .name > span").all_inner_texts()
    assert "Owes <much>: " in "".join(page.locator(".changes").all_inner_texts())
    # The waterfall gives each column's points once, with one sign and one colour.
    assert page.locator(".as-given .bar").count() == 0


def test_an_edited_row_is_flagged_as_predict_flags_it(visit, tmp_path):
    random = np.random.default_rng(0)
    months, fee = random.integers(1, 60, 2000), random.uniform(20, 100, 2000).round(2)
    frame = pd.DataFrame({"months": months, "fee": fee, "total": (months * fee).round(2)})
    frame["line"] = random.choice(["fibre", "none"], 2000)
    frame["tv"] = np.where(frame["line"] == "none", "no line", random.choice(["yes", "no"], 2000))
    frame["late"] = random.integers(0, months + 1)
    frame.loc[random.random(2000) < 0.05, "fee"] = np.nan
    odds = fee / 20 - months / 15 + (frame["tv"] == "yes") + frame["late"] / 10 - 3
    model = tfcvae.CVAEClassifier(splits="scorecard").fit(frame, random.logistic(size=2000) < odds)
    run = model.save(tmp_path / "run", serving=False)
    assert len(Novelty.load(run.folder).ties.orders.depth)
    page, flags = open_rows(visit, run, frame[:6], tmp_path), []
    for at in range(6):
        page.select_option("#rows", index=at)
        for column, value in [
            ("months", frame["months"][at] + 1),
            ("months", random.integers(1, 60)),
            ("fee", [None, 900.0, frame["fee"].fillna(50)[at] * 1.1][at % 3]),
            ("late", frame["months"][at] + [1, 0][at % 2]),
            ("tv", ["no line", "yes", "no"][at % 3]),
        ]:
            edit(page, row := frame.iloc[at].to_dict(), column, value)
            expected = run.predict(pd.DataFrame([row])).iloc[0]
            if page.is_enabled("#undo"):
                flags.append(expected["novelty"] > 0.99)
                shown = page.locator("#oddity.warning b").all_inner_texts()
                assert shown == [expected["unusual_column"]] * int(flags[-1])
                page.click("#undo")
            assert page.is_hidden("#oddity")
    assert 5 <= sum(flags) <= len(flags) - 5


def test_a_points_cards_lines_add_up_to_its_score(visit, tmp_path, capsys):
    frame = samples.risks(1500).drop(columns="joined")
    frame.loc[::10, ["age", "status"]] = -9, "bad"
    frame.to_csv(data := tmp_path / "t.csv", index=False)
    flags = "--label", "status", "--bins", 4, "--scale", "600,50,20", "--special", "age=-9"
    run = train_with(tmp_path, "--data", data, *flags)
    page, row = open_rows(visit, run, frame[1:2], tmp_path), frame.iloc[1].to_dict()
    for column, value in [("shop", "shop 1"), ("shop", "shop 2"), ("age", -9), ("debt", 1e7)]:
        edit(page, row, column, value)
        expected = run.predict(pd.DataFrame([row])).iloc[0]
        *lines, score = (
            int(s.replace("−", "-")) for s in page.locator(".step > b").all_inner_texts()
        )
        assert sum(lines) == score == expected["score"]
        assert page.is_visible("#oddity") == (expected["novelty"] > 0.99)
    assert "a special code" in page.inner_text("#waterfall")

    first, out = run.predict(frame[:1])["score"][0], tmp_path / "why.csv"
    assert main(["explain", str(run.folder), "--data", str(data), "--out", str(out)]) == 0
    why = pd.read_csv(out).iloc[0]
    assert f"score {first}" in capsys.readouterr().out and why["score"] == first
    assert (why.filter(like="weight_").dropna() > 0).all()


def test_a_mistake_opens_against_its_label(visit, cards_run, tmp_path):
    frame = samples.applications(1, seed=2)
    chances = cards_run.predict(frame).filter(like="p_").iloc[0]
    frame["outcome"] = least = chances.idxmin().removeprefix("p_")
    page = open_rows(visit, cards_run, frame, tmp_path)
    assert page.locator("#rival option:checked").text_content().startswith(least)


def test_more_columns_take_the_focus(visit, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 18))
    model = tfcvae.CVAEClassifier(splits="scorecard").fit(x, x.sum(axis=1) > 0)
    page = open_rows(visit, model.save(tmp_path / "run", serving=False), x[:1], tmp_path, 360)
    page.locator("#row .more").press("Enter")
    assert page.evaluate("all('#waterfall input').indexOf(document.activeElement)") == 14
    assert page.is_hidden("#oddity")
    page.locator("#waterfall input").last.fill("40")
    assert page.inner_text("#oddity b") == page.locator("#waterfall input").last.get_attribute(
        "aria-label"
    )
