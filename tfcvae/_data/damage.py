"""Turn whatever a library raises on a damaged file into an error that the user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager

from tfcvae._errors import InputError, printable


@contextmanager
def reading(what: str, *, passing: type[Exception] = InputError) -> Iterator[None]:
    """Guard a library's parser. These raise dozens of undocumented types on bad bytes."""
    try:
        yield
    except (InputError, ImportError, passing):
        raise
    except PermissionError as error:
        raise InputError(
            "Permission to read it was denied. Change its permissions, or close the program "
            "that has it open."
        ) from error
    except BaseException as error:
        # A library in Rust panics with a type of its own, which is no Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"It can't be read as {what} ({cause(error)}). If it is truncated or damaged, "
            "save or download it again."
        ) from error


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put the name of a file in front of the errors about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{printable(place)}: {error}") from error.__cause__


def cause(error: BaseException) -> str:
    return printable(str(error).partition("\n")[0][:160].rstrip(".:")) or type(error).__name__
