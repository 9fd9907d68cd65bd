"""What a validator asks about a run: its data, its settings, and how steady its curves are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfcvae._data import Schema
from tfcvae._data.options import EVERY_NUMBER, given_codes
from tfcvae._data.schema.modalities.images import ImageSchema
from tfcvae._model.generator import Generator
from tfcvae._model.predictor import Predictor
from tfcvae._settings.applied import RunFacts, applied_settings
from tfcvae._settings.checks import flag

_ROLES = {
    "label": "Label",
    "id": "Rows named by",
    "weight": "Rows weighted by",
    "exposure": "Exposure",
}
# These flags shape the model or its scores. The data's other flags only say how it is spelled.
_OF_THE_DATA = (
    *("drop", "categorical", "numeric", "text", "special"),
    *("loss", "image_size", "test_share", "folds"),
)
_CAUSES = {
    "drop": "Named in --drop.",
    "edit": "Dropped by an edit.",
    "id": "Names the rows, as --id says.",
    "group": "Keeps rows together, as --group says.",
    "time": "Orders the rows in time, as --time says.",
    "identifier": "Read as an identifier or a row's number.",
    "repeated identifier": "Read as an identifier that repeats.",
    "text": "Read as free text, which needs --text.",
    "empty": "Empty.",
    "unnamed": "Has no name, and is empty or nearly so.",
    "constant": "Constant: every training row has the same value.",
    "constraint": "Its effect runs against its --increasing or --decreasing, so its curve is flat.",
    "twin": "A twin of {}, which is in the card and says nearly the same of the label.",
    "follower": "Says much the same of the label as {}, and adds too little to it.",
    "limit": "Bears on the label, but --max-terms left no room for it.",
    "redundant": "Bears on the label by itself, but adds too little to the columns in the card.",
    "bins": "Bears on the label by itself, but no bin of it adds enough to the other columns.",
    "no evidence": "No evidence that it bears on the label.",
    "unrecorded": "Offered to the card, which gives it no points.",
}

Flags = list[tuple[str, str]]


@dataclass(frozen=True)
class Document:
    facts: list[tuple[str, str]]
    left_out: dict[str, list[str]]  # the columns, under the sentence that says why
    given: Flags
    decided: Flags

    @classmethod
    def of(cls, record: Mapping[str, Any], schema: Schema, predictor: Predictor) -> Self:
        left_out: dict[str, list[str]] = {}
        for name, why in _left_out(record, schema, predictor):
            left_out.setdefault(why, []).append(name)
        facts = [*_facts(record), *_special_codes(schema)]
        return cls(facts, left_out, *_flags(record, schema, predictor))


def _facts(record: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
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


def _special_codes(schema: Schema) -> Iterator[tuple[str, str]]:
    """Columns that have the same codes are listed together."""
    stated = {name.casefold() for name in given_codes(schema.options.special)}
    for title, is_given in (("Special codes, given", True), ("Special codes, inferred", False)):
        columns: dict[tuple[float, ...], list[str]] = {}
        for name, codes in schema.codes.items():
            if bool({name.casefold(), EVERY_NUMBER} & stated) == is_given:
                columns.setdefault(codes, []).append(name)
        parts = [
            f"{', '.join(f'{code:.15g}' for code in codes)} in {', '.join(names)}"
            for codes, names in columns.items()
        ]
        if parts:
            yield title, "; ".join(parts)


def _left_out(
    record: Mapping[str, Any], schema: Schema, predictor: Predictor
) -> Iterator[tuple[str, str]]:
    """Yield each column that isn't in the model, with why. Older runs recorded fewer causes."""
    options, cards = schema.options, predictor.scorecards
    edited = {term for edit in record.get("edits", ()) for term in edit["drop_terms"]}
    given = record["data"].get("options") or {}
    found = {name: "edit" if name in edited else "drop" for name in options.drop}
    found |= {getattr(options, role): role for role in ("id", "group", "time") if given.get(role)}
    found |= {name: cause for name, cause in options.left_out if name not in found}
    if options.id:
        found.setdefault(options.id, "identifier")
    yield from ((name, _CAUSES[cause]) for name, cause in found.items())
    if cards is None or not schema.has_columns:
        return
    for name in compress(cards.names, cards.importances.sum(axis=0) == 0):
        own = record.get("left_out", {}).get(name, {"cause": "unrecorded", "like": None})
        yield name, _CAUSES["edit" if name in edited else own["cause"]].format(own["like"])


def _flags(record: Mapping[str, Any], schema: Schema, predictor: Predictor) -> tuple[Flags, Flags]:
    """List the flags that applied, with their values: those that were given, and the others."""
    data, chosen = record["data"], record.get("chosen", {})
    facts = RunFacts(
        reads_pixels=isinstance(schema, ImageSchema),
        has_parts=bool(schema.parts),
        classes=len(schema.classes),
        is_clustered=schema.clusters,
        has_cards=predictor.scorecards is not None,
        has_network=isinstance(predictor, Generator),
        has_validation_rows=bool(record["rows"]["validation"]),
    )
    values = applied_settings(record["settings"], facts)
    stated = {**(data.get("options") or {}), "folds": data.get("folds")}
    if record.get("choice", {}).get("why"):  # An estimator records the loss that it chose.
        stated.pop("loss", None)
    stated = {name: stated[name] for name in _OF_THE_DATA if stated.get(name) not in (None, [], ())}
    values |= stated | ({"loss": schema.options.loss} if schema.options.loss else {})
    for name in values.keys() & {"encoder", "word_vectors"}:
        if "://" not in str(values[name]):  # A model's folder may name its owner, or a project.
            values[name] = values[name] and Path(values[name]).name
    if "special" in values:  # It is given once for each column.
        values["special"] = f" {flag('special')} ".join(values["special"])
    given, decided = (
        [(flag(n), _spelled(v)) for n, v in values.items() if (n in chosen or n in stated) == side]
        for side in (True, False)
    )
    return given, decided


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
        return ",".join(map(str, value))
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
