"""`predict` against each served signature: `python -m benchmarks.agreement [CASE ...]`."""

import io
import json
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
from PIL import Image

from benchmarks.datasets import TABLES
from benchmarks.record import DATA, save, sized
from tfcvae import load_data, load_run
from tfcvae._cli.main import main as command

ROWS, TRAINING_ROWS = sized((500, 3000), (44, 200))
SMALL = ("--width", 64, "--latent-dim", 8, "--learning-rate", 0.003, "--no-xla")
# How a photo is saved again: a suffix, a conversion, and the encoder's options.
FORMS: list[tuple[str, Callable[[Image.Image], Image.Image], dict[str, Any]]] = [
    ("jpg", lambda photo: photo, {"quality": 90}),
    ("png", lambda photo: photo, {"compress_level": 1}),
    ("jpg", lambda photo: photo, {"progressive": True, "subsampling": 0}),
    ("png", lambda photo: photo.convert("RGBA"), {"compress_level": 1}),
    ("jpg", lambda photo: photo.convert("L"), {}),
    ("png", lambda photo: photo.quantize(256, method=2), {"transparency": 0}),
    ("jpg", lambda photo: photo.convert("CMYK"), {}),
    ("png", lambda photo: photo.quantize(16, method=2), {"bits": 4}),
    ("png", lambda photo: photo.quantize(4, method=2), {"bits": 2}),
    ("png", lambda photo: photo.convert("1"), {}),
    ("png", lambda photo: Image.fromarray(np.asarray(photo.convert("L"), np.uint16) * 257), {}),
]


@dataclass(frozen=True)
class Case:
    """The flags that train a run, what `predict` reads, and each signature's inputs for a run."""

    flags: tuple[Any, ...]
    source: Any
    requests: Callable[[Any], dict[str, dict[str, Any]]]


def _files(folder: Path, *flags: Any) -> Case:
    def requests(run: Any) -> dict[str, dict[str, Any]]:
        rows = run.read(folder)
        files = [(folder / name).read_bytes() for name in rows.ids]
        return {"serving_default": {"images": rows.inputs}, "serving_bytes": {"image_bytes": files}}

    return Case(("--encoder", "dense", *flags), folder, requests)


def photos(folder: Path) -> Case:
    """CIFAR-10's test photos, from 24 to 1,200 pixels wide, in each of `FORMS`."""
    data, random = load_data(DATA / "cifar10-small.tar.gz"), np.random.default_rng(0)
    assert data.test is not None
    chosen = random.permutation(len(data.train))[:TRAINING_ROWS]
    train = data.train.take(chosen)
    np.savez(folder / "train.npz", x=train.inputs, y=np.array(train.labels, str))
    (folder / "new").mkdir()
    for i, image in enumerate(random.permutation(data.test.inputs)[:ROWS]):
        suffix, convert, options = FORMS[i % len(FORMS)]
        width = int(24 * 50 ** (random.random() ** 2))
        photo = Image.fromarray(image).resize((width, int(width * random.uniform(0.6, 1.5))))
        convert(photo).save(folder / "new" / f"{i}.{suffix}", **options)
    return _files(folder / "new", "--data", folder / "train.npz", "--image-size", 16, "--epochs", 6)


def scans(folder: Path) -> Case:
    """Fashion-MNIST as 12-bit values in 16-bit PNGs. The new ones are of mixed sizes."""
    data, random = load_data(DATA / "fashion-mnist"), np.random.default_rng(0)
    for part, count in (("train", TRAINING_ROWS), ("test", ROWS)):
        rows = getattr(data, part).take(slice(count))
        for i, (image, label) in enumerate(zip(rows.inputs, rows.labels, strict=True)):
            size = (28, 28) if part == "train" else tuple(random.integers(20, 90, 2))
            counts = np.asarray(Image.fromarray(image[..., 0]).resize(size), np.uint16) * 16
            (place := folder / part / label).mkdir(parents=True, exist_ok=True)
            Image.fromarray(counts).save(place / f"{i}.png")
    return _files(folder / "test", "--data", folder / "train", "--epochs", 6)


def arrays(folder: Path) -> Case:
    letters = pd.read_csv(TABLES / "letter.csv", index_col=0)
    y, x = letters.pop("class").to_numpy(str), letters.to_numpy(np.float32)
    np.savez(folder / "letter.npz", x=x[:TRAINING_ROWS], y=y[:TRAINING_ROWS])
    flags = ("--data", folder / "letter.npz", "--epochs", 15)
    return Case(flags, x[-ROWS:], lambda run: {"serving_default": {"features": x[-ROWS:]}})


def table(path: Path, label: str, folder: Path) -> Case:
    """The served cells are the file's own, and never pass through tfcvae's reader."""
    cells = pd.read_csv(path, dtype=str, keep_default_na=False).sample(frac=1, random_state=0)
    cells[:-ROWS][:TRAINING_ROWS].to_csv(folder / "train.csv", index=False)
    (new := cells[-ROWS:]).to_csv(folder / "new.csv", index=False)

    def requests(run: Any) -> dict[str, dict[str, Any]]:
        columns = run.schema.columns
        if run.schema.kind == "text":
            return {"serving_default": {"text": list(new[columns[0].name])}}
        strings = {column.input: list(new[column.name]) for column in columns}
        numbers = {
            column.input: pd.to_numeric(new[column.name], errors="coerce").to_numpy(np.float32)
            for column in columns
            if column.type == "number"
        }
        return {"serving_default": strings | numbers, "serving_strings": strings}

    flags = ("--data", folder / "train.csv", "--label", label)
    return Case(flags, folder / "new.csv", requests)


CASES: dict[str, Callable[[Path], Case]] = {
    "photos": photos,
    "scans": scans,
    "arrays": arrays,
    "adult": partial(table, TABLES / "adult-train.csv.gz", "income"),
    "telco-churn": partial(table, TABLES / "telco-churn.csv.gz", "Churn"),
    "newsgroups6": partial(table, DATA / "newsgroups6" / "train.csv.gz", "label"),
}


def compare(case: Case, out: Path) -> dict[str, Any]:
    with redirect_stdout(io.StringIO()) as printed:
        if command(["train", *map(str, (*case.flags, *SMALL, "--out", out, "--json"))]):
            raise SystemExit(f"failed: {case.flags}")
    run = load_run(out)
    expected, served = run.predict(case.source), tf.saved_model.load(str(out / "serving" / "1"))
    probabilities = expected[[f"p_{name}" for name in run.schema.classes]].to_numpy()
    requests, differing, gap = case.requests(run), {}, 0.0
    for name in {"encode", "serving_fast"} & set(served.signatures):
        requests[name] = requests["serving_default"]
    if untried := set(served.signatures) - {*requests, "decode"}:
        raise SystemExit(f"no request for {untried}")
    for name, inputs in requests.items():
        answer = served.signatures[name](**{key: tf.constant(x) for key, x in inputs.items()})
        if name == "encode":
            classes = np.array(run.schema.classes)[run.tree.predict(answer["mean"].numpy())]
        else:
            classes = np.array([text.decode() for text in answer["prediction"].numpy()])
            gap = max(gap, np.abs(answer["probabilities"].numpy() - probabilities).max())
        differing[name] = int((classes != expected["prediction"].to_numpy(str)).sum())
    return {
        "rows": len(expected),
        "classes_predicted": expected["prediction"].nunique(),
        "error": json.loads(printed.getvalue())["error"],
        "other_class": differing,
        "largest_probability_gap": float(f"{gap:.2g}"),
    }


def main() -> None:
    failed = []
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            result = compare(CASES[name](Path(folder)), Path(folder) / "run")
        save("agreement", name, result)
        # A model that gives one class for all rows would agree with anything.
        if any(result["other_class"].values()) or result["classes_predicted"] < 2:
            failed.append(name)
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
