"""Measure whether what is shown is true. Each check has a control that it should beat."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tfcvae._model.predictor import Predictor
from tfcvae._validate.check import FAIL, PASS, WEAK, Check, Interval

_FEW_ROWS = 20  # With fewer rows, a lead that isn't proven is weak, and no failure.
_CLEARLY = 1.5  # The reasons' fall must be this many times its control's.
_MOST_FOUND = 0.75  # the share of rows that should get a counterfactual
_MOST_ACCEPTED = 2 / 3  # the share of images whose redrawing the judge should accept


def worst(verdicts: Iterable[str]) -> str:
    return max(verdicts, key=(PASS, WEAK, FAIL).index)


@dataclass(frozen=True, kw_only=True)
class SplitCheck:
    """This holds the share of `rows` that change side under the shown move, and its control."""

    split: int
    rows: int
    moved: float
    interval: Interval
    control: float | None
    own_verdict: str
    second: "SplitCheck | None" = None  # a check by a method that training doesn't optimise

    @property
    def verdict(self) -> str:
        return worst([self.own_verdict, self.second.verdict if self.second else PASS])

    @property
    def unconfirmed(self) -> str:
        """Return the verdict where the second check can't be made, which is at best weak."""
        return worst([self.own_verdict, WEAK])

    @property
    def is_weak(self) -> bool:
        """Say whether the verdict is weak or a failure."""
        return self.verdict != PASS


@dataclass(frozen=True, kw_only=True)
class ReasonCheck:
    """This holds the mean fall in the predicted class's probability, by what was reset."""

    rows: int
    top: float
    interval: Interval | None
    random: float
    verdict: str

    def as_check(self, method: str) -> Check:
        if not self.rows:
            return Check.skipped("reasons", "No row has enough features to compare.")
        said = {
            PASS: "",
            WEAK: " The reasons matter only a little more, or the rows are too few to be sure.",
            FAIL: " The reasons matter no more than the others do.",
        }[self.verdict]
        return Check(
            name="reasons",
            value=self.top,
            interval=self.interval,
            control=self.random,
            verdict=self.verdict,
            message=method + said,
        )


@dataclass(frozen=True, kw_only=True)
class CounterfactualCheck:
    """`found` of the `rows` have a counterfactual.

    `random` is the share that a random change of the same size takes to the target.
    """

    rows: int
    found: float
    interval: Interval
    random: float | None
    verdict: str
    message: str = ""  # This replaces the usual one.

    def as_check(self) -> Check:
        said = {
            PASS: "",
            WEAK: " Many rows have none, or the rows are too few to be sure.",
            FAIL: " The search does no better than chance.",
        }[self.verdict]
        return Check(
            name="counterfactuals",
            value=self.found,
            interval=self.interval,
            control=self.random,
            verdict=self.verdict,
            message=self.message
            or "The rows that a counterfactual takes to its class, against a random change "
            f"of the same size.{said}",
        )


def split_check(
    predictor: Predictor, split: int, went_left: np.ndarray, tried: np.ndarray, weak_below: float
) -> SplitCheck:
    """Check a split on `tried`, which holds the moved rows and then any controls."""
    tree, codes = predictor.tree, predictor.decide(tried).values
    goes_left = codes[:, tree.dim[split]] <= tree.routing[split]
    moved, *control = goes_left.reshape(-1, len(went_left)) != went_left
    return split_check_of(split, moved, control[0] if control else None, weak_below)


def split_check_of(
    split: int, moved: np.ndarray, control: np.ndarray | None, weak_below: float
) -> SplitCheck:
    """Judge a split by whether each row changed side.

    With no control, the share that moved must beat a third of `weak_below`.
    """
    by_chance = np.full(len(moved), weak_below / 3) if control is None else control
    return SplitCheck(
        split=split,
        rows=len(moved),
        moved=float(moved.mean()),
        interval=_share_interval(moved),
        control=None if control is None else float(control.mean()),
        own_verdict=_verdict(moved, by_chance, is_strong=moved.mean() >= weak_below),
    )


def reason_check(predictor: Predictor, tried: np.ndarray, labels: np.ndarray) -> ReasonCheck:
    """Check reasons on `tried`: the rows, those with their top reasons reset, and controls."""
    if not len(labels):
        return ReasonCheck(rows=0, top=0.0, interval=None, random=0.0, verdict=WEAK)
    odds, _ = predictor.log_odds(tried, np.tile(labels, 3))
    return reason_check_of(odds.astype(float).reshape(3, -1))


def reason_check_of(odds: np.ndarray) -> ReasonCheck:
    """Judge reasons by each row's log odds as it is, without them, and without others."""
    # `predict` shouldn't wait for this import.
    from tfcvae._validate.intervals import mean_interval

    fall, by_chance = expit(odds[0]) - expit(odds[1:])
    is_strong = fall.mean() > _CLEARLY * abs(by_chance.mean())
    verdict = _verdict(fall, by_chance, is_strong=is_strong)
    # A sure model's probability falls in only a few rows, which proves little. Its log odds tell.
    if verdict == FAIL and fall.mean() > by_chance.mean():
        verdict = _verdict(*(odds[0] - odds[1:]), is_strong=is_strong)
    return ReasonCheck(
        rows=len(fall),
        top=float(fall.mean()),
        interval=mean_interval(fall) if len(fall) > 1 else None,
        random=float(by_chance.mean()),
        verdict=verdict,
    )


def counterfactual_check(is_found: np.ndarray, by_chance: np.ndarray) -> CounterfactualCheck:
    return CounterfactualCheck(
        rows=len(is_found),
        found=float(is_found.mean()),
        interval=_share_interval(is_found),
        random=float(by_chance.mean()),
        verdict=_verdict(is_found, by_chance, is_strong=is_found.mean() >= _MOST_FOUND),
    )


def judged_check(
    is_accepted: np.ndarray, as_it_was: np.ndarray | None, *, failure: str = ""
) -> CounterfactualCheck:
    """Check redrawings by the judge's verdicts on them, and on the images as they were.

    With no judge, `as_it_was` is None, and `is_accepted` is the model's own word.
    """
    share = float(is_accepted.mean())
    if as_it_was is None:
        verdict = WEAK if share >= 0.5 else FAIL
        message = (
            "The images that a redrawing takes to its class. No independent network has judged "
            "them, as one does in a run."
        )
    else:
        verdict = _verdict(is_accepted, as_it_was, is_strong=share >= _MOST_ACCEPTED)
        verdict = FAIL if failure or share < 0.5 else verdict
        message = (
            "The images whose first redrawing as another class looks real, and gets that class "
            "from both the model and a network that was trained apart. The control is that "
            "network's answer for the image as it was. "
        ) + {PASS: "", WEAK: "Many fall short.", FAIL: failure or "Most fall short."}[verdict]
    return CounterfactualCheck(
        rows=len(is_accepted),
        found=share,
        interval=_share_interval(is_accepted),
        random=None if as_it_was is None else float(as_it_was.mean()),
        verdict=verdict,
        message=message.strip(),
    )


def _verdict(shown: np.ndarray, control: np.ndarray, *, is_strong: bool) -> str:
    """Judge by a paired t-test, since `shown` and `control` are measured on the same rows."""
    from scipy.stats import t

    lead, rows = shown.astype(float) - control, len(shown)
    if rows > 3 and lead.mean() > t.ppf(0.975, rows - 1) * lead.std(ddof=1) / np.sqrt(rows):
        return PASS if is_strong else WEAK
    return WEAK if rows <= 3 or (rows < _FEW_ROWS and lead.mean() > 0) else FAIL


def _share_interval(hits: np.ndarray) -> Interval:
    from tfcvae._validate.intervals import share_interval

    return share_interval(float(hits.sum()), len(hits))
