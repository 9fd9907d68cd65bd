"""Results as plain text or JSON on standard output."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcvae._errors import printable
from tfcvae._report.unscored import why_no_scores
from tfcvae._spelling import spelled_amount

if TYPE_CHECKING:
    from tfcvae._runs.stored_classifier import StoredClassifier

_WIDEST_CONFUSION = 12
_BASELINES = {
    "decision_tree": "a decision tree",
    "logistic_regression": "a logistic regression",
    "small_cnn": "a small convolutional network",
    "boosted_trees": "a boosted model",
}
_OF_PROBABILITIES = {"auc": "AUC", "gini": "Gini", "ks": "KS", "log_loss": "Log loss"}
_WIDTH = 100
FROM_FOLDS = (
    "There are no test rows, so these scores come from cross-validation: each row was scored by a "
    "model that was fitted without it. There are no baselines, since they need test rows."
)
SCORES = {
    "error": "error",
    "balanced_error": "balanced",
    "auc": "AUC",
    "log_loss": "log loss",
    "calibration_error": "calibration",
    "rmse": "RMSE",
    "mae": "MAE",
    "deviance_explained": "deviance explained",
    "coverage": "coverage",
}
_IN_THE_LABELS_UNITS = ("rmse", "mae", "mean_amount")


def print_json(result: Mapping[str, object]) -> None:
    print(json.dumps(result, allow_nan=False))


def table(rows: Sequence[Sequence[object]], *, left: int = 1) -> str:
    """Align the first `left` columns to the left, and the others to the right."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(position: int, cell: str) -> str:
        gap = " " * (widths[position] - cell_len(cell))
        return cell + gap if position < left else gap + cell

    return "\n".join("  ".join(map(padded, range(len(row)), row)).rstrip() for row in cells)


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.2%}"


def spelled_score(key: str, value: float | None) -> str:
    if key in _IN_THE_LABELS_UNITS:
        return spelled_amount(value)
    return f"{value:.4f}" if key in _OF_PROBABILITIES and value is not None else percent(value)


def spelled_interval(key: str, interval: Sequence[float] | None, to: str = " to ") -> str:
    return to.join(spelled_score(key, end) for end in interval) if interval else "-"


def wrapped(text: str, indent: str = "") -> str:
    """Wrap text to the terminal's width, and put `indent` before each line but the first."""
    return textwrap.fill(printable(text), _WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def has_network(run: "StoredClassifier") -> bool:
    return "model.keras" in run.record["files"]


def print_scores(
    result: Mapping[str, Any], run: "StoredClassifier", *, balanced: bool = False
) -> None:
    """Print the scores of `train` or `evaluate`. `balanced` compares baselines by that error."""
    tests = "and every split is a sum of points"
    if not result.get("exact"):
        tests = "and every split compares weighted sums of a sentence model's vector"
        if has_network(run):
            tests = f"testing {len(result['dims_used'])} of the code's dimensions"
    print(f"{result['leaves']} leaves, depth {result['depth']}, {tests}.\n")
    if result.get("positive") is not None:
        print(f"The positive class is {printable(result['positive'])}.\n")
    if not result["examples"]:
        print(wrapped(why_no_scores(run.record)))
        return
    if result.get("scored_on") == "folds":
        print(wrapped(FROM_FOLDS) + "\n")
    if "sizes" in result:
        print(table([("", "test rows"), *zip(result["classes"], result["sizes"], strict=True)]))
        lines: list[tuple[str, ...]] = []
    else:
        print(_by_class(result))
        lines = _headlines(result)
    if result.get("mean_probability") is not None:
        observed = f"observed rate {percent(result['base_rate'])}"
        mean = f"{percent(result['mean_probability'])} of {result['positive']}"
        lines.append(("Mean probability", mean, observed))
    # Beside stored scorecards the decoder decides nothing, so its ELBO is shown only on request.
    if result.get("elbo") is not None and (not result.get("exact") or "log_likelihood" in result):
        lines.append(("ELBO", f"{result['elbo']:.2f} nats a row"))
    if "log_likelihood" in result:
        lines.append(("Log-likelihood", f"{result['log_likelihood']:.2f} nats a row"))
    if result.get("unlabelled"):
        counts = f"{result['labelled']:,} labelled, {result['unlabelled']:,} unlabelled"
        lines.append(("Training rows", counts))
    print("\n" + table([(*line, "")[:3] for line in lines], left=3))
    if len(result.get("bands", ())) > 1:
        print("\n" + _bands(result["bands"], result["positive"]))
    if result.get("baselines"):
        print("\n" + _beside_baselines(result, "balanced_error" if balanced else "error"))


def _headlines(result: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """A run of format 1 recorded no intervals."""
    error = "Cross-validation error" if result.get("scored_on") == "folds" else "Test error"
    names = {"error": error, "balanced_error": "Balanced error"}
    names |= {key: _OF_PROBABILITIES[key] for key in _measured(result)}
    wrong, intervals = round(result["error"] * result["examples"]), result.get("intervals", {})
    return [
        (
            name,
            spelled_score(key, result[key])
            + f" ({wrong:,} of {result['examples']:,})" * (key == "error"),
            f"95% interval {spelled_interval(key, intervals[key])}" if key in intervals else "",
        )
        for key, name in names.items()
    ]


def _measured(result: Mapping[str, object]) -> list[str]:
    return [key for key in _OF_PROBABILITIES if result.get(key) is not None]


def _bands(bands: Sequence[Mapping[str, Any]], positive: str) -> str:
    by = "Score" if bands[0]["scores"] else f"Probability of {positive}"
    rows = [(by, "rows", "expected", "observed", "95% interval")]
    for band in bands:
        rates = percent(band["expected"]), percent(band["observed"])
        span, interval = (spelled_interval("", band[key]) for key in ("probabilities", "interval"))
        if band["scores"]:
            span = " to ".join(map(str, dict.fromkeys(band["scores"])))
        rows.append((span, f"{band['rows']:,}", *rates, interval))
    return table(rows)


def _by_class(result: Mapping[str, Any]) -> str:
    """Tabulate each class's recall, and its confusions or only its commonest mistake."""
    names, is_narrow = result["classes"], len(result["classes"]) <= _WIDEST_CONFUSION
    heads = [f"as {name[:10]}" for name in names] if is_narrow else ["most often taken for"]
    rows: list[list[object]] = [["class", "recall", "right", *heads]]
    for label, counts in enumerate(result["confusion"]):
        most, other = max((count, i) for i, count in enumerate(counts) if i != label)
        tail = counts if is_narrow else [f"{names[other]} ({most})" if most else ""]
        right = f"{counts[label]}/{sum(counts)}"
        rows.append([names[label], percent(result["recall"][label]), right, *tail])
    return table(rows)


def _beside_baselines(result: Mapping[str, Any], key: str) -> str:
    more = [each for each in _measured(result) if each in ("auc", "log_loss")]
    heads = (_OF_PROBABILITIES[each].replace("Log", "log") for each in more)
    rows = [("On the same test rows", "error", "balanced", *heads, "leaves")]
    others = {_BASELINES[name]: scores for name, scores in result["baselines"].items()}
    for name, scores in {"this model": result, **others}.items():
        rates = percent(scores["error"]), percent(scores["balanced_error"])
        others_too = (f"{scores[each]:.4f}" for each in more)
        seen = f", from {scores['training_rows']:,} rows" if "training_rows" in scores else ""
        rows.append((name + seen, *rates, *others_too, str(scores.get("leaves", ""))))
    return "\n".join([table(rows), *map(wrapped, _rivals(result, others, key))])


def _rivals(result: Mapping[str, Any], others: Mapping[str, Any], key: str) -> Iterator[str]:
    """Name the baselines that do as well. With a rare class, the error alone can't tell that."""

    def matches(name: str, score: str) -> bool:
        return result.get(score) is None or others[name][score] <= result[score]

    by_loss = [name for name in others if matches(name, "log_loss")]
    if by_both := [name for name in by_loss if matches(name, key)]:
        verb = "does" if len(by_both) == 1 else "do"
        yield f"Here {' and '.join(by_both)} on the same inputs {verb} as well or better."
    if result.get("log_loss") is not None and (rest := [n for n in by_loss if n not in by_both]):
        verb = "has" if len(rest) == 1 else "have"
        yield f"Here {' and '.join(rest)} {verb} a higher error, but as good a log loss or better."
