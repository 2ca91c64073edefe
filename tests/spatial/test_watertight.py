"""No ray slips between faces, and none counts a shared edge or corner twice."""

import functools
import itertools

import numpy as np
import pytest

import veduta as vd
from shapes import CUBE, grid, icosphere, scene_of

RAYS = 2_500_000  # for each of four solids
SKEW = vd.translation((1e5, -2e4, 3e3)) @ vd.rotation((1, 2, 3), 0.7) @ vd.scaling((-3, 0.2, 1))
SOLIDS = {
    "float32": (np.float32, None),
    "float64": (np.float64, None),
    "float32, transformed": (np.float32, vd.rotation((3, 1, 2), 2.0)),
    "float64, skewed and far": (np.float64, SKEW),
}


@functools.lru_cache(1)
def trapped_rays(name):
    """A bumpy closed ball, and rays from well inside it: a third at vertices, the rest at edges."""
    (dtype, transform), ball, rng = SOLIDS[name], icosphere(3), np.random.default_rng(0)
    mesh = vd.Mesh(dtype(ball.vertices * rng.uniform(0.9, 1.1, (len(ball.vertices), 1))), ball.faces)
    ends = mesh.vertices[mesh.faces.ravel()], mesh.vertices[np.roll(mesh.faces, 1, 1).ravel()]
    along = rng.uniform(-0.25, 1.25, (RAYS // len(ends[0]) + 1, len(ends[0]), 1)).clip(0, 1)
    targets = (ends[0] * (1 - along) + ends[1] * along).reshape(-1, 3)[:RAYS]
    origins = rng.uniform(-0.45, 0.45, (RAYS, 3))
    # Half the rays share an origin and come in order, as a camera's would.
    origins[RAYS // 2 :] = origins[0]
    targets[RAYS // 2 :] = np.repeat(targets[: RAYS // 100], 50, 0) + 1e-7 * origins[: RAYS // 2]
    if transform is not None:
        origins, targets = (each @ transform[:3, :3].T + transform[:3, 3] for each in (origins, targets))
    scene = scene_of(mesh, transform=transform)
    if name.endswith("far"):
        scene.add(CUBE, transform=vd.scaling(1e-9))  # too small to hit, but it brings in the top level
    return scene, dtype(origins), dtype(targets - origins)


@pytest.mark.parametrize("index", ["bvh", "octree", "bsp"])
@pytest.mark.parametrize("name", SOLIDS, scope="module")
def test_no_ray_escapes_a_closed_mesh(name, index):
    scene, origins, directions = trapped_rays(name)
    assert np.count_nonzero(~vd.raycast(scene, origins, directions, index=index).hit) == 0
    assert vd.occluded(scene, origins[::11], directions[::11], index=index).all()
    crossings = np.bincount(vd.raycast_all(scene, origins[::11], directions[::11], index=index).ray_id)
    assert len(crossings) == len(origins[::11])
    for ray in 11 * np.flatnonzero(crossings % 2 == 0):
        assert touches_a_silhouette(scene, origins[ray], directions[ray])


def touches_a_silhouette(scene, origin, direction):
    """Whether a hit lies on an edge or corner whose faces look both ways. It crosses nothing."""
    node, hits = scene.nodes[0], vd.raycast_all(scene, origin, direction)
    mesh = node.geometry.transformed(node.transform)
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    is_front = np.cross(b - a, c - a) @ direction < 0
    for corners, weights in zip(node.geometry.faces[hits.face_id], hits.barycentric, strict=True):
        under = corners[weights > 1e-6]
        if len(set(is_front[np.isin(mesh.faces, under).sum(axis=1) == len(under)])) == 2:
            return True
    return False


def test_the_edges_and_corners_of_a_cube_count_once(index):
    directions = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)])
    every = vd.raycast_all(CUBE, (0, 0, 0), directions, index=index)
    assert list(every.ray_id) == list(range(26))
    for hits in every, vd.raycast(CUBE, (0, 0, 0), directions, index=index):
        np.testing.assert_allclose(hits.distance, np.linalg.norm(directions, axis=1), 1e-6)
        np.testing.assert_allclose(hits.position, directions, atol=1e-6)
    through = vd.raycast_all(CUBE, -3 * directions, directions, index=index)
    np.testing.assert_allclose(
        through.position.reshape(26, 2, 3), directions[:, None] * [[-1], [1]], atol=1e-6
    )
    away = vd.raycast(CUBE, (0, 0, 5), (0, 0, 1), index=index)
    assert (away.distance, away.node_id, away.face_id) == (np.inf, -1, -1)


@pytest.mark.parametrize("direction", [(0, 0, -1), (0, 0, 1), (1, 0, 1), (-1, 1, 1), (2, 0.5, -1)])
def test_every_point_of_a_sheet_counts_once_up_to_its_border(direction, index):
    def lattice(step):
        return np.stack(np.meshgrid(*[np.arange(0, 16.1, step)] * 2, [0]), -1)[:, :, 0]

    targets = lattice(0.5)
    hits = vd.raycast_all(grid(lattice(1)), targets - direction, direction, index=index)
    assert np.array_equal(hits.ray_id, np.arange(33 * 33))
    np.testing.assert_allclose(hits.position, targets.reshape(-1, 3), atol=1e-5)
