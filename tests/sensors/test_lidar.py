import math
import pickle

import numpy as np
import pytest

import veduta as vd
from shapes import CUBE, wall


def test_ranges_inside_a_cube_follow_the_closed_form():
    lidar = vd.Lidar(16, 90, elevation=(-1.2, 1.4))
    scan = lidar.scan(CUBE)
    assert scan.range.shape == (16, 90) and scan.range.dtype == np.float32
    assert np.allclose(scan.range, 1 / np.abs(lidar.directions).max(axis=-1), rtol=1e-5)
    assert np.allclose(scan.position, lidar.directions * scan.range[..., None], atol=1e-5)
    assert np.allclose(np.sum(scan.normal * scan.position, axis=-1), -1, atol=1e-5)


def test_a_range_image_reads_like_a_panorama():
    scene = vd.Scene()
    places = {"ahead": (0, 0, -9), "right": (9, 0, 0), "left": (-9, 0, 0), "above": (0, 6, -6)}
    ids = {name: scene.add(CUBE, transform=vd.translation(place)).id for name, place in places.items()}
    scan = vd.Lidar([math.pi / 4, 0], 360).scan(scene)
    assert scan.node_id[1, [90, 180, 270, 0]].tolist() == [ids["left"], ids["ahead"], ids["right"], -1]
    assert scan.node_id[0, 180] == ids["above"]
    assert scan.range[1, 0] == 0 and scan.face_id[1, 0] == -1 and np.isnan(scan.position[1, 0]).all()


def test_a_position_stands_upright_even_at_map_coordinates():
    place = np.array([5e5, 4e6, 100])
    scene = vd.Scene(up=(0, 0, 1))
    scene.add(wall(-2), transform=vd.translation(place))
    lidar = vd.Lidar(4, 32, elevation=(-1.0, -0.4))
    scan = lidar.scan(scene, place)
    assert np.allclose(scan.range, -2 / np.sin(lidar.elevations)[:, None], rtol=1e-5)
    assert np.abs(scan.points[:, 2] - 98).max() < 1e-5


def test_beams_pass_through_the_housing_and_end_at_their_range():
    scene = vd.Scene()
    scene.add(CUBE, transform=vd.scaling(0.1))
    far = scene.add(wall(-2))
    pose = vd.look_at((0, 0, 0), (0, 0, -1))
    scan = vd.Lidar([0], 180, min_range=0.5, max_range=4).scan(scene, pose)
    within = np.abs(scan.lidar.azimuths) < math.pi / 3
    assert np.array_equal(scan.node_id[0], np.where(within, far.id, -1))
    assert np.allclose(scan.range[0], np.where(within, 2 / np.cos(scan.lidar.azimuths), 0), rtol=1e-5)


def test_a_cloud_keeps_the_ids_and_survives_pickling():
    scan = pickle.loads(pickle.dumps(vd.Lidar(8, 64).scan(CUBE, (0, 0, 4))))
    cloud = scan.to_point_cloud()
    assert 0 < len(cloud.points) == np.count_nonzero(scan.range) < scan.range.size
    assert np.allclose(cloud.vertex_data["range"], np.linalg.norm(cloud.points - (0, 0, 4), axis=1))
    assert np.array_equal(cloud.vertex_data["face_id"], scan.face_id[scan.face_id >= 0])
    assert vd.Lidar(2, 4).scan(vd.Scene()).to_point_cloud().is_empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beams": 0}, "beams must be at least 1"),
        ({"beams": []}, "beams must have shape"),
        ({"beams": [-15, 15]}, "in radians"),
        ({"elevation": (0.2, 0.1)}, "least, greatest"),
        ({"azimuth": (0, 360)}, "in radians"),
        ({"min_range": 3, "max_range": 2}, "max_range must be at least 3"),
        ({"beams": 10**7, "columns": 10**7}, "of memory"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        vd.Lidar(**options)
