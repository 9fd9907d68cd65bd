"""Run a LiteRT graph, which needs no TensorFlow."""

import os
import threading

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tfcvae._files import without_standard_error


class LiteRTGraph:
    """A function from one float32 matrix to another, which threads can share."""

    def __init__(self, content: np.ndarray) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        with without_standard_error():  # LiteRT announces its kernels, and has no log level.
            self._graph = Interpreter(model_content=content.tobytes(), num_threads=cores)
            self._graph.allocate_tensors()
        self._input = self._graph.get_input_details()[0]["index"]
        self._output = self._graph.get_output_details()[0]["index"]
        self._lock = threading.Lock()

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        with self._lock:
            self._graph.resize_tensor_input(self._input, batch.shape)
            self._graph.allocate_tensors()
            self._graph.set_tensor(self._input, batch)
            self._graph.invoke()
            return self._graph.get_tensor(self._output)
