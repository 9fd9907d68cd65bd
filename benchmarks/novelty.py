"""The share of ordinary inputs, and of strange ones, whose novelty is above 0.99.

python -m benchmarks.novelty [CASE ...], where a case is one of `CASES`. Impossible rows of tables
are in `benchmarks.counterfactuals`.
"""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import tfcvae
from benchmarks import leaves
from benchmarks.datasets import SENTENCE_MODEL, TABLES, backbone
from benchmarks.parts import all_leaves
from benchmarks.record import DATA, SEED, save, sized
from tfcvae._data import Data, Rows
from tfcvae._explain.background import fit_reference
from tfcvae._fitting.fit import fit
from tfcvae._fitting.preparation import prepare
from tfcvae._novelty.ranking import UNUSUAL

LABELS = {"newsgroups6": "label", "banking77": "category"}
CASES = [
    "penguins",
    *(f"{model}/{name}" for model in ("words", "sentences") for name in LABELS),
    *(f"disease/{name}" for name in ("rust", "miner", "phoma", "cercospora")),
]
SPLITS_OF_PENGUINS = sized(10, 2)
# The sentence model is slow on long texts, so it gets samples of these sizes.
SAMPLED = {"newsgroups6": (1_000, 300), "banking77": (3_000, 1_000)}


def flagged(data: Data, chosen: dict[str, Any], **strange: Any) -> dict[str, Any]:
    """Fit as `train` does, and count the flags on the test rows and on each set of inputs."""
    job = prepare(data, {"seed": SEED, **chosen})
    fitted, partition = fit(job), job.partition
    predictor, schema = fitted.predictor, fitted.schema
    novelty = fit_reference(predictor, schema, partition.train, partition.validation).novelty
    result: dict[str, Any] = {"signs": novelty.names}
    for name, inputs in {"real": partition.test.inputs, **strange}.items():
        x = schema.transform(inputs, quiet=True)
        is_flagged = novelty.of(predictor, schema, x, predictor.decide(x), inputs) > UNUSUAL
        result |= {name: len(is_flagged), f"{name}_flagged": round(is_flagged.mean(), 4)}
    return result


def penguins() -> dict[str, Any]:
    """A table with few validation rows. Each seed holds out other test rows."""
    data = tfcvae.load_data(TABLES / "penguins.csv", label="species")
    each = pd.DataFrame(
        flagged(data, {"splits": "scorecard", "seed": SEED + at})
        for at in range(SPLITS_OF_PENGUINS)
    )
    return {"real": int(each["real"].sum()), "real_flagged": round(each["real_flagged"].mean(), 4)}


def texts(name: str) -> Data:
    train, test = (DATA / name / f"{file}.csv.gz" for file in ("train", "test"))
    return tfcvae.load_data(train, test_data=test, label=LABELS[name])


def sampled(name: str) -> Data:
    def sample(rows: Rows, most: int) -> Rows:
        return rows.take(np.sort(np.random.default_rng(SEED).permutation(len(rows))[:most]))

    data, (train, test) = texts(name), SAMPLED[name]
    return replace(data, train=sample(data.train, train), test=sample(data.test, test))


def words(name: str) -> dict[str, Any]:
    (other,) = LABELS.keys() - {name}
    return flagged(texts(name), {"splits": "scorecard"}, other=texts(other).test.inputs)


def sentences(name: str) -> dict[str, Any]:
    (other,) = LABELS.keys() - {name}
    return flagged(sampled(name), {"encoder": SENTENCE_MODEL}, other=sampled(other).test.inputs)


def disease(name: str) -> dict[str, Any]:
    """The first fold of coffee-leaves, without one disease. All of its photos are the strange."""
    data, is_left_out = all_leaves(), (leaves.table()["disease"] == name).to_numpy()
    train, test = (
        data.train.take(rows.index[rows["disease"] != name].to_numpy())
        for rows in leaves.fold(0, SEED)
    )
    chosen = {"encoder": backbone(), "splits": "scorecard"}
    left_out = data.train.take(is_left_out).inputs
    return flagged(replace(data, train=train, test=test), chosen, left_out=left_out)


if __name__ == "__main__":
    measures = {each.__name__: each for each in (penguins, words, sentences, disease)}
    for case in sys.argv[1:] or CASES:
        which, *arguments = case.split("/")
        save("novelty", case, measures[which](*arguments))
