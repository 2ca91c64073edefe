"""Rasterizing through distorted, fisheye and panoramic cameras."""

import weakref

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

import veduta as vd
from render.test_combinations import SEEDS, Dice, assert_same, build, pictures, restore_threads  # noqa: F401
from shapes import CUBE, OUTPUTS, WHITE, crowd, draw, grid, icosphere, scene_of, unit, wall
from veduta.raster.bent import charting, keeping

SIZE = (150, 100)  # several tiles, and not whole ones
FLIP = np.diag([1.0, -1.0, -1.0])
STRONG = (-0.28, 0.09, 0.012, -0.008, -0.011, 0.02, 0.004, 0.001)
FISHEYE = (0.02, -0.006, 0.001, -0.0001)


def intrinsics(focal, size=SIZE, skew=0.0):
    return np.array([[focal, skew, size[0] / 2 - 3], [0, focal * 1.02, size[1] / 2 + 2], [0, 0, 1]])


def opencv(focal, distortion, size=SIZE, skew=0.0):
    def make(pose, model="pinhole", **cuts):
        R = FLIP @ pose[:3, :3].T
        K = intrinsics(focal, size, skew)
        return vd.Camera.from_opencv(K, R, -R @ pose[:3, 3], size, distortion, model=model, **cuts)

    return make


LENSES = {
    "barrel": opencv(90, STRONG, skew=2),
    "folded": opencv(70, (-0.35, 0, 0, 0)),  # its corners see nothing
    "fisheye": lambda pose, **cuts: opencv(24, FISHEYE)(pose, "fisheye", **cuts),  # far past 180°
    "panorama": lambda pose, **cuts: vd.Camera.equirectangular(pose, SIZE, **cuts),
    "one tile": lambda pose, **cuts: vd.Camera.equirectangular(pose, (14, 7), **cuts),
}
INSIDE, ORIGIN = vd.look_at((0.3, 0.4, 1.1), (0, 0.1, 0)), np.eye(4)

every_lens = pytest.mark.parametrize("lens", LENSES.values(), ids=LENSES)
large_lenses = pytest.mark.parametrize("lens", list(LENSES.values())[:4], ids=list(LENSES)[:4])


def directions(camera, offset=(0, 0)):
    """(H, W, 3) world steps for each unit of depth; NaN where a pixel sees nothing."""
    pixels = np.dstack(np.meshgrid(*map(np.arange, camera.size))) + np.array(offset, float)
    return camera.unproject(pixels, 1.0) - camera.pose[:3, 3]


def sees(camera):
    return np.isfinite(directions(camera)[..., 0])


def cast(scene, camera, offset=(0, 0)):
    """Depth, node and face by ray casting."""
    steps = directions(camera, offset)
    valid = np.isfinite(steps[..., 0])
    hits = vd.raycast(scene, camera.pose[:3, 3], unit(steps[valid]))
    depth, node, face = np.zeros(valid.shape), np.full(valid.shape, -1), np.full(valid.shape, -1)
    depth[valid] = np.where(hits.face_id >= 0, hits.distance / np.linalg.norm(steps[valid], axis=1), 0)
    node[valid], face[valid] = hits.node_id, hits.face_id
    return depth, node, face


def both_sides(color=(1, 1, 1), **options):
    return vd.Material(color, double_sided=True, **options)


@every_lens
@pytest.mark.parametrize("samples", [1, 4])
def test_depth_and_ids_are_those_of_rays(lens, samples):
    scene, camera = crowd(40, (both_sides(),), (CUBE, icosphere(3), icosphere(5))), lens(INSIDE)
    scene.add(wall(-3, (-900, 900), (-900, 900)), material=both_sides())
    frame, (depth, node, face) = draw(scene, camera, samples), cast(scene, camera)
    same = (frame.node_id == node) & (frame.face_id == face)
    assert (~same).sum() <= 2 and (node >= 0).mean() > 0.3
    np.testing.assert_allclose(frame.depth[same], depth[same], rtol=1e-4)


@large_lenses
def test_coverage_is_that_of_four_rays_in_each_pixel(lens):
    scene, camera = crowd(12, (both_sides(unlit=True),)), lens(vd.look_at((1, 1, 3), (0, 0, 0)))
    offsets = np.array([(-1, -3), (3, -1), (-3, 1), (1, 3)]) / 8
    share = np.mean([cast(scene, camera, offset)[1] >= 0 for offset in offsets], axis=0)
    whole = np.all([np.isfinite(directions(camera, 3 * offset)[..., 0]) for offset in offsets], axis=0)
    alpha = draw(scene, camera, 4).color[..., 3] / 255
    assert ((share > 0) & (share < 1)).sum() > 50
    assert (abs(alpha - share)[whole] > 0.01).sum() <= 5


@pytest.mark.parametrize("method", ["raster", vd.PathTracer(samples=16)])
def test_a_disc_lands_where_opencv_puts_it(method):
    K, turns = [[500, 0, 320], [0, 500, 240], [0, 0, 1]], np.linspace(0, 2 * np.pi, 64, endpoint=False)
    camera = vd.Camera.from_opencv(K, np.eye(3), (0, 0, 0), (640, 480), (-0.2, 0.05, 0.01, -0.005))
    rim = np.column_stack([0.8 + 0.04 * np.cos(turns), 0.6 + 0.04 * np.sin(turns), np.full(64, 2)])
    disc = vd.Mesh(rim, [(0, i + 1, i) for i in range(1, 63)])
    frame = vd.render(scene_of(disc, material=WHITE), camera, method=method)
    for mask in (frame.depth > 0, frame.color[..., 3] > 127):
        np.testing.assert_allclose(np.argwhere(mask).mean(axis=0)[::-1], (510.4, 384.519), atol=0.25)
    np.testing.assert_allclose(frame.depth[frame.depth > 0], 2, rtol=1e-6)


@pytest.mark.parametrize("model", ["pinhole", "fisheye"])
def test_the_points_that_pixels_show_project_to_their_centres(model):
    """Each is found from its colour, which is its position, so nothing here inverts the lens."""
    size, distortion = (640, 480), np.array(STRONG if model == "pinhole" else FISHEYE)
    camera, ball = opencv(560, distortion, size)(ORIGIN, model), icosphere(2)
    room = vd.Mesh(ball.vertices, ball.faces[:, ::-1], colors=vd.linear(ball.vertices / 2 + 0.5))
    frame = draw(scene_of(room, material=WHITE), camera)
    project = cv2.projectPoints if model == "pinhole" else cv2.fisheye.projectPoints
    centres = np.dstack(np.meshgrid(*map(np.arange, size)))[::7, ::7].reshape(-1, 2)
    for points in (frame.radiance.astype(float) * 2 - 1, camera.unproject(None, frame.depth)):
        seen = points[::7, ::7].reshape(-1, 1, 3) @ FLIP
        pixels = project(seen, np.zeros(3), np.zeros(3), intrinsics(560, size), distortion)[0]
        assert abs(pixels[:, 0] - centres).max() < 0.01


@every_lens
@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("mesh", [icosphere(0), icosphere(5), CUBE], ids=["coarse", "fine", "cube"])
def test_a_closed_surface_covers_every_sample_once(lens, samples, mesh):
    camera, veil = lens(ORIGIN), both_sides((1, 1, 1, 0.5), alpha_mode="blend", unlit=True)
    around = vd.translation(-mesh.bounds.mean(axis=0))
    alpha = draw(scene_of(mesh, material=veil, transform=around), camera, samples).color[..., 3]
    np.testing.assert_array_equal(alpha, np.where(sees(camera), 128, 0))


@pytest.mark.parametrize("name", ["barrel", "panorama"])
def test_corners_on_the_pixels_centres_are_covered_once(name):
    camera, veil = LENSES[name](ORIGIN), both_sides((1, 1, 1, 0.5), alpha_mode="blend", unlit=True)
    sheet = grid(directions(camera)[10:-10, 10:-10].astype(np.float32))
    assert (draw(scene_of(sheet, material=veil), camera).color[11:-11, 11:-11, 3] == 128).all()


@every_lens
def test_backs_are_culled_and_mirrors_keep_their_fronts(lens):
    for stretch in ((1, 1, 1), (-1, 1, 1)):
        scene = scene_of(
            icosphere(1), material=vd.Material(double_sided=False), transform=vd.scaling(stretch)
        )
        assert not draw(scene, lens(ORIGIN)).depth.any()
        depth = draw(scene, lens(vd.translation((0, 0, 1.5)))).depth
        assert 0.4 < depth[depth > 0].min() < 0.65


@large_lenses
def test_near_and_far_cut_by_the_cameras_depth(lens):
    floor = scene_of(wall(-1, (-50, 50), (-50, 50)), material=WHITE)
    pose = vd.look_at((0, 0, 0), (0, 1, -0.7), up=(0, 0, 1))
    whole, cut = draw(floor, lens(pose)).depth, draw(floor, lens(pose, near=1.5, far=3)).depth
    assert cut.any()
    np.testing.assert_array_equal(cut, np.where((whole >= 1.5) & (whole <= 3), whole, 0))


def test_map_coordinates_lose_nothing():
    far_off = vd.translation((4e6, 5e5, 100))
    here, there = (
        draw(scene_of(icosphere(3), transform=move), LENSES["fisheye"](move @ INSIDE))
        for move in (ORIGIN, far_off)
    )
    np.testing.assert_array_equal(here.face_id, there.face_id)
    np.testing.assert_allclose(here.depth, there.depth, rtol=1e-5)


@pytest.mark.parametrize("wraps", [False, True])
def test_a_cloud_made_from_a_depth_picture_gives_that_picture(wraps):
    size = (400, 200)  # large enough for tiles whose pixels are all much alike
    camera = vd.Camera.equirectangular(INSIDE, size) if wraps else opencv(240, STRONG, size)(INSIDE)
    depth = np.random.default_rng(0).uniform(1, 2, size[::-1]) * sees(camera)
    cloud = vd.PointCloud(camera.unproject(None, depth)[depth > 0], size=1)
    np.testing.assert_allclose(draw(scene_of(cloud), camera).depth, depth, rtol=1e-5)


@large_lenses
@pytest.mark.parametrize("size", [1, 6])
def test_points_lie_at_their_pixels(lens, size):
    camera = lens(INSIDE)
    pixels = np.mgrid[40:120:12, 20:85:12].reshape(2, -1).T + 0.2
    points = camera.unproject(pixels, 2.0)
    pixels, points = pixels[np.isfinite(points[:, 0])], points[np.isfinite(points[:, 0])]
    frame = draw(scene_of(vd.PointCloud(points, size=size)), camera)
    gaps, nearest = KDTree(pixels).query(np.dstack(np.meshgrid(*map(np.arange, SIZE))))
    np.testing.assert_array_equal(frame.face_id, np.where((gaps < size / 2) & sees(camera), nearest, -1))
    np.testing.assert_allclose(frame.depth[frame.depth > 0], 2, rtol=1e-5)


def test_a_point_with_a_size_is_as_large_as_a_ball_at_a_pole_or_the_seam():
    camera, centres = LENSES["panorama"](ORIGIN), np.array([(0, 0, 3.0), (0, 3, 0), (2, -2, -1)])
    found = draw(scene_of(vd.PointCloud(centres, size=1, units="world")), camera).face_id
    for index, centre in enumerate(centres):
        ball = directions(camera) @ unit(centre) > np.cos(np.arctan(0.5 / 3))
        assert (ball ^ (found == index)).sum() <= 0.15 * ball.sum()


@large_lenses
def test_lines_curve_and_keep_their_width(lens):
    camera, ends = lens(ORIGIN), np.array([(-40, 0.5, -1), (40, 0.4, -1.2), (-3, -0.6, 2), (3, -0.5, 2.5)])
    frame = draw(scene_of(vd.Lines(ends, [(0, 1), (2, 3)], width=4)), camera)
    progress = 0.5 + np.linspace(-1, 1, 3001)[:, None, None] ** 3 / 2
    curve = camera.project(ends[::2] + (ends[1::2] - ends[::2]) * progress).reshape(-1, 2)
    pixels = np.argwhere(sees(camera))
    gaps = KDTree(curve[np.isfinite(curve[:, 0])]).query(pixels[:, ::-1])[0]
    is_drawn = frame.depth[tuple(pixels.T)] > 0
    assert is_drawn[gaps < 1.6].mean() > 0.98 and not is_drawn[gaps > 2.8].any()
    assert not frame.depth[~sees(camera)].any()


@large_lenses
@pytest.mark.parametrize("alpha", [1, 0.5])
def test_what_lies_on_a_surface_is_not_hidden_by_it(lens, alpha):
    camera = lens(vd.look_at((0.2, -1, 0.5), (0, 0, 0), up=(0, 0, 1)))
    spots = np.pad(np.random.default_rng(0).uniform(-1, 1, (30, 2)), ((0, 0), (0, 1)))
    ink = {"unlit": True, "alpha_mode": "blend" if alpha < 1 else "opaque"}
    for overlay, is_decal in (
        (vd.Lines(spots, np.arange(30).reshape(-1, 2), width=3), False),
        (vd.PointCloud(spots, size=5), False),
        (wall(0, (-0.7, 0.9), (-0.8, 2)), True),
    ):
        scene = scene_of(overlay, material=vd.Material((1, 0, 0, alpha), decal=is_decal, **ink))
        alone = draw(scene, camera).node_id
        scene.add(wall(0), material=WHITE)
        assert (alone >= 0).sum() > 50
        np.testing.assert_array_equal(draw(scene, camera).node_id == alone.max(), alone >= 0)


@large_lenses
@pytest.mark.parametrize("shadows", ["map", "ray", "volume"])
def test_shadows_fall_where_rays_say(lens, shadows):
    camera, toward = lens(vd.look_at((0, -1, 1), (0, 0.5, 0), up=(0, 0, 1))), unit(np.array([0.2, 0.1, 1]))
    roofs = wall(2, (-0.5, 1), (0, 1.5)), wall(2, (-1, 1), (-3, -1.5))  # one is behind the camera
    scene = scene_of(wall(0, (-4, 4), (-4, 4)), *roofs, vd.DirectionalLight(-toward), material=both_sides())
    frame = draw(scene, camera, shadows=shadows)
    floor = frame.node_id == scene.nodes[0].id
    points = camera.unproject(np.argwhere(floor)[:, ::-1], frame.depth[floor])
    is_dark = vd.raycast(scene, points + 1e-3 * toward, toward).face_id >= 0
    assert is_dark.sum() > 50
    assert ((frame.radiance[floor][:, 0] < 0.05) != is_dark).sum() < 0.05 * is_dark.sum()


@large_lenses
def test_the_environment_shows_in_each_pixels_direction(lens):
    texels = unit(directions(vd.Camera.equirectangular(ORIGIN, (128, 64)))) / 2 + 0.5
    scene = vd.Scene(environment=vd.Environment(vd.linear(texels)))
    camera, flat = lens(INSIDE), vd.Camera.perspective(INSIDE, 1.5, (40, 40))
    frame, reference = (draw(scene, each, background="environment") for each in (camera, flat))
    # The colour is an affine function of the direction, which a pinhole's picture gives.
    known = np.pad(unit(directions(flat)).reshape(-1, 3), ((0, 0), (0, 1)), constant_values=1)
    fit = np.linalg.lstsq(known, reference.radiance.reshape(-1, 3))[0]
    expected = unit(directions(camera)[sees(camera)]) @ fit[:3] + fit[3]
    np.testing.assert_allclose(frame.radiance[sees(camera)], expected, atol=0.02)
    np.testing.assert_array_equal(frame.color[..., 3], 255 * sees(camera))


@large_lenses
def test_thin_glass_shows_what_is_straight_behind_it(lens):
    camera, ball = lens(INSIDE), icosphere(2)
    room = vd.Mesh(ball.vertices * 9, ball.faces[:, ::-1], colors=vd.linear(ball.vertices / 2 + 0.5))
    scene = scene_of(room, material=WHITE)
    bare = draw(scene, camera).radiance
    pane = scene.add(wall(0, (-0.6, 0.6), (-0.4, 0.4)), material=vd.Material.glass(thickness=0))
    frame = draw(scene, camera)
    through = frame.node_id == pane.id
    assert through.sum() > 100
    np.testing.assert_allclose(frame.radiance[through], 0.96 * bare[through], atol=0.03)


@large_lenses
def test_a_dense_volume_has_the_outline_and_depth_of_its_box(lens):
    camera, volume = lens(vd.look_at((9, 7, 12), (3, 3, 3))), vd.Volume(np.ones((8, 8, 8), np.float32))
    scene = vd.Scene()
    scene.add(volume, material=vd.VolumeMaterial(opacity=1.0, vmin=0, vmax=1))
    low, high = CUBE.bounds
    box = vd.Mesh((CUBE.vertices - low) / (high - low) * 8 - 0.5, CUBE.faces)
    found, expected = draw(scene, camera).depth, draw(scene_of(box), camera).depth
    assert ((found > 0) != (expected > 0)).sum() < 0.03 * (expected > 0).sum()
    assert abs(found - expected)[(found > 0) & (expected > 0)].max() < 1


@large_lenses
def test_levels_of_detail_follow_the_size_in_pixels(lens):
    scene, counts = scene_of(vd.modeling.levels_of_detail(icosphere(4))), []
    for distance in (1.02, 30):
        counts.append(vd.render(scene, lens(vd.translation((0, 0, distance)))).stats.triangles)
    assert counts[0] == 20 * 4**4 and 0 < counts[1] < counts[0] / 4


def test_a_faint_distortion_looks_like_none():
    checks = vd.Texture(np.indices((64, 64)).sum(axis=0) % 2 * 1.0)
    floor = wall(-1.5, uv=[(0, 0), (1, 0), (1, 1), (0, 1)])
    scene = crowd(
        15, (vd.Material((1, 0.5, 0.2), roughness=0.3), both_sides((0, 0, 1, 0.5), alpha_mode="blend"))
    )
    scene.add(floor, material=vd.Material(base_color_texture=checks))
    scene.add(vd.PointLight((2, 3, 4), 30))
    pose, method = vd.look_at((3, 1, 3), (0, 0, 0)), vd.Raster(occlusion=True)
    plain, bent = (
        vd.render(scene, opencv(90, (k1, 0, 0, 0))(pose), method=method, ground=True, wireframe=True).color
        for k1 in (0, 1e-9)
    )
    assert (abs(plain.astype(int) - bent).max(axis=2) > 3).mean() < 0.01


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_any_scene_leaves_blind_pixels_empty_whatever_the_threads(seed):
    scene, options = build(dice := Dice(seed))
    lens = dice.choice(list(LENSES.values()))
    camera = lens(vd.look_at(dice.point(3), (0, 0, 0)), **dice.pick({}, {"near": 0.5, "far": 4}))
    options |= {"camera": camera, "size": None, "outputs": OUTPUTS, "background": None}
    vd.set_threads(1)
    first = pictures(scene, options)
    vd.set_threads(3)
    assert_same(pictures(scene, options), first)
    assert not first["color"][~sees(camera)].any() and (first["node_id"][~sees(camera)] == -1).all()


@large_lenses
def test_a_crop_is_part_of_the_whole_picture(lens):
    scene, camera = crowd(10), lens(INSIDE)
    scene.add(vd.PointCloud(np.random.default_rng(0).normal(size=(200, 3)), size=5))
    whole, part = draw(scene, camera), draw(scene, camera.cropped((50, 21, 93, 80)))
    np.testing.assert_array_equal(part.face_id, whole.face_id[21:80, 50:93])


@pytest.fixture
def small_budgets(monkeypatch):
    """An empty cache with room for six tables, or two whose lenses have never come back."""
    monkeypatch.setattr(keeping, "_kept", {})
    monkeypatch.setattr(keeping, "_dropped", {})
    charting.ray_map(LENSES["barrel"](ORIGIN))
    size = keeping._kept.popitem()[1].size
    monkeypatch.setattr(keeping, "_MOST_BYTES", 6 * size)
    monkeypatch.setattr(keeping, "_MOST_UNPROVEN_BYTES", 2 * size)


def tables_of(focals, pose=ORIGIN):
    return [charting.ray_map(opencv(focal, STRONG)(pose)) for focal in focals]


def test_lenses_that_never_come_back_take_little_memory(small_budgets):
    tables = [weakref.ref(table) for table in tables_of(range(90, 110))]
    assert [table() is not None for table in tables] == [False] * 18 + [True] * 2


def test_a_rig_keeps_its_tables_among_passing_lenses(small_budgets):
    rig = range(90, 94)
    for _ in range(3):
        tables = tables_of(rig)
    tables_of(range(100, 110))
    tables = tables_of(rig)
    tables_of(range(110, 120))
    assert all(a is b for a, b in zip(tables_of(rig, INSIDE), tables, strict=True))


def test_tables_are_kept_within_a_budget(small_budgets):
    for _ in range(3):
        tables = [weakref.ref(table) for table in tables_of(range(90, 100))]
    assert sum(table() is not None for table in tables) == 6


@pytest.mark.parametrize("method", [vd.Raster(), vd.PathTracer(8)], ids=["raster", "path"])
@pytest.mark.parametrize("name", ["folded", "fisheye"])
@pytest.mark.parametrize("sky", ["colour", "image", "photograph"])
def test_blind_pixels_show_a_photograph_but_no_environment(method, name, sky):
    camera, scene = LENSES[name](INSIDE), scene_of(wall(-1, (-50, 0), (-50, 50)))
    scene.environment = vd.Environment(np.ones((4, 8, 3)) if sky == "image" else (1, 1, 1))
    photograph = np.random.default_rng(0).integers(0, 256, (SIZE[1], SIZE[0], 3), np.uint8)
    background = photograph if sky == "photograph" else "environment"
    frame, blind = vd.render(scene, camera, method=method, background=background), ~sees(camera)
    assert blind.sum() > 100 and (frame.color[~blind][:, 3] == 255).all()
    if sky == "photograph":
        np.testing.assert_array_equal(frame.rgb[blind], photograph[blind])
    else:
        assert not frame.color[blind].any()


def test_a_stack_of_mixed_lenses_is_its_views_one_by_one():
    scene, lenses = crowd(10), list(LENSES.values())[:4]
    cameras = [lenses[view % 4](vd.translation((view / 20, 0, 0)) @ INSIDE) for view in range(20)]
    vd.set_threads(3)
    stack = vd.render(scene, cameras)
    for camera, color in zip(cameras, stack.color, strict=True):
        np.testing.assert_array_equal(color, vd.render(scene, camera).color)
