"""Drop terms from a run's scorecards, and fit the rest again on its own rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from tfcvae._data import Data, Partition, Schema
from tfcvae._data.picking import monotone_columns
from tfcvae._errors import InputError
from tfcvae._fitting.cards.candidates import FittedCards
from tfcvae._fitting.cards.without_columns import refitted
from tfcvae._fitting.cards.without_parts import pooled_schema, without_parts
from tfcvae._fitting.cards.words import word_candidate
from tfcvae._fitting.preparation import Prepared
from tfcvae._jobs.editing.terms import picked, terms_of
from tfcvae._jobs.scores import positive_of
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._runs.stored_classifier import StoredClassifier

Terms = str | Sequence[str]


@dataclass(frozen=True)
class Refitted:
    terms: list[str]  # as the run spells them
    job: Prepared  # without any column that has gone
    cards: FittedCards


def check_droppable(run: StoredClassifier) -> None:
    if not run.predictor.scorecards:
        raise InputError(
            "--drop-terms needs scorecards, and this run's splits test a network. Train again "
            "with --drop, or with --splits scorecard."
        )


def own_job(run: StoredClassifier, partition: Partition, class_weights: np.ndarray) -> Prepared:
    """`partition` has the run's own rows. Its positive class stays, as if the user named it."""
    schema, positive = run.schema, positive_of(run)
    chosen = {} if positive is None else {"positive": schema.classes[positive]}
    settings = replace(run.settings, positive=chosen.get("positive"), splits="scorecard")
    data = Data(run.record["data"]["name"], schema.kind, partition.train, options=schema.options)
    return Prepared(data, partition, schema, settings, chosen, class_weights, schema.classes)


def without_terms(run: StoredClassifier, job: Prepared, terms: Terms) -> Refitted:
    return _DROPPERS[run.schema.modality](run, job, terms)


def _dropped_before(run: StoredClassifier) -> list[str]:
    return [term for edit in run.record.get("edits", ()) for term in edit["drop_terms"]]


def _from_array(run: StoredClassifier, job: Prepared, given: Terms) -> Refitted:
    """An array keeps its shape."""
    terms = picked(given, terms_of(run), "--drop-terms")
    return Refitted(terms, job, _refitted(run, job, terms))


def _from_table(run: StoredClassifier, job: Prepared, given: Terms) -> Refitted:
    known = [*terms_of(run), *(name for c in job.schema.text_columns for name in c.feature_names)]
    terms = _with_their_columns(job.schema, picked(given, known, "--drop-terms"))
    job = without_inputs(job, terms)
    return Refitted(terms, job, _refitted(run, job, [*_dropped_before(run), *terms]))


def without_inputs(job: Prepared, terms: Sequence[str]) -> Prepared:
    """A dropped column is no input of the new run, so nothing in it can depend on that column."""
    schema, settings = _without_columns(job.schema, terms), job.settings
    names = [column.name for column in schema.columns]
    before = [column.name for column in job.schema.columns]
    signs = monotone_columns(before, settings.increasing, settings.decreasing)
    rising, falling = (
        tuple(before[at] for at, own in signs.items() if own == sign and before[at] in names)
        for sign in (1, -1)
    )
    partition = Partition(
        *(replace(rows, inputs=rows.inputs[names]) for rows in vars(job.partition).values())
    )
    settings = replace(settings, increasing=rising, decreasing=falling)
    return replace(job, partition=partition, schema=schema, settings=settings)


def _from_text(run: StoredClassifier, job: Prepared, given: Terms) -> Refitted:
    """Words leave the vocabulary with their phrases, so a text's length ignores them too."""
    terms = picked(given, run.schema.feature_names, "--drop-terms")
    return Refitted(terms, job, word_candidate(job, [*_dropped_before(run), *terms]).refit())


def _from_photos(run: StoredClassifier, job: Prepared, given: Terms) -> Refitted:
    terms = picked(given, terms_of(run), "--drop-terms")
    return Refitted(
        terms, replace(job, schema=pooled_schema(job.schema)), without_parts(job, terms)
    )


_DROPPERS: dict[str, Callable[[StoredClassifier, Prepared, Terms], Refitted]] = {
    "table": _from_table,
    "features": _from_array,
    "text": _from_text,
    "parts": _from_photos,
}


def _with_their_columns(schema: Schema, terms: Sequence[str]) -> list[str]:
    """In a table, a word by itself means that word in each text column, as "review: awful"."""
    names, found = {column.name for column in schema.columns}, []
    for term in terms:
        own = [f"{text.name}: {term}" for text in schema.text_columns if term in text.vocabulary]
        found += [term] if term in names or not own else own
    return list(dict.fromkeys(found))


def _without_columns(schema: Schema, terms: Sequence[str]) -> Schema:
    if not (columns := [column for column in schema.columns if column.name not in terms]):
        raise InputError("--drop-terms names every column, which leaves no model.")
    gone = [column.name for column in schema.columns if column.name in terms]
    options = replace(schema.options, drop=(*schema.options.drop, *gone))
    return replace(schema.with_columns(columns), options=options)


def _refitted(run: StoredClassifier, job: Prepared, dropped: Sequence[str]) -> FittedCards:
    return refitted(job, run.tree, cast(ColumnCards, run.predictor.cards), dropped)
