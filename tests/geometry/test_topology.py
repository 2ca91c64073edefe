"""Welding, edge rings and patches, against dictionaries and known shapes."""

import collections

import numpy as np
import pytest

from shapes import icosphere
from veduta.geometry.topology import (
    NONE,
    edge_rings,
    find_patches,
    first_coincident,
    has_three_vertices,
    manifold_partners,
)


def patches_of(faces):
    faces = np.array(faces, np.int32).reshape(-1, 3)
    is_kept = has_three_vertices(faces)
    return find_patches(faces, is_kept, manifold_partners(edge_rings(faces, is_kept)))


def welded_sphere():
    sphere = icosphere(2)
    return first_coincident(sphere.vertices)[sphere.faces]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [0, 1, 3000])
def test_each_vertex_names_the_first_in_its_place(dtype, count):
    rng = np.random.default_rng(0)
    vertices = (rng.integers(0, 7, (count, 3)) * rng.choice((-1.0, 1.0), (count, 3))).astype(dtype)  # with -0
    before, firsts = vertices.tobytes(), {}
    expected = [firsts.setdefault(tuple(vertex), i) for i, vertex in enumerate(vertices.tolist())]
    assert first_coincident(vertices).tolist() == expected
    assert vertices.tobytes() == before


@pytest.mark.parametrize("vertices", [4, 12, 60])
def test_a_ring_holds_all_the_half_edges_between_two_vertices(vertices):
    rng = np.random.default_rng(vertices)
    faces = rng.integers(0, vertices, (200, 3), np.int32)
    is_kept = has_three_vertices(faces) & (rng.random(200) < 0.9)
    groups = collections.defaultdict(list)
    for edge in np.flatnonzero(is_kept.repeat(3)):
        groups[frozenset((faces.flat[edge], faces[edge // 3, (edge + 1) % 3]))].append(edge)
    rings = edge_rings(faces, is_kept)
    partners = manifold_partners(rings)
    assert ((rings == NONE) == ~is_kept.repeat(3)).all()
    for group in groups.values():
        visited = [group[0]]
        for _ in group:
            visited.append(rings[visited[-1]])
        assert sorted(visited[1:]) == group
        assert partners[group].tolist() == (group[::-1] if len(group) == 2 else [NONE] * len(group))


def test_a_patch_knows_which_faces_were_flipped():
    faces = welded_sphere()
    flipped = np.random.default_rng(0).random(len(faces)) < 0.5
    patches = patches_of(np.where(flipped[:, None], faces[:, ::-1], faces))
    assert patches.total == 1
    assert (patches.is_reversed == flipped ^ flipped[0]).all()


def test_patches_stop_at_lone_vertices_and_crowded_edges():
    book = [(0, 1, 2), (1, 0, 3), (0, 1, 4)]
    patches = patches_of([*book, (2, 1, 5), (5, 6, 7), (7, 7, 6)])
    assert (patches.of_face.tolist(), patches.total) == ([0, 1, 2, 0, 3, NONE], 4)


def test_a_moebius_strip_is_one_patch():
    assert patches_of([(i, (i + 1) % 5, (i + 2) % 5) for i in range(5)]).total == 1


def test_no_faces_make_no_patches():
    assert patches_of([]).total == 0
