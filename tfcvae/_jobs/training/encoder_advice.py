"""Tell whoever trains on photos from scratch what a pretrained encoder would add."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import fields

from tfcvae._data import Schema
from tfcvae._data.schema.modalities.images import holds_photos
from tfcvae._errors import notice, printable
from tfcvae._runs.origin import Origin

_ENCODER = "hf://facebook/dinov2-small"
# These say what is to be learned. The other settings were chosen for a network of pixels.
_KEPT = ("class_weight", "max_leaves", "seed")


def tell_of_encoder(origin: Origin, chosen: Mapping[str, object], schema: Schema) -> None:
    if "encoder" in chosen or origin.source is None or not holds_photos(schema):
        return
    given = {"data": origin.source, **dict(_data_flags(origin))}
    given |= {name: chosen[name] for name in _KEPT if name in chosen} | {"encoder": _ENCODER}
    flags = " ".join(_flag(name, value) for name, value in given.items())
    notice(
        "These photos are learned from scratch. On everyday scenes and objects, a pretrained "
        "encoder makes far fewer mistakes, though its decoder draws nothing. "
        'It needs pip install ".[pretrained]" in tfcvae\'s folder, and a '
        f"download of 90 MB. Then run: tfcvae train {printable(flags)}"
    )


def _data_flags(origin: Origin) -> Iterator[tuple[str, object]]:
    others = {"test_data": origin.test_source, "unlabelled": origin.unlabelled}
    yield from ((name, source) for name, source in others.items() if source)
    for each in fields(origin.options):
        value = getattr(origin.options, each.name)
        if each.metadata and value != each.default and each.name != "image_size":
            yield each.name, ",".join(value) if isinstance(value, tuple) else value


def _flag(name: str, value: object) -> str:
    joint = "=" if str(value).startswith("-") else " "
    return f"--{name.replace('_', '-')}{joint}{shlex.quote(str(value))}"
