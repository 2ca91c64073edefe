import math

import numpy as np
import pytest

import veduta as vd
from shapes import CUBE

FAR_CUBE = CUBE.transformed(vd.translation((5e5, 4e6, 100)) @ vd.scaling((3, 1, 0.5)))


def eyes(cameras):
    return np.array([camera.pose[:3, 3] for camera in cameras])


@pytest.mark.parametrize("up", [(0, 1, 0), (0, 0, 1)])
def test_an_orbit_is_a_level_circle_that_turns_counter_clockwise(up):
    scene = vd.Scene(up=up)
    scene.add(CUBE)
    cameras = vd.orbit_cameras(scene, 8, elevation=0.3, azimuth=0, distance=5)
    places = eyes(cameras)
    assert np.allclose(places @ up, 5 * math.sin(0.3))
    assert np.allclose(np.cross(places, np.roll(places, -1, 0)) @ up, (5 * math.cos(0.3)) ** 2 * 0.5**0.5)
    assert np.allclose([camera.pose[:3, 0] @ up for camera in cameras], 0)
    assert np.allclose(cameras[0].pose[:3, 0], (1, 0, 0))


@pytest.mark.parametrize("rig", [vd.orbit_cameras, vd.sphere_cameras])
@pytest.mark.parametrize(
    "lens",
    [
        {"size": (90, 30)},
        {"size": (30, 90)},
        {
            "camera": vd.Camera.from_opencv(
                [[80, 0, 15], [0, 70, 30], [0, 0, 1]], np.eye(3), (0, 0, 0), (64, 48)
            )
        },
        {"camera": vd.Camera.perspective(np.eye(4), 2.5, (64, 48), near=20)},
        {"camera": vd.Camera.orthographic(np.eye(4), 7, (48, 48))},
        {"target": (5e5 + 9, 4e6, 100)},
    ],
)
def test_every_camera_sees_the_whole_scene(rig, lens):
    for camera in rig(FAR_CUBE, 20, **lens):
        pixels = camera.project(FAR_CUBE.vertices)
        assert ((pixels > -0.5) & (pixels < np.subtract(camera.size, 0.5))).all()
        assert camera.depth_of(FAR_CUBE.vertices).min() > (camera.near or 0)


def test_a_sphere_is_covered_evenly():
    places = eyes(vd.sphere_cameras(CUBE, 500, distance=1))
    gaps = np.sort(np.linalg.norm(places[:, None] - places, axis=-1), axis=1)[:, 1]
    assert np.abs(places.mean(axis=0)).max() < 1e-3
    assert 0.8 < gaps.min() / math.sqrt(4 * math.pi / 500) < gaps.max() / math.sqrt(4 * math.pi / 500) < 1.1
    upper = eyes(vd.sphere_cameras(CUBE, 100, elevation=(0, math.pi / 2), distance=1))[:, 1]
    assert upper.min() > 0 and upper.mean() == pytest.approx(0.5)


def test_an_empty_scene_still_has_cameras():
    assert np.isfinite(eyes(vd.orbit_cameras(vd.Scene(), 3))).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vd.orbit_cameras(CUBE, 0), "count must be at least 1"),
        (lambda: vd.orbit_cameras(CUBE, 10**9), "count must be at most"),
        (lambda: vd.orbit_cameras(CUBE, 4, elevation=30), "in radians"),
        (lambda: vd.sphere_cameras(CUBE, 4, elevation=(1, 0)), "lowest, highest"),
        (lambda: vd.sphere_cameras(CUBE, 4, distance=-1), "distance"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
