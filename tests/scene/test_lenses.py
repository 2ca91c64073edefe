"""Distorted, fisheye and equirectangular cameras, against OpenCV and closed forms."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from lenses import CAMERAS, COEFFICIENTS, SIZE, K, R, T, at_origin, pixel_grid
from veduta import modeling
from veduta.scene.optics_arrays import direction_table

every_camera = pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)


@pytest.fixture
def cv2():
    return pytest.importorskip("cv2")


def points_ahead(count=2000, spread=0.7):
    """World points within the view of a camera at R and T."""
    rng = np.random.default_rng(0)
    tangents = np.column_stack([rng.uniform(-spread, spread, (count, 2)), np.ones(count)])
    return (tangents * rng.uniform(0.1, 50, (count, 1)) - T) @ R


def from_axis(angles):
    """Unit vectors at angles to the right of OpenCV's optical axis."""
    return np.column_stack([np.sin(angles), np.zeros(len(angles)), np.cos(angles)])


def test_c4_projection():
    intrinsics = [[500, 0, 320], [0, 500, 240], [0, 0, 1]]
    camera = vd.Camera.from_opencv(intrinsics, np.eye(3), (0, 0, 0), (640, 480), (-0.2, 0.05, 0.01, -0.005))
    assert_allclose(camera.project((0.8, 0.6, 2)), (510.400, 384.519), atol=0.001)
    assert camera.depth_of((0.8, 0.6, 2)) == 2


@pytest.mark.parametrize("count", [4, 5, 8, 12, 14])
def test_pinhole_agrees_with_opencv(cv2, count):
    points, distortion = points_ahead(), COEFFICIENTS[:count]
    expected = cv2.projectPoints(points, cv2.Rodrigues(R)[0], T, K, distortion)[0][:, 0]
    camera = vd.Camera.from_opencv(K, R, T, SIZE, distortion)
    assert_allclose(camera.project(points), expected, rtol=0, atol=1e-9)
    assert_allclose(camera.unproject(expected, (points @ R.T + T)[:, 2]), points, rtol=0, atol=1e-9)


@pytest.mark.parametrize("skew", [0, 3])
def test_fisheye_agrees_with_opencv(cv2, skew):
    points, distortion = points_ahead(spread=8), np.array([0.08, -0.02, 0.004, -0.0003])
    rotation, alpha = cv2.Rodrigues(R)[0], skew / K[0, 0]
    expected = cv2.fisheye.projectPoints(points[None], rotation, T, K, distortion, alpha=alpha)[0][0]
    skewed = K + skew * np.outer([1, 0, 0], [0, 1, 0])
    camera = vd.Camera.from_opencv(skewed, R, T, SIZE, distortion, model="fisheye")
    assert_allclose(camera.project(points), expected, rtol=0, atol=1e-9)
    assert_allclose(camera.depth_of(points), np.linalg.norm(points @ R.T + T, axis=1))


def test_skew_comes_after_distortion():
    points, skewed = points_ahead(), K + 9 * np.outer([1, 0, 0], [0, 1, 0])
    plane = vd.Camera.from_opencv(np.eye(3), R, T, SIZE, COEFFICIENTS).project(points)
    pixels = vd.Camera.from_opencv(skewed, R, T, SIZE, COEFFICIENTS).project(points)
    assert_allclose(pixels, plane @ skewed[:2, :2].T + skewed[:2, 2], atol=1e-11)


def test_fisheye_sees_behind_itself():
    camera, angles = at_origin(None, model="fisheye"), np.linspace(0, 3.14, 500)
    pixels = np.column_stack([K[0, 2] + K[0, 0] * angles, np.full(500, K[1, 2])])
    assert_allclose(camera.project(from_axis(angles)), pixels, rtol=0, atol=1e-12)
    assert_allclose(camera.rays(pixels)[1], from_axis(angles), rtol=0, atol=1e-14)
    assert np.isnan(camera.project([(0, 0, -1), (0, 0, 0)])).all()
    assert np.isnan(camera.rays((K[0, 2] + K[0, 0] * 3.15, K[1, 2]))[1]).all()


def test_equirectangular_angles():
    camera = vd.Camera.equirectangular(np.eye(4), (36, 18))
    longitude, latitude = np.radians(np.meshgrid(np.arange(-175, 180, 10), np.arange(85, -90, -10)))
    level = np.cos(latitude)
    expected = np.stack([level * np.sin(longitude), np.sin(latitude), -level * np.cos(longitude)], axis=-1)
    assert_allclose(camera.rays()[1], expected, rtol=0, atol=1e-14)
    assert_allclose(camera.project(7 * expected), pixel_grid(camera), rtol=0, atol=1e-12)
    assert_allclose(camera.rays([(-0.5, 8.5), (35.5, 17.5)])[1], [(0, 0, 1), (0, -1, 0)], atol=1e-14)
    assert np.isnan(camera.rays([(-0.6, 5), (5, 17.6)])[1]).all()
    assert np.isnan(camera.project((0, 0, 0))).all()


@every_camera
def test_pixels_come_back(camera):
    pixels, points = pixel_grid(camera), camera.unproject(None, 3)
    sees = ~np.isnan(points[..., 0])
    assert sees.mean() > 0.4
    assert_allclose(camera.project(points[sees]), pixels[sees], rtol=0, atol=1e-9)
    assert_allclose(camera.depth_of(points[sees]), 3)
    origins, directions = camera.rays()
    assert_allclose(origins, np.broadcast_to(camera.pose[:3, 3], origins.shape))
    assert_allclose(directions, (points - origins) / np.linalg.norm(points - origins, axis=-1, keepdims=True))


@pytest.mark.parametrize("seed", range(40))
def test_whatever_projects_is_found_again(seed):
    """So no two directions share a pixel, and the inverse misses none, however wild the lens."""
    rng, is_fisheye = np.random.default_rng(seed), seed % 4 == 0
    scales = [0.1, 0.03, 0.01, 0.003] if is_fisheye else [0.5, 0.3, 0.02, 0.02, 0.1, 0.5, 0.3, 0.1]
    distortion = rng.normal(0, scales)[: 4 if seed % 4 == 1 else 8]
    camera = at_origin(distortion, model="fisheye" if is_fisheye else "pinhole")
    directions = rng.normal(size=(4000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    pixels = camera.project(directions)
    is_seen = abs(pixels).max(axis=1) < 1e4
    assert is_seen.sum() > 100
    assert_allclose(camera.rays(pixels[is_seen])[1], directions[is_seen], rtol=0, atol=1e-8)


@pytest.mark.parametrize("model", ["pinhole", "fisheye"])
def test_nothing_is_seen_beyond_the_fold(model):
    # r (1 − r² / 3) rises until r = 1, where it is 2/3.
    camera, radii = at_origin((-1 / 3, 0, 0, 0), model=model), np.array([0.999, 1.001, 1.7, 3])
    pixels = camera.project(from_axis(radii if model == "fisheye" else np.arctan(radii)))
    assert np.isnan(pixels[:, 0]).tolist() == [False, True, True, True]
    rim = K[:2, 2] + np.outer([2 / 3 - 1e-9, 2 / 3 + 1e-9, 5], (K[0, 0], 0))
    assert np.isnan(camera.unproject(rim, 1)[:, 0]).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("distortion", "point"),
    [
        ((-0.5, 0.05, 0, 0), (2.75, 0, 1)),  # where the polynomial rises again
        ((0, 0, 0.01, 0), (0, -100 / 3, 1)),  # which a tangential term brings to the very centre
        ((0, 0, 0, 0, 0, -1, 0, 0), (4, 0, 1)),  # past a pole
        ((0.1, 0, 0, 0), (0.1, 0, -1)),
    ],
)
def test_points_do_not_fold_back_into_the_picture(cv2, distortion, point):
    zero = np.zeros(3)
    folded = cv2.projectPoints(np.array([point], float), zero, zero, K, np.array(distortion, float))[
        0
    ].ravel()
    assert ((folded > 0) & (folded < SIZE)).all()
    assert np.isnan(at_origin(distortion).project(point)).all()


@every_camera
def test_resized_cropped_and_moved(camera):
    pixels = pixel_grid(camera)
    directions = camera.rays()[1]
    assert_allclose(camera.resized((192, 96)).rays((pixels + 0.5) * (3, 2) - 0.5)[1], directions, atol=1e-9)
    assert_allclose(camera.cropped((5, 7, 40, 30)).rays()[1], directions[7:30, 5:40], atol=1e-9)
    assert_allclose(camera.with_pose(np.eye(4)).rays()[1] @ camera.pose[:3, :3].T, directions, atol=1e-12)


@every_camera
def test_pickled(camera):
    copy = pickle.loads(pickle.dumps(camera))
    assert {copy.optics} == {camera.optics} == {camera.with_pose(np.eye(4)).optics}
    assert_array_equal(copy.rays()[1], camera.rays()[1])
    assert copy.distortion is None or not copy.distortion.flags.writeable


@every_camera
def test_table_of_directions(camera):
    camera, offsets = camera.with_pose(np.eye(4)).resized((37, 21)), np.array([(0, 0), (0.25, -0.375)])
    expected = camera.unproject(pixel_grid(camera) + offsets[:, None, None], 1)
    table = direction_table(camera.optics, camera.size, offsets)
    assert_allclose(table, np.moveaxis(expected, -1, 1), rtol=1e-6, atol=1e-12)


@every_camera
def test_shapes_are_kept_and_rows_are_independent(camera):
    pixels = np.random.default_rng(1).uniform(0, 48, (3, 3000, 2))
    directions = camera.rays(pixels)[1]
    assert_allclose(camera.rays(pixels[2, 2999])[1], directions[2, 2999], rtol=0, atol=1e-15)
    assert camera.project(np.zeros((0, 3))).shape == (0, 2)
    assert camera.unproject(np.zeros((4, 0, 2)), 1).shape == (4, 0, 3)


@pytest.mark.parametrize("shape", [(5,), (1, 5), (5, 1), (5, 1, 1)])
def test_coefficients_in_any_shape(shape):
    camera = at_origin(COEFFICIENTS[:5].astype(np.float32).reshape(shape))
    assert_allclose(camera.distortion, COEFFICIENTS[:5], rtol=1e-6, strict=True)


def test_what_cameras_say_of_themselves():
    assert all(at_origin(none).is_linear for none in (None, [], np.zeros((1, 5))))
    assert vd.Camera.orthographic(np.eye(4), 1, SIZE).model == "orthographic"
    assert repr(at_origin(COEFFICIENTS)) == "<Camera: distorted pinhole, 64x48, at (0, 0, 0)>"
    fisheye = CAMERAS["fisheye"]
    again = vd.Camera.from_opencv(*fisheye.to_opencv(), SIZE, fisheye.distortion, model=fisheye.model)
    assert again.optics == fisheye.optics
    assert_allclose(again.pose, fisheye.pose, atol=1e-12)


@every_camera
def test_undistorted_agrees_near_the_axis(camera):
    plain, points = camera.undistorted(), camera.pose[:3] @ (1e-5, -1e-5, -1, 1)
    assert plain.is_linear
    assert_allclose(plain.project(points), camera.project(points), rtol=0, atol=1e-5)


@every_camera
def test_glb_keeps_the_pinhole_and_says_so(camera, tmp_path):
    scene = vd.Scene()
    scene.add(camera)
    with pytest.warns(vd.FileWarning, match="cannot keep.*saved as plain pinholes"):
        vd.save(scene, tmp_path / "camera.glb")
    (loaded,) = vd.load(tmp_path / "camera.glb").cameras
    assert_allclose(loaded.K, camera.undistorted().K)


@every_camera
def test_a_frustum_follows_the_edge_of_the_view(camera):
    points = modeling.frustum(camera, 2).points[64:128]
    assert_allclose(camera.depth_of(points), 2)
    pixels = camera.project(points)
    is_on_border = np.isclose(abs(pixels - (31.5, 23.5)), (32, 24)).any(axis=1)
    beyond = pixels + 1e-3 * (pixels - camera.undistorted().K[:2, 2])
    assert (is_on_border | np.isnan(camera.rays(beyond)[1][:, 0])).all()


def test_linear_cameras_load_no_lens_kernels():
    program = (
        "import sys, numpy as np, veduta as vd;"
        "camera = vd.Camera.from_opencv(np.eye(3), np.eye(3), (0, 0, 0), (4, 3), np.zeros(5));"
        "camera.project(camera.unproject(None, 1)); print('veduta.scene.optics' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: vd.Camera.from_opencv(K.T, R, T, SIZE), "transposed"),
        (lambda: vd.Camera.from_opencv([[50, 0, 0], [2, 50, 0], [30, 20, 1]], R, T, SIZE), "transposed"),
        (lambda: vd.Camera.from_opencv([[50, 0, 0], [2, 50, 0], [0, 0, 1]], R, T, SIZE), "transposed"),
        (lambda: vd.Camera.from_opencv(np.zeros((3, 3)), R, T, SIZE), "singular"),
        (lambda: vd.Camera.from_opencv(K * (1, 0, 1), R, T, SIZE), "singular"),
        (lambda: vd.Camera.from_opencv(K, K, T, SIZE), "R must be a rotation"),
        (lambda: at_origin(np.ones(6)), "4, 5, 8, 12 or 14 coefficients"),
        (lambda: at_origin(np.ones((2, 2))), r"got shape \(2, 2\)"),
        (lambda: at_origin(0.1), "4, 5, 8, 12 or 14 coefficients"),
        (lambda: at_origin(np.ones(5), model="fisheye"), "must be 4 coefficients"),
        (lambda: at_origin([math.nan, 0, 0, 0]), "distortion"),
        (lambda: at_origin([0] * 12 + [5, 0]), "tilt, in radians"),
        (lambda: at_origin(None, model="equidistant"), "'pinhole' or 'fisheye'"),
        (lambda: CAMERAS["fisheye"].projection_matrix, "fisheye camera has no projection matrix"),
        (lambda: CAMERAS["panorama"].K, "no OpenCV form"),
        (lambda: vd.Camera.equirectangular(np.eye(4), SIZE, 2, 1), "far"),
    ],
)
def test_errors(make, message):
    with pytest.raises(ValueError, match=message):
        make()
