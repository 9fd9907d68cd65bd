"""What all benchmarks share: where the data is, and how a result is measured and saved."""

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("TFCVAE_BENCHMARK_DATA", ROOT.parent / "shared" / "data"))
RUNS = ROOT / "benchmarks" / "runs"
RESULTS = ROOT / "benchmarks" / "results"
SEEDS = (0, 1, 2)


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("tensorflow", "scikit-learn"))
    return f"{names[0] if names else platform.processor()}, {cores} cores; {libraries}"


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
    """Run Python on `arguments`. Return the JSON that it prints, with its time and peak memory."""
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


def spread(values: Iterable[float]) -> dict[str, Any]:
    """The mean and standard deviation over seeds, beside the values themselves."""
    each = [round(float(value), 5) for value in values]
    deviation = statistics.stdev(each) if len(each) > 1 else 0.0
    return {"mean": round(statistics.fmean(each), 5), "sd": round(deviation, 5), "each": each}
