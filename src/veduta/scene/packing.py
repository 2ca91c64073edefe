"""A scene's instances as one table that kernels can read."""

import numpy as np

from veduta.scene.clusters import CLUSTER, CLUSTER_BITS, PackedMesh, pack_mesh
from veduta.scene.snapshot import Layout
from veduta.simd import Array, Exact3, Exact4, ExactMatrix, Int32, Reference, Struct, compose, inlined

#: Every triangle of every instance has a 32-bit number.
MAX_TRIANGLES = 2**31 - 1


class Instance(Struct):
    """One node that is drawn."""

    mesh: Reference[PackedMesh]
    first_cluster: Int32  # counting through the clusters of all instances
    end_cluster: Int32
    node_id: Int32
    material: Int32  # an index into the layout's materials
    double_sided: bool
    is_see_through: bool  # masked or blended


class Instances(Struct):
    rows: Array[Instance]
    triangles: int  # in all
    clusters: int
    has_see_through: bool


def pack_instances(layout: Layout) -> Instances:
    """Use as `layout.derived(pack_instances)`."""
    faces = np.array([len(mesh.faces) for mesh in layout.meshes], np.int64).take(layout.mesh_index)
    clusters = (faces + (CLUSTER - 1)) >> CLUSTER_BITS
    ends = clusters.cumsum()
    total = int(ends[-1]) if len(ends) else 0
    if total * CLUSTER > MAX_TRIANGLES:
        raise ValueError(
            f"the scene has about {total * CLUSTER:,} triangles; at most {MAX_TRIANGLES:,} can be drawn"
        )
    meshes = [mesh.derived(pack_mesh) for mesh in layout.meshes]  # alive as long as the layout is
    sides = [material is None or material.double_sided for material in layout.materials]
    rows = np.empty(len(ends), Instance.dtype)
    rows["mesh"] = np.array([mesh.address for mesh in meshes], np.int64).take(layout.mesh_index)
    rows["first_cluster"], rows["end_cluster"] = ends - clusters, ends
    rows["node_id"], rows["material"] = layout.node_id, layout.material_index
    rows["double_sided"] = np.array(sides, bool).take(layout.material_index)
    clear = [material is not None and material.alpha_mode != "opaque" for material in layout.materials]
    rows["is_see_through"] = np.array(clear, bool).take(layout.material_index)
    return Instances(rows=rows, has_see_through=any(clear), triangles=faces.sum(), clusters=total)


@inlined
def from_local(space_from_object: ExactMatrix, origin: Exact3, unit: float) -> ExactMatrix:
    """The matrix that takes a mesh's local points where the given one takes its vertices."""
    object_from_local = (
        Exact4(unit, 0, 0, origin.x),
        Exact4(0, unit, 0, origin.y),
        Exact4(0, 0, unit, origin.z),
    )
    return compose(space_from_object, object_from_local)
