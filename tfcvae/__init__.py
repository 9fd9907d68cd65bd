"""tfcvae puts small decision trees where a black box usually is: the C+VAE and tree embedding."""

import sys
from importlib import import_module
from typing import Any

from tfcvae import _old_names
from tfcvae._version import __version__ as __version__

# Names load on first use, since importing TensorFlow takes seconds.
_HOMES = {
    "TreeEmbedding": "_embedding.estimator",
    "EmbeddingObjective": "_embedding.objectives",
    "ElasticObjective": "_embedding.objectives",
    "TSNEObjective": "_embedding.objectives",
    "TAO": "_embedding.tao",
    "CVAE": "_cvae.cvae",
    "CVAEClassifier": "_estimators.classifier",
    "ScorecardRegressor": "_estimators.regressor",
    "CVAEHyperModel": "_cvae.training.search",
    "DDT": "_cvae.model.ddt",
    "TreeRefit": "_cvae.training.refit",
    "TreeBoard": "_cvae.training.board",
    "load_model": "_cvae.loading",
    "save_run": "_jobs.save_run",
    "load_run": "_jobs.load_run",
    "evaluate": "_jobs.evaluate",
    "compare": "_jobs.compare",
    "drift": "_jobs.drift",
    "explain": "_jobs.explaining.api",
    "counterfactual": "_jobs.explaining.api",
    "traverse": "_jobs.explaining.api",
    "edit": "_jobs.edit",
    "write_report": "_jobs.report",
    "InputError": "_errors",
    "TrainingError": "_errors",
    "load_data": "_data",
}

__all__ = sorted(_HOMES)
_old_names.register()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tfcvae' has no attribute {name!r}")
    return getattr(import_module(f"tfcvae.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


# Keras opens a saved class only once its module is imported, and has no hook to ask for that. Where
# TensorFlow is loaded already, the import costs little.
if "keras" in sys.modules and "tensorflow" in sys.modules:
    __getattr__("CVAE")
