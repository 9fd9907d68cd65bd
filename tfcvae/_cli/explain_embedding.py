"""`explain` on an embedding's run: the path that takes a row to its place."""

import argparse
import json
from dataclasses import asdict

import pandas as pd

from tfcvae._cli.printing import print_json, table
from tfcvae._data import write_csv
from tfcvae._data.picking import row_at, row_called
from tfcvae._errors import InputError, printable
from tfcvae._explain.embedding.placements import (
    REASONS,
    Placement,
    PlacementReason,
    explain_placements,
)
from tfcvae._report.embedding.page import build
from tfcvae._report.page import write_page
from tfcvae._runs.run import refuse_to_overwrite
from tfcvae._runs.stored_embedding import StoredEmbedding


def explain(
    run: StoredEmbedding, arguments: argparse.Namespace, options: dict[str, str | int]
) -> None:
    for name in ("to", "fixed", "up_only", "down_only", "alternatives", "predicted"):
        if getattr(arguments, name) is not None:
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} is for classifiers, and this run is a map. Leave it out.")
    out = arguments.out
    form = out and out.suffix.lower()
    if out:
        if form not in (".html", ".json", ".csv"):
            raise InputError(f"--out {printable(out)} must end in .html, .json or .csv for a map.")
        refuse_to_overwrite(run, out, arguments.data)
    if arguments.data is None:
        parts = run.own_parts()
        rows = parts.test if len(parts.test) else parts.train
    else:
        rows = run.read(arguments.data, **options)
    first = arguments.index or 0
    if arguments.row_id is not None:
        ids, rows = list(rows.ids), row_called(rows, arguments.row_id)
        first = ids.index(rows.ids[0])
    elif not arguments.all:
        rows = row_at(rows, first)
    placements = explain_placements(run, rows, arguments.reasons or REASONS)
    each = [asdict(placement) for placement in placements]
    result = {"run": str(run.folder), **({"explanations": each} if arguments.all else each[0])}
    if form == ".csv":
        write_csv(pd.DataFrame(map(_as_record, placements)), out)
    elif form == ".json":
        write_page(out, json.dumps(result, indent=1) + "\n")
    elif form == ".html":
        write_page(out, build(run, rows, placements, first=first, options=options).html)
    if arguments.json:
        print_json(result)
    else:
        print("\n\n".join(map(_as_text, placements)))


def _listed(reasons: tuple[PlacementReason, ...]) -> str:
    return ", ".join(f"{reason.feature} (+{reason.weight:.2f})" for reason in reasons)


def _as_record(placement: Placement) -> dict[str, str | float]:
    head = {name: getattr(placement, name) for name in ("id", "z1", "z2", "leaf")}
    path = " ".join(f"{turn.node}:{turn.side}" for turn in placement.path)
    return {**head, "path": path, "reasons": _listed(placement.reasons)}


def _as_text(placement: Placement) -> str:
    head = (
        f"Row {printable(placement.id)} lands at ({placement.z1:.2f}, {placement.z2:.2f}), in leaf "
        f"{placement.leaf}, which holds {placement.leaf_rows:,} training rows."
        + " That leaf is tiny, so the row may be an outlier."
        * placement.is_outlier
    )
    turns = [
        (f"node {turn.node}", turn.side, f"{turn.value:+.2f}", _listed(turn.reasons))
        for turn in placement.path
    ]
    heads = ("split", "goes", "w·x + b", "pushed by" * bool(placement.reasons))
    return f"{head}\n{table([heads, *turns], left=4)}" if turns else head
