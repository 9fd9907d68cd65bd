"""Find what this process's devices mean for training and for scores, without changing them."""

import os

import tensorflow as tf

from tfcvae._errors import notice

_AMPERE = (8, 0)


def has_gpu() -> bool:
    return bool(tf.config.list_physical_devices("GPU"))


def tell_of_tf32() -> None:
    """Warn of TF32, which keeps 10 bits of each factor and can move a row across a threshold."""
    config = tf.config.experimental
    if os.getenv("NVIDIA_TF32_OVERRIDE") == "0" or not config.tensor_float_32_execution_enabled():
        return
    details = map(config.get_device_details, tf.config.list_physical_devices("GPU"))
    if any(each.get("compute_capability", ()) >= _AMPERE for each in details):
        notice(
            "This GPU rounds float32 products to TF32, so the exported model may answer otherwise "
            "than this process does. Before you fit or score, call "
            "tf.config.experimental.enable_tensor_float_32_execution(False)."
        )
