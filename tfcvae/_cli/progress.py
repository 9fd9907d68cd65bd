"""What a training job says on standard error while it runs."""

import shlex
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from types import TracebackType
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from tfcvae._cli.printing import percent, table
from tfcvae._cli.process import train_with_onednn
from tfcvae._data import Data
from tfcvae._data.names import counted
from tfcvae._errors import printable
from tfcvae._fitting.preparation import Prepared
from tfcvae._jobs.train import Observer
from tfcvae._settings.data_facts import DataFacts
from tfcvae._settings.recipes import has_maps

_MOST_COLUMNS_SHOWN = 60
_SECONDS_A_LOG_LINE = 5


class ProgressBar(Observer):
    """A bar with the time left on a terminal, and a line now and then in a log."""

    def __init__(self, verb: str = "train") -> None:
        self._verb, self._folder = verb, Path()
        console = Console(stderr=True)
        columns = TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn()
        self._bar = Progress(
            *columns,
            TextColumn("left  {task.fields[latest]}"),
            console=console,
            transient=True,
            redirect_stdout=False,
            speed_estimate_period=120,
            disable=not console.is_terminal,
        )
        self._task = self._bar.add_task("starting", total=None, latest="")
        self._logged_at, self._is_started = time.monotonic(), False

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._stop()
        if isinstance(error, KeyboardInterrupt) and self._is_started:
            folder = shlex.quote(str(self._folder))
            error.add_note(f"To go on, run: tfcvae {self._verb} --resume --out {folder}")

    def loaded(self, data: Data, chosen: Mapping[str, Any]) -> None:
        if has_maps(chosen, DataFacts(data.kind, data.train.inputs.shape[1:], len(data.train), 2)):
            train_with_onednn()

    def prepared(self, job: Prepared) -> None:
        train, *held = (f"{len(part):,} {name}" for name, part in vars(job.partition).items())
        train += f" ({job.unlabelled:,} unlabelled)" if job.unlabelled else ""
        name, classes = printable(job.data.name), len(job.schema.classes)
        label = f"{classes} {'clusters' if job.schema.clusters else 'classes'}"
        label = "an amount" if job.data.options.is_amount else label
        print(f"{name}: {label}; rows: {', '.join([train, *held])}", file=sys.stderr)
        columns = job.schema.describe()
        if (more := len(columns) - _MOST_COLUMNS_SHOWN) > 1:
            columns = [*columns[:_MOST_COLUMNS_SHOWN], (f"and {more:,} more", "", "")]
        print(table([("", *column) for column in columns], left=4), file=sys.stderr)

    def start(self, job: Prepared, folder: Path) -> None:
        self._folder, self._is_started, self._epochs = folder, True, job.settings.epochs
        length = "up to " * bool(job.settings.patience) + counted(self._epochs, "epoch")
        print(f"Recipe {job.settings.recipe}: {length}", file=sys.stderr)
        self._bar.start()

    def placed(self, device: str) -> None:
        print(f"Training on: {device}", file=sys.stderr)

    def progress(self, epochs: float, latest: Mapping[str, float]) -> None:
        stage = f"epoch {min(int(epochs) + 1, self._epochs)}/{self._epochs}"
        error = 1 - latest["val_accuracy"] if "val_accuracy" in latest else None
        text = "" if error is None else f"validation error {percent(error)}"
        self._show(stage, epochs, self._epochs, text)

    def drawing(self, scores: Mapping[str, Any], steps: int) -> None:
        self._steps, count = steps, scores["examples"]
        tested = f", with {percent(scores['error'])} error on {count:,} test rows" * bool(count)
        print(f"The classifier is trained{tested}.", file=sys.stderr)
        print(
            f"Now the decoder learns to redraw images: {steps:,} steps. --draw-steps 0 skips it.",
            file=sys.stderr,
        )

    def drawn(self, steps: int) -> None:
        self._show(f"drawing {steps}/{self._steps}", steps, self._steps, "")

    def _show(self, stage: str, done: float, total: int, text: str) -> None:
        task = self._bar.tasks[0]
        if done < task.completed or total != task.total:  # the next trial or stage
            self._bar.reset(self._task, completed=int(done))
        self._bar.update(self._task, total=total, completed=done, description=stage, latest=text)
        left = self._bar.tasks[0].time_remaining
        if self._bar.disable and left and time.monotonic() - self._logged_at > _SECONDS_A_LOG_LINE:
            print(f"{stage}, {left // 60:.0f}:{left % 60:02.0f} left  {text}", file=sys.stderr)
            self._logged_at = time.monotonic()

    def finish(self) -> None:
        self._stop()
        print("Scoring and saving", file=sys.stderr)

    def _stop(self) -> None:
        if not self._bar.disable:
            self._bar.stop()
