"""TensorFlow Datasets by name, streamed through a temporary file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import tfds_catalog
from tfcvae._data.arrays import array_data
from tfcvae._data.damage import cause
from tfcvae._data.names import canonical_names, listed
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Data, Expected, Rows, expected_of, row_numbers
from tfcvae._data.sources import tables
from tfcvae._data.spool import Spool, SpooledArray
from tfcvae._errors import InputError, notice


def claims(source: Any) -> bool:
    if not isinstance(source, Path):
        return False
    name = source.as_posix()
    # A missing file in a real folder is a slip, even if TFDS has a set of the folder's name.
    if Path(source.parts[0] if source.parts else ".").exists():
        return False
    return bool(tfds_catalog.prepared(name) or tfds_catalog.download_url(name))


def read(source: Path, options: DataOptions, to: Expected | None) -> Data:
    name = source.as_posix()
    if reason := tfds_catalog.why_unavailable(name):
        raise InputError(
            f"This TFDS data set is unavailable: {reason}. Point TFDS_DATA_DIR at a prepared "
            "copy, or give a local file or folder."
        )
    with _tfds() as tfds:
        builder = _builder(tfds, name)
        splits = list(builder.info.splits)
        train = "train" if "train" in splits else splits[0]
        tests = [split for split in ("test", "validation") if split in splits and split != train]
        if to is not None:
            return _part(
                tfds, builder, tests[0] if tests and to.part == "test" else train, options, to
            )
        data = _part(tfds, builder, train, options, None)
        for split in tests:
            rows = _part(tfds, builder, split, DataOptions(), expected_of(data)).train
            if rows.labels is not None and pd.notna(rows.labels).any():  # Some sets withhold them.
                return replace(data, test=rows)
        return data


@contextmanager
def _tfds() -> Iterator[Any]:
    import tensorflow_datasets as tfds

    # Otherwise TFDS first asks Google Cloud Storage for metadata, for minutes if it is offline.
    storage = tfds.core.utils.gcs_utils
    before, storage._is_gcs_disabled = storage._is_gcs_disabled, True
    try:
        with redirect_stdout(sys.stderr):  # Standard output is for results.
            yield tfds
    except (InputError, ImportError):
        raise
    except Exception as error:
        raise InputError(
            f"TFDS failed ({cause(error)}). Check the name and the network, or delete a damaged "
            f"copy under {tfds_catalog.data_dir()}."
        ) from error
    finally:
        storage._is_gcs_disabled = before


def _builder(tfds: Any, name: str) -> Any:
    if folder := tfds_catalog.prepared(name):
        return tfds.builder_from_directory(folder)
    builder = tfds.builder(name, data_dir=tfds_catalog.data_dir())
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
    )
    return builder


def _keys(builder: Any, options: DataOptions) -> tuple[str, str]:
    features = builder.info.features
    x, y = (builder.info.supervised_keys or ("image", "label"))[:2]
    y = options.label or y
    if not all(isinstance(key, str) and key in features for key in (x, y)):
        raise InputError(
            f"It doesn't name one input and one label among {listed(features.keys())}. "
            "Name the label with --label, or save what you need as a table or an .npz file."
        )
    return x, y


def _part(tfds: Any, builder: Any, split: str, options: DataOptions, to: Expected | None) -> Data:
    x, y = _keys(builder, options if to is None else to.options)
    feature, options = builder.info.features[x], replace(options, label=y)
    config = tfds.ReadConfig(try_autocache=False, skip_prefetch=True, override_buffer_size=2**20)
    dataset = builder.as_dataset(split=split, shuffle_files=False, read_config=config)
    dataset = dataset.map(lambda example: (example[x], example[y]))
    if isinstance(feature, tfds.features.Text | tfds.features.FeaturesDict):
        inputs, codes = zip(*dataset.batch(4_096).as_numpy_iterator(), strict=True)
        frame = pd.concat([pd.DataFrame(b if isinstance(b, dict) else {x: b}) for b in inputs])
        data = tables.read(frame, replace(options, label=None), to)
        rows, options = data.train, replace(data.options, label=y)
    else:
        if to is None:
            to, options = _form(feature, options, image=isinstance(feature, tfds.features.Image))
        spooled, codes = _spooled(dataset, feature, to)
        rows = Rows(spooled, None, row_numbers(len(spooled)))
        data = Data("", to.kind, rows)
    labels = _labels(np.concatenate(codes), getattr(builder.info.features[y], "names", None))
    return replace(data, train=replace(rows, labels=labels), options=options)


def _form(feature: Any, options: DataOptions, *, image: bool) -> tuple[Expected, DataOptions]:
    shape = tuple(feature.shape)
    if not image:
        if None in shape:
            raise InputError(
                "Its inputs differ in length. Pad them, and save them as an .npz file."
            )
        return Expected(kind="features", shape=shape or (1,)), options
    side = options.default_side
    if options.image_size is None and (None in shape[:2] or max(shape[:2]) > side):
        notice(f"Resizing the images to {side}×{side} pixels; --image-size sets another size.")
        options = replace(options, image_size=side)
    size = (options.image_size,) * 2 if options.image_size else shape[:2]
    return Expected(kind="images", shape=(*size, 1 if shape[2] == 1 else 3)), options


def _spooled(dataset: Any, feature: Any, to: Expected) -> tuple[SpooledArray, Any]:
    from tfcvae._data.pictures import conform

    spool = Spool(to.shape, np.uint8 if to.kind == "images" else np.float32)
    shape, codes = tuple(feature.shape), []
    batch = 1 if None in shape else max(1, min(1_024, 2**22 // int(np.prod(shape))))
    for inputs, labels in dataset.batch(batch).prefetch(2).as_numpy_iterator():
        if to.kind == "images" and inputs.ndim == 4 and inputs.dtype.kind == "u":
            eight_bit = (inputs >> 8 * (inputs.itemsize - 1)).astype(np.uint8)
            spool.append(conform(eight_bit, to.shape))
        else:
            inputs = inputs.reshape(len(inputs), *inputs.shape[1:] or (1,))
            spool.append(array_data((inputs, None), None, to.options, to).train.inputs)
        codes.append(labels.copy())
    return SpooledArray(spool), codes


def _labels(codes: np.ndarray, names: list[str] | None) -> np.ndarray:
    if codes.ndim != 1:
        raise InputError("It has several labels a row. Name a single one with --label.")
    if not names:
        return canonical_names(codes)
    return canonical_names(np.array([*names, None], dtype=object))[codes]  # -1 where withheld
