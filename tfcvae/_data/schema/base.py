"""A schema turns raw rows into the model's tensor. This base says what each modality provides."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from tfcvae._batches import RowArray
from tfcvae._data.names import canonical, canonical_names, listed, meant, positions, quoted
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Expected
from tfcvae._data.schema.columns import (
    COLUMNS,
    Column,
    NumberColumn,
    TensorBlock,
    TextColumn,
    field_values,
)
from tfcvae._data.schema.scales import Scale
from tfcvae._errors import InputError

# This counts rows by column name and value, which is None for a missing cell. The counts of batches
# can be added.
Unseen = Counter[tuple[str, str | None]]
# Data of these modalities has another when it is read through a pretrained network.
_THROUGH_A_BACKBONE = {"images": "backbone", "text": "sentences"}


@dataclass(frozen=True, kw_only=True)
class Schema:
    """A schema is fitted on training rows and saved as JSON. Each modality has a subclass.

    `shape` is one row of the tensor. Arrays have `mean` and `scale`, both flat, and are first
    clipped to `low` and `high`, unless those are empty. For scorecards, each feature has `knots`.
    With a `backbone`, `shape` is an image's, and the tensor is what `extractor` makes of it.
    """

    tensor_dtype: ClassVar[str] = "float32"
    # The decoder uses this for the whole tensor, unless `blocks` divides it.
    likelihood: ClassVar[str] = "gaussian"
    # Some data options suit only some modalities. This one accepts these.
    applicable_options: ClassVar[tuple[str, ...]] = ()
    # This says whether the modality's scorecards give points to named columns.
    has_columns: ClassVar[bool] = False
    # This says whether the tensor is an embedding, whose sums mean nothing to a reader.
    is_embedded: ClassVar[bool] = False
    # This says whether a row of the tensor whose values are all equal is an empty input.
    can_be_blank: ClassVar[bool] = False

    kind: str
    shape: tuple[int, ...]
    classes: tuple[str, ...] = ()
    options: DataOptions = field(default_factory=DataOptions)
    columns: tuple[Column, ...] = field(default=(), repr=False)
    mean: tuple[float, ...] = field(default=(), repr=False)
    scale: tuple[float, ...] = field(default=(), repr=False)
    low: tuple[float, ...] = field(default=(), repr=False, compare=False)
    high: tuple[float, ...] = field(default=(), repr=False, compare=False)
    knots: tuple[Sequence[float], ...] = field(default=(), repr=False, compare=False)
    # An ordinary image has at least this contrast and this sharpness.
    least_detail: tuple[float, ...] = field(default=(), repr=False, compare=False)
    clusters: bool = False  # This is true if the classes were found without labels.
    backbone: str = ""
    parts: tuple[str, ...] = ()  # These name the parts that the backbone looks for.
    # Each pair holds a term, and what `edit --name` calls it.
    wordings: tuple[Sequence[str], ...] = ()
    # Each pair holds a column, and the reason that it gives to a row of the `declined` class.
    adverse: tuple[Sequence[str], ...] = ()
    declined: int = -1
    # The pretrained network is saved in a file of its own.
    extractor: Any = field(default=None, repr=False, compare=False)

    @property
    def modality(self) -> str:
        """Return the key to each layer's table of modalities."""
        if self.parts:
            return "parts"
        return _THROUGH_A_BACKBONE[self.kind] if self.backbone else self.kind

    @property
    def tensor_shape(self) -> tuple[int, ...]:
        return self.shape

    @property
    def text_columns(self) -> tuple[TextColumn, ...]:
        return tuple(column for column in self.columns if isinstance(column, TextColumn))

    @property
    def codes(self) -> dict[str, tuple[float, ...]]:
        """Return the special codes of each column that has any."""
        return {c.name: c.codes for c in self.columns if isinstance(c, NumberColumn) and c.codes}

    def with_columns(self, columns: Iterable[Column]) -> Self:
        """Return the schema of these columns, laid end to end in the tensor."""
        laid, start = [], 0
        for column in columns:
            laid.append(replace(column, start=start))
            start = laid[-1].stop
        return replace(self, shape=(start,), columns=tuple(laid))

    @property
    def moments(self) -> np.ndarray:
        """Return `mean` and `scale`, each in a row's shape."""
        return np.array([self.mean, self.scale], np.float32).reshape(2, *self.shape)

    @property
    def blocks(self) -> tuple[TensorBlock, ...]:
        """Return the ranges of the flat tensor that the decoder models.

        Only the encoder reads the rest.
        """
        return (TensorBlock(self.likelihood, 0, math.prod(self.tensor_shape)),)

    @property
    def feature_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    def describe(self) -> list[tuple[str, str, str]]:
        """Return (column, type, detail) for each input, safe to print."""
        raise NotImplementedError

    @staticmethod
    def conform(array: np.ndarray, to: Expected) -> np.ndarray:
        """Convert an array's rows to this modality's raw inputs."""
        raise NotImplementedError

    def fitted(self, inputs: Any, *, bins: int | None = None, max_words: int | None = None) -> Self:
        """Return a schema that is fitted to these training inputs.

        `bins` limits a number column's bins. None suits them to the rows, and 0 gives none.
        """
        return self

    def for_distances(self, *, standardise: bool) -> Self:
        """Return the schema whose tensor suits measuring distances between rows, for a map."""
        return self

    def transform(self, inputs: Any, *, quiet: bool = False) -> Any:
        """Return the model's tensor. Unless `quiet`, notices count what training never saw."""
        if not quiet:
            self.tell_of_unseen(self.unseen(inputs))
        return self._tensor(inputs)

    def _tensor(self, inputs: Any) -> RowArray:
        raise NotImplementedError

    def unseen(self, inputs: pd.DataFrame) -> Unseen:
        """Count the values among these inputs that training never saw."""
        return Counter()

    def tell_of_unseen(self, unseen: Unseen) -> None:
        """Give a notice for each column that has unseen values."""

    def least_novelty(self, inputs: RowArray) -> np.ndarray | float:
        """What the raw inputs show by themselves, whatever the model makes of them."""
        return 0.0

    def suited_changes(self, inputs: RowArray, labels: np.ndarray) -> frozenset[str]:
        """Return the augmentations that suit these training inputs."""
        return frozenset()

    def with_extractor(self, extractor: object) -> Self:
        """Return the schema with this pretrained network, if the modality reads through one."""
        return self

    def adapt_extractor(self, inputs: RowArray, *others: RowArray) -> None:
        """Fit that network's scaling to `inputs`. It remembers its outputs for `others` too."""

    def save_extractor(self, folder: Path) -> None:
        """Write that network into a run's folder."""

    def scorecard_obstacle(self, inputs: RowArray) -> str:
        """Describe these inputs if scorecards can't read them, or else return an empty string."""
        return self.kind

    def for_scorecards(self, inputs: RowArray) -> Self:
        """Return a schema that is fitted anew on these inputs, in the form that scorecards read."""
        raise NotImplementedError

    @property
    def scales(self) -> tuple[Scale, ...]:
        """Return each column's slots. The schema must be one that `for_scorecards` returned."""
        raise NotImplementedError

    def cells(self, inputs: RowArray) -> pd.DataFrame:
        """Return the inputs, with a column for each of `scales`."""
        raise NotImplementedError

    def wording(self, term: str) -> str:
        """Return what people read for a term.

        A pair with no wording of its own uses its columns'.
        """
        if not (given := {name: text for name, text in self.wordings}):  # noqa: C416
            return term
        return given.get(term) or " × ".join(given.get(each, each) for each in term.split(" × "))

    def reason_texts(self, terms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return what each term is called as a reason, and the first term that is called so.

        Both are (classes, terms), since the declined class has its own words. Amounts have one row.
        """
        texts = np.array([[*map(self.wording, terms)]] * max(len(self.classes), 1), object)
        for term, text in self.adverse:
            texts[self.declined, np.array(terms, object) == term] = text
        codes = (pd.factorize(each)[0] for each in texts)
        return texts, np.stack([np.unique(each, return_index=True)[1][each] for each in codes])

    def class_index(self, name: object) -> int:
        known = positions(self.classes)
        index = known.get(str(name), known.get(meant(canonical(name) or "", self.classes)))
        if index is None:
            raise InputError(
                f"There is no class {quoted(name)}. Use one of {listed(self.classes)}."
            )
        return index

    def encode_labels(self, labels: Any) -> np.ndarray:
        """Return each label's index in `classes`, or -1 for None. Clusters match no label."""
        if self.clusters:
            return np.full(len(labels), -1)
        codes, names = pd.factorize(canonical_names(np.asarray(labels, dtype=object)))
        index = positions(self.classes)
        if unknown := [name for name in names if name not in index]:
            raise InputError(
                f"The model has no class {listed(unknown)}. It knows {listed(self.classes)}. "
                "Spell the labels alike, or remove those rows."
            )
        return np.array([*(index[name] for name in names), -1], np.int64)[codes]

    def to_json(self) -> dict[str, object]:
        saved = field_values(self)
        del saved["extractor"]
        saved["options"] = _retyped(asdict(self.options), tuple, list)
        saved["columns"] = [
            _retyped({"kind": column.type, **field_values(column)}, tuple, list)
            for column in self.columns
        ]
        return _retyped(saved, tuple, list)


def saved_schema(saved: Mapping[str, object]) -> Schema:
    """Invert `to_json`, giving a plain `Schema` of no modality."""
    values = _retyped(saved, list, tuple)
    columns = [_retyped(column, list, tuple) for column in values["columns"]]
    values["columns"] = tuple(COLUMNS[column.pop("kind")](**column) for column in columns)
    values["options"] = DataOptions.from_json(values["options"])
    return Schema(**values)


def _retyped(values: Mapping[str, object], old: type, new: type) -> dict[str, Any]:
    return {key: new(value) if isinstance(value, old) else value for key, value in values.items()}
