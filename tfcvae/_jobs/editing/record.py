"""What an edited run keeps of each edit, in `run.json`'s `edits`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from tfcvae._data import Partition, Rows, Schema
from tfcvae._data.names import listed, quoted
from tfcvae._errors import InputError, notice
from tfcvae._model.predictor import Predictor
from tfcvae._runs.origin import why_not_reloaded
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._settings.score_scale import ScoreScale
from tfcvae._validate.metrics import scores_of
from tfcvae._validate.scores import Outcomes

CROSS_VALIDATED = "cross-validated rows"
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
    adverse: Mapping[str, str] = field(default_factory=dict)
    scale: Sequence[float] | None = None
    bins: int | None = None  # the most for a column, where a scale had the curves fitted anew
    card: Sequence[Mapping[str, Any]] = ()  # each line's `column`, `range`, `before` and `after`
    scored_on: str | None = None
    before: Mapping[str, object] | None = None
    after: Mapping[str, object] | None = None

    def to_json(self, source: str) -> dict[str, object]:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        return {"from": source, "time": time, "summary": list(self._sentences()), **asdict(self)}

    def _sentences(self) -> Iterator[str]:
        if self.drop_terms:
            yield f"Dropped {listed(self.drop_terms, most=20)}, and fitted the other terms again."
        yield from map(_of_a_line, self.card)
        if self.bins:
            yield f"Fitted the card again, with up to {self.bins} bins a column."
        if self.scale:
            yield f"Rounded the card to whole points: {ScoreScale(*self.scale)}."
        if self.threshold is not None:
            rule = f"{quoted(self.positive)} where its probability is above {self.threshold:.4g}"
            why = ""
            if self.costs:
                costs = "a false positive costs {:g} and a false negative {:g}"
                why = ", since " + costs.format(*self.costs.values())
            yield f"The class is {rule}{why}."
        for term, text in self.names.items():
            yield f"{quoted(term)} reads " + (f"'{text}'." if text else "as itself again.")
        for term, text in self.adverse.items():
            yield f"As a reason to decline, {quoted(term)} reads " + (
                f"'{text}'." if text else "as usual again."
            )

    def scores(self, predictor: Predictor, schema: Schema, rows: Rows) -> dict[str, object]:
        decided = predictor.decide(schema.transform(rows.inputs, quiet=True))
        labels = schema.encode_labels(rows.labels)
        return self.scores_of(
            Outcomes(decided.probabilities, decided.labels, labels, weights=rows.weights), schema
        )

    def scores_of(self, outcomes: Outcomes, schema: Schema) -> dict[str, object]:
        """With `costs`, also the mean `cost` of a row."""
        labels, predicted, weights = outcomes.labels, outcomes.predicted, outcomes.weights
        found = scores_of(outcomes.probabilities, labels, predicted, weights)
        if self.costs:
            is_positive = labels == schema.class_index(self.positive)
            costs = np.where(
                is_positive, self.costs["false_negative"], self.costs["false_positive"]
            )
            found["cost"] = float(np.average(costs * (predicted != labels), weights=weights))
        return found


def _of_a_line(line: Mapping[str, Any]) -> str:
    before, after, where = (
        line["before"],
        line["after"],
        f"{line['column']} {line['range']}".strip(),
    )
    if before is None:
        return f"By hand, the new line {quoted(where)} has {after:.6g} points."
    if after is None:
        return f"By hand, the line {quoted(where)} was removed, with its {before:.6g} points."
    return f"By hand, {quoted(where)} went from {before:.6g} to {after:.6g} points."


def own_partition(
    run: StoredClassifier | StoredRegressor, *, needed_by: str | None
) -> Partition | None:
    """Read the run's own rows again. Only the flag `needed_by` can't do without them."""
    try:
        return run.own_parts()
    except InputError as error:
        cause = why_not_reloaded(error)
        if needed_by:
            raise InputError(f"{needed_by} needs the run's own rows. {cause}") from error
        notice(f"{cause} So the edit isn't scored on its test rows, and its page has no examples.")
        return None
