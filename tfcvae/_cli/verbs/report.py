"""Write one offline HTML page about a run."""

import argparse
from pathlib import Path

from tfcvae._cli import flags
from tfcvae._cli.printing import print_json
from tfcvae._errors import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_run(parser)
    help = "the page; by default RUN/report.html"
    parser.add_argument("--out", type=Path, metavar="FILE", help=help)
    help = "also write the figures there, as SVG and PNG"
    parser.add_argument("--figures", type=Path, metavar="DIR", help=help)
    help = "show no real row, text, photo or id, so that the page can be shared"
    parser.add_argument("--no-rows", action="store_true", help=help)
    flags.add_data(parser, new_run=False)


def run(arguments: argparse.Namespace) -> None:
    options, figures = flags.data_options(arguments), arguments.figures
    from tfcvae._jobs.load_run import load_run
    from tfcvae._jobs.report import write_report

    finished = load_run(arguments.run)
    page = write_report(
        finished,
        arguments.out,
        data=arguments.data,
        figures=figures,
        no_rows=arguments.no_rows,
        **options,
    )
    if arguments.json:
        written = {"report": str(page), "figures": figures and str(figures)}
        print_json({"run": str(finished.folder), **written})
    else:
        print(
            f"Report   {printable(page)}" + (f"\nFigures  {printable(figures)}" if figures else "")
        )
