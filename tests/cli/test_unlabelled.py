import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image
from scipy import sparse

from tests import samples
from tests.tree.test_graph import match
from tfcvae import load_data, load_run
from tfcvae._explain.modalities import explainer_of
from tfcvae._explain.splits.prototypes import prototypes

FLAGS = (*samples.TINY_FLAGS, "--epochs", 8)


def test_ten_labels_a_class_and_the_rows_to_label_next(tfcvae):
    frame = samples.messages(400)
    known = frame.groupby("topic").head(10).index
    frame.assign(topic=frame["topic"][known]).to_csv("some.csv", index=False)
    samples.messages(100, seed=1).to_csv("more.csv", index=False)
    samples.messages(200, seed=2).to_csv("test.csv", index=False)
    data = "--data some.csv --label topic --unlabelled more.csv --test-data test.csv".split()  # noqa: SIM905
    trained = tfcvae("train", *data, *FLAGS, "--out", "run")
    assert "497 train (470 unlabelled), 3 validation" in trained.err
    assert "27 labelled, 470 unlabelled" in trained.out
    assert tfcvae("evaluate", "run", "--json").json["error"] < 0.05

    everything = load_run("run").predict("some.csv").drop(known)
    asked = tfcvae("predict", "run", "--data", "some.csv", "--most-uncertain", 7, "--reasons", 1)
    listed = pd.read_csv(io.StringIO(asked.out))
    assert listed["id"].tolist() == everything["confidence"].nsmallest(7).index.tolist()
    assert tfcvae("predict", "run", "--data", "some.csv", "--most-uncertain", 0).code == 2


@pytest.mark.parametrize("kind", ["images", "features", "table", "text"])
def test_any_source_can_be_the_unlabelled_one(sources, kind):
    path, options = sources[kind]
    alone, both = (load_data(path, unlabelled=more, **options).train for more in (None, path))
    assert both.labels.tolist() == [*alone.labels, *[None] * len(alone)]
    again = both.take(slice(len(alone), None)).inputs
    if kind in ("table", "text"):
        pd.testing.assert_frame_equal(again, alone.inputs, check_categorical=False)
    else:
        assert np.array_equal(again, alone.inputs)


def test_sparse_rows_stay_sparse_beside_unlabelled_ones():
    rows = sparse.random(20, 6, 0.3, "csr", np.float32, rng=0)
    inputs = load_data(rows, unlabelled=rows).train.inputs
    assert sparse.issparse(inputs) and inputs.shape == (40, 6)


def test_kinds_are_named_in_predictions_explanations_the_page_and_serving(tfcvae):
    frame = samples.applications()
    frame.replace({"outcome": {"referred": "declined"}}).to_csv("loans.csv", index=False)
    data = ("--data", "loans.csv")
    trained = tfcvae(
        "train", *data, "--label", "outcome", "--max-leaves", 4, *FLAGS, "--out", "run"
    )
    run, table = load_run("run"), load_run("run").predict("loans.csv")
    names = run.tree.leaf_names
    assert len(set(table["leaf_name"])) == 4
    assert all(name in trained.out for name in names.values())
    assert all(map(str.startswith, table["leaf_name"], table["prediction"]))
    why = tfcvae("explain", "run", *data, "--index", 3, "--json").json
    assert why["leaf_name"] == table["leaf_name"][3] == why["path"][-1]["toward"][0]
    page = Path("run/report.html").read_text()
    assert page.count("what sets it apart") == sum("(kind" in name for name in names.values())
    explainer, rows = explainer_of(run), run.read("loans.csv")
    typical = next(prototypes(explainer, explainer.batch(rows), 3)).ids[0]
    labels = table["prediction"].to_numpy(object, copy=True)
    at = list(rows.ids).index(typical)
    (labels[at],) = set(run.schema.classes) - {labels[at]}
    mislabelled = explainer.batch(replace(rows, labels=labels))
    assert typical not in next(prototypes(explainer, mislabelled, 3)).ids
    served = tf.saved_model.load("run/serving/1")
    signature = served.signatures["serving_strings"]
    answer = signature(
        **{name: tf.constant([""]) for name in signature.structured_input_signature[1]}
    )
    assert answer["leaf_name"].numpy()[0].decode() == names[int(answer["leaf"][0])]


def test_a_flat_folder_of_images_is_clustered(tfcvae):
    x, y = samples.bars()
    Path("flat").mkdir()
    for number, image in enumerate(x):
        Image.fromarray(image[..., 0]).save(f"flat/{number:03d}.png")
    assert "--max-leaves N" in tfcvae("train", "--data", "flat").err
    assert (
        "--tree hierarchy"
        in tfcvae("train", "--data", "flat", "--max-leaves", 3, "--tree", "cart").err
    )
    result = tfcvae(
        "train", "--data", "flat", "--max-leaves", 3, *FLAGS, "--out", "run", "--json"
    ).json
    assert (result["error"], sum(result["sizes"]), result["labelled"]) == (None, 60, 0)
    assert match(load_run("run").predict("flat")["prediction"], y) == 1
    assert tfcvae("evaluate", "run", "--json").json["sizes"] == result["sizes"]
    assert "cluster 3" in tfcvae("evaluate", "run", "--data", "flat").out
    assert tfcvae("report", "run").code == 0
    assert Path("run/report.html").read_text().count('<div class="kind">') == 3
