import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from tfcvae import InputError, load_run
from tfcvae._files import atomic_write
from tfcvae._runs.folder import claim


def write(path, text, **flags):
    with claim(path, **flags) as folder:
        staging = folder.start_staging()
        (staging / "serving").mkdir()
        for name in ("model", "serving/graph"):
            (staging / name).write_text(text)
        folder.commit("cvae", {"text": text})


def contents(path):
    record = json.loads((path / "run.json").read_text())
    return {record["text"], *((path / name).read_text() for name in ("model", "serving/graph"))}


def test_a_run_is_replaced_only_on_request_and_other_files_stay(tmp_path):
    write(tmp_path, "old")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        write(tmp_path, "new")
    write(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == {"new"}
    assert {p.name for p in tmp_path.iterdir()} == {"run.json", "model", "serving", "notes.txt"}


@pytest.mark.parametrize("name", ["thesis.tex", "checkpoints/model.ckpt"])
def test_someone_elses_folder_is_never_overwritten(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    with pytest.raises(InputError, match="not a run's"):
        write(tmp_path, "new", overwrite=True)
    assert (tmp_path / name).exists()


def test_two_runs_cannot_share_a_folder(tmp_path):
    with claim(tmp_path / "r"), pytest.raises(InputError, match="Another run"):
        write(tmp_path / "r", "second", overwrite=True)
    assert not (tmp_path / "r").exists()


@pytest.mark.parametrize("renames", range(7))
def test_a_kill_at_any_rename_leaves_one_whole_run(tmp_path, monkeypatch, renames):
    write(tmp_path, "old")
    allowed, replace = iter(range(renames)), Path.replace

    def dying(source, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        write(tmp_path, "new", overwrite=True)
    with claim(tmp_path, resume=True):
        assert contents(tmp_path) == {"new" if renames else "old"}


def test_a_full_disk_harms_no_finished_run(tmp_path):
    write(tmp_path, "old")
    full = pytest.raises(InputError, match="Free some space")
    with full, claim(tmp_path, overwrite=True), atomic_write(tmp_path / "model") as stream:
        stream.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(tmp_path) == {"old"}


def test_a_moved_run_predicts_and_a_damaged_one_names_the_file(features_run, sources, tmp_path):
    moved, source = shutil.copytree(features_run.folder, tmp_path / "moved"), sources["features"][0]
    assert load_run(moved).predict(source).equals(features_run.predict(source))
    for name in ("model.keras", "predictor.npz", "schema.json", "run.json"):
        (moved / name).write_bytes((moved / name).read_bytes()[:100])
        with pytest.raises(InputError, match=name):
            run = load_run(moved)
            run.model if name == "model.keras" else run.predict(source)
    (moved / "run.json").write_text(json.dumps({**features_run.record, "format_version": 99}))
    with pytest.raises(InputError, match="Upgrade tfcvae"):
        load_run(moved)


def test_a_file_that_a_kill_left_half_written_does_not_block_resuming(tmp_path):
    unfinished = tmp_path / "checkpoints"
    unfinished.mkdir()
    with atomic_write(unfinished / "latest.npz"):
        (partial,) = unfinished.iterdir()
    assert str(os.getpid()) in partial.name  # so that two commands with one --out don't share it
    (unfinished / "latest.npz").rename(partial)
    with claim(tmp_path, resume=True) as folder:
        assert folder.unfinished == unfinished
