import io
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veduta as vd
from model_files import CUBE_QUADS, CUBE_VERTICES, TRIANGLE, only_mesh
from veduta.geometry import PerCorner, PerFace

pytestmark = pytest.mark.filterwarnings("error")


def saved(scene):
    file = io.BytesIO()
    vd.save(scene, file, format="ply")
    return file.getvalue()


def at_corners(mesh, name):
    values = getattr(mesh, name)
    return values if values.ndim == 3 else values[mesh.faces]


@given(seed=st.integers(0, 2**32))
def test_polygons_and_their_attributes_come_back(seed):
    rng = np.random.default_rng(seed)
    vertices = rng.normal(size=(9, 3)).astype(rng.choice(["f4", "f8"]))
    polygons = [rng.permutation(9)[:size].tolist() for size in rng.integers(3, rng.integers(4, 8), 5)]
    layouts = [(np.asarray, 9), (PerFace, 5), (PerCorner, sum(map(len, polygons)))]

    def attribute(width, convert):
        mark, count = layouts[rng.integers(3)]
        return mark(convert(rng.integers(1, 255, (count, width))))

    mesh = vd.Mesh(
        vertices,
        polygons,
        normals=attribute(3, np.float32),
        uv=attribute(2, lambda values: values / 256),
        colors=attribute(rng.integers(3, 5), np.uint8),
        vertex_data={"Heat": rng.random(9), "id": np.arange(9), "flow": rng.random((9, 2), "f4")},
        face_data={"part": rng.integers(0, 9, 5, np.int16), "is_wet": rng.random(5) > 0.5},
    )
    back = only_mesh(vd.load(saved(mesh)))
    assert back.vertices.dtype == vertices.dtype and np.array_equal(back.vertices[:9], vertices)
    assert back.polygons.sizes.tolist() == mesh.polygons.sizes.tolist()
    for name in "vertices", "normals", "uv", "colors":
        np.testing.assert_array_equal(at_corners(back, name), at_corners(mesh, name))
    for name, values in mesh.vertex_data.items():
        np.testing.assert_array_equal(back.vertex_data[name][back.faces], values[mesh.faces])
    for name, values in mesh.face_data.items():
        np.testing.assert_array_equal(back.face_data[name], values)


def test_seams_and_face_colours_split_no_vertex():
    rng = np.random.default_rng(0)
    uv, colors = PerCorner(rng.random((24, 2))), PerFace(rng.random((6, 3)))
    mesh = vd.Mesh(CUBE_VERTICES, CUBE_QUADS, uv=uv, colors=colors, normals=CUBE_VERTICES[CUBE_QUADS])
    back = only_mesh(vd.load(saved(mesh)))
    assert len(back.vertices) == 8 and back.polygons.tolist() == CUBE_QUADS.tolist()
    np.testing.assert_allclose(back.colors, 255 * mesh.colors, atol=0.501)


def test_many_uneven_rows_and_a_polygon_of_300_corners():
    angles = np.linspace(0, 6, 300)
    polygons = [[0, 1, 2], [3, 4, 5, 6]] * 20_000 + [list(range(300))]
    mesh = vd.Mesh(np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1), polygons)
    np.testing.assert_array_equal(only_mesh(vd.load(saved(mesh))).faces, mesh.faces)


def test_meshes_lines_and_points_share_a_file():
    scene = vd.Scene()
    scene.add(
        vd.PointCloud(TRIANGLE, normals=np.eye(3), colors=np.eye(3)), transform=vd.translation((5, 0, 0))
    )
    scene.add(vd.Lines(TRIANGLE, [(0, 1), (0, 2)]), material=vd.Material("#102030"))
    scene.add(
        vd.Mesh(CUBE_VERTICES, CUBE_QUADS, colors=PerFace(np.ones((6, 3)))), material=vd.Material("#336699")
    )
    with pytest.warns(vd.FileWarning, match=r"cannot keep: separate nodes \(merged\)$"):
        mesh, lines, cloud = (node.geometry for node in vd.load(saved(scene)).nodes)
    assert (mesh.volume, mesh.normals, mesh.colors.tolist()) == (8, None, [[0x33, 0x66, 0x99]] * 8)
    assert (lines.length, lines.colors.tolist()) == (2, [[0x10, 0x20, 0x30]] * 3)
    assert np.array_equal(cloud.points, np.add(TRIANGLE, (5, 0, 0))) and np.array_equal(
        cloud.normals, np.eye(3)
    )
    np.testing.assert_array_equal(cloud.colors, 255 * np.eye(3))


def test_textured_and_plain_meshes_look_the_same_afterwards(tmp_path):
    rng, scene = np.random.default_rng(0), vd.Scene()
    shift = np.array([(1, 0, 0.25), (0, 0.5, 0), (0, 0, 1)])
    for x, uv in enumerate([TRIANGLE[:, :2], TRIANGLE[None, :, :2], None]):
        texture = vd.Texture(rng.integers(0, 256, (4, 4, 3)), transform=shift)
        material = vd.Material("#c04020") if uv is None else vd.Material(base_color_texture=texture)
        scene.add(vd.Mesh(np.add(TRIANGLE, (x, 0, 0)), [(0, 1, 2)], uv=uv), material=material)
    with pytest.warns(vd.FileWarning, match=r"cannot keep: separate nodes \(merged\)$"):
        vd.save(scene, tmp_path / "my scan.ply")
    before, after = (vd.render(each, size=(64, 48)) for each in (scene, vd.load(tmp_path / "my scan.ply")))
    np.testing.assert_allclose(after.color, before.color, atol=1)
    with pytest.warns(vd.FileWarning, match="textures, without a folder"):
        assert b"TextureFile" not in saved(scene)


@given(names=st.sets(st.text() | st.sampled_from(["x", "x_", "Red", "r", "g", "b", "_", "a\nend_header\n"])))
def test_names_stay_text(names):
    cloud = vd.PointCloud(TRIANGLE, vertex_data={name: np.full(3, i) for i, name in enumerate(names)})
    with warnings.catch_warnings(action="ignore"):
        data = saved(cloud)
    back = only_mesh(vd.load(data))
    assert np.array_equal(back.points, TRIANGLE) and back.colors is None and data.count(b"end_header") == 1
    assert [values[0] for values in back.vertex_data.values()] == list(range(len(names)))


def test_what_is_lost_is_named():
    data = {"words": ["a"] * 3, "huge": [2**60] * 3, "large": [2**40] * 3, "a b": [1] * 3}
    with pytest.warns(vd.FileWarning, match="size of points.*'words'.*'huge'.*'a_b'"):
        cloud = only_mesh(vd.load(saved(vd.PointCloud(TRIANGLE, size=9, vertex_data=data))))
    assert {name: values[0] for name, values in cloud.vertex_data.items()} == {"large": 2**40, "a_b": 1}
    with pytest.raises(vd.FileError, match="shows no triangles"):
        saved(vd.Scene())
