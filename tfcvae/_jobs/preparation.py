"""From a source's rows to all that training needs, with no TensorFlow."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tfcvae._data import Data, Rows, Schema, Split, fit_schema, split
from tfcvae._settings.recipes import Profile, resolve
from tfcvae._settings.training import Settings

if TYPE_CHECKING:
    from tfcvae._cvae.cluster import Cluster
    from tfcvae._cvae.training import Examples, Training


@dataclass(frozen=True)
class Prepared:
    data: Data
    parts: Split
    schema: Schema
    settings: Settings
    class_weights: Any = None  # one a class, where the user gave their own

    def examples(self, rows: Rows) -> "Examples":
        from tfcvae._cvae.training import Examples

        x = self.schema.transform(rows.inputs, quiet=True)
        return Examples(x, self.schema.encode_labels(rows.labels))

    def training(self, cluster: "Cluster | None" = None) -> "Training":
        from tfcvae._cvae.training import Training

        train, held = self.parts.train, self.parts.validation
        validation = self.examples(held) if len(held) else None
        examples = self.examples(train), validation
        return Training(self.settings, self.schema, *examples, cluster, self.class_weights)


def prepare(data: Data, chosen: Mapping[str, Any], **fractions: Any) -> Prepared:
    """`chosen` holds the settings that the user gave. `fractions` go to `split`."""
    parts = split(data, seed=chosen.get("seed", Settings.seed), **fractions)
    schema = fit_schema(parts.train, data.kind, data.options)
    profile = Profile(data.kind, schema.shape, len(parts.train), len(schema.classes))
    return Prepared(data, parts, schema, resolve(chosen, profile))
