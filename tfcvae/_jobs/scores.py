"""How well a classifier does on labelled rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfcvae._data import Rows, Schema
from tfcvae._data.names import quoted
from tfcvae._data.partition.holding_out import counting
from tfcvae._errors import InputError, notice
from tfcvae._model.generator import generator_of
from tfcvae._model.points_card import scale_of
from tfcvae._model.predictor import Predictor
from tfcvae._model.trees.axis import Tree
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._validate import warnings
from tfcvae._validate.check import FAIL, OF_SCORES, Check, all_checks
from tfcvae._validate.checks import has_class_weights, score_checks
from tfcvae._validate.held_out import under_cutoff
from tfcvae._validate.metrics import scores_of
from tfcvae._validate.scores import Outcomes


@dataclass(frozen=True)
class Scored:
    """Clusters have no `outcomes`, and nor has an empty set of rows."""

    scores: dict[str, Any]
    outcomes: Outcomes | None = None
    has_cutoff: bool = False

    def checks(self, *, weighted: bool) -> list[Check]:
        """Give `skill`, and then `calibration`."""
        if self.outcomes is None:
            has_clusters = "sizes" in self.scores
            why = "Clusters have no labels." if has_clusters else "There are no test rows."
            return [Check.skipped(name, why) for name in OF_SCORES]
        classes = self.scores["classes"]
        return score_checks(self.outcomes, classes, weighted=weighted, has_cutoff=self.has_cutoff)


def scored(
    predictor: Predictor,
    schema: Schema,
    rows: Rows,
    positive: str | None = None,
    folds: Outcomes | None = None,
) -> Scored:
    """Give the tree's size and its scores. `positive` is the class that the settings name.

    Where there are no `rows`, the scores are of the held-out predictions of any `folds`.
    """
    tree, cards, classes = predictor.tree, predictor.scorecards, len(schema.classes)
    scores = {
        "classes": list(schema.classes),
        "leaves": len(tree.leaves),
        "depth": tree.depth,
        "dims_used": tree.dims_used,
        "exact": cards is not None and len(cards.sides) == len(tree.splits),
        **scores_of(np.zeros((0, classes)), np.zeros(0, int)),
        "calibration_error": None,
        "intervals": {},
        "elbo": None,
    }
    index = _positive(tree, schema, positive)
    if len(rows) and schema.clusters:
        found = predictor.decide(schema.transform(rows.inputs)).labels
        sizes = np.bincount(found, minlength=classes).tolist()
        return Scored({**scores, "examples": len(rows), "sizes": sizes})
    if len(rows):
        outcomes, scores["scored_on"] = outcomes_of(predictor, schema, rows, index), "test rows"
    elif folds is not None:
        folds = replace(folds, positive=index).on_scale(scale_of(predictor))
        outcomes, scores["scored_on"] = under_cutoff(folds, tree), "folds"
    else:
        return Scored(scores)
    if index is not None:
        scores["positive"] = schema.classes[index]
    return Scored(scores | outcomes.scores(), outcomes, tree.cutoff is not None)


def outcomes_of(predictor: Predictor, schema: Schema, rows: Rows, positive: int | None) -> Outcomes:
    labels = schema.encode_labels(rows.labels)
    decided = predictor.decide(schema.transform(rows.inputs))
    answers = decided.probabilities, decided.labels, labels
    outcomes = Outcomes(*answers, rows.groups, positive=positive, weights=rows.weights)
    return outcomes.on_scale(scale_of(predictor))


def scorable(rows: Rows, schema: Schema) -> Rows:
    """Leave out the given rows that count for nothing, and say if they lack the run's weights."""
    if schema.options.weight and rows.weights is None:
        notice(f"These rows have no {quoted(schema.options.weight)}, so each counts once.")
    if not len(rows := counting(rows, "row")):
        raise InputError("No row has both a label and a weight above 0, so none can be scored.")
    return rows


def likelihoods(
    predictor: Predictor, schema: Schema, rows: Rows, samples: int = 0
) -> dict[str, float]:
    """Give the scores that only a network has: `elbo`, and with `samples` `log_likelihood`."""
    if samples:
        generator_of(predictor, "likelihood")
    if not len(rows) or (model := predictor.in_keras()) is None:
        return {}
    x = schema.transform(rows.inputs, quiet=True)
    if schema.clusters:
        labels = model.head.labels(*model.encode(x))
    else:
        labels = schema.encode_labels(rows.labels)
    found = {"elbo": float(np.average(model.elbo(x, labels), weights=rows.weights))}
    if samples:
        found["log_likelihood"] = float(
            np.average(model.log_likelihood(x, samples=samples), weights=rows.weights)
        )
    return found


def rescored(
    predictor: Predictor,
    schema: Schema,
    rows: Rows,
    record: Mapping[str, Any],
    folds: Outcomes | None,
) -> dict[str, object]:
    """Give the entries of a run's record that a new cut-off outdates, from its test rows.

    Without rows, the checks that failed stay, since the probabilities are as they were.
    """
    found = scored(predictor, schema, rows, record["settings"].get("positive"), folds)
    failed = [check for check in record.get("checks", ()) if check["verdict"] == FAIL]
    entries = {"scores": {**found.scores, "elbo": record["scores"].get("elbo")}, "validation": None}
    if found.outcomes is None:
        why = "It was not measured again after the edit, for lack of labelled test rows."
        return {**entries, "checks": all_checks(failed, why=why)}
    checks = found.checks(weighted=has_class_weights(record))
    return {
        **entries,
        "checks": all_checks(failed, checks),
        "warnings": warnings_after(checks[0], record),
    }


def warnings_after(skill: Check, record: Mapping[str, Any]) -> list[dict[str, object]]:
    """Give a run's recorded warnings, with `learned_nothing` as a new check of skill has it."""
    kept = [each for each in record.get("warnings", []) if each["code"] != "learned_nothing"]
    return [*(each.to_json() for each in warnings.learned_nothing(skill)), *kept]


def positive_of(run: StoredClassifier) -> int | None:
    """The class whose risk is scored, where there are two."""
    return _positive(run.tree, run.schema, run.settings.positive)


def _positive(tree: Tree, schema: Schema, named: str | None) -> int | None:
    if len(schema.classes) != 2:
        return None
    return tree.positive(None if named is None else schema.class_index(named))


def two_class_keys(run: StoredClassifier) -> dict[str, object]:
    """Give the keys that the JSON of two classes has even where no rows were scored."""
    if run.schema.clusters or (positive := positive_of(run)) is None:
        return {}
    unmeasured = dict.fromkeys(("base_rate", "mean_probability", "gini", "ks"))
    return {"positive": run.schema.classes[positive], **unmeasured, "bands": []}
