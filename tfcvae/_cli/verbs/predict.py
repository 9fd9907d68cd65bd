"""Write a run's answer for each input, as CSV."""

import argparse
import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tfcvae._cli import flags
from tfcvae._cli.printing import print_json
from tfcvae._errors import printable
from tfcvae._files import check_ending
from tfcvae._settings.checks import check_count

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_run(parser)
    help = "the CSV file; by default standard output"
    parser.add_argument("--out", type=Path, metavar="FILE", help=help)
    help = "add each row's N strongest reasons"
    parser.add_argument("--reasons", type=int, default=0, metavar="N", help=help)
    help = "only the N rows most worth labelling next, least sure first"
    parser.add_argument("--most-uncertain", type=int, metavar="N", help=help)
    flags.add_data(parser, new_run=False, required=True)


def run(arguments: argparse.Namespace) -> None:
    options, out = flags.data_options(arguments), arguments.out
    check_count("--reasons", arguments.reasons, least=0)
    if arguments.most_uncertain is not None:
        check_count("--most-uncertain", arguments.most_uncertain)
    from tfcvae._data import DataOptions, write_csv
    from tfcvae._jobs.load_run import load_run
    from tfcvae._jobs.predict import predictions
    from tfcvae._runs.run import refuse_to_overwrite

    finished, source, rows = load_run(arguments.run), arguments.data, 0
    if out:
        refuse_to_overwrite(finished, out, source, options.get("images"))
        check_ending(out, [".csv"])

    def tables(progress: Callable[[float], None] | None) -> Iterator["pd.DataFrame"]:
        nonlocal rows
        for table in predictions(
            finished,
            source,
            DataOptions.from_json(options),
            reasons=arguments.reasons,
            most_uncertain=arguments.most_uncertain,
            progress=progress,
        ):
            rows += len(table)
            yield table

    # Rows that scroll by on the terminal would run through the bar.
    with _bar(sys.stderr.isatty() and (out or arguments.json or not sys.stdout.isatty())) as bar:
        if out or not arguments.json:
            write_csv(tables(bar), out or sys.stdout)
            answers: dict[str, object] = {"out": str(out)}
        else:
            records = (json.loads(table.to_json(orient="records")) for table in tables(bar))
            answers = {"predictions": [record for batch in records for record in batch]}
    if arguments.json:
        print_json({"run": str(finished.folder), "data": source, "rows": rows, **answers})
    elif out:
        print(f"Wrote {rows:,} rows to {printable(out)}", file=sys.stderr)


@contextlib.contextmanager
def _bar(shown: bool) -> Iterator[Callable[[float], None] | None]:
    if not shown:
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("predicting", total=1)
        yield lambda share: bar.update(task, completed=share)
