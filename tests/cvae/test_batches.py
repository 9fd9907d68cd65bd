import numpy as np
import pytest
from scipy import sparse

from tests.samples import bars
from tfcvae import InputError

X, Y = bars(12)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (X / 255, "fitted on uint8"),
        (X.astype(int), "fitted on uint8"),
        (np.full(X.shape, np.nan), "NaN"),
        (X[:, :4], "must have shape"),
        (X[:0], "at least one row"),
    ],
)
def test_single_batches_are_checked_as_predict_checks(fitted, x, message):
    for method in (fitted.predict, fitted.predict_on_batch):
        with pytest.raises(InputError, match=message):
            method(x)
    for method in (fitted.test_on_batch, fitted.train_on_batch):
        with pytest.raises(InputError, match=message):
            method(x, Y[: len(x)])


def test_their_labels_and_weights_are_checked_too(fitted):
    for method in (fitted.test_on_batch, fitted.train_on_batch):
        with pytest.raises(InputError, match="whole numbers"):
            method(X, Y + 1)
        with pytest.raises(InputError, match="not negative"):
            method(X, Y, -np.ones(len(Y)))


def test_good_batches_give_what_the_whole_methods_give(tiny):
    x = sparse.csr_matrix(X.reshape(len(X), -1) / 255)
    model = tiny(compiling={"run_eagerly": True})
    with pytest.raises(InputError, match="no tree yet"):
        model.predict_on_batch(x)
    assert model.train_on_batch(x, Y, class_weight=dict.fromkeys(range(3), 0))[0] == 0
    model.fit(x, Y, verbose=0)
    np.testing.assert_allclose(model.predict_on_batch(x), model.predict(x, verbose=0), atol=1e-6)
    assert model.test_on_batch(x, np.eye(3)[Y]) == pytest.approx(model.evaluate(x, Y, verbose=0))
