"""Splitting vast triangles towards a scene's detail."""

import numpy as np
from numpy.testing import assert_allclose

from veduta.transport.grading import graded


def test_slivers_through_the_heart_do_not_multiply_without_end():
    ends, widths = np.random.default_rng(0).normal(size=(2, 500, 3))
    shards = graded(np.stack([ends, -ends, widths * 1e-4 - ends], axis=1).astype(np.float32), 1e-5)
    assert len(shards.faces) < 20_000
    assert_allclose(np.bincount(shards.faces, np.linalg.det(shards.weights)), 1)  # they tile each face


def test_a_split_edge_is_split_on_both_sides():
    a, b, c, d = np.float32([(-1, 0, -1), (1, 0, -1), (1, 0, 1), (-1, 0, 1)]) * 1024
    corners = np.array([(a, b, c), (a, c, d), (b, b + c, c)])
    shards = graded(corners, 0.01)
    points = shards.weights @ corners[shards.faces]
    middles = (points + np.roll(points, 1, axis=1)).reshape(-1, 3) / 2
    middles, counts = np.unique(middles, axis=0, return_counts=True)
    assert len(points) > 20
    assert (np.abs(middles[counts == 1]).max(axis=1) >= 1024).all()
    assert not ((middles[counts == 1, 0] == 1024) & (np.abs(middles[counts == 1, 2]) < 1024)).any()
