"""Whether the intervals cover the truth, and `drift` and the warnings speak only when they should.

Name the parts to run: intervals, paired, calibration, drift, shuffled, real. By default all run.
"""

import itertools
import logging
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import tfcvae
from benchmarks.datasets import TABLES, backbone, data_flags, train
from benchmarks.record import DATA, RUNS, SEED, save, sized
from tests.validate.simulated import amount_rivals, answers, rivals
from tfcvae._jobs.load_run import ClassifierRun
from tfcvae._validate import checks
from tfcvae._validate.amounts.paired import paired_amount_scores
from tfcvae._validate.groups import by_group
from tfcvae._validate.paired import PairedScore, paired_scores
from tfcvae._validate.scores import Outcomes

TEST_SETS, DRAWS, ROWS, POPULATION = sized((200, 100, 500, 2_000_000), (3, 2, 100, 5_000))
# Two columns have another distribution where their Kolmogorov-Smirnov distance is at least this.
UNLIKE = 0.25
SIMULATED: dict[str, tuple[int, dict[str, Any]]] = {
    "two classes": (1_000, {}),
    "few rows": (60, {}),
    "a rare class": (1_000, {"prior": 5.5}),
    "too sure": (300, {"classes": 5, "sharpness": 3}),
    "ten classes, few mistakes": (500, {"classes": 10, "signal": 40}),
    "groups of 20": (1_000, {"group_size": 20}),
}
RIVALS: dict[str, tuple[int, dict[str, Any]]] = {
    "two classes": (1_000, {}),
    "few rows": (60, {}),
    "nearly the same": (500, {"blur": 0.05}),
    "a rare class": (1_000, {"prior": 4.5}),
    "five classes": (300, {"classes": 5}),
    "groups of 20": (1_000, {"group_size": 20}),
    "weights of 1 and 10": (500, {"prior": 3, "kept": 0.1}),
}


def scorecard_run(name: str, *flags: str) -> ClassifierRun:
    if not ((folder := RUNS / f"validation-{name}{''.join(flags)}") / "run.json").exists():
        train(folder, *data_flags(name), *flags, "--no-serving", "--seed", SEED, splits="scorecard")
    return tfcvae.load_run(folder)


def _scores(outcomes: Outcomes) -> dict[str, Any]:
    """The headline scores, and the rates that `--by` gives of a group."""
    scores = outcomes.scores()
    if outcomes.probabilities.shape[1] > 2:
        return scores
    (group,) = by_group(outcomes, "", np.full(len(outcomes), "all", object), positive=1)
    return {**group, **scores, "intervals": {**group["intervals"], **scores["intervals"]}}


def coverage(case: str, population: Outcomes, draw: Callable[[int], Outcomes]) -> None:
    truth = _scores(population)
    found = [_scores(draw(SEED + 1 + number))["intervals"] for number in range(TEST_SETS)]
    _save_coverage(f"intervals, {case}", {name: truth[name] for name in truth["intervals"]}, found)


def _save_coverage(case: str, truths: dict[str, float], found: list[dict[str, Any]]) -> None:
    result = {}
    for name, truth in truths.items():
        low, high = np.transpose([each[name] for each in found if name in each])
        covered = np.mean((low <= truth) & (truth <= high))
        figures = {"truth": truth, "covered": covered, "width": np.mean(high - low)}
        result[name] = {key: round(float(value), 4) for key, value in figures.items()}
    save("validation", case, {**result, "seed": SEED, "test_sets": TEST_SETS})


def intervals() -> None:
    for case, (rows, model) in SIMULATED.items():
        population = answers(POPULATION, SEED, **model)
        coverage(f"{case}, {rows} rows", population, partial(answers, rows, **model))
    for name in ("adult", "credit-default"):  # Their test rows stand for the population.
        real = _test_outcomes(scorecard_run(name))
        coverage(f"{name}, {ROWS} rows", real, partial(_resampled, real))


def paired() -> None:
    """Measure how often `compare`'s intervals cover the true difference between two models."""

    def cover(
        case: str,
        population: Sequence[Any],
        draw: Callable[[int], Sequence[Any]],
        scores: Callable[..., list[PairedScore]] = paired_scores,
    ) -> None:
        drawn = (scores(*draw(SEED + 1 + number)) for number in range(TEST_SETS))
        found = [{score.name: score.interval for score in each} for each in drawn]
        truths = {score.name: score.difference for score in scores(*population)}
        _save_coverage(f"paired, {case}", truths, found)

    for case, (rows, model) in RIVALS.items():
        population = rivals(POPULATION, SEED, **{**model, "kept": 1})
        cover(f"{case}, {rows} rows", population, partial(rivals, rows, **model))
    for loss in ("squared", "poisson"):
        population = amount_rivals(POPULATION, SEED, loss=loss)
        draw = partial(amount_rivals, ROWS, loss=loss)
        cover(f"{loss} amount, {ROWS} rows", population, draw, paired_amount_scores)
    runs = scorecard_run("credit-default"), scorecard_run("credit-default", "--scale=600,50,20")
    real = [_test_outcomes(run) for run in runs]
    case = f"credit-default's curves and points card, {ROWS} rows"
    cover(case, real, lambda seed: [_resampled(each, seed) for each in real])


def _test_outcomes(run: ClassifierRun) -> Outcomes:
    test = run.own_parts().test
    decided = run.predictor.decide(run.schema.transform(test.inputs))
    return Outcomes(decided.probabilities, decided.labels, run.schema.encode_labels(test.labels))


def calibration() -> None:
    """Judge telco-churn's test rows without half of their `No` rows, and undisturbed."""
    run, random = scorecard_run("telco-churn"), np.random.default_rng(SEED)
    test, classes = _test_outcomes(run), run.schema.classes
    stayed = np.flatnonzero(test.labels == classes.index("No"))

    def thinned() -> Outcomes:
        dropped = random.choice(stayed, len(stayed) // 2, replace=False)
        return test.take(np.setdiff1d(np.arange(len(test)), dropped))

    draws: dict[str, Callable[[], Outcomes]] = {
        "half_of_no_dropped": thinned,
        "resampled": lambda: test.take(random.integers(len(test), size=len(test))),
        "half_of_all_dropped": lambda: test.take(random.permutation(len(test))[: len(test) // 2]),
    }
    result: dict[str, Any] = {"draws": DRAWS, "seed": SEED, "test_rows": len(test)}
    for name, draw in draws.items():
        samples = [draw() for _ in range(DRAWS)]
        found = pd.DataFrame([each.point_scores() for each in samples])
        result[name] = {
            "verdicts": Counter(checks.calibration(each, classes).verdict for each in samples),
            **found[["mean_probability", "base_rate", "calibration_error"]].mean().round(4),
        }
    save("validation", "calibration, telco-churn", result)


def _resampled(population: Outcomes, seed: int) -> Outcomes:
    return population.take(np.random.default_rng(seed).integers(len(population), size=ROWS))


def drift() -> None:
    for name in ("credit-default", "adult", "telco-churn"):
        _drift(name, scorecard_run(name))


def _drift(name: str, run: ClassifierRun) -> None:
    test, random = run.own_parts().test.inputs, np.random.default_rng(SEED)

    def verdicts(change: Callable[[pd.DataFrame], pd.DataFrame]) -> dict[str, str]:
        found = tfcvae.drift(run, change(test.sample(ROWS, random_state=random)))
        of_columns = {each["column"]: each["verdict"] for each in found["columns"]}
        return {**of_columns, "(score)": found["score"]["verdict"]}

    def missed(changes: dict[tuple[str, ...], Callable[..., pd.DataFrame]]) -> dict[str, object]:
        """Each change must get its columns called shifted, and no other."""
        misses, bystanders = {}, 0
        for columns, change in changes.items():
            found = verdicts(change)
            shifted = {column for column in test if found[column] == "shifted"}
            bystanders += len(shifted - set(columns))
            if set(columns) - shifted:
                misses[" and ".join(columns)] = [found[column] for column in columns]
        return {"tried": len(changes), "missed": misses, "others_called_shifted": bystanders}

    def set_to(**values: Callable[[pd.DataFrame], object]) -> Callable[..., pd.DataFrame]:
        return lambda frame: frame.assign(**{key: make(frame) for key, make in values.items()})

    calm = [verdicts(lambda frame: frame) for _ in range(DRAWS)]
    numbers = list(test.select_dtypes("number"))
    pairs = itertools.combinations(numbers, 2)
    unlike = [p for p in pairs if stats.ks_2samp(*(test[c].dropna() for c in p))[0] >= UNLIKE]
    result = {
        "draws": DRAWS,
        "rows": ROWS,
        "seed": SEED,
        "draws_with_nothing_shifted": sum("shifted" not in each.values() for each in calm),
        "draws_with_all_stable": sum(set(each.values()) == {"stable"} for each in calm),
        "divided": missed({(c,): set_to(**{c: lambda f, c=c: f[c] / 1_000}) for c in numbers}),
        "emptied": missed({(c,): set_to(**{c: lambda f: None}) for c in test}),
        "swapped": missed(
            {(a, b): partial(pd.DataFrame.rename, columns={a: b, b: a}) for a, b in unlike}
        ),
    }
    save("validation", f"drift, {name}", result)


def _told(case: str, *flags: object) -> None:
    flags += ("--seed", SEED, *sized((), ("--no-serving",)))
    found = train(RUNS / "validation-told", *flags, splits="auto")
    result = {
        "warnings": [each["code"] for each in found["warnings"]],
        "checks": {each["name"]: each["verdict"] for each in found["checks"]},
        **{key: found[key] for key in ("error", "examples", "cpu_seconds")},
    }
    save("validation", case, {**result, "seed": SEED})


def _leaves() -> Path:
    if not (folder := RUNS / "coffee-leaves").exists():
        shutil.unpack_archive(DATA / "coffee-leaves.tar.gz", RUNS, filter="data")
    return folder


def shuffled() -> None:
    leaves = _leaves()
    for name, path, label, flags in (
        ("telco-churn", TABLES / "telco-churn.csv.gz", "Churn", ()),
        ("newsgroups6", DATA / "newsgroups6" / "train.csv.gz", "label", ()),
        (
            "coffee-leaves",
            leaves / "labels.csv",
            "disease",
            ("--images", leaves / "images", "--encoder", backbone()),
        ),
    ):
        frame = pd.read_csv(path)
        frame[label] = np.random.default_rng(SEED).permutation(frame[label])
        frame.to_csv(table := RUNS / "validation-shuffled.csv", index=False)
        _told(f"shuffled, {name}", "--data", table, "--label", label, *flags)


def real() -> None:
    leaves = _leaves()
    photos = "--data", leaves / "labels.csv", "--label", "disease", "--images", leaves / "images"
    _told("real, coffee-leaves", *photos, "--encoder", backbone())
    for name in ("adult", "mnist"):
        _told(f"real, {name}", *data_flags(name))


if __name__ == "__main__":
    logging.getLogger("tfcvae").setLevel(logging.ERROR)
    RUNS.mkdir(exist_ok=True)
    parts = {
        part.__name__: part for part in (intervals, paired, calibration, drift, shuffled, real)
    }
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
