"""Drop terms from a run's scorecards, and fit the rest again on its own rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tfcvae._batches import flattened
from tfcvae._data import Data, Schema, Split
from tfcvae._data.picking import monotone_columns
from tfcvae._data.rows import concatenated
from tfcvae._errors import InputError
from tfcvae._jobs.baselines import Baselines
from tfcvae._jobs.choice import Choice
from tfcvae._jobs.drop_parts import from_photos
from tfcvae._jobs.drop_words import with_their_columns, without_words
from tfcvae._jobs.preparation import Prepared
from tfcvae._jobs.scorecards import ScorecardTree, fit_each_split, spread
from tfcvae._jobs.terms import picked, terms_of
from tfcvae._jobs.text_columns import fit_texts
from tfcvae._runs.classifier import ClassifierRun
from tfcvae._scorecard.fit import refit_card
from tfcvae._scorecard.readout import Readout
from tfcvae._scorecard.scorecards import Scorecards
from tfcvae._scorecard.words import sides_of
from tfcvae._tree.axis import NONE, Tree

# From a run, the job that made it and the user's terms, to those terms as the run spells them and
# a job without them. Its `choice.fitted` holds the new cards, beside which a network is trained.
Dropper = Callable[[ClassifierRun, Prepared, str | Sequence[str]], tuple[list[str], Prepared]]


def check_droppable(run: ClassifierRun) -> None:
    if not run.predictor.cards or run.schema.modality not in DROPPERS:
        raise InputError(
            "--drop-terms needs scorecards, and this run's splits test a network. Train again "
            "with --drop, or with --splits scorecard."
        )


def without_terms(
    run: ClassifierRun, parts: Split, class_weights: np.ndarray, terms: str | Sequence[str]
) -> tuple[list[str], Prepared]:
    """`parts` are the run's own rows."""
    cards, schema = run.predictor.cards, run.schema
    assert cards is not None
    choice = Choice("scorecard", fitted=ScorecardTree(schema, _of_cards(run.tree), cards))
    data = Data(run.record["data"]["name"], schema.kind, parts.train, options=schema.options)
    baselines = Baselines(schema, parts, class_weights)
    job = Prepared(data, parts, schema, run.settings, class_weights, baselines, choice)
    return DROPPERS[schema.modality](run, job, terms)


def dropped_before(run: ClassifierRun) -> list[str]:
    return [term for edit in run.record.get("edits", ()) for term in edit["drop_terms"]]


def _of_cards(tree: Tree) -> Tree:
    """Without a cut-off, or the splits between kinds, which are the network's."""
    is_split = np.array([len(tree.classes_below(node)) > 1 for node in range(len(tree.left))])
    kept = np.flatnonzero(np.r_[True, is_split[tree.parent[1:]]])
    is_split, labels = is_split[kept], [tree.classes_below(node)[0] for node in kept.tolist()]
    left, right = (
        np.where(is_split, np.searchsorted(kept, side[kept]), NONE)
        for side in (tree.left, tree.right)
    )
    dim, value = np.where(is_split, tree.dim[kept], NONE), np.eye(tree.num_classes)[labels]
    return Tree(left, right, dim, np.zeros(len(kept), np.float32), value, tree.counts[kept])


def _from_array(
    run: ClassifierRun, job: Prepared, given: str | Sequence[str]
) -> tuple[list[str], Prepared]:
    """An array keeps its shape."""
    terms = picked(given, terms_of(run), "--drop-terms")
    return terms, _refitted(job, terms)


def _from_table(
    run: ClassifierRun, job: Prepared, given: str | Sequence[str]
) -> tuple[list[str], Prepared]:
    """A dropped column is no input of the new run, so nothing in it can depend on that column."""
    known = [*terms_of(run), *(name for c in job.schema.text_columns for name in c.feature_names)]
    terms = with_their_columns(job, picked(given, known, "--drop-terms"))
    schema, settings = _without_columns(job.schema, terms), job.settings
    names = [column.name for column in schema.columns]
    before = [column.name for column in job.schema.columns]
    signs = monotone_columns(before, settings.increasing, settings.decreasing)
    rising, falling = (
        tuple(before[at] for at, own in signs.items() if own == sign and before[at] in names)
        for sign in (1, -1)
    )
    parts = Split(*(replace(rows, inputs=rows.inputs[names]) for rows in vars(job.parts).values()))
    job = replace(
        job,
        parts=parts,
        schema=schema,
        settings=replace(settings, increasing=rising, decreasing=falling),
        baselines=Baselines(schema, parts, job.class_weights),
    )
    return terms, _refitted(job, [*dropped_before(run), *terms])


def _from_text(
    run: ClassifierRun, job: Prepared, given: str | Sequence[str]
) -> tuple[list[str], Prepared]:
    terms = picked(given, run.schema.feature_names, "--drop-terms")
    return terms, without_words(job, [*dropped_before(run), *terms])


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


def _refitted(job: Prepared, dropped: Sequence[str]) -> Prepared:
    """A column takes its pairs with it. No new term comes in."""
    schema, settings, fitted = job.schema, job.settings, job.choice.fitted
    assert fitted is not None and isinstance(fitted.scorecards, Scorecards)
    scales, tree, old = schema.scales, fitted.tree, fitted.scorecards
    new = Scorecards(Readout.of(scales), tuple(scale.name for scale in scales), ())
    monotone = monotone_columns(new.names, settings.increasing, settings.decreasing)
    positions, labels = _positions_and_labels(job, old, new)
    fits = []
    for dim, card in enumerate(old.cards):
        named = [([old.names[at] for at in term.columns], old.name_of(term)) for term in card.terms]
        named += [([old.names[t.column]], "") for t in old.texts if t.importance[dim]]
        kept = [names for names, name in named if not {name, *names} & set(dropped)]
        fits.append(partial(refit_card, [tuple(map(new.names.index, names)) for names in kept]))
    rows, weights = concatenated(job.parts.train, job.parts.validation), job.class_weights
    texts = fit_texts(schema, rows, labels, sides_of(tree), weights, settings.word_vectors, dropped)
    fitted = fit_each_split(fits, schema, tree, positions, labels, weights, monotone, texts)
    return replace(job, schema=fitted.schema, choice=replace(job.choice, fitted=fitted))


def _positions_and_labels(
    job: Prepared, old: Scorecards, new: Scorecards
) -> tuple[np.ndarray, np.ndarray]:
    """With pseudo-labels, if the old cards were fitted on more rows than have a label."""
    rows = concatenated(job.parts.train, job.parts.validation)
    x = flattened(job.schema.transform(rows.inputs, quiet=True))
    labels = job.schema.encode_labels(rows.labels)
    fitted_on = max((term.rows.sum() for card in old.cards for term in card.terms), default=0)
    if (labels < 0).any() and fitted_on > np.sum(labels >= 0) + 0.5:
        labels = spread(x, labels, len(job.schema.classes))
    return new.positions(x), labels


DROPPERS: dict[str, Dropper] = {
    "table": _from_table,
    "features": _from_array,
    "text": _from_text,
    "parts": from_photos,
}
