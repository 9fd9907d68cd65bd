"""How well a classifier does on labelled rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcvae._data import Rows, Schema
from tfcvae._runs.classifier import ClassifierRun
from tfcvae._tree.errors import scores_of
from tfcvae._validate import cautions
from tfcvae._validate.check import Check
from tfcvae._validate.checks import score_checks
from tfcvae._validate.scores import Outcomes

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE


@dataclass(frozen=True)
class Scored:
    """Clusters have no `outcomes`, and nor has an empty set of rows."""

    scores: dict[str, Any]
    outcomes: Outcomes | None = None
    has_cutoff: bool = False

    def checks(self, class_weight: str) -> list[Check]:
        """`skill`, and then `calibration`."""
        if self.outcomes is None:
            return []
        return score_checks(self.outcomes, balanced=self.has_cutoff or class_weight == "balanced")


def score(model: "CVAE", schema: Schema, rows: Rows) -> dict[str, Any]:
    return scored(model, schema, rows).scores


def scored(model: "CVAE", schema: Schema, rows: Rows, *, likelihood_samples: int = 0) -> Scored:
    """The tree's size and its scores, for `train` and `evaluate`. Clusters have no error."""
    head, classes = model.head, len(schema.classes)
    has_points = bool(model.card_count) and not schema.is_embedded
    scores = {
        "classes": list(schema.classes),
        "leaves": len(head.tree.leaves),
        "depth": head.tree.depth,
        "dims_used": head.tree.dims_used,
        "exact": head.tree.dims_used == [*range(model.card_count)] and has_points,
        **scores_of(np.zeros((0, classes)), np.zeros(0, int)),
        "calibration_error": None,
        "intervals": {},
        "elbo": None,
    }
    if not len(rows):
        return Scored(scores)
    x = schema.transform(rows.inputs)
    posterior = model.encode(x)
    labels, outcomes = head.labels(*posterior), None
    if schema.clusters:
        scores.update(examples=len(rows), sizes=np.bincount(labels, minlength=classes).tolist())
    else:
        predicted, labels = labels, schema.encode_labels(rows.labels)
        outcomes = Outcomes(head.probabilities(*posterior), predicted, labels, rows.groups)
        scores.update(outcomes.scores())
    scores["elbo"] = float(model.elbo(x, labels).mean())
    if likelihood_samples:
        scores["log_likelihood"] = float(model.log_likelihood(x, samples=likelihood_samples).mean())
    return Scored(scores, outcomes, head.tree.cutoff is not None)


def rescored(
    model: "CVAE", schema: Schema, rows: Rows, record: Mapping[str, Any]
) -> dict[str, object]:
    """The entries of a run's record that an edit of its model outdates, from its test rows.

    The checks of explanations go, and are the next page's to add.
    """
    found = scored(model, schema, rows)
    checks = found.checks(record["settings"]["class_weight"])
    new = [each.to_json() for skill in checks[:1] for each in cautions.learned_nothing(skill)]
    kept = [each for each in record.get("warnings", []) if each["code"] != "learned_nothing"]
    return {
        "scores": found.scores,
        "checks": [check.to_json() for check in checks],
        "warnings": new + kept,
        "validation": None,
    }


def positive_of(run: ClassifierRun) -> int | None:
    """The class whose risk is scored, where there are two."""
    if len(run.schema.classes) != 2:
        return None
    named = run.settings.positive
    return run.tree.positive(None if named is None else run.schema.class_index(named))
