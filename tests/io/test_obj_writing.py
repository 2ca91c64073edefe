import io
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veduta as vd
from model_files import CUBE_QUADS, CUBE_VERTICES, only_mesh, png
from shapes import CUBE, icosphere, scene_of

RNG = np.random.default_rng(0)
PICTURE, GREYS = RNG.integers(0, 256, (8, 8, 4), np.uint8), RNG.integers(64, 256, (8, 8, 3), np.uint8)
BALL = icosphere(2)
BALL = vd.Mesh(BALL.vertices, BALL.faces, uv=BALL.vertices[:, :2])


@pytest.fixture
def round_trip(tmp_path):
    """A warning that the test does not expect is an error."""

    def saved_and_loaded(scene, name="a.obj"):
        vd.save(scene, tmp_path / name)
        return vd.load(tmp_path / name)

    with warnings.catch_warnings(action="error"):
        yield saved_and_loaded


def through_bytes(scene):
    file = io.BytesIO()
    vd.save(scene, file, format="obj")
    return vd.load(file.getvalue(), format="obj")


def assert_same_picture(before, after):
    first, second = (vd.render(each, size=(48, 48)).color.astype(int) for each in (before, after))
    assert first[..., 3].any() and np.abs(first - second).max() <= 1


def test_the_text_of_a_small_scene():
    scene, file = vd.Scene(), io.BytesIO()
    square = [(0, 0, 0), (1, 0, 0), (1, 0.1, 0), (0, 0.1, 0)]
    scene.add(vd.Mesh(square, [(0, 1, 2, 3)], normals=vd.PerFace([(0, 0, 1)])), name="tile")
    scene.add(vd.Lines(square[:2], [(1, 0)], colors=[(255, 0, 51)] * 2), transform=vd.translation((0, 0, 2)))
    vd.save(scene, file, format="obj")
    assert file.getvalue().decode() == (
        "o tile\nv 0 0 0\nv 1 0 0\nv 1 0.1 0\nv 0 0.1 0\nvn 0 0 1\nf 1//1 2//1 3//1 4//1\n"
        "o object\nv 0 0 2 1 0 0.2\nv 1 0 2 1 0 0.2\nl 6 5\n"
    )


@given(seed=st.integers(0, 2**32), dtype=st.sampled_from(["f4", "f8"]), per_corner=st.booleans())
def test_any_mesh_keeps_its_vertices_polygons_and_attributes(seed, dtype, per_corner):
    rng = np.random.default_rng(seed)
    vertices = (rng.normal(size=(9, 3)) * 10.0 ** rng.integers(-8, 9)).astype(dtype)
    faces = [rng.permutation(9)[: rng.integers(3, 7)].tolist() for _ in range(rng.integers(1, 6))]
    count, mark = (sum(map(len, faces)), vd.PerCorner) if per_corner else (9, np.asarray)
    uv, normals = mark(rng.random((count, 2))), mark(rng.normal(size=(count, 3)))
    before = vd.Mesh(vertices, faces, uv=uv, normals=normals, colors=rng.random((9, 3)))
    after = only_mesh(through_bytes(before))
    np.testing.assert_array_equal(after.vertices.astype(dtype), vertices)
    assert after.polygons.tolist() == faces
    for name in "uv", "normals", "colors":
        old, new = (
            values if (values := getattr(mesh, name)).ndim == 3 else values[mesh.faces]
            for mesh in (before, after)
        )
        np.testing.assert_allclose(new, old, atol=2e-7)


@pytest.mark.parametrize(
    "geometry",
    [
        vd.Mesh(CUBE_VERTICES, CUBE_QUADS, smooth=True),
        vd.Mesh(BALL.vertices, BALL.faces, smooth=False),
        vd.Mesh(BALL.vertices, BALL.faces, colors=vd.PerFace(RNG.random((len(BALL.faces), 3)))),
        vd.Mesh(CUBE_VERTICES, CUBE_QUADS, colors=vd.linear(RNG.random((8, 3)))),
        vd.Lines(CUBE_VERTICES, [(0, 7), (1, 2)], colors=RNG.integers(0, 65536, (8, 3), np.uint16)),
        vd.PointCloud(BALL.vertices, normals=BALL.vertices, colors=np.abs(BALL.vertices)),
    ],
)
def test_geometry_renders_the_same_mirrored_and_beside_a_plain_mesh(round_trip, geometry):
    mirror = vd.scaling((-1, 1, 1))
    scene, expected = vd.Scene(), vd.Scene()
    scene.add(geometry, transform=mirror)
    expected.add(geometry.transformed(mirror))
    for each in scene, expected:
        each.add(CUBE, transform=vd.translation((3, 0, 0)), material=vd.Material("#ff8000"))
        each.add(CUBE, transform=vd.translation((-3, 0, 0)))
    assert_same_picture(expected, round_trip(scene))


@pytest.mark.parametrize(
    "material",
    [
        vd.Material(),
        vd.Material.matt("#336699"),
        vd.Material.mirror(),
        vd.Material.glass("#404040", ior=1.33),
        vd.Material.emitter("#ff8000", 3, double_sided=False),
        vd.Material(0.5, transmission=0.5, clearcoat=1, clearcoat_roughness=0.2),
        vd.Material((1, 0, 0, 0.5), metallic=0.5, specular=0.5),
        vd.Material((1, 0, 0, 0.5), base_color_texture=PICTURE, alpha_mode="opaque"),
        vd.Material(0, base_color_texture=PICTURE, emissive=0, emissive_texture=GREYS),
        vd.Material(
            base_color_texture=vd.Texture(
                GREYS, wrap="clamp", transform=[(2, 0, 0.1), (0, 3, 0.2), (0, 0, 1)]
            )
        ),
        vd.Material(emissive_texture=GREYS, specular_color_texture=GREYS),
        vd.Material(metallic=0.8, roughness=0.9, metallic_roughness_texture=GREYS),
        vd.Material(normal_texture=vd.linear(GREYS / 255), normal_scale=0.5),
    ],
)
def test_materials_render_the_same(round_trip, material):
    scene = scene_of(BALL, material=material)
    loaded = round_trip(scene)
    # A file says nothing of anisotropic filtering, so bring its textures back to the default.
    textures = {
        name: vd.Texture(value.image, wrap=value.wrap, transform=value.transform)
        for name, value in vars(loaded.nodes[0].material).items()
        if isinstance(value, vd.Texture)
    }
    loaded.nodes[0].material = loaded.nodes[0].material.replace(**textures)
    assert_same_picture(scene, loaded)


def test_textures_keep_their_files_and_are_named_for_them(round_trip, tmp_path):
    scene, file = vd.Scene(), png((1, 2, 3))
    for _ in range(2):
        scene.add(BALL, material=vd.Phong(diffuse_texture=file, name="../x"), name="ball")
    loaded = round_trip(scene, "my chair.obj")
    assert [(node.name, node.material.name) for node in loaded.nodes] == [
        ("ball", "../x"),
        ("ball.2", "../x.2"),
    ]
    (texture,) = tmp_path.glob("my chair-????????????.png")
    assert texture.read_bytes() == file and len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    "name", ["a\nv 9 9 9\nf 1 2 -1", "a\rmap_Kd x.png", "a\u2028d 0", "a\\", "# a", "(null)"]
)
def test_names_stay_names(round_trip, name):
    scene = vd.Scene()
    scene.add(CUBE, material=vd.Material(0.25, name=name), name=name)
    (node,) = round_trip(scene, "-s 1 # a.obj").nodes
    assert node.material.base_color == (0.25, 0.25, 0.25, 1) and node.geometry.faces.shape == (12, 3)
    assert len(node.name) == len(name)


def test_what_is_lost_is_named(round_trip):
    mesh = vd.Mesh(CUBE.vertices, CUBE.faces, colors=np.full((8, 4), 0.5), vertex_data={"a": range(8)})
    scene = scene_of(mesh, material=vd.Material(unlit=True, occlusion_texture=GREYS))
    with pytest.warns(vd.FileWarning, match="unlit materials, occlusion textures, vertex_data, the alpha of"):
        round_trip(scene)
    with pytest.warns(vd.FileWarning, match="materials, without a folder"):
        assert through_bytes(scene).nodes[0].material is None
    with pytest.raises(vd.FileError, match="shows none"):
        round_trip(vd.Scene())
