"""Which surfaces cast shadows, and which of those can shadow anything from a given light."""

import numpy as np

from veduta.geometry import Mesh
from veduta.geometry.base import Geometry
from veduta.render.shadows.boxes import instance_boxes
from veduta.render.shadows.lamps import Lamps, Values
from veduta.render.shadows.rims import is_closed
from veduta.scene import Camera, Material, Phong
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import Layout, Snapshot
from veduta.shading.shaders.material import ShaderMaterial
from veduta.simd import Stage

# A blended surface casts a whole shadow where it is more opaque than this, and none elsewhere.
_CUTOFF = 0.501
_MOST_BACKDROPS, _MOST_CONVEX_FACES, _MOST_SUBSETS = 8, 320, 16
# Surfaces closer than this share of their size are touching.
_TOUCHING = 1e-6


class Casters:
    """What is known of a scene's shadows while its geometry stands still.

    Attributes:
        snapshot: the surfaces that cast, all double-sided. A cut-out has a masked material; the rest, none.
        shadows: those of the latest view, by all that they depend on.
    """

    def __init__(self, scene: Snapshot) -> None:
        surfaces = scene.surfaces
        layout, rows = surfaces.layout.derived(_casting_layout)
        self.world_from_object = scene.world_from_object
        self.snapshot = Snapshot(layout, surfaces.world_from_object[rows], [])
        self.shadows: dict[object, Stage] = {}
        self._backdrops = _backdrops(surfaces, rows) if rows and not scene.layout.has_marks else []
        self._subsets: dict[tuple[int, ...], Snapshot] = {}

    def entered(self, camera: Camera) -> tuple[int, ...]:
        """The rows of convex casters inside which the view may begin. There, they do shadow themselves."""
        solids = [(row, planes) for row, planes, _ in self._backdrops if not _is_flat(planes)]
        if not solids:
            return ()
        front = _front_of_view(camera).T
        return tuple(
            row for row, planes in solids if (planes[:, :3] @ front < -planes[:, 3:]).any(axis=1).all()
        )

    def hiding(self, lamps: Lamps, entered: tuple[int, ...] = ()) -> Snapshot:
        """The casters that may hide any of the lamps from any surface."""
        idle = tuple(
            row
            for row, _, dividers in self._backdrops
            if row not in entered and (dividers @ lamps.points.T > 0).all(axis=1).any()
        )
        if not idle:
            return self.snapshot
        if idle not in self._subsets:
            matrices = np.delete(self.snapshot.world_from_object, idle, axis=0)
            self._subsets[idle] = Snapshot(_without(self.snapshot.layout, idle), matrices, [])
        return self._subsets[idle]


def casters_of(scene: Snapshot) -> Casters:
    """The same object for as long as only lights and cameras move."""
    latest = scene.layout.derived(_latest)
    casters, matrices = latest[0], scene.world_from_object
    if casters is None or not (
        casters.world_from_object is matrices or np.array_equal(casters.world_from_object, matrices)
    ):
        casters = latest[0] = Casters(scene)
    casters.world_from_object = matrices
    return casters


def is_solid(geometry: Geometry, material: BaseMaterial | None) -> bool:
    """A test for `Snapshot.subset`, among casters."""
    return material is None


def is_cut_out(geometry: Geometry, material: BaseMaterial | None) -> bool:
    """The opposite of `is_solid`."""
    return material is not None


def _latest(layout: Layout) -> list[Casters | None]:
    return [None]


def _casting_layout(layout: Layout) -> tuple[Layout, list[int]]:
    """The casters' layout, and where its rows are in this one."""
    masks = {material: _mask_of(material) for material in layout.materials if _casts(material)}
    rows = [(at, *row) for at, row in enumerate(layout.rows()) if row[2] in masks]
    # A plain blended surface needs no mask, and so can be traced.
    materials = [masks[material] if _varies(mesh, material) else None for _, _, mesh, material in rows]
    return Layout([row[1] for row in rows], [row[2] for row in rows], materials), [row[0] for row in rows]


def _casts(material: BaseMaterial | None) -> bool:
    if material is None:
        return True
    if material.decal or getattr(material, "transmission", 0) > 0.5:
        return False
    if material.alpha_mode == "opaque":
        return True
    if not isinstance(material, Material | Phong):
        return isinstance(material, ShaderMaterial)
    alpha = (material.diffuse if isinstance(material, Phong) else material.base_color)[3]
    return alpha >= (material.alpha_cutoff if material.alpha_mode == "mask" else _CUTOFF)


def _mask_of(material: BaseMaterial | None) -> BaseMaterial | None:
    if material is None or material.alpha_mode == "opaque":
        return None
    if material.alpha_mode == "mask":
        return material if material.double_sided else material.replace(double_sided=True)
    return material.replace(alpha_mode="mask", alpha_cutoff=_CUTOFF, double_sided=True)


def _varies(mesh: Geometry, material: BaseMaterial | None) -> bool:
    """Whether alpha can differ over the surface."""
    sources = (material, "base_color_texture"), (material, "diffuse_texture"), (mesh, "colors")
    return isinstance(material, ShaderMaterial) or any(
        getattr(owner, name, None) is not None for owner, name in sources
    )


def _without(layout: Layout, idle: tuple[int, ...]) -> Layout:
    known = layout.derived(_known_subsets)
    if (part := known.get(idle)) is None:
        if len(known) >= _MOST_SUBSETS:
            known.clear()
        rows = [row for at, row in enumerate(layout.rows()) if at not in idle]
        part = known[idle] = Layout.of_rows(rows)
    return part


def _known_subsets(layout: Layout) -> dict[tuple[int, ...], Layout]:
    return {}


def _backdrops(surfaces: Snapshot, casting: list[int]) -> list[tuple[int, Values, Values]]:
    """Floors, walls and the like: large convex casters that have all else in front of one of their faces.

    A lamp in front of that face too is hidden from nothing by them. For each: its row among the casters,
    the (P, 4) planes of its faces, and those of them that have all else in front.
    """
    boxes, layout, found = surfaces.derived(instance_boxes), surfaces.layout, []
    for row in boxes.large()[:_MOST_BACKDROPS].tolist():
        mesh, material = layout.meshes[layout.mesh_index[row]], layout.materials[layout.material_index[row]]
        planes, world_from_object = mesh.derived(_convex_planes), surfaces.world_from_object[row]
        if planes is None or row not in casting or not np.linalg.det(world_from_object):
            continue
        if not _is_flat(planes) and _shows_inside(mesh, material):
            continue
        planes = planes @ np.linalg.inv(world_from_object)
        low, high = boxes.spans(planes[:, :3])
        is_in_front = low + planes[:, 3:] >= -_TOUCHING * (high - low)
        is_in_front[:, row] = True
        found.append((casting.index(row), planes, planes[is_in_front.all(axis=1)]))
    return found


def _is_flat(planes: Values) -> bool:
    return len(planes) == 2


def _shows_inside(mesh: Mesh, material: BaseMaterial | None) -> bool:
    """Whether a closed mesh's inside, which it shadows, can be seen from outside."""
    if material is None:
        return False
    return material.alpha_mode != "opaque" or (not material.double_sided and mesh.volume < 0)


def _front_of_view(camera: Camera) -> Values:
    """(N, 3) world points around the place where a view begins: the eye, or the near plane's corners."""
    eye, right, bottom = camera.pose[None, :3, 3], camera.size[0] - 0.5, camera.size[1] - 0.5
    if camera.near and not camera.is_linear:  # a curved front has no corners, so take points all over it
        pixels = np.stack(np.meshgrid(np.linspace(-0.5, right, 33), np.linspace(-0.5, bottom, 33)), axis=-1)
        points = camera.unproject(pixels, camera.near)
        return np.concatenate([eye, points[np.isfinite(points[..., 0])]])
    if not (camera.clip_planes and camera.is_linear):
        return eye
    return camera.unproject([(-0.5, -0.5), (right, -0.5), (-0.5, bottom), (right, bottom)], camera.near or 0)


def _convex_planes(mesh: Mesh) -> Values | None:
    """The (P, 4) outward planes of a flat mesh, or of a simple, closed and convex one. Otherwise None."""
    if len(mesh.faces) > _MOST_CONVEX_FACES:
        low, high = mesh.bounds
        if (low < high).all():
            return None
        axis = int(np.argmin(high - low))
        return np.outer((1, -1), (*np.eye(3)[axis], -low[axis]))
    corners = mesh.vertices[mesh.faces].astype(np.float64)
    points, size = corners.reshape(-1, 3) - corners[0, 0], np.ptp(mesh.bounds, axis=0).max()
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1)
    if not lengths.any():
        return None
    normals, anchors = normals[lengths > 0] / lengths[lengths > 0, None], corners[lengths > 0, 0]
    heights = normals @ points.T - (normals * (anchors - corners[0, 0])).sum(axis=1, keepdims=True)
    is_outward, is_inward = heights.max(axis=1) <= _TOUCHING * size, heights.min(axis=1) >= -_TOUCHING * size
    planes = np.column_stack([normals, -(normals * anchors).sum(axis=1)])
    if (is_outward & is_inward).all():
        return np.outer((1, -1), planes[0])
    if (is_outward | is_inward).all() and mesh.derived(is_closed):
        return np.where(is_outward[:, None], planes, -planes)
    return None
