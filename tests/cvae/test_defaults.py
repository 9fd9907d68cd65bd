"""What `CVAE` makes of the arguments that are left unset, and of a user's own encoder."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from scipy.special import softmax

import tfcvae
from tests.samples import bars, blobs
from tfcvae import InputError, TreeRefit
from tfcvae._cvae.encoders.inspection import takes_eight_bit
from tfcvae._cvae.model.defaults import FirstRows
from tfcvae._cvae.training.preparing import set_up_step
from tfcvae._model.trees.hierarchy import build_hierarchy, refit_thresholds

X, Y = bars()
NAMES = ("high", "middle", "low")


def compiled(classes=3, **options):
    model = tfcvae.CVAE(classes, seed=0, **options)
    model.compile("adam", run_eagerly=True)
    return model


def dense(*first):
    keras.utils.set_random_seed(0)
    return keras.Sequential([*first, layers.Flatten(), layers.Dense(16, "relu")])


def named(names, x=X, y=Y):
    """A data set as `image_dataset_from_directory` gives it."""
    dataset = tf.data.Dataset.from_tensor_slices((np.float32(x), y)).batch(150)
    dataset.class_names = list(names)
    return dataset


def adapted(first, classes=3, **options):
    model = tfcvae.CVAE(classes, **options)
    model.adapt(first)
    return model


@pytest.fixture(scope="module")
def own():
    """Two steps, on floats from 0 to 255, with an encoder that rescales them."""
    model = compiled(encoder=dense(layers.Rescaling(1 / 255)))
    model.fit(named(NAMES).cache().prefetch(1), verbose=0)
    return model


def test_a_stump_on_overlapping_codes_does_not_starve_the_smaller_side():
    tree, labels = build_hierarchy(np.eye(2), 1)[0], np.arange(3000) % 3 // 2
    codes = np.random.default_rng(0).normal(0.2 * labels - 0.1, 1)[:, None].astype(np.float32)
    codes[2:300:3] = 5  # The stump would keep only these 100 of the class's 1,000 rows.
    refitted = refit_thresholds(tree, codes, labels, np.ones(3000))
    assert np.mean(refitted.predict(codes) == 1) > 0.3
    shifted = np.float32(codes.clip(-3, 3) / 4 + 2 * labels[:, None] + 1)
    refitted = refit_thresholds(tree, shifted, labels, np.ones(3000))
    assert np.mean(refitted.predict(shifted) == labels) > 0.99


def test_two_steps_are_enough_where_the_features_already_part_the_classes(own):
    assert np.mean(own.predict_on_batch(X).argmax(axis=1) == Y) > 0.97
    assert (own.gamma, own.lam, own.tree_loss, own.swap_weight) == (1000, 0.1, "robust", 0)
    assert own.optimizer.global_clipnorm == 1200


def test_the_trees_probabilities_are_about_the_softmax_of_the_totals(own):
    logits = own.totals.weighing(own.encoder(np.float32(X)))
    np.testing.assert_allclose(own.ddt(*own.encode(X)), softmax(logits, axis=1), atol=0.02)


def test_floats_to_255_reach_the_encoder_as_they_are_and_uint8_means_the_same(own):
    assert own.value_range == (0, 255)
    np.testing.assert_allclose(own.features(own.scaled(X)), own.encoder(np.float32(X)), atol=1e-5)
    np.testing.assert_allclose(own.predict_on_batch(X), own.predict_on_batch(1.0 * X), atol=1e-6)
    with pytest.raises(InputError, match="Multiply them by 255"):
        own.predict_on_batch(X / 255)
    with pytest.raises(InputError, match="value_range is 0 to 255"):
        own.predict_on_batch(X - 100.0)


def test_names_show_in_the_tree_and_explanations_and_survive_saving(own, tmp_path):
    own.save(tmp_path / "own.keras")
    loaded = tfcvae.load_model(tmp_path / "own.keras")
    assert (loaded.class_names, loaded.value_range) == (NAMES, (0, 255))
    assert "middle" in str(loaded.tree)
    np.testing.assert_array_equal(loaded.predict_on_batch(X), own.predict_on_batch(X))
    why = tfcvae.explain(loaded, tf.constant(np.float32(X[0])), counterfactuals=False)
    assert why.prediction == NAMES[Y[0]]


def test_names_and_the_range_reach_the_saved_model(own, tmp_path):
    own.export(tmp_path / "served")
    serve = tf.saved_model.load(str(tmp_path / "served")).signatures["serving_default"]
    given = serve(tf.constant(np.float32(X)))["prediction"].numpy().astype(str)
    assert given.tolist() == [NAMES[at] for at in own.predict_on_batch(X).argmax(axis=1)]


def test_data_sets_whose_labels_mean_other_classes_are_refused(own):
    with pytest.raises(InputError, match="their labels mean different things"):
        compiled().fit(named(NAMES), validation_data=named(NAMES[:2]))
    with pytest.raises(InputError, match="numbers them as"):
        own.fit(named(NAMES[::-1]))
    with pytest.raises(InputError, match="num_classes is 4"):
        compiled(4).fit(named(NAMES))


@pytest.mark.parametrize(
    "option",
    [{"class_names": "abc"}, {"class_names": ["1", "1.0", "2"]}, {"value_range": (1, 0)}],
)
def test_bad_names_and_ranges_are_refused(option):
    with pytest.raises(InputError, match=r"(?i)class.names|value_range"):
        tfcvae.CVAE(3, **option)


def test_unset_arguments_follow_the_data_and_set_ones_are_kept():
    photos, glyphs = (FirstRows(shape=shape, dtype="uint8") for shape in ((224, 224, 3), (28, 28)))
    assert adapted(photos).encoder == "maps"
    assert adapted(FirstRows(shape=(48, 48, 3), has_plain_tree=False)).encoder == "conv"
    paper = adapted(glyphs)
    assert (paper.encoder, paper.width, paper.gamma, paper.tree_loss) == ("dense", 500, 1000, "log")
    large = adapted(photos, encoder=dense())
    assert large.decoder == "maps" and large.reconstruction_weight < 0.01
    chosen = {"gamma": 7, "tree_loss": "error", "decoder": "dense", "reconstruction_weight": 1}
    kept = adapted(photos, encoder=dense(), **chosen)
    assert {name: getattr(kept, name) for name in chosen} == chosen
    assert tfcvae.CVAE(200).latent_dim > 200
    unfitted = tfcvae.CVAE.from_config(tfcvae.CVAE(3).get_config())
    assert unfitted.gamma is unfitted.encoder is unfitted.splits_from is None


def test_uint8_reaches_an_encoder_that_rescales_it_unscaled():
    first = FirstRows(shape=(8, 8, 1), dtype="uint8")
    assert adapted(first, encoder=dense(layers.Rescaling(1 / 255))).value_range == (0, 255)
    assert adapted(first, encoder=dense()).value_range is None
    assert not takes_eight_bit(dense(layers.Rescaling(255.0), layers.Rescaling(1 / 255)))
    assert adapted(FirstRows(shape=(8, 8, 3), extent=(-1, 1))).value_range == (-1, 1)


def test_a_table_in_any_units_is_learned_and_rebuilt():
    x, y = blobs()
    x, scaling = x * np.float32([1, 1e4, 1, 1, 1e-3]), layers.Normalization()
    scaling.adapt(x)
    for model in (compiled(encoder=dense(scaling)), compiled()):
        model.fit(x, y, 100, epochs=2, verbose=0)
        assert np.mean(model.predict_on_batch(x).argmax(axis=1) == y) > 0.9
        assert (np.abs(model.decode(model.encode(x)[0]) - x).mean(axis=0) < 2 * x.std(axis=0)).all()


def test_an_optimizers_own_clip_is_kept_and_convolutions_leave_xla_on_a_cpu():
    for encoder, given, compiles in (
        (dense(), "auto", True),
        (dense(layers.Conv2D(2, 3)), "auto", bool(tf.config.list_physical_devices("GPU"))),
        (dense(layers.Conv2D(2, 3)), True, True),
    ):
        model = tfcvae.CVAE(3, encoder=encoder)
        model.compile(keras.optimizers.Adam(clipnorm=2.0), jit_compile=given)
        model.build((None, 8, 8, 1))
        set_up_step(model)
        assert (model.jit_compile, model.optimizer.global_clipnorm) == (compiles, None)


def test_a_grid_gets_evidence_maps_and_says_how_far_a_cell_sees(caplog):
    encoder = keras.Sequential([layers.Conv2D(4, 3, padding="same"), layers.Conv2D(8, 3, 2)])
    keras.utils.set_random_seed(0)
    model, coloured = compiled(encoder=encoder), X * np.eye(3, dtype=np.uint8)[Y, None, None]
    model.fit(coloured, Y, 300, verbose=0)
    assert model.has_maps and model.sight == (5, 5)
    assert np.mean(model.predict_on_batch(coloured).argmax(axis=1) == Y) > 0.9
    assert "A cell sees up to 5×5 of the 8×8 pixels" in caplog.text
    assert tfcvae.CVAE.from_config(model.get_config()).sight == (5, 5)
    carted = compiled(encoder=keras.models.clone_model(encoder))
    carted.fit(coloured, Y, 300, callbacks=[TreeRefit("cart")], verbose=0)
    assert not carted.has_maps


def test_a_config_of_release_0_2_keeps_its_plain_heads():
    config = tfcvae.CVAE(3, encoder=keras.Sequential([layers.Conv2D(4, 3)])).get_config()
    for newer in ("splits_from", "encoder_input", "sight", "class_names", "value_range"):
        del config[newer]
    old = tfcvae.CVAE.from_config(config)
    old.build((None, 8, 8, 1))
    assert not old.has_maps and old.heads.kernel.shape[0] == 6 * 6 * 4


def test_a_frozen_encoder_sees_each_row_once_and_can_then_be_fine_tuned():
    seen = tf.Variable(0)

    class Counting(keras.Layer):
        def call(self, x):
            seen.assign_add(tf.shape(x)[0])
            return x

    encoder = dense(keras.Input((8, 8, 1)), Counting())
    encoder.trainable, before = False, encoder.get_weights()
    model = tfcvae.CVAE(3, encoder=encoder, seed=0)
    model.compile("adam")
    model.fit(X, Y, 60, epochs=3, validation_split=0.2, verbose=0)
    assert seen.numpy() == len(X)
    assert model.history.history["val_accuracy"][-1] > 0.9
    encoder.trainable = True
    model.compile(keras.optimizers.Adam(1e-4), run_eagerly=True)
    model.fit(X, Y, 300, verbose=0)
    assert not np.array_equal(before[0], encoder.get_weights()[0])
    assert np.mean(model.predict_on_batch(X).argmax(axis=1) == Y) > 0.9


def test_keras_hubs_backbones_get_scaled_pixels_and_give_a_grid(caplog):
    keras_hub = pytest.importorskip("keras_hub")
    sizes = {"num_layers": 1, "hidden_dim": 8, "num_heads": 2, "intermediate_dim": 8}
    backbone = keras_hub.models.DINOV2Backbone(patch_size=2, image_shape=(8, 8, 3), **sizes)
    model = compiled(encoder=backbone)
    model.fit(np.tile(X[:30], 3), Y[:30], verbose=0)
    assert model.has_maps and model.feature_shape == (4, 4, 8)
    assert "scaled as ImageNet's" in caplog.text and "lies elsewhere" in caplog.text


def test_fit_and_export_warn_of_a_starved_leaf(caplog, tmp_path):
    y = np.where(np.arange(300) < 30, 2, Y % 2)  # Nothing marks the third class.
    model = compiled(encoder=dense(), class_names=NAMES)
    model.fit(np.eye(4, dtype=np.float32)[Y % 2], y, 300, verbose=0)
    assert "class low has 30 training rows, but its leaf gets 0" in caplog.text
    caplog.clear()
    model.export(tmp_path / "served")
    assert "A leaf is starved" in caplog.text


def test_tree_board_writes_a_picture_every_so_many_epochs(tmp_path):
    board = tfcvae.TreeBoard(tmp_path, every=2)
    compiled(encoder=dense(), class_names=NAMES).fit(X, Y, 300, 3, callbacks=[board], verbose=0)
    files = map(str, (tmp_path / "tree").iterdir())
    events = [event for file in files for event in tf.compat.v1.train.summary_iterator(file)]
    pictures = {each.step: each.summary.value[0].tensor for each in events if each.summary.value}
    assert sorted(pictures) == [1, 2] and board.sample is None
    assert tf.io.decode_png(pictures[2].string_val[2]).numpy().std() > 10
