"""The SavedModel of cards against `predict`, in the C++ loader that TF Serving uses."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfcvae
from tests import samples
from tests.cvae.test_serving import (
    assert_as_predicted,
    assert_fast_is_the_same,
    needs_linux,
    serve,
)
from tests.fixtures import release_data
from tests.fixtures.release_0_2_data import orders
from tests.tiny_bert import write_bert
from tfcvae._cli.main import main
from tfcvae._export.tensorflow.cards import ServedCards
from tfcvae._jobs.export import export
from tfcvae._jobs.predict import predictions

pytestmark = needs_linux
FIXTURES = Path(__file__).parents[1] / "fixtures"


def trained(folder, rows, *flags):
    """A run of cards, which has no SavedModel yet."""
    if isinstance(rows, pd.DataFrame):
        rows.to_csv(source := folder / "rows.csv", index=False)
    else:
        np.savez(source := folder / "rows.npz", x=rows[0], y=rows[1])
    arguments = "train", "--data", source, "--out", folder / "run", "--no-serving", *flags
    assert main([*map(str, arguments)]) == 0
    return tfcvae.load_run(folder / "run")


def inputs_for(run, rows):
    if isinstance(rows, np.ndarray):
        return {"features": rows}
    return {
        column.input if run.schema.modality == "table" else "text": (
            rows[column.name].to_numpy(float if column.origin else np.float32)
            if column.type == "number"
            else rows[column.name].astype("str").fillna("").to_numpy(object)
        )
        for column in run.schema.columns
    }


def check(run, rows, folder):
    """Export the run, compare all that it serves with `predict`, and return the answer."""
    model, inputs = export(run, folder / "served"), inputs_for(run, rows)
    none = {name: values[:0] for name, values in inputs.items()}
    requests = ("serving_default", inputs), ("serving_fast", inputs), ("serving_default", none)
    answer, fast, empty = serve(run, folder, *requests, model=model)
    has_reasons = run.predictor.scorecards is not None
    expected = pd.concat(predictions(run, rows, run.schema.options, reasons=4 * has_reasons))
    assert_as_predicted(run, answer, expected)
    assert_fast_is_the_same(fast, answer)
    assert {len(values) for values in empty.values()} == {0}
    np.testing.assert_allclose(answer["novelty"], expected["novelty"], atol=0.01)
    assert ("reasons" in answer) == has_reasons
    if has_reasons:
        assert_reasons_are_predicts(answer, expected)
    return answer


def assert_reasons_are_predicts(answer, expected):
    ranks = range(1, 5)
    weights = expected.reindex(columns=[f"weight_{rank}" for rank in ranks]).to_numpy(float)
    names = expected.reindex(columns=[f"reason_{rank}" for rank in ranks]).astype(object).fillna("")
    names = names.map(lambda reason: reason.partition(" = ")[0])
    np.testing.assert_allclose(answer["reason_points"], np.nan_to_num(weights), atol=1e-3)
    # Reasons whose points tie may change places, also with a fifth that isn't listed.
    differ = answer["reasons"] != names.to_numpy()
    ties = np.isclose(weights[:, :, None], weights[:, None], atol=1e-5, rtol=0).sum(axis=2) > 1
    assert not (differ & ~ties)[:, :3].any() and differ.mean() < 0.05
    assert ("rather_than" in answer) == ("rather_than" in expected)
    if "rather_than" in answer:
        assert answer["rather_than"].tolist() == expected["rather_than"].tolist()


def test_a_card_for_each_class_of_a_table_with_text(tmp_path):
    rows = samples.applications(600)
    topics = {"approved": "food", "referred": "sport", "declined": "space"}
    by_topic = samples.messages(2400).groupby("topic")["text"]
    rows["outcome"] = rows["outcome"].mask(rows.index % 3 == 0, np.roll(rows["outcome"], 1))
    hinted = rows["outcome"].mask(rows.index % 4 == 0, np.roll(rows["outcome"], 2))
    rows["note"] = [by_topic.get_group(topics[y]).iloc[at] for at, y in enumerate(hinted)]
    run = trained(tmp_path, rows, "--label", "outcome", "--text", "note", "--splits", "scorecard")
    answer = check(run, rows, tmp_path)
    assert {"note", "income"} <= set(answer["reasons"].ravel()) and "rather_than" in answer


def test_two_classes_with_a_cut_off_and_a_wording(tmp_path):
    run = trained(tmp_path, samples.risks(1500), "--label", "status", "--splits", "scorecard")
    flags = "--threshold", "0.2", "--name", "debt=Owed", "--no-serving"
    assert main(["edit", str(run.folder), "--out", str(tmp_path / "cut"), *flags]) == 0
    rows = samples.risks(300, seed=1)
    answer = check(tfcvae.load_run(tmp_path / "cut"), rows, tmp_path)
    assert (answer["prediction"] != run.predict(rows)["prediction"]).sum() > 20
    assert "Owed" in answer["reasons"] and "rather_than" not in answer


def test_an_arrays_points_sum_to_the_log_odds_against_the_runner_up(tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(900, 3)).astype(np.float32)
    y = (x @ random.normal(size=(3, 5)) + random.gumbel(size=(900, 5))).argmax(axis=1)
    run = trained(tmp_path, (x, y), "--splits", "scorecard")
    answer, classes = check(run, x, tmp_path), pd.Index(run.schema.classes)
    own, other = (classes.get_indexer(answer[key]) for key in ("prediction", "rather_than"))
    logs, bases, rows = np.log(answer["probabilities"]), run.predictor.cards.bases, range(len(x))
    by_column = run.predictor.cards.by_column(run.schema.transform(x))
    # What speaks against a row's class is no reason.
    against = (by_column[rows, :, own] - by_column[rows, :, other]).clip(max=0).sum(axis=1)
    points = bases[own] - bases[other] + answer["reason_points"].sum(axis=1) + against
    np.testing.assert_allclose(points, logs[rows, own] - logs[rows, other], atol=1e-4)

    # Of classes that tie, the leftmost leaf wins, and its probability stays the largest.
    totals, tree = np.float32([[0, 0, 0, 0, 0], [0, 1, 0, 1, 1], [1, 0, 1, 0, 0]]), run.tree
    shares, position = ServedCards(run.predictor.cards).probabilities_and_leaf(tree, totals)
    labels = tree.label[tree.leaves]
    assert position.numpy().tolist() == totals[:, labels].argmax(axis=1).tolist()
    assert shares.numpy().argmax(axis=1).tolist() == labels[position.numpy()].tolist()


@pytest.mark.parametrize("left_out", [None, "space"])
def test_words(tmp_path, left_out):
    rows = samples.messages().query("topic != @left_out").reset_index(drop=True)
    run = trained(tmp_path, rows, "--label", "topic", "--splits", "scorecard")
    rows.loc[:1, "text"] = "soup", "nothing known"
    answer = check(run, rows, tmp_path)
    assert answer["reasons"][:2].tolist() == [["soup", "", "", ""], [""] * 4]


def test_sentence_vectors_have_no_reasons_and_no_code(tmp_path):
    rows = samples.messages(120)
    model = write_bert(tmp_path / "bert", ["soup", "goal", "moon", "bread", "match", "orbit"])
    check(trained(tmp_path, rows, "--label", "topic", "--encoder", model), rows, tmp_path)
    signatures = tf.saved_model.load(str(tmp_path / "served" / "1")).signatures
    assert set(signatures) == {"serving_default", "serving_fast"}


def plain_ledger():
    """The table of a stored run with a text column, with its cells as a client sends them."""
    rows, random = release_data.ledger(), np.random.default_rng(0)
    rows[["Gewicht", "Anteil", "Preis"]] = random.random((len(rows), 3)) * [90, 1, 9]
    return rows.assign(Datum=pd.to_datetime(rows["Datum"], dayfirst=True))


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("release-0.2/cards", orders),
        ("release-0.2/kinds-cutoff", orders),
        ("format-2/ledger", plain_ledger),
        ("format-2/words", samples.messages),
    ],
)
def test_a_stored_run_is_exported_again_with_its_network(tmp_path, name, rows):
    shutil.unpack_archive(FIXTURES / f"{name}.tar.xz", tmp_path / "run", filter="data")
    check(tfcvae.load_run(tmp_path / "run"), rows()[:200], tmp_path)
    assert (tmp_path / "served" / "1" / "saved_model.pb").read_bytes().count(b"\n\x06decode")


def test_exporting_cards_imports_nothing_of_the_cvae(tmp_path):
    run = trained(tmp_path, samples.blobs(90), "--splits", "scorecard")
    script = (
        "import sys; from tfcvae._cli.main import main; assert main(sys.argv[1:]) == 0\n"
        "assert not {'tfcvae._cvae', 'tensorflow_probability'} & set(sys.modules)"
    )
    arguments = "export", run.folder, "--to", tmp_path / "served"
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    assert (tmp_path / "served" / "1" / "saved_model.pb").exists()


def test_numbers_that_float32_would_merge_are_served_apart(tmp_path):
    seconds, size = np.random.default_rng(0).integers(60, size=(2, 400))
    rows = pd.DataFrame({"moment": 1.7e9 + seconds, "size": size, "late": seconds + size / 9 > 33})
    answer = check(trained(tmp_path, rows, "--label", "late", "--pairs", 0), rows, tmp_path)
    assert np.mean((answer["prediction"] == "True") == rows["late"]) > 0.9
