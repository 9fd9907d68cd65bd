"""Read a run's own data as its release did, so that the hash which it stored still matches."""

from collections.abc import Mapping
from typing import Any

from tfcvae._data.options import DataOptions


def marked(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Mark saved options with their release.

    Release 0.1's have no `pixel_range`, and get an empty one as their mark. Options that don't
    state `reads_as_0_2` are from release 0.2 or earlier.
    """
    return {"pixel_range": (), "reads_as_0_2": True, **saved}


def is_marked(options: DataOptions) -> bool:
    return options.pixel_range is not None and not options.pixel_range
