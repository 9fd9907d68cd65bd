"""Plain models of an amount on the same rows: does the scorecard earn its keep?"""

import math
import warnings
from dataclasses import replace

from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import TweedieRegressor
from threadpoolctl import threadpool_limits

from tfcvae._fitting.preparation import Prepared
from tfcvae._validate.amounts.scores import AmountOutcomes
from tfcvae._validate.drift.profile import sampled

_MOST_CELLS, _CELLS_THAT_REPAY_THREADS = 4_000_000, 1_000_000
_SHOWN = ("rmse", "mae", "deviance_explained")
# Boosting has no Tweedie loss, so Poisson's stands in for it.
_BOOSTED_LOSSES = {"squared": "squared_error", "gamma": "gamma"}


def baseline_scores(job: Prepared, own: AmountOutcomes) -> dict[str, dict[str, object]]:
    """Score each on the test rows, of which `own` has the card's outcomes."""
    rows = sampled(job.every, max(_MOST_CELLS // math.prod(job.schema.shape), 1000))
    schema, loss = job.schema.fitted(rows.inputs, bins=0), own.loss
    x, new = (schema.transform(each.inputs, quiet=True) for each in (rows, job.partition.test))
    weights = rows.stands_for * rows.covers
    rates, factor, offset = loss.standardised(rows.labels / rows.covers, weights)
    if not rates.any():
        return {}
    models = {
        "linear_model": TweedieRegressor(
            power=loss.variance_power, alpha=1 / len(rows), max_iter=200
        ),
        "boosted_trees": HistGradientBoostingRegressor(
            loss=_BOOSTED_LOSSES.get(loss.name, "poisson"), l2_regularization=1, random_state=0
        ),
    }
    found: dict[str, dict[str, object]] = {}
    for name, model in models.items():
        threads = 1 if x.size < _CELLS_THAT_REPAY_THREADS else None
        with warnings.catch_warnings(action="ignore"), threadpool_limits(threads):  # of convergence
            standard = model.fit(x, rates, sample_weight=weights / weights.mean()).predict(new)
        predicted = loss.link.amount(factor * loss.link.total(standard.astype(float)) + offset)
        scores = replace(own, predicted=own.exposure * predicted).point_scores()
        found[name] = {key: scores[key] for key in _SHOWN}
        if len(rows) < len(job.every):
            found[name]["training_rows"] = len(rows)
    return found
