import shlex

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from tests import samples
from tests.pictures import scenes
from tfcvae._cli.main import build_parser
from tfcvae._cli.verbs.train import request_of
from tfcvae._data import Data, DataOptions, Rows, fit_schema, load_data, partitioned
from tfcvae._data.rows import row_numbers
from tfcvae._fitting.baselines import Baselines
from tfcvae._jobs.training.encoder_advice import tell_of_encoder
from tfcvae._runs.origin import Origin


def baselines_of(data):
    parts = partitioned(data, seed=0)
    schema = fit_schema(parts.train, data.kind, data.options)
    return Baselines(schema, parts, np.ones(len(schema.classes))).test_scores()


def images(x, y):
    return Data("", "images", Rows(x, y.astype(str).astype(object), row_numbers(len(x))))


def test_the_regression_gets_the_ramps_and_so_learns_a_curve():
    age = np.random.default_rng(0).uniform(20, 80, 600)
    frame = pd.DataFrame({"age": age, "risk": np.where(abs(age - 50) > 15, "high", "low")})
    assert baselines_of(load_data(frame, label="risk"))["logistic_regression"]["error"] < 0.06


def test_among_settings_with_as_few_mistakes_the_one_with_truer_probabilities_is_kept():
    data = load_data(samples.messages(120), label="topic")
    parts = partitioned(data, seed=0)
    schema = fit_schema(parts.train, data.kind, data.options)
    fitter = Baselines(schema, parts, np.ones(len(schema.classes))).same_inputs
    models = [LogisticRegression(C=c) for c in (1, 100, 10)]
    best = fitter.best_of(models)
    assert [fitter.scores(model)["error"] for model in models] == [0, 0, 0] and best.C == 100


def test_images_get_baselines_which_say_when_they_saw_a_sample(monkeypatch):
    data = images(*samples.bars())
    found = baselines_of(data)
    assert [*found] == ["decision_tree", "logistic_regression"]
    assert all(each["error"] < 0.05 and "training_rows" not in each for each in found.values())
    monkeypatch.setattr("tfcvae._fitting.baselines._MAX_CELLS", 64 * 250)
    assert abs(baselines_of(data)["logistic_regression"]["training_rows"] - 100) < 3


def test_photos_from_scratch_are_told_the_command_for_an_encoder(caplog):
    options = {"images": "my shots", "label": "-grade", "drop": ("a", "b")}
    origin = Origin("it's.csv", "test.csv", DataOptions(**options, image_size=32))
    photos, glyphs = (
        fit_schema(images(x, np.arange(4)).train, "images", DataOptions())
        for x in (scenes(4), samples.bars(4)[0])
    )
    tell_of_encoder(origin, {}, glyphs)
    tell_of_encoder(origin, {"encoder": "conv"}, photos)
    assert not caplog.messages
    tell_of_encoder(origin, {"seed": 3, "width": 8}, photos)
    [message] = caplog.messages
    request = request_of(build_parser().parse_args(shlex.split(message.split("run: ")[-1])[1:]))
    assert request.chosen == {"seed": 3, "encoder": "hf://facebook/dinov2-small"}
    assert request.origin == Origin(
        "it's.csv", "test.csv", DataOptions(**options, largest_side=224)
    )
