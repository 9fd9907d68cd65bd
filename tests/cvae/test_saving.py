import subprocess
import sys
from dataclasses import replace

import h5py
import keras
import numpy as np
import pytest

import tfcvae
from tests.samples import bars
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._fitting.preparation import prepare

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


def add_variables(monkeypatch):
    """As a later release would, among the older ones."""
    build = BaseCVAE.build

    def with_more(self, input_shape):
        self.add_state("extra", np.full(2, 7, np.float32), since=2)
        self.add_state("learned", np.full(5, 3, np.float32), trainable=True, since=2)
        build(self, input_shape)

    monkeypatch.setattr(BaseCVAE, "build", with_more)


@pytest.mark.filterwarnings("ignore:Skipping variable loading for optimizer")
def test_a_file_opens_after_the_model_gains_variables(fitted, tmp_path, monkeypatch):
    fitted.save(tmp_path / "old.keras")
    add_variables(monkeypatch)
    model = tfcvae.load_model(tmp_path / "old.keras")
    assert np.array_equal(model(X), fitted(X))
    assert model.extra.numpy().tolist() == [7, 7]
    model.extra.assign([1, 2])
    model.save(tmp_path / "new.keras")
    assert tfcvae.load_model(tmp_path / "new.keras").extra.numpy().tolist() == [1, 2]

    for name in ("extra", "class_means"):
        model.save_weights(path := tmp_path / f"{name}.weights.h5")
        with h5py.File(path, "r+") as file:
            del file[f"vars/{name}"]
        with pytest.raises(ValueError, match=f"damaged: it has no '{name}'"):
            model.load_weights(path)


def test_a_checkpoint_resumes_after_the_model_gains_variables(monkeypatch):
    data = tfcvae.load_data(X[:90])
    data = replace(data, train=replace(data.train, labels=Y[:90].astype(str).astype(object)))
    job, snapshots = prepare(data, {"width": 8, "epochs": 2, "averaging": True}), []
    whole = job.training().run(on_epoch=lambda training: snapshots.append(training.snapshot()))
    old = {key: value for key, value in snapshots[0].items() if key != "format_version"}
    add_variables(monkeypatch)
    (training := job.training()).restore(old)
    resumed = training.run().model
    np.testing.assert_allclose(resumed(X), whole.model(X), atol=1e-6)
    assert resumed.extra.numpy().tolist() == [7, 7]

    training.model.extra.assign([1, 2])
    (again := job.training()).restore(training.snapshot())
    assert again.model.extra.numpy().tolist() == [1, 2]
    del old["variable_3"]
    with pytest.raises(tfcvae.InputError, match="damaged: it has no 'variable_3'"):
        again.restore(old)
