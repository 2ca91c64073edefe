"""The mesh that edge collapses work on, and the walk round one of its vertices."""

from typing import Annotated

from veduta.geometry.topology import NONE
from veduta.simd import Array, Byte, Exact3, Int32, Struct, inlined

#: How a vertex may be removed: into any neighbour, along its border or seam, or not at all.
FREE, ON_LINE, FIXED = 0, 1, 2
#: A vertex with more faces waits until its neighbours have thinned out, which keeps the work linear.
MOST_FACES = 48
NEVER = float("inf")


class Surface(Struct):
    """Corner 3f + k is corner k of face f. A wedge is a vertex with its values on one side of its seams."""

    # By vertex. `points` and the riders' arrays go on with any probes, which ride from the start.
    points: Array[Exact3]
    kinds: Array[Byte]
    along: Array[Int32]  # two each: the neighbours of one that is ON_LINE
    drift: Array[float]  # a bound on how far the border or seam beside it has moved
    quadrics: Array[float]
    first_corner: Array[Int32]
    costs: Array[float]  # what removing it would cost at least
    is_stale: Array[Byte]  # whether its faces have changed since it was priced
    marks: Array[int]  # equal to `mark` for the members of the set at hand
    next_rider: Array[Int32]  # a removed vertex rides on the nearest face, to measure the error from
    rider_wedges: Array[Int32]  # NONE where its values cannot be compared with that face's
    landings: Array[Int32]  # where a rider would go, as a position in the fan
    # By corner
    corners: Array[Int32]  # its vertex; NONE in a face that is gone
    wedges: Array[Int32]
    next_corner: Array[Int32]  # of the same vertex
    # By face
    first_rider: Array[Int32]
    facing: Array[Exact3]  # its unit normal in the original
    # By wedge: `width` UVs and colours, scaled to count as lengths
    values: Array[float]
    width: int
    has_uv: bool  # as the first two
    mark: int
    face_count: int
    error: float  # the greatest of any collapse so far


class Fan(Struct):
    """The faces round a vertex, and what moving it into a neighbour would make of them."""

    size: int
    corners: Annotated[Array[Int32], MOST_FACES]
    wedges: Annotated[Array[Int32], MOST_FACES]  # each corner's new one; NONE if its face would go
    normals: Annotated[Array[Exact3], MOST_FACES]  # each face's new one, as long as twice its area
    targets: Annotated[Array[Int32], MOST_FACES]
    estimates: Annotated[Array[float], MOST_FACES]


@inlined
def others(surface: Surface, corner: int) -> tuple[int, int]:
    """The vertices that follow a corner in its face."""
    ahead, behind = other_corners(corner)
    return surface.corners[ahead], surface.corners[behind]


@inlined
def other_corners(corner: int) -> tuple[int, int]:
    k = corner % 3
    return corner + (-2 if k == 2 else 1), corner + (2 if k == 0 else -1)


@inlined
def gather_fan(surface: Surface, vertex: int, fan: Fan) -> bool:
    """List a vertex's corners, and unlink those of faces that are gone. False if there are too many."""
    size, last, corner = 0, NONE, surface.first_corner[vertex]
    while corner != NONE:
        rest = surface.next_corner[corner]
        if surface.corners[corner] != NONE:
            if size == MOST_FACES:
                return False
            fan.corners[size], size, last = corner, size + 1, corner
        elif last == NONE:
            surface.first_corner[vertex] = rest
        else:
            surface.next_corner[last] = rest
        corner = rest
    fan.size = size
    return True
