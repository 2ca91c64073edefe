"""From a pixel of a tile to the point that it shows, whatever the lens."""

from veduta.raster.aiming import straighten
from veduta.raster.drawing import Drawing
from veduta.raster.hits import Tile
from veduta.raster.placing import Placement
from veduta.shading.surface import Hit, Triangle
from veduta.simd import (
    Floats,
    Ints,
    Vec2,
    Vec3,
    clamp,
    cross2,
    evaluate,
    inlined,
    transform_direction,
    transform_point,
    where,
)

# A fragment is shaded at its pixel's centre, even just off the triangle. This is how far, in barycentric
# terms: enough to keep textures sharp across edges, too little for a sliver to extrapolate wildly.
_OVERREACH = 0.5


@inlined
def locate(
    tile: Tile,
    drawing: Drawing,
    placement: Placement,
    triangle: Ints,
    corners: Triangle,
    column: Ints,
    row: Ints,
    double_sided: bool,
) -> Hit:
    """Where the rays through pixels' centres meet their triangles. `column` and `row` are within the tile."""
    a, ab, ac = _on_screen(placement, corners)
    pixel, a, ab, ac = straighten(tile, drawing.lens, column, row, a, ab, ac)
    return _meet(placement, triangle, a, ab, ac, pixel, double_sided)


@inlined
def locate_on_screen(
    placement: Placement, triangle: Ints, corners: Triangle, pixel: Vec2, double_sided: bool
) -> Hit:
    """`locate` for a linear lens, at screen coordinates."""
    a, ab, ac = _on_screen(placement, corners)
    return _meet(placement, triangle, a, ab, ac, pixel, double_sided)


@inlined
def _on_screen(placement: Placement, corners: Triangle) -> tuple[Vec3, Vec3, Vec3]:
    screen = placement.screen_from_local
    a = transform_point(screen, corners.a - placement.placed.pivot)
    return a, transform_direction(screen, corners.ab), transform_direction(screen, corners.ac)


@inlined
def _meet(
    placement: Placement, triangle: Ints, a: Vec3, ab: Vec3, ac: Vec3, pixel: Vec2, double_sided: bool
) -> Hit:
    """Two equations in homogeneous screen space."""
    # Seen along the ray, which is now the origin: start + u × to_b + v × to_c = 0.
    start, to_b, to_c = a.xy - pixel * a.z, ab.xy - pixel * ab.z, ac.xy - pixel * ac.z
    area, area_b, area_c = cross2(to_b, to_c), cross2(to_c, start), cross2(start, to_b)
    volume, reciprocal = area * a.z + area_b * ab.z + area_c * ac.z, 1 / area
    u = clamp(area_b * reciprocal, -_OVERREACH, 1 + _OVERREACH)
    v = clamp(area_c * reciprocal, -_OVERREACH, 1 + _OVERREACH - u)

    rate = volume * reciprocal * reciprocal  # w over the area
    side = where(volume * placement.front_sign < 0, -1.0, 1.0) if double_sided else Floats(1)
    return Hit(triangle, Vec2(u, v), Vec2(to_c.y, -to_b.y) * rate, Vec2(-to_c.x, to_b.x) * rate, side)


@inlined
def depth_at(tile: Tile, drawing: Drawing, column: Ints, row: Ints, nearness: Floats) -> Floats:
    """The camera's depth, from the nearness at pixels' centres. It means nothing where there is no hit."""
    point = Vec3(tile.first.x + Floats(column), tile.first.y + Floats(row), nearness)
    return evaluate(drawing.lens.depth[0], point) / evaluate(drawing.lens.depth[1], point)
