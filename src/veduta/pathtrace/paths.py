"""The state of the paths that a worker has in flight, and the job that they belong to."""

from typing import Annotated, NamedTuple

from veduta.shading.scattering.stages import Bounce
from veduta.shading.surface import BATCH_GROUPS
from veduta.simd import (
    Array,
    ExactMatrix,
    Floats,
    Int32,
    Ints,
    Mask,
    Reference,
    Single,
    Stage,
    Struct,
    Uniform4,
    Vec3,
    compress,
    dot,
    extend,
    inlined,
    load,
    load_vec3,
    minimum,
    splat,
    store,
    store_vec3,
)
from veduta.spatial.rays import Lens
from veduta.transport.direct import Receiver
from veduta.transport.streams import ROOM, Stream, push
from veduta.transport.workshop import Setting, Workshop, deposit

#: A task has at most so many samples, in at most so many pixels.
TASK_SAMPLES, TASK_PIXELS = 8192, 1024

#: What is summed for each pixel, as four numbers. The first three are always there.
(
    LIT,  # radiance, and the mean square over the channels of what is shown: it, exposed, or the unlit
    UNLIT,  # radiance that skips exposure and tone mapping, and its share of the samples
    MISSED,  # the light that reaches the ground, and the share of the samples that show the background
    GROUND,  # the light that would without shadows, and the share that meet it
    ALBEDO,  # guides for denoising
    NORMAL,
) = range(6)
LAYERS = 6
#: Squares are held to this, so that their sums fit a float32.
MOST_SQUARE = 1e30

# `Path.history` holds the count of bounces, four flags, and the count of surfaces met.
BOUNCES = 0xFFF
UNBENT = 1 << 12  # it has met nothing, but for what alpha let it pass
THROUGH_GLASS = 1 << 13  # nothing but smooth glass, which it went through
SHARP = 1 << 14  # nothing but smooth surfaces
GLINTED = 1 << 15  # an earlier surface has shown the lamps that lie ahead, through whatever glass
STEP_BITS = 16

#: `Job.signals`, which are read while the pass is under way.
STOP, TASKS_DONE = range(2)

#: The steps for which `Job.visits` are counted.
COUNTED_STEPS = 4

#: The numbers in a row of `Bench.hits`.
HIT_ROW = 16


class View(Struct):
    lens: Reference[Lens]
    pose: ExactMatrix  # in the scenery's space
    width: int
    aperture: float  # the lens's radius
    focus: float  # the depth that is sharp
    has_radial_depth: bool
    reach: float  # there is nothing further than this from the scenery's origin


class Job(Struct):
    setting: Setting
    view: View
    seed: Int32
    bounces: int
    exposure: Single
    brightest: Single  # a sample is held to this
    shows_sky: bool  # to the camera itself
    backdrop: Array[Uniform4]  # what shows through glass, premultiplied: one colour or each pixel's, padded
    ground: Stage  # (bench, job, first, groups, data) shades the camera's rays that met nothing
    layers: int
    means: Array[Uniform4]  # [pixel][layer]
    counts: Array[Int32]  # of each pixel's samples
    visits: Array[Int32]  # [pixel][step]: how many paths have met a first surface, a second, and so on
    launch: int  # the addresses of the kernels of each step
    escape: int
    bounce: int
    # One pass gives each of `pixels` 2 ** `doublings` samples, from `first_sample` on.
    pixels: Array[Int32]
    first_sample: int
    doublings: int
    signals: Array[int]


class Path(NamedTuple):
    throughput: Vec3
    density: Floats  # see `Sighting`
    travelled: Floats
    slot: Ints  # its number among the task's samples, which are in order of pixel
    key: Ints  # its pixel's
    history: Ints
    medium: Ints  # the part that it is inside, or NO_PART


class Paths(Struct):
    stream: Stream
    reals: Annotated[Array[Single], 5 * ROOM]
    integers: Annotated[Array[Int32], 4 * ROOM]


class Held(Struct):
    """What a group of paths keeps while its surfaces are shaded, besides what its `Receiver` holds."""

    throughput: Vec3
    density: Floats
    travelled: Floats
    remaining: Floats  # to the camera's far plane
    key: Ints
    history: Ints
    passes: Ints  # 1 where alpha or facing lets the path go on as if nothing were there
    chance: Floats  # a random number, for Russian roulette


class Bench(Struct):
    """One worker's memory."""

    pixels: Array[Int32]  # the task's
    samples: int
    launched: int
    paths: Paths
    hits: Annotated[Array[Single], HIT_ROW * (ROOM + 1)]
    held: Annotated[Array[Held], BATCH_GROUPS]
    receivers: Annotated[Array[Receiver], BATCH_GROUPS]
    bounces: Annotated[Array[Bounce], BATCH_GROUPS]
    # Each sample's LIT, and then each pixel's other layers: see `target_in`.
    sums: Annotated[Array[Uniform4], TASK_SAMPLES + LAYERS * TASK_PIXELS]
    shop: Workshop


@inlined
def target_in(job: Job, layer: int, slot: Ints) -> Ints:
    """The sum of a layer other than LIT."""
    return TASK_SAMPLES + (slot >> job.doublings) * job.layers + layer


@inlined
def show_unlit(bench: Bench, job: Job, slot: Ints, color: Vec3, wanted: Mask) -> None:
    """End samples with a colour that skips exposure and tone mapping."""
    deposit(bench.sums, target_in(job, UNLIT, slot), extend(color, 1.0), wanted)
    deposit(
        bench.sums,
        slot,
        extend(splat(Vec3(0, 0, 0)), minimum(dot(color, color) * (1 / 3), MOST_SQUARE)),
        wanted,
    )


@inlined
def sample_index(job: Job, slot: Ints) -> Ints:
    return job.first_sample + (slot & ((1 << job.doublings) - 1))


@inlined
def push_path(paths: Paths, origin: Vec3, direction: Vec3, end: Floats, path: Path, wanted: Mask) -> None:
    first = push(paths.stream, origin, direction, end, wanted)
    store_vec3(paths.reals, first, ROOM, compress(path.throughput, wanted))
    store(paths.reals, 3 * ROOM + first, compress(path.density, wanted))
    store(paths.reals, 4 * ROOM + first, compress(path.travelled, wanted))
    store(paths.integers, first, compress(path.slot, wanted))
    store(paths.integers, ROOM + first, compress(path.key, wanted))
    store(paths.integers, 2 * ROOM + first, compress(path.history, wanted))
    store(paths.integers, 3 * ROOM + first, compress(path.medium, wanted))


@inlined
def load_path(paths: Paths, first: int) -> Path:
    return Path(
        load_vec3(paths.reals, first, ROOM),
        load(paths.reals, 3 * ROOM + first),
        load(paths.reals, 4 * ROOM + first),
        load(paths.integers, first),
        load(paths.integers, ROOM + first),
        load(paths.integers, 2 * ROOM + first),
        load(paths.integers, 3 * ROOM + first),
    )
