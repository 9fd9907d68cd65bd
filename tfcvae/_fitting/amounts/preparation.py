"""Check an amount's rows and settings, and hold rows out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tfcvae._data import Data, fit_schema, partitioned
from tfcvae._data.partition.holding_out import VALIDATION_SHARE
from tfcvae._errors import InputError
from tfcvae._fitting.cards.columns import monotone_signs
from tfcvae._fitting.preparation import Prepared, tell_of_leaks
from tfcvae._settings.checks import flag
from tfcvae._settings.scorecards import OF_AN_AMOUNT
from tfcvae._settings.training import Settings


def prepare_amount(
    data: Data,
    chosen: Mapping[str, Any],
    *,
    test: float | None = None,
    validation: float = VALIDATION_SHARE,
) -> Prepared:
    """It is `prepare` for a label that is an amount, so the job has no classes."""
    flags = [flag(name) for name in chosen if name not in OF_AN_AMOUNT]
    flags += ["--splits network"] * (chosen.get("splits") == "network")
    if flags:
        raise InputError(
            f"The label is an amount, which gets a scorecard, and {flags[0]} is for classes or a "
            "network. Leave it out, or name the label in --categorical if its numbers are classes."
        )
    settings = Settings(**{**chosen, "splits": "scorecard"})
    partition = partitioned(data, seed=settings.seed, test=test, validation=validation)
    tell_of_leaks(partition.train)
    schema = fit_schema(partition.train, data.kind, data.options, classes=(), bins=0)
    if settings.increasing or settings.decreasing:
        monotone_signs(schema.for_scorecards(partition.train.take(slice(1000)).inputs), settings)
    return Prepared(data, partition, schema, settings, chosen, np.ones(0), ())


def refuse_one_amount(job: Prepared) -> None:
    labels = job.every.labels
    assert labels is not None
    if not np.ptp(labels):
        raise InputError(
            f"Every training row has the amount {labels[0]:g}, so there is nothing to learn. Check "
            "--label."
        )
