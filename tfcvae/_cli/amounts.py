"""Print the scores and the explanations of an amount."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcvae._cli.printing import (
    FROM_FOLDS,
    SCORES,
    spelled_interval,
    spelled_score,
    table,
    wrapped,
)
from tfcvae._errors import printable
from tfcvae._report.unscored import why_no_scores
from tfcvae._spelling import spelled_amount, spelled_points

if TYPE_CHECKING:
    from tfcvae._explain.amounts.results import AmountCounterfactual, AmountExplanation
    from tfcvae._runs.stored_regressor import StoredRegressor

_MOST_COLUMNS = 15
_HEADLINES = {
    "rmse": "RMSE",
    "mae": "Mean absolute error",
    "deviance_explained": "Deviance explained",
    "coverage": "Inside the 90% interval",
}
_BASELINES = {"linear_model": "a linear model", "boosted_trees": "a boosted model"}


def card_as_text(run: "StoredRegressor") -> str:
    """Say how a prediction is made, and rank the columns by the mean size of their points."""
    model, options = run.predictor, run.schema.options
    label, base = options.label or "the amount", spelled_amount(model.base)
    how = "times a factor from" if model.multiplies else "plus points from"
    per = f", for each unit of {options.exposure}" if options.exposure else ""
    head = f"A scorecard predicts {label}: a base of {base}, {how} each column{per}."
    sizes = sorted(zip(model.cards.importances[0].tolist(), model.cards.names, strict=True))[::-1]
    rows = [
        (name, spelled_points(size, multiplies=model.multiplies).lstrip("+"))
        for size, name in sizes
        if size
    ]
    if not rows:
        return wrapped(f"{head} No column has any.")
    if more := len(rows[_MOST_COLUMNS:]):
        rows[_MOST_COLUMNS:] = [(f"and {more:,} more", "")]
    unit = "usual factor" if model.multiplies else "mean points"
    return f"{wrapped(head)}\n\n{table([('Column', f'{unit}, up or down'), *rows])}"


def print_amount_scores(result: Mapping[str, Any], run: "StoredRegressor") -> None:
    pairs = f"{result['pairs']} of them pairs" if result["pairs"] != 1 else "1 of them a pair"
    print(f"{result['terms']} terms, {pairs}, fitted by {run.predictor.loss.title}.\n")
    if not result["examples"]:
        print(wrapped(why_no_scores(run.record)))
        return
    is_of_folds = result["scored_on"] == "folds"
    if is_of_folds:
        print(wrapped(FROM_FOLDS) + "\n")
    rows = [(f"On {result['examples']:,} {'rows' if is_of_folds else 'test rows'}", "", "")]
    for key, name in _HEADLINES.items():
        interval = result["intervals"].get(key)
        within = f"95% interval {spelled_interval(key, interval)}" if interval else ""
        rows.append((name, spelled_score(key, result[key]), within))
    observed = f"observed mean {spelled_amount(result['mean_amount'])}"
    print(
        table(
            [*rows, ("Mean prediction", spelled_amount(result["mean_prediction"]), observed)],
            left=3,
        )
    )
    if result.get("baselines"):
        print("\n" + _beside_baselines(result))


def _beside_baselines(result: Mapping[str, Any]) -> str:
    keys = ("rmse", "mae", "deviance_explained")
    others = {_BASELINES[name]: scores for name, scores in result["baselines"].items()}
    rows = [("On the same test rows", *(SCORES[key] for key in keys))]
    for name, scores in {"this model": result, **others}.items():
        seen = f", from {scores['training_rows']:,} rows" if "training_rows" in scores else ""
        rows.append((name + seen, *(spelled_score(key, scores[key]) for key in keys)))
    return table(rows)


def print_amount_groups(groups: Sequence[Mapping[str, Any]]) -> None:
    for column, found in itertools.groupby(groups, lambda group: group["column"]):
        rows: list[tuple[str, ...]] = [
            (column, "rows", "mean prediction", "mean amount (95% interval)", "RMSE", "coverage")
        ]
        for each in found:
            observed = spelled_interval("mean_amount", each["intervals"]["mean_amount"])
            rows.append(
                (
                    each["value"],
                    f"{each['examples']:,}",
                    spelled_amount(each["mean_prediction"]),
                    f"{spelled_amount(each['mean_amount'])} ({observed})",
                    *(spelled_score(key, each[key]) for key in ("rmse", "coverage")),
                )
            )
        print("\n" + table(rows))


def amount_as_text(explained: "AmountExplanation") -> str:
    prediction, low, high = map(
        spelled_amount, (explained.prediction, explained.low, explained.high)
    )
    label = "" if explained.label is None else f"; its label is {spelled_amount(explained.label)}"
    head = (
        f"Row {explained.id}: {prediction}, with a 90% interval of {low} to {high}{label}. "
        f"Novelty {explained.novelty:.2f}"
    )
    if explained.is_unusual:
        head += ": it is unlike the training data, so the interval may mislead"
    if explained.unusual_column is not None:
        head += f". What fits least is {explained.unusual_column}"
    reasons = explained.reasons
    rows = [("Reasons", "factor" if reasons and reasons[0].factor else "points", "without it")]
    rows.append(("(base)", spelled_amount(explained.base), ""))
    rows += [(str(each), each.effect, spelled_amount(each.without)) for each in reasons]
    if explained.exposure is not None:
        rows.append(("(exposure)", f"× {spelled_amount(explained.exposure)}", ""))
    what_if = "For what would change it, give --to AMOUNT."
    if way := explained.counterfactual:
        what_if = "\n".join(map(printable, _what_if(explained, way)))
    return "\n\n".join([wrapped(head + "."), table(rows), what_if])


def _what_if(explained: "AmountExplanation", way: "AmountCounterfactual") -> Iterator[str]:
    from tfcvae._cli.explain_classifier import change_lines, how_to_limit

    goal = (
        f"{spelled_amount(way.target)} or {'more' if way.target > explained.prediction else 'less'}"
    )
    if not way.verified:
        yield f"No {'plausible' if way.plausible is False else 'small'} change makes it {goal}."
    elif not way.changes:
        yield f"It is {spelled_amount(way.target)} already."
    else:
        for each in (way, *way.alternatives):
            head = f"To make it {goal}" if each is way else "Or"
            yield f"{head} (verified, it becomes {spelled_amount(each.prediction)}):"
            yield from change_lines(each.changes)
        yield from ["No other way was found."] * (explained.alternatives == ())
        yield from how_to_limit(way.changes)
