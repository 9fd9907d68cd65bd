"""Score the rows of each value of a column. The scores make no claim about fairness or law."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tfcvae._data.names import natural_order
from tfcvae._data.schema.scales import MISSING_SLOT, OTHER_SLOT
from tfcvae._data.tables.values.missing import MISSING, MISSING_NUMBER
from tfcvae._validate.intervals import Share, share_of
from tfcvae._validate.scores import Outcomes

_MOST_NUMBERS, _BANDS, _MOST_VALUES = 12, 5, 50
_OF_POSITIVES = ("positive_rate", "tpr", "fpr", "base_rate")


def by_group(
    outcomes: Outcomes, column: str, cells: np.ndarray, positive: int | None
) -> Iterator[dict[str, object]]:
    """Yield the scores of each group of `cells`, which are strings.

    The rates of positives are None where no class is `positive`.
    """
    codes, names = grouped(cells)
    for code, name in enumerate(names):
        own = outcomes.take(codes == code)
        shares = {"error": own.error, **_of_positives(own, positive)}
        intervals = {key: list(share.interval()) for key, share in shares.items() if share}
        chance = None if positive is None else own.calibration_of(positive).mean_probability
        yield {
            "column": column,
            "value": name,
            "examples": len(own),
            **{key: share and share.value for key, share in shares.items()},
            "mean_probability": chance,
            "calibration_error": own.calibration.error,
            "intervals": {**intervals, "calibration_error": list(own.calibration.interval)},
        }


def _of_positives(own: Outcomes, positive: int | None) -> dict[str, Share | None]:
    if positive is None:
        return dict.fromkeys(_OF_POSITIVES)

    def flagged(rows: Outcomes) -> Share | None:
        return share_of(rows.predicted == positive, rows.units, rows.weights) if len(rows) else None

    is_positive = own.labels == positive
    shares = map(flagged, (own, own.take(is_positive), own.take(~is_positive)))
    return dict(
        zip(_OF_POSITIVES, (*shares, share_of(is_positive, own.units, own.weights)), strict=True)
    )


def grouped(cells: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return each row's group, and the groups' names.

    Many different numbers or dates are cut into bands of equal size.
    """
    codes, distinct = pd.factorize(cells)
    texts = pd.Series(distinct, dtype="str")
    rows = np.bincount(codes[codes >= 0], minlength=len(texts))
    is_blank = texts.isin(MISSING) | texts.str.lower().isin(MISSING_NUMBER)
    amounts = _amounts(texts[~is_blank])
    if amounts is not None and amounts.nunique() > _MOST_NUMBERS:
        named = _bands(amounts, texts, rows)
    else:
        known = texts[~texts.isin(MISSING)]
        common = known.iloc[np.argsort(-rows[known.index], kind="stable")[:_MOST_VALUES]]
        order = [*natural_order({*common} - {OTHER_SLOT}), OTHER_SLOT]
        named = known.where(known.isin(common), OTHER_SLOT).astype(pd.CategoricalDtype(order))
    names = [*named.cat.categories, MISSING_SLOT]
    places = named.cat.codes.reindex(range(len(texts) + 1), fill_value=len(names) - 1).to_numpy()
    present, codes = np.unique(places[codes], return_inverse=True)
    return codes, [names[place] for place in present]


def _amounts(texts: pd.Series) -> pd.Series | None:
    """Return values to order the texts by, if all are numbers or all are dates."""
    from tfcvae._data.tables.values.cells import Cells

    # Digits with a leading zero are codes, such as postcodes, and not amounts.
    if len(texts) <= _MOST_NUMBERS or texts.str.match(r"0\d{3}").any():
        return None
    cells = Cells(texts)
    for kind, default in (("numbers", "."), ("dates", "dmy")):
        if (readings := getattr(cells, kind)).readable.all():
            return pd.Series(readings.under(readings.vote or default)[cells.codes], texts.index)
    return None


def _bands(amounts: pd.Series, texts: pd.Series, rows: np.ndarray) -> pd.Series:
    """Name each value's band. Equal values share one, and a value that fills one has it alone."""
    amounts = amounts.sort_values(kind="stable")
    counts = pd.Series(rows[amounts.index]).groupby(amounts.to_numpy()).sum()
    weights = counts.clip(upper=counts.sum() / _BANDS)
    bands = (_BANDS * (weights.cumsum() - weights / 2) / weights.sum()).astype(int)
    ends = texts[amounts.index].groupby(band := amounts.map(bands)).agg(["first", "last"])
    names = ends["first"].where(
        ends["first"] == ends["last"], ends["first"] + " to " + ends["last"]
    )
    return band.map(names).astype(pd.CategoricalDtype(names))
