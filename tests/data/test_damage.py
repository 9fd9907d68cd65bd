"""Whatever the bytes, reading ends in a finite tensor or an InputError."""

import contextlib

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.readers import fuzz, go_through, samples
from tfcvae import InputError
from tfcvae._data import load_data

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


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.parametrize("name", samples())
def test_a_sample_is_sound_before_it_is_damaged(write, name):
    path = write(samples()[name], name)
    go_through(path.parent if "idx" in name else path)


def test_damaged_files():
    outcomes, crashes = fuzz(range(10 * len(samples())))
    assert not crashes
    assert min(outcomes["read"], outcomes["refused"]) > 20


@given(
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=4), mark=st.sampled_from(",;\t")
)
def test_any_cells(folder, rows, mark):
    frame = pd.DataFrame(rows, columns=["a", "b", "y"], dtype=object)
    frame.to_csv(folder / "cells.csv", sep=mark, index=False)
    with contextlib.suppress(InputError):
        go_through(frame, label="y")
    with contextlib.suppress(InputError):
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
