"""Read a table whose `--file` column names images in `--images`. Other columns describe them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tfcvae._data.images import decoding
from tfcvae._data.images.decoding import File
from tfcvae._data.names import canonical, counted, listed, quoted
from tfcvae._data.options import FILE_COLUMN, DataOptions
from tfcvae._data.rows import Data, Expected, Rows
from tfcvae._data.sources import tables
from tfcvae._data.sources.file_names import named_entries
from tfcvae._data.tables.header import column_names
from tfcvae._errors import InputError, notice

MODALITY = "images"


def read(source: object, options: DataOptions, to: Expected | None) -> Data:
    table = _table(source, options, to)
    if to is not None:
        with _files([table.train], options) as (files, [order]):
            images = decoding.as_expected(files, options, to)
        return replace(table, train=_with_images(table.train, images.take(order)))
    partitions = [table.train]
    if tables.has_test_table(source):
        test = Expected(kind=MODALITY, options=table.options, is_own=True)
        partitions.append(_table(source, tables.layout_of(options), test).train)
    with _files(partitions, options) as (files, places):
        _tell_of_repeats(table.train, files, places[0])
        train = np.isin(np.arange(len(files)), places[0])
        images, options = decoding.for_training(files, train, table.options)
    first, *rest = (
        _with_images(p, images.take(at)) for p, at in zip(partitions, places, strict=True)
    )
    return replace(table, train=first, test=rest[0] if rest else None, options=options)


def batches(source: object, options: DataOptions, to: Expected) -> Iterator[tuple[Rows, float]]:
    rows = _table(source, options, to).train
    with _files([rows], options) as (files, [places]):
        for place, images in decoding.in_batches(files, places, to):
            yield _with_images(rows.take(place), images), min(place.stop / len(rows), 1)


def _table(source: object, options: DataOptions, to: Expected | None) -> Data:
    """Read the table. The files' names are its inputs, and its ids unless a column has those."""
    trained = to.options if to else DataOptions()
    [column] = column_names([options.file or trained.file or FILE_COLUMN])
    if options.text or options.numeric:
        raise InputError("With --images no column is an input. Leave out --text and --numeric.")
    if options.label and column_names([options.label]) == [column]:
        raise InputError(f"--label and --file both name {quoted(column)}. Change one.")
    like = to or Expected(kind=MODALITY, partition="train", is_own=True)
    form = replace(like, kind="table", columns={column: "text"})
    data = tables.read(source, replace(options, file=column), form)
    names = np.array([_name(cell) for cell in data.train.inputs[column]], object)
    if empty := np.flatnonzero(names == "").tolist():
        raise InputError(
            f"Column {quoted(column)} is empty in {counted(len(empty), 'row')}: "
            f"{listed(empty)}, counted from 0. Name their files, or remove those rows."
        )
    rows = replace(data.train, inputs=names, ids=data.train.ids if data.options.id else names)
    return replace(data, kind=MODALITY, train=rows)


def _name(cell: object) -> str:
    return "" if pd.isna(cell) else canonical(cell) or ""


@contextmanager
def _files(
    partitions: list[Rows], options: DataOptions
) -> Iterator[tuple[list[File], list[list[int]]]]:
    """Give each file once, and for each of the tables, the indices of its rows' files."""
    place = Path(os.path.expanduser(options.images or "")).absolute()  # noqa: PTH111
    with named_entries(place, [name for rows in partitions for name in rows.inputs]) as found:
        files = {entry.components: File(place, entry, name) for name, entry in found.items()}
        index = {path: i for i, path in enumerate(files)}
        yield (
            [*files.values()],
            [[index[found[n].components] for n in rows.inputs] for rows in partitions],
        )


def _with_images(rows: Rows, images: Rows) -> Rows:
    return replace(rows, inputs=images.inputs, originals=images.originals)


def _tell_of_repeats(rows: Rows, files: list[File], places: list[int]) -> None:
    if rows.labels is None:
        return
    labels = pd.Series(rows.labels).groupby(places).nunique()
    if mixed := [files[i].id for i in labels.index[labels > 1]]:
        notice(
            f"Several rows give different labels to each of {counted(len(mixed), 'file')}: "
            f"{listed(mixed, most=3)}. A photo is given one class, so some must count as errors."
        )
