"""Picking through cameras that are not linear."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from lenses import CAMERAS, SIZE, K, R, T
from shapes import CUBE

ROOM = vd.Scene()
ROOM.add(CUBE, material=vd.Material(double_sided=True), transform=np.diag([8, 9, 10, 1]))


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_picks_follow_the_rays(camera):
    origins, directions = camera.rays()
    hits, expected = vd.pick(ROOM, camera), vd.raycast(ROOM, origins, directions)
    assert_array_equal(hits.face_id >= 0, ~np.isnan(directions[..., 0]))
    assert_allclose(hits.distance, expected.distance, rtol=1e-6)
    for x, y in (0, 0), (30, 20), (63, 11):
        assert vd.pick(ROOM, camera, (x, y)).distance == hits.distance[y, x]


@pytest.mark.parametrize(
    "make",
    [
        lambda **cuts: vd.Camera.from_opencv(K, R, T, SIZE, (-0.2, 0.05, 0, 0), **cuts),
        lambda **cuts: vd.Camera.from_opencv(K / [[3], [3], [1]], R, T, SIZE, model="fisheye", **cuts),
        lambda **cuts: vd.Camera.equirectangular(np.eye(4), SIZE, **cuts),
    ],
)
def test_near_and_far_are_depths(make):
    camera = make()
    hits = vd.pick(ROOM, camera)
    sees = hits.face_id >= 0
    depths = camera.depth_of(hits.position[sees])
    near, far = np.quantile(depths, (0.3, 0.7))
    is_kept = vd.pick(ROOM, make(near=near, far=far)).face_id[sees] >= 0
    is_clear = np.minimum(abs(depths - near), abs(depths - far)) > 1e-4
    assert_array_equal(is_kept[is_clear], ((depths > near) & (depths < far))[is_clear])
