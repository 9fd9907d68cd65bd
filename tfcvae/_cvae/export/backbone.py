"""Images, served through the pretrained network."""

from tfcvae._cvae.export.frames import judged
from tfcvae._cvae.export.images import entrances
from tfcvae._cvae.export.serving import Serving
from tfcvae._data import Schema


def serving(schema: Schema) -> Serving:
    network = schema.extractor.network
    then = judged(schema, network)
    return Serving(entrances(schema.shape, schema.options.pixel_range, then), [network])
