"""A scene's instances as one table that kernels can read."""

import numpy as np

from veduta import checks
from veduta.geometry import Lines, Mesh, PointCloud
from veduta.geometry.base import Geometry
from veduta.scene.clusters import CLUSTER, CLUSTER_BITS, PackedMesh, pack_mesh
from veduta.scene.crowds import pack_small_meshes
from veduta.scene.materials import Material
from veduta.scene.snapshot import Layout, drawn_points
from veduta.simd import Array, Byte, Exact3, Exact4, ExactMatrix, Int32, Reference, Struct, compose, inlined

#: Every triangle of every instance has a 32-bit number.
MAX_TRIANGLES = 2**31 - 1

#: The kinds of instance. All but the first are overlays, which win over a surface that they lie on.
TRIANGLES, DECALS, SEGMENTS, POINTS = range(4)

#: The material of surfaces that hide what is behind them and show nothing. A scene's have it all or none.
UNSEEN = Material(unlit=True)


class Instance(Struct):
    """One node that is drawn."""

    mesh: Reference[PackedMesh]
    first_cluster: Int32  # counting through the clusters of all instances
    end_cluster: Int32
    node_id: Int32
    material: Int32  # an index into the layout's materials
    kind: Byte
    double_sided: bool
    is_see_through: bool  # masked or blended


class Instances(Struct):
    rows: Array[Instance]
    triangles: int  # in all
    clusters: int
    has_see_through: bool
    has_overlays: bool
    has_decals: bool
    has_marks: bool
    has_see_through_overlays: bool
    hides_surfaces: bool  # they are there only to hide overlays


def pack_instances(layout: Layout) -> Instances:
    """Use as `layout.derived(pack_instances)`."""
    faces = np.array([_count(each) for each in layout.geometries], np.int64).take(layout.mesh_index)
    clusters = (faces + (CLUSTER - 1)) >> CLUSTER_BITS
    ends = clusters.cumsum()
    total = int(ends[-1]) if len(ends) else 0
    if total * CLUSTER > MAX_TRIANGLES:
        raise ValueError(
            f"the scene has about {total * CLUSTER:,} triangles; at most {MAX_TRIANGLES:,} can be drawn"
        )
    pack_small_meshes(layout.meshes)
    meshes = [_pack(each) for each in layout.geometries]  # alive as long as the layout is
    sides = [material is None or material.double_sided for material in layout.materials]
    rows = np.empty(len(ends), Instance.dtype)
    rows["mesh"] = np.array([mesh.address for mesh in meshes], np.int64).take(layout.mesh_index)
    rows["first_cluster"], rows["end_cluster"] = ends - clusters, ends
    rows["node_id"], rows["material"] = layout.node_id, layout.material_index
    rows["double_sided"] = np.array(sides, bool).take(layout.material_index)
    clear = [material is not None and material.alpha_mode != "opaque" for material in layout.materials]
    rows["is_see_through"] = np.array(clear, bool).take(layout.material_index)
    rows["kind"] = TRIANGLES
    instances = Instances(rows=rows, has_see_through=any(clear), triangles=faces.sum(), clusters=total)
    decals = [material is not None and material.decal for material in layout.materials]
    if layout.has_marks or any(decals):
        shapes = np.array([_kind(each) for each in layout.geometries]).take(layout.mesh_index)
        rows["kind"] = kinds = np.maximum(shapes, np.take(decals, layout.material_index) * DECALS)
        instances.update(
            triangles=faces[kinds < SEGMENTS].sum(),
            has_overlays=True,
            has_decals=DECALS in kinds,
            has_marks=layout.has_marks,
            has_see_through_overlays=bool(rows["is_see_through"][kinds != TRIANGLES].any()),
            hides_surfaces=UNSEEN in layout.materials,
        )
    return instances


def _kind(geometry: Geometry) -> int:
    return TRIANGLES if isinstance(geometry, Mesh) else SEGMENTS if isinstance(geometry, Lines) else POINTS


def _count(geometry: Geometry) -> int:
    if isinstance(geometry, Mesh):
        return len(geometry.faces)
    return len(geometry.segments if isinstance(geometry, Lines) else drawn_points(geometry))


def _pack(geometry: Geometry) -> PackedMesh:
    if isinstance(geometry, Mesh):
        return geometry.derived(pack_mesh)
    from veduta.scene.marks import pack_lines, pack_points  # only scenes that have marks load these

    if isinstance(geometry, Lines):
        return geometry.derived(pack_lines)
    return checks.instance("geometry", geometry, PointCloud).derived(pack_points)


@inlined
def from_local(space_from_object: ExactMatrix, origin: Exact3, unit: float) -> ExactMatrix:
    """The matrix that takes a mesh's local points where the given one takes its vertices."""
    object_from_local = (
        Exact4(unit, 0, 0, origin.x),
        Exact4(0, unit, 0, origin.y),
        Exact4(0, 0, unit, origin.z),
    )
    return compose(space_from_object, object_from_local)
