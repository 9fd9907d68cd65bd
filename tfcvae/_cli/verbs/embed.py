"""Fit a 2-D map whose projection is a small tree, and write its run folder."""

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING

from tfcvae._cli import flags
from tfcvae._cli.printing import percent, print_json, table
from tfcvae._errors import printable
from tfcvae._settings.embedding import EmbeddingSettings, InputSettings
from tfcvae._settings.fields import values_of

if TYPE_CHECKING:
    from tfcvae._runs.stored_embedding import StoredEmbedding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_output_folder(parser)
    help = "also fit ever simpler trees, as runs under RUN/range/"
    parser.add_argument("--range", action="store_true", help=help)
    flags.add_data(parser, new_run=True, without=("weight", "exposure", "loss"))
    group = parser.add_argument_group("settings")
    flags.add_options(group, fields(EmbeddingSettings) + fields(InputSettings), defaults=True)


def run(arguments: argparse.Namespace) -> None:
    settings = EmbeddingSettings(**values_of(arguments, EmbeddingSettings))
    inputs = InputSettings(**values_of(arguments, InputSettings))
    options = flags.data_options(arguments)
    from tfcvae._data import DataOptions
    from tfcvae._jobs.embed import EmbedRequest, embed
    from tfcvae._runs.origin import Origin

    finished = embed(
        EmbedRequest(
            origin=Origin(arguments.data, arguments.test_data, DataOptions(**options)),
            settings=settings,
            inputs=inputs,
            whole_range=arguments.range,
            out=arguments.out,
            overwrite=arguments.overwrite,
            verbose=True,
        )
    )
    record = finished.record
    if arguments.json:
        head = {"run": str(finished.folder), "data": record["data"]["name"], **record["scores"]}
        print_json({**head, "range": record["range"], "seconds": record["seconds"]})
    else:
        _print_summary(finished)


def _print_summary(finished: "StoredEmbedding") -> None:
    from tfcvae._explain.embedding.placements import outline

    scores = finished.record["scores"]
    print("\n".join(map(printable, outline(finished))), end="\n\n")
    print(
        f"{scores['leaves']} leaves, depth {scores['depth']}, {scores['nonzeros']:,} weights, "
        f"at most {scores['split_weights']:,} in a split.\n"
    )
    lines = [
        ("Objective, free embedding", f"{scores['objective_free']:.4f}"),
        ("Objective, direct fit", f"{scores['objective_direct']:.4f}"),
        ("Objective, tree embedding", f"{scores['objective_tree']:.4f}"),
    ]
    if "knn_accuracy" in scores:
        lines.append(("Held-out 10-NN accuracy", percent(scores["knn_accuracy"])))
    print(table(lines))
    if finished.record["range"]:
        rows = [("folder", "alpha", "leaves", "weights", "objective", "10-NN")]
        for step in finished.record["range"]:
            size = f"{step['alpha']:g}", str(step["leaves"]), f"{step['nonzeros']:,}"
            quality = f"{step['objective_tree']:.4f}", percent(step.get("knn_accuracy"))
            rows.append((step["folder"], *size, *quality))
        print("\n" + table(rows))
    folder = finished.folder
    print(f"\nRun folder  {printable(folder)}\nReport      {printable(folder / 'report.html')}")
