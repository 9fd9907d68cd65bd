"""Open a finished run folder."""

from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import DataOptions, Rows, Schema, read_for, schema_from_json
from tfcvae._errors import InputError, printable
from tfcvae._runs.backbone import Backbone
from tfcvae._runs.checksums import PLACES, checksum_of_file
from tfcvae._runs.folder import (
    FORMAT_VERSION,
    RECORD,
    RunFolder,
    newest,
    opening,
    read_json,
)

# A run's kind, and the module and class that open it.
_KINDS = {"cvae": ("classifier", "ClassifierRun"), "embedding": ("embedding", "EmbeddingRun")}


@dataclass(frozen=True, eq=False)
class Run:
    """What every kind of run has. `record` is its `run.json`."""

    folder: Path
    record: dict[str, Any]
    schema: Schema

    @property
    def history(self) -> pd.DataFrame:
        if "checksums" in self.record:  # which a run that is still being written lacks
            _check_unchanged(self.folder / "history.csv", self.record)
        with opening(self.folder / "history.csv"):
            return pd.read_csv(self.folder / "history.csv")

    def read(self, source: Any, **options: Any) -> Rows:
        """Any source's rows, in the form that this run takes. `options` are `load_data`'s."""
        if isinstance(source, Rows):
            return source
        return read_for(self.schema, source, options=DataOptions.from_json(options))

    def predict(self, source: Any, **options: Any) -> pd.DataFrame:
        """A row for each input, in order, under the index of a DataFrame or Series."""
        raise NotImplementedError


def indexed_like(source: object, answers: pd.DataFrame, options: dict[str, Any]) -> pd.DataFrame:
    """pandas assigns by index, so answers need their rows' own."""
    if not isinstance(source, pd.DataFrame | pd.Series):
        return answers
    kept = np.ones(len(source), bool)
    for span in DataOptions.from_json(options).skipped:
        kept[span.start : span.stop] = False
    return answers.set_axis(source.index if kept.all() else source.index[kept])


def load_run(folder: str | PathLike[str] | None = None) -> Any:
    """Open the folder that `train` or `embed` wrote, by default the newest in `saved_models/`."""
    path = newest() if folder is None else Path(folder)
    shown = printable(path)
    if not (path / RECORD).exists():
        if RunFolder(path).unfinished.is_dir():
            raise InputError(f"{shown} is unfinished. Run `tfcvae train --resume --out {shown}`.")
        raise InputError(f"{shown} is not a run folder: there is no {RECORD} in it.")
    record = read_json(path / RECORD)
    with opening(path / RECORD):
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{shown} has format {record['format_version']}, and this tfcvae reads up to "
                f"{FORMAT_VERSION}. Upgrade tfcvae."
            )
        module, name = _KINDS[record["kind"]]
    for file in (RECORD, "schema.json"):
        _check_unchanged(path / file, record)
    kind = getattr(import_module(f"tfcvae._runs.{module}"), name)
    schema = schema_from_json(read_json(path / "schema.json"))
    return kind(path, record, schema.with_extractor(Backbone.load(path)))


def refuse_to_overwrite(run: Run, out: Path, source: str | None) -> None:
    """`out` may not be the input, the run's own data, or a file of the run."""
    sources = [source, *(run.record["data"][key] for key in PLACES)]
    kept = [*sources, *(run.folder / name for name in (*run.record["files"], RECORD))]
    present = (each for each in kept if each and Path(each).exists())
    if out.exists() and any(map(out.samefile, present)):
        raise InputError(
            f"--out {printable(out)} is the data or a part of the run. Choose another file."
        )


def _check_unchanged(path: Path, record: dict[str, Any]) -> None:
    with opening(path):
        if checksum_of_file(path) != record["checksums"][path.name]:
            raise ValueError("it has changed since it was written")
