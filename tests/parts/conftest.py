import pytest

from tests.parts.spots import Colours
from tfcvae._pretrained.backbone import Backbone
from tfcvae._scorecard.parts import learning as part_learning


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TFCVAE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def colours(cache, monkeypatch):
    """Each preset opens as a new `Colours`. These are the ones opened so far."""
    opened = []
    monkeypatch.setattr(Backbone, "from_preset", lambda *_: opened.append(Colours()) or opened[-1])
    monkeypatch.setattr(part_learning, "_STEPS", 30)
    return opened
