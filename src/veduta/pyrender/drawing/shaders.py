"""pyrender's shading. Results are the values of pixels, for `tonemap="raw"`, and not radiance.

Textures are filtered as they are stored, and decoded afterwards.
"""

from typing import Any

import veduta as vd
from veduta.shading.maths import clamp, cross, dot, mix, normalize, where

_DIELECTRIC = 0.04  # the reflectance of what is not metal, and also the least roughness
# A surface with no alpha at all still has depth in pyrender, but not in veduta.
_FAINTEST = 1e-5


@vd.shader
def lit(
    surface: Any,
    color: Any,
    color_map: Any,
    metallic: Any,
    roughness: Any,
    emission: Any,
    finish_map: Any,
    occlusion_map: Any,
    emission_map: Any,
    normal_map: Any,
    has_normals: Any,
    ambient: Any,
    eye: Any,
    lights: Any,
) -> Any:
    """Metallic-roughness shading.

    `eye` is (x, y, z, 1) if the camera's position is not where its rays come from, and otherwise has
    w = 0. `lights` lists the indices of those that count, or is None for all.
    """
    base = color.rgb if color_map is None else color.rgb * _decoded(color_map.data())
    if finish_map is not None:
        roughness, metallic = roughness * finish_map.data().r, metallic * finish_map.data().g
    roughness, metallic = clamp(roughness, _DIELECTRIC, 1), clamp(metallic, 0, 1)

    view = normalize(eye.xyz - surface.position) if eye.w > 0 else surface.view
    side = 1 if surface.front else -1  # the back of a face is lit as its front is
    normal = surface.normal * side if has_normals else view
    if normal_map is not None:
        bump, tangent = 2 * normal_map.data() - 1, surface.tangent * side
        normal = normalize(bump.x * tangent + bump.y * cross(normal, tangent) + bump.z * normal)

    matt, mirror = base * ((1 - _DIELECTRIC) * (1 - metallic)), mix(_DIELECTRIC, base, metallic)
    spread, k = roughness**4, (roughness + 1) ** 2 / 8
    nv = clamp(abs(dot(normal, view)), 0.001, 1)
    gloss, total = spread * nv / (nv * (1 - k) + k), base * ambient
    for light in surface.lights:
        half = normalize(light.direction + view)
        nl, nh = clamp(dot(normal, light.direction), 0.001, 1), clamp(dot(normal, half), 0, 1)
        fresnel = mirror + (1 - mirror) * (1 - clamp(dot(view, half), 0, 1)) ** 5
        # GGX and Smith's term over one denominator. The π of both lobes is in the light's strength.
        peak = (1 - nh * nh) + nh * nh * spread
        highlight = gloss * nl / (peak * peak * (nl * (1 - k) + k) * (4 * nl * nv + 0.001))
        counts = lights is None or any(light.index == index for index in lights)
        total += light.strength * (nl if counts else 0) * mix(matt, highlight, fresnel)

    if occlusion_map is not None:
        total *= occlusion_map.data().r
    total += emission if emission_map is None else emission * _decoded(emission_map.data())
    return *(total * surface.color) ** (1 / 2.2), _opacity(surface, color, color_map)


@vd.shader(unlit=True)
def flat(surface: Any, color: Any, color_map: Any) -> Any:
    shown = color.rgb * surface.color
    return *(shown if color_map is None else shown * color_map.data()), _opacity(surface, color, color_map)


@vd.shader(unlit=True)
def plain(surface: Any, color: Any, color_map: Any, ink: Any, shows_alpha: Any) -> Any:
    """One colour, or the surface's alpha as a grey."""
    alpha = _opacity(surface, color, color_map)
    return *where(shows_alpha, alpha, ink), alpha


def _opacity(surface: Any, color: Any, color_map: Any) -> Any:
    return max(color.a * surface.alpha * (1 if color_map is None else color_map.alpha()), _FAINTEST)


def _decoded(srgb: Any) -> Any:
    return where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
