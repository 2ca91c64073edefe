"""Closed outlines: checking them, filling them, and pairing the points of one with another's."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.modeling.bezier import BezierCurve
from veduta.modeling.shapes.faces import Indices, Values, check_quads, progress
from veduta.modeling.vectors import dots, extent, lengths

Curve = ArrayLike | BezierCurve

# Points nearer than this share of their curve's size are one, as sin(2π) and 0 are meant to be.
SAME = 1e-12
# The same for a curve's two ends, which may have been computed in float32.
NEARLY = 1e-6
_SAMPLES = 720  # round an outline, to find how it is turned


def checked_curve(name: str, curve: Curve, widths: tuple[int, ...] = (2,), *, closed: bool = True) -> Values:
    """The points of a curve, without repeats; nor a last that repeats the first, if it is `closed`."""
    given = curve.tessellated() if isinstance(curve, BezierCurve) else curve
    points = checks.floats(name, given, ("N", widths[0] if len(widths) == 1 else "2 or 3"))
    if not len(points) or points.shape[1] not in widths:
        coordinates = " or ".join(map(str, widths))
        raise ValueError(f"{name} must be points of {coordinates} coordinates, got shape {points.shape}")
    kept = without_repeats(points)
    return kept[:-1] if closed and len(kept) > 1 and ends_meet(kept) else kept


def without_repeats(points: Values) -> Values:
    is_new = np.empty(len(points), bool)
    is_new[0], is_new[1:] = True, lengths(points[1:] - points[:-1]) > SAME * extent(points)
    return points.compress(is_new, axis=0)


def ends_meet(points: Values) -> bool:
    return math.dist(points[0], points[-1]) <= NEARLY * extent(points)


def looped(outline: Values) -> Values:
    return np.concatenate([outline, outline[:1]])


def rolled(outline: NDArray[Any], start: int) -> NDArray[Any]:
    """The same outline from another of its points. On a short one, `np.roll` takes ten times as long."""
    return np.concatenate([outline[start:], outline[:start]])


def backwards(outline: NDArray[Any]) -> NDArray[Any]:
    """The outline wound the other way, from the same first point."""
    return rolled(outline[::-1], -1)


def signed_area(outline: Values) -> float:
    """Positive if a flat outline is counter-clockwise."""
    offsets = outline - outline[0]
    return float(_cross(offsets[:-1], offsets[1:]).sum() / 2)


def counter_clockwise(name: str, outline: Values) -> Values:
    area = signed_area(outline)
    if abs(area) <= SAME * extent(outline) ** 2:
        raise ValueError(f"{name} must enclose an area, but its points lie in a line or it crosses itself")
    return outline if area > 0 else backwards(outline)


def fill(name: str, outlines: list[Values], magnitude: float = 0.0) -> Indices:
    """Triangles between a counter-clockwise outline and its clockwise holes, indexing all their points.

    `magnitude` is that of the coordinates which the outlines were worked out from, and so of their rounding.
    """
    # Unlike earcut, this keeps points that lie in line with their neighbours, so caps meet their walls.
    import manifold3d

    size = extent(outlines[0])
    noise = max(SAME, 8 * float(np.spacing(max(magnitude, abs(outlines[0]).max()))) / size)
    outlines = [(each - outlines[0][0]) / size for each in outlines]
    bends = [_bends(each) for each in outlines]
    # An outline's direction goes round once, unless it crosses itself.
    if all(abs(round(each.sum() / math.tau)) == 1 for each in bends):
        # The short cut for convex outlines would make empty triangles of points in line.
        is_convex = bool(bends[0].min() > max(NEARLY, 1000 * noise))
        triangles = np.asarray(manifold3d.triangulate(outlines, noise, is_convex), np.intp).reshape(-1, 3)
        a, b, c = np.concatenate(outlines).take(triangles.T, axis=0)
        # Where outlines cross, or a hole lies outside, triangles fold over or are missing.
        is_complete = len(triangles) == sum(map(len, outlines)) + 2 * len(outlines) - 4
        areas = _cross(b - a, c - a)
        if is_complete and areas.min() >= -1000 * noise and areas.sum() > SAME:
            return triangles
    holes = ", and its holes must lie inside it, apart from each other" if len(outlines) > 1 else ""
    raise ValueError(f"{name} must not cross itself{holes}")


def best_starts(outlines: Values) -> list[int]:
    """The point at which to start each of (K, N, D) outlines, to twist least against the one before."""
    spectra = np.fft.rfft(outlines.transpose(0, 2, 1) - outlines[:, 0, :, None])
    spectra[..., 0] = 0  # which centres them
    agreements = np.fft.irfft((spectra[:-1].conj() * spectra[1:]).sum(axis=1), outlines.shape[1])
    low, high = agreements.min(axis=1, keepdims=True), agreements.max(axis=1, keepdims=True)
    starts = [0]
    for is_best in agreements >= high - NEARLY * (high - low):
        starts.append(int(rolled(is_best, -starts[-1]).argmax()))  # the first of equals
    return starts


def best_offset(reference: Values, outline: Values) -> float:
    """Like `best_starts` for two outlines of any numbers of points: a share of the way round the second."""
    even = np.arange(_SAMPLES) / _SAMPLES
    return best_starts(np.array([_sampled(reference, even), _sampled(outline, even)]))[1] / _SAMPLES


def matched(outlines: list[Values]) -> Values:
    """(K, N, 2): the same shapes with equally many points, paired without twist. No corner is lost."""
    if len(outlines) == 1:
        return outlines[0][None]
    if len(set(map(len, outlines))) == 1:
        return np.array(list(map(rolled, outlines, best_starts(np.array(outlines)))))
    check_quads("a sweep", len(outlines) * sum(map(len, outlines)))
    offsets = np.cumsum([0, *map(best_offset, outlines, outlines[1:])])
    if np.array_equal(outlines[0], outlines[-1]):
        # A closed path needs the same points again, so the drift is shared out among the steps.
        offsets -= np.linspace(0, math.remainder(offsets[-1], 1), len(offsets))
    pairs = list(zip(outlines, offsets, strict=True))
    corners = np.sort(np.concatenate([(progress(looped(each))[:-1] - offset) % 1 for each, offset in pairs]))
    corners = corners[np.diff(corners, append=corners[0] + 1) > 1000 * SAME]
    return np.array([_sampled(each, (corners + offset) % 1) for each, offset in pairs])


def divided(outlines: Values, counts: Indices) -> Values:
    """(K, N, 2) outlines with each of their N edges cut into a count of equal parts."""
    edges = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(edges)) - (np.cumsum(counts) - counts)[edges]) / counts[edges]
    return outlines[:, edges] + shares[:, None] * (np.roll(outlines, -1, axis=1) - outlines)[:, edges]


def _sampled(outline: Values, shares: Values) -> Values:
    loop = looped(outline)
    known = progress(loop)
    return np.stack([np.interp(shares, known, column) for column in loop.T], axis=1)


def _bends(outline: Values) -> Values:
    """The angle by which an outline turns left at each corner."""
    steps = rolled(outline, 1) - outline
    following = rolled(steps, 1)
    return np.asarray(np.arctan2(_cross(steps, following), dots(steps, following)))


def _cross(a: Values, b: Values) -> Values:
    return a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]
