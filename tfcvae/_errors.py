"""These tell the user that something is wrong, or worth knowing."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("tfcvae")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """The user can mend this error. Its message names the place, the cause and the remedy."""


class TrainingError(RuntimeError):
    """Training went wrong. The message gives a remedy."""


def notice(message: str) -> None:
    """Tell the user of a choice made for them. The command line prints it on standard error."""
    log.warning(message)


@contextmanager
def each_notice_once() -> Iterator[None]:
    """Hold back repeated notices, for a job that reads the same data several times."""
    told: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        before = len(told)
        told.add(record.getMessage())
        return len(told) > before

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def printable(text: object) -> str:
    """Return users' text on one line, spelling out the characters that would steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], str(text))
