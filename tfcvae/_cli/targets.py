"""What the verbs print of a run's model and its scores, by the kind of its label."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tfcvae._cli import amounts
from tfcvae._cli.printing import print_scores
from tfcvae._cli.validation import print_groups

Result = Mapping[str, Any]


@dataclass(frozen=True)
class Printer:
    model: Callable[[Any], str]  # gives a run's model as text
    scores: Callable[[Result, Any], None]  # prints the scores of `train` or `evaluate` for a run
    groups: Callable[[Result], None]  # prints those of `evaluate --by`
    own_keys: Callable[[Any], dict[str, Any]]  # gives what only this kind has in `train`'s JSON


def _class_model(run: Any) -> str:
    from tfcvae._cli.points_card import card_as_text

    return card_as_text(run) or str(run.tree)


def _print_class_scores(result: Result, run: Any) -> None:
    print_scores(result, run, balanced=run.settings.class_weight == "balanced")


def _class_keys(run: Any) -> dict[str, Any]:
    from tfcvae._jobs.scores import two_class_keys

    record = run.record
    return {
        **two_class_keys(run),
        "labelled": record["rows"]["train"] - record["unlabelled"],
        **{key: record[key] for key in ("unlabelled", "epochs", "kept_epoch")},
    }


_PRINTERS = {
    "cvae": Printer(
        _class_model,
        _print_class_scores,
        lambda result: print_groups(result.get("groups", []), result.get("positive")),
        _class_keys,
    ),
    "amount": Printer(
        amounts.card_as_text,
        amounts.print_amount_scores,
        lambda result: amounts.print_amount_groups(result.get("groups", [])),
        lambda run: {},
    ),
}


def printer_of(run: Any) -> Printer:
    return _PRINTERS[run.record["kind"]]
