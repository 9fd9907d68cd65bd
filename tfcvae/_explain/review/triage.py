"""Work out, for each row, what decides whether a person should look at it."""

import numpy as np
import pandas as pd

from tfcvae._data import DataOptions, Rows, Schema
from tfcvae._model.amount_card import AmountCard
from tfcvae._model.points_card import scale_of
from tfcvae._model.predictor import Predictor
from tfcvae._model.trees.cutoff import Cutoff
from tfcvae._novelty.ranking import Novelty
from tfcvae._runs.run import batches


def triage(predictor: Predictor, schema: Schema, ranking: Novelty, rows: Rows) -> pd.DataFrame:
    """Give the columns of `of_classes` or of `of_amounts`, with `novelty` and any `score`."""
    tables = []
    for some in batches(schema, rows, DataOptions()):
        x = schema.transform(some.inputs, quiet=True)
        decided = predictor.decide(x)
        if isinstance(predictor, AmountCard):
            found = predictor.predict(x, some.covers)
            table = of_amounts(found.prediction, found.low, found.high)
        else:
            table = of_classes(decided.labels, decided.probabilities)
            if scale := scale_of(predictor):
                table["score"] = scale.score(decided.values[:, 0])
        tables.append(table.assign(novelty=ranking.of(predictor, schema, x, decided, some.inputs)))
    return pd.concat(tables, ignore_index=True)


def of_classes(predicted: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
    """`answer` is the class, `certainty` its log odds, and `rival` the likeliest other class."""
    others, own = probabilities.astype(float), (np.arange(len(predicted)), predicted)
    others[own] = 0
    # The others' sum keeps its digits where a confidence rounds to 1.
    logs = np.log(np.clip([probabilities[own], others.sum(axis=1)], 1e-45, None))
    others[own] = -1
    columns = {"answer": predicted, "certainty": logs[0] - logs[1], "rival": others.argmax(axis=1)}
    return pd.DataFrame(columns)


def of_amounts(predicted: np.ndarray, low: np.ndarray, high: np.ndarray) -> pd.DataFrame:
    """`answer` is the amount, and `certainty` falls as its interval widens."""
    return pd.DataFrame({"answer": predicted, "certainty": low - high, "low": low, "high": high})


def margins(table: pd.DataFrame, cutoff: Cutoff | None) -> np.ndarray:
    """The least margin is the least sure row. With a cut-off, that is the row nearest to it."""
    certainty = table["certainty"].to_numpy()
    return np.abs(certainty - cutoff.log_odds(table["answer"].to_numpy())) if cutoff else certainty


def after_cutoff(table: pd.DataFrame, cutoff: Cutoff | None) -> pd.DataFrame:
    """Give rows of two classes the answers that they would get with this cut-off."""
    if cutoff is None:
        return table
    turns = table["certainty"] < cutoff.log_odds(table["answer"].to_numpy())
    turned = table.assign(
        answer=table["rival"], certainty=-table["certainty"], rival=table["answer"]
    )
    return table.mask(turns, turned, axis=0)
