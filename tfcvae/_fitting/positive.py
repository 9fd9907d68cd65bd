"""Which of two classes is the positive one, where the user hasn't said."""

import re
from collections.abc import Sequence

import numpy as np

from tfcvae._data.names import canonical

# Each pair has the usual name of a negative class, and then that of its positive one.
_ANSWERS = (
    *(("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes")),
    *(("n", "y"), ("f", "t"), ("negative", "positive")),
)
# These are usual names for the absence of what a model looks for.
_ABSENT = re.compile(r"(un|non|not?[\W_]).+|normal|healthy|benign|good|ok|control|clean")


def usual_positive(
    names: Sequence[str], labels: np.ndarray, weights: np.ndarray | None = None
) -> int:
    """Of two classes, the one called 1, true or yes, and otherwise the rarer.

    Where they are as common as each other, a name such as "healthy" marks the negative one.
    """
    spelled = [(canonical(name) or name).casefold() for name in names]
    for pair in _ANSWERS:
        if set(spelled) == set(pair):
            return spelled.index(pair[1])
    rows = np.bincount(labels[labels >= 0], None if weights is None else weights[labels >= 0], 2)
    is_absent = [bool(_ABSENT.fullmatch(name)) for name in spelled]
    if rows[0] == rows[1] and sum(is_absent) == 1:
        return is_absent.index(False)
    return int(rows[1] <= rows[0])
