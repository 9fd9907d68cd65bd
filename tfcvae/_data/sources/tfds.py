"""Read TensorFlow Datasets by name, streaming them through a temporary file."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tfcvae._data.damage import cause
from tfcvae._data.first_release import is_marked
from tfcvae._data.images.pixel_scale import SIXTEEN_BIT, fitted_range, integer_range
from tfcvae._data.names import canonical_names, listed, quoted
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Data, Expected, Rows, expected_of, row_numbers
from tfcvae._data.schema.modalities import MODALITIES
from tfcvae._data.schema.modalities.images import image_form
from tfcvae._data.sources import tables, tfds_catalog
from tfcvae._data.sources.arrays import array_data
from tfcvae._data.spool import Spool, SpooledArray
from tfcvae._errors import InputError, notice

if TYPE_CHECKING:
    import tensorflow as tf
    from tensorflow_datasets.core import DatasetBuilder, DatasetInfo
    from tensorflow_datasets.core.features import FeatureConnector

Features = Mapping[str, "FeatureConnector"]
Keys = str | Mapping[str, "Keys"] | list["Keys"] | tuple["Keys", ...]


def claims(source: object) -> bool:
    if not isinstance(source, Path):
        return False
    name = source.as_posix()
    # A missing file in a real folder is a slip, even if TFDS has a set of the folder's name.
    if Path(source.parts[0] if source.parts else ".").exists():
        return False
    return bool(tfds_catalog.prepared(name) or tfds_catalog.is_known(name))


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
            return _read_partition(
                tfds, builder, tests[0] if tests and to.partition == "test" else train, options, to
            )
        data = _read_partition(tfds, builder, train, options, None)
        for split in tests:
            rows = _read_partition(tfds, builder, split, DataOptions(), expected_of(data)).train
            if rows.labels is not None and pd.notna(rows.labels).any():  # Some sets withhold them.
                return replace(data, test=rows)
        return data


@contextmanager
def _tfds() -> Iterator[ModuleType]:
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


def _builder(tfds: ModuleType, name: str) -> "DatasetBuilder":
    if folder := tfds_catalog.prepared(name):
        return tfds.builder_from_directory(folder)
    builder = tfds.builder(name, data_dir=tfds_catalog.data_dir())
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
    )
    return builder


def _keys(tfds: ModuleType, info: "DatasetInfo", options: DataOptions) -> tuple[list[str], str]:
    """Return the features that are inputs, and the label, which may lie within one of them."""
    features = info.features
    x, y = (info.supervised_keys or (None, "label"))[:2]
    y = options.label or y
    if not isinstance(y, str) or y not in _columns(tfds, features, list(features.keys())):
        raise InputError(
            f"It has no label {quoted(y)}. " * isinstance(y, str)
            + f"Name one with --label. Its features are {listed(features.keys(), most=20)}."
        )
    if x is None:
        x = "image" if "image" in features else list(features.keys())
    keys = sorted(set(_leaves(x)) - {y})  # A prepared set lists its features in no fixed order.
    if not keys:
        raise InputError(f"{quoted(y)} is its only input. Name another label with --label.")
    return keys, y


def _leaves(keys: Keys) -> list[str]:
    """Flatten `supervised_keys`, which may nest dicts, lists and tuples."""
    if isinstance(keys, str):
        return [keys]
    return [
        key
        for nested in (keys.values() if isinstance(keys, Mapping) else keys)
        for key in _leaves(nested)
    ]


def _columns(tfds: ModuleType, example: Mapping[str, Any], keys: list[str]) -> dict[str, Any]:
    """Return some features, or their values, with each group replaced by its members."""
    columns = {}
    for key in keys:
        value = example[key]
        is_group = isinstance(value, dict | tfds.features.FeaturesDict)
        for name, member in value.items() if is_group else [(key, value)]:
            is_taken = name != key and (name in columns or name in example)
            columns[f"{key}/{name}" if is_taken else name] = member
    return columns


def _read_partition(
    tfds: ModuleType,
    builder: "DatasetBuilder",
    split: str,
    options: DataOptions,
    to: Expected | None,
) -> Data:
    keys, y = _keys(tfds, builder.info, options if to is None else to.options)
    features, options = builder.info.features, replace(options, label=y)
    every, feature = list(features.keys()), features[keys[0]]
    config = tfds.ReadConfig(try_autocache=False, skip_prefetch=True, override_buffer_size=2**20)
    dataset = builder.as_dataset(split=split, shuffle_files=False, read_config=config)
    named = tfds.features.Text | tfds.features.FeaturesDict | tfds.features.ClassLabel
    if len(keys) > 1 or isinstance(feature, named):
        columns = _single_valued(_columns(tfds, features, keys), y)

        def pair(example: Mapping[str, "tf.Tensor"]) -> tuple[dict[str, "tf.Tensor"], "tf.Tensor"]:
            values = _columns(tfds, example, keys).items()
            return {k: v for k, v in values if k in columns}, _columns(tfds, example, every)[y]

        inputs, codes = zip(*dataset.map(pair).batch(4_096).as_numpy_iterator(), strict=True)
        data = _table(pd.concat(map(pd.DataFrame, inputs)), columns, options, to)
        rows, options = data.train, replace(data.options, label=y)
    else:
        dataset = dataset.map(lambda example: (example[keys[0]], _columns(tfds, example, every)[y]))
        if to is None:
            image = isinstance(feature, tfds.features.Image)
            if image and feature.np_dtype != np.uint8:
                images = (x for x, _ in dataset.as_numpy_iterator())
                options = replace(options, pixel_range=fitted_range(images, options))
            to = _form(feature, options, image=image)
            options = to.options
        spooled, codes = _spooled(dataset, feature, to)
        rows = Rows(spooled, None, row_numbers(len(spooled)))
        data = Data("", to.kind, rows)
    names = getattr(_columns(tfds, features, every)[y], "names", None)
    labels = _labels(np.concatenate(codes), names)
    return replace(data, train=replace(rows, labels=labels), options=options)


def _single_valued(columns: Features, label: str) -> Features:
    """Return the features that can be a table's columns. The label is never one."""
    columns = {name: feature for name, feature in columns.items() if name != label}
    if others := [name for name, feature in columns.items() if feature.shape != ()]:
        raise InputError(
            f"Its inputs are several, and {listed(others)} can't be a table's column. "
            "Save what you need as a table, an .npz file or a folder of images."
        )
    return columns


def _table(
    frame: pd.DataFrame, columns: Features, options: DataOptions, to: Expected | None
) -> Data:
    """Read features as a table.

    A `ClassLabel` gives names, unless the model learned its numbers.
    """
    as_codes = set(columns if to is None and is_marked(options) else options.numeric)
    if to is not None:
        as_codes = {name for name, type_ in to.columns.items() if type_ == "number"}
        as_codes.update(to.options.categorical)
    named = [n for n in columns if getattr(columns[n], "names", None) and n not in as_codes]
    for name in named:
        frame[name] = pd.Categorical(_labels(frame[name].to_numpy(), columns[name].names))
    # They are categories already, and a run that lists one as such was trained on its numbers.
    categorical = tuple(name for name in options.categorical if name not in named)
    return tables.read(frame, replace(options, label=None, categorical=categorical), to)


def _form(feature: "FeatureConnector", options: DataOptions, *, image: bool) -> Expected:
    shape = tuple(feature.shape)
    if not image:
        if None in shape:
            raise InputError(
                "Its inputs differ in length. Pad them, and save them as an .npz file."
            )
        return Expected(kind="features", shape=shape or (1,), options=options)
    side = options.default_side
    if options.image_size is None and (None in shape[:2] or max(shape[:2]) > side):
        notice(f"Resizing the images to {side}×{side} pixels; --image-size sets another size.")
        options = replace(options, image_size=side)
    return image_form(shape, options)


def _spooled(
    dataset: "tf.data.Dataset", feature: "FeatureConnector", to: Expected
) -> tuple[SpooledArray, tuple[np.ndarray, ...]]:
    from tfcvae._data.images.pictures import conform

    spool = Spool(to.shape, MODALITIES[to.kind].tensor_dtype)
    is_full = integer_range(to.options.pixel_range) == SIXTEEN_BIT
    shape, codes = tuple(feature.shape), []
    batch = 1 if None in shape else max(1, min(1_024, 2**22 // int(np.prod(shape))))
    for inputs, labels in dataset.batch(batch).prefetch(2).as_numpy_iterator():
        is_unsigned = spool.dtype == np.uint8 and inputs.ndim == 4 and inputs.dtype.kind == "u"
        if is_unsigned and (inputs.itemsize == 1 or is_full):
            eight_bit = (inputs >> 8 * (inputs.itemsize - 1)).astype(np.uint8)
            spool.append(conform(eight_bit, to.shape))
        else:
            inputs = inputs.reshape(len(inputs), *inputs.shape[1:] or (1,))
            spool.append(array_data((inputs, None), None, to.options, to).train.inputs)
        codes.append(labels.copy())
    return SpooledArray(spool), tuple(codes)


def _labels(codes: np.ndarray, names: list[str] | None) -> np.ndarray:
    if codes.ndim != 1:
        raise InputError("It has several labels a row. Name a single one with --label.")
    if not names:
        return canonical_names(codes)
    return canonical_names(np.array([*names, None], dtype=object))[codes]  # A withheld label is -1.
