"""The requests that TF Serving runs before it takes traffic, so that no client's call is slow."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf.wrappers_pb2 import BytesValue
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef, TensorInfo

_FILE = "assets.extra/tf_serving_warmup_requests"
_NOT_FOR_CLIENTS = ("__saved_model_init_op", "serve")


def write_warm_up(
    folder: Path, signatures: Mapping[str, SignatureDef], never_blank: Sequence[str] = ()
) -> None:
    """Write a row for each signature. The server won't load a model that fails one of them."""
    (folder / _FILE).parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(folder / _FILE)) as records:
        for name in sorted(set(signatures) - set(_NOT_FOR_CLIENTS)):
            if name == "serving_bytes":
                inputs = {"image_bytes": tf.io.encode_png(np.zeros((1, 8, 8, 3), np.uint8)).numpy()}
            else:
                inputs = {key: _blank_row(info) for key, info in signatures[name].inputs.items()}
            for key in never_blank:
                inputs[key] = (
                    np.array([b"0"], object) if inputs[key].dtype == object else inputs[key]
                )
            records.write(_prediction_log(name, inputs))


def _blank_row(info: TensorInfo) -> np.ndarray:
    """The row holds zeros, or an empty string, which is a missing cell."""
    shape = (1, *(axis.size for axis in info.tensor_shape.dim[1:]))
    return tf.zeros(shape, tf.as_dtype(info.dtype)).numpy()


def _prediction_log(signature: str, inputs: Mapping[str, np.ndarray]) -> bytes:
    """TF Serving's `PredictionLog`, whose own package would tie us to its TensorFlow versions."""
    request = _field(1, _field(3, signature.encode()))  # model_spec.signature_name
    for key, values in sorted(inputs.items()):
        tensor = tf.make_tensor_proto(values).SerializeToString()
        request += _field(2, _field(1, key.encode()) + _field(2, tensor))  # inputs[key]
    return _field(6, _field(1, request))  # predict_log.request


def _field(number: int, content: bytes) -> bytes:
    """A protobuf field that holds a string or a message: `BytesValue`'s, under another tag."""
    return bytes([number << 3 | 2]) + BytesValue(value=content).SerializeToString()[1:]
