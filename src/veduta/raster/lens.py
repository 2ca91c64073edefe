"""A camera's projection and the picture's tiles, as kernels take them.

Screen coordinates are pixels, with centres at integers, counted from the middle of the picture so that
float32 keeps more of them. "Nearness" is what the depth test compares, and is linear on the screen: 1/w
for rays that converge, and view-space z for parallel ones.

A bent lens has no such screen. Its nearness is 1/depth, and `bent` says how it is drawn.
"""

import functools
from typing import Annotated

import numpy as np

from veduta.raster.raymap import RayMap
from veduta.scene import Camera
from veduta.scene.projection import two_planes
from veduta.simd import (
    WIDTH,
    Array,
    Exact4,
    ExactMatrix,
    Int32,
    Reference,
    Single,
    Struct,
    Uniform2,
    Uniform4,
)

# A block of pixels is one lane group, and a row of blocks in a tile is another.
BLOCK_WIDTH, BLOCK_HEIGHT = 4, WIDTH // 4
TILE_WIDTH, TILE_HEIGHT = BLOCK_WIDTH * WIDTH, 32

#: How far outside the picture a vertex may lie before its triangle is clipped.
GUARD_BAND = 2048

#: The samples of an anti-aliased pixel, in eighths from its centre: the usual rotated grid.
FOUR_SAMPLES = (-1, -3), (3, -1), (-3, 1), (1, 3)
#: OpenGL's rows run upwards, so its grid is the mirror image. The sample that gives its depth is last.
OPENGL_SAMPLES = (3, 1), (-3, -1), (1, -3), (-1, 3)
#: How far any of them lies from the centre along either axis, in pixels.
SAMPLE_REACH = 3 / 8
MAX_PLANES = 5


class Lens(Struct):
    width: int
    height: int
    middle_x: int  # the pixel that is the screen's origin
    middle_y: int
    tiles_across: int
    tiles: int

    # Each plane holds one sample of every pixel. With four samples, a fifth plane may hold the centres.
    samples: int
    planes: int
    offsets: Annotated[Array[Int32], 2 * MAX_PLANES]  # x and y for each plane, in eighths of a pixel
    shifts: Annotated[Array[Uniform2], MAX_PLANES]  # the same in pixels
    reach: Single  # how far a sample can lie from its pixel's centre, along either axis

    screen_from_view: ExactMatrix  # to (x w, y w, w)
    nearness: Exact4  # a plane that gives nearness × w
    cuts: tuple[Exact4, Exact4]  # the near and far planes, positive on the side that is kept
    front_sign: float  # of the screen area of a triangle that faces the camera
    viewer: Exact4  # homogeneous: where the rays come from
    back_from_screen: ExactMatrix  # (x, y, 1) to a view-space direction back along that ray
    grain: Uniform2  # a step in depth as long as a pixel is wide changes nearness by x × |nearness| + y
    depth: tuple[Uniform4, Uniform4]  # depth's numerator and denominator, over (x, y, nearness, 1)

    is_bent: bool  # if so, it has the following too
    rays: Reference[RayMap]
    near: Single
    far: Single


def lens_for(camera: Camera, samples: int, needs_centres: bool, pattern: str = "centred") -> Lens:
    lens = make_lens(camera.pixel_from_view, camera.clip_planes, camera.size, samples, needs_centres, pattern)
    if camera.is_linear:
        return lens
    from veduta.raster.bent.charting import bend  # only cameras that need it load it

    return bend(lens, camera)


@functools.lru_cache(64)
def make_lens(
    pixel_from_view: tuple[float, ...],
    clip_planes: tuple[tuple[float, ...], ...],
    size: tuple[int, int],
    samples: int,
    needs_centres: bool,
    pattern: str = "centred",
) -> Lens:
    """The first three arguments are a camera's attributes."""
    width, height = size
    screen = np.reshape(pixel_from_view, (3, 4))
    screen[:2] -= np.outer((width // 2, height // 2), screen[2])
    converges = screen[2, :3].any()
    nearness = (0, 0, 0, 1) if converges else (0, 0, 1, 0)
    homogeneous = np.vstack([screen, nearness])
    view_from_screen = np.linalg.inv(homogeneous)  # takes (x, y, 1, nearness)
    viewer = view_from_screen[:, 3]
    back = np.zeros((3, 4))
    if converges:
        back[:, :3] = -view_from_screen[:3, :3]
    else:
        back[:, 2] = viewer[:3]

    pixel = float(np.linalg.norm(view_from_screen[:3, 1]))
    offsets = [*FOUR_SAMPLES * (samples == 4), *[(0, 0)] * (samples == 1 or needs_centres)]
    if samples == 4 and pattern == "opengl":
        offsets = [*OPENGL_SAMPLES]
    planes, offsets = len(offsets), offsets + [(0, 0)] * (MAX_PLANES - len(offsets))
    tiles_across = -(-width // TILE_WIDTH)
    return Lens(
        width=width,
        height=height,
        middle_x=width // 2,
        middle_y=height // 2,
        tiles_across=tiles_across,
        tiles=tiles_across * -(-height // TILE_HEIGHT),
        samples=samples,
        planes=planes,
        offsets=sum(offsets, ()),
        shifts=[(x / 8, y / 8) for x, y in offsets],
        reach=SAMPLE_REACH if samples == 4 else 0,
        screen_from_view=screen.tolist(),
        nearness=nearness,
        cuts=two_planes(clip_planes),
        front_sign=-np.linalg.slogdet(homogeneous).sign,
        viewer=viewer.tolist(),
        back_from_screen=(back / np.abs(back).max()).tolist(),
        grain=(pixel, 0) if converges else (0, pixel),
        depth=(view_from_screen[2:, [0, 1, 3, 2]] * [[-1], [1]]).tolist(),
    )
