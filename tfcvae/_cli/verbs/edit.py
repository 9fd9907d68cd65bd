"""Write a new run from an old one: set its cut-off, change its points, or word its reasons."""

import argparse
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tfcvae._cli import flags
from tfcvae._cli.printing import SCORES, percent, print_json, spelled_score, table, wrapped
from tfcvae._cli.targets import printer_of
from tfcvae._cli.validation import print_checks, print_warnings
from tfcvae._errors import printable
from tfcvae._report.unscored import has_no_test_by_choice, why_no_scores
from tfcvae._settings.edits import Changes

_MAIN = {"error": "error", "balanced_error": "balanced error"}
_MAIN |= {key: SCORES[key] for key in ("rmse", "mae", "deviance_explained", "coverage")}
_FIGURES = {"auc": "AUC", "log_loss": "log loss", "cost": "cost a row"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_run(parser)
    parser.add_argument("--out", type=Path, metavar="NEW", required=True, help="the new run folder")
    parser.add_argument("--overwrite", action="store_true", help="replace the run in --out")
    flags.add_serving(parser)
    group = parser.add_argument_group("changes")
    help = "of two classes, give the positive one where its probability is above P"
    group.add_argument("--threshold", type=float, metavar="P", help=help)
    help = "or choose P from what the two mistakes cost, as in 1,5"
    group.add_argument("--costs", type=costs, metavar="FALSE_POSITIVE,FALSE_NEGATIVE", help=help)
    help = "columns, pairs such as 'a x b', words or parts; the other terms are fitted again"
    group.add_argument("--drop-terms", action="append", default=[], metavar="TERMS", help=help)
    help = "the wording that reasons give for a term; repeat it for more"
    group.add_argument("--name", action="append", default=[], metavar="TERM=TEXT", help=help)
    help = "the reason that a column gives to rows of the positive class alone; repeat it for more"
    group.add_argument("--adverse", action="append", default=[], metavar="TERM=TEXT", help=help)
    help = "round the card to whole points, as train's does; curves are first fitted again in bins"
    group.add_argument("--scale", metavar="POINTS,ODDS,DOUBLING", help=help)
    help = "a changed copy of the run's card.csv, or of scorecard.csv if it has no bins"
    group.add_argument("--card", type=Path, metavar="FILE", help=help)
    data = flags.add_data(parser, new_run=False)
    data.description = "Labelled rows for the scores before and after; by default the test rows."


def costs(text: str) -> list[float]:
    return [float(cost) for cost in text.split(",")]


def run(arguments: argparse.Namespace) -> None:
    changes = Changes(
        threshold=arguments.threshold,
        costs=arguments.costs,
        drop_terms=",".join(arguments.drop_terms),
        names=arguments.name,
        adverse=arguments.adverse,
        scale=arguments.scale,
        card=arguments.card,
    )
    options = flags.data_options(arguments)
    from tfcvae._cli.verbs.train import summary, tell_of_real_rows
    from tfcvae._jobs.edit import edit
    from tfcvae._jobs.load_run import load_run

    old, wanted = load_run(arguments.run), {**asdict(changes), "overwrite": arguments.overwrite}
    new = edit(
        old, arguments.out, data=arguments.data, serving=arguments.serving, **wanted, **options
    )
    edits, result = new.record["edits"], summary(new)
    if arguments.json:
        # An edit that sets no cut-off names no positive class, so the run's own stands.
        print_json({**result, **edits[-1], "positive": result.get("positive"), "edits": edits})
    else:
        print(
            "\n".join(map(printable, edits[-1]["summary"])), printer_of(new).model(new), sep="\n\n"
        )
        if result.get("positive") is not None:
            print(f"\nThe positive class is {printable(result['positive'])}.")
        if edits[-1]["before"]:
            print(f"\n{_before_and_after(edits[-1], new.schema.classes)}")
        if not result["examples"] and has_no_test_by_choice(new.record):
            print(f"\n{wrapped(why_no_scores(new.record))}")
        print_checks(result["checks"])
        print(f"\nRun folder  {printable(new.folder)}")
    tell_of_real_rows(new)
    print_warnings(result["warnings"])


def _before_and_after(edit: Mapping[str, Any], classes: tuple[str, ...]) -> str:
    both = edit["before"], edit["after"]
    head = f"On {edit['scored_on']} ({both[0]['examples']:,})", "before", "after"
    rows: list[tuple[str, ...]] = [head]
    for key in filter(both[0].__contains__, _MAIN):
        rows.append((_MAIN[key], *(spelled_score(key, each[key]) for each in both)))
    if len(classes) == 2:
        for label, name in enumerate(classes):
            rows.append((f"recall of {name}", *(percent(each["recall"][label]) for each in both)))
    for key, name in _FIGURES.items():
        if both[0].get(key) is not None:
            rows.append((name, *(f"{each[key]:.4f}" for each in both)))
    return table(rows)
