"""Each modality's explainer."""

from tfcvae._data import Schema
from tfcvae._explain.arrays import ArrayExplainer
from tfcvae._explain.backbone import BackboneExplainer
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.images import ImageExplainer
from tfcvae._explain.parts import PartsExplainer
from tfcvae._explain.reference import Reference
from tfcvae._explain.sentences import SentenceExplainer
from tfcvae._explain.table import TableExplainer
from tfcvae._explain.text import TextExplainer
from tfcvae._predictor.protocol import Predictor
from tfcvae._runs.classifier import ClassifierRun

EXPLAINERS: dict[str, type[Explainer]] = {
    "images": ImageExplainer,
    "backbone": BackboneExplainer,
    "parts": PartsExplainer,
    "features": ArrayExplainer,
    "table": TableExplainer,
    "text": TextExplainer,
    "sentences": SentenceExplainer,
}


def explainer_for(predictor: Predictor, schema: Schema, reference: Reference) -> Explainer:
    return EXPLAINERS[schema.modality](predictor, schema, reference)


def explainer_of(run: ClassifierRun) -> Explainer:
    return explainer_for(run.predictor, run.schema, Reference.load(run.folder))
