"""A page shows only the ids that `--id` names, and with `--no-rows` no real row at all."""

import re
from dataclasses import replace

import pytest

from tests import samples
from tests.runs.conftest import old_sources, unpack  # noqa: F401
from tfcvae import load_run, write_report
from tfcvae._cli.main import main
from tfcvae._report import pictures

REFERENCE = re.compile(r"A-\d{5}")  # The column `ref` of `samples.applications` is left out.


@pytest.mark.parametrize("kind", ["table", "cards"])
def test_a_page_shows_an_identifier_only_where_id_names_it(kind, request, tmp_path):
    run, frame = request.getfixturevalue(f"{kind}_run"), samples.applications(20, seed=4)
    assert run.schema.options.id == "ref"
    assert not REFERENCE.search((run.folder / "report.html").read_text())

    frame.to_csv(data := tmp_path / "new.csv", index=False)
    out, wanted = tmp_path / "page.html", frame["ref"][7]
    command = [
        "explain",
        str(run.folder),
        "--data",
        str(data),
        "--row-id",
        wanted,
        "--out",
        str(out),
    ]
    assert main(command) == 0
    assert not REFERENCE.search(out.read_text()) and "Row 7" in out.read_text()
    assert main([*command, "--id", "ref"]) == 0
    assert wanted in out.read_text()

    named = {**run.record["data"], "options": {**run.record["data"]["options"], "id": "ref"}}
    run = replace(run, record={**run.record, "data": named})
    assert REFERENCE.search(write_report(run, out, data=frame).read_text())


def test_the_page_of_a_map_shows_no_identifier(tmp_path):
    samples.applications(80).to_csv(data := tmp_path / "t.csv", index=False)
    run, out = str(tmp_path / "map"), tmp_path / "page.html"
    assert (
        main(["embed", "--data", str(data), "--label", "outcome", "--rounds", "1", "--out", run])
        == 0
    )
    assert main(["explain", run, "--all", "--out", str(out)]) == 0
    assert not REFERENCE.search(out.read_text())
    assert main(["report", run, "--no-rows", "--out", str(out)]) == 0
    assert "holds no row" in out.read_text()


def test_without_rows_a_page_has_no_text(visit, text_run, tmp_path):
    def texts_in(path):
        page = " ".join(re.sub(r"<[^>]*>", "", path.read_text()).split())
        return sum(text in page for text in samples.messages()["text"])

    assert (
        main(["report", str(text_run.folder), "--no-rows", "--out", str(tmp_path / "p.html")]) == 0
    )
    assert texts_in(tmp_path / "p.html") == 0 < texts_in(text_run.folder / "report.html")
    assert "skill" in visit(tmp_path / "p.html").inner_text(".tally")


@pytest.mark.parametrize("kind", ["table", "risk", "features"])
def test_without_rows_a_page_has_no_cells_and_keeps_its_scores(visit, kind, request, tmp_path):
    run = request.getfixturevalue(f"{kind}_run")
    path = write_report(run, tmp_path / "page.html", no_rows=True)
    page = visit(path)
    assert page.locator(".example, .as-given, #row, details").count() == 0
    assert not re.search(r'"values":\[[^\]]', path.read_text())
    assert f"{run.record['scores']['error']:.2%} error" in page.inner_text("header")


def test_without_rows_a_page_draws_no_real_image(visit, image_run, tmp_path, monkeypatch):
    real = {image.tobytes() for image in samples.bars()[0]}
    drawn, draw = [], pictures.strip_uri

    def watched(images):
        drawn.extend(each.tobytes() for each in images.reshape(-1, *images.shape[-3:]))
        return draw(images)

    monkeypatch.setattr(pictures, "strip_uri", watched)
    write_report(image_run, tmp_path / "page.html")
    assert real.intersection(drawn)
    drawn.clear()
    page = visit(write_report(image_run, tmp_path / "page.html", no_rows=True))
    assert drawn and not real.intersection(drawn)
    assert "real input of" not in page.content()


def test_without_rows_a_page_of_parts_has_no_photo_or_crop(visit, unpack, tmp_path):  # noqa: F811
    run = load_run(unpack("format-2/parts"))
    path = write_report(run, tmp_path / "page.html", no_rows=True)
    assert "data:image" not in path.read_text() and "training photo " not in path.read_text()
    assert visit(path).locator(".part").count() > 1
