"""Save variables by name. A file from before a variable was added leaves it at its first value."""

from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence

import keras
import numpy as np

from tfcvae._errors import InputError

VERSION_KEY, FIRST_VERSION = "format_version", 1
MAPS_VERSION = 3  # This format added evidence maps, the classes' totals and the flow.


class NamedState:
    """This is a mixin for Keras layers whose own variables are all made by `add_state`."""

    add_weight: Callable[..., keras.Variable]
    _state_names: tuple[str, ...] = ()

    def add_state(
        self, name: str, value: np.ndarray, *, trainable: bool = False, since: int = FIRST_VERSION
    ) -> None:
        """Make `self.NAME` a variable. It keeps its dtype under mixed precision.

        `since` is the first format to hold it. For a new variable, pass one more than the highest
        in the last release, and a `value` with which older models give their old answers.
        """
        variable = self.add_weight(
            name=name,
            shape=value.shape,
            dtype=value.dtype.name,
            initializer=lambda shape, dtype: keras.ops.convert_to_tensor(value, dtype),
            trainable=trainable,
            autocast=False,
            aggregation="mean" if trainable else "only_first_replica",
        )
        variable.since = since
        setattr(self, name, variable)
        self._state_names = (*self._state_names, name)

    def save_own_variables(self, store: MutableMapping[str, np.ndarray]) -> None:
        own = [getattr(self, name) for name in self._state_names]
        store[VERSION_KEY] = format_version(own)
        for variable in own:
            store[variable.name] = variable.numpy()

    def load_own_variables(self, store: Mapping[str, np.ndarray]) -> None:
        own = [getattr(self, name) for name in self._state_names]
        for variable in held_in(int(stored(store, VERSION_KEY)), own):
            variable.assign(stored(store, variable.name, variable.shape))


def _since(variable: keras.Variable) -> int:
    return getattr(variable, "since", FIRST_VERSION)


def format_version(variables: Iterable[keras.Variable]) -> np.ndarray:
    """Return the first format that holds all of `variables`."""
    return np.array(max(map(_since, variables), default=FIRST_VERSION), np.int64)


def held_in(version: int, variables: Sequence[keras.Variable]) -> list[keras.Variable]:
    """Return the variables that a file of format `version` holds.

    It holds no newer ones, nor an optimizer's variables for those.
    """
    if version > (known := format_version(variables)):
        raise InputError(
            f"This model has format {version}, and this tfcvae reads up to {known}. Upgrade tfcvae."
        )
    # An optimizer names its variables after the model's, as in `cvae_class_means_momentum`.
    newer = {each.path.replace("/", "_") for each in variables if _since(each) > version}
    older = [each for each in variables if _since(each) <= version]
    return [each for each in older if each.name.rpartition("_")[0] not in newer]


def stored(store: Mapping[str, np.ndarray], key: str, shape: Sequence[int] = ()) -> np.ndarray:
    keys = store.keys()  # Keras's stores don't support `in`.
    if key not in keys or (value := store[key]).shape != tuple(shape):
        raise InputError(
            f"The saved model is damaged: it has no {key!r} of shape {tuple(shape)}. "
            "Copy it again, or train again."
        )
    return value
