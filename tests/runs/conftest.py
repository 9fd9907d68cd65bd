import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


@pytest.fixture
def unpack(sources, tmp_path, monkeypatch):
    """Unpack a committed run, such as "format-1/table", and work beside its data."""
    monkeypatch.chdir(sources["table"][0].parent)

    def unpacked(name):
        shutil.unpack_archive(FIXTURES / f"{name}.tar.xz", tmp_path / name, filter="data")
        return tmp_path / name

    return unpacked
