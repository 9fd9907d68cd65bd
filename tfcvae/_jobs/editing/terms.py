"""The terms that `edit` takes, from a user's spelling to the run's."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from tfcvae._data import Schema
from tfcvae._data.names import listed, meant, nearest, quoted, tidy
from tfcvae._errors import InputError
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor

TIMES = " × "
Edited = StoredClassifier | StoredRegressor


def _of_columns(run: Edited) -> list[str]:
    columns = run.schema.columns
    words = (word for c in run.schema.text_columns for word in c.vocabulary)
    return [*(column.name for column in columns), *words]


# By modality: what its reasons are called, besides the terms of scorecards over columns or parts.
NAMERS: dict[str, Callable[[Edited], Sequence[str]]] = {
    "table": _of_columns,
    "text": _of_columns,
    "features": lambda run: run.schema.feature_names,
}


def columns_of(run: Edited) -> Sequence[str]:
    return [column.name for column in run.schema.columns] or run.schema.feature_names


def terms_of(run: Edited) -> list[str]:
    known = list(NAMERS.get(run.schema.modality, lambda _: ())(run))
    if cards := run.predictor.scorecards:
        known += list(cards.term_names)
    return list(dict.fromkeys(known))


def spelled(given: str, known: Collection[str]) -> str | None:
    """In any case. A pair's columns come in either order, with ×, x or * between them."""
    name = tidy(given)
    forms = [name, f"x[{name}]"]
    for sign in re.finditer(r"\s*[×*]\s*|\s+x\s+", name):
        sides = name[: sign.start()], name[sign.end() :]
        forms += TIMES.join(sides), TIMES.join(sides[::-1])
    found = (form if form in known else meant(form, known) for form in forms)
    return next((form for form in found if form in known), None)


def picked(given: str | Sequence[str], known: Collection[str], flag: str) -> list[str]:
    """One text is a list, unless it is a term that holds a comma."""
    if isinstance(given, str):
        given = [given] if spelled(given, known) else [*filter(str.strip, given.split(","))]
    names = [spelled(each, known) or _refuse(each, known, flag) for each in given]
    return list(dict.fromkeys(names)) or [_refuse("", known, flag)]


def _refuse(given: str, known: Collection[str], flag: str) -> str:
    if not known:
        raise InputError(f"{flag} needs terms, and this model has none: its reasons are places.")
    raise InputError(
        f"{flag} names {quoted(given)}, but the model has no such term. Did you mean "
        f"{quoted(nearest(given, known))}? It has {listed(known)}."
    )


def wordings(
    given: Mapping[str, str] | Sequence[str], known: Collection[str], flag: str = "--name"
) -> dict[str, str]:
    """By term. An empty text takes a wording away."""
    pairs = (
        given.items() if isinstance(given, Mapping) else [_parted(e, known, flag) for e in given]
    )
    return {picked([term], known, flag)[0]: tidy(text) for term, text in pairs}


def _parted(given: str, known: Collection[str], flag: str) -> tuple[str, str]:
    """Both the term and the text may hold an `=`."""
    ways = [(given[: each.start()], given[each.end() :]) for each in re.finditer("=", given)]
    if not ways:
        raise InputError(f"{flag} takes TERM=TEXT, as in 'age=Your age'; got {quoted(given)}.")
    return next((way for way in ways if spelled(way[0], known)), ways[0])


def reworded(schema: Schema, new: Mapping[str, str]) -> Schema:
    return replace(schema, wordings=_merged(schema.wordings, new))


def with_adverse(schema: Schema, new: Mapping[str, str], declined: int | None) -> Schema:
    if not new or declined is None:
        return schema
    return replace(schema, adverse=_merged(schema.adverse, new), declined=declined)


def _merged(old: Sequence[Sequence[str]], new: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    merged = {term: text for term, text in old} | dict(new)  # noqa: C416
    return tuple((term, text) for term, text in merged.items() if text)
