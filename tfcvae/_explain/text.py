"""Text: a table of one column, whose features are its words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tfcvae._explain.table import TableExplainer


class TextExplainer(TableExplainer):
    def as_source(self, data: object) -> tuple[object, bool]:
        """A Series is a row if it names the column, and otherwise holds texts."""
        name = self.schema.columns[0].name
        if isinstance(data, Mapping) or (isinstance(data, pd.Series) and name in data.index):
            return super().as_source(data)
        if isinstance(data, list | tuple | np.ndarray | pd.Series):
            return pd.DataFrame({name: list(data)}), False
        return data, False
