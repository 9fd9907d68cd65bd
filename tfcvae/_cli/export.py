"""Write a run's SavedModel as the next version for TF Serving."""

import argparse
from pathlib import Path

from tfcvae._cli import flags
from tfcvae._cli.printing import print_json
from tfcvae._errors import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_run(parser)
    help = "the server's model base path"
    parser.add_argument("--to", type=Path, metavar="BASE", required=True, help=help)


def run(arguments: argparse.Namespace) -> None:
    from tfcvae._jobs.export import export
    from tfcvae._runs.run import load_run

    finished = load_run(arguments.run)
    path = export(finished, arguments.to)
    if arguments.json:
        print_json({"run": str(finished.folder), "path": str(path), "version": int(path.name)})
    else:
        print(printable(path))
