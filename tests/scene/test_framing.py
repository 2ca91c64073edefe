import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import veduta as vd


def cloud(seed, shape=(1, 1, 1)):
    vertices = np.random.default_rng(seed).exponential(size=(60, 3)) * shape
    return vd.Mesh(vertices, np.arange(60).reshape(-1, 3))


def test_bounds_are_tight_around_visible_geometry():
    scene = vd.Scene()
    assert not scene.bounds.any()
    node = scene.add(cloud(0), transform=vd.rotation((1, 2, 3), 1))
    scene.add(vd.PointLight(), transform=vd.translation((99, 0, 0)))
    scene.add(cloud(1), transform=vd.scaling(99)).visible = False
    assert_allclose(scene.bounds, scene.to_mesh().bounds, atol=1e-5)
    node.transform = vd.translation((1e7, 0, 0))
    assert_allclose(scene.bounds, scene.to_mesh().bounds, atol=1e-5, rtol=0)


@pytest.mark.parametrize("size", [(256, 256), (1920, 200), (100, 700)])
@pytest.mark.parametrize("shape", [(1, 1, 1), (9, 1, 1), (0, 1, 0), (1, 0, 1)])
@pytest.mark.parametrize("matrix", [vd.scaling(1e-6), vd.scaling(1e6), vd.translation((1e7, -1e7, 1e7))])
def test_fit_is_tight_and_centred(size, shape, matrix):
    for seed in range(3):
        scene = vd.Scene()
        scene.add(cloud(seed, shape), transform=matrix)
        picture = (vd.Camera.fit(scene, size).project(scene.to_mesh().vertices) + 0.5) / size
        low, high = picture.min(axis=0), picture.max(axis=0)
        assert low.min() > 0.049 and high.max() < 0.951 and (high - low).max() > 0.85
        assert_allclose((low + high) / 2, 0.5, atol=0.01)


@pytest.mark.parametrize(("up", "octant"), [("y", (1, 1, 1)), ("z", (1, -1, 1)), ((0, -1, 0), (1, -1, -1))])
def test_fit_is_an_upright_three_quarter_view(up, octant):
    scene = vd.Scene(up=up)
    scene.add(cloud(0))
    right, camera_up, back = vd.Camera.fit(scene, (64, 48)).pose[:3, :3].T
    assert right @ scene.up == pytest.approx(0) and camera_up @ scene.up > 0.9
    assert tuple(np.sign(back)) == octant


def test_fit_takes_a_direction():
    camera = vd.Camera.fit(cloud(0), (64, 48), azimuth=math.pi / 2, elevation=0, yfov=1)
    assert_allclose(camera.pose[:3, 2], (1, 0, 0), atol=1e-12)
    assert camera.yfov == 1


@pytest.mark.parametrize("points", [[(0, 0, 0)] * 3, [(1e7, 2, 3)] * 3, [(0, 0, 0), (0, 0, 1), (0, 0, 2)]])
@pytest.mark.parametrize("angle", [0, 0.5])
def test_fit_stands_back_from_points_and_needles(points, angle):
    camera = vd.Camera.fit(vd.Mesh(points, [[0, 1, 2]]), (65, 49), azimuth=angle, elevation=angle)
    pixels = camera.project(points)
    assert camera.depth_of(points).min() > 0.1
    assert_allclose((pixels.min(axis=0) + pixels.max(axis=0)) / 2, (32, 24), atol=0.5)


def test_an_empty_scene_gets_a_view_of_the_origin():
    assert_allclose(vd.Camera.fit(vd.Scene(), (65, 49)).project((0, 0, 0)), (32, 24))


def test_fit_is_remembered_until_the_scene_changes():
    scene = vd.Scene()
    node = scene.add(cloud(0))
    first = vd.Camera.fit(scene, (64, 48))
    assert vd.Camera.fit(scene, (64, 48)) is first
    node.transform = vd.translation((5, 0, 0))
    assert_allclose(vd.Camera.fit(scene, (64, 48)).pose, node.transform @ first.pose, atol=1e-4)
    scene.up = "z"
    assert vd.Camera.fit(scene, (64, 48)).pose[2, 1] > 0.9


def test_an_elevation_in_degrees_is_refused():
    with pytest.raises(ValueError, match="elevation, in radians,"):
        vd.Camera.fit(cloud(0), (64, 48), elevation=30)
