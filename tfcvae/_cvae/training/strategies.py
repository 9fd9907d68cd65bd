"""A strategy says where training runs: on one device, a machine's GPUs, or several machines."""

import contextlib
import io
from collections.abc import Callable, Iterator, Mapping

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._cvae.training.feeding import Batch
from tfcvae._cvae.training.fitting import Fit
from tfcvae._errors import InputError, TrainingError


class Strategy:
    """Make this before any other TensorFlow call. With several machines, it waits for them all."""

    def __init__(self, kind: str = "single") -> None:
        self.has_workers, self.is_chief = kind == "multi-worker", True
        self.distribution = tf.distribute.get_strategy()
        if kind == "mirrored":
            found = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
            self.distribution = tf.distribute.MirroredStrategy([device.name for device in found])
        elif self.has_workers:
            with self.watching_workers():
                self.distribution = tf.distribute.MultiWorkerMirroredStrategy()
            self.is_chief = self.distribution.extended.should_checkpoint

    def __str__(self) -> str:
        gpus = tf.config.list_physical_devices("GPU")
        device = "CPU"
        if gpus:
            device = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU")
        replicas = self.distribution.num_replicas_in_sync
        return device if replicas == 1 else f"{device}, {replicas} replicas"

    @contextlib.contextmanager
    def watching_workers(self) -> Iterator[None]:
        try:
            yield
        except tf.errors.OpError as error:
            if not self.has_workers or isinstance(error, tf.errors.ResourceExhaustedError):
                raise
            raise TrainingError(
                f"Contact with another worker was lost ({type(error).__name__}). "
                "Start every worker again, with --resume."
            ) from error

    def from_chief(self, arrays: Mapping[str, ArrayLike]) -> dict[str, np.ndarray]:
        """Return the chief's `arrays` on every worker. All of them must call this together."""
        if not self.has_workers:
            return {name: np.asarray(value) for name, value in arrays.items()}
        np.savez(packed := io.BytesIO(), allow_pickle=False, **arrays)
        size = self._chiefs(np.array([packed.tell()], np.int64))[0]
        padded = packed.getvalue()[:size].ljust(-(-size // 8) * 8, b"\0")
        words = self._chiefs(np.frombuffer(padded, np.int64))
        return dict(np.load(io.BytesIO(words.tobytes()[:size])))

    def _chiefs(self, integers: np.ndarray) -> np.ndarray:
        """Broadcast the chief's integers, as a sum to which only the first replica adds."""
        by_replica = self.distribution.experimental_distribute_values_from_function(
            lambda context: tf.constant(integers * (context.replica_id_in_sync_group == 0))
        )
        return self.distribution.reduce("SUM", by_replica, axis=None).numpy()

    def check_agreement(self, job: str) -> None:
        if self.from_chief({"job": job})["job"] != job:
            raise InputError(
                "This worker has other data or settings than the chief. Make them alike."
            )

    def fit(self, model: BaseCVAE, *args: object, **kwargs: object) -> None:
        """Call `model.fit` on arrays, or on several workers a loop of our own, as Keras's fails."""
        if not self.has_workers:
            model.fit(*args, **kwargs)
            return
        fit = Fit(model, *args, **kwargs)
        refit, given = fit.refit, fit.arguments
        others = keras.callbacks.CallbackList(given["callbacks"][1:], model=model)
        refit.set_model(model)
        refit.set_params({"epochs": given["epochs"]})
        train, test = self._on_shares(model.train_step), self._on_shares(model.test_step)
        model.stop_training = False
        refit.on_train_begin()
        self._agree(model)
        others.on_train_begin()
        for epoch in range(given["initial_epoch"], given["epochs"]):
            model.reset_metrics()
            refit.on_epoch_begin(epoch)
            if (labels := refit.pseudo_labels) is not None:  # The tree may have grown with them.
                labels[:] = self.from_chief({"labels": labels})["labels"]
                self._agree(model)
            others.on_epoch_begin(epoch)
            for step, batch in enumerate(given["x"]):
                train(batch)
                others.on_train_batch_end(step)
            logs = {name: float(value) for name, value in model.get_metrics_result().items()}
            refit.on_epoch_end(epoch)
            self._agree(model)
            if given["validation_data"] is not None:
                model.reset_metrics()
                for batch in given["validation_data"]:
                    test(batch)
                logs |= {f"val_{name}": float(v) for name, v in model.get_metrics_result().items()}
            others.on_epoch_end(epoch, logs)
            if self.from_chief({"stop": model.stop_training})["stop"]:
                break
        others.on_train_end()

    def _on_shares(self, step: Callable[[Batch], object]) -> Callable[[Batch], None]:
        """Every worker draws the same batch, and each replica steps on its own rows of it."""

        def on_share(batch: Batch) -> None:
            context, rows = tf.distribute.get_replica_context(), tf.shape(batch[0])[0]
            replica, replicas = context.replica_id_in_sync_group, context.num_replicas_in_sync
            start, stop = rows * replica // replicas, rows * (replica + 1) // replicas
            step(tf.nest.map_structure(lambda tensor: tensor[start:stop], batch))

        def run(batch: Batch) -> None:
            self.distribution.run(tf.autograph.experimental.do_not_convert(on_share), (batch,))

        return tf.function(run, reduce_retracing=True, autograph=False)

    def _agree(self, model: keras.Model) -> None:
        """Copy the chief's state to every worker, since unlike processors can round differently."""
        state = model.non_trainable_weights
        values = self.from_chief({str(i): variable.numpy() for i, variable in enumerate(state)})
        for i, variable in enumerate(state):
            variable.assign(values[str(i)])
