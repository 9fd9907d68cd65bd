"""Run a SavedModel through the C++ loader that TF Serving uses, without TensorFlow's Python.

`python cxx_loader.py FOLDER REQUESTS.pickle ANSWERS.pickle`. A request is `(inputs, outputs)`:
a dict from tensor names to arrays, and a dict from keys to tensor names.
"""

import ctypes as c
import importlib.util
import pickle
import sys
from pathlib import Path

import numpy as np

HOME = Path(importlib.util.find_spec("tensorflow").origin).parent
c.CDLL(str(HOME / "libtensorflow_framework.so.2"), c.RTLD_GLOBAL)
LIBRARY = c.CDLL(str(HOME / "libtensorflow_cc.so.2"), c.RTLD_GLOBAL)
DTYPES = {1: "float32", 2: "float64", 3: "int32", 4: "uint8", 9: "int64"}
STRING, STRING_BYTES = 7, 24
P = c.c_void_p


class Output(c.Structure):
    _fields_ = (("operation", P), ("index", c.c_int))


def call(name, *arguments, gives=P):
    function = getattr(LIBRARY, f"TF_{name}")
    function.restype = gives
    result = function(*arguments)
    return P(result) if gives is P else result


def checked(name, *arguments):
    status = call("NewStatus")
    result = call(name, *arguments, status)
    if call("GetCode", status, gives=c.c_int):
        raise RuntimeError(call("Message", status, gives=c.c_char_p).decode())
    return result


def to_tensor(array):
    is_string = array.dtype == object
    code = STRING if is_string else {name: code for code, name in DTYPES.items()}[array.dtype.name]
    size = array.size * STRING_BYTES if is_string else array.nbytes
    shape = (c.c_int64 * array.ndim)(*array.shape)
    tensor = call("AllocateTensor", code, shape, array.ndim, c.c_size_t(size))
    start = call("TensorData", tensor).value
    if not is_string:
        c.memmove(start, array.tobytes(), size)
        return tensor
    for position, text in enumerate(array.ravel()):
        data, place = text.encode() if isinstance(text, str) else text, start + position * 24
        call("StringInit", P(place))
        call("StringCopy", P(place), data, c.c_size_t(len(data)))
    return tensor


def from_tensor(tensor):
    rank, code = (call(name, tensor, gives=c.c_int) for name in ("NumDims", "TensorType"))
    shape = [call("Dim", tensor, axis, gives=c.c_int64) for axis in range(rank)]
    start, size = call("TensorData", tensor).value, call("TensorByteSize", tensor, gives=c.c_size_t)
    if code != STRING:
        return np.frombuffer(c.string_at(start, size), DTYPES[code]).reshape(shape)
    texts = [
        c.string_at(call("StringGetDataPointer", at), call("StringGetSize", at, gives=c.c_size_t))
        for at in map(P, range(start, start + size, STRING_BYTES))
    ]
    return np.array([text.decode() for text in texts], object).reshape(shape)


def main(folder, requests, answers):
    LIBRARY._ZN10tensorflow21DisableXlaCompilationEv()  # as the server does, before it loads
    graph, tags = call("NewGraph"), (c.c_char_p * 1)(b"serve")
    options = call("NewSessionOptions")
    session = checked(
        "LoadSessionFromSavedModel", options, None, folder.encode(), tags, 1, graph, None
    )

    def ports(names):
        parts = [name.split(":") for name in names]
        found = [Output(call("GraphOperationByName", graph, n.encode()), int(i)) for n, i in parts]
        return (Output * len(found))(*found)

    results = []
    for inputs, outputs in pickle.loads(Path(requests).read_bytes()):
        given, got = (P * len(inputs))(*map(to_tensor, inputs.values())), (P * len(outputs))()
        feeds, fetches = (
            (ports(inputs), given, len(inputs)),
            (ports(outputs.values()), got, len(got)),
        )
        checked("SessionRun", session, None, *feeds, *fetches, None, 0, None)
        results.append(dict(zip(outputs, (from_tensor(P(each)) for each in got), strict=True)))
    assert not {"tfcvae", "tensorflow", "keras"} & set(sys.modules)
    Path(answers).write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
