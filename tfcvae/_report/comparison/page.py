"""The page that `compare --out` writes. It shows no row."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from tfcvae._data import Rows
from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._explain.modalities import explainer_of
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._model.points_card import points_card_of, scale_of
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._report.classifier.cutoffs import Cutoffs
from tfcvae._report.classifier.document import Document
from tfcvae._report.comparison.curves import MOST_COLUMNS, Traced, main_columns, overlay
from tfcvae._report.comparison.sketches import Sketch
from tfcvae._report.comparison.wording import TITLES, UNITLESS, spelled_difference, verdict
from tfcvae._report.page import render
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._validate.scores import Outcomes

Compared = StoredClassifier | StoredRegressor


def comparison_page(
    result: Mapping[str, Any], runs: Sequence[Any], rows: Sequence[Rows], outcomes: Sequence[Any]
) -> str:
    """`result` is `compare`'s. `rows` and `outcomes` are each run's, of the same rows."""
    own = (
        _of_classes(result, runs, rows, outcomes)
        if "classes" in result
        else _of_amounts(runs, rows)
    )
    names = [run.folder.resolve().name for run in runs]
    return render(
        "comparison.html",
        no_rows=True,
        result=result,
        names=names if len(set(names)) > 1 else [str(run.folder) for run in runs],
        source=Path(result["data"]).name,
        verdict=verdict(result["scores"]),
        titles=TITLES,
        unitless=UNITLESS,
        difference=spelled_difference,
        facts=_side_by_side([_facts(run) for run in runs]),
        **own,
    )


def _of_classes(
    result: Mapping[str, Any],
    runs: Sequence[StoredClassifier],
    rows: Sequence[Rows],
    outcomes: Sequence[Outcomes],
) -> dict[str, object]:
    classes, positive = result["classes"], outcomes[0].judged_class

    def log_odds(run: StoredClassifier) -> Callable[[Decisions], np.ndarray]:
        """Give the positive class's log odds, or else each class's against the average class."""
        order = run.schema.encode_labels(classes)
        if positive is not None:
            return lambda decided: decided.log_odds(order[positive])[:, None]
        return lambda decided: decided.logits[:, order] - decided.logits.mean(axis=1)[:, None]

    traced = [
        Traced(cast(TableExplainer, explainer_of(run)), own, log_odds(run))
        if run.schema.has_columns and not run.schema.scorecard_obstacle(own.inputs)
        else None
        for run, own in zip(runs, rows, strict=True)
    ]
    if positive is None:
        return _sketches(traced, classes, "log odds of a class against the average class")
    found = _sketches(traced, [""], f"log odds of the class {classes[positive]}")
    if outcomes[0].class_rows.all():
        found["cutoffs"] = [_cutoff_curves(each, positive) for each in outcomes]
    return found


def _cutoff_curves(outcomes: Outcomes, positive: int) -> list[tuple[object, tuple[float, float]]]:
    """Give each curve, with the place on it that the run's own classes have."""
    is_positive, is_flagged = outcomes.labels == positive, outcomes.predicted == positive
    chances = outcomes.probabilities[:, positive].astype(float)

    def share(hits: np.ndarray, among: np.ndarray) -> float:
        return float(outcomes.worth @ (hits & among) / (outcomes.worth @ among or 1))

    recall = share(is_flagged, is_positive)
    dots = {
        "roc": (share(is_flagged, ~is_positive), recall),
        "precision": (recall, share(is_positive, is_flagged)),
        "gains": (float(np.average(is_flagged, weights=outcomes.worth)), recall),
    }
    curves = Cutoffs("", chances, is_positive, 0.5, outcomes.weights).curves()
    return [(curve, dots[curve.key]) for curve in curves]


def _of_amounts(runs: Sequence[StoredRegressor], rows: Sequence[Rows]) -> dict[str, object]:
    in_logs = all(run.predictor.multiplies for run in runs)

    def answers(decided: Decisions) -> np.ndarray:
        return decided.values if in_logs else decided.expected

    traced = [
        Traced(AmountExplainer.of_run(run).table, own, answers)
        for run, own in zip(runs, rows, strict=True)
    ]
    label = runs[0].schema.options.label or "the amount"
    return _sketches(
        traced, [""], f"logs of factors of {label}" if in_logs else f"units of {label}"
    )


def _sketches(
    runs: Sequence[Traced | None], outputs: Sequence[str], unit: str
) -> dict[str, object]:
    """With several classes, each column and class has a sketch, and the largest are kept."""
    names = main_columns(runs)
    overlays = [overlay(runs, name) for name in names[:MOST_COLUMNS]]
    drawn = [(each, at) for each in overlays for at in range(len(outputs))]
    drawn.sort(key=lambda pair: -pair[0].size(pair[1]))
    # A slight column isn't magnified until it looks like a strong one.
    least = max((each.size(at) for each, at in drawn), default=0) or 1
    return {
        "sketches": [Sketch.of(each, at, outputs[at], least) for each, at in drawn[:MOST_COLUMNS]],
        "possible_sketches": len(names) * len(outputs),
        "has_columns": [run is not None for run in runs],
        "unit": unit,
        "cutoffs": None,
    }


def _facts(run: Compared) -> dict[str, str]:
    record, cards = run.record, run.predictor.scorecards
    facts = {"Model": _model(run.predictor)}
    if cards and run.schema.has_columns:
        pairs = set(cards.term_names) - set(cards.names)
        facts |= {"Columns used": f"{cards.importances.any(axis=0).sum():,}"}
        facts |= {"Pairs": f"{len(pairs):,}"}
    if cutoff := run.predictor.tree.cutoff:
        name = run.schema.classes[cutoff.positive]
        facts["Cut-off"] = f"{name} above {100 * cutoff.probability:.4g}%"
    document = Document.of(record, run.schema, run.predictor)
    flags = "\n".join(map(" ".join, document.given))
    edits = "\n".join(line for edit in record.get("edits", ()) for line in edit["summary"])
    return facts | dict(document.facts) | {"Flags": flags, "Edits": edits}


def _side_by_side(facts: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    titles = dict.fromkeys(title for own in facts for title, text in own.items() if text)
    return {title: [own.get(title) or "–" for own in facts] for title in titles}


def _model(predictor: Predictor) -> str:
    if scale := scale_of(predictor):
        return f"A points card: {scale}"
    if predictor.scorecards:
        return "A scorecard in bins" if points_card_of(predictor) else "A scorecard"
    return "Weighted sums of a sentence's vector" if predictor.cards else "A network and its tree"
