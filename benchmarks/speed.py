"""Speed, on an idle machine: `python -m benchmarks.speed [CASE ...]`."""

import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.accuracy import run_case
from benchmarks.datasets import data_flags, train
from benchmarks.epochs import CONTENDERS, contend
from benchmarks.record import (
    DATA,
    ROOT,
    RUNS,
    SEED,
    is_installed,
    load,
    measure,
    save,
    sized,
    spread,
)

ROUNDS = sized(5, 1)
BASE_SIZE = {"rows": sized(10_000, 200), "columns": 20, "classes": 4}


def epochs() -> None:
    """In turns, so that a slow spell of the machine falls on all. First epochs don't count."""
    for name in [name for name in os.environ if name.startswith("OPENBLAS_")]:
        del os.environ[name]
    context, pipes, children = multiprocessing.get_context("spawn"), {}, []
    has_torch = is_installed("torch")
    for name in sized([n for n in CONTENDERS if has_torch or "torch" not in n.lower()], ["floor"]):
        pipes[name], theirs = context.Pipe()
        children.append(context.Process(target=contend, args=(name, theirs), daemon=True))
        children[-1].start()
        theirs.close()

    def one_epoch(pipe: Any) -> float:
        pipe.send(None)
        return pipe.recv()

    for pipe in pipes.values():
        pipe.recv()
        one_epoch(pipe)
    rounds = pd.DataFrame([{n: one_epoch(p) for n, p in pipes.items()} for _ in range(ROUNDS)])
    for child in children:
        child.kill()
    seconds = {**rounds.median(), "floor": rounds["floor"].min()}
    each = {name: {"seconds": round(seconds[name], 3), **spread(rounds[name])} for name in pipes}
    save("speed", "epochs", each)


def default_command() -> None:
    run_case("mnist", SEED, timed=True)
    seconds = load("accuracy")[f"mnist/{SEED}"]["seconds"]
    floors = seconds / load("speed")["epochs"]["floor"]["seconds"]
    save("speed", "default command", {"seconds": seconds, "floors": round(floors, 1)})


def seconds_of(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def serving() -> None:
    """Two signatures against the bare encoder. All are loaded SavedModels that take 8-bit pixels.

    The weights don't change the time, so the network trains for one epoch.
    """
    import keras
    import tensorflow as tf

    import tfcvae
    from tfcvae._jobs.export import export

    train(folder := RUNS / "serving-mnist", *data_flags("mnist"), "--epochs", 1, "--no-serving")
    run = tfcvae.load_run(folder)
    model, pixels = run.model, keras.Input(run.schema.shape, dtype="uint8", name="images")
    codes = model.heads(model.encoder(keras.layers.Rescaling(1 / 255)(pixels)))
    keras.Model(pixels, codes).export(RUNS / "bare-encoder", verbose=False)
    served = tf.saved_model.load(str(export(run, folder / "serving")))
    bare = tf.saved_model.load(str(RUNS / "bare-encoder"))
    calls = {name: served.signatures[name] for name in ("serving_default", "serving_fast")}
    calls["encoder"] = bare.signatures["serving_default"]
    images, random = tfcvae.load_data(DATA / "mnist").train.inputs, np.random.default_rng(0)
    result: dict[str, Any] = {name: {} for name in calls}
    for rows, repeats in sized(((1000, 100), (1, 1000)), ((10, 12), (1, 12))):
        batch = tf.constant(images[:rows])
        # The calls take turns in a random order, so that none always follows the slowest.
        times = pd.DataFrame(
            {n: seconds_of(partial(calls[n], images=batch)) for n in random.permutation([*calls])}
            for _ in range(repeats)
        )[10:]
        for name in calls:
            median, worst = np.round(1000 * times[name].quantile([0.5, 0.99]), 3)
            ratio = round(times[name].median() / times["encoder"].median(), 2)
            many = {"rows_a_second": round(1000 * rows / median), "times_the_encoder": ratio}
            one = {"ms": median, "p99_ms": worst, "times_the_encoder": ratio}
            result[name] |= many if rows > 1 else {f"one_row_{k}": v for k, v in one.items()}
    save("speed", "serving", result)


def starts() -> None:
    def median(repeats: int, code: int, *command: str) -> float:
        def run() -> None:
            assert subprocess.run(command, cwd=ROOT, capture_output=True).returncode == code

        return round(statistics.median(seconds_of(run) for _ in range(sized(repeats, 1))), 2)

    tfcvae = sys.executable, "-m", "tfcvae"
    result = {
        "help": median(9, 0, *tfcvae, "--help"),
        "unknown_flag": median(9, 2, *tfcvae, "train", "--gama", "1"),
        "bad_value": median(9, 2, *tfcvae, "train", "--gamma", "-1"),
        "make_demo": median(3, 0, "make", *sized((), ("--dry-run",)), "demo"),
    }
    save("speed", "starts", result)


def scaling() -> None:
    """A generated table with default flags, and then ten times as large in one way at a time."""
    for grown in (None, *sized(BASE_SIZE, ())):
        rows, columns, classes = (n * (10 if key == grown else 1) for key, n in BASE_SIZE.items())
        x, y = make_classification(
            rows, columns, n_informative=12, n_classes=classes, random_state=0
        )
        table, folder = RUNS / "scaling.csv", RUNS / "scaling"
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(table, index=False, float_format="%.4f")
        flags = "predict", folder, "--data", table, "--out", RUNS / "predicted.csv", "--json"
        both = train(folder, "--data", table, "--label", "y"), measure("-m", "tfcvae", *flags)
        result = {
            verb: {key: each[key] for key in ("wall_seconds", "peak_gb")}
            for verb, each in zip(("train", "predict"), both, strict=True)
        }
        save("speed", f"{rows} rows, {columns} columns, {classes} classes", result)


CASES = {each.__name__: each for each in (epochs, default_command, serving, starts, scaling)}

if __name__ == "__main__":
    RUNS.mkdir(exist_ok=True)
    for case in sys.argv[1:] or CASES:
        CASES[case]()
