import subprocess
import sys

import h5py
import keras
import numpy as np
import pytest

import tfcvae
from tests.samples import bars

X, Y = bars()
NOISY = np.where(np.random.default_rng(0).random(300) < 0.3, 0, Y)

IN_A_NEW_PROCESS = """
import numpy as np, tensorflow as tf, keras
x = np.load("x.npy")
served = tf.saved_model.load("serving").signatures["serving_default"](images=x)
layer = keras.layers.TFSMLayer("serving")(x)
import tfcvae
loaded = {"best": keras.saving.load_model("best.keras").predict(x, verbose=0)}
loaded["final"] = tfcvae.load_model("final.keras").predict(x, verbose=0)
np.savez("out.npz", served=served["probabilities"], leaf=served["leaf"], layer=layer, **loaded)
"""


def test_every_saved_form_predicts_as_the_model_that_was_scored(tiny, tmp_path):
    model, seen, calls = tiny(), [], keras.callbacks
    callbacks = [
        calls.ModelCheckpoint(tmp_path / "best.keras", "val_accuracy", save_best_only=True),
        calls.EarlyStopping("val_accuracy", patience=3, restore_best_weights=True),
        calls.TensorBoard(tmp_path / "logs"),
        calls.LambdaCallback(on_epoch_end=lambda *_: seen.append(model(X[200:]).numpy())),
        tfcvae.TreeRefit("cart", every=1, deepen_every=1, max_leaves=9),
    ]
    held = X[200:], NOISY[200:]
    history = model.fit(
        X[:200], NOISY[:200], epochs=30, validation_data=held, callbacks=callbacks, verbose=0
    )
    scores = history.history["val_accuracy"]
    assert [np.mean(p.argmax(axis=1) == held[1]) for p in seen] == pytest.approx(scores)
    assert np.argmax(scores) < len(scores) - 1 < 29
    assert list((tmp_path / "logs" / "validation").glob("events.*"))

    model.save(tmp_path / "final.keras")
    model.export(tmp_path / "serving")
    np.save(tmp_path / "x.npy", held[0])
    subprocess.run([sys.executable, "-c", IN_A_NEW_PROCESS], cwd=tmp_path, check=True)
    results = dict(np.load(tmp_path / "out.npz"))
    assert np.array_equal(results.pop("leaf"), model.leaves(held[0]))
    for probabilities in results.values():
        np.testing.assert_allclose(probabilities, seen[np.argmax(scores)], atol=1e-5)


def test_a_loaded_model_trains_on_as_if_never_saved(tiny, tmp_path):
    encoder = keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(8)])
    model = tiny(encoder=encoder, likelihood="gaussian", compiling={"run_eagerly": True})
    model.fit(X, Y, 150, verbose=0)
    model.save(tmp_path / "m.keras")
    loaded = tfcvae.load_model(tmp_path / "m.keras")
    for each in (model, loaded):
        each.fit(X, Y, 150, verbose=0)
    assert all(map(np.array_equal, model.get_weights(), loaded.get_weights()))
    assert int(loaded.epochs_done.numpy()) == 2


def test_averaged_weights_are_the_ones_scored():
    model = tfcvae.CVAE(3, latent_dim=4, width=8, seed=0)
    model.compile(keras.optimizers.Adam(0.02, use_ema=True, ema_momentum=0.8), run_eagerly=True)
    history = model.fit(X, Y, 100, validation_data=(X, Y), verbose=0).history
    assert model.evaluate(X, Y, verbose=0)[0] == pytest.approx(history["val_loss"][-1])


def test_damaged_and_newer_files_are_refused(fitted, tmp_path):
    fitted.save(tmp_path / "m.keras")
    (tmp_path / "cut.keras").write_bytes((tmp_path / "m.keras").read_bytes()[:5000])
    with pytest.raises(tfcvae.InputError, match=r"not a whole \.keras file"):
        tfcvae.load_model(tmp_path / "cut.keras")
    fitted.save_weights(tmp_path / "m.weights.h5")
    with h5py.File(tmp_path / "m.weights.h5", "r+") as file:
        file["vars/format_version"][()] = 99
    with pytest.raises(ValueError, match="Upgrade tfcvae"):
        tfcvae.load_model(tmp_path / "m.keras").load_weights(tmp_path / "m.weights.h5")
