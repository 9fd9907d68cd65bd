"""Each modality has its own explainer."""

from tfcvae._data import Schema
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.modalities.arrays import ArrayExplainer
from tfcvae._explain.modalities.backbone import BackboneExplainer
from tfcvae._explain.modalities.evidence import EvidenceExplainer
from tfcvae._explain.modalities.images import ImageExplainer
from tfcvae._explain.modalities.parts import PartsExplainer
from tfcvae._explain.modalities.redrawn import RedrawingExplainer
from tfcvae._explain.modalities.sentences import SentenceExplainer
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._explain.modalities.text import TextExplainer
from tfcvae._explain.reference import Reference
from tfcvae._model.generator import Generator
from tfcvae._model.predictor import Predictor
from tfcvae._runs.stored_classifier import StoredClassifier

EXPLAINERS: dict[str, type[Explainer]] = {
    "images": ImageExplainer,
    "backbone": BackboneExplainer,
    "parts": PartsExplainer,
    "features": ArrayExplainer,
    "table": TableExplainer,
    "text": TextExplainer,
    "sentences": SentenceExplainer,
}


def explainer_type(predictor: Predictor, schema: Schema) -> type[Explainer]:
    """Images have a richer explainer where the model has evidence maps, or can redraw them."""
    plain = EXPLAINERS[schema.modality]
    if plain is not ImageExplainer or not isinstance(predictor, Generator):
        return plain
    return (
        EvidenceExplainer if predictor.maps else RedrawingExplainer if predictor.redrawer else plain
    )


def explainer_for(predictor: Predictor, schema: Schema, reference: Reference) -> Explainer:
    return explainer_type(predictor, schema)(predictor, schema, reference)


def explainer_of(run: StoredClassifier) -> Explainer:
    return explainer_for(run.predictor, run.schema, Reference.load(run.folder))
