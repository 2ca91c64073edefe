"""Drawing from discrete distributions by inversion, which unlike an alias table keeps stratification.

A guide table (Chen and Asau 1974) says where to begin the search, so a draw takes constant time on average.
"""

import numpy as np
from numpy.typing import NDArray

from veduta.shading.scattering.choice import reused
from veduta.shading.warps import ALMOST_ONE
from veduta.simd import Array, Floats, Int32, Ints, Single, Struct, bits, clamp, inlined, where

_FEW = 8  # up to this many choices, comparing with each is quicker than any gather


class Table(Struct):
    """One or more rows, each a distribution over the same number of choices."""

    choices: int
    buckets: int  # a power of two, so that multiplying by it is exact
    edges: Array[Single]  # [row][choice + 1], from 0 to 1
    guide: Array[Int32]  # [row][bucket + 1]: the choice in which each bucket begins


def table_of(weights: NDArray[np.floating], least_buckets: int = 1) -> Table:
    """From (rows, choices) weights, none negative. A row that is all zero always gives its last choice."""
    rows, choices = weights.shape
    buckets = 1 << (max(choices, least_buckets) - 1).bit_length()
    sums, edges = np.cumsum(weights, axis=1, dtype=np.float64), np.zeros((rows, choices + 1), np.float32)
    edges[:, 1:] = sums / np.where(sums[:, -1:] > 0, sums[:, -1:], 1)
    edges[:, -1] = 1
    passed_at = np.ceil(edges[:, 1:-1] * buckets).astype(np.intp) + np.arange(rows)[:, None] * (buckets + 1)
    passed = np.bincount(passed_at.ravel(), minlength=rows * (buckets + 1)).reshape(rows, -1)
    return Table(choices=choices, buckets=buckets, edges=edges, guide=passed.cumsum(axis=1, dtype=np.int32))


@inlined
def draw(table: Table, random: Floats) -> tuple[Ints, Floats]:
    """A choice from the first row, and how far through it `random` lies: a number to use again."""
    if table.choices > _FEW:
        return draw_in_row(table, Ints(0), random)
    choice, start, end = Ints(0), Floats(0), Floats(table.edges[1])
    for i in range(1, table.choices):
        is_past = random >= table.edges[i]
        choice = where(is_past, i, choice)
        start, end = where(is_past, table.edges[i], start), where(is_past, table.edges[i + 1], end)
    return choice, reused(random, start, end - start)


@inlined
def draw_in_row(table: Table, row: Ints, random: Floats) -> tuple[Ints, Floats]:
    bucket = row * (table.buckets + 1) + Ints(clamp(random, 0.0, ALMOST_ONE) * table.buckets)
    first, low, high = row * (table.choices + 1), table.guide[bucket], table.guide[bucket + 1]
    while bits(low < high):
        middle = (low + high + 1) >> 1
        is_past = random >= table.edges[first + middle]
        low, high = where(is_past, middle, low), where(is_past, high, middle - 1)
    start = table.edges[first + low]
    return low, reused(random, start, table.edges[first + low + 1] - start)
