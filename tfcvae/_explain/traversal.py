"""The paper's pictures: a code carried across a split and decoded, and samples of each class."""

from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import CategoryColumn, Column, NumberColumn, Schema, TextColumn
from tfcvae._explain.reference import children
from tfcvae._explain.results import Traversal
from tfcvae._explain.subject import Subject

STEPS = 9
# How far past each side's mean a traversal goes, as a share of the gap between the two.
_OVERSHOOT = 1 / 6
_WORDS = 8


def side_means(subject: Subject, split: int) -> np.ndarray:
    """The mean of the split's dimension over the training rows that go left, then right."""
    tree = subject.tree
    return subject.reference.node_codes[list(children(tree, split)), tree.dim[split]]


def stops(subject: Subject, split: int, steps: int = STEPS) -> np.ndarray:
    left, right = side_means(subject, split)
    return left + (right - left) * np.linspace(-_OVERSHOOT, 1 + _OVERSHOOT, steps)


def carried(subject: Subject, split: int, start: np.ndarray, steps: int = STEPS) -> np.ndarray:
    """(steps, latent_dim): the code `start`, with the split's dimension at each stop."""
    codes = np.tile(start, (steps, 1))
    codes[:, subject.tree.dim[split]] = stops(subject, split, steps)
    return codes


def traversal(subject: Subject, split: int, start: np.ndarray, steps: int = STEPS) -> Traversal:
    tree, codes = subject.tree, carried(subject, split, start, steps)
    left, right = map(tree.names_below, children(tree, split))
    return Traversal(
        split=split,
        dim=int(tree.dim[split]),
        threshold=float(tree.threshold[split]),
        left=left,
        right=right,
        values=codes[:, tree.dim[split]],
        frames=_in_own_units(subject.schema, subject.predictor.decode(codes)),
        contrasts=subject.reference.contrasts.get(split, ()),
    )


def class_samples(subject: Subject, count: int) -> np.ndarray:
    """(classes, count, ...): decoded draws from each class's prior, as in the paper's Figure 7."""
    mixture = subject.predictor.mixture
    labels = np.repeat(np.arange(subject.tree.num_classes), count)
    codes = mixture.draw(labels, np.random.default_rng(0))
    if not mixture.means.any():  # the standard prior
        codes += subject.class_codes[labels]
    return subject.predictor.decode(codes).reshape(-1, count, *subject.schema.shape)


def _in_own_units(schema: Schema, decoded: np.ndarray) -> Any:
    if schema.columns:
        return pd.DataFrame({column.name: _cells(column, decoded) for column in schema.columns})
    if schema.backbone:
        return decoded
    if schema.kind == "features":
        decoded = decoded * np.array(schema.scale) + np.array(schema.mean)
    return decoded.reshape(-1, *schema.shape)


def _cells(column: Column, decoded: np.ndarray) -> Any:
    """The expected number, the likeliest category, or the words most above their usual weight."""
    part = decoded[:, column.start : column.stop]
    if isinstance(column, TextColumn):
        leading = np.argsort(part.mean(axis=0) - part, axis=1)[:, :_WORDS]
        return [" ".join(column.vocabulary[word] for word in words) for words in leading]
    if isinstance(column, CategoryColumn):
        names = (*column.categories, *["(other)"] * bool(column.rare), None)
        return [names[slot] for slot in part.argmax(axis=1)]
    assert isinstance(column, NumberColumn)
    numbers = (part[:, 0].astype(float) * column.scale + column.mean).clip(column.min, column.max)
    numbers = numbers.round() if column.integer else numbers
    return np.round(numbers * 86_400).astype("datetime64[s]") if column.kind == "date" else numbers
