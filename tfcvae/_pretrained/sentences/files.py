"""Find a pretrained model's files, in a folder or on the Hugging Face hub."""

import json
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

HUB = "hf://"

Json = dict[str, Any]


class Unsuited(Exception):
    """Its message ends the sentence "The model can't be used: ..."."""


def hub_address(name: str) -> tuple[str, str | None]:
    """Return the repository and the revision, if any, of `hf://OWNER/MODEL@REVISION`."""
    repository, at, revision = name.removeprefix(HUB).partition("@")
    if at and not revision:
        raise Unsuited("no branch, tag or commit follows its @")
    return repository, revision or None


@dataclass(frozen=True)
class Files:
    """A file is downloaded only when asked for, so that a refusal doesn't wait for the weights."""

    name: str

    def find(self, *components: str) -> Path | None:
        file = "/".join(filter(None, components))
        if self.name.startswith(HUB):
            return self._download(file)
        folder = Path(self.name).expanduser()
        if not folder.is_dir():
            raise Unsuited(f"it is no folder, and doesn't begin with {HUB}")
        return folder / file if (folder / file).is_file() else None

    def need(self, *components: str) -> Path:
        if (path := self.find(*components)) is None:
            raise Unsuited(f"it has no {components[-1]}")
        return path

    def settings(self, *components: str) -> Json:
        """Read a JSON file, or return an empty dictionary if it is absent."""
        path = self.find(*components)
        return json.loads(path.read_bytes()) if path else {}

    def _download(self, file: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        repository, revision = hub_address(self.name)
        try:
            return Path(hf_hub_download(repository, file, revision=revision))
        except errors.RemoteEntryNotFoundError:
            return None
        except Exception as error:  # The client, its transport and the disk each fail their way.
            if isinstance(error, errors.LocalEntryNotFoundError):
                # A mirror's plain 404 lacks the hub's own header, so the client takes it for an
                # outage. In a real outage, the cache may have a note that the file is absent.
                response = getattr(error.__cause__, "response", None)
                if response is not None and response.status_code == HTTPStatus.NOT_FOUND:
                    return None
                if try_to_load_from_cache(repository, file, revision=revision) is not None:
                    return None
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            if isinstance(error, errors.RevisionNotFoundError):
                reason = f"it has no revision {revision}"
            raise Unsuited(f"the hub didn't give its {file} ({reason})") from error
