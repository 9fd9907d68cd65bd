"""Damage small files of every format at random. Each must give finite inputs or an InputError."""

import argparse
import bz2
import gzip
import io
import logging
import lzma
import re
import tarfile
import tempfile
import traceback
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import xlwt
from PIL import Image
from scipy import sparse

from benchmarks.record import save, sized
from tfcvae import InputError
from tfcvae._data import fit_schema, load_data, partitioned, read_for

CASES = sized(2_000, 100)
TOKENS = (
    *(b"", b"0", b"-1", b"1e999", b"99999999999999999999", b"1,234", b"5%", b"12 kg", b"1:30"),
    *(b"2024-02-31", b"01/02/03", b"null", b"true", b"[1]", b"{}", b"Total", b"y", b"\xe9", b"\0"),
    *(b'"', b"'", b",", b";", b"\t", b"\n", b"\r", b"---", b"\\ud800", b"\xff\xff\xff\x7f"),
)
OPTIONS = (
    *[{"label": "y"}] * 6,
    *({}, {"header_row": 0}, {"header_row": 2}, {"label": "y", "skip_rows": "2,4-5"}),
    *({"quote": "'"}, {"quote": "none"}, {"label": "y", "numeric": "n", "text": "c"}),
)


def written(write: Callable[[io.BytesIO], object]) -> bytes:
    write(stream := io.BytesIO())
    return stream.getvalue()


def zipped(members: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def unzipped(content: bytes) -> dict[str, bytes]:
    """Less the time of writing, so that a seed always gives the same bytes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return {
        name: re.sub(rb"20[\d-]{8}T[\d:]{8}Z", b"2024-01-01T00:00:00Z", member)
        for name, member in members.items()
    }


def tarred(members: Mapping[str, bytes]) -> bytes:
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def xls(frame: pd.DataFrame) -> bytes:
    book = xlwt.Workbook()
    sheet = book.add_sheet("Rows")
    for i, row in enumerate(
        [list(frame), *frame.astype({"d": str, "n": object}).fillna("").to_numpy()]
    ):
        for j, value in enumerate(row):
            sheet.write(i, j, value)
    return written(book.save)


@cache
def samples() -> dict[str, bytes]:
    """Sound files, by name."""
    numbers, dates = [1.5, -2, None, 40, 5, 6.25], pd.date_range("2024-01-29", periods=6)
    frame = pd.DataFrame({"n": numbers, "c": ["é, x", "b"] * 3, "d": dates, "y": list("aaabbb")})
    csv = frame.to_csv(index=False, lineterminator="\n").encode()
    picture = Image.linear_gradient("L").resize((8, 8))
    images = {
        f"t.{form}": written(lambda stream, form=form: picture.save(stream, form))
        for form in ("png", "jpeg", "tiff", "gif", "bmp", "webp")
    }
    album = {"a/0.png": images["t.png"], "b/0.jpg": images["t.jpeg"]}
    matrix = sparse.eye(3, format="csr")
    archives = {
        "t.xlsx": written(lambda stream: frame.to_excel(stream, index=False)),
        "t.npz": written(lambda stream: np.savez(stream, x=np.eye(3), y=[0, 1, 0])),
        "sparse.npz": written(lambda stream: sparse.save_npz(stream, matrix)),
    }
    return {
        "t.csv": csv,
        "semicolons.csv": frame.to_csv(sep=";", decimal=",").encode("cp1252"),
        "t.tsv": frame.to_csv(sep="\t", index=False).encode("utf-16"),
        "t.csv.gz": gzip.compress(csv, mtime=0),
        "t.csv.bz2": bz2.compress(csv),
        "t.csv.xz": lzma.compress(csv),
        "t.csv.zip": zipped({"t.csv": csv}),
        "t.jsonl": frame.to_json(orient="records", lines=True, date_format="iso").encode(),
        "t.xls": xls(frame),
        "t.parquet": frame.to_parquet(compression=None),
        "t.npy": written(lambda stream: np.save(stream, np.eye(3))),
        "train-images-idx3-ubyte": np.array([2051, 2, 4, 4], ">u4").tobytes() + bytes(range(32)),
        "t.zip": zipped(album),
        "t.tar": tarred(album),
        "t.tar.gz": gzip.compress(tarred(album), mtime=0),
        **{name: zipped(unzipped(content)) for name, content in archives.items()},
        **images,
    }


def damaged(content: bytes, random: Random) -> bytes:
    # Mostly inside a zip or a gzip, whose checksum would otherwise catch everything.
    if content.startswith(b"PK") and random.random() < 0.8:
        members = unzipped(content)
        name = random.choice([n for n in members if not re.search("theme|docProps", n)])
        return zipped({**members, name: damaged(members[name], random)})
    if content.startswith(b"\x1f\x8b") and random.random() < 0.5:
        return gzip.compress(damaged(gzip.decompress(content), random), mtime=0)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(content.rstrip(b"\0")) + 1)
        word = random.choice([m.span() for m in re.finditer(rb"[\w.-]+", content)] or [(0, 0)])
        token, stretch = random.choice(TOKENS), random.randint(1, 40)
        start, end, patch = random.choice(
            [
                *[(at, at + 1, random.randbytes(1))] * 3,
                *[(*word, token)] * 3,
                (at, at + len(token), token),
                (at, at, token),
                (at, at, content[at : at + stretch]),
                (at, at + stretch, b""),
                (at, len(content), b""),
            ]
        )
        content = content[:start] + patch + content[end:]
    return content


def go_through(source: object, **options: object) -> None:
    """Read a source as training and prediction do."""
    data = load_data(source, **options)
    schema = fit_schema(partitioned(data, seed=0, labelled=False).train, data.kind, data.options)
    schema.describe()
    tensor = schema.transform(read_for(schema, source, options=data.options).inputs)
    assert tensor.shape == (len(data.train), *schema.shape)
    assert np.isfinite(tensor.data if sparse.issparse(tensor) else tensor).all()
    if data.train.labels is not None:
        partitioned(data, seed=0)


def fuzz(seeds: Iterable[int]) -> tuple[Counter[str], dict[int, str]]:
    """How many cases were read and refused, and the traceback of each other one, by its seed."""
    outcomes, crashes = Counter[str](), {}
    for seed in seeds:
        random, name = Random(seed), list(samples())[seed % len(samples())]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            path.write_bytes(damaged(samples()[name], random))
            is_table = re.search(r"\.(csv|tsv|jsonl|xls|parquet)", name)
            options = random.choice(OPTIONS) if is_table else {}
            try:
                go_through(folder if "idx" in name else path, **options)
                outcomes["read"] += 1
            except InputError:
                outcomes["refused"] += 1
            except Exception:
                crashes[seed] = f"{name} {options}\n{traceback.format_exc()}"
    return outcomes, crashes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    first = parser.parse_args().first_seed
    logging.disable()
    totals = Counter(crashed=0)
    for start in range(first, first + CASES, 100):
        outcomes, crashes = fuzz(range(start, start + 100))
        totals.update(outcomes, crashed=len(crashes))
        for seed, crash in crashes.items():
            print(f"Seed {seed}: {crash}")
        print(dict(totals), flush=True)
    save("readers", f"seeds from {first}", {"cases": CASES, "files": len(samples()), **totals})
    raise SystemExit(bool(totals["crashed"]))


if __name__ == "__main__":
    main()
