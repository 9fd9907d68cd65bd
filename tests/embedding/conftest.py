import contextlib
import io
import json

import pytest

from tfcvae._cli.main import main


@pytest.fixture(scope="session")
def command():
    """Run a verb that must succeed, and return its JSON."""

    def run(*arguments):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(output.getvalue())

    return run


@pytest.fixture(scope="session")
def embed(command, tmp_path_factory):
    def run(source, *flags):
        out = tmp_path_factory.mktemp("embeddings") / "run"
        quick = "--objective", "elastic", "--max-depth", 3, "--rounds", 2
        return command("embed", "--data", source, "--out", out, *quick, *flags)

    return run
