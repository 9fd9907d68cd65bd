"""The public functions. `model` is a run or its folder, a `CVAEClassifier`, or a `CVAE`."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfcvae._data import DataOptions, Rows, Schema
from tfcvae._data.picking import row_at
from tfcvae._errors import InputError, notice
from tfcvae._explain.counterfactuals.limits import Asked
from tfcvae._explain.embedding.placements import explain_placements
from tfcvae._explain.explainer import REASONS, Explainer
from tfcvae._explain.modalities.redrawn import RedrawingExplainer
from tfcvae._explain.results import Traversal
from tfcvae._explain.splits.traversal import STEPS, traversal
from tfcvae._jobs.amounts.explain import explain_amount, regressor_of
from tfcvae._jobs.explaining.models import GivenModel
from tfcvae._jobs.explaining.notebooks import DrawnExplanations, drawn, drawn_traversal
from tfcvae._jobs.load_run import load_run
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_embedding import StoredEmbedding
from tfcvae._settings.checks import check_count
from tfcvae._validate.check import failures


def explain(
    model: object,
    data: object,
    *,
    index: int | None = None,
    to: ArrayLike | None = None,
    fixed: str | Iterable[str] = (),
    up_only: str | Iterable[str] = (),
    down_only: str | Iterable[str] = (),
    alternatives: int = 0,
    reasons: int = REASONS,
    counterfactuals: bool = True,
    background: object = None,
    **options: object,
) -> Any:
    """Say why each input gets its class, as a list of `Explanation`, or one for a single input.

    For an embedding's run it says why each row lands where it does, as a `Placement`. For an
    amount it gives an `AmountExplanation`, which has a counterfactual if `to` is an amount.

    Args:
        model: A run or its folder, a fitted estimator, or a fitted `CVAE`.
        data: Any source, a list of texts, or a single input: an array, a dict or a Series.
        index: Explain only this row of `data`.
        to: The counterfactuals' class, or one for each row. By default a mistake's true class, and
            otherwise the next likeliest.
        fixed: Columns that a counterfactual must leave alone.
        up_only: Numbers or dates that it may only raise.
        down_only: Those that it may only lower.
        alternatives: How many further counterfactuals to seek, each with other columns.
        reasons: How many to give.
        counterfactuals: False skips their search, which takes most of the time.
        background: Training inputs, for a `CVAE`, which remembers none. Without them its own
            samples stand in, and `novelty` is None.
        options: How to read `data`, as for `load_data`.
    """
    check_count("reasons", reasons)
    DataOptions.check_keywords(options, data)
    asked = Asked(fixed=fixed, up_only=up_only, down_only=down_only, alternatives=alternatives)
    model = load_run(model) if isinstance(model, str | PathLike) else model
    if regressor := regressor_of(model):
        to = to if counterfactuals else None
        return explain_amount(regressor, data, index, to, asked, reasons, options)
    if isinstance(model, StoredEmbedding):
        if to is not None or fixed or asked.is_more_than_fixed:
            raise InputError(
                "An embedding has no classes, so `to`, `fixed`, `up_only`, `down_only` and "
                "`alternatives` don't apply."
            )
        rows = model.read(data, **options)
        placed = explain_placements(model, rows if index is None else row_at(rows, index), reasons)
        return placed if index is None else placed[0]
    explainer, rows, is_one = _opened(model, background, data, index, options)
    targets, limits = _targets(explainer.schema, to, len(rows)), explainer.checked_limits(asked)
    explained = list(
        explainer.explain(
            rows, reasons=reasons, targets=targets, limits=limits, counterfactuals=counterfactuals
        )
    )
    return drawn(explained[0]) if is_one else DrawnExplanations(map(drawn, explained))


def counterfactual(
    model: object,
    data: object,
    to: ArrayLike | None = None,
    *,
    index: int | None = None,
    fixed: str | Iterable[str] = (),
    up_only: str | Iterable[str] = (),
    down_only: str | Iterable[str] = (),
    alternatives: int = 0,
    background: object = None,
    **options: object,
) -> Any:
    """Find a small change of each input that reaches class `to`. Arguments are as for `explain`.

    Returns a list of `Counterfactual`, or one for a single input.
    """
    DataOptions.check_keywords(options, data)
    asked = Asked(fixed=fixed, up_only=up_only, down_only=down_only, alternatives=alternatives)
    model = load_run(model) if isinstance(model, str | PathLike) else model
    if regressor := regressor_of(model):
        if to is None:
            raise InputError("A counterfactual needs the amount to reach. Give it as `to`.")
        each = explain_amount(regressor, data, index, to, asked, 1, options)
        return (
            [one.counterfactual for one in each] if isinstance(each, list) else each.counterfactual
        )
    explainer, rows, is_one = _opened(model, background, data, index, options)
    targets, limits = _targets(explainer.schema, to, len(rows)), explainer.checked_limits(asked)
    found = []
    for place in explainer.slices(rows):
        wanted = None if targets is None else targets[place]
        found += explainer.counterfactuals(explainer.batch(rows.take(place)), wanted, limits)
    return found[0] if is_one else found


def traverse(
    model: object,
    split: int = 0,
    *,
    label: object = None,
    x: object = None,
    steps: int = STEPS,
    background: object = None,
) -> Traversal:
    """Decode a code while only one split's dimension moves, from its left side to its right.

    It starts from the mean code of class `label`, from the code of the single input `x`, or by
    default from the mean of the class means. `split` is a node id, and 0 is the root.

    A decoder with a second stage redraws a real image instead: `x`, or one that the run keeps of
    class `label`, or by default of the left side.
    """
    check_count("steps", steps, least=2)
    given = GivenModel.of(model, background)
    explainer = given.explainer
    if split not in (splits := explainer.tree.splits.tolist()):
        raise InputError(f"Node {split!r} is no split. The tree's splits are {splits}.")
    rows = None if x is None else given.read(x)[0]
    if rows is not None and (label is not None or len(rows) != 1):
        raise InputError("A traversal has one start. Give a label, or a single input as x.")
    if isinstance(explainer, RedrawingExplainer):
        return _redrawn(explainer, int(split), rows, label, steps)
    if rows is not None:
        start = explainer.batch(rows).decided.values[0]
    elif label is not None:
        start = explainer.class_codes[explainer.schema.class_index(label)]
    else:
        start = explainer.class_codes.mean(axis=0)
    return drawn_traversal(traversal(explainer, int(split), start, steps))


def _redrawn(
    explainer: RedrawingExplainer, split: int, rows: Rows | None, label: object, steps: int
) -> Traversal:
    if why := explainer.no_counterfactuals:
        raise InputError(why)
    if rows is not None:
        starts = explainer.pixels(explainer.batch(rows))
    elif label is not None:
        starts = explainer.starts(explainer.schema.class_index(label))
    else:
        starts = explainer.starts(explainer.tree.classes_below(explainer.tree.left[split]))
    if (found := explainer.traversal(split, starts, steps)) is None:
        raise InputError("No redrawing that looks real crosses this split. Try another image as x.")
    return found


def _opened(
    model: object, background: object, data: object, index: int | None, options: dict[str, object]
) -> tuple[Explainer, Rows, bool]:
    """Give the explainer, the rows to explain, and whether one answer is wanted or a list."""
    given = GivenModel.of(model, background)
    rows, is_one = given.read(data, **options)
    chosen = rows if index is None else row_at(rows, index)
    for failure in failures(model.record) if isinstance(model, StoredClassifier) else ():
        notice(failure)
    return given.explainer, chosen, is_one or index is not None


def _targets(schema: Schema, to: ArrayLike | None, rows: int) -> np.ndarray | None:
    if to is None:
        return None
    names = np.array(to, object) if np.ndim(to) else [to] * rows
    if len(names) != rows:
        raise InputError(f"There are {rows} inputs but {len(names)} classes in `to`.")
    return np.array([schema.class_index(name) for name in names])
