import logging
import shutil

import numpy as np
import pandas as pd
import pytest

from benchmarks.by_hand import score_by_hand
from tfcvae import InputError, edit, load_run


def lines_of(run, name="card.csv"):
    return pd.read_csv(
        run.folder / name, keep_default_na=False, dtype={"value": str, "value_2": str}
    )


def with_lines(table, column, lines):
    new = pd.DataFrame([(column, *line) for line in lines], columns=["column", "range", "points"])
    return pd.concat([table[table["column"] != column], new])


def edited(run, table, folder, **form):
    table.to_csv(folder / "changed.csv", index=False, **form)
    return edit(run, folder / "new", card=folder / "changed.csv", serving=False)


def test_points_cuts_and_groups_change(worded, new_rows, tmp_path):
    table = lines_of(worded).query("column != 'opened'")
    table.loc[table["range"] == "(code -9)", "points"] = -40
    table = with_lines(
        table, "debt", [(">= 0.8", -30), ("< 0.25 | (missing)", 12), ("[0.25, 0.8)", 0)]
    )
    table = with_lines(
        table, "branch", [("is 007 | a | b", 9), ("is 1-2 | =north | south | west", -4)]
    )
    table.to_csv(tmp_path / "plain.csv", index=False)
    shuffled = table.sample(frac=1, random_state=0)
    shuffled["points"] = [f"({-each:.0f},0)" if each < 0 else each for each in shuffled["points"]]
    new = edited(
        worded, shuffled, tmp_path, sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n"
    )

    answers = new.predict(new_rows)
    for file in (tmp_path / "plain.csv", new.folder / "card.csv"):
        assert list(score_by_hand(file, new_rows)) == list(answers["score"])
    assert list(answers["prediction"] == "bad") == list(answers["p_bad"] > 1 / 3)
    done, before = new.record["edits"][-1], lines_of(worded).set_index("range")["points"]
    change = {
        "column": "months_since_late",
        "range": "(code -9)",
        "before": before["(code -9)"],
        "after": -40,
    }
    assert change in done["card"] and len(done["summary"]) == len(done["card"])
    assert {line["column"] for line in done["card"]} == {
        "months_since_late",
        "debt",
        "branch",
        "opened",
    }
    assert done["after"]["auc"] < done["before"]["auc"] and new.schema.adverse
    assert lines_of(new).query("column == 'debt'")["share"].sum() == pytest.approx(1, abs=1e-3)


def test_a_curves_points_change(curves, new_rows, tmp_path):
    table = lines_of(curves, "scorecard.csv")
    points = pd.to_numeric(table["points"])
    is_changed = (table["term"] == "months_since_late") & (table["value"] == "(code -9)")
    # A spreadsheet drops digits and zeros, and writes dates its own way.
    values = table["value"].str.replace(r"^(\d{4})-(\d\d)-(\d\d)$", r"\3/\2/\1", regex=True)
    saved = table.assign(points=(points + is_changed).round(9), value=values.replace("007", "7"))
    saved["value"] = saved["value"].str.replace(".", ",")
    new = edited(curves, saved, tmp_path, sep=";", decimal=",")
    old, now = (np.log(1 / run.predict(new_rows)["p_good"] - 1) for run in (curves, new))
    np.testing.assert_allclose(now - old, new_rows["months_since_late"] == -9, atol=2e-3)
    assert [line["range"] for line in new.record["edits"][-1]["card"]] == ["(code -9)"]


DEBT = [("< 1", 1), (">= 1", -1), ("(missing)", 0)]
LATE = [("(code -9)", 0), ("(code -7)", 0)]


@pytest.mark.parametrize(
    ("column", "lines", "cause"),
    [
        ("nothing", [], "same ranges and points"),
        ("(base)", [], r"one line for \(base\)"),
        ("dept", DEBT, "Did you mean 'debt'"),
        ("debt", DEBT[:2], r"no line for '\(missing\)'"),
        ("debt", [("< 1", 1.5), *DEBT[1:]], "isn't whole"),
        ("debt", [("< 1", "many"), *DEBT[1:]], r"line \d+, for 'debt'.* no number"),
        ("debt", [("< 1", 10**6), *DEBT[1:]], "beyond any odds"),
        ("debt", [("< 0.5", 1), *DEBT[1:]], "leaves a gap"),
        ("debt", [("< 2", 1), *DEBT[1:]], "overlaps"),
        ("debt", [("under 1", 1), *DEBT[1:]], "no range"),
        ("debt", [*DEBT, ("(code 5)", 1)], "no code of this run"),
        ("branch", [("is 007", 1)], "no line for '1-2'"),
        ("branch", [("is east", 1)], "no category 'east'"),
        ("inquiries", DEBT[:2], "while a pair"),
        ("months_since_late", [("< 10", 5), (">= 10", -5), *LATE], "--decreasing"),
    ],
)
def test_a_faulty_card_is_refused(card, tmp_path, column, lines, cause):
    with pytest.raises(InputError, match=cause):
        edited(card, with_lines(lines_of(card), column, lines), tmp_path)
    assert not (tmp_path / "new").exists()


def test_the_wrong_file_is_refused(card, curves, tmp_path):
    with pytest.raises(InputError, match=r"a copy of its card\.csv"):
        edited(card, lines_of(card, "scorecard.csv"), tmp_path)
    table = lines_of(curves, "scorecard.csv")
    with pytest.raises(InputError, match="delete all of its lines"):
        edited(curves, table.drop(table.query("term == 'debt'").index[0]), tmp_path)


def test_a_change_to_the_runs_own_copy_is_told(card, tmp_path, caplog):
    folder = shutil.copytree(card.folder, tmp_path / "run")
    with caplog.at_level(logging.INFO, "tfcvae"):
        load_run(folder)
        assert not caplog.text
        lines_of(card).assign(points=1).to_csv(folder / "card.csv", index=False)
        load_run(folder)
    assert "card.csv has been changed" in caplog.text and "--card" in caplog.text
