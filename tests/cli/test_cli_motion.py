import json
import os
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import veduta as vd
from model_files import CUBE_FACES, CUBE_VERTICES, Gltf, png, write
from veduta.cli import main
from veduta.images import read_image


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gltf = Gltf()
    gltf.show(gltf.primitive(CUBE_VERTICES[CUBE_FACES].reshape(-1, 3)))
    gltf.show(gltf.primitive(mode=0), gltf.primitive(mode=2))
    for name, seconds in (("slide", 1), ("0", 2)):
        sampler = {"input": gltf.accessor([0, seconds]), "output": gltf.accessor([(0, 0, 0), (4, 0, 0)])}
        channel = {"sampler": 0, "target": {"node": 0, "path": "translation"}}
        gltf.add("animations", name=name, samplers=[sampler], channels=[channel])
    write(tmp_path / "a.glb", gltf.glb())
    write(tmp_path / "sky.png", png((40, 90, 200)))


def run(line, status=0):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize(
    ("options", "frames"),
    [
        ("--turntable --frames 3", 3),
        ("--animate --fps 4", 4),
        ("--animate slide --fps 4 --ground", 4),
        ("--animate 0 --fps 4", 8),
        ("--animate 1 --turntable --fps 3", 6),
        ("--animate all --fps 2", 4),
    ],
)
def test_motion(options, frames):
    assert "Rendering" not in run(f"render a.glb -o a.gif --size 40x30 {options}").output
    with Image.open("a.gif") as image:
        assert (image.n_frames, image.size) == (frames, (40, 30))


def test_a_sheet_is_one_picture():
    run("render a.glb -o a.png --size 120x80 --sheet --animate slide --frames 4")
    expected = vd.render_sheet(vd.load("a.glb"), size=(120, 80), clip=0, frames=4)
    np.testing.assert_array_equal(read_image("a.png").pixels, expected)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("--shadows none --occlusion", {"method": vd.Raster(shadows=None, occlusion=True)}),
        ("--ground --shadows ray", {"ground": True, "method": vd.Raster(shadows="ray")}),
        ("--wireframe", {"wireframe": True}),
        ("--wireframe only", {"wireframe": "only"}),
        ("--tonemap agx", {"tonemap": "agx"}),
        ("--background sky.png", {"background": "sky.png"}),
        ("--environment sky.png --background environment", {"background": "environment"}),
    ],
)
def test_options_mean_what_the_arguments_do(options, settings):
    run(f"render a.glb -o a.png --size 40x30 {options}")
    scene = vd.load("a.glb")
    scene.environment = vd.Environment("sky.png") if "--environment" in options else None
    np.testing.assert_array_equal(
        read_image("a.png").pixels, vd.render(scene, size=(40, 30), **settings).color
    )


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("-o a.gif --animate walk", 1, "no clip 'walk'; the scene has 0 'slide', 1 '0'"),
        ("-o a.gif --turntable --frames 0", 1, "frames must be at least 1"),
        ("-o a.avi --turntable", 1, "expected one of .gif"),
        ("-o a.png --environment absent.hdr", 1, "absent.hdr"),
        ("-o a.gif", 2, "needs --turntable or --animate"),
        ("-o a.png --frames 3", 2, "needs --turntable or --animate"),
        ("-o a.gif --turntable --camera 0", 2, "leave out --camera"),
        ("-o a.png --sheet --outputs depth", 2, "only --outputs color"),
    ],
)
def test_mistakes(options, status, message):
    assert message in run(f"render a.glb {options}", status).stderr
    assert sorted(os.listdir()) == ["a.glb", "sky.png"]


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar():
    ours, theirs = os.openpty()
    arguments = ["render", "a.glb", "-o", "a.webp", "--turntable", "--frames", "3", "--size", "20x20"]
    subprocess.run([sys.executable, "-m", "veduta", *arguments], stderr=theirs, check=True)
    assert b"3/3" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_info_counts_points_lines_and_clips():
    summary = json.loads(run("info a.glb --json").stdout)
    assert [summary[key] for key in ("triangles", "segments", "points", "meshes")] == [12, 3, 3, 1]
    assert summary["clips"][0] == {"name": "slide", "duration": 1, "tracks": 1}
    assert "0 slide: 1 s" in run("info a.glb").stdout


def test_warmup_finds_every_kernel_and_needs_no_extra():
    script = """
import contextlib, importlib, pkgutil, sys, veduta, veduta.simd
from veduta.cli import main
from veduta.simd.kernel import KERNELS
extras = "anywidget", "assimp_py", "distributed", "mitsuba_oidn", "nibabel", "OpenEXR"
sys.modules.update(dict.fromkeys((*extras, "numba")))  # so that importing them fails
veduta.simd.compile_all = lambda: 0
main(["warmup"], standalone_mode=False)
found = len(KERNELS)
for module in pkgutil.walk_packages(veduta.__path__, "veduta."):
    with contextlib.suppress(ImportError):
        importlib.import_module(module.name)
assert len(KERNELS) == found, [each.function for each in KERNELS[found:]]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
