"""The stages of lights, called directly: densities by chi-square, and irradiance against closed forms."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import qmc

import veduta as vd
from chi_square import SIGNIFICANCE, p_in_square, p_of_counts, p_on_sphere
from shapes import icosphere
from veduta.shading.surface import BATCH_GROUPS, Batch
from veduta.simd import WIDTH, Array, Floats, Stage, Vec3, after, call_kernel, empty, kernel, local, where
from veduta.transport.lights import lights_of
from veduta.transport.lights.choosing import choose_traced_lighting
from veduta.transport.lights.glow import found_share, glow_of
from veduta.transport.lights.stages import Lights, Offer, Sighting
from veduta.transport.scenery import scenery_of

UP, DOWN = (0, 1, 0), (0, -1, 0)
SCALES = [1e-6, 1, 1e6]
COUNT = 1 << 15


@kernel
def _make_offers(stage: Stage, places: Array[Vec3], offers: Array[Offer]) -> None:
    batch = local(Batch)
    for first in range(0, len(offers), BATCH_GROUPS):
        batch.groups = min(len(offers) - first, BATCH_GROUPS)
        for group in range(batch.groups):
            batch.surfaces[group].position, batch.surfaces[group].normal = places[0], places[1]
        call_kernel(stage.entry, batch, after(offers, first), stage.data)


@kernel
def _make_sightings(stage: Stage, sightings: Array[Sighting]) -> None:
    call_kernel(stage.entry, sightings, len(sightings), stage.data)


def _in_lanes(struct, count, **fields):
    records = empty(count // WIDTH, struct.dtype)
    for name, values in fields.items():
        size = records[name][0].size // WIDTH
        rows = np.broadcast_to(np.reshape(values, (-1, size)), (count, size))
        records[name] = rows.reshape(-1, WIDTH, size).swapaxes(1, 2).reshape(records[name].shape)
    return records


def _by_row(values):
    return (values.swapaxes(1, 2).reshape(-1, values.shape[1]) if values.ndim == 3 else values.ravel()) * 1.0


class Lit:
    """A scene's lights, asked about points in the world."""

    def __init__(self, *things, environment=None, mode="scene", pose=None, up=UP, fill_light=False):
        self.scene = vd.Scene(environment=environment, up=up)
        self.scene.fill_light = fill_light
        for thing in things:
            thing, material = thing if isinstance(thing, tuple) else (thing, None)
            self.scene.add(thing, material=material)
        snapshot, pose = self.scene.snapshot(), np.eye(4) if pose is None else pose
        self.lighting, _ = choose_traced_lighting(self.scene, snapshot, mode, pose)
        self.scenery = snapshot.derived(scenery_of)
        self.lights = lights_of(self.scenery, self.lighting)

    def offers(self, position=(0, 0, 0), normal=UP, source=0, random=None, margin=0.0):
        random = qmc.Sobol(2, seed=source).random(COUNT) if random is None else random
        offers = _in_lanes(Offer, len(random), random=np.minimum(random, 1 - 2**-24), margin=margin)
        places = empty((2, 3, WIDTH), np.float32)
        places[:] = np.array([np.subtract(position, self.scenery.eye), normal])[..., None]
        _make_offers(self.lights.sources[source].stage, places, offers)
        found = {name: _by_row(offers[name]).astype(float) for name in Offer.fields}
        assert np.isfinite(found["light"]).all()
        assert (found["light"] >= 0).all()
        assert (found["density"] > 0).all()
        assert not np.isnan(found["distance"]).any()
        assert np.isfinite(found["direction"]).all()
        return SimpleNamespace(**found)

    def seen(self, stage, directions, density=np.inf, origin=(0, 0, 0), distance=np.inf, travelled=0):
        if not stage.entry:
            return np.zeros((len(directions), 3))
        sightings = _in_lanes(
            Sighting,
            len(directions),
            origin=np.subtract(origin, self.scenery.eye),
            direction=directions,
            distance=distance,
            travelled=travelled,
            density=density,
        )
        _make_sightings(stage, sightings)
        assert np.isfinite(sightings["radiance"]).all()
        return _by_row(sightings["radiance"]).astype(float)

    def offered(self, position=(0, 0, 0), normal=UP, with_bounces=False):
        """Irradiance by the sources alone, or their share of it beside cosine-weighted bounces."""
        total = np.zeros(3)
        for source in range(len(self.lights.sources)):
            offers = self.offers(position, normal, source)
            cosine = np.maximum(offers.direction @ normal, 0)
            weight = 1 / (1 + (cosine / np.pi / offers.density) ** 2) if with_bounces else 1
            total += (cosine * weight) @ offers.light / COUNT
        return total

    def irradiance(self, position=(0, 0, 0), normal=UP):
        """By offers and bounces together, where nothing casts a shadow."""
        directions = _unit(normal + _on_sphere(qmc.Sobol(2, seed=9).random(4 * COUNT)))
        asked = directions, directions @ normal / np.pi, position
        found = self.seen(self.lights.sky, *asked) + self.seen(self.lights.panels, *asked)
        return self.offered(position, normal, with_bounces=True) + np.pi * found.mean(axis=0)


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _on_sphere(points):
    height, turn = 2 * points[:, 0] - 1, 2 * np.pi * points[:, 1]
    return np.stack([np.sqrt(1 - height**2) * np.cos(turn), height, np.sqrt(1 - height**2) * np.sin(turn)], 1)


def independent(count=4 * COUNT):
    return np.random.default_rng(3).random((count, 2))


def ceiling(xs=(-1, 1), zs=(-1, 1), height=1.0, scale=1.0):
    """A grid that faces down, with uv across it."""
    x, z = (each.ravel() for each in np.meshgrid(xs, zs, indexing="ij"))
    n = len(zs)
    quads = [(i, i + n, i + n + 1, i + 1) for i in range(len(x) - n) if (i + 1) % n]
    uv = np.stack([(x - x.min()) / np.ptp(x), (z - z.min()) / np.ptp(z)], 1)
    return vd.Mesh(np.stack([x, np.full_like(x, height, float), z], 1) * scale, quads, uv=uv)


def under_corner(a, b):
    """Irradiance under a corner of an a × b rectangle of radiance 1, at height 1."""
    p, q = math.hypot(1, a), math.hypot(1, b)
    return (a / p * math.atan(b / p) + b / q * math.atan(a / q)) / 2


UNDER_SQUARE = 4 * under_corner(1, 1)


def on_ceiling(offers):
    return (offers.direction / offers.direction[:, 1:2])[:, [0, 2]]


# Glowing parts


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("lines", [2, 11])
def test_a_glowing_square_gives_its_view_factor(scale, lines):
    steps = np.linspace(0, 1, lines) ** 2 * 2 - 1
    lit = Lit((ceiling(steps, steps, scale=scale), vd.Material.emitter(vd.linear((1, 0.5, 0)), 2)))
    assert lit.offered() == pytest.approx(np.multiply((2, 1, 0), UNDER_SQUARE), rel=1e-3)
    assert np.asarray(lit.lights.glow_densities) == pytest.approx([0.25 / scale**2], rel=1e-5)


@kernel
def _weigh_bounces(lights: Lights, places: Array[Vec3], offers: Array[Offer]) -> None:
    """Each offer's `margin` becomes the weight of a bounce of density 1 that finds the same part."""
    for i in range(len(offers)):
        offer = offers[i]
        part, rise = where(offer.direction.x < 0, 0, 1), offer.direction.y
        offer.margin = found_share(lights, part, places[0], 1 / rise, rise, Floats(1))


@pytest.mark.parametrize("lines", [2, 9])
def test_offers_of_glowing_parts_and_bounces_that_find_them_have_weights_that_sum_to_one(lines):
    steps = np.linspace(0, 1, lines) ** 2
    left, right = ceiling(steps - 1, (0, 1)), ceiling(steps + 2, (0, 1))
    lit = Lit((left, vd.Material.emitter(1, 1)), (right, vd.Material.emitter(1, 3)))
    assert np.asarray(lit.lights.glow_densities) == pytest.approx([1 / 4, 3 / 4])
    offers = lit.offers()
    found, places = _in_lanes(Offer, COUNT, direction=offers.direction), empty((1, 3, WIDTH), np.float32)
    places[:] = -np.asarray(lit.scenery.eye)[:, None]
    _weigh_bounces(lit.lights, places, found)
    assert_allclose(_by_row(found["margin"]), 1 / (1 + offers.density**2), rtol=1e-4)
    expected = under_corner(1, 1) + 3 * (under_corner(3, 1) - under_corner(2, 1))
    assert lit.offered() == pytest.approx([expected] * 3, rel=2e-3)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("count", [1, 30, 200])
def test_small_lamps_are_drawn_by_what_they_give(count, scale):
    """A sphere gives π r² cos θ / d². Drawn by power alone, the spread is several times the mean."""
    centres = np.random.default_rng(count).uniform((-9, 0.5, -9), (9, 3, 9), (count, 3))
    ball, material = icosphere(1).transformed(vd.scaling(0.1)), vd.Material.emitter(double_sided=False)
    lit = Lit(*((ball.transformed(vd.scaling(scale) @ vd.translation(each)), material) for each in centres))
    offers = lit.offers()
    given = offers.light[:, 0] * offers.direction[:, 1]
    expected = ball.area / 4 * np.sum(centres[:, 1] / np.linalg.norm(centres, axis=1) ** 3)
    assert given.mean() == pytest.approx(expected, rel=0.02)
    assert given.std() < 1.2 * given.mean()


def test_a_lamp_counts_beside_a_sun_of_a_billion_times_its_power():
    sun = ceiling((-1e3, 1e3), (-1e3, 1e3), height=-1e6), vd.Material.emitter(1, 1e3)
    assert Lit(sun, (ceiling(), vd.Material.emitter())).offered() == pytest.approx(
        [UNDER_SQUARE] * 3, rel=0.01
    )


@pytest.mark.parametrize("is_double_sided", [False, True])
def test_only_a_double_sided_part_shines_backwards(is_double_sided):
    lit = Lit((ceiling(), vd.Material.emitter(double_sided=is_double_sided)))
    assert lit.offered() == pytest.approx([UNDER_SQUARE] * 3, rel=1e-3)
    assert lit.offered((0, 2, 0), DOWN) == pytest.approx([UNDER_SQUARE * is_double_sided] * 3, rel=1e-3)


def test_textures_and_alpha_shape_the_glow():
    stripes = vd.Texture(vd.linear(np.array([[(1, 0, 0), (0, 0.5, 0)]], np.float32).repeat(512, axis=1)))
    lit = Lit(
        (ceiling((-1, 0.5), (0, 1)), vd.Material(emissive=2, emissive_texture=stripes)),
        (ceiling((-1, 0), (-1, 0)), vd.Material((0, 0, 0, 0.25), emissive=(0, 0, 4))),
        (ceiling((0, 1), (-1, 0)), vd.Material(emissive=(0, 0, 3))),
        (ceiling((1, 2)), vd.Material((0, 0, 0, 0.25), emissive=5, alpha_mode="mask")),
    )
    whole, near, half = under_corner(1, 1), under_corner(0.25, 1), under_corner(0.5, 1)
    assert lit.offered() == pytest.approx([2 * (whole - near), near + half, 4 * whole], rel=1e-2)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("height", [1, 1e-3])
def test_a_shadow_ray_stops_just_short_of_a_tilted_emitter(scale, height):
    turn = vd.rotation((1, 2, 3), 0.7)[:3, :3]
    mesh = ceiling(height=height, scale=scale)
    mesh = vd.Mesh(mesh.vertices @ turn.T, mesh.faces)
    margin, normal = 2e-6 * scale, turn @ UP
    offers = Lit((mesh, vd.Material.emitter())).offers(normal=normal, margin=margin)
    reached = margin + offers.distance * (offers.direction @ normal)
    assert (reached < (height - 5e-7) * scale).all()
    assert (reached > (height - 2e-5) * scale).all()


def test_a_point_on_an_emitter_gets_nothing_from_it():
    lit = Lit((ceiling(), vd.Material.emitter()))
    for position in (0, 1, 0), (-1, 1, -1), (5, 1, 0):
        assert not lit.offers(position, random=np.round(independent(1024), 1)).light.any()


def test_degenerate_triangles_are_never_drawn():
    square = ceiling()
    flawed = vd.Mesh(square.vertices, [(0, 0, 0), *square.faces, (1, 2, 2)])
    line = vd.Mesh([(0, 1, 0), (1, 1, 0), (2, 1, 0)], [(0, 1, 2)])
    lit = Lit((flawed, vd.Material.emitter()), (line, vd.Material.emitter(1, 9)))
    assert lit.offered() == pytest.approx([UNDER_SQUARE] * 3, rel=1e-3)
    assert not len(Lit((line, vd.Material.emitter()), environment=vd.Environment(1)).lights.sources)


def test_tables_are_kept_with_the_scenery():
    lit = Lit((ceiling(), vd.Material.emitter()))
    assert glow_of(lit.scenery) is glow_of(lit.scenery)


@pytest.mark.parametrize(("strength", "sources"), [(1, 1), (20, 2)])
def test_under_the_studio_only_a_bright_glow_is_worth_a_shadow_ray(strength, sources):
    lit = Lit((ceiling(), vd.Material(emissive=strength)), mode="studio")
    assert len(lit.lights.sources) == sources
    assert np.any(lit.lights.glow_densities) == (sources == 2)


# Skies


def sky_of(pixels, **options):
    return Lit(environment=vd.Environment(vd.linear(np.asarray(pixels, np.float32)), **options))


def blotchy(height, width):
    return np.random.default_rng(height).random((height, width, 3)) ** 6 * 10


def density_of_sky(lit, directions):
    """As the weight of a ray that finds it tells."""
    whole, weighed = (lit.seen(lit.lights.sky, directions, density).sum(1) for density in (np.inf, 1e-2))
    return 1e-2 * np.sqrt(np.maximum(whole / weighed - 1, 0))


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (3, 5), (8, 16), (20, 33)])
def test_a_panorama_is_drawn_with_the_density_that_bounces_are_weighed_by(shape):
    lit = sky_of(blotchy(*shape), intensity=2, rotation=1)
    offers = lit.offers(random=independent())
    assert p_on_sphere(offers.direction, lambda d: density_of_sky(lit, d), axis=UP) > SIGNIFICANCE
    radiance = lit.seen(lit.lights.sky, offers.direction)
    assert np.quantile(abs(offers.light * offers.density[:, None] - radiance), 0.999) < 1e-3
    assert np.quantile(abs(density_of_sky(lit, offers.direction) / offers.density - 1), 0.99) < 1e-2


@pytest.mark.parametrize("row", [0, 5, 31])
def test_a_sun_of_one_texel_gives_all_its_light_without_noise(row):
    pixels = np.zeros((32, 64, 3))
    pixels[row, 63] = 1000
    lit = sky_of(pixels)
    directions = _on_sphere(qmc.Sobol(2, seed=1).random(1 << 20))
    assert lit.lights.sources[0].doublings == 0 < sky_of(blotchy(8, 16)).lights.sources[0].doublings
    power = lit.offers().light[:, 0]
    assert power.mean() == pytest.approx(lit.seen(lit.lights.sky, directions).mean() * 4 * np.pi, rel=2e-2)
    assert power.std() < (0.1 if row == 5 else 0.5) * power.mean()


@pytest.mark.parametrize("up", [UP, (0, 0, 1)])
def test_the_sky_is_the_one_that_the_rasterizer_shows(up):
    environment = vd.Environment(vd.linear(blotchy(4, 8).astype(np.float32)), 0.5, 2)
    lit, direction = Lit(environment=environment, up=up), _unit(np.array([1, 0.4, -0.7]))
    camera = vd.Camera.perspective(vd.look_at((0, 0, 0), direction), 0.5, (65, 65))
    shown = vd.render(lit.scene, camera, background="environment", outputs="radiance").radiance[32, 32, :3]
    assert lit.seen(lit.lights.sky, [direction] * WIDTH)[0] == pytest.approx(shown, rel=1e-2)


def test_offers_and_bounces_add_up_to_the_irradiance():
    lit, normal = sky_of(blotchy(8, 16)), _unit(np.array([1, 2, -1]))
    directions = _on_sphere(qmc.Sobol(2, seed=1).random(1 << 18))
    expected = np.maximum(directions @ normal, 0) @ lit.seen(lit.lights.sky, directions) * 4 * np.pi / 2**18
    assert lit.irradiance(normal=normal) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("shape", [(1, 1), (7, 9), None])
def test_an_even_sky_needs_no_source(shape):
    lit = sky_of(np.full((*shape, 3), 0.3)) if shape else Lit(environment=vd.Environment(0.3))
    assert not len(lit.lights.sources)
    assert lit.irradiance() == pytest.approx([0.3 * np.pi] * 3, rel=1e-5)


def test_a_black_panorama_is_no_sky():
    lights = sky_of(np.zeros((4, 8, 3))).lights
    assert (len(lights.sources), lights.sky.entry) == (0, 0)


@pytest.mark.parametrize("brightness", [1e-20, 1e20])
def test_a_panorama_may_be_of_any_brightness(brightness):
    expected = sky_of(blotchy(4, 8)).irradiance()
    assert sky_of(blotchy(4, 8) * brightness).irradiance() / brightness == pytest.approx(expected, rel=1e-3)


def test_the_ends_of_the_random_square_are_safe():
    corners = np.resize([(0, 0), (0, 1), (1, 0), (1, 1)], (WIDTH, 2))
    directions = sky_of(blotchy(20, 33)).offers(random=corners).direction
    assert np.linalg.norm(directions, axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("normal", [(0, 0, 1), UP, DOWN, (-0.6, 0, 0.8), (0.8, 0, -0.6)])
def test_the_studio_is_as_bright_as_when_rasterized(normal):
    pose = vd.look_at((3, 2, 1), (0, 0, 0))
    lit, normal = Lit(mode="studio", pose=pose), pose[:3, :3] @ normal
    lamps, share = np.asarray(lit.lighting.lights), (1 + normal @ pose[:3, 1]) / 2
    expected = np.maximum(lamps["towards"] @ normal, 0) @ lamps["intensity"]
    expected += np.multiply(lit.lighting.sky, share) + np.multiply(lit.lighting.ground, 1 - share)
    assert lit.irradiance(normal=normal) / np.pi == pytest.approx(expected, abs=0.015)


def test_the_fill_dome_follows_the_scenes_up():
    lit = Lit(vd.PointLight((0, 0, 1e6)), mode="auto", up=(0, 0, 1), fill_light=True)
    assert len(lit.lights.sources) == 1
    assert lit.irradiance(normal=(0, 0, 1)) / np.pi == pytest.approx(lit.lighting.sky, abs=3e-3)


# Lamps


@pytest.mark.parametrize("scale", SCALES)
def test_a_point_light_falls_with_the_square_of_the_distance(scale):
    anchor = ceiling(height=7, scale=scale)  # moves the scenery's origin
    lit = Lit(anchor, vd.PointLight((0, 2 * scale, 0), 4 * scale**2))
    offers = lit.offers((1.5 * scale, 0, 0), random=independent(WIDTH))
    assert lit.lights.sources[0].is_punctual
    assert offers.light == pytest.approx(4 / 2.5**2, rel=1e-5)
    assert offers.direction[0] == pytest.approx((-0.6, 0.8, 0), abs=1e-5)
    assert (offers.distance < 2.5 * scale).all()
    assert offers.distance == pytest.approx(2.5 * scale, rel=1e-3)
    assert np.isinf(offers.density).all()


def test_four_lamps_give_no_noise_and_keep_their_shadows_apart():
    lit = Lit(
        vd.DirectionalLight(DOWN, 2),
        vd.DirectionalLight(DOWN, 3, shadows=False),
        vd.SpotLight((0, 2, 0), DOWN, 20),
        vd.SpotLight((0, 2, 0), UP, 20),
    )
    offers = [lit.offers(source=source, random=independent(256)) for source in range(4)]
    for each, expected in zip(offers, (2, 3, 5, 0), strict=True):
        assert each.light == pytest.approx(expected, rel=1e-5)
    assert (offers[0].distance[0], offers[1].distance[0] < 0) == (np.inf, True)


@pytest.mark.parametrize("count", [5, 1200])
def test_many_lamps_share_four_sources_without_bias(count):
    random = np.random.default_rng(count)
    places, strengths = random.normal(size=(count, 3)) + 3 * np.sign(random.normal(size=(count, 3))), 1
    strengths += random.random(count)
    lit = Lit(*(vd.PointLight(*pair) for pair in zip(places, strengths, strict=True)))
    assert len(lit.lights.sources) == 4
    arriving = strengths / np.sum(places**2, axis=1)
    for normal in UP, DOWN:
        assert lit.offered(normal=normal) == pytest.approx(
            [np.maximum(_unit(places) @ normal, 0) @ arriving] * 3, rel=1e-2
        )
    offers = lit.offers(random=independent())
    chosen = np.argmax(offers.direction.astype(np.float32) @ _unit(places[::4]).T, axis=1)
    chances = np.zeros(len(places[::4]))
    chances[chosen] = arriving[::4][chosen] / offers.light[:, 0]
    assert chances.sum() == pytest.approx(1, rel=1e-3)  # so lamps behind the surface are drawn too
    assert p_of_counts(np.bincount(chosen, minlength=len(chances)), chances * len(chosen)) > SIGNIFICANCE


def test_a_point_that_no_lamp_reaches_gets_nothing():
    lit = Lit(*(vd.PointLight((i, 5, 0), range=1) for i in range(9)))
    assert not lit.offered().any()


# Area lights

PANELS = {
    "square": (lambda scale: {"size": (2 * scale, 2 * scale)}, UNDER_SQUARE),
    "disc": (lambda scale: {"radius": scale}, np.pi / 2),
}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("shape", PANELS)
@pytest.mark.parametrize("shadows", [True, False])
def test_an_area_light_gives_its_view_factor(shape, scale, shadows):
    size, expected = PANELS[shape]
    lit = Lit(vd.AreaLight((0, scale, 0), DOWN, 3, shadows=shadows, **size(scale)))
    assert lit.offered() == pytest.approx([3 * expected] * 3, rel=1e-3)
    assert lit.irradiance() == pytest.approx([3 * expected] * 3, rel=3e-3)
    assert not lit.irradiance((0, 2 * scale, 0), DOWN).any()
    assert ((lit.offers().distance > 0) == shadows).all()


@pytest.mark.parametrize("shape", PANELS)
def test_an_area_light_is_drawn_evenly(shape):
    offers = Lit(vd.AreaLight(UP, DOWN, **PANELS[shape][0](1))).offers(random=independent())
    x, z = on_ceiling(offers).T
    square = (
        (x * x + z * z, np.arctan2(x, z) / (2 * np.pi) % 1) if shape == "disc" else (x / 2 + 0.5, z / 2 + 0.5)
    )
    assert p_in_square(np.stack(square, 1), lambda points: np.ones(len(points))) > SIGNIFICANCE
    assert offers.density * offers.direction[:, 1] ** 3 == pytest.approx(
        1 / np.pi if shape == "disc" else 0.25, rel=1e-4
    )


def test_many_area_lights_share_sources():
    tiles = [
        vd.AreaLight((x, 1, z), DOWN, 1, size=(0.5, 0.5))
        for x in np.arange(-3, 4, 2) / 4
        for z in np.arange(-3, 4, 2) / 4
    ]
    lit = Lit(*tiles, vd.AreaLight(UP, DOWN, 2, radius=1), vd.AreaLight(UP, UP, 50))
    assert len(lit.lights.sources) == 4
    assert lit.offered() == pytest.approx([UNDER_SQUARE + np.pi] * 3, rel=3e-3)
    assert lit.irradiance() == pytest.approx([UNDER_SQUARE + np.pi] * 3, rel=3e-3)


@pytest.mark.parametrize("shadows", [True, False])
def test_a_bounce_finds_an_area_light_once_unless_it_is_hidden(shadows):
    lit = Lit(vd.AreaLight(UP, DOWN, 2, shadows=shadows))

    def found(**ray):
        return lit.seen(lit.lights.panels, [UP] * WIDTH, **ray)[0, 0]

    assert found(distance=1 - 1e-7) == 2  # on a ceiling
    assert found(distance=0.5) == (0 if shadows else 2)
    for height in 0.5, 1:  # through a veil
        beyond = found(origin=(0, height + 1e-6, 0), travelled=height, density=0.7)
        assert found(distance=height, density=0.7) + beyond == pytest.approx(found(density=0.7), rel=1e-4)
