"""`veduta view`, and the watching of its files."""

import contextlib
import signal
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

import veduta as vd
from veduta.cli import main
from veduta.viewer import watching
from veduta.viewer.watching import WatchedModel

CORNERS = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\n"
TRIANGLE = f"o triangle\n{CORNERS}f 1 2 3\n"
SQUARE = f"o square\n{CORNERS}f 1 2 3\nf 2 4 3\n"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.obj"
    path.write_text(TRIANGLE)
    return path


@pytest.fixture
def is_due_after(monkeypatch):
    """Looks at a model now, and again after so many seconds of a clock that stands still otherwise."""
    clock = [0.0]
    monkeypatch.setattr(watching, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))

    def look(model, seconds):
        model.is_due()
        clock[0] += seconds
        return model.is_due()

    return look


def test_a_change_is_due_once_it_has_settled(path, is_due_after):
    model = WatchedModel(path)
    model.load()
    assert not is_due_after(model, 60)
    for end in (-8, None):
        path.write_text(SQUARE[:end])
        assert not is_due_after(model, 0.3)
    assert is_due_after(model, 0.3)
    assert len(model.load().to_mesh().faces) == 2
    assert not is_due_after(model, 60)


@pytest.mark.parametrize("end", [len("o square\nv 0 0 0\nv 1 0 0"), SQUARE.index("\nf 2"), -1])
def test_a_text_file_cut_in_a_line_is_refused_although_it_parses(path, end):
    model = WatchedModel(path)
    model.load()
    path.write_text(SQUARE[:end])
    vd.load(path)
    for _ in range(2):
        with pytest.raises(vd.FileError, match="middle of a line"):
            model.load()
    path.write_text(SQUARE)
    assert len(model.load().to_mesh().faces) == 2


def test_a_file_that_never_ended_its_last_line_need_not(path):
    model = WatchedModel(path)
    for faces, text in enumerate((TRIANGLE, SQUARE), 1):
        path.write_text(text.rstrip())
        assert len(model.load().to_mesh().faces) == faces


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is open for writing")
def test_a_writer_that_pauses_is_waited_for(path, is_due_after):
    model = WatchedModel(path)
    model.load()
    with path.open("w") as file:
        file.write(SQUARE[:-8])
        file.flush()
        assert not is_due_after(model, 2)
    assert is_due_after(model, 0)


def test_files_that_it_pulls_in_are_watched_even_before_they_exist(path, is_due_after):
    path.write_text(f"mtllib paint.mtl\nusemtl paint\n{TRIANGLE}")
    model = WatchedModel(path)
    with pytest.warns(vd.FileWarning):
        model.load()
    for text in ("newmtl paint\nKd 1 0 0\n", "newmtl paint\nKd 0 0.5 1\n"):
        (path.parent / "paint.mtl").write_text(text)
        assert is_due_after(model, 1)
        model.load()
    (path.parent / "notes.txt").write_text("unrelated")
    assert not is_due_after(model, 1)


def test_a_file_that_failed_is_tried_again_only_when_it_changes(path, is_due_after):
    model = WatchedModel(path)
    path.unlink()
    with pytest.raises(vd.FileError):
        model.load()
    assert not is_due_after(model, 1)
    path.write_text(SQUARE)
    assert is_due_after(model, 1)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["absent.obj"], 1, "absent.obj"),
        (["model.obj", "--camera", "2"], 1, "no camera 2"),
        (["model.obj", "--exposure", "-1"], 1, "exposure"),
        (["model.obj", "--port", "70000"], 2, "--port"),
    ],
)
def test_bad_input_ends_it_before_it_serves(path, monkeypatch, arguments, status, words):
    monkeypatch.chdir(path.parent)
    result = CliRunner().invoke(main, ["view", "--no-browser", "--port", "0", *arguments])
    assert result.exit_code == status
    assert words in result.stderr
    assert not result.stdout


def test_help_imports_no_server():
    command = [sys.executable, "-X", "importtime", "-m", "veduta", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "view" in result.stdout
    assert "websockets" not in result.stderr and "veduta.viewer" not in result.stderr


@contextlib.contextmanager
def viewing(path):
    command = [sys.executable, "-m", "veduta", "view", path, "--no-browser", "--port", "0"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell has its background jobs ignore Ctrl-C, and their children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


def test_it_follows_the_file_keeps_the_camera_and_ends_on_ctrl_c(path, page):
    def picture_unlike(*others):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            canvas = page.wait_for_selector("canvas[data-final=true]")
            picture = canvas.evaluate("canvas => canvas.dataset.final === 'true' && canvas.toDataURL()")
            if picture and picture not in others:
                return picture
            page.wait_for_timeout(50)
        pytest.fail("the picture stayed as it was")

    with viewing(path) as (process, url):
        page.goto(url)
        first = picture_unlike()
        page.locator("canvas").hover(position={"x": 3, "y": 3})
        page.mouse.wheel(0, 200)
        moved = picture_unlike(first)

        path.write_text(f"{SQUARE}f 1 2 99")
        page.get_by_text("Kept the last good scene").wait_for()
        assert picture_unlike() == moved

        path.write_text(SQUARE)
        square = picture_unlike(moved)
        path.write_text(TRIANGLE)
        assert picture_unlike(square) == moved

        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=20)
        assert process.returncode == 0
        assert "Traceback" not in said and "Reloaded model.obj" in said
        page.wait_for_selector(".viewer[data-status=ended]")
