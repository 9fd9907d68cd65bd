"""The tables, splits and peers of `benchmarks.amounts`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import log_loss, mean_poisson_deviance, roc_auc_score, root_mean_squared_error
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.datasets import TABLES
from benchmarks.record import sized

MOST_ROWS = 16_000


@dataclass(frozen=True)
class Case:
    label: str
    exposure: str | None = None
    is_amount: bool = True


CASES = {
    "california": Case("median_house_value"),
    "bike-hourly": Case("cnt"),
    "concrete": Case("compressive_strength"),
    "magic": Case("class", is_amount=False),
    "electricity": Case("class", is_amount=False),
    "swedish-motorcycle": Case("antskad", "duration"),
    "datacar": Case("numclaims", "exposure"),
}


def split(name: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return training and test rows, three to one. Tables of claims keep all their rows."""
    rows = pd.read_csv(TABLES / f"{name}.csv.gz").sample(frac=1, random_state=seed)
    rows = rows if CASES[name].exposure else rows[:MOST_ROWS]
    return rows[len(rows) // 4 :], rows[: len(rows) // 4]


def scored(name: str, test: pd.DataFrame, predicted: np.ndarray) -> dict[str, float]:
    """Score predicted amounts, or the probabilities of the class that sorts last."""
    case = CASES[name]
    actual = test[case.label]
    if not case.is_amount:
        is_last = actual == actual.max()
        return {"log_loss": log_loss(is_last, predicted), "auc": roc_auc_score(is_last, predicted)}
    if case.exposure:
        return {"deviance": mean_poisson_deviance(actual, predicted)}
    return {"rmse": root_mean_squared_error(actual, predicted)}


def inputs_of(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    case = CASES[name]
    inputs = rows.drop(columns=[column for column in (case.label, case.exposure) if column])
    return inputs.astype(dict.fromkeys(inputs.select_dtypes(exclude="number"), "category"))


def ebm(name: str, seed: int, **settings: Any) -> Any:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    case = CASES[name]
    settings |= {"random_state": seed, "n_jobs": 1, **sized({}, {"max_rounds": 5})}
    if case.exposure:
        return ExplainableBoostingRegressor(objective="poisson_deviance", **settings)
    kind = ExplainableBoostingRegressor if case.is_amount else ExplainableBoostingClassifier
    return kind(**settings)


def fit_peer(
    name: str, seed: int, model: str, train: pd.DataFrame, test: pd.DataFrame
) -> tuple[np.ndarray, dict[str, Any]]:
    """Return a peer's predictions for the test rows, and its size."""
    case = CASES[name]
    x, new, y = inputs_of(name, train), inputs_of(name, test), train[case.label]
    if model == "ebm":
        peer = ebm(name, seed, outer_bags=2)
    elif model == "glm":
        is_number = make_column_selector(dtype_include="number")
        coder = make_column_transformer(
            (StandardScaler(), is_number),
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )
        x, new = coder.fit_transform(x), coder.transform(new)
        peer = PoissonRegressor(alpha=1e-4, solver="newton-cholesky")
    elif case.is_amount:
        loss = "poisson" if case.exposure else "squared_error"
        peer = HistGradientBoostingRegressor(loss=loss, random_state=seed)
    else:
        peer = HistGradientBoostingClassifier(random_state=seed)

    if not case.is_amount:
        predicted = peer.fit(x, y).predict_proba(new)[:, 1]
    elif case.exposure is None:
        predicted = peer.fit(x, y).predict(new)
    else:  # A rate that is weighted by its exposure has the likelihood of the count.
        exposure = train[case.exposure]
        peer.fit(x, y / exposure, sample_weight=exposure)
        predicted = peer.predict(new) * test[case.exposure].to_numpy()
    return predicted, {"terms": len(peer.term_names_)} if model == "ebm" else {}
