"""A text run's SavedModel in the C++ loader that TF Serving uses."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tfcvae._jobs.load_run import ClassifierRun


def served(run: ClassifierRun, texts: pd.Series) -> dict[str, np.ndarray]:
    from tests.cvae.test_serving import serve

    with tempfile.TemporaryDirectory() as folder:
        request = "serving_default", {"text": texts.fillna("").to_numpy(object)}
        return serve(run, Path(folder), request)[0]


def against_predict(
    run: ClassifierRun, answer: dict[str, np.ndarray], rows: pd.DataFrame
) -> dict[str, float]:
    expected = run.predict(rows)
    gaps = answer["probabilities"] - expected[[f"p_{c}" for c in run.schema.classes]].to_numpy()
    return {
        "texts": len(rows),
        "same_class": float(np.mean(answer["prediction"] == expected["prediction"])),
        "largest_difference": float(np.abs(gaps).max()),
    }
