from types import SimpleNamespace

import numpy as np

from tfcvae._cvae.training.early_stopping import EarlyStopping


def watch(epochs, kinds_from=99):
    """Each epoch is the probability given to the true class of each row."""
    keeper = EarlyStopping(None, np.zeros(100, int), np.ones(100), patience=2)
    for epoch, right in enumerate(epochs):
        head = SimpleNamespace(probabilities=lambda right=right: np.c_[right, 1 - right])
        model = SimpleNamespace(stop_training=False, head=head, encode=lambda x: ())
        model.get_weights = lambda epoch=epoch: [epoch + 1]
        model.has_kinds = epoch >= kinds_from
        keeper.set_model(model)
        if not epoch:
            keeper.on_train_begin()
        keeper.on_epoch_end(epoch, {})
    return keeper.kept_weights[0], model.stop_training


def test_it_keeps_the_best_and_stops_when_epochs_are_clearly_worse():
    assert watch(np.full((4, 100), [[0.6], [0.9], [0.8], [0.7]])) == (2, True)


def test_a_later_epoch_that_is_worse_only_by_luck_is_kept():
    best, later = np.full((2, 100), 0.9)
    best[:3], later[3:7] = 0.1, 0.1
    assert watch([best, later, later]) == (3, False)


def test_no_epoch_from_before_the_kinds_is_kept():
    assert watch(np.full((3, 100), [[0.9], [0.7], [0.6]]), kinds_from=1) == (2, False)
