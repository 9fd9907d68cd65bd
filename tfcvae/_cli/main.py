"""Parse the command line, run its verb, and turn failures into messages and exit codes.

A verb is a module with `add_arguments(parser)` and `run(arguments)`. It imports anything slow
inside `run`, so that `--help` and a refused flag take no time.
"""

import argparse
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from tfcvae._cli.output import checked_output
from tfcvae._cli.process import Terminated, as_a_command
from tfcvae._errors import InputError, TrainingError, printable
from tfcvae._version import __version__

VERBS = (
    "train",
    "evaluate",
    "compare",
    "predict",
    "drift",
    "embed",
    "explain",
    "report",
    "edit",
    "export",
    "tune",
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tfcvae",
        description="Small decision trees where a black box usually is.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"tfcvae {__version__}")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    for name in VERBS:
        module = import_module(f"tfcvae._cli.verbs.{name}")
        summary = (module.__doc__ or "").splitlines()[0]
        verb = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.add_arguments(verb)
        verb.add_argument("--json", action="store_true", help="print one JSON object instead")
        verb.set_defaults(run_verb=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with checked_output():
            arguments = build_parser().parse_args(argv)
            with as_a_command():
                arguments.run_verb(arguments)
    except (InputError, TrainingError) as error:
        _tell(f"error: {error}", error)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as stop:
        _tell("Stopped.", stop)
        return 128 + (signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT)
    except BrokenPipeError:  # as after `| head`
        pass
    return 0


def _tell(message: str, error: BaseException) -> None:
    for line in "\n".join([message, *getattr(error, "__notes__", ())]).split("\n"):
        print(printable(line), file=sys.stderr)
