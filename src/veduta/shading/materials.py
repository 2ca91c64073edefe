"""Materials as stages: kernels, called by address, that turn a batch of surface points into radiance."""

import functools
import threading
import weakref

import numpy as np

from veduta.geometry import Mesh
from veduta.geometry.tangents import corner_tangents
from veduta.scene import Material, Phong
from veduta.scene.clusters import pack_mesh
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import Layout
from veduta.shading.baked import pack_baked
from veduta.shading.layered import is_layered, pack_layered
from veduta.shading.packed import PackedMaterial, Texels, base_color, or_white, pack_unlit, sample_batch
from veduta.shading.phong import pack_phong
from veduta.shading.physical import pack_physical
from veduta.shading.surface import NEEDS_TANGENTS
from veduta.simd import Array, Reference, Struct, padded

__all__ = [
    "Materials",
    "PackedMaterial",
    "Texels",
    "base_color",
    "or_white",
    "pack_material",
    "pack_materials",
    "sample_batch",
]


class Materials(Struct):
    """In the order of a layout's."""

    rows: Array[Reference[PackedMaterial]]


_DEFAULT = Material()
_packed: weakref.WeakKeyDictionary[BaseMaterial, PackedMaterial] = weakref.WeakKeyDictionary()
_supplying = threading.Lock()


def pack_materials(layout: Layout) -> Materials:
    """Use as `layout.derived(pack_materials)`."""
    materials = [material or _DEFAULT for material in layout.materials]
    rows = [_packed.get(each) or _packed.setdefault(each, pack_material(each)) for each in materials]
    if any(are_bumpy := [bool(row.needs & NEEDS_TANGENTS) for row in rows]):
        for index in set(layout.mesh_index[np.take(are_bumpy, layout.material_index)].tolist()):
            if isinstance(mesh := layout.geometries[index], Mesh) and mesh.tangents is None:
                mesh.derived(_supply_tangents)
    return Materials(rows=rows)


def _supply_tangents(mesh: Mesh) -> None:
    """Give the packed mesh tangents, now that something reads them: those of `uv`, then any of `uv1`."""
    packed, uv_sets = mesh.derived(pack_mesh), range(1 + (mesh.uv1 is not None))
    order = np.asarray(packed.face)
    tangents = padded(np.concatenate([corner_tangents(mesh, i).take(order, axis=0) for i in uv_sets]))
    with _supplying:  # once they are there, another thread may be drawing with them
        if not len(packed.tangents):
            packed.update(tangents=tangents)


@functools.singledispatch
def pack_material(material: BaseMaterial) -> PackedMaterial:
    """Each kind of material registers its own way."""
    raise TypeError(f"a {type(material).__name__} cannot be drawn")


pack_material.register(Phong, pack_phong)


@pack_material.register
def _pack_standard(material: Material) -> PackedMaterial:
    if material.unlit and material.baked_radiance:
        return pack_baked(material, material.baked_radiance)
    if material.unlit:
        return pack_unlit(material, material.base_color, material.base_color_texture)
    return pack_layered(material) if is_layered(material) else pack_physical(material)
