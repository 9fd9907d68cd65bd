"""A points card as plain text, which stands in place of its tree of one split."""

import math

from tfcvae._cli.printing import table, wrapped
from tfcvae._jobs.scores import positive_of
from tfcvae._model.points_card import card_table, points_card_of, scale_of
from tfcvae._runs.stored_classifier import StoredClassifier

_MOST_LINES, _WIDEST_RANGE = 150, 48


def card_as_text(run: StoredClassifier) -> str | None:
    """Return None for a run that has no points card."""
    if (cards := points_card_of(run.predictor)) is None:
        return None
    scale, needed = scale_of(run.predictor), run.tree.points_needed(0)
    positive = run.schema.classes[positive_of(run) or 0]
    if scale:
        head = f"A points card, with {scale}. A score below {scale.least_negative(needed)}"
    else:
        head = f"A points card, in log odds. A total above {needed:z.3f}"
    lines, above = card_table(cards, run.schema), None
    rows = [("Column", "range", "points", "of the rows", f"rate of {positive}")]
    for column, span, points, share, rate in lines[:_MOST_LINES].to_numpy().tolist():
        span = span if len(span) <= _WIDEST_RANGE else span[: _WIDEST_RANGE - 1] + "…"
        figures = f"{points:z.{0 if scale else 3}f}", f"{share:.1%}"
        observed = "-" if math.isnan(rate) else f"{rate:.1%}"
        rows.append((column * (column != above), span, *figures, observed))
        above = column
    more = f"\ncard.csv has all {len(lines):,} lines." * (len(lines) > _MOST_LINES)
    return f"{wrapped(f'{head} means the class {positive}.')}\n\n{table(rows, left=2)}{more}"
