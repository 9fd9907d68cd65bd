"""The `train` job: from a source to a finished run folder."""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tfcvae._data import Data, DataOptions
from tfcvae._data.options import EITHER
from tfcvae._errors import InputError, notice, printable
from tfcvae._explain.background import fit_reference
from tfcvae._explain.modalities import explainer_for
from tfcvae._explain.reference import Reference
from tfcvae._fitting.amounts.fit import fit_amount
from tfcvae._fitting.amounts.preparation import prepare_amount, refuse_one_amount
from tfcvae._fitting.drawing import add_drawing
from tfcvae._fitting.fit import Fitted, fit
from tfcvae._fitting.folds import planned
from tfcvae._fitting.preparation import Prepared, prepare
from tfcvae._jobs.amounts.train import write_amount_run
from tfcvae._jobs.load_run import ClassifierRun, load_run
from tfcvae._jobs.scores import scored
from tfcvae._jobs.training.encoder_advice import tell_of_encoder
from tfcvae._jobs.training.reporting import write_first_page
from tfcvae._jobs.training.validation import validated
from tfcvae._runs import checkpoint
from tfcvae._runs.folder import RECORD, RunFolder, check_free, claim, new_folder_name, newest
from tfcvae._runs.origin import Origin
from tfcvae._runs.stored_classifier import RUN_TYPE
from tfcvae._runs.writing import write_classifier
from tfcvae._settings.model import BACKBONE_IMAGE_SIZE, backbone_of, is_keras_file
from tfcvae._settings.own_encoders import declared_side
from tfcvae._settings.training import Settings
from tfcvae._settings.workers import STRATEGIES

if TYPE_CHECKING:
    from tfcvae._cvae.flow.model import Flow
    from tfcvae._cvae.flow.training import FlowTraining
    from tfcvae._cvae.training.trainer import Trained, Training

_FOLDS = 5  # where the scores must come from folds, and `--folds` gives no number


@dataclass(frozen=True, kw_only=True)
class Request:
    """`chosen` holds only the settings that the user gave. The recipe decides the rest."""

    origin: Origin
    chosen: Mapping[str, Any] = field(default_factory=dict)
    out: Path | None = None
    resume: bool = False
    overwrite: bool = False
    strategy: str = STRATEGIES[0]
    folds: int | None = None
    serving: bool = True  # whether to write the SavedModel

    def __post_init__(self) -> None:
        if self.folds and self.strategy == "multi-worker":
            raise InputError("--folds runs on one machine. Leave out --strategy multi-worker.")
        encoder = self.chosen.get("encoder", Settings.encoder)
        side = declared_side(encoder) if is_keras_file(encoder) else None
        if not (side or backbone_of(encoder)):
            return
        if backbone_of(encoder) and self.strategy == "multi-worker":
            raise InputError("A pretrained encoder trains on one machine. Leave out --strategy.")
        if self.origin.source is not None:
            options = replace(self.origin.options, largest_side=side or BACKBONE_IMAGE_SIZE)
            object.__setattr__(self, "origin", replace(self.origin, options=options))


class Observer:
    """Hears how a job is going. This one says nothing."""

    def loaded(self, data: Data, chosen: Mapping[str, Any]) -> None:
        """The rows are read, and TensorFlow has yet to start."""

    def prepared(self, job: Prepared) -> None:
        """The input has passed its checks."""

    def start(self, job: Prepared, folder: Path) -> None:
        """A network is about to train, and `folder` can be resumed from now on."""

    def placed(self, device: str) -> None:
        """TensorFlow has started, on `device`."""

    def progress(self, epochs: float, latest: Mapping[str, float]) -> None:
        """`epochs` are done. `latest` holds the logs of the last whole one."""

    def drawing(self, scores: Mapping[str, Any], steps: int) -> None:
        """The classifier is done and has these test `scores`. The decoder's second stage starts."""

    def drawn(self, steps: int) -> None:
        """That stage has taken so many `steps`."""

    def finish(self) -> None:
        """Training is over, and the results are being written."""


def train(request: Request, observer: Observer | None = None) -> Any:
    """Return a `ClassifierRun`, or a `RegressorRun` where the label is an amount."""
    started, observer = time.perf_counter(), observer or Observer()
    request = settled(request)
    data = request.origin.load(EITHER)
    observer.loaded(data, request.chosen)
    job = (prepare_amount if data.options.is_amount else prepare)(data, request.chosen)
    described = describe(request, job)  # before --out exists, since it may have the data's name
    path = request.out or new_folder_name(job.data.name)
    with claim(path, overwrite=request.overwrite, resume=request.resume) as folder:
        if request.resume and is_done(folder, described):
            return load_run(path)

        def train_network(own: Prepared) -> "Trained":
            checkpoint.write_job(folder, {**described, "settings": asdict(own.settings)})
            observer.start(own, path)
            tell_of_encoder(request.origin, request.chosen, own.schema)
            return _run_epochs(request, own, folder, observer)

        observer.prepared(job)
        if data.options.is_amount:
            refuse_one_amount(job)
            card = fit_amount(job)
            checkpoint.write_job(folder, described)
            observer.finish()
            return write_amount_run(folder, job, card, described, started, serving=request.serving)
        fitted = fit(job, train_network)
        if not checkpoint.is_under_way(folder):
            checkpoint.write_job(folder, described)
        train_drawing(folder, job, fitted, observer)
        observer.finish()
        return write_run(folder, job, fitted, described, started, serving=request.serving)


def assist(request: Request, observer: Observer) -> None:
    """A worker that isn't the chief helps to train any network, and writes nothing."""
    job = prepare(request.origin.load(), request.chosen)
    fit(job, lambda own: _run_epochs(request, own, None, observer))


def settled(request: Request) -> Request:
    """Refuse a taken folder before any slow work. A resumed run supplies the flags left out."""
    if request.resume and request.overwrite:
        raise InputError("--resume continues a run and --overwrite starts again. Choose one.")
    out = request.out or (newest(finished=False) if request.resume else None)
    if out is not None:
        check_free(out, overwrite=request.overwrite, resume=request.resume)
    saved = checkpoint.read_job(RunFolder(out)) if out and request.resume else None
    if saved is None:
        if request.resume and request.origin.source is None:
            raise InputError(f"{printable(out)} holds no run to resume. Give the whole command.")
        return request
    was, given = Origin.from_json(saved["data"]), request.origin
    unset = asdict(DataOptions())
    options = {name: v for name, v in asdict(given.options).items() if v != unset[name]}
    origin = Origin(
        given.source or was.source,
        given.test_source or was.test_source,
        replace(was.options, **options),
        given.unlabelled or was.unlabelled,
    )
    chosen, folds = {**saved["chosen"], **request.chosen}, saved["data"].get("folds")
    return replace(request, out=out, origin=origin, chosen=chosen, folds=request.folds or folds)


def describe(request: Request, job: Prepared) -> dict[str, dict[str, object]]:
    """What identifies a run, as `run.json` records it. Impossible folds are refused here."""
    folds = request.folds
    if not folds and job.data.options.test_share == 0 and not job.schema.clusters:
        if request.strategy == "multi-worker":
            raise InputError("--test-share 0 needs --folds, which runs on one machine.")
        notice(f"No rows are held out for a test, so the scores come from {_FOLDS} folds.")
        folds = _FOLDS
    if folds:
        planned(job, folds)
    return {
        "data": {**request.origin.to_json(job.data), "folds": folds},
        "chosen": dict(request.chosen),
        "settings": asdict(job.settings),
    }


def is_done(folder: RunFolder, described: Mapping[str, Any]) -> bool:
    """Whether a run that is to be resumed has nothing left to do."""
    checkpoint.check_same_job(folder, described)
    if checkpoint.is_under_way(folder) or not (folder.path / RECORD).exists():
        return False
    folder.clear_unfinished()
    notice(f"{printable(folder.path)} is already finished.")
    return True


def _run_epochs(
    request: Request, job: Prepared, folder: RunFolder | None, observer: Observer
) -> "Trained":
    """Only the chief has a `folder`. Other workers get its checkpoint from it."""
    from tfcvae._cvae.training.strategies import Strategy

    path = checkpoint.latest(folder) if folder else None
    saved = checkpoint.read_snapshot(path) if path and path.exists() else {}
    cluster = Strategy(request.strategy)
    observer.placed(str(cluster))

    def save(training: "Training") -> None:
        if path:
            checkpoint.write_snapshot(path, training.snapshot())

    with cluster.watching_workers():
        if cluster.has_workers:
            cluster.check_agreement(json.dumps([asdict(job.settings), job.data.fingerprint()]))
        training = job.training(cluster)
        if saved := cluster.from_chief(saved):
            training.restore(saved)
            notice(f"Resuming after epoch {len(training.history)}.")
        return training.run(on_progress=observer.progress, on_epoch=save)


def train_drawing(folder: RunFolder, job: Prepared, fitted: Fitted, observer: Observer) -> None:
    """Train any second stage of the decoder, from its last checkpoint."""
    path = checkpoint.latest_of_flow(folder)

    def run(training: "FlowTraining") -> "Flow":
        scores = scored(fitted.predictor, fitted.schema, job.partition.test).scores
        observer.drawing(scores, training.steps)
        if path.exists():
            training.restore(checkpoint.read_snapshot(path))
            notice(f"Resuming the decoder's second stage after step {training.done:,}.")
        return training.run(
            on_progress=observer.drawn,
            on_checkpoint=lambda own: checkpoint.write_snapshot(path, own.snapshot()),
        )

    add_drawing(job, fitted, run)


def write_run(
    folder: RunFolder,
    job: Prepared,
    fitted: Fitted,
    described: Mapping[str, Any],
    started: float,
    *,
    serving: bool,
) -> ClassifierRun:
    """Score the model, write all of its files, and move them into place."""
    from tfcvae._report.classifier.page import shown_rows

    staging, partition = folder.start_staging(), job.partition
    predictor, schema = fitted.predictor, fitted.schema
    judge = job.judge_of(predictor)
    fit_reference(predictor, schema, partition.train, partition.validation, judge).save(staging)
    write_classifier(staging, predictor, schema, fitted.history, serving=serving)
    record = {
        **described,
        "settings": asdict(fitted.settings),
        "rows": {name: len(rows) for name, rows in vars(partition).items()},
        "unlabelled": job.unlabelled,
        **fitted.to_record(),
        **validated(staging, job, fitted, described["data"].get("folds")),
        "baselines": job.baselines.test_scores(),
    }
    explainer = explainer_for(predictor, schema, Reference.load(staging))
    write_first_page(
        staging, explainer, record, pd.DataFrame(fitted.history), *shown_rows(partition)
    )
    folder.commit(RUN_TYPE, {**record, "seconds": round(time.perf_counter() - started, 1)})
    run = load_run(folder.path)
    run = replace(run, schema=replace(run.schema, extractor=schema.extractor))
    if (model := predictor.in_keras()) is not None:
        vars(run)["model"] = model  # This fills the cached property.
    return run
