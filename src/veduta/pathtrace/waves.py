"""One task: all the samples that a pass gives to some pixels, traced in waves.

A wave goes through each step as a whole. Paths that end leave it, and new ones take their places, so the
lanes stay full.
"""

from veduta.pathtrace.paths import LIT, MOST_SQUARE, STOP, TASK_PIXELS, TASK_SAMPLES, TASKS_DONE, Bench, Job
from veduta.simd import (
    INFINITY,
    Array,
    Exact3,
    Exact4,
    Task,
    after,
    atomic_add,
    call_kernel,
    dot,
    extend,
    inlined,
    kernel,
    largest,
)
from veduta.simd.arrays import atomic_load
from veduta.transport.shadows import settle_shadows
from veduta.transport.sorting import sort_hits, take_batch
from veduta.transport.streams import find_hits
from veduta.transport.workshop import open_workshop


def pixels_per_task(doublings: int) -> int:
    return min(TASK_SAMPLES >> doublings, TASK_PIXELS)


@kernel
def trace_task(task: Task, job: Job, benches: Array[Bench], size: int) -> None:
    """`size` is `pixels_per_task`."""
    if atomic_load(job.signals, STOP):
        return
    bench, setting, first = benches[task.worker], job.setting, task.number * size
    shop, stream, pixels = bench.shop, bench.paths.stream, min(len(job.pixels) - first, size)
    bench.pixels, bench.samples, bench.launched = after(job.pixels, first), pixels << job.doublings, 0
    open_workshop(shop, setting, task.worker, bench.sums)
    while stream.count or bench.launched < bench.samples:
        bounced = stream.count
        call_kernel(job.launch, bench, job)
        find_hits(shop.tracer, setting.scenery, stream, bounced)
        call_kernel(job.escape, bench, job)
        sort_hits(shop.sorter, stream)
        stream.count = 0
        while shop.sorter.waiting:
            part, shop.desk.count = take_batch(shop.sorter)
            call_kernel(job.bounce, bench, job, part)
    settle_shadows(shop, setting)
    for pixel in range(pixels):
        _record(bench, job, pixel)
    atomic_add(job.signals, TASKS_DONE, 1)


@inlined
def _record(bench: Bench, job: Job, pixel: int) -> None:
    """Move a pixel's sums into its means, and leave them zero."""
    samples, nothing = 1 << job.doublings, Exact4(0, 0, 0, 0)
    own, lit = after(bench.sums, pixel * samples), nothing
    for sample in range(samples):
        radiance, unlit_square, own[sample] = own[sample].xyz, own[sample].w, nothing
        if not radiance.x + radiance.y + radiance.z < job.brightest:
            radiance = _held(radiance, job.brightest)
        exposed = radiance * job.exposure
        lit += extend(radiance, min(dot(exposed, exposed) * (1 / 3), MOST_SQUARE) + unlit_square)
    sums, number = after(bench.sums, TASK_SAMPLES + pixel * job.layers), bench.pixels[pixel]
    sums[LIT], count = lit, job.counts[number] + samples
    means, job.counts[number] = after(job.means, number * job.layers), count
    for layer in range(job.layers):
        means[layer] += (sums[layer] - means[layer] * samples) * (1 / count)
        sums[layer] = nothing


@inlined
def _held(radiance: Exact3, brightest: float) -> Exact3:
    """No brighter than that, in the same hue. What has overflowed counts as black."""
    if not radiance.x + radiance.y + radiance.z < INFINITY:
        return Exact3(0, 0, 0)
    return radiance * min(brightest / largest(radiance), 1.0)
