import signal

import numpy as np

from tests.maps.spotted import write_spotted
from tfcvae import load_run
from tfcvae._cvae.flow import training
from tfcvae._explain.counterfactuals import redrawing
from tfcvae._runs import checkpoint


def test_a_run_stopped_in_either_stage_resumes_to_the_same_bits(tfcvae, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_STEPS_A_CHECKPOINT", 2)
    monkeypatch.setattr(redrawing, "ATTEMPTS", redrawing.ATTEMPTS[:1])
    flags = ("--data", write_spotted(tmp_path / "spots.npz", 60, 9), "--epochs", 2, "--no-serving")
    whole = tfcvae("train", *flags, "--draw-steps", 4, "--out", "whole")
    told = whole.err.index("The classifier is trained, with"), whole.err.index("Scoring and saving")
    assert told[0] < told[1] and "can't draw these images" in " ".join(whole.out.split())
    assert "a small convolutional network" in whole.out
    write = checkpoint.write_snapshot

    def write_and_stop(path, arrays):
        write(path, arrays)
        if path.name == "flow.npz" or '"epoch": 2' not in str(arrays["history"]):
            signal.raise_signal(signal.SIGTERM)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "write_snapshot", write_and_stop)
        assert tfcvae("train", *flags, "--draw-steps", 4, "--out", "run").code == 143
        second = tfcvae("train", "--resume", "--out", "run", "--no-serving")
    assert second.code == 143 and "Resuming after epoch 1" in second.err
    third = tfcvae("train", "--resume", "--out", "run", "--no-serving")
    assert third.code == 0 and "second stage after step 2" in third.err
    models = load_run("whole").model, load_run("run").model
    assert all(map(np.array_equal, *(model.get_weights() for model in models)))
    assert all(map(np.array_equal, *(model.flow.get_weights() for model in models)))
