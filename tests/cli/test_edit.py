"""`edit` from end to end: every saved and served form of the new run agrees."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ai_edge_litert.interpreter import Interpreter

import tfcvae as library
from tests import samples
from tests.exports.engines import assert_same, in_onnx_runtime, in_sqlite
from tests.fixtures import release_data
from tfcvae import load_run
from tfcvae._jobs.export import export

NEW = samples.risks(200, seed=3).drop(columns="status")
NEW["joined"] = NEW["joined"].dt.strftime("%Y-%m-%d")
WORDING = "Debt <owed> = 'high'"


@pytest.fixture(scope="module")
def edited(risk_run, tmp_path_factory):
    out = tmp_path_factory.mktemp("edited") / "run"
    return library.edit(risk_run, out, costs=(1, 4), names={"debt": WORDING})


def served(run, frame):
    import tensorflow as tf

    model = tf.saved_model.load(run.folder / "serving" / "1")
    cells = {c.input: frame[c.name].astype("str").fillna("").tolist() for c in run.schema.columns}
    answer = model.signatures["serving_strings"](**{k: tf.constant(v) for k, v in cells.items()})
    return {
        name: np.char.decode(value.numpy().astype(bytes)) if value.dtype == tf.string else value
        for name, value in answer.items()
    }


def assert_served_as_predicted(run, frame):
    answer, expected = served(run, frame), run.predict(frame, reasons=4)
    assert answer["prediction"].tolist() == expected["prediction"].tolist()
    assert np.array_equal(answer["leaf"], expected["leaf"])
    np.testing.assert_allclose(answer["confidence"], expected["confidence"], atol=1e-5)
    if run.tree.columns:
        weights, texts = (
            expected.reindex(columns=[f"{name}_{rank}" for rank in range(1, 5)])
            for name in ("weight", "reason")
        )
        np.testing.assert_allclose(answer["reason_points"], weights.fillna(0), atol=2e-4)
        names = texts.map(lambda text: text.rpartition(" = ")[0] if isinstance(text, str) else "")
        assert answer["reasons"].tolist() == names.to_numpy().tolist()


def by_litert(run, frame, path):
    graph = Interpreter(str(export(run, path, "litert")))
    x = run.schema.transform(run.read(frame).inputs, quiet=True)
    graph.resize_tensor_input(graph.get_input_details()[0]["index"], x.shape)
    graph.allocate_tensors()
    graph.set_tensor(graph.get_input_details()[0]["index"], x)
    graph.invoke()
    both = graph.get_tensor(graph.get_output_details()[0]["index"])
    np.testing.assert_allclose(both, np.hstack(run.predictor.encode(x)), atol=1e-4)


def test_a_cut_off_moves_classes_and_no_probability(risk_run, edited):
    before, after = risk_run.predict(NEW), edited.predict(NEW)
    pd.testing.assert_frame_equal(after.filter(like="p_"), before.filter(like="p_"))
    is_bad = after["p_bad"] > 0.2
    assert np.array_equal(after["prediction"] == "bad", is_bad)
    assert (after["prediction"] != before["prediction"]).sum() > 20
    assert np.array_equal(after["confidence"], after["p_bad"].where(is_bad, after["p_good"]))
    assert risk_run.tree.cutoff is None and load_run(risk_run.folder).tree.cutoff is None


def test_the_record_holds_the_change_and_the_scores(risk_run, edited):
    (edit,) = edited.record["edits"]
    assert (edit["threshold"], edit["positive"], edit["names"]) == (0.2, "bad", {"debt": WORDING})
    assert edit["before"]["confusion"] == risk_run.record["scores"]["confusion"]
    assert edit["after"]["confusion"] == edited.record["scores"]["confusion"]
    assert library.evaluate(edited)["confusion"] == edit["after"]["confusion"]
    assert all(edit["after"][key] == edit["before"][key] for key in ("auc", "log_loss"))
    (_, missed), (false_alarms, _) = edit["after"]["confusion"]
    assert edit["after"]["cost"] == (4 * missed + false_alarms) / 600 < edit["before"]["cost"]
    assert set(edited.record["files"]) == set(risk_run.record["files"])
    assert len({check["name"] for check in edited.record["checks"]}) == len(edited.record["checks"])
    train = edited.predict(edited.own_parts().train)
    rows = edited.tree.counts.sum(axis=1)[edited.tree.leaves]
    np.testing.assert_allclose(rows, train["leaf"].value_counts().sort_index(), rtol=0.02)


def test_every_form_has_the_cut_off_and_the_wording(edited, tmp_path):
    expected = edited.predict(NEW, reasons=6)
    given = expected.filter(like="reason_").stack().dropna()
    assert given.str.startswith(f"{WORDING} = ").any() and not given.str.startswith("debt").any()
    why = {reason.feature: reason for reason in library.explain(edited, NEW.iloc[0]).reasons}
    assert str(why["debt"]).startswith(WORDING) and why["age"].wording is None
    assert_served_as_predicted(edited, NEW)
    assert_same(in_sqlite(export(edited, tmp_path / "a.sql", "sql").read_text(), NEW), expected)
    model = export(edited, tmp_path / "a.onnx", "onnx").read_bytes()
    assert_same(in_onnx_runtime(model, NEW[[c.name for c in edited.schema.columns]]), expected)
    card = pd.read_csv(edited.folder / "scorecard.csv").set_index("term")
    assert card.loc["(threshold)", "points"] == pytest.approx(np.log(0.25))
    assert set(card.loc["debt", "wording"]) == {WORDING}


def test_refusals_write_nothing(tfcvae, risk_run, table_run):
    Path("taken").mkdir()
    Path("taken/notes.txt").touch()
    risk, table = risk_run.folder, table_run.folder
    for arguments, message in [
        ((risk, "--out", risk, "--overwrite", "--threshold", 0.2), "leaves the old run"),
        ((risk, "--out", "taken", "--threshold", 0.2), "not a run's"),
        ((risk, "--out", "new", "--costs", "a,b"), "--costs"),
        ((risk, "--out", "new", "--costs", "1,1e9"), "is a probability"),
        ((risk, "--out", "new", "--name", "dept=Debt"), "Did you mean 'debt'"),
        ((risk, "--out", "new", "--drop-terms", "age,dept"), "Did you mean 'debt'"),
        ((table, "--out", "new", "--threshold", 0.2), "this run has 3"),
        ((table, "--out", "new", "--drop-terms", "income"), "needs scorecards"),
    ]:
        result = tfcvae("edit", *arguments)
        assert result.code == 2 and message in result.err, result.err
    for arguments, message in [
        ((table, "--format", "sql", "--to", "new"), "needs scorecards"),
        ((risk, "--format", "onnx", "--to", "taken"), "is a folder"),
        ((risk, "--format", "sql", "--to", risk / "scorecard.csv"), "part of the run"),
        ((risk, "--format", "onnx", "--to", "new", "--keep", "id"), "needs --format sql"),
    ]:
        result = tfcvae("export", *arguments)
        assert result.code == 2 and message in result.err, result.err
    assert not Path("new").exists()


def test_dropping_terms_keeps_earlier_edits_and_needs_the_column_no_more(tfcvae, edited):
    result = tfcvae("edit", edited.folder, "--out", "less", "--drop-terms", "shop,plan x age")
    assert result.code == 0 and "AUC" in result.out, result.err
    run, rows = load_run("less"), NEW.drop(columns="shop")
    gone = {"shop", "age × plan"}
    assert set(edited.points(NEW)["term"]) - gone >= set(run.points(rows)["term"]) > {"debt"}
    first, second = run.record["edits"]
    assert first == edited.record["edits"][0] and set(second["drop_terms"]) == gone
    assert second["before"]["confusion"] == first["after"]["confusion"]
    assert 0.6 < second["after"]["auc"] < second["before"]["auc"]
    assert tfcvae("evaluate", "less", "--json").json["confusion"] == second["after"]["confusion"]
    answers = run.predict(rows)
    assert np.array_equal(answers["prediction"] == "bad", answers["p_bad"] > 0.2)
    debt = pd.read_csv("less/scorecard.csv").query("term == 'debt' and value != '(missing)'")
    assert debt["points"].is_monotonic_increasing and set(debt["wording"]) == {WORDING}
    assert_served_as_predicted(run, rows)


def test_dropping_a_column_from_a_card_a_class(cards_run, tmp_path):
    frame = samples.applications(100, seed=4)
    assert_served_as_predicted(cards_run, frame)
    run = library.edit(cards_run, tmp_path / "less", drop_terms="income", serving=False)
    terms, rows = set(cards_run.points(frame)["term"]), frame.drop(columns="income")
    assert "income" in terms and set(run.points(rows)["term"]) < terms
    assert run.predictor.cards.count == 3


@pytest.mark.parametrize("settings", [{"max_leaves": 4}, {"tree": "cart", "max_leaves": 5}])
def test_a_networks_cut_off_with_its_data_gone(tfcvae, train_tiny, sources, settings):
    old = train_tiny("risks", epochs=3, batch_size=256, **settings)
    path = sources["risks"][0]
    moved = shutil.move(path, "moved.csv")
    try:
        flags = "--threshold", 0.15, "--data", moved, "--json"
        answer = tfcvae("edit", old.folder, "--out", "new", *flags).json
    finally:
        shutil.move(moved, path)
    assert answer["scored_on"] == "moved.csv" and answer["examples"] == 0
    assert answer["after"]["recall"][0] > answer["before"]["recall"][0]
    run = load_run("new")
    found = run.predict(NEW)
    assert np.array_equal(found["prediction"] == "bad", old.predict(NEW)["p_bad"] > 0.15)
    assert Path("new/report.html").exists()
    assert_served_as_predicted(run, NEW)
    by_litert(run, NEW, Path("a.tflite"))


def test_a_run_of_the_first_release_can_be_edited(tfcvae):
    release_data.write_sources(Path())
    with tarfile.open(Path(__file__).parents[1] / "fixtures/format-1/table.tar.xz") as archive:
        archive.extractall("old", filter="data")
    answer = tfcvae("edit", "old", "--out", "new", "--name", "income=Your pay", "--json").json
    assert answer["after"]["confusion"] == answer["before"]["confusion"] == answer["confusion"]
    rows = samples.applications(20)
    old, new = (load_run(name).predict(rows, reasons=1) for name in ("old", "new"))
    assert new["reason_1"].tolist() == old["reason_1"].str.replace("income", "Your pay").tolist()
    assert new["reason_1"].str.startswith("Your pay").any() and Path("new/report.html").exists()
