"""`Scenery`: a scene's surfaces as few parts as can be, under one tree.

Rays that have bounced land anywhere, so they are sorted by part before they are shaded, and lanes are full
only if parts are few. Nodes that share a material are therefore merged. Positions are in the scenery's own
space: the world's, less `eye`, which lies where the detail is.
"""

from typing import ClassVar, NamedTuple

from veduta.geometry import Mesh
from veduta.geometry.transforms import Matrix
from veduta.scene.materials import BaseMaterial
from veduta.shading.materials import PackedMaterial
from veduta.shading.scattering.stages import Scattering
from veduta.shading.surface import PlacedMesh
from veduta.simd import Array, Exact3, Int32, Reference, Single, Stage, Struct, Uniform3
from veduta.transport.grading import Shards


class Part(Struct):
    """Triangles that have one material and one transform."""

    placed: Reference[PlacedMesh]
    material: Reference[PackedMaterial]
    scattering: Reference[Scattering]  # all zero if it is unlit: its material's stage then gives its radiance
    describe: Stage  # (batch, spots, data) for what is not made of triangles
    first_face: int  # where its triangles begin among the faces of its tree, in cluster order
    absorption: Uniform3  # its scattering's, where lanes can gather it
    size: Single  # the greatest length that a local unit has
    is_double_sided: bool
    is_see_through: bool  # by its alpha, or as thin glass
    is_unseen: bool  # to the camera it is a hole in the picture


class Origin(NamedTuple):
    """What a merged part was made of."""

    # Each mesh, and the rows of its copies, in the order of their faces.
    members: list[tuple[Mesh, list[int]]]
    shards: Shards | None  # if some of those faces were split


class Scenery(Struct):
    """Use as `snapshot.derived(scenery_of)`.

    `contents` is for Python: each part as (mesh, material, scenery_from_object). The first `merged_parts`
    have the identity as their matrix, and three vertices of their own for each face.
    """

    eye: Exact3
    parts: Array[Part]
    merged_parts: int
    part_of_face: Array[Int32]  # of the merged parts' faces, end to end in cluster order
    # Each is (tracer, stream, camera_from, mode, data), and adds its hits to the others': see `streams`.
    searches: Array[Stage]
    has_see_through: bool
    has_transmission: bool  # so light from behind a surface may matter
    has_absorption: bool
    contents: ClassVar[list[tuple[Mesh, BaseMaterial, Matrix]]] = []
    origins: ClassVar[list[Origin]] = []  # for each merged part
