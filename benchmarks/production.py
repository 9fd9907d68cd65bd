"""Resuming after kills, streaming, and tuning: `python -m benchmarks.production [CASE ...]`."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.datasets import SMALL_NETWORK, data_flags, train
from benchmarks.record import DATA, ROOT, RUNS, measure, save, sized
from tfcvae import load_run

KILLS = sized(10, 1)
KILLED = ("--data", "digits", "--epochs", 12, *SMALL_NETWORK, *sized((), ("--no-serving",)))

STREAM = """
import json, sys, time
import keras, numpy as np, tensorflow as tf, tfcvae
from tfcvae._cli.process import keep_freed_memory

keep_freed_memory()
files = tf.data.FixedLengthRecordDataset
images = files(sys.argv[1] + "/train-images-idx3-ubyte.gz", 784, 16, compression_type="GZIP")
labels = files(sys.argv[1] + "/train-labels-idx1-ubyte.gz", 1, 8, compression_type="GZIP")
rows = tf.data.Dataset.zip(images, labels).repeat(int(sys.argv[2])).shuffle(10_000).batch(250)
rows = rows.map(lambda x, y: (tf.io.decode_raw(x, tf.uint8), tf.io.decode_raw(y, tf.uint8)))
rows = rows.map(lambda x, y: (tf.reshape(x, [-1, 28, 28]), tf.reshape(y, [-1]))).prefetch(2)
options = tf.data.Options()
options.autotune.enabled = False
rows = rows.with_options(options)
model, marks = tfcvae.CVAE(10, swap_weight=0, seed=0), []
model.compile("adam")
model.fit(rows.take(4), verbose=0)  # compiles
mark = lambda *_: marks.append(time.perf_counter())
model.fit(rows, verbose=0, callbacks=[keras.callbacks.LambdaCallback(mark, mark)])
print(json.dumps({"epoch_seconds": round(marks[1] - marks[0], 1)}))
"""


def _kill_once(folder: Path, random: np.random.Generator, *, in_a_write: bool) -> bool:
    """Kill `train` at random, or as it writes. Returns whether it left a half-written file."""
    command = [sys.executable, "train.py", *map(str, KILLED), "--out", folder]
    unfinished = folder / "checkpoints"
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as child:

        def wait_for(path: Path) -> None:
            while not path.exists() and child.poll() is None:
                time.sleep(0.0005)

        wait_for(unfinished / "latest.npz")
        time.sleep(sized(random.uniform(0, 2 if in_a_write else 8), 0))
        if in_a_write:
            wait_for(unfinished / random.choice([".latest.npz.partial", "staged/model.keras"]))
        child.kill()
    return (unfinished / ".latest.npz.partial").exists() or (unfinished / "staged").exists()


def kills() -> None:
    train(RUNS / "unbroken", *KILLED)
    expected, random = load_run(RUNS / "unbroken").predict("digits"), np.random.default_rng(0)
    same, in_writes = [], []
    for kill in range(KILLS):
        shutil.rmtree(folder := RUNS / "killed", ignore_errors=True)
        in_writes.append(_kill_once(folder, random, in_a_write=kill % 2 == sized(0, 1)))
        measure("train.py", "--resume", "--out", folder, "--json")
        same.append(load_run(folder).predict("digits").equals(expected))
        result = {"kills": len(same), "during_a_write": sum(in_writes), "identical": sum(same)}
        save("production", "kills", result)


def streaming() -> None:
    for times in sized((1, 10), (1,)):
        save("production", f"stream {times}x MNIST", measure("-c", STREAM, DATA / "mnist", times))


def tuning(name: str) -> None:
    flags = (*data_flags(name), "--out", RUNS / f"{name}-tuned", "--overwrite", "--json")
    trials = measure(
        "-m", "tfcvae", "tune", "--trials", sized(12, 2), *flags, *sized((), ("--epochs", 1))
    )["trials"]
    save("production", f"tune {name}", {"trials": trials})


CASES = {
    "kills": kills,
    "streaming": streaming,
    "tune-digits": lambda: tuning("digits"),
    "tune-adult": lambda: tuning("adult"),
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        CASES[case]()
