"""`public.txt` lists all that programs may rely on. A release may add lines, and remove none.

To accept an addition, run this test with TFCVAE_UPDATE_PUBLIC=1.
"""

import dataclasses
import inspect
import os
from pathlib import Path

import tensorflow as tf

import tfcvae
from tfcvae._cli.main import build_parser
from tfcvae._cli.verbs.train import summary
from tfcvae._cvae.encoders.networks import NETWORKS
from tfcvae._explain import results
from tfcvae._explain.amounts.results import AmountCounterfactual, AmountExplanation, AmountReason
from tfcvae._explain.embedding.placements import Placement
from tfcvae._jobs.load_run import ClassifierRun, EmbeddingRun, RegressorRun
from tfcvae._model.trees.axis import Tree

LISTED = Path(__file__).with_name("public.txt")
RETURNED = (
    *(Tree, ClassifierRun, EmbeddingRun, Placement, results.Explanation, results.Step),
    *(results.Reason, results.Counterfactual, results.Change, results.Traversal, results.Contrast),
    *(RegressorRun, AmountExplanation, AmountReason, AmountCounterfactual),
)
# The model's parts and tensor functions are its own business.
OF_THE_MODEL = "compile fit evaluate predict encode decode sample leaves elbo log_likelihood export"
DOCUMENTED = {
    "CVAE": f"{OF_THE_MODEL} tree gamma lam",
    "DDT": "set_tree tree",
    "TreeRefit": "",
    "Tree": "apply predict path leaves splits depth dims_used class_names leaf_names label",
}


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])


def python_names():
    for thing in (*(getattr(tfcvae, name) for name in tfcvae.__all__), *RETURNED):
        name, is_class = thing.__name__, inspect.isclass(thing)
        if thing in RETURNED:
            yield f"{name}: {' '.join(field.name for field in dataclasses.fields(thing))}"
        else:
            yield name if is_class and issubclass(thing, Exception) else f"{name}{signature(thing)}"
        owners = [each for each in getattr(thing, "__mro__", ()) if "tfcvae" in each.__module__]
        own = {key for owner in owners for key in vars(owner) if not key.startswith(("_", "set_"))}
        own -= set(getattr(thing, "__dataclass_fields__", ()))
        for key in sorted(DOCUMENTED[name].split() if name in DOCUMENTED else own):
            member = getattr(thing, key)
            yield f"{name}.{key}{signature(member) if callable(member) else ''}"


def flags():
    for verb, parser in build_parser()._actions[-1].choices.items():
        for action in parser._actions[1:]:
            spelled = " ".join(action.option_strings) or action.metavar
            yield f"tfcvae {verb} {spelled} {'|'.join(action.choices or ())}".strip()


def outputs(run, source):
    kind, why = run.schema.kind, tfcvae.explain(run, source, index=0).to_json()
    yield f"{kind} train --json: {' '.join(sorted(summary(run)))}"
    yield f"{kind} predict: {' '.join(run.predict(source))}"
    for name, part in (("", why), (" path", why["path"][0]), (" reasons", why["reasons"][0])):
        yield f"{kind} explain --json{name}: {' '.join(sorted(part))}"
    served = tf.saved_model.load(str(run.folder / "serving" / "1"))
    for name, function in sorted(served.signatures.items()):
        sides = function.structured_input_signature[1], function.structured_outputs
        typed = (" ".join(f"{k}:{v.dtype.name}" for k, v in sorted(s.items())) for s in sides)
        yield f"{kind} {name}: {' -> '.join(typed)}"


def networks():
    """A saved model records these by name."""
    for name in NETWORKS:
        model = tfcvae.CVAE(2, encoder=name, width=8, latent_dim=4)
        model.build((None, 40, 40, 3))
        for part in (model.encoder, model.decoder):
            yield f"{name} {part.name}: {[layer.count_params() for layer in part.layers]}"


def test_the_public_surface_is_as_listed(image_run, features_run, table_run, text_run, sources):
    runs = image_run, features_run, table_run, text_run
    of_runs = [line for run in runs for line in outputs(run, sources[run.schema.kind][0])]
    found = [*python_names(), *flags(), *of_runs, *networks()]
    if os.getenv("TFCVAE_UPDATE_PUBLIC"):
        LISTED.write_text("\n".join(found) + "\n")
    assert found == LISTED.read_text().splitlines()
