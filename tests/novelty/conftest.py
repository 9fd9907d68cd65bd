import pytest

from tests.novelty import cases


@pytest.fixture(scope="session")
def words():
    return cases.of_frame(cases.texts(400, 0))


@pytest.fixture(scope="session")
def tickets():
    return cases.of_frame(cases.tickets(400, 0), pairs=0)


@pytest.fixture(scope="session")
def wide():
    return cases.of_arrays(*cases.wide(200, 0), pairs=0, max_terms=3)
