"""`contains` and `signed_distance`, against closed forms and a float64 sum of solid angles."""

import itertools
import tracemalloc

import numpy as np
import pytest

import veduta as vd
from shapes import crowd, grid, icosphere, scene_of

CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
QUADS = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
CUBE = vd.Mesh(CORNERS, QUADS)
BOX = CUBE.vertices[CUBE.faces]
BALL = icosphere(3).vertices[icosphere(3).faces]
POINTS = np.random.default_rng(0).uniform(-2, 2, (4000, 3))


def mesh_of(*parts):
    """Loose (F, 3, 3) triangles, which share no vertices."""
    corners = np.concatenate(parts).reshape(-1, 3)
    return vd.Mesh(corners, np.arange(len(corners)).reshape(-1, 3))


def some(triangles, share, seed=0):
    return np.random.default_rng(seed).random(len(triangles)) < share


def turned(triangles, share=1.0):
    return np.where(some(triangles, share)[:, None, None], triangles[:, ::-1], triangles)


def doubled(triangles, share=1.0):
    both = np.concatenate([triangles, turned(triangles[some(triangles, share, 1)])])
    return np.random.default_rng(2).permutation(both)


def holed(triangles):
    """The ball without two caps."""
    return triangles[np.abs(triangles.mean(axis=1)[:, 1]) < 0.97]


def recut(quads):
    """The quads' backs, cut along the other diagonal."""
    return quads[:, [(1, 0, 3), (1, 3, 2)]].reshape(-1, 3, 3)


def ball(centre=(0, 0, 0), radius=1.0):
    return np.linalg.norm(POINTS - centre, axis=1) - radius


def box(centre=(0, 0, 0), half=1.0):
    excess = np.abs(POINTS - centre) - half
    return np.linalg.norm(np.maximum(excess, 0), axis=1) + np.minimum(excess.max(axis=1), 0)


def winding_numbers(scene, points):
    mesh = scene.to_mesh() if isinstance(scene, vd.Scene) else scene
    total = []
    for point in points:
        a, b, c = corners = mesh.vertices[mesh.faces.T] - point
        p, q, r = np.linalg.norm(corners, axis=2)
        cosine = p * q * r + np.vecdot(a, b) * r + np.vecdot(b, c) * p + np.vecdot(c, a) * q
        total.append(np.arctan2(np.vecdot(a, np.cross(b, c)), cosine).sum() / (2 * np.pi))
    return np.array(total)


def assert_solid(scene, distances, margin=0.02):
    is_clear = np.abs(distances) > margin
    assert (distances[is_clear] < 0).sum() > 50
    np.testing.assert_array_equal(vd.contains(scene, POINTS[is_clear]), distances[is_clear] < 0)


def assert_winding(scene, points, margin):
    expected = np.abs(winding_numbers(scene, points))
    is_clear = np.abs(expected - 0.5) > margin
    assert 0 < (expected[is_clear] > 0.5).sum() < is_clear.sum()
    np.testing.assert_array_equal(vd.contains(scene, points[is_clear]), expected[is_clear] > 0.5)


def test_containment_on_a_grid_and_in_overlapping_parts():
    lattice = np.array(list(itertools.product((-2, -0.5, 0, 0.5, 2), repeat=3)))
    assert (vd.contains(CUBE, lattice) == (np.abs(lattice).max(axis=1) < 1)).all()
    assert vd.contains(mesh_of(BOX, BOX + np.array((1, 0, 0))), (0.5, 0, 0))


def test_signed_distance_in_line_with_edges():
    points = [(2, 1, 1), (-2, -2, -1), (2, 2, 2), (0, 0, 0), (0.5, 0.5, 0.5), (1, 0, 0)]
    np.testing.assert_allclose(vd.signed_distance(CUBE, points), [1, 2**0.5, 3**0.5, -1, -0.5, 0], atol=1e-6)


def test_the_surface_is_at_plus_zero():
    points = [point for point in itertools.product((-1, 0, 1), repeat=3) if any(point)]
    assert vd.signed_distance(CUBE, points).tobytes() == bytes(4 * 26)


def test_a_million_points_around_a_sphere():
    sphere, points = icosphere(5), np.random.default_rng(0).uniform(-2, 2, (1_000_000, 3))
    vd.signed_distance(sphere, points[:100])
    tracemalloc.start()
    distances, flags = vd.signed_distance(sphere, points), vd.contains(sphere, points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.abs(distances - (np.linalg.norm(points, axis=1) - 1)).max() < 0.0005
    assert (flags == (distances < 0))[distances != 0].all()
    assert peak < 20e6


@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 0), (2, 3, 4)])
def test_results_take_the_shape_of_the_points(shape):
    points = np.broadcast_to(np.array((0, 0, 0), np.int8), (*shape, 3))
    distances, flags = vd.signed_distance(CUBE, points), vd.contains(CUBE, points)
    assert (distances.shape, distances.dtype, flags.shape, flags.dtype) == (shape, np.float32, shape, bool)
    assert (distances == -1).all()
    assert flags.all()


@pytest.mark.parametrize("query", [vd.contains, vd.signed_distance])
def test_points_of_the_wrong_shape_are_refused(query):
    with pytest.raises(ValueError, match="points"):
        query(CUBE, [(0, 0)])


@pytest.mark.parametrize("scene", [CUBE, mesh_of(BOX[2:]), mesh_of(BALL[::2]), crowd(5), vd.Scene()])
def test_points_that_are_not_finite_or_very_far(scene):
    points = [(np.nan, 0, 0), (0, np.inf, 0), (-np.inf, 0, 0)]
    assert np.isnan(vd.signed_distance(scene, points)).all()
    far = np.concatenate([sign * size * np.eye(3) for sign in (-1, 1) for size in (1e9, 1e19, 1e30, 1e300)])
    assert not vd.contains(scene, [*points, *far]).any()


@pytest.mark.parametrize("scene", [vd.Scene(), vd.Mesh([], [])])
def test_an_empty_scene_holds_nothing(scene):
    assert vd.signed_distance(scene, (0, 0, 0)) == np.inf
    assert not vd.contains(scene, (0, 0, 0))


@pytest.mark.parametrize(
    "triangles", [BOX[:1], BOX[:2], doubled(BOX[:2]), np.tile(BOX[:2], (3, 1, 1)), BOX * 0, BOX * (1, 0, 0)]
)
def test_sheets_and_collapsed_faces_hold_nothing(triangles):
    assert not vd.contains(mesh_of(triangles), POINTS * (1e-3, 1, 1) - (1, 0, 0)).any()


SHIFT = np.array((0.8, 0.1, 0.2))
TWO_BALLS = np.minimum(ball(), ball(SHIFT, 0.7))
HOLLOW = np.maximum(ball(), -ball(radius=0.6))
TWO_BOXES = box((0.5, 0, 0), (1, 0.5, 0.5))
SMALL, BESIDE = BOX / 2, BOX / 2 + (1, 0, 0)
BAD_MESHES = {
    "sound": ([BALL], ball()),
    "inside out": ([turned(BALL)], ball()),
    "repeated": ([BALL, BALL], ball()),
    "partly repeated": ([BALL, BALL[some(BALL, 0.5)]], ball()),
    "with collapsed faces": ([BALL[:, (0, 0, 1)], BALL, BALL * 0], ball()),
    "overlapping": ([BALL, BALL * 0.7 + SHIFT], TWO_BALLS),
    "small part inside out": ([BALL, turned(BALL * 0.7 + SHIFT)], TWO_BALLS),
    "large part inside out": ([turned(BALL), BALL * 0.7 + SHIFT], TWO_BALLS),
    "buried part": ([BALL, BALL * 0.6], ball()),
    "hollow": ([BALL, turned(BALL * 0.6)], HOLLOW),
    "hollow inside out": ([turned(BALL), BALL * 0.6], HOLLOW),
    "hollow, a few flipped": ([turned(BALL, 0.2), turned(BALL * 0.6, 0.8)], HOLLOW),
    "hollow, outside doubled": ([doubled(BALL), turned(BALL * 0.6)], HOLLOW),
    "a few flipped": ([turned(BALL, 0.05)], ball()),
    "half flipped": ([turned(BALL, 0.5), turned(BALL * 0.7 + SHIFT, 0.5)], TWO_BALLS),
    "doubled": ([doubled(BALL)], ball()),
    "partly doubled": ([doubled(BALL, 0.5)], ball()),
    "doubled and flipped": ([doubled(turned(BALL, 0.5), 0.5)], ball()),
    "doubled overlapping": ([doubled(BALL), BALL * 0.7 + SHIFT], TWO_BALLS),
    "doubled, other diagonals": ([BOX, recut(CORNERS[QUADS])], box()),
    "partly doubled, other diagonals": ([BOX, recut(CORNERS[QUADS[:3]])], box()),
    "doubled, both ways": ([BOX, recut(CORNERS[QUADS[:3]]), turned(BOX[6:])], box()),
    "doubled, with a fin": ([doubled(BOX), doubled(BOX[4:6] + np.array((2, 0, 0)))], box()),
    "doubled sides that share no edges": (
        [doubled(side * (1 + i / 1e4)) for i, side in enumerate(BOX.reshape(6, 2, 3, 3))],
        box(),
    ),
    "touching": ([SMALL, BESIDE], TWO_BOXES),
    "touching, mirrored": ([SMALL, turned(SMALL * (-1, 1, 1) + (1, 0, 0))], TWO_BOXES),
    "touching, other diagonals": ([SMALL, turned(recut(CORNERS[QUADS])) / 2 + (1, 0, 0)], TWO_BOXES),
    "touching inside out": ([turned(SMALL), turned(BESIDE)], TWO_BOXES),
    "touching, one inside out": ([SMALL, turned(BESIDE)], TWO_BOXES),
    "touching and doubled": ([doubled(SMALL), doubled(BESIDE)], TWO_BOXES),
    "touching and flipped": ([turned(np.concatenate([SMALL, BESIDE]), 0.5)], TWO_BOXES),
    "sharing a side from within": ([BOX, BOX * (0.5, 1, 1) + (0.5, 0, 0)], box()),
}
HOLED_MESHES = {
    "holed": ([holed(BALL)], ball()),
    "holed inside out": ([turned(holed(BALL))], ball()),
    "holed and flipped": ([turned(holed(BALL), 0.5)], ball()),
    "holed and doubled": ([doubled(holed(BALL))], ball()),
    "riddled": ([BALL[some(BALL, 0.85)]], ball()),
    "riddled and flipped": ([turned(BALL[some(BALL, 0.85, 3)], 0.5)], ball()),
    "holed and hollow": ([holed(BALL), turned(BALL * 0.6)], HOLLOW),
    "holed, hollow, inside out": ([turned(holed(BALL)), BALL * 0.6], HOLLOW),
    "holed part inside out": ([BALL, turned(holed(BALL) * 0.7 + SHIFT)], TWO_BALLS),
    "lidless, other diagonals": ([BOX[2:], recut(CORNERS[QUADS[1:]])], box()),
}


@pytest.mark.parametrize("name", BAD_MESHES | HOLED_MESHES)
def test_bad_meshes(name):
    parts, distances = (BAD_MESHES | HOLED_MESHES)[name]
    assert_solid(mesh_of(*parts), distances, 0.02 if name in BAD_MESHES else 0.1)


def test_a_prism_whose_polygons_are_doubled():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    vertices = [(np.cos(angle), np.sin(angle), z) for z in (-0.3, 0.3) for angle in angles]
    sides = [(i, (i + 1) % 40, (i + 1) % 40 + 40, i + 40) for i in range(40)]
    polygons = [*sides, tuple(range(39, -1, -1)), tuple(range(40, 80))]
    prism = vd.Mesh(vertices, polygons + [polygon[::-1] for polygon in polygons])
    assert_solid(prism, np.maximum(np.hypot(*POINTS.T[:2]) - 1, np.abs(POINTS[:, 2]) - 0.3))


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e7)])
def test_size_and_place_do_not_matter(scale, offset):
    mesh = mesh_of(doubled(holed(BALL)) * scale + offset)
    points = POINTS[np.abs(ball()) > 0.1]
    for scene in (mesh, scene_of(mesh, mesh)):
        assert (vd.contains(scene, points * scale + offset) == (np.linalg.norm(points, axis=1) < 1)).all()


@pytest.mark.parametrize("spoil", [np.copy, turned, doubled, lambda triangles: turned(triangles, 0.5)])
def test_an_object_split_over_nodes(spoil):
    triangles = spoil(BOX)
    centres = triangles.mean(axis=1)
    sides = [mesh_of(triangles[centres[:, axis] == side]) for axis in range(3) for side in (-1, 1)]
    assert_solid(scene_of(*sides), box())


def test_the_lining_of_a_cup_may_be_a_node_of_its_own():
    outer, inner = BOX[2:], turned(BOX[2:] * (0.75, 0.6, 0.6) - (0.25, 0, 0))
    rim, hole = CORNERS[QUADS[0]], CORNERS[QUADS[0]] * (1, 0.6, 0.6)
    lip = np.stack([rim, np.roll(rim, -1, 0), np.roll(hole, -1, 0), hole], axis=1)
    cup = scene_of(mesh_of(outer), mesh_of(inner), mesh_of(turned(recut(lip))))
    assert_solid(cup, np.maximum(box(), -box((-0.5, 0, 0), (1, 0.6, 0.6))))


@pytest.mark.parametrize("part", [BALL, holed(BALL)])
def test_a_node_that_is_inside_out_overlapping_a_sound_one(part):
    assert_solid(scene_of(mesh_of(BALL), mesh_of(turned(part * 0.7 + SHIFT))), TWO_BALLS, 0.1)


def test_closed_instances_mirrored_and_stretched():
    scene = crowd(60, meshes=(CUBE,))
    assert_winding(scene, POINTS[:1000], 0.4)
    distances = vd.signed_distance(scene, POINTS)
    assert (np.abs(distances) == vd.closest_point(scene, POINTS).distance).all()
    assert ((distances < 0) == vd.contains(scene, POINTS)).all()


# Half a ball has few open edges; one whose faces are shrunk apart has nothing else.
BOWL = BALL[BALL.mean(axis=1) @ (1, 2, 3) < 1]
SHARDS = BOWL * 0.95 + BOWL.mean(axis=1, keepdims=True) * 0.05
SHEAR = vd.rotation((1, 2, 3), 1) @ vd.scaling((2, -0.7, 1.2)) @ vd.rotation((3, 1, 0), 2)


@pytest.mark.parametrize("transform", [None, SHEAR])
@pytest.mark.parametrize(("triangles", "margin"), [(BOWL, 2e-4), (SHARDS, 0.01)])
def test_an_open_mesh_follows_the_winding_number(triangles, margin, transform):
    assert_winding(scene_of(mesh_of(triangles), transform=transform), POINTS[:1500] / 2, margin)


def test_open_instances_add_up():
    assert_winding(crowd(40, meshes=(mesh_of(BOX[4:]), mesh_of(SHARDS))), POINTS[:300], 0.03)


@pytest.mark.parametrize("side", range(6))
def test_points_in_line_with_the_edges_and_corners_of_a_hole(side):
    lattice = np.array(list(itertools.product((-2, -1, -0.5, 0, 0.5, 1, 2), repeat=3)))
    lidless = vd.Mesh(CORNERS, np.delete(QUADS, side, axis=0))
    assert_winding(lidless, lattice[np.abs(lattice).max(axis=1) != 1], 0.01)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("noise", [0, 1e-17, 1e-8])
def test_points_in_the_plane_of_a_long_rim(axis, noise):
    """Each half of a box is a node with hundreds of open edges."""
    steps = np.linspace(-1, 1, 65)
    ring = np.concatenate([1j**k * (1 + 1j * steps[:-1]) for k in range(4)] + [[1 - 1j]])
    rows = [
        np.stack([ring.real * s, ring.imag * s, np.full(257, z)], -1) for s, z in ((0, 1), (1, 1), (1, 0))
    ]
    half = grid(np.roll(rows, axis, axis=-1))
    scene = scene_of(half)
    scene.add(half, transform=vd.scaling(np.roll((1, 1, -1), axis)))
    points = np.roll([(x, y, 0) for x in steps[1:-1] for y in steps[1:-1]], axis, axis=-1)
    assert vd.contains(scene, points + noise * np.random.default_rng(0).normal(size=points.shape)).all()


def test_a_finely_divided_sheet_holds_nothing():
    x, y = np.meshgrid(*[np.linspace(-1, 1, 100)] * 2)
    sheet = grid(np.stack([x, y, 0 * x], axis=-1))
    assert not vd.contains(sheet, POINTS * (1, 1, 1e-4)).any()


def test_single_precision_far_from_the_origin():
    mesh = mesh_of((doubled(holed(BALL)) + 3000).astype(np.float32))
    is_clear = np.abs(ball()) > 0.1
    assert (vd.contains(mesh, POINTS + 3000) == (ball() < 0))[is_clear].all()


def test_moved_vertices_and_moved_nodes_are_followed():
    mesh = mesh_of(doubled(BALL))
    scene = scene_of(mesh, mesh)
    assert_solid(scene, ball())
    scene.nodes[1].transform = vd.translation(SHIFT) @ vd.scaling(0.7)
    assert_solid(scene, TWO_BALLS)
    assert_solid(mesh.with_vertices(mesh.vertices * (-0.7, 0.7, 0.7) + SHIFT), ball(SHIFT, 0.7))


def test_vertices_that_coincided_may_part():
    template = mesh_of(BOWL * 0)
    assert not vd.contains(template, POINTS).any()
    assert_winding(template.with_vertices(BOWL.reshape(-1, 3)), POINTS[:500] / 2, 2e-4)


def test_the_bunny_with_its_holes(corpus):
    bunny = vd.load(corpus / "bench" / "stanford-bunny.obj").to_mesh()
    assert_winding(bunny, np.random.default_rng(0).uniform(*bunny.bounds, (60, 3)), 0.001)
