"""Images, served through the pretrained network."""

from tfcvae._data import Schema
from tfcvae._export.tensorflow.modalities.frames import judged
from tfcvae._export.tensorflow.modalities.images import entrances
from tfcvae._export.tensorflow.serving import Serving


def serving(schema: Schema) -> Serving:
    network = schema.extractor.network
    then = judged(schema, network)
    return Serving(entrances(schema.shape, schema.options.pixel_range, then), [network])
