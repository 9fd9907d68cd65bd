"""A file is replaced whole, keeps its permissions, and leaves nothing behind."""

import os
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tfcvae._files import atomic_write, scratch_folder, without_standard_error

KILLED = """
import os, signal, sys
from pathlib import Path
from tfcvae._files import atomic_write
with atomic_write(Path(sys.argv[1])) as stream:
    stream.write(b"half")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def write(path, content):
    with atomic_write(path) as stream:
        stream.write(content)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_file_behind_a_link_is_replaced_whole_or_not_at_all(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    file, link = tmp_path / "elsewhere" / "model.sql", tmp_path / "link"
    file.write_text("old")
    link.symlink_to("elsewhere/model.sql")
    with pytest.raises(KeyboardInterrupt), atomic_write(link) as stream:
        stream.write(b"half")
        stream.flush()
        assert file.read_text() == "old"
        raise KeyboardInterrupt
    assert file.read_text() == "old"
    write(link, b"new")
    assert (link.is_symlink(), file.read_text(), names(file.parent)) == (True, "new", [file.name])


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o440])
@pytest.mark.parametrize("name", ["file", "link"])
def test_a_file_keeps_its_mode_and_is_private_until_then(tmp_path, mode, name):
    (file := tmp_path / "file").touch()
    file.chmod(mode)
    (tmp_path / "link").symlink_to(file)
    with atomic_write(tmp_path / name) as stream:
        assert stat.S_IMODE(Path(stream.name).parent.stat().st_mode) == 0o700
    assert stat.S_IMODE(file.stat().st_mode) == mode


def test_a_new_file_gets_the_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    write(tmp_path / "new", b"")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_an_open_stream_is_written_through(tmp_path):
    (log := tmp_path / "log").write_text("earlier ")
    with log.open("ab") as stream:
        write(Path(f"/dev/fd/{stream.fileno()}"), b"later")
    assert log.read_text() == "earlier later"


def test_what_a_kill_left_goes_with_the_next_write(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "out"], check=False)
    (left,) = tmp_path.iterdir()
    assert left.name.startswith(".partial-")
    write(tmp_path / "out", b"whole")
    assert names(tmp_path) == ["out"]


def test_only_dead_scratch_folders_are_removed(tmp_path):
    kept = [tmp_path / ".partial-downloads" / "film", tmp_path / ".partial-a" / "old" / "only copy"]
    for path in (*kept, tmp_path / ".partial-b" / "model" / "of release 0.2"):
        path.parent.mkdir(parents=True)
        path.touch()
    with scratch_folder(tmp_path) as live:
        write(tmp_path / "out", b"")
        assert live.is_dir()
    assert names(tmp_path) == [".partial-a", ".partial-downloads", "out"]
    assert all(path.exists() for path in kept)


def test_threads_that_write_one_file_each_write_it_whole(tmp_path):
    contents = [bytes([number]) * 1000 for number in range(200)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, [tmp_path / "out"] * len(contents), contents))
    assert (tmp_path / "out").read_bytes() in contents


def test_threads_that_overlap_give_standard_error_back(capfd):
    entered, may_leave = threading.Event(), threading.Event()

    def leave_last():
        with without_standard_error():
            entered.set()
            may_leave.wait()

    with without_standard_error():
        (other := threading.Thread(target=leave_last)).start()
        entered.wait()
    os.write(2, b"hidden")
    may_leave.set()
    other.join()
    os.write(2, b"shown")
    assert capfd.readouterr().err == "shown"
