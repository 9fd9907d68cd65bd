"""The review queue: what it lists, what it estimates, and that corrections reach `train`."""

import shlex
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import tfcvae
from tests import samples
from tests.amounts import made_up
from tests.report.conftest import HOSTILE, train_with
from tests.runs.conftest import old_sources, unpack  # noqa: F401
from tfcvae._cli.main import main
from tfcvae._explain.review.held_out import FILE, held_out_of
from tfcvae._report.queue import contents, items
from tfcvae._report.queue.thumbnails import thumbnails
from tfcvae._validate.intervals import share_of, units_of

LISTED = "all('#items li').map((item) => +item.dataset.row)"


def write_queue(run, out, *flags):
    which = () if "--predicted" in flags else ("--all",)
    assert main(["explain", str(run.folder), *which, *map(str, flags), "--out", str(out)]) == 0
    return out


def listed(page):
    """The rows on all pages of the list."""
    rows = page.evaluate(LISTED)
    while page.is_enabled("#later"):
        page.click("#later")
        rows += page.evaluate(LISTED)
    return rows


def estimate(page):
    shown = page.locator("#escapes").evaluate("e => ({...e.dataset})")
    return [float(shown[key]) for key in ("share", "low", "high")]


def download(page, folder):
    with page.expect_download() as started:
        page.click("#download")
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def train_as_told(page, *flags):
    _, _, *told = shlex.split(page.inner_text("#command"))
    assert main(["train", *told, *flags, "--no-serving", "--out", "again"]) == 0
    return tfcvae.load_run("again")


def review_all(page):
    """Correct the first row to its runner-up, and confirm all others on the list's first page."""
    page.select_option("#show", "every")
    page.select_option("#sort", "id")
    page.locator("#items .confirm").evaluate_all("all => all.forEach((each) => each.click())")
    page.locator("#items select").first.select_option(index=1)
    return page.locator("#items select").first.locator("option:checked").text_content()


@pytest.fixture(autouse=True)
def little_advice(monkeypatch):
    for kind in (items.Items, items.PhotoItems):
        monkeypatch.setattr(kind, "most_advised", 2)


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    """A run with weights and groups, whose data is gone; its test rows; and new rows' file."""
    folder, random = tmp_path_factory.mktemp("loans"), np.random.default_rng(0)
    frame = samples.risks(1500).drop(columns=["shop", "noise"])
    frame = frame.assign(w=random.integers(1, 5, 1500), branch=random.integers(150, size=1500))
    frame.to_csv(data := folder / "loans.csv", index=False)
    flags = "--label", "status", "--weight", "w", "--group", "branch", "--splits", "scorecard"
    run = train_with(folder, "--data", data, *flags)
    test = run.own_parts().test
    data.unlink()
    new = samples.risks(150, seed=1).assign(ref=[f"L-{n}" for n in range(150)])
    new.loc[:4, "debt"] = 1e9
    new.to_csv(folder / "new.csv", index=False)
    return run, test, folder / "new.csv"


@pytest.mark.parametrize("kind", ["table", "features", "text", "image", "cards", "words"])
def test_each_kind_of_input_is_counted_sorted_and_opened(visit, kind, request, tmp_path):
    run = request.getfixturevalue(f"{kind}_run")
    page, rows = visit(write_queue(run, tmp_path / "q.html"), 360), run.own_parts().test
    answers = run.predict(rows)
    counts = [line.split("\t")[:2] for line in page.locator("#counts tbody tr").all_inner_texts()]
    assert {name.strip(): int(count) for name, count in counts} == dict(
        answers["prediction"].value_counts()
    )
    page.select_option("#show", "every")
    order = listed(page)
    assert sorted(order) == [*range(len(rows))]
    assert np.diff(answers["confidence"][order]).min() > -1e-6

    page.select_option("#show", "queued")
    page.locator(".opener").first.click()
    assert f": {answers['prediction'][order[0]]} " in ": " + page.inner_text("#explanation h3")
    assert "what would make it" in page.inner_text("#explanation").lower()
    assert page.is_hidden("#not-worked-out")
    assert page.evaluate("all('#opened img').every((each) => each.src.startsWith('data:'))")
    page.keyboard.press("Escape")
    page.wait_for_function("() => document.activeElement.matches('.opener')")

    page.select_option("#show", "every")
    page.select_option("#sort", "sure")
    page.locator(".opener").first.click()
    assert f"--index {order[-1]} in place of --all" in page.inner_text("#not-worked-out")
    widths = "[document.documentElement, ...all('.opened-body')].map((each) => each.scrollWidth)"
    assert max(page.evaluate(widths)) <= 360


@pytest.mark.parametrize("cutoff", [None, 0.2])
def test_the_estimate_is_the_share_of_held_out_mistakes_that_the_rule_misses(
    visit, loans, cutoff, tmp_path
):
    run, test, new = loans
    if cutoff:
        run = tfcvae.edit(run, tmp_path / "cut", threshold=cutoff, serving=False)
    page = visit(write_queue(run, tmp_path / "q.html", "--data", new))
    held, fresh = run.predict(test), run.predict(new)

    def margin(answers):
        odds = np.log(answers["p_bad"] / answers["p_good"])
        return (odds - np.log((cutoff or 0.5) / (1 - (cutoff or 0.5)))).abs()

    wrong, seen = (held["prediction"] != test.labels).to_numpy(), set()
    for stop, with_unusual, ticked in [(0, 0, 0), (10, 1, 0), (40, 0, 0), (40, 1, 1), (100, 0, 0)]:
        page.fill("#dial input", str(stop))
        page.set_checked("#with-unusual", bool(with_unusual))
        page.get_by_label("bad", exact=True).set_checked(bool(ticked))
        bound = {0: -1, 100: np.inf}.get(stop, margin(fresh).quantile(stop / 100))
        is_taken, is_queued = (
            (margin(each) <= bound)
            | (with_unusual & (each["novelty"] > 0.99))
            | (ticked & (each["prediction"] == "bad"))
            for each in (held, fresh)
        )
        missed = ~is_taken.to_numpy()[wrong]
        share = share_of(missed, units_of(test.groups[wrong]), test.weights[wrong])
        assert estimate(page) == pytest.approx([share.value, *share.interval()], abs=1e-9)
        assert sorted(listed(page)) == np.flatnonzero(is_queued).tolist()
        seen.add(share.value)
    assert len(seen) == 5
    if cutoff:
        page.fill("#dial input", "10")
        assert "the cut-off of 20%" in page.locator("#items .summary").first.inner_text()


def test_each_row_says_why_it_is_queued_and_is_found_by_its_id(visit, loans, tmp_path):
    run, _, new = loans
    page = visit(write_queue(run, tmp_path / "q.html", "--data", new, "--id", "ref"))
    answers = run.predict(new)
    assert page.locator("#items li").first.locator(".why").all_inner_texts() == ["unsure"]
    page.select_option("#show", "unusual")
    assert {*range(5)} <= {*listed(page)} == {*np.flatnonzero(answers["novelty"] > 0.99)}
    page.select_option("#show", "differing")
    is_differing = answers["prediction"] != pd.read_csv(new)["status"]
    page.select_option("#only", label="good")
    assert {*listed(page)} == {*np.flatnonzero(is_differing & (answers["prediction"] == "good"))}
    page.get_by_label(answers["prediction"][1], exact=True).check()
    page.fill("#find", "l-1")
    assert page.locator(".item-name").first.inner_text() == "L-1" and len(listed(page)) == 61
    page.fill("#find", "l-1 ")
    assert page.locator("#items li").first.locator(".why").all_inner_texts()[-2:] == [
        "unusual",
        "ticked class",
    ]
    page.fill("#find", "L-77")
    page.click(".opener")
    shown = page.locator("#answer").get_attribute("data-probability")
    assert float(shown) == pytest.approx(answers["p_bad"][77], abs=1e-5)


def test_a_queue_of_one_class_is_estimated_on_that_class(visit, loans, tmp_path):
    run, test, new = loans
    page = visit(write_queue(run, tmp_path / "q.html", "--data", new, "--predicted", "bad"))
    is_bad = (run.predict(test)["prediction"] == "bad").to_numpy()
    wrong = (test.labels[is_bad] != "bad").sum()
    assert f"{is_bad.sum()} of the run's test rows, with {wrong} mis" in page.inner_text("#basis")
    page.select_option("#show", "every")
    page.select_option("#sort", "id")
    first = np.flatnonzero(run.predict(new)["prediction"] == "bad")[:3]
    assert page.locator(".item-name").all_inner_texts()[:3] == [f"Row {at}" for at in first]

    frame = pd.read_csv(new)[run.predict(new)["prediction"] == "good"]
    frame.to_csv(tmp_path / "good.csv", index=False)
    out = write_queue(
        run, tmp_path / "q.html", "--data", tmp_path / "good.csv", "--predicted", "bad"
    )
    assert "No row is predicted as bad" in out.read_text()


def test_a_run_that_keeps_no_answers_reads_its_rows_or_says_why(risk_run, loans):
    def older(run):
        files = [name for name in run.record["files"] if name != FILE]
        return replace(run, record={**run.record, "files": files})

    kept, read = (held_out_of(run, None).table for run in (risk_run, older(risk_run)))
    pd.testing.assert_frame_equal(kept, read, atol=1e-5)
    assert "data can't be read" in held_out_of(older(loans[0]), None).why


@pytest.mark.parametrize(
    ("name", "basis"),
    [("release-0.2/kinds", "test rows"), ("release-0.2/clusters", "Clusters have no labels")],
)
def test_a_stored_run_has_a_queue(visit, unpack, name, basis, tmp_path):  # noqa: F811
    page = visit(write_queue(tfcvae.load_run(unpack(name)), tmp_path / "q.html"))
    page.locator(".opener").first.click()
    assert basis in page.text_content("#basis") and page.locator("#explanation h3").count() == 1


def test_a_run_without_test_rows_is_estimated_on_its_folds(visit, tmp_path):
    samples.risks(300)[["age", "debt", "status"]].to_csv(data := tmp_path / "t.csv", index=False)
    flags = "--label", "status", "--test-share", 0, "--folds", 2, "--splits", "scorecard"
    run = train_with(tmp_path, "--data", data, *flags)
    wrong, page = (
        round(300 * run.record["scores"]["error"]),
        visit(write_queue(run, tmp_path / "q.html")),
    )
    assert f"300 of the run's cross-validated rows, with {wrong} mis" in page.inner_text("#basis")
    assert "no credit" in page.inner_text("#basis")


def test_a_reload_keeps_the_labels_and_another_queue_has_its_own(visit, loans, tmp_path):
    run, _, new = loans
    page = visit(write_queue(run, tmp_path / "q.html", "--data", new))
    page.fill("#dial input", "25")
    page.locator(".confirm").nth(0).click()
    page.locator(".confirm").nth(2).dblclick()
    page.locator(".opener").nth(1).click()
    page.locator("#opened select").first.select_option(index=1)
    before = page.inner_text("#progress")
    assert before.startswith("1 confirmed, 1 corrected")
    page.reload()
    assert page.inner_text("#progress") == before and page.input_value("#dial input") == "25"
    states = "all('#items .verdict').slice(0, 3).map((each) => each.dataset.state)"
    assert page.evaluate(states) == ["confirmed", "corrected", ""]

    pd.read_csv(new)[::-1].to_csv(other := tmp_path / "new.csv", index=False)
    write_queue(run, tmp_path / "q.html", "--data", other)
    page.reload()
    assert page.inner_text("#progress").startswith("0 confirmed, 0 corrected")


def test_a_tables_corrections_go_round(visit, cards_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = samples.applications(45, seed=5).drop(columns="outcome")
    frame.loc[1:3, "city"] = ["=1+1", 'a "b", c', HOSTILE[1]]
    frame.to_csv("new.csv", index=False)
    hidden = write_queue(cards_run, tmp_path / "q.html", "--data", "new.csv").read_text()
    assert "A-000" not in hidden and "--id ref" in hidden

    page = visit(write_queue(cards_run, tmp_path / "q.html", "--data", "new.csv", "--id", "ref"))
    corrected, labels = review_all(page), cards_run.predict(frame)["prediction"]
    labels[frame["ref"].argmin()] = corrected
    frame.loc[1, "city"] = "'=1+1"
    found = pd.read_csv(download(page, tmp_path), parse_dates=["opened"])
    pd.testing.assert_frame_equal(found, frame.assign(outcome=labels), check_dtype=False)
    again = train_as_told(page, "--splits", "scorecard")
    assert sum(again.record["rows"].values()) == 45 and again.schema.options.id == "ref"
    types = [[(c.name, c.type) for c in run.schema.columns] for run in (again, cards_run)]
    assert "=1+1" in again.read("corrections.csv").inputs["city"].tolist()
    assert types[0] == types[1] and again.schema.classes == cards_run.schema.classes


def test_corrections_of_texts_go_round(visit, text_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = samples.messages(45, seed=5).drop(columns="topic")
    frame.loc[1:3, "text"] = ['soup,\n"bread"', "@goal match", HOSTILE[1]]
    frame.to_csv("new.csv", index=False)
    page = visit(write_queue(text_run, tmp_path / "q.html", "--data", "new.csv"))
    corrected, labels = review_all(page), text_run.predict(frame)["prediction"]
    page.locator(".opener").nth(3).click()
    assert page.inner_text("#opened .prose") == HOSTILE[1]
    page.click("#close")
    labels[0], frame.loc[2, "text"] = corrected, "'@goal match"
    found = pd.read_csv(download(page, tmp_path))
    pd.testing.assert_frame_equal(found, frame.assign(topic=labels), check_dtype=False)
    again = train_as_told(page, "--splits", "scorecard")
    assert again.schema.modality == "text" and sum(again.record["rows"].values()) == 45


def test_corrections_of_photos_go_round(visit, image_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "new photos").mkdir()
    names = ["=first.png", *(f"p,{n:02}.png" for n in range(44))]
    for name, pixels in zip(names, samples.bars(45, seed=5)[0], strict=True):
        Image.fromarray(pixels[..., 0]).save(folder / name)
    page = visit(write_queue(image_run, tmp_path / "q.html", "--data", folder))
    corrected, expected = review_all(page), image_run.predict(folder)["prediction"].tolist()
    assert corrected != expected[0]
    download(page, tmp_path)
    read = tfcvae.load_data("corrections.csv", images=folder.name, label="label").train
    assert read.labels.tolist() == [corrected, *expected[1:]]
    assert np.array_equal(read.inputs[:], image_run.read(folder).inputs[:])
    again = train_as_told(page, *samples.TINY_FLAGS, "--epochs", "1")
    assert sum(again.record["rows"].values()) == 45


def test_an_amounts_queue_leads_with_wide_intervals_and_takes_amounts(visit, tmp_path):
    made_up.table("gamma", 400).to_csv(data := tmp_path / "t.csv", index=False)
    label = made_up.options("gamma")["label"]
    run = train_with(tmp_path, "--data", data, "--label", label, "--loss", "gamma")
    page, test = visit(write_queue(run, tmp_path / "q.html")), run.own_parts().test
    page.uncheck("#with-unusual")
    answers = run.predict(test)
    widths, errors = answers["high"] - answers["low"], (answers["prediction"] - test.labels).abs()
    assert listed(page) == widths.nlargest(8).index.tolist()
    assert estimate(page)[0] == pytest.approx(1 - errors[listed(page)].sum() / errors.sum(), 1e-5)
    page.locator(".opener").first.click()
    shown = float(page.get_attribute("#answer", "data-prediction"))
    assert shown == pytest.approx(answers["prediction"][widths.argmax()], 1e-4)
    page.locator("#opened .verdict input").fill("-12.5")
    page.click("#close")
    assert pd.read_csv(download(page, tmp_path))[label].tolist() == [-12.5]


def test_explanations_stop_where_the_page_is_full(visit, table_run, tmp_path, monkeypatch):
    whole = write_queue(table_run, tmp_path / "whole.html").stat().st_size
    monkeypatch.setattr(contents, "_ROOM", 20_000)
    page = visit(out := write_queue(table_run, tmp_path / "q.html"))
    assert out.stat().st_size < whole / 2
    page.select_option("#show", "every")
    page.select_option("#sort", "sure")
    page.locator(".opener").first.click()
    row = table_run.own_parts().test.inputs.iloc[page.evaluate(LISTED)[0]]
    assert f"income\t{row['income']:.0f}\n" in page.inner_text("#explanation")
    assert "its reasons" in page.inner_text("#not-worked-out")


def test_thumbnails_shrink_to_their_room(tmp_path):
    (tmp_path / "a").mkdir()
    noise = np.random.default_rng(0).integers(256, size=(200, 400, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "a" / "0.png")
    for number in range(1, 4):
        shutil.copy(tmp_path / "a" / "0.png", tmp_path / "a" / f"{number}.png")
    rows = tfcvae.load_data(tmp_path / "a", image_size=16).train
    small, large = (sum(map(len, thumbnails(rows, room))) for room in (20_000, 200_000))
    assert small <= 20_000 < large / 3 and large <= 200_000
