"""What a validator asks about a run: its data, its settings, and how steady its curves are."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tfcvae._fitting.splits import LINEAR
from tfcvae._settings.checks import flag
from tfcvae._settings.scorecards import unheeded_by_cards

_ROLES = {
    "label": "Label",
    "id": "Rows named by",
    "weight": "Rows weighted by",
    "exposure": "Exposure",
    "drop": "Columns dropped",
}


def data_facts(record: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    data, rows = record["data"], record["rows"]
    options = data.get("options") or {}
    yield "Source", Path(data["name"]).name
    yield from (
        (title, _spelled(options[key])) for key, title in _ROLES.items() if options.get(key)
    )
    yield (
        "Rows",
        f"{rows['train']:,} training, {rows['validation']:,} validation, {rows['test']:,} test",
    )
    if data.get("test_source"):
        yield "Test rows", f"Given apart, in {Path(data['test_source']).name}"
    elif options.get("time"):
        yield "Test rows", f"The latest by {options['time']}"
    if options.get("group"):
        yield "Kept together", f"Rows that share {options['group']}"
    if data.get("fingerprint"):
        yield "Fingerprint", data["fingerprint"][:16]


def settings_of(
    record: Mapping[str, Any], *, given: bool, has_network: bool
) -> list[tuple[str, str]]:
    """List the flags that the user gave, or else those that were left at a default, with values.

    A model without a network lists none of a network's.
    """
    chosen, settings = record.get("chosen", {}), record["settings"]
    idle = [] if has_network else unheeded_by_cards(settings)
    idle += [flag("splits")] * (settings.get("splits") == LINEAR)  # No flag has that value.
    return [
        (flag(name), _spelled(value))
        for name, value in settings.items()
        if (name in chosen) == given and value not in (None, [], ()) and flag(name) not in idle
    ]


def fold_sketches(record: Mapping[str, Any]) -> dict[str, list[str]]:
    """Give each column's curve in each fold and then in the run, for an SVG of 100 by 100."""
    sketches = {}
    for curve in (record.get("cross_validation") or {}).get("curves") or ():
        lines = np.array([*curve["folds"], curve["points"]], float)
        heights = 100 * (lines.max() - lines) / (np.ptp(lines) or 1)
        places = np.linspace(0, 100, lines.shape[1])
        sketches[curve["column"]] = [
            " ".join(f"{x:.0f},{y:.0f}" for x, y in zip(places, line, strict=True))
            for line in heights
        ]
    return sketches


def _spelled(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
