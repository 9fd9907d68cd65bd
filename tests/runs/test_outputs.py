"""No command's output replaces data or a part of a run, or has a name that belies its bytes."""

import errno
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.fixtures.release_0_2_data import orders
from tfcvae._cli.main import main

TAKEN = "is the data or a part of the run"


@pytest.fixture
def refusal(unpack, tmp_path, monkeypatch, capsys):
    """Run a command beside `run` and the folder of data `parts`. It returns the error, if any.

    A command that fails must leave every file as it was.
    """
    unpack("release-0.2/cards").rename(tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    Path("parts/more").mkdir(parents=True)
    orders().to_csv("orders.csv", index=False)
    for name in ("parts/a.parquet", "parts/more/b.parquet"):
        orders()[:9].to_parquet(name)

    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def run(command):
        before = files()
        code, told = main(command.split()), capsys.readouterr().err
        assert code == 0 or (code == 2 and files() == before)
        return told if code else ""

    return run


@pytest.mark.parametrize("out", ["parts/a.parquet", "parts/more/../more/b.parquet", "link.csv"])
def test_predict_spares_the_files_in_a_folder_of_data(refusal, out):
    Path("link.csv").symlink_to("parts/a.parquet")
    assert TAKEN in refusal(f"predict run --data parts --out {out}")


def test_predict_spares_data_that_it_reaches_by_another_way(refusal, tmp_path, monkeypatch):
    Path("parts/a.parquet").rename("stored")
    Path("parts/a.parquet").symlink_to("../stored")
    assert TAKEN in refusal("predict run --data parts --out stored")
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copy("orders.csv", "new.csv")
    assert TAKEN in refusal("predict run --data ~/new.csv --out new.csv")
    assert TAKEN in refusal("predict run --data new.csv --images parts --out stored")


@pytest.mark.parametrize("verb", ["predict", "explain"])
def test_answers_beside_the_data_can_be_written_again(refusal, verb):
    Path("split").mkdir()
    for name in ("train", "test"):
        orders()[:9].to_csv(f"split/{name}.csv", index=False)
    for _ in range(2):
        assert not refusal(f"{verb} run --data split --out split/answers.csv")
    for name in ("train", "test"):
        assert TAKEN in refusal(f"{verb} run --data split --out split/{name}.csv")


def test_a_folders_only_table_is_data_even_if_it_begins_as_answers_do(refusal):
    Path("scored").mkdir()
    answers = pd.DataFrame({"id": range(9), "prediction": "post", "confidence": 0.9})
    answers.join(orders()).to_csv("scored/march.csv", index=False)
    assert TAKEN in refusal("predict run --data scored --out scored/march.csv")


def test_explain_spares_a_photo_in_its_folder(refusal, unpack, old_sources, tmp_path):
    run = unpack("release-0.2/backbone")
    os.chdir(tmp_path)
    shutil.copytree(old_sources / "photos", "new")
    assert TAKEN in refusal(f"explain {run} --data new --out new/red/0.png")


@pytest.mark.parametrize(
    "command",
    [
        "export run --format onnx --to run/serving/1/saved_model.pb",
        "export run --format sql --to run/serving/1/variables/variables.index",
        "export run --format sql --to link",
        "export run --to run/serving/1/variables",
        "export run --format sql --to other/run.json",
        "predict run --data parts --out other/history.csv",
        "explain run --data parts --out other/schema.json",
    ],
)
def test_no_part_of_any_run_is_replaced(refusal, command):
    shutil.copytree("run", "other")
    Path("link").symlink_to("run/serving/1/saved_model.pb")
    assert TAKEN in refusal(command)


def test_new_files_may_go_into_a_run_folder(refusal):
    assert not refusal("export run --format sql --to run/serving/../model.sql")
    assert not refusal("predict run --data parts --out run/answers.csv")


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        *(
            (f"predict run --data parts --out x{ending}", ".csv")
            for ending in (".xlsx", ".XLS", ".parquet", ".json", ".tsv", ".csv.gz")
        ),
        ("export run --format sql --to x.onnx", ".sql"),
        ("export run --format onnx --to x.csv", ".onnx"),
        ("export run --format litert --to x.keras", ".tflite"),
    ],
)
def test_a_name_of_another_format_is_refused(refusal, command, advice):
    assert f"ends in {advice}" in refusal(command)


@pytest.mark.parametrize("name", ["X.CSV", "answers", "answers.txt", "tmp.Xa3Kq"])
def test_a_name_that_promises_no_other_format_gets_csv(refusal, name):
    assert not refusal(f"predict run --data parts --out {name}")
    assert Path(name).read_text().startswith("id,prediction,")


def test_an_export_removes_what_a_killed_one_left(refusal):
    Path("base/.partial-k1ll3d/new").mkdir(parents=True)
    assert not refusal("export run --to base")
    assert [path.name for path in Path("base").iterdir()] == ["1"]


def test_a_failed_edit_leaves_nothing_and_advises_no_resuming(refusal, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    told = refusal("edit run --name price=Cost --out new")
    assert "Free some space" in told and "resume" not in told


def test_a_report_and_its_figures_spare_the_data_and_the_run(refusal):
    Path("photos").mkdir()
    Path("photos/tree.png").write_bytes(b"a photo")
    assert "ends in .html" in refusal("report run --out x.pdf")
    assert TAKEN in refusal("report run --out run/serving/1/page.html")
    assert TAKEN in refusal("report run --data photos --figures photos")
    assert TAKEN in refusal("explain run --data orders.csv --images photos --out photos/tree.png")
