"""Small card models of each modality, with ordinary inputs and strange ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import tfcvae
from tests import samples
from tfcvae._data import Data, Rows, Schema
from tfcvae._explain.background import fit_reference
from tfcvae._fitting.fit import fit
from tfcvae._fitting.preparation import prepare
from tfcvae._model.predictor import Predictor
from tfcvae._novelty.ranking import UNUSUAL, Novelty


@dataclass(frozen=True)
class Model:
    predictor: Predictor
    schema: Schema
    novelty: Novelty

    @classmethod
    def of(cls, data: Data, **chosen: Any) -> "Model":
        job = prepare(data, {"splits": "scorecard", **chosen}, test=0)
        fitted, rows = fit(job), job.partition
        reference = fit_reference(fitted.predictor, fitted.schema, rows.train, rows.validation)
        return cls(fitted.predictor, fitted.schema, reference.novelty)

    def read(self, inputs: Any) -> Any:
        return (
            inputs if isinstance(inputs, np.ndarray) else inputs.drop(columns="y", errors="ignore")
        )

    def ranks(self, inputs: Any) -> np.ndarray:
        x = self.schema.transform(inputs := self.read(inputs), quiet=True)
        return self.novelty.of(self.predictor, self.schema, x, self.predictor.decide(x), inputs)

    def flagged(self, inputs: Any) -> float:
        return float(np.mean(self.ranks(inputs) > UNUSUAL))

    def reloaded(self, folder: Any) -> "Model":
        self.novelty.save(folder)
        return replace(self, novelty=Novelty.load(folder))


def texts(rows: int, seed: int) -> pd.DataFrame:
    """Each has up to four words from a long tail, so most new texts hold an unknown word."""
    frame, random = samples.messages(rows, seed), np.random.default_rng(seed)
    letters = np.array([*"abcdefghijklmnopqrstuvwxyz"])
    rare = (random.choice(letters, (random.integers(5), 4)) for _ in range(rows))
    tails = [" ".join(map("".join, words)) for words in rare]
    return pd.DataFrame({"text": frame["text"] + " " + tails, "y": frame["topic"]})


def measures(rows: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    frame = pd.DataFrame(random.normal(20, 1, (rows, 4)) + 2 * y[:, None]).add_prefix("size")
    return frame.assign(y=np.array(["small", "large"])[y])


def tickets(rows: int, seed: int) -> pd.DataFrame:
    """A table whose text is left blank in a third of the rows."""
    frame = texts(rows, seed).assign(size=measures(rows, seed)["size0"])
    return frame.assign(text=frame["text"].where(frame.index % 3 > 0))


def wide(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """300 features, which are too many for ties, and which vary together in five ways."""
    random, mixing = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(5, 300))
    hidden = random.normal(size=(rows, 5))
    x = hidden @ mixing + 0.3 * random.normal(size=(rows, 300))
    return x.astype(np.float32), hidden[:, 0] > 0


def of_frame(frame: pd.DataFrame, **chosen: Any) -> Model:
    options = {"text": ["text"]} if "text" in frame else {}
    return Model.of(tfcvae.load_data(frame, label="y", **options), **chosen)


def of_arrays(x: np.ndarray, y: np.ndarray, **chosen: Any) -> Model:
    names, ids = (each.astype(str).astype(object) for each in (y, np.arange(len(y))))
    return Model.of(Data("arrays", "features", Rows(x, names, ids)), **chosen)


FOREIGN = "quarterly invoices remain payable within thirty business days the"
