import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd

SIZE = 64, 48
EYE = np.eye(4)
POSE = vd.look_at((3, 2, 5), (0, 1, 0))
K = np.array([[100, 0, 20], [0, 80, 30], [0, 0, 1]], float)
SKEWED = K + 7 * np.outer([1, 0, 0], [0, 1, 0])
R = np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]], float)
T = np.array([0.1, -0.2, 3])
SHEAR = np.array([[1, 0, 0.3, 0], [0, 1, 0.2, 0], [0, 0, 1, 0], [0, 0, 0, 1]])

CAMERAS = {
    "perspective": vd.Camera.perspective(POSE, 0.8, SIZE),
    "clipped": vd.Camera.perspective(POSE, 0.8, SIZE, 0.5, 20),
    "orthographic": vd.Camera.orthographic(POSE, 3, SIZE),
    "opencv": vd.Camera.from_opencv(SKEWED, R, T, SIZE),
    "infinite": vd.Camera.from_projection(POSE, 3 * vd.perspective(1, 2, 0.1), SIZE),
    "oblique": vd.Camera.from_projection(POSE, vd.orthographic(2, 1, 0, 9) @ SHEAR, SIZE),
    "tilted": vd.Camera.from_projection(
        POSE, vd.perspective(1, 1, 0.1, 9) @ vd.look_at((0.1, 0.2, -0.3), (0.4, 0, -3), (1, 2, 0)), SIZE
    ),
}
every_camera = pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
PIXELS = np.random.default_rng(0).uniform(0, 48, (5, 7, 2))
DEPTHS = np.random.default_rng(1).uniform(1, 8, (5, 7))


def test_perspective_is_the_centred_pinhole():
    intrinsics, rotation, translation = vd.Camera.perspective(EYE, 2 * math.atan(24 / 50), SIZE).to_opencv()
    assert_allclose(intrinsics, [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]])
    assert_array_equal(rotation, np.diag([1, -1, -1]))
    assert not translation.any()


def test_c2_orthographic_pixels():
    camera = vd.Camera.orthographic(EYE, 4, (8, 8))
    assert_allclose(camera.project([(-2, 2, -1), (0.25, -0.25, -9)]), [(-0.5, -0.5), (4, 4)])


@pytest.mark.parametrize("offset", [np.zeros(3), np.array([500_000, 4_000_000, 100])])
def test_c3_c7_opencv_pixels(offset):
    camera = vd.Camera.from_opencv(K, R, (T - R @ offset)[:, None], SIZE, distortion=np.zeros(5))
    corners = offset + np.array([(1, 0.1875, 0.11), (1, 0.4125, -0.27)])
    assert_allclose(camera.project(corners), [(19.75, 29.75), (29.25, 34.25)], atol=1e-6)
    assert_allclose(camera.depth_of(corners), 4)


def test_opencv_formula_and_round_trip():
    camera = CAMERAS["opencv"]
    points = np.random.default_rng(0).normal(size=(20, 3)) / 2
    scaled = (points @ R.T + T) @ SKEWED.T
    assert_allclose(camera.project(points), scaled[:, :2] / scaled[:, 2:])
    for found, given in zip((camera.K, camera.R, camera.t), (SKEWED, R, T), strict=True):
        assert_allclose(found, given, atol=1e-12)


def test_a_rounded_rotation_far_away_keeps_its_pixels():
    rotation, eye = POSE[:3, :3].round(6), np.array([5e5, 4e6, 100])
    camera = vd.Camera.from_opencv(K, rotation, -rotation @ eye, SIZE)
    assert_allclose(camera.project(eye + 4 * rotation[2]), (20, 30), atol=1e-3)


@every_camera
def test_project_unproject_and_rays_agree(camera):
    points = camera.unproject(PIXELS, DEPTHS)
    assert_allclose(camera.project(points), PIXELS)
    assert_allclose(-vd.transform_points(camera.view_matrix, points)[..., 2], DEPTHS)
    origins, directions = camera.rays(PIXELS)
    assert_allclose(origins + directions * np.linalg.norm(points - origins, axis=-1, keepdims=True), points)
    assert_allclose(camera.project(np.add(*camera.rays()))[5, 9], (9, 5))
    assert camera.unproject(None, 2).shape == (48, 64, 3) and camera.unproject((1, 2), 3).shape == (3,)


@pytest.mark.parametrize("name", ["perspective", "opencv", "tilted"])
def test_converging_rays_share_their_origin(name):
    assert np.ptp(CAMERAS[name].rays()[0], axis=(0, 1)).max() < 1e-12


@every_camera
def test_opengl_matrices_give_the_same_pixels(camera):
    points = camera.unproject(PIXELS, DEPTHS)
    ndc = vd.transform_points(camera.projection_matrix @ camera.view_matrix, points)
    assert_allclose((ndc[..., :2] * (1, -1) + 1) / 2 * SIZE - 0.5, PIXELS)
    assert_allclose(vd.Camera.from_projection(camera.pose, camera.matrix, SIZE).project(points), PIXELS)


def test_projection_matrices_are_opengls():
    assert_allclose(CAMERAS["clipped"].projection_matrix, vd.perspective(0.8, 4 / 3, 0.5, 20), atol=1e-12)
    assert_allclose(
        vd.Camera.orthographic(EYE, 3, SIZE, 1, 5).matrix, vd.orthographic(3, 4 / 3, 1, 5), atol=1e-12
    )
    assert_allclose(CAMERAS["infinite"].matrix, 3 * vd.perspective(1, 2, 0.1), atol=1e-12)


@pytest.mark.parametrize("name", ["clipped", "infinite", "oblique", "tilted"])
def test_clip_planes_keep_what_opengl_keeps(name):
    camera = CAMERAS[name]
    points = np.c_[np.random.default_rng(0).uniform(-30, 30, (2000, 3)), np.ones(2000)]
    _, _, z, w = camera.projection_matrix @ points.T
    assert_array_equal((np.array(camera.clip_planes) @ points.T >= 0).all(axis=0), np.abs(z) <= w)


def test_automatic_planes():
    assert (
        CAMERAS["perspective"].clip_planes
        == vd.Camera.perspective(EYE, 1, SIZE, far=math.inf).clip_planes
        == ()
    )
    assert CAMERAS["orthographic"].clip_planes == ((0, 0, -1, 0),)
    assert (CAMERAS["infinite"].near, CAMERAS["infinite"].far) == (pytest.approx(0.1), None)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("z_sign", [1, -1])
def test_near_and_far_are_read_from_a_matrix_at_any_scale(scale, z_sign):
    for matrix in vd.perspective(1, 1, scale, 9 * scale), vd.orthographic(scale, 1, scale, 9 * scale):
        camera = vd.Camera.from_projection(EYE, np.diag([1, 1, z_sign, 1]) @ matrix, SIZE)
        assert_allclose((camera.near, camera.far), (scale, 9 * scale))


@every_camera
def test_resizing_and_cropping_move_pixels_as_in_an_image(camera):
    points = camera.unproject(PIXELS, DEPTHS)
    assert_allclose(camera.resized((128, 96)).project(points), 2 * PIXELS + 0.5)
    crop = camera.cropped((10, -5, 30, 40))
    assert crop.size == (20, 45) and crop.clip_planes == camera.clip_planes
    assert_allclose(crop.project(points), PIXELS - (10, -5))
    assert_allclose(crop.resized((40, 90)).project(points), 2 * (PIXELS - (10, -5)) + 0.5)


def test_another_aspect_widens_a_field_of_view_but_stretches_a_calibration():
    assert_allclose(CAMERAS["clipped"].resized((200, 48)).K.diagonal(), CAMERAS["clipped"].K.diagonal())
    assert_allclose(CAMERAS["opencv"].resized((128, 48)).K.diagonal(), (200, 80, 1))


@every_camera
def test_cameras_are_immutable_and_picklable(camera):
    twin = pickle.loads(pickle.dumps(camera))
    assert {(twin.pixel_from_view, twin.clip_planes)} == {(camera.pixel_from_view, camera.clip_planes)}
    assert camera.pose.flags.c_contiguous and not (camera.pose.flags.writeable or twin.pose.flags.writeable)
    assert_allclose(camera.with_pose(EYE).view_matrix, EYE)
    with pytest.raises(AttributeError, match="immutable"):
        camera.size = 1, 1


def test_scale_is_removed_from_a_pose():
    assert_allclose(vd.Camera.perspective(POSE @ vd.scaling((0.01, 2, 3)), 1, SIZE).pose, POSE, atol=1e-12)


def test_points_behind_have_no_pixel():
    assert np.isnan(vd.Camera.perspective(EYE, 1, SIZE).project([(0, 0, 1), (1, 0, 0)])).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vd.Camera.perspective(EYE, 45, SIZE), "radians"),
        (lambda: vd.Camera.perspective(EYE, 0, SIZE), "yfov must be greater than 0"),
        (lambda: vd.Camera.perspective(EYE, 1, (0, 4)), "size must be"),
        (lambda: vd.Camera.perspective(EYE, 1, SIZE, near=0), "near must be greater than 0"),
        (lambda: vd.Camera.perspective(EYE, 1, SIZE, 2, 1), "far must be greater than near"),
        (lambda: vd.Camera.perspective(EYE * np.nan, 1, SIZE), "pose must be finite"),
        (lambda: vd.Camera.perspective(vd.scaling((1, 0, 1)), 1, SIZE), "pose is singular"),
        (lambda: vd.Camera.perspective(vd.scaling((1, 1, -1)), 1, SIZE), "mirror"),
        (lambda: vd.Camera.perspective(POSE.T, 1, SIZE), "transposed"),
        (lambda: vd.Camera.orthographic(EYE, -1, SIZE), "height must be"),
        (lambda: vd.Camera.from_opencv(K.T, R, T, SIZE), "K must .* transposed"),
        (lambda: vd.Camera.from_opencv(np.diag([0, 1, 1]), R, T, SIZE), "K is singular"),
        (lambda: vd.Camera.from_opencv(K, 2 * R, T, SIZE), "R must be a rotation"),
        (lambda: vd.Camera.from_opencv(K, -R, T, SIZE), "mirror"),
        (lambda: vd.Camera.from_opencv(K, T, T, SIZE), "rotation vector"),
        (lambda: vd.Camera.from_opencv(K, R, T, SIZE, [0.1, 0, 0]), "4, 5, 8, 12 or 14 coefficients"),
        (lambda: vd.Camera.from_projection(EYE, np.ones((4, 4)), SIZE), "matrix is singular"),
        (lambda: vd.Camera.from_projection(EYE, -vd.perspective(1, 1, 1), SIZE), "look down -Z"),
        (lambda: CAMERAS["orthographic"].to_opencv(), "no OpenCV form"),
        (lambda: CAMERAS["opencv"].cropped((5, 5, 5, 9)), "must not be empty"),
        (lambda: CAMERAS["opencv"].unproject(None, np.ones(SIZE)), "one value for each pixel"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
