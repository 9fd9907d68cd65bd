import numpy as np
import pandas as pd
import pytest

from tests.amounts.conftest import run_of  # noqa: F401
from tests.cli.conftest import tfcvae  # noqa: F401
from tests.report.conftest import browser, visit  # noqa: F401
from tests.runs.conftest import old_sources, unpack  # noqa: F401
from tfcvae._data import DataOptions
from tfcvae._jobs.train import Request, train
from tfcvae._runs.origin import Origin

LATE, BAD = "<i>late", "=bad"


def loans(rows=1500, seed=0):
    """The risk falls with `LATE`, whose −9 means no record, and rises with `debt` and a `plan`."""
    random = np.random.default_rng(seed)
    late, debt = random.integers(0, 80, rows), random.uniform(0, 60, rows).round(1)
    late[random.random(rows) < 0.15] = -9
    plan = random.choice(["basic", "<b>gold</b>"], rows)
    odds = np.where(late < 0, -3, 1 - late / 25) + debt / 20 - 2 + (plan == "basic")
    return pd.DataFrame(
        {
            "loan_id": [f"L-{seed}-{number}" for number in range(rows)],
            LATE: late,
            "debt": debt,
            "debt in cents": 100 * debt,
            "plan": plan,
            "noise": random.random(rows).round(3),
            "country": "NL",
            "notes": None,
            "branch": random.integers(5, size=rows),
            "status": np.where(random.logistic(size=rows) < odds, BAD, "good"),
        }
    )


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    loans().to_csv(folder / "loans.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def trained(home):
    def train_one(name, chosen, source="loans.csv", **options):
        origin = Origin(str(home / source), None, DataOptions(**{"label": "status", **options}))
        chosen = {"splits": "scorecard", **chosen}
        return train(Request(origin=origin, chosen=chosen, out=home / name, serving=False))

    return train_one


@pytest.fixture(scope="session")
def curves(trained):
    return trained("curves", {"pairs": 0}, drop="branch")


@pytest.fixture(scope="session")
def card(trained):
    return trained("card", {"scale": "600,50,20", "bins": 4}, drop="plan,branch")
