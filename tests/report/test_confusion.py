"""A cell of the confusion matrix opens the rows that it counts."""

import numpy as np
import pandas as pd
import pytest

import tfcvae
from tests import samples
from tests.report.conftest import HOSTILE
from tests.report.reach import focus_fault
from tfcvae._data import Rows
from tfcvae._report.classifier import confusion
from tfcvae._validate.scores import Outcomes

IDS = ".listed :is(tbody th, figcaption, li .note)"


def opened_ids(page, cell):
    page.click(f"[data-cell='{cell}']")
    return [text.removeprefix("Row ").split(",")[0].split()[0] for text in shown(page, IDS)]


def shown(page, selector):
    return page.locator(selector).all_inner_texts()


@pytest.mark.parametrize("kind", ["risk", "table", "features", "words", "image", "parts"])
def test_each_cell_opens_rows_of_its_label_and_prediction(kind, request, visit):
    run = request.getfixturevalue(f"{kind}_run")
    rows, page = run.own_parts().test, visit(run.folder / "report.html")
    ids = np.arange(len(rows)).astype(str) if run.schema.options.id else rows.ids
    answers = run.predict(rows).assign(label=rows.labels, id=ids)
    cells = answers.sort_values("confidence", ascending=False).groupby(["label", "prediction"])
    assert page.locator("[data-cell]").count() == len(cells)
    for names, own in cells:
        found = opened_ids(page, "-".join(str(run.schema.classes.index(name)) for name in names))
        if len(set(names)) == 2:
            assert found == own["id"].tolist()
        else:
            assert set(found) <= set(own["id"]) and len(found) == min(len(own), 12)
    last = page.inner_text("#opened-cell")
    page.reload()
    assert page.inner_text("#opened-cell") == last


def test_the_arrows_move_among_the_counts_and_escape_returns(visit, risk_run):
    page, seen = visit(risk_run.folder / "report.html"), []
    assert page.locator("[data-cell][tabindex='0']").count() == 1
    page.focus("[data-cell='0-0']")
    for key in ("ArrowDown", "ArrowRight", "ArrowUp", "Enter", "Escape"):
        page.keyboard.press(key)
        seen.append(page.evaluate("document.activeElement.dataset.cell"))
    assert seen == ["1-0", "1-1", "0-1", None, "0-1"]


def test_every_mistake_among_many_classes_can_be_read(visit, words_run, tmp_path, monkeypatch):
    monkeypatch.setattr(confusion, "_MOST_DRAWN_CLASSES", 2)
    frame = samples.messages(40, seed=3)
    frame["topic"] = np.roll(frame["topic"], 1)
    frame.loc[0, ["text", "topic"]] = f"soup bread {' '.join(HOSTILE)}", "space"
    page, read = visit(tfcvae.write_report(words_run, tmp_path / "a.html", data=frame), 360), []
    for count in page.locator(".confusions [data-cell]").all():
        count.press("Enter")
        read += shown(page, ".listed blockquote")
        assert focus_fault(page) == "" and "Misled by" in page.inner_text(".listed")
    wrong = frame["text"][words_run.predict(frame)["prediction"] != frame["topic"]]
    assert sorted(read) == sorted(" ".join(text.split()) for text in wrong) and len(read) > 8


def test_without_rows_no_cell_opens(risk_run, tmp_path):
    page = tfcvae.write_report(risk_run, tmp_path / "a.html", no_rows=True).read_text()
    assert "<template" not in page and "<button data-cell" not in page


def test_cells_share_the_room_and_each_gets_an_example():
    random = np.random.default_rng(0)
    labels, chances = random.integers(20, size=3000), random.dirichlet(np.ones(20), 3000)
    outcomes = Outcomes(chances, chances.argmax(axis=1), labels)
    counts = pd.crosstab(labels, outcomes.predicted).to_numpy()
    rows, scored = Rows(chances, None, np.arange(3000)), np.arange(3000)
    for most, expected in ((50, np.count_nonzero(counts)), (1000, 1000)):
        cells = confusion.Confusion(counts).examples(rows, scored, outcomes, most)
        assert sum(len(cell.rows) for cell in cells.values()) == expected
        assert {at: cell.count for at, cell in cells.items()} == {
            (i, j): counts[i, j] for i, j in np.argwhere(counts)
        }
