"""From the path tracer's means to colour and radiance."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from veduta.pathtrace.paths import GROUND, LIT, MISSED, UNLIT
from veduta.render.backgrounds import Background, development_for
from veduta.render.color.film import Development, to_pixel
from veduta.render.views import Look, Pictures, allocate, draw_view
from veduta.scene import Camera, Scene
from veduta.shading.display import tone_map
from veduta.shading.lights import Lighting
from veduta.shading.surface import Surroundings
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Int32,
    Single,
    Struct,
    Task,
    Uniform4,
    Vec4,
    extend,
    inlined,
    kernel,
    lane_index,
    maximum,
    minimum,
    run_tasks,
    saturate,
    share,
    tasks_for,
    where,
)

# Less than any one sample's share of a pixel: what is left of none by rounding.
_NO_SHARE = 1e-6


class _Shaded(Struct):
    color: Array[Int32]
    radiance: Array[Single]


def backdrop_of(background: Background, camera: Camera) -> NDArray[np.float32]:
    """(N, 4) premultiplied colours, one in all or one for each pixel, and a row of padding."""
    development = development_for(background, camera, None, 1.0)
    if not development.backdrop.entry:
        *color, alpha = cast(list[float], development.background)
        return np.array([[*np.multiply(color, alpha), alpha]] * 2, np.float32)
    pictures = allocate(("color", "radiance"), camera.size)
    draw_view(Scene().snapshot(), camera, pictures, Look(Lighting(lights=[]), Surroundings(), development, 1))
    colors = np.dstack([pictures["radiance"], pictures["color"][..., 3] / np.float32(255)]).reshape(-1, 4)
    return np.concatenate([colors, colors[:1]])


def develop_means(
    means: NDArray[np.float32],
    backdrop: NDArray[np.float32],
    development: Development,
    pictures: Pictures,
) -> None:
    """Fill in those of `pictures` that are shaded."""
    outputs = _Shaded()
    if "radiance" in pictures:
        outputs.update(radiance=pictures["radiance"])
    if "color" in pictures:
        outputs.update(color=pictures["color"].view(np.int32))
    height, width, layers, _ = means.shape
    run_tasks(_develop, tasks_for(width * height, 4096), means, layers, backdrop, development, outputs)


@kernel
def _develop(
    task: Task,
    means: Array[Uniform4],
    layers: int,
    backdrop: Array[Uniform4],
    development: Development,
    outputs: _Shaded,
) -> None:
    start, end = share(task, len(means) // layers)
    for first in range(start, end, WIDTH):
        pixel = minimum(first + lane_index(), end - 1)
        lit, unlit, missed = (
            means[pixel * layers + LIT],
            means[pixel * layers + UNLIT],
            means[pixel * layers + MISSED],
        )
        lit_share, showing = 1 - unlit.w - missed.w, missed.w
        if layers > GROUND:
            showing -= _shadow(missed, means[pixel * layers + GROUND])
        behind = backdrop[minimum(pixel, len(backdrop) - 2)] * maximum(showing, 0.0)
        if len(outputs.radiance):
            for channel in range(3):
                outputs.radiance[3 * pixel + channel] = (lit + unlit + behind)[channel]
        if len(outputs.color):
            exposed = lit.xyz * (development.exposure / maximum(lit_share, _NO_SHARE))
            color = tone_map(exposed, development.tone_map) * maximum(lit_share, 0.0)
            color += minimum(unlit.xyz, unlit.w) + minimum(behind.xyz, behind.w)
            alpha = saturate(1 - showing + behind.w)
            outputs.color[pixel] = to_pixel(
                extend(minimum(color, alpha), where(alpha > _NO_SHARE, alpha, 0.0)), development
            )


@inlined
def _shadow(missed: Vec4, ground: Vec4) -> Floats:
    """The share of a pixel that the ground's shadow blacks out."""
    arrived, whole = missed.x + missed.y + missed.z, ground.x + ground.y + ground.z
    return where(whole > 0, saturate(1 - arrived / whole), 0.0) * ground.w
