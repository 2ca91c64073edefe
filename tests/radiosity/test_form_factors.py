"""Form factors against closed forms (Howell's catalogue) and invariants."""

import numpy as np
import pytest

import veduta as vd
from shapes import icosphere, quad, scene_of

FLOOR = quad([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])
CEILING = quad([(0, 0, 1), (0, 1, 1), (1, 1, 1), (1, 0, 1)])
WALL = quad([(0, 0, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1)])
PARALLEL, PERPENDICULAR = 0.199825, 0.200044


def disc(radius, z, faces_up):
    turns = np.linspace(0, 2 * np.pi, 256, endpoint=False) * (1 if faces_up else -1)
    return vd.Mesh(np.column_stack([radius * np.cos(turns), radius * np.sin(turns), [z] * 256]), [range(256)])


def inside_of_sphere(levels):
    sphere = icosphere(levels)
    return vd.Mesh(sphere.vertices, sphere.faces[:, ::-1])


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (FLOOR, CEILING, PARALLEL),
        (FLOOR, WALL, PERPENDICULAR),
        (disc(1, 0, True), disc(1, 1, False), 0.381966),
        (disc(1e-3, 0, True), disc(1, 1, False), 1 / 2),
        (disc(1e-3, 0, True), disc(0.5, 3, False), 0.25 / 9.25),
    ],
)
def test_closed_forms_at_default_settings(source, target, expected):
    factors = vd.form_factors(scene_of(source, target))
    assert factors.matrix[0, 1] == pytest.approx(expected, rel=0.004)
    assert factors.matrix[0, 0] == 0
    assert factors.lost[0] == pytest.approx(1 - expected, abs=0.002)
    assert factors.areas == pytest.approx([source.area, target.area], rel=1e-4)


def test_inside_a_sphere_each_patch_gets_its_share_of_the_area():
    sphere = inside_of_sphere(4)
    bands = np.digitize(sphere.vertices[sphere.faces].mean(axis=1)[:, 1], [-0.8, -0.1, 0.4])
    factors = vd.form_factors(sphere, bands)
    np.testing.assert_allclose(factors.matrix, np.tile(factors.areas / sphere.area, (4, 1)), rtol=0.01)


def test_faces_of_a_closed_room_sum_to_one_and_are_reciprocal():
    room = inside_of_sphere(0).transformed(vd.scaling((1, 2, 3)))
    factors = vd.form_factors(room, rays=2**16)
    assert factors.matrix.shape == (len(room.faces),) * 2
    np.testing.assert_allclose(factors.matrix.sum(axis=1), 1, atol=1e-4)
    a, b, c = room.vertices[room.faces.T]
    np.testing.assert_allclose(factors.areas, np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2, rtol=1e-5)
    flow = factors.areas[:, None] * factors.matrix
    np.testing.assert_allclose(flow, flow.T, atol=0.02 * flow.max())


@pytest.mark.parametrize(
    "transform", [vd.scaling(1e-12), vd.scaling(1e12), vd.translation((1e9, 0, 0)), vd.scaling((-1, 1, 1))]
)
def test_scale_place_and_mirroring_change_nothing(transform):
    factors = vd.form_factors(scene_of(FLOOR, WALL, transform=transform), rays=2**16)
    np.testing.assert_allclose(factors.matrix, [[0, PERPENDICULAR], [PERPENDICULAR, 0]], rtol=0.01)


def test_groups_of_nodes_take_their_children_and_the_rest_only_blocks():
    scene = vd.Scene()
    floor, others = scene.add(FLOOR), scene.add()
    ceiling, wall = scene.add(CEILING, parent=others), scene.add(WALL, parent=others)
    for groups in ([floor, others], [floor, [ceiling, wall]]):
        factors = vd.form_factors(scene, groups, rays=2**16)
        assert factors.matrix[0, 1] == pytest.approx(PARALLEL + PERPENDICULAR, rel=0.01)
        assert factors.matrix[1, 1] == pytest.approx(PERPENDICULAR, rel=0.01)
    scene.add(FLOOR, transform=vd.translation((0, 0, 0.5)))
    assert vd.form_factors(scene, [floor, ceiling, []], rays=1024).matrix.tolist() == [[0] * 3] * 3


def test_a_back_receives_nothing():
    factors = vd.form_factors(scene_of(FLOOR, FLOOR.transformed(vd.translation((0, 0, 1)))), rays=256)
    assert not len(factors.values)
    assert factors.lost.tolist() == [1, 1]


def test_empty_scenes_and_faces_without_area():
    assert vd.form_factors(vd.Scene()).matrix.shape == (0, 0)
    flat = vd.Mesh([(0, 0, 0), (1, 0, 0), (2, 0, 0)], [(0, 1, 2)])
    factors = vd.form_factors(scene_of(flat, FLOOR, CEILING), rays=4096)
    assert not factors.matrix[0].any()
    assert factors.matrix[1, 2] == pytest.approx(PARALLEL, rel=0.05)


def test_bad_arguments():
    scene = scene_of(FLOOR, WALL)
    first = scene.nodes[0]
    for arguments, message in [
        ({"between": "edges"}, "between"),
        ({"between": [0, 1]}, "shape"),
        ({"between": [0, 0, 1, -2]}, "-1"),
        ({"between": [first, first]}, "two groups"),
        ({"between": scene.copy().nodes}, "another scene"),
        ({"rays": 0}, "rays"),
    ]:
        with pytest.raises(ValueError, match=message):
            vd.form_factors(scene, **arguments)


def test_a_large_source_finds_a_small_target():
    factors = vd.form_factors(scene_of(disc(1e-3, 0, True), disc(1, 1, False)))
    assert factors.matrix[1, 0] == pytest.approx(1e-6 / 2, rel=0.004)


@pytest.mark.parametrize("clutter", [0, 3])
@pytest.mark.parametrize("order", [1, -1])
def test_each_side_of_a_baffle_receives(order, clutter):
    """Its two faces lie back to back, and their diagonals cross."""
    top = FLOOR.transformed(vd.translation((0, 0, 1)))
    top = vd.Mesh(top.vertices, [(1, 2, 3), (1, 3, 0)])
    roof, far = (vd.translation((0, 0, z)) for z in (1, -9))
    sides = [CEILING, top][::order]
    meshes = FLOOR, *sides, CEILING.transformed(roof), icosphere(clutter).transformed(far)
    factors = vd.form_factors(scene_of(*meshes, transform=vd.rotation((1, 2, 3), 1)), rays=2**16)
    under, over = (1, 2)[::order]
    assert factors.matrix[[0, 3], [under, over]] == pytest.approx(PARALLEL, rel=0.01)
    assert factors.matrix[0, [over, 3]].tolist() == [0, 0]
