"""Points and segments on the screen: where they land, and which of their clusters are in view."""

from typing import NamedTuple

from veduta.raster.clipping import is_safe, outcode, project_exactly, view_planes
from veduta.raster.culling import box_corner, extent_of, sight
from veduta.raster.drawing import CLUSTERS_CLIPPED, Cursor, Drawing
from veduta.raster.lens import GUARD_BAND, Lens
from veduta.raster.placing import Placement, project, stretch_of
from veduta.scene.clusters import CLUSTER, load_boxes
from veduta.scene.marks import LEAST_RADIUS, has_wings, load_points, load_segments, load_wings
from veduta.scene.packing import POINTS
from veduta.simd import (
    INFINITY,
    WIDTH,
    Exact3,
    Floats,
    Ints,
    Mask,
    Vec2,
    Vec3,
    atomic_add,
    bits,
    clamp,
    count_bits,
    cross,
    dot,
    evaluate,
    greatest,
    in_lane,
    inlined,
    kernel,
    lane_index,
    least,
    lowest_bit,
    maximum,
    minimum,
    pull_back,
    splat,
    subroutine,
    transform_direction,
    transform_point,
    where,
)

_BEHIND_OR_CUT = 16 | 32 | 64  # of `outcode`


class Marks(NamedTuple):
    """WIDTH marks. Each end is (x, y, nearness), and a point is both ends of itself."""

    start: Vec3
    end: Vec3
    radius: Floats  # in pixels
    valid: Mask
    is_square: bool


@inlined
def project_points(placement: Placement, lens: Lens, first: int, is_whole: bool) -> Marks:
    """WIDTH points of a cluster. `is_whole` says that none of it needs clipping."""
    cloud = placement.placed.mesh
    centre, radius = load_points(cloud, first)
    centre -= placement.placed.pivot
    valid, screen = (first + lane_index() < cloud.faces) & (radius > 0), project(placement, centre)
    if not is_whole:
        valid &= is_safe(placement, lens, centre, GUARD_BAND)
    radius = _in_pixels(placement, lens, radius, _w_at(placement, centre))
    return Marks(screen, screen, radius, valid, cloud.is_square)


@inlined
def project_segments(placement: Placement, lens: Lens, first: int, is_whole: bool) -> Marks:
    lines = placement.placed.mesh
    ends = load_segments(lines, first)
    a, b = ends[0] - placement.placed.pivot, ends[1] - placement.placed.pivot
    start, end, valid = project(placement, a), project(placement, b), are_drawn(placement, first)
    if not is_whole:
        valid &= (outcode(placement, lens, a) & outcode(placement, lens, b) & _BEHIND_OR_CUT) == 0
        safe = is_safe(placement, lens, a, GUARD_BAND) & is_safe(placement, lens, b, GUARD_BAND)
        pending = bits(valid & ~safe)
        while pending:
            lane = lowest_bit(pending)
            pending &= pending - 1
            p, q, is_left = _clip(placement, lens, in_lane(ends[0], lane), in_lane(ends[1], lane))
            here = Mask(1 << lane)
            start, end = where(here, splat(p), start), where(here, splat(q), end)
            valid &= ~here | is_left
    return Marks(start, end, Floats(lines.radius), valid, False)


@inlined
def are_drawn(placement: Placement, first: int) -> Mask:
    """Which of WIDTH segments there are, less the edges between triangles that face away."""
    lines, screen = placement.placed.mesh, placement.screen_from_local
    valid = first + lane_index() < lines.faces
    if has_wings(lines):
        (a, b), (left, right) = load_segments(lines, first), load_wings(lines, first)
        start = transform_point(screen, a - placement.placed.pivot)
        across = cross(start, transform_direction(screen, b - a))
        left_area = dot(across, transform_direction(screen, left - a)) * placement.front_sign
        right_area = dot(across, transform_direction(screen, a - right)) * placement.front_sign
        valid &= (left_area > 0) | (right_area > 0)
    return valid


@subroutine
def _clip(placement: Placement, lens: Lens, a: Exact3, b: Exact3) -> tuple[Exact3, Exact3, bool]:
    """Liang and Barsky's clipping: the screen ends of what is left of a segment, and whether any is."""
    p, q = a - placement.placed.pivot, b - placement.placed.pivot
    planes, enters, leaves = view_planes(placement, lens), 0.0, 1.0
    for i in range(len(planes)):
        plane = pull_back(planes[i], placement.view_from_local)
        p_side, q_side = evaluate(plane, p), evaluate(plane, q)
        if p_side < 0 and q_side < 0:
            leaves = -1.0
        elif p_side < 0:
            enters = max(enters, p_side / (p_side - q_side))
        elif q_side < 0:
            leaves = min(leaves, p_side / (p_side - q_side))
    start, end = p + (q - p) * enters, p + (q - p) * leaves
    return project_exactly(placement, lens, start), project_exactly(placement, lens, end), enters <= leaves


@inlined
def progress_along(start: Vec3, along: Vec3, pixel: Vec2, first: Floats, last: Floats) -> Floats:
    """The multiple of `along`, from `first` to `last`, that takes `start` nearest to `pixel` on the screen.

    Both are (x w, y w, w), so the result is linear in space.
    """
    heading = along.xy * start.z - start.xy * along.z
    progress = dot(pixel * start.z - start.xy, heading) / dot(along.xy - pixel * along.z, heading)
    # Past its vanishing point, the line carries on behind the eye.
    is_behind = start.z + along.z * progress < 0
    return where(is_behind, where(along.z > 0, last, first), minimum(maximum(progress, first), last))


@inlined
def _w_at(placement: Placement, offset: Vec3) -> Floats:
    return evaluate(placement.screen_from_local[2], offset)


@inlined
def _in_pixels(placement: Placement, lens: Lens, radius: Floats, w: Floats) -> Floats:
    """A radius in the marks' own units follows the largest scale of their node."""
    if placement.placed.mesh.has_local_radii:
        radius = radius * (stretch_of(placement) * abs(lens.screen_from_view[1].y) * placement.scale) / w
    return clamp(radius, LEAST_RADIUS, GUARD_BAND)


@kernel
def cull_marks(drawing: Drawing, index: int, first: int, end: int, cursor: Cursor) -> None:
    """Sight a run of one instance's clusters, each widened by the size of its marks."""
    lens, placement, instance = drawing.lens, drawing.placements[index], drawing.instances[index]
    for group in range(first, end, WIDTH):
        centre, half_size = load_boxes(instance.mesh, group - instance.first_cluster)
        centre -= placement.placed.pivot
        low, high = splat(Vec3(INFINITY, INFINITY, INFINITY)), splat(Vec3(-INFINITY, -INFINITY, -INFINITY))
        is_cluster = safe = group + lane_index() < end
        least_w, sides = Floats(INFINITY), Ints(_BEHIND_OR_CUT)
        for corner in range(8):
            point = centre + half_size * box_corner(corner)
            safe &= is_safe(placement, lens, point, GUARD_BAND - 16)
            screen = project(placement, point)
            low, high = minimum(low, screen), maximum(high, screen)
            least_w, sides = (
                minimum(least_w, _w_at(placement, point)),
                sides & outcode(placement, lens, point),
            )
        radius = _in_pixels(placement, lens, Floats(instance.mesh.radius), least_w)
        _sight(drawing, low, high, radius, safe, index, group, -1, cursor)

        pending = bits(is_cluster & ~safe & (sides == 0))
        if pending:
            atomic_add(drawing.tally, CLUSTERS_CLIPPED, count_bits(pending))
        while pending:
            _cull_one_by_one(drawing, index, group + lowest_bit(pending), cursor)
            pending &= pending - 1


@inlined
def _cull_one_by_one(drawing: Drawing, index: int, cluster: int, cursor: Cursor) -> None:
    """Sight a cluster whose box cannot be projected."""
    lens, placement, instance = drawing.lens, drawing.placements[index], drawing.instances[index]
    low, high = splat(Vec3(INFINITY, INFINITY, INFINITY)), splat(Vec3(-INFINITY, -INFINITY, -INFINITY))
    radius, found, start = Floats(0), 0, (cluster - instance.first_cluster) * CLUSTER
    for first in range(start, start + CLUSTER, WIDTH):
        if instance.kind == POINTS:
            marks = project_points(placement, lens, first, False)
        else:
            marks = project_segments(placement, lens, first, False)
        low = where(marks.valid, minimum(minimum(marks.start, marks.end), low), low)
        high = where(marks.valid, maximum(maximum(marks.start, marks.end), high), high)
        radius, found = maximum(where(marks.valid, marks.radius, 0.0), radius), found | bits(marks.valid)
    if found:
        low = splat(Vec3(least(low.x), least(low.y), least(low.z)))
        high = splat(Vec3(greatest(high.x), greatest(high.y), greatest(high.z)))
        _sight(drawing, low, high, Floats(greatest(radius)), Mask(1), index, cluster, 0, cursor)


@inlined
def _sight(
    drawing: Drawing,
    low: Vec3,
    high: Vec3,
    radius: Floats,
    valid: Mask,
    index: int,
    first: int,
    spill: int,
    cursor: Cursor,
) -> None:
    margin, start = Vec3(radius, radius, 0), cursor.position
    extent = extent_of(drawing.lens, low - margin, high + margin)
    cursor.position = sight(drawing, extent, valid, index, first, spill, start)
    for position in range(start, cursor.position):
        cluster = drawing.in_view[position]
        drawing.sightings[cluster].radius = radius[cluster - first]
