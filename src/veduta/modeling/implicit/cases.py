"""The triangles in each of the 256 cases of marching cubes (Lorensen & Cline 1987), worked out from rules.

A cell's corner (x, y, z) is number 4x + 2y + z, and a case has that bit set if the corner is inside.
An edge is a pair of corners, the lower first.
"""

import functools
import itertools
import math
from collections.abc import Iterator

Edge = tuple[int, int]
Loop = tuple[Edge, ...]

# The corners of each side of a cell, counter-clockwise from outside.
_SIDES = (0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)


def triangles_of(case: int) -> list[Loop]:
    """They face outward, and meet those of the next cell edge to edge."""
    return [triangle for loop in _loops(case) for triangle in _spanned(loop)[1]]


def _loops(case: int) -> Iterator[Loop]:
    """On each side, a segment cuts off each run of inside corners. So neighbouring cells agree."""
    onward = {}
    for side in _SIDES:
        steps = list(itertools.pairwise(side + side))
        crossings = [(a, b) for a, b in steps if (case >> a ^ case >> b) & 1]
        for (a, b), (c, d) in itertools.pairwise(crossings):
            if case >> b & 1:
                onward[min(a, b), max(a, b)] = min(c, d), max(c, d)
    while onward:
        loop = [min(onward)]
        while (edge := onward.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        yield tuple(loop)


@functools.cache
def _spanned(loop: Loop) -> tuple[float, list[Loop]]:
    """The greatest sum of perimeters of triangles that fill a loop, and those triangles.

    Long chords cut least off a rounded solid, and so keep its volume best.
    """
    if len(loop) < 3:
        return 0.0, []
    options = []
    for apex in range(1, len(loop) - 1):
        parts, triangle = (loop[: apex + 1], loop[apex:]), (loop[0], loop[apex], loop[-1])
        # A chord along a side could be the next cell's too, which would put four faces on it.
        if not any(len(part) > 2 and _share_a_side(part[0], part[-1]) for part in parts):
            (left, before), (right, after) = map(_spanned, parts)
            options.append((round(left + right + _perimeter(triangle), 6), [*before, triangle, *after]))
    return max(options, default=(-math.inf, []))


def _share_a_side(first: Edge, second: Edge) -> bool:
    return any({*first, *second} <= set(side) for side in _SIDES)


def _perimeter(triangle: Loop) -> float:
    middles = [[(a >> bit & 1) + (b >> bit & 1) for bit in range(3)] for a, b in triangle]
    return sum(math.dist(*pair) for pair in itertools.combinations(middles, 2))
