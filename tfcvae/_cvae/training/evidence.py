"""What a model with evidence maps learns outside of its gradient steps."""

import numpy as np
import tensorflow as tf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from tfcvae._batches import chunks, dense
from tfcvae._cvae.encoders.local import LocalEncoder
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._cvae.training.sample import Sample, choose
from tfcvae._errors import InputError

_ROWS, _ROWS_OF_THE_TRIAL = 192, 2000
_TRIAL_SHARE = 0.15  # The strongest cells get this share of the epochs to prove themselves.
_HIGH_ERROR = 0.25  # Below this error, they have.


def check_suits_maps(has_a_leaf_a_class: bool) -> None:
    if not has_a_leaf_a_class:
        raise InputError(
            "Evidence maps need labels, and the hierarchy with one leaf a class. For kinds, "
            'clusters or the cart tree, use the encoder "conv".'
        )


def start_maps(model: BaseCVAE, sample: Sample) -> None:
    """Fit the encoder's whitening, before the first step and never again."""
    for layer in getattr(model.encoder, "layers", ()):
        if isinstance(layer, LocalEncoder) and not len(model.tree.splits):
            layer.adapt(model.scaled(dense(sample.x[_some(sample)])).numpy())


def choose_breadth(model: BaseCVAE, sample: Sample, epoch: int, epochs: int) -> None:
    """Early in training, make the maps broad if a few places can't tell the classes apart.

    The rival is a linear classifier of the features' mean over all cells. It is fitted to each half
    of some training rows in turn, and scored on the other.
    """
    if epoch == epochs or epoch != max(1, round(_TRIAL_SHARE * epochs)):
        return

    def totals_and_means(x: tf.Tensor) -> tf.Tensor:
        features = tf.cast(model.features(model.scaled(x)), tf.float32)
        totals = tf.reduce_sum(model.evidence(features), axis=(1, 2))
        return tf.concat([totals, tf.reduce_mean(features, axis=(1, 2))], axis=1)

    rows = _some(sample, _ROWS_OF_THE_TRIAL)
    with model.feature_memory.consulted():
        both = np.concatenate([model.as_graph(totals_and_means, x) for x in chunks(sample.x[rows])])
    (totals, means), labels = np.hsplit(both, [model.num_classes]), sample.labels[rows]
    is_wrong, is_odd = totals.argmax(axis=1) != labels, np.arange(len(rows)) % 2 == 1
    if is_wrong.mean() < _HIGH_ERROR or np.bincount(labels).mean() < 20:
        return
    mistakes = 0
    for half in (is_odd, ~is_odd):
        rival = LinearDiscriminantAnalysis("lsqr", shrinkage=0.1).fit(means[~half], labels[~half])
        mistakes += np.sum(rival.predict(means[half]) != labels[half])
    if mistakes < is_wrong.sum():
        model.evidence.is_broad.assign(1.0)


def refit_maps(model: BaseCVAE, sample: Sample) -> None:
    def points_of(x: tf.Tensor) -> tf.Tensor:
        with model.feature_memory.consulted():
            return model.cell_points(model.scaled(x))

    rows = _some(sample)
    points = [model.as_graph(points_of, x) for x in chunks(sample.x[rows])]
    model.evidence.find_absences(np.concatenate(points).sum(axis=(1, 2)), sample.labels[rows])


def _some(sample: Sample, rows: int = _ROWS) -> np.ndarray:
    lots = np.random.default_rng(0).random(len(sample.labels))
    return choose(sample.labels, lots, rows, sample.x.shape[1:])
