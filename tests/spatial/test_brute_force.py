"""Queries against float64 brute force, on geometry and rays chosen to be hard."""

import functools

import numpy as np
import pytest

import veduta as vd
from reference import assert_points_match, assert_rays_match, triangles_of
from shapes import CUBE, crowd, grid, icosphere, scene_of, unit

BALL = icosphere(1)
TURN = vd.rotation((1, 2, 3), 0.7)
SHEAR = np.array([[1, 2, 0.5, 0], [0, 1, -3, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
FAR = np.array([4e6, -5e7, 6e8])


def soup(corners):
    return vd.Mesh(np.reshape(corners, (-1, 3)), np.arange(np.size(corners) // 3).reshape(-1, 3))


def noise(*shape):
    return np.random.default_rng(shape).normal(size=(*shape, 3))


def slivers():
    a, b, nudge = noise(3, 90)
    return soup(np.stack([a, b, (a + b) / 2 + nudge * np.logspace(-9, -1, 90)[:, None]], 1))


def degenerate():
    """Points, segments and collinear corners, among a few true triangles."""
    a, b, c = np.round(4 * noise(3, 30))
    kinds = (a, a, a), (a, b, b), (a, b, 2 * b - a), (a, b, c)
    return soup([np.stack(corners, 1) for corners in kinds])


def pair(transform):
    """Two instances, so that rays go through both levels."""
    scene = scene_of(BALL, transform=transform)
    scene.add(CUBE, transform=transform @ vd.translation((1, 0.5, 0)))
    return scene


SCENES = {
    "cube": lambda: scene_of(CUBE),
    "soup": lambda: scene_of(soup(np.float32(noise(150, 1) + 0.4 * noise(150, 3)))),
    "slivers": lambda: scene_of(slivers()),
    "flat grid": lambda: scene_of(grid(np.stack(np.meshgrid(range(9), range(9), [0]), -1)[:, :, 0])),
    "degenerate": lambda: scene_of(degenerate()),
    "coincident": lambda: scene_of(soup(np.repeat(noise(2, 3), 100, 0))),
    "one centre": lambda: scene_of(soup(noise(120, 3) - noise(120, 3).mean(1, keepdims=True))),
    "exponential": lambda: scene_of(soup((noise(180, 3) + 3) * 0.7 ** np.arange(180)[:, None, None])),
    "stacked": lambda: scene_of(soup(np.eye(3) + 0.8 ** np.arange(120)[:, None, None])),
    "crowd": lambda: crowd(14),
    "coincident instances": lambda: scene_of(*[CUBE] * 20, transform=TURN),
    "mirrored": lambda: pair(TURN @ vd.scaling((-1, 1, 1))),
    "sheared": lambda: pair(SHEAR @ TURN),
    "uneven": lambda: pair(TURN @ vd.scaling((30, 1, 0.02))),
    "nearly flat": lambda: pair(TURN @ vd.scaling((1, 1e-7, 1))),
    "flattened": lambda: pair(TURN @ vd.scaling((1, 0, 1))),
    "tiny": lambda: scene_of(vd.Mesh(BALL.vertices * 1e-20, BALL.faces)),
    "huge": lambda: scene_of(vd.Mesh(BALL.vertices * 1e20, BALL.faces)),
    "tiny instances": lambda: pair(TURN @ vd.scaling(1e-20)),
    "huge instances": lambda: pair(TURN @ vd.scaling(1e20)),
    "far vertices": lambda: scene_of(vd.Mesh(BALL.vertices + FAR, BALL.faces)),
    "far instances": lambda: pair(vd.translation(FAR) @ TURN),
}


@functools.cache
def scene_named(name):
    return SCENES[name]()


def hard_rays(scene, count=40):
    """(origins, directions) of each kind."""
    rng, triangles = np.random.default_rng(0), triangles_of(scene)
    size = abs(triangles.corners).max()
    a, b, c = corners = triangles.corners[:, rng.integers(triangles.corners.shape[1], size=count)]
    on_face = np.einsum("nk,knj->nj", rng.dirichlet((1, 1, 1), count), corners)
    around, anywhere = size * rng.normal(size=(2, count, 3))
    axes = np.eye(3)[rng.integers(3, size=count)] * rng.choice((-1, 1), (count, 1))
    in_plane = (b - a) * rng.normal(size=(count, 1)) + (c - a) * rng.normal(size=(count, 1))
    in_plane = np.where(in_plane.any(1, keepdims=True), in_plane, axes)
    kinds = [
        (around, anywhere),
        (around, on_face - around),
        (around[:1] + 0 * around, on_face - around[:1]),
        (around, a - around),
        (on_face - size * axes, axes),
        (a - size * axes, axes),
        (on_face - 2 * in_plane, in_plane),
        (on_face, anywhere),
        (a, anywhere),
        (on_face + 1e-3 * around, anywhere),
        (on_face + 1e3 * around, -around),
        (on_face + 1e7 * around, -around),
    ]
    return [(origins + triangles.centre, directions) for origins, directions in kinds]


def check_rays(scene, origins, directions, index):
    first = vd.raycast(scene, origins, directions, index=index)
    assert_rays_match(
        scene, origins, directions, first, vd.raycast_all(scene, origins, directions, index=index)
    )
    assert np.array_equal(vd.occluded(scene, origins, directions, index=index), first.hit)
    return first


@pytest.mark.parametrize("name", SCENES)
def test_rays(name, index):
    scene = scene_named(name)
    assert sum(check_rays(scene, *rays, index).hit.sum() for rays in hard_rays(scene)) > 40


@pytest.mark.parametrize("name", SCENES)
def test_closest_points(name):
    scene = scene_named(name)
    for points, _ in hard_rays(scene, 24):
        assert_points_match(scene, points, vd.closest_point(scene, points))


@pytest.mark.parametrize("index", ["octree", "bsp"])
@pytest.mark.parametrize("name", ["soup", "crowd", "coincident", "coincident instances", "far instances"])
def test_indexes_give_the_same_answers(name, index):
    scene = scene_named(name)
    rays = np.concatenate(hard_rays(scene)[:3], 1)
    for query in vd.raycast, vd.raycast_all:
        ours, theirs = query(scene, *rays, index=index), query(scene, *rays)
        for field in "distance", "node_id", "face_id":
            np.testing.assert_array_equal(getattr(ours, field), getattr(theirs, field))


@pytest.mark.parametrize("name", ["cube", "mirrored", "sheared", "uneven", "tiny", "huge", "far instances"])
def test_normals_point_out_of_convex_solids(name):
    scene = scene_named(name)
    triangles = triangles_of(scene)
    hits = vd.closest_point(scene, triangles.corners.mean(0) + triangles.centre)
    a, b, c = triangles.corners[:, triangles.row_of(hits)]
    middles = np.array([part.mean(0) for part in np.split(triangles.corners.mean(0), triangles.first[1:])])
    normal = unit(np.cross(b - a, c - a))
    outward = np.sign(np.sum(normal * (a - middles[hits.node_id]), 1, keepdims=True))
    np.testing.assert_allclose(hits.normal, normal * outward, atol=1e-5)


def test_thousands_of_instances(index):
    scene, rng = vd.Scene(), np.random.default_rng(0)
    shard = soup(noise(2, 3))
    for centre in rng.uniform(-15, 15, (4000, 3)):
        scene.add(shard, transform=vd.translation(centre) @ vd.rotation(centre, 1.0) @ SHEAR)
    origins, directions = 8 * noise(2, 50)
    assert check_rays(scene, origins, directions, index).hit.mean() > 0.5
    assert_points_match(scene, origins[:20], vd.closest_point(scene, origins[:20]))


@pytest.mark.parametrize("spacing", [0.0, 0.999], ids=["all the same", "ever smaller"])
def test_many_faces_that_no_plane_divides_evenly(spacing, index):
    count = 30_000
    sizes = spacing ** np.arange(count) if spacing else np.ones(count)
    mesh = soup(np.eye(3) * sizes[:, None, None])
    assert vd.raycast(mesh, (1, 1, 1), (-1, -1, -1), index=index).distance == pytest.approx(2 / 3**0.5)
    assert vd.closest_point(mesh, (1, 1, 1)).distance == pytest.approx(2 / 3**0.5)
    found = vd.raycast_all(mesh, (1, 1, 1), (-1, -1, -1), index=index).face_id
    assert np.isin(np.flatnonzero(sizes > 1e-4), found).all()


def test_new_vertices_get_fresh_answers_however_they_move(index):
    mesh, rng = icosphere(2), np.random.default_rng(0)
    vd.raycast(mesh, (0, 0, 0), (0, 0, 1), index=index)
    for vertices in (
        1.1 * mesh.vertices,
        rng.permutation(mesh.vertices),
        np.float32(mesh.vertices * 1e4 + 1e5),
    ):
        mesh = mesh.with_vertices(vertices)
        scene = scene_of(mesh)
        origins, directions = hard_rays(scene)[1]
        assert check_rays(scene, origins, directions, index).hit.all()
        assert_points_match(scene, origins, vd.closest_point(mesh, origins))
