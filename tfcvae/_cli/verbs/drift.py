"""Compare new rows with those that a run was trained on. No labels are needed."""

import argparse
from collections import Counter
from collections.abc import Mapping
from typing import Any

from tfcvae._cli import flags
from tfcvae._cli.printing import print_json, table, wrapped
from tfcvae._errors import printable
from tfcvae._spelling import spelled_amount, spelled_points

_MOST_SHOWN, _MOST_MOVERS, _WIDEST_BIN = 40, 5, 36
_SLIGHT_EFFECT, _FEW_CHANGED = 0.005, 0.02


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_run(parser)
    flags.add_data(parser, new_run=False, required=True)


def run(arguments: argparse.Namespace) -> None:
    options = flags.data_options(arguments)
    from tfcvae._jobs.drift import drift
    from tfcvae._jobs.load_run import load_run

    finished = load_run(arguments.run)
    found = drift(finished, arguments.data, **options)
    if arguments.json:
        print_json({"run": str(finished.folder), "data": arguments.data, **found})
    else:
        print(f"{printable(arguments.data)} against the training of {printable(finished.folder)}\n")
        print_drift(found)


def print_drift(found: Mapping[str, Any]) -> None:
    score, columns = found["score"], found["columns"]
    spell = spelled_amount if score["class"] is None else "{:.1%}".format
    print(
        wrapped(
            f"On {found['examples']:,} rows, the score is {_called(score['verdict'])}: its PSI is "
            f"{score['psi']:.3f}. The {printable(_followed(score))} was "
            f"{spell(score['training'])}, and is {spell(score['new'])}."
        )
    )
    if columns:
        head = "column", "verdict", "largest change", "PSI", "chance limit"
        print("\n" + table([head, *map(_line, columns[:_MOST_SHOWN])], left=3))
        verdicts = Counter(column["verdict"] for column in columns)
        counts = ", ".join(f"{verdicts[v]:,} {_called(v)}" for v in ("shifted", "watch", "stable"))
        more = f" --json has all {len(columns):,}." * (len(columns) > _MOST_SHOWN)
        print(f"\nColumns: {counts}.{more}")
    print("A PSI from 0.10 is to watch, and from 0.25 shifted, once it passes the limit of chance.")
    _print_movers(columns, score)


def _followed(score: Mapping[str, Any]) -> str:
    """An amount has no class, and its prediction is followed for one unit of any exposure."""
    return "mean prediction" if score["class"] is None else f"mean probability of {score['class']}"


def _called(verdict: str) -> str:
    return "to watch" if verdict == "watch" else verdict


def _line(column: Mapping[str, Any]) -> tuple[str, ...]:
    most = max(column["bins"], key=lambda each: abs(each["new"] - each["training"]))
    value = most["value"][: _WIDEST_BIN - 1] + "…" * (len(most["value"]) >= _WIDEST_BIN)
    change = f"{value}: {most['training']:.0%} of rows, now {most['new']:.0%}"
    figures = f"{column['psi']:.3f}", f"{column['by_chance']:.3f}"
    return column["column"], column["verdict"], change, *figures


def _print_movers(columns: list[Mapping[str, Any]], score: Mapping[str, Any]) -> None:
    """Print only columns that moved beyond chance, since noise moves the score too."""
    is_amount = score["class"] is None
    slight = _SLIGHT_EFFECT * (abs(score["training"]) if is_amount else 1)
    movers = [
        each
        for each in columns
        if each["effect"] is not None
        and each["psi"] > each["by_chance"]
        and (abs(each["effect"]) >= slight or (each["changed"] or 0) >= _FEW_CHANGED)
    ]
    if not movers:
        return
    rows = [["What moved the score", _followed(score), *["predictions changed"] * (not is_amount)]]
    for each in sorted(movers, key=lambda each: -abs(each["effect"]))[:_MOST_MOVERS]:
        if is_amount:
            rows.append([each["column"], spelled_points(each["effect"], multiplies=False)])
        else:
            effect = f"{100 * each['effect']:+.1f} points"
            rows.append([each["column"], effect, f"{each['changed']:.1%}"])
    print("\n" + table(rows))
