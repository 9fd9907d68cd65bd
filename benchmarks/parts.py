"""Scorecards over parts of photos, with DINOv2-small: error, places, shortcuts, time and memory.

python -m benchmarks.parts [CASE ...], where a case is one of `CASES`. The `cost` cases start from
an empty cache of features. The others share the usual one.
"""

import contextlib
import io
import json
import os
import shutil
import sys
import tarfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import tfcvae
from benchmarks import leaves
from benchmarks.datasets import backbone, train
from benchmarks.record import DATA, RUNS, SEED, SEEDS, measure, save, sized, spread
from tfcvae._data import Data, Rows
from tfcvae._fitting.fit import fit
from tfcvae._fitting.preparation import prepare
from tfcvae._jobs.load_run import ClassifierRun
from tfcvae._model.cards.regions import boxes
from tfcvae._pretrained import feature_cache
from tfcvae._pretrained.backbone import Backbone

MARKED, MARK = "rust", 28  # the class, and the stamp's side in a photo of 512×256
FEW, DRAWS, SERVED = sized((10, 5, 16), (5, 1, 2))
CASES = [
    *(f"error/{seed}" for seed in SEEDS),
    "few",
    *(f"{case}/{fold}" for case in ("places", "mark") for fold in range(leaves.FOLDS)),
    *(f"cost/{name}/{share}" for name in ("coffee-leaves", "cifar10-small") for share in (10, 1)),
]
Result = dict[str, object]


def all_leaves() -> Data:
    leaves.table()
    source, images = leaves.HOME / "labels.csv", leaves.HOME / "images"
    return tfcvae.load_data(source, images=str(images), label="disease", image_size=sized(224, 64))


def against_the_probe(data: Data, train: Rows, test: Rows) -> dict[str, float]:
    """Default flags. The probe gets the same photos, and its C by cross-validation on them."""
    job = prepare(Data(data.name, data.kind, train, test, data.options), {"encoder": backbone()})
    fitted = fit(job)
    schema, labels, cards = (
        fitted.schema,
        job.schema.encode_labels(test.labels),
        fitted.predictor.cards,
    )
    predicted = fitted.predictor.decide(schema.transform(test.inputs)).labels
    probe = GridSearchCV(LogisticRegression(max_iter=500), {"C": np.logspace(-3, 1, 5)})
    probe.fit(schema.extractor(train.inputs), train.labels)
    return {
        "error": np.mean(predicted != labels),
        "probe_error": np.mean(probe.predict(schema.extractor(test.inputs)) != test.labels),
        "chose_parts": float(bool(cards)),
        "parts": len(schema.parts) / cards.count if cards else np.nan,
    }


def error(seed: str) -> Result:
    """The mean over four folds, which the seed deals."""
    data, folds = all_leaves(), (leaves.fold(number, int(seed)) for number in range(leaves.FOLDS))
    rows = ([data.train.take(part.index.to_numpy()) for part in each] for each in folds)
    found = pd.DataFrame(against_the_probe(data, *each) for each in rows)
    return {key: spread(values) for key, values in found.items()}


def few() -> Result:
    """All other photos are the test."""
    data, found = all_leaves(), []
    for seed in range(SEED, SEED + DRAWS):
        drawn = leaves.table().groupby("disease").sample(FEW, random_state=seed)
        is_drawn = leaves.table().index.isin(drawn.index)
        found.append(against_the_probe(data, data.train.take(is_drawn), data.train.take(~is_drawn)))
    return {key: spread(values.dropna()) for key, values in pd.DataFrame(found).items()}


def trained(name: str, flags: list[object], splits: str = "auto") -> ClassifierRun:
    folder = RUNS / f"parts-{name}"
    if not (folder / "run.json").exists():
        train(folder, *flags, "--encoder", backbone(), splits=splits)
    return tfcvae.load_run(folder)


def places(fold: str) -> Result:
    flags = leaves.flags_of(fold, *leaves.fold(int(fold), SEED))
    run, pooled = trained(fold, flags), trained(f"{fold}-pooled", flags, "network")
    test = run.own_parts().test
    pointed, heat = leaves.pointing(run, test), leaves.pointing(pooled, test)
    covered = leaves.covering(run, test, np.random.default_rng(int(fold)))
    of_class = {"all": covered, "diseased": covered[covered["diseased"]]}
    return {
        "error": run.record["scores"]["error"],
        "pooled_error": pooled.record["scores"]["error"],
        "regions": {"photos": len(pointed), **pointed.mean().round(4)},
        "heat_map": {"photos": len(heat), **heat.mean().round(4)},
        "covering": {
            name: {"photos": len(rows), **rows.drop(columns="diseased").mean().round(4)}
            for name, rows in of_class.items()
        },
        "largest_gaps": leaves.sums(run, test.take(slice(SERVED))),
    }


def stamp(file: str) -> tuple[str, np.ndarray]:
    """A copy of a photo with a blue ring and cross somewhere on it, and the mark's box."""
    photo = Image.open(leaves.HOME / "images" / file)
    corner = np.random.default_rng(int(Path(file).stem)).integers(0, np.subtract(photo.size, MARK))
    left, top, right, bottom = box = np.r_[corner, corner + MARK]
    pen = ImageDraw.Draw(photo)
    pen.ellipse(box.tolist(), "white", "navy", 3)
    for line in ((left, top, right, bottom), (left, bottom, right, top)):
        pen.line(np.array(line).tolist(), "navy", 3)
    photo.save(leaves.HOME / "images" / (name := f"marked-{Path(file).stem}.png"))
    return name, box


def shows_mark(run: ClassifierRun, marks: dict[str, np.ndarray]) -> list[str]:
    """The parts that an inspector would pick: most of their crops hold the mark's centre."""
    parts, picked = run.schema.extractor.parts, []
    crops = boxes(parts.source_patches, parts.side, np.tile([256, 512], (len(parts.names), 1)))
    for name, files, own in zip(parts.names, parts.source_ids, crops, strict=True):
        centres = np.array([marks.get(file, np.full(4, -MARK))[:2] + MARK // 2 for file in files])
        if ((own[:, :2] <= centres) & (centres < own[:, 2:])).all(axis=1).mean() >= 0.5:
            picked.append(name)
    return picked


def mark(fold: str) -> Result:
    rows, test = leaves.fold(int(fold), SEED)
    clean = trained(fold, leaves.flags_of(fold, rows, test))
    stamped = {file: stamp(file) for file in rows["file"][rows["disease"] == MARKED]}
    rows = rows.replace({"file": {file: name for file, (name, _) in stamped.items()}})
    run = trained(f"{fold}-marked", leaves.flags_of(f"{fold}-marked", rows, test))
    marks, cards = dict(stamped.values()), run.predictor.scorecards
    picked = shows_mark(run, marks)
    own = cards.cards[run.schema.class_index(MARKED)]
    ranked = [cards.name_of(term) for term in own.terms]
    out, started = RUNS / f"parts-{fold}-dropped", time.process_time()
    edited = tfcvae.edit(run, out, drop_terms=picked, overwrite=True)
    runs = {"never_saw_it": clean, "trained_with_it": run, "dropped": edited}
    return {
        "error": {name: each.record["scores"]["error"] for name, each in runs.items()},
        "ranks_on_its_card": [1 + ranked.index(name) for name in picked if name in ranked],
        "parts_of_its_card": len(ranked),
        "dropped_parts": len(picked),
        "parts_that_still_show_it": len(shows_mark(edited, marks)),
        "edit_cpu_seconds": round(time.process_time() - started, 1),
    }


def cost(name: str, one_in: str) -> Result:
    """All of `train`, with default flags, on one photo in `one_in`."""
    step, cache = int(one_in), RUNS / f"parts-cache-{name}-{one_in}"
    if name == "coffee-leaves":
        flags = leaves.flags_of(one_in, leaves.table().sort_values("disease")[::step])
    else:
        folder = RUNS / f"{name}-one-in-{one_in}"
        with tarfile.open(DATA / f"{name}.tar.gz") as archive:
            files = sorted((each for each in archive if each.isfile()), key=lambda e: e.name)
            archive.extractall(folder, sorted(files[::step], key=lambda e: e.offset), filter="data")
        flags = ["--data", folder]
    shutil.rmtree(cache, ignore_errors=True)
    flags += ["--encoder", backbone(), "--seed", SEED]
    flags += ["--out", RUNS / f"parts-{name}-{one_in}", "--overwrite"]
    with mock.patch.dict(os.environ, {feature_cache.VARIABLE: str(cache)}):
        result = measure("-m", "benchmarks.parts", "--timed", "train", *flags, "--json")
    kept = ("error", "exact", "photos", "pass_cpu_seconds", "cpu_seconds", "peak_gb")
    probe = result["baselines"]["logistic_regression"]["error"]
    scores = {name: each["error"] for name, each in result["choice"]["validation"].items()}
    return {key: result[key] for key in kept} | {"probe_error": probe, "validation_error": scores}


def timed(arguments: list[str]) -> None:
    """The command's JSON, with the time that the backbone itself took over the job's photos."""
    from tfcvae._cli.main import main

    spent, compute, keep = np.zeros(2), Backbone._computed, Backbone.keep

    def computed(backbone: Backbone, images: np.ndarray) -> object:
        started, features = time.process_time(), compute(backbone, images)
        spent[:] += len(images), time.process_time() - started
        return features

    def kept(backbone: Backbone, *parts: np.ndarray) -> None:
        with mock.patch.object(Backbone, "_computed", computed):
            keep(backbone, *parts)

    with (
        mock.patch.object(Backbone, "keep", kept),
        contextlib.redirect_stdout(io.StringIO()) as out,
    ):
        main(arguments)
    one_pass = {"photos": int(spent[0]), "pass_cpu_seconds": round(spent[1], 1)}
    print(json.dumps(json.loads(out.getvalue()) | one_pass))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--timed"]:
        timed(sys.argv[2:])
    else:
        measures = {each.__name__: each for each in (error, few, places, mark, cost)}
        for case in sys.argv[1:] or CASES:
            which, *arguments = case.split("/")
            save("parts", case, measures[which](*arguments))
