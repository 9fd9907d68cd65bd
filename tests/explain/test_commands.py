import io
import json
import re
from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image

import tfcvae
from tests import samples
from tfcvae._cli.main import main


@pytest.fixture
def command(capsys, monkeypatch):
    """Run a verb on a run that is already open, which saves loading and tracing it again."""

    def call(verb, run, *flags):
        monkeypatch.setattr("tfcvae._jobs.load_run.load_run", lambda folder: run)
        capsys.readouterr()
        code = main([verb, str(run.folder), *map(str, flags)])
        return code, *capsys.readouterr()

    return call


@pytest.fixture
def table(tmp_path):
    samples.applications(20, seed=3).to_csv(tmp_path / "new.csv", index=False)
    return tmp_path / "new.csv"


def test_json_has_the_promised_keys_and_an_id_finds_the_same_row(command, table_run, table):
    ref = pd.read_csv(table)["ref"][4]
    by_index, by_id = (
        json.loads(command("explain", table_run, "--data", table, "--id", "ref", *how, "--json")[1])
        for how in (("--index", 4), ("--row-id", ref))
    )
    assert by_index == by_id and by_id["id"] == ref
    assert {"dim", "value", "threshold", "side"} <= set(by_id["path"][0])
    assert {"feature", "value", "weight"} <= set(by_id["reasons"][0])
    assert by_id["counterfactual"]["verified"]
    assert set(by_id["counterfactual"]["changes"][0]) == {"column", "from", "to"}


def test_all_rows_of_a_class_are_explained_in_one_go(command, table_run, table, tmp_path):
    flags = "--predicted", "declined", "--to", "approved", "--out", tmp_path / "why.csv"
    assert command("explain", table_run, "--data", table, *flags)[0] == 0
    why, predicted = pd.read_csv(tmp_path / "why.csv", dtype=str), table_run.predict(table)
    assert why["id"].tolist() == predicted["id"][predicted["prediction"] == "declined"].tolist()
    assert why["changes"].str.contains("income: ").all()


def test_the_text_says_where_no_counterfactual_was_found(command, text_run):
    code, out, _ = command("explain", text_run, "--index", 0, "--fixed", "text")
    assert code == 0 and "No small change was found" in out and "words like" in out


def test_an_images_explanation_is_written_as_a_picture_and_a_page(command, image_run, tmp_path):
    for name in ("why.png", "why.html"):
        assert command("explain", image_run, "--index", 1, "--out", tmp_path / name)[0] == 0
    with Image.open(tmp_path / "why.png") as picture:
        assert picture.width > 3 * picture.height
    assert (tmp_path / "why.html").read_text().count("data:image/png") == 4


def test_predict_adds_reasons_after_its_own_columns(command, table_run, table, text_run, tmp_path):
    plain, reasoned = (
        pd.read_csv(io.StringIO(command("predict", table_run, "--data", table, *flags)[1]))
        for flags in ((), ("--reasons", 2))
    )
    assert list(reasoned) == [*plain, "reason_1", "weight_1", "reason_2", "weight_2"]
    assert list(plain)[-2:] == ["novelty", "unusual_column"]
    assert reasoned["reason_1"].str.contains(" = ").all()
    (tmp_path / "texts.csv").write_text("text\nrocket\nzzz\n")
    flags = "--data", tmp_path / "texts.csv", "--reasons", 2, "--json"
    _, out, err = command("predict", text_run, *flags)
    first, second = json.loads(out)["predictions"]
    assert (first["reason_1"], first["reason_2"], second["reason_1"]) == ("rocket", None, None)
    assert "Unlike the training data" in err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--index", 20), "There is no row 20"),
        (("--index", -1), "--index"),
        (("--row-id", "nobody"), "No row has the id 'nobody'"),
        (("--predicted", "maybe"), "There is no class 'maybe'"),
        (("--fixed", "income,town"), "no column 'town'"),
        (("--out", "why.doc"), "ending in .html"),
        (("--all", "--out", "why.png"), "holds one row"),
    ],
)
def test_bad_flags_are_refused(command, table_run, table, flags, message):
    code, out, err = command("explain", table_run, "--data", table, *flags)
    assert (code, out) == (2, "") and message in err


def test_out_never_replaces_the_data_or_the_run(command, table_run, table):
    for verb in ("explain", "report"):
        for path in (table, table_run.folder / "run.json"):
            before = path.read_bytes()
            assert command(verb, table_run, "--data", table, "--out", path)[0] == 2
            assert path.read_bytes() == before


def test_reasons_of_class_cards_name_the_runner_up_and_no_network(command, cards_run, table):
    why = tfcvae.explain(cards_run, table, index=0)
    out = command("explain", cards_run, "--data", table, "--index", 0)[1]
    assert f"{why.prediction} rather than {why.rather_than}" in out
    assert not re.search(r"ELBO|code's|σ|\bz0\b", out + command("evaluate", cards_run)[1])


def test_python_tells_of_a_failed_check(cards_run, table, caplog):
    failed = {"name": "reasons", "verdict": "fail", "value": 0.1, "control": 0.2, "message": ""}
    run = replace(cards_run, record={**cards_run.record, "checks": [failed]})
    with caplog.at_level("INFO", "tfcvae"):
        tfcvae.explain(run, table, index=0, counterfactuals=False)
    assert "failed its check of reasons (10.0%, against 20.0%)" in caplog.text


def test_a_maps_page_calls_a_row_by_its_index_where_ids_are_hidden(tmp_path):
    data, run, page = (str(tmp_path / name) for name in ("t.csv", "map", "row.html"))
    samples.applications(80).to_csv(data, index=False)
    assert main(["embed", "--data", data, "--max-depth", "1", "--rounds", "1", "--out", run]) == 0
    assert main(["explain", run, "--data", data, "--index", "5", "--out", page]) == 0
    html = (tmp_path / "row.html").read_text()
    assert "Row <bdi>5</bdi>" in html and "A-000" not in html
