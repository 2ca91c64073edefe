"""The memory that each thread works in, and jobs short enough for Ctrl-C to be heard between them."""

from collections.abc import Iterator
from typing import Annotated, Any

from veduta.radiosity.interrupting import stop_if_unwanted
from veduta.radiosity.patches import Patches, Table
from veduta.shading.surface import BATCH_GROUPS
from veduta.simd import Array, Int32, Kernel, Reference, Struct, Task, get_threads, inlined, run_tasks
from veduta.transport.direct import Receiver
from veduta.transport.lights.stages import Lights, Sighting
from veduta.transport.setting import set_up
from veduta.transport.streams import ROOM, WAVE, Stream
from veduta.transport.workshop import Setting, Workshop, cleared

_JOB = 128 * WAVE  # rays: a few hundredths of a second


class Bench(Struct):
    shop: Workshop
    stream: Stream
    owners: Annotated[Array[Int32], ROOM]  # for each ray of the stream, the sample that it belongs to
    receivers: Annotated[Array[Receiver], BATCH_GROUPS]
    sightings: Annotated[Array[Sighting], 1]


class Bakery(Struct):
    """What every kernel that casts rays from patches needs."""

    setting: Reference[Setting]
    table: Reference[Table]
    benches: Array[Bench]
    workers: int


def bakery_for(patches: Patches, lights: Lights) -> Bakery:
    workers = get_threads()
    setting = set_up(patches.faces.scenery, lights, workers)
    return Bakery(setting=setting, table=patches.table, benches=cleared(Bench, workers), workers=workers)


def jobs(rays: int) -> Iterator[slice]:
    """Runs of rays that are cast in one call."""
    return (slice(first, min(first + _JOB, rays)) for first in range(0, rays, _JOB))


def run_waves(job: Kernel, rays: int, bakery: Bakery, *arguments: Any) -> None:
    """Run a kernel with one task for each WAVE rays."""
    stop_if_unwanted()
    run_tasks(job, -(-rays // WAVE), bakery, *arguments, workers=bakery.workers)


@inlined
def wave_of(task: Task, rays: int) -> tuple[int, int]:
    """The first ray of a task of `run_waves`, and the end."""
    return task.number * WAVE, min((task.number + 1) * WAVE, rays)
