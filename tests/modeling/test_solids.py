"""Booleans, hulls and cuts against closed forms and identities of volume."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

import veduta as vd
from veduta import modeling
from veduta.geometry.merging import merge
from veduta.geometry.transforms import rotation, scaling, translation
from veduta.modeling import convex_hull, cut, difference, intersection, outline, union


def block(low, size=2.0, **attributes):
    box = modeling.box(size)
    return vd.Mesh(box.vertices + np.divide(size, 2) + low, box.faces, **attributes)


def inverted(mesh):
    return vd.Mesh(mesh.vertices, mesh.faces[:, ::-1])


def assert_solid(mesh):
    """With coincident vertices joined, each edge is run once each way."""
    faces = np.unique(mesh.vertices, axis=0, return_inverse=True)[1].ravel()[mesh.faces]
    edges = np.stack([faces, np.roll(faces, -1, axis=1)], axis=-1).reshape(-1, 2)
    forward, backward = np.sort(edges @ (1 << 32, 1)), np.sort(edges @ (1, 1 << 32))
    assert np.array_equal(forward, backward) and np.diff(forward).all()
    assert mesh.is_empty or mesh.volume > 0


def random_solid(rng):
    shape = rng.choice([modeling.sphere, modeling.torus, modeling.cone, modeling.cylinder])(segments=16)
    return shape.transformed(translation(rng.uniform(-0.5, 0.5, 3)) @ rotation(rng.normal(size=3), 1))


def face_normals(mesh):
    a, b, c = mesh.vertices[mesh.faces.T]
    return np.cross(b - a, c - a)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e12)])
def test_c33_coplanar_faces(scale, shift):
    place = translation([shift] * 3) @ scaling(scale)
    a, b = block((0, 0, 0)).transformed(place), block((1, 1, 0)).transformed(place)
    results = union(a, b), intersection(a, b), difference(a, b), union(a, a)
    for mesh, expected in zip(results, [(14, 38), (2, 10), (6, 22), (8, 24)], strict=True):
        assert_solid(mesh)
        assert (mesh.volume / scale**3, mesh.area / scale**2) == pytest.approx(
            expected, rel=1e-3 if shift else 1e-9
        )
    assert difference(a, a).is_empty


@pytest.mark.parametrize("seed", range(10))
def test_volumes_add_up(seed):
    rng = np.random.default_rng(seed)
    a, b = random_solid(rng), random_solid(rng)
    either, both, only = union(a, b), intersection(a, b), difference(a, b)
    for mesh in (either, both, only):
        assert_solid(mesh)
    assert either.volume + both.volume == pytest.approx(a.volume + b.volume, rel=1e-10)
    assert only.volume + both.volume == pytest.approx(a.volume, rel=1e-10)


@pytest.mark.parametrize("seed", range(10))
def test_cubes_that_touch_in_every_way(seed):
    cells = np.argwhere(np.random.default_rng(seed).random((3, 3, 3)) < 0.5)
    cubes = [block(cell, 1.0) for cell in cells]
    soup = merge(cubes)
    soup = vd.Mesh(soup.vertices[soup.faces].reshape(-1, 3), np.arange(soup.faces.size).reshape(-1, 3))
    for mesh in (union(*cubes), union(merge(cubes)), union(soup)):
        assert_solid(mesh)
        assert mesh.volume == pytest.approx(len(cells))
        rest = difference(block((0, 0, 0), 3.0), mesh)
        assert_solid(rest)
        assert rest.volume == pytest.approx(27 - len(cells))


def test_attributes_follow_their_faces():
    plain = block((0, 0, 0))
    a = block(
        (0, 0, 0),
        uv=plain.vertices[:, :2] / 2,
        colors=np.tile(np.uint8([200, 10, 30]), (len(plain.vertices), 1)),
        vertex_data={"height": plain.vertices[:, 2]},
        face_data={"part": np.full(12, 7)},
    )
    ball = modeling.sphere(segments=32)
    mesh = difference(a, ball)
    assert_solid(mesh)
    corners, is_box = mesh.vertices[mesh.faces], mesh.face_data["part"] == 7
    assert 0 < is_box.sum() < len(is_box)
    assert mesh.uv[is_box] == pytest.approx(corners[is_box, :, :2] / 2, abs=1e-6)
    assert mesh.colors.dtype == np.uint8 and (mesh.colors[is_box] == (200, 10, 30)).all()
    heights = mesh.vertex_data["height"][mesh.faces]
    assert heights[is_box] == pytest.approx(corners[is_box, :, 2]) and not heights[~is_box].any()
    assert mesh.normals[~is_box] == pytest.approx(-corners[~is_box], abs=0.01)
    assert np.abs(mesh.normals[is_box]).max(axis=2) == pytest.approx(1)


def test_inside_out_and_overlapping_shells():
    a, b, hole = block((0, 0, 0)), block((1, 1, 0)), block((0.25, 0.25, 0.25), 0.5)
    hollow = merge([a, inverted(hole)])
    mixed = vd.Mesh(a.vertices, np.concatenate([a.faces[:5, ::-1], a.faces[5:]]))
    for mesh, volume in [
        (inverted(a), 8),
        (mixed, 8),
        (merge([a, b]), 14),
        (merge([a, a]), 8),
        (merge([a, hole]), 8),
        (merge([a, inverted(block((3, 0, 0), 1.0))]), 9),
        (hollow, 7.875),
        (inverted(hollow), 7.875),
        (merge([hollow, b, block((0.4, 0.4, 0.4), 0.1)]), 13.876),
    ]:
        result = intersection(mesh, block((-5, -5, -5), 10.0))
        assert_solid(result)
        assert result.volume == pytest.approx(volume)


def test_a_surface_through_itself_is_refused():
    ring = modeling.torus()
    x, y, z = ring.vertices.T
    angle, radius = 2 * np.arctan2(z, x), np.hypot(x, z)
    twice = ring.with_vertices(
        np.column_stack([radius * np.cos(angle), y + 0.1 * x + 0.1 * z, radius * np.sin(angle)])
    )
    with pytest.raises(ValueError, match=r"operand 1 .* passes through itself.*watertight"):
        union(twice, block((0, 0, 0)))


def test_an_open_operand_is_named():
    a = block((5, 5, 5))
    with pytest.raises(ValueError, match=r"operand 2 .* is open.* 3 edges.*\([57], [57], [57]\).*fill_holes"):
        difference(a, vd.Mesh(a.vertices, a.faces[1:]))
    with pytest.raises(ValueError, match=r"more than two faces.*repair"):
        union(vd.Mesh(a.vertices, np.concatenate([a.faces, a.faces[:1]])))


def test_empty_operands():
    a, nothing = block((0, 0, 0)), vd.Mesh([], [])
    assert union(nothing, a).volume == difference(a, nothing).volume == pytest.approx(8)
    assert intersection(a, nothing).is_empty and difference(nothing, a).is_empty and union(nothing).is_empty
    assert cut(nothing, (0, 0, 0), (0, 1, 0)).is_empty and outline(nothing, (0, 0, 0), (0, 1, 0)).is_empty


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1, 1e8)])
def test_hull_agrees_with_qhull(scale, shift):
    points = np.random.default_rng(0).normal(size=(500, 3))
    hull = convex_hull(vd.PointCloud(points * scale + shift))
    assert_solid(hull)
    assert hull.volume / scale**3 == pytest.approx(ConvexHull(points).volume)


def test_hull_of_a_flat_thing_is_refused():
    with pytest.raises(ValueError, match="one plane"):
        convex_hull(modeling.plane(cells=3))


@pytest.mark.parametrize("seed", range(6))
def test_the_sides_of_a_cut_add_up(seed):
    rng = np.random.default_rng(seed)
    mesh, normal = random_solid(rng), rng.normal(size=3)
    point = mesh.vertices.mean(axis=0)
    back, front = cut(mesh, point, normal), cut(mesh, point, -normal)
    assert_solid(back)
    assert back.volume + front.volume == pytest.approx(mesh.volume)
    assert ((back.vertices - point) @ normal).max() < 1e-12
    skin = cut(mesh, point, normal, cap=False)
    assert skin.area + cut(mesh, point, -normal, cap=False).area == pytest.approx(mesh.area)
    loops = outline(mesh, point, normal)
    assert np.array_equal(*np.sort(loops.segments.T))
    enclosed = np.cross(*loops.points[loops.segments.T]).sum(axis=0) @ normal / np.linalg.norm(normal) / 2
    assert enclosed == pytest.approx(back.area - skin.area)


def test_cuts_through_vertices_along_faces_and_past_the_mesh():
    a = block((0, 0, 0))
    for height, volume in [(-1e9, 0), (0, 0), (0.5, 2), (2, 8), (1e9, 8)]:
        assert cut(a, (0, height, 0), (0, 1, 0)).volume == pytest.approx(volume)
    ball = modeling.sphere()
    half = cut(ball, (0, 0, 0), (0, 1, 0), cap=False)
    assert half.area == pytest.approx(ball.area / 2) and len(half.faces) == len(ball.faces) // 2
    assert len(outline(ball, (0, 0, 0), (0, 1, 0)).segments) == 64


def test_an_open_mesh_is_cut_without_a_cap():
    sheet = modeling.plane(cells=3)
    part = cut(sheet, (0.25, 0, 0), (1, 0, 0))
    assert part.area == pytest.approx(0.75) and part.uv[..., 0].max() == pytest.approx(0.75)
    assert (face_normals(part) @ face_normals(sheet)[0] > 0).all()
    with pytest.raises(ValueError, match="mesh is open"):
        cut(sheet, (0, 0, 0), (1, 0, 0), cap=True)


def test_a_double_sided_sheet_adds_nothing():
    sheet = modeling.plane(5, cells=2)
    assert union(merge([sheet, inverted(sheet)]), block((0, 0, 0))).volume == pytest.approx(8)


def test_the_hull_of_a_scene_holds_its_points_and_lines():
    scene = vd.Scene()
    scene.add(vd.PointCloud(block(0).vertices))
    assert convex_hull(scene).volume == pytest.approx(8)
    scene.add(block(0), transform=translation((2, 0, 0)))
    scene.add(vd.Lines([(0, 1, 1), (3, 1, 1)], [(0, 1)]), transform=translation((4, 0, 0)))
    assert convex_hull(scene).volume == pytest.approx(16 + 4)


def test_a_scene_without_triangles_is_not_taken_for_an_empty_solid():
    for geometry in (vd.PointCloud([(0, 0, 0)]), vd.Volume(np.ones((2, 2, 2)))):
        scene = vd.Scene()
        scene.add(geometry)
        with pytest.raises(ValueError, match=r"operand 2 .* has no triangles"):
            difference(block(0), scene)
        with pytest.raises(ValueError, match="has no triangles"):
            cut(scene, (0, 0, 0), (0, 0, 1))
    with pytest.raises(ValueError, match="isosurface"):
        convex_hull(scene)
    assert union(block(0), vd.Scene()).volume == pytest.approx(8)


def test_cracks_left_by_rounding_do_not_open_a_solid():
    whole = block(0)
    corners = whole.vertices[whole.faces].reshape(-1, 3)
    noise = np.random.default_rng(0).normal(size=corners.shape)
    faces = np.arange(len(corners)).reshape(-1, 3)
    cracked = vd.Mesh(corners + 1e-12 * noise, faces, uv=corners[:, :2] / 2)
    half = cut(cracked, (1, 1, 1), (0, 0, 1))
    for solid, volume in ((difference(cracked, block(1)), 7), (half, 4)):
        assert_solid(solid)
        assert solid.volume == pytest.approx(volume) and solid.uv is not None
    assert np.array_equal(*np.sort(outline(cracked, (1, 1, 1), (0, 0, 1)).segments.T))
    with pytest.raises(ValueError, match="is open"):
        union(vd.Mesh(corners + 1e-3 * noise, faces))


@pytest.mark.parametrize("sides", [(1, 1, 1e-6), (1e-5, 1, 1), (1, 1e-3, 1e-3)])
@pytest.mark.parametrize("seed", range(3))
def test_the_hull_of_a_plate_or_a_needle_loses_no_point(sides, seed):
    rng = np.random.default_rng(seed)
    points = rng.random((500, 3))
    hull = convex_hull(points * sides @ np.linalg.qr(rng.normal(size=(3, 3))).Q)
    assert_solid(hull)
    assert hull.volume / np.prod(sides) == pytest.approx(ConvexHull(points).volume)


CROWN = np.array([(0, 0), (1, 0), (2, 1), (3, 0), (4, 0), (4, 3), (3, 1), (2, 3), (0, 3)])


@pytest.mark.parametrize(
    "make",
    [
        lambda: modeling.extrude(CROWN),
        lambda: modeling.revolve(np.add(CROWN, (1, 0)), segments=6),
        lambda: modeling.torus(segments=8, sides=4),
        lambda: inverted(modeling.cylinder(segments=8)),
        lambda: merge([block(0), block((2, 2, 0)), block((1, 0.5, 1))]),
    ],
)
def test_cuts_along_ridges_and_valleys_and_through_saddles_leave_solids(make):
    mesh, rng = make(), np.random.default_rng(0)
    whole = union(mesh).volume
    for _ in range(25):
        normal = rng.permutation([1, rng.integers(-1, 2), 0])
        point = rng.choice(mesh.vertices) + rng.choice([0, 1e-13]) * normal
        sides = cut(mesh, point, normal), cut(mesh, point, -normal)
        for side in sides:
            assert_solid(side)
            assert side.check().manifold
        assert sides[0].volume + sides[1].volume == pytest.approx(whole)


def test_a_cap_is_flat_and_has_the_attributes_of_a_cutter():
    ball = modeling.sphere(segments=12)
    red = np.tile((1.0, 0, 0), (len(ball.vertices), 1))
    labels = {"label": np.ones(len(ball.faces), int)}
    mesh = vd.Mesh(ball.vertices, ball.faces, normals=ball.normals, uv=ball.uv, colors=red, face_data=labels)
    half = cut(mesh, (0, 0, 0.2), (0, 0, 1))
    is_cap = half.face_data["label"] == 0
    assert np.array_equal(is_cap, np.isclose(half.vertices[half.faces][..., 2], 0.2).all(axis=1))
    assert np.allclose(half.normals[is_cap], (0, 0, 1)) and np.allclose(half.colors[~is_cap], (1, 0, 0))
    assert (half.uv[is_cap].min(), half.uv[is_cap].max()) == pytest.approx((0, 1), abs=1e-6)


def test_a_cut_refuses_a_shell_that_passes_through_itself():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    eight = np.column_stack([2 * np.cos(angles), np.sin(2 * angles), 0.01 * np.sin(angles)])
    tube = modeling.sweep([(-0.3, -0.3), (0.3, -0.3), (0.3, 0.3), (-0.3, 0.3)], eight, closed=True)
    with pytest.raises(ValueError, match="mesh passes through itself"):
        cut(tube, (1, 0, 0), (1, 0, 0))


def test_twins_that_are_drawn_the_same_way_are_still_parted():
    from veduta.modeling.solids.frames import part_twins

    vertices = np.array([(0.0, 0, 0), (0, 0, 0), (1, 0, 0), (0, 1, 0)])
    part_twins(vertices, np.array([(0, 2, 3), (1, 3, 2)], np.int32))
    assert (vertices[0] != vertices[1]).any() and abs(vertices[:2]).max() < 1e-10


def test_a_cap_does_not_fold_where_parts_touch():
    is_set = np.unpackbits(np.frombuffer(bytes.fromhex("912edd2c7751fe1e"), np.uint8)).reshape(4, 4, 4)
    turn = rotation((-0.1586067043772969, 0.5303334314077468, -1.3282946293867057), 1)
    mesh = modeling.block_mesh(vd.Volume(is_set.astype(bool))).transformed(turn)
    point, normal = turn[:3, :3] @ (-0.4, 2.5, 2.6), turn[:3, :3] @ (1.0, 0.0, 1.0)
    part = cut(mesh, point, normal)
    is_cap = (abs((part.vertices - point) @ normal) < 1e-8)[part.faces].all(axis=1)
    assert (face_normals(part)[is_cap] @ normal).min() > -1e-6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "shape", [modeling.sphere(segments=16), modeling.cylinder(segments=16), modeling.box((1, 2, 3))]
)
def test_a_cut_a_hair_from_vertices_leaves_no_slivers_even_in_float32(shape, dtype):
    rng = np.random.default_rng(0)
    for offset in np.repeat([0, 1e-11, 1e-9, 1e-8, 1e-7, 1e-6, 2e-6, 4e-6, 1e-5], 4):
        turn, normal = rotation(rng.normal(size=3), 1)[:3, :3], rng.permutation([1, rng.integers(2), 0])
        mesh = vd.Mesh((shape.vertices @ turn.T).astype(dtype), shape.faces)
        point, normal = turn @ (rng.choice(shape.vertices) + offset * normal), turn @ normal
        sides = cut(mesh, point, normal), cut(mesh, point, -normal)
        assert sides[0].volume + sides[1].volume == pytest.approx(mesh.volume, rel=2e-6)
        for side in (each for each in sides if not each.is_empty):
            assert ((side.vertices - point) @ normal * (1 if side is sides[0] else -1)).max() < 3e-6
            for stored in (side, vd.Mesh(side.vertices.astype(np.float32), side.faces)):
                report = stored.check()
                assert report.closed and report.manifold and not len(report.degenerate_faces)


def test_a_cut_is_exact_in_detail_that_is_far_finer_than_the_mesh():
    foil = modeling.box((1, 1e-8, 1))
    assert cut(foil, (0, 2.5e-9, 0), (0, 1, 0)).volume == pytest.approx(0.75e-8, rel=1e-9, abs=0)
    speck_and_block = merge([block(0, 1e-7), block(1)])
    assert cut(speck_and_block, (0, 0, 3e-8), (0, 0, 1)).volume == pytest.approx(3e-22, rel=1e-9, abs=0)


def test_a_capped_cut_does_not_inherit_faces_without_area():
    vertices = [(0, 0, 0), (2, 0, 0), (0, 2, 0), (0, 0, 2), (1, 0, 0)]
    mesh = vd.Mesh(vertices, [(0, 2, 1), (0, 3, 2), (1, 2, 3), (0, 4, 3), (4, 1, 3), (0, 1, 4)])
    part = cut(mesh, (1.5, 0, 0), (1, 0, 0))
    assert_solid(part)
    assert len(mesh.check().degenerate_faces) and not len(part.check().degenerate_faces)
