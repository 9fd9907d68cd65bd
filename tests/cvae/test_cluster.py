import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.samples import bars
from tfcvae import InputError, load_run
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


def can_isolate():
    tools = shutil.which("unshare") and shutil.which("ip")
    return (
        tools and subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0
    )


@pytest.mark.usefixtures("all_cores")
@pytest.mark.skipif(
    not can_isolate(), reason="workers listen everywhere, so this needs a namespace"
)
def test_two_workers_agree_and_resume_after_one_is_killed(sources, tmp_path):
    np.savez(tmp_path / "more.npz", x=bars(100, seed=3)[0])
    flags = (
        f"--data {sources['images'][0]} --epochs 5 --width 16 --latent-dim 4 --learning-rate 0.02 "
        f"--max-leaves 4 --unlabelled {tmp_path / 'more.npz'}"
    )
    command = [
        sys.executable,
        "-m",
        "benchmarks.workers",
        "--scratch",
        tmp_path,
        "--",
        *flags.split(),
    ]
    result = json.loads(
        subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    )
    assert result["same_weights"]
    assert result["resumed_after"] >= 1
    assert result["error"] < 0.1
    run = load_run(tmp_path / "run0")
    assert (len(run.tree.leaves), run.record["unlabelled"]) == (4, 100)


def test_only_one_task_is_the_chief(monkeypatch):
    def role(cluster, kind, index):
        config = {"cluster": cluster, "task": {"type": kind, "index": index}}
        monkeypatch.setenv("TF_CONFIG", json.dumps(config))
        return is_chief("multi-worker")

    assert [role({"worker": ["a", "b"]}, "worker", i) for i in (0, 1)] == [True, False]
    assert not role({"chief": ["a"], "worker": ["b"]}, "worker", 0)
    with pytest.raises(InputError, match="TF_CONFIG"):
        role({"worker": ["a"]}, "worker", 1)
