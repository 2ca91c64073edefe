"""Shadow maps: drawing depth from a lamp, and comparing points with it."""

import math

import numpy as np

from veduta.render.shadows.boxes import detail_boxes
from veduta.render.shadows.lamps import Lamps
from veduta.render.shadows.objects import ShadowMap
from veduta.render.shadows.probes import Probe, Probes
from veduta.render.shadows.windows import Window, windows_for
from veduta.render.views import draw_view
from veduta.scene import Camera
from veduta.scene.snapshot import Snapshot
from veduta.shading.surface import Batch
from veduta.simd import (
    Array,
    Exact3,
    Floats,
    Ints,
    Mask,
    Matrix,
    Reference,
    Single,
    Stage,
    Struct,
    Uniform2,
    Vec2,
    Vec3,
    bits,
    dot,
    empty,
    gather_rows,
    inlined,
    kernel,
    maximum,
    minimum,
    rint,
    saturate,
    splat,
    transform_direction,
    where,
)

# Texels around a window, so that any point that the filter could darken has all its taps in the map.
_BORDER = 3
SMALLEST_SIDE = 16
# A caster must be this many texels before a point, for a crease not to shadow itself; and this many above
# its plane, for the rounding of vertices and for faces smaller than the filter.
_AHEAD, _ABOVE = 1.0, 0.5
_LEAST_COSINE = 1 / 256
_DEPTH_ROUNDING = 2.0**-20


class _Map(Struct):
    depth: Array[Single]  # row by row, and a few more for `gather_rows`
    width: int
    height: int
    origin: Exact3
    axes: Matrix  # right, down and forward
    is_parallel: bool
    texel: Single  # its size: a length, or a slope
    principal: Uniform2  # the texel that lies straight ahead


class _Maps(Struct):
    maps: Array[Reference[_Map]]


def draw_maps(casters: Snapshot, lamps: Lamps, side: int, texels: int) -> list[list[tuple[ShadowMap, _Map]]]:
    """Each lamp's maps. None is longer than `side`, and together they have about `texels` at most."""
    boxes = casters.derived(detail_boxes)
    windows = [windows_for(boxes, point, lamps) for point in lamps.points]
    side = max(min(side, math.isqrt(texels // max(sum(map(len, windows)), 1))), SMALLEST_SIDE)
    return [[_draw(casters, window, side) for window in own] for own in windows]


def map_tests(casters: Snapshot, lamps: Lamps, side: int, texels: int) -> list[Stage]:
    """A test for each lamp."""
    drawn = draw_maps(casters, lamps, side, texels)
    return [Stage(_compare, _Maps(maps=[packed for _, packed in own])) for own in drawn]


def _draw(casters: Snapshot, window: Window, side: int) -> tuple[ShadowMap, _Map]:
    origin, axes, is_parallel, low, high = window
    extent, middle = high - low, (low + high) / 2
    texel = float(extent.max()) / (side - 2 * _BORDER)
    width, height = (min(math.ceil(each / texel) + 2 * _BORDER, side) for each in extent.tolist())
    x, y = (width - 1) / 2, (height - 1) / 2
    if is_parallel:
        origin, pose = origin + middle @ axes[:2], np.eye(4)
        pose[:3, :3], pose[:3, 3] = axes.T * (1, -1, -1), origin
        camera = Camera.orthographic(pose, height * texel, (width, height))
    else:
        x, y = x - middle[0] / texel, y - middle[1] / texel
        intrinsics = (1 / texel, 0, x), (0, 1 / texel, y), (0, 0, 1)
        camera = Camera.from_opencv(intrinsics, axes, -axes @ origin, (width, height))

    memory = empty(side * side + 4, np.float32)  # always one size, so that a moving light recycles it
    depth = memory[: width * height].reshape(height, width)
    draw_view(casters, camera, {"depth": depth})
    packed = _Map(
        depth=memory,
        width=width,
        height=height,
        origin=origin.tolist(),
        axes=[(*row, 0) for row in axes.tolist()],
        is_parallel=is_parallel,
        texel=texel,
        principal=(x, y),
    )
    return ShadowMap(depth, camera), packed


@kernel
def _compare(batch: Batch, probes: Probes, lamp: _Maps) -> None:
    """Each point takes the first map that holds it. In none, nothing is between it and the lamp."""
    for group in range(batch.groups):
        probe = probes.groups[group]
        pending = probe.lit > 0
        for i in range(len(lamp.maps)):
            if bits(pending):
                pending &= ~_look_up(lamp.maps[i], probe, pending, batch.eye)


@inlined
def _look_up(chart: _Map, probe: Probe, pending: Mask, eye: Exact3) -> Mask:
    """Darken the pending lanes that fall within the map, and return them."""
    point = transform_direction(chart.axes, probe.position) + splat(
        transform_direction(chart.axes, eye - chart.origin)
    )
    size = Floats(chart.texel) if chart.is_parallel else point.z * chart.texel  # of a texel, at the point
    at = point.xy * (1 / size) + chart.principal
    nearest = rint(at)
    is_held = pending & (point.z > 0) & (minimum(nearest.x, nearest.y) >= 1)
    is_held &= (nearest.x <= chart.width - 2) & (nearest.y <= chart.height - 2)
    if bits(is_held):
        # Each tap is compared with the point's own plane there, so a slope does not shadow itself.
        normal = transform_direction(chart.axes, probe.normal)
        facing = -normal.z if chart.is_parallel else -dot(normal, point) / point.z
        secant = 1 / maximum(facing, _LEAST_COSINE)
        limit = point.z * (1 - _DEPTH_ROUNDING) - size * _AHEAD - (size * _ABOVE + probe.margin) * secant
        first = where(is_held, (Ints(nearest.y) - 1) * chart.width + Ints(nearest.x) - 1, 0)
        hidden = _filter(chart, first, at - nearest, limit, normal.xy * (size * secant))
        probe.lit = where(is_held, probe.lit * saturate(1 - hidden * (1 + 1e-6)), probe.lit)
    return is_held


@inlined
def _filter(chart: _Map, first: Ints, offset: Vec2, limit: Floats, slope: Vec2) -> Floats:
    """The share of 3×3 texels from `first` that are nearer than `limit`, under a quadratic B-spline.

    `offset` is the point's place from the middle texel, and `slope` its plane's depth for each texel.
    """
    across, down, hidden = _spline(offset.x), _spline(offset.y), Floats(0)
    for row in range(3):
        left, middle, right = gather_rows(chart.depth, first + row * chart.width, 3)
        plane = slope.y * (row - 1 - offset.y) - slope.x * offset.x
        hidden += down[row] * (
            where(_hides(left, limit, plane - slope.x), across.x, 0.0)
            + where(_hides(middle, limit, plane), across.y, 0.0)
            + where(_hides(right, limit, plane + slope.x), across.z, 0.0)
        )
    return hidden


@inlined
def _hides(depth: Floats, limit: Floats, plane: Floats) -> Mask:
    return (depth > 0) & (depth < limit + minimum(plane, 0.0))


@inlined
def _spline(x: Floats) -> Vec3:
    return Vec3(0.5 * (0.5 - x) * (0.5 - x), 0.75 - x * x, 0.5 * (0.5 + x) * (0.5 + x))
