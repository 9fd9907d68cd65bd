import re
import shutil
from pathlib import Path

import pytest

from tests import samples
from tfcvae._cli.main import main

ROOT = Path(__file__).resolve().parents[1]


def blocks_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.S)


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(page):
        names = {}
        for block in blocks_of(ROOT / "docs" / page):
            exec(block, names)
        return names

    return run


def test_every_page_with_code_has_a_test_here():
    pages = {page.name for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")) if blocks_of(page)}
    assert pages == {
        "amounts.md",
        "data.md",
        "editing.md",
        "embedding.md",
        "explanations.md",
        "exports.md",
        "keras.md",
        "scorecards.md",
        "unlabelled.md",
    }


def test_keras(run_page, monkeypatch):
    import keras_hub

    from tests.photo_folders import COLOURS, write_photos
    from tests.tiny_backbone import save_tiny_preset

    for seed, name in enumerate(("train", "test")):
        write_photos(Path("photos", name), 18, tuple(COLOURS), seed)
    save_tiny_preset(Path("preset"))
    tiny = keras_hub.models.Backbone.from_preset("preset")
    monkeypatch.setattr(keras_hub.models.Backbone, "from_preset", lambda name: tiny)
    assert len(blocks_of(ROOT / "docs" / "keras.md")[0].splitlines()) < 25
    names = run_page("keras.md")
    assert names["answers"]["prediction"].tolist() == sorted([*COLOURS] * 6)
    assert names["why"].prediction == "cherry" and names["tuned"].has_maps
    assert Path("run/report.html").exists() and Path("logs/tree").is_dir()
    assert names["probabilities"].shape == (1797, 10)
    assert len(names["classifier"].tree_.leaves) == 3


def test_scorecards(run_page):
    points = run_page("scorecards.md")["points"]
    assert len(points) <= 3 * 5 and "(base)" in set(points["term"])


def test_amounts(run_page):
    names = run_page("amounts.md")
    assert 0.87 < names["progress"].between(names["low"], names["high"]).mean() < 0.95
    assert names["way"].verified and names["run"].folder.exists()


def test_data(run_page):
    assert len(run_page("data.md")["data"].train) == 1797


def test_embedding(run_page):
    assert run_page("embedding.md")["codes"].embedding_.shape == (500, 2)


def test_unlabelled(run_page):
    names = run_page("unlabelled.md")
    assert [len(names[model].tree.leaves) for model in ("kinds", "clusters")] == [10, 10]


def test_explanations(run_page, table_run):
    shutil.copytree(table_run.folder, "saved_models/loans")
    samples.applications(5).to_csv("new.csv", index=False)
    assert run_page("explanations.md")["why"].reasons
    assert Path("figures/tree.svg").exists()


def test_editing_and_exports(run_page, risk_run, train_tiny):
    shutil.copytree(risk_run.folder, "loans")
    samples.risks(200, seed=2).to_csv("new.csv", index=False)
    expected = run_page("editing.md")["answers"]["prediction"].tolist()
    for form, file in (("sql", "loans.sql"), ("onnx", "loans.onnx")):
        assert main(["export", "loans-2", "--format", form, "--to", file]) == 0
    network = train_tiny("risks", epochs=2, batch_size=256)
    shutil.copytree(network.folder, "loans-network")
    assert main(["export", "loans-network", "--format", "litert", "--to", "loans.tflite"]) == 0
    names = run_page("exports.md")
    assert expected != risk_run.predict("new.csv")["prediction"].tolist()
    assert names["scored"]["prediction"].tolist() == names["prediction"].tolist() == expected
    expected = network.predict("new.csv")["prediction"].tolist()
    assert names["label"] == expected[0]
    assert [names["classify"](row) for row in names["x"]] == expected


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
