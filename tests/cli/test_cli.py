import json
import logging
import os
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import veduta as vd
from model_files import CUBE_FACES, CUBE_VERTICES, Gltf, binary_stl, png, write
from veduta.cli import main
from veduta.cli.reporting import reporting
from veduta.images import read_image


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "cube.stl", binary_stl(CUBE_VERTICES[CUBE_FACES]))
    lens = {"yfov": 1, "aspectRatio": 4, "znear": 0.1}
    gltf = Gltf(
        cameras=[{"type": "perspective", "perspective": lens}],
        materials=[{"name": "bell\a", "emissiveTexture": {"index": 0}}],
        textures=[{"source": 0}],
    )
    gltf.add("images", bufferView=gltf.view(png((1, 2, 3))))
    gltf.show(gltf.primitive([(-9, -9, 0), (9, -9, 0), (0, 9, 0)], material=0), name="\x1b[2J\x9b\nwall")
    gltf.add("nodes", camera=0, translation=[0, 0, 2])
    gltf.add("nodes", camera=0, translation=[0, 0, 3])
    gltf.add("nodes", name="top", children=[0])
    write(tmp_path / "room.glb", gltf.glb())


def run(line, status=0):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_process(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True, env=os.environ | environment
    )


def test_render_makes_a_picture_of_the_default_size():
    assert run("render cube.stl -o cube.png").stdout == ""
    pixels = read_image("cube.png").pixels
    assert pixels.shape == (768, 1024, 4)
    assert pixels[0, 0, 3] == 0 and pixels[384, 512, 3] == 255 and pixels[384, 512, :3].min() > 30


@pytest.mark.parametrize(
    ("text", "color"),
    [("white", [255, 255, 255]), ("'#369'", [51, 102, 153]), ("0.5,0.2,0.05", [188, 124, 63])],
)
def test_background(text, color):
    run(f"render cube.stl -o a.png --size 32x24 --background {text}")
    np.testing.assert_allclose(read_image("a.png").pixels[0, 0], [*color, 255], atol=1)


def test_one_sample_leaves_no_partial_alpha_and_exposure_brightens():
    for name, exposure in (("dim", 0.25), ("bright", 0.5)):
        look = f"--tonemap none --lighting studio --exposure {exposure}"
        run(f"render cube.stl -o {name}.png --size 32x24 --samples 1 {look}")
    dim, bright = read_image("dim.png").pixels, read_image("bright.png").pixels
    assert set(dim[..., 3].ravel()) == {0, 255}
    assert (bright[12, 16, :3] > dim[12, 16, :3]).all()


def test_the_files_camera_is_the_default_and_other_outputs_are_arrays():
    run("render room.glb -o a.jpg --outputs color,depth,face_id")
    assert read_image("a.jpg").size == (1024, 256)
    assert np.load("a.depth.npy")[128, 512] == pytest.approx(2)
    assert np.load("a.face_id.npy")[0, [0, 512]].tolist() == [-1, 0]


def test_choosing_a_camera(tmp_path):
    run("render room.glb -o a.png --outputs depth --camera 1 --size 16x8")
    run("render room.glb -o b.png --outputs depth --camera fit --size 16x8")
    assert np.load("a.depth.npy")[4, 8] == pytest.approx(3)
    assert np.load("b.depth.npy")[4, 8] > 9
    assert not list(tmp_path.glob("*.png"))


def test_info_as_json():
    summary = json.loads(run("info cube.stl --json").stdout)
    assert (summary["triangles"], summary["vertices"], summary["points"]) == (12, 8, 0)
    assert summary["bounds"] == [[-1, -1, -1], [1, 1, 1]]


def test_info_describes_a_volume(tmp_path):
    np.save(tmp_path / "a.npy", np.float32([[[-1, 2, np.nan]] * 2]))
    assert "volume     1x2x3 float32, spacing (1, 1, 1), range (-1, 2)\n" in run("info a.npy").stdout


def test_info_shows_validity(tmp_path):
    assert "validity   closed, manifold, oriented, 1 component, genus 0\n" in run("info cube.stl").stdout
    write(tmp_path / "a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    assert "  3 border edges: 0-1, 1-2, 2-0\n" in run("info a.obj").stdout
    validity = json.loads(run("info a.obj --json").stdout)["validity"]
    assert (validity["closed"], validity["holes"], validity["genus"]) == (False, 1, 0)
    assert validity["border_edges"] == {"count": 3, "first": [[0, 1], [1, 2], [2, 0]]}


def test_info_shows_the_tree_and_keeps_names_inert():
    text, as_json = run("info room.glb").stdout, run("info room.glb --json").stdout
    assert "  2 top\n    3 \\x1b[2J\\x9b\\nwall: 1 triangles, material 0\n" in text
    assert "emissive 1x1" in text
    assert (text + as_json).replace("\n", "").isprintable()
    assert json.loads(as_json)["materials"][0]["name"] == "bell\a"


def test_info_survives_a_console_that_is_not_unicode(tmp_path):
    write(tmp_path / "a.obj", "o 猫\nv 0 0 0\nf 1 1 1\n")
    assert "\\u732b" in run_process("-m", "veduta", "info", "a.obj", PYTHONIOENCODING="cp1252").stdout


def test_a_warning_is_one_line_on_stderr(tmp_path):
    write(tmp_path / "a.obj", "mtllib absent.mtl\nv 0 0 0\nf 1 1 1\n")
    result = run("info a.obj --json")
    assert json.loads(result.stdout)["triangles"] == 1
    assert (
        sum("absent.mtl" in line and line.startswith("Warning: ") for line in result.stderr.splitlines()) == 1
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("info absent.obj", "absent.obj"),
        ("render cut.glb -o a.png", "cut off"),
        ("render room.glb -o a.xyz", "a.xyz"),
        ("render room.glb -o absent/a.png --size 8x8", "a.png"),
        ("render room.glb -o a.png --camera 2", "no camera 2"),
        ("render room.glb -o a.png --size 0x8", "size"),
        ("render room.glb -o a.png --size 9999999x9999999", "size"),
        ("render room.glb -o a.png --exposure nan", "exposure"),
    ],
)
def test_bad_input_is_one_line_and_status_1(tmp_path, line, message):
    write(tmp_path / "cut.glb", (tmp_path / "room.glb").read_bytes()[:-9])
    (error,) = (each for each in run(line, status=1).stderr.splitlines() if not each.startswith("Compiling"))
    assert message in error
    assert not list(tmp_path.glob("a.*"))


@pytest.mark.parametrize(
    "options",
    ["--size big", "--samples 3", "--outputs colour", "--camera -1", "--background nope", "--method x"],
)
def test_wrong_usage_is_status_2(options):
    assert options.split()[0] in run(f"render cube.stl -o a.png {options}", status=2).stderr


def test_only_a_first_run_says_that_it_is_compiling(tmp_path):
    first, second = (
        run_process("-m", "veduta", "info", "cube.stl", VEDUTA_CACHE=str(tmp_path / "cache"))
        for _ in range(2)
    )
    assert first.stderr.startswith("Compiling") and first.stderr.count("\n") == 1
    assert second.stderr == "" and second.stdout == first.stdout


def test_info_checks_any_mesh_but_only_so_many_copies(monkeypatch):
    monkeypatch.setattr(sys.modules["veduta.cli.info"], "_MOST_COPIES", 11)
    assert json.loads(run("info cube.stl --json").stdout)["validity"]["closed"]
    scene, cube = vd.Scene(), vd.load("cube.stl").nodes[0].geometry
    for x in (0, 3):
        scene.add(cube, transform=vd.translation((x, 0, 0)))
    vd.save(scene, "two.glb")
    assert "not checked" in run("info two.glb").stdout


def test_what_a_viewer_logs_is_not_taken_for_compiling(capsys):
    with reporting():
        logging.getLogger("veduta.viewer").info("a viewer lost a page")
    assert capsys.readouterr().err == ""


def test_nothing_is_left_to_compile_after_warmup(tmp_path):
    run_process("-m", "veduta", "warmup")
    write(tmp_path / "a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    assert run_process("-m", "veduta", "render", "a.obj", "-o", "a.png").stderr == ""


def test_version_needs_no_heavy_library():
    result = run_process("-X", "importtime", "-m", "veduta", "--version")
    assert result.stdout.startswith("veduta 0.")
    assert not {"numba", "PIL"} & {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_convert_keeps_coordinates_unless_told():
    run("convert cube.stl cube.glb")
    assert json.loads(run("info cube.glb --json").stdout)["bounds"] == [[-1, -1, -1], [1, 1, 1]]
    run("convert room.glb room.stl --units mm --up z")
    assert json.loads(run("info room.stl --json").stdout)["bounds"] == [[-9e3, 0, -9e3], [9e3, 0, 9e3]]
    run("convert cube.stl cube.3mf --from-units in --units mm")
    np.testing.assert_allclose(json.loads(run("info cube.3mf --json").stdout)["bounds"][1], 25.4)


def test_convert_says_what_it_cannot_do():
    assert "cannot keep" in run("convert room.glb room.ply").stderr
    assert "--from-units" in run("convert cube.stl cube.obj --units mm", status=1).stderr
    assert "expected one of glb" in run("convert absent.stl cube.fbx", status=1).stderr
    assert not os.path.exists("cube.obj")


def test_info_lists_what_is_missing(tmp_path):
    write(tmp_path / "a.obj", "mtllib absent.mtl\nv 0 0 0\nf 1 1 1\n")
    (missing,) = json.loads(run("info a.obj --json").stdout)["missing"]
    assert "absent.mtl" in missing and f"missing    {missing}" in run("info a.obj").stdout


def test_render_to_containers_and_16_bit_depth():
    run("render room.glb -o a.npz --size 8x2 --outputs color,depth")
    run("render room.glb -o a.png --size 8x2 --outputs color,depth --depth-scale 1000")
    run("render room.glb -o a.exr --size 8x2")
    np.testing.assert_allclose(np.load("a.npz")["depth"][1, 4], 2)
    assert read_image("a.depth.png").pixels[1, 4, 0] == 2000 and read_image("a.exr").is_linear
    assert "overflows" in run("render room.glb -o b.png --outputs color,depth --depth-scale 1e5", 1).stderr
    assert not os.path.exists("b.png")


def test_labels_and_their_previews(tmp_path):
    command = ["render", "cube.stl", "-o", "a.png", "--size", "40x30", "--previews", "--outputs"]
    assert CliRunner().invoke(main, [*command, "color,normal,position"]).exit_code == 0
    normal = np.load("a.normal.npy")
    seen = normal.any(axis=2)
    np.testing.assert_allclose(np.abs(normal[seen]).max(axis=1), 1, atol=1e-5)
    for name in ("normal", "position"):
        np.testing.assert_array_equal(read_image(f"a.{name}.preview.png").pixels[..., 3] == 255, seen)
    for outputs, message in (("color", "other than color"), ("depth,flow", "flow_to=")):
        result = CliRunner().invoke(main, [*command, outputs])
        assert result.exit_code == 2 and message in result.stderr
