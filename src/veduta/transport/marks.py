"""Adding a scene's points and lines to its `Scenery`, as spheres and capsules."""

import math
from collections import defaultdict
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, Mesh, PointCloud
from veduta.geometry.base import Geometry
from veduta.geometry.transforms import IDENTITY
from veduta.scene import Camera, Material
from veduta.scene.marks import pack_lines, pack_points
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import INK, OWN_COLORS, Layout, Snapshot
from veduta.shading.materials import PackedMaterial, pack_materials
from veduta.shading.surface import PlacedMesh
from veduta.simd import Stage
from veduta.transport.beads import Beads, Copies, Kind
from veduta.transport.mark_stages import MarkSource, describe_marks, trace_marks
from veduta.transport.merging import traced_as
from veduta.transport.parts import Part, Scenery
from veduta.transport.pixel_sizes import pixel_size
from veduta.transport.scenery import scattering_for, scenery_of

#: Each copy of an instanced point or segment counts, and takes about 150 bytes.
MAX_TRACED_MARKS = 100_000_000

_DEFAULT = Material()
_LIT_DEFAULTS: dict[BaseMaterial | None, Material] = {
    each: each.replace(unlit=False) for each in (INK, OWN_COLORS)
}
_NO_TRIANGLES = Mesh(np.zeros((0, 3)), np.zeros((0, 3), np.int32))


class _Group(NamedTuple):
    """The nodes that have one geometry and one material."""

    part: Part  # as yet without `describe`
    material: BaseMaterial
    kind: Kind
    rows: list[int]


def all_parts(snapshot: Snapshot) -> Scenery:
    """For lights to be made from: it has the marks' parts too, though rays do not meet them."""
    return snapshot.derived(_unsized)[0] if snapshot.layout.has_marks else snapshot.derived(scenery_of)


def with_marks(snapshot: Snapshot, camera: Camera) -> tuple[Scenery, float]:
    """The scenery to trace, and a radius around its origin that holds the marks.

    The camera sets the sizes that are given in pixels.
    """
    if not snapshot.layout.has_marks:
        return snapshot.derived(scenery_of), 0.0
    scenery, beads = snapshot.derived(_unsized)
    pixel, groups = pixel_size(camera, np.asarray(scenery.eye)), _marks(snapshot).layout.derived(_groups)
    trees = {kind: each.tree(pixel) for kind, each in beads.items()}
    parts = cast(list[Part], scenery.parts)[: -len(groups)]
    for part, _, kind, _ in groups:
        source = MarkSource(tree=trees[kind], is_lit=part.material.is_lit)
        parts.append(part.replace(describe=Stage(describe_marks, source)))
    searches = [*cast(list[Stage], scenery.searches), *(Stage(trace_marks, tree) for tree in trees.values())]
    sized = scenery.replace(parts=parts, searches=searches)
    vars(sized)["contents"] = scenery.contents
    return sized, math.sqrt(3) * max(tree.capsules.unit for tree in trees.values())


def _marks(snapshot: Snapshot) -> Snapshot:
    return snapshot.subset(_is_mark)


def _is_mark(geometry: Geometry, material: BaseMaterial | None) -> bool:
    return not isinstance(geometry, Mesh)


def _unsized(snapshot: Snapshot) -> tuple[Scenery, dict[Kind, Beads]]:
    plain, marks = snapshot.derived(scenery_of), _marks(snapshot)
    groups = marks.layout.derived(_groups)
    eye = np.asarray(plain.eye) if len(plain.parts) else _heart_of(marks, groups)
    parts = [*cast(list[Part], plain.parts), *(group.part for group in groups)]
    scenery = plain.replace(
        eye=eye.tolist(),
        parts=parts,
        has_see_through=any(part.is_see_through for part in parts),
        has_transmission=any(part.scattering.transmits for part in parts),
        has_absorption=any(part.absorption[channel] for part in parts for channel in range(3)),
    )
    vars(scenery)["contents"] = plain.contents + [(_NO_TRIANGLES, each.material, IDENTITY) for each in groups]
    matrices = marks.world_from_object.copy()
    matrices[:, :3, 3] -= eye
    return scenery, marks.layout.derived(_Placer).beads(groups, len(plain.parts), matrices)


class _Placer:
    """It belongs to a layout, and so keeps the marks' trees while only other nodes move."""

    def __init__(self, layout: Layout) -> None:
        self._last: tuple[object, dict[Kind, Beads]] = None, {}

    def beads(
        self, groups: list[_Group], first_part: int, matrices: NDArray[np.float64]
    ) -> dict[Kind, Beads]:
        key, last = (first_part, matrices.tobytes()), self._last
        if last[0] != key:
            members = defaultdict(list)
            for number, group in enumerate(groups, first_part):
                members[group.kind].append(Copies(number, group.part.placed.mesh, matrices[group.rows]))
            last = self._last = key, {kind: Beads(kind, members[kind]) for kind in sorted(members)}
        return last[1]


def _heart_of(marks: Snapshot, groups: list[_Group]) -> NDArray[np.float64]:
    """The median of the nodes' centres, each counted once for each mark. float32 is finest around it."""
    centres, counts = [], []
    for group in groups:
        packed = group.part.placed.mesh
        middle = np.asarray(packed.origin) + np.asarray(packed.centre) * packed.unit
        centres.append(marks.world_from_object[group.rows, :3] @ np.append(middle, 1))
        counts += [packed.faces] * len(group.rows)
    return np.asarray(
        np.quantile(np.concatenate(centres), 0.5, axis=0, weights=counts, method="inverted_cdf")
    )


def _groups(layout: Layout) -> list[_Group]:
    rows_of = defaultdict(list)
    for row, (_, geometry, material) in enumerate(layout.rows()):
        rows_of[geometry, _traced_with(geometry, material)].append(row)
    looks = Layout.of_rows([(0, *pair) for pair in rows_of])
    packed = cast(list[PackedMaterial], pack_materials(looks).rows)
    groups = [
        _group(geometry, material, packed[look], rows)
        for ((geometry, material), rows), look in zip(rows_of.items(), looks.material_index, strict=True)
    ]
    count = sum(group.part.placed.mesh.faces * len(group.rows) for group in groups)
    if count > MAX_TRACED_MARKS:
        raise ValueError(
            f"the scene has {count:,} points and segments, but at most {MAX_TRACED_MARKS:,} can be traced"
        )
    return groups


def _traced_with(geometry: Geometry, material: BaseMaterial | None) -> BaseMaterial:
    """A disc needs no shading, but a sphere shows its shape only if it is lit."""
    if isinstance(geometry, PointCloud):
        material = _LIT_DEFAULTS.get(material, material)
    return traced_as(material) or _DEFAULT


def _group(geometry: Geometry, material: BaseMaterial, packed: PackedMaterial, rows: list[int]) -> _Group:
    if isinstance(geometry, Lines):
        marks, is_line = geometry.derived(pack_lines), True
    else:
        marks, is_line = cast(PointCloud, geometry).derived(pack_points), False
    scattering = scattering_for(material, packed)
    part = Part(
        placed=PlacedMesh(mesh=marks),
        material=packed,
        scattering=scattering,
        absorption=scattering.absorption,
        is_double_sided=material.double_sided,
        is_see_through=bool(packed.alpha_stage or scattering.is_clear),
    )
    # What is blended has no far side, so that alpha counts once for each mark, as when it is rasterized.
    # Ink has one, which shows where a line runs through the near plane along the view.
    is_ink = is_line and not (packed.is_lit or part.is_see_through)
    kind = Kind(
        is_ink=is_ink,
        is_line=is_line,
        in_pixels=not marks.has_local_radii,
        has_insides=is_ink or scattering.transmits or scattering.is_clear,
    )
    return _Group(part, material, kind, rows)
