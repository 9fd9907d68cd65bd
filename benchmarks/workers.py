"""Two workers train, one is killed, and both resume. By default on `digits`.

Workers listen on every interface, so this puts itself in a network namespace with only loopback.
It needs Linux, `unshare`, `ip` and the right to use them.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.record import RUNS, save

# `train`, which also says what each worker ends with.
WORKER = """
import hashlib, os, sys
os.environ.update(TF_CPP_MIN_LOG_LEVEL="3")
from tfcvae._cli.main import main
from tfcvae._cvae.training.trainer import Training

def run(self, run=Training.run, **options):
    trained = run(self, **options)
    weights = b"".join(each.tobytes() for each in trained.model.get_weights())
    print("weights", hashlib.sha256(weights).hexdigest(), file=sys.stderr)
    return trained

Training.run = run
sys.exit(main(sys.argv[1:]))
"""
PATIENCE = 600


def start(scratch: Path, flags: list[str], port: int) -> list[subprocess.Popen[bytes]]:
    """Each worker has a folder of its own, as on separate machines."""
    cluster, workers = {"worker": [f"127.0.0.1:{port + index}" for index in (0, 1)]}, []
    for index in (0, 1):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        own = ["--strategy", "multi-worker", "--out", str(scratch / f"run{index}"), "--json"]
        with (scratch / f"out{index}").open("w") as out, (scratch / f"err{index}").open("w") as err:
            command = [sys.executable, "-c", WORKER, "train", *flags, *own]
            environment = {**os.environ, "TF_CONFIG": config}
            workers.append(subprocess.Popen(command, env=environment, stdout=out, stderr=err))
    return workers


def kill_and_resume(scratch: Path, flags: list[str]) -> dict[str, object]:
    scratch.mkdir(parents=True, exist_ok=True)
    checkpoint = scratch / "run0" / "checkpoints" / "latest.npz"
    checkpoint.unlink(missing_ok=True)
    chief, other = workers = start(scratch, [*flags, "--overwrite"], 23450)
    try:
        deadline = time.monotonic() + PATIENCE
        while not checkpoint.exists() and chief.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)
        other.kill()
        chief.wait(PATIENCE)
        told = (scratch / "err0").read_text()
        assert "Start every worker again" in told, told
        workers = start(scratch, [*flags, "--resume"], 23460)
        codes = [worker.wait(PATIENCE) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    logs = [(scratch / f"err{index}").read_text() for index in (0, 1)]
    assert codes == [0, 0], logs
    assert not (scratch / "run1").exists(), "only the chief writes"
    return {
        "error": json.loads((scratch / "out0").read_text())["error"],
        "same_weights": len({re.findall(r"weights (\w+)", log)[0] for log in logs}) == 1,
        "resumed_after": int(re.findall(r"after epoch (\d+)", logs[0])[0]),
    }


def main() -> None:
    if not os.getenv("TFCVAE_IN_NAMESPACE"):
        inner = [
            "sh",
            "-c",
            'ip link set lo up && TFCVAE_IN_NAMESPACE=1 exec "$@"',
            "sh",
            *sys.orig_argv,
        ]
        os.execvp("unshare", ["unshare", "--net", *inner])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scratch", type=Path, default=RUNS / "workers")
    parser.add_argument("flags", nargs="*", help="of train, after --; the result is then not saved")
    arguments = parser.parse_args()
    result = kill_and_resume(arguments.scratch, arguments.flags or ["--data", "digits"])
    if arguments.flags:
        print(json.dumps(result))
    else:
        save("production", "two workers", result)


if __name__ == "__main__":
    main()
