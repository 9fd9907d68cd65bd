"""Tell `pickle` where the classes that an earlier release's pickles name have moved to."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# This maps an old module to the one that now holds its classes. Both are inside `tfcvae`.
MOVED = {
    "_cvae.ddt": "_cvae.model.ddt",
    "_cvae.encoders.pretrained": "_pretrained.keras_backbone",
    "_cvae.likelihoods": "_cvae.model.likelihoods",
    "_cvae.model": "_cvae.cvae",
    "_cvae.pretrained": "_pretrained.keras_backbone",
    "_cvae.refit": "_cvae.training.refit",
    "_cvae.search": "_cvae.training.search",
    "_data.columns": "_data.schema.columns",
    "_data.columns.base": "_data.schema.columns.base",
    "_data.columns.categories": "_data.schema.columns.categories",
    "_data.columns.numbers": "_data.schema.columns.numbers",
    "_data.columns.text": "_data.schema.columns.text",
    "_data.modalities.arrays": "_data.schema.modalities.arrays",
    "_data.modalities.backbone": "_data.schema.modalities.backbone",
    "_data.modalities.images": "_data.schema.modalities.images",
    "_data.modalities.parts": "_data.schema.modalities.parts",
    "_data.modalities.sentences": "_data.schema.modalities.sentences",
    "_data.modalities.table": "_data.schema.modalities.table",
    "_data.modalities.text": "_data.schema.modalities.text",
    "_data.schema": "_data.schema.base",
    "_data.sentences.bert": "_pretrained.sentences.bert",
    "_data.sentences.model": "_pretrained.sentences.model",
    "_data.sentences.wordpiece": "_pretrained.sentences.wordpiece",
    "_explain.album": "_explain.examples.photos",
    "_explain.real_texts": "_explain.examples.texts",
    "_jobs.classifier": "_estimators.classifier",
    "_jobs.saving": "_estimators.saving",
    "_runs.backbone": "_pretrained.backbone",
    "_runs.classifier": "_jobs.load_run",
    "_runs.embedding": "_jobs.load_run",
    "_runs.feature_cache": "_pretrained.feature_cache",
    "_runs.novelty": "_novelty.ranking",
    "_runs.sentences": "_pretrained.sentences.encoder",
    "_scorecard.card": "_model.cards.card",
    "_scorecard.parts": "_data.images.parts",
    "_scorecard.readout": "_model.cards.readout",
    "_scorecard.scorecards": "_model.cards.columns",
    "_scorecard.text_term": "_model.cards.text_term",
    "_scorecard.vectors": "_model.cards.vectors",
    "_scorecard.words": "_model.cards.words",
    "_ties.sums": "_novelty.ties.sums",
    "_ties.ties": "_novelty.ties.ties",
    "_ties.values": "_novelty.ties.values",
    "_tree.axis": "_model.trees.axis",
    "_tree.cutoff": "_model.trees.cutoff",
    "_tree.oblique": "_model.trees.oblique",
    "_validate.histograms": "_validate.drift.histograms",
    "_validate.profile": "_validate.drift.profile",
}
# This maps an old module and class to the class's present name.
RENAMED = {
    ("_explain.album", "Album"): "ExamplePhotos",
    ("_scorecard.scorecards", "Scorecards"): "ColumnCards",
}


def classes_of(module: str) -> Callable[[str], object]:
    """Make a `__getattr__` for an old module, which imports nothing until a class is asked for.

    A package that has taken an old module's name needs it too.
    """
    old = module.removeprefix("tfcvae.")

    def find(name: str) -> object:
        if old not in MOVED or name.startswith("__") or (name.islower() and name[0] != "_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(import_module(f"tfcvae.{MOVED[old]}"), RENAMED.get((old, name), name))

    return find


class _OldModules(MetaPathFinder, Loader):
    """Python asks this last, so it answers only for modules and packages that are gone."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if any(f"tfcvae.{old}.".startswith(f"{name}.") for old in MOVED):
            return ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = classes_of(module.__name__)


def register() -> None:
    """Let `pickle` import each module that is gone."""
    sys.meta_path.append(_OldModules())
