"""A row's answer is its own: whatever rows come with it, and under whatever index."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import samples
from tfcvae import InputError, explain, load_run

ROWS = 24


def float_images(top):
    """Every third is so dark that by itself it could pass for another scale."""
    pixels = samples.bars(ROWS, seed=1)[0].astype(np.float32)
    pixels[::3] = pixels[::3] > 128
    return pixels * np.float32(top / 255)


def spelled_table():
    """Most dates and decimals could be read in two ways, and a few in only one."""
    frame = samples.applications(ROWS, 1)
    days = np.where(np.arange(ROWS) % 6, np.arange(ROWS) % 12 + 1, 25)
    ratios = [f"{1 + row / 100:.{3 if row % 5 else 2}f}".replace(".", ",") for row in range(ROWS)]
    return frame.assign(opened=[f"{day:02d}/03/2021" for day in days], **{"debt ratio": ratios})


# Each kind's run, its rows, and the options of the CSV file, if the rows go through one.
KINDS = {
    "images": ("image_run", samples.bars(ROWS, seed=1)[0], None),
    "floats to 1": ("image_run", float_images(1), None),
    "floats to 255": ("image_run", float_images(255), None),
    "arrays": ("features_run", samples.blobs(ROWS, seed=1)[0], None),
    "table": ("table_run", samples.applications(ROWS, 1), None),
    "text": ("text_run", samples.messages(ROWS, 1), None),
    "text file": ("text_run", samples.messages(ROWS, 1), {}),
    "file with flags": ("table_run", spelled_table(), {"date_order": "dmy", "decimal": ","}),
    "file without flags": ("table_run", spelled_table(), {}),
}
# These may be refused as ambiguous. What is answered must still agree.
OPEN_TO_DOUBT = ("floats to 1", "floats to 255", "file without flags")


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_gets_the_same_answer_alone_and_in_any_batch(request, tmp_path, kind):
    name, rows, options = KINDS[kind]
    run, seen = request.getfixturevalue(name), {}

    def check(chosen):
        source = rows.iloc[chosen] if isinstance(rows, pd.DataFrame) else rows[chosen]
        if options is not None:
            source.to_csv(source := tmp_path / "rows.csv", sep=";", index=False)
        try:
            answers = run.predict(source, **options or {})
        except InputError:
            if kind in OPEN_TO_DOUBT:
                return
            raise
        probabilities = answers.filter(like="p_").to_numpy()
        for row, *answer in zip(chosen, answers["prediction"], probabilities, strict=True):
            first = seen.setdefault(row, answer)
            assert answer[0] == first[0], f"row {row}"
            np.testing.assert_allclose(answer[1], first[1], atol=1e-5, rtol=0)

    check(list(range(ROWS)))

    @settings(max_examples=8)
    @given(st.lists(st.integers(0, ROWS - 1), min_size=2, max_size=40))
    def in_any_batch(chosen):
        check(chosen)
        check(chosen[-1:])

    in_any_batch()
    assert seen or kind in OPEN_TO_DOUBT


def test_answers_assigned_back_land_on_their_rows(table_run, text_run, unpack):
    frame = samples.applications(ROWS, 1)
    expected = table_run.predict(frame)["confidence"]
    shuffled = frame.sample(frac=1, random_state=0)
    shuffled["confidence"] = table_run.predict(shuffled)["confidence"]
    np.testing.assert_allclose(shuffled.sort_index()["confidence"], expected, atol=1e-5)
    assert table_run.predict(shuffled, skip_rows="1-22").index.equals(shuffled.index[[0, 23]])

    texts = samples.messages(3).set_index(["topic", pd.Index([7, 7, 5])])["text"]
    assert text_run.predict(texts).index.equals(texts.index)
    numbers = pd.DataFrame(samples.blobs(3)[0], index=list("cab"))
    assert load_run(unpack("format-1/embedding")).predict(numbers).index.equals(numbers.index)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_a_run_matches_any_librarys_columns_by_name(table_run, library):
    frame, module = samples.applications(ROWS, 1), pytest.importorskip(library)
    convert = module.from_pandas if library == "polars" else module.table
    backward, expected = convert(frame[frame.columns[::-1]]), table_run.predict(frame)
    pd.testing.assert_frame_equal(table_run.predict(backward), expected)
    assert explain(table_run, backward, index=3, counterfactuals=False).leaf == expected["leaf"][3]
