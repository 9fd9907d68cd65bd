"""Find out why a scorecard gives no points to some of the columns that it was offered."""

from collections.abc import Collection, Iterator, Mapping
from typing import cast

import numpy as np

from tfcvae._fitting.cards.columns import card_sides, monotone_signs
from tfcvae._fitting.preparation import Prepared
from tfcvae._losses.base import AmountLoss
from tfcvae._model.cards.card import interpolate
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.cards.comparison import RIGHT
from tfcvae._model.cards.readout import positions_of
from tfcvae._model.predictor import Predictor
from tfcvae._scorecard.columns.design import Table
from tfcvae._scorecard.columns.evidence import TELLING, Promise, promise
from tfcvae._scorecard.columns.fit import Labelled
from tfcvae._scorecard.columns.newton import base_model, derivatives
from tfcvae._scorecard.columns.twins import find_likeness
from tfcvae._validate.drift.profile import sampled

_MOST_ROWS = 50_000
# Where cards disagree on a column's cause, the earliest of these stands.
_CAUSES = (
    "constant",
    "constraint",
    "twin",
    "limit",
    "follower",
    "bins",
    "redundant",
    "no evidence",
)

Cause = tuple[str, int | None]  # The second is the column in the card that this one is like.


def left_out_columns(
    job: Prepared, predictor: Predictor, loss: AmountLoss | None = None
) -> dict[str, dict[str, str | None]]:
    """Give each unused column its `cause`, and any used column that it is `like`.

    The measures are those by which the fit chooses terms. `loss` is given for an amount.
    """
    if not job.schema.has_columns:
        return {}
    cards = cast(ColumnCards, predictor.cards)
    used = set(np.flatnonzero(cards.importances.any(axis=0)).tolist())
    if len(used) == len(cards.names):
        return {}
    most = job.settings.max_terms
    is_full = most is not None and any(len(card.terms) >= most for card in cards.cards)
    otherwise = "limit" if is_full else "bins" if job.settings.most_bins else "redundant"
    texts = {text.column for text in cards.texts}
    found: dict[int, list[Cause]] = {at: [] for at in range(len(cards.names)) if at not in used}
    for table, signs in _tables(job, predictor, loss):
        for at, own in _causes(table, used - texts, found.keys() - texts, signs, otherwise):
            found[at].append(own)
    answers = {}
    for at, causes in found.items():
        cause, like = min(causes or [("no evidence", None)], key=lambda c: _CAUSES.index(c[0]))
        answers[cards.names[at]] = {
            "cause": cause,
            "like": None if like is None else cards.names[like],
        }
    return answers


def _tables(
    job: Prepared, predictor: Predictor, loss: AmountLoss | None
) -> Iterator[tuple[Table, Mapping[int, int]]]:
    """Yield each card's rows, on curves even if the card has bins, and the constraints' signs."""
    rows = sampled(job.every, _MOST_ROWS)
    schema = job.schema.for_scorecards(rows.inputs)
    positions = positions_of(schema, rows)
    if loss is None:
        labels = schema.encode_labels(rows.labels)
        weights = rows.stands_for * (labels >= 0)
        each = [Labelled(own[labels] == RIGHT, weights) for own in card_sides(predictor.tree)]
    else:
        each = [Labelled(rows.labels / rows.covers, rows.weights, None, rows.exposure, loss)]
    axes, signs = [scale.axis for scale in schema.scales], monotone_signs(schema, job.settings)
    for labelled in each:
        if (table := labelled.table(positions, axes)) is not None:
            yield table, signs


def _causes(
    table: Table, used: set[int], unused: Collection[int], signs: Mapping[int, int], otherwise: str
) -> Iterator[tuple[int, Cause]]:
    """A column that tells something, and is like no other, has the cause `otherwise`."""
    residual, curvature = derivatives(base_model(table))
    varied = [at for at in sorted({*used, *unused}) if np.ptp(table.by_column[at])]
    promises = {at: promise(table.block(at), residual, curvature) for at in varied}
    likeness = find_likeness(table, promises, used)
    for at in unused:
        if at not in promises:
            yield at, ("constant", None)
        elif promises[at].evidence <= TELLING and likeness.twins.get(at) not in used:
            yield at, ("no evidence", None)
        elif signs.get(at, 0) * _trend(table, at, promises[at]) < 0:
            yield at, ("constraint", None)
        elif likeness.twins.get(at) in used:
            yield at, ("twin", likeness.twins[at])
        elif likeness.followers.get(at) in used:
            yield at, ("follower", likeness.followers[at])
        else:
            yield at, (otherwise, None)


def _trend(table: Table, column: int, alone: Promise) -> float:
    """Return a number that is above 0 if the column's own points rise along its curve."""
    positions = table.by_column[column]
    positions = positions[positions <= len(table.axes[column].knots) - 1]
    centred = positions - positions.sum() / max(len(positions), 1)
    return float(interpolate(alone.points, positions) @ centred)
