"""Where points in eye space lie in the picture of a camera that is not linear."""

from veduta.scene import Camera
from veduta.scene.optics import LensModel, lens_model, pixel_of
from veduta.shading.surface import Batch, Footprint, Sightline
from veduta.simd import (
    Array,
    ExactMatrix,
    Floats,
    Reference,
    Stage,
    Struct,
    Uniform2,
    Vec2,
    bits,
    kernel,
    splat,
    transform_direction,
    where,
    widen,
)


class _Bending(Struct):
    view_from_eye: ExactMatrix
    model: Reference[LensModel]
    size: Uniform2


def uv_stage(camera: Camera) -> Stage:
    """A stage (batch, lines, footprints) that finds the texture coordinates of the lines' origins."""
    assert camera.optics is not None
    rows = [(*axis, 0) for axis in camera.pose[:3, :3].T.tolist()]
    return Stage(_find_uv, _Bending(view_from_eye=rows, model=lens_model(camera.optics), size=camera.size))


@kernel
def _find_uv(batch: Batch, lines: Array[Sightline], footprints: Array[Footprint], bending: _Bending) -> None:
    """A point that the lens cannot see takes the place of its fragment."""
    turn = bending.view_from_eye
    for group in range(batch.groups):
        x, y, is_seen = pixel_of(bending.model, transform_direction(turn, widen(lines[group].origin)))
        if bits(~is_seen):
            own = pixel_of(bending.model, transform_direction(turn, widen(-batch.surfaces[group].view)))
            x, y = where(is_seen, x, own[0]), where(is_seen, y, own[1])
        footprints[group].uv = (Vec2(Floats(x), Floats(y)) + 0.5) / splat(bending.size)
