"""Each benchmark runs at a tiny size, on generated data. benchmarks/record.py says how.

A benchmark `NAME` needs a `test_NAME` here, which asserts on what `benchmark(NAME, ...)` returns.
"""

import json
import logging
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from tests.exports import postgres
from tests.samples import bars
from tfcvae import load_run
from tfcvae._explain.counterfactuals import redrawing

FOLDER = Path(__file__).resolve().parents[1] / "benchmarks"


def _take_benchmark_modules():
    names = [name for name in sys.modules if name.split(".")[0] == "benchmarks"]
    return {name: sys.modules.pop(name) for name in names}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The tiny runs' folder. Benchmarks read their size as they load, so they load afresh."""
    folder, loaded = tmp_path_factory.mktemp("benchmarks"), _take_benchmark_modules()
    published = {path: path.read_bytes() for path in (FOLDER / "results").iterdir()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TFCVAE_BENCHMARK_TINY", str(folder))
        yield folder
    _take_benchmark_modules()
    sys.modules.update(loaded)
    assert {path: path.read_bytes() for path in (FOLDER / "results").iterdir()} == published


@pytest.fixture
def benchmark(home, monkeypatch):
    """Run `python -m benchmarks.NAME ARGUMENTS` in this process, and return its saved cases."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        try:
            runpy.run_module(f"benchmarks.{name}", run_name="__main__")
        except SystemExit as stop:
            assert not stop.code
        return json.loads((home / "results" / f"{name}.json").read_text())

    level = logging.getLogger("tfcvae").level
    with mock.patch.dict(os.environ):
        yield run
    logging.disable(logging.NOTSET)
    logging.getLogger("tfcvae").setLevel(level)


def test_every_benchmark_has_a_test_here():
    commands = [
        path.stem for path in FOLDER.glob("*.py") if '"__main__"' in path.read_text("utf-8")
    ]
    assert "accuracy" in commands
    assert not [name for name in commands if f"test_{name}" not in globals()]


def test_readers(benchmark):
    found = benchmark("readers")["seeds from 0"]
    assert found["read"] + found["refused"] == found["cases"] == 100


def test_accuracy(benchmark):
    found = benchmark("accuracy", "letter")["letter/0"]
    assert max(found[f"{name}_error"] for name in ("cart", "logistic", "boosting")) < 0.2
    assert (found["leaves"], found["epochs"]) == (3, 3)


def test_agreement(benchmark):
    found = benchmark("agreement", "adult")["adult"]
    assert found["other_class"]["serving_default"] == found["other_class"]["serving_strings"] == 0
    assert found["largest_probability_gap"] < 1e-5


def test_amounts(benchmark):
    saved = benchmark("amounts", "concrete", "datacar", "--models", "ours", "boosting", "glm")
    assert saved["concrete/0/ours"]["rmse"] < saved["concrete/0/boosting"]["rmse"]
    assert saved["datacar/0/ours"]["deviance"] < 1.2 * saved["datacar/0/glm"]["deviance"]


def test_amount_checks(benchmark):
    saved = benchmark("amount_checks")
    assert max(saved["exports"]["poisson"].values()) < 1e-5
    assert saved["weights"]["mean_risk"]["mean"] < saved["weights"]["kept_rate"]["mean"] - 0.2
    assert saved["memory"]["rows"] == 500 and saved["few_rows"]["auc"]["mean"] > 0.8


def test_best(benchmark):
    saved = benchmark("best", "letter/0", "letter/softmax/0")
    assert saved["letter/0"]["leaves"] == 3
    assert saved["letter/softmax/0"]["error"] < 0.5


def test_embedding(benchmark, home):
    saved = benchmark("embedding", "newsgroups6", "mnist", "figure")
    assert saved["newsgroups6"]["10"]["split_weights"]["mean"] <= 10
    assert saved["mnist"]["dense"]["knn_accuracy"]["mean"] > 0.9
    assert (home / "figures" / "embedding-weights.png").exists()


def test_explanations(benchmark):
    saved = benchmark("explanations", "mnist", "letter")
    images, rows = saved["mnist-0"], saved["letter-0"]
    assert images["novelty"]["auroc"] > 0.9
    assert images["image_counterfactuals"]["verified"] > 0
    assert rows["row_counterfactuals"]["verified"] > 0.5
    assert rows["reasons"]["to_a_training_row"]["top"] > 0


def test_layout(benchmark):
    found = benchmark("layout")["now"]
    assert "_model/card_tree.py" in found["files"] and found["count"] == len(found["files"])
    assert not [file for file in found["files"] if file.startswith(("_cvae", "_keras", "_fitting"))]


def test_paper(benchmark, home):
    assert benchmark("paper", "cvae-0")["cvae-0"]["elbo"] < 0
    assert (home / "figures" / "paper-traversals.png").exists()


def test_peer_command(tmp_path):
    for name in ("train", "test"):
        (tmp_path / f"{name}.csv").write_text("size,shop,y\n" + "1,a,no\n9,b,yes\n" * 50)
    command = [sys.executable, "-m", "benchmarks.peer_command", "boosting", "0", tmp_path]
    printed = subprocess.check_output(command, cwd=FOLDER.parent)
    assert json.loads(printed) == {"classes": ["no", "yes"]}
    assert np.load(tmp_path / "probabilities.npy").argmax(axis=1).tolist() == [0, 1] * 50


def test_photos(benchmark):
    found = benchmark("photos")["45"]
    assert found["epochs"] == 3 and found["peak_gb"] > 0


def test_predicting(benchmark):
    found = benchmark("predicting", "many-rows")["many-rows"]
    assert found["rows"] == 2_000 and found["times_pandas"] > 0


def test_production(benchmark):
    found = benchmark("production", "kills")["kills"]
    assert found["kills"] == found["identical"] == 1


def test_scorecards(benchmark):
    saved = benchmark("scorecards", "adult", "--models", "boosting", "ours")
    assert saved["adult/0/ours"]["exact"] and saved["adult/0/ours"]["terms"] >= 2
    assert min(saved[f"adult/0/{model}"]["auc"] for model in ("ours", "boosting")) > 0.8


def test_scorecard_checks(benchmark):
    saved = benchmark("scorecard_checks")
    assert max(saved["exact/adult"]["largest_gap"].values()) < 1e-3
    assert saved["exact/adult"]["csv_differs"] == 0
    assert saved["seeds/adult"]["disagree"] < 0.2
    assert saved["wide"]["terms"] >= 5


def test_sentences(benchmark):
    pytest.importorskip("safetensors", reason="needs the pretrained extra")
    saved = benchmark("sentences", "all")
    assert saved["all"]["error"]["mean"] < 0.3
    assert saved["served"]["same_class"] == 1


def test_speed(benchmark):
    saved = benchmark("speed", "epochs", "starts")
    assert saved["epochs"]["floor"]["seconds"] > 0
    assert set(saved["starts"]) == {"help", "unknown_flag", "bad_value", "make_demo", "hardware"}


def test_standalone(benchmark):
    found = benchmark("standalone", "estimator")["estimator"]["CVAEClassifier"]
    assert found["cpu_seconds"]["mean"] > 0 and not found["imports_tensorflow"]


def test_text(benchmark):
    saved = benchmark("text", "banking77+few+vectors", "banking77+rare", "whole/newsgroups6")
    assert saved["banking77+few+vectors"]["error"]["mean"] < 0.2
    assert saved["banking77+rare"]["cost_of_none"]["mean"] < 0.2
    whole = saved["whole/newsgroups6"]
    assert max(whole["points_against_numpy"], whole["points_against_served"]) < 1e-3


def test_unlabelled(benchmark):
    found = benchmark("unlabelled", "mnist-clusters/0")["mnist-clusters/0"]
    assert found["leaves"] == 4
    assert min(found["match"], found["k_means_match"]) > 0.6


def test_validation(benchmark):
    saved = benchmark("validation", "intervals", "calibration", "drift", "paired")
    assert saved["paired, few rows, 60 rows"]["auc"]["width"] > 0
    assert saved["intervals, adult, 100 rows"]["error"]["covered"] > 0.5
    assert saved["drift, adult"]["emptied"]["missed"] == {}
    assert sum(saved["calibration, telco-churn"]["resampled"]["verdicts"].values()) == 2


def can_isolate():
    tools = shutil.which("unshare") and shutil.which("ip")
    return (
        tools and subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0
    )


@pytest.mark.usefixtures("all_cores")
@pytest.mark.skipif(
    not can_isolate(), reason="workers listen everywhere, so this needs a namespace"
)
def test_workers(sources, tmp_path):
    """Two workers agree, and resume after one is killed."""
    np.savez(tmp_path / "more.npz", x=bars(100, seed=3)[0])
    flags = (
        f"--data {sources['images'][0]} --epochs 5 --width 16 --latent-dim 4 --learning-rate 0.02 "
        f"--max-leaves 4 --unlabelled {tmp_path / 'more.npz'}"
    )
    command = [
        sys.executable,
        "-m",
        "benchmarks.workers",
        "--scratch",
        tmp_path,
        "--",
        *flags.split(),
    ]
    result = json.loads(
        subprocess.run(command, cwd=FOLDER.parent, check=True, stdout=subprocess.PIPE).stdout
    )
    assert result["same_weights"]
    assert result["resumed_after"] >= 1
    assert result["error"] < 0.1
    run = load_run(tmp_path / "run0")
    assert (len(run.tree.leaves), run.record["unlabelled"]) == (4, 100)


def test_wide_export(benchmark):
    assert benchmark("wide_export")["10 columns"]["graph_mb"] > 0


@pytest.mark.skipif(not postgres.programs(), reason="PostgreSQL's server isn't installed")
def test_exports(benchmark):
    saved = benchmark("exports", "penguins", "telco-churn")
    for case in ("penguins/trained", "telco-churn/cut-off"):
        assert {found["classes_that_differ"] for found in saved[case]["damaged"].values()} == {0}


def test_speed_of_serving(benchmark):
    found = benchmark("speed", "serving")["serving"]
    assert set(found) == {"serving_default", "serving_fast", "encoder", "hardware"}
    assert found["encoder"]["times_the_encoder"] == 1


def test_novelty(benchmark):
    saved = benchmark(
        "novelty", "penguins", "words/banking77", "sentences/banking77", "disease/rust"
    )
    assert saved["words/banking77"]["other_flagged"] > 0.9 > saved["penguins"]["real_flagged"]
    assert saved["sentences/banking77"]["signs"] == ["class_distance"]
    assert saved["disease/rust"]["left_out"] == 16


def test_counterfactuals(benchmark):
    found = benchmark("counterfactuals", "telco-churn")["telco-churn-1"]
    assert found["found"] > 0.5
    assert found["amounts_in_thousands_flagged"] == found["stray_add_on_flagged"] == 1
    assert found["unneeded_changes"] == found["without_a_main_change"] == 0
    timed = benchmark("counterfactuals", "telco-churn", "--timed")["telco-churn-timed-1"]
    assert timed["rows"] > found["rows"]
    saved = benchmark("counterfactuals", "credit-default", "--bounded")
    assert saved["credit-default-bounded-1"]["break_a_bound"] == 0


def test_parts(benchmark):
    found = benchmark("parts", "few")["few"]
    assert found["error"]["mean"] < 0.6


def test_own_encoders(benchmark):
    flags = "--data", "fashion-mnist", "--encoders", "strided"
    benchmark("own_encoders", *flags)
    saved = benchmark("own_encoders", *flags, "--times")
    assert saved["fashion-mnist/strided/cvae"]["error"]["mean"] < 0.1
    assert saved["fashion-mnist/strided/times"]["ratio"] > 0


def test_frozen_backbone(benchmark):
    found = benchmark("frozen_backbone")["coffee-leaves"]
    assert found["cvae_error"]["mean"] <= found["softmax_error"]["mean"]
    assert len(found["grid"]) == 3


def test_redrawing(benchmark, monkeypatch):
    monkeypatch.setattr(redrawing, "ATTEMPTS", redrawing.ATTEMPTS[:1])
    results = benchmark("redrawing", "edits/cifar10-small", "boxes")
    assert 0 <= results["errors/cifar10-small"]["small_cnn"]["mean"] <= 1
    assert 0 <= results["edits/cifar10-small"]["verified"] <= 1
    assert results["boxes"]["largest_gap"] < 1e-4


@pytest.mark.skipif(not shutil.which("chromium"), reason="Debian's chromium is not installed")
def test_review_queue(benchmark):
    saved = benchmark("review_queue", "page/credit-default", "escapes/telco-churn")
    assert saved["page/credit-default"]["rows"] == 100
    found = saved["escapes/telco-churn"]
    assert found["5%"]["estimate"][0] > found["40%"]["estimate"][0]
    assert found["5%"]["reviewed"] < 0.4 <= found["40%"]["reviewed"]


def test_points_cards(benchmark):
    saved = benchmark("points_cards", "adult", "codes")
    card, curves = saved["adult/0/card"], saved["adult/0/curves"]
    assert card["by_hand_differs"] == card["sql_differs"] == 0
    assert card["auc"] > curves["auc"] - 0.1 and saved["codes"]["planted"]
