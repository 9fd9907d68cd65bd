"""What can be known of a TFDS data set without importing TFDS or TensorFlow."""

import os
import re
import threading
import urllib.request
from importlib.util import find_spec
from pathlib import Path

NAME = re.compile(r"(?P<stem>[a-z][a-z0-9_]*)(/(?P<config>[\w.-]+))?(:(?P<version>[\d.*]+))?")
PROBE_SECONDS = 3.0


def data_dir() -> Path:
    return Path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets").expanduser()


def prepared(name: str) -> Path | None:
    """The folder of the newest prepared version, if there is one."""
    match = NAME.fullmatch(name)
    if not match:
        return None
    folder = data_dir() / match["stem"]
    config = match["config"]
    if config is None and (default := folder / ".config" / "metadata.json").is_file():
        named = re.search(r'"default_config_name":\s*"([\w.-]+)"', default.read_text("utf-8"))
        config = named[1] if named else None
    version = re.escape(match["version"] or "*.*.*").replace(r"\*", r"\d+")
    found = [
        info.parent
        for info in (folder / (config or "")).glob("*/dataset_info.json")
        if re.fullmatch(version, info.parent.name)
    ]
    return max(found, key=lambda path: [int(n) for n in path.name.split(".")], default=None)


def download_url(name: str) -> str | None:
    """The first address that TFDS would download for this name; None if it knows of none."""
    match, spec = NAME.fullmatch(name), find_spec("tensorflow_datasets")
    if not match or spec is None or spec.origin is None:
        return None
    package, stem = Path(spec.origin).parent, match["stem"]
    for listing in (
        package / "url_checksums" / f"{stem}.txt",
        *package.glob(f"*/{stem}/checksums.tsv"),
    ):
        if listing.is_file() and (url := re.search(r"https?://\S+", listing.read_text("utf-8"))):
            return url[0]
    return None


def why_unavailable(name: str) -> str | None:
    """None where the data set is prepared, or its host answers within seconds."""
    if prepared(name):
        return None
    if os.environ.get("TFCVAE_OFFLINE", "") not in ("", "0"):
        return "it isn't prepared, and TFCVAE_OFFLINE forbids a download"
    url = download_url(name)
    if url is None or not _answers(url):
        return "it isn't prepared, and its download host can't be reached"
    return None


def _answers(url: str) -> bool:
    answered = threading.Event()

    def probe() -> None:
        try:
            with urllib.request.urlopen(url, timeout=PROBE_SECONDS):
                answered.set()
        except Exception:  # Any failure means no.
            return

    # A name look-up heeds no timeout, so wait for it from outside.
    thread = threading.Thread(target=probe, daemon=True)
    thread.start()
    thread.join(PROBE_SECONDS)
    return answered.is_set()
