"""Find out about a TFDS data set without importing TFDS or TensorFlow."""

import os
import re
import threading
import urllib.error
import urllib.request
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

NAME = re.compile(r"(?P<stem>[a-z][a-z0-9_]*)(/(?P<config>[\w.-]+))?(:(?P<version>[\d.*]+))?")
PROBE_SECONDS = 3.0
_PACKAGE, _NO_SETS = "tensorflow_datasets", {"core", "testing", "scripts", "proto"}
_URL_CONSTANT = re.compile(
    r"""^(?!\w*HOME)[A-Z\d_]+ = \(?\s*["'](?P<url>https?://[^"'\s{%]+)""", re.MULTILINE
)
_FROM_A_PROXY = (407, 502, 504)


def data_dir() -> Path:
    return Path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets").expanduser()


def prepared(name: str) -> Path | None:
    """Return the folder of the newest prepared version, if there is one."""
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


def is_known(name: str) -> bool:
    return bool(download_url(name) or _builder_source(name))


def download_url(name: str) -> str | None:
    """Return an address on the host that TFDS would download from, or None if none is found."""
    for listing in _files(name, "url_checksums/{}.txt", "*/{}/checksums.tsv"):
        if url := re.search(r"https?://\S+", listing.read_text("utf-8")):
            return url[0]
    constant = _URL_CONSTANT.search(_builder_source(name) or "")
    return constant["url"] if constant else None


def _builder_source(name: str) -> str | None:
    """Return the code of the set's builder. TFDS names a set after that file, or else its class."""
    for path in _files(name, "**/{}_dataset_builder.py"):
        return path.read_text("utf-8")
    letters = re.split("[/:]", name)[0].replace("_", "")
    definition = re.compile(rf"\nclass (?i:{re.escape(letters)})\(")
    for path in _files(name, "*/**/*.py"):
        is_set = _NO_SETS.isdisjoint(path.parts[path.parts.index(_PACKAGE) :])
        if is_set and definition.search(source := path.read_text("utf-8")):
            return source
    return None


def _files(name: str, *patterns: str) -> Iterator[Path]:
    """Yield the files of the installed TFDS that match, with the set's name in place of {}."""
    match, spec = NAME.fullmatch(name), find_spec(_PACKAGE)
    if match and spec and spec.origin:
        for pattern in patterns:
            yield from Path(spec.origin).parent.glob(pattern.format(match["stem"]))


def why_unavailable(name: str) -> str | None:
    """Say why the set can't be had, or return None if it is prepared or its host answers soon."""
    if prepared(name):
        return None
    if os.environ.get("TFCVAE_OFFLINE", "") not in ("", "0"):
        return "it isn't prepared, and TFCVAE_OFFLINE forbids a download"
    url = download_url(name)
    if url is not None and not _answers(url):
        return "it isn't prepared, and its download host can't be reached"
    return None


def _answers(url: str) -> bool:
    answered = threading.Event()

    def probe() -> None:
        try:
            with urllib.request.urlopen(url, timeout=PROBE_SECONDS):
                answered.set()
        except urllib.error.HTTPError as error:
            # The link may be dead, and one that TFDS no longer uses. Its host has answered.
            if error.code not in _FROM_A_PROXY:
                answered.set()
            error.close()
        except Exception:  # Any other failure means no.
            return

    # A name look-up heeds no timeout, so wait for it from outside.
    thread = threading.Thread(target=probe, daemon=True)
    thread.start()
    thread.join(PROBE_SECONDS)
    return answered.is_set()
