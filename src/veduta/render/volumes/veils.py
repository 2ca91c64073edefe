"""A view's see-through surfaces, layer by layer, so that volumes can be laid between them."""

import numpy as np

from veduta.raster.drawing import Drawing
from veduta.raster.hits import Tile
from veduta.render.color.blending import shade_layer
from veduta.render.color.deferred import Shading
from veduta.render.color.film import develop
from veduta.render.outputs import Outputs, write_depth
from veduta.render.views import Look, Pictures, allocate, as_words, draw_view
from veduta.scene import Camera
from veduta.scene.snapshot import Snapshot
from veduta.simd import Array, Byte, call_kernel, kernel

# Layers beyond these join the last.
_MOST_VEILS = 8


class _Recording(Shading):
    veils: Array[Outputs]
    is_used: Array[Byte]
    shade: int  # the addresses of `shade_layer` and `write_depth`
    measure: int


def draw_veils(
    snapshot: Snapshot, camera: Camera, names: tuple[str, ...], look: Look | None
) -> list[Pictures]:
    """For each layer from the front: its own depth, and the colour of it and all before it.

    Where a layer does not reach, its pictures may hold zeros.
    """
    whole, is_used = allocate(names, camera.size), np.zeros(_MOST_VEILS, np.uint8)
    veils = [{name: np.zeros(each.shape, each.dtype) for name, each in whole.items()} for _ in is_used]
    recording = _Recording(
        veils=[Outputs(**as_words(veil)) for veil in veils],
        is_used=is_used,
        shade=shade_layer.address,
        measure=write_depth.address,
    )
    draw_view(snapshot, camera, whole, look, recording, _record_layer)
    return veils[: np.count_nonzero(is_used)]


@kernel
def _record_layer(layer: Tile, drawing: Drawing, recording: _Recording) -> None:
    call_kernel(recording.shade, layer, drawing, recording)
    place = min(layer.layer, _MOST_VEILS - 1)
    veil, recording.is_used[place] = recording.veils[place], 1
    develop(recording.memory.benches[layer.worker].film, layer, drawing, veil, recording.development)
    if place == layer.layer:
        call_kernel(recording.measure, layer, drawing, veil)
