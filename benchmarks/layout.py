"""Count the files of tfcvae that `predict --reasons` calls into, for scorecards of telco-churn.

`python -m benchmarks.layout [--release CHECKOUT]`. A file counts if one of its functions runs after
the command line's own imports. A file that is only imported doesn't count.
"""

import argparse
import json
from pathlib import Path

from benchmarks.datasets import data_flags
from benchmarks.predicting import cost
from benchmarks.record import ROOT, RUNS, save

# This runs the command line, and then prints the files. It must work with any release.
PROFILED = """
import contextlib, inspect, io, json, os, sys, threading
import tfcvae
from tfcvae._cli.main import main

home, called = os.path.dirname(tfcvae.__file__) + os.sep, set()

def record(frame, event, _):
    if event == "call":
        called.add(frame.f_code)

threading.setprofile(record)
sys.setprofile(record)
with contextlib.redirect_stdout(io.StringIO()):
    code = main(sys.argv[1:])
sys.setprofile(None)
functions = [f for f in called if f.co_flags & inspect.CO_OPTIMIZED and f.co_name.isidentifier()]
files = {f.co_filename.removeprefix(home) for f in functions if f.co_filename.startswith(home)}
print(json.dumps(sorted(files)))
sys.exit(code)
"""


def called_files(name: str, checkout: Path) -> list[str]:
    """Each checkout trains a run of its own. Release 0.2's network then gets one epoch."""
    folder, flags = RUNS / f"layout-{name}", data_flags("telco-churn")
    more = "--epochs", 1, *["--no-serving"] * (checkout == ROOT), "--out", folder, "--overwrite"
    cost("-m", "tfcvae", "train", *flags, *more, checkout=checkout)
    asked = "predict", folder, *flags[:2], "--reasons", 3, "--out", RUNS / "layout-answers.csv"
    return json.loads(cost("-c", PROFILED, *asked, checkout=checkout).printed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, help="count in this checkout, not in the present")
    release = parser.parse_args().release
    name, checkout = ("release", release.resolve()) if release else ("now", ROOT)
    RUNS.mkdir(exist_ok=True)
    files = called_files(name, checkout)
    save("layout", name, {"count": len(files), "files": files})


if __name__ == "__main__":
    main()
