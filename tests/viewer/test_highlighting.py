import numpy as np

import veduta as vd
from veduta.viewer.highlighting import highlighted


def test_a_selected_cloud_is_tinted_and_what_lies_between_its_points_is_not():
    scene = vd.Scene()
    node = scene.add(vd.PointCloud(np.random.default_rng(0).random((50, 3))))
    frame = vd.render(scene, size=(96, 64), outputs=("color", "node_id"), background="#ffffff")
    marked = highlighted(frame.color, frame.node_id, scene, None, node.id)
    np.testing.assert_array_equal((marked != frame.color).any(axis=2), frame.node_id == node.id)
    assert (marked[..., 3] == 255).all()
