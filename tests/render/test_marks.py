"""Points and lines, against their closed forms."""

import pickle

import numpy as np
import pytest

import veduta as vd
from shapes import wall

SIZE = (150, 90)
ROWS, COLUMNS = np.mgrid[: SIZE[1], : SIZE[0]]
PIXELS = np.stack([COLUMNS, ROWS], axis=-1).astype(float)
PERSPECTIVE = vd.Camera.perspective(np.eye(4), 0.9, SIZE)
ORTHOGRAPHIC = vd.Camera.orthographic(np.eye(4), 3.0, SIZE)
FOCAL = SIZE[1] / 2 / np.tan(0.45)
RED, BLUE = vd.Material((1, 0, 0), unlit=True), vd.Material((0, 0, 1), unlit=True)
QUAD = [[0, 1, 2, 3]]


def draw(*items, camera=PERSPECTIVE, samples=4, transform=None, **options):
    scene = vd.Scene()
    for item in items:
        geometry, material = item if isinstance(item, tuple) else (item, None)
        scene.add(geometry, material=material, transform=transform)
    outputs = ("color", "radiance", "depth", "node_id", "face_id")
    return vd.render(
        scene, camera, method=vd.Raster(samples=samples, shadows=None), outputs=outputs, **options
    )


def at(pixels, depth, camera=PERSPECTIVE):
    pixels = np.asarray(pixels, float)
    return camera.unproject(pixels, np.broadcast_to(depth, pixels.shape[:-1]))


def distance_to_segment(a, b):
    along = np.subtract(b, a, dtype=float)
    progress = np.clip((PIXELS - a) @ along / (along @ along), 0, 1)
    return np.linalg.norm(PIXELS - a - progress[..., None] * along, axis=-1), progress


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("camera", [PERSPECTIVE, ORTHOGRAPHIC])
@pytest.mark.parametrize("widest", [1.2, 3, 25])
def test_the_nearest_disc_is_seen(samples, camera, widest):
    random = np.random.default_rng(1)
    centres, depths = random.uniform(-8, 158, (400, 2)), random.uniform(1, 5, 400)
    sizes = random.uniform(0.2, widest, 400)
    frame = draw(vd.PointCloud(at(centres, depths, camera), size=sizes), camera=camera, samples=samples)

    offsets = PIXELS[..., None, :] - centres
    outside = np.minimum(np.linalg.norm(offsets, axis=-1) - sizes / 2, np.abs(offsets).max(axis=-1) - 0.5)
    seen = np.where(outside < 0, depths, np.inf)
    expected = np.where(np.isfinite(seen.min(axis=-1)), seen.argmin(axis=-1), -1)
    is_clear = np.abs(outside).min(axis=-1) > 0.01
    assert (frame.face_id == expected)[is_clear].all()
    is_hit = frame.face_id >= 0
    np.testing.assert_allclose(frame.depth[is_hit], depths[frame.face_id[is_hit]], rtol=1e-5)
    assert (frame.node_id == np.where(is_hit, 0, -1)).all()


@pytest.mark.parametrize("position", [(40, 30), (40.5, 30.5), (63.5, 31.5), (40.4, 30)])
def test_a_point_of_one_pixel_covers_exactly_that(position):
    frame = draw(vd.PointCloud(at([position], 2), size=1))
    assert (frame.node_id == 0).sum() == 1
    assert int(frame.color[..., 3].sum()) == pytest.approx(255, abs=2)


@pytest.mark.parametrize(("depth", "scale"), [(2, 1), (4, 1), (2, 1e-6), (2, 1e6)])
def test_a_size_in_world_units_follows_distance_and_scale(depth, scale):
    frame = draw(vd.PointCloud([[0, 0, -depth]], size=0.8, units="world"), transform=vd.scaling(scale))
    assert frame.color[..., 3].sum() / 255 == pytest.approx(np.pi * (0.4 * FOCAL / depth) ** 2, rel=0.01)


def test_points_of_no_size_and_behind_the_camera_are_not_drawn():
    cloud = vd.PointCloud([[0, 0, -1], [0, 0, 1], [0, 0, 0], [0, 0, -3]], size=[0, 9, 9, 9])
    assert set(np.unique(draw(cloud).face_id)) == {-1, 3}


def test_points_show_their_own_colours_unless_they_have_normals():
    position, colors = at([[30, 30], [90, 30]], 2), np.array([[200, 100, 50]] * 2, np.uint8)
    assert draw(vd.PointCloud(position, colors=colors, size=9), exposure=3).color[30, 30].tolist() == [
        200,
        100,
        50,
        255,
    ]

    scene = vd.Scene()
    cloud = vd.PointCloud(position, normals=[[0, 0, 2], [0, 3**0.5, 1]], size=9)
    scene.add(cloud, material=vd.Material(0.5, specular=0))
    scene.add(vd.DirectionalLight(intensity=np.pi))
    radiance = vd.render(scene, PERSPECTIVE, outputs="radiance", lighting="scene").radiance
    np.testing.assert_allclose(radiance[30, [30, 90], 0], [0.5, 0.25], rtol=1e-3)


@pytest.mark.parametrize(
    "material",
    [
        vd.Phong(shading="gouraud"),
        vd.Phong(shading="flat"),
        vd.Material(normal_texture=np.full((2, 2, 3), 0.5)),
    ],
)
def test_marks_take_any_material(material):
    points = at(np.random.default_rng(0).uniform(0, 90, (100, 2)), 2)
    frame = draw(
        (vd.PointCloud(points), material), (vd.Lines(points, np.arange(100).reshape(-1, 2)), material)
    )
    assert np.isfinite(frame.radiance).all()
    assert frame.radiance[frame.color[..., 3] == 255].min() > 0


@pytest.mark.parametrize("width", [1, 2.5, 17])
@pytest.mark.parametrize(
    "ends", [((10.2, 12.3), (139.1, 70.6)), ((70.3, -900), (80.1, 7000)), ((5.3, 80.2), (9.1, 4.4))]
)
def test_a_segment_covers_what_lies_within_its_width(width, ends):
    frame = draw(vd.Lines(at(ends, [1, 4]), [[0, 1]], width=width, colors=vd.linear([[0.0] * 3, [1.0] * 3])))
    distance, progress = distance_to_segment(*ends)
    is_hit = frame.node_id == 0
    assert (is_hit == (distance < width / 2))[abs(distance - width / 2) > 0.01].all()
    depth = 1 / (1 - 0.75 * progress)
    np.testing.assert_allclose(frame.depth[is_hit], depth[is_hit], rtol=1e-4)
    cover = frame.color[..., 3] / 255
    np.testing.assert_allclose(frame.radiance[..., 0], cover * (depth - 1) / 3, atol=4e-3)
    assert (cover % 1).any()


def test_a_line_between_two_rows_takes_one():
    frame = draw(vd.Lines(at([[-5, 30.5], [200, 30.5]], 2), [[0, 1]], width=1))
    assert ((frame.node_id == 0).sum(axis=0) == 1).all()


@pytest.mark.parametrize("alpha", [1.0, 0.5])
def test_segments_join_without_a_gap_or_a_bead(alpha):
    corners = [(20, 20), (75, 60), (90, 15), (140, 70)]
    lines = vd.Lines(at(corners, [2, 3, 2.5, 2]), [[0, 1], [1, 2], [2, 3]], width=9)
    frame = draw((lines, vd.Material((1, 0, 0, alpha), unlit=True)))
    distances = np.array([distance_to_segment(*corners[i : i + 2])[0] for i in range(3)])
    np.testing.assert_allclose(frame.color[distances.min(axis=0) < 4, 3], 255 * alpha, atol=1)
    is_alone = (distances.min(axis=0) < 4) & ((distances < 5).sum(axis=0) == 1)
    assert (frame.face_id == distances.argmin(axis=0))[is_alone].all()


@pytest.mark.parametrize("near", [None, 2.0])
def test_a_line_through_the_eye_plane_is_clipped(near):
    camera = vd.Camera.perspective(np.eye(4), 0.9, SIZE, near=near)
    frame = draw(vd.Lines([[0, -0.5, 1000], [0, -0.5, -10]], [[0, 1]], width=2), camera=camera)
    rows = np.flatnonzero((frame.node_id == 0).any(axis=1))
    assert rows[0] == pytest.approx(44.5 + 0.05 * FOCAL, abs=1)
    assert rows[-1] == pytest.approx(44.5 + 0.25 * FOCAL if near else 89, abs=1)
    np.testing.assert_allclose(frame.depth[rows[1:-1], 75], 0.5 * FOCAL / (rows[1:-1] - 44.5), rtol=2e-4)


def test_see_through_points_blend_in_order():
    def disc(depth, color):
        return vd.PointCloud(at([[50, 40]], depth), size=8), vd.Material((*color, 0.5), unlit=True)

    frame = draw(disc(3, (0, 1, 0)), disc(2, (1, 0, 0)), disc(5, (1, 1, 1)), (wall(-4), BLUE))
    np.testing.assert_allclose(frame.radiance[40, 50], [0.5, 0.25, 0.25], atol=1e-6)
    assert (frame.node_id[40, 50], frame.depth[40, 50]) == (1, pytest.approx(2))


def floor_scene():
    """A floor, and a line, large and small points and a decal on it."""
    random = np.random.default_rng(3)
    spots = random.uniform(-0.7, 0.7, (40, 3)) * (1, 0, 1)
    floor = vd.Mesh([[-3, 0, -30], [-3, 0, 30], [3, 0, 30], [3, 0, -30]], QUAD)
    return floor, {
        "lines": vd.Lines(spots, np.arange(40).reshape(-1, 2), width=5),
        "discs": vd.PointCloud(spots, size=9),
        "dots": vd.PointCloud(spots, size=2.5),
        "decal": vd.Mesh([[-0.6, 0, -0.9], [-0.7, 0, 0.8], [0.5, 0, 0.9], [0.6, 0, -0.7]], QUAD),
    }


@pytest.mark.parametrize("kind", ["lines", "discs", "dots", "decal"])
@pytest.mark.parametrize("scale", [1e-5, 1, 1e6])
@pytest.mark.parametrize("elevation", [1.3, 0.3, 0.02])
@pytest.mark.parametrize("is_parallel", [False, True])
@pytest.mark.parametrize(("under", "over"), [(1, 1), (1, 0.999), (0.9, 1)])
def test_what_lies_on_a_surface_shows_whole(kind, scale, elevation, is_parallel, under, over):
    floor, overlays = floor_scene()
    turn = vd.translation((40 * scale, 0, 0)) @ vd.rotation((1, 2, 3), 0.7)
    pose = turn @ vd.look_at(2.5 * scale * np.array([0.2, np.sin(elevation), np.cos(elevation)]), (0, 0, 0))
    camera = (
        vd.Camera.orthographic(pose, 2 * scale, SIZE)
        if is_parallel
        else vd.Camera.perspective(pose, 0.9, SIZE)
    )
    place = {"camera": camera, "transform": turn @ vd.scaling(scale)}
    overlay = overlays[kind], vd.Material((1, 0, 0, over), unlit=True, decal=kind == "decal")
    ground = floor, vd.Material((0, 0, 1, under), unlit=True)
    alone, bare, both = draw(overlay, **place), draw(ground, **place), draw(overlay, ground, **place)

    is_overlay = alone.node_id == 0
    assert is_overlay.any()
    assert ((both.node_id == 0) == is_overlay).all()
    np.testing.assert_allclose(both.radiance[..., 0], alone.radiance[..., 0], atol=2e-3)
    if under == 1:
        np.testing.assert_allclose(both.depth[bare.depth > 0], bare.depth[bare.depth > 0], rtol=1e-4)


@pytest.mark.parametrize("kind", ["lines", "discs", "dots", "decal"])
def test_what_lies_just_behind_a_surface_is_hidden(kind):
    _, overlays = floor_scene()
    behind = vd.translation((0, 0, -2.002)) @ vd.rotation((1, 0, 0), np.pi / 2)
    overlay = overlays[kind].transformed(behind), vd.Material(decal=True)
    assert (draw(overlay).node_id == 0).any()
    assert (draw(wall(-2), overlay).node_id == 0).all()


@pytest.mark.parametrize("kind", ["lines", "discs", "dots", "decal"])
@pytest.mark.parametrize("reach", [1e2, 1e4])
@pytest.mark.parametrize("seed", range(3))
def test_a_vast_slanted_floor_hides_nothing_on_it(kind, reach, seed):
    """Its corners are rounded by much more than what is in view."""
    floor, overlays = floor_scene()
    turn = vd.rotation(np.random.default_rng(seed).normal(size=3), 0.7)
    camera = vd.Camera.perspective(turn @ vd.look_at((1, 0.5, 2), (0, 0, 0)), 0.9, SIZE)
    overlay = overlays[kind].transformed(turn), vd.Material(decal=True)
    floor = floor.transformed(
        turn @ vd.translation((reach / 7, 0, 0)) @ vd.scaling((reach / 3, 1, reach / 31))
    )
    assert (
        (draw(overlay, floor, camera=camera).node_id == 0) == (draw(overlay, camera=camera).node_id == 0)
    ).all()


def test_the_last_of_several_overlays_wins_everywhere():
    floor, overlays = floor_scene()
    camera = vd.Camera.perspective(vd.look_at((1, 0.7, 2), (0, 0, 0)), 0.9, SIZE)
    decal = vd.Material(decal=True)
    first, second = overlays["decal"], overlays["decal"].transformed(vd.rotation((0, 1, 0), 0.4))
    items = [floor, (first, decal), (second, decal), overlays["lines"], overlays["discs"]]
    masks = [np.where(draw(item, camera=camera).node_id == 0, i, -1) for i, item in enumerate(items)]
    assert (draw(*items, camera=camera).node_id == np.max(masks, axis=0)).all()


def test_the_threads_change_nothing():
    random = np.random.default_rng(0)
    points = random.normal(size=(20_000, 3)) - (0, 0, 2)
    items = (
        vd.PointCloud(points, colors=random.random((20_000, 3))),
        vd.Lines(points, random.integers(0, 999, (300, 2))),
    )
    before = vd.get_threads()
    try:
        frames = [vd.set_threads(count) or draw(*items, wall(-3)) for count in (1, 3)]
    finally:
        vd.set_threads(before)
    assert (frames[0].color == frames[1].color).all()
    assert (frames[0].face_id == frames[1].face_id).all()


def test_bounds_and_framing_count_marks_and_queries_do_not():
    scene = vd.Scene()
    scene.add(vd.PointCloud([[-3, 0, 0], [0, 1, 0]]))
    scene.add(vd.Lines([[0, 0, 0], [2, 0, 0], [99, 99, 99]], [[0, 1]]), transform=vd.translation((1, 0, 0)))
    mesh = scene.add(vd.Mesh([[-1, -1, -1], [1, -1, -1], [0, 1, -1]], [[0, 1, 2]]))
    assert scene.bounds.tolist() == [[-3, -1, -1], [3, 1, 0]]
    assert scene.bounding_sphere.radius == pytest.approx(3)
    frame = vd.render(pickle.loads(pickle.dumps(scene)), size=SIZE, outputs=("node_id", "face_id"))
    assert set(frame.face_id[frame.node_id == 0]) == {0, 1}
    assert vd.raycast(scene, (0, 0, 5), (0, 0, -1)).node_id == mesh.id
    assert len(scene.to_mesh().faces) == 1

    surfaces = scene.snapshot().surfaces
    mesh.transform = vd.translation((0, 0, 1))
    assert scene.snapshot().surfaces.layout is surfaces.layout
    assert scene.snapshot().surfaces.world_from_object[:, 2, 3].tolist() == [1]
    assert surfaces.surfaces is surfaces


def test_a_transformed_cloud_turns_its_normals_and_scales_sizes_in_world_units():
    cloud = vd.PointCloud([[1, 0, 0]], normals=[[1, 1, 0]], size=0.5, units="world")
    moved = cloud.transformed(vd.scaling((-2, 1, 1)))
    assert (moved.points.tolist(), moved.size) == ([[-2, 0, 0]], 1)
    np.testing.assert_allclose(moved.normals, np.array([[-1, 2, 0]]) / 5**0.5, rtol=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: vd.PointCloud([[0, 0, np.nan]]), r"points\[0, 2\] is nan"),
        (lambda: vd.PointCloud([[0, 0, 0]], size=-1), "size must be at least 0, got -1"),
        (lambda: vd.PointCloud([[0, 0, 0]], size=[5000]), r"from 0 to 1024, but size\[0\] is 5000"),
        (lambda: vd.PointCloud([[0, 0, 0]], size=[1, 2]), r"size must have shape \(1,\)"),
        (lambda: vd.PointCloud([[0, 0, 0]], units="m"), "units must be one of 'pixels', 'world'"),
        (lambda: vd.PointCloud([[0, 0, 0]], normals=[[0, 1]]), r"normals must have shape \(1, 3\)"),
        (lambda: vd.Lines([[0, 0, 0]], [[0, 0]], width=0), "width must be greater than 0"),
    ],
)
def test_bad_marks_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("decades", [0, 3, 12, 29])
@pytest.mark.parametrize("scale", [1, 1e-25, 0, (1, 0, 1), (1e-9, 1, 1e9)])
def test_wild_marks_give_sane_pictures(decades, scale):
    random = np.random.default_rng(decades)
    points = random.uniform(-1, 1, (70, 3)) * 10 ** random.uniform(-decades, decades, (70, 3))
    indices, glass = random.integers(0, 70, (70, 3)), vd.Material((1, 0, 0, 0.2))
    items = [
        vd.PointCloud(points, size=random.uniform(0, 3, 70), normals=points * 0),
        (vd.PointCloud(points, size=abs(points[:, 0]), units="world"), glass),
        (vd.Lines(points, indices[:, :2], width=1024), glass),
        (vd.Lines(points, indices[:, 1:], width=1e-9), vd.ColorMapped(points[:, 0])),
        (vd.Mesh(points, indices), vd.Material(decal=True)),
        (vd.Mesh(points, indices[::-1]), glass),
        vd.Mesh(points, indices),
    ]
    for camera in PERSPECTIVE, ORTHOGRAPHIC:
        frame = draw(*items, camera=camera, transform=vd.scaling(scale), size=(67, 35), wireframe=True)
        assert not np.isnan(frame.depth).any()
        assert frame.face_id.max() < 70
        assert ((frame.face_id >= 0) == (frame.node_id >= 0)).all()
