"""Flags that several verbs share, made from the dataclasses that state them."""

import argparse
from collections.abc import Iterable
from dataclasses import Field, fields
from pathlib import Path
from types import UnionType
from typing import Any, get_args

from tfcvae._data.options import DataOptions
from tfcvae._settings.checks import flag
from tfcvae._settings.fields import Names, Repeated, as_names, values_of
from tfcvae._settings.training import Settings, checked_choices

_METAVARS: dict[object, str] = {int: "N", float: "X", str: "NAME", Names: "COLS"}
SOURCES = "a table, an image folder or archive, an .npz, a folder of IDX files, digits, a TFDS name"
# These describe how a file is spelled. The others decide the schema, which a run has fixed.
_READING = (
    *("label", "id", "weight", "exposure", "sheet", "encoding", "separator", "quote"),
    *("decimal", "date_order", "latest_year", "header_row", "skip_rows", "images", "file"),
)


def add_options(
    group: argparse._ArgumentGroup, options: Iterable[Field[object]], *, defaults: bool = False
) -> None:
    """Add a flag for each field. Its default is None, or with `defaults` the field's own."""
    for option in options:
        name, help, choices = flag(option.name), option.metadata["help"], option.metadata["choices"]
        kind = get_args(option.type)[0] if isinstance(option.type, UnionType) else option.type
        default = option.default if defaults else None
        if default:
            help += " (default: %(default)s)"
        if kind is bool and default is False:
            group.add_argument(name, action="store_true", help=help)
        elif kind == Repeated:
            group.add_argument(name, action="append", metavar=option.metadata["metavar"], help=help)
        elif kind is bool:
            action = argparse.BooleanOptionalAction
            group.add_argument(name, action=action, default=default, help=help)
        else:
            group.add_argument(
                name,
                type=as_names if kind == Names else kind,
                default=default,
                choices=choices,
                metavar=option.metadata["metavar"] or (None if choices else _METAVARS[kind]),
                help=help,
            )


def add_run(parser: argparse.ArgumentParser) -> None:
    help = "a run folder; by default the newest in saved_models/"
    parser.add_argument("run", nargs="?", type=Path, metavar="RUN", help=help)


def add_data(
    parser: argparse.ArgumentParser, *, new_run: bool, required: bool = False, without: Names = ()
) -> argparse._ArgumentGroup:
    """Add `--data` and the flags for how to read it, for a new run or against a run's schema."""
    group = parser.add_argument_group("data")
    group.add_argument("--data", metavar="SRC", required=required, help=SOURCES)
    if new_run:
        group.add_argument("--test-data", metavar="SRC", help="test rows; else some are held out")
    flagged = [each for each in fields(DataOptions) if each.metadata and each.name not in without]
    add_options(group, [each for each in flagged if new_run or each.name in _READING])
    return group


def data_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {option.name: getattr(arguments, option.name, None) for option in fields(DataOptions)}
    chosen = {name: value for name, value in given.items() if value is not None}
    DataOptions(**chosen)  # refuses nonsense before anything slow is imported
    return chosen


def add_output_folder(parser: argparse.ArgumentParser) -> None:
    help = "the run folder; by default a new one in saved_models/"
    parser.add_argument("--out", type=Path, metavar="RUN", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace the run in --out")


def add_serving(parser: argparse.ArgumentParser) -> None:
    help = "write no SavedModel, which saves scorecards most of their time; `export` writes one"
    parser.add_argument("--no-serving", dest="serving", action="store_false", help=help)


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "The recipe chooses whichever are left out.")
    add_options(group, fields(Settings))


def chosen_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return checked_choices(values_of(arguments, Settings), flag)
