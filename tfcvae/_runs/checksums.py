"""Checksums of a run's text files. Its other files are zip archives, which have their own."""

import hashlib
import json
from pathlib import Path
from typing import Any

CHECKED = ("run.json", "schema.json", "history.csv")
# People may edit these when their data has moved.
PLACES = ("source", "test_source", "unlabelled", "images")


def checksum_of_file(path: Path) -> str:
    """Of the content, so that an editor or Git may change spaces and line ends."""
    content = path.read_bytes()
    return checksum(json.loads(content) if path.suffix == ".json" else content.decode().split())


def checksum(content: Any) -> str:
    if isinstance(content, dict) and "data" in content:
        data = {
            key: "" if key in PLACES and isinstance(value, str) else value
            for key, value in content["data"].items()
        }
        content = {**content, "data": data, "checksums": {**content["checksums"], "run.json": ""}}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
