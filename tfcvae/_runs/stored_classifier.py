"""A classifier's run folder."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tfcvae._data import DataOptions, Partition, Rows, Schema, partitioned
from tfcvae._data.partition.holding_out import partition_unlabelled
from tfcvae._data.rows import concatenated
from tfcvae._errors import InputError, printable
from tfcvae._files import opening
from tfcvae._model import saved, tables
from tfcvae._model.generator import Generator, NoNetworkError
from tfcvae._model.points_card import scale_of
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._model.trees.axis import Tree
from tfcvae._novelty.ranking import UNUSUAL, Novelty, tell_of_unusual
from tfcvae._runs.folder import RECORD
from tfcvae._runs.origin import reload_data
from tfcvae._runs.run import Run, batches
from tfcvae._settings.training import Settings

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE
    from tfcvae._validate.scores import Outcomes

RUN_TYPE = "cvae"
_LABELLED = 2  # added to a confidence, so that such a row comes after all without a label


class StoredClassifier(Run):
    """What a classifier's folder holds. Each file is opened when it is first needed."""

    @cached_property
    def model(self) -> "CVAE":
        """The C+VAE in Keras. A tree of cards has none."""
        if "model.keras" not in self.record["files"]:
            raise NoNetworkError.lacking("Keras model")
        from tfcvae._cvae.loading import load_model

        model = load_model(self.folder / "model.keras")
        self._check_belongs("model.keras", model.row_shape, model.num_classes)
        return model

    @cached_property
    def predictor(self) -> Predictor:
        """Runs of format 1 have no saved one, and answer through Keras."""
        if saved.FILE not in self.record["files"]:
            return self._keras_predictor()
        with opening(self.folder / saved.FILE), np.load(self.folder / saved.FILE) as arrays:
            predictor = saved.load_predictor(arrays, self._keras_predictor)
        self._check_belongs(saved.FILE, predictor.row_shape, predictor.tree.num_classes)
        return predictor

    def _keras_predictor(self) -> Generator:
        from tfcvae._cvae.predictor import KerasPredictor

        return KerasPredictor(self.model)

    def _check_belongs(self, file: str, row_shape: tuple[int, ...] | None, classes: int) -> None:
        if (row_shape, classes) != (self.schema.tensor_shape, len(self.schema.classes)):
            raise InputError(
                f"In {printable(self.folder)}, {file} and schema.json are from different runs."
            )

    @cached_property
    def tree(self) -> Tree:
        return self.predictor.tree.named(self.schema.classes)

    @property
    def history(self) -> pd.DataFrame:
        """A row for each epoch of a network's training, and so none for a tree of cards."""
        return super().history if "history.csv" in self.record["files"] else pd.DataFrame()

    @property
    def folds(self) -> "Outcomes | None":
        """The held-out predictions that give the scores of a run with no test rows."""
        from tfcvae._validate import held_out  # which `predict` shouldn't wait for

        if held_out.FILE not in self.record["files"]:
            return None
        with opening(self.folder / held_out.FILE):
            return held_out.load_folds(self.folder)

    @property
    def settings(self) -> Settings:
        with opening(self.folder / RECORD):
            return Settings(**self.record["settings"])

    def points(self, source: object, **options: object) -> pd.DataFrame:
        """`id`, `split`, `term`, `value` and `points`, for each scorecard on each row's path."""
        return tables.points_table(self.predictor, self.schema, self.read(source, **options))

    def own_parts(self) -> Partition:
        """The training, validation and test rows, read again from where they were."""
        with opening(self.folder / RECORD):
            data, seed = reload_data(self.record["data"], self.schema), self.settings.seed
            return (
                partition_unlabelled(data, seed=seed)
                if self.schema.clusters
                else partitioned(data, seed=seed)
            )

    def most_uncertain(self, source: object, count: int, **options: object) -> Rows:
        """The least sure rows, in that order: of those with no label, if there are any."""
        return least_sure(self, batches(self.schema, source, DataOptions.from_json(options)), count)

    def _answers(self, batches: Iterable[Rows]) -> Iterator[tuple[Rows, pd.DataFrame]]:
        """`id`, `prediction`, `confidence`, `leaf`, each `p_CLASS` and `novelty`.

        Where a class has several leaves, `leaf_name` follows, and then a table's `unusual_column`.
        A card with whole points ends with `score`.
        """
        ranking, unusual, total = Novelty.load(self.folder), 0, 0
        culprits: Counter[str] = Counter()
        for rows in batches:
            x = self.schema.transform(rows.inputs, quiet=True)
            decided = self.predictor.decide(x)
            table = predictions_table(rows, self.schema, decided)
            novelty = ranking.of(self.predictor, self.schema, x, decided, rows.inputs)
            unusual, total = unusual + int((novelty > UNUSUAL).sum()), total + len(rows)
            table["novelty"] = novelty.round(6)
            if self.tree.has_kinds:
                table["leaf_name"] = table["leaf"].map(self.tree.leaf_names)
            if ranking.ties:
                names = ranking.culprits(x, novelty)
                table["unusual_column"] = pd.Series(names, dtype="string")
                culprits.update(filter(None, names))
            if scale := scale_of(self.predictor):
                table["score"] = scale.score(decided.values[:, 0])
            yield rows, table
        tell_of_unusual(unusual, total, culprits)


def least_sure(run: StoredClassifier, batches: Iterable[Rows], count: int) -> Rows:
    """No more than `count` rows are kept from one batch to the next."""
    kept, ranks = None, np.empty(0)
    for rows in batches:
        x = run.schema.transform(rows.inputs, quiet=True)
        own = run.predictor.decide(x).confidence.astype(float)
        if rows.labels is not None:
            own += _LABELLED * pd.notna(rows.labels)
        kept, ranks = rows if kept is None else concatenated(kept, rows), np.r_[ranks, own]
        best = np.argsort(ranks, kind="stable")[:count]
        kept, ranks = kept.take(best), ranks[best]
    assert kept is not None
    return kept.take(ranks < _LABELLED) if (ranks < _LABELLED).any() else kept


def predictions_table(rows: Rows, schema: Schema, decided: Decisions) -> pd.DataFrame:
    probabilities = decided.probabilities
    head = {
        "id": rows.ids,
        "prediction": np.array(schema.classes, object)[decided.labels],
        "confidence": decided.confidence,
        "leaf": decided.leaves,
    }
    each = {
        f"p_{name}": values for name, values in zip(schema.classes, probabilities.T, strict=True)
    }
    return pd.DataFrame({**head, **each})
