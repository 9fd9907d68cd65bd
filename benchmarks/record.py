"""What all benchmarks share: where the data is, and how a result is measured and saved.

`TFCVAE_BENCHMARK_TINY=FOLDER python -m benchmarks.NAME` runs a benchmark at a tiny size, which
shows that it works and measures nothing. `DATA` then holds small generated data sets under the real
ones' names, and all that is written goes into that folder. So a benchmark takes its paths from
here, gives each large number as `sized(full, tiny)`, and has a test in tests/test_benchmarks.py.
"""

import io
import json
import os
import platform
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import filelock

ROOT = Path(__file__).resolve().parents[1]
TINY = os.environ.get("TFCVAE_BENCHMARK_TINY")
if TINY:
    from benchmarks.stand_ins import write_stand_ins

    DATA, RUNS, RESULTS, FIGURES = (
        Path(TINY).resolve() / name for name in ("data", "runs", "results", "figures")
    )
    for folder in (RUNS, FIGURES):
        folder.mkdir(parents=True, exist_ok=True)
    if not DATA.exists():
        write_stand_ins(DATA)
else:
    DATA = Path(os.environ.get("TFCVAE_BENCHMARK_DATA", ROOT.parent / "shared" / "data"))
    RUNS = ROOT / "benchmarks" / "runs"
    RESULTS = ROOT / "benchmarks" / "results"
    FIGURES = ROOT / "docs" / "figures"

Size = TypeVar("Size")


def sized(full: Size, tiny: Size) -> Size:
    """The value for a real measurement, or the one for a tiny run."""
    return tiny if TINY else full


# Settings were chosen with seeds below 10. `TFCVAE_BENCHMARK_SEED` gives another first seed.
SEED = sized(int(os.environ.get("TFCVAE_BENCHMARK_SEED", 10)), 0)
SEEDS = tuple(range(SEED, SEED + sized(3, 1)))
# These are the ways to start tfcvae's command line, each with the verb that it implies.
_COMMANDS = {("-m", "tfcvae"): (), ("train.py",): ("train",), ("evaluate.py",): ("evaluate",)}


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("tensorflow", "scikit-learn"))
    return f"{names[0] if names else platform.processor()}, {cores} cores; {libraries}"


def is_installed(package: str) -> bool:
    """Whether a peer can run. If it can't, this says why the peer is left out."""
    if not (found := find_spec(package)):
        remedy = 'pip install ".[benchmarks]"'
        print(f"{package} is left out, since it isn't installed. Run: {remedy}", file=sys.stderr)
    return bool(found)


def load(benchmark: str) -> dict[str, Any]:
    path = RESULTS / f"{benchmark}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def save(benchmark: str, case: str, result: dict[str, Any]) -> None:
    """Add one finished case to `results/BENCHMARK.json`, in place of its last result."""
    RESULTS.mkdir(exist_ok=True)
    path = RESULTS / f"{benchmark}.json"
    with filelock.FileLock(Path(tempfile.gettempdir()) / "tfcvae-benchmarks.lock"):
        results = {**load(benchmark), case: {**result, "hardware": hardware()}}
        path.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n")
    print(case, json.dumps(result), flush=True)


def measure(*arguments: object) -> dict[str, Any]:
    """Run Python on `arguments`. Return the JSON that it prints, with its time and peak memory.

    A tiny run calls tfcvae's own commands in this process, so that TensorFlow starts only once.
    """
    for prefix, verb in _COMMANDS.items():
        if TINY and arguments[: len(prefix)] == prefix:
            return _measure_here([*verb, *map(str, arguments[len(prefix) :])])
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output, cwd=ROOT)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise SystemExit(f"failed: {arguments}")
        output.seek(0)
        return {
            **json.load(output),
            "wall_seconds": round(seconds, 1),
            "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
            "peak_gb": round(usage.ru_maxrss * 1024 / 1e9, 2),
        }


def _measure_here(arguments: Sequence[str]) -> dict[str, Any]:
    from tfcvae._cli.main import main

    wall, cpu = time.perf_counter(), time.process_time()
    with redirect_stdout(io.StringIO()) as printed:
        if main(arguments):
            raise SystemExit(f"failed: {arguments}")
    return {
        **json.loads(printed.getvalue()),
        "wall_seconds": round(time.perf_counter() - wall, 1),
        "cpu_seconds": round(time.process_time() - cpu, 1),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
    }


def spread(values: Iterable[float]) -> dict[str, Any]:
    """The mean and standard deviation over seeds, beside the values themselves."""
    each = [round(float(value), 5) for value in values]
    deviation = statistics.stdev(each) if len(each) > 1 else 0.0
    return {"mean": round(statistics.fmean(each), 5), "sd": round(deviation, 5), "each": each}
