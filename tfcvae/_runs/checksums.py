"""Checksums of a run's text files. Its other files are zip archives, which have their own."""

import hashlib
import json
from pathlib import Path
from typing import Any

# These show the model to people. Nothing reads them, so a change to one only earns a notice.
CARDS = ("scorecard.csv", "card.csv")
CHECKED = ("run.json", "schema.json", "history.csv")
# People may edit these when their data has moved.
PLACES = ("source", "test_source", "unlabelled", "images")


def checksum_of_file(path: Path) -> str:
    """Of the content, so that an editor or Git may change spaces and line ends."""
    content = path.read_bytes()
    if path.suffix == ".json":
        return checksum(json.loads(content))
    return checksum(content.decode(errors="replace").split())


def checksum(content: Any) -> str:
    if isinstance(content, dict) and "data" in content:
        data = {
            key: "" if key in PLACES and isinstance(value, str) else value
            for key, value in content["data"].items()
        }
        content = {**content, "data": data, "checksums": {**content["checksums"], "run.json": ""}}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
