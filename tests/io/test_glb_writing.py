"""GLB files pass Khronos's validator, and render the same once they are read back."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veduta as vd
from built_scenes import (
    BALL,
    CAMERAS,
    CORNER_UV,
    WHOLE,
    approximated,
    ball,
    cameras,
    far_away,
    lossy,
    row_of,
    saved,
)
from gltf_validator import validator_errors
from model_files import Gltf, only_mesh
from shapes import CUBE, unit


def round_trip(scene):
    with warnings.catch_warnings(action="error"):
        return vd.load(saved(scene))


def assert_same_picture(before, after, camera=None, stray_pixels=0):
    camera = camera or vd.Camera.fit(before, (80, 60))
    first, second = (vd.render(each, camera).color.astype(int) for each in (before, after))
    assert (np.abs(first - second).max(axis=-1) > 2).sum() <= stray_pixels
    return first


@pytest.mark.parametrize("build", WHOLE)
def test_a_round_trip_renders_the_same(build):
    before = build(np.random.default_rng(1))
    after = round_trip(before)
    assert assert_same_picture(before, after).std() > 10
    for seconds in (0.25, 0.5, 2) if before.clips else ():
        assert_same_picture(before.at(seconds), after.at(seconds))
    assert [node.name for node in after.nodes if node.name] == [
        node.name for node in before.nodes if node.name
    ]


@pytest.mark.filterwarnings("ignore::veduta.FileWarning")
def test_the_validator_finds_no_errors(tmp_path):
    scenes = {build.__name__: build(np.random.default_rng(2)) for build in (*WHOLE, approximated, lossy)}
    # At 65,536 vertices, the last would be a 16-bit index that is reserved.
    scenes |= {"empty": vd.Scene(), "full": vd.Mesh(np.zeros((65536, 3)), [(0, 1, 65535)])}
    for name, scene in scenes.items():
        vd.save(scene, tmp_path / f"{name}.glb")
    bad = tmp_path / "bad.glb"
    bad.write_bytes(saved(CUBE).replace(b'"mesh":0', b'"mesh":7'))
    assert list(errors := validator_errors(tmp_path.iterdir())) == [str(bad)], errors


@pytest.mark.filterwarnings("ignore::veduta.FileWarning")
def test_corpus_models_are_valid_and_render_the_same(corpus, tmp_path):
    for number, path in enumerate(sorted(corpus.glob("gltf/*/*.gl[bt]*"))):
        before = vd.load(path)
        vd.save(before, copy := tmp_path / f"{number} {path.stem}.glb")
        assert_same_picture(before.at(0.4), vd.load(copy).at(0.4), stray_pixels=2)
    assert number > 20 and validator_errors(tmp_path.iterdir()) == {}


def test_colour_maps_become_unlit_colours():
    before = approximated(np.random.default_rng(1))
    with pytest.warns(vd.FileWarning, match="colour maps"):
        assert_same_picture(before, vd.load(saved(before)))


def test_one_warning_says_all_that_is_lost():
    with pytest.warns(vd.FileWarning) as caught:
        after = vd.load(saved(lossy(np.random.default_rng(1))))
    (message,) = (str(each.message) for each in caught)
    for words in (
        "polygons",
        "vertex_data",
        "Phong",
        "shaders",
        "texels",
        "panoramas",
        "shear",
        "time 0",
        "nothing",
    ):
        assert words in message
    red, green = (node.material for node in after.nodes[:2])
    assert (red.base_color, red.roughness, green.base_color) == ((1, 0, 0, 1), 0.5, (0, 1, 0, 1))
    np.testing.assert_allclose(after.at(0.5).node("mover").trs[0], (1.5, 0, 0))


def test_cameras_see_the_same():
    points = np.random.default_rng(0).normal(size=(9, 3))
    for before, after in zip(CAMERAS, round_trip(cameras(None)).cameras, strict=True):
        assert after.size == before.size and (after.near, after.far) == pytest.approx(
            (before.near, before.far)
        )
        np.testing.assert_allclose(after.project(points), before.project(points), atol=1e-9)


def test_far_coordinates_keep_their_detail():
    before = far_away(None).at(0.3)
    after = round_trip(far_away(None)).at(0.3)
    first, second = (mesh.vertices[mesh.faces] for mesh in (before.to_mesh(), after.to_mesh()))
    np.testing.assert_allclose(second, first, rtol=0, atol=1e-6)


def test_settings_come_back_unless_their_version_is_unknown():
    scene = vd.Scene(up="z", units="mm", exposure=3)
    after = round_trip(scene)
    assert (after.up, after.units, after.exposure, after.nodes) == ((0, 0, 1), 0.001, 3, [])
    assert round_trip(vd.Scene()).units is None
    with pytest.warns(vd.FileWarning, match="later version"):
        after = vd.load(saved(scene).replace(b'"version":1', b'"version":2'))
    assert (after.up, after.units) == ((0, 1, 0), 1)


def test_what_is_shared_is_written_once():
    image, mesh = vd.Image(np.zeros((2, 2, 3))), ball(uv=CORNER_UV)
    first, second = (vd.Material(shade, base_color_texture=image) for shade in (0.2, 0.4))
    glb = saved(row_of((mesh, first), (mesh, first), (mesh, second)))
    counts = [
        len(Gltf.from_glb(glb).json[key]) for key in ("nodes", "meshes", "accessors", "textures", "images")
    ]
    assert counts == [3, 2, 4, 1, 1]
    assert len({node.geometry for node in vd.load(glb).nodes}) == 1


def test_vertices_are_split_only_where_corners_differ():
    np.testing.assert_allclose(only_mesh(round_trip(ball(smooth=True))).vertices, BALL.vertices, atol=1e-7)
    assert len(only_mesh(round_trip(CUBE)).vertices) == 24


@given(
    seed=st.integers(0, 2**32),
    layouts=st.lists(st.sampled_from(["vertex", "corner"]), min_size=3, max_size=3),
)
def test_every_corner_keeps_its_attributes(seed, layouts):
    rng = np.random.default_rng(seed)
    count, faces = rng.integers(3, 9), rng.integers(1, 12)
    rows = [(count,) if layout == "vertex" else (faces, 3) for layout in layouts]
    before = vd.Mesh(
        rng.normal(size=(count, 3)).astype(np.float32),
        rng.integers(0, count, (faces, 3)),
        normals=unit(rng.integers(1, 3, (*rows[0], 3))),
        uv=rng.integers(0, 2, (*rows[1], 2)),
        colors=vd.linear(rng.choice([0.5, 1, 4], (*rows[2], 3))),
    )
    after = only_mesh(round_trip(before))
    for name in ("vertices", "normals", "uv", "linear_colors"):
        first, second = (
            values if (values := getattr(mesh, name)).ndim == 3 else values[mesh.faces]
            for mesh in (before, after)
        )
        np.testing.assert_array_equal(second, first)


@given(seed=st.integers(0, 2**32))
def test_any_affine_hierarchy_keeps_its_world_transforms(seed):
    rng, scene = np.random.default_rng(seed), vd.Scene()
    for name in "abcde":
        matrix = np.eye(4)
        matrix[:3] = rng.normal(size=(3, 4)) * (rng.random((3, 4)) < 0.6)  # often singular
        scene.add(transform=matrix, parent=rng.choice([None, *scene.nodes]), name=name)
    after = round_trip(scene)
    for node in scene.nodes:
        np.testing.assert_allclose(after.node(node.name).world_transform, node.world_transform, atol=1e-5)


def test_small_meshes_written_together_are_each_as_they_would_be_alone(tmp_path):
    rng, scene = np.random.default_rng(3), vd.Scene()
    points, faces = np.array(BALL.vertices, float), BALL.faces
    for number in range(42):
        size, place = 10.0 ** rng.integers(-6, 4), 1e7 * (number % 5 == 0) * rng.random(3)
        own = np.vstack([points * rng.uniform(0.3, 1, 3) * size + place * min(size, 1), [(1e9, 0, 0)]])
        extra = [
            {},
            {"smooth": 0.1},
            {"smooth": False},
            {"normals": rng.normal(size=own.shape), "uv": rng.random((len(own), 2))},
            {"uv": rng.random((len(faces), 3, 2))},
            {"colors": vd.linear(rng.random((len(own), 3 + number % 2)) * (1 + number % 3))},
        ]
        # A flattened cube keeps the creases that it had.
        squashed = CUBE.with_vertices(
            CUBE.vertices @ np.diag([1, 1e-3, 1]) + CUBE.vertices[:, 1:2] * (1, 0, 0)
        )
        scene.add(squashed if number % 7 == 6 else vd.Mesh(own, faces, **extra[number % 7]))
    vd.save(scene, tmp_path / "all.glb")
    for node, together in zip(scene.nodes, vd.load(tmp_path / "all.glb").nodes, strict=True):
        (alone,) = round_trip(node.geometry).nodes
        np.testing.assert_array_equal(together.transform, alone.transform)
        a, b = together.geometry, alone.geometry
        np.testing.assert_array_equal(a.vertices[a.faces], b.vertices[b.faces])
        for name in "normals", "uv", "linear_colors":
            if (expected := getattr(b, name)) is None:
                assert getattr(a, name) is None
            else:
                np.testing.assert_allclose(getattr(a, name)[a.faces], expected[b.faces], atol=1e-4)
    assert validator_errors(tmp_path.iterdir()) == {}


def test_every_corner_at_the_tip_of_a_fan_keeps_its_own_uv():
    rng, count = np.random.default_rng(4), 500
    faces = np.column_stack([np.zeros(count, int), np.arange(count) + 1, np.arange(count) + 2])
    uv = rng.integers(0, 9, (count, 3, 2)) / 8
    after = only_mesh(round_trip(vd.Mesh(rng.random((count + 2, 3)), faces, uv=uv, smooth=False)))
    np.testing.assert_array_equal(after.uv[after.faces], uv)


def test_coordinates_change_only_when_units_or_up_are_given(tmp_path):
    scene = vd.Scene(up="z", units="cm")
    glass = vd.Material(attenuation_distance=50)
    scene.add(
        CUBE,
        material=glass,
        name="glass",
        transform=vd.translation((0, 0, 300)) @ vd.scaling((100, 200, 300)),
    )
    scene.add(vd.PointLight((0, -600, 300), intensity=4e5, range=900))
    pose = vd.look_at((500, -1500, 300), (0, 0, 300), (0, 0, 1))
    scene.add(vd.Camera.orthographic(pose, 800, (40, 30), 100, 2000))
    own = round_trip(scene)
    assert (own.up, own.units, len(own.nodes)) == (scene.up, scene.units, 3)
    np.testing.assert_allclose(own.bounds, scene.bounds)
    before = assert_same_picture(scene, own, own.cameras[0])
    assert before[..., :3].max() > 50

    without_extras = vd.load(saved(scene).replace(b'"version":1', b'"version":0'))  # as other programs see it
    np.testing.assert_allclose(without_extras.bounds, scene.bounds)

    vd.save(scene, tmp_path / "m.glb", units="m", up="y")
    metric = vd.load(tmp_path / "m.glb")
    np.testing.assert_allclose(metric.bounds, [(-1, 0, -2), (1, 6, 2)], atol=1e-12)
    np.testing.assert_allclose(vd.render(metric, metric.cameras[0]).color, before, atol=2)
    assert metric.node("glass").material.attenuation_distance == pytest.approx(0.5)
    assert validator_errors([tmp_path / "m.glb"]) == {}


def test_a_mesh_gets_the_same_normals_beside_others_as_alone():
    rng, scene = np.random.default_rng(5), vd.Scene()
    for size in 1e-12, 1e-3, 1, 1e5:
        vertices = np.vstack([size * (rng.random((8, 3)) + 3), (1e28, 0, 0)])  # the last is not used
        scene.add(vd.Mesh(vertices, rng.integers(0, 8, (30, 3))))
    for before, after in zip(scene.nodes, round_trip(scene).nodes, strict=True):
        alone, together = only_mesh(round_trip(before.geometry)), after.geometry
        np.testing.assert_allclose(together.normals[together.faces], alone.normals[alone.faces], atol=1e-6)
