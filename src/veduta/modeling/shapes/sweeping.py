"""Moving a section along a path: `sweep`, and `extrude` for a straight one."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.mesh import relative
from veduta.modeling.shapes.faces import Indices, Values, assemble, check_quads
from veduta.modeling.shapes.outlines import (
    NEARLY,
    Curve,
    backwards,
    checked_curve,
    counter_clockwise,
    divided,
    fill,
    rolled,
)
from veduta.modeling.shapes.paths import Path, turns
from veduta.modeling.shapes.sections import (
    Section,
    Track,
    Varying,
    checked_scales,
    scale_track,
    shape_track,
    twist_track,
)
from veduta.modeling.shapes.skin import cap, wall
from veduta.modeling.vectors import direction, extent, lengths
from veduta.simd import Array, Exact3, cross, dot, kernel

_TINY = float(np.finfo(float).tiny)
_CURVED_STEPS = 64  # for a change whose course is not a straight line
_TWIST_PER_STEP = math.radians(3)
_MOST_TWIST_PER_STEP = math.pi / 4  # whatever `steps` is; towards a half turn, walls cut through each other
_TWIST_PER_WIDTH = math.radians(10)  # over a stretch of path as long as a quad is wide


def extrude(
    outline: Section,
    height: float = 1.0,
    *,
    holes: Sequence[Curve] = (),
    scale: Varying = 1.0,
    twist: Varying = 0.0,
    caps: bool = True,
    steps: int | None = None,
) -> Mesh:
    """The closed, outward solid that an (x, y) outline, less its `holes`, fills from z = 0 to `height`.

    Its volume is the area times the height, and each hole adds one to its genus. The options are `sweep`'s.
    """
    if (height := checks.number("height", height)) == 0:
        raise ValueError("height must not be 0")
    path = [(0, 0, 0), (0, 0, abs(height))]
    solid = sweep(outline, path, holes=holes, scale=scale, twist=twist, caps=caps, steps=steps)
    if height > 0:
        return solid
    mirrored = solid.transformed(np.diag([1, 1, -1, 1]))
    assert mirrored.uv is not None
    uv = checks.floats("uv", mirrored.uv * (-1, 1) + (1, 0), dtype=np.float32)
    # A family shares what is derived from its first mesh's UVs, so new ones found another.
    return relative(mirrored, uv=uv)


def sweep(
    section: Section,
    path: Curve,
    *,
    closed: bool = False,
    holes: Sequence[Curve] = (),
    scale: Varying = 1.0,
    twist: Varying = 0.0,
    up: ArrayLike | None = None,
    caps: bool = True,
    steps: int | None = None,
) -> Mesh:
    """The closed, outward solid that an (N, 2) section, in either winding, fills along a path.

    The section rolls no more than the path makes it, and corners are mitred, so a constant section
    centred on the path gives its area times the path's length. A closed path joins up, with the roll
    that this needs spread evenly. A bend that is tighter than the section makes the solid overlap itself.

    `section`, `scale` and `twist` may each be a list spread evenly along the path, or a function of the
    share of its length, from 0 to 1.

    Args:
        section: an outline: points, or a `BezierCurve`.
        path: points of 2 or 3 coordinates, or a `BezierCurve`.
        closed: whether the path returns to its start.
        holes: outlines within the section, which scale and turn with it.
        scale: factors, or (x, y) pairs of them. An end at 0 is a point.
        twist: radians, counter-clockwise about the path. One number is the whole turn.
        up: where the section's y points at the start: +Y by default, or +Z on a path of 2 coordinates.
        caps: whether to close the ends.
        steps: the least number of steps along the path; by default enough for what changes.
    """
    closed, caps = checks.flag("closed", closed), checks.flag("caps", caps)
    route = Path(path, closed, up)
    shapes, scales, twists = shape_track("section", section), scale_track(scale), twist_track(twist)
    holes = checks.items("holes", holes)
    inner = [backwards(counter_clockwise("each hole", checked_curve("each hole", hole))) for hole in holes]
    size = shapes.keys.shape[1] + sum(map(len, inner))
    twist_rate = _fastest(twists)
    places = _places(route, shapes, scales, twists, twist_rate, steps, size)
    factors = checked_scales(scales.at(places), places, allows_tips=not (closed or inner))
    outlines = [shapes.at(places), *(Track(hole[None]).at(places) for hole in inner)]
    if steps is None and twist_rate:
        outlines = [_narrowed(each, twist_rate * factors.max() / route.length) for each in outlines]
    # Filling checks the outlines too, so it is done even where there is no cap.
    first = fill("section", [each[0] for each in outlines])
    last = fill("section", [each[-1] for each in outlines]) if shapes.varies else first
    for outline in (shapes.keys if shapes.function is None else shapes.at(places))[1:-1]:
        fill("section", [outline, *inner])

    sizes = [each.shape[1] for each in outlines]
    flat = np.concatenate(outlines, axis=1) @ (factors[..., None] * turns(twists.at(places)))
    columns = [np.arange(start, end) for start, end in pairwise(accumulate(sizes, initial=0))]
    positions = route.carry(flat @ turns(route.closing_roll * places) if closed else flat, places)
    counts = np.where(factors.any(axis=1), sum(sizes), 1)
    # A tip's ring is one point, which is the last of the first ring or the first of the last.
    skipped = sum(sizes) - counts[0]
    points = positions.reshape(-1, 3)[skipped : skipped + counts.sum()]
    rings = np.arange(-skipped, flat.size // 2 - skipped).reshape(flat.shape[:2]).clip(0, len(points) - 1)
    if closed:
        points = points[: -counts[-1]]
        rings[-1] = np.concatenate([_rejoined(flat[0], flat[-1, each], columns) for each in columns])

    # A section beyond the centre of a bend travels backwards, so it must be wound the other way.
    way = _way(points, rings.take(columns[0], axis=1), sizes[0])
    groups = [wall(points, rings[:, each[::way]], 1 - places) for each in columns]
    for end, triangles in ((0, first), (-1, last)):
        if caps and not closed and counts[end] > 1:
            rim = rings[end, columns[0][::way]]
            groups.append(cap(points, rim, rings[end, triangles[:, ::way]], is_start=end == 0))
    return assemble(points, *groups)


@kernel
def _way(points: Array[Exact3], rings: Array[int], size: int) -> int:
    """1 if rings of `size` points mostly move the way that they run counter-clockwise about; or else −1."""
    volume, last_area, last_centre = 0.0, points[0], points[0]
    for first in range(0, len(rings), size):
        apex, area, moment = points[rings[first]], Exact3(0.0, 0.0, 0.0), Exact3(0.0, 0.0, 0.0)
        for i in range(first + 1, first + size - 1):
            area += cross(points[rings[i]] - apex, points[rings[i + 1]] - apex)
        normal = direction(area)
        for i in range(first + 1, first + size - 1):
            a, b = points[rings[i]] - apex, points[rings[i + 1]] - apex
            moment += (a + b) * dot(cross(a, b), normal)
        # By Pappus, the volume goes with the travel of the centroid.
        centre = apex + moment / max(3 * dot(area, normal), _TINY)
        if first:
            volume += dot(last_area + area, centre - last_centre)
        last_area, last_centre = area, centre
    return -1 if volume < 0 else 1


def _fastest(twists: Track) -> float:
    """The greatest rate of twist, in radians for the whole path."""
    angles = twists.at(np.linspace(0, 1, _CURVED_STEPS + 1)) if twists.function else twists.keys
    return float(abs(np.diff(angles)).max(initial=0)) * (len(angles) - 1)


def _narrowed(outlines: Values, twist_per_length: float) -> Values:
    """Outlines with their long edges divided, since a wide twisted wall would be pleated like a fan."""
    widths = lengths(np.roll(outlines, -1, axis=1) - outlines).max(axis=0)
    counts = np.ceil(widths * twist_per_length / _TWIST_PER_WIDTH - NEARLY).clip(1, _CURVED_STEPS)
    check_quads("a sweep", len(outlines) * counts.sum())
    return divided(outlines, counts.astype(np.intp))


def _places(
    route: Path, shapes: Track, scales: Track, twists: Track, twist_rate: float, steps: int | None, size: int
) -> Values:
    """Where along the path to put sections of `size` points: at its corners, at keys, and enough between."""
    tracks = shapes, scales, twists
    if steps is None:
        is_curved = len(shapes.keys) > 1 or any(track.function for track in tracks)
        rate = twist_rate + abs(route.closing_roll)
        steps = max(math.ceil(rate / _TWIST_PER_STEP), _CURVED_STEPS if is_curved else 1)
        if steps > 1:  # Steps cut their quads alternately, and so come best in pairs.
            steps += steps % 2
    steps = max(checks.integer("steps", steps, 1), math.ceil(twist_rate / _MOST_TWIST_PER_STEP - NEARLY))
    check_quads("a sweep", (steps + len(route.tangents) + sum(len(track.keys) for track in tracks)) * size)
    places = route.divided(steps)
    for keys in (track.places for track in tracks if len(track.keys) > 2):
        nearest = places[np.rint(np.interp(keys, places, np.arange(len(places)))).astype(np.intp)]
        places = np.union1d(places, keys[abs(keys - nearest) > NEARLY])
    return places


def _rejoined(start: Values, outline: Values, columns: list[Indices]) -> Indices:
    """The points of the first section on which an outline of the last one lands."""
    tolerance = NEARLY * extent(start)
    for candidate in (each for each in columns if len(each) == len(outline)):
        first = np.argmin(abs(start[candidate] - outline[0]).max(axis=1))
        if abs(start[order := rolled(candidate, int(first))] - outline).max() <= tolerance:
            return order
    raise ValueError(
        "on a closed path the section must end as it starts: with the same shape and scale, "
        "and a twist that turns it onto itself"
    )
