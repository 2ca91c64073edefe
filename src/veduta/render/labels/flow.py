"""From points that have moved to their flow, and to whether the later view shows them.

That view's depth and ids settle most points. Where its four pixels around a point leave a doubt, as at
a silhouette or a crease, the point is listed, and `Following` sends a ray to it.
"""

from math import nan
from typing import Annotated, Any

from veduta.raster.hits import NOTHING
from veduta.render.labels.tables import Group
from veduta.scene.optics import PINHOLE, LensModel, pixel_of
from veduta.simd import (
    Array,
    ExactMatrix,
    Floats,
    Int32,
    Ints,
    Mask,
    Reference,
    Single,
    Struct,
    Uniform2,
    Uniform4,
    Vec2,
    Vec3,
    atomic_add,
    bits,
    count_bits,
    dot,
    floor,
    gather_rows,
    inlined,
    kernel,
    lane_index,
    lowest_bit,
    maximum,
    minimum,
    mix,
    splat,
    sqrt,
    transform_point,
    where,
    widen,
)

# A point this near to a pixel's centre, in pixels, is on it: flow is no more exact than that.
_ON_CENTRE = 1 / 256
# In widths of a pixel at the point's depth. Within the first, a curved surface follows the blend of its
# four depths. Beyond the second, what lies before a point is no wall of a groove that it lies in.
_SAME_SURFACE, _CLEARLY_BEFORE = 1 / 16, 4.0
#: The steepest slope that pixels can vouch for. A greater step between two may be a silhouette.
STEEPEST = 8.0


class Doubt(Struct):
    pixel: int  # in the picture of the flow
    x: Single  # where it lands
    y: Single
    depth: Single
    distance: Single  # along the camera's ray
    node_id: Int32
    face_id: Int32
    is_turned: bool  # whether its face now shows its other side


class LaterView(Struct):
    """The view that flow leads to."""

    width: int
    height: int
    is_linear: bool
    pixel_from_view: ExactMatrix
    lens: Reference[LensModel]  # unless it is linear
    viewer: Uniform4  # homogeneous: where the rays come from
    # The rest is for visibility, and empty if that is not wanted. Each picture has a spare row at its end.
    depth: Array[Single]
    node_id: Array[Int32]
    face_id: Array[Int32]
    pixel_size: Uniform2  # x × depth + y
    flow_width: int
    doubts: Array[Doubt]  # with room for every pixel
    doubt_count: Annotated[Array[int], 1]


@kernel
def follow(group: Group, left: int, row: int, view: LaterView) -> None:
    """Set a group's `flow` and `is_visible`. `left` and `row` are its first pixel."""
    is_hit = group.triangle != NOTHING
    if not bits(is_hit):
        return
    pixel, depth, has_pixel = _project(view, group.moved)
    flow = where(has_pixel, pixel - Vec2(Floats(left + lane_index()), row), nan)
    group.flow = where(is_hit, flow, 0.0)
    lanes = is_hit & has_pixel & (minimum(pixel.x, pixel.y) >= -0.5)
    lanes &= (pixel.x < view.width - 0.5) & (pixel.y < view.height - 0.5)
    if not (len(view.depth) and bits(lanes)):
        return
    is_turned = dot(group.facing, view.viewer.xyz - group.moved * view.viewer.w) < 0
    is_visible, is_hidden = _judge(view, group, where(lanes, pixel, 0.0), depth, is_turned)
    group.is_visible = where(lanes & is_visible, 1, 0)
    pending = bits(lanes & ~is_visible & ~is_hidden)
    if not pending:
        return
    place, distance = atomic_add(view.doubt_count, 0, count_bits(pending)), _distance(view, group.moved)
    while pending:
        lane, doubt = lowest_bit(pending), view.doubts[place]
        doubt.pixel, doubt.x, doubt.y = row * view.flow_width + left + lane, pixel.x[lane], pixel.y[lane]
        doubt.depth, doubt.distance = depth[lane], distance[lane]
        doubt.node_id, doubt.face_id = group.node_id[lane], group.face_id[lane]
        doubt.is_turned = (bits(is_turned) >> lane & 1) != 0
        pending, place = pending & (pending - 1), place + 1


@inlined
def _project(view: LaterView, point: Vec3) -> tuple[Vec2, Floats, Mask]:
    """Each point's pixel, its depth, and whether it has them."""
    if view.is_linear:
        scaled = transform_point(view.pixel_from_view, point)
        return scaled.xy * (1 / scaled.z), -point.z, scaled.z > 0
    x, y, has_pixel = pixel_of(view.lens, widen(point))
    depth = -point.z if view.lens.kind == PINHOLE else sqrt(dot(point, point))
    return Vec2(Floats(x), Floats(y)), depth, has_pixel


@inlined
def _distance(view: LaterView, point: Vec3) -> Floats:
    """From the eye or, where rays are parallel, from the camera's plane."""
    viewer = view.viewer
    ray: Vec3 = point - viewer.xyz / viewer.w if viewer.w else splat(viewer.xyz / viewer.z) * point.z
    return sqrt(dot(ray, ray))


@inlined
def _judge(view: LaterView, group: Group, pixel: Vec2, depth: Floats, is_turned: Mask) -> tuple[Mask, Mask]:
    """Which points are surely visible, and which surely hidden, by the pixels around them."""
    corner = floor(pixel + _ON_CENTRE)
    share = pixel - corner
    spans_x, spans_y = share.x > _ON_CENTRE, share.y > _ON_CENTRE
    column, row = Ints(corner.x), Ints(corner.y)
    is_surrounded = (minimum(column, row) >= 0) & (column + where(spans_x, 1, 0) < view.width)
    is_surrounded &= row + where(spans_y, 1, 0) < view.height
    upper = where(is_surrounded, row * view.width + column, 0)
    lower = upper + where(is_surrounded & spans_y, view.width, 0)

    nodes, faces = _around(view.node_id, upper, lower, spans_x), _around(view.face_id, upper, lower, spans_x)
    a, b, c, d = _around(view.depth, upper, lower, spans_x)
    is_one_node = _are_alike(nodes) & (nodes[0] != NOTHING)
    is_own_node = is_one_node & (nodes[0] == group.node_id)
    # A face is convex, so if all four show it, so does everything between them.
    is_one_face = is_one_node & _are_alike(faces) & (faces[0] != NOTHING)
    is_own_face = is_own_node & is_one_face & (faces[0] == group.face_id)

    size = view.pixel_size.x * abs(depth) + view.pixel_size.y
    gap = depth - mix(mix(a, b, share.x), mix(c, d, share.x), share.y)
    nearest, farthest = minimum(minimum(a, b), minimum(c, d)), maximum(maximum(a, b), maximum(c, d))
    rise = minimum(farthest - nearest, STEEPEST * size)  # on a slope, the same distance is more depth
    # Just round a contour, or on the back of a thin plate, a point is near the surface that hides it.
    is_on_surface = is_own_node & ~is_one_face & ~is_turned & (abs(gap) <= _SAME_SURFACE * (size + rise))
    is_covered = minimum(minimum(nodes[0], nodes[1]), minimum(nodes[2], nodes[3])) != NOTHING
    margin = farthest - nearest + where(is_one_face, _SAME_SURFACE, _CLEARLY_BEFORE) * size
    is_behind = is_covered & (depth - farthest > margin)
    return is_surrounded & (is_own_face | is_on_surface), is_surrounded & is_behind


@inlined
def _around(picture: Array[Any], upper: Ints, lower: Ints, spans_x: Mask) -> tuple[Any, Any, Any, Any]:
    """The pixels at two places, each followed by its neighbour on the right or else repeated."""
    (a, b), (c, d) = gather_rows(picture, upper, 2), gather_rows(picture, lower, 2)
    return a, where(spans_x, b, a), c, where(spans_x, d, c)


@inlined
def _are_alike(ids: tuple[Ints, Ints, Ints, Ints]) -> Mask:
    return (ids[0] == ids[1]) & (ids[0] == ids[2]) & (ids[0] == ids[3])
