"""Search gamma, lam, the latent size, the learning rate and dropout, and keep the best run."""

import argparse
from typing import Any

from tfcvae._cli.printing import percent, print_json, table
from tfcvae._cli.process import keep_freed_memory
from tfcvae._cli.verbs import train
from tfcvae._settings.checks import check_count
from tfcvae._settings.training import TRIALS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = f"how many settings to try, the recipe's own first (default {TRIALS})"
    parser.add_argument("--trials", type=int, metavar="N", help=help)
    train.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    keep_freed_memory()
    if arguments.trials is not None:
        check_count("--trials", arguments.trials)
    request = train.request_of(arguments)
    from tfcvae._cli.progress import ProgressBar
    from tfcvae._jobs.tune import tune

    with ProgressBar("tune") as bar:
        finished = tune(request, arguments.trials, bar)
    trials = finished.record.get("trials", [])
    if arguments.json:
        print_json({**train.summary(finished), "trials": trials})
        return
    if trials:
        head = ["trial", *trials[0]["values"], "validation Brier", "validation error", "test error"]
        print(table([head, *map(_row, trials)]))
    train.print_summary(finished)


def _row(trial: dict[str, Any]) -> list[str]:
    name = f"{trial['trial']}{' defaults' * (trial['trial'] == 1)}{' best' * trial.get('best', 0)}"
    values = (f"{value:.4g}" for value in (*trial["values"].values(), trial["validation_brier"]))
    return [name, *values, percent(trial["validation_error"]), percent(trial.get("test_error"))]
