import numpy as np
import pandas as pd
import pytest

from tests.amounts import made_up
from tfcvae import InputError, load_data
from tfcvae._data import partitioned
from tfcvae._fitting.preparation import prepare

RANDOM = np.random.default_rng(0)


def read(tmp_path, frame, sep=",", **options):
    """Read a table as `train` does."""
    frame.to_csv(tmp_path / "rows.csv", index=False, sep=sep)
    return load_data(tmp_path / "rows.csv", label="y", target="either", **options)


def with_label(labels):
    return pd.DataFrame(
        {"x": np.random.default_rng(1).normal(size=len(labels)).round(2), "y": labels}
    )


@pytest.mark.parametrize(
    ("labels", "is_amount"),
    [
        (RANDOM.normal(size=300).round(2), True),
        (RANDOM.integers(1000, 99999, 300), True),
        (RANDOM.geometric(0.1, 20_000), True),
        (RANDOM.poisson(40, 20_000), True),
        (50 * RANDOM.integers(10, 90, 5000), True),
        (RANDOM.integers(0, 1500, 20_000), True),
        (RANDOM.poisson(1, 300), False),
        (RANDOM.integers(0, 100, 5000), False),
        (RANDOM.permutation(60)[RANDOM.geometric(0.08, 20_000).clip(max=59)], False),
    ],
)
def test_measurements_and_counts_are_amounts_and_codes_are_classes(tmp_path, labels, is_amount):
    assert read(tmp_path, with_label(labels)).options.is_amount == is_amount


def test_a_few_whole_numbers_stay_classes_with_a_notice(tmp_path, caplog):
    frame = with_label(np.arange(300) % 5)
    assert len(prepare(read(tmp_path, frame), {}).schema.classes) == 5
    assert "--loss poisson" in caplog.text
    assert read(tmp_path, frame.assign(e=1), exposure="e").train.labels.dtype == float


@pytest.mark.parametrize(
    ("spell", "sep"),
    [
        ("${:,.2f}".format, ","),
        (lambda y: f"{y:,.2f} €".translate(str.maketrans(",.", ".,")), ";"),
    ],
)
def test_an_amount_is_read_as_the_file_spells_it(tmp_path, spell, sep):
    amounts = np.r_[1000.0, RANDOM.uniform(500, 9000, 99).round(2)]
    frame = pd.DataFrame({"x": np.arange(100) % 7, "y": [*map(spell, amounts)]})
    np.testing.assert_allclose(read(tmp_path, frame, sep).train.labels, amounts)


@pytest.mark.parametrize(
    ("column", "cell", "options", "said"),
    [
        ("y", -1, {"loss": "poisson"}, "'y' has '-1' in line 7, but the Poisson loss takes no"),
        ("y", 0, {"loss": "gamma"}, "'y' has '0' in line 7, but the Gamma loss takes only"),
        ("y", -1, {"loss": "tweedie"}, "in line 7, but the Tweedie loss"),
        ("y", -1, {"exposure": "e"}, "in line 7, but the Poisson loss"),
        ("y", "lots", {"loss": "squared"}, "'lots' in line 7, which is not a finite number"),
        ("e", -0.5, {"exposure": "e"}, "'e' has '-0.5' in line 7. An exposure"),
        ("e", None, {"exposure": "e"}, "'e' is empty in line 7"),
        ("e", 0, {"exposure": "e"}, "'e' has '0' in line 7, though its label isn't 0"),
    ],
)
def test_a_value_that_cannot_be_taken_is_refused_with_its_line(
    tmp_path, column, cell, options, said
):
    frame = with_label(1 + np.arange(40) % 4).assign(e=2).astype(object)
    frame.loc[5, column] = cell
    with pytest.raises(InputError, match=said):
        read(tmp_path, frame, **options)


def test_rows_with_no_amount_or_no_exposure_are_left_out(tmp_path, caplog):
    frame = made_up.table("poisson", 100).astype({"y": float})
    frame.loc[:2, "y"], frame.loc[3, ["y", "years"]] = np.nan, 0
    parts = partitioned(read(tmp_path, frame, exposure="years"), seed=0)
    assert sum(map(len, vars(parts).values())) == 96
    assert "3 rows with no amount" in caplog.text and "1 row with an exposure of 0" in caplog.text


def test_text_and_images_with_an_amount_are_refused(tmp_path):
    words = RANDOM.choice(["red", "green", "house", "with", "a", "garden", "view"], (200, 9))
    frame = pd.DataFrame({"notes": [*map(" ".join, words)], "y": RANDOM.normal(size=200)})
    with pytest.raises(InputError, match=r"measurements.*can't be predicted from text"):
        prepare(read(tmp_path, frame), {})
    with pytest.raises(InputError, match=r"from text, which 'notes' holds.*--drop"):
        read(tmp_path, frame.assign(x=np.arange(200) % 7), loss="squared", text="notes")
    np.savez(tmp_path / "i.npz", x=RANDOM.integers(0, 255, (200, 8, 8), np.uint8), y=frame["y"])
    with pytest.raises(InputError, match="can't be predicted from images"):
        load_data(tmp_path / "i.npz", target="either")


def test_an_npz_gives_amounts_weights_and_exposures(tmp_path):
    x, y, e = RANDOM.normal(size=(50, 3)), RANDOM.gamma(2, 1, 50), RANDOM.uniform(1, 2, 50)
    np.savez(tmp_path / "a.npz", x=x, y=y, e=e, w=2 * e)
    rows = load_data(tmp_path / "a.npz", target="either", exposure="e", weight="w").train
    np.testing.assert_array_equal([rows.labels, rows.exposure, rows.weights], [y, e, 2 * e])
    with pytest.raises(InputError, match="no array 'years' for each row's exposure"):
        load_data(tmp_path / "a.npz", exposure="years")
