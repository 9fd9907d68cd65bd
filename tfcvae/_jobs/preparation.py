"""From a source's rows to all that training needs. Only images may import TensorFlow."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_class_weight

from tfcvae._data import Data, Rows, Schema, Split, fit_schema, split
from tfcvae._data.label_checks import find_leaks, refuse_measurements
from tfcvae._data.modalities.backbone import BackboneSchema
from tfcvae._data.modalities.sentences import SentenceSchema
from tfcvae._data.splitting import TEST_SHARE, VALIDATION_SHARE, has_labels, split_unlabelled
from tfcvae._errors import notice
from tfcvae._jobs.baselines import Baselines
from tfcvae._jobs.choice import Choice
from tfcvae._jobs.splits import choose_splits
from tfcvae._runs.extractors import extractor_of
from tfcvae._settings.model import backbone_of
from tfcvae._settings.recipes import Profile, resolve
from tfcvae._settings.training import Settings

if TYPE_CHECKING:
    from tfcvae._cvae.training.strategies import Strategy
    from tfcvae._cvae.training.trainer import Examples, Training

_MOST_LEAKS_TOLD = 8
_PRETRAINED = {"text": SentenceSchema}


@dataclass(frozen=True)
class Prepared:
    data: Data
    parts: Split
    schema: Schema
    settings: Settings
    class_weights: np.ndarray  # (classes,)
    baselines: Baselines
    choice: Choice

    @property
    def unlabelled(self) -> int:
        """How many of the training rows."""
        return int(pd.isna(self.parts.train.labels).sum())

    def examples(self, rows: Rows) -> "Examples":
        from tfcvae._cvae.training.trainer import Examples

        x = self.schema.transform(rows.inputs, quiet=True)
        return Examples(x, self.schema.encode_labels(rows.labels))

    def training(self, cluster: "Strategy | None" = None) -> "Training":
        from tfcvae._cvae.training.scorecard_refit import GivenSplits
        from tfcvae._cvae.training.trainer import Training

        given, scores = None, self.choice.validation.get("scorecard", {})
        if fitted := self.choice.fitted:
            given = GivenSplits(fitted.tree, fitted.scorecards, scores)
        train, held = self.parts.train, self.parts.validation
        self.schema.adapt_extractor(train.inputs, held.inputs, self.parts.test.inputs)
        validation = self.examples(held) if len(held) else None
        examples = self.examples(train), validation
        return Training(self.settings, self.schema, *examples, self.class_weights, cluster, given)


def prepare(
    data: Data,
    chosen: Mapping[str, Any],
    weights: np.ndarray | None = None,
    *,
    test: float = TEST_SHARE,
    validation: float = VALIDATION_SHARE,
) -> Prepared:
    """`chosen` holds the settings that the user gave, and `weights` any that they gave classes.

    `test` and `validation` are the shares of the rows to hold out.
    """
    parts, schema = _split(data, chosen, test, validation)
    labels = schema.encode_labels(parts.train.labels)
    classes, known = len(schema.classes), labels[labels >= 0]
    if chosen.get("class_weight") == "balanced" and len(known):
        weights = compute_class_weight("balanced", classes=np.arange(classes), y=known)
    weights = np.ones(classes) if weights is None else weights
    unlabelled, leaves = len(labels) - len(known), chosen.get("max_leaves", classes)
    profile = Profile(data.kind, schema.shape, len(labels), classes, unlabelled, leaves)
    if preset := backbone_of(chosen.get("encoder", Settings.encoder)):
        schema = _PRETRAINED.get(schema.modality, BackboneSchema).over(schema, preset)
        profile = replace(profile, kind=schema.modality)
    elif chosen.get("recipe") == "best" or profile.needs_pseudo_labels:
        profile = replace(profile, changes=schema.suited_changes(parts.train.inputs, labels))
    settings = resolve(chosen, profile, _has_gpu)  # It refuses what it must before any slow work.
    if preset:
        schema = schema.with_extractor(extractor_of(schema).from_preset(preset, schema.shape))
    baselines = Baselines(schema, parts, weights)
    choice = choose_splits(schema, parts, chosen, weights, baselines)
    if choice.fitted:
        schema = choice.fitted.schema
        settings = resolve(chosen, replace(profile, shape=schema.shape, has_scorecards=True))
    settings = replace(settings, splits=choice.splits)
    return Prepared(data, parts, schema, settings, weights, baselines, choice)


def _has_gpu() -> bool:
    from tfcvae._cvae.devices import has_gpu

    return has_gpu()


def _split(
    data: Data, chosen: Mapping[str, Any], test: float, validation: float
) -> tuple[Split, Schema]:
    seed = chosen.get("seed", Settings.seed)
    if has_labels(data.train) or "max_leaves" not in chosen:
        refuse_measurements(data)
        parts = split(data, seed=seed, test=test, validation=validation)
        for leak in find_leaks(parts.train)[:_MOST_LEAKS_TOLD]:
            notice(str(leak))
        return parts, fit_schema(parts.train, data.kind, data.options)
    parts = split_unlabelled(data, seed=seed, test=test)
    names = [f"cluster {number + 1}" for number in range(chosen["max_leaves"])]
    schema = fit_schema(parts.train, data.kind, data.options, classes=names)
    return parts, replace(schema, clusters=True)
