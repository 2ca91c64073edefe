"""Subdivision, smoothing, deformers and normals."""

import math

import numpy as np
import pytest

import veduta as vd
from veduta import modeling
from veduta.simd import get_threads

SCHEMES = ["midpoint", "loop", "catmull-clark"]
FAR = np.array([5e6, -3e6, 1e6])


def octahedron():
    faces = [[0, 1, 2], [1, 3, 2], [3, 4, 2], [4, 0, 2], [1, 0, 5], [3, 1, 5], [4, 3, 5], [0, 4, 5]]
    return vd.Mesh(np.vstack([np.eye(3), -np.eye(3)]), faces)


def cube(**attributes):
    corners = [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
    quads = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    return vd.Mesh(corners, quads, **attributes)


def ball(levels=3):
    mesh = modeling.subdivide(octahedron(), levels, "midpoint")
    points = unit(mesh.vertices)
    return vd.Mesh(points, mesh.faces, normals=points)


def sheet(levels=3):
    square = vd.Mesh([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [[0, 1, 2, 3]])
    return modeling.subdivide(square, levels, "midpoint")


def loose(mesh, **attributes):
    return vd.Mesh(
        mesh.vertices[mesh.faces].reshape(-1, 3), np.arange(mesh.faces.size).reshape(-1, 3), **attributes
    )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def is_closed(mesh):
    faces = np.unique(mesh.vertices + 0.0, axis=0, return_inverse=True)[1].ravel()[mesh.faces].tolist()
    sides = [(face[k - 1], face[k]) for face in faces if len(set(face)) == 3 for k in range(3)]
    return len(set(sides)) == len(sides) and set(sides) == {(b, a) for a, b in sides}


def has(mesh, point):
    return np.linalg.norm(mesh.vertices - point, axis=1).min() < 1e-12


def test_c35_uv_islands_do_not_tear():
    uv = np.random.default_rng(0).random((24, 2))
    result = modeling.subdivide(loose(octahedron(), uv=uv))
    assert is_closed(result) and len(result.faces) == 32 and len(np.unique(result.vertices, axis=0)) == 18
    assert np.allclose(result.vertices[0], (0.515625, 0, 0)) and has(result, (0.375, 0.375, 0))
    assert np.allclose(result.uv[:24], uv)
    assert np.allclose(result.uv[result.faces].reshape(8, 12, 2).mean(1), uv.reshape(8, 3, 2).mean(1))
    assert np.allclose(result.normals, unit(result.vertices), atol=1e-5)


def test_loop_agrees_with_trimesh_on_a_closed_mesh():
    trimesh = pytest.importorskip("trimesh")
    mesh = ball(2)
    mesh = mesh.with_vertices(mesh.vertices + np.random.default_rng(1).normal(0, 0.03, mesh.vertices.shape))
    expected = vd.Mesh(*trimesh.remesh.subdivide_loop(mesh.vertices, mesh.faces, 2))
    result = modeling.subdivide(mesh, 2)
    assert np.allclose(np.sort(result.vertices, axis=0), np.sort(expected.vertices, axis=0))


def test_catmull_clark_of_a_cube():
    result = modeling.subdivide(cube(), 1, "catmull-clark")
    assert result.polygons.sizes.tolist() == [4] * 24 and is_closed(result)
    assert has(result, (5 / 9,) * 3) and has(result, (0.75, 0.75, 0)) and has(result, (1, 0, 0))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_seams_collapsed_faces_and_distance_change_no_shape(scheme):
    mesh = ball(1)
    mesh = vd.Mesh(mesh.vertices + np.random.default_rng(2).normal(0, 0.05, mesh.vertices.shape), mesh.faces)
    expected = modeling.subdivide(mesh, 2, scheme)
    a, b, _ = mesh.faces[0]
    collapsed = vd.Mesh(mesh.vertices, [[a, a, b], [b, b, b], *mesh.faces.tolist()])
    for variant in (loose(mesh), collapsed, loose(collapsed), mesh.transformed(vd.translation(FAR))):
        result = modeling.subdivide(variant, 2, scheme)
        assert is_closed(result) and result.volume == pytest.approx(expected.volume, rel=1e-7)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_creases_keep_a_cube_and_its_shading(scheme):
    pairs = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
    for creases in (1.0, pairs):
        result = modeling.subdivide(cube(), 3, scheme, creases=creases)
        assert (result.volume, result.area) == pytest.approx((8, 24))
        assert np.allclose(np.abs(modeling.corner_normals(result)).max(axis=2), 1, atol=1e-5)


def test_a_crease_a_border_and_a_fin_follow_the_same_spline():
    whole, ring = octahedron(), [(0, 1), (1, 3), (3, 4), (4, 0)]
    finned = vd.Mesh([*whole.vertices, (0, 0, 0.2)], [*whole.faces.tolist(), *[(*pair, 6) for pair in ring]])
    for mesh, creases in ((whole, ring), (vd.Mesh(whole.vertices, whole.faces[:4]), None), (finned, None)):
        result = modeling.subdivide(mesh, creases=creases)
        assert has(result, (0.75, 0, 0)) and has(result, (0.5, 0.5, 0))
    assert modeling.subdivide(sheet(1), 2, creases=1.0).area == pytest.approx(1)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_attributes_are_carried(scheme):
    plain = cube()
    mesh = cube(
        uv=plain.vertices[plain.polygons.indices, :2],
        colors=np.repeat(np.uint8([[255, 0, 7], [0, 255, 7]]), 4, axis=0),
        vertex_data={"x": plain.vertices[:, 0], "name": list("abcdefgh")},
        face_data={"side": np.arange(6)},
    )
    result = modeling.subdivide(mesh, 1, scheme, creases=1.0)
    assert np.allclose(result.uv, result.vertices[result.faces][..., :2])
    assert np.allclose(result.vertex_data["x"], result.vertices[:, 0])
    assert set(result.vertex_data["name"]) == set("abcdefgh")
    assert result.face_data["side"].tolist() == np.repeat(np.arange(6), 8).tolist()
    assert {tuple(row) for row in result.colors.tolist()} == {(255, 0, 7), (188, 188, 7), (0, 255, 7)}


def test_bad_requests():
    with pytest.raises(ValueError, match=r"8,796,093,022,208 triangles.*GB"):
        modeling.subdivide(octahedron(), 20)
    with pytest.raises(ValueError, match="GB"):
        modeling.subdivide(octahedron(), 10**9)
    with pytest.raises(ValueError, match="none joins vertices 0 and 3"):
        modeling.subdivide(octahedron(), creases=[(0, 3)])
    with pytest.raises(ValueError, match="no length"):
        modeling.twist(sheet(), 1, (0, 0, 1))
    with pytest.raises(ValueError, match="must have shape"):
        modeling.deform(cube(), lambda p: p[:, 0])
    with pytest.raises(ValueError, match="finite"):
        modeling.deform(cube(), lambda p: p * np.nan)
    empty = vd.Mesh([], [])
    assert modeling.subdivide(empty, 50).is_empty and modeling.smooth(empty).is_empty
    assert modeling.bend(empty, 1).is_empty and modeling.vertex_normals(empty).shape == (0, 3)
    point = vd.Mesh(np.zeros((3, 3)), [[0, 1, 2]])
    assert modeling.smooth(point).area == modeling.subdivide(point, 2, "catmull-clark", creases=1).area == 0


def test_smoothing_removes_noise_and_keeps_the_volume():
    mesh = ball(4)
    mesh = mesh.with_vertices(
        mesh.vertices * np.random.default_rng(3).normal(1, 0.02, (len(mesh.vertices), 1))
    )
    assert np.linalg.norm(modeling.smooth(mesh).vertices, axis=1).std() < 0.008
    thin = ball(2).transformed(vd.scaling((1, 0.05, 0.05)))
    for variant in (mesh, loose(mesh), mesh.transformed(vd.translation(FAR)), octahedron(), cube(), thin):
        result = modeling.smooth(variant, 30)
        assert is_closed(result) and result.volume == pytest.approx(variant.volume, rel=1e-6)


def test_smoothing_keeps_borders():
    flat = sheet()
    mesh = flat.with_vertices(flat.vertices + np.random.default_rng(4).normal(0, 0.02, (81, 1)) * (0, 0, 1))
    is_border = np.isin(flat.vertices[:, :2], (0, 1)).any(axis=1)
    kept, free = modeling.smooth(mesh).vertices, modeling.smooth(mesh, keep_borders=False).vertices
    assert np.array_equal(kept[is_border], mesh.vertices[is_border])
    assert kept[~is_border, 2].std() < 0.7 * mesh.vertices[~is_border, 2].std()
    assert free[is_border, 2].std() < 0.8 * mesh.vertices[is_border, 2].std()


@pytest.mark.parametrize(
    ("deformer", "amount", "growth"),
    [
        (modeling.twist, 1.5, 1),
        (modeling.bend, 0.8, 1),
        (modeling.taper, 0.5, 0.575),
        (modeling.stretch, 3, 3),
    ],
)
@pytest.mark.parametrize("offset", [np.zeros(3), FAR])
def test_deformers_about_any_axis(deformer, amount, growth, offset):
    mesh = ball(5).transformed(vd.translation(offset))
    result = deformer(mesh, amount, np.random.default_rng(5).normal(size=3))
    assert result.volume == pytest.approx(growth * mesh.volume, rel=0.005)
    assert (result.normals * modeling.vertex_normals(result)).sum(axis=1).min() > 0.998


def test_closed_forms_on_points_and_lines():
    rod = vd.Lines([(0, 0, 0), (0, 1, 0), (0, 3, 0)], [(0, 1), (1, 2)], width=4)
    bent, radius = modeling.bend(rod, math.pi / 2, span=(0, 1)), 2 / math.pi
    assert (
        np.allclose(bent.points, [(0, 0, 0), (radius, radius, 0), (radius + 2, radius, 0)])
        and bent.width == 4
    )
    assert np.allclose(modeling.bend(rod, 0).points, rod.points)
    scene = vd.Scene()
    scene.add(vd.PointCloud([(1, 0, 0), (1, 1, 0)], normals=[(1, 0, 0)] * 2))
    twisted = modeling.twist(scene, math.pi / 2, through=(0, 0, 0))
    assert np.allclose(twisted.points, [(1, 0, 0), (0, 1, -1)])
    assert np.allclose(twisted.normals, [(1, 0, 0), (0, 0, -1)], atol=1e-6)


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_linear_function_matches_its_matrix(mirror):
    random = np.random.default_rng(6)
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + random.normal(0, 0.2, (3, 3))) * mirror
    tangents = np.column_stack([random.normal(size=(8, 3)), np.ones(8)])
    closed = cube(normals=random.normal(size=(24, 3)), tangents=tangents)
    for mesh in (
        closed,
        vd.Mesh(closed.vertices, closed.faces[:2], normals=closed.normals[:2], tangents=tangents),
    ):
        result, expected = modeling.deform(mesh, lambda p: p @ matrix[:3, :3].T), mesh.transformed(matrix)
        for name in ("vertices", "faces", "normals", "tangents"):
            assert np.allclose(getattr(result, name), getattr(expected, name), atol=1e-6)


def test_awkward_functions():
    mesh = ball()
    for function in (unit, lambda p: -unit(p), lambda p: p / (p * p).sum(axis=1, keepdims=True)):
        result = modeling.deform(mesh, function)
        assert result.volume > 4 and np.allclose(result.normals, result.vertices, atol=1e-5)
    for result in (modeling.deform(mesh, lambda p: np.sqrt(p + 1)), modeling.taper(mesh, 0)):
        assert np.allclose(np.linalg.norm(result.normals, axis=1), 1)
    flattened = modeling.deform(cube(), lambda p: p + p[:, 1:2] * (-8, 0, 0))  # edges of 7° stay sharp
    normals = modeling.corner_normals(flattened)
    assert np.allclose(normals, normals[:, :1], atol=1e-5)


def test_vertex_normals_do_not_depend_on_the_triangles():
    mesh = cube()
    assert np.allclose(modeling.vertex_normals(mesh), unit(mesh.vertices), atol=1e-4)
    spare = vd.Mesh([*(mesh.vertices + FAR), (0, 0, 0)], [*mesh.faces.tolist(), (0, 0, 1)])
    assert np.allclose(modeling.vertex_normals(spare), [*unit(mesh.vertices), (0, 0, 0)], atol=1e-4)


def test_vertex_normals_do_not_depend_on_the_threads(request):
    mesh, threads = ball(7), get_threads()
    request.addfinalizer(lambda: vd.set_threads(threads))
    results = []
    for count in (1, 3):
        vd.set_threads(count)
        results.append(modeling.vertex_normals(mesh))
    assert np.array_equal(*results) and np.allclose(results[0], mesh.vertices, atol=0.01)


@pytest.mark.parametrize("name", ["box", "sphere", "cylinder", "cone", "torus"])
def test_primitives_stay_closed_with_their_genus(name):
    mesh = getattr(modeling, name)()
    results = [
        modeling.subdivide(mesh, 1, scheme, creases=angle) for scheme in SCHEMES for angle in (None, 1)
    ]
    for result in (*results, modeling.smooth(mesh), modeling.bend(mesh, 0.5, (1, 2, 3))):
        report = result.check()
        assert report.closed and report.manifold and report.oriented and report.genus == mesh.check().genus
        assert result.volume > 0 and result.uv is not None


def test_a_bend_about_a_distant_axis_leaves_faces_outward():
    assert modeling.bend(ball(), 1, through=(-10, 0, 0)).volume > 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_vertex_normals_are_those_that_a_smooth_mesh_is_drawn_with(dtype, scale):
    mesh = ball(2)
    points = mesh.vertices + np.random.default_rng(7).normal(0, 0.1, mesh.vertices.shape)
    mesh = vd.Mesh((points * scale).astype(dtype), mesh.faces, smooth=True)
    assert np.allclose(modeling.vertex_normals(mesh)[mesh.faces], modeling.corner_normals(mesh), atol=1e-4)
