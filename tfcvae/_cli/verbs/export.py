"""Write a run for TF Serving, a database, an ONNX runtime or LiteRT."""

import argparse
import sys
from pathlib import Path

from tfcvae._cli import flags
from tfcvae._cli.printing import print_json
from tfcvae._errors import printable
from tfcvae._settings.fields import as_names

_FORMATS = ("savedmodel", "sql", "onnx", "litert")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_run(parser)
    help = "the server's model base path, which gets the next version; for other formats, the file"
    parser.add_argument("--to", type=Path, metavar="PATH", required=True, help=help)
    help = "sql and onnx are for a table's scorecards (default: %(default)s)"
    parser.add_argument("--format", choices=_FORMATS, default=_FORMATS[0], help=help)
    help = "columns that the SQL passes through, such as a key"
    parser.add_argument("--keep", type=as_names, default=(), metavar="COLS", help=help)
    help = "let the SQL give each row up to N reasons for the class that it predicts"
    parser.add_argument("--reasons", type=int, metavar="N", help=help)


def run(arguments: argparse.Namespace) -> None:
    from tfcvae._jobs.export import column_forms, export
    from tfcvae._jobs.load_run import load_run

    finished, form = load_run(arguments.run), arguments.format
    path = export(finished, arguments.to, form, keep=arguments.keep, reasons=arguments.reasons)
    columns = column_forms(finished, form)
    if arguments.json:
        version = int(path.name) if form == _FORMATS[0] else None
        written = {"path": str(path), "version": version, "format": form, "columns": columns}
        print_json({"run": str(finished.folder), **written})
    else:
        print(printable(path), flush=True)
        if columns:
            # Standard output holds the path alone, for scripts.
            lines = (f"  {printable(name)}: {wanted}" for name, wanted in columns.items())
            print("It reads these columns, in these forms:", *lines, sep="\n", file=sys.stderr)
