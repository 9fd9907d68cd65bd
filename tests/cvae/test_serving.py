import io
import json
import pickle
import shutil
import socket
import subprocess
import sys
import time
import unicodedata
import urllib.request
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from PIL import Image
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.core.protobuf import saved_model_pb2

from tests import samples
from tfcvae._export.tensorflow.modalities.cells import parse_days

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="opens TensorFlow's .so files")
LEFT_OUT_OF_FAST = {"novelty", "reasons", "reason_points", "rather_than"}
LEFT_OUT_OF_FAST |= {"regions", "region_parts", "region_points", "points"}


def fields(message):
    """A protobuf message's fields of strings and messages, as lists by number."""
    found = defaultdict(list)
    for field in UnknownFieldSet(Empty.FromString(message)):
        found[field.field_number].append(field.data)
    return found


def warm_up_requests(model):
    for record in tf.data.TFRecordDataset(str(model / "assets.extra/tf_serving_warmup_requests")):
        request = fields(fields(fields(record.numpy())[6][0])[1][0])
        inputs = {
            entry[1][0].decode(): tf.make_ndarray(TensorProto.FromString(entry[2][0]))
            for entry in map(fields, request[2])
        }
        yield fields(request[1][0])[3][0].decode(), inputs


def serve(run, folder, *requests, model=None):
    """Each request is a signature's name and its inputs. As in a server, the warm-up runs first."""
    model = model or run.folder / "serving" / "1"
    saved, warm_up = (model / "saved_model.pb").read_bytes(), dict(warm_up_requests(model))
    assert b"_XlaMustCompile" not in saved
    signatures = saved_model_pb2.SavedModel.FromString(saved).meta_graphs[0].signature_def
    assert set(warm_up) == set(signatures) - {"__saved_model_init_op", "serve"}
    default, fast = signatures["serving_default"], signatures["serving_fast"]
    assert _typed(fast.inputs) == _typed(default.inputs)
    kept = {key: info for key, info in default.outputs.items() if key not in LEFT_OUT_OF_FAST}
    assert _typed(fast.outputs) == _typed(kept)
    calls = []
    for name, inputs in (*warm_up.items(), *requests):
        signature = signatures[name]
        assert set(signature.inputs) == set(inputs)
        feeds = {signature.inputs[key].name: values for key, values in inputs.items()}
        calls.append((feeds, {key: info.name for key, info in signature.outputs.items()}))
    (folder / "in").write_bytes(pickle.dumps(calls))
    loader = Path(__file__).with_name("cxx_loader.py")
    command = [sys.executable, loader, model, folder / "in", folder / "out"]
    subprocess.run(command, check=True)
    return pickle.loads((folder / "out").read_bytes())[len(warm_up) :]


def _typed(tensors):
    return {
        key: (info.dtype, [axis.size for axis in info.tensor_shape.dim])
        for key, info in tensors.items()
    }


def assert_fast_is_the_same(fast, default):
    for key, values in fast.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(values, default[key], atol=1e-6)
        else:
            assert values.tolist() == default[key].tolist()


def first_row(inputs):
    return {name: values[:1] for name, values in inputs.items()}


def assert_as_predicted(run, answer, expected, tolerance=1e-4):
    assert answer["prediction"].tolist() == expected["prediction"].tolist()
    assert answer["leaf"].tolist() == expected["leaf"].tolist()
    probabilities = expected[[f"p_{name}" for name in run.schema.classes]]
    np.testing.assert_allclose(answer["probabilities"], probabilities, atol=tolerance)
    np.testing.assert_allclose(answer["confidence"], expected["confidence"], atol=tolerance)
    for path, leaf in zip(answer["path"], answer["leaf"], strict=True):
        assert path[path >= 0].tolist() == run.tree.path(leaf)


def check_batches(run, folder, inputs, source, *more):
    """Batches of 1,000 and of 1. Returns the answers to `more`."""
    default = [("serving_default", each) for each in (inputs, first_row(inputs))]
    whole, one, fast, *others = serve(run, folder, *default, ("serving_fast", inputs), *more)
    assert_fast_is_the_same(fast, whole)
    expected = run.predict(source)
    assert len(expected) == 1000
    assert_as_predicted(run, whole, expected)
    assert_as_predicted(run, one, expected[:1])
    return others


@needs_linux
def test_images_as_pixels_and_as_files(image_run, tmp_path):
    x, files = samples.bars(1000, seed=5)[0], []
    (photos := tmp_path / "photos").mkdir()
    for index, (mode, suffix) in enumerate([("L", "png"), ("RGB", "jpeg"), ("RGBA", "png")]):
        picture = Image.fromarray(x[index, :, :, 0]).resize((15, 13)).convert(mode)
        picture.save(buffer := io.BytesIO(), suffix)
        files.append(buffer.getvalue())
        (photos / f"{index}.{suffix}").write_bytes(files[-1])
    codes = image_run.model.class_means.numpy()
    from_files, encoded, decoded = check_batches(
        *(image_run, tmp_path, {"images": x}, x),
        ("serving_bytes", {"image_bytes": np.array(files, object)}),
        ("encode", {"images": x}),
        ("decode", {"codes": codes}),
    )
    assert_as_predicted(image_run, from_files, image_run.predict(photos), tolerance=0.01)
    np.testing.assert_allclose(encoded["mean"], image_run.model.encode(x)[0], atol=1e-4)
    np.testing.assert_allclose(decoded["images"], 255 * image_run.model.decode(codes), atol=0.51)


def test_serving_fast_runs_the_encoder_and_nothing_of_the_decoder(image_run):
    served = tf.saved_model.load(str(image_run.folder / "serving" / "1"))

    def cost(name):
        """Count the operations with weights in a signature, and the weights that it reads."""
        function = served.signatures[name]
        graph = function.graph.as_graph_def()
        ops = Counter(node.op for each in graph.library.function for node in each.node_def)
        weighted = {op: count for op, count in ops.items() if "Conv" in op or op == "BiasAdd"}
        return weighted, sum(np.prod(each.shape) for each in function.variables)

    fast, encode, default = map(cost, ("serving_fast", "encode", "serving_default"))
    assert fast[0] == encode[0] != default[0]
    assert fast[1] == encode[1] + image_run.model.calibration.shape[0] < default[1]


@needs_linux
def test_float_arrays(features_run, tmp_path):
    x = samples.blobs(1000, seed=5)[0]
    check_batches(features_run, tmp_path, {"features": x}, x)


@needs_linux
def test_a_table_with_gaps_unseen_categories_and_awkward_names(table_run, tmp_path):
    frame = samples.applications(1000, seed=5).astype({"income": float})
    frame.loc[:9, "city"] = "Reykjavík"
    frame.loc[10:19, "city"] = unicodedata.normalize("NFD", " Zürich ")
    frame.loc[20:29, ["income", "opened", "class"]] = None
    names = {column.name: column.input for column in table_run.schema.columns}
    assert names == {n: n for n in ("income", "city", "opened")} | {
        "debt ratio": "debt_ratio",
        "class": "class_",
    }
    strings = {
        served: frame[name].astype("str").fillna("").to_numpy(object)
        for name, served in names.items()
    }
    numbers = {names[name]: frame[name].to_numpy(np.float32) for name in ("income", "debt ratio")}
    (answer,) = check_batches(
        table_run, tmp_path, strings | numbers, frame, ("serving_strings", strings)
    )
    assert_as_predicted(table_run, answer, table_run.predict(frame))


@needs_linux
def test_text_in_several_scripts(text_run, tmp_path):
    texts = samples.messages(1000, seed=5)["text"].to_numpy(object, copy=True)
    texts[:4] = "CAFÉ, ελιές!", "", "nothing known", unicodedata.normalize("NFD", "Crème équipe")
    check_batches(text_run, tmp_path, {"text": texts}, pd.DataFrame({"text": texts}))


def test_dates_are_parsed_as_pandas_does():
    dates = ["1600-02-29", "1969-12-31 23:59", "2024-03-01T09:30:15.5Z", "2100-01-01T00:00-03:30"]
    moments = [pd.to_datetime(date, utc=True).floor("s").timestamp() / 86_400 for date in dates]
    np.testing.assert_allclose(
        parse_days(tf.constant([[*dates, " "]]), ["d"])[0], [*moments, np.nan], 1e-12
    )
    with pytest.raises(tf.errors.InvalidArgumentError, match="opened takes dates such as"):
        parse_days(tf.constant([["2024-02-01"], ["01/02/2024"]]), ["closed", "opened"])


@pytest.mark.skipif(not shutil.which("tensorflow_model_server"), reason="TF Serving is not on PATH")
def test_the_rest_api(text_run):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    base = f"--model_base_path={(text_run.folder / 'serving').resolve()}"
    command = ["tensorflow_model_server", f"--rest_api_port={port}", "--model_name=m", base]
    body = json.dumps({"instances": [{"text": "café and soup"}]}).encode()
    with subprocess.Popen(command) as server:
        try:
            for _ in range(60):
                try:
                    reply = urllib.request.urlopen(
                        f"http://127.0.0.1:{port}/v1/models/m:predict", body
                    )
                    break
                except OSError:
                    time.sleep(1)
            else:
                pytest.fail("the server didn't answer")
            (answer,) = json.load(reply)["predictions"]
        finally:
            server.terminate()
    expected = text_run.predict(pd.DataFrame({"text": ["café and soup"]}))
    assert_as_predicted(text_run, {key: np.array([each]) for key, each in answer.items()}, expected)
