import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests import samples
from tests.samples import TINY_FLAGS
from tfcvae import load_run

ROOT = Path(__file__).resolve().parents[2]
KEYS = {"run", "data", "classes", "leaves", "depth", "dims_used", "examples", "error"}
KEYS |= {"balanced_error", "confusion", "elbo"}


def test_the_bare_script_starts_quietly_and_falls_back_on_digits(tfcvae, tmp_path):
    bare = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    done = subprocess.run(
        [sys.executable, ROOT / "train.py", "--gamma", "1000", "--lam", "0.1", *TINY_FLAGS],
        env={**bare, "TFDS_DATA_DIR": str(tmp_path / "none")},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "digits" in done.stderr.splitlines()[0]
    expected = (
        "note: ",
        "digits: ",
        "  images",
        "Recipe fast",
        "Training on: ",
        "epoch ",
        "Scoring and saving",
    )
    notices = done.stderr.partition("\nwarning (")[0].splitlines()
    assert [line for line in notices if not line.startswith(expected)] == []
    assert "├─ yes: " in done.stdout
    (folder,) = (tmp_path / "saved_models").iterdir()
    assert folder.name in done.stdout
    files = {"run.json", "schema.json", "history.csv", "model.keras", "serving", "report.html"}
    assert files <= {path.name for path in folder.iterdir()}
    assert not (folder / "checkpoints").exists()

    scores = tfcvae("evaluate", "--json", "--likelihood-samples", 5).json
    assert set(scores) >= KEYS
    assert f"Test error      {scores['error']:.2%}" in done.stdout
    assert scores["elbo"] == pytest.approx(load_run().record["scores"]["elbo"])
    assert scores["elbo"] - 3 < scores["log_likelihood"] < 0


def test_the_paper_recipe_is_compressed_to_exact_epochs(tfcvae, sources):
    flags = ("--recipe", "paper", "--data", sources["images"][0], *TINY_FLAGS)
    result = tfcvae("train", *flags, "--out", "r", "--json").json
    assert set(result) >= KEYS | {"seconds"}
    assert (result["epochs"], result["examples"]) == (3, 60)
    assert result["depth"] > 1
    run = load_run("r")
    assert (run.settings.tree, run.model.tree_loss, run.model.swap_weight) == ("cart", "error", 0)


def test_a_table_with_a_class_of_one_row(tfcvae):
    frame = samples.applications()
    frame.loc[0, "outcome"] = "=fraud\x1b[2J"
    frame.to_csv("t.csv", index=False)
    flags = ("--data", "t.csv", "--label", "outcome", "--class-weight", "balanced")
    result = tfcvae("train", *flags, *TINY_FLAGS, "--out", "r")
    assert "stay in training" in result.err
    assert "debt ratio  number" in result.err
    assert "4 leaves" in result.out
    assert "a logistic regression" in result.out
    assert "\x1b" not in result.out + result.err


def test_photos_get_evidence_maps(tfcvae):
    from PIL import Image

    for index, (image, label) in enumerate(zip(*samples.bars(60), strict=True)):
        Path(f"photos/{label}").mkdir(parents=True, exist_ok=True)
        coloured = Image.fromarray(image * np.uint8([1, 0, 1])).resize((90, 70))
        coloured.save(f"photos/{label}/{index}.jpg")
    flags = ("--data", "photos", "--image-size", 18, "--draw-steps", 0, *TINY_FLAGS)
    assert tfcvae("train", *flags, "--out", "r", "--json").json["leaves"] == 3
    run = load_run("r")
    assert run.settings.encoder == "maps"
    assert run.model.sample(2).shape == (2, 18, 18, 3)
    assert len(run.predict(next(Path("photos/0").iterdir()))) == 1


def test_saved_forms_give_the_clean_files_predictions(tfcvae, table_run):
    frame = samples.applications(50, seed=3).drop(columns="outcome").replace("Łódź", "Zürich")
    frame.to_csv("clean.csv", index=False)
    shuffled = frame[frame.columns[::-1]]
    shuffled.to_csv(
        "de.csv", index=False, sep=";", decimal=",", encoding="cp1252", date_format="%d.%m.%Y"
    )
    frame.to_csv("wide.tsv", index=False, sep="\t", encoding="utf-16", na_rep="NA")
    frame.to_csv("bom.csv.gz", index=False, encoding="utf-8-sig", na_rep="?")
    spaced = Path("clean.csv").read_text().replace(",", " , ").replace("\n", "\r\n\r\n")
    Path("titled.csv").write_text(f"Applications in March\n\n{spaced}")
    frame.to_excel("book.xlsx", index=False, startrow=2)
    frame.to_parquet("t.parquet")
    clean = tfcvae("predict", table_run.folder, "--data", "clean.csv").out
    answers = pd.read_csv(io.StringIO(clean))
    head = ["id", "prediction", "confidence", "leaf", "p_approved", "p_declined", "p_referred"]
    assert list(answers)[:7] == head
    assert answers["id"].tolist() == frame["ref"].tolist()
    for name in ("de.csv", "wide.tsv", "bom.csv.gz", "titled.csv", "book.xlsx", "t.parquet"):
        assert tfcvae("predict", table_run.folder, "--data", name).out == clean, name


def test_predict_and_evaluate_name_what_is_wrong(tfcvae, table_run):
    frame = samples.applications(20)
    frame.rename(columns={"income": "incomes"}).to_csv("renamed.csv", index=False)
    frame.drop(columns="outcome").assign(city="Oslo").to_csv("new.csv", index=False)
    refused = tfcvae("predict", table_run.folder, "--data", "renamed.csv")
    assert (refused.code, "'incomes'" in refused.err) == (2, True)
    assert (
        "unseen in training in 20 rows"
        in tfcvae("predict", table_run.folder, "--data", "new.csv").err
    )
    assert "no labels" in tfcvae("evaluate", table_run.folder, "--data", "new.csv").err
    own = table_run.record["data"]["source"]
    for out in ("new.csv", own, table_run.folder / "history.csv"):
        refused = tfcvae("predict", table_run.folder, "--data", "new.csv", "--out", out)
        assert "is the data or a part of the run" in refused.err
    assert "no finished run" in tfcvae("evaluate").err


REFUSALS = """
import sys
from tfcvae._cli.main import main
for arguments in eval(sys.argv[1]):
    try:
        print(main(arguments), end=" ")
    except SystemExit as stop:
        print(stop.code, end=" ")
    print(*(name for name in ("numpy", "tensorflow") if name in sys.modules))
"""


def test_bad_input_is_refused_without_tensorflow(tmp_path):
    x, y = samples.blobs()
    np.savez(tmp_path / "one.npz", x=x, y=y * 0)
    np.savez(tmp_path / "short.npz", x=x, y=y[1:])
    np.savez(tmp_path / "nan.npz", x=x * np.nan, y=y)
    np.savez(tmp_path / "gap.npz", x_train=x, y_train=y % 2, x_test=x, y_test=y)
    (tmp_path / "cut.npz").write_bytes((tmp_path / "one.npz").read_bytes()[:999])
    at_once = {"--gamma -1": "--gamma must be", "--gam 1": "unrecognized", "--epochs 0": "--epochs"}
    later = {
        "--data one.npz": "only one class",
        "--data short.npz": "299",
        "--data nan.npz": "NaN",
        "--data gap.npz": "no training rows",
        "--data cut.npz": "cut.npz",
        "--data digits --out .": "not a run's",
        "--data digits --max-leaves 4": "--tree cart",
        "--data digits --max-leaves 1001": "at most 1,000",
    }
    commands = [["train", *flags.split()] for flags in at_once | later]
    done = subprocess.run(
        [sys.executable, "-c", REFUSALS, repr(commands)],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == ["2 "] * len(at_once) + ["2 numpy"] * len(later)
    errors = [line for line in done.stderr.splitlines() if "error: " in line]
    for error, expected in zip(errors, (at_once | later).values(), strict=True):
        assert expected in error
    assert not (tmp_path / "saved_models").exists()


def test_a_loss_that_overflows_ends_with_a_remedy(tfcvae, sources):
    flags = (*TINY_FLAGS, "--splits", "network", "--learning-rate", 1e30)
    result = tfcvae("train", "--data", sources["features"][0], *flags)
    assert result.code == 1
    assert "Lower the learning rate" in result.err
