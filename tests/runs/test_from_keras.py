"""Runs and pages from a `CVAE` that was fitted in Keras, and runs around a user's encoder."""

import json
import pickle
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from sklearn.base import clone

import tfcvae
from tests.cvae.test_serving import serve
from tests.photo_folders import write_photos
from tests.samples import bars, blobs
from tfcvae import InputError
from tfcvae._cli.main import main

SIZE = (16, 20)
COMMANDS = """
import json, sys
from tfcvae._cli.main import main
for command in json.loads(sys.argv[1]):
    assert not main(command), command
"""


@keras.saving.register_keras_serializable(package="tests")
class Erf(keras.Layer):
    """LiteRT has no error function."""

    def call(self, x):
        return keras.ops.erf(x / 100)


class Unregistered(keras.Layer):
    def call(self, x):
        return x


def fitted(data, *stack, classes=3, rate=0.001, **options):
    keras.utils.set_random_seed(0)
    encoder = keras.Sequential([*stack, layers.Flatten(), layers.Dense(12, "relu")])
    model = tfcvae.CVAE(classes, encoder=encoder, latent_dim=6, width=16, **options)
    model.compile(keras.optimizers.Adam(rate), run_eagerly=True)
    model.fit(*data, epochs=2, verbose=0)
    return model


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keras")
    write_photos(folder / "train", 40)
    write_photos(folder / "test", 24, seed=1)
    return folder


@pytest.fixture(scope="module")
def photos(home):
    """The model, its test data and its run."""
    train, test = (
        keras.utils.image_dataset_from_directory(
            home / name, image_size=SIZE, batch_size=4, shuffle=name == "train", verbose=False
        )
        for name in ("train", "test")
    )
    model = fitted(
        [train], layers.Rescaling(1 / 255), layers.Conv2D(4, 3, 2), classes=2, rate=0.004
    )
    return model, test, tfcvae.save_run(model, home / "run", train=train, test=test)


def test_the_run_reads_files_as_keras_did_and_gives_the_models_answers(photos, home):
    model, test, run = photos
    x, expected = np.concatenate([x for x, _ in test]), model.predict(test, verbose=0)
    assert np.abs(run.read(home / "test").inputs - x).max() <= 0.501
    for source in (home / "test", x):
        answers = run.predict(source)
        assert answers["prediction"].tolist() == [model.class_names[i] for i in expected.argmax(1)]
        np.testing.assert_allclose(answers[["p_cherry", "p_lime"]], expected, atol=0.01)
    error = np.mean(expected.argmax(1) != np.concatenate([y for _, y in test]))
    assert run.record["scores"]["examples"] == 24
    assert run.record["scores"]["error"] == pytest.approx(error) and error < 0.1
    assert {"report.html", "predictor.npz", "serving"} <= set(run.record["files"])
    assert len(run.history) == 2 and "batch_size" not in run.record["settings"]


def test_the_cxx_loader_gives_the_same_classes_by_name(photos, home, tmp_path):
    model, test, run = photos
    files = np.array([path.read_bytes() for path in sorted(home.glob("test/*/*.png"))], object)
    pixels = {"images": run.read(home / "test").inputs}
    requests = ("serving_bytes", {"image_bytes": files}), ("serving_default", pixels)
    of_files, of_pixels = serve(run, tmp_path, *requests)
    expected = [model.class_names[i] for i in model.predict(test, verbose=0).argmax(axis=1)]
    assert of_files["prediction"].tolist() == of_pixels["prediction"].tolist() == expected
    np.testing.assert_allclose(of_files["probabilities"], of_pixels["probabilities"], atol=1e-4)


def test_the_commands_take_the_run_in_a_new_process(photos, home):
    data = ["--data", "test"]
    commands = [
        ["explain", "run", *data, "--index", "0"],
        ["report", "run", *data, "--out", "page.html"],
        ["edit", "run", *data, "--threshold", "0.3", "--out", "cut", "--no-serving"],
        ["drift", "run", *data],
    ]
    command = [sys.executable, "-c", COMMANDS, json.dumps(commands)]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    assert "cherry" in done.stdout and "lime" in (home / "page.html").read_text()
    assert tfcvae.load_run(home / "cut").tree.cutoff.probability == 0.3


def test_a_bare_model_gets_a_page_and_its_results_draw_themselves(photos, tmp_path):
    model, test, _ = photos
    page = tfcvae.write_report(model, tmp_path / "page.html", data=test).read_text()
    assert "cherry" in page and "24 given rows" in page
    explained = tfcvae.explain(model, test, counterfactuals=False, background=test)
    assert "<image" in explained[0]._repr_svg_() and "and 16 more" in explained._repr_html_()
    strip = tfcvae.traverse(model, background=test)._repr_svg_()
    assert "cherry" in strip and "lime" in strip and strip.count("<image") >= 2
    assert pickle.loads(pickle.dumps(explained[0])).prediction == explained[0].prediction


def test_an_encoder_that_litert_lacks_an_op_for_answers_through_keras(tmp_path, caplog):
    x, y = blobs()
    model = fitted((x, y, 150), Erf(), class_names=["c", "b", "a"])
    run = tfcvae.save_run(model, tmp_path / "run", train=(x, y), serving=False)
    assert "will answer through Keras" in caplog.text and "could not be written" not in caplog.text
    expected = np.array(["c", "b", "a"])[model.predict_on_batch(x).argmax(axis=1)]
    assert tfcvae.load_run(run.folder).predict(x)["prediction"].tolist() == expected.tolist()
    assert "standard deviations" in tfcvae.traverse(run)._repr_svg_()
    assert (
        main(["export", str(run.folder), "--format", "litert", "--to", f"{tmp_path}/a.tflite"]) == 2
    )


def test_grey_floats_without_a_channel_make_a_run_of_images(tmp_path, caplog):
    x, y = bars(60)
    x, y = x[..., 0] / 255, np.where(np.arange(60) < 3, 2, y % 2)
    x[:3] = x[3]  # Nothing marks the third class.
    model = fitted((x, y, 60), keras.Input((8, 8)))
    model.totals.weighing.bias_shift.assign([0, 0, -99])
    model.ddt.set_tree(model.tree.counted(model.encode(x)[0], y, np.ones(60)))
    run = tfcvae.save_run(model, tmp_path / "run", train=(x, y), serving=False)
    expected = model.predict_on_batch(x).argmax(axis=1)
    assert run.predict(x)["prediction"].astype(int).tolist() == expected.tolist()
    assert "starved_leaf" in [each["code"] for each in run.record["warnings"]]


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (Unregistered, "Unregistered, which isn't registered"),
        (lambda: layers.Lambda(lambda x: x), "lambda"),
    ],
)
def test_what_safe_mode_cannot_load_is_refused_with_the_remedy(tmp_path, layer, message):
    x, y = blobs(30)
    model, remedy = fitted((x, y), layer()), rf"{message}.*register_keras_serializable"
    with pytest.raises(InputError, match=remedy):
        tfcvae.save_run(model, tmp_path / "run", train=(x, y))
    assert not (tmp_path / "run").exists()
    model.save(tmp_path / "model.keras")
    with pytest.raises(InputError, match=remedy):
        tfcvae.load_model(tmp_path / "model.keras")


def test_bad_arguments_are_refused_before_anything_is_written(photos, tmp_path):
    model, test, _ = photos
    x = np.concatenate([x for x, _ in test])
    for given, options, message in (
        (tfcvae.CVAE(2), {"train": test}, "no tree yet"),
        (model.encoder, {"train": test}, "Give a fitted CVAE"),
        (model, {"train": test.repeat()}, "In `train`: Give rows that end"),
        (model, {"train": "photos"}, "tf.data.Dataset"),
        (model, {"train": x}, "`train` has no labels"),
        (model, {"train": test, "test": x}, "no labels to score"),
        (model, {"train": test, "test": test.map(lambda x, y: (x / 255, y))}, "Multiply them"),
        (model, {"train": (x[:5], tf.zeros(5))}, "lacks some of the classes"),
    ):
        with pytest.raises(InputError, match=message):
            tfcvae.save_run(given, tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def small_encoder(*shape):
    keras.utils.set_random_seed(0)
    first = [keras.Input(shape), layers.Rescaling(1 / 255), layers.Conv2D(4, 3, 2)]
    return keras.Sequential([*first, layers.Flatten(), layers.Dense(12, "relu")])


def test_train_takes_an_encoder_from_a_file_and_reads_images_at_its_size(tmp_path, capsys):
    small_encoder(12, 10, 3).save(file := tmp_path / "my_encoder.keras")
    data = write_photos(tmp_path / "data", 40)
    flags = ["--data", data, "--encoder", file, "--epochs", 2, "--no-serving", "--json"]
    assert not main(["train", *map(str, flags), "--out", str(tmp_path / "run")])
    assert json.loads(capsys.readouterr().out)["error"] == 0
    file.unlink()
    run = tfcvae.load_run(tmp_path / "run")
    assert run.schema.shape == (12, 12, 3) and run.model.value_range == (0, 255)
    assert len(run.predict(data)) == 40
    assert main(["train", *map(str, flags)]) == 2
    assert "there is no file" in capsys.readouterr().err
    keras.Sequential([keras.Input((12, 12, 3)), layers.Dense(2, "softmax")]).save(file)
    assert main(["train", *map(str, flags), "--out", str(tmp_path / "other")]) == 2
    assert "ends in a softmax" in capsys.readouterr().err


def test_the_classifier_trains_a_copy_of_a_keras_encoder_on_resized_images():
    (x, y), encoder = bars(120), small_encoder(8, 8, 1)
    x, y, before = np.float32(0.99 * x), np.array(["a", "b", "c"])[y], encoder.get_weights()
    classifier = clone(tfcvae.CVAEClassifier(encoder=encoder, epochs=2)).fit(x, y)
    assert classifier.score(x, y) > 0.95 and classifier.schema_.shape == (8, 8, 1)
    assert all(map(np.array_equal, before, classifier.encoder.get_weights()))
    assert pickle.loads(pickle.dumps(classifier)).predict(x[:5]).tolist() == y[:5].tolist()
    (x, y), flat = blobs(), keras.Sequential([keras.Input((5,)), layers.Dense(8, "relu")])
    assert tfcvae.CVAEClassifier(encoder=flat, epochs=1).fit(x, y).score(x, y) > 0.9
