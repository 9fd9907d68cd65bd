from functools import cache

import pytest

from tests.amounts import made_up
from tests.cli.conftest import tfcvae  # noqa: F401
from tests.exports.conftest import database, postgresql  # noqa: F401
from tests.report.conftest import browser, visit  # noqa: F401
from tfcvae._data import DataOptions
from tfcvae._jobs.train import Request, train
from tfcvae._runs.origin import Origin


@pytest.fixture(scope="session")
def run_of(tmp_path_factory):
    """Give the run of the table that suits a loss, which `train` is left to choose."""

    @cache
    def trained(loss):
        folder = tmp_path_factory.mktemp(loss)
        made_up.table(loss, 1500).to_csv(folder / "rows.csv", index=False)
        origin = Origin(str(folder / "rows.csv"), None, DataOptions(**made_up.options(loss)))
        return train(Request(origin=origin, out=folder / "run", serving=False))

    return trained
