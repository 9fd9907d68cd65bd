import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.fixtures import release_0_2_data, release_0_3_data, release_data
from tfcvae._jobs.evaluate import evaluate

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


@pytest.fixture(scope="session")
def old_sources(tmp_path_factory):
    """The folder of the committed runs' data."""
    folder = tmp_path_factory.mktemp("old-sources")
    release_data.write_sources(folder)
    release_0_2_data.write_sources(folder)
    release_0_3_data.write_sources(folder)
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
    assert recorded.keys() & {"confusion", "rmse"}
    assert found.get("confusion") == recorded.get("confusion")
    for key in filter(recorded.get, ("elbo", "rmse")):
        assert found[key] == pytest.approx(recorded[key], rel=1e-3)


def averaged_like(found, old):
    """Releases 0.1 and 0.2 swapped the probabilities that now share their mean.

    Only where `found` has classes level with its likeliest do the `old` ones get their mean.
    """
    found, old = np.asarray(found), np.asarray(old)
    is_level = found > (1 - 1e-5) * found.max(axis=1, keepdims=True)
    return np.where(is_level, np.mean(old, axis=1, where=is_level, keepdims=True), old)


def assert_answers_are_the_old(found, old):
    """Compare two tables of `predict`. Every row must keep its leaf and its class."""
    if columns := [name for name in old if name.startswith("p_")]:
        chances = averaged_like(found[columns], old[columns])
        is_averaged = (chances != old[columns]).any(axis=1)
        old = old.assign(confidence=old["confidence"].mask(is_averaged, chances.max(axis=1)))
        old[columns] = chances
    pd.testing.assert_frame_equal(found, old, check_dtype=False, atol=1e-3)
