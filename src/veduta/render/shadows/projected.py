"""A shadow volume as one camera sees it, with a tree of boxes that finds the faces behind a point.

Walls are long and slanting, so rectangles on the screen would hardly tell them apart. But they all point at
the lamp, and so a box also bounds the bearing from there.
"""

from typing import Annotated

import numpy as np

from veduta.geometry.local import groups_of, lanes_from
from veduta.render.shadows.extrusion import Shell
from veduta.render.shadows.lamps import Values, axes_along, unit
from veduta.scene import Camera
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Exact3,
    Exact4,
    Int32,
    Ints,
    Single,
    Struct,
    Task,
    Vec4,
    dot,
    empty,
    evaluate,
    greatest,
    inlined,
    kernel,
    lane_index,
    least,
    load,
    maximum,
    minimum,
    run_tasks,
    share,
    splat,
    store,
    tasks_for,
    where,
    widen,
)
from veduta.simd.lanes import Vector4

# A point as the camera sees it: (x w, y w, w, depth), where x and y are its place on the screen.
_Seen = Vector4[Doubles]
# The same along the axes of `_Boxes`.
Place = Vector4[Doubles]


class _Boxes(Struct):
    """WIDTH of them. Their axes are x and y on the screen, the bearing from the lamp, and depth."""

    low: Annotated[Array[Single], 4 * WIDTH]  # [axis][box]
    high: Annotated[Array[Single], 4 * WIDTH]


class ProjectedShell(Struct):
    projection: tuple[Exact4, Exact4, Exact4, Exact4]  # from eye space to a `_Seen`
    across: tuple[Exact3, Exact3]  # two directions of (x w, y w, w) at right angles to the lamp's
    eye: Exact3
    vertices: Array[Exact4]
    faces: Array[Int32]
    times: Array[Int32]
    # A heap: the children of node n are n × WIDTH + 1 and on. From `first_leaf`, the boxes are faces'.
    nodes: Array[_Boxes]
    first_leaf: int


def project_shell(shell: Shell, lamp: Values, camera: Camera, size: float) -> ProjectedShell:
    """`size` is roughly the scene's."""
    vertices, faces, times = shell
    # Any straight line from a point gives the same count, so parallel ones serve for a lens that bends.
    has_centre = camera.is_linear and np.reshape(camera.pixel_from_view, (3, 4))[2, 2]
    (right, up, back), eye = camera.pose[:3, :3].T, camera.pose[:3, 3]
    projection = np.array(
        [(*right, 0), (*up, 0), (*-back, 0) if has_centre else (0, 0, 0, size), (*-back, 0)]
    )
    across = axes_along(unit(projection[:3] @ (*(lamp[:3] - eye * lamp[3]), lamp[3])))[:2]
    seen, leaves = empty((len(vertices), 4), np.float64), groups_of(len(faces))
    first_leaf = (leaves + WIDTH - 3) // (WIDTH - 1)
    volume = ProjectedShell(
        projection=projection.tolist(),
        across=across.tolist(),
        eye=eye.tolist(),
        vertices=seen,
        faces=faces,
        times=times,
        nodes=empty(first_leaf + leaves, _Boxes.dtype),
        first_leaf=first_leaf,
    )
    run_tasks(_project, tasks_for(len(vertices), 16384), volume, vertices)
    run_tasks(_bound_faces, tasks_for(leaves, 512), volume, seen)
    _bound_nodes(volume)
    return volume


@kernel
def _project(task: Task, volume: ProjectedShell, vertices: Array[Exact3]) -> None:
    first, end = share(task, len(vertices))
    x, y, w, depth = volume.projection
    for i in range(first, end):
        v = vertices[i] - volume.eye
        volume.vertices[i] = Exact4(evaluate(x, v), evaluate(y, v), evaluate(w, v), evaluate(depth, v))


@inlined
def locate(volume: ProjectedShell, point: _Seen) -> tuple[Place, Doubles]:
    """A point's place along the axes of boxes, and its offset to one side of the lamp.

    The bearing goes from −1 to 1 on either side, so it has no jump. It holds behind the eye too.
    """
    along, aside = dot(point.xyz, widen(volume.across[0])), dot(point.xyz, widen(volume.across[1]))
    screen = point.xy * (1 / point.z)
    return Vector4(screen.x, screen.y, along / (abs(along) + abs(aside) + 1e-300), point.w), aside


@kernel
def _bound_faces(task: Task, volume: ProjectedShell, seen: Array[float]) -> None:
    """`seen` is the volume's vertices, as numbers that lanes can gather."""
    first, end = share(task, len(volume.nodes) - volume.first_leaf)
    for leaf in range(first, end):
        face = lanes_from(leaf, len(volume.times))
        low = splat(Vec4(INFINITY, INFINITY, INFINITY, INFINITY))
        high, ahead, on_one_side = -low, Ints(0), Ints(0)
        for k in range(3):
            at = 4 * volume.faces[3 * face + k]
            corner = Vector4(seen[at], seen[at + 1], seen[at + 2], seen[at + 3])
            place, aside = locate(volume, corner)
            low, high = minimum(splat(place), low), maximum(splat(place), high)
            ahead, on_one_side = ahead + where(corner.z > 0, 1, 0), on_one_side + where(aside > 0, 1, 0)
        # A face that passes behind the eye has no bounds on the screen, and one with corners on both sides
        # of the lamp reaches the bearing at which the sides meet.
        is_cut, straddles = ahead < 3, (on_one_side > 0) & (on_one_side < 3)
        is_used = (ahead > 0) & (volume.times[face] != 0) & (face == leaf * WIDTH + lane_index())
        boxes = volume.nodes[volume.first_leaf + leaf]
        for axis in range(4):
            lowest, highest = low[axis], high[axis]
            if axis < 2:
                lowest, highest = where(is_cut, -INFINITY, lowest), where(is_cut, INFINITY, highest)
            elif axis == 2:
                lowest = where(straddles & (lowest <= 0), -1.0, lowest)
                highest = where(straddles & (highest >= 0), 1.0, highest)
            store(boxes.low, axis * WIDTH, where(is_used, lowest, INFINITY))
            store(boxes.high, axis * WIDTH, where(is_used, highest, -INFINITY))


@kernel
def _bound_nodes(volume: ProjectedShell) -> None:
    for child in range(volume.first_leaf * WIDTH, 0, -1):
        parent, lane = volume.nodes[(child - 1) // WIDTH], (child - 1) % WIDTH
        for row in range(0, 4 * WIDTH, WIDTH):
            parent.low[row + lane], parent.high[row + lane] = INFINITY, -INFINITY
            if child < len(volume.nodes):
                parent.low[row + lane] = least(load(volume.nodes[child].low, row))
                parent.high[row + lane] = greatest(load(volume.nodes[child].high, row))
