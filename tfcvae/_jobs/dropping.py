"""Drop terms from a run's scorecards, and fit the rest again on its own rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from tfcvae._batches import flattened
from tfcvae._data import Data, Schema, Split
from tfcvae._data.picking import monotone_columns
from tfcvae._errors import InputError
from tfcvae._jobs.candidates import FittedCards, spread
from tfcvae._jobs.drop_parts import pooled_schema, without_parts
from tfcvae._jobs.preparation import Prepared
from tfcvae._jobs.scorecards import ColumnProblem, card_sides, monotone_signs
from tfcvae._jobs.scores import positive_of
from tfcvae._jobs.terms import picked, terms_of
from tfcvae._jobs.text_columns import fit_texts
from tfcvae._jobs.word_splits import word_candidate
from tfcvae._runs.classifier import ClassifierRun
from tfcvae._scorecard.comparison import RIGHT
from tfcvae._scorecard.fit import refit_card
from tfcvae._scorecard.readout import Readout
from tfcvae._scorecard.scorecards import ColumnCards
from tfcvae._tree.axis import NONE, Tree

Terms = str | Sequence[str]


@dataclass(frozen=True)
class Dropped:
    terms: list[str]  # as the run spells them
    job: Prepared  # without any column that has gone
    cards: FittedCards


def check_droppable(run: ClassifierRun) -> None:
    if not run.predictor.scorecards:
        raise InputError(
            "--drop-terms needs scorecards, and this run's splits test a network. Train again "
            "with --drop, or with --splits scorecard."
        )


def without_terms(
    run: ClassifierRun, parts: Split, class_weights: np.ndarray, terms: Terms
) -> Dropped:
    """`parts` are the run's own rows. The positive class stays the run's, as if it was named."""
    schema, positive = run.schema, positive_of(run)
    chosen = {} if positive is None else {"positive": schema.classes[positive]}
    settings = replace(run.settings, positive=chosen.get("positive"), splits="scorecard")
    data = Data(run.record["data"]["name"], schema.kind, parts.train, options=schema.options)
    job = Prepared(data, parts, schema, settings, chosen, class_weights, schema.classes)
    return _DROPPERS[schema.modality](run, job, terms)


def _dropped_before(run: ClassifierRun) -> list[str]:
    return [term for edit in run.record.get("edits", ()) for term in edit["drop_terms"]]


def _from_array(run: ClassifierRun, job: Prepared, given: Terms) -> Dropped:
    """An array keeps its shape."""
    terms = picked(given, terms_of(run), "--drop-terms")
    return Dropped(terms, job, _refitted(run, job, terms))


def _from_table(run: ClassifierRun, job: Prepared, given: Terms) -> Dropped:
    """A dropped column is no input of the new run, so nothing in it can depend on that column."""
    known = [*terms_of(run), *(name for c in job.schema.text_columns for name in c.feature_names)]
    terms = _with_their_columns(job.schema, picked(given, known, "--drop-terms"))
    schema, settings = _without_columns(job.schema, terms), job.settings
    names = [column.name for column in schema.columns]
    before = [column.name for column in job.schema.columns]
    signs = monotone_columns(before, settings.increasing, settings.decreasing)
    rising, falling = (
        tuple(before[at] for at, own in signs.items() if own == sign and before[at] in names)
        for sign in (1, -1)
    )
    parts = Split(*(replace(rows, inputs=rows.inputs[names]) for rows in vars(job.parts).values()))
    settings = replace(settings, increasing=rising, decreasing=falling)
    job = replace(job, parts=parts, schema=schema, settings=settings)
    return Dropped(terms, job, _refitted(run, job, [*_dropped_before(run), *terms]))


def _from_text(run: ClassifierRun, job: Prepared, given: Terms) -> Dropped:
    """Words leave the vocabulary with their phrases, so a text's length ignores them too."""
    terms = picked(given, run.schema.feature_names, "--drop-terms")
    return Dropped(terms, job, word_candidate(job, [*_dropped_before(run), *terms]).refit())


def _from_photos(run: ClassifierRun, job: Prepared, given: Terms) -> Dropped:
    terms = picked(given, terms_of(run), "--drop-terms")
    return Dropped(terms, replace(job, schema=pooled_schema(job.schema)), without_parts(job, terms))


_DROPPERS: dict[str, Callable[[ClassifierRun, Prepared, Terms], Dropped]] = {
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
    columns, start = [], 0
    for column in schema.columns:
        if column.name not in terms:
            columns.append(replace(column, start=start))
            start = columns[-1].stop
    if not columns:
        raise InputError("--drop-terms names every column, which leaves no model.")
    gone = [column.name for column in schema.columns if column.name in terms]
    options = replace(schema.options, drop=(*schema.options.drop, *gone))
    return replace(schema, shape=(start,), columns=tuple(columns), options=options)


def _refitted(run: ClassifierRun, job: Prepared, dropped: Sequence[str]) -> FittedCards:
    """A column takes its pairs with it. No new term comes in."""
    schema, tree, old = (
        job.schema,
        _between_classes(run.tree),
        cast(ColumnCards, run.predictor.cards),
    )
    names, sides, fits = [scale.name for scale in schema.scales], card_sides(tree), []
    for own in sides == RIGHT:
        kept = old.terms_for(np.flatnonzero(own), without=dropped)
        fits.append(partial(refit_card, [tuple(map(names.index, term)) for term in kept]))
    rows, weights = job.every, job.class_weights
    x, labels = (
        flattened(schema.transform(rows.inputs, quiet=True)),
        schema.encode_labels(rows.labels),
    )
    # The old cards had pseudo-labels if they were fitted on more rows than have a label.
    fitted_on = max((term.rows.sum() for card in old.cards for term in card.terms), default=0)
    if (labels < 0).any() and fitted_on > np.sum(labels >= 0) + 0.5:
        labels = spread(x, labels, len(weights))
    positions, monotone = (
        Readout.of(schema.scales).positions(x),
        monotone_signs(schema, job.settings),
    )
    texts = fit_texts(schema, rows, labels, sides, weights, job.settings.word_vectors, dropped)
    return ColumnProblem(schema, tree, positions, labels, weights, monotone, texts).fitted(fits)


def _between_classes(tree: Tree) -> Tree:
    """The tree without a cut-off, and without a stored network's splits between kinds."""
    is_split = np.array([len(tree.classes_below(node)) > 1 for node in range(len(tree.left))])
    kept = np.flatnonzero(np.r_[True, is_split[tree.parent[1:]]])
    is_split, labels = is_split[kept], [tree.classes_below(node)[0] for node in kept.tolist()]
    left, right = (
        np.where(is_split, np.searchsorted(kept, side[kept]), NONE)
        for side in (tree.left, tree.right)
    )
    dim, value = np.where(is_split, tree.dim[kept], NONE), np.eye(tree.num_classes)[labels]
    return Tree(left, right, dim, np.zeros(len(kept), np.float32), value, tree.counts[kept])
