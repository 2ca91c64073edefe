"""Shadows against closed forms, by all three methods."""

import gc
import math
import weakref

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import veduta as vd
from shapes import CUBE, crowd, draw, icosphere, quad, scene_of
from veduta.render.shadows import maps, occlusion, surroundings

MATTE = vd.Material((0.5, 0.5, 0.5), specular=0)
every_method = pytest.mark.parametrize("method", ["map", "ray", "volume"])


def level(y, x, z=None, **attributes):
    z = z or x
    return quad([(x[0], y, z[1]), (x[1], y, z[1]), (x[1], y, z[0]), (x[0], y, z[0])], **attributes)


FLOOR, PLATE = level(0, (-5, 5)), level(1, (-0.5, 0.5))
SUN = vd.DirectionalLight((1, -1, 0))
LIGHTS = {
    "sun": vd.DirectionalLight((1, -2, -0.7)),
    "point": vd.PointLight((0.3, 3.6, 0.2), 30),
    "spot": vd.SpotLight((-3, 6, 2), (3, -6, -2), 90, outer_angle=0.6),
    "area": vd.AreaLight((0.3, 5, 0.2), (0, -1, 0), 30, radius=0.6),
}


def from_above(half=2, pixels=64, scale=1, offset=(0, 0, 0)):
    """From under the plate. Columns run along +X, and rows along +Z."""
    pose = vd.translation(offset) @ vd.look_at((0, 0.5 * scale, 0), (0, 0, 0), (0, 0, -1))
    return vd.Camera.orthographic(pose, 2 * half * scale, (pixels, pixels))


def coordinates(half=2, pixels=64):
    steps = (np.arange(pixels) + 0.5) / pixels * 2 * half - half
    return np.meshgrid(steps, steps)


def visibility(scene, camera, method, samples=1):
    """The share of the light that is left; 1 where there was next to none."""
    shaded, plain = (draw(scene, camera, samples, each).radiance[..., 0] for each in (method, None))
    return np.divide(shaded, plain, out=np.ones_like(plain), where=plain > 1e-3 * plain.max())


@every_method
@pytest.mark.parametrize(
    ("scale", "offset"), [(1, (0, 0, 0)), (1e-3, (0, 0, 0)), (1e4, (0, 0, 0)), (1, (5e5, 4e6, 100))]
)
def test_c31_no_acne_or_leak_at_any_scale(method, scale, offset):
    scene = scene_of(FLOOR, PLATE, SUN, material=MATTE, transform=vd.translation(offset) @ vd.scaling(scale))
    radiance = draw(scene, from_above(scale=scale, offset=offset), shadows=method).radiance[..., 0]
    x, z = coordinates()
    expected = np.where((abs(x - 1) < 0.5) & (abs(z) < 0.5), 0, 0.5 * math.sqrt(0.5))
    np.testing.assert_allclose(radiance, expected, atol=1e-4)


@every_method
@pytest.mark.parametrize("light", [vd.PointLight((0, 3, 0)), vd.SpotLight((0, 3, 0), (0, -1, 0))])
def test_the_edge_of_a_hard_shadow_is_where_similar_triangles_put_it(method, light):
    seen = visibility(scene_of(FLOOR, PLATE, light, material=MATTE), from_above(1, 200), method)
    x, z = coordinates(1, 200)
    np.testing.assert_allclose(seen, np.maximum(abs(x), abs(z)) > 0.5 * 3 / 2, atol=1e-4)


@every_method
@pytest.mark.parametrize("is_disc", [False, True])
def test_a_penumbra_is_as_wide_as_the_light_seen_past_the_edge(method, is_disc):
    shape = {"radius": 1} if is_disc else {"size": (2, 2)}
    light = vd.AreaLight((0, 11, 0), (0, -1, 0), **shape)
    scene = scene_of(FLOOR, level(1, (-1, 0), (-0.5, 0.5)), light, material=MATTE)
    seen = visibility(scene, from_above(0.2, 80), method)[40]
    # The light is ten times as far above the edge as the floor is below it.
    t = np.clip(coordinates(0.2, 80)[0][0] * 10, -1, 1)
    expected = 0.5 + (t * np.sqrt(1 - t * t) + np.arcsin(t)) / np.pi if is_disc else (1 + t) / 2
    np.testing.assert_allclose(seen, expected, atol=2 / 34)  # two of the light's samples
    assert (seen[:19] == 0).all()
    np.testing.assert_allclose(seen[61:], 1, atol=1e-5)


@pytest.mark.parametrize("light", LIGHTS)
def test_the_methods_agree(light):
    scene = crowd(12, [MATTE], [CUBE, icosphere(1)])
    scene.add(level(-2, (-8, 8)), material=MATTE)
    scene.add(LIGHTS[light])
    camera = vd.Camera.perspective(vd.look_at((4, 5, 7), (0, -1, 0)), 0.8, (96, 72))
    mapped, traced, counted = (visibility(scene, camera, each, 4) for each in ("map", "ray", "volume"))
    assert (traced < 0.5).mean() > 0.05
    assert abs(counted - traced).mean() < 2e-4
    assert abs(mapped - traced).mean() < 0.01


AMID = vd.look_at((0.4, 0.9, 0.3), (0.3, 3.6, -2))


@pytest.mark.parametrize(
    "light", [SUN, vd.DirectionalLight((0, -1, 0)), LIGHTS["point"], vd.PointLight(AMID[:3, 3])]
)
@pytest.mark.parametrize(
    "camera",
    [
        vd.Camera.perspective(AMID, 2.2, (64, 48)),
        vd.Camera.orthographic(vd.look_at((0, 9, 0), (0, 0, 0), (0, 0, -1)), 9, (64, 48)),
    ],
)
def test_volumes_agree_with_rays_wherever_the_lamp_is_on_the_screen(light, camera):
    rng = np.random.default_rng(0)
    # Loose triangles, some of which meet at one edge or lie on each other.
    tangle = vd.Mesh(rng.uniform(-1, 1, (7, 3)), [rng.permutation(7)[:3] for _ in range(25)], smooth=False)
    scene = crowd(40, [MATTE], [CUBE, tangle, icosphere(2, smooth=False)])
    scene.add(level(-2, (-8, 8)), material=MATTE)
    scene.add(light)
    traced, counted = (visibility(scene, camera, each) for each in ("ray", "volume"))
    assert (abs(counted - traced) > 0.5).sum() <= 1


@every_method
@pytest.mark.parametrize("light", ["sun", "point", "spot"])
def test_a_coarse_smooth_ball_does_not_shadow_itself(method, light):
    scene = scene_of(icosphere(1, smooth=True), level(-3, (-1, 1)), LIGHTS[light], material=MATTE)
    camera = vd.Camera.perspective(vd.look_at((3, 1, 2), (0, 0, 0)), 0.6, (96, 96))
    shaded, plain = (draw(scene, camera, 4, each).radiance for each in (method, None))
    assert abs(shaded - plain).max() < 0.02 * plain.max()


@every_method
def test_a_lamp_in_a_closed_room_leaves_no_dark_seams(method):
    scene = scene_of(CUBE, vd.PointLight((0.2, 0.3, -0.1)), material=MATTE)
    camera = vd.Camera.perspective(vd.look_at((0.5, 0.2, 0.8), (-1, -1, -1)), 2, (128, 96))
    assert visibility(scene, camera, method, 4).min() > 0.9


@every_method
def test_the_sun_does_not_get_into_a_closed_room(method):
    scene = scene_of(CUBE, LIGHTS["sun"], material=MATTE)
    outside = vd.Camera.perspective(vd.look_at((-3, 3, 4), (0, 0, 0)), 1, (32, 32))
    assert visibility(scene, outside, method).min() > 0.999
    inside = vd.Camera.perspective(vd.look_at((0, 0, 0), (1, -1, -1)), 1.5, (64, 48))
    assert draw(scene, inside, shadows=method).radiance.mean() < 1e-3


@pytest.mark.parametrize("is_one_mesh", [False, True])
@pytest.mark.parametrize("floor", [level(0, (-500, 500)), CUBE.transformed(np.diag([500, 1e-3, 500, 1]))])
def test_a_small_thing_on_a_huge_floor_has_a_crisp_shadow(floor, is_one_mesh):
    scene = scene_of(floor, PLATE, level(-1, (0, 0.1)))
    scene = scene_of(scene.to_mesh() if is_one_mesh else scene, SUN)
    x, z = coordinates()
    seen = visibility(scene, from_above(), "map")
    np.testing.assert_allclose(seen, (abs(x - 1) > 0.5) | (abs(z) > 0.5), atol=1e-3)


def test_things_far_apart_have_crisp_shadows():
    scene = scene_of(level(0, (-900, 900)), PLATE, level(1, (800, 801)), level(1, (-700, -699), (0, 1)), SUN)
    x, z = coordinates()
    seen = visibility(scene, from_above(), "map")
    np.testing.assert_allclose(seen, (abs(x - 1) > 0.5) | (abs(z) > 0.5), atol=1e-3)


@every_method
def test_threads_do_not_change_the_bytes(method):
    scene, before, found = crowd(12), vd.get_threads(), []
    scene.add(LIGHTS["point"])
    try:
        for threads in (1, 3):
            vd.set_threads(threads)
            found.append(vd.render(scene.copy(), size=(160, 120), method=vd.Raster(4, method)).color)
    finally:
        vd.set_threads(before)
    np.testing.assert_array_equal(*found)


@every_method
@pytest.mark.parametrize(
    ("material", "casts"),
    [
        (vd.Material(double_sided=False), True),
        (vd.Material((1, 1, 1, 0.9)), True),
        (vd.Material((1, 1, 1, 0.3)), False),
        (vd.Material(transmission=1), False),
    ],
)
def test_what_casts(method, material, casts):
    scene = scene_of(FLOOR, SUN, material=MATTE)
    scene.add(vd.Mesh(PLATE.vertices, PLATE.faces[:, ::-1]), material=material)
    assert visibility(scene, from_above(), method)[32, 48] == (0 if casts else 1)


@every_method
def test_light_passes_through_a_cut_out(method):
    texture = np.full((1, 64, 4), 255, np.uint8)
    texture[:, :32, 3] = 0
    scene = scene_of(FLOOR, level(1, (-2.5, -2), (-1, 1)), SUN, material=MATTE)
    leaf = level(1, (-0.5, 0.5), uv=[(0, 1), (1, 1), (1, 0), (0, 0)])
    scene.add(leaf, material=vd.Material(base_color_texture=texture, alpha_mode="mask"))
    seen = visibility(scene, from_above(), method)
    assert (seen[32, 44], seen[32, 52], seen[:, 8:16].min()) == (1, 0, 0)


@every_method
def test_collapsed_faces_cast_nothing(method):
    collapsed = vd.Mesh([(0, 1, 0), (0, 1, 0), (1, 2, 0)], [(0, 1, 2)])
    scene = scene_of(collapsed, SUN)
    scene.add(FLOOR, material=vd.Material(decal=True))
    assert (visibility(scene, from_above(), method) == 1).all()


def test_a_light_can_do_without_shadows():
    scene = scene_of(FLOOR, PLATE, SUN, vd.DirectionalLight((-1, -1, 0), shadows=False), material=MATTE)
    assert visibility(scene, from_above(), "map")[32, [16, 48]] == pytest.approx([1, 0.5])


@pytest.fixture
def drawn(monkeypatch):
    """The depth maps drawn so far."""
    found, draw_view = [], maps.draw_view

    def recording(snapshot, camera, pictures):
        found.append(pictures["depth"])
        draw_view(snapshot, camera, pictures)

    monkeypatch.setattr(maps, "draw_view", recording)
    return found


def test_maps_are_drawn_again_only_for_what_moved(drawn):
    scene = scene_of(FLOOR, SUN, material=MATTE)
    plate, lamp = scene.add(PLATE), scene.add(vd.PointLight((0, 3, 0)))
    for half in (1, 2, 3):
        draw(scene, from_above(half), shadows="map")
    assert len(drawn) == 2
    lamp.transform = vd.translation((1, 0, 0))
    draw(scene, from_above(), shadows="map")
    assert len(drawn) == 3
    plate.transform = vd.translation((0, 0, 1))
    moved = draw(scene, from_above(), shadows="map")
    assert len(drawn) == 5
    np.testing.assert_array_equal(moved.color, draw(scene.copy(), from_above(), shadows="map").color)


@pytest.mark.parametrize("mesh", [CUBE, FLOOR, icosphere(1)])
def test_nothing_is_drawn_for_a_scene_that_cannot_shadow_itself(drawn, mesh):
    vd.render(scene_of(mesh, *LIGHTS.values()), size=(32, 32))
    assert not drawn


def test_many_lights_share_a_budget(drawn, monkeypatch):
    monkeypatch.setattr(surroundings, "MOST_TEXELS", 1 << 20)
    lights = [vd.PointLight((x, 3, 0)) for x in np.linspace(-1, 1, 100)]
    draw(scene_of(FLOOR, PLATE, *lights), from_above(), shadows="map")
    assert len(drawn) == 100
    assert sum(depth.size for depth in drawn) <= 1 << 20


def test_maps_end_with_their_scene_without_the_collector(drawn):
    gc.disable()
    try:
        scene = scene_of(FLOOR, PLATE, SUN)
        vd.render(scene, size=(16, 16), ground=True)
        memory = [weakref.ref(depth.base) for depth in drawn]
        del scene, drawn[:]
        vd.render(CUBE, size=(16, 16))
        assert memory
        assert not any(each() is not None for each in memory)
    finally:
        gc.enable()


def test_occlusion_matches_the_view_factor():
    scene = scene_of(FLOOR, level(1, (-1, 1)), material=MATTE, ambient=(1, 1, 1))
    near, far = (draw(scene, from_above(0.01, 4), occlusion=reach).radiance for reach in (0.9, 100))
    hidden = 4 / math.pi * math.sqrt(0.5) * math.atan(math.sqrt(0.5))  # of a square, from under its centre
    np.testing.assert_allclose(near, 0.5, atol=1e-4)
    np.testing.assert_allclose(far, 0.5 * (1 - hidden), atol=0.015)


@pytest.mark.parametrize(("scale", "offset"), [(1, (0, 0, 0)), (1e-3, (0, 0, 0)), (1, (5e5, 4e6, 100))])
def test_occlusion_is_what_separate_rays_find(scale, offset):
    rng, scene = np.random.default_rng(1), vd.Scene(environment=vd.Environment((1, 1, 1)))
    whole, ball = vd.translation(offset) @ vd.scaling(scale), icosphere(3)
    scene.add(FLOOR, material=MATTE, transform=whole)
    for place, axis, sides in rng.uniform(-1, 1, (40, 3, 3)):  # stretched, and half of them mirrored
        placed = vd.translation(place * (2, 0.3, 2) + (0, 1.3, 0)) @ vd.rotation(axis, 1.0)
        scene.add(ball, transform=whole @ placed @ vd.scaling(0.4 * sides))
    camera = from_above(pixels=12, scale=scale, offset=offset)
    seen = draw(scene, camera, occlusion=2 * scale).radiance[..., 0] / 0.5

    x, z = coordinates(pixels=12)
    up = occlusion.SKY[occlusion.SKY[:, 1] > 0].astype(float)
    origins = np.stack([x, np.full_like(x, 1e-4), z], axis=-1)[:, :, None] * scale + offset
    hits = vd.raycast(scene, *np.broadcast_arrays(origins, up))
    expected = (hits.distance > 2 * scale) @ up[:, 1] / up[:, 1].sum()
    assert np.ptp(expected) > 0.1
    assert (abs(seen - expected) > 1e-3).sum() <= 3


def test_occlusion_dims_the_studio_but_not_a_convex_shape():
    def brightness(scene, occlusion):
        return vd.render(scene, size=(48, 48), method=vd.Raster(occlusion=occlusion)).rgb.mean()

    ball, heap = icosphere(1, smooth=True), crowd(30)
    assert brightness(ball, True) == pytest.approx(brightness(ball, False), abs=0.1)
    assert brightness(heap, True) < brightness(heap, False) - 0.5


@every_method
def test_the_ground_shows_only_the_shadow(method):
    scene = scene_of(PLATE, SUN)
    frame = draw(scene, from_above(), shadows=method, ground=0)
    x, z = coordinates()
    np.testing.assert_array_equal(frame.color[..., 3], 255 * ((abs(x - 1) < 0.5) & (abs(z) < 0.5)))
    assert not frame.color[..., :3].any()
    assert not frame.depth.any()
    assert (frame.node_id == -1).all()
    assert len(scene.nodes) == 2


@pytest.mark.parametrize("up", ["y", "z"])
def test_the_studio_gives_a_soft_shadow_under_the_model(up):
    scene = vd.Scene(up=up)
    scene.add(icosphere(2))
    plain, grounded = (
        vd.render(scene, vd.Camera.fit(scene, (96, 96)), ground=each) for each in (False, True)
    )
    np.testing.assert_array_equal(grounded.depth, plain.depth)
    shadow = np.where(plain.color[..., 3] == 0, grounded.color[..., 3], 0)
    assert not shadow[:30].any()
    assert len(np.unique(shadow)) > 40


def test_the_soft_shadow_of_a_thin_model_is_not_mottled():
    hoop = vd.modeling.torus(1, 0.15).transformed(vd.rotation("x", np.pi / 2))
    camera = vd.Camera.orthographic(vd.look_at((0, 6, 0), (0, 0, 0)), 6.9, (128, 128))
    frame = vd.render(hoop, camera, ground=True)
    alpha = frame.color[..., 3].astype(float)
    is_clear = gaussian_filter((frame.depth > 0).astype(float), 3) < 1e-4
    assert alpha[is_clear].max() > 10
    assert (alpha - gaussian_filter(alpha, 3))[is_clear].std() < 0.8  # of 255


@pytest.mark.parametrize("size", [(96, 72), (64, 96)])
@pytest.mark.parametrize(
    "light", [None, vd.DirectionalLight((1, -1, 0.2)), vd.PointLight(position=(-2, 5, 1))]
)
def test_the_automatic_view_holds_the_shadow(light, size):
    scene = vd.Scene()
    scene.add(icosphere(2))
    scene.add(light)

    def darkest_edge(camera):
        alpha = vd.render(scene, camera, size=size, ground=True).color[..., 3]
        return max(alpha[[0, -1]].max(), alpha[:, [0, -1]].max())

    assert darkest_edge(None) <= 12 < darkest_edge(vd.Camera.fit(scene, size))


@pytest.mark.parametrize("direction", [(1, -0.2, 0), (1, -0.2, 1)])
def test_the_automatic_view_does_not_shrink_the_model_for_a_shadow_that_it_cannot_hold(direction):
    scene = vd.Scene()
    scene.add(icosphere(2))
    scene.add(vd.DirectionalLight(direction))
    plain, grounded = (vd.render(scene, size=(32, 24), ground=each).camera for each in (False, True))
    np.testing.assert_array_equal(grounded.pose, plain.pose)


def test_the_automatic_view_ignores_a_ground_that_is_out_of_reach():
    plain, grounded = (vd.render(CUBE, size=(32, 24), ground=each).camera for each in (False, -100.0))
    np.testing.assert_array_equal(grounded.pose, plain.pose)


def is_closed(mesh):
    edges = [(face[i - 1], face[i]) for face in mesh.faces.tolist() for i in range(3)]
    return len(set(edges)) == len(edges) and set(edges) == {edge[::-1] for edge in edges}


def test_a_shadow_volume_is_a_closed_mesh():
    prism = vd.shadow_volume(CUBE, vd.DirectionalLight((1, -1, 0)), length=3)
    assert is_closed(prism)
    assert prism.volume == pytest.approx(4 * math.sqrt(2) * 3)
    frustum = vd.shadow_volume(PLATE, vd.PointLight((0, 2, 0)), length=1)
    assert is_closed(frustum)
    assert frustum.volume == pytest.approx((8 - 1) / 3)


def test_a_lights_maps_are_its_view_of_the_scene():
    scene = scene_of(PLATE)
    (found,) = vd.shadow_maps(scene, scene.add(vd.PointLight(), transform=vd.translation((0, 3, 0))), side=64)
    assert found.depth.shape == (64, 64)
    assert found.depth[32, 32] == pytest.approx(2)
    np.testing.assert_array_equal(found.depth, vd.render(scene, found.camera).depth)
    assert len(vd.shadow_maps(CUBE, vd.PointLight(), side=16)) == 6


def test_bad_arguments_are_named(monkeypatch):
    with pytest.raises(ValueError, match=r"shadows.*'soft'"):
        vd.Raster(shadows="soft")
    with pytest.raises(ValueError, match=r"occlusion.*-1"):
        vd.Raster(occlusion=-1)
    with pytest.raises(TypeError, match="ground"):
        vd.render(CUBE, ground="yes")
    with pytest.raises(TypeError, match="light must be"):
        vd.shadow_volume(CUBE, (0, 1, 0))
    monkeypatch.setattr(surroundings, "MOST_TRIANGLES", 1)
    with pytest.raises(ValueError, match="at most 1 casting"):
        draw(scene_of(FLOOR, PLATE, SUN), shadows="volume")
