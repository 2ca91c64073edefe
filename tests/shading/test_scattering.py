"""Materials as BSDFs: their samples follow their densities, and they neither make light nor lose it."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import qmc

import veduta as vd
from chi_square import SIGNIFICANCE, p_on_sphere
from shapes import draw, scene_of, wall
from veduta.scene.clusters import PackedMesh
from veduta.shading.materials import PackedMaterial, pack_material
from veduta.shading.scattering import scattering_of
from veduta.shading.scattering.stages import (
    MIRRORED,
    REFRACTED,
    SPREAD,
    STRAIGHT,
    Bounce,
    Matter,
    Query,
    Scattering,
)
from veduta.shading.surface import BATCH_GROUPS, Batch, PlacedMesh, Surface
from veduta.simd import WIDTH, Array, after, call_kernel, kernel

M = vd.Material
UP = (0, 0, 1)
COLOR = np.array([0.8, 0.4, 0.1])
EVEN = qmc.Sobol(2, seed=1).random_base2(14)


@kernel
def _scatter(
    batch: Batch,
    material: PackedMaterial,
    scattering: Scattering,
    surfaces: Array[Surface],
    matter: Array[Matter],
    queries: Array[Query],
    bounces: Array[Bounce],
    is_punctual: int,
) -> None:
    for start in range(0, len(surfaces), BATCH_GROUPS):
        batch.groups = min(BATCH_GROUPS, len(surfaces) - start)
        for group in range(batch.groups):
            given, surface = surfaces[start + group], batch.surfaces[group]
            surface.normal, surface.view, surface.side = given.normal, given.view, given.side
            surface.face_normal, surface.along_u, surface.along_v = (
                given.face_normal,
                given.along_u,
                given.along_v,
            )
        call_kernel(scattering.prepare, batch, material, matter, scattering.data)
        if len(queries):
            call_kernel(scattering.evaluate, batch, matter, after(queries, start), is_punctual)
        if len(bounces):
            call_kernel(scattering.sample, batch, matter, after(bounces, start))


def records(struct, count, **fields):
    """An array of structs of lanes, from values for each of `count` points."""
    groups = -(-count // WIDTH)
    array = np.zeros(groups, struct.dtype)
    for name, value in fields.items():
        shape = array[name].shape[1:-1]
        rows = np.resize(np.broadcast_to(np.float32(value), (count, *shape)), (groups, WIDTH, *shape))
        array[name] = np.moveaxis(rows, 1, -1)
    return array


def columns(array, count, *names):
    """The inverse of `records`."""
    rows = [np.moveaxis(array[name], -1, 1) for name in names]
    return [each.reshape(-1, *each.shape[2:])[:count].astype(float) for each in rows]


def view_at(cosine):
    cosine = np.asarray(cosine, float)
    sine = np.sqrt(1 - cosine**2)
    return np.stack([0.8 * sine, 0.6 * sine, cosine], axis=-1)


class Probe:
    """A material's stages, on a surface that faces up."""

    def __init__(self, material, view, side=1, normal=UP):
        self.packed = pack_material(material)
        self.scattering = scattering_of(material, self.packed)
        self.surface = {"normal": normal, "face_normal": UP, "view": view, "side": side}
        self.matter = np.zeros(BATCH_GROUPS, Matter.dtype)

    def _run(self, count, queries, bounces, is_punctual=False):
        batch = Batch(placed=PlacedMesh(mesh=PackedMesh()))
        surfaces = records(Surface, count, along_u=(1, 0, 0), along_v=(0, -1, 0), **self.surface)
        _scatter(batch, self.packed, self.scattering, surfaces, self.matter, queries, bounces, is_punctual)

    def evaluate(self, directions, is_punctual=False, glints=1):
        """Values and densities."""
        count = len(directions)
        queries = records(Query, count, direction=directions, glints=glints)
        self._run(count, queries, records(Bounce, 0), is_punctual)
        return columns(queries, count, "value", "density")

    def sample(self, random):
        """Directions, weights, densities and kinds."""
        bounces = records(Bounce, len(random), random=random)
        self._run(len(random), records(Query, 0), bounces)
        return columns(bounces, len(random), "direction", "weight", "density", "kind")

    def first(self, name):
        """A field of the matter, after either of the above."""
        return columns(self.matter, 1, name)[0][0]


def texel(*channels):
    return np.full((2, 2, len(channels)), channels, np.uint8)


def sphere_of(count, seed=0):
    directions = np.random.default_rng(seed).normal(size=(count, 3))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def furnace(material, cosine, side=1):
    """The share of power that is scattered. Radiance, unlike power, changes as it enters a solid."""
    probe = Probe(material, view_at(cosine), side)
    directions, weights, _, _ = probe.sample(EVEN)
    if probe.scattering.is_solid:
        weights[directions[:, 2] < 0] *= (material.ior or 100) ** (2 * side)
    return weights.mean(axis=0)


def fresnel(cosine, index):
    """In the textbook's angles."""
    outer = np.arccos(cosine)
    if np.sin(outer) >= index:
        return 1
    inner = np.arcsin(np.sin(outer) / index)
    s, p = np.sin(outer - inner) / np.sin(outer + inner), np.tan(outer - inner) / np.tan(outer + inner)
    return (s * s + p * p) / 2


EVERYTHING = M(
    COLOR, 0.3, 0.6, thickness=0, transmission=0.5, specular_color=(1, 2, 3), sheen_color=(0.2, 0.5, 0.9),
    sheen_roughness=0.5, clearcoat=0.8, clearcoat_roughness=0.5,
)  # fmt: skip
TEXTURED = EVERYTHING.replace(
    base_color_texture=texel(250, 200, 150),
    metallic_roughness_texture=texel(0, 230, 100),
    specular_texture=texel(0, 0, 0, 200),
    specular_color_texture=texel(100, 200, 250),
    glossiness_texture=texel(0, 0, 0, 200),
    transmission_texture=texel(180, 0, 0),
    sheen_color_texture=texel(250, 100, 200),
    sheen_roughness_texture=texel(0, 0, 0, 220),
    clearcoat_texture=texel(200, 0, 0),
    clearcoat_roughness_texture=texel(0, 240, 0),
    normal_texture=texel(150, 110, 250),
    clearcoat_normal_texture=texel(110, 160, 250),
)
#: Materials, each with the side that it is seen from.
CASES = {
    "matt": (M.matt(COLOR), 1),
    "plastic": (M(COLOR), 1),
    "smooth plastic": (M(COLOR, roughness=0), 1),
    "metal": (M.metal(COLOR, roughness=0.45), 1),
    "roughest metal": (M.metal(COLOR, roughness=1), 1),
    "tinted specular": (M.specular_glossiness(COLOR, (0.1, 0.3, 0.6), 0.5), 1),
    "sheen": (M.matt(0, sheen_color=COLOR, sheen_roughness=0.4), 1),
    "varnish": (M.matt(0, clearcoat=1, clearcoat_roughness=0.5), 1),
    "car paint": (M(COLOR, 1, 0.6, clearcoat=1), 1),
    "frosted sheet": (M.glass(COLOR, roughness=0.5, thickness=0), 1),
    "into frosted glass": (M.glass(COLOR, roughness=0.7), 1),
    "out of frosted glass": (M.glass(COLOR, roughness=0.7), -1),
    "thin layers": (EVERYTHING, 1),
    "solid layers": (EVERYTHING.replace(thickness=1), 1),
    "textures": (TEXTURED, 1),
    "phong": (vd.Phong(COLOR, (0.9, 0.5, 0.2), 20), 1),
}
each_case = pytest.mark.parametrize(("material", "side"), CASES.values(), ids=CASES)


@each_case
@pytest.mark.parametrize("cosine", [0.9, 0.3])
def test_samples_follow_the_density(material, side, cosine):
    probe = Probe(material, view_at(cosine), side)
    directions, weights, _, kinds = probe.sample(np.random.default_rng(0).random((100_000, 2)))
    spread = directions[weights.any(axis=1) & (kinds == SPREAD)]
    p = p_on_sphere(spread, lambda towards: probe.evaluate(towards)[1], len(directions), fineness=14)
    assert p > SIGNIFICANCE


@each_case
def test_weight_is_value_over_density(material, side):
    probe = Probe(material, view_at(np.linspace(-0.3, 1, len(EVEN))), side)
    directions, weights, densities, kinds = probe.sample(EVEN)
    values, expected = probe.evaluate(directions)
    spread = weights.any(axis=1) & (kinds == SPREAD)
    assert spread.mean() > 0.3
    assert_allclose(densities[spread], expected[spread], rtol=2e-3, atol=1e-6)
    assert_allclose(
        (weights * densities[:, None].clip(max=1e30))[spread], values[spread], rtol=2e-3, atol=1e-6
    )
    assert_array_equal(np.isinf(densities), kinds != SPREAD)


@each_case
def test_albedo_is_about_what_is_scattered(material, side):
    probe = Probe(material, view_at(0.95), side)
    probe.sample(EVEN[:1])
    assert_allclose(probe.first("albedo"), furnace(material, 0.95, side), atol=0.1 if side > 0 else 0.25)


LOSSLESS = {
    "metal": lambda r: M(1, 1, r),
    "plastic": lambda r: M(1, 0, r),
    "half metal": lambda r: M(1, 0.5, r, specular=0.6, ior=2),
    "infinite index": lambda r: M(1, 0, r, ior=0, specular_color=0.5),
    "sheen": lambda r: M.matt(1, sheen_color=1, sheen_roughness=r),
    "varnish": lambda r: M.matt(1, clearcoat=1, clearcoat_roughness=r),
    "sheet": lambda r: M.glass(roughness=r, thickness=0),
    "glass": lambda r: M.glass(roughness=r),
    "glass like air": lambda r: M.glass(roughness=r, ior=1),
    "bubble": lambda r: M.glass(roughness=r, ior=0.75),
    "glass of infinite index": lambda r: M.glass(roughness=r, ior=0, specular_color=0.5),
    "all layers": lambda r: M(
        1, 0.3, r, transmission=0.5, thickness=1, clearcoat=1, sheen_color=0.5, sheen_roughness=0.4
    ),
}


@pytest.mark.parametrize("make", LOSSLESS.values(), ids=LOSSLESS)
def test_white_materials_vanish_in_a_furnace(make):
    for roughness, cosine in itertools.product([0, 0.06, 0.2, 0.45, 1], [1, 0.6, 0.25, 0.05, 0.002]):
        material = make(roughness)
        for side in (1, -1) if material.transmission else (1,):
            assert_allclose(
                furnace(material, cosine, side), 1, atol=0.007, err_msg=f"{roughness, cosine, side}"
            )


@pytest.mark.parametrize("shininess", [0, 1, 2, 3, 6, 32, 200])
def test_phong_makes_no_light(shininess):
    height, turn = EVEN.T * [[1], [2 * np.pi]]
    directions = np.stack(
        [np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn), height], 1
    )
    for cosine in (1, 0.6, 0.2, 0.01):
        values, _ = Probe(vd.Phong(1, 1, shininess), view_at(cosine)).evaluate(directions)
        assert (0.7 if cosine == 1 else 0.15) < values.mean() * 2 * np.pi < 1.01


@pytest.mark.parametrize(
    "material", [M(1, 1, 0), M(1, 1, 0.5), M(1), M(1, clearcoat=1), vd.Phong(1)], ids=repr
)
def test_a_view_below_the_shading_normal_is_not_dark(material):
    for cosine in (0, -0.01, -0.5, -1):
        assert_allclose(furnace(material, cosine), 1, atol=0.06 if isinstance(material, vd.Phong) else 0.01)


@pytest.mark.parametrize(
    "material",
    [
        *(material for material, side in CASES.values() if side > 0),
        M.mirror(COLOR),
        M.glass(COLOR),
        M.glass(COLOR, thickness=0, ior=1.2, roughness=0.3),
        EVERYTHING.replace(emissive=(0.1, 0.2, 0.3)),
        vd.Phong(COLOR, 1, 2, shading="flat"),
    ],
    ids=lambda material: type(material).__name__,
)
def test_punctual_light_is_the_rasterizers(material):
    view = view_at(0.7)
    camera = vd.Camera.orthographic(vd.look_at(5 * view, (0, 0, 0)), 0.01, (1, 1))
    lights = np.array([view * (-1, -1, 1), -view, view_at(0.2), (0, -0.6, 0.8), (-0.6, 0, -0.8)])
    probe = Probe(material, view)
    values, _ = probe.evaluate(lights, is_punctual=True)
    quad = wall(0, uv=[(0, 1), (1, 1), (1, 0), (0, 0)])
    for towards, value in zip(lights, values, strict=True):
        scene = scene_of(
            quad, vd.DirectionalLight(-towards, 1, shadows=False), material=material, ambient=None
        )
        drawn = draw(scene, camera, background=0).radiance[0, 0]
        assert_allclose(value + probe.first("emission"), drawn, rtol=2e-3, atol=1e-5)


@pytest.mark.parametrize(
    "material", [M.mirror(), M.glass(), M.glass(thickness=0), M.matt(0, clearcoat=1)], ids=repr
)
def test_smooth_surfaces_show_only_punctual_lights_that_glint(material):
    view = view_at(0.7)
    probe, sharp = Probe(material, view), np.array([view * (-1, -1, 1), -view])
    assert probe.evaluate(sharp, is_punctual=True)[0][0].min() > 100
    assert not probe.evaluate(sharp, is_punctual=True, glints=0)[0].any()
    assert not np.any(np.column_stack(probe.evaluate(sharp)))


def test_a_mirror_reflects_by_schlicks_formula():
    view = view_at(0.3)
    directions, weights, _, kinds = Probe(M.mirror(COLOR), view).sample(EVEN)
    assert (kinds == MIRRORED).all()
    assert_allclose(directions - view * (-1, -1, 1), 0, atol=1e-6)
    assert_allclose(weights / (COLOR + (1 - COLOR) * 0.7**5), 1, rtol=1e-5)


@pytest.mark.parametrize("ior", [1, 1.33, 1.5, 2.4])
@pytest.mark.parametrize("side", [1, -1])
def test_smooth_glass_follows_snell_and_fresnel(ior, side):
    index = ior**side
    for cosine in (0.999, 0.95, 0.8, 0.5, 0.1):
        view = view_at(cosine)
        directions, weights, _, kinds = Probe(M.glass(COLOR, ior=ior), view, side).sample(EVEN)
        mirrored, refracted = kinds == MIRRORED, kinds == REFRACTED
        assert (mirrored | refracted).all()
        assert mirrored.mean() == pytest.approx(fresnel(cosine, index), abs=2e-4)
        assert_allclose(directions[mirrored] - view * (-1, -1, 1), 0, atol=1e-5)
        assert_allclose(directions[refracted, :2] * index + view[:2], 0, atol=1e-5)
        assert (directions[refracted, 2] < 0).all()
        assert_allclose(weights[mirrored], 1, rtol=1e-5)
        assert_allclose(weights[refracted] * index**2 / np.sqrt(COLOR), 1, rtol=1e-5)


@pytest.mark.parametrize(
    "material", [M.glass(COLOR, thickness=0), EVERYTHING.replace(roughness=0), EVERYTHING.replace(ior=1)]
)
def test_thin_glass_passes_its_straight_share(material):
    probe = Probe(material, view := view_at(0.6))
    directions, weights, _, kinds = probe.sample(EVEN)
    assert probe.scattering.is_clear
    assert probe.first("straight").min() > 0.01
    assert_allclose(directions[kinds == STRAIGHT] + view, 0, atol=1e-7)
    assert_allclose(weights[kinds == STRAIGHT].sum(axis=0) / len(EVEN), probe.first("straight"), rtol=2e-3)


def test_frosted_glass_bends_punctual_light_on_its_way_in():
    probe, lights = Probe(M.glass(roughness=0.5), view_at(0.9), side=-1), sphere_of(100)
    assert_array_equal(probe.evaluate(lights, is_punctual=True)[0], probe.evaluate(lights)[0])


@pytest.mark.parametrize("roughness", [0, 0.045, 1])
def test_extremes_give_no_nan(roughness):
    edges = [0, 0.5, 1 - 2.0**-24]
    random = np.array([*itertools.product(edges, edges), *EVEN[:23]])
    views = np.repeat(view_at([1, 0.5, 1e-4, 1e-20, 0, -0.5, -1]), len(random), axis=0)
    materials = [vd.Phong(color, 1, shininess) for color in (0, 1) for shininess in (0, 32, 1e9)]
    for color, ior in itertools.product([0, 1], [0, 1e-9, 1, 1.006, 1.5, 1e9]):
        plain = M(color, 0, roughness, ior=ior)
        layers = plain.replace(transmission=0.5, sheen_color=1, clearcoat=1, clearcoat_roughness=roughness)
        materials += [plain, plain.replace(metallic=1), layers, layers.replace(thickness=1, transmission=1)]
    for material, side, normal in itertools.product(materials, (1, -1), (UP, (0, 0, 0))):
        probe = Probe(material, views, side, normal)
        directions, weights, densities, _ = probe.sample(np.resize(random, (len(views), 2)))
        assert_allclose(np.linalg.norm(directions, axis=1), 1, atol=1e-3, err_msg=repr(material))
        assert (densities > 0).all(), material
        results = [weights, probe.first("albedo")]
        for towards in (directions, views, -views, views * (1, 1, 0)):
            results += [*probe.evaluate(towards), *probe.evaluate(towards, is_punctual=True)]
        assert all(np.isfinite(each).all() and each.min() > -1e-6 for each in results), material


def test_each_material_gets_the_cheapest_stages():
    def stages(material):
        return scattering_of(material, pack_material(material))

    matt, core = stages(M.matt()).sample, stages(M()).sample
    assert matt == stages(vd.Phong(specular=0)).sample == stages(M.matt(specular_color=0.5)).sample
    assert core == stages(M.mirror()).sample
    assert len({matt, core, stages(M.glass()).sample, stages(vd.Phong()).sample}) == 4
    lamp = stages(M.emitter())
    assert lamp.prepare and not lamp.evaluate and not lamp.sample


def test_glass_says_what_kind_it_is():
    def kind(**changes):
        scattering = Probe(M.glass(**changes), UP).scattering
        return scattering.transmits, scattering.is_clear, scattering.is_solid

    assert kind() == (True, False, True)
    assert kind(thickness=0) == (True, True, False)
    assert kind(thickness=0, roughness=0.3) == (True, False, False)
    assert kind(thickness=0, roughness=0.3, metallic_roughness_texture=texel(0, 0, 0)) == (True, True, False)
    assert kind(transmission=0, clearcoat=1) == (False, False, False)
    bottle = Probe(M.glass(attenuation_color=(1, 0.5, 0.25), attenuation_distance=2), UP)
    assert_allclose(bottle.scattering.absorption, (0, 0.5, 1))
