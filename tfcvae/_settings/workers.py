"""Read this process's place among several workers from `TF_CONFIG`, without TensorFlow."""

import json
import os

from tfcvae._errors import InputError

STRATEGIES = ("single", "mirrored", "multi-worker")
_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'


def is_chief(strategy: str) -> bool:
    """Return whether this is the one process that writes."""
    if strategy != "multi-worker":
        return True
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        role, index = config["task"]["type"], config["task"]["index"]
        config["cluster"][role][index]
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"--strategy multi-worker needs a TF_CONFIG that lists this task, such as {_EXAMPLE}"
        ) from error
    return index == 0 and role == ("chief" if "chief" in config["cluster"] else "worker")
