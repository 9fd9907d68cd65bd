"""Keep a backbone's features of training photos on disk, so that no later job computes them.

A photo has a file of its own, written whole, so jobs can share the folder and anyone can delete it.
"""

import contextlib
import os
import shutil
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

from tfcvae._errors import notice, printable

VARIABLE = "TFCVAE_CACHE"
_DAYS_KEPT, _BYTES_LEFT_FREE = 7, 2**30


def home() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tfcvae"
    return Path(os.environ.get(VARIABLE) or usual) / "patch-features"


class FeatureCache:
    """This holds the features of one backbone. A photo's key is the hash of its pixels."""

    def __init__(self, fingerprint: str) -> None:
        self._fingerprint, self._is_stuck = fingerprint, False

    def _path(self, key: bytes) -> Path:
        return home() / self._fingerprint / f"{key.hex()}.npz"

    def read(self, key: bytes) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the pooled features and the patches, unless the file is missing or damaged."""
        try:
            with self._path(key).open("rb") as stream, np.load(stream) as saved:
                return saved["pooled"], saved["patches"]
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None

    def renew(self, key: bytes) -> bool:
        """Mark a photo's file as used, if there is one."""
        try:
            os.utime(self._path(key))
        except OSError:
            return False
        return True

    def write(self, key: bytes, pooled: np.ndarray, patches: np.ndarray) -> None:
        """Keep a photo's features. A folder that is full or closed costs time, and nothing else."""
        if self._is_stuck:
            return
        path = self._path(key)
        try:
            home().mkdir(0o700, parents=True, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            if shutil.disk_usage(path.parent).free < _BYTES_LEFT_FREE:
                raise OSError("its disk is nearly full")
            with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".npz", delete=False) as new:
                np.savez(new, allow_pickle=False, pooled=pooled, patches=patches)
            Path(new.name).replace(path)
        except OSError as error:
            self._is_stuck = True
            notice(
                f"Patch features can't be kept in {printable(home())} ({printable(error)}), so "
                f"photos pass through the backbone several times. {VARIABLE} names another folder."
            )


def forget_unused() -> None:
    """Delete the features that no training has used for a week."""
    oldest = time.time() - _DAYS_KEPT * 86_400
    for path in home().glob("*/*.npz"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < oldest:
                path.unlink()
