"""Runs whose scorecards add up words: one sum of points, in every form."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests import samples
from tests.cli.conftest import tfcvae  # noqa: F401
from tests.cvae.test_serving import assert_as_predicted, serve
from tests.report.conftest import browser, visit  # noqa: F401
from tests.scorecard import words_from_csv
from tests.scorecard.test_word_fits import tickets
from tfcvae import CVAEClassifier, edit, explain, load_run
from tfcvae._model.cards.base import FAVOURS

ODD = ["", "unheard of", "soup", "Soup, soup and goal! 🎉 £5", "мяч ग्रह " * 40]


@pytest.fixture(scope="module")
def run(shared_run):
    return load_run(shared_run("words", "text", splits="auto", epochs=1, batch_size=256).folder)


@pytest.fixture(scope="module")
def texts():
    mixed = samples.messages(40, seed=1)["text"] + " " + samples.messages(40, seed=2)["text"]
    return pd.DataFrame({"text": [*ODD, *mixed]})


def assert_sums(run, points, *probabilities):
    """Each split's points are the log odds between the two classes that it compares."""
    if "left" not in points:
        left, right = (run.tree.names_below(side[0])[0] for side in (run.tree.left, run.tree.right))
        points = points.assign(left=left, right=right)
    totals = points.groupby(["id", "left", "right"], sort=False)["points"].sum().reset_index()
    rows = totals["id"].astype(int)
    left, right = (totals[side].map(run.schema.class_index) for side in ("left", "right"))
    for each in probabilities:
        logs = np.log(np.asarray(each, float))
        np.testing.assert_allclose(
            logs[rows, right] - logs[rows, left], totals["points"], atol=1e-4
        )


def test_points_sum_to_the_log_odds_in_every_form(run, texts, tmp_path):
    assert run.record["scores"]["exact"] and run.record["scores"]["error"] < 0.05
    points, x = run.points(texts), run.schema.transform(texts)
    assert list(points) == ["id", "split", "term", "value", "points", "left", "right"]
    assert set(points.query("id == '3' and term == 'soup'")["value"]) == {2}
    inputs = {"text": texts["text"].to_numpy(object)}
    (answer,) = serve(run, tmp_path, ("serving_default", inputs))
    assert_sums(run, points, run.predictor.decide(x).probabilities, answer["probabilities"])
    assert_as_predicted(run, answer, run.predict(texts))
    for row, why in enumerate(explain(run, texts, reasons=4, counterfactuals=False)):
        padding = 4 - len(why.reasons)
        assert [*answer["reasons"][row]] == [each.feature for each in why.reasons] + [""] * padding
        weights = [each.weight for each in why.reasons] + [0] * padding
        np.testing.assert_allclose(answer["reason_points"][row], weights, atol=1e-4)
        assert answer["rather_than"][row] == why.rather_than


def test_reasons_are_the_points_of_the_closest_split(run, texts):
    points = run.points(texts)
    for why in explain(run, texts, reasons=99, counterfactuals=False):
        step = min(why.path, key=lambda step: abs(step.points))
        own = points[(points["id"] == why.id) & (points["split"] == step.node)]
        sides = [own["left"].iloc[0], own["right"].iloc[0]][:: 1 if step.side == "left" else -1]
        assert sides == [why.prediction, why.rather_than]
        toward = own.set_index("term")["points"].drop("(base)") * np.sign(step.points)
        assert {each.feature: each.weight for each in why.reasons} == pytest.approx(dict(toward))
        assert sorted(why.reasons, key=lambda each: -each.weight) == list(why.reasons)


def test_the_csv_alone_gives_every_total(run):
    lines = words_from_csv.read(run.folder / "scorecard.csv")
    english = ["", "we saw soup, soup and a very good goal", "the rocket. then new bread today"]
    x = run.schema.transform(pd.DataFrame({"text": english}))
    for text, totals in zip(english, run.predictor.cards.totals(x), strict=True):
        found = words_from_csv.totals(lines, text)[list(run.schema.classes)]
        np.testing.assert_allclose(found, totals, atol=1e-4)
    assert set(lines.query("term == '(left)'")["split"]) == set(map(str, run.tree.splits))


def test_a_split_names_three_words_and_claims_no_count_of_the_rest(run):
    for test in run.tree.tests.values():
        *words, rest = test.removeprefix("points(").removesuffix(") ≤ 0").split(", ")
        assert len(words) == 3 and rest == "…"


def test_the_commands_say_which_class_lost(run, tfcvae):  # noqa: F811
    pd.DataFrame({"text": ["soup, bread and a goal"]}).to_csv("one.csv", index=False)
    said = tfcvae("explain", run.folder, "--data", "one.csv").out
    assert "food rather than sport" in said and said.splitlines()[1] == "  soup, bread and a goal"
    header, row = tfcvae(
        "predict", run.folder, "--data", "one.csv", "--reasons", 1
    ).out.splitlines()
    assert header.endswith("rather_than,reason_1,weight_1") and ",sport," in row


def test_the_estimator_of_two_classes_has_one_card():
    frame = tickets(300)
    fitted = CVAEClassifier(positive="now").fit(frame["note"].tolist(), frame["y"])
    fitted = pickle.loads(pickle.dumps(fitted))
    totals = fitted.points(frame["note"].tolist()).groupby("id", sort=False)["points"].sum()
    np.testing.assert_allclose(fitted.predict_proba(frame["note"])[:, 1], expit(totals), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_text_beside_columns_is_one_more_term(classes, tfcvae, visit, tmp_path):  # noqa: F811
    frame, flags = tickets(), ["--label", "y", "--text", "note", "--out", "run"]
    if classes == 3:  # and two texts
        frame["title"] = np.where(frame.index % 3, "<b>help</b> me", "buy pills")
        frame.loc[frame.index % 3 == 0, "y"], flags[3] = "spam", "note,title"
    frame.to_csv("t.csv", index=False)
    assert tfcvae("train", "--data", "t.csv", *flags, "--json").json["exact"]
    run, rows = load_run(tmp_path / "run"), frame[:60].drop(columns="y")
    rows.loc[:2, "note"] = ["", "unheard of", "furious, furious"]
    points, x = run.points(rows), run.schema.transform(run.read(rows).inputs)
    assert set(points["term"]) == {"(base)", *rows}
    inputs = {name: cells.to_numpy(object) for name, cells in rows.items()}
    inputs["amount"] = inputs["amount"].astype("float32")
    (answer,) = serve(run, tmp_path, ("serving_default", inputs))
    assert_sums(run, points, run.predictor.decide(x).probabilities, answer["probabilities"])
    assert_as_predicted(run, answer, run.predict(rows))

    for row, why in enumerate(explain(run, rows, reasons=4, counterfactuals=False)):
        reasons = [each for each in why.reasons if each.weight > FAVOURS]
        assert [*filter(None, answer["reasons"][row])] == [each.feature for each in reasons]
        count, weights = len(reasons), [each.weight for each in reasons]
        np.testing.assert_allclose(answer["reason_points"][row, :count], weights, atol=1e-4)
    why = explain(run, rows.assign(amount=0.0), index=2)
    assert why.prediction == "now" and "note = “furious”" in map(str, why.reasons)
    assert why.counterfactual.verified

    lines = words_from_csv.read(run.folder / "scorecard.csv")
    totals = words_from_csv.totals(lines, rows["note"][4], "note: ")
    own = points.query("id == '4' and term == 'note'").iloc[-1]
    slopes, points_given = lines.query("term == 'note'"), 0
    for name, sign in ((own["right"], 1), (own["left"], -1)) if classes > 2 else (("", 1),):
        card = slopes[slopes["class"] == name] if name else slopes
        line = card.set_index("value")["points"].astype(float)
        odds = totals[name] - (totals.drop(name).max() if name else 0)
        points_given += sign * (line["(slope)"] * odds + line["(offset)"])
    assert points_given == pytest.approx(own["points"], 1e-4)

    page = visit(run.folder / "report.html")
    assert page.locator("#charts .category", has_text="furious").first.is_visible()
    page.get_by_label("note", exact=True).select_option(label="(no text)")
    read = "field => field.selectedOptions?.[0].text ?? field.value"
    cells = {c: page.get_by_label(c, exact=True).evaluate(read) for c in rows.columns.drop("note")}
    shown = page.locator("#answer").evaluate("answer => ({...answer.dataset})")
    expected = run.predict(pd.DataFrame([{**cells, "note": ""}]))[f"p_{shown['of']}"][0]
    assert float(shown["probability"]) == pytest.approx(expected, abs=1e-4)

    new = edit(run, "new", serving=False, drop_terms="Furious" + ",title" * (classes == 3))
    assert new.record["edits"][0]["drop_terms"][0] == "note: furious"
    assert set(new.points(rows)["term"]) == {"(base)", "note", "amount"}
    assert_ignored(new, rows, "note", "furious")


def assert_ignored(run, rows, column, word):
    other = rows.assign(**{column: rows[column].str.replace(word, "unheard")})
    assert not other.equals(rows) and word not in (run.folder / "scorecard.csv").read_text()
    assert word not in {term for each in run.schema.text_columns for term in each.vocabulary}
    before, after = (run.predict(each).filter(regex="^p") for each in (rows, other))
    pd.testing.assert_frame_equal(before, after)


def test_dropped_words_stay_dropped(run, texts, tmp_path):
    first = edit(
        run, tmp_path / "first", serving=False, drop_terms="Soup", names={"goal": "Mentions a goal"}
    )
    second = edit(first, tmp_path / "second", serving=False, drop_terms=["rocket"])
    for word in ("soup", "rocket"):
        assert_ignored(second, texts[4:], "text", word)
    with np.load(second.folder / "novelty.npz") as saved:
        stored = [saved[name].tobytes().split() for name in saved if name.endswith("vocabulary")]
    assert len(stored) == 2
    assert all(b"goal" in words and not {b"soup", b"rocket"} & {*words} for words in stored)
    assert second.record["scores"]["error"] < 0.1
    assert (
        second.predict(pd.DataFrame({"text": ["goal"]}), reasons=1)["reason_1"][0]
        == "Mentions a goal"
    )
