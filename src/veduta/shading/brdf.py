"""glTF's metallic-roughness reflectance (glTF 2.0, appendix B).

Each function returns π times the textbook's, to match lights that carry irradiance over π.
"""

from typing import NamedTuple

from veduta.simd import Floats, Vec3, cross, dot, inlined, maximum, minimum, normalize, saturate, sqrt

# A perfect mirror would hide a punctual light altogether, and float32 cannot resolve a narrower lobe.
_LEAST_ALPHA = 2e-3


class Finish(NamedTuple):
    """A material's parameters at a point."""

    diffuse: Vec3  # the colour under the coat: black for metal
    f0: Vec3  # specular reflectance at normal incidence
    f90: Floats  # and at grazing incidence
    coat_f0: float  # the same two for the non-metal's coat alone, which shades the diffuse colour
    coat_f90: float
    roughness: Floats  # perceptual: the square root of GGX's α


@inlined
def finish_of(
    color: Vec3, metallic: Floats, roughness: Floats, reflectance: float, specular: float
) -> Finish:
    """`reflectance` follows from the index of refraction, and `specular` scales the non-metal's coat."""
    coat = reflectance * specular
    f0, f90 = coat + (color - coat) * metallic, specular + (1 - specular) * metallic
    return Finish(color * (1 - metallic), f0, f90, coat, specular, roughness)


@inlined
def schlick(cosine: Floats) -> Floats:
    """How far reflectance has gone from f0 towards f90."""
    x = 1 - cosine
    return (x * x) * (x * x) * x


@inlined
def layered(
    finish: Finish, grazing: Floats, diffuse_light: Vec3 | Floats, specular_light: Vec3 | Floats
) -> Vec3:
    """The coat reflects its Fresnel share of the light; the rest reaches the colour beneath."""
    fresnel = finish.f0 + (finish.f90 - finish.f0) * grazing
    passed = 1 - (finish.coat_f0 + (finish.coat_f90 - finish.coat_f0) * grazing)
    return finish.diffuse * (diffuse_light * passed) + fresnel * specular_light


@inlined
def reflectance(finish: Finish, normal: Vec3, view: Vec3, towards: Vec3, softness: Floats) -> Vec3:
    """The BRDF times the cosine of the light's angle. `softness` is added to α²."""
    half = normalize(view + towards)
    n_l, n_v = maximum(dot(normal, towards), 0.0), maximum(dot(normal, view), 1e-4)
    alpha = maximum(finish.roughness * finish.roughness, _LEAST_ALPHA)
    alpha2 = minimum(alpha * alpha + softness, 1.0)

    # GGX. The sine comes from a cross product, as 1 - cos² would cancel at the peak of a highlight.
    off_peak = cross(normal, half)
    spread = alpha2 + (1 - alpha2) * dot(off_peak, off_peak)
    # Smith's height-correlated masking and shadowing, with the 4 (n·l)(n·v) folded in.
    hidden = n_l * sqrt(alpha2 + (1 - alpha2) * n_v * n_v) + n_v * sqrt(alpha2 + (1 - alpha2) * n_l * n_l)
    lobe = 0.5 * alpha2 / (spread * spread * hidden)
    return layered(finish, schlick(saturate(dot(view, half))), n_l, lobe * n_l)


@inlined
def ambient_grazing(finish: Finish, n_v: Floats) -> Floats:
    """Schlick's term averaged over the lobe, roughly: facets of a rough surface are seldom seen edge on."""
    smoothness = 1 - finish.roughness * finish.roughness
    return schlick(saturate(n_v)) * (0.1 + 0.9 * smoothness * smoothness)
