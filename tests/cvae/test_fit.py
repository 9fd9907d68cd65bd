import copy

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfcvae
from tests.samples import bars
from tfcvae import InputError, TrainingError, TreeRefit
from tfcvae._model.head import with_leaf_ahead

X, Y = bars()
EAGER = {"run_eagerly": True}


def accuracy(model, x=X):
    return np.mean(np.argmax(model(x), axis=1) == Y)


class Spy(TreeRefit):
    def on_train_begin(self, logs=None):
        self.seen = self._training, self._validation
        super().on_train_begin(logs)


class Batches(keras.utils.PyDataset):
    def __len__(self):
        return 10

    def __getitem__(self, index):
        return X[30 * index : 30 * index + 30], Y[30 * index : 30 * index + 30, None]


def test_the_tree_is_the_classifier(fitted):
    x = np.random.default_rng(0).integers(0, 256, (500, 8, 8, 1), np.uint8)
    probabilities, tree = fitted.predict(x, verbose=0), fitted.tree
    assert np.array_equal(probabilities.argmax(axis=1), tree.label[fitted.leaves(x)])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert len(tree.leaves) == 3
    assert accuracy(fitted) == 1
    names = {"loss", "accuracy", "reconstruction", "kl", "tree_loss", "drift"}
    assert set(fitted.history.history) == names | {f"val_{name}" for name in names}


def test_entries_are_averaged_where_the_integral_disagrees_with_the_leaf(fitted):
    random = np.random.default_rng(0)
    mean, scale = np.float32(random.normal(size=(2000, 4))), np.full((2000, 4), 3, np.float32)
    integral = fitted.ddt(mean, scale)
    plain = fitted.calibrated(integral, np.argmax(integral, axis=1)).numpy()
    given = fitted.probabilities(mean, scale).numpy()
    assert (plain.argmax(axis=1) != fitted.tree.predict(mean)).any()
    assert np.array_equal(given.argmax(axis=1), fitted.tree.predict(mean))
    np.testing.assert_allclose(given, with_leaf_ahead(plain, given.argmax(axis=1)), atol=1e-6)
    np.testing.assert_allclose(given, fitted.head.probabilities(mean, scale), atol=1e-4)


def test_samples_look_like_their_class(fitted):
    def classes_of(images):
        return images[:, 1:6:2].mean(axis=(2, 3)).argmax(axis=1)

    assert np.mean(classes_of(fitted.sample(100, 2, seed=0)) == 2) > 0.9
    assert np.bincount(classes_of(fitted.sample(300, seed=0))).min() > 60


def test_evaluate_averages_over_rows_and_changes_nothing(fitted):
    before, refit = fitted.get_weights(), TreeRefit()
    logs = fitted.evaluate(X[:33], Y[:33], 32, verbose=0, return_dict=True, callbacks=[refit])
    assert logs["drift"] == pytest.approx(np.mean(np.sum(fitted.encode(X[:33])[0] ** 2, 1)), 1e-5)
    assert all(map(np.array_equal, before, fitted.get_weights()))


@pytest.mark.parametrize("form", ["shuffled", "sorted and repeated", "PyDataset", "generator"])
def test_streams_train(tiny, form):
    model, order = tiny(gamma=100), np.argsort(Y)
    rows = tf.data.Dataset.from_tensor_slices((X[order], np.eye(3)[Y[order]]))
    arguments = {
        "shuffled": {
            "x": rows.shuffle(300, seed=0).batch(30),
            "validation_data": rows.batch(100),
            "class_weight": {0: 2.0},
        },
        "sorted and repeated": {"x": rows.batch(30).repeat(), "steps_per_epoch": 10},
        "PyDataset": {"x": Batches(), "validation_data": Batches()},
        "generator": {"x": (Batches()[i % 10] for i in range(90)), "steps_per_epoch": 10},
    }[form]
    model.fit(**arguments, epochs=8, verbose=0)
    assert accuracy(model) > 0.95
    assert model.tree.counts[0].tolist() == [100, 100, 100]


def test_validation_rows_stay_out_of_the_refit_even_with_sorted_labels(tiny):
    order, spy = np.argsort(Y), Spy()
    model = tiny(compiling=EAGER)
    model.fit(X[order], Y[order], 300, validation_split=0.4, callbacks=[spy], verbose=0)
    training, validation = ({row.tobytes() for row in part.x} for part in spy.seen)
    assert (len(training), len(validation), len(training & validation)) == (180, 120, 0)
    assert spy.seen[0].class_rows.tolist() == [60, 60, 60]
    assert spy._training is None
    assert copy.deepcopy(TreeRefit("cart")).method == "cart"


def test_the_refits_sample_is_bounded_and_holds_a_class_of_one_row(tiny):
    y, spy = np.r_[2, Y[1:] % 2], Spy(sample_size=50)
    for data in ((X, y), (tf.data.Dataset.from_tensor_slices((X, y)).batch(150),)):
        tiny(compiling=EAGER).fit(*data, batch_size=300, callbacks=[spy], verbose=0)
        sample = spy.seen[0]
        assert len(sample.labels) < 70
        assert np.bincount(sample.labels, sample.stands_for) == pytest.approx(np.bincount(y))


def test_each_epoch_has_its_own_order_and_a_seed_repeats_it(tiny):
    def orders():
        model, seen = tiny(compiling=EAGER), []
        step = model.train_step
        model.train_step = lambda data: (seen.append(data[1].numpy().tolist()), step(data))[1]
        model.fit(X[:30], Y[:30], epochs=2, verbose=0)
        return seen

    first = orders()
    assert first[0] != first[1]
    assert first == orders()


def test_weights_decide_rows_that_look_alike(tiny):
    x, y = np.ones((200, 3), np.float32), np.arange(200) // 160
    for weights, winner in (
        ({}, 0),
        ({"class_weight": {1: 20}}, 1),
        ({"sample_weight": 1 + 19.0 * y}, 1),
    ):
        model = tiny(2, gamma=100)
        model.fit(x, y, epochs=6, verbose=0, **weights)
        assert np.argmax(model(x[:1])) == winner


def test_unlabelled_rows_train_but_are_not_scored(tiny):
    model = tiny(gamma=100)
    logs = model.fit(X, np.where(np.arange(300) % 2, Y, -1), epochs=6, verbose=0).history
    assert logs["accuracy"][-1] > 0.95
    assert model.tree.counts[0].sum() == 150


def test_an_encoder_with_stock_batch_normalisation_works_after_a_short_fit(tiny):
    layers = keras.layers
    norm = layers.BatchNormalization()
    inner = keras.Sequential([layers.Flatten(), layers.Rescaling(0.1), norm])
    model = tiny(encoder=keras.Sequential([inner, layers.Dense(16, "relu")]), gamma=100)
    model.fit(X, Y, epochs=4, verbose=0)
    assert accuracy(model) > 0.95
    assert norm.momentum == 0.99
    variance = np.var(X.reshape(len(X), -1) / 2550, axis=0)
    np.testing.assert_allclose(norm.moving_variance.numpy(), variance, rtol=0.1)


def test_the_conv_encoders_first_steps_leave_codes_near_the_prior(tiny):
    photos = np.random.default_rng(0).integers(0, 256, (96, 32, 32, 3), np.uint8)
    model = tiny(encoder="conv", decoder="shallow", width=256)
    model.fit(photos, Y[:96], epochs=4, verbose=0)
    assert np.abs(model.encode(photos)[0]).max() < 20


def test_own_networks_with_penalties_and_a_sigmoid(tiny):
    layers = keras.layers
    # The bars differ by their place, which evidence maps ignore, so the encoder ends flat.
    convolution = layers.Conv2D(4, 3, activation="relu", kernel_regularizer="l2")
    encoder = keras.Sequential([convolution, layers.Dropout(0.1), layers.Flatten()])
    decoder = keras.Sequential([layers.Dense(64, "sigmoid"), layers.Reshape((8, 8, 1))])
    model = tiny(encoder=encoder, decoder=decoder, gamma=100, rate=0.03)
    model.fit(X / 255, Y, epochs=8, verbose=0)
    assert accuracy(model, X / 255) > 0.95
    codes = np.float32([[1, 2, 3, 4]])
    np.testing.assert_allclose(model.decode(codes), decoder(codes), atol=1e-6)
    logs = model.evaluate(X / 255, Y, return_dict=True, verbose=0)
    terms = logs["reconstruction"] + logs["kl"] + 100 * logs["tree_loss"] + 0.1 * logs["drift"]
    assert logs["loss"] - terms == pytest.approx(float(encoder.losses[0]), rel=0.02)


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_keeps_the_code_and_the_tree_in_float32(tiny, policy):
    keras.config.set_dtype_policy(policy)
    try:
        model = tiny(gamma=100, swap_weight=1, dropout=0.1)
        model.fit(X, Y, epochs=8, verbose=0)
    finally:
        keras.config.set_dtype_policy("float32")
    assert model.encoder(X[:1] / 255).dtype == policy.removeprefix("mixed_")
    assert model.encode(X)[0].dtype == model.predict(X, verbose=0).dtype == np.float32
    assert accuracy(model) > 0.95


def test_the_papers_schedule_is_compressed_to_a_short_run(tiny):
    random, depths = np.random.default_rng(0), []
    model = tiny(10, compiling=EAGER)
    watch = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: depths.append(model.tree.depth))
    refit = TreeRefit("cart", max_depth=4, min_leaf_share=0.01)
    model.fit(X, random.integers(10, size=300), 300, epochs=8, callbacks=[watch, refit], verbose=0)
    assert depths == [1, 2, 2, 3, 3, 4, 4, 4]
    assert model.class_means.numpy().all()


def test_a_plain_vaes_prior_stays_at_the_origin(tiny):
    model = tiny(prior="standard", gamma=0, lam=0, compiling=EAGER)
    model.fit(X, Y, 300, verbose=0)
    assert not model.class_means.numpy().any()


def test_a_loss_that_overflows_stops_with_a_remedy(tiny):
    with pytest.raises(TrainingError, match=r"epoch 1\. Lower the learning rate"):
        tiny(rate=1e30, compiling=EAGER).fit(X, Y, 100, epochs=5, verbose=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": Y + 1}, "from 0 to 2 .* found 3"),
        ({"y": Y - 2}, "found -2"),
        ({"y": Y / 2}, "found 0.5"),
        ({"y": Y[:-1]}, "300 inputs, but the labels have shape"),
        ({"y": None}, "Labels are missing"),
        ({"y": Y.astype(str)}, "CVAEClassifier"),
        ({"y": Y * 0}, "only one class"),
        ({"y": Y % 2}, "have class 2"),
        ({"x": np.where(X > 250, np.nan, X / 255)}, "NaN"),
        ({"x": X / 255, "validation_data": (X / 2, Y)}, "from 0 to 127.5. For pixels, give the"),
        ({"x": X[:0], "y": Y[:0]}, "at least one row"),
        ({"sample_weight": -np.ones(300)}, "not negative"),
        ({"class_weight": {7: 1}}, "keys lie in 0 to 2"),
        ({"validation_data": (X / 255, Y)}, "In validation_data: .*fitted on uint8"),
        ({"x": tf.data.Dataset.from_tensors((X, Y)).repeat(), "y": None}, "steps_per_epoch"),
        ({"x": tf.data.Dataset.from_tensor_slices((X, Y)), "y": None}, r"\.batch"),
        ({"x": tf.data.Dataset.from_tensors((X, Y + 1)), "y": None}, "found 3"),
    ],
)
def test_bad_input_is_refused_before_any_training(tiny, arguments, message):
    model = tiny()
    with pytest.raises(InputError, match=message):
        model.fit(**{"x": X, "y": Y, **arguments}, verbose=0)
    assert not model.built


@pytest.mark.parametrize(
    "option",
    [{"gamma": -1}, {"lam": np.nan}, {"tree_loss": "x"}, {"encoder": "x"}, {"dropout": 1}],
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        tfcvae.CVAE(3, **option)


def test_input_unlike_the_first_fit_is_refused_with_its_range(fitted):
    for use in (fitted.predict, fitted.encode, lambda x: fitted.fit(x, Y)):
        with pytest.raises(InputError, match=r"fitted on uint8 .* run from 0 to 1\."):
            use(X / 255)
    with pytest.raises(InputError, match=r"shape \(8, 8, 1\)"):
        fitted.predict(X[:, :4])
    with pytest.raises(InputError, match="no tree yet"):
        tfcvae.CVAE(3).predict(X)


def test_with_no_reconstruction_the_encoder_learns_and_the_decoder_stays(tiny):
    (x, y), model = bars(), tiny(reconstruction_weight=0)
    model.fit(x, y, verbose=0)
    before = model.decoder.get_weights()
    assert model.fit(x, y, epochs=4, verbose=0).history["accuracy"][-1] > 0.95
    assert all(map(np.array_equal, before, model.decoder.get_weights()))
