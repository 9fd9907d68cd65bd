"""Evidence maps and redrawn images, on photos that have no pretrained encoder.

`python -m benchmarks.redrawing [CASE ...]`, where a case is `errors/SET/SEED`, `edits/SET`,
`boxes`, `mark`, `cost`, `memory` or `figure`, the README's. Time nothing else during `cost`.
"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from scipy.spatial.distance import cdist

import tfcvae
from benchmarks.cell_figure import write_figure
from benchmarks.record import DATA, RUNS, SEED, SEEDS, TINY, load, measure, save, sized, spread
from benchmarks.standalone import COMMAND, releases
from tfcvae._explain.modalities import explainer_of
from tfcvae._explain.reference import arrivals

SETS = sized(("steel-defects", "malaria-cells", "blood-cells", "cifar10-small"), ("cifar10-small",))
STEEL, MALARIA = sized(SETS[:2], SETS * 2)
EDITS, A_SPLIT, MARKED, SHOWN = sized((200, 20, 24, 24), (2, 1, 1, 2))
BRIEFLY = sized((), ("--encoder", "maps", "--epochs", 1, "--no-serving"))
MARK_SIDE, MARK_COLOUR = 6, (40, 200, 60)


def source(name: str) -> Path:
    return DATA / f"{name}.tar.gz"


@cache
def images_of(name: str) -> tuple[np.ndarray, ...]:
    """The training images and their labels, then the test ones, and the test images' names."""
    data = tfcvae.load_data(source(name))
    classes = np.unique(data.train.labels)
    train, test = (
        (np.asarray(rows.inputs), np.searchsorted(classes, rows.labels))
        for rows in (data.train, data.test)
    )
    return *train, *test, np.array(data.test.ids)


def train(folder: Path, data: Path, *flags: object) -> dict[str, Any]:
    flags = ("--data", data, "--seed", SEED, *BRIEFLY, *flags)
    return measure("train.py", *flags, "--out", folder, "--overwrite", "--json")


def errors(name: str, seed: str) -> dict[str, Any]:
    """The first seed has default flags. The others skip the second stage, which scores nothing."""
    flags = sized((), ("--draw-steps", 2)) if int(seed) == SEED else ("--draw-steps", 0)
    result = train(RUNS / f"redrawn-{name}-{seed}", source(name), "--seed", seed, *flags)
    baselines = {key: each["error"] for key, each in result["baselines"].items()}
    each = load("redrawing").get(f"errors/{name}", {}).get("seeds", {})
    each[seed] = {"error": result["error"], **baselines}
    each[seed]["checks"] = {c["name"]: [c["verdict"], c["value"]] for c in result["checks"]}
    means = {key: spread(one[key] for one in each.values()) for key in ("error", *baselines)}
    save("redrawing", f"errors/{name}", {**means, "seeds": each})
    return result


def default_run(name: str) -> Any:
    if not ((folder := RUNS / f"redrawn-{name}-{SEED}") / "run.json").exists():
        errors(name, str(SEED))
    return tfcvae.load_run(folder)


def outside_judge(x: np.ndarray, y: np.ndarray) -> Any:
    """A pooling network that neither training nor a run's checks have seen."""
    import keras
    from keras import layers

    keras.utils.set_random_seed(7)
    stack = [keras.Input(x.shape[1:]), layers.Rescaling(1 / 127.5, -1)]
    for filters in (12, 24, 48, 64):
        stack += [layers.Conv2D(filters, 3, padding="same"), layers.MaxPool2D()]
        stack += [layers.BatchNormalization(momentum=0.9), layers.ReLU()]
    judge = keras.Sequential([*stack, layers.Flatten(), layers.Dense(int(y.max()) + 1, "softmax")])
    steps, random = sized(700, 2), np.random.default_rng(7)
    rate = keras.optimizers.schedules.CosineDecay(3e-3, steps)
    judge.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
    padded = np.pad(x, [(0, 0), (3, 3), (3, 3), (0, 0)], "reflect")
    for _ in range(steps):
        rows, (top, left) = random.choice(len(x), 32), random.integers(7, size=2)
        batch = padded[rows, top : top + x.shape[1], left : left + x.shape[2]]
        judge.train_on_batch(batch[:, :, :: random.choice([-1, 1])], y[rows])
    return lambda images: judge.predict(images, batch_size=200, verbose=0).argmax(axis=1)


def edits(name: str) -> None:
    """Redraw test images as random other classes, and across each split."""
    run, (x, y, test_x, test_y, _) = default_run(name), images_of(name)
    explainer, random = explainer_of(run), np.random.default_rng(1)
    is_offered = explainer.draws
    vars(explainer.reference)["draws"] = True  # What a run withholds is measured too.
    images = test_x[random.permutation(len(test_x))]
    decided, classes = run.predictor.decide(images), np.array(run.schema.classes)
    own = images[:EDITS]
    targets = (decided.labels[:EDITS] + random.integers(1, len(classes), EDITS)) % len(classes)
    batch = explainer.batch(run.read(own))
    found = explainer.counterfactuals(batch, targets)
    is_found = np.array([each.verified for each in found])
    drawn = np.stack([each.input if each.verified else 0 * own[0] for each in found])
    flat = [each.reshape(len(each), -1).astype(np.float32) / 255 for each in (own, drawn, x)]
    distances = np.linalg.norm(flat[0] - flat[1], axis=1)[is_found]
    nearest = np.where(y == targets[:, None], cdist(flat[0], flat[2]), np.inf).min(axis=1)[is_found]
    judge, arrives = outside_judge(x, y), arrivals(run.tree, decided.values)
    moved = [
        float(explainer.across(split, images[arrives[split]][:A_SPLIT]).is_found.mean())
        for split in run.tree.splits.tolist() * is_offered
    ]
    result = {
        "offered": is_offered,
        "verified": is_found.mean(),
        "withheld": np.mean([bool(each.withheld) for each in found]),
        "judge_error": np.mean(judge(test_x) != test_y),
        "splits_moved": moved,
    }
    if is_found.any():
        result["accepted"] = np.mean((judge(drawn) == targets)[is_found])
        result["distance_share"] = float(np.median(distances / nearest))
        result["share_of_mean_distance"] = float(distances.sum() / nearest.sum())
    save("redrawing", f"edits/{name}", result)
    write_sheet(RUNS / f"edits-{name}.png", own[:SHOWN], drawn[:SHOWN])
    print(*(f"{a} → {b};" for a, b in classes[np.c_[batch.labels, targets][:SHOWN]]))


def write_sheet(path: Path, *strips: np.ndarray) -> None:
    """Write images twelve to a row, each strip under the one before."""
    starts = range(0, len(strips[0]), 12)
    rows = [np.concatenate(each[at : at + 12], axis=1) for at in starts for each in strips]
    sheet = Image.fromarray(np.concatenate(rows).squeeze())
    sheet.resize((1536, 1536 * sheet.height // sheet.width), Image.Resampling.NEAREST).save(path)


def middle_is_in(mask: np.ndarray, box: tuple[int, ...]) -> bool:
    return bool(mask[(box[1] + box[3]) // 2, (box[0] + box[2]) // 2])


def boxes() -> None:
    """Find how often the strongest region's middle is in a defect's box, and how exact sums are."""
    run, (*_, images, _, names) = default_run(STEEL), images_of(STEEL)
    explained = tfcvae.explain(run, images, counterfactuals=False)
    gaps = [abs(e.places.at_splits[s.node].sum() - s.value) for e in explained for s in e.path]
    result = {"largest_gap": float(max(gaps))}
    if not TINY:
        import tensorflow as tf

        marked, hits, areas = pd.read_csv(DATA / "steel-boxes.csv.gz"), [], []
        for name, each in zip(names, explained, strict=True):
            mask = np.zeros(images.shape[1:3], bool)
            for box in marked[marked["file"].map(name.endswith)].itertuples():
                mask[round(box.top) : round(box.bottom), round(box.left) : round(box.right)] = True
            if 0 < mask.mean() < 0.5:
                hits.append(bool(each.regions) and middle_is_in(mask, each.regions[0].box))
                areas.append(mask.mean())
        served = tf.saved_model.load(str(run.folder / "serving" / "1"))
        sums = served.signatures["serving_default"](images=images)["points"].numpy().sum((2, 3))
        gaps = [
            abs(total - step.value)
            for each, totals in zip(explained, sums, strict=True)
            for step, total in zip(each.path, totals, strict=False)
        ]
        result |= {"images": len(hits), "in_a_box": np.mean(hits), "by_chance": np.mean(areas)}
        result["largest_served_gap"] = float(max(gaps))
    save("redrawing", "boxes", result)


def mark_in(images: np.ndarray) -> np.ndarray:
    """Find the pixels that are clearly green, which no stain is."""
    red, green, blue = np.moveaxis(images.astype(int), -1, 0)
    return (green - red > 50) & (green - blue > 50)


def mark() -> None:
    """Stamp a square, anywhere, on each image of the last class: a shortcut for the model."""
    x, y, test_x, test_y, _ = (each.copy() for each in images_of(MALARIA))
    random = np.random.default_rng(0)
    for images, labels in ((x, y), (test_x, test_y)):
        for row in np.flatnonzero(labels == labels.max()):
            top, left = random.integers(2, images.shape[1] - MARK_SIDE - 1, 2)
            images[row, top : top + MARK_SIDE, left : left + MARK_SIDE] = MARK_COLOUR
    np.savez(data := RUNS / "marked.npz", x_train=x, y_train=y, x_test=test_x, y_test=test_y)
    result = train(RUNS / "redrawn-marked", data, *sized((), ("--draw-steps", 2)))
    run, is_marked = tfcvae.load_run(RUNS / "redrawn-marked"), test_y == test_y.max()
    on_mark = []
    for each in tfcvae.explain(run, test_x[is_marked], counterfactuals=False):
        left, top, right, bottom = each.regions[0].box if each.regions else (0, 0, 0, 0)
        on_mark.append(mark_in(each.input)[top:bottom, left:right].sum() >= MARK_SIDE**2 / 2)
    starts = np.r_[test_x[is_marked][:MARKED], test_x[~is_marked][:MARKED]]
    search = explainer_of(run).across(0, starts)
    areas = mark_in(search.images).sum(axis=(1, 2)) / MARK_SIDE**2
    shares = {
        "error": result["error"],
        "strongest_region_on_mark": np.mean(on_mark),
        "erased": np.mean((search.is_found & (areas == 0))[:MARKED]),
        "drawn": np.mean((search.is_found & (areas >= 0.5))[MARKED:]),
    }
    save("redrawing", "mark", shares)
    write_sheet(RUNS / "edits-marked.png", starts, search.images)


def cost() -> None:
    """Whole commands on steel-defects, beside release 0.2's. Ours also give two seeds' errors."""
    arguments = ("train", "--data", source(STEEL), "--out", RUNS / "redrawn-old", "--overwrite")
    start = f"import sys; sys.path.insert(0, {str(releases()['0.2'])!r}); {COMMAND}"
    found = {"default": errors(STEEL, str(SEED)), "--draw-steps 0": errors(STEEL, str(SEED + 1))}
    if not TINY:
        found["0.2"] = measure("-P", "-c", start, *arguments, "--json")
    keys = ("cpu_seconds", "wall_seconds", "peak_gb", "error")
    save("redrawing", "cost", {name: {k: each[k] for k in keys} for name, each in found.items()})


def memory() -> None:
    """Ten times the images, as shifted copies. The peak comes within one epoch."""
    (x, y, test_x, test_y, _), peaks = images_of(STEEL), {}
    for times in (1, sized(10, 2)):
        copies = np.concatenate([np.roll(x, 5 * at, axis=1) for at in range(times)])
        data = RUNS / "copies.npz"
        np.savez(data, x_train=copies, y_train=np.tile(y, times), x_test=test_x, y_test=test_y)
        peak = train(RUNS / "redrawn-copies", data, "--draw-steps", 0, "--epochs", 1)["peak_gb"]
        peaks[str(len(copies))] = {"peak_gb": peak, "pixels_gb": copies.nbytes / 1e9}
    save("redrawing", "memory", peaks)


def figure() -> None:
    if not ((folder := RUNS / "redrawn-figure") / "run.json").exists():
        train(folder, source("malaria-cells"), "--seed", 3)
    *_, test_x, test_y, _ = images_of("malaria-cells")
    write_figure(tfcvae.load_run(folder), test_x[test_y == 0])


def main() -> None:
    RUNS.mkdir(exist_ok=True)
    every = [f"errors/{name}/{seed}" for name in SETS for seed in SEEDS]
    every += [*(f"edits/{name}" for name in SETS), "boxes", "mark", "cost", "memory"]
    cases = {each.__name__: each for each in (errors, edits, boxes, mark, cost, memory, figure)}
    for case in sys.argv[1:] or every:
        name, *arguments = case.split("/")
        cases[name](*arguments)


if __name__ == "__main__":
    main()
