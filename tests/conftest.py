import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests import samples

os.environ["TFCVAE_OFFLINE"] = "1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """A small source of each kind, as (path, data options)."""
    return samples.write_sources(tmp_path_factory.mktemp("sources"))


@pytest.fixture(scope="session")
def train_tiny(sources, tmp_path_factory):
    """Train a tiny run on one of `sources`. Keyword arguments are settings."""

    def train_one(kind, **settings):
        from tfcvae._data import DataOptions
        from tfcvae._jobs.train import Request, train
        from tfcvae._runs.origin import Origin

        path, options = sources[kind]
        origin = Origin(str(path), None, DataOptions(**options))
        chosen = {**samples.TINY, "splits": "network", **settings}
        out = tmp_path_factory.mktemp("runs") / kind
        return train(Request(origin=origin, chosen=chosen, out=out))

    return train_one


@pytest.fixture(scope="session")
def image_run(train_tiny):
    return train_tiny("images")


@pytest.fixture(scope="session")
def features_run(train_tiny):
    return train_tiny("features")


@pytest.fixture(scope="session")
def table_run(train_tiny):
    return train_tiny("table")


@pytest.fixture(scope="session")
def text_run(train_tiny):
    return train_tiny("text")


@pytest.fixture(scope="session")
def risk_run(train_tiny):
    """Scorecards for two classes, with a pair and a monotone column."""
    return train_tiny("risks", splits="auto", epochs=1, batch_size=256, increasing="debt")


@pytest.fixture(scope="session")
def cards_run(train_tiny):
    """Scorecards for three classes."""
    return train_tiny("table", splits="scorecard", epochs=1)
