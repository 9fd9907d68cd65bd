import contextlib
import io
from pathlib import Path

import pandas as pd
import pytest

from tests import samples
from tfcvae._cli.main import main


def test_redirected_csv_is_utf_8_whatever_the_platform_prefers(table_run, tmp_path):
    rows = samples.applications(3).assign(ref=["Łódź", "東京", "Zürich"])
    rows.to_csv(tmp_path / "new.csv", index=False)
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "cp1252")) as stream:
        assert main(["predict", str(table_run.folder), "--data", str(tmp_path / "new.csv")]) == 0
    written = pd.read_csv(io.BytesIO(stream.buffer.getvalue()), encoding="utf-8")
    assert written["id"].tolist() == rows["ref"].tolist()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
@pytest.mark.parametrize(
    "command", ["--help", "evaluate RUN", "predict RUN --data DATA", "evaluate RUN --json"]
)
def test_a_full_disk_on_standard_output_is_a_message(table_run, sources, capsys, command):
    places = {"RUN": str(table_run.folder), "DATA": str(sources["table"][0])}
    # Closing the file flushes it again, as Python's exit does.
    with Path("/dev/full").open("w") as full, contextlib.redirect_stdout(full):
        assert main([places.get(word, word) for word in command.split()]) == 2
    assert "Standard output can't be written: No space left" in capsys.readouterr().err
