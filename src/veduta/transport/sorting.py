"""Handing out a stream's hits in batches that each lie on one part."""

from typing import Annotated

from veduta.shading.surface import BATCH_SIZE
from veduta.simd import WIDTH, Array, Int32, Ints, Struct, inlined, store
from veduta.transport.streams import ROOM, Stream

_END = 0  # of a list, in which rays count from 1


class Sorter(Struct):
    """A linked list of rays for each part, so that the work does not grow with the number of parts."""

    firsts: Array[Int32]  # for the misses, then each part; all zero between uses
    following: Annotated[Array[Int32], ROOM]
    waiting: int  # how many of `parts` still have rays
    parts: Annotated[Array[Int32], ROOM]
    taken: Annotated[Array[Int32], BATCH_SIZE + WIDTH]


@inlined
def sort_hits(sorter: Sorter, stream: Stream) -> None:
    """Misses are left out."""
    waiting, firsts = 0, sorter.firsts
    firsts[0] = 1  # the list of misses never looks new
    for ray in range(stream.count - 1, -1, -1):
        part = sorter.parts[waiting] = stream.parts[ray]
        first = sorter.following[ray] = firsts[part + 1]
        firsts[part + 1] = ray + 1
        waiting += first == _END
    sorter.waiting = waiting


@inlined
def take_batch(sorter: Sorter) -> tuple[int, int]:
    """A part, and how many of its rays are now in `taken`. The last is repeated to fill its group."""
    part = sorter.parts[sorter.waiting - 1]
    link, count = sorter.firsts[part + 1], 0
    while link != _END and count < BATCH_SIZE:
        sorter.taken[count] = link - 1
        link, count = sorter.following[link - 1], count + 1
    store(sorter.taken, count, Ints(sorter.taken[count - 1]))
    sorter.firsts[part + 1] = link
    sorter.waiting -= link == _END
    return part, count
