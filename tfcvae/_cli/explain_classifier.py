"""Print the explanation of a class."""

from collections.abc import Sequence

from tfcvae._cli.printing import table, wrapped
from tfcvae._drawing import shortened
from tfcvae._errors import printable
from tfcvae._explain.results import Change, Counterfactual, Explanation, Step, brief
from tfcvae._model.trees.axis import Tree
from tfcvae._report.page import chance, sureness


def as_text(explanation: Explanation, tree: Tree, *, of_network: bool) -> str:
    """Without `of_network`, a split that has no points tests log odds and not a code."""
    label = "" if explanation.label is None else f"; its label is {explanation.label}"
    sure = sureness(explanation.confidence, explanation.prediction, tree)
    head = f"Row {explanation.id}: {explanation.leaf_name}, {sure}{_score(explanation)}{label}. "
    head += f"Novelty {explanation.novelty:.2f}"
    if explanation.is_unusual:
        head += ": it is unlike the training data, so the confidence may mislead"
    if explanation.unusual_column is not None:
        head += f". What fits least is {explanation.unusual_column}"
    path = [
        (
            brief(step.toward),
            brief(step.away),
            step.meaning,
            *_test_and_margin(step, of_network),
        )
        for step in explanation.path
    ]
    has_meaning = any(step.meaning for step in explanation.path)
    blocks = [
        printable(head) + "." + _only_text(explanation),
        table(
            [("Path", "rather than", "rows on this side" * has_meaning, "test", "margin"), *path],
            left=4,
        ),
        _reasons(explanation),
    ]
    if changed := explanation.counterfactual:
        blocks.append("\n".join(map(printable, _what_if(explanation, changed, tree))))
        if real := changed.similar:
            head = f"The most similar real text of that class, training row {printable(real.id)}:"
            blocks.append(head + _quotation(real.text))
    return "\n\n".join(blocks)


def _score(answer: Explanation | Counterfactual) -> str:
    return "" if answer.score is None else f", score {answer.score}"


def _quotation(text: str) -> str:
    return f"\n  {shortened(' '.join(text.split()), 400)}"


def _only_text(explanation: Explanation) -> str:
    cells = list(explanation.input.values()) if isinstance(explanation.input, dict) else []
    return _quotation(cells[0]) if len(cells) == 1 and isinstance(cells[0], str) else ""


def _test_and_margin(step: Step, of_network: bool) -> tuple[str, str]:
    sign = "≤" if step.side == "left" else ">"
    if step.points is not None:
        needed = step.points_needed or 0
        test = f"points = {step.points:+.2f} {sign} {needed:.3g}"
        return test, f"{abs(step.points - needed):.2f} points"
    if not of_network:
        return f"log odds = {step.value:+.2f} {sign} {step.threshold:.3g}", f"{step.margin:.2f}"
    return f"z{step.dim} = {step.value:.2f} {sign} {step.threshold:.2f}", f"{step.sigmas:.1f}σ"


def _reasons(explanation: Explanation) -> str:
    reasons = explanation.reasons
    title = "Reasons"
    if explanation.rather_than is not None:
        title = f"{explanation.prediction} rather than {explanation.rather_than}"
    if explanation.places and (weak := explanation.places.too_weak):
        return wrapped(
            f"It is {explanation.prediction} for lack of evidence of anything else. The strongest "
            f"sign of {weak.name}, at {reasons[0].value}, has {weak.points:.2f} points: too weak."
        )
    if explanation.places:
        places = [(str(reason), f"{reason.weight:+.2f}") for reason in reasons]
        return table([(title, "points"), *places])
    if explanation.heat_map is not None:
        rows = [(str(reason), reason.value, f"{reason.weight:+.2f}") for reason in reasons]
        unit = "points" if explanation.photo_regions else "log odds"
        return table([(title, "pixels", unit), *rows], left=2)
    if reasons and explanation.rather_than is not None:
        return table([(title, "points"), *((str(each), f"{each.weight:+.2f}") for each in reasons)])
    rows = [(str(each), f"{each.weight:+.2f}", chance(each.without)) for each in reasons]
    head = ("Reasons", "log odds", "sure without it")
    return table([head, *rows]) if rows else "It has no word that the model knows."


def _what_if(explanation: Explanation, changed: Counterfactual, tree: Tree) -> list[str]:
    if changed.target == explanation.prediction:
        return [f"It is {changed.target} already."]
    if changed.not_offered:
        lines = ["No counterfactual is offered for this run."]
        if (seen := explanation.photo_regions) and seen.example_photos and seen.likest is not None:
            lines.append(
                f"The most similar {seen.rival} photo is {seen.example_photos.ids[seen.likest]}."
            )
        return lines
    if changed.withheld:
        return [f"What would make it {changed.target}? {changed.withheld}"]
    if changed.plausible is False:
        return [f"No plausible change was found that makes it {changed.target}."]
    if not changed.verified:
        return [f"No small change was found that makes it {changed.target}."]
    head = f"To make it {changed.target} ({_assurance(changed, tree)}):"
    if changed.distance is None:
        lines = [head, *change_lines(changed.changes)]
        for other in changed.alternatives:
            lines += [f"Or ({_assurance(other, tree)}):", *change_lines(other.changes)]
        lines += ["No other way was found."] * (explanation.alternatives == ())
        return lines + how_to_limit(changed.changes)
    return [
        head,
        f"  redraw it by an L2 distance of {changed.distance:.2f}; --out FILE.png shows how",
    ]


def _assurance(changed: Counterfactual, tree: Tree) -> str:
    novelty = "" if changed.novelty is None else f", novelty {changed.novelty:.2f}"
    sure = sureness(changed.confidence or 0, changed.target, tree)
    return f"verified, {sure}{_score(changed)}{novelty}"


def how_to_limit(changes: Sequence[Change]) -> list[str]:
    """Name the flags that limit advice, where it changes cells and not only words."""
    if all(change.removed or change.added for change in changes):
        return []
    return [
        "If a column can't change, name it in --fixed; --up-only and --down-only set a direction."
    ]


def change_lines(changes: Sequence[Change]) -> list[str]:
    lines = [f"  {change}" for change in changes if not change.follows]
    if following := [f"    {change}" for change in changes if change.follows]:
        lines += ["  and, so that the row could be real:", *following]
    return lines
