"""What holds for every format that is written."""

import io
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veduta as vd
from readers import by_veduta, measured
from shapes import CAMERA_A, CUBE, icosphere, scene_of, wall
from veduta.io.formats import WRITTEN

pytestmark = pytest.mark.filterwarnings("ignore::veduta.FileWarning")


def painted(red):
    mesh = vd.Mesh(CUBE.vertices, CUBE.faces, uv=CUBE.vertices[:, :2])
    return scene_of(mesh, material=vd.Material(base_color_texture=np.uint8([[[red, 0, 0]]])))


def red_of(path):
    (material,) = (node.material for node in vd.load(path).nodes if node.material)
    return material.base_color_texture.image.pixels[0, 0, 0]


def round_trip(scene, format, **options):
    file = io.BytesIO()
    vd.save(scene, file, format=format, **options)
    return vd.load(file.getvalue())


@pytest.mark.parametrize("format", WRITTEN)
@given(seed=st.integers(0, 2**32), names=st.lists(st.text(max_size=12), min_size=1, max_size=4))
def test_any_hierarchy_keeps_its_shape_whatever_its_names(format, seed, names):
    rng, scene, parent = np.random.default_rng(seed), vd.Scene(), None
    for name in names:
        transform = vd.translation(rng.normal(size=3)) @ vd.rotation(rng.normal(size=3), rng.uniform(0, 6))
        transform = transform @ vd.scaling(rng.uniform(0.5, 2, 3) * rng.choice([-1, 1], 3))
        mesh, material = rng.choice([CUBE, icosphere(1)]), vd.Material(rng.random(3), name=name)
        node = scene.add(mesh, material=material, transform=transform, parent=parent, name=name)
        parent = rng.choice([parent, node])
    before, after = scene.to_mesh(), round_trip(scene, format).to_mesh()
    assert measured(after.vertices, after.faces).agrees_with(measured(before.vertices, before.faces))
    assert after.volume == pytest.approx(before.volume, rel=1e-4)


@pytest.mark.parametrize("format", WRITTEN)
def test_independent_readers_agree_with_what_is_written(format, tmp_path):
    pytest.importorskip("trimesh")
    from readers import agreed_measures

    path = tmp_path / f"É a.{format}"
    vd.save(
        scene_of(icosphere(2), material=vd.Material("#336699"), transform=vd.translation((1, 2, 3))), path
    )
    agreed = agreed_measures(path)
    assert agreed and by_veduta(path).agrees_with(agreed[0])


@pytest.mark.parametrize("format", WRITTEN)
def test_units_and_up_are_converted(format):
    scene = scene_of(CUBE, transform=vd.translation((0, 2, 0)) @ vd.scaling((1, 2, 3)))
    scene.units = "m"
    np.testing.assert_array_equal(round_trip(scene, format).bounds, scene.bounds)
    printed = round_trip(scene, format, units="mm", up="z")
    np.testing.assert_allclose(printed.bounds, [(-1000, -3000, 0), (1000, 3000, 4000)])
    assert scene.bounds[1, 1] == 4


def test_converted_lights_give_the_same_picture():
    scene = scene_of(wall(-2), material=vd.Material.matt(0.5))
    scene.add(vd.PointLight(intensity=4, range=3))
    scene.units = "m"
    before, after = (vd.render(each, CAMERA_A) for each in (scene, round_trip(scene, "glb", units="cm")))
    np.testing.assert_allclose(after.depth, 200, rtol=1e-5)
    np.testing.assert_allclose(after.color, before.color, atol=1)


def test_unknown_units_are_not_guessed(tmp_path):
    with pytest.raises(ValueError, match="set scene.units"):
        vd.save(CUBE, tmp_path / "a.stl", units="mm")


@pytest.mark.parametrize("format", ["obj", "ply", "stl", "3mf"])
def test_one_warning_says_what_is_lost(format):
    scene = scene_of(CUBE, vd.PointLight(), CAMERA_A)
    with pytest.warns(vd.FileWarning) as caught:
        vd.save(scene, io.BytesIO(), format=format)
    (message,) = (str(each.message) for each in caught)
    assert "lights" in message and "cameras" in message and caught[0].filename == __file__


@pytest.mark.parametrize("format", WRITTEN)
def test_a_plain_mesh_loses_nothing(format, tmp_path):
    with warnings.catch_warnings(action="error"):
        vd.save(CUBE, tmp_path / f"a.{format.upper()}")
    assert [each.name for each in tmp_path.iterdir()] == [f"a.{format.upper()}"]


def test_a_failure_leaves_the_old_files_whole(tmp_path):
    (tmp_path / "a.stl").write_bytes(b"old")
    crowded = tmp_path / f"{'a' * 250}.ply"  # no room for a texture's longer name
    crowded.write_bytes(b"old")
    with pytest.raises(vd.FileError, match="a.stl"):
        vd.save(vd.PointCloud([(0, 0, 0)]), tmp_path / "a.stl")
    with pytest.raises(vd.FileError, match="texture1"):
        vd.save(painted(1), crowded)
    with pytest.raises(vd.FileError, match="expected one of glb, obj"):
        vd.save(CUBE, tmp_path / "a.fbx")
    assert [each.read_bytes() for each in tmp_path.iterdir() if each.is_file()] == [b"old"] * 2


COMPANIONS = [("a.obj", "a.mtl"), ("a.ply", "a_ply_texture1.png")]


@pytest.mark.parametrize(("model", "companion"), COMPANIONS)
@pytest.mark.parametrize("kind", ["file", "edited", "link", "dangling link", "folder"])
def test_saving_replaces_no_file_but_the_one_named(model, companion, kind, tmp_path):
    mine, absent = tmp_path / "mine", tmp_path / "absent"
    if kind == "edited":
        vd.save(painted(1), tmp_path / model)
    if "link" in kind:
        (tmp_path / companion).symlink_to(mine if kind == "link" else absent)
    elif kind == "folder":
        (tmp_path / companion).mkdir()
    else:
        mine = tmp_path / companion
    mine.write_bytes(b"mine")
    for red in 2, 2, 3:
        vd.save(painted(red), tmp_path / model)
        assert red_of(tmp_path / model) == red
    assert mine.read_bytes() == b"mine" and not absent.exists()


@pytest.mark.parametrize(("model", "companion"), COMPANIONS)
def test_saving_again_renews_companions_unless_their_model_was_renamed(model, companion, tmp_path):
    path = tmp_path / model
    vd.save(painted(1), path)
    vd.save(painted(2), path)
    assert red_of(path) == 2 and companion.encode() in path.read_bytes()
    kept = path.rename(path.with_stem("kept"))
    vd.save(painted(3), path)
    assert (red_of(kept), red_of(path)) == (2, 3)


def test_glass_given_to_a_whole_model_is_scaled_once(tmp_path):
    model, scene = vd.Scene(), vd.Scene(units="m")
    model.add(CUBE)
    glass = vd.Material(transmission=1, thickness=1, attenuation_color=0.5, attenuation_distance=2)
    scene.add(model, material=glass)
    vd.save(scene, tmp_path / "a.glb", units="cm")
    (material,) = (node.material for node in vd.load(tmp_path / "a.glb").nodes if node.geometry)
    assert material.attenuation_distance == pytest.approx(200)
