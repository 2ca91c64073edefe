import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veduta as vd
from shapes import CUBE, crowd, icosphere


def assert_smallest(sphere, points):
    """It holds all points; and no step of its centre nears all of those that touch it."""
    offsets = np.asarray(points, float) - sphere.center
    distances = np.linalg.norm(offsets, axis=1)
    assert sphere.radius * (1 - 1e-6) <= distances.max() <= sphere.radius
    touching = offsets[distances >= sphere.radius * (1 - 1e-5)]
    steps = np.random.default_rng(0).normal(size=(3, 2000))
    assert (touching @ (steps / np.linalg.norm(steps, axis=0))).min(axis=0).max() <= 1e-5 * sphere.radius


@given(st.lists(st.tuples(*[st.integers(-3, 3)] * 3), min_size=1, max_size=12))
def test_points_on_a_lattice(points):
    assert_smallest(vd.Mesh(points, []).bounding_sphere, points)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-20, 0), (1e20, 0), (1, 1e7), ((1, 0, 1), 0)])
def test_clouds_and_balls(scale, offset):
    for points in np.random.default_rng(1).normal(size=(3000, 3)), icosphere(3).vertices:
        moved = points * scale + offset
        assert_smallest(vd.Mesh(moved, []).bounding_sphere, moved)


def test_an_obtuse_triangle_and_an_unused_vertex():
    center, radius = vd.Mesh([(0, 0, 0), (4, 0, 0), (1, 1, 0), (99, 0, 0)], [(0, 1, 2)]).bounding_sphere
    assert center == pytest.approx((2, 0, 0)) and radius == pytest.approx(2)


def test_scenes_and_nodes_are_in_the_world():
    scene, inner = vd.Scene(), crowd(40, meshes=(CUBE, icosphere(2)))
    pose = vd.translation((50, 0, 0)) @ vd.rotation((1, 1, 0), 1) @ vd.scaling((1, 2, -3))
    group, other = scene.add(inner, transform=pose), scene.add(CUBE)
    assert_smallest(scene.bounding_sphere, scene.to_mesh().vertices)
    assert_smallest(group.bounding_sphere, inner.to_mesh().transformed(pose).vertices)
    leaf = group.children[3]
    assert_smallest(leaf.bounding_sphere, leaf.geometry.transformed(leaf.world_transform).vertices)
    group.visible, other.transform = False, vd.translation((0, 7, 0))
    assert scene.bounding_sphere.center == pytest.approx((0, 7, 0))
    assert scene.bounding_sphere.radius == pytest.approx(3**0.5)
    assert group.bounding_sphere.radius == 0


def test_nothing_is_a_point_at_the_origin():
    for center, radius in vd.Scene().bounding_sphere, vd.Mesh([], []).bounding_sphere:
        assert center.tolist() == [0, 0, 0] and radius == 0
