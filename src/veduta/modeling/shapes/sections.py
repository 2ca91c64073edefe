"""What changes along a sweep: the section's shape, its scale and its twist."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.modeling.bezier import BezierCurve
from veduta.modeling.shapes.faces import Values
from veduta.modeling.shapes.outlines import SAME, Curve, checked_curve, counter_clockwise, matched

Section = Curve | Sequence[Curve] | Callable[[float], Curve]
Varying = ArrayLike | Callable[[float], ArrayLike]


class Track(NamedTuple):
    """A value along a path: `keys` spread evenly over it, or else a `function` of the place."""

    keys: Values
    function: Callable[[float], Values] | None = None

    @property
    def varies(self) -> bool:
        return self.function is not None or len(self.keys) > 1

    @property
    def places(self) -> Values:
        return np.linspace(0, 1, len(self.keys))

    def at(self, places: Values) -> Values:
        if self.function is not None:
            return np.array([self.function(place) for place in places.tolist()])
        if len(self.keys) == 1:
            return np.broadcast_to(self.keys, (len(places), *self.keys.shape[1:]))
        position = places * (len(self.keys) - 1)
        before = np.minimum(position.astype(np.intp), len(self.keys) - 2)
        share = (position - before).reshape(-1, *[1] * (self.keys.ndim - 1))
        return np.asarray((1 - share) * self.keys[before] + share * self.keys[before + 1])


def shape_track(name: str, section: Section) -> Track:
    """Counter-clockwise (N, 2) outlines."""

    def outline(curve: Any) -> Values:
        return counter_clockwise(name, checked_curve(name, curve))

    if not callable(section):
        several: Any = section if _is_several(section) else [section]
        return Track(matched([outline(each) for each in several]))
    first = outline(section(0.0))

    def shape(place: float) -> Values:
        if len(points := outline(section(place))) != len(first):
            raise ValueError(
                f"{name} must return equally many different points everywhere, "
                f"but gave {len(first)} at 0 and {len(points)} at {place:g}"
            )
        return points

    return Track(first[None], shape)


def scale_track(scale: Varying) -> Track:
    """(x, y) factors."""

    def pairs(given: Any) -> Values:
        values = checks.floats("scale", given)
        if values.shape[1:] not in ((), (2,)) or not values.size:
            raise ValueError(f"scale must give numbers or (x, y) pairs, got {checks.describe(given)}")
        return np.broadcast_to(
            values.reshape(-1, 1) if values.ndim < 2 else values, (len(np.atleast_1d(values)), 2)
        )

    if callable(scale):
        return Track(pairs([scale(0.0)]), lambda place: pairs([scale(place)])[0])
    return Track(pairs(scale))


def twist_track(twist: Varying) -> Track:
    """Angles. A single one is reached at the end."""
    if callable(twist):
        return Track(np.zeros(1), lambda place: checks.floats("twist", twist(place), ()))
    angles = checks.floats("twist", twist)
    if angles.ndim > 1 or not angles.size:
        raise ValueError(f"twist must be an angle or a list of angles, got {checks.describe(twist)}")
    return Track(angles if angles.ndim else np.array([0, angles]))


def checked_scales(scales: Values, places: Values, *, allows_tips: bool) -> Values:
    """Scales that are positive, but for exact zeros at an end that comes to a point."""
    if (largest := scales.max()) > 0:
        checks.number("the largest scale", largest, 1 / checks.MAX_MAGNITUDE)
    scales = np.where(abs(scales) <= SAME * largest, 0, scales)
    is_wrong = scales.min(axis=1) <= 0
    if allows_tips and scales.any():
        is_wrong[[0, -1]] &= scales[[0, -1]].any(axis=1)
    if is_wrong.any():
        first = np.argmax(is_wrong)
        raise ValueError(
            f"scale must be greater than 0, but is {tuple(scales[first].tolist())} at {places[first]:g} of "
            f"the way; only an open end without holes may shrink to a point"
        )
    return scales


def _is_several(section: Any) -> bool:
    if not isinstance(section, list | tuple):
        return not isinstance(section, BezierCurve) and checks.as_array("section", section).ndim == 3
    return bool(section) and (
        isinstance(section[0], BezierCurve) or checks.as_array("section", section[0]).ndim == 2
    )
