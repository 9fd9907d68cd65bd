"""scikit-learn's models on the very split that a run was trained and tested on."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from benchmarks.record import sized
from tfcvae import load_run
from tfcvae._fitting.preparation import prepare
from tfcvae._runs.origin import reload_data

# Boosting takes no sparse input, and would take an hour on thousands of pixels or words.
COMPONENTS = sized(100, 5)


def peer_scores(folder: Path, names: tuple[str, ...]) -> dict[str, Any]:
    """Each peer's settings are chosen on the run's validation rows."""
    record = load_run(folder).record
    job = prepare(reload_data(record["data"]), {**record["chosen"], "splits": "network"})
    plain, shared = job.baselines.same_inputs, {"random_state": 0}
    if job.data.kind == "images":
        plain = replace(plain, most_rows=math.inf)
    is_wide = job.data.kind in ("images", "text")
    strengths = (0.001, 0.01) if job.data.kind == "images" else (0.1, 1, 10, 100)
    reducer = [TruncatedSVD(COMPONENTS, random_state=0)] * is_wide
    candidates = {
        "cart": [DecisionTreeClassifier(min_samples_leaf=n, **shared) for n in (1, 5, 50)],
        "logistic": [LogisticRegression(C=c, max_iter=300, **shared) for c in strengths],
        "boosting": [make_pipeline(*reducer, HistGradientBoostingClassifier(**shared))],
    }
    return {name: plain.scores(plain.best_of(candidates[name])) for name in names}
