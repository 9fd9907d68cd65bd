"""The `embed` job: from a source to a run folder with a tree embedding."""

import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from tfcvae._data import Data, Partition, Rows, Schema, fit_schema
from tfcvae._data.limits import MAX_CLASSES
from tfcvae._data.schema.modalities.text import TextSchema
from tfcvae._embedding.estimator import TreeEmbedding
from tfcvae._errors import InputError
from tfcvae._jobs.load_run import load_run
from tfcvae._report.embedding.page import build
from tfcvae._report.page import write_page
from tfcvae._runs.folder import PAGE, RunFolder, check_free, claim, new_folder_name
from tfcvae._runs.origin import Origin
from tfcvae._runs.stored_embedding import (
    RUN_TYPE,
    StoredEmbedding,
    as_matrix,
    divide,
    label_indices,
    write_embedding,
)
from tfcvae._settings.embedding import EmbeddingSettings, InputSettings

_NEIGHBOURS = 10


@dataclass(frozen=True, kw_only=True)
class EmbedRequest:
    """With `whole_range`, simpler trees become runs of their own, under `range/`."""

    origin: Origin
    settings: EmbeddingSettings = field(default_factory=EmbeddingSettings)
    inputs: InputSettings = field(default_factory=InputSettings)
    whole_range: bool = False
    out: Path | None = None
    overwrite: bool = False
    verbose: bool = False


def embed(request: EmbedRequest) -> StoredEmbedding:
    started = time.perf_counter()
    if request.out is not None:
        check_free(request.out, overwrite=request.overwrite)
    data = request.origin.load()
    partition = divide(data, request.inputs.seed)
    schema = embedding_schema(data, partition.train, request.inputs)
    x = as_matrix(schema, partition.train, quiet=True)
    model = TreeEmbedding(
        **asdict(request.settings), random_state=request.inputs.seed, verbose=request.verbose
    )
    shared = {
        "data": request.origin.to_json(data),
        "rows": {"train": len(partition.train), "test": len(partition.test)},
    }

    def write(folder: RunFolder, fitted: TreeEmbedding, **more: object) -> None:
        write_embedding(folder.staging, fitted, schema, partition.train, x)
        settings = {**asdict(request.settings), **asdict(request.inputs), "alpha": fitted.alpha}
        record = {**shared, "settings": settings, **more}
        record["seconds"] = round(time.perf_counter() - started, 1)
        write_page(
            folder.staging / PAGE, build(StoredEmbedding(folder.staging, record, schema)).html
        )
        folder.commit(RUN_TYPE, record)

    path = request.out or new_folder_name(data.name)
    with claim(path, overwrite=request.overwrite) as folder:
        fits = model.fit_range(x) if request.whole_range else [model.fit(x)]
        scores = [score(fitted, schema, partition) for fitted in fits]
        staging = folder.start_staging()
        ladder = [{"alpha": fits[0].alpha, "folder": ".", **scores[0]}]
        for fitted, own in zip(fits[1:], scores[1:], strict=True):
            name = f"range/alpha-{fitted.alpha:g}"
            simpler = RunFolder(staging / name)
            simpler.start_staging()
            write(simpler, fitted, scores=own, range=[])
            ladder.append({"alpha": fitted.alpha, "folder": name, **own})
        write(folder, fits[0], scores=scores[0], range=ladder if request.whole_range else [])
    return load_run(path)


def embedding_schema(data: Data, rows: Rows, inputs: InputSettings) -> Schema:
    """A schema that suits distances: no bins, arrays in their own units, and no stop words."""
    schema = fit_schema(rows, data.kind, data.options, bins=0, max_words=inputs.max_words)
    if len(schema.classes) > MAX_CLASSES:
        raise InputError(
            f"The labels have {len(schema.classes):,} values, and at most {MAX_CLASSES:,} can "
            "colour a map. Choose another --label, or leave it out."
        )
    if isinstance(schema, TextSchema):
        schema = schema.over_topical_words(rows.inputs, inputs.max_words)
    return schema.for_distances(standardise=inputs.standardise)


def score(fitted: TreeEmbedding, schema: Schema, partition: Partition) -> dict[str, float]:
    """With labels and test rows, also how often a test row's neighbours in the map vote for it."""
    scores = {
        "objective_free": fitted.objective_free_,
        "objective_direct": fitted.objective_direct_,
        "objective_tree": fitted.objective_tree_,
        "leaves": len(fitted.tree_.leaves),
        "depth": fitted.tree_.depth,
        "nonzeros": fitted.tree_.nonzeros,
        "split_weights": fitted.tree_.split_weights,
    }
    labels = label_indices(schema, partition.train)
    if partition.test.labels is None or not (known := labels >= 0).any():
        return scores
    test = partition.test.take(
        np.array([label is not None for label in partition.test.labels], bool)
    )
    if not len(test):
        return scores
    voters = KNeighborsClassifier(min(_NEIGHBOURS, int(known.sum())))
    voters.fit(fitted.embedding_[known], labels[known])
    votes = voters.predict(fitted.transform(as_matrix(schema, test, quiet=True)))
    return {**scores, "knn_accuracy": float(np.mean(votes == label_indices(schema, test)))}
