import shutil
from pathlib import Path

import pytest

from tests.fixtures import release_0_2_data, release_data
from tfcvae._jobs.evaluate import evaluate

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


@pytest.fixture(scope="session")
def old_sources(tmp_path_factory):
    """The folder of the committed runs' data."""
    folder = tmp_path_factory.mktemp("old-sources")
    release_data.write_sources(folder)
    release_0_2_data.write_sources(folder)
    return folder


@pytest.fixture
def unpack(old_sources, tmp_path, monkeypatch):
    """Unpack a committed run, such as "format-1/table", and work beside its data."""
    monkeypatch.chdir(old_sources)

    def unpacked(name):
        shutil.unpack_archive(FIXTURES / f"{name}.tar.xz", tmp_path / name, filter="data")
        return tmp_path / name

    return unpacked


def assert_scores_are_the_recorded(run):
    """Which needs the same rows from its own data, in the same split."""
    found, recorded = evaluate(run), run.record["scores"]
    assert found["confusion"] == recorded["confusion"]
    assert found["elbo"] == pytest.approx(recorded["elbo"], rel=1e-3)
