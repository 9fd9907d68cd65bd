"""Warn of near-identical photos among both the fitted rows and the test rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from tfcvae._data import Rows
from tfcvae._data.images.near_copies import near_copies
from tfcvae._data.names import quoted
from tfcvae._validate.check import RunWarning

_MOST_COMPARED, _MOST_NAMED = 500, 3
# Copies can flatter the error by no more than their share of the test photos, so fewer than this
# are let pass.
_MANY = 0.01


def repeated_photos(fitted: Sequence[Rows], test: Rows) -> Iterator[RunWarning]:
    """Warn of near copies. This finds exact copies too, so it stands in for `repeated_rows`."""
    if not len(test):
        return
    some = test.take(np.sort(np.random.default_rng(0).permutation(len(test))[:_MOST_COMPARED]))
    places = near_copies(some.inputs, [rows.inputs for rows in fitted])
    if len(found := np.flatnonzero(places >= 0)) < _MANY * len(some):
        return
    ids = np.concatenate([rows.ids for rows in fitted])
    pairs = (f"{quoted(some.ids[i])} and {quoted(ids[places[i]])}" for i in found[:_MOST_NAMED])
    among = f"the {len(test):,}" if len(some) == len(test) else f"a sample of {len(some):,}"
    yield RunWarning(
        "repeated_rows",
        f"Of {among} test photos, {len(found):,} ({len(found) / len(some):.1%}) "
        f"{'is' if len(found) == 1 else 'are'} all but the same as a training or validation photo, "
        f"so the scores may flatter: {'; '.join(pairs)}. They may be shots of one object, or "
        "copies made before the split. Remove the copies, or name each photo's object in a table "
        "and give --data TABLE --images DIR --group COL.",
    )
