from functools import partial

import pytest

from tests import samples
from tests.exports import postgres
from tests.exports.engines import in_duckdb, in_postgresql, in_sqlite
from tests.exports.fitted import Fitted


@pytest.fixture(scope="session")
def postgresql():
    if not postgres.programs():
        pytest.skip("PostgreSQL's server isn't installed (on Debian: apt-get install postgresql)")
    with postgres.server() as engine:
        yield engine


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def database(request):
    """A function that loads a frame as `input`, and returns a query's answer."""
    if request.param == "postgresql":
        return partial(in_postgresql, request.getfixturevalue("postgresql"))
    return {"sqlite": in_sqlite, "duckdb": in_duckdb}[request.param]


@pytest.fixture(scope="session")
def risks():
    return Fitted.to(samples.risks(), label="status")
