"""Laying volumes before, between and behind the surfaces of a picture, and all that over the background.

Along a pixel's ray come: volumes, the veil of see-through surfaces, volumes, opaque surfaces, and volumes
again, which show where the surfaces cover only part of the pixel.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.base import Geometry
from veduta.raster.pipeline import Report
from veduta.render.backgrounds import LINEAR_OF_BYTE, Background, development_for
from veduta.render.developing import backdrop_of
from veduta.render.film import Development, to_pixel
from veduta.render.views import Look, allocate, draw_view
from veduta.render.volumes.fields import field_of
from veduta.render.volumes.marching import Packet, Passage, Placed, Span, cut, march
from veduta.scene import Camera
from veduta.scene.materials import BaseMaterial
from veduta.scene.packing import pack_instances
from veduta.scene.projection import two_planes
from veduta.scene.snapshot import Snapshot
from veduta.scene.volumes import PlacedVolume
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Exact4,
    ExactMatrix,
    Floats,
    Int32,
    Ints,
    Scratch,
    Single,
    Struct,
    Task,
    Uniform4,
    Vec3,
    Vec4,
    Vector3,
    after,
    clamp,
    dot,
    extend,
    get_threads,
    inlined,
    kernel,
    lane_index,
    local,
    maximum,
    minimum,
    run_tasks,
    saturate,
    splat,
    where,
    widen,
)

Pictures = dict[str, NDArray[Any]]

_ROWS = 4  # of pixels in a packet: a block's rays stay closer together than a line's
_THICKNESS = 0.01  # of the longest side


class _Pictures(Struct):
    """Those that are not wanted are empty."""

    color: Array[Int32]
    radiance: Array[Single]
    depth: Array[Single]
    node_id: Array[Int32]
    face_id: Array[Int32]


class _View(Scratch):
    width: int
    height: int
    pixel_from_view: ExactMatrix
    clip_planes: Annotated[Array[Exact4], 2]
    volumes: Array[Placed]
    passages: Array[Passage]  # [worker][volume]
    opaque_depth: Array[Single]
    backdrop: Array[Uniform4]
    linear_of_byte: Array[Single]


class VolumePass:
    """The volumes of one view. Draw the surfaces into `surfaces`, with nothing behind them, then `finish`."""

    def __init__(
        self, snapshot: Snapshot, camera: Camera, names: tuple[str, ...], background: Background
    ) -> None:
        self._shaded = (
            ("color", "radiance") if "radiance" in names else ("color",) if "color" in names else ()
        )
        self._snapshot, self._camera, self._background = snapshot, camera, background
        self.surfaces = allocate(tuple(dict.fromkeys((*self._shaded, "depth", *names))), camera.size)

    def finish(self, pictures: Pictures, look: Look | None) -> None:
        """Fill `pictures`. See-through surfaces are drawn once more by themselves, with `look`."""
        snapshot, camera, workers = self._snapshot, self._camera, get_threads()
        opaque, veil = self.surfaces, {}
        if snapshot.layout.derived(pack_instances).has_see_through:
            opaque, veil = allocate(("depth",), camera.size), allocate((*self._shaded, "depth"), camera.size)
            draw_view(snapshot.subset(_is_opaque), camera, opaque)
            draw_view(snapshot.subset(_is_see_through), camera, veil, look and _without_background(look))
        volumes = [placed for each in snapshot.volumes if (placed := _place(each, camera))]
        view = _View(
            width=camera.size[0],
            height=camera.size[1],
            pixel_from_view=np.reshape(camera.pixel_from_view, (3, 4)).tolist(),
            clip_planes=two_planes(camera.clip_planes),
            volumes=volumes,
            opaque_depth=opaque["depth"],
            backdrop=backdrop_of(self._background, camera),
            linear_of_byte=LINEAR_OF_BYTE,
        )
        view.reserve(passages=workers * len(volumes))
        development = development_for(self._background, camera, None, 1.0)
        layers = _packed(self.surfaces), _packed(veil), _packed(pictures)
        run_tasks(_draw_rows, -(-camera.size[1] // _ROWS), view, *layers, development, workers=workers)


def draw_with_volumes(
    snapshot: Snapshot, camera: Camera, pictures: Pictures, look: Look | None, background: Background
) -> Report:
    """`draw_view`, for a snapshot that has volumes."""
    volumes = VolumePass(snapshot, camera, tuple(pictures), background)
    report = draw_view(snapshot, camera, volumes.surfaces, look and _without_background(look))
    volumes.finish(pictures, look)
    return report


def _without_background(look: Look) -> Look:
    exposure, tone_map = look.development.exposure, look.development.tone_map
    return look._replace(development=Development(exposure=exposure, tone_map=tone_map))


def _is_see_through(geometry: Geometry, material: BaseMaterial | None) -> bool:
    return material is not None and material.alpha_mode != "opaque"


def _is_opaque(geometry: Geometry, material: BaseMaterial | None) -> bool:
    return not _is_see_through(geometry, material)


def _packed(pictures: Pictures) -> _Pictures:
    return _Pictures(
        **{name: each.view(np.int32) if name == "color" else each for name, each in pictures.items()}
    )


def _place(placed: PlacedVolume, camera: Camera) -> Placed | None:
    """None for one that its transform has flattened."""
    node_id, volume, material, matrix = placed
    world_from_grid = matrix[:3, :3] * volume.spacing
    if not np.linalg.slogdet(world_from_grid).sign:
        return None
    eye = camera.pose[:3, 3] - matrix[:3, 3] - matrix[:3, :3] @ volume.origin
    grid_from_view = np.linalg.solve(world_from_grid, np.column_stack([camera.pose[:3, :3], eye]))
    normals = grid_from_view[:, :3].T / np.abs(grid_from_view[:, :3]).max()
    thickness = material.thickness or _THICKNESS * (volume.spacing * volume.shape).max()
    return Placed(
        field=field_of(volume, material),
        grid_from_view=grid_from_view.tolist(),
        normal_from_gradient=np.column_stack([normals, np.zeros(3)]).tolist(),
        voxel_size=(volume.spacing / thickness).tolist(),
        step=material.step,
        node_id=node_id,
    )


class _Gathered(NamedTuple):
    """What a ray has met of the volumes: up to the veil, up to the opaque surfaces, and in all."""

    to_veil: Vec4  # premultiplied colour, and the share of light that gets through
    to_opaque: Vec4
    to_end: Vec4


@kernel
def _draw_rows(
    task: Task,
    view: _View,
    surfaces: _Pictures,
    veil: _Pictures,
    outputs: _Pictures,
    development: Development,
) -> None:
    packet, passages = local(Packet), after(view.passages, task.worker * len(view.volumes))
    y = minimum(task.number * _ROWS + (lane_index() & (_ROWS - 1)), view.height - 1)
    for left in range(0, view.width, WIDTH // _ROWS):
        x = minimum(left + Ints(Floats(lane_index()) * (1 / _ROWS)), view.width - 1)
        pixel, span = y * view.width + x, _aim(packet, view, x, y)
        opaque_depth = veil_depth = _depth_around(view.opaque_depth, view, x, y)
        all_colors, veil_color = _color(surfaces, view, pixel), _color(veil, view, pixel)
        has_veil = opaque_depth < -INFINITY
        if len(veil.depth):
            own = _depth_around(veil.depth, view, x, y)
            has_veil, veil_depth = (own <= opaque_depth) & (own < INFINITY), minimum(own, opaque_depth)
        veil_color = where(has_veil, minimum(veil_color, all_colors), 0.0)
        depth = surfaces.depth[pixel]
        is_hidden = (depth != 0) & ((all_colors.w >= 1) | (all_colors.w <= 0))

        first = minimum(maximum(Doubles(veil_depth), span.near), span.far)
        second = minimum(maximum(Doubles(opaque_depth), span.near), span.far)
        gathered = _Gathered(
            _gather(packet, Span(span.near, first), view, passages),
            _gather(packet, Span(first, second), view, passages),
            _gather(packet, Span(second, where(is_hidden, second, span.far)), view, passages),
        )

        _write_labels(outputs, surfaces, packet, pixel)
        behind = view.backdrop[minimum(pixel, len(view.backdrop) - 2)]
        showing = gathered.to_end.w * (1 - all_colors.w)
        if len(outputs.color):
            color = _combine(gathered, veil_color, all_colors) + minimum(behind.xyz, behind.w) * showing
            alpha = saturate(1 - showing * (1 - behind.w))
            outputs.color[pixel] = to_pixel(extend(clamp(color, 0.0, alpha), alpha), development)
        if len(outputs.radiance):
            whole = _radiance(surfaces, pixel)
            veiling = where(has_veil, minimum(_radiance(veil, pixel), whole), 0.0)
            radiance = _combine(gathered, extend(veiling, veil_color.w), extend(whole, all_colors.w))
            for channel in range(3):
                outputs.radiance[3 * pixel + channel] = (radiance + behind.xyz * showing)[channel]


@inlined
def _aim(packet: Packet, view: _View, x: Ints, y: Ints) -> Span:
    """Start the rays through some pixels, as `sight_lines` has them. Gives the depths in view."""
    across, down, w = view.pixel_from_view
    column, row = Doubles(x), Doubles(y)
    a, b, c, d = (
        across.x - column * w.x,
        across.y - column * w.y,
        across.z - column * w.z,
        across.w - column * w.w,
    )
    e, f, g, h = down.x - row * w.x, down.y - row * w.y, down.z - row * w.z, down.w - row * w.w
    scale = 1 / (a * f - b * e)
    packet.start = Vector3((b * h - d * f) * scale, (d * e - a * h) * scale, Doubles(0))
    packet.direction = Vector3((c * f - b * g) * scale, (a * g - c * e) * scale, Doubles(-1))
    packet.color, packet.clarity = splat(Vec3(0, 0, 0)), Floats(1)
    packet.depth, packet.node_id = Floats(INFINITY), Ints(-1)
    span = _before(Span(Doubles(-INFINITY), Doubles(INFINITY)), packet, w)
    return _before(_before(span, packet, view.clip_planes[0]), packet, view.clip_planes[1])


@inlined
def _before(span: Span, packet: Packet, plane: Exact4) -> Span:
    return cut(span, dot(packet.start, widen(plane.xyz)) + plane.w, dot(packet.direction, widen(plane.xyz)))


@inlined
def _depth_around(depths: Array[Single], view: _View, x: Ints, y: Ints) -> Floats:
    """A pixel's depth. Without one it takes its nearest neighbour's, whose smoothed edge may reach it."""
    nearest = Floats(INFINITY)
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            row, column = (
                minimum(maximum(y + dy, 0), view.height - 1),
                minimum(maximum(x + dx, 0), view.width - 1),
            )
            depth = depths[row * view.width + column]
            nearest = where(depth != 0, minimum(nearest, depth), nearest)
    own: Floats = depths[y * view.width + x]
    return where(own != 0, own, nearest)


@inlined
def _gather(packet: Packet, span: Span, view: _View, passages: Array[Passage]) -> Vec4:
    march(packet, span, view.volumes, passages)
    return extend(packet.color, packet.clarity)


@inlined
def _color(pictures: _Pictures, view: _View, pixel: Ints) -> Vec4:
    """Linear and premultiplied."""
    if not len(pictures.color):
        return splat(Vec4(0, 0, 0, 0))
    word, decoded = pictures.color[pixel], view.linear_of_byte
    color = Vec3(decoded[word & 255], decoded[word >> 8 & 255], decoded[word >> 16 & 255])
    return extend(color, 1.0) * (Floats(word >> 24 & 255) / 255)


@inlined
def _radiance(pictures: _Pictures, pixel: Ints) -> Vec3:
    if not len(pictures.radiance):
        return splat(Vec3(0, 0, 0))
    return Vec3(
        pictures.radiance[3 * pixel], pictures.radiance[3 * pixel + 1], pictures.radiance[3 * pixel + 2]
    )


@inlined
def _combine(gathered: _Gathered, veil: Vec4, surfaces: Vec4) -> Vec3:
    """Each layer, dimmed by all that lies before it. `surfaces` includes the veil."""
    to_veil, to_opaque, to_end = gathered
    return (
        to_veil.xyz
        + veil.xyz * to_veil.w
        + (to_opaque.xyz - to_veil.xyz) * (1 - veil.w)
        + (surfaces.xyz - veil.xyz) * to_opaque.w
        + (to_end.xyz - to_opaque.xyz) * (1 - surfaces.w)
    )


@inlined
def _write_labels(outputs: _Pictures, surfaces: _Pictures, packet: Packet, pixel: Ints) -> None:
    depth = surfaces.depth[pixel]
    is_volume = packet.depth < where(depth != 0, depth, INFINITY)
    if len(outputs.depth):
        outputs.depth[pixel] = where(is_volume, packet.depth, depth)
    if len(outputs.node_id):
        outputs.node_id[pixel] = where(is_volume, packet.node_id, surfaces.node_id[pixel])
    if len(outputs.face_id):
        outputs.face_id[pixel] = where(is_volume, Ints(-1), surfaces.face_id[pixel])
