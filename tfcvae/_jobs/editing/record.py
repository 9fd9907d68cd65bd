"""What an edited run keeps of each edit, in `run.json`'s `edits`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime

import numpy as np

from tfcvae._data import Partition, Rows, Schema
from tfcvae._data.names import listed, quoted
from tfcvae._errors import InputError, notice
from tfcvae._model.predictor import Predictor
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._validate.metrics import scores_of

# These entries of a record describe its folder, so a copy gets its own.
OF_THE_FOLDER = ("format_version", "kind", "tfcvae", "files", "checksums")


@dataclass(frozen=True, kw_only=True)
class Edit:
    """The changes, as the run spells them. `before` and `after` are scores on `scored_on`."""

    threshold: float | None = None
    positive: str | None = None
    costs: Mapping[str, float] | None = None  # of a `false_positive` and a `false_negative`
    drop_terms: Sequence[str] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    scored_on: str | None = None
    before: Mapping[str, object] | None = None
    after: Mapping[str, object] | None = None

    def to_json(self, source: str) -> dict[str, object]:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        return {"from": source, "time": time, "summary": list(self._sentences()), **asdict(self)}

    def _sentences(self) -> Iterator[str]:
        if self.drop_terms:
            yield f"Dropped {listed(self.drop_terms, most=20)}, and fitted the other terms again."
        if self.threshold is not None:
            rule = f"{quoted(self.positive)} where its probability is above {self.threshold:.4g}"
            why = ""
            if self.costs:
                costs = "a false positive costs {:g} and a false negative {:g}"
                why = ", since " + costs.format(*self.costs.values())
            yield f"The class is {rule}{why}."
        for term, text in self.names.items():
            yield f"{quoted(term)} reads " + (f"'{text}'." if text else "as itself again.")

    def scores(self, predictor: Predictor, schema: Schema, rows: Rows) -> dict[str, object]:
        """With `costs`, also the mean `cost` of a row."""
        decided = predictor.decide(schema.transform(rows.inputs, quiet=True))
        labels = schema.encode_labels(rows.labels)
        found = scores_of(decided.probabilities, labels, decided.labels, rows.weights)
        if self.costs:
            is_positive = labels == schema.class_index(self.positive)
            costs = np.where(
                is_positive, self.costs["false_negative"], self.costs["false_positive"]
            )
            found["cost"] = float(
                np.average(costs * (decided.labels != labels), weights=rows.weights)
            )
        return found


def own_partition(run: StoredClassifier | StoredRegressor, *, needed: bool) -> Partition | None:
    """Read the run's own rows again. Only an edit that refits can't do without them."""
    try:
        return run.own_parts()
    except InputError as error:
        cause = str(error).removesuffix(" Name the rows to use with --data.")
        if needed:
            raise InputError(f"--drop-terms refits on the run's own rows. {cause}") from error
        notice(f"{cause} So the edit isn't scored on its test rows, and its page has no examples.")
        return None
