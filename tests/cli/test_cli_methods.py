"""`veduta render --method path` and `--method radiosity`."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from PIL import Image

import veduta as vd
from model_files import CUBE_FACES, CUBE_VERTICES, Gltf, write
from veduta.cli import main
from veduta.images import read_image
from veduta.render import baking
from veduta.render.tracing import Refinement

PATH, RADIOSITY = "--method path --samples 2", "--method radiosity --patches 100"


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gltf = Gltf()
    gltf.show(gltf.primitive(CUBE_VERTICES[CUBE_FACES].reshape(-1, 3)))
    sampler = {"input": gltf.accessor([0, 1]), "output": gltf.accessor([(0, 0, 0), (4, 0, 0)])}
    channel = {"sampler": 0, "target": {"node": 0, "path": "translation"}}
    gltf.add("animations", samplers=[sampler], channels=[channel])
    write(tmp_path / "a.glb", gltf.glb())


@pytest.fixture(autouse=True)
def hears_ctrl_c():
    """A test run in the background would ignore it."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


def run(options, status=0):
    result = CliRunner().invoke(main, f"render a.glb --size 60x40 {options}", catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr


def press_ctrl_c(monkeypatch, owner, name, call=1):
    """Just before the given call of a function."""
    function, calls = getattr(owner, name), []

    def interrupted(*arguments, **options):
        calls.append(None)
        if len(calls) == call:
            signal.raise_signal(signal.SIGINT)
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, interrupted)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("", {}),
        ("--samples 3 --bounces 0 --seed 5", {"samples": 3, "bounces": 0, "seed": 5}),
        ("--noise 0.1", {"noise": 0.1}),
        ("--seconds 1e-9", {"samples": 1}),
        ("--aperture 0.3 --focus 2", {"aperture": 0.3, "focus": 2}),
        ("--denoise --samples 2", {"denoise": True, "samples": 2}),
    ],
)
def test_options_are_the_path_tracers(options, settings):
    if "denoise" in settings:
        pytest.importorskip("mitsuba_oidn")
    assert "Tracing" not in run(f"-o a.png --method path --ground {options}")
    expected = vd.render(vd.load("a.glb"), size=(60, 40), method=vd.PathTracer(**settings), ground=True)
    assert_array_equal(read_image("a.png").pixels, expected.color)


@pytest.mark.parametrize("wireframe", [False, True])
def test_radiosity_bakes_and_draws(wireframe):
    run(f"-o a.png {RADIOSITY} --seed 3 --bounces 2 --samples 1 {'--wireframe' * wireframe}")
    scene = vd.load("a.glb")
    camera = vd.Camera.fit(scene, (60, 40))
    baked = vd.bake_radiosity(scene, 100, camera=camera, seed=3, bounces=2)
    expected = vd.render(baked, camera, method=vd.Raster(samples=1), wireframe=wireframe)
    assert expected.rgb[expected.depth > 0].mean() > 50
    assert_array_equal(read_image("a.png").pixels, expected.color)


@pytest.mark.parametrize("method", [PATH, RADIOSITY])
@pytest.mark.parametrize(
    ("options", "frames", "bakes"),
    [
        ("-o a.gif --turntable --frames 3", 3, 1),
        ("-o a.gif --animate --frames 3 --ground", 3, 3),
        ("-o a.png --sheet", 1, 1),
        ("-o a.png --sheet --animate --frames 2", 1, 2),
    ],
)
def test_motion_and_sheets(monkeypatch, method, options, frames, bakes):
    bake, baked = vd.bake_radiosity, []
    monkeypatch.setattr(baking, "bake_radiosity", lambda *a, **k: baked.append(None) or bake(*a, **k))
    run(f"{options} {method}")
    with Image.open(options.split()[1]) as image:
        assert (image.n_frames, image.size) == (frames, (60, 40))
        assert np.asarray(image.convert("L")).std() > 10
    assert len(baked) == bakes * (method == RADIOSITY)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--denoise", "--denoise is for --method path, not raster"),
        ("--seed 0", "--seed is for --method path or radiosity, not raster"),
        ("--method path --shadows map", "--shadows is for --method raster, not path"),
        ("--method path --patches 9", "--patches is for --method radiosity"),
        ("--method radiosity --seconds 1", "--seconds is for --method path"),
        ("--method radiosity --samples 16", "--samples must be 1 or 4"),
        ("--method radiosity --patches 0", "--patches"),
        ("--method path --samples 0", "--samples must be"),
        ("--method path --samples -4", "--samples must be"),
        ("--method path --noise nan", "--noise must be"),
        ("--method path --focus 2", "--focus needs --aperture"),
    ],
)
def test_wrong_usage(options, message):
    assert message in run(f"-o a.png {options}", 2)
    assert os.listdir() == ["a.glb"]


def test_a_missing_extra_is_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "mitsuba_oidn", None)
    (line,) = run(f"-o a.png {PATH} --denoise", 1).splitlines()
    assert "pip install 'veduta[denoise]'" in line


@pytest.mark.parametrize("method", [PATH, RADIOSITY])
def test_a_black_picture_gets_a_warning(method):
    assert (
        run(f"-o a.gif {method} --lighting scene --turntable --frames 2").count("nothing in the scene") == 1
    )


def test_ctrl_c_before_any_sample_leaves_the_old_file(monkeypatch, tmp_path):
    write(tmp_path / "a.png", b"old")
    press_ctrl_c(monkeypatch, Refinement, "finish")
    assert run(f"-o a.png {PATH}", 130).endswith("Interrupted.\n")
    assert (tmp_path / "a.png").read_bytes() == b"old"


def test_ctrl_c_while_denoising_saves_the_noisy_picture(monkeypatch):
    pytest.importorskip("mitsuba_oidn")
    press_ctrl_c(monkeypatch, sys.modules[Refinement.__module__], "denoised")
    assert "with 2.0 samples a pixel, to a.png" in run(f"-o a.png {PATH} --denoise", 130)
    run(f"-o b.png {PATH}")
    assert_array_equal(read_image("a.png").pixels, read_image("b.png").pixels)


@pytest.mark.parametrize(
    "moment", [(Refinement, "finish", 3), (Image.Image, "quantize", 2)], ids=["tracing", "encoding"]
)
def test_ctrl_c_keeps_a_videos_finished_frames(monkeypatch, moment):
    press_ctrl_c(monkeypatch, *moment)
    assert "saved 2 of 5 frames to a.gif" in run(f"-o a.gif {PATH} --turntable --frames 5", 130)
    with Image.open("a.gif") as image:
        assert image.n_frames == 2


def test_ctrl_c_keeps_a_sheets_finished_views(monkeypatch):
    run(f"-o whole.png {PATH} --sheet --size 300x200")
    press_ctrl_c(monkeypatch, Refinement, "finish", 4)
    assert "saved the sheet" in run(f"-o a.png {PATH} --sheet --size 300x200", 130)
    whole, part = read_image("whole.png").pixels, read_image("a.png").pixels
    assert_array_equal(part[:100], whole[:100])
    assert whole[150, 50, 3] and not part[150, 50, 3]


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar_and_ctrl_c_saves_what_there_is():
    ours, theirs = os.openpty()
    arguments = "-m veduta render a.glb -o a.png --size 40x30 --method path --samples 16000000 --seconds 20"
    with subprocess.Popen([sys.executable, *arguments.split()], stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"#" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        while b"a.png." not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 130
    assert b"Tracing" in shown and b"Interrupted: saved the unfinished picture" in shown
    assert read_image("a.png").pixels[15, 20].min() > 50
