from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.cvae.test_serving import needs_linux, serve
from tests.samples import bars
from tfcvae import InputError
from tfcvae._export.tensorflow.staging import staged


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@needs_linux
def test_grouped_convolutions_are_served_without_xla(tiny, tmp_path):
    layers, (x, y) = keras.layers, bars(60)
    encoder = keras.Sequential(
        [
            layers.Conv2D(4, 3),
            layers.Conv2D(8, 3, groups=2, activation="relu"),
            layers.Conv2D(8, 3, groups=8, strides=2, padding="same", use_bias=False),
            layers.BatchNormalization(),
            layers.Reshape((4, 8)),
            layers.Conv1D(8, 2, groups=4, dilation_rate=2),
        ],
    )
    encoder.trainable = False
    model = tiny(encoder=encoder, compiling={"run_eagerly": True})
    model.fit(x, y, 60, verbose=0)
    model.export(tmp_path / "serving" / "1")
    requests = ("serving_default", {"images": x}), ("encode", {"images": x})
    answer, codes = serve(SimpleNamespace(folder=tmp_path), tmp_path, *requests)
    np.testing.assert_allclose(codes["mean"], model.encode(x)[0], atol=1e-5)
    assert answer["leaf"].tolist() == model.leaves(x).tolist()


def test_an_export_replaces_a_model_whole_and_keeps_other_files(fitted, tmp_path, monkeypatch):
    (tmp_path / "variables").mkdir()
    for name in ("saved_model.pb", "fingerprint.pb", "variables/variables.index", "notes.txt"):
        (tmp_path / name).write_text("old")
    before = contents(tmp_path)

    def fill_the_disk(trackable, folder, **_):
        Path(folder, "saved_model.pb").write_text("half")
        raise tf.errors.ResourceExhaustedError(None, None, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(tf.saved_model, "save", fill_the_disk)
        with pytest.raises(OSError, match="No space left"):
            fitted.export(tmp_path)
    assert contents(tmp_path) == before

    fitted.export(tmp_path)
    assert [name for name, now in contents(tmp_path).items() if now == b"old"] == ["notes.txt"]
    x = bars(9)[0]
    served = tf.saved_model.load(str(tmp_path)).signatures["serving_default"](images=x)
    assert served["leaf"].numpy().tolist() == fitted.leaves(x).tolist()


def test_a_new_folder_appears_whole_or_not_at_all(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "1") as new:
        (new / "graph").write_text("half")
        assert not (tmp_path / "1").exists()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    (tmp_path / "1").write_text("mine")
    with pytest.raises(InputError, match="is a file"), staged(tmp_path / "1"):
        pass
    assert contents(tmp_path) == {"1": b"mine"}


@pytest.mark.parametrize("failing", range(4))
def test_a_swap_never_shows_a_mixed_model_and_is_undone_if_it_fails(tmp_path, monkeypatch, failing):
    names, rename, calls = ("graph", "weights"), Path.rename, iter(range(99))
    for name in names:
        (tmp_path / name).write_text("old")

    def watched(source, target):
        if next(calls) == failing:
            raise OSError("refused")
        rename(source, target)
        if (tmp_path / "graph").exists():
            assert (tmp_path / "graph").read_text() == (tmp_path / "weights").read_text()

    monkeypatch.setattr(Path, "rename", watched)
    with pytest.raises(OSError, match="refused"), staged(tmp_path, markers=["graph"]) as new:
        for name in names:
            (new / name).write_text("new")
    assert contents(tmp_path) == dict.fromkeys(names, b"old")
