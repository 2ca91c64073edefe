"""What transmissive materials see through to: a picture of everything else, drawn first.

As in the Khronos sample viewer, a refracted ray shows whatever that picture has where the ray leaves the
material. So glass does not show other glass, nor anything that is out of view.
"""

from collections.abc import Sequence
from typing import Annotated, cast

import numpy as np

from veduta.geometry.base import Geometry
from veduta.geometry.edges import Edges
from veduta.images import Image
from veduta.render.backgrounds import with_picture_scaled
from veduta.render.color.film import Development
from veduta.render.views import Look, allocate, draw_view
from veduta.scene import Camera, Material, Texture
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import Snapshot
from veduta.shading.lights import Lighting, specular_ambient
from veduta.shading.packed import Texels
from veduta.shading.surface import BATCH_GROUPS, Batch, Footprint, Sightline
from veduta.shading.textures import PackedTexture, pack_radiance, pack_texture, sample
from veduta.simd import (
    Array,
    Matrix,
    Single,
    Stage,
    Struct,
    Vec2,
    call_kernel,
    exp2,
    kernel,
    local,
    transform_point,
)

# In units of the picture's white. Any more, and the texels would be too coarse for what is dim.
_BRIGHTEST = 16.0
# The blur grows from nothing to the picture's height, doubling this many times as roughness goes to 1.
_BLUR_OCTAVES = 10
_FINEST_BLUR = 2.0**-_BLUR_OCTAVES


class _Behind(Struct):
    uv_from_eye: Matrix  # homogeneous
    find_uv: Stage  # in its place, for a camera that is not linear
    aspect: Single  # height over width
    radiance: PackedTexture
    cover: PackedTexture  # if it is present, the environment shows where this is not 1


class _Footprints(Struct):
    groups: Annotated[Array[Footprint], BATCH_GROUPS]


def with_refraction(snapshot: Snapshot, camera: Camera, look: Look) -> Look:
    """The look, with `surroundings.behind` if any material needs it."""
    rest = snapshot.subset(_stops_light)
    if rest is snapshot:
        return look
    lighting, development = look.lighting, look.development
    white = 1 / min(max(development.exposure, 1e-30), 1e30)
    has_backdrop, (*color, alpha) = development.backdrop.entry, cast(Sequence[float], development.background)
    # A transparent background has no colour to show. The scene's environment stands in, or else white.
    is_open = not (has_backdrop or alpha)
    shows_environment = is_open and lighting.has_ambient and not lighting.is_studio
    # Backgrounds skip exposure, but what is seen through glass does not.
    if has_backdrop:
        development = with_picture_scaled(development, white)
    elif not shows_environment:
        development = Development(background=[*((1 + (each - 1) * alpha) * white for each in color), 1])

    pictures = allocate(("radiance", "color") if shows_environment else ("radiance",), camera.size)
    draw_view(rest.subset(_is_not_wire), camera, pictures, look._replace(development=development))
    behind = _Behind(
        uv_from_eye=_uv_from_eye(camera),
        aspect=camera.size[1] / camera.size[0],
        radiance=pack_radiance(pictures["radiance"], _BRIGHTEST * white),
    )
    if not camera.is_linear:
        from veduta.render.bending import uv_stage  # only such cameras load it

        behind.find_uv = uv_stage(camera)
    if shows_environment:
        behind.cover = pack_texture(Texture(Image(pictures["color"][..., 3]), wrap="clamp"), is_color=False)
    return look._replace(surroundings=look.surroundings.replace(behind=Stage(_look_behind, behind)))


def _stops_light(geometry: Geometry, material: BaseMaterial | None) -> bool:
    return not (isinstance(material, Material) and material.transmission and not material.unlit)


def _is_not_wire(geometry: Geometry, material: BaseMaterial | None) -> bool:
    """Glass would show the wires that lie on it a second time, and those that it should hide."""
    return not isinstance(geometry, Edges)


def _uv_from_eye(camera: Camera) -> list[list[float]]:
    width, height = camera.size
    uv_from_pixel = np.array([(1 / width, 0, 0.5 / width), (0, 1 / height, 0.5 / height), (0, 0, 1)])
    matrix = uv_from_pixel @ np.reshape(camera.pixel_from_view, (3, 4))
    matrix[:, :3] = matrix[:, :3] @ camera.pose[:3, :3].T
    return matrix.tolist()  # type: ignore[no-any-return]


@kernel
def _look_behind(batch: Batch, lighting: Lighting, lines: Array[Sightline], behind: _Behind) -> None:
    footprints, seen = local(_Footprints).groups, local(Texels).groups
    for group in range(batch.groups):
        footprint, projected = footprints[group], transform_point(behind.uv_from_eye, lines[group].origin)
        blur = (exp2(lines[group].roughness * _BLUR_OCTAVES) - 1) * _FINEST_BLUR
        footprint.uv = projected.xy * (1 / projected.z)
        footprint.by_x, footprint.by_y = Vec2(blur * behind.aspect, 0), Vec2(0, blur)
    if behind.find_uv.entry:
        call_kernel(behind.find_uv.entry, batch, lines, footprints, behind.find_uv.data)
    sample(behind.radiance, footprints, batch.groups, seen)
    for group in range(batch.groups):
        lines[group].radiance = seen[group]
    if behind.cover.is_present:
        sample(behind.cover, footprints, batch.groups, seen)
        for group in range(batch.groups):
            line = lines[group]
            line.radiance += specular_ambient(lighting, line.direction, line.roughness) * (1 - seen[group].x)
