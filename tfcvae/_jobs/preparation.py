"""From a source's rows to all that training needs. Only images may import TensorFlow."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from tfcvae._data import Data, Rows, Schema, Split, fit_schema, split
from tfcvae._data.label_checks import find_leaks, refuse_measurements
from tfcvae._data.modalities.backbone import BackboneSchema
from tfcvae._data.splitting import has_labels, split_unlabelled
from tfcvae._errors import notice
from tfcvae._runs.backbone import Backbone
from tfcvae._settings.model import backbone_of
from tfcvae._settings.recipes import Profile, resolve
from tfcvae._settings.training import Settings

if TYPE_CHECKING:
    from tfcvae._cvae.training.strategies import Strategy
    from tfcvae._cvae.training.trainer import Examples, Training

_MOST_LEAKS_TOLD = 8


@dataclass(frozen=True)
class Prepared:
    data: Data
    parts: Split
    schema: Schema
    settings: Settings
    class_weights: Any = None  # one a class, where the user gave their own

    @property
    def unlabelled(self) -> int:
        """How many of the training rows."""
        return int(pd.isna(self.parts.train.labels).sum())

    def examples(self, rows: Rows) -> "Examples":
        from tfcvae._cvae.training.trainer import Examples

        x = self.schema.transform(rows.inputs, quiet=True)
        return Examples(x, self.schema.encode_labels(rows.labels))

    def training(self, cluster: "Strategy | None" = None) -> "Training":
        from tfcvae._cvae.training.trainer import Training

        train, held = self.parts.train, self.parts.validation
        self.schema.adapt_extractor(train.inputs)
        validation = self.examples(held) if len(held) else None
        examples = self.examples(train), validation
        return Training(self.settings, self.schema, *examples, cluster, self.class_weights)


def prepare(data: Data, chosen: Mapping[str, Any], **fractions: Any) -> Prepared:
    """`chosen` holds the settings that the user gave. `fractions` go to `split`."""
    parts, schema = _split(data, chosen, fractions)
    labels = schema.encode_labels(parts.train.labels)
    classes, unlabelled = len(schema.classes), int((labels < 0).sum())
    leaves = chosen.get("max_leaves", classes)
    profile = Profile(data.kind, schema.shape, len(labels), classes, unlabelled, leaves)
    if preset := backbone_of(chosen.get("encoder", Settings.encoder)):
        schema = BackboneSchema.over(schema, preset)
        settings = resolve(chosen, replace(profile, kind=schema.modality))
        extractor = Backbone.from_preset(preset, schema.shape)
        return Prepared(data, parts, schema.with_extractor(extractor), settings)
    if chosen.get("recipe") == "best" or profile.needs_pseudo_labels:
        profile = replace(profile, changes=schema.suited_changes(parts.train.inputs, labels))
    return Prepared(data, parts, schema, resolve(chosen, profile, _has_gpu))


def _has_gpu() -> bool:
    from tfcvae._cvae.devices import has_gpu

    return has_gpu()


def _split(data: Data, chosen: Mapping[str, Any], fractions: Any) -> tuple[Split, Schema]:
    seed = chosen.get("seed", Settings.seed)
    if has_labels(data.train) or "max_leaves" not in chosen:
        refuse_measurements(data)
        parts = split(data, seed=seed, **fractions)
        for leak in find_leaks(parts.train)[:_MOST_LEAKS_TOLD]:
            notice(str(leak))
        return parts, fit_schema(parts.train, data.kind, data.options)
    parts = split_unlabelled(data, seed=seed, **fractions)
    names = [f"cluster {number + 1}" for number in range(chosen["max_leaves"])]
    schema = fit_schema(parts.train, data.kind, data.options, classes=names)
    return parts, replace(schema, clusters=True)
