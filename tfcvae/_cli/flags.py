"""Flags that several verbs share, made from the dataclasses that state them."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from tfcvae._data.options import DataOptions
from tfcvae._settings.checks import flag
from tfcvae._settings.training import Settings, checked_choices

SOURCES = "a table, an image folder or archive, an .npz, a folder of IDX files, digits, a TFDS name"
# These describe how a file is spelled. The others decide the schema, which a run has fixed.
_READING = (
    *("label", "id", "sheet", "encoding", "separator", "quote"),
    *("decimal", "date_order", "header_row", "skip_rows"),
)


def add_run(parser: argparse.ArgumentParser) -> None:
    help = "a run folder; by default the newest in saved_models/"
    parser.add_argument("run", nargs="?", type=Path, metavar="RUN", help=help)


def add_data(parser: argparse.ArgumentParser, *, new_run: bool, required: bool = False) -> Any:
    """The group of `--data` and how to read it, for a new run or against a run's schema."""
    group = parser.add_argument_group("data")
    group.add_argument("--data", metavar="SRC", required=required, help=SOURCES)
    if new_run:
        group.add_argument("--test-data", metavar="SRC", help="test rows; else some are held out")
    for option in fields(DataOptions):
        if option.metadata and (new_run or option.name in _READING):
            kind = int if option.metadata["metavar"] == "N" else str
            group.add_argument(flag(option.name), type=kind, **option.metadata)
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


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "The recipe chooses whichever are left out.")
    for setting in fields(Settings):
        options = {key: value for key, value in setting.metadata.items() if key != "check"}
        if options.get("type") is bool:
            options = {"action": argparse.BooleanOptionalAction, "help": options["help"]}
        elif "choices" not in options:
            options["metavar"] = {int: "N", float: "X", str: "NAME"}[options["type"]]
        group.add_argument(flag(setting.name), **options)


def chosen_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return checked_choices({s.name: getattr(arguments, s.name) for s in fields(Settings)}, flag)
