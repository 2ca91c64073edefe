import pickle

import pytest

from veduta.errors import FileError
from veduta.files import atomic_write, read_bytes


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert read_bytes(path) == b"old"


def test_permissions_are_those_that_open_would_leave(tmp_path):
    for name in ("plain", "private"):
        (tmp_path / name).touch()
    (tmp_path / "private").chmod(0o600)
    plain, private = ((tmp_path / name).stat().st_mode for name in ("plain", "private"))
    for name, mode in (("new", plain), ("private", private)):
        with atomic_write(tmp_path / name) as file:
            file.write(b"new")
        assert (tmp_path / name).stat().st_mode == mode
        assert read_bytes(tmp_path / name) == b"new"


@pytest.mark.parametrize("name", ["absent/a", ".", "a\0b"])
def test_unusable_paths_are_file_errors(tmp_path, name):
    with pytest.raises(FileError):
        read_bytes(tmp_path / name)
    with pytest.raises(FileError), atomic_write(tmp_path / name):
        pass


def test_the_error_is_one_inert_line_and_crosses_processes():
    error = pickle.loads(pickle.dumps(FileError("é\x1b[2J.obj", "two\nlines")))
    assert str(error) == r"é\x1b[2J.obj: two\nlines"
    assert error.cause == "two\nlines"
