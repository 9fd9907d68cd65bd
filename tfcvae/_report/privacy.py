"""Which ids a page may show."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tfcvae._data import Rows, Schema


def shows_ids(schema: Schema, record: Mapping[str, Any], options: Mapping[str, object]) -> bool:
    """Say whether `--id` named the rows' ids, in `options` or when the run was trained.

    A column that was only left out as an identifier may hold anything, such as an account number.
    Ids that come from no column are rows' numbers or files' names, which a page always shows.
    """
    data = record["data"]
    # An estimator records the options that it inferred, and has no source.
    was_named = data.get("source") is not None and (data.get("options") or {}).get("id")
    return bool(options.get("id") or was_named or not schema.options.id)


def numbered(rows: Rows) -> Rows:
    """Replace each row's id with its position, which is what `explain --index` takes."""
    return replace(rows, ids=np.arange(len(rows)).astype(str).astype(object))
