"""How a material scatters light: the three stages that stand for it, and what they read and write.

All directions point away from the surface, in eye space. Densities are per steradian.
"""

from veduta.simd import Floats, Ints, Single, Struct, Uniform3, Vec2, Vec3

#: Kinds of bounce. The last three come from smooth surfaces, and have infinite density.
SPREAD, MIRRORED, REFRACTED, STRAIGHT = range(4)


class Recipe(Struct):
    """The arguments of `finish_of`, for punctual light."""

    color: Vec3
    metallic: Floats
    roughness: Floats
    reflectance: Vec3
    specular: Floats


class Extras(Struct):
    """What else the rasterizer makes of a layered material, for punctual light."""

    transmission: Floats
    frosted: Floats  # the roughness that it is seen through
    dimming: Floats  # the share of light from the base that passes the sheen and the varnish
    sheen: Vec3
    varnish: Floats
    varnish_roughness: Floats
    varnish_normal: Vec3


class Base(Struct):
    """A diffuse lobe and a glossy one. Each chance is that with which `sample` picks a lobe."""

    normal: Vec3  # turned to face the viewer
    alpha: Floats  # GGX's; 0 for a mirror
    diffuse: Vec3
    f0: Vec3
    f90: Vec3
    diffuse_chance: Floats
    gloss_chance: Floats


class Lobe(Struct):
    """GGX in one colour: varnish, or the mirror image of what passes through thin glass."""

    normal: Vec3
    alpha: Floats
    color: Vec3  # over the lobe's own albedo
    chance: Floats


class Sheen(Struct):
    color: Vec3
    roughness: Floats
    chance: Floats


class Boundary(Struct):
    """The surface of solid glass."""

    share: Floats  # of the material
    alpha: Floats
    index: Floats  # of refraction: the far side's over the viewer's
    f0: Vec3
    f90: Floats
    tint: Vec3  # what multiplies radiance that crosses it
    side: Floats
    chance: Floats


class Highlight(Struct):
    """Blinn's, as in `PackedMaterial`."""

    color: Vec3
    half_shininess: Single
    edge: Single
    limit: Floats  # on its strength, so that it reflects no more than arrives


class Matter(Struct):
    """A material at WIDTH points, each seen from one direction.

    Every kind fills in the first five fields. The others are for its own stages.
    """

    normal: Vec3  # after normal mapping
    view: Vec3
    emission: Vec3
    albedo: Vec3  # roughly the share of light that it scatters, for denoising and radiosity
    straight: Vec3  # the share that passes unbent, through thin smooth glass; written only if `is_clear`
    base: Base
    recipe: Recipe
    extras: Extras
    sheet: Lobe
    boundary: Boundary
    sheen: Sheen
    varnish: Lobe
    highlight: Highlight


class Query(Struct):
    """A direction that light may come from."""

    direction: Vec3
    glints: Floats  # 1 where a smooth surface may show a punctual light as a highlight, and otherwise 0
    value: Vec3  # the result: the BSDF times the absolute cosine
    density: Floats  # and that with which `sample` draws this direction


class Bounce(Struct):
    """A direction drawn from the BSDF."""

    random: Vec2
    direction: Vec3  # the results
    weight: Vec3  # value over density; zero if the path ends
    density: Floats
    kind: Ints


class Scattering(Struct):
    """The addresses of a material's stages. Each works on `batch.groups` groups."""

    prepare: int  # (batch, material, matter, data) reads textures, and fills in an array of `Matter`
    evaluate: int  # (batch, matter, queries, is_punctual as an int); 0 if it scatters nothing
    sample: int  # (batch, matter, bounces)
    data: int  # the address of a struct of `prepare`'s own, or 0
    is_clear: bool  # some light may pass straight through
    transmits: bool  # light from behind matters
    is_solid: bool  # it bounds a volume, in which light halves `absorption` times in a unit of length
    absorption: Uniform3
