"""From a fragment of a point or a segment to all that a material needs to know about it."""

from veduta.raster.aiming import screen_point, straighten
from veduta.raster.hits import Tile
from veduta.raster.lens import Lens
from veduta.raster.marks import progress_along
from veduta.raster.placing import Placement
from veduta.render.color.deferred import Bench, group_places
from veduta.scene.clusters import CLUSTER
from veduta.scene.marks import gather_end
from veduta.scene.packing import SEGMENTS, Instance
from veduta.shading.materials import PackedMaterial
from veduta.shading.surface import NEEDS_UV, footprints_of
from veduta.simd import (
    WIDTH,
    Floats,
    Ints,
    Vec2,
    Vec3,
    direction_of,
    dot,
    gather_rows,
    kernel,
    load,
    mix,
    normalize,
    splat,
    transform_direction,
    transform_point,
    where,
)


@kernel
def describe_marks(
    bench: Bench,
    tile: Tile,
    lens: Lens,
    instance: Instance,
    placement: Placement,
    material: PackedMaterial,
    needs: int,
) -> None:
    """Fill in a batch. A mark is taken at its centre, and faces the viewer unless it has a normal."""
    batch, marks, placed = bench.batch, instance.mesh, placement.placed
    is_segment, zero = instance.kind == SEGMENTS, splat(Vec2(0, 0))
    for group in range(batch.groups):
        surface, (column, row) = batch.surfaces[group], group_places(bench, group)
        mark, progress = load(bench.triangle, group * WIDTH) - instance.first_cluster * CLUSTER, Floats(0)
        if needs or (is_segment and len(marks.colors) + len(marks.normals)):
            position = gather_end(marks, mark, is_segment, 0) - placed.pivot
            if is_segment:
                along = gather_end(marks, mark, True, 1) - placed.pivot - position
                a = transform_point(placement.screen_from_local, position)
                ab = transform_direction(placement.screen_from_local, along)
                pixel, a, ab, _ = straighten(tile, lens, column, row, a, ab, ab)
                progress = progress_along(a, ab, pixel, Floats(0), Floats(1))
                position += along * progress
            surface.position = transform_point(placed.eye_from_local, position)
        if len(marks.colors) and is_segment:
            start, end = gather_rows(marks.colors, mark * 2, 2)
            surface.color = mix(start, end, progress)
        elif len(marks.colors):
            surface.color = gather_rows(marks.colors, mark, 1)[0]

        view = normal = normalize(
            transform_direction(bench.back_from_screen, screen_point(tile, lens, column, row))
        )
        side = Floats(1)
        if len(marks.normals):
            given = gather_rows(marks.normals, mark * 2 if is_segment else mark, 1)[0]
            if is_segment:
                given = mix(given, gather_rows(marks.normals, mark * 2 + 1, 1)[0], progress)
            given = direction_of(transform_direction(placed.normal_matrix, given))
            side = where(dot(given, view) < 0, -1.0, 1.0)
            normal = where(dot(given, given) > 0.5, given * side, view)
        surface.view, surface.normal, surface.face_normal = view, normal, normal
        surface.along_u = surface.along_v = splat(Vec3(0, 0, 0))
        # Stages that light a fragment may look up its triangle, and marks have only the first.
        surface.triangle = Ints(0) if material.is_lit else mark
        surface.weights, surface.side = Vec2(progress, 0), side
        for uv_set in range(2):
            if needs & (NEEDS_UV << uv_set):
                footprint = footprints_of(batch, uv_set)[group]
                footprint.uv, footprint.by_x, footprint.by_y = zero, zero, zero
                if len(marks.uv[uv_set]):
                    first, second = gather_rows(marks.uv[uv_set], mark * 2, 2)
                    footprint.uv = mix(first, second, progress)
