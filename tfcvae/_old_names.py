"""Where the classes that a release's pickles name have moved to."""

from collections.abc import Callable
from importlib import import_module

MOVED = {
    "tfcvae._cvae.model.CVAE": "tfcvae._cvae.cvae.CVAE",
}


def moved_from(module: str) -> Callable[[str], type]:
    """The `__getattr__` of a module that once held such a class."""

    def find(name: str) -> type:
        if f"{module}.{name}" not in MOVED:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        home, _, name = MOVED[f"{module}.{name}"].rpartition(".")
        return getattr(import_module(home), name)

    return find
