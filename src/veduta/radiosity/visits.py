"""Laying samples on a desk, a batch of one part at a time, as if rays had met the surface there."""

from collections.abc import Callable
from typing import TypeVar

from veduta.radiosity.benches import Bakery, Bench, wave_of
from veduta.radiosity.sites import BUNDLE, Sampling, sample_at
from veduta.shading.surface import BATCH_SIZE
from veduta.simd import WIDTH, Ints, Task, inlined
from veduta.transport.parts import Part
from veduta.transport.spots import examine

T = TypeVar("T")


@inlined
def visit(
    task: Task, bakery: Bakery, sampling: Sampling, act: Callable[[Bench, Bakery, Part, T], None], data: T
) -> None:
    """Call `act` on each examined batch of a task's samples. A receiver's target is its bundle.

    No site may span two parts.
    """
    bench, scenery = bakery.benches[task.worker], bakery.setting.scenery
    desk, (first, end) = bench.shop.desk, wave_of(task, len(sampling.site) * BUNDLE)
    while first < end:
        desk.count, number = 0, _part_at(bakery, sampling, first)
        while first < end and desk.count < BATCH_SIZE and _part_at(bakery, sampling, first) == number:
            place, index, key = sample_at(bakery.table, sampling, first)
            spot, receiver = desk.spots[desk.count // WIDTH], bench.receivers[desk.count // WIDTH]
            spot.direction, spot.face, spot.weights = -place.face_normal, place.face, place.weights
            receiver.target, receiver.index, receiver.key = Ints(first // BUNDLE), index, key
            desk.count, first = desk.count + WIDTH, first + WIDTH
        examine(bakery.setting.examiner, desk, scenery, scenery.parts[number])
        act(bench, bakery, scenery.parts[number], data)


@inlined
def _part_at(bakery: Bakery, sampling: Sampling, sample: int) -> int:
    corner = sampling.corners[sampling.starts[sampling.site[sample // BUNDLE]]]
    return bakery.setting.scenery.part_of_face[bakery.table.side[corner // 3] >> 1]
