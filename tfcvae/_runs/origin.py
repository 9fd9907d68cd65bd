"""Where a run's data came from, so that `evaluate`, `report` and `--resume` can find it again."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from tfcvae._data import Data, DataOptions, Schema, load_data, load_default
from tfcvae._data.first_release import marked
from tfcvae._data.load import readings_for
from tfcvae._data.options import CLASSES
from tfcvae._data.run_folders import holds_only_runs
from tfcvae._errors import InputError, printable

_REMEDY = "Name the rows to use with --data."


@dataclass(frozen=True)
class Origin:
    """`source` is None for the default data set."""

    source: str | None
    test_source: str | None = None
    options: DataOptions = DataOptions()  # noqa: RUF009
    unlabelled: str | None = None

    def load(self, target: str = CLASSES) -> Data:
        """`target` says what the label may be read as, where no flag says so."""
        if self.source is None:
            if self != Origin(None):
                raise InputError("Flags that describe data need --data.")
            return load_default()
        others = {"test_data": self.test_source, "unlabelled": self.unlabelled}
        return load_data(
            self.source, **others, **asdict(replace(self.options, on_disk=True, target=target))
        )

    def to_json(self, data: Data) -> dict[str, object]:
        return {
            "name": data.name,
            "kind": data.kind,
            "source": _absolute(self.source) or data.name,
            "test_source": _absolute(self.test_source),
            "unlabelled": _absolute(self.unlabelled),
            "images": _absolute(self.options.images),
            "options": asdict(replace(self.options, images=None)),
            "fingerprint": data.fingerprint(),
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        options = DataOptions.from_json({"keep_unnamed": True, **marked(saved["options"])})
        options = replace(options, images=saved.get("images"))
        # Release 0.1 recorded `--data digits --out digits` as the path of the run itself.
        source = saved["name"] if holds_only_runs(Path(saved["source"])) else saved["source"]
        return cls(source, saved["test_source"], options, saved["unlabelled"])


def reload_data(saved: Mapping[str, Any], schema: Schema | None = None) -> Data:
    """The data that `Origin.to_json` described, provided that it gives the same rows.

    The run's `schema` says how it was read, which a later release might infer otherwise.
    """
    if saved["source"] is None:
        raise InputError(f"This run was fitted in memory, so it has no rows of its own. {_REMEDY}")
    origin = Origin.from_json(saved)
    if schema is not None and origin.source is not None:
        others = origin.test_source, origin.unlabelled
        with suppress(InputError):  # The plain reading below matches, or says what is wrong.
            options = replace(origin.options, on_disk=True)
            for data in readings_for(schema, origin.source, options, *others):
                if data.fingerprint() == saved["fingerprint"]:
                    return data
    try:
        data = origin.load(schema.options.target if schema else CLASSES)
    except InputError as error:
        raise InputError(f"The run's own data can't be read. {error} {_REMEDY}") from error
    if data.fingerprint() != saved["fingerprint"]:
        raise InputError(
            f"{printable(data.name)} no longer gives the rows that the run was made from. Either "
            f"it has changed, or an earlier release of tfcvae read it differently. {_REMEDY}"
        )
    return data


def why_not_reloaded(error: InputError) -> str:
    """The message of `reload_data`'s error, for a job in which `--data` is no remedy."""
    return str(error).removesuffix(f" {_REMEDY}")


def _absolute(source: str | None) -> str | None:
    is_place = source and Path(source).exists() and not holds_only_runs(Path(source))
    return str(Path(source).resolve()) if source and is_place else source
