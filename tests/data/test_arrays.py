import gzip

import numpy as np
import pytest
from scipy import sparse

from tfcvae import InputError
from tfcvae._data import load_data, read_for

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 8, 8), np.uint8)
LABELS = np.array([0, 1, 2, 0, 1, 2], np.uint8)


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


@pytest.fixture
def npz(tmp_path):
    def save(**arrays):
        np.savez(tmp_path / "data.npz", **arrays)
        return tmp_path / "data.npz"

    return save


def test_digits():
    data = load_data("digits")
    assert (data.kind, data.train.inputs.shape) == ("images", (1797, 8, 8, 1))
    assert (data.train.inputs.dtype, data.train.inputs.max()) == (np.uint8, 255)


def test_idx_and_npz_give_the_same_data(write, tmp_path, npz, schema_of):
    write(gzip.compress(idx(IMAGES)), "set/train-images-idx3-ubyte.gz")
    write(idx(LABELS), "set/train-labels.idx1-ubyte")
    write(idx(IMAGES[:2]), "set/t10k-images-idx3-ubyte")
    write(idx(LABELS[:2]), "set/t10k-labels-idx1-ubyte")
    data = load_data(tmp_path / "set")
    np.testing.assert_array_equal(data.train.inputs[..., 0], IMAGES)
    same = npz(x_train=IMAGES, y_train=LABELS, x_test=IMAGES[:2], y_test=LABELS[:2])
    assert load_data(same).fingerprint() == data.fingerprint()
    for source in (same, tmp_path / "set"):
        assert list(read_for(schema_of(data), source).labels) == ["0", "1"]
    assert load_data(npz(x=IMAGES, y=LABELS)).fingerprint() != data.fingerprint()

    write(idx(IMAGES)[:-1], "set/t10k-images-idx3-ubyte")
    with pytest.raises(InputError, match=r"t10k-images.*384 bytes, but 383.*truncated"):
        load_data(tmp_path / "set")


@pytest.mark.parametrize(
    "form",
    [IMAGES / 255, IMAGES.astype(np.float32), IMAGES.astype(int)[..., None], IMAGES[:, None]],
)
def test_any_form_of_pixels_gives_the_same_images(form, schema_of):
    for rows in (load_data(form).train, read_for(schema_of(load_data(IMAGES)), form)):
        assert rows.inputs.dtype == np.uint8
        np.testing.assert_array_equal(rows.inputs, IMAGES[..., None])


def test_arrays_are_fitted_to_the_model_or_refused(schema_of):
    schema = schema_of(load_data(IMAGES))
    assert (
        read_for(schema, np.full((2, 16, 20, 3), 7, np.uint8)).inputs.tolist()
        == [[[[7]] * 8] * 8] * 2
    )
    np.testing.assert_array_equal(read_for(schema, IMAGES[0]).inputs[0, ..., 0], IMAGES[0])
    with pytest.raises(InputError, match=r"Row 0: its pixels run from -0\.9"):
        read_for(schema, IMAGES / 128 - 1)
    assert load_data(IMAGES / 128 - 1).kind == "features"
    with pytest.raises(InputError, match=r"shape \(3,\), but the training rows have \(2,\)"):
        read_for(schema_of(load_data(np.ones((2, 2)))), np.ones((2, 3)))


@pytest.mark.parametrize(
    ("y", "names"),
    [
        ([1.0, -1.0], ["1", None]),
        ([[1], [0]], ["1", "0"]),
        ([[0, 1, 0], [0, 0, 0]], ["1", None]),
        (["cat", "-1"], ["cat", "-1"]),
        ([b"cat", b"dog"], ["cat", "dog"]),
    ],
)
def test_npz_labels(npz, y, names):
    assert list(load_data(npz(x=np.ones((2, 3)), y=y)).train.labels) == names


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"y": [0, -2]}, r"y\[1\] is -2"),
        ({"y": [0, 0.5]}, r"y\[1\] is 0.5"),
        ({"y": [0, 1, 0]}, "2 rows but 3 labels"),
        ({"y": [[1, 1], [0, 1]]}, "one label a row"),
        ({"x": [[1, 2], [3, np.nan]]}, "Row 1 of the inputs holds nan"),
        ({"x": [[1e300, 2], [3, 4]]}, "Row 0"),
        ({"x": [1, 2]}, r"shape \(2,\)"),
        ({"x": [["a"], ["b"]]}, "not real numbers"),
        ({"x": np.array([[{}], [{}]])}, "can't be read"),
    ],
)
def test_a_bad_npz_is_refused(npz, arrays, message):
    with pytest.raises(InputError, match=rf"data\.npz: .*{message}"):
        load_data(npz(**{"x": np.ones((2, 2)), "y": [0, 1], **arrays}))


def test_a_sparse_file_stays_sparse(tmp_path):
    matrix = sparse.random(20, 9, 0.3, format="csc", random_state=0)
    sparse.save_npz(tmp_path / "m.npz", matrix)
    data = load_data(tmp_path / "m.npz")
    assert data.train.take([3, 1]).inputs.format == "csr"
    assert data.fingerprint() == load_data(matrix).fingerprint()


def test_a_mistyped_path_names_the_nearest(npz):
    with pytest.raises(InputError, match=r"Did you mean 'data\.npz'"):
        load_data(npz(x=IMAGES).with_name("dta.npz"))
