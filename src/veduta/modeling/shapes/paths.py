"""`Path`: a polyline with frames that roll as little as they can, and mitres at its corners."""

import math

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.modeling.bezier import BezierCurve
from veduta.modeling.shapes.faces import Values, progress
from veduta.modeling.shapes.outlines import NEARLY, Curve, checked_curve, looped, rolled
from veduta.modeling.shapes.skin import plane_axes
from veduta.modeling.vectors import dots, lengths, unit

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
        segment = np.minimum(np.searchsorted(self.corners, places, "right"), len(self.tangents)) - 1
        share = ((places - self.corners[segment]) / np.diff(self.corners)[segment])[:, None]
        start, end = self.points[segment], self.points[segment + 1]
        axes, tangents = self.axes[segment], self.tangents[segment]
        room = lengths(end - start)[:, None] / (_MITRE_FADE * lengths(sections).max())
        lean = np.zeros((len(places), 2))
        for mitres, away in ((self.mitres[segment], share), (self.mitres[segment + 1], 1 - share)):
            slopes = -np.einsum("rij,rj->ri", axes, mitres) / dots(tangents, mitres)[:, None]
            reach = np.clip(lengths(slopes)[:, None] / room, NEARLY, 1)
            lean += slopes * np.maximum(1 - away / reach, 0)
        centres = np.where(share < 1, start + share * (end - start), end)
        return np.asarray(sections @ (axes + lean[..., None] * tangents[:, None]) + centres[:, None])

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
        # Mirroring in a mitre turns a section just as the least rotation between the two tangents does.
        # Measured against any axes on each segment, those turns add up, so no loop is needed.
        axes, mitres = plane_axes(self.tangents), self.mitres[1:]
        carried = axes[:, 0] - 2 * dots(axes[:, 0], mitres)[:, None] * mitres
        following = rolled(axes, 1)
        rolls = np.arctan2(dots(carried, following[:, 1]), dots(carried, following[:, 0]))
        first = 0.0
        if up is not None:
            x, y = axes[0] @ checks.direction("up", up)
            if math.hypot(x, y) < NEARLY:
                raise ValueError(f"up must not lie along the start of the path, got {checks.describe(up)}")
            first = math.atan2(-x, y)
        angles = first + np.append(0, np.cumsum(rolls[:-1]))
        return turns(angles) @ axes, math.remainder(-rolls.sum(), math.tau)


def turns(angles: Values) -> Values:
    """(R, 2, 2) matrices that turn row vectors counter-clockwise."""
    cosines, sines = np.cos(angles), np.sin(angles)
    return np.stack([cosines, sines, -sines, cosines], axis=1).reshape(-1, 2, 2)


def _spatial(points: Values) -> Values:
    return np.column_stack([points, np.zeros((len(points), 3 - points.shape[1]))])
