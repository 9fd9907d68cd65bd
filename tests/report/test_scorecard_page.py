"""A scorecard's page: what it draws, and that its script is the model."""

import re
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tfcvae
from tests import samples
from tests.fixtures.release_0_2_data import orders
from tfcvae._cli.main import main
from tfcvae._explain.modalities import explainer_of
from tfcvae._report.page import write_page
from tfcvae._report.queue.page import rows_page

UNTRUE = (
    r"neural encoder|still a neural|\bz0\b|σ|says little|tree is one split|Rows on this side"
    r"|Split by split|What differs most|[Ee]poch|[Ll]earning|ELBO|[Tt]raversal|decoder"
    r"|neural network|--gamma|--latent-dim|recipe"
)


@pytest.fixture(scope="module")
def hostile_run(train_hostile):
    return train_hostile(splits="scorecard")


def stored(name, folder):
    """Open a run of release 0.2, whose cards lie beside a network and belong to splits."""
    with tarfile.open(Path(__file__).parents[1] / f"fixtures/release-0.2/{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return tfcvae.load_run(folder)


def open_rows(visit, run, frame, folder, width=1280):
    html = rows_page(run, explainer_of(run), tfcvae.explain(run, frame), "new.csv")
    write_page(folder / "rows.html", html)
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
    importance = pd.Series(cards.importances[0], cards.names)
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


def assert_sums_to_log_odds(page, run, row):
    """Against every other class, the waterfall's lines add up to the model's log odds."""
    answer, classes = assert_agrees(page, run, row), run.schema.classes
    logits = run.predictor.decide(run.schema.transform(run.read(pd.DataFrame([row])).inputs)).logits
    own = classes.index(answer["prediction"])
    assert page.inner_text("#compared b") == classes[own]
    for rival in set(range(len(classes))) - {own}:
        page.locator("#rival").select_option(value=str(rival))
        expected = logits[0, own] - logits[0, rival]
        total = float(page.get_attribute("#waterfall", "data-total"))
        *steps, _ = (
            float(s.replace("−", "-")) for s in page.locator(".step > b").all_inner_texts()
        )
        assert total == pytest.approx(expected, abs=1e-4)
        assert sum(steps) == pytest.approx(expected, abs=0.005 * len(steps))
    return answer


def test_a_row_opens_against_the_runner_up_and_edits_change_its_class(visit, cards_run, tmp_path):
    frame = samples.applications(1, seed=2)
    page, row, leaves = open_rows(visit, cards_run, frame, tmp_path), frame.iloc[0].to_dict(), set()
    rival = tfcvae.explain(cards_run, frame)[0].rather_than
    assert page.locator("#rival option:checked").text_content().startswith(rival)
    for column, value in (
        ("income", 95_000),
        ("income", 20_000),
        ("class", "first"),
        ("class", "second"),
        ("income", 60_500),
    ):
        edit(page, row, column, value)
        leaves.add(assert_sums_to_log_odds(page, cards_run, row)["leaf"])
    assert len(leaves) == 3


@pytest.mark.parametrize("form", ["array", "text column"])
def test_arrays_and_text_columns_add_up_too(visit, form, tmp_path):
    if form == "array":
        x, y = samples.blobs()
        np.savez(tmp_path / "x.npz", x=x, y=y)
        flags = "--splits", "scorecard", "--no-serving", "--out", str(tmp_path / "run")
        assert main(["train", "--data", str(tmp_path / "x.npz"), *flags]) == 0
    else:
        x = samples.messages().assign(size=np.random.default_rng(0).normal(size=300))
        y = x.pop("topic")
        x["size"] += 2 * (y == "food")
        tfcvae.CVAEClassifier(splits="scorecard").fit(x, y).save(tmp_path / "run", serving=False)
    run = tfcvae.load_run(tmp_path / "run")
    page = open_rows(visit, run, x[:4], tmp_path)
    logits = run.predictor.decide(run.schema.transform(run.read(x[:4]).inputs)).logits
    for index, (second, first) in enumerate(np.sort(logits)[:, -2:]):
        page.locator("#rows").select_option(index=index)
        total = float(page.get_attribute("#waterfall", "data-total"))
        assert total == pytest.approx(first - second, abs=1e-3)


@pytest.mark.parametrize("width", [1280, 375])
def test_each_class_has_its_card_and_names_stay_text(visit, hostile_run, width):
    page, cards = visit(hostile_run.folder / "report.html", width), hostile_run.predictor.scorecards
    assert page.locator("h1").inner_text() == "What predicts <u>outcome"
    assert (page.locator("script").count(), page.locator("img, u").count()) == (2, 0)
    for label, name in enumerate(hostile_run.schema.classes):
        page.get_by_label("Class", exact=True).select_option(index=label)
        sizes = pd.Series(cards.importances[label], cards.names)
        ranked = page.locator(".ranked button").evaluate_all("e => e.map(b => b.title)")
        assert ranked == sizes[sizes > 0].sort_values(ascending=False).index.tolist()
        assert page.locator(".charts figure").count() == len(cards.cards[label].terms)
        assert page.inner_text(".key b") == name
    row = page.locator("#rows option:checked").text_content().split(":")[0].removeprefix("Row ")
    cells = hostile_run.own_parts().test.inputs.iloc[int(row)].to_dict()
    edit(page, cells, "<i>income", 30_000)
    edit(page, cells, "class", "<b>first")
    leaf = assert_sums_to_log_odds(page, hostile_run, cells)["leaf"]
    assert page.get_attribute(".leaf.lit", "data-node") == str(leaf)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_each_class_has_its_figures_and_none_is_of_learning(cards_run, tmp_path):
    tfcvae.write_report(cards_run, tmp_path / "page.html", figures=tmp_path)
    own = {f"class-{label}{kind}" for label in range(3) for kind in ("", "-curves")}
    assert {path.stem for path in tmp_path.glob("*.svg")} == {
        "tree",
        "confusion",
        "calibration",
        *own,
    }


@pytest.mark.parametrize("name", ["cards", "kinds"])
def test_a_stored_run_keeps_a_card_for_each_split(visit, name, tmp_path):
    run = stored(name, tmp_path / "run")
    rows, tree = orders(60), run.tree
    page, expected = (
        visit(tfcvae.write_report(run, tmp_path / "page.html", data=rows)),
        run.predict(rows),
    )
    assert "The network's learning" in page.inner_text("#curves")
    for split in tree.splits.tolist() if len(tree.splits) > 1 else ():
        page.locator(f".split[data-node='{split}']").click()
        is_card = tree.dim[split] < len(tree.columns)
        assert page.locator("#charts").is_visible() == is_card
        assert page.locator(f"#split-{split}").is_visible() != is_card
    for index, title in enumerate(page.locator("#rows option").all_text_contents()):
        page.locator("#rows").select_option(index=index)
        own = expected.iloc[int(title.split(":")[0].removeprefix("Row "))]
        answer = page.locator("#answer").evaluate("e => ({...e.dataset})")
        assert answer["prediction"] == own["prediction"]
        assert float(answer["probability"]) == pytest.approx(own[f"p_{answer['of']}"], abs=1e-4)


def test_without_the_data_the_page_keeps_its_curves(visit, risk_run, tmp_path):
    data = {**risk_run.record["data"], "source": str(tmp_path / "gone.csv")}
    moved = replace(risk_run, record={**risk_run.record, "data": data})
    page = visit(tfcvae.write_report(moved, tmp_path / "page.html", figures=tmp_path))
    assert page.locator(".charts .curve").count() >= 2 and page.locator("#row").count() == 0
    drawn = (tmp_path / "curves-0.svg").read_text()
    assert all(words in drawn for words in ("debt", "missing", "×", "&lt;b&gt;gold"))
    assert "mean absolute points" in (tmp_path / "split-0.svg").read_text()
