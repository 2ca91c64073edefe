"""`Path`: a polyline with frames that roll as little as they can, and mitres at its corners."""

import math

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.modeling.bezier import BezierCurve
from veduta.modeling.shapes.faces import Values, progress
from veduta.modeling.shapes.outlines import NEARLY, Curve, checked_curve, looped
from veduta.modeling.shapes.skin import plane_axes
from veduta.modeling.vectors import direction, dots, lengths, unit
from veduta.simd import Array, Exact2, Exact3, cross, dot, inlined, kernel, sqrt

_SHARPEST_TURN = math.radians(179)  # whose mitre is 115 sections long
_MITRE_FADE = 3  # in lengths of the mitre; above 2, sections between two corners cannot overtake each other


class Path:
    """A checked path of S segments. Places on it are shares of its length, from 0 to 1.

    Attributes:
        points, corners: (S + 1, 3) positions, and their places. A closed path ends with its first.
        length: of all the segments.
        tangents: (S, 3) unit directions.
        mitres: (S + 1, 3) unit normals of the planes in which segments end.
        axes: (S, 2, 3) a section's x and y on each segment.
        closing_roll: the angle that brings the axes back to their start, once round a closed path.
    """

    def __init__(self, path: Curve, closed: bool, up: ArrayLike | None) -> None:
        points = checked_curve("path", path, (2, 3), closed=closed)
        if len(points) < 2 + closed:
            raise ValueError(f"path must have at least {2 + closed} different points, got {len(points)}")
        if points.shape[1] == 2:
            points, up = _spatial(points), (0, 0, 1) if up is None else up
        self.points = looped(points) if closed else points
        self.corners = progress(self.points)
        steps = self.points[1:] - self.points[:-1]
        self.length, self.tangents = float(lengths(steps).sum()), unit(steps)
        self.mitres = self._mitres(closed)
        if isinstance(path, BezierCurve) and not closed:
            self._square_ends(_spatial(path.tangents([0, 1])))
        self.axes, closing_roll = self._carried_axes(up)
        self.closing_roll = closing_roll if closed else 0.0

    def divided(self, steps: int) -> Values:
        """The corners, and enough even places between them that none is over 1 / steps from the next."""
        counts = np.maximum(np.ceil(np.diff(self.corners) * steps - NEARLY), 1).astype(np.intp)
        return np.interp(np.arange(counts.sum() + 1), np.append(0, np.cumsum(counts)), self.corners)

    def carry(self, sections: Values, places: Values) -> Values:
        """(R, N, 3) positions of (R, N, 2) sections. Those at corners, or near them, lean into the mitre."""
        flat = np.ascontiguousarray(sections)
        positions = np.empty((*flat.shape[:2], 3))
        _carry(self.points, self.corners, self.tangents, self.mitres, self.axes, flat, places, positions)
        return positions

    def _mitres(self, closed: bool) -> Values:
        ends = self.tangents[[-1, 0] if closed else [0, -1]]
        before, after = np.concatenate([ends[:1], self.tangents]), np.concatenate([self.tangents, ends[1:]])
        if (reverses := dots(before, after) < math.cos(_SHARPEST_TURN)).any():
            where = tuple(self.points[np.argmax(reverses)].tolist())
            raise ValueError(f"path doubles back on itself at {where}, where no mitre can join its parts")
        return unit(before + after)

    def _square_ends(self, tangents: Values) -> None:
        """Cut the ends square to a curve itself and not to its chords, unless it hooks within them."""
        is_close = dots(tangents, self.mitres[[0, -1]]) > math.cos(math.pi / 8)
        self.mitres[[0, -1]] = np.where(is_close[:, None], tangents, self.mitres[[0, -1]])

    def _carried_axes(self, up: ArrayLike | None) -> tuple[Values, float]:
        axes = np.empty((len(self.tangents) + 1, 2, 3))
        axes[0] = plane_axes(self.tangents[0])
        if up is not None:
            x, y = axes[0] @ checks.direction("up", up)
            if math.hypot(x, y) < NEARLY:
                raise ValueError(f"up must not lie along the start of the path, got {checks.describe(up)}")
            axes[0] = np.array([(y, -x), (x, y)]) / math.hypot(x, y) @ axes[0]
        _mirror_axes(self.tangents, self.mitres, axes)
        x, y = axes[0] @ axes[-1, 0]
        return axes[:-1], -math.atan2(y, x)


@kernel
def _mirror_axes(tangents: Array[Exact3], mitres: Array[Exact3], axes: Array[Exact3]) -> None:
    """Mirroring in a mitre turns a section just as the least rotation between the two tangents does."""
    for corner in range(1, len(mitres)):
        x, mitre, tangent = axes[2 * corner - 2], mitres[corner], tangents[corner % len(tangents)]
        y = direction(cross(tangent, x - mitre * (2 * dot(x, mitre))))
        axes[2 * corner], axes[2 * corner + 1] = cross(y, tangent), y


@inlined
def _lean(x: Exact3, y: Exact3, tangent: Exact3, mitre: Exact3, away: float, room: float) -> Exact2:
    """The slopes of a section that is a share of its segment `away` from a mitre."""
    slopes = Exact2(dot(x, mitre), dot(y, mitre)) / -dot(tangent, mitre)
    reach = min(max(sqrt(dot(slopes, slopes)) / room, NEARLY), 1.0)
    return slopes * max(1 - away / reach, 0.0)


@kernel
def _carry(
    points: Array[Exact3],
    corners: Array[float],
    tangents: Array[Exact3],
    mitres: Array[Exact3],
    axes: Array[Exact3],
    sections: Array[Exact2],
    places: Array[float],
    positions: Array[Exact3],
) -> None:
    """`places` are in rising order."""
    size, segment, furthest = len(sections) // len(places), 0, 0.0
    for i in range(len(sections)):
        furthest = max(furthest, dot(sections[i], sections[i]))
    for ring in range(len(places)):
        while segment + 1 < len(tangents) and corners[segment + 1] <= places[ring]:
            segment += 1
        share = (places[ring] - corners[segment]) / (corners[segment + 1] - corners[segment])
        start, end, tangent = points[segment], points[segment + 1], tangents[segment]
        x, y = axes[2 * segment], axes[2 * segment + 1]
        room = sqrt(dot(end - start, end - start)) / (_MITRE_FADE * sqrt(furthest))
        lean = _lean(x, y, tangent, mitres[segment], share, room)
        lean += _lean(x, y, tangent, mitres[segment + 1], 1 - share, room)
        x, y = x + tangent * lean.x, y + tangent * lean.y
        centre = start + (end - start) * share if share < 1 else end
        for i in range(ring * size, (ring + 1) * size):
            positions[i] = x * sections[i].x + y * sections[i].y + centre


def turns(angles: Values) -> Values:
    """(R, 2, 2) matrices that turn row vectors counter-clockwise."""
    cosines, sines = np.cos(angles), np.sin(angles)
    return np.array([cosines, sines, -sines, cosines]).T.copy().reshape(-1, 2, 2)


def _spatial(points: Values) -> Values:
    return np.column_stack([points, np.zeros((len(points), 3 - points.shape[1]))])
