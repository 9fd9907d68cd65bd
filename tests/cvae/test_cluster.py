import json
import subprocess
import sys
from pathlib import Path

import pytest

from tfcvae import InputError
from tfcvae._settings.workers import is_chief

ROOT = Path(__file__).resolve().parents[2]
TWO_DEVICES = """
import keras, numpy as np, tensorflow as tf
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
import tfcvae
from tests.samples import bars
from tfcvae._cvae.training.strategies import Strategy

def after_a_step(strategy):
    with strategy.distribution.scope():
        model = tfcvae.CVAE(3, latent_dim=4, width=8, seed=0, dropout=0.2, swap_weight=1, gamma=10)
        model.compile(keras.optimizers.SGD(0.01), jit_compile=False)
        model.build((None, 8, 8, 1))
    before = model.heads.kernel.numpy()
    loss = model.fit(*bars(32), batch_size=32, verbose=0).history["loss"]
    assert np.abs(model.heads.kernel.numpy() - before).max() > 1e-3
    return [loss, *model.get_weights()]

two = Strategy("mirrored")
assert str(two) == "CPU, 2 replicas"
for a, b in zip(after_a_step(Strategy()), after_a_step(two), strict=True):
    np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-6)

from tfcvae import load_data
from tfcvae._fitting.preparation import prepare
from dataclasses import replace

x, y = bars(96)
data = load_data(x)
data = replace(data, train=replace(data.train, labels=y.astype(str).astype(object)))
job = prepare(data, {"encoder": "conv", "width": 8, "epochs": 2, "max_leaves": 4})
assert len(job.training(two).run().model.tree.leaves) == 4
"""


@pytest.mark.usefixtures("all_cores")
def test_two_devices_take_the_same_step_as_one_and_run_a_recipe():
    subprocess.run([sys.executable, "-c", TWO_DEVICES], cwd=ROOT, check=True)


def test_only_one_task_is_the_chief(monkeypatch):
    def role(cluster, kind, index):
        config = {"cluster": cluster, "task": {"type": kind, "index": index}}
        monkeypatch.setenv("TF_CONFIG", json.dumps(config))
        return is_chief("multi-worker")

    assert [role({"worker": ["a", "b"]}, "worker", i) for i in (0, 1)] == [True, False]
    assert not role({"chief": ["a"], "worker": ["b"]}, "worker", 0)
    with pytest.raises(InputError, match="TF_CONFIG"):
        role({"worker": ["a"]}, "worker", 1)
