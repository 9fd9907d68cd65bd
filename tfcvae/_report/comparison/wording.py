"""Word a comparison, alike in the terminal and on its page."""

from collections.abc import Mapping, Sequence
from typing import Any

from tfcvae._spelling import spelled_amount

TITLES = {
    "error": "error",
    "balanced_error": "balanced error",
    "auc": "AUC",
    "gini": "Gini",
    "ks": "KS",
    "log_loss": "log loss",
    "rmse": "RMSE",
    "mae": "MAE",
    "deviance_explained": "deviance explained",
    "coverage": "inside the 90% interval",
}
UNITLESS = ("auc", "gini", "ks", "log_loss")


def spelled_difference(value: float, name: str) -> str:
    """A difference of two shares is in percentage points."""
    if name in ("rmse", "mae"):
        return "+" * (value > 0) + spelled_amount(value, 3)
    text = f"{value:+z.4f}" if name in UNITLESS else f"{100 * value:+z.2f}"
    return text if value else text[1:]


def verdict(scores: Sequence[Mapping[str, Any]]) -> str:
    if not any(score["difference"] for score in scores):
        return "The runs have the same scores."
    sentences = []
    for side in ("first", "second"):
        if won := [TITLES[score["name"]] for score in scores if score["better"] == side]:
            by = " and ".join(filter(None, [", ".join(won[:-1]), won[-1]]))
            sentences.append(f"The {side} run is better, beyond chance, by {by}.")
    return " ".join(sentences) or "Neither run is better beyond chance, by any score."
