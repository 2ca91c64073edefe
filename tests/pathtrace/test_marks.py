"""Points as spheres and lines as capsules."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from shapes import CAMERA_A, CUBE, WHITE, draw, icosphere, unit, wall
from traced import GREY, floor, from_above, stage, trace
from veduta.spatial.capsule_trees import capsule_shape, capsule_tree
from veduta.spatial.walking import ANY_HIT, FIRST_HIT
from veduta.transport import marks
from veduta.transport.mark_stages import MarkTree, trace_marks
from veduta.transport.streams import NO_PART, Stream, Tracer

HEAD_ON = vd.Camera.orthographic(vd.translation((0, 0, 5)), 4, (32, 32))
SKEWED = [[60, 9, 25], [0, 60, 30], [0, 0, 1]]
CAMERAS = {
    "pinhole": CAMERA_A,
    "skewed": vd.Camera.from_opencv(SKEWED, np.diag([1, -1, -1]), (0, 0, 0), (64, 48)),
    "orthographic": vd.Camera.orthographic(np.eye(4), 3, (64, 48)),
    "matrix": vd.Camera.from_projection(np.eye(4), 7 * vd.perspective(0.6, 4 / 3, 0.1, 100), (64, 48)),
    "turned": vd.Camera.perspective(vd.look_at((3, 1, 2), (0, 0, -5)), 0.5, (64, 48)),
}


def ball(centre=(0, 0, 0), radius=1.0, **attributes):
    return vd.PointCloud([centre], size=2 * radius, units="world", **attributes)


def line(start, end, **attributes):
    return vd.Lines([start, end], [(0, 1)], **attributes)


def coverage(frame):
    return frame.color[..., 3] / 255


def distances_from_middle(camera):
    """For each pixel of a square orthographic camera, in the world's units."""
    side = camera.size[0]
    return np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) * camera.height / side


def cast(rows, origins, directions, mode, has_insides=False):
    rows, count, stream = rows.astype(np.float32), len(origins), Stream()
    numbers = np.arange(len(rows), dtype=np.int32)
    tree = MarkTree(capsules=capsule_tree(rows, capsule_shape(rows), has_insides), parts=numbers)
    fields = np.frombuffer(stream._bytes, Stream.dtype)
    fields["count"], fields["ends"], fields["distances"], fields["parts"] = count, np.inf, np.inf, NO_PART
    fields["origins"].reshape(3, -1)[:, :count] = origins.T
    fields["directions"].reshape(3, -1)[:, :count] = directions.T
    trace_marks(Tracer(), stream, count, mode, tree)
    return [fields[name][0, :count] for name in ("distances", "parts", "blocked")]


def brute_force(rows, origins, directions):
    """Where each ray enters and leaves each capsule, taken as a dense row of spheres; infinite if not."""
    steps = np.linspace(0, 1, 1 if rows.shape[1] == 1 else 600)[:, None, None]
    spheres = rows[:, 0] + (rows[:, -1] - rows[:, 0]) * steps
    centres, radii = spheres[..., :3], spheres[..., 3:]
    ahead = centres @ directions.T - (origins * directions).sum(axis=1)
    squares = (centres**2).sum(axis=2, keepdims=True) - 2 * centres @ origins.T + (origins**2).sum(axis=1)
    room = radii**2 - squares + ahead**2
    half = np.where(room > 0, np.sqrt(np.abs(room)), -np.inf)
    return (ahead - half).min(axis=0), (ahead + half).max(axis=0)


@pytest.mark.parametrize("has_insides", [False, True])
@pytest.mark.parametrize("ends, count", [(1, 1), (1, 700), (2, 3), (2, 40)])
def test_hits_match_brute_force(ends, count, has_insides):
    rng = np.random.default_rng(count)
    rows = np.concatenate([rng.uniform(-1, 1, (count, ends, 3)), rng.uniform(0.02, 0.2, (count, ends, 1))], 2)
    rows[1::5, -1, :3] = rows[1::5, 0, :3] + rng.normal(size=rows[1::5, 0, :3].shape) * 0.05  # stubby ones
    rows[2::10, -1] = rows[2::10, 0]
    targets = rows[rng.integers(count, size=201)]
    directions = unit(rng.normal(size=(201, 3)))
    axes = targets[:, -1, :3] - targets[:, 0, :3]
    directions[::2] = unit(axes * rng.choice((-1, 1), (201, 1)) + 0.05 * directions)[::2]
    origins = targets[:, 0, :3] + rng.normal(size=(201, 3)) * 0.07 - directions * rng.uniform(0, 3, (201, 1))

    entering, leaving = brute_force(rows, origins, directions)
    expected = np.where(entering > 0, entering, np.where(has_insides & (leaving > 0), leaving, np.inf))
    distances, parts, _ = cast(rows, origins, directions, FIRST_HIT, has_insides)
    assert_allclose(distances, expected.min(axis=0), atol=3e-4)
    hits = np.flatnonzero(parts != NO_PART)
    assert len(hits) > 40
    assert_allclose(expected[parts[hits], hits], distances[hits], atol=3e-4)
    assert_array_equal(cast(rows, origins, directions, ANY_HIT, has_insides)[2], np.isfinite(distances))


def test_a_ray_along_the_axis_meets_the_near_end():
    rows = np.array([[(0, 0, 1, 0.5), (0, 0, 4, 0.5)]])
    origins, directions = np.array([(0.3, 0, 0), (0, 0, 6), (0.6, 0, 0)]), np.outer((1, -1, 1), (0, 0, 1))
    assert_allclose(cast(rows, origins, directions, FIRST_HIT)[0], [0.6, 1.5, np.inf], rtol=1e-6)


def test_a_sphere_has_its_silhouette():
    """The cone that touches it has a sine of radius over distance, so it is wider than a disc."""
    frame = trace(stage((ball((0, 0, -3), 1), WHITE)), samples=64)
    assert coverage(frame).sum() == pytest.approx(math.pi * 50**2 / (3**2 - 1), rel=2e-3)


def test_a_sphere_casts_its_shadow():
    sun, camera = vd.DirectionalLight((0, -1, 0), math.pi), from_above(0.5, 4, 48)
    frame = trace(stage((floor(0), GREY), (ball((0, 2, 0)), GREY), sun), camera, 64, bounces=1)
    assert (1 - frame.radiance[..., 0] / 0.5).sum() * (4 / 48) ** 2 == pytest.approx(math.pi, rel=5e-3)


@pytest.mark.parametrize("alpha", [1, 0.25])
def test_a_line_casts_its_shadow(alpha):
    sun, camera = vd.DirectionalLight((0, -1, 0), math.pi), from_above(0.5, 4, 32)
    wire = line((-9, 2, 0), (9, 2, 0), width=5), vd.Material((0, 0, 0, alpha), unlit=True)
    frame = trace(stage((floor(0), GREY), wire, sun), camera, 64, bounces=1)
    assert (1 - frame.radiance[..., 0] / 0.5).sum() / 32 == pytest.approx(5 * alpha, rel=5e-3)


def test_a_glowing_sphere_lights_a_floor():
    """Straight below it, the irradiance is π L sin² of its angular radius."""
    lamp = ball((0, 2, 0)), vd.Material.emitter().replace(emissive=1)
    frame = trace(stage((floor(0), GREY), lamp), from_above(0.5, 0.01, 8), 512)
    assert frame.radiance.mean() == pytest.approx(0.5 / 4, rel=0.01)


@pytest.mark.parametrize(
    "material",
    [vd.Material.matt(1), vd.Material.mirror(), vd.Material.glass(), vd.Material.glass(thickness=0)],
    ids=["matt", "mirror", "glass", "thin glass"],
)
def test_marks_vanish_in_a_white_furnace(material):
    balls = vd.PointCloud([(-1, 0, 0), (0.9, 0, 0), (0, 0, -1.8)], size=1.7, units="world")
    scene = stage((balls, material), (line((-2, 1, 0), (2, 1.2, 1), width=4), material), ambient=0.5)
    frame = trace(scene, HEAD_ON, 64)
    assert (is_covered := coverage(frame) == 1).sum() > 300
    assert frame.radiance[is_covered].mean() == pytest.approx(0.5, rel=0.01)


def test_a_glass_sphere_absorbs_along_its_diameter():
    glass = vd.Material.glass(ior=1).replace(attenuation_color=0.5, attenuation_distance=1)
    camera = vd.Camera.orthographic(vd.translation((0, 0, 5)), 0.01, (4, 4))
    assert_allclose(trace(stage((ball(), glass), ambient=1), camera).radiance, 0.25, rtol=0.01)


@pytest.mark.parametrize("scale, offset", [(1e-12, 0), (1e-3, 1e3), (1, 0), (1, 1e8), (1e12, 0)])
@pytest.mark.parametrize("geometry", [ball(), line((0, -9, 0), (0, 9, 0), width=16)], ids=["ball", "line"])
def test_a_mark_does_not_shadow_itself(geometry, scale, offset):
    place, towards = vd.translation((offset, -offset, offset)), unit(np.array([1.0, 0, 1]))
    scene = stage((geometry, GREY, place @ vd.scaling(scale)), vd.DirectionalLight(-towards, math.pi))
    camera = vd.Camera.orthographic(place @ vd.translation((0, 0, 5 * scale)), 4 * scale, (32, 32))
    y, x = (np.indices((32, 32)) - 15.5) / 8
    squared = x**2 + y**2 * isinstance(geometry, vd.PointCloud)
    cosine = (x + np.sqrt(np.abs(1 - squared))) * towards[0]
    is_plain = (squared < 0.7) & (cosine > 0.1)
    assert_allclose(trace(scene, camera, 64).radiance[is_plain, 0], 0.5 * cosine[is_plain], atol=4e-3)


def test_a_huge_sphere_serves_as_a_floor():
    scene = stage((ball((0, -1000, 0), 1000), GREY), vd.DirectionalLight((0, -1, 0), math.pi))
    assert_allclose(trace(scene, from_above(1, 4, 16)).radiance, 0.5, rtol=1e-3)


def test_a_distant_camera_sees_a_sphere_much_larger_than_the_rest():
    scene = stage((ball((0, 0, 0), 100), WHITE), (CUBE, GREY))
    frame = trace(scene, vd.Camera.orthographic(vd.translation((0, 0, 1e7)), 400, (32, 32)), 64)
    assert coverage(frame).sum() == pytest.approx(math.pi * 8**2, rel=5e-3)


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
@pytest.mark.parametrize("size, width", [(9, 9), (0.1, 1), (0, 0)])
def test_a_size_in_pixels_holds_for_every_camera(camera, size, width):
    scene = stage((vd.PointCloud([(0, 0, -5)], size=[size]), WHITE, vd.rotation((0, 0, 1), 1)))
    assert coverage(trace(scene, camera, 128)).sum() == pytest.approx(math.pi * width**2 / 4, rel=0.03)


def test_a_line_that_passes_the_camera_keeps_its_width():
    rows = coverage(trace(stage((line((0, -0.1, 30), (0, -0.1, -50), width=4), WHITE)), samples=64))[28:]
    assert_allclose(rows.sum(axis=1), 4, rtol=0.02)


def test_sizes_in_the_world_follow_each_copy():
    cloud = vd.PointCloud([(0, 0, 0), (0, 1, 0)], size=[0.5, 0], units="world")
    small, large = vd.translation((-1, 0, 0)), vd.translation((1, 0, 0)) @ vd.scaling((1, -3, 2))
    covered = coverage(trace(stage((cloud, WHITE, small), (cloud, WHITE, large)), HEAD_ON, 128))
    assert_allclose([covered[:, :16].sum(), covered[:, 16:].sum()], [math.pi * 4, math.pi * 36], rtol=0.01)


def test_marks_show_in_a_mirror():
    red, green = (vd.Material(color, unlit=True) for color in np.eye(3)[:2])
    behind = (ball((0, 0, 9)), red), (line((-9, 1.5, 9), (9, 1.5, 9), width=4), green)
    radiance = trace(stage((wall(0), vd.Material.mirror()), *behind), HEAD_ON, 64).radiance
    assert_allclose(radiance.sum(axis=(0, 1)), [math.pi * 64, 4 * 32, 0], rtol=0.01)


def test_points_are_lit_by_default_and_lines_are_not():
    color, sun = np.array([(0.8, 0.4, 0.1)]), vd.DirectionalLight((0, 0, -1), math.pi)
    wire = line((-9, 1.5, 0), (9, 1.5, 0), width=4, colors=vd.linear(color.repeat(2, axis=0)))
    radiance = trace(stage(ball(colors=vd.linear(color)), wire, sun), HEAD_ON, bounces=0).radiance
    assert_allclose(radiance[3:5], np.broadcast_to(color, (2, 32, 3)), rtol=1e-5)
    assert not radiance[8:].any()
    cloud = ball(colors=vd.linear(color))
    by_default, given = (trace(stage((cloud, each), sun), HEAD_ON).radiance for each in (None, vd.Material()))
    assert_array_equal(by_default, given)
    assert by_default[15, 12, 0] > 1.5 * by_default[15, 8, 0] > 0


def test_alpha_counts_once():
    cloud = ball(colors=[(1.0, 1.0, 1.0, 0.5)])
    frame = trace(stage((cloud, vd.Material(unlit=True, alpha_mode="blend"))), HEAD_ON, 64)
    assert coverage(frame)[distances_from_middle(HEAD_ON) < 0.9].mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("is_mapped", [False, True])
@pytest.mark.parametrize("kind", ["points", "lines"])
def test_colours_are_the_rasterizers(kind, is_mapped):
    rng = np.random.default_rng(0)
    places = np.stack([*np.mgrid[-1.8:1.8:10j, -1.8:1.8:10j].reshape(2, -1), np.zeros(100)], axis=1)
    colors = None if is_mapped else rng.random((100, 3))
    if kind == "points":
        geometry = vd.PointCloud(rng.permutation(places), size=7, colors=colors)
    else:
        geometry = vd.Lines(places, rng.permutation(np.arange(100).reshape(-1, 2)), width=7, colors=colors)
    material = vd.ColorMapped(rng.random(100)) if is_mapped else vd.Material(unlit=True)
    scene, camera = stage((geometry, material)), HEAD_ON.resized((96, 96))
    traced, drawn = trace(scene, camera), draw(scene, camera)
    assert (is_covered := (coverage(traced) == 1) & (coverage(drawn) == 1)).sum() > 2000
    assert np.abs(traced.radiance - drawn.radiance)[is_covered].mean() < 2e-3


@pytest.mark.parametrize("only", [False, True])
def test_a_wireframe_looks_as_when_rasterized(only):
    scene, style = stage((icosphere(1), WHITE)), vd.Wireframe(0.0, 1.5, only)
    camera, options = vd.Camera.fit(scene, (128, 128)), {"wireframe": style, "background": 1.0}
    traced, drawn = (
        1 - np.power(frame.rgb[..., 0] / 255, 2.2)
        for frame in (trace(scene, camera, **options), draw(scene, camera, 4, **options))
    )
    assert traced.sum() == pytest.approx(drawn.sum(), rel=0.05)
    assert np.abs(traced - drawn).mean() < 0.2 * drawn.mean()


def test_a_surface_hides_the_marks_behind_it():
    hidden = (ball((0, 0, -1.01)), WHITE), (line((-9, 0, -0.3), (9, 0, -0.3)), WHITE)
    assert not trace(stage((wall(0), vd.Material(0, unlit=True)), *hidden), HEAD_ON).radiance.any()


def test_trees_are_kept_while_they_can_be(monkeypatch):
    calls = []
    for function in (capsule_shape, capsule_tree):
        monkeypatch.setattr(
            f"veduta.transport.beads.{function.__name__}",
            lambda *arguments, function=function: calls.append(function) or function(*arguments),
        )
    scene = stage((ball(), WHITE), (line((0, 0, 0), (1, 0, 0)), WHITE), (icosphere(1), GREY))
    node, other = scene.add(CUBE), CAMERAS["turned"]
    trace(scene, samples=1)
    calls.clear()
    node.transform = vd.translation((1, 0, 0))
    trace(scene, samples=1)
    assert not calls
    trace(scene, other, 1)
    assert calls == [capsule_tree]


def test_a_moved_mark_is_traced_where_it_is():
    scene = stage((wall(-5), vd.Material(0, unlit=True)))
    node = scene.add(ball(), material=WHITE)
    before = trace(scene, HEAD_ON).radiance
    node.transform = vd.translation((1, 0, 0))
    assert_allclose(trace(scene, HEAD_ON).radiance, np.roll(before, 8, axis=1), atol=0.2)


@pytest.mark.filterwarnings("error")
def test_the_warning_of_a_black_scene_counts_marks():
    assert trace(stage((wall(-2), GREY), (ball(), vd.Material.emitter())), HEAD_ON, 1).radiance.any()
    with pytest.warns(UserWarning, match="nothing in the scene shines"):
        assert not trace(stage(ball()), HEAD_ON, 1).radiance.any()


def test_too_many_marks_are_refused(monkeypatch):
    monkeypatch.setattr(marks, "MAX_TRACED_MARKS", 3)
    cloud = vd.PointCloud(np.eye(3))
    with pytest.raises(ValueError, match="6 points and segments, but at most 3"):
        trace(stage((cloud, WHITE), (cloud, WHITE)))


@pytest.mark.parametrize(("material", "depth"), [(None, 1.0001), (GREY, 1.05)])
def test_a_line_just_beyond_the_near_plane_shows(material, depth):
    camera = vd.Camera.perspective(np.eye(4), 1.0, (32, 32), near=1)
    line = vd.Lines([(-2, 0, -depth), (2, 0, -depth)], [(0, 1)], width=4)
    assert (trace(stage((line, material), ambient=1), camera, 4).color[15:17, :, 3] == 255).all()
    assert not trace(line.transformed(vd.translation((0, 0, 0.2))), camera, 4).color[..., 3].any()


@pytest.mark.parametrize("units", ["pixels", "world"])
@pytest.mark.parametrize("material", [None, vd.Material(unlit=True), vd.Material((1, 1, 1, 0.5), unlit=True)])
def test_a_point_just_beyond_the_near_plane_looks_as_it_does_farther_off(material, units):
    camera = vd.Camera.perspective(np.eye(4), 1.0, (32, 32), near=1)

    def picture(depth):
        size = 6 if units == "pixels" else 0.2 * depth
        point = vd.PointCloud([(0, 0, -depth)], size=size, units=units, colors=[(0.8, 0.0, 0.0)])
        return trace(stage((point, material), ambient=1), camera, 64).color

    far_off = picture(2)
    assert far_off[16, 16, 0] > 100
    for depth in (1.05, 1.01):
        assert_allclose(picture(depth)[14:18, 14:18], far_off[14:18, 14:18], atol=12)
    assert not picture(0.98)[..., 3].any()


def test_through_points_that_the_near_plane_cuts_only_what_lies_beyond_it_shows():
    camera = vd.Camera.orthographic(np.eye(4), 0.1, (4, 4), near=5)
    cloud = vd.PointCloud([(0, 0, -depth) for depth in (4.8, 5.1, 5.3)], size=[1, 4, 2], units="world")
    scene = stage((cloud, vd.Material((1, 1, 1, 0.5), unlit=True)), (wall(-4.5), WHITE))
    assert coverage(trace(scene, camera, 256)).mean() == pytest.approx(0.75, abs=0.02)
