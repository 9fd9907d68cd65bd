import keras_tuner
import pytest

from tests.samples import bars
from tfcvae import CVAEHyperModel, load_run
from tfcvae._cvae.training.trainer import Training


def test_a_search_starts_from_the_defaults_resumes_and_leaves_a_run(tfcvae, sources, monkeypatch):
    flags = ("--data", sources["features"][0], "--epochs", 2, "--batch-size", 108, "--width", 16)
    started, start = [], Training.__init__

    def counting(self, settings, *rest):
        started.append(settings)
        if len(started) == 3:
            raise KeyboardInterrupt
        start(self, settings, *rest)

    monkeypatch.setattr(Training, "__init__", counting)
    stopped = tfcvae("tune", *flags, "--lam", 0.5, "--trials", 3, "--out", "r")
    assert (stopped.code, "tfcvae tune --resume --out r" in stopped.err) == (130, True)
    resumed = tfcvae("tune", "--resume", "--out", "r")
    assert "1 defaults" in resumed.out
    assert started[3] == started[2]

    run = load_run("r")
    trials = run.record["trials"]
    assert [trial["trial"] for trial in trials] == [1, 2, 3]
    defaults = {"gamma": 100, "latent_dim": 16, "learning_rate": 0.002, "dropout": 0.25}
    assert trials[0]["values"] == pytest.approx(defaults)
    best = min(trials, key=lambda trial: trial["validation_brier"])
    assert (run.model.gamma, run.model.lam) == (best["values"]["gamma"], 0.5)
    assert tfcvae("evaluate", "r", "--json").json["error"] == best["test_error"]


def test_the_hypermodel_works_in_any_tuner(tmp_path):
    class Eager(CVAEHyperModel):
        def build(self, hp):
            model = super().build(hp)
            model.run_eagerly, model.jit_compile = True, False
            return model

    hypermodel, (x, y) = Eager(3, width=8, lam=0.3), bars(90)
    tuner = keras_tuner.RandomSearch(hypermodel, "val_accuracy", 2, seed=1, directory=tmp_path)
    tuner.search(x, y, batch_size=90, validation_split=0.3, verbose=0)
    best, trial = tuner.get_best_models()[0], tuner.oracle.get_best_trials()[0]
    assert set(trial.hyperparameters.values) == {"gamma", "latent_dim", "learning_rate", "dropout"}
    assert (best.gamma, best.lam) == (trial.hyperparameters["gamma"], 0.3)
    assert len(best.tree.leaves) == 3
