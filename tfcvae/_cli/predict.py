"""Write a run's answer for each input, as CSV."""

import argparse
import json
import sys
from pathlib import Path

from tfcvae._cli import flags
from tfcvae._cli.printing import print_json
from tfcvae._errors import InputError, printable
from tfcvae._settings.checks import check_count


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
    from tfcvae._data import write_csv
    from tfcvae._runs.run import load_run, refuse_to_overwrite

    finished, source = load_run(arguments.run), arguments.data
    if out:
        refuse_to_overwrite(finished, out, source)
    if arguments.most_uncertain:
        if not hasattr(finished, "most_uncertain"):
            raise InputError("--most-uncertain needs a classifier's run, not an embedding's.")
        source = finished.most_uncertain(source, arguments.most_uncertain, **options)
    if arguments.reasons:
        from tfcvae._jobs.explain import predict_with_reasons

        answers = predict_with_reasons(finished, source, arguments.reasons, **options)
    else:
        answers = finished.predict(source, **options)
    if out or not arguments.json:
        write_csv(answers, out or sys.stdout)
    if arguments.json:
        result = {"run": str(finished.folder), "data": arguments.data, "rows": len(answers)}
        rows = {"predictions": json.loads(answers.to_json(orient="records"))}
        print_json({**result, **({"out": str(out)} if out else rows)})
    elif out:
        print(f"Wrote {len(answers):,} rows to {printable(out)}", file=sys.stderr)
