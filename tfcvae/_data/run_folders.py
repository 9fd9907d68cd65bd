"""Tell run folders from data: `--out digits` must not change what `--data digits` means."""

from pathlib import Path


def is_run(path: Path) -> bool:
    """Return whether the folder holds a run, finished or not."""
    finished = (path / "run.json").is_file() and (path / "schema.json").is_file()
    return finished or any((path / "checkpoints" / n).exists() for n in ("job.json", "staged"))


def holds_only_runs(path: Path, depth: int = 2) -> bool:
    """Return whether this is a run, or a folder of only runs, as after `--out mnist/first`."""
    try:
        if is_run(path):
            return True
        inside = [each for each in path.iterdir() if not each.name.startswith(".")]
    except OSError:  # It is a file, or missing, or not ours to read.
        return False
    return bool(depth and inside) and all(holds_only_runs(each, depth - 1) for each in inside)
