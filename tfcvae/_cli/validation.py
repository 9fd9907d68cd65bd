"""Checks, warnings, folds and groups, as plain text."""

import itertools
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from tfcvae._cli.printing import SCORES, percent, spelled_interval, spelled_score, table, wrapped
from tfcvae._validate.check import OF_SCORES, PASS

_MOST_COLUMNS = 15
_OF_GROUPS = {
    "error": "error",
    "positive_rate": "positive rate",
    "tpr": "TPR",
    "fpr": "FPR",
}
_OF_CALIBRATION = {
    "mean_probability": "mean probability",
    "base_rate": "observed rate",
    "calibration_error": "calibration",
}
Records = Sequence[Mapping[str, Any]]


def print_checks(checks: Records) -> None:
    """A check of explanations that passes needs no words. The others have them under the table."""
    if not checks:
        return
    rows = [("Check", "verdict", "value", "95% interval", "control")]
    for check in checks:
        figures = percent(check["value"]), spelled_interval("", check["interval"])
        rows.append((check["name"], check["verdict"], *figures, percent(check["control"])))
    print("\n" + table(rows, left=2))
    names_by_text: dict[str, list[str]] = {}
    for check in checks:
        said = check.get("why") or check["message"]
        if said and (check["verdict"] != PASS or check["name"] in OF_SCORES):
            names_by_text.setdefault(said, []).append(check["name"])
    for said, names in names_by_text.items():
        print(wrapped(f"{', '.join(names)}: {said}", "  "))


def print_warnings(warnings: Records) -> None:
    """Print warnings last, on standard error, where they won't scroll away."""
    sys.stdout.flush()
    for warning in warnings:
        text = wrapped(f"warning ({warning['code']}): {warning['message']}", "  ")
        print(f"\n{text}", file=sys.stderr)


def print_folds(folds: Records, summary: Mapping[str, Any] | None) -> None:
    if not summary:
        return
    keys = [key for key in SCORES if summary.get(key) is not None]
    rows = [["Cross-validation", "rows", *(SCORES[key] for key in keys)]]
    for number, fold in enumerate(folds, 1):
        name = f"{fold['from']} to {fold['to']}" if "from" in fold else f"fold {number}"
        rows.append([name, f"{fold['examples']:,}", *(spelled_score(k, fold[k]) for k in keys)])
    together = (spelled_score(key, summary[key]) for key in keys)
    rows += [
        ["together", f"{summary['examples']:,}", *together],
        ["95% interval", "", *(spelled_interval(k, summary["intervals"][k], "–") for k in keys)],
        ["sd of the folds", "", *(spelled_score(key, summary["sd"].get(key)) for key in keys)],
    ]
    print("\n" + table(rows))
    if summary["columns"]:
        print("\n" + _ranks(summary["columns"]))


def _ranks(columns: Records) -> str:
    from tfcvae._validate.variation import spelled_ranks  # `--help` needn't wait for NumPy.

    has_points = columns[0]["spread"] is not None
    heads = ["ranks in the folds", "mean importance in the folds"]
    rows = [["Column", *heads, *["sd of its points"] * has_points]]
    for each in columns[:_MOST_COLUMNS]:
        figures = (_size(each[key]) for key in ("importance", *["spread"] * has_points))
        rows.append([each["column"], spelled_ranks(each, len(columns)), *figures])
    more = len(columns) - _MOST_COLUMNS
    return table(rows) + f"\n--json has {more:,} more." * (more > 0)


def _size(points: float) -> str:
    return f"{points:.3f}" if points < 100 else f"{points:,.0f}"


def print_groups(groups: Records, positive: str | None) -> None:
    """Two classes get two tables for each column, since one would be too wide."""
    plain = {"error": "error", "calibration_error": "calibration"}
    for column, found in itertools.groupby(groups, lambda group: group["column"]):
        of_column = list(found)
        for titles in (_OF_GROUPS, _OF_CALIBRATION) if positive else (plain,):
            rows = [[column, "rows", *titles.values()]]
            for group in of_column:
                rates = (_rate(group, key) for key in titles)
                rows.append([group["value"], f"{group['examples']:,}", *rates])
            print("\n" + table(rows))
    if groups:
        of_positives = (
            f" The positive rate is the share of rows predicted as {positive}. TPR is that share "
            "among the rows of that class, and FPR among the others. The mean probability and "
            f"the observed rate are those of {positive}."
        )
        print("\n" + wrapped(f"Percentages, with 95% intervals.{of_positives * bool(positive)}"))


def _rate(group: Mapping[str, Any], key: str) -> str:
    if group[key] is None:
        return "-"
    if key not in group["intervals"]:
        return f"{100 * group[key]:.1f}"
    low, high = group["intervals"][key]
    return f"{100 * group[key]:.1f} ({100 * low:.1f}–{100 * high:.1f})"
