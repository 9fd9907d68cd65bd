"""A text column on the page of a table's scorecards: its main words, and some rows' points."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tfcvae._data import TextColumn
from tfcvae._drawing import shortened
from tfcvae._model.cards.text_term import TextTerm
from tfcvae._report.scorecards.panels import Chart, Panel

_WORDS_A_SIDE, _NO_TEXT = 20, "(no text)"


def with_texts(panel: Panel, texts: Sequence[TextTerm], card: int) -> Panel:
    used = [text for text in texts if text.importance[card]]
    charts = [*panel.charts, *(_chart(text, card) for text in used)]
    ranking = [*panel.ranking, *((c.columns[0], c.importance) for c in charts if c.words)]
    return replace(
        panel,
        ranking=sorted(ranking, key=lambda each: -each[1]),
        charts=sorted(charts, key=lambda chart: -chart.importance),
    )


def _chart(text: TextTerm, card: int) -> Chart:
    points, words = text.usual_points(card), text.words
    order = np.argsort(points * np.sqrt(words.rows), kind="stable")
    shown = np.unique(np.r_[order[:_WORDS_A_SIDE], order[-_WORDS_A_SIDE:]])
    return Chart(
        columns=[text.column],
        importance=float(f"{text.importance[card]:.4g}"),
        points=points[shown].round(3).tolist(),
        rows=words.rows[shown].tolist(),
        words=words.names[shown].tolist(),
        card=card,
    )


def text_field(text: TextTerm, column: TextColumn, cells: Sequence[str]) -> dict[str, object]:
    """Offer the texts that are shown as a category's options, each with its points by card."""
    places = {each: at for at, each in enumerate(dict.fromkeys([*cells, ""]))}
    options = list(places)
    return {
        "options": [(shortened(each, 80) or _NO_TEXT, at) for at, each in enumerate(options)],
        "values": [places[cell] for cell in cells],
        "points": text.points(column.tf_idf(options)).round(6).tolist(),
    }
