import errno
import json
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


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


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


@pytest.mark.parametrize("left", [".latest.npz.123.partial", ".partial-abc/new"])
def test_a_file_that_a_kill_left_half_written_does_not_block_resuming(tmp_path, left):
    fill(tmp_path / "checkpoints", {"job.json": "{}", left: "half"})
    with claim(tmp_path, resume=True) as folder:
        assert folder.is_resumable


@pytest.mark.parametrize("flags", [{"overwrite": True}, {"resume": True}])
@pytest.mark.parametrize(
    "files",
    [
        {"run.json": '{"files": ["results.csv"]}', "results.csv": "theirs"},
        {"run.json": '{"format_version": 1}', "schema.json": "{}", "history.csv": ""},
        {"run.json": "[]"},
        {"run.json": "no JSON"},
        {"run.json": "{}", "checkpoints/job.json": "{}"},
        {"checkpoints/latest.npz": "theirs"},
    ],
)
def test_another_tools_run_is_never_replaced(tmp_path, files, flags):
    fill(tmp_path, files)
    with pytest.raises(InputError, match="not a run's"):
        write(tmp_path, "new", **flags)
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_another_tools_checkpoints_in_a_run_folder_stay(tmp_path):
    write(tmp_path, "old")
    fill(tmp_path, {"checkpoints/model.ckpt": "theirs"})
    with pytest.raises(InputError, match="not a run's"):
        write(tmp_path, "new", overwrite=True)
    assert (tmp_path / "checkpoints/model.ckpt").exists()


def test_a_run_whose_record_is_damaged_can_be_replaced(tmp_path):
    write(tmp_path, "old")
    fill(tmp_path, {"run.json": '{"format_vers', "schema.json": "{}", "history.csv": ""})
    write(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == {"new"} and not list(tmp_path.glob("*kept*"))


def test_a_users_file_under_a_name_that_the_new_run_needs_is_kept(tmp_path, caplog):
    write(tmp_path, "old")
    fill(tmp_path, {"scorecard.csv": "mine"})
    with claim(tmp_path, overwrite=True) as folder:
        fill(folder.start_staging(), {"scorecard.csv": "the run's"})
        folder.commit("cvae", {})
    assert (tmp_path / "scorecard-kept-1.csv").read_text() == "mine"
    assert "scorecard-kept-1.csv" in caplog.text


def test_a_replaced_runs_files_keep_their_modes(tmp_path):
    write(tmp_path, "old")
    modes = {"run.json": 0o600, "model": 0o400, "serving": 0o700, "serving/graph": 0o640}
    for name, mode in modes.items():
        (tmp_path / name).chmod(mode)
    write(tmp_path, "new", overwrite=True)
    assert {name: (tmp_path / name).stat().st_mode & 0o777 for name in modes} == modes


@pytest.mark.parametrize(("left", "verb"), [("latest.npz", "train"), ("trials/1.npz", "tune")])
def test_a_job_that_can_resume_says_how(tmp_path, left, verb):
    advice = f"tfcvae {verb} --resume --out"
    with pytest.raises(InputError, match=advice), claim(tmp_path) as folder:
        fill(folder.unfinished, {"job.json": "{}", left: ""})
        raise OSError(errno.ENOSPC, "No space left on device")
    with pytest.raises(InputError, match=advice):
        load_run(tmp_path)
    with pytest.raises(InputError, match=advice):
        write(tmp_path, "new")


def test_a_killed_job_that_cannot_resume_can_be_repeated(tmp_path):
    fill(tmp_path, {"checkpoints/staged/model": "half"})
    with pytest.raises(InputError, match="Repeat its command"):
        load_run(tmp_path)
    write(tmp_path, "new")
    assert contents(tmp_path) == {"new"}
