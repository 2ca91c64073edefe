"""What nodes show, each as a glTF mesh of one primitive."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from veduta.geometry.base import Geometry
from veduta.io.equivalents import Equivalents
from veduta.io.gltf.writing.builder import VERTEX_DATA, Builder
from veduta.io.gltf.writing.materials import Materials
from veduta.io.gltf.writing.placing import Point
from veduta.io.gltf.writing.primitives import Needs, write_primitives
from veduta.io.gltf.writing.skins import Influences
from veduta.scene import Material, Morph, Texture
from veduta.scene.materials import BaseMaterial


class Look(NamedTuple):
    """All that decides a node's glTF mesh."""

    geometry: Geometry
    material: BaseMaterial | None
    morph: Morph | None
    skin: Influences | None


class Shown(NamedTuple):
    """A glTF mesh, and the point that was taken off its positions, if any."""

    mesh: int
    origin: Point | None


def write_meshes(builder: Builder, looks: Iterable[Look]) -> dict[Look, Shown]:
    """Writes each geometry's arrays once, whatever the materials that it is shown with."""
    equivalents, materials = Equivalents(builder.target), Materials(builder)
    zero_uv = functools.cache(lambda count: builder.accessor(np.zeros((count, 2)), VERTEX_DATA))
    uv_sets_read = functools.cache(_uv_sets_read)
    wanted = {}
    for look in dict.fromkeys(looks):
        if look.geometry.vertex_data:
            builder.target.leave_out("vertex_data")
        geometry, material = equivalents.of(look.geometry, look.material)
        # Viewers make tangents for the normal texture, but not for that of a clear coat alone.
        coat = None if material.normal_texture else material.clearcoat_normal_texture
        wanted[look] = (geometry, Needs(look.morph, look.skin, coat.uv_set if coat else None)), material
    primitives, shown = write_primitives(builder, (key for key, _ in wanted.values())), {}
    for look, (key, material) in wanted.items():
        fields, origin, count = primitives[key]
        # Sets of coordinates are numbered without gaps, and every one that a texture reads must be there.
        attributes = fields["attributes"].copy()
        for uv_set in range(2 if "TEXCOORD_1" in attributes else uv_sets_read(material)):
            if f"TEXCOORD_{uv_set}" not in attributes:
                attributes[f"TEXCOORD_{uv_set}"] = zero_uv(count)
        primitive = fields | {"attributes": attributes, "material": materials.index(material)}
        shown[look] = Shown(builder.add("meshes", {"primitives": [primitive]}), origin)
    return shown


def _uv_sets_read(material: Material) -> int:
    return max((each.uv_set + 1 for each in vars(material).values() if isinstance(each, Texture)), default=0)
