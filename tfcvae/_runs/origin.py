"""Where a run's data came from, so that `evaluate`, `report` and `--resume` can find it again."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from tfcvae._data import Data, DataOptions, load_data, load_default
from tfcvae._errors import InputError, printable


@dataclass(frozen=True)
class Origin:
    """`source` is None for the default data set."""

    source: str | None
    test_source: str | None = None
    options: DataOptions = DataOptions()  # noqa: RUF009
    unlabelled: str | None = None

    def load(self) -> Data:
        if self.source is None:
            if self != Origin(None):
                raise InputError("Flags that describe data need --data.")
            return load_default()
        others = {"test_data": self.test_source, "unlabelled": self.unlabelled}
        return load_data(self.source, **others, **asdict(self.options))

    def to_json(self, data: Data) -> dict[str, Any]:
        return {
            "name": data.name,
            "kind": data.kind,
            "source": _absolute(self.source) or data.name,
            "test_source": _absolute(self.test_source),
            "unlabelled": _absolute(self.unlabelled),
            "options": asdict(self.options),
            "fingerprint": data.fingerprint(),
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        options = DataOptions.from_json({"keep_unnamed": True, **saved["options"]})
        return cls(saved["source"], saved["test_source"], options, saved["unlabelled"])


def reload_data(saved: Mapping[str, Any]) -> Data:
    """The data that `Origin.to_json` described, provided that it hasn't changed."""
    remedy = "Name the rows to use with --data."
    try:
        data = Origin.from_json(saved).load()
    except InputError as error:
        raise InputError(f"The run's own data can't be read. {error} {remedy}") from error
    if data.fingerprint() != saved["fingerprint"]:
        raise InputError(f"{printable(data.name)} has changed since the run was made. {remedy}")
    return data


def _absolute(source: str | None) -> str | None:
    return str(Path(source).resolve()) if source and Path(source).exists() else source
