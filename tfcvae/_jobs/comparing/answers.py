"""Pair two runs' answers for the same rows: of classes, or of an amount."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tfcvae._data import Rows
from tfcvae._data.names import counted, listed, quoted
from tfcvae._errors import InputError, notice, printable
from tfcvae._jobs.load_run import ClassifierRun, RegressorRun
from tfcvae._jobs.scores import outcomes_of, positive_of
from tfcvae._losses import LOSSES
from tfcvae._validate.amounts.paired import SIDES, amount_crossings, paired_amount_scores, sides_of
from tfcvae._validate.amounts.scores import AmountOutcomes
from tfcvae._validate.paired import crossings, paired_scores
from tfcvae._validate.scores import Outcomes


@dataclass(frozen=True)
class PairedClasses:
    """Both sets of outcomes number the classes as the first run does."""

    first: Outcomes
    second: Outcomes
    classes: Sequence[str]

    @staticmethod
    def check(runs: Sequence[ClassifierRun]) -> None:
        for run in runs:
            if run.schema.clusters:
                raise InputError(
                    f"{printable(run.folder)} found clusters, which have no labels to be scored "
                    "by. Compare two runs that were trained with a --label."
                )
        ours, theirs = (run.schema.classes for run in runs)
        try:
            is_same = sorted(runs[1].schema.encode_labels(ours)) == list(range(len(theirs)))
        except InputError:
            is_same = False
        if not is_same:
            raise InputError(
                f"{printable(runs[0].folder)} has the classes {listed(ours)}, and "
                f"{printable(runs[1].folder)} has {listed(theirs)}. Compare two runs with the same."
            )

    @classmethod
    def of(cls, runs: Sequence[ClassifierRun], rows: Sequence[Rows]) -> Self:
        classes, positive = runs[0].schema.classes, positive_of(runs[0])
        first, own = (
            outcomes_of(run.predictor, run.schema, each, positive_of(run))
            for run, each in zip(runs, rows, strict=True)
        )
        order = runs[1].schema.encode_labels(classes)
        renumbered = np.argsort(order)
        _check_same_labels(first.labels, renumbered[own.labels])
        if positive is not None and order[positive] != own.positive:
            notice(
                "The runs have different positive classes. The first's is used, "
                f"{quoted(classes[positive])}."
            )
        second = replace(
            first,
            probabilities=own.probabilities[:, order],
            predicted=renumbered[own.predicted],
            card_scores=own.card_scores,
        )
        return cls(first, second, classes)

    def to_json(self) -> dict[str, Any]:
        positive = self.first.judged_class
        return {
            "classes": list(self.classes),
            "positive": None if positive is None else self.classes[positive],
            "scores": [each.to_json() for each in paired_scores(self.first, self.second)],
            **_swaps_and_stays(crossings(self.first, self.second, self.classes)),
        }

    def table(self) -> pd.DataFrame:
        """Give each row's label, its two classes, and the probabilities behind them."""
        names, positive = np.array(self.classes, object), self.first.judged_class
        both = {"first": self.first, "second": self.second}
        table = {"label": names[self.first.labels]}
        table |= {side: names[each.predicted] for side, each in both.items()}
        for side, each in both.items():
            if positive is None:
                table[f"{side}_confidence"] = each.probabilities[range(len(each)), each.predicted]
            else:
                table[f"{side}_p_{names[positive]}"] = each.probabilities[:, positive]
        for side, each in both.items():
            if each.card_scores is not None:
                table[f"{side}_score"] = each.card_scores
        return pd.DataFrame(table)


@dataclass(frozen=True)
class PairedAmounts:
    """Both sets of outcomes have one loss and one exposure, so that their deviances compare."""

    first: AmountOutcomes
    second: AmountOutcomes

    @classmethod
    def of(cls, runs: Sequence[RegressorRun], rows: Sequence[Rows]) -> Self:
        first, second = (
            AmountOutcomes.of(run.predictor, run.schema, each, quiet=False)
            for run, each in zip(runs, rows, strict=True)
        )
        _check_same_labels(first.amounts, second.amounts)
        # The losses with a log link can't judge a prediction of 0 or less.
        loss = first.loss if second.loss.link.multiplies else LOSSES["squared"]
        if first.loss.name != second.loss.name:
            notice(f"The runs have different losses. The deviance is the {loss.name} one for both.")
        exposure = second.exposure if rows[0].exposure is None else first.exposure
        return cls(*(replace(each, loss=loss, exposure=exposure) for each in (first, second)))

    def to_json(self) -> dict[str, Any]:
        return {
            "loss": self.first.loss.name,
            "mean_amount": self.first.usual,
            "scores": [each.to_json() for each in paired_amount_scores(self.first, self.second)],
            **_swaps_and_stays(amount_crossings(self.first, self.second)),
        }

    def table(self) -> pd.DataFrame:
        """Give each row's amount, its two sides of the mean, and its two predictions."""
        both = {"first": self.first, "second": self.second}
        table = {"label": self.first.amounts}
        table |= {side: np.array(SIDES, object)[sides_of(each)] for side, each in both.items()}
        table |= {f"{side}_prediction": each.predicted for side, each in both.items()}
        return pd.DataFrame(table)


def _check_same_labels(ours: np.ndarray, theirs: np.ndarray) -> None:
    if differing := int(np.sum(ours != theirs)):
        raise InputError(
            f"The runs read different labels for {counted(differing, 'row')}, so they don't "
            "predict the same thing. To score both against one column, give --data and --label."
        )


def _swaps_and_stays(cells: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {
        "swaps": [cell for cell in cells if cell["first"] != cell["second"]],
        "stays": [cell for cell in cells if cell["first"] == cell["second"]],
    }
