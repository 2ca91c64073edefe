"""A click picks what hovering shows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import veduta as vd
from shapes import CAMERA_A, wall
from veduta.viewer.picking import drawn_at, picked_at


@pytest.mark.parametrize("mode", ["mask", "blend"])
def test_a_click_passes_through_what_alpha_hides(mode):
    scene, pixel = vd.Scene(), (30.2, 20.3)
    scene.add(wall(-1), material=vd.Material((1, 1, 1, 0), alpha_mode=mode))
    assert drawn_at(scene, CAMERA_A, pixel) is None
    nothing, miss = picked_at(scene, CAMERA_A, pixel), vd.pick(vd.Scene(), CAMERA_A, pixel)
    assert (nothing.node_id, nothing.face_id, nothing.distance) == (miss.node_id, miss.face_id, miss.distance)
    assert np.isnan(nothing.position).all()

    behind = scene.add(wall(-2))
    picked = picked_at(scene, CAMERA_A, pixel)
    assert picked.node_id == drawn_at(scene, CAMERA_A, pixel).node_id == behind.id
    assert_allclose([picked.position[2], *picked.normal], (-2, 0, 0, 1), atol=1e-5)
