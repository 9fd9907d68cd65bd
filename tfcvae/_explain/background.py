"""Fit the reference on training rows, which explainers call their background."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from tfcvae._batches import flattened
from tfcvae._data import NumberColumn, Rows, Schema
from tfcvae._explain.modalities import EXPLAINERS, explainer_type
from tfcvae._explain.reference import Reference, arrivals, evenly_spaced, sides_in_order, spaced
from tfcvae._model.judge import Judge
from tfcvae._model.predictor import Predictor
from tfcvae._model.trees.axis import Tree
from tfcvae._novelty.fitting import fit_novelty
from tfcvae._novelty.ties.values import Tied

_ROWS, _ROWS_A_CLASS = 4000, 20
_TYPICAL, _CHOICES, _FINER = 11, 32, 512


def fit_reference(
    predictor: Predictor,
    schema: Schema,
    train: Rows,
    validation: Rows | None = None,
    judge: Judge | None = None,
) -> Reference:
    """Novelty is ranked among the `validation` rows, or among folds where those are few."""
    tree, sample = predictor.tree, sample_of(train, schema)
    x = flattened(schema.transform(sample.inputs, quiet=True))
    codes = predictor.decide(x).values
    arrives, modality = arrivals(tree, codes), explainer_type(predictor, schema)
    contrasts = {
        split: modality.contrasts(schema, sample, x, *sides_in_order(tree, split, codes))
        for split in tree.splits.tolist()
    }
    values = np.sort(modality.column_values(schema, train, sample), axis=0)  # missing ones last
    novelty = fit_novelty(predictor, schema, train, validation, tied := modality.tied(schema))
    ties, measured = novelty.ties, _without_codes(values, tied)
    reference = Reference(
        node_codes=_node_codes(tree, codes, arrives),
        node_spreads=np.stack(
            [codes[rows if rows.sum() > 2 else slice(None)].std(axis=0) for rows in arrives]
        ),
        mean_input=x.mean(axis=0),
        typical=evenly_spaced(values, _TYPICAL),
        # With some spaced among the distinct values, a column that is mostly 0 offers others.
        choices=_choices(measured, _CHOICES, spaced),
        contrasts=contrasts,
        novelty=novelty,
        judge=judge,
        finer=_choices(measured[:, ties.sums.predicted], _FINER, _by_ratios) if ties else None,
    )
    return modality.completed(reference, predictor, schema, train, validation)


def sample_of(rows: Rows, schema: Schema, most: int = _ROWS) -> Rows:
    """A seeded sample that fits in memory as dense floats, with some rows of every class."""
    order = np.random.default_rng(0).permutation(len(rows))
    cells = EXPLAINERS[schema.modality].sample_cells
    most = int(np.clip(cells // math.prod(schema.shape), 64, most))
    chosen = np.arange(len(order)) < most
    if rows.labels is not None and schema.classes:
        labels = pd.Series(pd.factorize(rows.labels[order])[0])
        rank = labels.groupby(labels).cumcount().to_numpy()
        chosen |= rank < np.clip(most // len(schema.classes), 1, _ROWS_A_CLASS)
    return rows.take(np.sort(order[chosen]))


def _node_codes(tree: Tree, codes: np.ndarray, arrives: np.ndarray) -> np.ndarray:
    means = np.zeros((len(arrives), codes.shape[1]), np.float32)
    for node, rows in enumerate(arrives):
        if rows.any():
            means[node] = codes[rows].mean(axis=0)
        else:  # No sampled row comes here, so step from the parent into this node's box.
            dim = tree.dim[tree.parent[node]]
            lower, upper = tree.interval(node, dim)
            means[node] = means[tree.parent[node]]
            inset = min(1.0, (upper - lower) / 2)
            means[node, dim] = np.clip(means[node, dim], lower + inset, upper - inset)
    return means


def _without_codes(values: np.ndarray, columns: Sequence[Tied]) -> np.ndarray:
    """Treat special codes as missing, and keep each column in order."""
    measured = values.copy()
    for own, column in zip(measured.T, columns, strict=False):
        if isinstance(column, NumberColumn) and column.codes:
            own[column.code_of(own) >= 0] = np.nan
            own.sort()
    return measured


def _choices(
    values: np.ndarray, count: int, spacing: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Half are quantiles, and `spacing` picks the others from a column's distinct values."""
    shares = np.linspace(0, 1, count // 2)
    choices = np.empty((count, values.shape[1]), values.dtype)
    for column, ordered in enumerate(values.T):
        known = ordered[~np.isnan(ordered)] if not np.isnan(ordered[0]) else ordered[:1]
        between = spacing(np.unique(known), (shares[1:] + shares[:-1]) / 2)
        choices[:, column] = np.r_[spaced(known, np.r_[shares, 0.5]), between]
    return choices


def _by_ratios(distinct: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """These are about even in their logs, so that small totals are met as closely as large ones."""
    logs = np.arcsinh(distinct / (np.quantile(np.abs(distinct.astype(float)), 0.02) or 1))
    places = np.searchsorted(logs, logs[0] + shares * (logs[-1] - logs[0]))
    return distinct[places.clip(max=len(distinct) - 1)]
