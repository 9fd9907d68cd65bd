import contextlib
import re
import shlex
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tfcvae
from tests import samples
from tfcvae._cli.main import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
MOST_WORDS = 18_000


def blocks_of(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


def commands_of(page):
    """The arguments of each `tfcvae` command in a page's shell blocks."""
    lines = "".join(blocks_of(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("tfcvae ")]


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def anchors_of(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    found = re.findall(r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)', prose_of(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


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
    assert {page.name for page in PAGES if blocks_of(page)} == {
        "README.md",
        "amounts.md",
        "data.md",
        "embedding.md",
        "explanations.md",
        "keras.md",
        "scorecards.md",
        "serving.md",
        "unlabelled.md",
    }


def test_the_manual_is_short():
    pages = [page for page in PAGES if page.name != "benchmarks.md"]
    assert sum(len(page.read_text("utf-8").split()) for page in pages) <= MOST_WORDS


def test_the_readme_from_keras_to_a_served_model(run_page, caplog):
    from tests.photo_folders import write_photos

    for seed, name in enumerate(("train", "test")):
        write_photos(Path("cells", name), 12, seed=seed)
    run = run_page("../README.md")["run"]
    assert f"The error is {run.record['scores']['error']:.2%} on" in caplog.text
    assert len(tfcvae.explain(run, "cells/test", index=0, counterfactuals=False).path) == 1
    (export,) = [each for each in commands_of(PAGES[0]) if "models/cells" in each]
    assert main([word.replace("cells-run", "keras-run") for word in export]) == 0
    assert Path("models/cells/1/saved_model.pb").exists()


def test_the_readme_from_a_points_card_to_sql(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans = samples.risks(900)[["age", "debt", "plan", "status"]]
    loans["default"] = 1 * (loans.pop("status") == "bad")
    loans.to_csv("loans.csv", index_label="id")
    train, export = [each for each in commands_of(PAGES[0]) if "card" in each]
    assert main([*train, "--no-serving"]) == main(export) == 0
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        loans.to_sql("input", database, index_label="id")
        scored = pd.read_sql(Path("card.sql").read_text("utf-8"), database)
    expected = tfcvae.load_run("card").predict("loans.csv")
    assert scored["p_1"].to_numpy() == pytest.approx(expected["p_1"], abs=1e-5)


def test_the_readme_on_claim_counts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    policies = pd.DataFrame({"age": random.integers(18, 80, 900), "years": random.random(900)})
    policies.head(5).to_csv("renewals.csv", index=False)
    policies["claims"] = random.poisson(policies["years"] * 30 / policies["age"])
    policies.to_csv("policies.csv", index=False)
    train, predict = [each for each in commands_of(PAGES[0]) if "claims" in each]
    assert main([*train, "--no-serving"]) == main(predict) == 0
    assert pd.read_csv("expected.csv")["reason_1"].str.startswith("age").all()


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


def test_amounts(run_page):
    names = run_page("amounts.md")
    assert 0.87 < names["progress"].between(names["low"], names["high"]).mean() < 0.95
    assert names["way"].verified and names["run"].folder.exists()


def test_data(run_page):
    assert len(run_page("data.md")["data"].train) == 1797


def test_embedding(run_page):
    assert run_page("embedding.md")["centred"].embedding_.shape == (300, 2)


def test_unlabelled(run_page):
    names = run_page("unlabelled.md")
    assert [len(names[model].tree.leaves) for model in ("kinds", "clusters")] == [10, 10]


def test_explanations(run_page, table_run):
    shutil.copytree(table_run.folder, "saved_models/loans")
    samples.applications(5).to_csv("new.csv", index=False)
    assert run_page("explanations.md")["why"].reasons
    assert Path("figures/tree.svg").exists()


def test_scorecards_and_serving(run_page, risk_run, train_tiny):
    shutil.copytree(risk_run.folder, "loans")
    samples.risks(200, seed=2).to_csv("new.csv", index=False)
    names = run_page("scorecards.md")
    assert len(names["points"]) <= 3 * 5 and "(base)" in set(names["points"]["term"])
    expected = names["answers"]["prediction"].tolist()
    for form, file in (("sql", "loans.sql"), ("onnx", "loans.onnx")):
        assert main(["export", "loans-2", "--format", form, "--to", file]) == 0
    network = train_tiny("risks", epochs=2, batch_size=256)
    shutil.copytree(network.folder, "loans-network")
    assert main(["export", "loans-network", "--format", "litert", "--to", "loans.tflite"]) == 0
    names = run_page("serving.md")
    assert expected != risk_run.predict("new.csv")["prediction"].tolist()
    assert names["scored"]["prediction"].tolist() == names["prediction"].tolist() == expected
    expected = network.predict("new.csv")["prediction"].tolist()
    assert [names["classify"](row) for row in names["x"]] == expected


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors_of(target), (target.name, anchor)


def test_every_page_and_figure_is_used():
    linked = {target for page in PAGES for target, _ in links_of(page) if target != page}
    assert not {*PAGES[1:], *ROOT.glob("docs/figures/*")} - linked


def test_the_pages_that_the_code_names_exist():
    sources = [path.read_text("utf-8") for path in ROOT.glob("tfcvae/**/*.py")]
    named = set(re.findall(r"docs/[\w-]+\.md", "".join(sources)))
    assert named and not [name for name in named if not (ROOT / name).exists()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_only_known_flags(page, capsys):
    for verb, *arguments in commands_of(page):
        with contextlib.suppress(SystemExit):
            main([verb, "--help"])
        known = re.findall(r"--[\w-]+", capsys.readouterr().out)
        assert known and {each for each in arguments if each.startswith("--")} <= set(known)
