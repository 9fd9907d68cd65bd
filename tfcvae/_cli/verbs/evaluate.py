"""Score a run on its own test rows, or on other labelled rows."""

import argparse

from tfcvae._cli import flags
from tfcvae._cli.printing import print_json
from tfcvae._cli.targets import printer_of
from tfcvae._cli.validation import print_checks, print_warnings
from tfcvae._errors import printable
from tfcvae._settings.checks import check_count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_run(parser)
    help = "also estimate log p(x), by importance sampling with N codes a row"
    parser.add_argument("--likelihood-samples", type=int, default=0, metavar="N", help=help)
    help = "also score the rows of each value of these columns, which need not be inputs"
    parser.add_argument("--by", metavar="COLS", help=help)
    flags.add_data(parser, new_run=False)


def run(arguments: argparse.Namespace) -> None:
    samples, options = arguments.likelihood_samples, flags.data_options(arguments)
    check_count("--likelihood-samples", samples, least=0)
    from tfcvae._jobs.evaluate import evaluate
    from tfcvae._jobs.load_run import load_run

    finished = load_run(arguments.run)
    scores = evaluate(finished, arguments.data, likelihood_samples=samples, **options)
    data = arguments.data or finished.record["data"]["name"]
    if arguments.json:
        print_json({"run": str(finished.folder), "data": data, **scores})
    else:
        printer = printer_of(finished)
        print(f"{printable(finished.folder)} on {printable(data)}\n\n{printer.model(finished)}\n")
        printer.scores(scores, finished)
        print_checks(scores["checks"])
        printer.groups(scores)
    print_warnings(scores["warnings"])
