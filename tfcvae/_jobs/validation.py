"""What a new run records of how far it can be trusted: scores, checks, warnings and folds."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcvae._data.modalities.images import holds_photos
from tfcvae._jobs.drift import write_profile
from tfcvae._jobs.folds import cross_validate
from tfcvae._jobs.preparation import Prepared
from tfcvae._jobs.scores import likelihoods, scored
from tfcvae._validate import warnings
from tfcvae._validate.check import Check, RunWarning, all_checks
from tfcvae._validate.near_copies import repeated_photos
from tfcvae._validate.profile import probabilities_of
from tfcvae._validate.scores import Outcomes

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE
    from tfcvae._predictor.protocol import Predictor


def validated(
    folder: Path, job: Prepared, model: "CVAE", predictor: "Predictor", described: Mapping[str, Any]
) -> dict[str, Any]:
    """Entries for `run.json`. The profile that `drift` reads is written into `folder`."""
    found = scored(predictor, job.schema, job.parts.test, job.settings.positive)
    held = _held_out(job, predictor)
    write_profile(folder, predictor, job.schema, job.parts.train, held)
    validation = None
    if scores := job.choice.fitted and job.choice.validation.get("scorecard"):
        validation = {"examples": len(job.parts.validation), "error": scores["error"]}
    elif held is not None:
        is_wrong = held.argmax(axis=1) != job.schema.encode_labels(job.parts.validation.labels)
        validation = {"examples": len(held), "error": float(is_wrong.mean())}
    checks = found.checks(weighted=bool(np.ptp(job.class_weights)))
    told = () if job.schema.clusters else _warnings(job, found.outcomes, checks, validation)
    return {
        "scores": found.scores | likelihoods(model, job.schema, job.parts.test),
        "validation": validation,
        "checks": all_checks((), checks),
        "warnings": [warning.to_json() for warning in told],
        **cross_validate(job, described["chosen"], described["data"].get("folds")),
    }


def _held_out(job: Prepared, predictor: "Predictor") -> np.ndarray | None:
    """The validation rows' probabilities, unless scorecards were refitted on them."""
    if not len(job.parts.validation) or job.choice.fitted:
        return None
    return probabilities_of(predictor, job.schema, job.parts.validation)


def _warnings(
    job: Prepared, test: Outcomes | None, checks: list[Check], validation: dict[str, Any] | None
) -> Iterator[RunWarning]:
    """The gravest first."""
    parts, classes = job.parts, job.schema.classes
    if test is not None:
        yield from warnings.learned_nothing(checks[0])
    yield from warnings.leak(parts.train)
    if test is not None:
        if validation:
            error, rows = validation["error"], validation["examples"]
            timed = parts.train.times is not None
            yield from warnings.differing_test(test, error, rows, timed=timed)
        repeated = repeated_photos if holds_photos(job.schema) else warnings.repeated_rows
        yield from repeated([parts.train, parts.validation], parts.test)
    class_rows = np.zeros(len(classes), int) if test is None else test.class_rows
    yield from warnings.few_test_rows(class_rows, classes)
