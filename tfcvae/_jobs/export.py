"""The `export` job: a run's SavedModel as the next version under a server's base path."""

import tempfile
from pathlib import Path

from tfcvae._errors import InputError, printable
from tfcvae._files import writing
from tfcvae._runs.classifier import ClassifierRun
from tfcvae._runs.novelty import Novelty
from tfcvae._runs.run import Run


def export(run: Run, base: Path) -> Path:
    """The server polls `base` and never reloads a version, so each appears whole, by a rename."""
    if not isinstance(run, ClassifierRun):
        raise InputError(
            f"{printable(run.folder)} is no classifier's run, so it has no SavedModel."
        )
    with writing(base):
        base.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=base, prefix=".partial-") as scratch:
            from tfcvae._cvae.export.novelty import novelty_output
            from tfcvae._cvae.export.saved_model import export_saved_model

            model = Path(scratch, "model")
            outputs = [novelty_output(run.schema, Novelty.load(run.folder))]
            export_saved_model(
                run.model, model, run.schema, predictor=run.predictor, outputs=outputs
            )
            versions = [int(path.name) for path in base.iterdir() if path.name.isdecimal()]
            return model.rename(base / str(max(versions, default=0) + 1))
