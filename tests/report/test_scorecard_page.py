"""A scorecard's page: what it draws, and that its script is the model."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tfcvae
from tests import samples
from tfcvae._jobs.explain import write_output
from tfcvae._model.cards.columns import probit_of_odds

UNTRUE = (
    r"neural encoder|still a neural|\bz0\b|σ|says little|tree is one split|Rows on this side"
    r"|Does each split do|What differs most"
)


@pytest.fixture(scope="module")
def kinds_run(train_hostile):
    return train_hostile(splits="scorecard", max_leaves=5, epochs=2)


def open_rows(visit, run, frame, folder, width=1280):
    write_output(folder / "rows.html", run, tfcvae.explain(run, frame), {"data": "new.csv"})
    return visit(folder / "rows.html", width)


def assert_agrees(page, run, row):
    answer = page.locator("#answer").evaluate("e => ({...e.dataset})")
    expected = run.predict(pd.DataFrame([row])).iloc[0]
    assert answer["prediction"] == expected["prediction"]
    assert float(answer["probability"]) == pytest.approx(expected[f"p_{answer['of']}"], abs=1e-5)
    return expected


def edit(page, row, column, value):
    field = page.locator("#waterfall").get_by_label(column, exact=True)
    if field.evaluate("e => e.tagName") == "SELECT":
        field.select_option(label=value or "(missing)")
    elif value is None:
        page.get_by_label(f"Make {column} missing").click()
    else:
        field.fill(str(value).removesuffix(" 00:00:00"))
    row[column] = np.nan if value is None else value


def test_the_page_opens_with_the_label_and_the_ranked_columns(visit, risk_run):
    page, cards = visit(risk_run.folder / "report.html"), risk_run.predictor.scorecards
    importance = pd.Series(cards.importance(cards.cards[0]), cards.names)
    assert page.locator("h1").inner_text() == "Risk that status is bad"
    assert page.locator("section").first.get_attribute("id") == "points"
    ranked = page.locator(".ranked button").evaluate_all("e => e.map(b => b.title)")
    assert ranked == importance[importance > 0].sort_values(ascending=False).index.tolist()
    assert "noise" in page.locator("#left-out").inner_text()
    assert page.locator(".charts figure").count() == len(cards.cards[0].terms)
    assert page.locator(".legend").count() == sum(bool(t.sides) for t in cards.cards[0].terms) > 0
    assert "<b>gold</b>" in page.locator(".category .name").all_text_contents()

    page.locator(".ranked button[title=debt]").click()
    debt = page.locator(".charts figure").first
    assert all(words in debt.inner_text() for words in ("only rises", "Uneven axis", "missing"))
    debt.locator("svg").press("ArrowRight")
    first = pd.read_csv(risk_run.folder / "scorecard.csv").query("term == 'debt'").iloc[0]
    reading = debt.locator(".reading").inner_text().replace("−", "-")
    numbers = [float(number) for number in re.findall(r"[-+]?[\d.]+", reading)]
    assert numbers == pytest.approx(
        first[["value", "points", "low", "high"]].astype(float), 0.01, 0.006
    )
    page.get_by_label("Find a column").fill("JOIN")
    assert re.search(r"2020-01-\d\d", page.locator(".charts svg").first.text_content())


@pytest.mark.parametrize("name", ["risk_run", "cards_run"])
def test_nothing_on_the_page_is_a_networks(visit, name, request):
    run = request.getfixturevalue(name)
    page = visit(run.folder / "report.html")
    text = page.locator("header").text_content() + page.locator("main").text_content()
    assert not re.search(UNTRUE, text) and page.get_by_label("Error", exact=True).count() == 0
    assert run.record["choice"]["why"] in text and "share their points" in text
    compared = page.locator(".baselines").inner_text()
    for scores in (run.record["scores"], *run.record["baselines"].values()):
        measures = [scores[key] for key in ("auc", "log_loss") if key in scores]
        assert "\t".join(f"{each:.3f}" for each in measures) in compared


def test_every_row_on_the_page_gets_the_models_probability(visit, risk_run):
    page = visit(risk_run.folder / "report.html")
    expected = risk_run.predict(risk_run.own_parts().test).set_index("id")["p_bad"]
    page.locator(".mistakes button").last.click()
    assert "Its label is" in page.locator(".as-given:visible").inner_text()
    for index, name in enumerate(page.locator("#rows option").all_text_contents()):
        page.locator("#rows").select_option(index=index)
        shown = float(page.locator("#answer").get_attribute("data-probability"))
        assert shown == pytest.approx(expected[name.split(":")[0].removeprefix("Row ")], abs=1e-5)
    assert index == 23


def test_an_edited_row_gets_the_models_probability(visit, risk_run, tmp_path):
    rare = risk_run.schema.columns[3].rare[0]
    frame = samples.risks(1, seed=3).assign(shop=rare, plan="basic", debt=900.0)
    page, row = open_rows(visit, risk_run, frame, tmp_path, 375), frame.iloc[0].to_dict()
    assert not re.search(UNTRUE, page.locator("main").text_content())
    seen = [assert_agrees(page, risk_run, row)["p_bad"]]
    for column, values in {
        "debt": [12345.67, 1e9, None, -5],
        "age": [21.5, None, 200],
        "plan": ["<b>gold</b>", None, "(never seen)"],
        "shop": ["shop 1", None],
        "joined": [pd.Timestamp("2021-02-03"), None, pd.Timestamp("2031-01-01")],
    }.items():
        for value in values:
            edit(page, row, column, value)
            seen.append(assert_agrees(page, risk_run, row)["p_bad"])
    assert len(set(seen)) == len(seen) and page.locator("#edited").is_visible()
    *steps, total = (
        float(s.replace("−", "-")) for s in page.locator(".step > b").all_inner_texts()
    )
    assert sum(steps) == pytest.approx(total, abs=0.005 * (len(steps) + 1))
    page.locator("#undo").click()
    assert_agrees(page, risk_run, frame.iloc[0].to_dict())
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_an_edit_changes_the_route(visit, cards_run, tmp_path):
    frame = samples.applications(1, seed=2)
    page, row, leaves = open_rows(visit, cards_run, frame, tmp_path), frame.iloc[0].to_dict(), set()
    for column, value in (
        ("income", 95_000),
        ("income", 20_000),
        ("class", "first"),
        ("class", "second"),
        ("income", 60_500),
    ):
        edit(page, row, column, value)
        leaves.add(leaf := assert_agrees(page, cards_run, row)["leaf"])
        route = page.locator("#route button").evaluate_all("e => e.map(b => +b.dataset.split)")
        assert route == cards_run.tree.path(leaf)[:-1]
    assert len(leaves) == 3


def test_the_class_reached_keeps_the_top_probability_as_in_the_model(visit, cards_run):
    """A close call at the root, toward a split that is a close call too."""
    page, tree = visit(cards_run.folder / "report.html"), cards_run.tree
    inner = int(tree.splits[1])
    totals = {0: 0.1 if tree.right[0] == inner else -0.1, inner: 0.2}
    found = page.evaluate(
        """totals => {
          for (const [split, base] of totals) model.panels[split] = { base, charts: [] };
          const { chances, isAveraged } = score({});
          const named = Object.keys(chances).map(node => [model.classes[node], chances[node]]);
          return [named, isAveraged];
        }""",
        list(totals.items()),
    )
    mean = probit_of_odds(np.array([list(totals.values())]))
    expected = cards_run.predictor.head.probabilities(mean, np.ones_like(mean))[0]
    assert found[1] and [dict(found[0])[c] for c in tree.class_names] == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize("width", [1280, 375])
def test_splits_are_chosen_in_the_tree_and_names_stay_text(visit, kinds_run, width):
    page, tree = visit(kinds_run.folder / "report.html", width), kinds_run.tree
    assert page.locator("h1").inner_text() == "What predicts <u>outcome"
    assert (page.locator("script").count(), page.locator("img, u").count()) == (2, 0)
    assert tree.has_kinds and "a network's" in page.locator("#points > .note").inner_text()
    cards = kinds_run.predictor.scorecards.splits(tree)
    for split in tree.splits.tolist():
        page.locator(f".split[data-node='{split}']").click()
        assert page.locator("#charts").is_visible() == (split in cards)
        assert page.locator(f"#split-{split}").is_visible() == (split not in cards)
        if split in cards:
            ranked = page.locator(".ranked button").evaluate_all("e => e.map(b => b.title)")
            assert tuple(ranked) == tree.columns[tree.dim[split]]
    row = page.locator("#rows option:checked").text_content().split(":")[0].removeprefix("Row ")
    test = kinds_run.own_parts().test
    cells = test.inputs.iloc[list(test.ids).index(row)].to_dict()
    edit(page, cells, "<i>income", 30_000)
    edit(page, cells, "class", "<b>first")
    assert_agrees(page, kinds_run, cells)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_without_the_data_the_page_keeps_its_curves(visit, risk_run, tmp_path):
    data = {**risk_run.record["data"], "source": str(tmp_path / "gone.csv")}
    moved = replace(risk_run, record={**risk_run.record, "data": data})
    page = visit(tfcvae.write_report(moved, tmp_path / "page.html", figures=tmp_path))
    assert page.locator(".charts .curve").count() >= 2 and page.locator("#row").count() == 0
    drawn = (tmp_path / "curves-0.svg").read_text()
    assert all(words in drawn for words in ("debt", "missing", "×", "&lt;b&gt;gold"))
    assert "mean absolute points" in (tmp_path / "split-0.svg").read_text()
