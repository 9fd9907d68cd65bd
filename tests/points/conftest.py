import pytest

from tests.cli.conftest import tfcvae  # noqa: F401
from tests.exports.conftest import database, postgresql  # noqa: F401
from tests.points.bureau import applicants
from tfcvae import edit, load_run
from tfcvae._cli.main import main


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    source = tmp_path_factory.mktemp("bureau") / "bureau.csv"
    applicants(4000).to_csv(source, index=False)

    def train(*flags):
        out = tmp_path_factory.mktemp("runs") / "run"
        given = "--label", "outcome", "--positive", "bad", "--decreasing", "months_since_late"
        assert not main(
            ["train", "--data", str(source), "--out", str(out), "--no-serving", *given, *flags]
        )
        return load_run(out)

    return train


@pytest.fixture(scope="session")
def curves(trained):
    return trained()


@pytest.fixture(scope="session")
def card(trained):
    """Whole points, with a score that lies just on even odds."""
    return trained("--bins", "5", "--scale", "600,32,20", "--pairs", "1", "--folds", "2")


@pytest.fixture(scope="session")
def worded(card, tmp_path_factory):
    names = dict.fromkeys(("inquiries", "recent"), "Inquiries")
    adverse = {
        "debt": "Too much debt",
        "months_since_late": "Poor history",
        "opened": "Poor history",
    }
    out = tmp_path_factory.mktemp("runs") / "worded"
    return edit(card, out, names=names, adverse=adverse, costs=(1, 2), serving=False)


@pytest.fixture(scope="session")
def new_rows():
    """They have missing cells where training had none, a new category, and values on the cuts."""
    rows = applicants(600, seed=1).drop(columns="outcome").astype({"inquiries": float})
    rows.loc[:20, "inquiries"], rows.loc[30:40, "branch"] = None, "east"
    rows.loc[50:149, "debt"] = [step / 100 for step in range(100)]
    return rows
