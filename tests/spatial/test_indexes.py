"""The octree and the BSP tree: against the BVH, against their limits, and from inside."""

import gc
import pickle
import weakref

import numpy as np
import pytest

import veduta as vd
from shapes import CUBE, crowd, grid, icosphere, unit
from veduta.spatial import BSP, BVH, Octree

EVERY_TRIANGLE = Octree(leaf_size=10**9)
OTHERS = ["octree", "bsp", Octree(3), BSP(1), Octree(100)]
FIELDS = "distance", "node_id", "face_id", "barycentric"


def soup(triangles):
    return vd.Mesh(np.reshape(triangles, (-1, 3)), np.arange(np.size(triangles) // 3).reshape(-1, 3))


def lumpy(levels):
    ball = icosphere(levels)
    return ball.with_vertices(
        ball.vertices * (1 + 0.2 * np.sin(7 * ball.vertices).prod(axis=1, keepdims=True))
    )


def awkward(name, count):
    rng = np.random.default_rng(1)
    a, b, c = rng.uniform(-1, 1, (3, count, 3))
    ring = np.stack([np.cos(t := np.arange(count) * 2 * np.pi / count), 0 * t, np.sin(t)], axis=1)
    corners = {
        "coincident": (0 * a + a[0], 0 * a + b[0], 0 * a + c[0]),
        "points": (a, a, a),
        "one point": (0 * a, 0 * a, 0 * a),
        "collinear": (a, b, a),
        "long and thin": (a, b, b + 1e-3 * c),
        "through one point": (a, b, -a - b),
        "cone": (ring, np.roll(ring, 1, 0), 0 * a + (0, 1, 0)),
        "large": (a, b, c),
        "small": (a, a + 0.1 * b, a + 0.1 * c),
        "sheets": [a * (0, 0, 1) + corner for corner in ((-1, -1, 0), (1, -1, 0), (0, 1, 0))],
        "nested": [each * 0.99 ** np.arange(count)[:, None] for each in (a, a + 0.1 * b, a + 0.1 * c)],
    }
    return soup(np.stack(corners[name], axis=1))


AWKWARD = [
    "coincident",
    "points",
    "one point",
    "collinear",
    "long and thin",
    "through one point",
    "cone",
    "large",
    "sheets",
    "nested",
]


def assert_same(scene, origins, directions, indexes=OTHERS, **options):
    """Every query gives the BVH's bits. Returns its first hits."""
    first, every = (query(scene, origins, directions, **options) for query in (vd.raycast, vd.raycast_all))
    for index in indexes:
        for query, expected, names in (
            (vd.raycast, first, FIELDS),
            (vd.raycast_all, every, (*FIELDS, "ray_id")),
        ):
            found = query(scene, origins, directions, index=index, **options)
            for name in names:
                np.testing.assert_array_equal(
                    getattr(found, name), getattr(expected, name), f"{index} {name}"
                )
        assert (vd.occluded(scene, origins, directions, index=index, **options) == (first.face_id >= 0)).all()
    return first


def random_rays(count, reach=1.5):
    rng = np.random.default_rng(2)
    return rng.uniform(-reach, reach, (count, 3)), rng.normal(size=(count, 3))


def at_edges_and_vertices(mesh, count, rng):
    faces, side = mesh.faces[rng.integers(len(mesh.faces), size=count)], rng.integers(3, size=count)
    a, b = (mesh.vertices[faces[np.arange(count), (side + k) % 3]] for k in (0, 1))
    return a + (b - a) * np.maximum(rng.uniform(-1, 1, (count, 1)), 0)


def test_all_indexes_agree_with_testing_every_triangle():
    hits = assert_same(lumpy(4), *random_rays(5000), [*OTHERS, EVERY_TRIANGLE])
    assert 0.2 < np.mean(hits.face_id >= 0) < 0.8


def test_limits_on_distance_apply():
    assert_same(lumpy(3), *random_rays(5000), max_distance=np.linspace(0, 2, 5000))


@pytest.mark.parametrize("away", [0.3, 3, 60, 1e5])
def test_ties_on_edges_and_vertices_fall_alike(away):
    mesh, rng = lumpy(4), np.random.default_rng(3)
    origins = away * unit(rng.normal(size=(20_000, 3)))
    assert_same(mesh, origins, at_edges_and_vertices(mesh, 20_000, rng) - origins)


def test_rays_along_the_planes_between_cells():
    line = np.linspace(-1, 1, 17)
    x, y = np.meshgrid(line, line)
    terraces = grid(np.stack([x, y, np.round(4 * x * y) / 4], axis=-1))
    lattice = np.stack(np.meshgrid(line, line, line[::2]), axis=-1).reshape(-1, 1, 3)
    steps = np.stack(np.meshgrid(*[(-1, 0, 1)] * 3), axis=-1).reshape(-1, 3)
    assert_same(terraces, lattice, steps)


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"), [(1e-9, 0, "f8"), (1e9, 0, "f4"), (1, 1e7, "f8"), (1, 1e3, "f4")]
)
def test_size_and_position_do_not_matter(scale, offset, dtype):
    mesh, (origins, directions) = lumpy(3), random_rays(5000)
    mesh = mesh.with_vertices((mesh.vertices * scale + offset).astype(dtype))
    assert (assert_same(mesh, origins * scale + offset, directions).face_id >= 0).any()


def test_scenes_and_picking():
    scene = crowd(30, materials=(None, vd.Material(double_sided=False)), meshes=(CUBE, lumpy(3), lumpy(2)))
    scene.add(lumpy(2), transform=vd.scaling((1, 0, 1)))
    assert_same(scene, *random_rays(5000, 3))
    camera = vd.Camera.perspective(vd.look_at((1, 1, 2), (0, 0, 0)), 1.5, (64, 48))
    for index in OTHERS:
        for name in FIELDS:
            found, expected = (getattr(vd.pick(scene, camera, index=each), name) for each in (index, "bvh"))
            np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("index", ["octree", "bsp"])
def test_no_ray_of_ten_million_escapes(index):
    mesh, rng = lumpy(4), np.random.default_rng(4)
    targets = at_edges_and_vertices(mesh, 500_000, rng)
    for origin in [np.zeros(3), *rng.uniform(-0.4, 0.4, (19, 3))]:
        assert (vd.raycast(mesh, origin, targets - origin, index=index).face_id >= 0).all()


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize(("index", "deepest"), [(Octree(), 20), (Octree(1), 20), (BSP(), 60), (BSP(1), 60)])
def test_awkward_meshes_stay_bounded_and_right(name, index, deepest):
    mesh = awkward(name, 3000)
    stats = index.stats(mesh)
    assert stats.depth <= deepest and stats.leaves <= stats.nodes <= 16 * 3000
    assert 3000 <= stats.references <= 16 * 3000 and stats.bytes <= 3000 * 3000
    assert_same(mesh, *random_rays(300), [index])
    assert np.isfinite(index.cells(mesh).length)


@pytest.mark.parametrize("kind", [Octree, BSP])
def test_leaves_hold_the_chosen_number(kind):
    fine, coarse = (kind(size).stats(icosphere(4)) for size in (12, 200))
    assert fine.largest_leaf <= 12 < coarse.largest_leaf <= 200
    assert coarse.depth < fine.depth < 25  # a convex mesh is no list
    assert kind(10**30).stats(icosphere(4))[:5] == (1, 1, 0, 5120, 5120)


def test_a_cone_of_slivers_is_not_peeled_face_by_face():
    assert BSP().stats(awkward("cone", 3000)).depth < 30


def test_a_bvh_holds_each_face_once():
    stats = BVH().stats(icosphere(4))
    assert stats.references == 5120 and stats.leaves < stats.nodes and stats.depth > 1
    assert BVH().stats(soup(np.eye(3)))[:5] == (1, 1, 0, 1, 1)


@pytest.mark.parametrize("index", [BVH(), Octree()])
@pytest.mark.parametrize("depth", [0, 1, 2, None])
def test_boxes_cover_the_mesh(index, depth):
    mesh = lumpy(3).transformed(vd.translation((100, -20, 3)) @ vd.scaling((3, 2, 1)))
    lines = index.cells(mesh, depth)
    low, high = lines.points[::8], lines.points[7::8]
    points = np.concatenate([mesh.vertices, mesh.vertices[mesh.faces].mean(axis=1)])[:, None]
    assert ((low - 1e-5 <= points) & (points <= high + 1e-5)).all(axis=2).any(axis=1).all()
    assert lines.length == pytest.approx(4 * (high - low).sum())
    if depth is None:
        assert len(low) == index.stats(mesh).leaves
    elif isinstance(index, Octree):
        np.testing.assert_allclose(high - low, np.ptp(mesh.bounds, axis=0).max() / 2**depth)
        assert len(np.unique(low, axis=0)) == len(low)


def test_a_bsp_tree_divides_by_faces_and_clips_its_planes_to_their_cells():
    tilt = vd.rotation((1, 2, 3), 1.0)
    sheets = soup([[(-1, -1, z), (1, -1, z), (0, 1, z)] for z in np.linspace(0, 0.1, 8)]).transformed(tilt)
    lines = BSP(1).cells(sheets)
    heights = (lines.points @ tilt[:3, 2]) * 70
    np.testing.assert_allclose(heights, np.round(heights), atol=1e-9)
    assert (lines.bounds[0] >= sheets.bounds[0] - 1e-9).all() and (
        lines.bounds[1] <= sheets.bounds[1] + 1e-9
    ).all()

    mesh = lumpy(3)
    root, two = BSP().cells(mesh, 1).points, BSP().cells(mesh, 2).points
    heights = (two[len(root) :] - root[0]) @ np.linalg.svd(root - root[0])[2][2]
    assert np.count_nonzero(np.diff(np.sign(heights[np.abs(heights) > 1e-9]))) == 1  # one loop on each side
    assert len(BSP().cells(mesh, 0).segments) == 0


@pytest.mark.parametrize(
    "mesh",
    [
        CUBE,
        lumpy(3),
        crowd(12).to_mesh(),
        awkward("large", 60),
        awkward("through one point", 40),
        awkward("cone", 300),
        awkward("small", 2000),
    ],
)
@pytest.mark.parametrize("leaf_size", [1, 16, 10**6])
def test_no_piece_hides_a_later_one(mesh, leaf_size):
    rng = np.random.default_rng(5)
    for eye in (0.1, 0.2, 0.05), (4, 3, -5):
        pieces = BSP(leaf_size).back_to_front(mesh, eye)
        targets = rng.dirichlet((1, 1, 1), len(pieces.faces))[:, None] @ pieces.vertices[pieces.faces]
        hits = vd.raycast_all(pieces, eye, targets[:2000, 0] - eye)
        is_behind = (np.diff(hits.ray_id) == 0) & (np.diff(hits.distance) > 1e-3)
        assert (np.diff(hits.face_id)[is_behind] < 0).all()
    assert is_behind.any()

    def area_vectors(of):
        a, b, c = of.vertices[of.faces.T]
        return np.cross(b - a, c - a)

    sums = np.zeros((len(mesh.faces), 3))
    np.add.at(sums, pieces.face_data["face_id"], area_vectors(pieces))
    np.testing.assert_allclose(sums, area_vectors(mesh), atol=1e-9)
    assert pieces.area == pytest.approx(mesh.area, rel=1e-9)


def test_sorting_awkward_meshes():
    assert len(BSP().back_to_front(awkward("coincident", 3000), (1, 2, 3)).faces) == 3000
    assert len(BSP().back_to_front(awkward("collinear", 3000), (1, 2, 3)).faces) == 0
    with pytest.raises(ValueError, match="3,000 faces are too tangled"):
        BSP().back_to_front(awkward("large", 3000), (1, 2, 3))


@pytest.mark.parametrize("index", [BVH(), Octree(), BSP()])
def test_nothing_to_index(index):
    nothing = vd.Mesh([], [])
    assert not any(index.stats(nothing)) and len(index.cells(nothing).segments) == 0
    assert vd.raycast(vd.Scene(), (0, 0, 0), (0, 0, 1), index=index).face_id == -1
    assert len(BSP().back_to_front(nothing, (0, 0, 0)).faces) == 0


def test_threads_do_not_change_a_tree():
    results = []
    try:
        for threads in 1, 3:
            vd.set_threads(threads)
            results.append([index.cells(lumpy(4)).points.tobytes() for index in (Octree(), BSP())])
    finally:
        vd.set_threads(None)
    assert results[0] == results[1]


def test_an_index_is_freed_with_its_mesh_and_left_out_of_pickles():
    mesh = lumpy(2)
    size, watcher = len(pickle.dumps(mesh)), weakref.ref(mesh)
    gc.disable()
    try:
        assert_same(mesh, *random_rays(10))
        assert len(pickle.dumps(mesh)) == size
        del mesh
        assert watcher() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Octree(0), ValueError, "leaf_size must be at least 1, got 0"),
        (lambda: BSP(CUBE), TypeError, "leaf_size must be an integer"),
        (lambda: Octree().stats(vd.PointCloud([(0, 0, 0)])), TypeError, "mesh must be a Mesh"),
        (lambda: BSP().cells(CUBE, -1), ValueError, "depth must be at least 0"),
        (lambda: BSP().back_to_front(CUBE, (0, np.nan, 0)), ValueError, "eye must be finite"),
        (lambda: vd.raycast(CUBE, (0, 0, 0), (0, 0, 1), index="grid"), ValueError, "'bvh', 'octree', 'bsp'"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
