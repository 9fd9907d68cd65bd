"""Write the pictured tree to TensorBoard while a model trains."""

import io
from os import PathLike, fspath

import keras
import numpy as np
import tensorflow as tf

from tfcvae._batches import dense
from tfcvae._cvae.model.inputs import is_image_shape
from tfcvae._cvae.training.sample import Sample, choose
from tfcvae._drawing import in_our_style
from tfcvae._errors import InputError
from tfcvae._model.trees.axis import Tree
from tfcvae._model.trees.drawing import Tile, side_tiles, tree_figure
from tfcvae._settings.checks import check_count
from tfcvae._settings.data_facts import DataFacts

_ROWS, _DOTS_AN_INCH, _MOST_DOTS = 256, 200, 8_000


class TreeBoard(keras.callbacks.Callback):
    """Write a picture of a `CVAE`'s tree to TensorBoard's Images tab, as training goes on.

    With images, each split shows its two sides, the upper branch's first. The decoder draws those
    of small grey images, and typical training images stand for those of photos. Other inputs get
    each split's test.

    Args:
        log_dir: TensorBoard's folder. It may be that of `keras.callbacks.TensorBoard`.
        every: Epochs between pictures. The last epoch always gets one.
    """

    def __init__(self, log_dir: str | PathLike[str], *, every: int = 1) -> None:
        super().__init__()
        check_count("every", every)
        self.log_dir, self.every = fspath(log_dir), every
        self.sample: Sample | None = None  # `CVAE.fit` lends it, since Keras gives callbacks none.

    def on_train_begin(self, logs: dict[str, float] | None = None) -> None:
        if self.sample is None:
            raise InputError("TreeBoard works in the `fit` of a CVAE only.")
        self._unwritten: int | None = None

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self._unwritten = epoch
        if (epoch + 1) % self.every == 0:
            self._write()

    def on_train_end(self, logs: dict[str, float] | None = None) -> None:
        self._write()

    def _write(self) -> None:
        step, self._unwritten = self._unwritten, None
        if step is None:
            return
        tree, stream = self.model.tree, io.BytesIO()
        names = {
            leaf: f"{name} ({tree.counts[leaf].sum():,.0f})"
            for leaf, name in tree.leaf_names.items()
        }
        with in_our_style():
            figure = tree_figure(tree, {**tree.tests, **self._pictures(tree)}, names)
            dots = min(_DOTS_AN_INCH, _MOST_DOTS / figure.get_size_inches().max())
            figure.savefig(stream, format="png", dpi=dots, bbox_inches="tight")
        writer = tf.summary.create_file_writer(tf.io.gfile.join(self.log_dir, "tree"))
        with writer.as_default():
            about = "Each leaf has its class, and the number of training rows that reach it."
            image = tf.io.decode_png(stream.getvalue(), 3)[None]
            tf.summary.image("tree", image, step, description=about)
        writer.close()

    def _pictures(self, tree: Tree) -> dict[int, list[Tile]]:
        """Return a picture of each side, for each split that has rows on both sides."""
        model, sample = self.model, self.sample
        if sample is None or not is_image_shape(model.row_shape):
            return {}
        if model.likelihood.support != (0, 1):
            return {}
        lots = np.random.default_rng(0).random(len(sample.labels))
        x = dense(sample.x[choose(sample.labels, lots, _ROWS, model.row_shape)])
        codes, pictures = model.encode(x)[0], {}
        arrives = tree.below[:, tree.route(codes)]
        for split in tree.splits.tolist():
            sides = [np.flatnonzero(arrives[each[split]]) for each in (tree.left, tree.right)]
            if all(map(len, sides)):
                names = [tree.names_below(each[split]) for each in (tree.left, tree.right)]
                pictures[split] = side_tiles(names, *self._frames(x, codes, sides))
        return pictures

    def _frames(
        self, x: np.ndarray, codes: np.ndarray, sides: list[np.ndarray]
    ) -> tuple[np.ndarray, str]:
        """Return a picture of each side, and whether they are "drawn" or "real"."""
        model, shape = self.model, (*self.model.row_shape, 1)[:3]
        centres = [codes[rows].mean(axis=0) for rows in sides]
        if not DataFacts("images", shape, 0, 0).is_photo:
            return model.decode(np.stack(centres)).reshape(-1, *shape), "drawn"
        typical = [
            rows[np.square(codes[rows] - centre).sum(axis=1).argmin()]
            for rows, centre in zip(sides, centres, strict=True)
        ]
        return model.scaled(x[typical]).numpy().reshape(-1, *shape), "real"
