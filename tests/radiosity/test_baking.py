"""Baked light against closed forms and the path tracer."""

import _thread
import threading

import numpy as np
import pytest

import veduta as vd
from gltf_validator import validator_errors
from shapes import CAMERA_A, CUBE, grid, icosphere, quad, scene_of, wall

GREY, BLACK = vd.Material.matt(0.5), vd.Material.matt(0)
CUBE_SIDE = np.ptp(CUBE.bounds[:, 0])
BOX = CUBE.transformed(vd.scaling(2 / CUBE_SIDE))  # from -1 to 1
SUN = vd.DirectionalLight((0, -1, 0), np.pi)


def bake(scene, patches=1500, rays=128, **options):
    return vd.bake_radiosity(scene, patches, rays=rays, **options)


def radiance(scene, camera, **options):
    return vd.render(scene, camera, outputs="radiance", **options).radiance


def level(y, x=(-5, 5), z=(-5, 5), **attributes):
    return quad([(x[0], y, z[1]), (x[1], y, z[1]), (x[1], y, z[0]), (x[0], y, z[0])], **attributes)


def from_above(y, height, size=64):
    return vd.Camera.orthographic(
        vd.look_at((0, y, 0), (0, y - abs(y) - height, 0), (0, 0, -1)), height, (size, size)
    )


def from_inside(eye=(0, 0, 0), target=(1, -0.3, 0.4)):
    return vd.Camera.perspective(vd.look_at(eye, target), 2, (48, 48))


def colors(node):
    return node.geometry.linear_colors[..., :3]


def test_a_point_light_follows_the_cosine_and_the_inverse_square():  # C29
    scene = scene_of(wall(-2, (-3, 3), (-3, 3)), material=GREY)
    scene.add(vd.PointLight(intensity=4))
    picture = radiance(bake(scene, 4000), CAMERA_A)
    assert picture[23, 31] == pytest.approx(0.1591, rel=0.01)
    assert picture[0, 0] == pytest.approx(0.07735, rel=0.01)


def test_bounces_neither_lose_nor_make_energy():  # C30
    scene = scene_of(BOX, material=GREY, ambient=0.5)
    assert radiance(bake(scene), from_above(3, 1.9)).mean() == pytest.approx(0.25, rel=0.01)
    has_lid = BOX.vertices[BOX.faces][..., 1].min(axis=1) > 0
    scene = scene_of(vd.Mesh(BOX.vertices, BOX.faces[~has_lid]), material=vd.Material.matt(1), ambient=0.5)
    light = colors(bake(scene).nodes[0])
    assert light.mean() == pytest.approx(0.5, rel=0.01)
    assert light.std() < 0.02


@pytest.mark.parametrize("scale", [1, 1e-3, 1e4, 1e-12, 1e12])
def test_shadows_are_sharp_at_any_scale(scale):  # C31
    scene = vd.Scene()
    scene.add(level(0), material=GREY, transform=vd.scaling(scale))
    scene.add(level(1, (-0.5, 0.5), (-0.5, 0.5)), material=BLACK, transform=vd.scaling(scale))
    scene.add(vd.DirectionalLight((1, -1, 0), np.pi))
    picture = radiance(bake(scene, 5000, 64), from_above(0.5 * scale, 4 * scale))
    assert picture[25:39, 41:55].max() == 0
    picture[23:41, 39:57] = 0.3536
    np.testing.assert_allclose(picture, 0.3536, rtol=0.01)


@pytest.mark.parametrize("lamp", ["two triangles", "many triangles", "area light"])
def test_lamps_deliver_the_right_energy(lamp):  # C32
    scene = scene_of(level(0, (-0.5, 0.5), (-0.5, 0.5)), material=GREY)
    x, z = np.meshgrid(*[np.linspace(-0.5, 0.5, 11 if lamp == "many triangles" else 2)] * 2)
    if lamp == "area light":
        scene.add(vd.AreaLight(position=(0, 1, 0), direction=(0, -1, 0), intensity=1))
    else:
        scene.add(grid(np.dstack([x, np.ones_like(x), z])), material=vd.Material.emitter())
    assert radiance(bake(scene), from_above(0.5, 1)).mean() == pytest.approx(0.0999, rel=0.01)


@pytest.mark.parametrize(
    ("albedo", "bounces", "expected"), [(0.5, None, 2), (0.98, None, 50), (0.5, 1, 1.5), (0.5, 2, 1.75)]
)
def test_a_glowing_room_sums_the_geometric_series(albedo, bounces, expected):
    baked = bake(
        scene_of(BOX, material=vd.Material.matt(albedo, emissive=1)), lighting="scene", bounces=bounces
    )
    assert radiance(baked, from_inside()).mean() == pytest.approx(expected, rel=0.01)


def test_a_closed_white_room_ends():
    scene = scene_of(BOX, material=vd.Material.matt(1))
    scene.add(vd.PointLight())
    picture = radiance(bake(scene), from_inside())
    assert np.isfinite(picture).all()
    assert picture.min() > 10


@pytest.mark.parametrize("cells", [1, 7, 60])
@pytest.mark.parametrize("sunk", [0, 0.2])
def test_nothing_leaks_under_a_box_that_stands_on_a_floor(cells, sunk):
    """Its walls have no thickness, and share no vertex with the floor, which may be a dense mesh."""
    x, z = np.meshgrid(*[np.linspace(-3, 3, cells + 1)] * 2)
    scene = scene_of(grid(np.dstack([x, np.zeros_like(x), z])), material=GREY, ambient=1)
    is_bottom = BOX.vertices[BOX.faces][..., 1].max(axis=1) < 0
    place = vd.translation((0.13, 1 - sunk, 0.07)) @ vd.rotation((0, 1, 0), 0.4)
    scene.add(vd.Mesh(BOX.vertices, BOX.faces[~is_bottom]), material=GREY, transform=place)
    baked = bake(scene)
    # The rasterizer rounds positions, so a stray sample may slip past the foot of a wall.
    assert (radiance(baked, from_inside((0.1, 1.5, 0), (0.1, 0, 0.01)))[..., 0] > 1e-3).sum() <= 2
    floor = baked.nodes[0].geometry
    in_box = vd.transform_points(np.linalg.inv(place), floor.vertices)[floor.faces][..., ::2]
    is_inside = (np.abs(in_box).max(axis=2) < 0.999) & (floor.normals[..., 1] > 0)
    assert floor.linear_colors[is_inside][:, :3].max() < 1e-3
    # Nor does the darkness creep out: beside a wall, the floor still sees half the sky.
    assert radiance(baked, from_above(3, 5, 200)).min() > 0.25


def test_nothing_leaks_through_a_wall_that_shares_the_rooms_vertices():
    """Three faces meet along each edge of the wall."""
    halves = [BOX.transformed(vd.translation((x, 0, 0))) for x in (-1, 1)]
    corners = np.concatenate([half.vertices[half.faces] for half in halves])
    is_second_wall = (corners[..., 0] == 0).all(axis=1) & (np.arange(len(corners)) >= len(BOX.faces))
    corners = corners[~is_second_wall].reshape(-1, 3)
    scene = scene_of(vd.Mesh(corners, np.arange(len(corners)).reshape(-1, 3)), material=GREY)
    scene.add(vd.PointLight((1, 0, 0)))
    baked = bake(scene)
    mesh = baked.nodes[0].geometry
    assert not mesh.linear_colors[mesh.vertices[mesh.faces][..., 0].mean(axis=1) < 0][..., :3].any()
    dark = radiance(baked, from_inside((-1.5, 0, 0), (0, 0.1, 0.2)), method=vd.PathTracer(samples=4))
    assert not dark.any()
    assert radiance(baked, from_inside((1.5, 0, 0), (0, 0.1, 0.2))).min() > 0.05


def test_each_side_of_a_sheet_has_its_own_light():
    scene = scene_of(level(0), material=GREY)
    scene.add(SUN)
    baked, below = (
        bake(scene, 100),
        vd.Camera.orthographic(vd.look_at((0, -1, 0), (0, 0, 0), (0, 0, 1)), 4, (8, 8)),
    )
    for method in ("raster", vd.PathTracer(samples=1)):
        np.testing.assert_allclose(radiance(baked, from_above(1, 4), method=method), 0.5, rtol=1e-3)
        frame = vd.render(baked, below, method=method, outputs=("radiance", "depth"))
        assert frame.depth.all()
        assert not frame.radiance.any()
    scene.nodes[0].material = GREY.replace(double_sided=False)
    assert not vd.render(bake(scene, 100), below).depth.any()


def test_the_mesh_keeps_its_shape_and_has_no_cracks():
    scene = vd.Scene()
    ball = scene.add(
        icosphere(1), material=GREY.replace(double_sided=False), transform=vd.scaling((-1, 2, 1))
    )
    scene.add(level(0.3, (-2, 2), (-2, 2)), material=GREY)
    scene.add(vd.PointLight((1, 3, 0.5), 20))
    baked = bake(scene, 4000)
    assert 3900 < len(baked.to_mesh().faces) < 5000
    mesh = baked.node(ball.id).geometry
    assert len(mesh.faces) > 4 * len(ball.geometry.faces)
    assert (mesh.area, mesh.volume) == pytest.approx((ball.geometry.area, ball.geometry.volume), rel=1e-5)
    edges = np.stack([mesh.faces, np.roll(mesh.faces, 1, axis=1)], axis=2).reshape(-1, 2)
    assert sorted(edges.tolist()) == sorted(edges[:, ::-1].tolist())


def test_instances_get_their_own_light_however_many_they_are(monkeypatch):
    monkeypatch.setattr("veduta.transport.merging.MAX_COPIED_FACES", 0)
    scene, tile, angles = vd.Scene(), level(0, (-1, 1), (-1, 1)), (0, 0.5, 1)
    for i, angle in enumerate(angles):
        place = vd.translation((0, 0, 3 * i)) @ vd.rotation((0, 0, 1), angle) @ vd.scaling(((-1) ** i, 1, 1))
        scene.add(tile, material=GREY, transform=place)
    scene.add(SUN)
    brightest = [colors(node).max() for node in bake(scene, 100, bounces=1).nodes[:3]]
    assert brightest == pytest.approx(0.5 * np.cos(angles), rel=1e-3)


def test_patches_are_finest_along_a_shadow():
    scene = scene_of(level(0), level(1, (-5, 0)), material=GREY)
    scene.add(SUN)
    floor = bake(scene).nodes[0].geometry
    assert np.median(np.abs(floor.vertices[:, 0])) < 0.3


WIDE = level(0, (-3850, 5000), (-5000, 4500))


@pytest.mark.parametrize("height", [1, 30])
def test_a_small_shadow_is_found_on_wide_ground(height):
    scene = scene_of(WIDE, level(height, (-height - 0.5, -height + 0.5), (-0.5, 0.5)), material=GREY)
    scene.add(vd.DirectionalLight((1, -1, 0), np.pi))
    picture = radiance(bake(scene, 5000, bounces=1), from_above(0.5, 4))
    assert picture[26:38, 26:38].max() == 0
    picture[22:42, 22:42] = 0.3536
    np.testing.assert_allclose(picture, 0.3536, rtol=0.02)


def test_a_shadow_and_a_texture_stay_in_place_on_vast_ground():
    ground = level(
        0, (-38_500, 50_000), (-50_000, 45_000), uv=[(-38_500, 0), (50_000, 0), (50_000, 0), (-38_500, 0)]
    )
    scene = scene_of(ground, level(0.1, (-0.6, 0.4), (-0.5, 0.5)), material=GREY)
    scene.add(vd.DirectionalLight((1, -1, 0), np.pi))
    baked = bake(scene, 5000, bounces=1)
    row = radiance(baked, from_above(0.05, 2))[32, :, 0]
    assert np.flatnonzero(row < 0.17)[[0, -1]] == pytest.approx((16, 47), abs=1)
    mesh = baked.nodes[0].geometry
    np.testing.assert_allclose(mesh.uv[..., 0], mesh.vertices[mesh.faces][..., 0], atol=0.02)


def test_a_narrow_spot_is_found_on_wide_ground():
    scene = scene_of(WIDE, material=GREY)
    spot = vd.SpotLight((0, 1, 0), (0, -1, 0), 100 * np.pi, inner_angle=0.045, outer_angle=0.05)
    scene.add(spot, transform=vd.translation((0, 9, 0)))
    picture = radiance(bake(scene, 5000), from_above(0.5, 4))
    np.testing.assert_allclose(picture[28:36, 28:36], 0.5, rtol=0.02)
    assert not picture[:20].any()


def test_textures_stay_sharp_and_colour_the_bounced_light():
    stripes = vd.Texture(
        np.tile(np.uint8([[255, 0, 0], [0, 0, 0]]), (1, 32, 1)), filter="nearest", mipmaps=False
    )
    scene = vd.Scene()
    uv = [(0, 1), (1, 1), (1, 0), (0, 0)]
    scene.add(level(0, uv=uv), material=vd.Material.matt(base_color_texture=stripes))
    scene.add(level(0.5, (-0.1, 0.1), (-0.1, 0.1)), material=vd.Material.matt(1))
    scene.add(vd.DirectionalLight((0, -1, 0), np.pi, shadows=False))
    baked = bake(scene)
    np.testing.assert_allclose(radiance(baked, from_above(0.4, 10))[5, :, 0], [1, 0] * 32, atol=0.02)
    up = vd.Camera.orthographic(vd.look_at((0, 0.4, 0), (0, 1, 0), (0, 0, 1)), 0.15, (8, 8))
    np.testing.assert_allclose(radiance(baked, up).mean(axis=(0, 1)), [0.5, 0, 0], atol=0.05)


@pytest.mark.parametrize(
    ("roof", "passed"),
    [
        (vd.Material.matt((0, 0, 0, 0.25)), 0.75),
        (vd.Material.matt((0, 0, 0, 0.25), alpha_mode="mask"), 1),
        (vd.Material.glass(), 0.92),
    ],
)
@pytest.mark.parametrize("is_sunny", [True, False])
def test_light_passes_through_alpha_and_glass(roof, passed, is_sunny):
    scene = scene_of(level(0, (-0.1, 0.1), (-0.1, 0.1)), material=GREY, ambient=None if is_sunny else 1)
    scene.add(level(0.1), material=roof)
    scene.add(SUN if is_sunny else None)
    picture = radiance(bake(scene, bounces=1), from_above(0.05, 0.2))
    assert picture.mean() == pytest.approx(0.5 * passed, rel=0.02)


def test_a_dense_mesh_keeps_the_detail_of_its_direct_light():
    scene = scene_of(icosphere(4), material=vd.Material(0.5, metallic=1))
    scene.add(SUN)
    mesh = bake(scene, 100).nodes[0].geometry
    heights = mesh.vertices[mesh.faces][..., 1]
    is_outside = np.vecdot(mesh.normals, mesh.vertices[mesh.faces]) > 0
    np.testing.assert_allclose(mesh.linear_colors[..., 0], 0.5 * heights.clip(0) * is_outside, atol=0.02)


def blocks(picture):
    return picture.reshape(len(picture) // 8, 8, -1, 8, 3).mean(axis=(1, 3))


def test_the_cornell_box_agrees_with_the_path_tracer(corpus):
    scene = vd.load(corpus / "obj/cornell/CornellBox-Original.obj")
    for node in scene.nodes:
        if material := node.material:
            node.material = material.replace(metallic=0, specular=0, double_sided=not any(material.emissive))
    camera = vd.Camera.perspective(vd.look_at((0, 1, 3.6), (0, 1, 0)), 0.686, (96, 96))
    traced = blocks(radiance(scene, camera, method=vd.PathTracer(samples=128)))
    baked = blocks(radiance(vd.bake_radiosity(scene), camera))
    assert np.mean(np.abs(baked - traced) / traced) < 0.02


@pytest.fixture(scope="module")
def still_life():
    rng = np.random.default_rng(0)
    scene = vd.Scene(up="z", units="cm", exposure=0.01, environment=vd.Environment(20))
    uv, image = [(0, 1), (1, 1), (1, 0), (0, 0)], rng.integers(0, 256, (8, 8, 3), np.uint8)
    glowing = vd.Material(base_color_texture=image, emissive_texture=image[::-1], emissive=30, name="rug")
    scene.remove(scene.add())
    group = scene.add(name="group", transform=vd.rotation((0, 1, 0), 0.3))
    scene.add(level(-1, uv=uv), material=glowing, name="floor", parent=group)
    scene.add(BOX, material=vd.Phong((0.8, 0.2, 0.1)), name="box", parent=group)
    scene.add(
        wall(-3, (-2, 2), (0, 2), uv=uv), material=vd.Material.emitter(strength=90, emissive_texture=image)
    )
    scene.add(icosphere(1), material=vd.Material((0, 1, 0), unlit=True), transform=vd.translation((3, 0, 0)))
    scene.add(icosphere(1), material=vd.Material.glass(), transform=vd.translation((-3, 0, 0)))
    scene.add(vd.Lines([(0, 2, 0), (1, 2, 0)], [(0, 1)]), name="line")
    scene.add(vd.PointLight((2, 4, 3), 5000), name="lamp")
    scene.add(vd.Camera.perspective(vd.look_at((1, 4, 9), (0, 0, 0)), 0.8, (64, 48)))
    return scene, bake(scene)


def test_the_scene_keeps_its_nodes_and_settings(still_life):
    scene, baked = still_life
    assert [(node.id, node.name) for node in baked.nodes] == [(node.id, node.name) for node in scene.nodes]
    assert (baked.up, baked.units, baked.exposure) == (scene.up, scene.units, scene.exposure)
    np.testing.assert_array_equal(baked.cameras[0].pose, scene.cameras[0].pose)
    before, after = (vd.render(each, scene.cameras[0], outputs="node_id").node_id for each in still_life)
    assert (before == after).mean() > 0.995
    assert scene.node("lamp").light is not None
    assert scene.node("box").geometry is BOX


def test_it_looks_the_same_under_any_lighting_and_like_the_traced_picture(still_life):
    scene, baked = still_life
    camera, box = scene.cameras[0], scene.node("box")
    for lighting in ("scene", "studio"):
        np.testing.assert_array_equal(radiance(baked, camera, lighting=lighting), radiance(baked, camera))
    drawn = vd.render(baked, camera, outputs=("color", "node_id"))
    traced = vd.render(scene, camera, method=vd.PathTracer(samples=64))
    for node in (box, scene.node("floor")):
        seen = drawn.mask(baked.node(node.id))
        np.testing.assert_allclose(drawn.rgb[seen].mean(axis=0), traced.rgb[seen].mean(axis=0), atol=12)


def test_it_survives_a_glb(still_life, tmp_path):
    baked, path = still_life[1], tmp_path / "baked.glb"
    vd.save(baked, path)
    loaded = vd.load(path)
    before, after = (
        vd.render(each, each.cameras[0], outputs=("color", "radiance")) for each in (baked, loaded)
    )
    np.testing.assert_allclose(after.radiance, before.radiance, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(after.color, before.color, atol=1)
    # Other viewers know no exposure, so the colours include it.
    box = loaded.node("box")
    assert box.material.unlit
    assert 0.2 < colors(box).max() < 2
    assert validator_errors([path]) == {}


def test_threads_change_nothing_but_the_seed_does(still_life):
    scene, before = still_life[0], vd.get_threads()
    try:
        results = []
        for threads, seed in ((1, 0), (3, 0), (3, 1)):
            vd.set_threads(threads)
            results.append(colors(bake(scene, 500, seed=seed).node("floor")).tobytes())
    finally:
        vd.set_threads(before)
    assert results[0] == results[1] != results[2]


def test_ctrl_c_ends_a_long_bake_and_leaves_the_next_unharmed(still_life):
    scene, baked = still_life
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        bake(scene, 10_000, 2**16)
    timer.join()
    np.testing.assert_array_equal(colors(bake(scene).node("floor")), colors(baked.node("floor")))


def test_lighting_modes():
    scene = scene_of(BOX, material=GREY)
    assert colors(bake(scene, 100).nodes[0]).max() > 0.2
    with pytest.warns(UserWarning, match="nothing in the scene shines"):
        assert not colors(bake(scene, 100, lighting="scene").nodes[0]).any()


def test_a_posed_skin_is_baked_where_it_stands(corpus):
    scene = vd.load(next((corpus / "gltf/CesiumMan").glob("*.gl*"))).at(0.5)
    baked = bake(scene, 100)
    np.testing.assert_allclose(baked.bounds, scene.bounds, atol=1e-5)
    assert not baked.clips


def test_scenes_with_nothing_to_bake():
    assert not vd.bake_radiosity(vd.Scene()).nodes
    flat = vd.Mesh([(0, 0, 0), (1, 0, 0), (2, 0, 0)], [(0, 1, 2), (0, 0, 1)])
    cloud = vd.PointCloud(np.eye(3))
    assert bake(cloud).nodes[0].geometry is cloud
    assert bake(flat).to_mesh().area == 0
    assert np.isfinite(colors(bake(scene_of(BOX, flat), 1).nodes[0])).all()


@pytest.mark.parametrize(
    "arguments",
    [
        {"patches": 0},
        {"patches": 10**9},
        {"rays": -1},
        {"bounces": 0},
        {"lighting": "sun"},
        {"patches": 10**6, "rays": 2**16},
    ],
)
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        vd.bake_radiosity(BOX, **arguments)


def test_too_many_triangles_are_refused():
    ball, scene = icosphere(5), vd.Scene()
    for _ in range(4_000_000 // len(ball.faces) + 1):
        scene.add(ball)
    with pytest.raises(ValueError, match="at most 4,000,000"):
        vd.bake_radiosity(scene)
