"""Each modality is a subclass of `Schema`, and `MODALITIES` finds it by name."""

from collections.abc import Mapping, Sequence

from tfcvae._data.names import natural_order
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Rows
from tfcvae._data.schema.base import Schema, saved_schema
from tfcvae._data.schema.columns import field_values
from tfcvae._data.schema.modalities.arrays import ArraySchema
from tfcvae._data.schema.modalities.backbone import BackboneSchema
from tfcvae._data.schema.modalities.images import ImageSchema
from tfcvae._data.schema.modalities.parts import PartsSchema
from tfcvae._data.schema.modalities.sentences import SentenceSchema
from tfcvae._data.schema.modalities.table import TableSchema
from tfcvae._data.schema.modalities.text import TextSchema
from tfcvae._errors import InputError, printable

MODALITIES: dict[str, type[Schema]] = {
    "table": TableSchema,
    "text": TextSchema,
    "sentences": SentenceSchema,
    "images": ImageSchema,
    "backbone": BackboneSchema,
    "parts": PartsSchema,
    "features": ArraySchema,
}


def fit_schema(
    rows: Rows,
    modality: str,
    options: DataOptions,
    *,
    classes: Sequence[str] | None = None,
    bins: int | None = None,
    max_words: int | None = None,
) -> Schema:
    """Fit a schema to training rows. `bins=None` suits the number of rows, and 0 gives no bins."""
    if classes is None:
        classes = () if rows.labels is None else natural_order(rows.labels)
    shape = tuple(map(int, rows.inputs.shape[1:]))
    schema = MODALITIES[modality](
        kind=modality, shape=shape, classes=tuple(classes), options=options
    )
    return schema.fitted(rows.inputs, bins=bins, max_words=max_words)


def schema_from_json(saved: Mapping[str, object]) -> Schema:
    try:
        return specialised(saved_schema(saved))
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"The schema is damaged or from a newer version ({printable(repr(error))}). "
            "Restore it, or upgrade tfcvae."
        ) from error


def specialised(schema: Schema) -> Schema:
    """Convert a plain `Schema`, as release 0.1's pickles hold, to the class of its modality."""
    return MODALITIES[schema.modality](**field_values(schema))
