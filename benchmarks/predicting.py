"""Time `predict`: one row, a million rows, and reasons. Other flags go to `train`."""

import argparse
import hashlib
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.record import DATA, ROOT, RUNS, save, sized

FOLDER = RUNS / "predicting"
TRAINING_ROWS, NUMBERS, CATEGORIES = sized(10_000, 300), 15, 5
WORDS = np.array(["north", "south", "east", "west", "centre", "coast", "hills", "islands"])
# Read the input, and write the result again. The time of reading the result is left out.
PANDAS = """
import sys, time, pandas
start = time.perf_counter()
result = pandas.read_csv(sys.argv[2])
print(time.perf_counter() - start)
pandas.read_csv(sys.argv[1])
result.to_csv(sys.argv[3], index=False)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_gb: float
    printed: str

    def figures(self) -> dict[str, float]:
        return {key: round(value, 3) for key, value in vars(self).items() if key != "printed"}


def cost(*arguments: object, checkout: Path = ROOT) -> Cost:
    """Run Python on `arguments`, with the tfcvae of `checkout`."""
    start = time.perf_counter()
    command, variables = [sys.executable, *map(str, arguments)], {"PYTHONPATH": str(checkout)}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, cwd=checkout, env=os.environ | variables, text=True
    ) as child:
        assert child.stdout is not None
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {arguments}")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return Cost(seconds, cpu, usage.ru_maxrss * 1024 / 1e9, printed)


def trained(name: str, flags: list[object], checkout: Path = ROOT) -> Path:
    """A run is trained once for each set of flags."""
    folder = FOLDER / f"{name}-{hashlib.sha256(repr(flags).encode()).hexdigest()[:8]}"
    if not (folder / "run.json").exists():
        cost("-m", "tfcvae", "train", *flags, "--out", folder, "--overwrite", checkout=checkout)
    return folder


def predicting(run: Path, data: Path, *flags: object, checkout: Path = ROOT) -> Cost:
    paths = "--data", data, "--out", FOLDER / "answers.csv"
    return cost("-m", "tfcvae", "predict", run, *paths, *flags, checkout=checkout)


def table(rows: int) -> Path:
    """20 columns and a label. Written in parts, as a child's peak memory starts at its parent's."""
    path = FOLDER / f"table-{rows}.csv"
    if path.exists():
        return path
    random = np.random.default_rng(rows)
    names = [*(f"n{i}" for i in range(NUMBERS)), *(f"c{i}" for i in range(CATEGORIES)), "y"]
    with path.with_suffix(".partial").open("w") as stream:
        print(*names, sep=",", file=stream)
        for start in range(0, rows, 5_000):
            count = min(5_000, rows - start)
            numbers = random.normal(size=(count, NUMBERS)).round(4)
            words = WORDS[random.integers(len(WORDS), size=(count, CATEGORIES))]
            score = numbers[:, 0] + numbers[:, 1] * numbers[:, 2] + (words[:, 0] == "north")
            cells = np.column_stack([numbers.astype(str), words, np.where(score > 0, "yes", "no")])
            stream.writelines(",".join(row) + "\n" for row in cells.tolist())
    return path.with_suffix(".partial").rename(path)


def table_run(flags: list[object]) -> Path:
    return trained("table", ["--data", table(TRAINING_ROWS), "--label", "y", *flags])


def one_row(flags: list[object], repeats: int) -> dict[str, object]:
    text, image = FOLDER / "text.csv", FOLDER / "image.pgm"
    text.write_text("text\nHow do I top up my card from another account?\n")
    image.write_bytes(b"P5 8 8 255\n" + bytes(range(0, 256, 4)))
    news = ["--data", DATA / "newsgroups6", "--label", "label"]
    cases = {
        "table": (table_run(flags), table(1)),
        "text": (trained("text", [*news, *flags]), text),
        "image": (trained("image", ["--data", "digits", *flags]), image),
    }
    times: dict[str, list[float]] = {name: [] for name in ("pandas", *cases)}
    for _ in range(repeats):
        times["pandas"].append(cost("-c", "import pandas").seconds)
        for name, (run, data) in cases.items():
            times[name].append(predicting(run, data).seconds)
    seconds = {name: round(statistics.median(each), 3) for name, each in times.items()}
    ratios = {name: round(seconds[name] / seconds["pandas"], 2) for name in cases}
    return {"seconds": seconds, "times_pandas": ratios}


def many_rows(flags: list[object], rows: int) -> dict[str, object]:
    run = table_run(flags)
    tenth, whole = predicting(run, table(rows // 10)), predicting(run, table(rows))
    pandas = cost("-c", PANDAS, table(rows), FOLDER / "answers.csv", FOLDER / "again.csv")
    pandas_seconds = pandas.seconds - float(pandas.printed)
    return {
        "rows": rows,
        "all": whole.figures(),
        "a_tenth": tenth.figures(),
        "pandas_seconds": round(pandas_seconds, 2),
        "times_pandas": round(whole.seconds / pandas_seconds, 2),
        "times_the_memory_of_a_tenth": round(whole.peak_gb / tenth.peak_gb, 2),
    }


def reasons(flags: list[object], release: Path) -> dict[str, object]:
    """Each checkout trains a run of its own, and gives reasons for Adult's test rows."""
    train, test = (DATA / "tables" / f"adult-{part}.csv.gz" for part in ("train", "test"))
    costs = {}
    for name, checkout in {"release": release.resolve(), "now": ROOT}.items():
        run = trained(f"adult-{name}", ["--data", train, "--label", "income", *flags], checkout)
        costs[name] = predicting(run, test, "--reasons", 3, checkout=checkout)
    speedup = round(costs["release"].seconds / costs["now"].seconds, 1)
    return {**{name: each.figures() for name, each in costs.items()}, "times_as_fast": speedup}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("case", choices=("one-row", "many-rows", "reasons"))
    parser.add_argument("--rows", type=int, default=sized(1_000_000, 2_000), help="for many-rows")
    parser.add_argument("--repeats", type=int, default=sized(5, 1), help="for one-row")
    parser.add_argument("--release", type=Path, help="for reasons: a checkout of release 0.1")
    parser.add_argument("--epochs", type=int, default=3)
    arguments, extra = parser.parse_known_args()
    flags: list[object] = ["--epochs", arguments.epochs, *sized([], ["--no-serving"]), *extra]
    FOLDER.mkdir(parents=True, exist_ok=True)
    if arguments.case == "one-row":
        result = one_row(flags, arguments.repeats)
    elif arguments.case == "many-rows":
        result = many_rows(flags, arguments.rows)
    elif arguments.release:
        result = reasons(flags, arguments.release)
    else:
        parser.error("reasons needs --release")
    save("predicting", " ".join([arguments.case, *extra]), result)


if __name__ == "__main__":
    main()
