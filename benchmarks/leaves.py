"""coffee-leaves in folds, and what its masks say of a run's regions. No training sees a mask."""

import tarfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from sklearn.model_selection import StratifiedKFold

import tfcvae
from benchmarks.record import DATA, RUNS
from tfcvae._data import Rows
from tfcvae._jobs.load_run import ClassifierRun
from tfcvae._model.cards.comparison import sides_of, split_odds

HOME = RUNS / "coffee-leaves"
FOLDS, COVERED = 4, 3
HEALTHY = "healthy"
PATCH = np.array([16, 32])  # down and across, in a photo of 512×256


@cache
def table() -> pd.DataFrame:
    if not (HOME / "labels.csv").exists():
        with tarfile.open(DATA / "coffee-leaves.tar.gz") as archive:
            archive.extractall(RUNS, filter="data")
    return pd.read_csv(HOME / "labels.csv")


def fold(number: int, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    dealer = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    train, test = list(dealer.split(table(), table()["disease"]))[number]
    return table().iloc[train], table().iloc[test]


def flags_of(name: str, train: pd.DataFrame, test: pd.DataFrame | None = None) -> list[object]:
    flags: list[object] = ["--images", HOME / "images", "--label", "disease"]
    for flag, rows in (("--data", train), ("--test-data", test)):
        if rows is not None:
            rows.to_csv(path := HOME / f"{name}{flag}.csv", index=False)
            flags += [flag, path]
    return flags


def mask_of(file: str) -> np.ndarray:
    return np.asarray(Image.open(HOME / "masks" / f"{Path(file).stem}.png")) > 0


def leaf_of(image: np.ndarray) -> np.ndarray:
    """The leaves lie on white paper."""
    saturation = np.asarray(Image.fromarray(image).convert("HSV"))[..., 1]
    return ndimage.binary_fill_holes(ndimage.binary_opening(saturation > 80, iterations=2))


def pointing(run: ClassifierRun, test: Rows) -> pd.DataFrame:
    """For each diseased leaf that is called diseased: where its first region, or its peak, lies."""
    lines = []
    for why in tfcvae.explain(run, test, counterfactuals=False):
        if HEALTHY in (why.label, why.prediction):
            continue
        mask = mask_of(why.id)
        near = ndimage.maximum_filter(mask, 2 * PATCH + 1)
        leaf = leaf_of(np.asarray(Image.open(HOME / "images" / why.id)))
        line = {"chance": near.mean(), "chance_on_leaf": near[leaf].mean()}
        line |= {"chance_on_mask": mask.mean(), "near": False, "on_mask": False}
        if not run.schema.parts:
            peak = np.unravel_index(why.heat_map.argmax(), why.heat_map.shape)
            at = ((np.add(peak, 0.5) * mask.shape) // why.heat_map.shape).astype(int)
            line |= {"near": near[*at], "on_mask": mask[*at]}
        elif why.regions:
            left, top, right, bottom = why.regions[0].box
            at = (top + bottom) // 2, (left + right) // 2
            line |= {"near": near[at], "on_mask": mask[at]}
        lines.append(line)
    return pd.DataFrame(lines).astype(float)


def covering(run: ClassifierRun, test: Rows, random: np.random.Generator) -> pd.DataFrame:
    """The fall in the predicted class's log odds, under the first regions and under others."""
    lines = []
    for why in tfcvae.explain(run, test, counterfactuals=False):
        if not why.regions:
            continue
        image, leaf = why.input, leaf_of(why.input)
        scale = np.tile(np.divide(image.shape[1::-1], mask_of(why.id).shape[::-1]), 2)
        boxes = [np.round(scale * each.box).astype(int) for each in why.regions[:COVERED]]
        first = _filled(boxes, leaf.shape)
        others = _filled((_elsewhere(box, leaf, first, random) for box in boxes), leaf.shape)
        colour = np.median(image[leaf], axis=0).astype(np.uint8)
        tried = [image, *(np.where(mask[..., None], colour, image) for mask in (first, others))]
        x, label = run.schema.transform(np.stack(tried)), run.schema.class_index(why.prediction)
        before, *after = run.predictor.log_odds(x, label)[0]
        falls = {"first": before - after[0], "elsewhere": before - after[1]}
        areas = {"first_area": first.mean(), "elsewhere_area": others.mean()}
        lines.append({"diseased": why.prediction != HEALTHY, **falls, **areas})
    return pd.DataFrame(lines)


def _filled(boxes: Iterable[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for left, top, right, bottom in boxes:
        mask[max(top, 0) : bottom, max(left, 0) : right] = True
    return mask


def _elsewhere(
    box: np.ndarray, leaf: np.ndarray, taken: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The same box, centred at random on the leaf and clear of what is taken."""
    size = box[2:] - box[:2]
    free = leaf & ~ndimage.maximum_filter(taken, size[::-1])
    corner = random.choice(np.argwhere(free if free.any() else leaf))[::-1] - size // 2
    return np.r_[corner, corner + size]


def sums(run: ClassifierRun, test: Rows) -> dict[str, float]:
    """How far the points, listed and served, lie from the log odds at each split of a path."""
    import tensorflow as tf

    tree, answers = run.tree, run.predict(test)
    serve = tf.saved_model.load(run.folder / "serving" / "1").signatures["serving_bytes"]
    served = serve(tf.constant([(HOME / "images" / file).read_bytes() for file in test.ids]))
    listed = run.points(test).groupby(["id", "split"])["points"].sum()
    odds = split_odds(np.log(served["probabilities"].numpy().astype(float)), sides_of(tree))
    gaps = []
    for row, (file, leaf) in enumerate(zip(test.ids, answers["leaf"], strict=True)):
        splits = tree.path(leaf)[:-1]
        sums = {
            "listed": listed[file][splits].to_numpy(),
            "served": served["points"][row].numpy().sum(axis=1)[: len(splits)],
        }
        gaps.append({k: np.abs(v - odds[row, tree.dim[splits]]).max() for k, v in sums.items()})
    return pd.DataFrame(gaps).astype(float).max().to_dict()
