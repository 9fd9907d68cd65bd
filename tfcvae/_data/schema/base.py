"""How raw rows become the model's tensor: what is saved, and what each modality must answer."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from tfcvae._batches import RowArray
from tfcvae._data.names import canonical, canonical_names, listed, meant, positions, quoted
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Expected
from tfcvae._data.schema.columns import COLUMNS, Column, TensorBlock, TextColumn, field_values
from tfcvae._data.schema.scales import Scale
from tfcvae._errors import InputError

# Rows by column name and value, which is None for a missing cell. Those of batches add up.
Unseen = Counter[tuple[str, str | None]]
_THROUGH_A_BACKBONE = {"images": "backbone", "text": "sentences"}  # by kind, the modality


@dataclass(frozen=True, kw_only=True)
class Schema:
    """Fitted on training rows, and saved as JSON. `modalities/` has a subclass for each input.

    `shape` is one row of the tensor. Arrays have `mean` and `scale`, both flat, and are first
    clipped to `low` and `high`, unless those are empty. For scorecards, each feature has `knots`.
    With a `backbone`, `shape` is an image's, and the tensor is what `extractor` makes of it.
    """

    tensor_dtype: ClassVar[str] = "float32"
    likelihood: ClassVar[str] = "gaussian"  # of the whole tensor, unless `blocks` divides it
    applicable_options: ClassVar[tuple[str, ...]] = ()  # of those that suit only some inputs
    baseline_strengths: ClassVar[tuple[float, ...]] = (1, 30)  # a logistic regression's C
    suits_boosting: ClassVar[bool] = True  # as a baseline, wherever scorecards can read it
    baseline_leaf_rows: ClassVar[tuple[int, ...]] = (1, 5, 50)  # a decision tree's least
    has_columns: ClassVar[bool] = False  # whether its scorecards give points to named columns
    is_embedded: ClassVar[bool] = False  # whether sums over the tensor mean nothing to a reader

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
    least_detail: tuple[float, ...] = field(default=(), repr=False, compare=False)  # of images
    clusters: bool = False  # whether the classes were found, with no labels
    backbone: str = ""
    parts: tuple[str, ...] = ()  # the names of those that the backbone looks for
    wordings: tuple[Sequence[str], ...] = ()  # each a term, and what `edit --name` calls it
    extractor: Any = field(default=None, repr=False, compare=False)  # saved in a file of its own

    @property
    def modality(self) -> str:
        """The key to each layer's table of modalities."""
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
    def moments(self) -> np.ndarray:
        """`mean` and `scale`, each in a row's shape."""
        return np.array([self.mean, self.scale], np.float32).reshape(2, *self.shape)

    @property
    def blocks(self) -> tuple[TensorBlock, ...]:
        """What the decoder models, over the flat tensor. The rest feeds the encoder only."""
        return (TensorBlock(self.likelihood, 0, math.prod(self.tensor_shape)),)

    @property
    def feature_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    def describe(self) -> list[tuple[str, str, str]]:
        """(column, kind, detail) for each input, safe to print."""
        raise NotImplementedError

    @staticmethod
    def conform(array: np.ndarray, to: Expected) -> np.ndarray:
        """An array's rows as this modality's raw inputs."""
        raise NotImplementedError

    def fitted(self, inputs: Any, *, bins: int | None = None, max_words: int | None = None) -> Self:
        """With what these training inputs teach. `bins=None` suits their number; 0 gives none."""
        return self

    def for_distances(self, *, standardise: bool) -> Self:
        """The form in which to draw a map of the rows."""
        return self

    def transform(self, inputs: Any, *, quiet: bool = False) -> Any:
        """What the model eats. Unless `quiet`, notices count what training never saw."""
        if not quiet:
            self.tell_of_unseen(self.unseen(inputs))
        return self._tensor(inputs)

    def _tensor(self, inputs: Any) -> RowArray:
        raise NotImplementedError

    def unseen(self, inputs: pd.DataFrame) -> Unseen:
        """The values among these inputs that training never saw."""
        return Counter()

    def tell_of_unseen(self, unseen: Unseen) -> None:
        """A notice for each column that has some."""

    def misfit(self, given: np.ndarray, rebuilt: np.ndarray) -> np.ndarray:
        """How far each flat row of the tensor lies from the decoder's version of it."""
        return np.square(given - rebuilt).sum(axis=1)

    def blank_rows(self, given: np.ndarray) -> np.ndarray:
        """Which flat rows of the tensor tell nothing."""
        return np.zeros(len(given), bool)

    def least_novelty(self, inputs: RowArray) -> np.ndarray | float:
        """What the raw inputs show by themselves, whatever the model makes of them."""
        return 0.0

    def affordable_rows(self, cells: int) -> float:
        """How many rows a baseline can be fitted to, at the cost of so many cells."""
        return cells / max(math.prod(self.shape), len(self.classes))

    def suited_changes(self, inputs: RowArray, labels: np.ndarray) -> frozenset[str]:
        """The augmentations that suit these training inputs."""
        return frozenset()

    def with_extractor(self, extractor: object) -> Self:
        """Joined to a pretrained network, where the modality reads through one."""
        return self

    def adapt_extractor(self, inputs: RowArray, *others: RowArray) -> None:
        """Fit that network's scaling to the training inputs. It keeps what it sees of all."""

    def save_extractor(self, folder: Path) -> None:
        """Write that network into a run's folder."""

    def scorecard_obstacle(self, inputs: RowArray) -> str:
        """What these inputs are, if scorecards can't read them."""
        return self.kind

    def for_scorecards(self, inputs: RowArray) -> Self:
        """Fitted anew on these inputs, in the form that scorecards read."""
        raise NotImplementedError

    @property
    def scales(self) -> tuple[Scale, ...]:
        """Of a schema in that form: each column's slots."""
        raise NotImplementedError

    def cells(self, inputs: RowArray) -> pd.DataFrame:
        """The inputs, with a column for each of `scales`."""
        raise NotImplementedError

    def wording(self, term: str) -> str:
        """What people read for a term. A pair with no wording of its own has its columns'."""
        if not (given := {name: text for name, text in self.wordings}):  # noqa: C416
            return term
        return given.get(term) or " × ".join(given.get(each, each) for each in term.split(" × "))

    def class_index(self, name: object) -> int:
        known = positions(self.classes)
        index = known.get(str(name), known.get(meant(canonical(name) or "", self.classes)))
        if index is None:
            raise InputError(
                f"There is no class {quoted(name)}. Use one of {listed(self.classes)}."
            )
        return index

    def encode_labels(self, labels: Any) -> np.ndarray:
        """Each label's index in `classes`, or -1 for None. Clusters match no label."""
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
    """The inverse of `to_json`, as a plain `Schema` of no modality."""
    values = _retyped(saved, list, tuple)
    columns = [_retyped(column, list, tuple) for column in values["columns"]]
    values["columns"] = tuple(COLUMNS[column.pop("kind")](**column) for column in columns)
    values["options"] = DataOptions.from_json(values["options"])
    return Schema(**values)


def _retyped(values: Mapping[str, object], old: type, new: type) -> dict[str, Any]:
    return {key: new(value) if isinstance(value, old) else value for key, value in values.items()}
