"""From a source's rows to all that fitting needs. It refuses bad input, and fits no classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_class_weight

from tfcvae._data import Data, Partition, Rows, Schema, fit_schema, partitioned
from tfcvae._data.partition.holding_out import VALIDATION_SHARE, has_labels, partition_unlabelled
from tfcvae._data.partition.label_checks import find_leaks
from tfcvae._data.partition.measurements import refuse_measurements, tell_of_counts
from tfcvae._data.rows import concatenated
from tfcvae._data.schema.modalities.backbone import BackboneSchema
from tfcvae._data.schema.modalities.sentences import SentenceSchema
from tfcvae._errors import InputError, notice
from tfcvae._fitting.baselines import Baselines
from tfcvae._fitting.choice import Validation
from tfcvae._fitting.positive import usual_positive
from tfcvae._fitting.splits import allowed_splits
from tfcvae._model.generator import Generator
from tfcvae._model.judge import Judge
from tfcvae._model.predictor import Predictor
from tfcvae._pretrained.extractors import extractor_of
from tfcvae._settings.data_facts import DataFacts
from tfcvae._settings.model import backbone_of, repays_pseudo_labels
from tfcvae._settings.recipes import has_maps, resolve
from tfcvae._settings.training import Settings

if TYPE_CHECKING:
    from tfcvae._cvae.training.strategies import Strategy
    from tfcvae._cvae.training.trainer import Examples, Training

_MOST_LEAKS_TOLD = 8
_PRETRAINED = {"text": SentenceSchema}


@dataclass(frozen=True)
class Prepared:
    """`settings.splits` is "auto" where the validation rows have yet to choose."""

    data: Data
    partition: Partition
    schema: Schema
    settings: Settings
    chosen: Mapping[str, Any]  # the settings that the user gave
    class_weights: np.ndarray  # (classes,)
    class_names: Sequence[str]  # as the user knows them; an estimator's schema numbers them
    why: str = ""  # a sentence, where a flag has settled what the splits test

    @cached_property
    def baselines(self) -> Baselines:
        return Baselines(self.schema, self.partition, self.class_weights, self.settings)

    def judge_of(self, predictor: Predictor) -> Judge | None:
        """The baseline that judges the model's redrawings, where it makes any."""
        redraws = isinstance(predictor, Generator) and predictor.redrawer
        return self.baselines.judge if redraws else None

    @cached_property
    def every(self) -> Rows:
        """The training rows and then the validation rows, on which cards are last fitted."""
        return concatenated(self.partition.train, self.partition.validation)

    @cached_property
    def held(self) -> Validation:
        labels = self.schema.encode_labels(self.partition.validation.labels)
        return Validation(labels, self.class_weights, self.partition.validation.weights)

    @property
    def unlabelled(self) -> int:
        """How many of the training rows have no label."""
        return int(pd.isna(self.partition.train.labels).sum())

    @property
    def repays_pseudo_labels(self) -> bool:
        return repays_pseudo_labels(self.unlabelled, len(self.partition.train))

    @property
    def positive(self) -> int | None:
        """Of two classes, the one whose risk is scored."""
        if len(self.schema.classes) != 2 or self.settings.positive is None:
            return None
        return self.schema.class_index(self.settings.positive)

    def examples(self, rows: Rows) -> "Examples":
        from tfcvae._cvae.training.trainer import Examples

        x = self.schema.transform(rows.inputs, quiet=True)
        return Examples(x, self.schema.encode_labels(rows.labels), rows.weights)

    def training(self, cluster: "Strategy | None" = None) -> "Training":
        """A C+VAE for these rows, before its first epoch. This starts TensorFlow."""
        from tfcvae._cvae.training.trainer import Training

        train, held = self.partition.train, self.partition.validation
        self.schema.adapt_extractor(train.inputs, held.inputs, self.partition.test.inputs)
        examples = self.examples(train), self.examples(held) if len(held) else None
        return Training(self.settings, self.schema, *examples, self.class_weights, cluster)


def prepare(
    data: Data,
    chosen: Mapping[str, Any],
    weights: np.ndarray | None = None,
    *,
    test: float | None = None,
    validation: float = VALIDATION_SHARE,
    class_names: Sequence[str] = (),
) -> Prepared:
    """`chosen` holds the settings that the user gave, and `weights` any that they gave classes.

    `test` and `validation` are the shares of the rows to hold out. By default the data's own
    options give the first.
    """
    partition, schema = _partition_and_schema(data, chosen, test, validation)
    labels = schema.encode_labels(partition.train.labels)
    classes, known = len(schema.classes), labels[labels >= 0]
    if chosen.get("class_weight") == "balanced" and len(known):
        own = partition.train.stands_for[labels >= 0]
        weights = compute_class_weight(
            "balanced", classes=np.arange(classes), y=known, sample_weight=own
        )
    weights = np.ones(classes) if weights is None else weights
    unlabelled, leaves = len(labels) - len(known), chosen.get("max_leaves", classes)
    profile = DataFacts(data.kind, schema.shape, len(labels), classes, unlabelled, leaves)
    if preset := backbone_of(chosen.get("encoder", Settings.encoder)):
        schema = _PRETRAINED.get(schema.modality, BackboneSchema).over(schema, preset)
        profile = replace(profile, modality=schema.modality)
    elif chosen.get("recipe") == "best" or profile.needs_pseudo_labels or has_maps(chosen, profile):
        profile = replace(profile, changes=schema.suited_changes(partition.train.inputs, labels))
    settings = resolve(chosen, profile, _has_gpu)  # It refuses what it must before any slow work.
    names, (splits, why) = class_names or schema.classes, allowed_splits(schema, partition, chosen)
    settings = replace(
        settings, splits=splits, positive=_positive(schema, partition, settings, names)
    )
    if preset:
        schema = schema.with_extractor(extractor_of(schema).from_preset(preset, schema.shape))
    return Prepared(data, partition, schema, settings, chosen, weights, names, why)


def _positive(
    schema: Schema, partition: Partition, settings: Settings, names: Sequence[str]
) -> str | None:
    """The class that `--positive` names, or else the usual one of two."""
    if settings.positive is not None:
        schema.class_index(settings.positive)
        if len(names) > 2:
            notice("--positive has no effect: there are more than two classes.")
        return settings.positive
    if len(names) != 2 or schema.clusters:
        return None
    labels = schema.encode_labels(np.r_[partition.train.labels, partition.validation.labels])
    weights = np.r_[partition.train.stands_for, partition.validation.stands_for]
    return schema.classes[usual_positive(names, labels, weights)]


def tell_of_leaks(train: Rows) -> None:
    for leak in find_leaks(train)[:_MOST_LEAKS_TOLD]:
        notice(str(leak))


def _has_gpu() -> bool:
    from tfcvae._keras.devices import has_gpu

    return has_gpu()


def _partition_and_schema(
    data: Data, chosen: Mapping[str, Any], test: float | None, validation: float
) -> tuple[Partition, Schema]:
    seed = chosen.get("seed", Settings.seed)
    if data.options.is_amount:
        raise InputError(
            "--loss and --exposure are for the scorecard of an amount, which has no network. Use "
            "`tfcvae train`."
        )
    if has_labels(data.train) or "max_leaves" not in chosen:
        refuse_measurements(data)
        partition = partitioned(data, seed=seed, test=test, validation=validation)
        tell_of_leaks(partition.train)
        schema = fit_schema(partition.train, data.kind, data.options)
        tell_of_counts(data, schema.classes)
        return partition, schema
    partition = partition_unlabelled(data, seed=seed, test=test)
    names = [f"cluster {number + 1}" for number in range(chosen["max_leaves"])]
    schema = fit_schema(partition.train, data.kind, data.options, classes=names)
    return partition, replace(schema, clusters=True)
