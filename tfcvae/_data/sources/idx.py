"""Read a folder of IDX files, plain or gzipped, named as MNIST's are."""

import gzip
import math
import re
from pathlib import Path

import numpy as np

from tfcvae._data.damage import naming, reading
from tfcvae._data.limits import check_size
from tfcvae._data.names import canonical_names, listed
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Data, Expected
from tfcvae._data.sources.arrays import Pair, array_data
from tfcvae._errors import InputError

_NAME = re.compile(r"(?!\.).*?(train|t10k|test)[-_.](images|labels)[-_.]idx\d.*", re.IGNORECASE)
_DTYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def claims(source: object) -> bool:
    return isinstance(source, Path) and source.is_dir() and bool(_files(source))


def read(source: Path, options: DataOptions, to: Expected | None) -> Data:
    files = _files(source)
    if to is not None and (to.partition, "images") in files:
        return array_data(_pair(files, to.partition), None, options, to)
    has_test = to is None and any(partition == "test" for partition, _ in files)
    train = _pair(files, "train")
    return array_data(train, _pair(files, "test") if has_test else None, options, to)


def _files(folder: Path) -> dict[tuple[str, str], list[Path]]:
    files: dict[tuple[str, str], list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if (match := _NAME.fullmatch(path.name)) and path.is_file():
            partition = "train" if match[1].lower() == "train" else "test"
            files.setdefault((partition, match[2].lower()), []).append(path)
    return files


def _pair(files: dict[tuple[str, str], list[Path]], partition: str) -> Pair:
    if (partition, "images") not in files:
        stem = "train" if partition == "train" else "t10k"
        raise InputError(f"The {partition} images are missing. Add {stem}-images-idx3-ubyte.gz.")
    images = _array(files[partition, "images"])
    if (partition, "labels") not in files:
        return images, None
    return images, canonical_names(_array(files[partition, "labels"]).ravel())


def _array(paths: list[Path]) -> np.ndarray:
    # A file often lies beside its own gzipped copy.
    if len({path.name.removesuffix(".gz").replace(".", "-") for path in paths}) > 1:
        names = listed(path.name for path in paths)
        raise InputError(f"It holds several sets: {names}. Keep one set in a folder.")
    with naming(paths[0].name), reading("an IDX file"), paths[0].open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        magic = stream.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _DTYPES:
            raise ValueError("it has no IDX header")
        shape = np.frombuffer(stream.read(4 * magic[3]), ">u4", magic[3]).tolist()
        dtype = np.dtype(_DTYPES[magic[2]])
        size = math.prod(shape) * dtype.itemsize
        check_size(size, f"Its array of shape {tuple(shape)}")
        content = stream.read(size + 1)
        if len(content) != size:
            raise ValueError(f"its header promises {size:,} bytes, but {len(content):,} follow")
        return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="))
