"""Adjoining triangles cover every sample exactly once."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veduta as vd
from shapes import CUBE, WHITE, draw, grid, icosphere, scene_of, wall

pytestmark = pytest.mark.parametrize("samples", [1, 4])
seeds = st.integers(0, 2**32)
sizes = st.sampled_from([(1, 1), (3, 70), (33, 17), (64, 32), (131, 5), (67, 45)])


def covered(mesh, camera, samples):
    """How many samples of each pixel the mesh covers."""
    frame = draw(scene_of(mesh, material=WHITE), camera, samples, outputs="radiance")
    return np.rint(frame.radiance[..., 0] * samples)


def covered_once(mesh, groups, camera, samples):
    """The coverage of the whole, once it is shown to be the sum of its groups of faces."""
    whole = covered(mesh, camera, samples)
    parts = (vd.Mesh(mesh.vertices, mesh.faces[groups == group]) for group in np.unique(groups))
    np.testing.assert_array_equal(sum(covered(part, camera, samples) for part in parts), whole)
    return whole


def apart(points):
    """Groups for the faces of a grid, within which no two touch."""
    row, column, half = np.indices((points.shape[0] - 1, points.shape[1] - 1, 2))
    return (row % 2 * 4 + column % 2 * 2 + half).ravel()


def lattice(size, cell, rng):
    """(rows, columns, 2) pixel positions that reach past the picture, too little shaken to fold."""
    axes = [(np.arange(-2, side / cell + 3) * cell) for side in size]
    points = np.stack(np.meshgrid(*axes), -1)
    return points + rng.uniform(-0.2, 0.2, points.shape) * cell


@given(seed=seeds, size=sizes, cell=st.sampled_from([1, 2, 3, 8, 40]), step=st.sampled_from([1, 1 / 8]))
def test_vertices_and_edges_on_samples(samples, seed, size, cell, step):
    pixels = np.rint(lattice(size, cell, np.random.default_rng(seed)) / step) * step
    if samples == 4:
        pixels += (-1 / 8, -3 / 8)
    camera = vd.Camera.orthographic(np.eye(4), size[1], size)
    points = camera.unproject(pixels, 1)
    assert (covered_once(grid(points), apart(points), camera, samples) == samples).all()


@given(seed=seeds, size=sizes, cell=st.sampled_from([0.4, 1.7, 15, 300, 2100, 5000, 1e5, 1e8]))
def test_tiny_to_huge_triangles(samples, seed, size, cell):
    rng = np.random.default_rng(seed)
    pixels = lattice(size, cell, rng)
    pixels += rng.uniform(0, 1, 2) * np.minimum(size, cell) - pixels[2, 2]  # puts a vertex in view
    camera = vd.Camera.perspective(vd.look_at(rng.normal(size=3), (0, 0, 0)), 1, size)
    points = camera.unproject(pixels, rng.uniform(1, 3, pixels.shape[:2]))
    assert (covered_once(grid(points), apart(points), camera, samples) == samples).all()


@given(seed=seeds, size=sizes, near=st.sampled_from([None, 1e-3, 0.8]), far=st.sampled_from([None, 2]))
def test_a_floor_cut_by_the_eye_near_and_far_planes(samples, seed, size, near, far):
    rng = np.random.default_rng(seed)
    flat = lattice((20, 20), rng.choice((1, 10)), rng) - 10
    points = np.insert(flat, 1, 0, axis=-1)
    pose = vd.look_at((0, rng.uniform(0.05, 0.6), 0), (rng.normal(), 0, rng.normal()))
    camera = vd.Camera.perspective(pose, 1.2, size, near, far)
    whole = covered_once(grid(points), apart(points), camera, samples)

    corners = np.stack(np.meshgrid(*(np.arange(side + 1) - 0.5 for side in size)), -1)
    steps = camera.unproject(corners, 1) - pose[:3, 3]
    depth = -pose[1, 3] / steps[..., 1]
    kept = (depth > (near or 0)) & (depth < (far or np.inf)) & (abs(steps * depth[..., None]).max(-1) < 10)
    assert (whole[kept[1:, 1:] & kept[1:, :-1] & kept[:-1, 1:] & kept[:-1, :-1]] == samples).all()


@given(seed=seeds, size=sizes, mesh=st.sampled_from([CUBE, icosphere(0)]), yfov=st.floats(0.01, 3))
def test_a_closed_mesh_from_inside(samples, seed, size, mesh, yfov):
    rng = np.random.default_rng(seed)
    pose = vd.look_at(rng.uniform(-0.4, 0.4, 3) * rng.integers(2), mesh.vertices[rng.integers(8)])
    camera = vd.Camera.perspective(pose, yfov, size)
    assert (covered_once(mesh, np.arange(len(mesh.faces)), camera, samples) == samples).all()


@pytest.mark.parametrize("size", [(641, 479), (16384, 3), (3, 16384)])
def test_no_gap_between_clusters_or_tiles(samples, size):
    sphere, pose = icosphere(4), vd.look_at((0.5, 0.6, -0.55), (1, 0, 0))
    camera = vd.Camera.from_projection(pose, vd.perspective(2.5, 1, 1e-4), size)
    assert (covered(sphere, camera, samples) == samples).all()


def test_edges_on_centres_belong_to_the_top_and_left(samples):
    camera = vd.Camera.orthographic(np.eye(4), 9, (9, 9))
    expected = np.full((9, 9), -1)
    expected[2:6, 2:6] = 0
    np.testing.assert_array_equal(draw(wall(-1, (-2, 2), (-2, 2)), camera, samples).node_id, expected)


@pytest.mark.parametrize("width", [1e-3, 0.05, 3])
def test_long_triangles_that_cross_hide_only_what_is_behind_them(samples, width):
    rng = np.random.default_rng(1)
    corners = rng.normal(size=(200, 3, 3)) * (3, 3, 0.5)
    corners[:, 2] = corners[:, 1] + width * rng.normal(size=(200, 3))
    vertices, faces = corners.reshape(-1, 3), np.arange(600).reshape(-1, 3)
    camera = vd.Camera.perspective(vd.look_at((1, 2, 5), (0, 0, 0)), 1, (200, 100))

    def depth(faces):
        frame = draw(scene_of(vd.Mesh(vertices, faces)), camera, samples, outputs=("color", "depth"))
        return np.where(frame.depth > 0, frame.depth, np.inf)

    # Ten triangles are one cluster, within which nothing is skipped as hidden.
    np.testing.assert_allclose(depth(faces), np.min([depth(ten) for ten in np.split(faces, 20)], 0), 1e-4)
