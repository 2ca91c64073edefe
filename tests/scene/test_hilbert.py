import numpy as np

import veduta as vd
from veduta.geometry.local import local_points, padded_faces
from veduta.scene.hilbert import sort_along_curve


def test_the_curve_steps_between_neighbours_and_keeps_ties_in_order():
    cells = np.random.default_rng(0).permutation(np.indices((16, 16, 16)).reshape(3, -1).T)
    faces = np.tile(np.arange(len(cells))[:, None], (2, 3))  # each cell twice
    mesh, order = vd.Mesh(cells, faces), np.empty(len(faces), np.int32)
    sort_along_curve(local_points(mesh), padded_faces(mesh), order)
    np.testing.assert_array_equal(np.sort(order), np.arange(len(faces)))
    np.testing.assert_array_equal(order[1::2], order[::2] + len(cells))
    assert (np.abs(np.diff(cells[order[::2]], axis=0)).sum(axis=1) == 1).all()
