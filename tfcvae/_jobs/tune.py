"""The `tune` job: try settings on validation rows, and leave the best as an ordinary run."""

import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfcvae._errors import InputError, TrainingError, notice
from tfcvae._fitting.fit import of_network
from tfcvae._fitting.preparation import Prepared, prepare
from tfcvae._jobs.load_run import ClassifierRun, load_run
from tfcvae._jobs.scores import scored
from tfcvae._jobs.train import (
    Observer,
    Request,
    describe,
    is_done,
    settled,
    train_drawing,
    write_run,
)
from tfcvae._runs import checkpoint
from tfcvae._runs.folder import RunFolder, claim, new_folder_name, read_json, write_json
from tfcvae._settings.scorecards import asking_for_scorecards
from tfcvae._settings.training import SEARCHED, TRIALS

if TYPE_CHECKING:
    from tfcvae._cvae.training.strategies import Strategy
    from tfcvae._cvae.training.trainer import Trained

_WORST_BRIER = 2.0


def tune(
    request: Request, trials: int | None = None, observer: Observer | None = None
) -> ClassifierRun:
    """A setting that the user chose is held fixed. `run.json` lists the trials."""
    started, observer = time.perf_counter(), observer or Observer()
    if request.strategy == "multi-worker":
        raise InputError("tune runs on one machine. Leave out --strategy multi-worker.")
    if flags := asking_for_scorecards(request.chosen):
        raise InputError(
            f"tune searches a network's settings, and {flags[0]} is for scorecards, which have "
            "none to tune. Use train."
        )
    request = settled(replace(request, chosen={**request.chosen, "splits": "network"}))
    job = prepare(request.origin.load(), request.chosen)
    described = describe(request, job)  # before --out exists, since it may have the data's name
    path = request.out or new_folder_name(job.data.name)
    with claim(path, overwrite=request.overwrite, resume=request.resume) as folder:
        if request.resume and is_done(folder, described):
            return load_run(path)
        if job.schema.clusters:
            raise InputError("With no labels there is no score to tune for. Use train.")
        if not len(job.partition.validation):
            raise InputError("There are too few rows to hold any out, so nothing can be tuned.")
        if set(SEARCHED) <= set(request.chosen):
            raise InputError("Every setting that tune searches is fixed by a flag. Use train.")
        checkpoint.write_job(folder, described)
        observer.prepared(job)
        observer.start(job, path)
        from tfcvae._cvae.training.search import search
        from tfcvae._cvae.training.strategies import Strategy

        cluster = Strategy(request.strategy)
        observer.placed(str(cluster))
        log = _Trials(job, folder, cluster, observer, trials)
        search(log.score, job.settings, fixed=request.chosen, trials=log.planned)
        best, trained = log.conclude()
        job = log.job_of(best["values"])
        described.update(chosen={**request.chosen, **best["values"]}, settings=asdict(job.settings))
        fitted, record = of_network(job, trained), {**described, "trials": log.records}
        train_drawing(folder, job, fitted, observer)
        observer.finish()
        return write_run(folder, job, fitted, record, started, serving=request.serving)


class _Trials:
    """The finished trials, on disk. Each that was the best so far keeps its weights."""

    def __init__(
        self,
        job: Prepared,
        folder: RunFolder,
        cluster: "Strategy",
        observer: Observer,
        planned: int | None,
    ) -> None:
        self._job, self._cluster, self._observer = job, cluster, observer
        self._home = folder.unfinished / "trials"
        self._home.mkdir(exist_ok=True)
        self._path = self._home / "trials.json"
        saved = read_json(self._path) if self._path.exists() else {}
        self.planned = planned or saved.get("planned", TRIALS)
        self.records: list[dict[str, Any]] = saved.get("records", [])
        self._asked = 0
        self._save()

    def _save(self) -> None:
        write_json(self._path, {"planned": self.planned, "records": self.records})

    def _weights(self, trial: int) -> Path:
        return self._home / f"{trial}.npz"

    def job_of(self, values: dict[str, Any]) -> Prepared:
        return replace(self._job, settings=replace(self._job.settings, **values))

    def score(self, values: dict[str, float]) -> float:
        self._asked += 1
        if self._asked > len(self.records):
            notice(f"Trial {self._asked} of {self.planned}.")
            self.records.append({"trial": self._asked, "values": values, **self._train(values)})
            self._save()
        return self.records[self._asked - 1]["validation_brier"]

    def _train(self, values: dict[str, float]) -> dict[str, Any]:
        training = self.job_of(values).training(self._cluster)
        try:
            trained = training.run(on_progress=self._observer.progress)
        except TrainingError as error:
            notice(str(error))
            return {"validation_brier": _WORST_BRIER, "validation_error": None}
        logs = trained.history[trained.kept_epoch - 1]
        if all(logs["val_brier"] < each["validation_brier"] for each in self.records):
            checkpoint.write_snapshot(self._weights(self._asked), training.snapshot())
        return {"validation_brier": logs["val_brier"], "validation_error": 1 - logs["val_accuracy"]}

    def conclude(self) -> tuple[dict[str, Any], "Trained"]:
        """The best trial. Only once it is chosen do it and the defaults see the test rows."""
        from tfcvae._cvae.predictor import KerasPredictor

        best = min(self.records, key=lambda record: record["validation_brier"])
        if best["validation_error"] is None:
            raise TrainingError("No trial's loss stayed finite. Give a lower --learning-rate.")
        for record in {1: self.records[0], best["trial"]: best}.values():
            if record["validation_error"] is not None:
                training = self.job_of(record["values"]).training(self._cluster)
                training.restore(checkpoint.read_snapshot(self._weights(record["trial"])))
                trained = training.run()
                predictor = KerasPredictor(trained.model)
                scores = scored(predictor, self._job.schema, self._job.partition.test).scores
                record.update(test_error=scores["error"], best=record is best)
        return best, trained
