"""Scorecards over words, beside a tuned logistic regression on the same features.

python -m benchmarks.text [CASE ...], where a case is one of `CASES`, or `whole/CASE`.

A case fits what `train` fits with default flags, and writes no run.
`whole/` runs all of `train` on one seed, and adds up its points. `few` draws anew for each seed.
`rare` measures what it costs to leave out the words that only one training text holds.
"""

import sys
import time
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import tfcvae
from benchmarks.datasets import SENTENCE_MODEL, train
from benchmarks.loader import against_predict, served
from benchmarks.record import DATA, RUNS, SEED, SEEDS, save, sized, spread
from tfcvae._data import Partition, Rows, Schema
from tfcvae._data.rows import concatenated
from tfcvae._data.text import tf_idf
from tfcvae._fitting.fit import Fitted, fit
from tfcvae._fitting.preparation import prepare
from tfcvae._model.cards.comparison import sides_of, split_odds
from tfcvae._pretrained.sentences.word_vectors import word_vectors
from tfcvae._validate.scores import Outcomes

LABELS, FEW, SERVED = {"newsgroups6": "label", "banking77": "category"}, 10, sized(1_000, 20)
STRENGTHS = (3, 10, 30, 100)
CASES = [
    *("newsgroups6", "banking77", "banking77+vectors"),
    *("banking77+few", "banking77+few+vectors", "banking77+rare"),
]
# Which of the words that only one text holds are kept.
RARE_WORDS, DRAWS = (
    {"all": ".", "letters_alone": tf_idf.SAFE_IN_ONE_TEXT, "none": "^$"},
    sized(8, 1),
)


def outcomes(fitted: Fitted, rows: Rows) -> Outcomes:
    decided = fitted.predictor.decide(fitted.schema.transform(rows.inputs, quiet=True))
    return Outcomes(decided.probabilities, decided.labels, fitted.schema.encode_labels(rows.labels))


def regression_error(parts: Partition, schema: Schema, *, with_vectors: bool) -> float:
    """`C` is chosen on the same validation rows, which then join the last fit, as ours do."""
    (column,) = schema.columns
    every = concatenated(parts.train, parts.validation)
    x, x_test = (schema.transform(rows.inputs, quiet=True) for rows in (every, parts.test))
    if with_vectors:
        vectors = word_vectors(SENTENCE_MODEL, column.vocabulary)
        vectors, seen = normalize(vectors - vectors.mean(axis=0)), x.getnnz(axis=0) > 0
        x, x_test = (np.hstack([each[:, seen].toarray(), each @ vectors]) for each in (x, x_test))
    else:
        x, x_test = sparse.csr_matrix(x), sparse.csr_matrix(x_test)
    model, rows, scores = LogisticRegression(max_iter=300, warm_start=True), len(parts.train), []
    for strength in STRENGTHS:
        model.set_params(C=strength).fit(x[:rows], parts.train.labels)
        scores.append(model.score(x[rows:], parts.validation.labels))
    best = LogisticRegression(max_iter=300, C=STRENGTHS[np.argmax(scores)]).fit(x, every.labels)
    return 1 - best.score(x_test, parts.test.labels)


def one_seed(name: str, ways: list[str], seed: int) -> dict[str, float]:
    rows, label = pd.read_csv(DATA / name / "train.csv.gz"), LABELS[name]
    if "few" in ways:
        rows = rows.groupby(label).sample(FEW, random_state=seed)
    data = tfcvae.load_data(rows, test_data=DATA / name / "test.csv.gz", label=label)
    chosen = {"seed": seed, **({"word_vectors": SENTENCE_MODEL} if "vectors" in ways else {})}
    started, job = time.process_time(), prepare(data, chosen)
    fitted, seconds = fit(job), time.process_time() - started
    if fitted.predictor.scorecards is None:
        raise SystemExit(f"Default flags chose a network: {fitted.why}")
    scores, schema = outcomes(fitted, job.partition.test).scores(), fitted.schema
    return {
        **{key: scores[key] for key in ("error", "calibration_error", "log_loss")},
        "regression_error": regression_error(job.partition, schema, with_vectors="vectors" in ways),
        "has_phrases": float(schema.columns[0].has_pairs),
        "terms": schema.shape[0],
        "cpu_seconds": seconds,
    }


def rare_words(name: str, seed: int) -> dict[str, float]:
    """Each rule's error on the rows of the training file that a draw of a few a class leaves."""
    rows, label = pd.read_csv(DATA / name / "train.csv.gz"), LABELS[name]
    drawn = rows.groupby(label).sample(FEW, random_state=seed)
    data, errors = tfcvae.load_data(drawn, test_data=rows.drop(drawn.index), label=label), {}
    for rule, pattern in RARE_WORDS.items():
        with patch.object(tf_idf, "SAFE_IN_ONE_TEXT", pattern):
            fitted = fit(prepare(data, {"seed": seed, "splits": "scorecard"}))
        errors[rule] = outcomes(fitted, data.test).point_scores()["error"]
    costs = {f"cost_of_{rule}": errors[rule] - errors["all"] for rule in ("letters_alone", "none")}
    return errors | costs


def whole(name: str, ways: list[str]) -> dict[str, object]:
    """The listed points' sums against each split's log odds, in NumPy and as served."""
    folder, more = RUNS / f"text-{'-'.join([name, *ways])}", ["--word-vectors", SENTENCE_MODEL]
    flags = ["--data", DATA / name, "--label", LABELS[name], *more * ("vectors" in ways)]
    trained, run = train(folder, *flags, splits="auto"), tfcvae.load_run(folder)
    rows = pd.read_csv(DATA / name / "test.csv.gz").sample(SERVED, random_state=0)
    rows, answer = rows.reset_index(drop=True), served(run, rows["text"])
    sums = run.points(rows).groupby(["id", "split"])["points"].sum()
    at, splits = (sums.index.get_level_values(level).astype(int) for level in (0, 1))
    x = run.schema.transform(run.read(rows).inputs)

    served_odds = split_odds(np.log(answer["probabilities"].astype(float)), sides_of(run.tree))

    def gap(odds: np.ndarray) -> float:
        return float(np.abs(odds[at, run.tree.dim[splits]] - sums).max())

    return {
        **{key: trained[key] for key in ("error", "exact", "cpu_seconds", "peak_gb")},
        "checks": {each.pop("name"): each for each in trained["checks"]},
        "points_against_numpy": gap(run.predictor.decide(x).values),
        "points_against_served": gap(served_odds),
        "served": against_predict(run, answer, rows),
    }


def main(cases: list[str]) -> None:
    for case in cases or [*CASES, *(f"whole/{case}" for case in CASES[:3])]:
        name, *ways = case.removeprefix("whole/").split("+")
        if case.startswith("whole/"):
            save("text", case, whole(name, ways))
            continue
        if "rare" in ways:
            found = pd.DataFrame(rare_words(name, seed) for seed in range(SEED, SEED + DRAWS))
        else:
            found = pd.DataFrame(one_seed(name, ways, seed) for seed in SEEDS)
        save("text", case, {key: spread(values) for key, values in found.items()})


if __name__ == "__main__":
    main(sys.argv[1:])
