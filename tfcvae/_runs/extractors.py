"""The pretrained network through which each modality reads, where it has one."""

from tfcvae._data import Schema
from tfcvae._runs.backbone import Backbone
from tfcvae._runs.sentences import SentenceEncoder

_EXTRACTORS = {"sentences": SentenceEncoder}


def extractor_of(schema: Schema) -> type[Backbone] | type[SentenceEncoder]:
    return _EXTRACTORS.get(schema.modality, Backbone)
