"""Score two runs on the same rows, and show where they differ."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tfcvae._cli import flags
from tfcvae._cli.printing import (
    percent,
    print_json,
    spelled_interval,
    spelled_score,
    table,
    wrapped,
)
from tfcvae._cli.validation import print_warnings
from tfcvae._errors import printable
from tfcvae._report.comparison.wording import TITLES, spelled_difference, verdict
from tfcvae._spelling import spelled_amount

_MOST_SWAPS = 12
Result = Mapping[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="RUN", help="a run, such as the one in use")
    help = "its challenger; each difference is this run's score less the first's"
    parser.add_argument("second", type=Path, metavar="RUN", help=help)
    help = "an .html page with the curves overlaid, or a .csv of the rows that swap sides"
    parser.add_argument("--out", type=Path, metavar="FILE", help=help)
    flags.add_data(parser, new_run=False)


def run(arguments: argparse.Namespace) -> None:
    options, out = flags.data_options(arguments), arguments.out
    from tfcvae._jobs.compare import compare

    result = compare(arguments.first, arguments.second, arguments.data, out=out, **options)
    if arguments.json:
        print_json({**result, "out": out and str(out)})
    else:
        print(table([("First", result["first"]), ("Second", result["second"])], left=2))
        _print_scores(result)
        _print_swaps(result)
        hint = "--out FILE.html overlays their curves, and --out FILE.csv lists the rows that swap."
        print(f"\nWrote {printable(out)}" if out else f"\n{hint}")
    print_warnings(result["warnings"])


def _print_scores(result: Result) -> None:
    weighted = ", which count by their weights" * result["weighted"]
    head = (
        f"On the same {result['examples']:,} {result['scored_on']} of {result['data']}{weighted}."
    )
    if result.get("positive") is not None:
        head += f" The positive class is {result['positive']}."
    rows = [["Score", "first", "second", "difference", "95% interval", "better"]]
    for score in result["scores"]:
        name = score["name"]
        figures = (spelled_score(name, score[side]) for side in ("first", "second"))
        ends = " to ".join(spelled_difference(end, name) for end in score["interval"])
        difference = spelled_difference(score["difference"], name)
        rows.append([TITLES[name], *figures, difference, ends, score["better"] or ""])
    print(f"\n{wrapped(head)}\n\n{table(rows)}\n\n{wrapped(verdict(result['scores']))}")


def _print_swaps(result: Result) -> None:
    swaps, is_amount = result["swaps"], "classes" not in result
    sides = ""
    if is_amount:
        sides = f" of their mean, {spelled_amount(result['mean_amount'])} a unit of any exposure"
    if not swaps:
        print(f"\nNo row swaps sides{sides}.")
        return
    rows, share = (sum(each[key] for each in swaps) for key in ("rows", "share"))
    print(f"\n{rows:,} of the rows ({share:.1%}) swap sides{sides}.\n")
    has_two_sides = is_amount or result["positive"] is not None
    shown = [*swaps[:_MOST_SWAPS], *result["stays"] * has_two_sides]
    lines = [
        (each["first"], each["second"], f"{each['rows']:,}", *_outcome(each, result).values())
        for each in shown
    ]
    print(
        table([("First says", "second says", "rows", *_outcome(swaps[0], result)), *lines], left=2)
    )
    if more := len(swaps[_MOST_SWAPS:]):
        print(f"--json has {more:,} more.")


def _outcome(cell: Result, result: Result) -> dict[str, str]:
    """Say what became of the rows that have one pair of answers, under each column's title."""
    if "classes" not in result:
        means = {"first's mean": "mean_first", "second's": "mean_second", "observed": "mean_amount"}
        found = {title: spelled_amount(cell[key]) for title, key in means.items()}
        return {**found, "95% interval": spelled_interval("mean_amount", cell["interval"])}
    if result["positive"] is None:
        return {f"{side} is right": percent(cell[f"{side}_right"]) for side in ("first", "second")}
    return {
        f"rate of {result['positive']}": percent(cell["rate"]),
        "95% interval": spelled_interval("", cell["interval"]),
    }
