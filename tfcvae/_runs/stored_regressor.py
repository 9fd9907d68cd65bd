"""The run folder of an amount's scorecard."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tfcvae._data import Partition, Rows, Schema, partitioned, write_csv
from tfcvae._errors import InputError, printable
from tfcvae._files import opening
from tfcvae._model import saved, tables
from tfcvae._model.amount_card import AmountCard
from tfcvae._novelty.ranking import UNUSUAL, Novelty, tell_of_unusual
from tfcvae._runs.folder import RECORD, write_json
from tfcvae._runs.origin import reload_data
from tfcvae._runs.run import Run
from tfcvae._runs.writing import SERVING
from tfcvae._settings.training import Settings

if TYPE_CHECKING:
    from tfcvae._validate.amounts.scores import AmountOutcomes

RUN_TYPE = "amount"


class StoredRegressor(Run):
    """What an amount's folder holds. Each file is opened when it is first needed."""

    @cached_property
    def predictor(self) -> AmountCard:
        with opening(self.folder / saved.FILE), np.load(self.folder / saved.FILE) as arrays:
            model = AmountCard.from_arrays(arrays)
        if (model.row_shape, model.loss.name) != (
            self.schema.tensor_shape,
            self.schema.options.loss,
        ):
            raise InputError(
                f"In {printable(self.folder)}, {saved.FILE} and schema.json are from different "
                "runs."
            )
        return model

    @property
    def history(self) -> pd.DataFrame:
        """A scorecard has no epochs, so this has no rows."""
        return pd.DataFrame()

    @property
    def folds(self) -> "AmountOutcomes | None":
        """The held-out predictions that give the scores of a run with no test rows."""
        from tfcvae._validate.amounts.scores import AmountOutcomes  # `predict` needn't wait.
        from tfcvae._validate.held_out import FILE

        if FILE not in self.record["files"]:
            return None
        with opening(self.folder / FILE):
            return AmountOutcomes.load(self.folder, self.predictor.loss)

    @property
    def settings(self) -> Settings:
        with opening(self.folder / RECORD):
            return Settings(**self.record["settings"])

    def points(self, source: object, **options: object) -> pd.DataFrame:
        """`id`, `term`, `value` and `points` for each row, and under a log link `factor`."""
        return self.predictor.points(self.schema, self.read(source, **options))

    def own_parts(self) -> Partition:
        """The training, validation and test rows, read again from where they were."""
        with opening(self.folder / RECORD):
            data = reload_data(self.record["data"], self.schema)
            return partitioned(data, seed=self.settings.seed)

    def _answers(self, batches: Iterable[Rows]) -> Iterator[tuple[Rows, pd.DataFrame]]:
        """`id`, `prediction`, `low`, `high` and `novelty`, and then a table's `unusual_column`."""
        model, ranking, unusual, total = self.predictor, Novelty.load(self.folder), 0, 0
        culprits: Counter[str] = Counter()
        for rows in batches:
            x = self.schema.transform(rows.inputs, quiet=True)
            table = pd.DataFrame({"id": rows.ids, **vars(model.predict(x, rows.covers))})
            novelty = ranking.of(model, self.schema, x, model.decide(x), rows.inputs)
            unusual, total = unusual + int((novelty > UNUSUAL).sum()), total + len(rows)
            table["novelty"] = novelty.round(6)
            if ranking.ties:
                names = ranking.culprits(x, novelty)
                table["unusual_column"] = pd.Series(names, dtype="string")
                culprits.update(filter(None, names))
            yield rows, table
        tell_of_unusual(unusual, total, culprits, "intervals")


def write_regressor(folder: Path, model: AmountCard, schema: Schema, *, serving: bool) -> None:
    """Write all but `run.json`, the report, and the reference, which must be there already."""
    write_json(folder / "schema.json", schema.to_json())
    np.savez(folder / saved.FILE, allow_pickle=False, **model.to_arrays())
    write_csv(model.table(schema), folder / tables.FILE)
    if serving:
        write_amount_model(folder / SERVING / "1", model, schema, Novelty.load(folder))


def write_amount_model(folder: Path, model: AmountCard, schema: Schema, novelty: Novelty) -> None:
    from tfcvae._export.tensorflow.amounts import export_amount_model

    export_amount_model(model, folder, schema, novelty)
