"""Each benchmark runs at a tiny size, on generated data. benchmarks/record.py says how.

A benchmark `NAME` needs a `test_NAME` here, which asserts on what `benchmark(NAME, ...)` returns.
"""

import json
import logging
import runpy
import sys
from pathlib import Path

import pytest

from tests.exports import postgres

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
    yield run
    logging.disable(logging.NOTSET)
    logging.getLogger("tfcvae").setLevel(level)


def test_readers(benchmark):
    found = benchmark("readers")["seeds from 0"]
    assert found["read"] + found["refused"] == found["cases"] == 100


def test_accuracy(benchmark):
    saved = benchmark("accuracy", "letter-rare", "adult")
    assert max(saved["adult/0"][f"{name}_error"] for name in ("cart", "logistic", "boosting")) < 0.3
    assert saved["adult/0"]["leaves"] == 2
    assert saved["letter-rare/0"]["logistic_recall"] > 0.5


def test_wide_export(benchmark):
    assert benchmark("wide_export")["10 columns"]["graph_mb"] > 0


@pytest.mark.skipif(not postgres.programs(), reason="PostgreSQL's server isn't installed")
def test_exports(benchmark):
    saved = benchmark("exports", "penguins", "telco-churn")
    for case in ("penguins/trained", "telco-churn/cut-off"):
        assert {found["classes_that_differ"] for found in saved[case]["damaged"].values()} == {0}


def test_speed_of_serving(benchmark):
    found = benchmark("speed", "serving")["serving"]
    assert set(found) == {"serving_default", "serving_fast", "encoder"}
    assert found["encoder"]["times_the_encoder"] == 1
