"""Tune the C+VAE with KerasTuner, in a search that starts from the defaults."""

import inspect
import tempfile
from collections.abc import Callable, Collection
from typing import Any

import keras
import keras_tuner

from tfcvae._cvae.cvae import CVAE
from tfcvae._errors import InputError
from tfcvae._settings.training import SEARCHED, Settings

_RANDOM_TRIALS = 6
_OF_ANY_LAYER = ("name", "dtype", "trainable")


def search_space(
    hp: keras_tuner.HyperParameters, defaults: Settings, fixed: Collection[str] = ()
) -> dict[str, float]:
    """Return a value for each searched setting that isn't `fixed`, from around its default."""

    def around(name: str, factor: float) -> float:
        value = getattr(defaults, name)
        return hp.Float(name, value / factor, value * factor, sampling="log", default=value)

    latent, dropout = defaults.latent_dim, defaults.dropout
    ranges = {
        "gamma": lambda: around("gamma", 10),
        "lam": lambda: around("lam", 10),
        "latent_dim": lambda: hp.Int("latent_dim", max(1, latent // 2), 2 * latent, default=latent),
        "learning_rate": lambda: around("learning_rate", 4),
        "dropout": lambda: hp.Float("dropout", 0, min(0.9, dropout + 0.25), default=dropout),
    }
    return {name: ranges[name]() for name in SEARCHED if name not in fixed}


class CVAEHyperModel(keras_tuner.HyperModel):
    """Search `gamma`, `lam`, `latent_dim`, `learning_rate` and `dropout`, for any tuner.

    `options` go to `CVAE`. A searched setting that is among them is held fixed.
    """

    def __init__(self, num_classes: int, **options: Any) -> None:
        super().__init__()
        known = {*inspect.signature(CVAE.__init__).parameters, "learning_rate", *_OF_ANY_LAYER}
        if unknown := sorted(set(options) - known):
            raise InputError(f"A CVAE has no setting {unknown[0]!r}. Leave it out.")
        self.num_classes, self.options = num_classes, options

    def build(self, hp: keras_tuner.HyperParameters) -> CVAE:
        options = {**self.options, **search_space(hp, Settings(), self.options)}
        optimizer = keras.optimizers.Adam(options.pop("learning_rate"))
        model = CVAE(self.num_classes, **options)
        model.compile(optimizer)
        return model


class _DefaultsFirst(keras_tuner.oracles.BayesianOptimizationOracle):
    def populate_space(self, trial_id: str) -> dict[str, object]:
        if self.trials:
            return super().populate_space(trial_id)
        return {
            "status": "RUNNING",
            "values": {hp.name: hp.default for hp in self.get_space().space},
        }


def search(
    score: Callable[[dict[str, float]], float],
    defaults: Settings,
    *,
    fixed: Collection[str],
    trials: int,
) -> None:
    """Call `score`, which is to be minimised, on the values of each trial in turn.

    The same scores bring the same trials, so a search resumes by answering from its records.
    """
    space = keras_tuner.HyperParameters()
    search_space(space, defaults, fixed)

    class Tuner(keras_tuner.Tuner):
        def run_trial(self, trial: keras_tuner.engine.trial.Trial, **_: object) -> float:
            try:
                return score(dict(trial.hyperparameters.values))
            except Exception as error:  # KerasTuner would print it and go on.
                raise keras_tuner.errors.FatalError from error

    oracle = _DefaultsFirst(
        max_trials=trials,
        hyperparameters=space,
        num_initial_points=_RANDOM_TRIALS,
        seed=defaults.seed + 1,  # KerasTuner takes 0 for no seed.
    )
    with tempfile.TemporaryDirectory() as scratch:
        try:
            Tuner(oracle, directory=scratch).search(verbose=0)
        except keras_tuner.errors.FatalError as error:
            raise error.__cause__ or error from None
