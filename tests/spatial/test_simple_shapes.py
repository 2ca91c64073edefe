"""Rays against planes, spheres and boxes."""

import tracemalloc
from math import inf, nan

import numpy as np
import pytest

import veduta as vd
from shapes import CUBE, unit
from veduta.spatial import intersect_box, intersect_plane, intersect_sphere

SHAPES = [
    (intersect_plane, (0, 0, 1), (0, 0, 3)),
    (intersect_sphere, (0, 0, 0), 1),
    (intersect_box, (-1, -1, -1), (1, 1, 1)),
]


@pytest.mark.parametrize(("intersect", "a", "b"), SHAPES)
def test_distances_are_metric_and_bad_rays_miss(intersect, a, b):
    directions = [(0, 0, -step) for step in (1, 7, 1e-200, 1e200, -1, 0, nan)]
    np.testing.assert_allclose(intersect((0, 0, 5), directions, a, b), [4, 4, 4, 4, inf, inf, inf])
    assert intersect((nan, 0, 5), (0, 0, -1), a, b) == inf
    assert intersect((0, 0, 0), (0, 0, 1), a, b) == 1
    assert intersect((0, 0, 1), [(0, 0, 1), (0, 0, -1)], a, b).tolist() == [0, 0]
    assert intersect(np.empty((0, 3)), (0, 0, 1), a, b).shape == (0,)


def test_planes():
    rng = np.random.default_rng(0)
    origins, directions, points, normals = rng.normal(size=(4, 1000, 3))
    steps = ((points - origins) * normals).sum(1) / (unit(directions) * normals).sum(1)
    np.testing.assert_allclose(
        intersect_plane(origins, directions, points, normals), np.where(steps > 0, steps, inf)
    )
    assert (
        intersect_plane(
            [(0, 0, 0), (0, 0, 1), (0, 0, -1)], [[(1, 1, -1)], [(3, 0, -1)]], (0, 0, 0), (1, 2, 3)
        )
        == inf
    ).all()


def test_spheres_broadcast():
    rng = np.random.default_rng(1)
    origins, directions, radii = rng.normal(size=(500, 1, 3)), unit(rng.normal(size=(7, 3))), np.arange(7) / 3
    middle = -(origins * directions).sum(-1)
    with np.errstate(invalid="ignore"):
        half = np.sqrt(middle**2 - (origins**2).sum(-1) + radii**2)
    expected = np.where(middle > half, middle - half, np.where(middle > -half, middle + half, inf))
    np.testing.assert_allclose(intersect_sphere(origins, directions, (0, 0, 0), radii), expected)


def test_spheres_from_afar_and_at_a_tangent():
    found = intersect_sphere([(y, 0, 1e10) for y in (0.6, 1, 1.000001)], (0, 0, -1), (0, 0, 0), 1)
    np.testing.assert_allclose(found - 1e10, [-0.8, 0, inf], atol=1e-5)


def test_a_box_agrees_with_its_mesh():
    origins, directions = np.random.default_rng(2).normal(size=(2, 2000, 3)).astype(np.float32)
    expected = vd.raycast(CUBE, origins, directions).distance
    np.testing.assert_allclose(
        intersect_box(origins, directions, *CUBE.bounds), expected, rtol=1e-4, atol=1e-5
    )


@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_rays_along_a_box_s_faces(zero):
    origins = [(1, 0, 5), (-1, 0, 5), (1, -1, 5), (1 + 1e-15, 0, 5)]
    assert intersect_box(origins, (zero, zero, -1), (-1, -1, -1), (1, 1, 1)).tolist() == [4, 4, 4, inf]
    assert intersect_box((0, 0, 5), (zero, zero, -1), (0, 0, 0), (0, 0, 0)) == 5


def test_memory_is_that_of_the_results():
    origins, centres = np.zeros((4000, 1, 3), np.float32), np.ones((2000, 3))
    intersect_sphere(origins[0], (1, 1, 1), centres, 1)
    tracemalloc.start()
    distances = intersect_sphere(origins, (1, 1, 1), centres, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * distances.nbytes
    np.testing.assert_allclose(distances[::97], 3**0.5 - 1)


@pytest.mark.parametrize(
    ("intersect", "a", "b", "message"),
    [
        (intersect_plane, (0, 0, 0), (0, 0, 0), "normal must be a direction"),
        (intersect_plane, (0, nan, 0), (0, 0, 1), r"point\[1\] is nan"),
        (intersect_sphere, (0, 0, 0), [1, -2], r"radius\[1\] is -2"),
        (intersect_sphere, np.zeros((5, 3)), 1, r"origins of shape \(2, 3\) and center of shape \(5, 3\)"),
        (intersect_box, (0, 2, 0), (1, 1, 1), r"must not exceed high, but low\[1\] is 2"),
    ],
)
def test_bad_shapes(intersect, a, b, message):
    with pytest.raises(ValueError, match=message):
        intersect(np.zeros((2, 3)), (0, 0, 1), a, b)
