"""The process-wide settings that a command may make and a library may not."""

import atexit
import contextlib
import ctypes
import gc
import importlib.machinery
import logging
import os
import platform
import signal
import sys
from collections.abc import Iterator
from typing import Any

from tfcvae._errors import TrainingError, log, printable
from tfcvae._files import without_standard_error

# Imports and tracing make millions of lasting objects, which Python would scan again and again.
_OBJECTS_A_COLLECTION = 200_000
# glibc's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD, and megabytes for each.
_MALLOC_OPTIONS = {-1: 128, -2: 64, -3: 32}


class Terminated(KeyboardInterrupt):
    """SIGTERM raises this, so that it stops a job as Ctrl-C does."""


@contextlib.contextmanager
def as_a_command() -> Iterator[None]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # Else TensorFlow takes all of a GPU's memory as it starts.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    # TF32 rounds products to 10 bits, so scores would hold for this GPU only.
    os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
    atexit.register(gc.freeze)  # which spares the last scans of all those objects
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.ERROR)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")

    def terminate(*_: object) -> None:
        raise Terminated

    with contextlib.ExitStack() as undo:
        undo.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, terminate))
        undo.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(_OBJECTS_A_COLLECTION)
        if os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3":
            sys.meta_path.insert(0, quiet := _QuietImport())
            undo.callback(sys.meta_path.remove, quiet)
        log.addHandler(notices := _Notices())
        undo.callback(log.removeHandler, notices)
        log.propagate = False
        undo.callback(setattr, log, "propagate", True)
        with _explaining_memory():
            yield


def train_with_onednn() -> None:
    """Have convolutions train in two thirds of the time. TensorFlow does so only with AVX-512.

    Only evidence maps ask for it, since a batch of one row is then far slower.
    """
    if platform.machine() in ("x86_64", "AMD64") and "tensorflow" not in sys.modules:
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def keep_freed_memory() -> None:
    """Stop glibc from freeing each training step's buffers, only to fault them in again."""
    is_set = any(name.startswith("MALLOC_") for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not is_set:
        for option, megabytes in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, megabytes * 2**20)


@contextlib.contextmanager
def _explaining_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not _is_out_of_memory(error):
            raise
        raise TrainingError(
            "The device ran out of memory. Close other programs that use it, or train again with a "
            "lower --batch-size, --image-size or --width. To use the CPU in place of a GPU, set "
            "CUDA_VISIBLE_DEVICES=-1."
        ) from error


def _is_out_of_memory(error: Exception) -> bool:
    tf = sys.modules.get("tensorflow")
    if tf is None:
        return False
    # A copy to a full GPU fails as an internal error.
    return isinstance(error, tf.errors.ResourceExhaustedError) or (
        isinstance(error, tf.errors.InternalError) and "Dst tensor is not init" in error.message
    )


class _QuietImport:
    """TensorFlow's libraries announce oneDNN as they load, whatever the log level.

    Turning oneDNN off would silence them too, but doubles the time of convolutions.
    """

    def find_spec(
        self, name: str, *_: object, **__: object
    ) -> importlib.machinery.ModuleSpec | None:
        spec: Any = importlib.machinery.PathFinder.find_spec(name) if name == "tensorflow" else None
        if spec is not None:
            spec.loader.exec_module = without_standard_error()(spec.loader.exec_module)
        return spec


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar redirects it.
        print(f"note: {printable(record.getMessage())}", file=sys.stderr)
