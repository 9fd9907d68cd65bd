"""A whole run over parts, through a tiny KerasHub preset."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import tfcvae
from tests.cli.test_pretrained import save_tiny_preset
from tests.cvae.test_serving import assert_as_predicted, needs_linux, serve
from tests.parts.spots import photos
from tests.report.conftest import browser, visit  # noqa: F401
from tfcvae._cli.main import main


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    save_tiny_preset(folder / "preset")
    x, y, _ = photos(120)
    np.savez(folder / "x.npz", x=x, y=y)
    flags = "--data", folder / "x.npz", "--encoder", folder / "preset", "--out", folder / "run"
    assert main(["train", *map(str, flags), "--splits", "scorecard"]) == 0
    shutil.rmtree(folder / "preset")
    return tfcvae.load_run(folder / "run")


def log_odds_along(run, answer):
    """At each split on a row's path: its likeliest class on the right against that on the left."""
    tree, logs = run.tree, np.log(answer.filter(regex="^p_").to_numpy(float))
    return [
        logs[tree.classes_below(tree.right[split])].max()
        - logs[tree.classes_below(tree.left[split])].max()
        for split in tree.path(answer["leaf"])[:-1]
    ]


def test_the_points_and_the_csv_give_the_log_odds(run):
    x, y, _ = photos(12, seed=1)
    answers, points = run.predict(x), run.points(x)
    assert answers["prediction"].astype(int).tolist() == y.tolist()
    totals = points.groupby(["id", "split"])["points"].sum()
    for _, answer in answers.iterrows():
        assert totals[answer["id"]].tolist() == pytest.approx(log_odds_along(run, answer), abs=1e-3)
    lines = pd.read_csv(run.folder / "scorecard.csv").set_index("term").sort_index()
    for row in points[points["term"] != "(base)"].itertuples():
        own = lines.loc[row.term].sort_values("value")
        listed = np.interp(row.value, own["value"].astype(float), own["points"])
        assert abs(listed) == pytest.approx(abs(row.points), abs=1e-4) or not row.points


@needs_linux
def test_served_regions_and_points_are_the_runs_in_the_upright_originals_pixels(run, tmp_path):
    x, files = photos(6, seed=2)[0], []
    (folder := tmp_path / "photos").mkdir()
    for index, (suffix, turn) in enumerate([("png", 1), ("jpeg", 1), ("jpeg", 6), ("png", 8)]):
        (exif := Image.Exif())[0x0112] = turn
        Image.fromarray(x[index]).resize((200, 90)).save(buffer := io.BytesIO(), suffix, exif=exif)
        files.append(buffer.getvalue())
        (folder / f"{index}.{suffix}").write_bytes(files[-1])
    requests = (
        ("serving_default", {"images": x}),
        ("serving_bytes", {"image_bytes": np.array(files, object)}),
    )
    for served, source in zip(serve(run, tmp_path, *requests), (x, folder), strict=True):
        assert_as_predicted(run, served, answers := run.predict(source), tolerance=1e-3)
        assert served["novelty"] == pytest.approx(answers["novelty"].to_numpy(), abs=0.02)
        points = run.points(source)
        for row, why in enumerate(tfcvae.explain(run, source)):
            found = served["region_parts"][row] != ""
            regions = why.regions[:4]
            assert served["region_parts"][row, found].tolist() == [each.part for each in regions]
            assert served["regions"][row, found].tolist() == [list(each.box) for each in regions]
            own = [each.points for each in regions]
            assert own and served["region_points"][row, found] == pytest.approx(own, abs=0.01)
            levels = points[points["id"] == why.id].groupby("split")
            for (_, card), terms in zip(levels, served["points"][row], strict=False):
                listed = card.set_index("term")["points"]
                every = listed.reindex(["(base)", *run.schema.parts], fill_value=0)
                assert terms == pytest.approx(every.to_numpy(), abs=0.01)
            odds, sums = log_odds_along(run, answers.iloc[row]), served["points"][row].sum(axis=1)
            assert sums == pytest.approx(np.pad(odds, (0, len(sums) - len(odds))), abs=0.01)


def test_an_edit_drops_one_part_and_names_another(run, tmp_path):
    gone = run.schema.parts[0]
    edited = tfcvae.edit(run, tmp_path / "dropped", drop_terms=gone)
    assert gone not in edited.schema.parts and (edited.folder / "report.html").exists()
    x = photos(6, seed=1)[0]
    seen = [why.regions for why in tfcvae.explain(edited, x)]
    row = next(row for row, regions in enumerate(seen) if regions)  # Its class may have none left.
    first = seen[row][0].part
    named = tfcvae.edit(edited, tmp_path / "named", names={first: "a <blue> spot"})
    assert tfcvae.explain(named, x)[row].regions[0].name == "a <blue> spot"
    pd.testing.assert_frame_equal(named.predict(x), edited.predict(x))


def test_the_page_pictures_each_heavy_part_even_one_that_is_lacking(run, visit, tmp_path):  # noqa: F811
    out = tmp_path / "why.html"
    assert main(["explain", str(run.folder), "--index", "0", "--out", str(out)]) == 0
    why = tfcvae.explain(run, run.own_parts().test, index=0)
    shown = visit(out).locator(".heaviest .reason").all()
    assert len(shown) == len(why.reasons) and "lack" in {each.kind for each in why.reasons}
    for element, reason in zip(shown, why.reasons, strict=True):
        crop = int(element.locator("use").get_attribute("href").removeprefix("#crop-"))
        assert run.schema.parts[why.photo_regions.example_photos.crop_parts[crop]] == reason.feature
        assert element.inner_text().startswith(str(reason))


def test_a_damaged_file_of_parts_is_named(run, tmp_path):
    shutil.copytree(run.folder, tmp_path / "run")
    (tmp_path / "run" / "parts.npz").write_bytes(b"")
    with pytest.raises(tfcvae.InputError, match=r"parts\.npz is missing or damaged"):
        tfcvae.load_run(tmp_path / "run").predict(photos(2)[0])
