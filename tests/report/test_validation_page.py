"""What a validator reads on the page: verdicts, intervals, the cut-off and the document."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import tfcvae
from tests import samples
from tfcvae._data import DataOptions, Rows, fit_schema
from tfcvae._report.classifier.cutoffs import Cutoffs
from tfcvae._report.scorecards.rulers import Ruler
from tfcvae._validate.variation import Reading, ranked_columns, spelled_ranks


@pytest.fixture(scope="module")
def test_rows(risk_run):
    rows, positive = risk_run.own_parts().test, risk_run.tree.class_names[risk_run.tree.positive()]
    return risk_run.predict(rows)[f"p_{positive}"].to_numpy(), rows.labels == positive


def test_the_curves_are_those_of_the_rows():
    random = np.random.default_rng(0)
    is_positive = random.random(20_000) < 0.005
    chances = 1 / (1 + np.exp(6 - 2 * is_positive - random.normal(size=20_000)))
    cutoffs = Cutoffs("fraud", chances, is_positive, 0.0123)
    roc, precision, gains = cutoffs.curves()
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(
        roc_auc_score(is_positive, chances), abs=3e-3
    )
    assert precision.y[-1] == is_positive.mean() and (gains.x[-1], gains.y[-1]) == (1, 1)
    table = cutoffs.to_json()
    assert table["stops"][table["own"]] == 0.0123
    assert sum(stop < 0.01 for stop in table["stops"]) > 20  # where a rare class's rows lie
    assert table["true"] == [np.sum(is_positive & (chances > stop)) for stop in table["stops"]]


def test_the_slider_counts_the_mistakes_of_each_cutoff(visit, risk_run, test_rows):
    section = visit(risk_run.folder / "report.html").locator("#cutoff")
    chances, is_positive = test_rows

    def read(name):
        return section.locator(f"[data-figure={name}]").text_content()

    assert read("cutoff") == "50%" and not section.locator(".keep").is_visible()
    assert read("error") == f"{risk_run.record['scores']['error']:.1%}"
    for stop in (15, 70):
        section.locator("input").fill(str(stop))
        is_flagged = chances > float(read("threshold"))
        assert int(read("alarms")) == np.sum(is_flagged & ~is_positive)
        assert int(read("missed")) == np.sum(~is_flagged & is_positive)
    assert f"--threshold {read('threshold')}" in section.locator(".keep").inner_text()


def test_on_paper_it_is_a_whole_document(visit, risk_run):
    page = visit(risk_run.folder / "report.html")
    page.locator("#cutoff input").fill("3")
    chosen = page.inner_text("#cutoff .stats")
    page.locator("#charts [type=search]").fill("no such column")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.inner_text("#cutoff .stats") == chosen
    assert "not the run's cut-off" in page.inner_text("#cutoff")
    terms = page.evaluate("model.panels[0].charts.length")
    assert page.locator(".charts figure").count() == terms > 1
    assert page.locator("[type=range]:visible, .more:visible").count() == 0
    document = page.locator("#document").inner_text()
    assert (
        "--increasing debt" in document and f"{risk_run.record['rows']['test']:,} test" in document
    )
    low, high = risk_run.record["scores"]["intervals"]["auc"]
    assert f"{low:.3f} to {high:.3f}" in page.locator("#scores .stats").inner_text()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.input_value("#charts [type=search]") == "no such column"


def test_the_page_has_the_verdicts_that_the_run_recorded(visit, risk_run):
    shown = visit(risk_run.folder / "report.html").locator(".tally a").all_inner_texts()
    recorded = [f"{check['name']} {check['verdict']}" for check in risk_run.record["checks"]]
    assert sorted(shown) == sorted(recorded) and "skill pass" in shown and "reasons pass" in shown


def test_a_failure_opens_the_page_with_the_scores_of_the_given_rows(visit, risk_run, tmp_path):
    rows = risk_run.own_parts().test
    frame, label = rows.inputs.copy(), risk_run.schema.options.label
    frame[label] = np.random.default_rng(0).permutation(rows.labels)
    warning = {"code": "leak", "message": "<b>A column gives the label."}
    run = replace(risk_run, record={**risk_run.record, "warnings": [warning]})
    page = visit(tfcvae.write_report(run, tmp_path / "page.html", data=frame))
    error = np.mean(run.predict(frame)["prediction"] != frame[label])
    header = page.locator("header").inner_text()
    assert f"{error:.2%} error on {len(frame):,} given rows" in header
    order = [warning["message"], "The check of skill fails", "skill fail", "reasons skipped"]
    assert (places := [header.index(words) for words in order]) == sorted(places)


def test_under_a_cut_off_the_waterfall_keeps_the_models_probability(visit, risk_run, tmp_path):
    run = tfcvae.edit(risk_run, tmp_path / "cut", threshold=0.2, serving=False)
    rows = samples.risks(60, seed=3)
    answers = run.predict(rows)
    row = answers.index[answers["p_bad"].between(0.25, 0.45)][0]
    assert answers["prediction"][row] == "bad"
    page = visit(tfcvae.write_report(run, tmp_path / "page.html", data=rows.loc[[row]]))
    words = "that it is bad, so at the cut-off of 20% the model says bad"
    assert f"{answers['p_bad'][row]:.1%} {words}" in " ".join(page.inner_text("main").split())


def test_a_long_tail_leaves_ticks_where_the_rows_are():
    amounts = pd.DataFrame({"paid": np.random.default_rng(0).lognormal(7, 2, 5000).round()})
    schema = fit_schema(Rows(amounts, None, np.arange(5000)), "table", DataOptions())
    knots = np.unique(np.quantile(amounts["paid"], np.linspace(0, 1, 64)))
    places = [place for place, _ in Ruler.of_numbers(schema.columns[0], knots, False).ticks]
    assert len(places) >= 4 and places == sorted(places)


def test_the_folds_table_repeats_the_ranking_and_says_what_is_left_out(visit, edited_run):
    page, columns = visit(edited_run.folder / "report.html"), edited_run.record["cross_validation"]
    lines = [line.split("\t") for line in page.locator(".stability tbody tr").all_inner_texts()]
    ranked = page.locator(".ranked .name").all_inner_texts()
    assert {name: int(rank) for name, rank, *_ in lines if rank.isdigit()} == {
        name: rank for rank, name in enumerate(ranked, 1)
    }
    left_out = [column["left_out"] > 0 for column in columns["columns"]]
    assert ["left out of" in line[2] for line in lines] == left_out and any(left_out)


def test_a_fold_that_leaves_a_column_out_gives_it_no_rank():
    sizes = ([3, 2, 1], [0, 2, 1], [2, 3, 0])
    found = ranked_columns([Reading(pd.Series(each, list("abc"))) for each in sizes])
    expected = {"b": "1 to 2", "a": "1 to 2; left out of 1", "c": "2 to 3; left out of 1"}
    assert {column["column"]: spelled_ranks(column, 3) for column in found} == expected


def test_a_wording_is_in_the_ranking_the_charts_and_the_search(visit, edited_run):
    page = visit(edited_run.folder / "report.html")
    assert "Money owed" in page.locator(".ranked .name").all_inner_texts()
    for words in ("owed", "debt"):
        page.get_by_label("Find a column").fill(words)
        titles = page.locator(".charts h3").all_inner_texts()
        assert titles and all("Money owed" in title for title in titles)
    advice = page.locator(".changes li").all_text_contents()
    assert any(each.startswith("Years lived:") for each in advice)
    assert not any(each.startswith(("age", "debt")) for each in advice)


def test_under_a_cut_off_no_row_is_called_sure_and_no_reason_is_shown_twice(visit, edited_run):
    page = visit(edited_run.folder / "report.html")
    assert "% sure" not in page.text_content("main")
    assert "the cut-off of 20%" in page.inner_text(".as-given:visible h3")
    assert page.locator(".as-given .bar").count() == 0


def test_a_points_card_is_its_csv_and_speaks_in_its_scores(visit, points_run):
    page, card = (
        visit(points_run.folder / "report.html"),
        pd.read_csv(points_run.folder / "card.csv"),
    )
    lines = [line.split("\t") for line in page.locator("#card tbody tr").all_inner_texts()]
    assert [line[0] for line in lines] == card["range"].tolist()
    assert [int(line[1].replace("−", "-")) for line in lines] == card["points"].tolist()
    assert "log odds" not in page.inner_text("#points") + page.inner_text("#card")
    answers = points_run.predict(points_run.own_parts().test)
    for stop in (49, 20):
        page.fill("#cutoff input", str(stop))
        flagged = np.mean(answers["score"] < int(page.inner_text("[data-figure=score]")))
        assert page.inner_text("[data-figure=flagged]") == f"{flagged:.1%}"
