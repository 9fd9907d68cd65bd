"""Find the pretrained network through which a modality reads, where it has one."""

from tfcvae._data import Schema
from tfcvae._pretrained.backbone import Backbone
from tfcvae._pretrained.sentences.encoder import SentenceEncoder

_EXTRACTORS = {"sentences": SentenceEncoder}


def extractor_of(schema: Schema) -> type[Backbone] | type[SentenceEncoder]:
    return _EXTRACTORS.get(schema.modality, Backbone)
