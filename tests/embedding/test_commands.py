import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests import samples
from tfcvae import load_run
from tfcvae._cli.main import main
from tfcvae._data import DataOptions
from tfcvae._jobs.predict import predictions


@pytest.fixture(scope="module")
def results(embed, sources):
    return {
        kind: embed(path, *(["--label", options["label"]] if options else []))
        for kind, (path, options) in sources.items()
    }


@pytest.mark.parametrize("kind", ["images", "features", "table", "text"])
def test_every_kind_of_source_is_mapped_placed_and_explained(kind, results, sources, command):
    result, source = results[kind], sources[kind][0]
    assert result["objective_free"] < result["objective_tree"] <= result["objective_direct"]
    assert result["knn_accuracy"] > (0.4 if kind == "table" else 0.9)
    run = load_run(result["run"])
    assert (result["leaves"], result["nonzeros"]) == (len(run.tree.leaves), run.tree.nonzeros)
    np.testing.assert_allclose(
        run.predict(run.own_parts().train)[["z1", "z2"]], run.maps.tree, atol=1e-4
    )

    placed = command("predict", run.folder, "--data", source)["predictions"][5]
    why = command("explain", run.folder, "--data", source, "--index", 5)
    assert list(placed) == ["id", "z1", "z2", "leaf"]
    assert {key: why[key] for key in placed} == pytest.approx(placed, abs=1e-4)
    assert [turn["node"] for turn in why["path"]] == run.tree.path(why["leaf"])[:-1]
    assert all((turn["value"] > 0) == (turn["side"] == "right") for turn in why["path"])
    assert bool(why["reasons"]) == (kind != "images")


def test_reasons_are_the_rows_own_words_and_cells(results, sources, command):
    why = command("explain", results["text"]["run"], "--data", sources["text"][0], "--index", 0)
    assert why["reasons"][0]["feature"] in samples.messages().text[0].lower().replace("ς", "σ")
    assert "the" not in load_run(results["text"]["run"]).schema.feature_names
    why = command("explain", results["table"]["run"], "--data", sources["table"][0], "--index", 0)
    row = samples.applications().iloc[0].replace({np.nan: None})
    cells = {r["feature"]: r["value"] for r in why["reasons"] if r["feature"] != "opened"}
    assert cells and cells == {name: row[name] for name in cells}


def test_placing_rows_reads_and_answers_a_batch_at_a_time(results, sources, monkeypatch):
    run, source = load_run(results["table"]["run"]), sources["table"][0]
    whole, shares = run.predict(source), []
    monkeypatch.setattr("tfcvae._runs.run._MOST_ROWS_A_BATCH", 50)
    tables = predictions(run, source, DataOptions(), progress=shares.append)
    first = next(tables)
    assert len(first) <= 50 and not shares
    pd.testing.assert_frame_equal(pd.concat([first, *tables], ignore_index=True), whole, atol=1e-4)
    assert shares[-1] == pytest.approx(1)


def test_an_unlabelled_run_maps_all_rows_and_outlives_its_data(embed, command, tmp_path):
    x = samples.blobs(60)[0]
    np.savez(tmp_path / "gone.npz", x=x)
    result = embed(tmp_path / "gone.npz", "--range")
    assert "knn_accuracy" not in result
    (tmp_path / "gone.npz").rename(tmp_path / "new.npz")
    moved = Path(shutil.move(result["run"], tmp_path / "moved"))
    assert len(load_run(moved).maps.tree) == 60
    simplest = result["range"][-1]
    assert load_run(moved / simplest["folder"]).tree.nonzeros == simplest["nonzeros"]
    assert simplest["nonzeros"] < result["nonzeros"]

    command("report", moved, "--figures", tmp_path / "figures")
    assert {path.stem for path in (tmp_path / "figures").iterdir()} == {
        "maps", "learning-curve", "tree", "leaves"
    }  # fmt: skip
    for kind in ("csv", "json", "html"):
        out = tmp_path / f"why.{kind}"
        command("explain", moved, "--data", tmp_path / "new.npz", "--all", "--out", out)
    assert len(pd.read_csv(tmp_path / "why.csv")) == 60
    assert len(json.loads((tmp_path / "why.json").read_text())["explanations"]) == 60
    assert "Your 60 rows" in (tmp_path / "why.html").read_text()


def test_refusals_exit_with_2_and_harm_nothing(results, sources, tmp_path, capsys):
    run, source = results["features"]["run"], str(sources["features"][0])
    damaged = shutil.copytree(run, tmp_path / "damaged")
    (damaged / "tree.npz").write_bytes(b"not a tree")
    np.savez(tmp_path / "same.npz", x=np.ones((30, 4)))
    for arguments, message in [
        (["embed", "--data", source, "--out", run], "--overwrite"),
        (["embed", "--data", source, "--alpha", "nan"], "alpha must be"),
        (["embed", "--data", f"{tmp_path}/same.npz", "--out", run, "--overwrite"], "the same"),
        (["explain", run, "--data", source, "--index", "300"], "no row 300"),
        (["explain", run, "--data", source, "--row-id", "x"], "No row has the id 'x'"),
        (["explain", run, "--data", source, "--out", f"{run}/run.json"], "a part of the run"),
        (["explain", run, "--data", source, "--to", "1"], "for classifiers"),
        (["predict", str(damaged), "--data", source], "tree.npz is missing or damaged"),
    ]:
        assert main(arguments) == 2
        assert message in capsys.readouterr().err
    assert load_run(run).tree.nonzeros == results["features"]["nonzeros"]


def test_no_verb_imports_tensorflow_and_predict_no_solver(results, sources, tmp_path):
    script = """
import sys
from tfcvae._cli.main import main
from tfcvae._data import DataOptions
from tfcvae._jobs.predict import predictions
data, run = ["--data", sys.argv[1]], sys.argv[2]
for fitted, source in zip(sys.argv[3::2], sys.argv[4::2]):
    assert not main(["predict", fitted, "--data", source])
slow = {"sklearn", "openTSNE", "matplotlib"} & set(sys.modules)
assert not slow, slow
assert not main(["embed", *data, "--out", run, "--objective", "elastic", "--max-depth", "1"])
assert not any(main([verb, run, *data]) for verb in ("predict", "explain", "report"))
assert not {"tensorflow", "keras"} & set(sys.modules)
"""
    arguments = [sys.executable, "-c", script, sources["features"][0], tmp_path / "run"]
    for kind, result in results.items():
        arguments += [result["run"], sources[kind][0]]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Objective, tree embedding" in done.stdout
