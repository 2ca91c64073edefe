"""Queries that start much further away than the scene is wide."""

import numpy as np
import pytest

import veduta as vd
from shapes import CUBE, grid, scene_of

DOWN = (0, 0, -1)


@pytest.mark.parametrize("height", [1e15, 1e17, 1e20, 1e30])
@pytest.mark.parametrize("copies", [1, 2])
def test_a_ray_is_not_rounded_past_the_scene(height, copies, index):
    scene = scene_of(*[CUBE] * copies, transform=vd.translation((0, 0, 7)))
    for origins in (0.1, 0.2, height), [(0.1, 0.2, height)] * 64:
        hits = vd.raycast(scene, origins, DOWN, index=index)
        np.testing.assert_allclose(hits.distance, height, rtol=1e-6)


@pytest.mark.parametrize("height", [1e3, 1e6])
def test_hits_on_two_edges_stay_two(height, index):
    hits = vd.raycast_all(CUBE, (0, 0, height), DOWN, index=index)  # through the diagonals of two sides
    assert list(hits.distance) == [height - 1, height + 1]


@pytest.mark.parametrize("height", [30, 1e3, 1e4])
@pytest.mark.parametrize("tiles", [1, 3])
def test_the_closest_point_lies_straight_below(height, tiles):
    steps = np.linspace(0, 1, 33)
    tile = grid(np.stack(np.broadcast_arrays(steps, steps[:, None], 0), -1))
    scene, pose = vd.Scene(), vd.rotation((1, 2, 3), 1)
    for i in range(tiles):
        scene.add(tile, transform=pose @ vd.translation((i / tiles, 0, 0)) @ vd.scaling((1 / tiles, 1, 1)))
    feet = np.random.default_rng(0).uniform(0, (1, 1, 0), (200, 3)) @ pose[:3, :3].T
    points = feet + height * pose[:3, 2]
    hits = vd.closest_point(scene, points)
    np.testing.assert_allclose(hits.position, feet, atol=1e-6 + 5e-8 * height)
    np.testing.assert_allclose(hits.distance, height, rtol=1e-6)
    np.testing.assert_array_equal(hits.distance, abs(vd.signed_distance(scene, points)))


def test_single_precision_vertices_far_from_the_origin_do_not_round_the_query():
    cube = vd.Mesh(np.float32(CUBE.vertices + 1e6), CUBE.faces)
    point = np.array([1.03, 0.01, 0.02]) + 1e6
    np.testing.assert_allclose(vd.closest_point(cube, point).distance, 0.03, atol=1e-6)
    np.testing.assert_allclose(vd.raycast(cube, point, (-1, 0, 0)).distance, 0.03, atol=1e-6)
