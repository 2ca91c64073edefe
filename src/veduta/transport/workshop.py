"""All that one worker needs to trace rays and gather light, and the sums into which that light goes."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from veduta.simd import (
    WIDTH,
    Array,
    Int32,
    Ints,
    Mask,
    Reference,
    Single,
    Struct,
    Uniform4,
    Vec4,
    after,
    bits,
    empty,
    inlined,
    local,
    lowest_bit,
    store,
    store_rows,
    subroutine,
)
from veduta.transport.lights.stages import Lights
from veduta.transport.parts import Scenery
from veduta.transport.sorting import Sorter
from veduta.transport.spots import Desk, Examiner
from veduta.transport.streams import ROOM, Stream, Tracer


class Setting(Struct):
    """What all workers share. Make one with `setting.set_up`."""

    scenery: Reference[Scenery]
    lights: Reference[Lights]
    examiner: Examiner
    connect: int  # the addresses of the kernels in `direct` and `shadows`
    settle: int
    firsts: Array[Int32]  # for each worker's two sorters


class ShadowQueue(Struct):
    stream: Stream
    light: Annotated[Array[Single], 3 * ROOM]
    targets: Annotated[Array[Int32], ROOM]
    media: Annotated[Array[Int32], ROOM]


class Workshop(Struct):
    """It starts all zero, and each task begins with `open_workshop`."""

    sums: Array[Uniform4]
    desk: Desk
    sorter: Sorter
    tracer: Tracer
    shadows: ShadowQueue
    # For shadow rays that meet see-through surfaces, which they do while the others are in use.
    onward: ShadowQueue
    shadow_desk: Desk
    shadow_sorter: Sorter


def cleared(kind: type[Struct], count: int) -> NDArray[np.void]:
    """Structs that are all zero, such as those that hold workshops."""
    structs = empty(count, kind.dtype)
    structs.view(np.uint8).fill(0)
    return structs


@inlined
def open_workshop(shop: Workshop, setting: Setting, worker: int, sums: Array[Uniform4]) -> None:
    lists = len(setting.scenery.parts) + 1
    shop.sums, shop.shadows.stream.count = sums, 0
    shop.sorter.firsts = after(setting.firsts, 2 * worker * lists)
    shop.shadow_sorter.firsts = after(shop.sorter.firsts, lists)


class _Deposits(Struct):
    values: Annotated[Array[Uniform4], WIDTH]
    targets: Annotated[Array[Int32], WIDTH]


@subroutine
def deposit(sums: Array[Uniform4], targets: Ints, values: Vec4, wanted: Mask) -> None:
    """Add each wanted lane to its sum. Lanes may share one."""
    deposits, pending = local(_Deposits), bits(wanted)
    store_rows(deposits.values, 0, (values,))
    store(deposits.targets, 0, targets)
    while pending:
        lane = lowest_bit(pending)
        sums[deposits.targets[lane]] += deposits.values[lane]
        pending &= pending - 1
