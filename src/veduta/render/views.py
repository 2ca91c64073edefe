"""Drawing one view into arrays: the step that pictures, shadow maps and other passes all go through."""

import functools
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from veduta.raster.layers import Layering, draw_layers
from veduta.raster.lens import lens_for
from veduta.raster.pipeline import Report, draw_frame
from veduta.render.color.blending import shade_layer, show_front, weigh
from veduta.render.color.deferred import Benches, Shading, shade_tile
from veduta.render.color.film import Development
from veduta.render.outputs import Outputs, write_depth, write_ids
from veduta.scene import Camera
from veduta.scene.packing import pack_instances
from veduta.scene.snapshot import Snapshot
from veduta.shading import colormaps  # noqa: F401 - it registers its material
from veduta.shading.lights import Lighting
from veduta.shading.materials import pack_materials
from veduta.shading.surface import BATCH_GROUPS, Surroundings
from veduta.simd import WIDTH, Kernel, Stage, empty, get_threads

#: Arrays to draw into, by the names of their outputs.
Pictures = dict[str, NDArray[Any]]

#: For each output: the shape of a pixel, its dtype, and the stage that writes it. Those without one are
#: the work of `labels`, which also widens positions that float32 cannot hold.
OUTPUTS: dict[str, tuple[tuple[int, ...], np.dtype[Any], Kernel | None]] = {
    "color": ((4,), np.dtype(np.uint8), shade_tile),
    "radiance": ((3,), np.dtype(np.float32), shade_tile),
    "depth": ((), np.dtype(np.float32), write_depth),
    "node_id": ((), np.dtype(np.int32), write_ids),
    "face_id": ((), np.dtype(np.int32), write_ids),
    "label": ((), np.dtype(np.int32), None),
    "position": ((3,), np.dtype(np.float32), None),
    "object_position": ((3,), np.dtype(np.float32), None),
    "normal": ((3,), np.dtype(np.float32), None),
    "camera_normal": ((3,), np.dtype(np.float32), None),
    "barycentric": ((3,), np.dtype(np.float32), None),
    "uv": ((2,), np.dtype(np.float32), None),
    "albedo": ((3,), np.dtype(np.float32), None),
    "flow": ((2,), np.dtype(np.float32), None),
    "flow_valid": ((), np.dtype(np.bool_), None),
}
LABELS = frozenset(name for name, (_, _, stage) in OUTPUTS.items() if stage is None)
POSITIONS, FLOWS = ("position", "object_position"), ("flow", "flow_valid")
#: These name the faces or follow the vertices of the full mesh, so they leave no choice of level of detail.
OF_FULL_MESH = frozenset(("face_id", "barycentric", *FLOWS))


class Look(NamedTuple):
    """All that colour and radiance depend on, besides the snapshot and the camera."""

    lighting: Lighting
    surroundings: Surroundings
    development: Development
    samples: int
    pattern: str = "centred"


_UNSHADED = Look(Lighting(lights=[]), Surroundings(), Development(), 1)


class _Memory(threading.local):
    def __init__(self) -> None:
        self.benches, self.layering = Benches(), Layering()


_memory = _Memory()


def allocate(
    names: tuple[str, ...],
    size: tuple[int, int],
    views: tuple[int, ...] = (),
    position_dtype: DTypeLike = np.float32,
) -> Pictures:
    """Arrays for the named outputs."""
    shape = (*views, size[1], size[0])
    return {
        name: empty(shape + OUTPUTS[name][0], position_dtype if name in POSITIONS else OUTPUTS[name][1])
        for name in names
    }


def as_words(pictures: Pictures) -> Pictures:
    """As kernels take them: the four bytes of a colour are one number."""
    return {**pictures, "color": pictures["color"].view(np.int32)} if "color" in pictures else pictures


def draw_view(
    snapshot: Snapshot,
    camera: Camera,
    pictures: Pictures,
    look: Look | None = None,
    shading: Shading | None = None,
    layer_stage: Kernel = shade_layer,
    last_stage: Kernel | None = None,
) -> Report:
    """Fill `pictures`, by their names. Colour and radiance need a `look`.

    Another `layer_stage` can watch the see-through layers, and keep its data in a subclass of `Shading`.
    So can a `last_stage`, which is given the hits at pixel centres.
    """
    is_layered, workers = snapshot.layout.derived(pack_instances).has_see_through, get_threads()
    stages, needs_centres = _plan(tuple(pictures), is_layered, last_stage)
    shading, layering = shading or Shading(), None
    shading.update(outputs=Outputs(**as_words(pictures)), is_shaded=look is not None)
    if look or is_layered:
        lighting, surroundings, development, *_ = look or _UNSHADED
        lights, benches = len(lighting.lights), _memory.benches
        benches.reserve(
            benches=workers,
            run_of=workers * len(snapshot.world_from_object),
            lights=workers * (lights + WIDTH),
            arrivals=workers * lights * BATCH_GROUPS,
        )
        shading.update(
            development=development,
            materials=snapshot.layout.derived(pack_materials),
            lighting=lighting,
            surroundings=surroundings,
            memory=benches,
        )
        if snapshot.layout.has_marks:
            from veduta.render.color.marks import describe_marks  # only scenes that have them load it

            shading.describe_marks = describe_marks.address
    if is_layered:
        shading.weigh, _memory.layering.stage = weigh.address, layer_stage.address
        _memory.layering.reserve(layers=workers)
        layering = Stage(draw_layers, _memory.layering)
    look = look or _UNSHADED
    lens = lens_for(camera, look.samples, needs_centres, look.pattern)
    return draw_frame(snapshot, camera.pose, lens, stages, shading, layering, workers)


@functools.lru_cache(64)
def _plan(
    names: tuple[str, ...], is_layered: bool, last_stage: Kernel | None
) -> tuple[NDArray[np.int64], bool]:
    """The stages' addresses, and whether any reads the hits at pixel centres."""
    wanted = dict.fromkeys(stage for name in names if (stage := OUTPUTS[name][2]))
    of_centres = [stage for stage in wanted if stage is not shade_tile] + ([last_stage] if last_stage else [])
    stages = (
        [shade_tile] * (shade_tile in wanted) + [show_front] * (is_layered and bool(of_centres)) + of_centres
    )
    return np.array([stage.address for stage in stages], np.int64), bool(of_centres)
