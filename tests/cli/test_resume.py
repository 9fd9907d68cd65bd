import signal

import numpy as np
import pytest

from tests.samples import TINY_FLAGS
from tfcvae import load_run
from tfcvae._runs import checkpoint


@pytest.mark.parametrize(
    "more",
    [("--warp", 0.1, "--averaging"), ("--max-leaves", 5)],
)
def test_a_stopped_run_resumes_to_the_same_bits(tfcvae, sources, monkeypatch, more):
    flags = ("--data", sources["images"][0], *TINY_FLAGS, "--epochs", 4, "--no-serving", *more)
    whole = tfcvae("train", *flags, "--out", "whole", "--json").json
    write = checkpoint.write_snapshot

    def write_and_stop(path, arrays):
        write(path, arrays)
        if '"epoch": 2' in str(arrays["history"]):
            signal.raise_signal(signal.SIGTERM)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "write_snapshot", write_and_stop)
        stopped = tfcvae("train", *flags, "--out", "my run")
    assert stopped.code == 143
    assert "tfcvae train --resume --out 'my run'" in stopped.err

    again = ("train", "--out", "my run")
    assert "unfinished run" in tfcvae(*again, *flags).err
    assert "is unfinished" in tfcvae("evaluate", "my run").err
    assert "--lam 0.1, not 0.2" in tfcvae(*again, "--resume", "--lam", 0.2).err
    np.savez("other.npz", **{key: each[1:] for key, each in np.load(flags[1]).items()})
    assert "other data" in tfcvae(*again, "--resume", "--data", "other.npz").err

    resumed = tfcvae(*again, "--resume", "--json")
    assert "Resuming after epoch 2" in resumed.err
    assert resumed.json["elbo"] == pytest.approx(whole["elbo"], abs=0)
    runs = load_run("whole"), load_run("my run")
    assert all(map(np.array_equal, *(run.model.get_weights() for run in runs)))
    assert runs[0].history.equals(runs[1].history)
    assert "already finished" in tfcvae(*again, "--resume", *flags).err
