"""Show why a run gives an input its answer, and what would change it."""

import argparse
from importlib import import_module
from pathlib import Path

from tfcvae._cli import flags
from tfcvae._errors import InputError
from tfcvae._settings.checks import check_count

# A run's kind, and the module whose `explain(run, arguments, data_options)` prints the answer.
_EXPLAINERS = {"cvae": "explain_rows", "amount": "explain_rows", "embedding": "explain_embedding"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_run(parser)
    which = parser.add_argument_group("which rows").add_mutually_exclusive_group()
    which.add_argument("--index", type=int, metavar="I", help="this row, counting from 0")
    which.add_argument(
        "--row-id", metavar="ID", help="the row with this id, as `predict` prints it"
    )
    which.add_argument("--predicted", metavar="CLASS", help="every row predicted as this class")
    which.add_argument("--all", action="store_true", help="every row")
    help = "the counterfactual's amount or class; by default a mistake's class, or the runner-up"
    parser.add_argument("--to", metavar="CLASS|AMOUNT", help=help)
    parser.add_argument("--fixed", metavar="COLS", help="columns that a counterfactual must keep")
    parser.add_argument("--up-only", metavar="COLS", help="numbers or dates that it may only raise")
    parser.add_argument("--down-only", metavar="COLS", help="those that it may only lower")
    help = "seek this many further counterfactuals, each with other columns"
    parser.add_argument("--alternatives", type=int, metavar="N", help=help)
    parser.add_argument("--reasons", type=int, metavar="N", help="how many reasons to give")
    help = (
        "also write the explanation as .html, .json or .csv, or for one image .png or .svg; "
        "the .html of many rows is a review queue"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help=help)
    flags.add_data(parser, new_run=False)


def run(arguments: argparse.Namespace) -> None:
    options = flags.data_options(arguments)
    for name, least in (("index", 0), ("reasons", 1), ("alternatives", 0)):
        if getattr(arguments, name) is not None:
            check_count(f"--{name}", getattr(arguments, name), least=least)
    if options and arguments.data is None:
        raise InputError("Flags that describe data need --data. To pick a row by id, use --row-id.")
    from tfcvae._jobs.load_run import load_run
    from tfcvae._runs.run import refuse_to_overwrite

    finished = load_run(arguments.run)
    if arguments.out:
        refuse_to_overwrite(finished, arguments.out, options.get("images"))
    explainer = import_module(f"tfcvae._cli.{_EXPLAINERS[finished.record['kind']]}")
    explainer.explain(finished, arguments, options)
