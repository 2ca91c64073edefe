"""Camera files: what is written agrees with the pictures, and other people's files are read rightly."""

import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import veduta as vd
from veduta import modeling
from veduta.batch.rendering.cameras import files_left_out, read_cameras, write_cameras
from veduta.batch.rendering.fields import View

POSE = vd.look_at(eye=(1, 2, 5), target=(0, 0, 0))
K = [[70, 0, 33], [0, 75, 22.25], [0, 0, 1]]
POINTS = np.random.default_rng(0).uniform(-1, 1, (50, 3))


def calibrated(distortion=None, K=K, **options):
    return vd.Camera.from_opencv(K, np.eye(3), (0, 0, 0), (64, 48), distortion, **options).with_pose(POSE)


PLAIN = vd.Camera.perspective(POSE, 0.7, (64, 48))
LENSES = {
    "plain": PLAIN,
    "off centre": calibrated(),
    "distorted": calibrated((-0.2, 0.05, 0.01, -0.005, 0.01)),
    "fisheye": calibrated((0.1, 0.02, 0.003, 0.001), model="fisheye"),
}


def written(folder, cameras, scene=None):
    views = [View(camera, {"color": f"{number:03}.png"}) for number, camera in enumerate(cameras)]
    write_cameras(folder, views, scene or vd.Scene(), None)


def read(tmp_path, size=None, **fields):
    path = tmp_path / "theirs.json"
    path.write_text(json.dumps({"frames": [{"transform_matrix": POSE.tolist()}]} | fields))
    return read_cameras(path, size)


@pytest.mark.parametrize("name", ["transforms.json", "cameras.json"])
@pytest.mark.parametrize("lenses", [*([name] * 2 for name in LENSES), list(LENSES)], ids=str)
def test_a_round_trip_sees_the_same(tmp_path, name, lenses):
    written(tmp_path, [LENSES[lens] for lens in lenses])
    for lens, camera in zip(lenses, read_cameras(tmp_path / name), strict=True):
        assert camera.size == (64, 48)
        assert_allclose(camera.project(POINTS), LENSES[lens].project(POINTS), atol=1e-9)


def test_opencv_itself_agrees_on_distortion(tmp_path):
    cv2 = pytest.importorskip("cv2")
    written(tmp_path, [LENSES["distorted"]])
    (entry,) = json.loads((tmp_path / "cameras.json").read_text())["cameras"]
    R, t, K, distortion = (np.array(entry[key]) for key in ("R", "t", "K", "distortion"))
    pixels = cv2.projectPoints(POINTS, cv2.Rodrigues(R)[0], t, K, distortion)[0][:, 0]
    assert_allclose(pixels, LENSES["distorted"].project(POINTS), atol=1e-6)


def test_lenses_that_differ_are_given_only_in_the_frames(tmp_path):
    written(tmp_path, [PLAIN, LENSES["distorted"]])
    document = json.loads((tmp_path / "transforms.json").read_text())
    assert not {"fl_x", "w", "k1"} & set(document)
    assert all({"fl_x", "fl_y", "cx", "cy", "w", "h"} <= set(frame) for frame in document["frames"])


def test_a_format_that_cannot_hold_a_lens_is_left_out(tmp_path):
    skewed, panorama = calibrated(K=np.add(K, np.diag([3, 0], 1))), vd.Camera.equirectangular(POSE, (64, 32))
    assert files_left_out([PLAIN, skewed]) == files_left_out([calibrated([0.01] * 8)]) == ["transforms.json"]
    assert len(files_left_out([vd.Camera.orthographic(POSE, 2, (8, 8))])) == 2
    written(tmp_path, [panorama])
    assert [path.name for path in tmp_path.iterdir()] == ["transforms.json"]
    assert_allclose(read_cameras(tmp_path / "transforms.json")[0].project(POINTS), panorama.project(POINTS))


def test_the_model_lands_in_instant_ngps_cube(tmp_path):
    scene = vd.Scene()
    scene.add(modeling.box(40), transform=vd.translation((500, -20, 3)))
    written(tmp_path, [PLAIN], scene)
    document = json.loads((tmp_path / "transforms.json").read_text())
    low, high = scene.bounds * document["scale"] + document["offset"]
    assert_allclose(low + high, 1, atol=1e-5)
    assert_allclose(math.dist(low, high), 1, atol=1e-4)


def test_the_original_loaders_splits_share_no_view(tmp_path):
    written(tmp_path, [PLAIN] * 16)
    names = {}
    for split in ("train", "val", "test"):
        document = json.loads((tmp_path / "blender" / f"transforms_{split}.json").read_text())
        assert 32 / math.tan(document["camera_angle_x"] / 2) == pytest.approx(PLAIN.K[0, 0])
        names[split] = [frame["file_path"] + ".png" for frame in document["frames"]]
    assert [len(each) for each in names.values()] == [12, 2, 2]
    assert sorted(name for each in names.values() for name in each) == [f"../{n:03}.png" for n in range(16)]


def test_a_file_of_angles_takes_any_size(tmp_path):
    (camera,) = read(tmp_path, (80, 40), camera_angle_x=math.pi / 2)
    assert_allclose(camera.K, [[40, 0, 39.5], [0, 40, 19.5], [0, 0, 1]])
    assert_allclose(camera.pose, POSE)
    frames = [{"transform_matrix": POSE.tolist(), "camera_angle_x": math.pi / 2}]
    assert read(tmp_path, frames=frames, w=80, h=40, fl_x=7)[0].K[0, 0] == pytest.approx(40)
    assert read(tmp_path, x_fov=90)[0].K[0, 0] == pytest.approx(256)


def test_distortion_under_another_name_is_not_passed_over(tmp_path):
    entry = {"K": K, "R": np.eye(3).tolist(), "t": [0, 0, 5], "width": 64, "height": 48}
    (tmp_path / "c.json").write_text(json.dumps({"distCoeffs": [0.1, 0, 0, 0], "cameras": [entry]}))
    with pytest.raises(vd.FileError, match="distCoeffs"):
        read_cameras(tmp_path / "c.json")


def test_a_file_from_colmap(tmp_path):
    lens = {"w": 64.0, "h": 48.0, "fl_x": 70, "fl_y": 75, "cx": 33.5, "cy": 22.75, "camera_angle_x": 1}
    lens |= {"k1": -0.2, "k2": 0.05, "k3": 0.01, "k4": 0, "p1": 0.01, "p2": -0.005, "is_fisheye": False}
    frames = [{"transform_matrix": POSE[:3].tolist()}, {"transform_matrix": POSE.tolist(), "fl_x": 140}]
    first, second = read(tmp_path, frames=frames, **lens)
    assert_allclose(first.project(POINTS), LENSES["distorted"].project(POINTS))
    assert second.K[0, 0] == 140
    assert_allclose(read(tmp_path, (32, 24), **lens)[0].project(POINTS), (first.project(POINTS) - 0.5) / 2)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, r"frames\[0\]: it has no focal length"),
        ({"frames": []}, "it has no cameras"),
        ({"frames": [3]}, r"frames\[0\]"),
        ({"frames": [{}], "camera_angle_x": 1}, "no transform_matrix"),
        ({"frames": [{"transform_matrix": POSE.T.tolist()}], "camera_angle_x": 1}, "transform_matrix"),
        ({"fl_x": 500}, "it has no w"),
        ({"camera_angle_x": 40}, "in radians"),
        ({"camera_angle_x": math.nan}, "camera_angle_x"),
        ({"camera_angle_x": 1, "k4": 0.1}, "OPENCV has no k4"),
        ({"camera_angle_x": 1, "camera_model": "FISHEYE624"}, "camera_model"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, fields, words):
    with pytest.raises(vd.FileError, match=f"theirs.json: .*{words}"):
        read(tmp_path, **fields)


@pytest.mark.parametrize(
    "data", [b"", b"[]", b"\xff\xfe{", b"[" * 100_000, b'{"cameras": [{"K": 1}]}'], ids=len
)
def test_what_is_no_camera_file_is_refused(tmp_path, data):
    (tmp_path / "bad.json").write_bytes(data)
    with pytest.raises(vd.FileError):
        read_cameras(tmp_path / "bad.json")
