"""A tree embedding's run folder."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._data import Partition, Rows, Schema, partitioned
from tfcvae._errors import InputError, printable
from tfcvae._files import opening
from tfcvae._model.trees.oblique import Matrix, ObliqueTree
from tfcvae._runs.embedding_nodes import node_statistics
from tfcvae._runs.folder import RECORD, write_json
from tfcvae._runs.origin import reload_data
from tfcvae._runs.run import Run

if TYPE_CHECKING:
    from tfcvae._data import Data
    from tfcvae._embedding.estimator import TreeEmbedding

RUN_TYPE = "embedding"


@dataclass(frozen=True, eq=False)
class Maps:
    """What reports and explanations need of the training rows, so that they can do without them."""

    free: np.ndarray  # (rows, 2), as are the next two
    direct: np.ndarray
    tree: np.ndarray
    leaf: np.ndarray  # (rows,)
    label: np.ndarray  # (rows,): an index into the schema's classes, or -1
    ids: np.ndarray  # (rows,)
    means: np.ndarray  # (nodes, features): the mean of the rows that reach each node
    spread: np.ndarray  # (features,): standard deviations
    # As in `NodeStatistics`. Runs of format 1 lack both.
    spreads: np.ndarray | None = None
    fidelity: np.ndarray | None = None


class StoredEmbedding(Run):
    """What an embedding's folder holds. Each file is opened when it is first needed."""

    @cached_property
    def tree(self) -> ObliqueTree:
        path = self.folder / "tree.npz"
        with opening(path), np.load(path) as arrays:
            tree = ObliqueTree(**arrays)
            if tree.weights.shape[2] != np.prod(self.schema.shape):
                raise InputError(
                    f"In {printable(self.folder)}, tree.npz does not match schema.json."
                )
        return tree

    @cached_property
    def maps(self) -> Maps:
        with opening(self.folder / "maps.npz"), np.load(self.folder / "maps.npz") as arrays:
            return Maps(**arrays)

    def own_parts(self) -> Partition:
        """The training and test rows, read again from where they were."""
        with opening(self.folder / RECORD):
            data = reload_data(self.record["data"], self.schema)
            return divide(data, self.record["settings"]["seed"])

    def _answers(self, batches: Iterable[Rows]) -> Iterator[tuple[Rows, pd.DataFrame]]:
        """`id`, `z1`, `z2` and `leaf`."""
        for rows in batches:
            x = as_matrix(self.schema, rows, quiet=True)
            leaf = self.tree.apply(x)
            z1, z2 = self.tree.place(x, leaf).T
            yield rows, pd.DataFrame({"id": rows.ids, "z1": z1, "z2": z2, "leaf": leaf})


def divide(data: "Data", seed: int) -> Partition:
    """Rows are held out only where there are labels to score them by."""
    if data.train.labels is None:
        return partitioned(data, seed=seed, labelled=False, validation=0, test=0)
    return partitioned(data, seed=seed, labelled=False, validation=0)


def as_matrix(schema: Schema, rows: Rows, *, quiet: bool = False) -> Matrix:
    """What the tree takes: float32 (rows, features), sparse for text."""
    x = schema.transform(rows.inputs, quiet=quiet)
    if sparse.issparse(x):
        return sparse.csr_matrix(x, dtype=np.float32)
    return np.asarray(x, np.float32).reshape(len(rows), -1)


def label_indices(schema: Schema, rows: Rows) -> np.ndarray:
    """-1 for a row with no label, or with one that training never saw."""
    if rows.labels is None:
        return np.full(len(rows), -1)
    return pd.Index(schema.classes, dtype=object).get_indexer(pd.Index(rows.labels, dtype=object))


def write_embedding(
    folder: Path, fitted: "TreeEmbedding", schema: Schema, rows: Rows, x: Matrix
) -> None:
    """Everything but `run.json` and the report. `x` is `rows` as a matrix."""
    tree, leaf = fitted.tree_, fitted.tree_.apply(x)
    nodes = node_statistics(tree, x, leaf)
    maps = Maps(
        free=fitted.free_embedding_.astype(np.float32),
        direct=fitted.direct_embedding_.astype(np.float32),
        tree=fitted.embedding_.astype(np.float32),
        leaf=leaf,
        label=label_indices(schema, rows),
        ids=rows.ids.astype("U80"),
        spread=nodes.spreads[0],
        **vars(nodes),
    )
    write_json(folder / "schema.json", schema.to_json())
    history = pd.DataFrame(map(asdict, fitted.history_))
    history.to_csv(folder / "history.csv", index=False, float_format="%.6g")
    np.savez_compressed(folder / "tree.npz", **vars(tree))
    np.savez_compressed(folder / "maps.npz", **vars(maps))
