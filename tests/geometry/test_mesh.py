import gc
import math
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from veduta.geometry.mesh import relative

# A pyramid of volume 4: a square base, then four triangles.
VERTICES = np.array([(-1, 0, -1), (1, 0, -1), (1, 0, 1), (-1, 0, 1), (0, 3, 0)], float)
FACES = [[0, 1, 2, 3], [1, 0, 4], [2, 1, 4], [3, 2, 4], [0, 3, 4]]
CORNERS = np.concatenate(FACES)


def pyramid(**arguments):
    return vd.Mesh(VERTICES, FACES, **arguments)


def face_normals(mesh):
    a, b, c = mesh.vertices[mesh.faces.T]
    normals = np.cross(b - a, c - a)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


@pytest.mark.parametrize("offset", [0, (5e8, -4e9, 1e7)])
def test_measures_anywhere(offset):
    mesh = vd.Mesh(VERTICES + offset, FACES)
    assert mesh.volume == pytest.approx(4, rel=1e-12)
    assert mesh.area == pytest.approx(4 + 4 * math.sqrt(10), rel=1e-12)
    assert_array_equal(mesh.bounds - offset, [(-1, 0, -1), (1, 3, 1)])


def test_bounds_leave_out_unused_vertices():
    rng = np.random.default_rng(0)
    vertices, faces = rng.normal(size=(60_000, 3)), rng.integers(1, 60_000, (20_000, 3))
    vertices[0] = 99
    used = vertices[faces.ravel()]
    assert_array_equal(vd.Mesh(vertices, faces).bounds, [used.min(axis=0), used.max(axis=0)])
    assert vd.Mesh(vertices, []).bounds.max() == 99


@pytest.mark.parametrize("faces", [[], np.zeros((0, 4), int), vd.Polygons([], [])])
def test_empty(faces):
    mesh = vd.Mesh([], faces, uv=[], colors=[]).transformed(vd.scaling(-1))
    assert mesh.vertices.shape == mesh.faces.shape == (0, 3)
    assert (mesh.area, mesh.volume, len(mesh.polygons), mesh.bounds.any()) == (0, 0, 0, False)
    assert mesh.linear_colors.shape == (0, 4)


@pytest.mark.parametrize(("given", "kept"), [("f4", "f4"), (">f4", "f4"), ("f2", "f8"), ("i2", "f8")])
def test_vertex_precision(given, kept):
    assert vd.Mesh(VERTICES.astype(given), FACES).vertices.dtype == np.dtype(kept)


@pytest.mark.parametrize(
    "derive", [lambda m: m, lambda m: pickle.loads(pickle.dumps(m)), lambda m: m.transformed(vd.scaling(-1))]
)
@pytest.mark.parametrize("faces", [FACES, FACES[1:]])
def test_arrays_are_locked_contiguous_copies(derive, faces):
    source = np.asfortranarray(np.random.default_rng(0).random((5, 4), np.float32))
    corners = np.asfortranarray(source[np.concatenate(faces)])
    mesh = derive(
        vd.Mesh(
            source[:, :3],
            faces,
            normals=corners[:, :3],
            uv=corners[:, :2],
            tangents=source,
            colors=vd.linear(source),
            vertex_data={"a": source},
        )
    )
    floats = mesh.normals, mesh.uv, mesh.tangents, mesh.linear_colors
    assert all(array.dtype == np.float32 for array in floats) and mesh.faces.dtype == np.int32
    for array in *floats, mesh.vertices, mesh.faces, mesh.colors.values, mesh.vertex_data["a"], mesh.bounds:
        assert array.flags.c_contiguous and not array.flags.writeable and not np.shares_memory(array, source)
    assert source.flags.writeable
    with pytest.raises(AttributeError, match="immutable"):
        mesh.vertices = VERTICES


def test_polygons_are_kept_in_every_spelling():
    for faces in FACES, np.array(FACES, object), vd.Polygons(CORNERS, [4, 3, 3, 3, 3]):
        mesh = vd.Mesh(VERTICES, faces)
        assert mesh.polygons.tolist() == FACES and mesh.faces.shape == (6, 3)
    assert_array_equal(vd.Mesh(VERTICES, FACES[1:]).polygons, FACES[1:])


def test_corner_and_face_values_follow_triangulation():
    mesh = pyramid(
        uv=VERTICES[CORNERS, :2], colors=vd.PerFace(np.eye(5, 3)), face_data={"tag": list("abcde")}
    )
    assert_array_equal(mesh.uv, VERTICES[mesh.faces, :2])
    assert_array_equal(mesh.colors[:, 1], np.eye(5, 3)[[0, 0, 1, 2, 3, 4]])
    assert "".join(mesh.face_data["tag"]) == "aabcde"
    quad = vd.Mesh(VERTICES, FACES[:1], uv=VERTICES[None, :4, ::2])
    assert_array_equal(quad.uv, VERTICES[quad.faces, ::2])


def test_ambiguous_values_are_per_vertex_unless_marked():
    uv = [(0, 0), (1, 1), (2, 2)]
    assert vd.Mesh(VERTICES[:3], [[2, 0, 1]], uv=uv).uv.shape == (3, 2)
    assert_array_equal(vd.Mesh(VERTICES[:3], [[2, 0, 1]], uv=vd.PerCorner(uv)).uv, [uv])


@pytest.mark.parametrize(
    ("color", "expected"),
    [
        (np.uint8([255, 188, 0]), (1, 0.5029, 0, 1)),
        (np.int64([255, 188, 0, 51]), (1, 0.5029, 0, 0.2)),
        (np.uint16([65535, 188 * 257, 0]), (1, 0.5029, 0, 1)),
        (np.array([1, 0.5, 0, 0.5]), (1, 0.2140, 0, 0.5)),
    ],
)
def test_colors_are_srgb_with_linear_alpha(color, expected):
    mesh = pyramid(colors=np.tile(color, (5, 1)))
    assert mesh.colors.dtype == color.dtype
    assert_allclose(mesh.linear_colors, [expected] * 5, atol=1e-4)


def test_linear_colors_are_left_alone():
    assert_array_equal(pyramid(colors=vd.linear([(2, 0.5, 0)] * 5)).linear_colors, [(2, 0.5, 0, 1)] * 5)


@pytest.mark.parametrize(("smooth", "degrees"), [(None, 40), (True, 180), (False, 0), (math.pi / 6, 30)])
def test_crease_angle(smooth, degrees):
    assert math.degrees(pyramid(smooth=smooth).crease_angle) == pytest.approx(degrees)


def test_with_vertices_shares_all_but_positions_and_normals():
    mesh = pyramid(normals=VERTICES, uv=VERTICES[:, :2], colors=np.eye(5, 3), tangents=np.ones((5, 4)))
    assert mesh.volume == pytest.approx(4)
    moved = mesh.with_vertices(2 * VERTICES)
    assert moved.volume == pytest.approx(32)
    assert moved.normals is None and moved.tangents is None
    assert moved.faces is mesh.faces and moved.uv is mesh.uv and moved.linear_colors is mesh.linear_colors


def test_a_family_shares_what_its_first_mesh_derives():
    calls = []

    def height(mesh):
        calls.append(mesh.vertices[4, 1])
        return calls[-1]

    last = pyramid().with_vertices(2 * VERTICES).transformed(vd.scaling(2))
    assert last.shared(height) == last.with_vertices(VERTICES).shared(height) == 3
    assert last.derived(height) == last.derived(height) == 12
    assert calls == [3, 12]
    # A local function cannot be pickled, so this also shows that the caches stay behind.
    assert pickle.loads(pickle.dumps(last)).shared(height) == 3
    assert last.transformed(vd.scaling(-1)).shared(height) == -12


def test_meshes_are_freed_without_the_collector():
    gc.disable()
    try:
        meshes = [pyramid()]
        meshes += [meshes[0].with_vertices(VERTICES + 1)]
        meshes += [meshes[1].with_vertices(VERTICES + 2)]
        assert [mesh.bounds.max() for mesh in meshes] == [3, 4, 5]
        alive = [weakref.ref(mesh) for mesh in meshes]
        del meshes[1]
        assert alive[1]() is None
        del meshes
        assert not any(reference() for reference in alive)
    finally:
        gc.enable()


@pytest.mark.parametrize("scale", [(2, 3, 0.5), (-2, 1, 1), (-1, -1, 3)])
def test_transformed_keeps_faces_outward_and_frames_attached(scale):
    faces = pyramid().faces
    normals = face_normals(pyramid())
    tangents = VERTICES[faces[:, 1]] - VERTICES[faces[:, 0]]
    mesh = vd.Mesh(
        VERTICES, faces, normals=normals, tangents=np.c_[tangents, np.ones(6)], uv=VERTICES[faces, :2]
    )
    matrix = vd.rotation((1, 2, 3), 1, (4, 5, 6)) @ vd.scaling(scale)
    moved = mesh.transformed(matrix)
    assert moved.volume == pytest.approx(4 * abs(math.prod(scale)))
    assert_allclose(moved.normals[:, 0], face_normals(moved), atol=1e-6)
    assert_array_equal(moved.uv, VERTICES[moved.faces, :2])
    bitangents = np.cross(moved.normals[:, 0], moved.tangents[:, 0, :3]) * moved.tangents[:, 0, 3:]
    assert ((bitangents * (np.cross(normals, tangents) @ matrix[:3, :3].T)).sum(axis=1) > 0).all()


def test_a_mirror_rewinds_polygons_too():
    mirrored = pyramid().transformed(vd.scaling((-1, 1, 1)))
    assert vd.Mesh(mirrored.vertices, mirrored.polygons).volume == pytest.approx(4)


def test_flattening_leaves_finite_normals():
    flat = pyramid(normals=np.eye(5, 3)).transformed(vd.scaling((1, 0, 1)))
    assert_array_equal(flat.normals, np.eye(5, 3) * (0, 1, 0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vd.Mesh(VERTICES.T, FACES), r"vertices must have shape \(V, 3\), got \(3, 5\)"),
        (lambda: vd.Mesh([(0, 0, np.nan)], []), r"vertices\[0, 2\] is nan"),
        (lambda: vd.Mesh(VERTICES, [[0, 1, 2], [0, 1, 5]]), "face 1 uses vertex 5, but there are 5"),
        (lambda: vd.Mesh(VERTICES[:4], FACES), "face 1 uses vertex 4"),
        (lambda: vd.Mesh(VERTICES, [[0, 1, -1]]), r"faces\[0, 2\] is -1"),
        (lambda: vd.Mesh(VERTICES, [[0, 1, 2**32 + 2]]), "out of range"),
        (lambda: vd.Mesh(VERTICES, [[0, 1]]), "at least 3 corners"),
        (lambda: vd.Mesh(VERTICES, [[0, 1, 2], [0, 1]]), "face 1 has 2"),
        (lambda: vd.Mesh(VERTICES, [0, 1, 2]), "faces must have shape"),
        (lambda: vd.Polygons([0, 1, 2], [4]), "add up to"),
        (lambda: pyramid(uv=VERTICES), r"uv must .* \(5, 2\) per vertex, \(16, 2\) per corner"),
        (lambda: pyramid(uv=np.zeros((6, 3, 2))), "uv must"),
        (lambda: pyramid(uv=1), "uv must"),
        (lambda: pyramid(normals=VERTICES + np.inf), "normals must be finite"),
        (lambda: pyramid(colors=np.full((5, 3), 255.0)), "floats in 0-1"),
        (lambda: pyramid(colors=np.full((5, 3), 256)), "integers in 0-255"),
        (lambda: pyramid(colors=(1, 0, 0)), "colors must have one of the shapes"),
        (lambda: pyramid(smooth=40), "radians"),
        (lambda: pyramid(vertex_data={"a": [1]}), r"vertex_data\['a'\] must have 5 rows"),
        (lambda: pyramid().with_vertices(VERTICES[:4]), r"shape \(5, 3\)"),
        (lambda: pyramid().with_vertices(VERTICES + np.inf), "finite"),
        (lambda: pyramid().transformed(vd.scaling(5e29)), "transformed vertices"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_relative_with_other_colours_does_not_share_the_old_ones():
    red = vd.Mesh(np.eye(3), [(0, 1, 2)], colors=[(255, 0, 0)] * 3)
    assert red.linear_colors is red.with_vertices(np.eye(3) * 2).linear_colors
    assert relative(red, colors=None).linear_colors is None
