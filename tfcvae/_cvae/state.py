"""Variables that are saved by name, so that adding one doesn't break older files."""

from typing import Any

import keras
import numpy as np

from tfcvae._errors import InputError

FORMAT_VERSION = 1


class NamedState:
    """A mixin for Keras layers whose own variables are all made by `add_state`."""

    _state_names: tuple[str, ...] = ()

    def add_state(self: Any, name: str, value: np.ndarray, *, trainable: bool = False) -> None:
        """Make `self.NAME` a variable. It keeps its dtype under mixed precision."""
        variable = self.add_weight(
            name=name,
            shape=value.shape,
            dtype=value.dtype.name,
            initializer=lambda shape, dtype: keras.ops.convert_to_tensor(value, dtype),
            trainable=trainable,
            autocast=False,
            aggregation="mean" if trainable else "only_first_replica",
        )
        setattr(self, name, variable)
        self._state_names = (*self._state_names, name)

    def save_own_variables(self, store: Any) -> None:
        store["format_version"] = np.int64(FORMAT_VERSION)
        for name in self._state_names:
            store[name] = getattr(self, name).numpy()

    def load_own_variables(self, store: Any) -> None:
        version = int(np.asarray(store["format_version"]))
        if version > FORMAT_VERSION:
            raise InputError(
                f"This model has format {version}, and this tfcvae reads up to {FORMAT_VERSION}. "
                "Upgrade tfcvae."
            )
        for name in self._state_names:
            getattr(self, name).assign(np.asarray(store[name]))
