import pytest


@pytest.fixture(scope="session")
def image_run(train_tiny):
    """Trained for longer than the shared one, since these tests need a decoder that can draw."""
    return train_tiny("images", epochs=40)
