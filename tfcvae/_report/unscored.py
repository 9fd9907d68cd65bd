"""Why a run has no scores, in the words that its page and the terminal share."""

from collections.abc import Mapping
from typing import Any

TOO_FEW_ROWS = "There were too few rows to hold any out, so there are no test scores."
_ELSEWHERE = "Score it on other rows with `tfcvae evaluate --data`"


def has_no_test_by_choice(record: Mapping[str, Any]) -> bool:
    """Say whether the run was trained with `--test-share 0`, and on no separate test rows."""
    options = record["data"].get("options") or {}
    return options.get("test_share") == 0 and not record["rows"]["test"]


def why_no_scores(record: Mapping[str, Any]) -> str:
    if not has_no_test_by_choice(record):
        return TOO_FEW_ROWS
    if any(edit["drop_terms"] for edit in record.get("edits", ())):
        return (
            "This run has no scores: it has no test rows, and its cross-validation was of a model "
            f"that still had the dropped terms. {_ELSEWHERE}, or train again with --drop."
        )
    return f"This run has no scores: it has no test rows, and no cross-validation. {_ELSEWHERE}."
