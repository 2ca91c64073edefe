import math

import numpy as np
import pytest

import veduta as vd
from solid_checks import assert_solid, face_normals
from veduta import modeling

SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
LINE = [(0, 0, 0), (0, 0, 1)]
RING = [(0, 0, 0), (4, 0, 0), (4, 0, 4), (0, 0, 4)]


def circle(count, radius=1.0):
    angles = np.arange(count) * math.tau / count
    return radius * np.stack([np.cos(angles), np.sin(angles)], axis=1)


def star(rng, count=12):
    return circle(count) * rng.uniform(0.5, 1, (count, 1))


def area(outline):
    x, y = outline.T
    return abs(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def knot(count):
    s = np.arange(count) * math.tau / count
    return np.stack([np.sin(s) + 2 * np.sin(2 * s), np.cos(s) - 2 * np.cos(2 * s), -np.sin(3 * s)], axis=1)


def rolls(rings, tangents):
    """Degrees by which each section turns beyond the least rotation from the tangent before."""
    sides = rings[:, 1] - rings[:, 0]
    sides -= tangents * (sides * tangents).sum(axis=1, keepdims=True)
    angles = []
    for side, following, a, b in zip(sides, sides[1:], tangents, tangents[1:], strict=False):
        carried = vd.rotation(np.cross(a, b), math.acos(a @ b))[:3, :3] @ side
        angles.append(math.atan2(np.cross(carried, following) @ b, carried @ following))
    return np.degrees(angles)


@pytest.mark.parametrize("seed", range(8))
def test_extrusions_have_their_volume_and_genus_in_any_winding_and_place(seed):
    rng = np.random.default_rng(seed)
    size, height = 10.0 ** rng.integers(-8, 8), rng.choice([-2, 3])
    outlines = [star(rng), *(0.08 * star(rng) + (x, 0) for x in (-0.2, 0, 0.2)[: seed % 4])]
    outer, *holes = (size * (each[:: rng.choice([-1, 1])] + 1e5) for each in outlines)
    mesh = modeling.extrude(outer, height * size, holes=holes)
    assert_solid(mesh, 2 - 2 * len(holes))
    assert mesh.volume / size**3 == pytest.approx(
        abs(height) * (2 * area(outlines[0]) - sum(map(area, outlines)))
    )
    assert mesh.bounds[:, 2].sum() == height * size


def test_repeated_points_and_points_in_line_leave_no_empty_faces():
    outline = [
        (0, 0),
        (1, 0),
        (2, 0),
        (3, 0),
        (3, 0),
        (3, 3),
        (2, 3),
        (2, 1),
        (1, 1),
        (1, 3),
        (0, 3),
        (0, 1),
        (0, 0),
    ]
    mesh = modeling.extrude(outline, 1)
    assert_solid(mesh, agreement=0.9999)
    assert (mesh.volume, mesh.area) == pytest.approx((7, 30))
    assert modeling.extrude(outline, 1, caps=False).area == pytest.approx(16)


@pytest.mark.parametrize("seed", range(12))
def test_points_in_line_but_for_rounding_leave_no_empty_faces(seed):
    rng = np.random.default_rng(seed)
    corners = SQUARE if seed % 2 else star(rng)
    outline = np.linspace(corners, np.roll(corners, -1, axis=0), 3, endpoint=False, axis=1).reshape(-1, 2)
    pose = vd.rotation(rng.normal(size=3), 1)[:3, :3]
    assert_solid(modeling.loft([np.insert(outline, 2, z, axis=1) @ pose + 5e6 for z in (0, 1)]))


def test_a_helix_does_not_roll():  # C39
    s = np.linspace(0, 4 * math.pi, 201)
    mesh = modeling.sweep(SQUARE * (0.2, 0.1), np.stack([np.cos(s), np.sin(s), 0.5 * s], axis=1))
    assert_solid(mesh, agreement=0.99)
    assert mesh.volume == pytest.approx(0.2810, rel=0.002)
    rings = mesh.vertices.reshape(201, 4, 3)
    tangents = np.cross(rings[:, 1] - rings[:, 0], rings[:, 2] - rings[:, 1])
    assert abs(rolls(rings, tangents / np.linalg.norm(tangents, axis=1, keepdims=True))).max() < 0.02


@pytest.mark.parametrize("seed", range(8))
def test_mitres_keep_area_times_length(seed):
    rng = np.random.default_rng(seed)
    path = np.cumsum(rng.choice([-1, 1], (9, 3)) * rng.uniform(1, 2, (9, 3)) + (2, 0, 0), axis=0) + 1e6
    half = star(rng)[:6] / 10
    section = np.concatenate([half, -half])[:: rng.choice([-1, 1])]
    for steps in (None, 300):
        mesh = modeling.sweep(section, path, steps=steps)
        assert_solid(mesh)
        assert mesh.volume == pytest.approx(
            area(section) * np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
        )


def test_a_closed_path_spreads_its_roll_evenly():
    mesh = modeling.sweep(SQUARE / 2, knot(300), closed=True)
    assert_solid(mesh, 0, agreement=0.98)
    rings = np.roll(mesh.vertices.reshape(300, 4, 3), 150, axis=0)
    tangents = np.cross(rings[:, 1] - rings[:, 0], rings[:, 2] - rings[:, 1])
    assert abs(rolls(rings, tangents / np.linalg.norm(tangents, axis=1, keepdims=True))).max() < 0.7


def test_closed_paths_join_up():
    for path in (RING, [*RING, RING[0]], 4 * SQUARE):
        frame = modeling.sweep(SQUARE, path, closed=True)
        assert_solid(frame, 0, agreement=0.9999)
        assert frame.volume == pytest.approx(16)
    assert_solid(modeling.sweep(SQUARE, circle(64, 3), closed=True, twist=math.pi / 2), 0)
    holes = [SQUARE / 5 + (x, 0) for x in (-0.2, 0.2)]
    assert_solid(modeling.sweep(SQUARE, circle(64, 3), closed=True, twist=math.pi, holes=holes), 0)


@pytest.mark.parametrize("seed", range(4))
def test_a_closed_path_joins_up_after_changing_shape(seed):
    rng = np.random.default_rng(seed)
    sections = [SQUARE, star(rng, 7), circle(9, 0.5), SQUARE]
    assert_solid(modeling.sweep(sections, circle(40, 6), closed=True), 0)


def test_sections_scale_turn_and_change_shape():
    for options, volume in [
        ({"scale": 2}, 4),
        ({"scale": (1, 0)}, 1 / 3),
        ({"scale": (0, 1, 0)}, 1 / 3),
        ({"scale": [(2, 1), (1, 1)]}, 1.5),
        ({"scale": lambda t: math.sin(math.pi * t)}, 0.5),
        ({"twist": math.pi}, 1),
        ({"twist": -0.3}, 1),
        ({"twist": lambda t: t * t}, 1),
    ]:
        mesh = modeling.sweep(SQUARE, LINE, **options)
        assert_solid(mesh, agreement=0.9)
        assert mesh.volume == pytest.approx(volume, rel=0.003)
    np.testing.assert_allclose(
        modeling.extrude(SQUARE, twist=math.pi / 2, steps=8).vertices[-4], (0.5, -0.5, 1)
    )
    assert modeling.extrude(lambda t: SQUARE * (1 + t)).volume == pytest.approx(7 / 3)
    assert modeling.extrude([SQUARE, np.roll(SQUARE, 2, axis=0)[::-1]]).volume == pytest.approx(1)
    duct = modeling.extrude([SQUARE, circle(30, 0.5)])
    assert_solid(duct)
    ends = [duct.vertices[duct.vertices[:, 2] == z, :2] for z in (0, 1)]
    assert list(map(area, ends)) == pytest.approx([1, area(circle(30, 0.5))])


def test_twisted_walls_have_the_area_of_a_helicoid():
    rate = math.pi
    wall = math.hypot(1, rate / 2) / 2 + math.asinh(rate / 2) / rate
    assert modeling.extrude(SQUARE, twist=rate, caps=False).area == pytest.approx(4 * wall, rel=0.005)


def test_a_bezier_path_ends_square_to_its_tangents():
    curve = modeling.BezierCurve([(0, 0, 0), (0, 0, 2), (1, 2, 3), (3, 2, 3)])
    mesh = modeling.sweep(SQUARE / 4, curve)
    assert_solid(mesh, agreement=0.99)
    np.testing.assert_allclose(mesh.vertices[:4, 2], 0, atol=1e-12)
    np.testing.assert_allclose(mesh.vertices[-4:, 0], 3)


def test_up_turns_the_section():
    for up, extents in [(None, (2, 1, 1)), ((1, 0, 5), (1, 2, 1))]:
        np.testing.assert_allclose(
            np.ptp(modeling.sweep(SQUARE * (2, 1), LINE, up=up).bounds, axis=0), extents
        )


@pytest.mark.parametrize("seed", range(8))
def test_revolutions_obey_pappus(seed):
    rng = np.random.default_rng(seed)
    half = star(rng)[:6]
    profile = np.concatenate([half, -half])[:: rng.choice([-1, 1])] + np.array([3, 7])
    angle = math.tau if seed % 2 else rng.uniform(0.1, 6)
    mesh = modeling.revolve(profile, segments=20, angle=angle)
    assert_solid(mesh, 0 if seed % 2 else 2)
    assert mesh.volume == pytest.approx(area(profile) * 3 * 20 * math.sin(angle / 20))


@pytest.mark.parametrize("angle", [1, math.pi, math.tau])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_profiles_may_touch_the_axis(angle, dtype):
    s = np.linspace(0, math.pi, 33, dtype=dtype)
    ball = modeling.revolve(np.stack([np.sin(s), np.cos(s)], axis=1), angle=angle)
    assert_solid(ball, agreement=0.99)
    assert ball.volume == pytest.approx(2 / 3 * angle, rel=0.005)
    can = modeling.revolve([(0, 0.5), (0, 0), (1, 0), (1, 1), (0, 1)], angle=angle)
    assert_solid(can, agreement=0.99)
    assert can.volume == pytest.approx(angle / 2, rel=0.005)


@pytest.mark.parametrize("order", [1, -1])
def test_open_profiles_give_sheets_that_face_away_from_the_axis(order):
    for profile, closed in [([(1, 0), (1, 2)], True), ([(1, 0), (1, 1), (1, 2)], False)]:
        tube = modeling.revolve(profile[::order], closed=closed)
        assert tube.area == pytest.approx(4 * math.pi, rel=0.001)
        assert (face_normals(tube) * tube.vertices[tube.faces[:, 0]]).sum(axis=1).min() > 0.99
    np.testing.assert_allclose(face_normals(modeling.revolve([(0, 0), (1, 0)][::order]))[:, 1], 1)


@pytest.mark.parametrize("seed", range(8))
def test_lofts_ignore_winding_start_and_direction(seed):
    rng = np.random.default_rng(seed)
    outline, pose = circle(9) * (1, 0.7), vd.rotation(rng.normal(size=3), rng.uniform(0, 3))[:3, :3]
    sections = [
        np.roll(np.insert(outline * size, 2, z, axis=1), rng.integers(9), axis=0)[:: rng.choice([-1, 1])]
        @ pose
        for size, z in [(1, 0), (2, 3), (1, 6)]
    ]
    mesh = modeling.loft(sections[:: rng.choice([-1, 1])])
    assert_solid(mesh)
    assert mesh.volume == pytest.approx(14 * area(outline))
    counts = rng.integers(40, 80, 5)
    pipe = modeling.loft(
        [np.roll(circle(n), rng.integers(n), 0)[:: rng.choice([-1, 1])] for n in counts], range(5)
    )
    assert_solid(pipe, agreement=0.99)
    assert len(pipe.vertices) == counts.sum()
    assert pipe.volume == pytest.approx(4 * math.pi, rel=0.005)


def test_lofts_come_to_points_and_close_on_themselves():
    diamond = modeling.loft([[(0, 0)], SQUARE, [(0, 0)]], [0, 1, 3])
    assert_solid(diamond, agreement=0.999)
    assert diamond.volume == pytest.approx(1)
    assert_solid(modeling.loft([SQUARE, circle(20), [(0, 0)]], [0, 1, 2]))
    sections = list(modeling.sweep(SQUARE, RING, closed=True).vertices.reshape(4, 4, 3))
    sections[2] = sections[2][::-1]
    for second in (sections[1], np.insert(sections[1], 1, sections[1][:2].mean(axis=0), axis=0)):
        frame = modeling.loft([sections[0], second, *sections[2:], sections[0]], closed=True)
        assert_solid(frame, 0)
        assert frame.volume == pytest.approx(16)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: modeling.extrude([]), "must be points"),
        (lambda: modeling.extrude([(0, 0), (1, 1), (2, 2)]), "enclose an area"),
        (lambda: modeling.extrude([(0, 0), (2, 2), (2, 0), (0, 1)]), "cross itself"),
        (lambda: modeling.extrude(circle(5)[[0, 2, 4, 1, 3]]), "cross itself"),
        (lambda: modeling.extrude(SQUARE, holes=[SQUARE / 2 + 3]), "inside it"),
        (lambda: modeling.extrude(SQUARE, holes=[SQUARE / 2 + 0.4]), "inside it"),
        (lambda: modeling.extrude(SQUARE, holes=[SQUARE / 2, SQUARE / 4]), "apart"),
        (lambda: modeling.extrude(SQUARE, 0), "height"),
        (lambda: modeling.extrude(SQUARE, scale=(1, 0, 1)), "scale"),
        (lambda: modeling.extrude(SQUARE, scale=(1, 0), holes=[SQUARE / 2]), "scale"),
        (lambda: modeling.extrude(SQUARE, twist=1e12), "GB"),
        (lambda: modeling.extrude(lambda t: circle(4 + int(2 * t))), "equally many"),
        (lambda: modeling.sweep(SQUARE, [(1, 2, 3)] * 2), "2 different points"),
        (lambda: modeling.sweep(SQUARE, [*LINE, LINE[0]]), "doubles back"),
        (lambda: modeling.sweep(SQUARE, [(0, 0, 0), (0, 0, math.nan)]), "finite"),
        (lambda: modeling.sweep(SQUARE, LINE, up=(0, 0, 1)), "up must not"),
        (lambda: modeling.sweep(SQUARE, RING, closed=True, twist=1), "end as it starts"),
        (lambda: modeling.revolve(SQUARE), "cross the axis"),
        (lambda: modeling.revolve(SQUARE + 1, angle=360), "angle"),
        (lambda: modeling.revolve(SQUARE + 1, segments=10**12), "GB"),
        (lambda: modeling.loft([SQUARE, SQUARE]), "heights"),
        (lambda: modeling.loft([SQUARE], [0]), "at least 2"),
        (lambda: modeling.loft([SQUARE, 2 * SQUARE], [0, 0]), "one plane"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("offset", [-5, 5])
def test_a_section_on_either_side_of_a_bends_centre_faces_outward(offset, closed):
    aside = np.array([offset, 0])
    path = circle(200, 3)[: 200 if closed else 101]
    solid = modeling.sweep(SQUARE + aside, path, closed=closed, holes=[SQUARE / 2 + aside])
    assert solid.check().closed
    assert solid.check().oriented
    turn = math.tau if closed else math.pi
    assert solid.volume == pytest.approx(0.75 * turn * abs(3 - offset), rel=0.03)
    assert np.einsum("fcj,fj->fc", solid.normals, face_normals(solid)).min() > 0


def test_few_steps_do_not_twist_walls_through_each_other():
    solid = modeling.extrude(SQUARE, 5, twist=math.pi, steps=1)
    assert np.einsum("fcj,fj->fc", solid.normals, face_normals(solid)).min() > 0


def test_a_section_from_a_function_must_hold_its_holes_all_the_way():
    with pytest.raises(ValueError, match="holes must lie inside"):
        modeling.sweep(lambda t: SQUARE * (1 - 0.9 * math.sin(math.pi * t)), LINE, holes=[SQUARE / 2])


def test_a_hole_must_leave_something():
    with pytest.raises(ValueError, match="holes must lie inside"):
        modeling.extrude(SQUARE, holes=[SQUARE])


def test_a_straight_profile_is_told_how_to_make_a_sheet():
    with pytest.raises(ValueError, match="closed=False"):
        modeling.revolve([(1, 0), (1, 1), (1, 2)])


@pytest.mark.parametrize("height", [1, -1])
def test_caps_show_their_texture_unmirrored(height):
    solid = modeling.extrude(SQUARE, height)
    for side in (1, -1):
        is_cap = face_normals(solid)[:, 2] * side > 0.5
        corners = solid.vertices[solid.faces[is_cap]]
        np.testing.assert_allclose(solid.uv[is_cap], 0.5 + corners[..., :2] * (side, -1))


def test_a_downward_extrusion_is_drawn_with_its_own_uvs():
    solid = modeling.extrude(SQUARE, -1)
    rebuilt = vd.Mesh(solid.vertices, solid.faces, normals=solid.normals, uv=solid.uv)
    ramp = np.arange(192, dtype=np.uint8).reshape(8, 8, 3)
    pictures = []
    for mesh in (solid, rebuilt):
        scene = vd.Scene()
        scene.add(mesh, material=vd.Material(base_color_texture=vd.Texture(ramp), unlit=True))
        pictures.append(vd.render(scene, size=(32, 32)).color)
    np.testing.assert_allclose(*pictures, atol=1)
