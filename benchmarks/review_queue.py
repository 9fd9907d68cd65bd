"""The review queue's size and speed, and whether its estimate holds on fresh rows.

python -m benchmarks.review_queue [CASE ...], where a case is one of `CASES`. It needs Debian's
chromium. Each run has default flags, and is trained only if `benchmarks/runs/` lacks it.
"""

import shutil
import statistics
import sys
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from playwright.sync_api import Page, sync_playwright

import tfcvae
from benchmarks.datasets import SMALL_NETWORK, TABLES, backbone, data_flags
from benchmarks.record import DATA, RUNS, measure, save, sized
from tfcvae._cli.main import main
from tfcvae._explain.review.held_out import FILE, write_held_out
from tfcvae._jobs.explain import Question, inquire
from tfcvae._jobs.explaining.output import write_output
from tfcvae._validate.intervals import share_of

CASES = [
    *(f"page/{name}" for name in ("credit-default", "malaria-cells", "coffee-leaves")),
    *(f"escapes/{name}" for name in ("telco-churn", "malaria-cells")),
]
ROWS, PHOTOS, REPEATS = sized((10_000, 1_000, 5), (100, 20, 1))
STOPS = (5, 15, 40)
# This times one choice, from its event until the browser has drawn the next frame.
TIMED = """async ([selector, value]) => {
  const control = document.querySelector(selector), start = performance.now();
  if (value === null) control.click();
  else Object.assign(control, { value }).dispatchEvent(new Event("input", { bubbles: true }));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""
LOADED = """() => new Promise(
  (done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())))
)"""
CHOICES = {
    "show_all": ("#show", "every"),
    "sort_by_id": ("#sort", "id"),
    "sort_by_novelty": ("#sort", "unusual"),
    "slide": ("#dial input", "40"),
    "open_one": (".opener", None),
}


def unpacked(name: str) -> Path:
    if not (RUNS / name).exists():
        with tarfile.open(DATA / f"{name}.tar.gz") as archive:
            archive.extractall(RUNS, filter="data")
    return RUNS / name


def trained(name: str) -> Path:
    if ((folder := RUNS / f"queue-{name}") / "run.json").exists():
        return folder
    if name == "coffee-leaves":
        leaves = unpacked(name)
        flags = ["--data", leaves / "labels.csv", "--images", leaves / "images"]
        flags += ["--label", "disease", "--encoder", backbone(), "--splits", "scorecard"]
    elif name == "malaria-cells":
        flags = ["--data", unpacked(name), *SMALL_NETWORK]
    else:
        flags = data_flags(name)
    measure("train.py", *flags, "--no-serving", "--out", folder, "--overwrite", "--json")
    return folder


def new_rows(name: str) -> list[Any]:
    """The flags of 10,000 rows or 1,000 photos. Leaves are mirrored, and enlarged to 2,048."""
    if name == "malaria-cells":
        return ["--data", unpacked(name) / "test"]
    if name == "credit-default":
        rows = pd.read_csv(TABLES / f"{name}.csv.gz").sample(ROWS, random_state=0)
        rows.assign(ID=rows.index + 1).to_csv(path := RUNS / "queue-rows.csv", index=False)
        return ["--data", path, "--id", "ID"]
    (folder := RUNS / "queue-leaves").mkdir(exist_ok=True)
    photos = sorted((unpacked(name) / "images").iterdir())
    for number in range(len([*folder.iterdir()]), PHOTOS):
        turn, at = divmod(number, len(photos))
        photo = (Image.Image.copy, ImageOps.mirror, ImageOps.flip)[turn](Image.open(photos[at]))
        photo.resize((2048, 1024)).save(folder / f"{number:04}.jpg", quality=90)
    return ["--data", folder]


@contextmanager
def new_tab() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1280, "height": 800})


def page(name: str) -> dict[str, Any]:
    """The browser's times are medians in milliseconds, each after a fresh load."""
    command = ["explain", trained(name), *new_rows(name), "--all"]
    out, started = RUNS / f"queue-{name}.html", time.process_time()
    if main([*map(str, command), "--out", str(out)]):
        raise SystemExit(f"failed: {command}")
    result = {"cpu_seconds_to_write": round(time.process_time() - started, 1)}
    times: dict[str, list[float]] = {key: [] for key in ("load", *CHOICES)}
    with new_tab() as tab:
        for _ in range(REPEATS):
            tab.goto(out.as_uri())
            times["load"].append(tab.evaluate(LOADED))
            for key, choice in CHOICES.items():
                times[key].append(tab.evaluate(TIMED, choice))
            tab.evaluate("localStorage.clear()")
        rows, drawn = (
            tab.evaluate(f"JSON.parse(document.getElementById('{each}').textContent)")
            for each in ("queued-rows", "drawn")
        )
    return result | {
        "rows": len(rows["ids"]),
        "explained": len(drawn["html"]),
        "advised": len(drawn["advised"]),
        "megabytes": round(out.stat().st_size / 1e6, 2),
        "milliseconds": {key: round(statistics.median(each)) for key, each in times.items()},
    }


def escapes(name: str) -> dict[str, Any]:
    """A copy of the run keeps a random half of its test rows. The other half is the queue.

    The estimate is read from the page, as is the list of queued rows. Their labels then tell which
    mistakes got through.
    """
    run = tfcvae.load_run(shutil.copytree(trained(name), RUNS / "queue-half", dirs_exist_ok=True))
    test = run.own_parts().test
    kept, fresh = map(test.take, np.array_split(np.random.default_rng(0).permutation(len(test)), 2))
    write_held_out(run.folder, run.predictor, run.schema, kept)
    run = replace(run, record={**run.record, "files": [*run.record["files"], FILE]})
    inquiry = inquire(run, replace(fresh, labels=None), Question(all=True))
    write_output(out := RUNS / "queue-half.html", inquiry, name, {}, dict)
    wrong, result = np.flatnonzero(run.predict(fresh)["prediction"] != fresh.labels), {}
    with new_tab() as tab:
        tab.goto(out.as_uri())
        for stop in STOPS:
            tab.fill("#dial input", str(stop))
            shown = tab.locator("#escapes").evaluate("e => ({...e.dataset})")
            tab.evaluate("dispatchEvent(new Event('beforeprint'))")  # It lists all on one page.
            queued = tab.evaluate("all('#items li').map((item) => +item.dataset.row)")
            found = share_of(~np.isin(wrong, queued))
            said, seen = [float(shown[key]) for key in ("low", "high")], found.interval()
            result[f"{stop}%"] = {
                "reviewed": round(len(queued) / len(fresh), 3),
                "estimate": np.round([float(shown["share"]), *said], 3).tolist(),
                "fresh": np.round([found.value, *seen], 3).tolist(),
                "intervals_overlap": bool(max(said[0], seen[0]) <= min(said[1], seen[1])),
            }
    shutil.rmtree(run.folder)
    return {"rows_a_half": len(fresh), "fresh_mistakes": len(wrong), **result}


if __name__ == "__main__":
    RUNS.mkdir(exist_ok=True)
    for case in sys.argv[1:] or CASES:
        which, name = case.split("/")
        save("review_queue", case, {"page": page, "escapes": escapes}[which](name))
