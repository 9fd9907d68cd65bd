"""`predict` answers in batches as it does at once, and starts without the slow libraries."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from PIL import Image

from tests import samples
from tfcvae._cli.main import main

SLOW = ("tensorflow", "keras", "sklearn", "matplotlib", "scipy.stats", "rich")


@pytest.fixture
def rows(tmp_path):
    frame = samples.applications(120, 1)
    name = frame.select_dtypes("number").columns[-1]
    frame.loc[[5, 70, 110], name] = None
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    return path


def shrink(monkeypatch):
    monkeypatch.setattr("tfcvae._data.tables.formats.text.BLOCK", 2_000)
    monkeypatch.setattr("tfcvae._data.tables.doubts._SAMPLE", 20)
    monkeypatch.setattr("tfcvae._runs.run._MOST_ROWS_A_BATCH", 25)


@pytest.mark.parametrize("flags", [[], ["--reasons", "2"], ["--most-uncertain", "30"]])
def test_batches_change_no_answer_or_notice(table_run, rows, flags, monkeypatch, capsys):
    command = ["predict", str(table_run.folder), "--data", str(rows), *flags]
    assert main([*command, "--json"]) == 0
    whole = capsys.readouterr()
    shrink(monkeypatch)
    assert main([*command, "--json"]) == 0
    parts = capsys.readouterr()
    assert parts.err == whole.err
    tables = (pd.DataFrame(json.loads(each.out)["predictions"]) for each in (parts, whole))
    pd.testing.assert_frame_equal(*tables, atol=1e-4)


@pytest.mark.parametrize("linked", [False, True])
def test_a_late_error_leaves_the_output_alone(table_run, rows, linked, monkeypatch, capsys):
    shrink(monkeypatch)
    rows.write_text(rows.read_text() + ",".join("x" * 30) + "\n")
    (out := rows.with_name("kept.csv")).write_text("earlier")
    if linked:
        (out := rows.with_name("link.csv")).symlink_to("kept.csv")
    assert main(["predict", str(table_run.folder), "--data", str(rows), "--out", str(out)]) == 2
    assert "Line 122 has 30 cells" in capsys.readouterr().err
    assert out.read_text() == "earlier" and not list(rows.parent.glob(".*"))


def test_a_terminal_gets_a_bar(table_run, rows, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert main(["predict", str(table_run.folder), "--data", str(rows)]) == 0
    shown = capsys.readouterr()
    assert "100%" in shown.err and len(shown.out.splitlines()) == 121


def test_predict_imports_nothing_slow(table_run, text_run, image_run, rows):
    samples.messages(1).to_csv(text := rows.with_name("text.csv"), index=False)
    Image.new("L", (8, 8)).save(image := rows.with_name("image.png"))
    cases = ((table_run, rows), (text_run, text), (image_run, image))
    commands = [["predict", str(run.folder), "--data", str(data)] for run, data in cases]
    script = (
        "import sys; from tfcvae._cli.main import main\n"
        f"assert not any(map(main, {commands!r}))\n"
        f"assert not (slow := set({SLOW!r}) & set(sys.modules)), slow"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
