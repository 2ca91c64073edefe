"""`pick` sees what the rasterizer draws."""

import numpy as np
import pytest

import veduta as vd
from render.test_depth import CAMERAS, MATRICES, ONE_SIDED, POSE, SIZE
from shapes import CAMERA_A, CUBE, crowd, draw, icosphere, scene_of, wall

SCENE = crowd(15, (None, ONE_SIDED, ONE_SIDED), (CUBE, icosphere(1)))
EVERY_CAMERA = CAMERAS | {name: vd.Camera.from_projection(POSE, MATRICES[name], SIZE) for name in MATRICES}


@pytest.mark.parametrize("name", EVERY_CAMERA)
def test_picking_agrees_with_the_picture_away_from_edges(name, index):
    camera = EVERY_CAMERA[name]
    frame, hits = draw(SCENE, camera), vd.pick(SCENE, camera, index=index)
    pixels = np.stack(np.meshgrid(*map(np.arange, camera.size)), -1)
    shifts = np.array([(0.02, 0), (-0.01, 0.018), (-0.01, -0.018)])[:, None, None]
    beside = vd.pick(SCENE, camera, pixels + shifts, index=index)
    sure = ((beside.node_id == hits.node_id) & (beside.face_id == hits.face_id)).all(0)
    assert sure.mean() > 0.9
    np.testing.assert_array_equal(hits.node_id[sure], frame.node_id[sure])
    np.testing.assert_array_equal(hits.face_id[sure], frame.face_id[sure])

    seen = sure & hits.hit
    assert seen.mean() > 0.03
    np.testing.assert_allclose(hits.position[seen], camera.unproject(None, frame.depth)[seen], atol=5e-3)
    origins, directions = camera.rays(pixels[seen])
    np.testing.assert_allclose(
        origins + hits.distance[seen, None] * directions, hits.position[seen], atol=1e-3
    )

    for x, y in pixels.reshape(-1, 2)[::97].tolist():
        one = vd.pick(SCENE, camera, (x, y), index=index)
        assert (one.distance, one.face_id) == (hits.distance[y, x], hits.face_id[y, x])


@pytest.mark.parametrize("mirror", [1, -1])
def test_only_picking_ignores_the_backs_of_single_sided_faces(mirror, index):
    scene = scene_of(wall(-5))
    scene.add(CUBE, material=ONE_SIDED, transform=vd.scaling((mirror, 1, 1)))
    assert vd.pick(scene, CAMERA_A, (31.5, 23.5), index=index).distance == pytest.approx(5)
    assert vd.raycast(scene, *CAMERA_A.rays((31.5, 23.5)), index=index).distance == pytest.approx(1)


def test_pixels_may_be_outside_the_picture_or_not_numbers(index):
    hits = vd.pick(wall(-2), CAMERA_A, [(-68.5, 23.5), (np.nan, 0), (0, np.inf)], index=index)
    np.testing.assert_allclose(hits.position[0], (-4, 0, -2), atol=1e-5)
    assert list(hits.hit) == [True, False, False]
