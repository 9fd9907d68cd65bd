"""From a prepared job to a predictor: fit cards, and train a network only where they are behind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcvae._data import Schema
from tfcvae._errors import notice
from tfcvae._fitting.cards.candidates import Candidate, FittedCards
from tfcvae._fitting.cards.columns import column_candidate
from tfcvae._fitting.cards.constraints import checked_constraints
from tfcvae._fitting.cards.parts import parts_candidate
from tfcvae._fitting.cards.rates import against_the_rates
from tfcvae._fitting.cards.sentences import sentence_candidate
from tfcvae._fitting.cards.words import word_candidate
from tfcvae._fitting.choice import Rival
from tfcvae._fitting.counting import counted_tree
from tfcvae._fitting.left_out import left_out_columns
from tfcvae._fitting.preparation import Prepared
from tfcvae._fitting.splits import LINEAR
from tfcvae._model.predictor import Predictor
from tfcvae._settings.scorecards import unheeded_by_cards
from tfcvae._settings.training import Settings
from tfcvae._validate.drift.profile import probabilities_of

if TYPE_CHECKING:
    from tfcvae._cvae.training.trainer import Trained

# For each modality that cards can read. None means that only a network suits these rows.
_CANDIDATES: dict[str, Callable[[Prepared], Candidate | None]] = {
    "table": column_candidate,
    "features": column_candidate,
    "text": word_candidate,
    "backbone": parts_candidate,
    "sentences": sentence_candidate,
}

Scores = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """A classifier, with what its run records of how it came about."""

    predictor: Predictor
    schema: Schema
    settings: Settings
    why: str = ""  # a sentence, wherever both kinds of splits were possible
    validation: Scores = field(default_factory=dict)  # of the cards and of their rivals
    # The validation rows' probabilities, from before any refit on those rows.
    held: np.ndarray | None = None
    conflicts: Sequence[str] = ()  # a sentence for each constraint that the rows contradict
    reversals: Sequence[str] = ()  # a sentence on any columns that run against their rates
    left_out: Mapping[str, object] = field(default_factory=dict)  # why a column has no points
    history: Sequence[dict[str, float]] = ()  # of a network, as is the next
    kept_epoch: int = 0

    def to_record(self) -> dict[str, Any]:
        return {
            "epochs": len(self.history),
            "kept_epoch": self.kept_epoch,
            "choice": {"why": self.why, "validation": self.validation},
            "left_out": self.left_out,
        }


def fit(job: Prepared, train_network: Callable[[Prepared], "Trained"] | None = None) -> Fitted:
    """`train_network` takes the place of plain training, to watch it or to keep checkpoints."""

    def network() -> Fitted:
        own = replace(job, settings=replace(job.settings, splits="network"))
        return of_network(own, train_network(own) if train_network else own.training().run())

    if job.settings.splits == "network":
        return network()
    if (candidate := _CANDIDATES[job.schema.modality](job)) is None:
        why = "Splits test a network, which learns from unlabelled photos too."
        return replace(network(), why=why)
    cards, rival, held = candidate.probabilities, candidate.rival, job.held
    if cards is None or rival is None:
        why = "Splits are scorecards. There are too few rows to compare them with anything else."
        return _of_candidate(job, candidate, why * (job.settings.splits != LINEAR), [])
    rivals = [rival]
    if job.settings.splits == "auto" and held.is_clearly_behind(cards, rival.probabilities):
        trained = network()
        assert trained.held is not None
        rivals.append(rival := Rival("network", "the trained network", trained.held))
        if held.loses_to(cards, rival.probabilities):
            why = held.why(cards, rival, keeps_cards=False)
            return replace(trained, why=why, validation=_scores(job, candidate, rivals))
        notice("The network isn't clearly ahead of the scorecards, so they are kept instead.")
    return _of_candidate(job, candidate, held.why(cards, rival, keeps_cards=True), rivals)


def of_network(job: Prepared, trained: "Trained") -> Fitted:
    from tfcvae._cvae.predictor import KerasPredictor

    predictor, rows = KerasPredictor(trained.model), job.partition.validation
    return Fitted(
        predictor=predictor,
        schema=job.schema,
        settings=job.settings,
        why=job.why,
        held=probabilities_of(predictor, job.schema, rows) if len(rows) else None,
        history=trained.history,
        kept_epoch=trained.kept_epoch,
    )


def of_cards(job: Prepared, cards: FittedCards) -> Fitted:
    tree = counted_tree(cards.predictor, cards.schema, job.partition.train)
    splits = LINEAR if job.settings.splits == LINEAR else "scorecard"
    return Fitted(
        predictor=cards.predictor.with_tree(tree),
        schema=cards.schema,
        settings=replace(job.settings, splits=splits),
        left_out=left_out_columns(job, cards.predictor),
        conflicts=checked_constraints(job, cards),
        reversals=against_the_rates(job, cards),
    )


def _of_candidate(job: Prepared, candidate: Candidate, why: str, rivals: list[Rival]) -> Fitted:
    has_had_network = len(rivals) > 1
    if (flags := unheeded_by_cards(job.chosen)) and not has_had_network:
        notice(
            f"These flags only concern a network, and none is trained: {', '.join(flags)}. For "
            "one, give --splits network."
        )
    fitted, scores = of_cards(job, candidate.refit()), _scores(job, candidate, rivals)
    return replace(fitted, why=why, validation=scores, held=candidate.probabilities)


def _scores(job: Prepared, candidate: Candidate, rivals: list[Rival]) -> Scores:
    if candidate.probabilities is None:
        return {}
    tried = {"scorecard": candidate.probabilities} | {r.key: r.probabilities for r in rivals}
    return {key: job.held.scores(probabilities) for key, probabilities in tried.items()}
