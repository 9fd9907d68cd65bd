import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests import samples
from tests.cvae.test_serving import assert_as_predicted, needs_linux, serve
from tfcvae import CVAEClassifier, InputError, explain, load_run, traverse, write_report
from tfcvae._data import DataOptions
from tfcvae._jobs.train import Request
from tfcvae._pretrained.backbone import Backbone
from tfcvae._runs.origin import Origin

pytest.importorskip("keras_hub", reason="needs the pretrained extra", exc_type=ImportError)

from tests.tiny_backbone import save_tiny_preset


def patches(rows, seed=0):
    """Grey noise, with a square of the class's colour in the top left corner."""
    random = np.random.default_rng(seed)
    y, x = np.arange(rows) % 3, random.integers(100, 130, (rows, 24, 24, 3), np.uint8)
    x[:, :8, :8] = 255 * np.eye(3, dtype=np.uint8)[y][:, None, None]
    return x, y


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Trained on a tiny local preset, which is gone by the time the run is opened."""
    from tfcvae._cli.main import main

    folder = tmp_path_factory.mktemp("pretrained")
    save_tiny_preset(folder / "preset")
    np.savez(folder / "x.npz", **dict(zip("xy", patches(150), strict=True)))
    flags = "--data", folder / "x.npz", "--encoder", folder / "preset", "--out", folder / "run"
    flags += "--splits", "network", "--epochs", 10
    assert main(["train", *samples.TINY_FLAGS, *map(str, flags)]) == 0
    shutil.rmtree(folder / "preset")
    return load_run(folder / "run")


def test_the_run_holds_its_backbone_and_asks_it_once(run, monkeypatch):
    x, y = patches(30, seed=1)
    assert run.predict(x)["prediction"].astype(int).tolist() == y.tolist()
    assert run.record["baselines"]["logistic_regression"]["error"] == 0
    monkeypatch.setattr(run.schema.extractor, "_computed", None)
    assert len(run.predict(x[::-1])) == 30


@needs_linux
def test_the_saved_model_holds_it_too(run, tmp_path):
    x, _ = patches(20, seed=2)
    (answer,) = serve(run, tmp_path, ("serving_default", {"images": x}))
    assert_as_predicted(run, answer, run.predict(x))


def test_heat_maps_find_the_square_and_nothing_is_drawn(run):
    for why in explain(run, patches(6, seed=3)[0]):
        assert (why.reasons[0].feature, why.heat_map.shape) == ("top left", (24, 24))
        assert not why.counterfactual.verified
    assert traverse(run).frames.shape == (9, 16)


def test_a_new_image_is_explained_in_one_pass_through_the_backbone(run, monkeypatch):
    tokens, seen = run.schema.extractor._computed, []
    monkeypatch.setattr(run.schema.extractor, "_computed", lambda x: seen.extend(x) or tokens(x))
    assert len(explain(run, patches(4, seed=8)[0])) == len(seen) == 4


def test_the_page_shows_real_inputs_and_says_why(run, tmp_path):
    page = write_report(run, tmp_path / "page.html", figures=tmp_path).read_text()
    assert page.count("evenly spaced along the split") == 2
    assert "yields features and not pixels" in page
    assert (tmp_path / "split-0.png").exists()


def test_the_estimator_takes_a_backbone_and_keeps_it_in_a_pickle(tmp_path):
    save_tiny_preset(tmp_path / "preset")
    options = {"epochs": 10, "width": 32, "learning_rate": 0.01}
    classifier = CVAEClassifier(encoder=str(tmp_path / "preset"), **options)
    saved = pickle.dumps(classifier.fit(*patches(150)))
    shutil.rmtree(tmp_path / "preset")
    assert pickle.loads(saved).score(*patches(30, seed=1)) == 1


@pytest.mark.parametrize(
    ("config", "black", "white"),
    [
        ({"do_normalize": True, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}, -1, 1),
        ({"do_normalize": False, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}, 0, 1),
        (
            {"do_rescale": False, "image_mean": [5, 10, 15], "image_std": 5},
            [-1, -2, -3],
            [50, 49, 48],
        ),
        ({"rescale_factor": 2}, 0, 510),
    ],
)
def test_pixels_are_scaled_as_the_backbone_says(tmp_path, config, black, white):
    from tfcvae._pretrained.keras_backbone import _pixel_scaling

    (tmp_path / "preprocessor_config.json").write_text(json.dumps(config))
    scale, offset = _pixel_scaling(str(tmp_path))
    np.testing.assert_allclose(offset, black, atol=1e-6)
    np.testing.assert_allclose(255 * scale + offset, white, atol=1e-6)


def test_the_run_keeps_the_scaling_that_it_was_trained_with(run):
    network = run.schema.extractor.network
    np.testing.assert_allclose(255 * network.pixel_scale + network.pixel_offset, 1, atol=1e-6)


def test_photos_are_read_larger_for_a_backbone():
    request = Request(origin=Origin("photos", None, DataOptions()), chosen={"encoder": "hf://a/b"})
    assert request.origin.options.default_side == 224


def test_bad_presets_are_refused_before_a_folder_is_made(tfcvae, sources):
    images, table = ("--data", sources["images"][0]), ("--data", sources["table"][0])
    for flags, message in (
        ((*images, "--encoder", "convv"), "dense"),
        ((*images, "--encoder", "no_such_preset"), "can't be loaded"),
        ((*table, "--label", "outcome", "--encoder", "hf://a/b"), "needs images"),
        ((*images, "--encoder", "hf://a/b", "--warp", 0.1), "a backbone's features"),
    ):
        result = tfcvae("train", *flags, "--out", "run")
        assert (result.code, message in result.err, Path("run").exists()) == (2, True, False)


@pytest.mark.hub
def test_dinov2_gives_its_class_token_and_its_patches(tmp_path):
    import huggingface_hub

    try:
        huggingface_hub.snapshot_download("facebook/dinov2-small", allow_patterns="*.[js]*")
    except Exception as error:
        pytest.skip(f"the hub doesn't answer: {error}")
    x, backbone = patches(3)[0], Backbone.from_preset("hf://facebook/dinov2-small", (24, 24, 3))
    features = backbone(x)
    assert features.shape == (3, 768)
    assert backbone.patches(x).mean(axis=(1, 2)) == pytest.approx(features[:, 384:], abs=1e-3)
    backbone.save(tmp_path)
    assert Backbone.load(tmp_path)(x) == pytest.approx(features, abs=1e-4)
    (tmp_path / "backbone.keras").write_bytes(b"")
    with pytest.raises(InputError, match=r"backbone\.keras"):
        Backbone.load(tmp_path)(x)
