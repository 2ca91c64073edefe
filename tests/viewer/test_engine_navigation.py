"""Moving the camera: what must stay in place, for every kind of camera and at any scale."""

import math

import numpy as np
import pytest

import veduta as vd
from veduta import modeling
from veduta.viewer.copying import python_for
from veduta.viewer.navigation import Navigator

SIZE = (90, 60)
POSE = vd.look_at((2, 1, 5), (0, 0, 0), up=(0.2, 1, 0))
_, R, T = vd.Camera.perspective(POSE, 1, SIZE).to_opencv()
K = [[80, 0, 40], [0, 70, 33], [0, 0, 1]]
CAMERAS = {
    "perspective": vd.Camera.perspective(POSE, 0.7, SIZE, 0.1, 50),
    "orthographic": vd.Camera.orthographic(POSE, 3, SIZE),
    "matrix": vd.Camera.from_projection(POSE, vd.perspective(1, 1.5, 1, 20), SIZE),
    "parallel matrix": vd.Camera.from_projection(POSE, vd.orthographic(3, 1.5, 1, 20), SIZE),
    "distorted": vd.Camera.from_opencv(K, R, T, SIZE, [0.1, 0, 0, 0]),
    "fisheye": vd.Camera.from_opencv(K, R, T, SIZE, [0.1, 0, 0, 0], model="fisheye"),
    "panorama": vd.Camera.equirectangular(POSE, SIZE),
}
every_camera = pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)


class Rig:
    def __init__(self, camera=None, transform=None, up="y"):
        self.scene, self.navigator = vd.Scene(up=up), Navigator(camera)
        self.scene.add(modeling.box(), transform=transform)
        self.navigator.find_pivot(self.scene, self.camera, None)

    @property
    def camera(self):
        return self.navigator.camera(self.scene, SIZE)

    def do(self, move, *arguments):
        getattr(self.navigator, move)(self.scene, self.camera, *arguments)
        return self.camera


@every_camera
def test_any_camera_starts_without_a_jump_and_orbits_about_what_it_looks_at(camera):
    rig = Rig(camera)
    assert np.allclose(rig.do("orbit", 0, 0).pose, camera.pose)
    assert rig.do("orbit", 0.2, 0.1).project((0, 0, 0)) == pytest.approx(camera.project((0, 0, 0)))


@every_camera
def test_zooming_keeps_the_point_under_the_pointer(camera):
    point = camera.unproject((30, 20), 4)
    after = Rig(camera).do("zoom", 2, (30, 20), 4)
    assert after.project(point) == pytest.approx((30, 20), abs=1e-5)
    near_by = point + 1e-3 * camera.pose[:3, 0]
    assert after.project(near_by)[0] - 30 == pytest.approx(2 * (camera.project(near_by)[0] - 30), rel=0.01)


@every_camera
def test_copied_python_makes_the_same_camera(camera):
    names, points = {"vd": vd}, np.random.default_rng(0).normal(size=(9, 3))
    exec(python_for(camera), names)
    assert np.allclose(names["camera"].project(points), camera.project(points), rtol=0, atol=1e-9)
    assert np.allclose(names["camera"].clip_planes, camera.clip_planes)


@pytest.mark.parametrize("up", ["y", "z"])
@pytest.mark.parametrize(("scale", "middle"), [(1e-6, (0, 0, 0)), (1e6, (0, 0, 0)), (1, (5e5, 6e6, 100))])
def test_moves_look_the_same_at_any_scale_and_place(up, scale, middle):
    def moved(transform):
        rig = Rig(transform=transform, up=up)
        rig.do("orbit", 0.3, 0.1)
        rig.navigator.pan(rig.camera, 0.1, 0.2, None)
        rig.do("zoom", 1.5, (10, 10), None)
        return rig.do("orbit", -0.1, 0).project(vd.transform_points(transform, np.eye(3) / 2))

    assert np.allclose(moved(vd.translation(middle) @ vd.scaling(scale)), moved(np.eye(4)), atol=0.01)


def test_the_model_follows_the_hand_and_stops_at_the_poles():
    rig = Rig(vd.Camera.perspective(vd.look_at((0, -5, 0), (0, 0, 0), (0, 0, 1)), 1, SIZE), up="z")
    assert rig.do("orbit", 1 / 3, 0).pose[:3, 3] == pytest.approx((-5, 0, 0), abs=1e-9)
    assert rig.do("orbit", 0, 10).pose[:3, 3] == pytest.approx((0, 0, 5), abs=1e-9)
    assert rig.do("orbit", 0, -0.5).pose[:3, 3] == pytest.approx((-5, 0, 0), abs=1e-9)
    rig.navigator.pan(rig.camera, 0.1, -0.2, None)
    assert rig.camera.project((0, 0, 0)) == pytest.approx((44.5 + 9, 29.5 - 12))


def test_a_focused_point_is_centred_and_turned_about():
    rig, point = Rig(), np.array([0.5, 0.5, 0.5])
    rig.navigator.focus(rig.camera, point)
    assert rig.do("orbit", 0.2, 0.2).project(point) == pytest.approx((44.5, 29.5))


def test_switching_projection_keeps_sizes_at_the_pivot():
    rig = Rig(before := CAMERAS["perspective"])
    point = before.pose[:3, 1]
    assert rig.do("set_orthographic", True).project(point) == pytest.approx(before.project(point))
    assert rig.navigator.is_orthographic
    assert np.allclose(rig.do("set_orthographic", False).pose, before.pose)


@pytest.mark.parametrize("is_orthographic", [False, True])
@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_fit_comes_back_from_endless_zooming(is_orthographic, factor):
    rig = Rig()
    direction = rig.do("set_orthographic", is_orthographic).pose[:3, 2]
    for _ in range(60):
        rig.do("zoom", factor, (3, 3), None)
    camera = rig.do("fit")
    reach = np.abs((camera.project(rig.scene.to_mesh().vertices) + 0.5) / SIZE - 0.5).max()
    assert math.isclose(reach, 0.45, abs_tol=0.01) and np.allclose(camera.pose[:3, 2], direction)
