"""A scene gives the same bits whatever was done to it before, and however many threads ask."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import veduta as vd
from shapes import CUBE, crowd, icosphere
from veduta.spatial import joining
from veduta.spatial.index import index_of

BALL = icosphere(2)
BOWL = vd.Mesh(BALL.vertices, BALL.faces[BALL.vertices[BALL.faces, 2].max(axis=1) < 0.3])
CAMERA = vd.Camera.orthographic(vd.translation((0, 0, 30)), 16, (32, 32))
# Whole and half coordinates put rays on edges, and points equally far from many faces.
_rng = np.random.default_rng(0)
POINTS = np.concatenate([_rng.integers(-16, 17, (1500, 3)) / 2, _rng.integers(-200, 200, (100, 3))])
DIRECTIONS = _rng.integers(-2, 3, POINTS.shape)


def answers(scene):
    hits = {
        "raycast": vd.raycast(scene, POINTS, DIRECTIONS),
        "raycast_all": vd.raycast_all(scene, POINTS, DIRECTIONS),
        "pick": vd.pick(scene, CAMERA),
        "closest_point": vd.closest_point(scene, POINTS),
    }
    fields = "distance", "node_id", "face_id", "barycentric"
    return {(query, field): getattr(hits[query], field) for query in hits for field in fields} | {
        "occluded": vd.occluded(scene, POINTS, DIRECTIONS, max_distance=1),
        "signed_distance": vd.signed_distance(scene, POINTS),
    }


def assert_same(found, expected):
    for key, values in expected.items():
        np.testing.assert_array_equal(found[key], values, str(key), strict=True)


def lattice(meshes):
    """Parts that touch or coincide. Over half share a matrix, so that they can be joined."""
    scene, rng = vd.Scene(), np.random.default_rng(1)
    for number in range(150):
        mesh, place = meshes[number % len(meshes)], 2 * rng.integers(-3, 4, 3)
        if number % 5 < 3:
            scene.add(vd.Mesh(mesh.vertices + place / 2, mesh.faces))
        else:
            scene.add(mesh, transform=vd.translation(place))
    return scene


def join(scene):
    built = index_of(scene)
    world = built.world_for(10**9)
    assert world is not built.world
    return world.joined


def fresh_nodes(scene):
    """The tree over a copy's instances."""
    return index_of(scene.copy()).world.top.nodes


@pytest.mark.parametrize("meshes", [[CUBE], [CUBE, BALL, BOWL]], ids=["closed", "open"])
def test_moves_joins_and_hidden_nodes_leave_no_trace(meshes):
    scene, rng, refits = lattice(meshes), np.random.default_rng(2), 0
    for step in range(8):
        for node in rng.choice(scene.nodes, 2):
            node.transform = vd.translation(rng.integers(-1, 2, 3)) @ node.transform
        if step % 3 == 2:
            scene.nodes[7].visible ^= True
        if step % 2:
            join(scene)
        assert_same(answers(scene), answers(scene.copy()))
        refits += not np.array_equal(
            index_of(scene).world.top.nodes["children"], fresh_nodes(scene)["children"]
        )
    assert refits


def test_the_sign_where_open_parts_half_surround_a_point_is_not_changed_by_earlier_moves():
    scene, rng = crowd(300, meshes=[BOWL]), np.random.default_rng(3)
    points = rng.uniform(-2.5, 2.5, (20_000, 3))
    for _ in range(2):
        vd.contains(scene, (0, 0, 0))
        for node in scene.nodes:
            node.transform = vd.translation(rng.normal(0, 0.03, 3)) @ node.transform
    assert np.array_equal(vd.contains(scene, points), vd.contains(scene.copy(), points))


@pytest.mark.parametrize("height", [3, 300], ids=["near", "far"])
def test_of_equally_near_faces_the_first_wins(height):
    scene = vd.Scene()
    first, *_ = (scene.add(vd.Mesh(CUBE.vertices, np.tile(CUBE.faces, (9, 1)))) for _ in range(40))
    hits = vd.closest_point(scene, BALL.vertices * height)
    assert (hits.node_id == first.id).all()
    assert (hits.face_id < len(CUBE.faces)).all()


@pytest.mark.parametrize(
    ("spread", "share", "has_floor"),
    [(3000, 1, False), (3000, 1, True), (30, 1, True), (30, 0.05, False), (1, 1, False)],
    ids=["gathered", "gathered on a floor", "shuffled on a floor", "a few shuffled", "scattered"],
)
def test_a_refitted_tree_stays_about_as_good_as_a_new_one(spread, share, has_floor):
    scene, rng = vd.Scene(), np.random.default_rng(4)
    nodes = [scene.add(CUBE, transform=vd.translation(at)) for at in rng.uniform(-spread, spread, (1000, 3))]
    if has_floor:
        scene.add(CUBE, transform=vd.translation((0, 0, -4000)) @ vd.scaling((1e4, 1e4, 1)))

    def boxes_around_the_nodes(tree_nodes):
        """How many inner boxes hold each node's centre, on average."""
        low, high = tree_nodes["bounds"].reshape(len(tree_nodes), 3, 2, -1).transpose(2, 0, 3, 1)
        is_inner, boxes = tree_nodes["children"] >= 0, index_of(scene).world.boxes
        centres = (boxes["low"] + boxes["high"])[:, None] / 2
        return ((low[is_inner] <= centres) & (centres <= high[is_inner])).all(axis=2).sum(axis=1).mean()

    for _ in range(4):
        index_of(scene)
        for node in rng.choice(nodes, int(share * len(nodes)), replace=False):
            node.transform = vd.translation(rng.uniform(-30, 30, 3))
        refitted = index_of(scene).world.top.nodes
        assert boxes_around_the_nodes(refitted) < 2 * boxes_around_the_nodes(fresh_nodes(scene))


def test_parts_stay_joined_until_they_themselves_come_apart():
    scene = lattice([CUBE])
    tree = join(scene)
    scene.nodes[3].transform = vd.translation((1, 2, 3))
    assert join(scene) is tree
    for node in scene.nodes:
        node.transform = vd.rotation((1, 2, 3), 1) @ node.transform
    assert join(scene) is tree
    assert_same(answers(scene), answers(scene.copy()))
    scene.nodes[0].transform = vd.translation((1, 2, 3))
    assert join(scene) is not tree


def test_threads_that_share_a_scene_join_it_once(monkeypatch):
    scene, joins, make = lattice([CUBE, BOWL]), [], joining._joined_tree
    expected = answers(scene.copy())
    monkeypatch.setattr(joining, "_joined_tree", lambda world: joins.append(world) or make(world))
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(answers, [scene] * 24):
            assert_same(found, expected)
    assert len(joins) == 1


@pytest.mark.parametrize("kind", ["repeated", "nested"])
def test_walks_have_room_for_trees_in_which_every_box_is_met(kind):
    """Boxes that all overlap fill the stacks, and sizes that grow by a factor make a tree deep."""
    count = 5000
    sizes = np.ones(count) if kind == "repeated" else 0.99 ** np.arange(count)
    corners = np.array([(-1, -1, 0), (2, -1, 0), (-1, 2, 0)]) * sizes[:, None, None]
    sheets, scene = vd.Mesh(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3)), vd.Scene()
    for _ in range(20):
        scene.add(sheets)
    origins = np.random.default_rng(5).normal(size=(100, 3))
    for _ in range(2):
        hits = vd.raycast(scene, origins, -origins)
        np.testing.assert_allclose(hits.distance, np.linalg.norm(origins, axis=1), 1e-4)
        assert not vd.occluded(scene, origins, -origins, max_distance=hits.distance / 2).any()
        assert len(vd.raycast_all(scene, (0, 0, 1), (0, 0, -1)).distance) == 20 * count
        assert vd.closest_point(scene, (0, 0, 1)).distance == 1
        join(scene)
