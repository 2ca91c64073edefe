import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence

import veduta as vd

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
COLORS = [(200, 30, 30), (30, 200, 30), (30, 200, 30), (30, 30, 200)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def frames():
    """A block of colour that moves down, over nothing."""
    for number, color in enumerate(COLORS):
        picture = np.zeros((65, 33, 4), np.uint8)
        picture[16 * number : 16 * number + 16] = (*color, 255)
        yield picture


def assert_shows_the_frames(pictures, nothing):
    assert len(pictures) == len(COLORS)
    for number, picture in enumerate(pictures):
        for row in range(4):
            found = picture[16 * row + 8, 16]
            if row == number:
                np.testing.assert_allclose(found[:3], COLORS[number], atol=8)
            else:
                assert nothing(found)


@pytest.mark.parametrize(("name", "delays"), [("a.gif", [30, 40, 30, 30]), ("a.WEBP", [33, 34, 33, 33])])
def test_animated_pictures_loop_and_keep_time(name, delays):
    vd.write_video(name, frames(), fps=30)
    with Image.open(name) as image:
        assert image.info["loop"] == 0 and image.size == (33, 65)
        read = [
            (np.array(each.convert("RGBA")), each.info["duration"]) for each in ImageSequence.Iterator(image)
        ]
    assert [delay for _, delay in read] == delays
    nothing = (lambda pixel: pixel.min() == 255) if name == "a.gif" else (lambda pixel: pixel[3] == 0)
    assert_shows_the_frames([picture for picture, _ in read], nothing)


def test_opaque_webp():
    vd.write_video(
        "a.webp", [np.full((8, 8, 4), (level, level, level, 255), np.uint8) for level in (50, 150)]
    )
    with Image.open("a.webp") as image:
        levels = [each.convert("L").getpixel((4, 4)) for each in ImageSequence.Iterator(image)]
    assert levels == pytest.approx([50, 150], abs=2)


@pytest.mark.parametrize(
    ("name", "last"), [("a.png", "a.0003.png"), ("5%_%02d.jpg", "5%_03.jpg"), ("%d.webp", "3.webp")]
)
def test_numbered_files(name, last):
    vd.write_video(name, frames())
    assert len(os.listdir()) == 4 and max(os.listdir()) == last
    vd.write_video(f"new/frames/{name}", frames())
    assert len(os.listdir("new/frames")) == 4


@needs_ffmpeg
@pytest.mark.parametrize("name", ["a.mp4", "-y %d é.mp4"])
def test_mp4_has_every_frame_in_its_colours(name):
    vd.write_video(name, frames())
    assert os.listdir() == [name]
    os.rename(name, "a.mp4")
    command = ["ffmpeg", "-i", "a.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    raw = subprocess.run(command, capture_output=True, check=True, stdin=subprocess.DEVNULL).stdout
    assert_shows_the_frames(
        np.frombuffer(raw, np.uint8).reshape(-1, 66, 34, 3), lambda pixel: pixel.min() > 245
    )


def test_a_missing_or_failing_ffmpeg_is_reported(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(vd.FileError, match="needs the program ffmpeg"):
        vd.write_video("a.mp4", frames())
    monkeypatch.setattr(shutil, "which", lambda name: sys.executable)  # which refuses ffmpeg's options
    with pytest.raises(vd.FileError, match="a.mp4: ffmpeg failed: Unknown option"):
        vd.write_video("a.mp4", [np.zeros((512, 512, 4), np.uint8)] * 3)
    assert os.listdir() == []


@pytest.mark.parametrize("name", ["a.gif", "a.webp", pytest.param("a.mp4", marks=needs_ffmpeg)])
def test_a_failure_leaves_the_old_file(tmp_path, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=r"frames\[4\] has shape"):
        vd.write_video(name, [*frames(), np.zeros((2, 2, 4), np.uint8)])
    assert os.listdir() == [name] and (tmp_path / name).read_text() == "old"


@pytest.mark.parametrize(
    ("name", "pictures", "fps", "message"),
    [
        ("a.avi", frames(), 25, "expected one of .gif"),
        ("a.gif", [], 25, "frames is empty"),
        ("a.gif", frames(), 60, "at most 50"),
        ("a.webp", frames(), 0, "fps must be at least"),
        ("a.gif", [np.zeros((2, 2, 4))], 25, "uint8"),
    ],
)
def test_bad_input(name, pictures, fps, message):
    with pytest.raises((ValueError, vd.FileError), match=message):
        vd.write_video(name, pictures, fps=fps)
    assert os.listdir() == []
