"""A surface through a row of outlines."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.normals import corner_normals
from veduta.geometry.topology import has_three_vertices
from veduta.modeling.shapes.faces import Faces, Indices, Values, assemble, check_quads, progress
from veduta.modeling.shapes.outlines import (
    SAME,
    Curve,
    backwards,
    best_offset,
    best_starts,
    checked_curve,
    fill,
    looped,
    rolled,
)
from veduta.modeling.shapes.skin import cap, flattened, wall
from veduta.modeling.vectors import area_vector, dots, extent, lengths, unit


def loft(
    sections: Sequence[Curve], heights: ArrayLike | None = None, *, closed: bool = False, caps: bool = True
) -> Mesh:
    """The closed, outward solid through a row of outlines, whose points are exactly its vertices.

    Outlines may differ in winding, in where they start and in their numbers of points: neighbours are
    joined by straight lines, with the least twist. The first and the last may be a single point.

    Args:
        sections: (N, 3) outlines, or (N, 2) ones with `heights`; points or `BezierCurve`s.
        heights: the z of each flat outline.
        closed: whether the last outline joins the first.
        caps: whether to close the ends.
    """
    closed, caps = checks.flag("closed", closed), checks.flag("caps", caps)
    outlines = _wound_forwards(_checked_sections(sections, heights, closed), closed)
    sizes = [len(each) for each in outlines]
    check_quads("a loft", sum(sizes))
    points = np.concatenate(outlines)
    rings = np.split(np.arange(len(points)), np.cumsum(sizes[:-1]))
    lids = [_lid(points, rings[end], end == 0) for end in (0, -1) if caps and not closed and sizes[end] > 1]
    rings += rings[:closed]
    centres = _centres(outlines)
    v = 1 - progress(np.concatenate([centres, centres[:closed]]))
    if len(set(sizes) - {1}) == 1:
        return assemble(points, wall(points, _aligned(points, rings), v), *lids)
    bands = []
    for index in range(len(rings) - 1):
        band, rings[index + 1] = _stitched(points, rings[index], rings[index + 1], v[index : index + 2])
        bands.append(band)
    stitched = assemble(points, *bands, *lids)
    mesh = Mesh(points, stitched.faces)
    return Mesh(points, mesh.faces, uv=stitched.uv, normals=corner_normals(mesh))


def _checked_sections(sections: Sequence[Curve], heights: ArrayLike | None, closed: bool) -> list[Values]:
    sections = checks.items("sections", sections)
    outlines = [checked_curve(f"sections[{index}]", each, (2, 3)) for index, each in enumerate(sections)]
    if any(each.shape[1] != (3 if heights is None else 2) for each in outlines):
        raise ValueError("sections must all have 3 coordinates, or all have 2 and come with heights")
    if heights is not None:
        levels = checks.floats("heights", heights, (len(outlines),))
        outlines = [
            np.column_stack([each, np.full(len(each), z)]) for each, z in zip(outlines, levels, strict=True)
        ]
    if closed and len(outlines) > 1 and _coincide(outlines[0], outlines[-1]):
        outlines.pop()
    if len(outlines) < 2 + closed or max(map(len, outlines)) == 1:
        raise ValueError(f"a loft needs at least {2 + closed} sections, and not only points")
    return outlines


def _coincide(first: Values, second: Values) -> bool:
    return first.shape == second.shape and abs(first - second).max() <= 1000 * SAME * extent(first)


def _centres(outlines: list[Values]) -> Values:
    sizes = np.array([len(each) for each in outlines])
    return np.asarray(np.add.reduceat(np.concatenate(outlines), sizes.cumsum() - sizes) / sizes[:, None])


def _wound_forwards(outlines: list[Values], closed: bool) -> list[Values]:
    """The outlines, all counter-clockwise about the way that the loft advances."""
    areas = np.array([area_vector(each) for each in outlines])
    for index, (outline, area) in enumerate(zip(outlines, lengths(areas), strict=True)):
        is_tip = len(outline) == 1 and not closed and index in (0, len(outlines) - 1)
        if not is_tip and area <= SAME * extent(outline) ** 2:
            raise ValueError(f"sections[{index}] must enclose an area; only an open end may be a point")
    centres = _centres(outlines)
    steps = np.diff(looped(centres), axis=0)
    # Neighbours agree if they are alike once mirrored across the step between them, as round a bend;
    # unless they are more plainly alike as they stand, as in a stack or the lip of a cup.
    normals, across = unit(areas), unit(steps[:-1])
    plain = dots(normals[:-1], normals[1:])
    bent = 2 * dots(normals[:-1], across) * dots(normals[1:], across) - plain
    signs = np.cumprod(np.append(1, np.where(np.where(abs(plain) > 0.9, plain, bent) < 0, -1, 1)))
    areas *= signs[:, None]
    count = len(outlines) - (not closed)
    volume = np.einsum("ij,ij", (areas + rolled(areas, 1))[:count], steps[:count])
    if abs(volume) <= SAME * lengths(areas).max() * extent(np.concatenate(outlines)):
        raise ValueError("sections must enclose a volume, but they lie in one plane")
    return [
        each if sign * volume > 0 else backwards(each) for each, sign in zip(outlines, signs, strict=True)
    ]


def _lid(points: Values, ring: Indices, is_start: bool) -> Faces:
    outline = points[ring]
    triangles = fill("an end of a loft", [flattened(outline)], abs(outline).max())
    return cap(points, ring, ring[triangles], is_start=is_start)


def _aligned(points: Values, rings: list[Indices]) -> Indices:
    """Rings of one size, or tips, as rows that each start opposite the start of the one before."""
    size = max(map(len, rings))
    whole = [ring for ring in rings if len(ring) == size]
    turned = map(rolled, whole, best_starts(points.take(whole, axis=0)))
    return np.array([next(turned) if len(ring) == size else ring.repeat(size) for ring in rings])


def _stitched(points: Values, low: Indices, high: Indices, v: Values) -> tuple[Faces, Indices]:
    """Triangles between two rings of any sizes; and `high`, starting opposite the start of `low`."""
    lag = 0.0
    if min(len(low), len(high)) > 1:
        lags = (progress(looped(points[high]))[:-1] - best_offset(points[low], points[high]) + 0.5) % 1 - 0.5
        first = np.argmin(abs(lags))
        high, lag = rolled(high, int(first)), lags[first]
    loops = [np.append(ring, ring[0]) for ring in (low, high)]
    below, above = (progress(points[loop]) for loop in loops)
    # Each edge makes a triangle with the point opposite, in the order of the edges' middles.
    middles = np.concatenate([below[:-1] + below[1:], above[:-1] + above[1:] + 2 * lag])
    is_high = np.argsort(middles, kind="stable") >= len(low)
    lower: Indices = np.cumsum(~is_high) - ~is_high
    upper = np.cumsum(is_high) - is_high + len(below)
    corners = np.stack([lower, np.where(is_high, upper, lower) + 1, upper], axis=1)
    vertices = np.concatenate(loops, dtype=np.int32)
    corners = corners[has_three_vertices(vertices[corners])]  # a tip's one edge makes none
    uv = np.stack([np.concatenate([below, above]), np.repeat(v, [len(below), len(above)])], axis=1)
    return Faces.of_triangles(vertices[corners], np.zeros(3), uv[corners]), high
