"""What explanations need to know of the training rows, so that they work without them.

It holds means and each column's quantiles, and no whole row.
"""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._batches import flattened
from tfcvae._data import CategoryColumn, NumberColumn, Rows, Schema
from tfcvae._explain.contrasts import find_contrasts
from tfcvae._explain.results import Contrast
from tfcvae._predictor.protocol import Predictor
from tfcvae._runs.folder import opening
from tfcvae._runs.novelty import Novelty
from tfcvae._tree.axis import Tree

_FILE = "reference.npz"
_ARRAYS = ("node_codes", "node_spreads", "mean_input", "typical", "choices")
_ROWS, _ROWS_A_CLASS, _MAX_CELLS = 4000, 20, 2**25
_TYPICAL, _CHOICES = 11, 32
_LEAST_HELD_OUT = 20


@dataclass(frozen=True, kw_only=True, eq=False)
class Reference:
    """`typical` and `choices` have a column for each array feature, or each column but text."""

    node_codes: np.ndarray  # (nodes, latent_dim): the mean code of the rows that arrive
    node_spreads: np.ndarray  # and their standard deviations
    mean_input: np.ndarray  # flat and scaled
    typical: np.ndarray  # evenly spaced order statistics of a number, or of a category's slot
    choices: np.ndarray  # values that a counterfactual may give a number
    contrasts: dict[int, tuple[Contrast, ...]]  # by split
    novelty: Novelty | None

    def save(self, folder: Path) -> None:
        contrasts = {node: list(map(asdict, each)) for node, each in self.contrasts.items()}
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        np.savez_compressed(
            folder / _FILE, allow_pickle=False, contrasts=json.dumps(contrasts), **arrays
        )
        if self.novelty is not None:
            self.novelty.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with opening(folder / _FILE), np.load(folder / _FILE) as saved:
            contrasts = {
                int(node): tuple(Contrast(**{**c, "bands": tuple(c["bands"])}) for c in each)
                for node, each in json.loads(str(saved["contrasts"])).items()
            }
            arrays = {name: saved[name] for name in _ARRAYS}
        return cls(**arrays, contrasts=contrasts, novelty=Novelty.load(folder))


def fit_reference(
    predictor: Predictor, schema: Schema, train: Rows, validation: Rows | None = None
) -> Reference:
    """Novelty is ranked among `validation` rows, which the decoder hasn't learned by heart."""
    tree, sample = predictor.head.tree, sample_of(train, schema)
    x = flattened(schema.transform(sample.inputs, quiet=True))
    codes, _ = predictor.encode(x)
    arrives = arrivals(tree, codes)
    contrasts = {}
    for split in tree.splits if schema.kind != "images" else ():
        order = np.argsort(codes[:, tree.dim[split]])
        left, right = (order[arrives[side, order]] for side in children(tree, split))
        contrasts[int(split)] = find_contrasts(schema, sample.inputs, x, left, right)
    held = x[:0]
    if validation is not None and len(validation):
        held = flattened(schema.transform(sample_of(validation, schema).inputs, quiet=True))
    if len(held) < _LEAST_HELD_OUT:
        held = np.concatenate([held, x])
    values = _column_values(schema, train.inputs if schema.columns else sample.inputs)
    return Reference(
        node_codes=_node_codes(tree, codes, arrives),
        node_spreads=np.stack(
            [codes[rows if rows.sum() > 2 else slice(None)].std(axis=0) for rows in arrives]
        ),
        mean_input=x.mean(axis=0),
        typical=_spaced(values, (np.arange(_TYPICAL) + 0.5) / _TYPICAL),
        choices=_choices(values),
        contrasts=contrasts,
        novelty=Novelty.fit(predictor, schema, held),
    )


def sample_of(rows: Rows, schema: Schema, most: int = _ROWS) -> Rows:
    """A seeded sample that fits in memory as dense floats, with some rows of every class."""
    order = np.random.default_rng(0).permutation(len(rows))
    cells = _MAX_CELLS * (4 if schema.backbone else 1)  # whose images stay bytes
    most = int(np.clip(cells // math.prod(schema.shape), 64, most))
    chosen = np.arange(len(order)) < most
    if rows.labels is not None:
        labels = pd.Series(pd.factorize(rows.labels[order])[0])
        rank = labels.groupby(labels).cumcount().to_numpy()
        chosen |= rank < np.clip(most // len(schema.classes), 1, _ROWS_A_CLASS)
    return rows.take(np.sort(order[chosen]))


def children(tree: Tree, split: int) -> tuple[int, int]:
    return int(tree.left[split]), int(tree.right[split])


def arrivals(tree: Tree, codes: np.ndarray) -> np.ndarray:
    """(nodes, rows): whether the code passes through the node."""
    return tree.below[:, tree.route(codes)]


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


def _column_values(schema: Schema, inputs: Any) -> np.ndarray:
    """(rows, columns), each sorted by itself, with missing numbers last."""
    if schema.kind == "features":
        dense = inputs.toarray() if sparse.issparse(inputs) else np.asarray(inputs)
        return np.sort(dense.reshape(len(dense), -1), axis=0)
    columns = [
        column.numbers(inputs[column.name])
        if isinstance(column, NumberColumn)
        else column.slots(inputs[column.name])
        for column in schema.columns
        if isinstance(column, NumberColumn | CategoryColumn)
    ]
    return np.sort(np.column_stack(columns), axis=0) if columns else np.zeros((1, 0))


def _spaced(ordered: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return ordered[np.round(shares * (len(ordered) - 1)).astype(int)]


def _choices(values: np.ndarray) -> np.ndarray:
    """Half are spaced among the distinct values, so a column that is mostly 0 offers others."""
    shares = np.linspace(0, 1, _CHOICES // 2)
    choices = np.empty((_CHOICES, values.shape[1]), values.dtype)
    for column, ordered in enumerate(values.T):
        known = ordered[~np.isnan(ordered)] if not np.isnan(ordered[0]) else ordered[:1]
        between = _spaced(np.unique(known), (shares[1:] + shares[:-1]) / 2)
        choices[:, column] = np.r_[_spaced(known, np.r_[shares, 0.5]), between]
    return choices
