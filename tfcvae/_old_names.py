"""Where the classes that a release's pickles name have moved to."""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

# An old module, and the one that now holds its classes.
MOVED = {
    "tfcvae._cvae.model": "tfcvae._cvae.cvae",
    "tfcvae._cvae.ddt": "tfcvae._cvae.model.ddt",
    "tfcvae._cvae.likelihoods": "tfcvae._cvae.model.likelihoods",
    "tfcvae._cvae.pretrained": "tfcvae._cvae.encoders.pretrained",
    "tfcvae._cvae.refit": "tfcvae._cvae.training.refit",
    "tfcvae._cvae.search": "tfcvae._cvae.training.search",
}
# These still exist, and take `classes_of` as their own `__getattr__`.
_STILL_THERE = ("tfcvae._cvae.model",)


def classes_of(old: str) -> Callable[[str], type]:
    """Finds a class where it has moved to. Nothing is imported until one is asked for."""

    def find(name: str) -> type:
        if not name[:1].isupper():
            raise AttributeError(f"module {old!r} has no attribute {name!r}")
        return getattr(import_module(MOVED[old]), name)

    return find


def register() -> None:
    """Let `pickle` import each module that is gone."""
    for old in MOVED.keys() - _STILL_THERE:
        sys.modules[old] = ModuleType(old)
        vars(sys.modules[old])["__getattr__"] = classes_of(old)
