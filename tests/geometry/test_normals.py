import numpy as np
import pytest
from numpy.testing import assert_allclose

import veduta as vd
from shapes import CUBE, grid, icosphere, unit
from veduta.geometry.normals import corner_normals


def face_normals(mesh):
    a, b, c = mesh.vertices[mesh.faces.T].astype(float)
    return np.repeat(unit(np.cross(b - a, c - a))[:, None], 3, 1)


def angle_weighted(mesh):
    corners = mesh.vertices[mesh.faces].astype(float)
    ahead, behind = (unit(np.roll(corners, step, 1) - corners) for step in (-1, 1))
    sums = np.zeros(mesh.vertices.shape)
    np.add.at(sums, mesh.faces, face_normals(mesh) * np.arccos((ahead * behind).sum(-1, keepdims=True)))
    return unit(sums[mesh.faces])


def hinge(degrees, **options):
    """Two triangles on the edge from vertex 0 to 1, whose normals are this far apart."""
    tip = np.cos(np.radians(degrees)), 0.5, np.sin(np.radians(degrees))
    return vd.Mesh([(0, 0, 0), (0, 1, 0), (-1, 0.5, 0), tip], [(0, 1, 2), (1, 0, 3)], **options)


def test_a_cube_is_sharp_unless_told_otherwise():
    assert_allclose(corner_normals(CUBE), face_normals(CUBE), atol=1e-6)
    # Weighting by angle hides which way each side was cut.
    rounded = vd.Mesh(CUBE.vertices, CUBE.faces, smooth=True)
    assert_allclose(corner_normals(rounded), unit(CUBE.vertices)[CUBE.faces], atol=1e-4)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-20, 0), (1e20, 0), (1, 1e7)])
def test_faces_count_by_their_angles(scale, offset):
    ball = icosphere(3)
    bumpy = ball.vertices + np.random.default_rng(0).normal(0, 0.02, ball.vertices.shape)
    mesh = vd.Mesh(bumpy * scale + offset, ball.faces, smooth=True)
    assert_allclose(corner_normals(mesh), angle_weighted(mesh), atol=2e-4)


@pytest.mark.parametrize(
    ("degrees", "smooth", "is_smooth"),
    [
        (30, None, True),
        (45, None, False),
        (5, False, False),
        (150, True, True),
        (57, 1, True),
        (58, 1, False),
    ],
)
def test_which_edges_are_creases(degrees, smooth, is_smooth):
    mesh = hinge(degrees, smooth=smooth)
    assert_allclose(corner_normals(mesh), (angle_weighted if is_smooth else face_normals)(mesh), atol=2e-4)


def test_a_crease_between_two_smooth_sheets():
    x, y = np.meshgrid(np.linspace(-1, 1, 9), np.linspace(-1, 1, 9))
    points = np.stack([x, y, abs(x) + 0.3 * y * y], -1)
    normals = corner_normals(grid(points)).reshape(8, 8, 6, 3)
    for half, columns in (normals[:, :4], points[:, :5]), (normals[:, 4:], points[:, 4:]):
        assert_allclose(half.reshape(-1, 3, 3), angle_weighted(grid(columns)), atol=2e-4)


def test_new_vertices_keep_the_same_edges_sharp():
    opened, folded = hinge(90).with_vertices(hinge(10).vertices), hinge(10).with_vertices(hinge(90).vertices)
    assert_allclose(corner_normals(opened), face_normals(opened), atol=1e-6)
    assert_allclose(corner_normals(folded), angle_weighted(folded), atol=2e-4)


@pytest.mark.parametrize("shape", [(8, 3), (12, 3, 3)])
def test_given_normals_are_only_made_unit(shape):
    given = np.random.default_rng(0).normal(size=shape)
    normals = corner_normals(vd.Mesh(CUBE.vertices, CUBE.faces, normals=given))
    assert_allclose(normals, unit(given[CUBE.faces] if len(shape) == 2 else given), atol=1e-6)
    zeros = vd.Mesh(CUBE.vertices, CUBE.faces, normals=0 * given)
    assert_allclose(corner_normals(zeros), face_normals(CUBE), atol=1e-6)


def test_degenerate_faces_spoil_no_neighbour():
    clean = hinge(30)
    normals = corner_normals(vd.Mesh(clean.vertices, [*clean.faces, (0, 0, 1), (2, 2, 2)]))
    assert np.isfinite(normals).all()
    assert_allclose(normals[:2], corner_normals(clean), atol=1e-6)
    assert corner_normals(vd.Mesh(clean.vertices, np.zeros((0, 3), int))).shape == (0, 3, 3)


def test_a_face_with_a_reversed_twin_keeps_its_own_normal():
    for smooth in None, True:
        mesh = vd.Mesh(np.eye(3), [(0, 1, 2), (2, 1, 0)], smooth=smooth)
        assert_allclose(corner_normals(mesh), face_normals(mesh), atol=1e-6)


def test_a_hundred_thousand_faces_at_one_vertex():
    rim = np.arange(100_000)
    angles = rim * 2 * np.pi / len(rim)
    vertices = np.vstack([np.stack([np.cos(angles), np.sin(angles), 0 * angles], -1), (0, 0, 0.5)])
    cone = vd.Mesh(vertices, np.stack([0 * rim + len(rim), rim, np.roll(rim, -1)], -1))
    assert_allclose(corner_normals(cone), angle_weighted(cone), atol=5e-3)
