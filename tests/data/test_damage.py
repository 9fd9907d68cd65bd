"""Whatever the bytes, reading ends in a finite tensor or an InputError."""

import contextlib
import gzip
import io
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import sparse

from tfcvae import InputError
from tfcvae._data import fit_schema, load_data, read_for, split

TABLE = 'n,c,d,y\n1.5,"é, x",2024-01-31,a\n-2,b,2024-02-01,b\n,b,,a\n'
FRAME = pd.read_csv(io.StringIO(TABLE))


def saved(save):
    save(stream := io.BytesIO())
    return stream.getvalue()


PNG = saved(lambda stream: Image.linear_gradient("L").resize((8, 8)).save(stream, "PNG"))


def zip_of_images(stream):
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("a/0.png", "b/0.png"):
            archive.writestr(zipfile.ZipInfo(name), PNG)


def tar_of_images(stream):
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name in ("a/0.png", "b/0.png"):
            member = tarfile.TarInfo(name)
            member.size = len(PNG)
            tar.addfile(member, io.BytesIO(PNG))


FILES = {
    "t.csv": TABLE.encode(),
    "t.csv.gz": gzip.compress(TABLE.encode(), mtime=0),
    "t.xlsx": saved(lambda stream: FRAME.to_excel(stream, index=False)),
    "t.parquet": FRAME.to_parquet(),
    "t.npz": saved(lambda stream: np.savez(stream, x=np.eye(3), y=[0, 1, 0])),
    "t.npy": saved(lambda stream: np.save(stream, np.eye(3))),
    "sparse.npz": saved(lambda stream: sparse.save_npz(stream, sparse.eye(3, format="csr"))),
    "t.png": PNG,
    "t.zip": saved(zip_of_images),
    "t.tar.gz": gzip.compress(saved(tar_of_images), mtime=0),
    "train-images-idx3-ubyte": bytes([0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 4, 0, 0, 0, 4, *range(32)]),
}
CELLS = st.sampled_from(
    [
        *(
            "",
            "NA",
            "-",
            "1",
            "1.5",
            "1,5",
            "1,234",
            "1e38",
            "-1e38",
            "1e999",
            "1e-44",
            "007",
            "0012",
        ),
        *("12 kg", "5%", "1e2%", "1:30", "2024-01-31", "01/02/03", "0000-00-00", "0001-01-01"),
        *("3 May 2020", "31 Feb 20", "true", "a b c d e", "Total", "y", "é", '"', "٣", "..."),
    ]
) | st.text(max_size=5)


def go_through(source, **options):
    with contextlib.suppress(InputError):
        data = load_data(source, **options)
        parts = split(data, seed=0, labelled=False)
        schema = fit_schema(parts.train, data.kind, data.options)
        schema.describe()
        tensor = schema.transform(read_for(schema, source).inputs)
        assert tensor.shape == (len(data.train), *schema.shape)
        assert np.isfinite(tensor.data if sparse.issparse(tensor) else tensor).all()
        split(data, seed=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=20)
@given(place=st.floats(0, 1), patch=st.binary(max_size=4), cut=st.booleans())
def test_a_damaged_file(folder, name, place, patch, cut):
    content = FILES[name]
    at = int(place * len(content))
    path = folder / name
    path.write_bytes(content[:at] + patch + (b"" if cut else content[at + len(patch) :]))
    go_through(folder if "idx" in name else path, label="y")


@given(
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=4), mark=st.sampled_from(",;\t")
)
def test_any_cells(folder, rows, mark):
    frame = pd.DataFrame(rows, columns=["a", "b", "y"], dtype=object)
    frame.to_csv(folder / "cells.csv", sep=mark, index=False)
    go_through(frame, label="y")
    go_through(folder / "cells.csv")


@given(
    word=st.text("abcdeéèüßñçœ€’", min_size=1, max_size=8),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    padding=st.sampled_from([0, 1, 3_000]),
)
def test_a_lone_accent_is_decoded_right(folder, word, encoding, padding):
    path = folder / "accent.csv"
    path.write_bytes(("x,y\n" + "1,a\n" * padding + f"2,{word}\n").encode(encoding))
    assert load_data(path, label="y").train.labels[-1] == word
