"""Points cards beside optbinning's and our own curves, and the inference of special codes.

`python -m benchmarks.points_cards [NAME ...]` runs and saves, where `codes` and `figure` are names.
optbinning gets the same limit of bins and the same rows. Its least bin and whether its trends are
monotone are chosen on the validation rows, and it is then fitted on those too, as our card is.
"""

import argparse
import itertools
import sqlite3
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.by_hand import score_by_hand
from benchmarks.datasets import TABLES, data_flags, run_folder, train
from benchmarks.record import FIGURES, is_installed, load, save, sized, spread
from benchmarks.scorecards import data_of
from tfcvae import load_data, load_run
from tfcvae._data import Rows
from tfcvae._data.rows import column_type
from tfcvae._data.schema.special_codes import infer_codes
from tfcvae._fitting.cards.columns import ColumnProblem, searched
from tfcvae._fitting.preparation import Prepared, prepare
from tfcvae._jobs.export import export

NAMES = ("credit-default", "telco-churn", "adult")
SEEDS = sized((3, 4, 5), (0,))
BINS, PLANTED = 6, (-8.0, -7.0, 9999.0)
_COLUMNS_DRAWN = 3


def is_positive(job: Prepared, rows: Rows) -> np.ndarray:
    return job.schema.encode_labels(rows.labels) == job.positive


def our_card(name: str, seed: int, job: Prepared) -> dict[str, Any]:
    folder, rows = run_folder(f"card-{name}", seed), job.partition.test
    flags = "--seed", seed, "--bins", BINS, "--scale", "600,50,20", "--no-serving"
    trained = train(folder, *data_flags(name), *flags, splits="auto")
    run, card = load_run(folder), pd.read_csv(folder / "card.csv")
    score, query = run.predict(rows)["score"], export(run, folder.with_suffix(".sql"), "sql")
    with closing(sqlite3.connect(":memory:")) as database:
        rows.inputs.to_sql("input", database, index=False)
        in_sql = pd.read_sql(query.read_text("utf-8"), database)["score"]
    return {
        "auc": trained["auc"],
        "columns": card["column"].nunique() - 1,
        "lines": len(card),
        "test_rows": len(rows),
        "by_hand_differs": int((score_by_hand(folder / "card.csv", rows.inputs) != score).sum()),
        "sql_differs": int((in_sql != score).sum()),
    }


def our_curves(job: Prepared) -> dict[str, float]:
    fitted, test = (
        searched(job, ColumnProblem.of(job, job.every, False), job.every),
        job.partition.test,
    )
    return {
        "auc": roc_auc_score(is_positive(job, test), fitted.probabilities(test)[:, job.positive])
    }


def optbinning_card(job: Prepared) -> dict[str, Any]:
    from optbinning import BinningProcess, Scorecard

    def cells(rows: Rows) -> pd.DataFrame:
        return rows.inputs.astype(dict.fromkeys(categories, object))

    def fitted(rows: Rows, least: float, trend: str | None) -> Any:

        process = BinningProcess(
            names,
            categorical_variables=categories,
            max_n_bins=BINS,
            min_prebin_size=least,
            binning_fit_params={
                name: {
                    "monotonic_trend": trend,
                    "special_codes": list(job.schema.codes.get(name, ())) or None,
                }
                for name in names
            },
        )
        card = Scorecard(process, LogisticRegression(max_iter=1000))
        as_observed = {"metric_special": "empirical", "metric_missing": "empirical"}
        return card.fit(cells(rows), is_positive(job, rows).astype(int), **as_observed)

    def auc(card: Any, rows: Rows) -> float:
        return roc_auc_score(is_positive(job, rows), card.predict_proba(cells(rows))[:, 1])

    parts, names = job.partition, list(job.every.inputs)
    categories = [name for name in names if column_type(job.every.inputs[name]) == "category"]
    ways = list(itertools.product((0.05, 0.002), ("auto", None)))
    way = max(ways, key=lambda each: auc(fitted(parts.train, *each), parts.validation))
    card = fitted(job.every, *way)
    return {
        "auc": auc(card, parts.test),
        "default_auc": auc(fitted(job.every, *ways[0]), parts.test),
        "lines": int((card.table("detailed")["Count"] > 0).sum()),
        "chosen": way,
    }


def special_codes() -> dict[str, Any]:
    """List what is inferred in the untouched tables, and plant codes in each of Adult's numbers."""
    inferred, tables = {}, {}
    for path in sorted(TABLES.iterdir()):
        tables[path.name] = load_data(path).train.inputs.select_dtypes("number")
        for name, cells in tables[path.name].items():
            if codes := infer_codes(cells.to_numpy(float, na_value=np.nan)):
                inferred[f"{path.name}: {name}"] = codes
    random, found = np.random.default_rng(SEEDS[0]), []
    for (_, cells), share in itertools.product(
        tables["adult-train.csv.gz"].items(), (0.01, 0.05, 0.2)
    ):
        plain = cells.to_numpy(float)
        drawn = (random.random(len(plain)) / share).astype(int)
        planted = np.where(drawn < len(PLANTED), np.take(PLANTED, drawn, mode="clip"), plain)
        found.append(set(infer_codes(planted)) == {*PLANTED, *infer_codes(plain)})
    return {"tables": len(tables), "inferred": inferred, "planted": len(found), "found": sum(found)}


def draw_figure() -> None:
    """Draw the README's picture: the first lines of credit-default's card, for the first seed."""
    card = pd.read_csv(run_folder("card-credit-default", SEEDS[0]) / "card.csv")
    terms = card["column"].unique()
    shown = card[card["column"].isin(terms[: 1 + _COLUMNS_DRAWN])]
    rows = [("column", "range", "points", "rows", "defaults")]
    for (_, line), is_repeat in zip(shown.iterrows(), shown["column"].duplicated(), strict=True):
        points = f"{line.points:{'+' if line.points and line.column != terms[0] else ''}d}".replace(
            "-", "−"
        )
        text = line.range.removesuffix(" | (missing)")
        rows.append(
            (
                "" if is_repeat else line.column,
                text,
                points,
                f"{line.share:.1%}",
                f"{line.rate:.0%}",
            )
        )
    rows.append((f"and {len(terms) - 1 - _COLUMNS_DRAWN} more columns", "", "", "", ""))
    figure = Figure((4.6, 0.24 * len(rows)))
    axes = figure.add_axes((0.02, 0, 0.96, 1), ylim=(len(rows) - 0.4, -0.6), frameon=False)
    axes.set(xticks=[], yticks=[], xlim=(0, 1))
    for down, row in enumerate(rows):
        if down and row[0]:
            axes.axhline(down - 0.55, color="0.8", lw=0.6)
        for place, (across, text) in enumerate(zip((0, 0.24, 0.68, 0.81, 1), row, strict=True)):
            side, weight = (
                "left" if place < 2 else "right",
                "bold" if place == 2 or not down else None,
            )
            axes.text(across, down, text, ha=side, va="center", fontsize=10, fontweight=weight)
    figure.savefig(FIGURES / "card.png", dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=(*NAMES, "codes", "figure"))
    names, has_peer = parser.parse_args().names, is_installed("optbinning")
    if "codes" in names:
        save("points_cards", "codes", special_codes())
    for name, seed in itertools.product([name for name in names if name in NAMES], SEEDS):
        job = prepare(data_of(name), {"seed": seed})
        save("points_cards", f"{name}/{seed}/card", our_card(name, seed, job))
        save("points_cards", f"{name}/{seed}/curves", our_curves(job))
        if has_peer:
            save("points_cards", f"{name}/{seed}/optbinning", optbinning_card(job))
    if "figure" in names:
        draw_figure()
    saved = load("points_cards")
    for name, model in itertools.product(NAMES, ("card", "curves", "optbinning")):
        if cases := [saved[key] for seed in SEEDS if (key := f"{name}/{seed}/{model}") in saved]:
            print(name, model, spread(case["auc"] for case in cases))


if __name__ == "__main__":
    main()
