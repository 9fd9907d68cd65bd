"""No test here needs a GPU: the list of devices and TensorFlow's errors are mocked."""

import os

import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from tests import samples
from tfcvae._cli.process import as_a_command
from tfcvae._cvae.training.trainer import Training
from tfcvae._keras import devices
from tfcvae._settings.data_facts import DataFacts
from tfcvae._settings.recipes import resolve


@pytest.fixture
def plug_in(monkeypatch):
    def plug(*capabilities):
        monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: list(capabilities))
        monkeypatch.setattr(
            tf.config.experimental, "get_device_details", lambda gpu: {"compute_capability": gpu}
        )

    return plug


def test_a_command_grows_memory_and_turns_tf32_off_unless_told_otherwise(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    with as_a_command():
        assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
        assert os.environ["NVIDIA_TF32_OVERRIDE"] == "0"
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "false"
    with as_a_command():
        assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "false"


@pytest.mark.parametrize(
    "error",
    [
        tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor"),
        tf.errors.InternalError(None, None, "Failed copying: Dst tensor is not initialized."),
    ],
)
def test_running_out_of_memory_is_explained(tfcvae, sources, monkeypatch, error):
    def run_out(*_):
        raise error

    monkeypatch.setattr(Training, "__init__", run_out)
    result = tfcvae("train", "--data", sources["images"][0], "--out", "run", *samples.TINY_FLAGS)
    assert result.code == 1
    assert "ran out of memory" in result.err
    assert "--batch-size" in result.err


def test_only_a_cpu_goes_without_xla_for_convolutions(plug_in):
    photos = DataFacts("images", (32, 32, 3), 50_000, 10)
    plug_in()
    assert not resolve({}, photos, devices.has_gpu).xla
    plug_in((8, 0))
    assert resolve({}, photos, devices.has_gpu).xla
    assert not resolve({"xla": False}, photos, devices.has_gpu).xla
    assert resolve({}, DataFacts("table", (9,), 50_000, 10), pytest.fail).xla


@pytest.mark.parametrize(
    ("gpu", "override", "is_told"), [((8, 6), "", True), ((7, 5), "", False), ((9, 0), "0", False)]
)
def test_the_library_tells_of_tf32_and_leaves_it_on(
    plug_in, monkeypatch, caplog, gpu, override, is_told
):
    plug_in(gpu)
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", override)
    devices.tell_of_tf32()
    assert ("TF32" in caplog.text) == is_told
    assert tf.config.experimental.tensor_float_32_execution_enabled()


def test_a_dense_run_is_served_with_every_product_on_the_cpu(table_run):
    saved = SavedModel.FromString((table_run.folder / "serving/1/saved_model.pb").read_bytes())
    functions = saved.meta_graphs[0].graph_def.library.function
    nodes = [node for function in functions for node in function.node_def]
    products = [node for node in nodes if "MatMul" in node.op or node.op == "Einsum"]
    assert {node.device for node in products} == {"/device:CPU:0"}
