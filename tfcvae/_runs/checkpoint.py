"""What an unfinished run keeps: what it was asked to do, and its last whole epoch."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tfcvae._errors import InputError, printable
from tfcvae._files import atomic_write, opening
from tfcvae._runs.folder import RECORD, RunFolder, read_json, write_json
from tfcvae._settings.checks import flag
from tfcvae._settings.fields import values_in
from tfcvae._settings.training import Settings

_JOB, _LATEST = "job.json", "latest.npz"


def read_job(folder: RunFolder) -> dict[str, Any] | None:
    """The `data`, `chosen` and `settings` of the run in `folder`, finished or not."""
    for path in (folder.unfinished / _JOB, folder.staging / RECORD, folder.path / RECORD):
        if path.exists():
            job = read_json(path)
            with opening(path):
                # Format 1 knew no other splits.
                splits = {} if "splits" in job["settings"] else {"splits": "network"}
                of_splits = {key: {**job[key], **splits} for key in ("chosen", "settings")}
                # Before evidence maps, "conv" was the encoder that photos got unasked.
                if "draw_steps" not in job["settings"] and job["settings"]["encoder"] == "conv":
                    of_splits["chosen"]["encoder"] = "conv"
                return {"data": dict(job["data"]), **of_splits}
    return None


def write_job(folder: RunFolder, job: Mapping[str, Any]) -> None:
    """In format 2, scorecards had the checkpoint of a network beside them, which is of no use."""
    if latest(folder).exists() and (read_job(folder) or job)["settings"]["splits"] != "network":
        latest(folder).unlink()
    folder.unfinished.mkdir(exist_ok=True)
    write_json(folder.unfinished / _JOB, job)


def is_under_way(folder: RunFolder) -> bool:
    return (folder.unfinished / _JOB).exists()


def check_same_job(folder: RunFolder, job: Mapping[str, Any]) -> None:
    """Refuse to resume with other data or settings."""
    saved, shown = read_job(folder), printable(folder.path)
    if saved is None:
        return
    remedy = "Resume it as it was, or start again with --overwrite."
    if saved["data"].get("fingerprint") != job["data"]["fingerprint"]:
        raise InputError(
            f"{shown} was started on other data, or by an earlier release of tfcvae that read it "
            f"differently. {remedy}"
        )
    if saved["data"]["options"].get("test_share") != job["data"]["options"]["test_share"]:
        raise InputError(f"{shown} was started with another --test-share. {remedy}")
    # A setting that is newer than the run had its default.
    before, now = asdict(values_in(saved["settings"], Settings)), job["settings"]
    changed = [name for name in _compared(before, now, job["chosen"]) if before[name] != now[name]]
    if changed:
        name = min(changed, key=lambda name: name not in job["chosen"])
        was, given = before[name], now[name]
        raise InputError(f"{shown} was started with {flag(name)} {was}, not {given}. {remedy}")


def _compared(before: Mapping[str, Any], now: Mapping[str, Any], chosen: Iterable[str]) -> set[str]:
    """The settings that must agree. What a recipe decides matters only to a network's training."""
    names = set(chosen)
    if before["splits"] == "network" and now["splits"] in ("network", "auto"):
        names |= set(now) - {"positive"}
    names -= {"draw_steps"}  # The classifier doesn't depend on it.
    return names - {"splits"} if now["splits"] == "auto" else names


def latest(folder: RunFolder) -> Path:
    return folder.unfinished / _LATEST


def latest_of_flow(folder: RunFolder) -> Path:
    return folder.unfinished / "flow.npz"


def write_snapshot(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with atomic_write(path) as stream:
        np.savez(stream, allow_pickle=False, **arrays)


def read_snapshot(path: Path) -> dict[str, np.ndarray]:
    with opening(path), np.load(path) as arrays:
        return dict(arrays)
