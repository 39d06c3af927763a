"""A file is replaced whole, or not at all."""

import os
import signal
from contextlib import nullcontext
from pathlib import Path

import pytest

from trigon_env.files.atomic import atomic_file, write_atomically


def test_the_old_file_stands_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "result.txt"
    write_atomically(path, "old")
    with atomic_file(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


def test_an_interruption_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "result.txt"
    write_atomically(path, b"old")
    with pytest.raises(KeyboardInterrupt), atomic_file(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write_atomically(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_text() == "new"


@pytest.mark.parametrize("folder", ["missing", "file"])
def test_an_error_names_the_file_that_was_asked_for(tmp_path, folder):
    (tmp_path / "file").touch()
    path = tmp_path / folder / "result.txt"
    with pytest.raises(OSError) as caught:
        write_atomically(path, "new")
    assert caught.value.filename == str(path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
@pytest.mark.parametrize("size", [1, 10**6], ids=["as it closes", "as it writes"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_failed_write_names_its_own_file_and_not_another_that_is_open(tmp_path, size, order):
    outer, inner = [Path("/dev/full"), tmp_path / "fine"][::order]
    with pytest.raises(OSError) as caught, atomic_file(outer) as one, atomic_file(inner) as other:
        one.write(bytes(size))
        other.write(bytes(size))
    assert caught.value.filename == "/dev/full"


def test_an_error_of_the_work_is_not_put_down_to_the_file(tmp_path):
    with pytest.raises(BrokenPipeError) as caught, atomic_file(tmp_path / "fine"):
        raise BrokenPipeError(32, "Broken pipe")
    assert caught.value.filename is None


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_next_write_removes_what_a_killed_process_left_and_nothing_else(tmp_path):
    if (child := os.fork()) == 0:
        with atomic_file(tmp_path / "killed.csv"):
            os.kill(os.getpid(), signal.SIGKILL)
    os.waitpid(child, 0)
    assert len(list(tmp_path.glob(".killed.csv.*.partial"))) == 1
    (tmp_path / ".theirs.0123abcd.partial").touch()
    with atomic_file(tmp_path / "in use"):
        write_atomically(tmp_path / "new", "new")
    assert {file.name for file in tmp_path.iterdir()} == {
        ".theirs.0123abcd.partial",
        "in use",
        "new",
    }


@pytest.mark.parametrize(("refusals", "content"), [(3, "new"), (99, "old")])
def test_a_reader_on_windows_is_waited_for(refusals, content, tmp_path, monkeypatch):
    (path := tmp_path / "curve.png").write_text("old")
    replace, pauses = Path.replace, []

    def held_open(partial, target):
        if len(pauses) < refusals:
            raise PermissionError(13, "Access is denied", str(partial))
        return replace(partial, target)

    monkeypatch.setattr(Path, "replace", held_open)
    monkeypatch.setattr("time.sleep", pauses.append)
    with (
        pytest.raises(PermissionError, match=r"curve\.png'") if content == "old" else nullcontext()
    ):
        write_atomically(path, "new")
    assert (path.read_text(), list(tmp_path.iterdir())) == (content, [path])
