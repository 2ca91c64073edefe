"""The queries' contract: what they accept, what they return, and that how they are asked changes nothing."""

import functools
import gc
import itertools
import multiprocessing
import pickle
import tracemalloc
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import veduta as vd
from shapes import CAMERA_A, CUBE, crowd, draw, grid, icosphere, scene_of, wall
from veduta.spatial.casting import workbenches
from veduta.spatial.index import index_of
from veduta.spatial.inputs import CHUNK

FIELDS = "distance", "node_id", "face_id", "barycentric", "position", "normal"
BALL = icosphere(3)
CROWD = crowd(30, meshes=(CUBE, BALL))
POSE = vd.look_at((1, 2, 4), (0, 0, 0))
STRAIGHT = vd.Camera.orthographic(vd.translation((0, 0, 3)), 3, (72, 48))
RAYS = {
    "perspective": vd.Camera.perspective(POSE, 0.9, (83, 61)).rays(),
    "parallel": STRAIGHT.rays(),
    "at vertices": np.array([np.full((20, 32, 3), 0.1), BALL.vertices[:640].reshape(20, 32, 3) - 0.1]),
    "scattered": np.random.default_rng(0).normal(size=(2, 40, 50, 3)),
}
DOWN = (0, 0, -1)


def assert_same(found, expected, rows=slice(None)):
    """Every field is equal to the last bit, once flattened. `rows` chooses among the expected."""
    for field in FIELDS:
        shape = (-1,) if field in FIELDS[:3] else (-1, 3)
        ours, theirs = (np.reshape(getattr(hits, field), shape) for hits in (found, expected))
        np.testing.assert_array_equal(ours, theirs[rows], field, strict=True)


@pytest.mark.parametrize("scene", [BALL, CROWD], ids=["mesh", "instances"])
@pytest.mark.parametrize("name", RAYS)
def test_the_arrangement_of_rays_changes_no_bit(scene, name, index):
    expected = vd.raycast(scene, *RAYS[name], index=index)
    origins, directions = np.reshape(RAYS[name], (2, -1, 3))
    shuffled = np.random.default_rng(0).permutation(len(origins))
    assert expected.hit.mean() > 0.1
    for rows in slice(None), shuffled, shuffled[:5], shuffled[:1], *shuffled[:25, None].tolist():
        rays = np.squeeze((origins[rows], directions[rows]), 1 if type(rows) is list else ())
        assert_same(vd.raycast(scene, *rays, index=index), expected, rows)
        assert np.array_equal(np.ravel(vd.occluded(scene, *rays, index=index)), expected.hit.ravel()[rows])
    assert_same(*(vd.raycast_all(scene, *rays, index=index) for rays in (RAYS[name], (origins, directions))))


@pytest.mark.parametrize("scene", [BALL, CROWD], ids=["mesh", "instances"])
def test_the_order_of_points_changes_no_bit(scene):
    points = np.stack(np.meshgrid(*[np.linspace(-2, 2, 13)] * 3), -1).reshape(-1, 3)
    expected, shuffled = vd.closest_point(scene, points), np.random.default_rng(0).permutation(len(points))
    for rows in shuffled, *shuffled[:20, None]:
        assert_same(vd.closest_point(scene, points[rows]), expected, rows)


def test_many_points_are_answered_as_they_are_a_few_at_a_time():
    """So many are sorted by place first, though some lie far outside the scene or nowhere."""
    points = np.random.default_rng(4).normal(0, 1.5, (3001, 3))
    points[:4, 0] = np.nan, np.inf, -1e25, 50
    for query in vd.contains, vd.signed_distance, lambda *given: vd.closest_point(*given).position:
        few_at_a_time = np.concatenate([query(CROWD, part) for part in np.array_split(points, 7)])
        np.testing.assert_array_equal(query(CROWD, points), few_at_a_time, strict=True)


@pytest.mark.parametrize("strangers", [0, 5])
def test_a_scene_that_has_met_many_rays_gives_the_same_bits(strangers):
    """By then the parts that share a matrix are in one tree."""
    scene, rng = crowd(strangers), np.random.default_rng(1)
    parts = [
        vd.Mesh(CUBE.vertices * size + rng.uniform(-size, size, 3), CUBE.faces) for size in (0.1, 0.4, 1.5)
    ]
    for number, mesh in enumerate([*parts, BALL, BALL, parts[1]]):  # the repeats make ties
        material = vd.Material(double_sided=number % 2 == 0)
        scene.add(mesh, material=material, transform=vd.rotation((1, 2, 3), 1) @ vd.scaling((1, -1.2, 0.7)))
    rays, inside = (
        RAYS["scattered"][:, :10],
        vd.Camera.perspective(vd.translation((0, 0, 0.5)), 0.3, (24, 16)),
    )
    sheaf = [each[25:33] for each in RAYS["perspective"]]

    def answers():
        hits = (
            vd.raycast(scene, *rays),
            vd.raycast_all(scene, *rays),
            vd.raycast(scene, *sheaf),
            vd.pick(scene, inside),
        )
        return hits, vd.occluded(scene, *rays, max_distance=1.0)

    before, built = answers(), index_of(scene)
    assert built.world_for(0) is built.world
    vd.occluded(scene, (0, 0, 0), rng.normal(size=(30_000, 3)))
    assert built.world_for(0) is not built.world
    after = answers()
    for found, expected in zip(after[0], before[0], strict=True):
        assert_same(found, expected)
    assert np.array_equal(after[1], before[1])


@pytest.mark.parametrize("step", [0.01, 3.0], ids=["refitted", "rebuilt"])
def test_moved_nodes_are_hit_as_in_a_new_scene(step):
    scene, rng = crowd(200), np.random.default_rng(2)
    for _ in range(3):
        for node in scene.nodes[::2]:
            node.transform = vd.translation(rng.normal(0, step, 3)) @ node.transform
        fresh = crowd(200)
        for node, moved in zip(fresh.nodes, scene.nodes, strict=True):
            node.transform = moved.transform
        assert_same(*(vd.raycast(each, *RAYS["scattered"]) for each in (scene, fresh)))


def test_small_meshes_built_together_are_hit_as_those_built_alone():
    """There are enough for several groves. A mesh with new vertices is built alone."""
    rng, together, alone = np.random.default_rng(3), vd.Scene(), vd.Scene()
    for number in range(90):
        source, offset = (wall(0, (-1, 1), (-1, 1)), CUBE, icosphere(1), BALL)[number % 4], number % 5 * 300
        unused = [(1e20, 0, 0)] * (number % 2)
        vertices = np.array([*(source.vertices / 4 + offset), *unused], "fd"[number % 3 == 0])
        mesh, transform = vd.Mesh(vertices, source.faces), vd.translation(rng.uniform(-2, 2, 3) - offset)
        together.add(mesh, transform=transform)
        alone.add(mesh.with_vertices(vertices), transform=transform)
    for query, arguments in (vd.raycast, RAYS["scattered"]), (vd.closest_point, RAYS["scattered"][:1]):
        found = query(together, *arguments)
        assert len(np.unique(found.node_id)) > 60
        assert_same(found, query(alone, *arguments))


def test_any_number_of_threads(index):
    rays, answers = np.concatenate([np.reshape(each, (2, -1, 3)) for each in RAYS.values()], 1), []
    try:
        for count in 1, 2, 7:
            vd.set_threads(count)
            scene = crowd(10, meshes=(CUBE, icosphere(5)))
            scene.add(scene.copy())  # so that every hit is a tie
            answers.append([query(scene, *rays, index=index) for query in (vd.raycast, vd.raycast_all)])
            answers[-1].append(vd.closest_point(scene, rays[1]))
    finally:
        vd.set_threads(None)
    for first, *others in zip(*answers, strict=True):
        for other in others:
            assert_same(other, first)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", ["thread", *multiprocessing.get_all_start_methods()])
def test_workers_agree_with_their_parent(kind):
    scene, steps = scene_of(CUBE), np.array(list(itertools.product((-1, 0, 1), repeat=3)))
    jobs = [
        functools.partial(query, scene, (0, 0, 0), directions)
        for query in (vd.raycast, vd.raycast_all)
        for directions in (steps, np.tile(steps, (40, 1)), *steps[:3])
    ]
    expected = [job() for job in jobs]
    with (
        ThreadPoolExecutor(4)
        if kind == "thread"
        else ProcessPoolExecutor(4, multiprocessing.get_context(kind)) as pool
    ):
        for future, hits in zip([pool.submit(job) for job in jobs * 20], expected * 20, strict=True):
            assert_same(future.result(120), hits)


@pytest.mark.parametrize("scene", [BALL, CROWD], ids=["mesh", "instances"])
@pytest.mark.parametrize("name", ["perspective", "scattered"])
def test_max_distance_includes_the_limit_and_nothing_beyond(scene, name, index):
    free, every = (query(scene, *RAYS[name], index=index) for query in (vd.raycast, vd.raycast_all))
    for limit in free.distance, np.nextafter(free.distance, 0), np.float32(3.7), np.float32(0):
        options, within = {"max_distance": limit, "index": index}, free.hit & (free.distance <= limit)
        hits = vd.raycast(scene, *RAYS[name], **options)
        np.testing.assert_array_equal(hits.distance, np.where(within, free.distance, np.inf))
        np.testing.assert_array_equal(vd.occluded(scene, *RAYS[name], **options), within)
        kept = every.distance <= np.broadcast_to(limit, within.shape).ravel()[every.ray_id]
        assert_same(vd.raycast_all(scene, *RAYS[name], **options), every, kept)


@pytest.mark.parametrize("scene", [BALL, CROWD], ids=["mesh", "instances"])
@pytest.mark.parametrize("byte", [0x7F, 0xFF])
def test_what_working_memory_held_before_changes_nothing(scene, byte):
    expected = vd.raycast(scene, *RAYS["scattered"])
    workbenches(vd.get_threads()).view(np.uint8)[:] = byte
    assert_same(vd.raycast(scene, *RAYS["scattered"], max_distance=expected.distance), expected)


@pytest.mark.parametrize("length", [1e-300, 1e-30, 7, 1e30, 1e300])
def test_distance_is_metric_for_any_length_of_direction(length, index):
    ray = (0.5, 0.25, 3), (0, 0, -length)
    assert vd.raycast(CUBE, *ray, index=index).distance == pytest.approx(2)
    assert list(vd.occluded(CUBE, *ray, max_distance=[1.9, 2.1], index=index)) == [False, True]


LAYOUTS = {
    **{
        name: functools.partial(np.asarray, dtype=name)
        for name in ("f2", "f4", ">f4", ">f8", "g", "i1", "i8")
    },
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "backwards": lambda a: a[::-1, ..., ::-1].copy()[::-1, ..., ::-1],
    "columns": lambda a: np.concatenate([a + 1, a, a - 1], -1, dtype="f4")[..., 3:6],
    "columns of a wide table": lambda a: np.tile(a, 40)[..., 30:33],
    "every other": lambda a: np.repeat(a, 2, -1)[..., ::2],
    "unaligned": lambda a: np.frombuffer(b"x" + a.tobytes(), offset=1).reshape(a.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(), (1,), (70,), (9, 20)], ids=str)
def test_any_dtype_and_strides(layout, shape):
    rays = np.random.default_rng(0).integers(-3, 4, (2, *shape, 3)) * 1.0
    rays[1] -= rays[0]
    if layout == "backwards" and not shape:
        origins, directions = (each[::-1].copy()[::-1] for each in rays)
    else:
        origins, directions = map(LAYOUTS[layout], rays)
    for query in vd.raycast, vd.raycast_all:
        assert_same(query(CROWD, origins, directions), query(CROWD, *rays))
    assert_same(vd.closest_point(CROWD, origins), vd.closest_point(CROWD, rays[0]))


@pytest.mark.parametrize(
    "shapes",
    [
        ((), (), ()),
        ((1,), (), ()),
        ((1, 1), (1,), ()),
        ((), (), (5,)),
        ((5,), (1,), (5,)),
        ((1,), (1, 1), (1, 1, 1)),
        ((9, 1), (33,), ()),
        ((2, 1, 1), (9, 17), (9, 1)),
        ((0,), (), ()),
        ((3, 0), (3, 1), ()),
        ((9, 0, 20), (20,), (1,)),
        ((CHUNK + 77,), (), (CHUNK + 77,)),
        ((CHUNK // 500 + 13, 1), (501,), (501,)),
    ],
    ids=str,
)
def test_arguments_broadcast(shapes):
    rng, sheet = np.random.default_rng(0), wall(0)
    origins, directions = rng.uniform(1, 2, (*shapes[0], 3)), rng.uniform(-2, -1, (*shapes[1], 3))
    limits = rng.choice((0.5, 9), shapes[2]) if shapes[2] else 9.0
    distance = origins[..., 2] / -directions[..., 2] * np.linalg.norm(directions, axis=-1)
    distance = np.where(distance < limits, distance, np.inf)
    hits, every, blocked = (
        query(sheet, origins, directions, max_distance=limits)
        for query in (vd.raycast, vd.raycast_all, vd.occluded)
    )
    np.testing.assert_allclose(hits.distance, np.float32(distance), 1e-5, strict=True)
    np.testing.assert_array_equal(blocked, distance < np.inf, strict=True)
    assert hits.position.shape == hits.normal.shape == hits.barycentric.shape == (*distance.shape, 3)
    assert np.array_equal(every.ray_id, np.flatnonzero(blocked))
    assert np.array_equal(every.distance, np.ravel(hits.distance)[every.ray_id])
    nearest = vd.closest_point(sheet, np.broadcast_to(origins, hits.position.shape)).distance
    np.testing.assert_allclose(
        nearest, np.broadcast_to(np.float32(origins[..., 2]), distance.shape), 1e-5, strict=True
    )


def test_arrays_that_numpy_has_broadcast():
    """They say that they can be written to, but lend only read-only buffers."""
    origins, directions = np.broadcast_arrays((0.0, 0, 3), np.tile(np.float64(DOWN), (5, 1)))
    for hits in vd.raycast(CUBE, origins, directions), vd.closest_point(CUBE, origins):
        assert list(hits.distance) == [2] * 5


def test_rays_and_points_that_are_not_numbers_miss_and_spoil_no_others(index):
    bad = [(np.nan, 0, -1), (0, np.inf, -1), (np.nan,) * 3, (0, 0, -np.inf)]
    for origins, directions in (
        ((0, 0, 0), [DOWN, (0, 0, 0), *bad] * 9),
        ([(0, 0, 0), bad[0], *bad] * 9, DOWN),
    ):
        hits = vd.raycast(CUBE, origins, directions, index=index)
        assert list(hits.distance) == [1, *[np.inf] * 5] * 9
        assert list(hits.face_id == -1) == list(~vd.occluded(CUBE, origins, directions, index=index))
        assert list(vd.raycast_all(CUBE, origins, directions, index=index).ray_id) == list(range(0, 54, 6))
    assert not any(vd.raycast(CUBE, (0, 0, 0), each, index=index).hit for each in [(0, 0, 0), *bad])
    assert list(vd.closest_point(CUBE, [(0, 0, 0), *bad]).distance) == [1, *[np.inf] * 4]


@pytest.mark.parametrize("kind", ["no nodes", "a light", "no faces", "two with no faces", "hidden"])
def test_an_empty_scene_is_missed(kind, index):
    bare = vd.Mesh(np.empty((0, 3)), np.empty((0, 3), int))
    items = {
        "a light": [vd.PointLight()],
        "no faces": [bare],
        "two with no faces": [bare] * 2,
        "hidden": [CUBE],
    }
    scene = scene_of(*items.get(kind, []))
    if kind == "hidden":
        scene.nodes[0].visible = False
    for rays in ((0, 0, 0), DOWN), RAYS["perspective"], RAYS["scattered"]:
        picked = vd.pick(scene, CAMERA_A, index=index)
        for hits in vd.raycast(scene, *rays, index=index), vd.closest_point(scene, rays[0]), picked:
            assert np.all((hits.distance == np.inf) & (hits.node_id == -1) & (hits.face_id == -1))
            assert np.isnan(hits.position).all()
        assert not vd.occluded(scene, *rays, index=index).any()
        assert vd.raycast_all(scene, *rays, index=index).position.shape == (0, 3)


@pytest.mark.parametrize("query", [vd.raycast, vd.raycast_all, vd.occluded])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"origins": np.ones((4, 3)), "directions": np.ones((5, 3))},
            r"origins.*\(4, 3\).*directions.*\(5, 3\)",
        ),
        (
            {"origins": np.ones((4, 3)), "max_distance": np.ones(5)},
            r"origins.*\(4, 3\).*max_distance.*\(5,\)",
        ),
        ({"origins": (0, 0)}, "origins"),
        ({"origins": (0, "1", 0)}, "origins"),
        ({"directions": (0, None, 1)}, "directions"),
        ({"directions": (0, 1j, 1)}, "directions"),
        ({"max_distance": -1}, "max_distance"),
        ({"max_distance": [1, np.nan]}, "max_distance"),
        ({"index": "kd"}, "index.*bvh"),
        ({"scene": "cube.obj"}, "scene"),
    ],
)
def test_bad_arguments_are_named(query, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        query(**{"scene": CUBE, "origins": (0, 0, 0), "directions": DOWN} | arguments)


def test_a_ray_passes_through_the_notch_of_a_concave_face(index):
    outline = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
    mesh = vd.Mesh(np.pad(outline, ((0, 0), (0, 1))), [list(range(8))])
    hits = vd.raycast(mesh, [(0.5, 2, 1), (1.5, 2, 1), (2.5, 2, 1)], DOWN, index=index)
    assert list(hits.hit) == [True, False, True]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_closest_points_on_tiny_and_flat_triangles(order):
    for corners, point, position, distance in [
        ([(0, 0, 0), (1e-4, 0, 0), (0, 1e-4, 0)], (3, 4, 0), (0, 1e-4, 0), 4.999920),
        ([(0, 0, 0), (1, 0, 0), (2, 0, 0)], (1.5, 3, 4), (1.5, 0, 0), 5),
        ([(1, 1, 1)] * 3, (1, 4, 5), (1, 1, 1), 5),
        (1e-20 * np.eye(3), (0, 3, 4), (0, 0, 0), 5),
    ]:
        hit = vd.closest_point(vd.Mesh(corners, [order]), point)
        np.testing.assert_allclose([*hit.position, hit.distance], [*position, distance], 0, 1e-6)


def test_changes_to_a_scene_show_at_once(index):
    def distances():
        found = [vd.raycast(scene, origins, DOWN, index=index) for origins in ((0, 0, 0), np.zeros((99, 3)))]
        found += [vd.closest_point(scene, (0, 0, 0)), vd.pick(scene, CAMERA_A, (31.5, 23.5), index=index)]
        return np.hstack([*(hits.distance for hits in found), draw(scene).depth[24, 32]])

    sheet = grid(np.stack(np.meshgrid(*[np.linspace(-10, 10, 101)] * 2, [-2]), -1)[:, :, 0])
    scene = scene_of(wall(-9))
    parent = scene.add(None)
    node = scene.add(sheet, parent=parent)
    assert distances() == pytest.approx(2)
    node.geometry = sheet.with_vertices(sheet.vertices - (0, 0, 1))
    assert distances() == pytest.approx(3)
    node.transform = vd.translation((0, 0, -1))
    assert distances() == pytest.approx(4)
    parent.transform = vd.scaling(2)
    assert distances() == pytest.approx(8)
    parent.visible = False
    assert distances() == pytest.approx(9)
    parent.visible, node.geometry = True, sheet
    assert distances() == pytest.approx(6)
    scene.remove(scene.nodes[0])
    assert vd.raycast(scene, (0, 0, 0), DOWN, index=index).node_id == node.id


@pytest.mark.parametrize(
    "query", [vd.raycast, vd.raycast_all, lambda scene, points, _: vd.closest_point(scene, points)]
)
@pytest.mark.parametrize("rows", [0, slice(1), slice(None)], ids=["one", "a table of one", "many"])
def test_hits_outlive_what_they_came_from(query, rows):
    scene = crowd(6, meshes=[icosphere(2)])
    scene.add(CUBE, transform=vd.scaling(9))
    rays = RAYS["scattered"][:, 0, rows].copy()
    expected, hits = pickle.loads(pickle.dumps(query(scene, *rays))), query(scene, *rays)
    rays += 1
    for node in scene.nodes:
        node.transform, node.geometry = vd.scaling(20), CUBE
    query(scene, *rays)
    del scene, node
    gc.collect()
    query(crowd(6, meshes=[icosphere(2)], seed=1), *rays)  # to reuse any memory that was freed
    assert np.all(hits.hit)
    assert_same(hits, expected)
    assert np.array_equal(getattr(hits, "ray_id", 0), getattr(expected, "ray_id", 0))


@pytest.mark.parametrize("wrap", [lambda mesh: mesh, scene_of], ids=["mesh", "scene"])
def test_a_dropped_mesh_is_freed_without_the_cycle_collector(wrap, index):
    mesh = icosphere(2)
    gc.disable()
    try:
        scene, references = wrap(mesh), [weakref.ref(mesh), weakref.ref(mesh.vertices)]
        vd.raycast(scene, *RAYS["scattered"], index=index)
        vd.raycast(scene, (0, 0, 0), DOWN, index=index)
        vd.closest_point(scene, (0, 0, 0))
        del mesh, scene
        assert [reference() is None for reference in references] == [True, True]
    finally:
        gc.enable()


def test_a_million_queries_need_little_more_than_their_results():
    ball = icosphere(5)
    points = np.random.default_rng(0).uniform(-2, 2, (1_000_000, 3))
    radii, inward = np.linalg.norm(points, axis=1), np.asfortranarray(-points)
    tracemalloc.start()
    try:
        nearest, first = vd.closest_point(ball, points).distance, vd.raycast(ball, points, inward).distance
        crossings = np.bincount(vd.raycast_all(ball, points, inward).ray_id)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200e6
    assert abs(nearest - abs(radii - 1)).max() < 5e-4
    outside, inside = radii > 1, radii < 0.999
    assert abs(first - (radii - 1))[outside].max() < 5e-4
    assert (crossings[outside] == 2).all()
    assert (crossings[inside] == 1).all()


@pytest.mark.parametrize("point", [(0.1, 0.2, 0.3), [[3, 0, 1]], np.float32([0, 0, 2]), (np.nan, 0, 0)])
def test_one_point_is_answered_as_one_of_many(point):
    ball, shape = vd.modeling.sphere(), np.shape(point)[:-1]
    pair = np.tile(point, (2, 1))
    one, many = vd.closest_point(ball, point), vd.closest_point(ball, pair)
    for name in ("distance", "face_id", "position"):
        np.testing.assert_array_equal(np.ravel(getattr(one, name)), np.ravel(getattr(many, name)[0]))
    assert np.shape(one.distance) == np.shape(vd.contains(ball, point)) == shape
    assert vd.contains(ball, point) == vd.contains(ball, pair)[0]
    signed = vd.signed_distance(ball, point)
    assert np.shape(signed) == shape
    np.testing.assert_array_equal(np.ravel(signed), vd.signed_distance(ball, pair)[:1])
