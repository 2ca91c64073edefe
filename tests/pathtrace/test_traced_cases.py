"""Those of `render/test_cases` that must hold for the path tracer too."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from shapes import CAMERA_A, WHITE, quad, scene_of, wall
from traced import trace


def test_c1_depth_is_along_the_axis_from_the_eye():
    camera = vd.Camera.from_opencv(*CAMERA_A.to_opencv(), CAMERA_A.size, near=0.1)
    assert_allclose(
        trace(scene_of(wall(-2), material=WHITE), camera, 1).depth, np.full((48, 64), 2), atol=1e-4
    )


@pytest.mark.parametrize(
    ("offset", "t"), [((0, 0, 0), (0.1, -0.2, 3)), ((500000, 4000000, 100), (100.1, -4000000.2, -499997))]
)
def test_c3_c7_opencv_pixels_even_at_map_coordinates(offset, t):
    K, R = [[100, 0, 20], [0, 80, 30], [0, 0, 1]], [(0, 0, -1), (0, 1, 0), (1, 0, 0)]
    corners = [(1, 0.1875, -0.27), (1, 0.4125, -0.27), (1, 0.4125, 0.11), (1, 0.1875, 0.11)]
    expected = np.zeros((48, 64))
    expected[30:35, 20:30] = 4
    scene = scene_of(quad(np.add(corners, offset)), material=WHITE)
    frame = trace(scene, vd.Camera.from_opencv(K, R, t, (64, 48)), 64)
    assert_allclose(frame.depth, expected, atol=1e-4)
    # Depth is rasterized, so only colour shows where the rays went.
    assert_array_equal(frame.color[..., 3] > 127, expected > 0)


def test_c12_anti_aliasing_never_blends_ids_or_depths():
    scene = vd.Scene()
    near, far = (scene.add(each, material=WHITE) for each in (wall(-2, x=(-10, 0.01)), wall(-4)))
    frame, is_left = trace(scene), np.indices((48, 64))[1] < 32
    assert_array_equal(frame.node_id, np.where(is_left, near.id, far.id))
    assert_allclose(frame.depth, np.where(is_left, 2, 4), atol=1e-4)


def test_points_beyond_float32_are_refused():
    scene = vd.Scene()
    scene.add(vd.PointCloud(9e29 * np.eye(3)), transform=vd.scaling(1e29))
    with pytest.raises(ValueError, match="can be traced only within"):
        trace(scene, lighting="auto")
