"""Explain a text as a table of one column, whose features are its words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tfcvae._explain.explainer import Batch
from tfcvae._explain.modalities.prose import ProseExplainer
from tfcvae._explain.results import Reasons


class TextExplainer(ProseExplainer):
    def reasons(self, batch: Batch, count: int) -> Reasons:
        """Each word is a reason of its own, whatever its wording."""
        return self._ranked(batch, count)

    def _ranked(self, batch: Batch, count: int) -> Reasons:
        """With scorecards, give the points for the predicted class rather than the runner-up."""
        if (cards := self.word_cards) is None:
            return super()._ranked(batch, count)
        (column,) = self.schema.text_columns
        counts = column.counts(batch.rows.inputs[column.name])
        x = column.weighted(counts)
        found = cards.reasons(x, batch.labels, count)
        terms = found.names
        held = counts[np.indices(terms.shape)[0].ravel(), terms.ravel()]
        return Reasons(
            feature=cards.names[terms],
            value=np.asarray(held, int).reshape(terms.shape).astype(object),
            weight=found.weights,
            without=found.without,
            kind=np.full(terms.shape, "word"),
            rather_than=self.rather_than(found),
        )

    def as_source(self, data: object) -> tuple[object, bool]:
        """A Series is a row if it names the column, and otherwise holds texts."""
        name = self.schema.columns[0].name
        if isinstance(data, Mapping) or (isinstance(data, pd.Series) and name in data.index):
            return super().as_source(data)
        if isinstance(data, list | tuple | np.ndarray | pd.Series):
            return pd.DataFrame({name: list(data)}), False
        return data, False
