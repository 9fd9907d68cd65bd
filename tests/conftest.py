import gc
import os
import random
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings

# Libraries start a thread a core, and each spins while it waits for another worker's.
if (worker := os.getenv("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    os.sched_setaffinity(0, cores[int(worker[2:]) % len(cores) :: workers])
# As in the command line: tracing makes millions of lasting objects.
gc.set_threshold(200_000)

from tests import samples  # noqa: E402

os.environ["TFCVAE_OFFLINE"] = "1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Keras seeds new layers from these, so no test may inherit them from the one before it."""
    random.seed(0)
    np.random.seed(0)
    if keras := sys.modules.get("keras"):
        keras.utils.set_random_seed(0)


pytest_runtest_call = pytest_runtest_setup


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test reads or fills the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TFCVAE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def all_cores():
    """For a test whose processes stand for several devices."""
    if not (worker and hasattr(os, "sched_setaffinity")):
        yield
        return
    own = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    yield
    os.sched_setaffinity(0, own)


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
    """Train a tiny run on one of `sources`. Keyword arguments, but `serving`, are settings."""

    def train_one(kind, *, serving=True, **settings):
        from tfcvae._data import DataOptions
        from tfcvae._jobs.train import Request, train
        from tfcvae._runs.origin import Origin

        path, options = sources[kind]
        origin = Origin(str(path), None, DataOptions(**options))
        chosen = {**samples.TINY, "splits": "network", **settings}
        out = tmp_path_factory.mktemp("runs") / kind
        return train(Request(origin=origin, chosen=chosen, out=out, serving=serving))

    return train_one


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    """Call `train` in whichever worker first asks for `name`. Each gets a copy of its own."""

    def shared(name, train):
        from tfcvae import load_run

        home = tmp_path_factory.getbasetemp()
        original = (home.parent if worker else home) / f"shared-{name}"
        with FileLock(f"{original}.lock"):
            if not original.exists():
                shutil.copytree((run := train()).folder, original)
                return run
        return load_run(shutil.copytree(original, tmp_path_factory.mktemp("runs") / name))

    return shared


@pytest.fixture(scope="session")
def shared_run(train_tiny, trained_once):
    """A tiny run that the workers share."""
    return lambda name, kind, **settings: trained_once(name, lambda: train_tiny(kind, **settings))


@pytest.fixture(scope="session")
def maps_run(trained_once, tmp_path_factory):
    """Spotted images, with evidence maps and a briefly trained flow."""
    from tests.maps.spotted import train_on_spots

    return trained_once("maps", lambda: train_on_spots(tmp_path_factory.mktemp("maps")))


@pytest.fixture(scope="session")
def image_run(shared_run):
    return shared_run("image", "images")


@pytest.fixture(scope="session")
def features_run(shared_run):
    return shared_run("features", "features")


@pytest.fixture(scope="session")
def table_run(shared_run):
    return shared_run("table", "table")


@pytest.fixture(scope="session")
def text_run(shared_run):
    return shared_run("text", "text")


@pytest.fixture(scope="session")
def risk_run(shared_run):
    """Scorecards for two classes, with a pair and a monotone column."""
    return shared_run("risk", "risks", splits="auto", increasing="debt")


@pytest.fixture(scope="session")
def cards_run(shared_run):
    """Scorecards for three classes."""
    return shared_run("cards", "table", splits="scorecard")


@pytest.fixture(scope="session")
def words_run(shared_run):
    return shared_run("words", "text", splits="auto", epochs=1, batch_size=256)
