"""Which of two classes is the positive one, where the user hasn't said."""

from collections.abc import Sequence

import numpy as np

from tfcvae._data.names import canonical

# Each pair has the usual name of a negative class, and then that of its positive one.
_ANSWERS = (
    *(("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes")),
    *(("n", "y"), ("f", "t"), ("negative", "positive")),
)


def usual_positive(
    names: Sequence[str], labels: np.ndarray, weights: np.ndarray | None = None
) -> int:
    """Of two classes, the one called 1, true or yes, and otherwise the rarer."""
    spelled = [(canonical(name) or name).casefold() for name in names]
    for pair in _ANSWERS:
        if set(spelled) == set(pair):
            return spelled.index(pair[1])
    rows = np.bincount(labels[labels >= 0], None if weights is None else weights[labels >= 0], 2)
    return int(rows[1] <= rows[0])
