"""Parse the command line, run its verb, and turn failures into messages and exit codes.

A verb is a module with `add_arguments(parser)` and `run(arguments)`. It imports anything slow
inside `run`, so that `--help` and a refused flag take no time.
"""

import argparse
import contextlib
import ctypes
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

from tfcvae import __version__
from tfcvae._errors import InputError, TrainingError, log, printable

VERBS = (
    "train",
    "evaluate",
    "predict",
    "embed",
    "explain",
    "report",
    "export",
    "tune",
)


class Terminated(KeyboardInterrupt):
    """SIGTERM, which stops a job as Ctrl-C does."""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tfcvae",
        description="Small decision trees where a black box usually is.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"tfcvae {__version__}")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    for name in VERBS:
        module = import_module(f"tfcvae._cli.{name}")
        summary = (module.__doc__ or "").splitlines()[0]
        verb = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.add_arguments(verb)
        verb.add_argument("--json", action="store_true", help="print one JSON object instead")
        verb.set_defaults(run_verb=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        with _as_a_command():
            arguments.run_verb(arguments)
            sys.stdout.flush()
    except (InputError, TrainingError) as error:
        _tell(f"error: {error}", error)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as stop:
        _tell("Stopped.", stop)
        return 128 + (signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _tell(message: str, error: BaseException) -> None:
    for line in "\n".join([message, *getattr(error, "__notes__", ())]).split("\n"):
        print(printable(line), file=sys.stderr)


@contextlib.contextmanager
def _as_a_command() -> Iterator[None]:
    """The process-wide settings that a command may make and a library may not."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    _keep_freed_memory()
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.ERROR)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")

    def terminate(*_: Any) -> None:
        raise Terminated

    notices, previous = _Notices(), signal.signal(signal.SIGTERM, terminate)
    log.addHandler(notices)
    log.propagate = False
    try:
        yield
    finally:
        log.propagate = True
        log.removeHandler(notices)
        signal.signal(signal.SIGTERM, previous)


def _keep_freed_memory() -> None:
    """By default glibc hands each step's buffers back to the system, and faults them in again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for option, megabytes in ((trim_threshold, 256), (top_pad, 64), (mmap_threshold, 32)):
            mallopt(option, megabytes * 2**20)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar redirects it.
        print(f"note: {printable(record.getMessage())}", file=sys.stderr)
