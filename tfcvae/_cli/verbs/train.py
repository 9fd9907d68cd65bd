"""Train a model of a class or an amount, and write its run folder."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from tfcvae._cli import flags
from tfcvae._cli.printing import print_json, wrapped
from tfcvae._cli.process import keep_freed_memory
from tfcvae._cli.targets import printer_of
from tfcvae._cli.validation import print_checks, print_folds, print_warnings
from tfcvae._errors import notice, printable
from tfcvae._settings.checks import check_count
from tfcvae._settings.workers import STRATEGIES, is_chief
from tfcvae._validate.check import checks_of

if TYPE_CHECKING:
    from tfcvae._jobs.train import Request
    from tfcvae._runs.stored_classifier import StoredClassifier

_RESULTS = {
    "SavedModel": "serving/1",
    "Scorecard": "scorecard.csv",
    "Points card": "card.csv",
    "Report": "report.html",
}
_WITH_REAL_ROWS = ("report.html", "texts.npz", "photos.npz", "images.npz")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_output_folder(parser)
    flags.add_serving(parser)
    parser.add_argument("--resume", action="store_true", help="continue the stopped run in --out")
    help = "use one device, all of this machine's GPUs, or the machines in TF_CONFIG"
    parser.add_argument("--strategy", choices=STRATEGIES, default=STRATEGIES[0], help=help)
    help = "more training rows, of which no label is used"
    data = flags.add_data(parser, new_run=True)
    data.add_argument("--unlabelled", metavar="SRC", help=help)
    help = "also cross-validate, by training K more models; with --time, each on earlier rows"
    data.add_argument("--folds", type=int, metavar="K", help=help)
    flags.add_settings(parser)


def request_of(arguments: argparse.Namespace) -> "Request":
    chosen, options = flags.chosen_settings(arguments), flags.data_options(arguments)
    if arguments.folds is not None:
        check_count("--folds", arguments.folds, least=2)
    from tfcvae._data import DataOptions
    from tfcvae._jobs.train import Request
    from tfcvae._runs.origin import Origin

    return Request(
        origin=Origin(
            arguments.data, arguments.test_data, DataOptions(**options), arguments.unlabelled
        ),
        chosen=chosen,
        out=arguments.out,
        resume=arguments.resume,
        overwrite=arguments.overwrite,
        strategy=arguments.strategy,
        folds=arguments.folds,
        serving=arguments.serving,
    )


def run(arguments: argparse.Namespace) -> None:
    keep_freed_memory()
    request = request_of(arguments)
    from tfcvae._cli.progress import ProgressBar
    from tfcvae._jobs.train import Observer, assist, train

    if not is_chief(request.strategy):
        assist(request, Observer())
        return
    with ProgressBar() as bar:
        finished = train(request, bar)
    if arguments.json:
        print_json(summary(finished))
        tell_of_real_rows(finished)
        print_warnings(finished.record.get("warnings", []))
    else:
        print_summary(finished)


def summary(finished: "StoredClassifier") -> dict[str, Any]:
    record = finished.record
    return {
        "run": str(finished.folder),
        "data": record["data"]["name"],
        **printer_of(finished).own_keys(finished),
        **record["scores"],
        **{key: record[key] for key in ("baselines", "seconds")},
        "choice": record.get("choice", {}),
        "checks": checks_of(record),
        **{key: record.get(key, []) for key in ("warnings", "folds")},
        "cross_validation": record.get("cross_validation"),
    }


def print_summary(finished: "StoredClassifier") -> None:
    result = summary(finished)
    printer = printer_of(finished)
    print(f"\n{printer.model(finished)}\n")
    printer.scores(result, finished)
    if why := result["choice"].get("why"):
        print(f"\n{wrapped(why)}")
    print_folds(result["folds"], result["cross_validation"])
    print_checks(result["checks"])
    folder = finished.folder
    print(f"\nRun folder  {printable(folder)}")
    for title, name in _RESULTS.items():
        if (folder / name).exists():
            print(f"{title:12}{printable(folder / name)}")
    tell_of_real_rows(finished)
    print_warnings(result["warnings"])


def tell_of_real_rows(finished: "StoredClassifier") -> None:
    if names := [name for name in _WITH_REAL_ROWS if (finished.folder / name).exists()]:
        sys.stdout.flush()
        notice(
            f"Real rows of your data are in {' and '.join(names)}, so share the run as you would "
            "share them. `tfcvae report RUN --no-rows` writes the page without any."
        )
